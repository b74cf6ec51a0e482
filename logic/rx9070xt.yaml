format: 2
name: rx9070xt
target: gfx1201
hardware:
  compute_units: 64
  chiplets: 1
  clock_ghz: 2.97
  memory_gbps: 640
  l2_mib: 8  # Unconfirmed.
  # The f32 and f64 rates are those of single-issue FMAs, and unconfirmed. Only the 3D transform has f64.
  flops_per_cycle: {H*: 1024, B*: 1024, S: 128, SSX: 128, I8*: 2048, F8*: 2048, B8*: 2048, F8B8*: 2048,
                    B8F8*: 2048, HF8*: 1024, F8H*: 1024, SSE: 171, D: 4}
model:
  source: derived from data sheets
  matrix_efficiency: 0.67  # 130 of 195 TFLOP/s reported for PyTorch
  operand_read_cycles: 0.007812  # 32 LDS banks of 4 bytes
kernels:
  - family: tuned
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    grouped: true
    tiles:
      - {tile: 256x128x32, waves: [4, 2], stages: 2, layouts: [NN, TN]}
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
      - {tile: 128x128x16, waves: [2, 4], stages: 2, types: [SSE], busy: 77}
      - {tile: 64x64x16, waves: [2, 2], stages: 2, types: [SSE], busy: 66}
      # An f16 kernel, behind a widened copy of the FP8 operand.
      - {tile: 128x128x32, waves: [2, 2], stages: 2, types: [HF8*, F8H*]}
  - family: tuned
    types: [F8*, B8*, F8B8*, B8F8*]
    layouts: [TN]
    stream_k: true
    grouped: true
    tiles:
      - {tile: 256x128x64, waves: [4, 2], stages: 2, layouts: [NN, NT, TN, TT], repack: true}
      - {tile: 128x128x64, waves: [2, 4], stages: 2, layouts: [NN, NT, TN, TT], gated: true}
      - {tile: 64x16x256, waves: [4, 1], stages: 1, gated: true}
      - {tile: 16x64x256, waves: [1, 4], stages: 1}
  - family: skinny
    types: [HHS, HSS, BBS, BSS, F8*, B8*, F8B8*, B8F8*, I8*, W8A8*]
    waves: 8
    tiles:
      - {rows: 16}
  - family: general
    stream_k: true
    layouts: [NN, NT, TN, TT]
    tiles:
      - {tile: 64x64x32, waves: [2, 4], stages: 2, types: [HHS, HSS, BBS, BSS], grouped: true, gated: true}
      - {tile: 64x64x32, waves: [2, 4], stages: 2, types: [HF8*, F8H*], gated: true}
      - {tile: 64x64x64, waves: [2, 4], stages: 2, types: [F8*, B8*, F8B8*, B8F8*], grouped: true, gated: true}
      - {tile: 64x64x64, waves: [2, 4], stages: 2, types: [I8*]}
      - {tile: 64x64x16, waves: [4, 1], stages: 2, types: [S, SSX]}
  - block_scales: true
    grouped: true
    types: [F8*, B8*, F8B8*, B8F8*]
    layouts: [TN]
    tiles:
      - {family: tuned, tile: 128x64x128, waves: [4, 2], stages: 1, stream_k: true, gated: true}
      - {family: tuned, tile: 64x16x128, waves: [4, 1], stages: 2, stream_k: true, gated: true}
      - {family: general, tile: 32x32x128, waves: [2, 2], stages: 1, stream_k: true, gated: true}
  - family: tuned
    out_scales: true
    block_scales: true
    grouped: true
    types: [F8F8S]
    layouts: [TN]
    tiles:
      - {tile: 256x32x128, waves: [8, 1], stages: 1}
  - types: [I4H*, I4B*, F4H*, F4B*, I8H*, I8B*, F8HHS, F8HSS, F8B*]
    layouts: [TN]
    stream_k: true
    grouped: true
    tiles:
      - {family: weights, tile: 128x128x64, waves: [2, 4], stages: 1, gated: true}
      - {family: weights, tile: 64x64x128, waves: [2, 4], stages: 1}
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
      - {family: tuned, tile: 128x128x32, waves: [2, 2], stages: 2, stream_k: true}
      - {family: tuned, tile: 64x128x32, waves: [2, 2], stages: 2, stream_k: true}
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
