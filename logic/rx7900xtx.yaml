format: 2
name: rx7900xtx
target: gfx11
hardware:
  compute_units: 96
  chiplets: 1
  clock_ghz: 2.5
  memory_gbps: 960
  l2_mib: 6
  # The f32 and f64 rates are those of single-issue FMAs, and unconfirmed. Only the 3D transform has f64.
  flops_per_cycle: {H*: 512, B*: 512, S: 128, SSX: 128, I8*: 512, D: 4}
model:
  source: derived from data sheets
  matrix_efficiency: 0.67  # the RX 9070 XT's
  operand_read_cycles: 0.007812  # 32 LDS banks of 4 bytes
kernels:
  - family: tuned
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    grouped: true
    tiles:
      - {tile: 128x128x32, waves: [2, 2], stages: 2, gated: true}
      - {tile: 64x64x64, waves: [2, 2], stages: 1, layouts: [NN, TN]}
      - {tile: 64x16x128, waves: [4, 1], stages: 1, layouts: [NN, TN], gated: true}
      - {tile: 16x64x128, waves: [1, 4], stages: 1, layouts: [NN, TN]}
  - family: tuned
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 128x128x64, waves: [2, 4], stages: 2, types: [I8*]}
      - {tile: 64x16x128, waves: [4, 1], stages: 2, types: [I8*], layouts: [TN]}
      - {tile: 128x96x16, waves: [8, 1], stages: 2, types: [S, SSX]}
  - family: general
    stream_k: true
    layouts: [NN, NT, TN, TT]
    tiles:
      - {tile: 64x64x32, waves: [2, 4], stages: 2, types: [HHS, HSS, BBS, BSS], grouped: true, gated: true}
      - {tile: 64x64x64, waves: [2, 4], stages: 2, types: [I8*]}
      - {tile: 64x64x16, waves: [4, 1], stages: 2, types: [S, SSX]}
  - types: [I4H*, I4B*, F4H*, F4B*, I8H*, I8B*, F8HHS, F8HSS, F8B*]
    layouts: [TN]
    stream_k: true
    grouped: true
    tiles:
      - {family: weights, tile: 128x128x64, waves: [2, 4], stages: 1, gated: true}
      - {family: weights, tile: 64x16x128, waves: [4, 1], stages: 1, gated: true}
      - {family: weights_general, tile: 32x64x32, waves: [2, 4], stages: 2, gated: true}
  - types: [W8A8*]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    grouped: true
    tiles:
      - {family: tuned, tile: 128x128x64, waves: [2, 4], stages: 2, repack: true, gated: true}
      - {family: tuned, tile: 64x16x128, waves: [4, 1], stages: 2, repack: true}
      - {family: general, tile: 64x64x64, waves: [2, 4], stages: 2, gated: true}
  - convolution: true
    types: [H*, B*]
    layouts: [TN]
    tiles:
      - {family: tuned, tile: 128x96x32, waves: [2, 2], stages: 2, stream_k: true}
      - {family: general, tile: 64x64x32, waves: [2, 4], stages: 2, stream_k: true}
  - family: transform3d
    types: [D]
    general: true
    tiles:
      - {side: 8, waves: 2}
      - {side: 16, waves: 8}
      - {side: 32, waves: 6}
  - family: tiny
    layouts: [NN, NT, TN, TT]
    waves: 4
    staging_kib: 16
    tiles:
      - {types: [HHS, HSS, BBS, BSS]}
      - {types: [S]}
