format: 2
name: h100
target: sm_90a
hardware:
  compute_units: 132
  unit_groups: [8, 16, 16, 16, 16, 16, 18, 18]
  chiplets: 1
  clock_ghz: 1.98
  memory_gbps: 3350
  l2_mib: 50
  flops_per_cycle: {HHS: 4096, HSS: 4096, BBS: 4096, BSS: 4096, HF8*: 4096, F8H*: 4096, SSX: 2048, I8*: 8192,
                    F8*: 8192, B8*: 8192, F8B8*: 8192, B8F8*: 8192, S: 256, D: 256}
model:
  source: fitted to 82643 plans of 1794 problems
  launch_us: 1.049
  cluster_launch_us: 0.0006131
  neighbour_launch_us: 0.1036
  lone_launch_us: 0.2612
  matrix_efficiency: 0.8988
  busy_slowdown: 0.05912
  step_cycles: 234.9
  operand_read_cycles: 0.01055
  load_latency_us: 0.906
  unit_load_bytes: 82.15
  general_load_bytes: 8.344
  general_byte_cost: 1.18
  general_contention: 0.1643
  load_line_cost: 0.02124
  load_sector_cost: 0.2893
  cache_bytes: 41.43
  cache_line_cost: 0.2349
  cache_sector_cost: 0.4523
  unicast_line_cost: 0.1518
  multicast_cost: 0.01187
  hot_rows: 11.27
  clipped_row_cost: 1.338
  idle_cache_loss: 0.2709
  cluster_cache_loss: 0.3857
  half_miss_size: 2.033
  memory_efficiency: 0.9064
  memory_line_cost: 0.08872
  narrow_read_cost: 0.0532
  shared_read_cost: 0.4887
  open_lines_cost: 0.004927
  stream_cache_loss: 0.07938
  write_cost: 1.388
  write_sector_cost: 0.5015
  tile_us: 0.8364
  store_bytes: 32.05
  direct_store_cycles: 0.3879
  gelu_cycles: 0.141
  exposed_tile_share: 0.6543
  cluster_sum_us: 0.2205
  cluster_sum_cycles: 0.05471
  fixup_us: 1.479
  stream_us: 0.6934
  fixup_round_us: 0.0516
  fixup_bytes: 61.58
  fixup_cache_bytes: 18.03
  power_matrix: 0.8852
  power_operand_read: 0.2299
  power_cache: 0.00766
  support_us: 2.384
  repack_cost: 0.9784
  async_copy_cycles: 0.08727
  promotion_cost: 0.002746
  full_epilogue_cycles: 1.628
  first_step_us: 0.2193
  team_cost: 0.01638
  lockstep_cost: 0.006594
  multicast_latency_cost: 0.15
  narrow_load_cost: 0.8218
  merge_gain: 0.4314
  shallow_read_cost: 0.2635
  crowded_read_cost: 0.0183
  team_store_cycles: 0.0545
  tile_gap_us: 0.2674
  transposing_cycles: 112.8
  efficiency: {fma: 1.03, mma: 1.03}
