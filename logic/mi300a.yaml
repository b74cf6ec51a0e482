format: 1
name: mi300a
target: gfx942
hardware:
  compute_units: 228
  chiplets: 6
  clock_ghz: 2.1  # Unconfirmed.
  memory_gbps: 5300  # Unconfirmed.
  l2_mib: 4
  flops_per_cycle: {HHS: 2048, HSS: 2048, BBS: 2048, BSS: 2048, S: 256, SSX: 1024, D: 256}
model:
  source: derived from data sheets
  matrix_efficiency: 0.54  # the MI300X's
  operand_read_cycles: 0.007812  # 32 LDS banks of 4 bytes
  cache_bytes: 54  # 2 KiB a cycle from each XCD's L2
kernels: mi300x
