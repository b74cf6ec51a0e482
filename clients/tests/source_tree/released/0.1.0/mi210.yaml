format: 1
name: mi210
target: gfx90a
hardware:
  compute_units: 104  # Unconfirmed. Each die of an MI250X has 110, and takes this logic too.
  chiplets: 1
  clock_ghz: 1.7  # Unconfirmed.
  memory_gbps: 1600  # Unconfirmed.
  l2_mib: 8
  # With no xf32 instruction, SSX runs on the f32 kernels.
  flops_per_cycle: {HHS: 1024, HSS: 1024, BBS: 1024, BSS: 1024, S: 256, SSX: 256, D: 256}
model:
  source: derived from data sheets
  operand_read_cycles: 0.007812  # 32 LDS banks of 4 bytes
kernels:
  - family: tuned
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 256x256x64, waves: [2, 4], stages: 1, layouts: [NN, TN]}
      - {tile: 128x128x64, waves: [2, 2], stages: 1}
      - {tile: 64x64x64, waves: [2, 2], stages: 2, layouts: [NN, TN]}
      - {tile: 128x16x128, waves: [4, 1], stages: 1, layouts: [NN, TN]}
      - {tile: 16x128x128, waves: [1, 4], stages: 1, layouts: [NN, TN]}
  - family: tuned
    layouts: [NN, NT, TN, TT]
    tiles:
      - {tile: 128x128x32, waves: [2, 2], stages: 1, types: [S, SSX], stream_k: true}
      - {tile: 128x128x16, waves: [2, 4], stages: 2, types: [D]}
  - family: general
    layouts: [NN, NT, TN, TT]
    tiles:
      - {tile: 64x64x32, waves: [2, 2], stages: 2, types: [HHS, HSS, BBS, BSS]}
      - {tile: 64x64x16, waves: [2, 2], stages: 2, types: [S, SSX, D]}