kernels:
  - family: tma
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    consumers: 2
    tiles:
      - {tile: 128x256x64, narrowest: 232, stages: 4, clusters: [2x1x1, 1x2x1, 4x1x1, 1x1x2]}
      - {tile: 128x224x64, narrowest: 200, stages: 4, clusters: [2x1x1, 1x2x1, 1x1x2]}
      - {tile: 128x192x64, narrowest: 168, stages: 4, clusters: [2x1x1, 1x2x1, 4x1x1, 2x2x1, 1x1x2]}
      - {tile: 128x160x64, narrowest: 152, stages: 5, clusters: [2x1x1, 1x2x1, 4x1x1, 1x4x1, 2x2x1, 1x1x2]}
      - {tile: 128x144x64, narrowest: 136, stages: 5, clusters: [2x1x1, 1x2x1, 1x1x2], layouts: [NN, TN]}
      - {tile: 128x128x64, narrowest: 120, stages: 6, clusters: [1x1x1, 1x2x1, 2x1x1, 1x1x2]}
      - {tile: 128x112x64, narrowest: 104, stages: 6, clusters: [1x2x1, 1x1x2], layouts: [NN, TN]}
      - {tile: 128x96x64, narrowest: 72, stages: 6, clusters: [1x2x1, 2x2x1, 1x1x2]}
      - {tile: 128x64x64, narrowest: 40, stages: 8, clusters: [1x1x1, 2x1x1, 1x2x1, 1x2x2, 1x4x1, 4x1x1]}
      - {tile: 256x160x64, narrowest: 136, stages: 4, clusters: [1x2x1, 2x1x1]}
      - {tile: 256x128x64, narrowest: 88, stages: 4, clusters: [1x1x1, 1x2x1, 2x1x1, 1x1x2]}
      - {tile: 128x208x64, narrowest: 200, stages: 4, ping_pong: true, clusters: [2x1x1], layouts: [NN, TN]}
      - {tile: 128x192x64, narrowest: 168, stages: 4, ping_pong: true, clusters: [2x1x1, 1x2x1]}
      - {tile: 128x128x64, narrowest: 104, stages: 6, ping_pong: true, clusters: [1x1x1, 1x2x1, 2x1x1, 2x2x1]}
      - {tile: 192x128x64, narrowest: 104, stages: 4, ping_pong: true, clusters: [1x2x1]}
      - {tile: 192x192x64, narrowest: 168, stages: 4, consumers: 3, clusters: [2x1x1, 1x2x1]}
      - {tile: 192x128x64, narrowest: 104, stages: 4, consumers: 3, clusters: [2x2x1, 1x2x1, 2x1x1]}
      - {tile: 192x96x64, narrowest: 56, stages: 5, consumers: 3, clusters: [1x2x1, 2x2x1]}
      - {tile: 256x128x64, exchanged: true, narrowest: 200, stages: 4, clusters: [2x1x1, 1x2x1, 1x1x2]}
      - {tile: 192x128x64, exchanged: true, narrowest: 136, stages: 5, clusters: [1x1x1, 2x1x1, 1x2x1, 1x1x2]}
      - {tile: 96x128x64, exchanged: true, narrowest: 56, stages: 7, clusters: [2x1x1, 1x2x1]}
      - {tile: 144x128x64, exchanged: true, narrowest: 136, stages: 6, clusters: [2x1x1, 1x2x1]}
      - {tile: 128x128x64, exchanged: true, narrowest: 104, stages: 6, clusters: [2x1x1, 1x2x1, 1x1x2]}
      - {tile: 160x256x64, exchanged: true, narrowest: 104, stages: 4, clusters: [2x1x1, 1x2x1]}
      - {tile: 192x128x64, exchanged: true, narrowest: 136, stages: 4, ping_pong: true, clusters: [2x1x1, 1x2x1]}
      - {tile: 128x192x64, exchanged: true, narrowest: 72, stages: 5, consumers: 3, clusters: [2x1x1, 1x2x1]}
  - family: tma
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    consumers: 1
    tiles:
      - {tile: 192x80x64, stages: 6, clusters: [1x2x1], layouts: [NN, TN], stream_k: false}
      - {tile: 64x128x64, narrowest: 104, stages: 8, clusters: [1x1x1, 1x2x1, 2x1x1]}
      - {tile: 64x128x64, narrowest: 104, stages: 8, clusters: [4x1x1], stream_k: false}
      - {tile: 64x128x64, stages: 4, stream_k: false}
      - {tile: 64x64x64, exchanged: true, narrowest: 40, stages: 12, clusters: [1x1x1, 1x2x1, 2x1x1], stream_k: false}
      - {tile: 64x96x64, stages: 10, clusters: [1x2x1, 4x1x1], stream_k: false}
      - {tile: 64x64x64, stages: 12, clusters: [1x1x1, 1x2x1, 2x2x1, 1x1x2, 1x1x4]}
      - {tile: 64x64x64, stages: 12, clusters: [2x1x2], stream_k: false}
      - {tile: 64x32x64, stages: 16, clusters: [1x1x1, 1x1x2, 1x1x4]}
      - {tile: 64x32x64, stages: 16, clusters: [1x2x1, 4x1x1], stream_k: false}
      - {tile: 64x16x64, stages: 8, clusters: [1x1x1, 1x1x2, 1x1x4, 1x1x8], stream_k: false}
  - family: general
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 128x128x64, consumers: 2, stages: 3}
      - {tile: 64x64x64, consumers: 1, stages: 3, clusters: [1x1x1, 1x1x4]}

  # f16 with FP8 runs on the f16 kernels, which get the FP8 operand widened.
  - family: tma
    types: [HF8*, F8H*]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 128x256x64, narrowest: 232, consumers: 2, stages: 4, clusters: [2x1x1]}
      - {tile: 64x64x64, consumers: 1, stages: 12}
  - {family: general, types: [HF8*, F8H*], layouts: [NN, NT, TN, TT], tile: 64x64x64, consumers: 1, stages: 3, clusters: [1x1x1, 1x1x4], stream_k: true}

  # For FP8, i8 and TF32, wgmma reads only TN. The tma family has other layouts repacked, apart from TF32's A.
  - family: tma
    types: &fp8 [F8*, B8*, F8B8*, B8F8*]
    layouts: [TN]
    stream_k: true
    consumers: 2
    tiles:
      - {tile: 256x128x128, stages: 4, clusters: [1x2x1], layouts: [NN, NT, TN, TT]}
      - {tile: 128x208x128, stages: 4, clusters: [2x1x1, 1x2x1]}
      - {tile: 128x128x128, stages: 6, clusters: [1x1x1, 1x2x1]}
      - {tile: 176x128x128, exchanged: true, narrowest: 160, stages: 5, clusters: [2x1x1, 1x2x1], stream_k: false}
      - {tile: 128x64x128, stages: 8, clusters: [1x1x1, 1x2x1]}
      - {tile: 64x128x128, consumers: 1, stages: 8, clusters: [1x1x1, 2x1x1], stream_k: false}
      - {tile: 64x64x128, consumers: 1, stages: 12, layouts: [NN, NT, TN, TT]}
      - {tile: 64x64x128, consumers: 1, stages: 12, clusters: [1x1x2, 1x1x4], stream_k: false}
      - {tile: 64x32x128, consumers: 1, stages: 16, clusters: [1x1x1, 1x1x2, 1x1x4], stream_k: false}
      - {tile: 64x16x128, consumers: 1, stages: 8, clusters: [1x1x1, 1x1x2, 1x1x4, 1x1x8], stream_k: false}
      - {tile: 128x128x128, stages: 6, clusters: [1x2x1], block_scales: true}
      - {tile: 64x32x128, consumers: 1, stages: 16, clusters: [1x1x1, 1x1x2, 1x1x4], stream_k: false, block_scales: true}
  - family: general
    types: *fp8
    stream_k: true
    tile: 64x64x128
    consumers: 1
    stages: 3
    tiles:
      - {layouts: [NN, NT, TN, TT]}
      - {layouts: [TN], block_scales: true}
  - family: tma
    types: [I8*]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 128x256x128, consumers: 2, stages: 4, clusters: [2x1x1, 1x2x1]}
      - {tile: 224x128x128, exchanged: true, narrowest: 144, consumers: 2, stages: 4, clusters: [2x1x1, 1x2x1], stream_k: false}
      - {tile: 128x128x128, consumers: 2, stages: 6, ping_pong: true, clusters: [1x1x1, 1x2x1]}
      - {tile: 64x64x128, consumers: 1, stages: 12, clusters: [1x1x1, 1x1x2, 1x1x4]}
      - {tile: 64x32x128, consumers: 1, stages: 16, clusters: [1x1x1, 1x1x2, 1x1x4], stream_k: false}
  - {family: general, types: [I8*], layouts: [NN, NT, TN, TT], tile: 64x64x128, consumers: 1, stages: 3, stream_k: true}
  - family: tma
    types: [SSX]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 128x256x32, consumers: 2, stages: 4, clusters: [2x1x1, 1x2x1]}
      - {tile: 128x224x32, narrowest: 144, consumers: 2, stages: 4, clusters: [2x1x1, 1x2x1]}
      - {tile: 224x128x32, exchanged: true, narrowest: 144, consumers: 2, stages: 4, clusters: [2x1x1, 1x2x1], stream_k: false}
      - {tile: 128x128x32, consumers: 2, stages: 6, clusters: [1x1x1, 1x2x1]}
      - {tile: 64x64x32, consumers: 1, stages: 12, clusters: [1x1x1, 1x1x2, 1x1x4]}
      - {tile: 64x32x32, consumers: 1, stages: 16, clusters: [1x1x1, 1x1x2, 1x1x4], stream_k: false}
  - {family: general, types: [SSX], layouts: [NN, NT, TN, TT], tile: 64x64x32, consumers: 1, stages: 3, stream_k: true}

  - family: tma
    grouped: true
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    consumers: 2
    tiles:
      - {tile: 128x256x64, stages: 4, clusters: [2x1x1]}
      - {tile: 256x128x64, stages: 4, clusters: [1x1x1, 2x1x1]}
      - {tile: 256x64x64, stages: 4, clusters: [1x1x1]}
      - {tile: 128x32x64, stages: 8, layouts: [NN, TN]}
      - {tile: 256x128x128, stages: 4, types: *fp8, layouts: [TN]}
      - {tile: 128x32x128, stages: 8, types: *fp8, layouts: [TN]}
      - {tile: 64x64x64, family: general, consumers: 1, stages: 3}
      - {tile: 64x64x128, family: general, consumers: 1, stages: 3, types: *fp8}

  - family: tma
    convolution: true
    types: [HHS, HSS, BBS, BSS]
    layouts: [TN]
    stream_k: true
    consumers: 2
    tiles:
      - {tile: 256x128x64, stages: 4, clusters: [1x1x1, 1x2x1]}
      - {tile: 256x96x64, stages: 4}
      - {tile: 128x192x64, stages: 4, clusters: [1x1x1, 2x1x1]}
      - {tile: 128x128x64, stages: 6, ping_pong: true, clusters: [1x1x1, 1x2x1], stream_k: false}
      - {tile: 128x96x64, stages: 6}
      - {tile: 64x256x64, stages: 4, ping_pong: true, stream_k: false}
      - {tile: 64x64x64, consumers: 1, stages: 12, clusters: [1x1x1, 1x1x4]}
      - {tile: 64x64x64, family: general, consumers: 1, stages: 3}

  - family: fma
    types: [S]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    stages: 4
    tiles:
      - {tile: 256x128x32, warps_m: 2, warps_n: 4}
      - {tile: 128x64x32, warps_m: 2, warps_n: 2, occupancy: 2}
      - {tile: 32x64x32, warps_m: 1, warps_n: 4, occupancy: 2, stages: 6}
      - {tile: 128x16x32, warps_m: 4, warps_n: 1, occupancy: 2}
  - family: mma
    types: [D]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 128x128x32, warps_m: 2, warps_n: 4, stages: 3}
      - {tile: 128x64x32, warps_m: 4, warps_n: 2, stages: 4}
      - {tile: 32x64x32, warps_m: 1, warps_n: 4, occupancy: 2, stages: 3}
      - {tile: 128x16x16, warps_m: 4, warps_n: 1, occupancy: 2, stages: 5}
  - family: transform3d
    types: [D]
    tiles:
      - {side: 8, waves: 4, occupancy: 8}
      - {side: 12, waves: 3, occupancy: 6}
      - {side: 16, waves: 8, occupancy: 2}
      - {side: 20, waves: 4, occupancy: 3}
      - {side: 24, waves: 8, occupancy: 1}
      - {side: 28, waves: 7, occupancy: 1}
      - {side: 8, general: true, waves: 2, occupancy: 16}
      - {side: 12, general: true, waves: 4, occupancy: 8}
      - {side: 16, general: true, waves: 8, occupancy: 3}
      - {side: 24, general: true, waves: 8, occupancy: 2}
      - {side: 32, general: true, waves: 6, occupancy: 2}
  - family: tiny
    layouts: [NN, NT, TN, TT]
    waves: 4
    tiles:
      - {types: [HHS, HSS, BBS, BSS], staging_kib: 26, occupancy: 8}
      - {types: [S], staging_kib: 26, occupancy: 8}
      - {types: [D], staging_kib: 44, occupancy: 5}
