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
  source: derived from the data sheet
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
