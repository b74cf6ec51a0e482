format: 2
name: a100
target: sm_80
hardware:
  compute_units: 108
  chiplets: 1
  clock_ghz: 1.41
  memory_gbps: 2039
  l2_mib: 40
  flops_per_cycle: {H*: 2048, B*: 2048, SSX: 1024, I8*: 4096, S: 128, D: 128}
model:
  source: derived from data sheets, with the H100's latencies
  launch_us: 3
  matrix_efficiency: 0.85
  async_copy_cycles: 0.03
  promotion_cost: 0.05
  widening_cycles: 0.03
  step_cycles: 150
  operand_read_cycles: 0.007812  # 32 banks of 4 bytes
  load_latency_us: 1
  general_contention: 0.5
  memory_efficiency: 0.9
  unit_read_us: 18
  half_miss_size: 1
  tile_us: 1.5  # Loads do not run ahead into the next tile.
  fixup_us: 1.5
  fixup_round_us: 0.3
  efficiency:
    multistage_general: 0.7
    # It has half the barriers of the 32-deep tile, and an eighth fewer instructions.
    sm_80_b16_MT256x128x64_MI16x8x16_W4x2_S3: 0.87
kernels:
  - rtx3090
  - {family: multistage, types: [HHS, HSS, BBS, BSS], layouts: [NN, NT, TN, TT], stream_k: true,
     tile: 256x128x64, warps_m: 4, warps_n: 2, stages: 3}
