format: 2
name: rx7800xt
target: gfx11
hardware:
  compute_units: 60
  chiplets: 1
  clock_ghz: 2.43
  memory_gbps: 624
  l2_mib: 4
  # The f32 and f64 rates are those of single-issue FMAs, and unconfirmed. Only the 3D transform has f64.
  flops_per_cycle: {H*: 512, B*: 512, S: 128, SSX: 128, I8*: 512, D: 4}
model:
  source: derived from data sheets
  matrix_efficiency: 0.67  # the RX 9070 XT's
  operand_read_cycles: 0.007812  # 32 LDS banks of 4 bytes
kernels: rx7900xtx
