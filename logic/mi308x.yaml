format: 2
name: mi308x
target: gfx942
hardware:
  compute_units: 80
  chiplets: 4
  # The rest is unconfirmed, and copied from the MI300X.
  clock_ghz: 2.1
  memory_gbps: 5300
  l2_mib: 4
  flops_per_cycle: {H*: 2048, B*: 2048, S: 256, SSX: 1024, D: 256, I8*: 4096, F8N*: 4096, B8N*: 4096,
                    F8NB8N*: 4096, B8NF8N*: 4096, HF8N*: 2048, F8NH*: 2048}
model:
  source: derived from data sheets
  matrix_efficiency: 0.54  # the MI300X's
  operand_read_cycles: 0.007812  # 32 LDS banks of 4 bytes
  cache_bytes: 102  # 2 KiB a cycle from each XCD's L2
  unit_read_us: 22  # 32 workgroups read 1.5 TB/s on an MI350, as published
kernels: mi300x
