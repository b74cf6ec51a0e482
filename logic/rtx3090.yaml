format: 2
name: rtx3090
target: sm_86
hardware:
  compute_units: 82
  chiplets: 1
  clock_ghz: 1.695
  memory_gbps: 936
  l2_mib: 6
  # GeForce cards sum in f32 at half the rate of their professional siblings.
  flops_per_cycle: {H*: 512, B*: 512, SSX: 256, I8*: 2048, S: 256, D: 4}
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
# Every target without wgmma has these. They fit 99 KB of shared memory.
kernels:
  - family: multistage
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 256x128x32, warps_m: 4, warps_n: 2, stages: 4}
      - {tile: 128x128x32, warps_m: 2, warps_n: 2, stages: 3, occupancy: 2, gated: true}
      - {tile: 128x128x64, warps_m: 2, warps_n: 4, stages: 3, grouped: true, gated: true}
      - {tile: 128x64x64, warps_m: 2, warps_n: 2, stages: 4, occupancy: 2}
      - {tile: 64x64x64, warps_m: 2, warps_n: 2, stages: 6, occupancy: 2, layouts: [TN]}
      - {tile: 64x32x128, warps_m: 2, warps_n: 2, stages: 4, occupancy: 2, layouts: [TN]}
      - {tile: 64x32x64, warps_m: 2, warps_n: 2, stages: 4, occupancy: 2, grouped: true, gated: true}
      - {tile: 64x16x128, warps_m: 4, warps_n: 1, stages: 4, occupancy: 2}
      - {tile: 32x16x256, warps_m: 2, warps_n: 1, stages: 4, occupancy: 2, layouts: [TN]}
      - {tile: 16x64x128, warps_m: 1, warps_n: 4, stages: 4, occupancy: 2}
      - {family: multistage_general, tile: 64x32x32, warps_m: 2, warps_n: 2, stages: 2, occupancy: 3, grouped: true, gated: true}
  - family: multistage
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {types: [I8*], tile: 128x128x64, warps_m: 2, warps_n: 2, stages: 3, occupancy: 2}
      - {types: [I8*], tile: 64x16x256, warps_m: 4, warps_n: 1, stages: 4, occupancy: 2}
      - {types: [W8A8*], tile: 128x128x64, warps_m: 2, warps_n: 2, stages: 3, occupancy: 2}
      - {types: [W8A8*], tile: 128x128x128, warps_m: 2, warps_n: 4, stages: 3, grouped: true, gated: true}
      - {types: [W8A8*], tile: 64x16x256, warps_m: 4, warps_n: 1, stages: 4, occupancy: 2, grouped: true}
      - {types: [SSX], tile: 128x128x16, warps_m: 2, warps_n: 2, stages: 3, occupancy: 2}
  - family: multistage_general
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {types: [I8*], tile: 32x32x64, warps_m: 2, warps_n: 2, stages: 2, occupancy: 3}
      - {types: [W8A8*], tile: 32x32x64, warps_m: 2, warps_n: 2, stages: 2, occupancy: 3, grouped: true, gated: true}
      - {types: [SSX], tile: 64x32x32, warps_m: 2, warps_n: 2, stages: 4, occupancy: 2}
      - {types: [S], tile: 128x128x16, warps_m: 2, warps_n: 4, stages: 4}
      - {types: [S], tile: 64x16x32, warps_m: 4, warps_n: 1, stages: 4, occupancy: 3}
      - {types: [D], tile: 64x64x16, warps_m: 2, warps_n: 2, stages: 3, occupancy: 2}
      - {types: [D], tile: 64x16x16, warps_m: 4, warps_n: 1, stages: 4, occupancy: 3}
  - family: multistage
    weights: true
    layouts: [TN]
    stream_k: true
    grouped: true
    gated: true
    tiles:
      - {types: [I4H*, I4B*, F4H*, F4B*], tile: 128x128x64, warps_m: 4, warps_n: 2, stages: 4}
      - {types: [I4H*, I4B*, F4H*, F4B*], tile: 64x16x128, warps_m: 4, warps_n: 1, stages: 4, occupancy: 3}
      - {types: [I8H*, I8B*, F8HHS, F8HSS, F8B*], tile: 128x128x64, warps_m: 4, warps_n: 2, stages: 4, gated: false}
      - {types: [I8H*, I8B*, F8HHS, F8HSS, F8B*], tile: 64x16x128, warps_m: 4, warps_n: 1, stages: 4, occupancy: 3}
      - {family: multistage_general, types: [I4H*, I4B*, F4H*, F4B*, I8H*, I8B*, F8HHS, F8HSS, F8B*], tile: 32x64x32,
         warps_m: 2, warps_n: 4, stages: 2, occupancy: 2}
  - family: multistage
    convolution: true
    types: [H*, B*]
    layouts: [TN]
    stream_k: true
    tiles:
      - {tile: 256x128x32, warps_m: 4, warps_n: 2, stages: 4}
      - {tile: 128x64x64, warps_m: 2, warps_n: 2, stages: 4, occupancy: 2}
      - {tile: 64x128x32, warps_m: 2, warps_n: 2, stages: 4, occupancy: 2}
      - {family: multistage_general, tile: 64x32x32, warps_m: 4, warps_n: 2, stages: 2, occupancy: 2}
  - family: transform3d
    types: [D]
    general: true
    tiles:
      - {side: 8, waves: 2, occupancy: 12}
      - {side: 16, waves: 8, occupancy: 2}
      - {side: 32, waves: 6, occupancy: 1}
  - family: tiny
    layouts: [NN, NT, TN, TT]
    waves: 4
    tiles:
      - {types: [HHS, HSS, BBS, BSS], staging_kib: 24, occupancy: 4}
      - {types: [S], staging_kib: 24, occupancy: 4}
      - {types: [D], staging_kib: 44, occupancy: 2}
