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
  source: fitted
  launch_us: 0.8
  cluster_launch_us: 0.07
  neighbour_launch_us: 0.2
  matrix_efficiency: 1.1
  busy_slowdown: 0.12
  step_cycles: 218
  operand_read_cycles: 0.0093
  load_latency_us: 0.44
  unit_load_bytes: 93
  general_load_bytes: 12.4
  general_contention: 0.31
  load_line_cost: 0.16
  load_sector_cost: 0.21
  cache_bytes: 54
  cache_line_cost: 0.18
  cache_sector_cost: 0.63
  unicast_line_cost: 0.61
  multicast_cost: 0.2
  hot_rows: 3.6
  clipped_row_cost: 2.4
  idle_cache_loss: 0.18
  cluster_cache_loss: 0.18
  cache_share: 0.08
  memory_efficiency: 0.9
  memory_line_cost: 0.125
  narrow_read_cost: 0.09
  shared_read_cost: 0.21
  stream_cache_loss: 0.12
  write_cost: 1.32
  write_sector_cost: 0.55
  tile_us: 1.35
  store_bytes: 25
  direct_store_cycles: 0.08
  gelu_cycles: 0.125
  exposed_tile_share: 0.59
  cluster_sum_us: 0.135
  cluster_sum_cycles: 0.0445
  fixup_us: 1.28
  stream_us: 0.68
  fixup_round_us: 0.22
  fixup_bytes: 120
  fixup_cache_bytes: 16
  power_matrix: 0.84
  power_operand_read: 0.13
  power_cache: 0.04
kernels:
  - family: tma
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    consumers: 2
    tiles:
      - {tile: 128x256x64, stages: 4, clusters: [1x1x1, 2x1x1, 1x2x1]}
      - {tile: 256x128x64, stages: 4, clusters: [1x1x1, 1x2x1]}
      - {tile: 128x224x64, stages: 4, clusters: [2x1x1], layouts: [NN, TN]}
      - {tile: 128x192x64, stages: 4, clusters: [2x1x1, 1x2x1]}
      - {tile: 128x160x64, stages: 5, clusters: [2x1x1, 1x2x1], layouts: [NN, TN]}
      - {tile: 128x128x64, stages: 6, clusters: [1x1x1, 1x2x1]}
      - {tile: 128x96x64, stages: 6, clusters: [1x1x1, 1x2x1], layouts: [NN, TN]}
      - {tile: 128x64x64, stages: 8, clusters: [1x1x1, 1x2x1, 1x1x2]}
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
