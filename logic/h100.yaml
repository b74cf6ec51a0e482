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
  source: fitted to 55490 plans of 1000 problems
  launch_us: 0.8852
  cluster_launch_us: 0.007422
  neighbour_launch_us: 0.1727
  matrix_efficiency: 1.112
  busy_slowdown: 0.1691
  step_cycles: 217
  operand_read_cycles: 0.009366
  load_latency_us: 0.4197
  unit_load_bytes: 93.07
  general_load_bytes: 12.67
  general_contention: 0.2933
  load_line_cost: 0.1623
  load_sector_cost: 0.2204
  cache_bytes: 54.85
  cache_line_cost: 0.1355
  cache_sector_cost: 0.5915
  unicast_line_cost: 0.7546
  multicast_cost: 0.2489
  hot_rows: 2.176
  clipped_row_cost: 2.555
  idle_cache_loss: 0.1346
  cluster_cache_loss: 0.2613
  cache_share: 0.1071
  memory_efficiency: 0.9004
  memory_line_cost: 0.1197
  narrow_read_cost: 0.09675
  shared_read_cost: 0.2098
  stream_cache_loss: 0.09643
  write_cost: 1.384
  write_sector_cost: 0.6659
  tile_us: 1.234
  store_bytes: 22.97
  direct_store_cycles: 0.07553
  gelu_cycles: 0.125
  exposed_tile_share: 0.6033
  cluster_sum_us: 0.1766
  cluster_sum_cycles: 0.05732
  fixup_us: 1.268
  stream_us: 0.6346
  fixup_round_us: 0.2271
  fixup_bytes: 109.9
  fixup_cache_bytes: 16.91
  power_matrix: 0.77
  power_operand_read: 0.1298
  power_cache: 0.03718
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
      - {tile: 128x64x64, stages: 8, clusters: [1x1x1, 1x2x1]}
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
