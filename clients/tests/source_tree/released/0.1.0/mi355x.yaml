format: 1
name: mi355x
target: gfx950
hardware:
  compute_units: 256
  chiplets: 8
  clock_ghz: 2.4
  memory_gbps: 8000
  l2_mib: 4  # Unconfirmed.
  # With no xf32 instruction, SSX runs on the f32 kernels.
  flops_per_cycle: {HHS: 4096, HSS: 4096, BBS: 4096, BSS: 4096, S: 256, SSX: 256, D: 128}
model:
  source: derived from data sheets
  matrix_efficiency: 0.63  # 1,575 of 2,517 TFLOP/s published for hipBLASLt
  operand_read_cycles: 0.003906  # 64 LDS banks of 4 bytes
  cache_bytes: 64  # 2 KiB a cycle from each XCD's L2
kernels:
  - family: tuned
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 256x256x64, waves: [2, 4], stages: 2, layouts: [TN], direct_to_lds: true}
      - {tile: 256x128x64, waves: [4, 2], stages: 2, layouts: [TN], direct_to_lds: true}
      - {tile: 128x256x64, waves: [2, 4], stages: 2, layouts: [TN], direct_to_lds: true}
      - {tile: 128x128x64, waves: [2, 2], stages: 2, layouts: [TN], direct_to_lds: true}
      - {tile: 256x256x64, waves: [2, 4], stages: 2, layouts: [NN, NT, TT]}
      - {tile: 256x128x64, waves: [4, 2], stages: 2, layouts: [NN]}
      - {tile: 128x256x64, waves: [2, 4], stages: 2, layouts: [NN]}
      - {tile: 128x128x64, waves: [2, 2], stages: 2, layouts: [NN, NT, TT]}
      - {tile: 128x64x128, waves: [2, 2], stages: 1, layouts: [NN, TN]}
      - {tile: 64x128x128, waves: [2, 2], stages: 1, layouts: [NN, TN]}
      - {tile: 64x64x128, waves: [2, 2], stages: 2}
      - {tile: 32x32x256, waves: [2, 2], stages: 2, layouts: [NN, TN]}
      - {tile: 128x16x128, waves: [4, 1], stages: 2, layouts: [NN, TN]}
      - {tile: 16x128x128, waves: [1, 4], stages: 2, layouts: [NN, TN]}
  - family: tuned
    types: [S, SSX]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 256x128x32, waves: [4, 2], stages: 2}
      - {tile: 64x64x32, waves: [2, 2], stages: 2}
      - {tile: 64x16x64, waves: [4, 1], stages: 2, layouts: [NN, TN]}
      - {tile: 16x64x64, waves: [1, 4], stages: 2, layouts: [NN, TN]}
  - family: tuned
    types: [D]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 128x128x16, waves: [2, 4], stages: 2}
      - {tile: 64x64x16, waves: [2, 2], stages: 2}
  - family: general
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    tiles:
      - {tile: 64x64x32, waves: [2, 2], stages: 2}
      - {tile: 128x128x32, waves: [2, 4], stages: 2, layouts: [NN, TN]}
  - {family: general, types: [S, SSX, D], layouts: [NN, NT, TN, TT], tile: 64x64x16, waves: [2, 2], stages: 2}
