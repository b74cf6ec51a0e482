format: 1
name: h100
target: sm_90a
hardware:
  compute_units: 132
  chiplets: 1
  clock_ghz: 1.755
  memory_gbps: 3350
  l2_mib: 50
  flops_per_cycle: {HHS: 4096, HSS: 4096, BBS: 4096, BSS: 4096}
model:
  source: fitted to 44858 plans of 1018 problems
  launch_us: 1.126
  cluster_launch_us: 0.002052
  neighbour_launch_us: 0.203
  matrix_efficiency: 1.095
  busy_slowdown: 0.2318
  step_cycles: 217
  operand_read_cycles: 0.009527
  load_latency_us: 0.38
  unit_load_bytes: 88.5
  general_load_bytes: 12.03
  general_contention: 0.2922
  load_line_cost: 0.09148
  load_sector_cost: 0.2064
  cache_bytes: 57.54
  cache_line_cost: 0.03673
  cache_sector_cost: 0.5676
  unicast_line_cost: 0.5881
  multicast_cost: 0.04244
  hot_rows: 1.374
  clipped_row_cost: 2.557
  idle_cache_loss: 0.2795
  cluster_cache_loss: 0.2881
  cache_share: 0.2021
  memory_efficiency: 0.862
  memory_line_cost: 0.1036
  narrow_read_cost: 0.02836
  shared_read_cost: 0.1698
  stream_cache_loss: 0.08739
  write_cost: 1.369
  write_sector_cost: 0.523
  tile_us: 0.978
  store_bytes: 25.73
  direct_store_cycles: 0.3476
  gelu_cycles: 0.125
  exposed_tile_share: 0.7159
  cluster_sum_us: 0.1837
  cluster_sum_cycles: 0.05707
  fixup_us: 1.226
  stream_us: 0.8261
  fixup_round_us: 0.197
  fixup_bytes: 108.3
  fixup_cache_bytes: 15.55
  power_matrix: 0.787
  power_operand_read: 0.1386
  power_cache: 0.03088
kernels:
  - family: tma
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    consumers: 2
    tiles:
      - {tile: 128x256x64, stages: 4, clusters: [2x1x1, 1x2x1]}
      - {tile: 256x128x64, stages: 4, clusters: [1x1x1, 1x2x1]}
      - {tile: 128x224x64, stages: 4, clusters: [2x1x1], layouts: [NN, TN]}
      - {tile: 128x192x64, stages: 4, clusters: [2x1x1]}
      - {tile: 128x160x64, stages: 5, clusters: [2x1x1, 1x2x1], layouts: [NN, TN]}
      - {tile: 128x128x64, stages: 6, clusters: [1x1x1, 1x2x1]}
      - {tile: 128x96x64, stages: 6, clusters: [1x2x1], layouts: [NN, TN]}
      - {tile: 128x64x64, stages: 8, clusters: [1x1x1, 2x1x1, 1x2x1]}
      - {tile: 128x192x64, stages: 4, ping_pong: true, clusters: [2x1x1, 1x2x1]}
      - {tile: 128x128x64, stages: 6, ping_pong: true, stream_k: false}
  - family: tma
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    consumers: 1
    tiles:
      - {tile: 192x80x64, stages: 6, clusters: [1x2x1], layouts: [NN, TN], stream_k: false}
      - {tile: 64x128x64, stages: 8}
      - {tile: 64x64x64, stages: 12, clusters: [1x1x1, 1x2x1, 1x1x2, 1x1x4]}
      - {tile: 64x32x64, stages: 16, clusters: [1x1x1, 1x1x2, 1x1x4], layouts: [NN, TN]}
      - {tile: 64x16x64, stages: 8, clusters: [1x1x1, 1x1x2, 1x1x4, 1x1x8], layouts: [NN, TN], stream_k: false}
  - family: general
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 128x128x64, consumers: 2, stages: 3}
      - {tile: 64x64x64, consumers: 1, stages: 3, clusters: [1x1x1, 1x1x4]}
