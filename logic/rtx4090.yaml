format: 2
name: rtx4090
target: sm_89
hardware:
  compute_units: 128
  chiplets: 1
  clock_ghz: 2.52
  memory_gbps: 1008
  l2_mib: 72
  # GeForce cards sum in f32 at half the rate of their professional siblings.
  flops_per_cycle: {H*: 512, B*: 512, HF8*: 512, F8H*: 512, SSX: 256, I8*: 2048, S: 256, D: 4,
                    F8*: 1024, B8*: 1024, F8B8*: 1024, B8F8*: 1024}
model:
  source: derived from data sheets, with the H100's latencies
  launch_us: 3
  matrix_efficiency: 0.9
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
  efficiency: {multistage_general: 0.7}
kernels:
  - rtx3090
  # Two of those kernels again, for FP8 beside f16. The first reads a widened copy.
  - types: [HF8*, F8H*]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    grouped: true
    gated: true
    tiles:
      - {family: multistage, tile: 128x128x64, warps_m: 2, warps_n: 4, stages: 3}
      - {family: multistage_general, tile: 64x32x32, warps_m: 2, warps_n: 2, stages: 2, occupancy: 3}
  - family: multistage
    types: [F8*, B8*, F8B8*, B8F8*]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    grouped: true
    gated: true
    tiles:
      - {tile: 128x64x128, warps_m: 4, warps_n: 2, stages: 4}
      - {tile: 64x16x256, warps_m: 4, warps_n: 1, stages: 4, occupancy: 2}
      - {family: multistage_general, tile: 32x64x128, warps_m: 2, warps_n: 4, stages: 2}
  - family: multistage
    block_scales: true
    types: [F8*, B8*, F8B8*, B8F8*]
    layouts: [TN]
    stream_k: true
    grouped: true
    gated: true
    tiles:
      - {tile: 128x64x128, warps_m: 4, warps_n: 2, stages: 3}
      - {tile: 64x16x128, warps_m: 4, warps_n: 1, stages: 4, occupancy: 2}
      - {family: multistage_general, tile: 32x64x128, warps_m: 2, warps_n: 4, stages: 2}
      - {types: [F8F8S], out_scales: true, stream_k: false, gated: false, tile: 256x32x128, warps_m: 8, warps_n: 1, stages: 2}
