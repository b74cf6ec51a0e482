format: 2
name: mi210
target: gfx90a
hardware:
  compute_units: 104  # Unconfirmed. Each die of an MI250X has 110, and takes this logic too.
  chiplets: 1
  clock_ghz: 1.7  # Unconfirmed.
  memory_gbps: 1600  # Unconfirmed.
  l2_mib: 8
  # With no xf32 instruction, SSX runs on the f32 kernels.
  flops_per_cycle: {H*: 1024, B*: 1024, S: 256, SSX: 256, D: 256, I8*: 1024}
model:
  source: derived from data sheets
  operand_read_cycles: 0.007812  # 32 LDS banks of 4 bytes
kernels:
  - family: tuned
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    grouped: true
    tiles:
      - {tile: 256x256x64, waves: [2, 4], stages: 1, layouts: [NN, TN]}
      - {tile: 128x128x64, waves: [2, 2], stages: 1, gated: true}
      - {tile: 64x64x64, waves: [2, 2], stages: 2, layouts: [NN, TN]}
      - {tile: 128x16x128, waves: [4, 1], stages: 1, layouts: [NN, TN], gated: true}
      - {tile: 16x128x128, waves: [1, 4], stages: 1, layouts: [NN, TN]}
  - family: tuned
    layouts: [NN, NT, TN, TT]
    tiles:
      - {tile: 128x128x32, waves: [2, 2], stages: 1, types: [S, SSX], stream_k: true}
      - {tile: 128x128x16, waves: [2, 4], stages: 2, types: [D]}
  - family: tuned
    types: [I8*]
    layouts: [NN, NT, TN, TT]
    repack: true
    stream_k: true
    tiles:
      - {tile: 256x256x128, waves: [2, 4], stages: 1}
      - {tile: 128x128x128, waves: [2, 2], stages: 1}
      - {tile: 128x16x256, waves: [4, 1], stages: 1}
  - family: skinny
    types: [I8*]
    waves: 4
    tiles:
      - {rows: 16, narrowest: 9}
      - {rows: 32, narrowest: 17}
  - family: general
    stream_k: true
    layouts: [NN, NT, TN, TT]
    tiles:
      - {tile: 64x64x32, waves: [2, 2], stages: 2, types: [HHS, HSS, BBS, BSS], grouped: true, gated: true}
      - {tile: 64x64x16, waves: [2, 2], stages: 2, types: [S, SSX, D]}
      - {tile: 64x64x64, waves: [2, 4], stages: 2, types: [I8*]}
  - types: [I4H*, I4B*, F4H*, F4B*, I8H*, I8B*, F8HHS, F8HSS, F8B*]
    layouts: [TN]
    stream_k: true
    grouped: true
    tiles:
      - {family: weights, tile: 128x128x64, waves: [2, 2], stages: 1, gated: true}
      - {family: weights, tile: 64x64x128, waves: [2, 2], stages: 1}
      - {family: weights, tile: 64x16x128, waves: [4, 1], stages: 1, gated: true}
      - {family: weights_general, tile: 32x64x32, waves: [2, 2], stages: 2, gated: true}
  - types: [W8A8*]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    grouped: true
    tiles:
      - {family: tuned, tile: 128x128x128, waves: [2, 2], stages: 1, repack: true, gated: true}
      - {family: tuned, tile: 128x16x256, waves: [4, 1], stages: 1, repack: true}
      - {family: general, tile: 64x64x64, waves: [2, 4], stages: 2, gated: true}
  - convolution: true
    types: [H*, B*]
    layouts: [TN]
    tiles:
      - {family: tuned, tile: 128x128x64, waves: [2, 2], stages: 1, stream_k: true}
      - {family: tuned, tile: 64x128x64, waves: [2, 2], stages: 1, stream_k: true}
      - {family: general, tile: 64x64x32, waves: [2, 2], stages: 2, stream_k: true}
  - family: transform3d
    types: [D]
    tiles:
      - {side: 16, waves: 8}
      - {side: 20, waves: 10}
      - {side: 8, general: true, waves: 1}
      - {side: 16, general: true, waves: 4}
      - {side: 32, general: true, waves: 3}
  - family: tiny
    layouts: [NN, NT, TN, TT]
    waves: 4
    staging_kib: 32
    tiles:
      - {types: [HHS, HSS, BBS, BSS]}
      - {types: [S]}
      - {types: [D]}
