format: 1
name: rx9070xt
target: gfx1201
hardware:
  compute_units: 64
  chiplets: 1
  clock_ghz: 2.97
  memory_gbps: 640
  l2_mib: 8  # Unconfirmed.
  # The f32 rate is that of single-issue FMAs, and unconfirmed.
  flops_per_cycle: {HHS: 1024, HSS: 1024, BBS: 1024, BSS: 1024, I8II: 2048, S: 128, SSX: 128}
model:
  source: derived from data sheets
  matrix_efficiency: 0.67  # 130 of 195 TFLOP/s reported for PyTorch
  operand_read_cycles: 0.007812  # 32 LDS banks of 4 bytes
kernels:
  - family: tuned
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 256x128x32, waves: [4, 2], stages: 2, layouts: [NN, TN]}
      - {tile: 128x128x32, waves: [2, 2], stages: 2}
      - {tile: 64x64x64, waves: [2, 2], stages: 1, layouts: [NN, TN]}
      - {tile: 64x16x128, waves: [4, 1], stages: 1, layouts: [NN, TN]}
      - {tile: 16x64x128, waves: [1, 4], stages: 1, layouts: [NN, TN]}
  - family: tuned
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 128x128x64, waves: [2, 4], stages: 2, types: [I8II]}
      - {tile: 64x16x128, waves: [4, 1], stages: 2, types: [I8II], layouts: [TN]}
      - {tile: 128x96x16, waves: [8, 1], stages: 2, types: [S, SSX]}
  - family: general
    layouts: [NN, NT, TN, TT]
    tiles:
      - {tile: 64x64x32, waves: [2, 4], stages: 2, types: [HHS, HSS, BBS, BSS]}
      - {tile: 64x64x64, waves: [2, 4], stages: 2, types: [I8II]}
      - {tile: 64x64x16, waves: [4, 1], stages: 2, types: [S, SSX]}
