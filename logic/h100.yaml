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
  launch_us: 2
  step_cycles: 0
kernels:
  - family: tma
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 128x256x64, consumers: 2, stages: 4, clusters: [1x1x1, 2x1x1]}
      - {tile: 128x128x64, consumers: 2, stages: 6, ping_pong: true, clusters: [1x1x1, 2x1x1]}
  - family: general
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    tiles:
      - {tile: 128x128x64, consumers: 2, stages: 4}
