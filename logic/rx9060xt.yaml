format: 2
name: rx9060xt
target: gfx1200
hardware:
  compute_units: 32
  chiplets: 1
  clock_ghz: 3.13
  memory_gbps: 320
  l2_mib: 4  # Unconfirmed.
  # The f32 and f64 rates are those of single-issue FMAs, and unconfirmed. Only the 3D transform has f64.
  flops_per_cycle: {H*: 1024, B*: 1024, S: 128, SSX: 128, I8*: 2048, F8*: 2048, B8*: 2048, F8B8*: 2048,
                    B8F8*: 2048, HF8*: 1024, F8H*: 1024, SSE: 171, D: 4}
model:
  source: derived from data sheets
  matrix_efficiency: 0.67  # the RX 9070 XT's
  operand_read_cycles: 0.007812  # 32 LDS banks of 4 bytes
kernels: rx9070xt
