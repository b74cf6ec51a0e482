format: 2
name: mi300x
target: gfx942
hardware:
  compute_units: 304
  chiplets: 8
  clock_ghz: 2.1
  memory_gbps: 5300
  l2_mib: 4
  flops_per_cycle: {H*: 2048, B*: 2048, S: 256, SSX: 1024, D: 256, I8*: 4096, F8N*: 4096, B8N*: 4096,
                    F8NB8N*: 4096, B8NF8N*: 4096, HF8N*: 2048, F8NH*: 2048}
model:
  source: derived from data sheets
  matrix_efficiency: 0.54  # 708 of 1,307 TFLOP/s published for hipBLASLt
  operand_read_cycles: 0.007812  # 32 LDS banks of 4 bytes
  cache_bytes: 54  # 2 KiB a cycle from each XCD's L2
  unit_read_us: 22  # 32 workgroups read 1.5 TB/s on an MI350, as published
kernels:
  - family: tuned
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    grouped: true
    tiles:
      - {tile: 256x256x64, waves: [2, 4], stages: 1, gated: true, busy: 100}
      - {tile: 256x192x64, waves: [4, 2], stages: 1, layouts: [NN, TN], busy: {NN: 95, TN: 100}}
      - {tile: 256x128x64, waves: [4, 2], stages: 1, layouts: [NN, TN], busy: {NN: 90, TN: 95}}
      - {tile: 128x256x64, waves: [2, 4], stages: 1, layouts: [NN, TN], busy: 88}
      - {tile: 128x128x64, waves: [2, 2], stages: 1, gated: true, busy: {NN: 74, NT: 71, TN: 84, TT: 74}}
      - {tile: 128x64x64, waves: [2, 2], stages: 1, layouts: [NN, TN], busy: {NN: 55, TN: 59}}
      - {tile: 64x128x64, waves: [2, 2], stages: 1, layouts: [NN, TN], busy: {NN: 56, TN: 60}}
      - {tile: 64x64x64, waves: [2, 2], stages: 2, gated: true, busy: {NN: 42, NT: 35, TN: 50, TT: 40}}
      - {tile: 64x32x128, waves: [2, 2], stages: 1, layouts: [TN], busy: 32}
      - {tile: 32x64x128, waves: [2, 2], stages: 1, layouts: [TN], busy: 32}
      - {tile: 32x32x128, waves: [2, 2], stages: 2, layouts: [NN], busy: 20}
      - {tile: 32x256x32, waves: [1, 4], stages: 1, layouts: [NN, TN], busy: {NN: 34, TN: 39}}
      - {tile: 128x16x128, waves: [4, 1], stages: 1, gated: true, busy: 11}
      - {tile: 16x128x128, waves: [1, 4], stages: 1, busy: 10}
      - {tile: 32x16x256, waves: [2, 1], stages: 1, layouts: [TN], busy: 16}
      - {tile: 32x32x128, waves: [2, 2], stages: 2, layouts: [TN], direct_to_lds: true, busy: 19}
  - family: tuned
    types: [S, SSX]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 256x128x32, waves: [4, 2], stages: 1, busy: 92}
      - {tile: 128x128x32, waves: [2, 2], stages: 1, types: [S], busy: {NN: 98, NT: 96, TN: 100, TT: 98}}
      - {tile: 64x64x32, waves: [2, 2], stages: 2, types: [S], busy: {NN: 92, NT: 88, TN: 97, TT: 92}}
      - {tile: 64x64x32, waves: [2, 2], stages: 2, types: [SSX], busy: {NN: 44, NT: 40, TN: 50, TT: 40}}
      - {tile: 64x16x64, waves: [4, 1], stages: 1, types: [S], layouts: [NN, TN], busy: {NN: 74, TN: 81}}
      - {tile: 16x64x64, waves: [1, 4], stages: 1, types: [S], layouts: [NN, TN], busy: 79}
  - family: tuned
    types: [D]
    layouts: [NN, NT, TN, TT]
    tiles:
      - {tile: 128x128x16, waves: [2, 4], stages: 2, busy: {NN: 89, NT: 87, TN: 91, TT: 90}}
      - {tile: 64x64x16, waves: [2, 2], stages: 2, busy: {NN: 74, NT: 70, TN: 88, TT: 74}}
  # These are kernels of the first family, behind a widened copy of the FP8 operand.
  - family: tuned
    types: [HF8N*, F8NH*]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 256x256x64, waves: [2, 4], stages: 1}
      - {tile: 128x128x64, waves: [2, 2], stages: 1}
      - {tile: 64x64x64, waves: [2, 2], stages: 2}
  - family: tuned
    types: [F8N*, B8N*, F8NB8N*, B8NF8N*]
    layouts: [TN]
    stream_k: true
    grouped: true
    tiles:
      - {tile: 256x256x128, waves: [2, 4], stages: 1, layouts: [NN, NT, TN, TT], repack: true, gated: true, busy: 100}
      - {tile: 256x128x128, waves: [4, 2], stages: 1, busy: 95}
      - {tile: 128x128x128, waves: [2, 2], stages: 1, layouts: [NN, NT, TN, TT], busy: {NN: 71, NT: 65, TN: 84, TT: 65}}
      - {tile: 128x64x128, waves: [2, 2], stages: 1, busy: 60}
      - {tile: 64x64x128, waves: [2, 2], stages: 2, layouts: [NN, NT, TN, TT], repack: true, gated: true, busy: 50}
      - {tile: 32x32x256, waves: [2, 2], stages: 2, busy: 24}
      - {tile: 128x16x256, waves: [4, 1], stages: 1, gated: true, busy: 12}
      - {tile: 16x128x256, waves: [1, 4], stages: 1, busy: 12}
  - family: tuned
    types: [I8*]
    layouts: [NN, NT, TN, TT]
    repack: true
    stream_k: true
    tiles:
      - {tile: 256x256x128, waves: [2, 4], stages: 1, busy: 100}
      - {tile: 128x128x128, waves: [2, 2], stages: 1, busy: 84}
      - {tile: 64x64x128, waves: [2, 2], stages: 2, busy: 50}
      - {tile: 128x16x256, waves: [4, 1], stages: 1, busy: 12}
  - family: skinny
    types: [HHS, HSS, BBS, BSS, F8N*, B8N*, F8NB8N*, B8NF8N*, I8*, W8A8*]
    waves: 4
    tiles:
      - {rows: 8, narrowest: 4}
      - {rows: 16, narrowest: 9, gated: true}
      - {rows: 32, narrowest: 17, gated: true}
  - family: general
    stream_k: true
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    grouped: true
    tiles:
      - {tile: 64x64x32, waves: [2, 2], stages: 2, gated: true}
      - {tile: 128x128x32, waves: [2, 4], stages: 2, layouts: [NN, TN]}
      - {tile: 16x128x32, waves: [1, 4], stages: 2, layouts: [NN, TN]}
      - {tile: 64x64x16, waves: [2, 2], stages: 2, types: [S, SSX, D], grouped: false}
      - {tile: 64x64x64, waves: [2, 4], stages: 2, types: [F8N*, B8N*, F8NB8N*, B8NF8N*], gated: true}
      - {tile: 64x64x64, waves: [2, 4], stages: 2, types: [I8*], grouped: false}
      - {tile: 64x64x32, waves: [2, 2], stages: 2, types: [HF8N*, F8NH*], grouped: false, gated: true}
  - block_scales: true
    grouped: true
    types: [F8N*, B8N*, F8NB8N*, B8NF8N*]
    layouts: [TN]
    tiles:
      - {family: tuned, tile: 256x128x128, waves: [4, 2], stages: 1, stream_k: true, gated: true, busy: 81}
      - {family: tuned, tile: 64x64x128, waves: [2, 2], stages: 1, stream_k: true, busy: 44}
      - {family: tuned, tile: 128x16x128, waves: [4, 1], stages: 1, stream_k: true, gated: true, busy: 16}
      - {family: general, tile: 32x64x128, waves: [2, 4], stages: 2, stream_k: true, gated: true}
  - family: tuned
    out_scales: true
    block_scales: true
    grouped: true
    types: [F8NF8NS]
    layouts: [TN]
    tiles:
      - {tile: 256x128x128, waves: [4, 2], stages: 1, busy: 81}
      - {tile: 256x16x128, waves: [4, 1], stages: 1, busy: 10}
  - types: [I4H*, I4B*, F4H*, F4B*, I8H*, I8B*, F8HHS, F8HSS, F8B*, F8NHHS, F8NHSS, F8NB*]
    layouts: [TN]
    stream_k: true
    grouped: true
    tiles:
      - {family: weights, tile: 256x256x64, waves: [2, 4], stages: 1,
         busy: {I4H: 94, I4B: 79, F4H: 89, F4B: 86, I8H: 100, I8B: 92, F8H: 86, F8B: 79, F8NH: 97, F8NB: 100}}
      - {family: weights, tile: 128x128x64, waves: [2, 2], stages: 1, gated: true,
         busy: {I4H: 57, I4B: 47, F4H: 62, F4B: 64, I8H: 80, I8B: 71, F8H: 66, F8B: 61, F8NH: 76, F8NB: 81}}
      - {family: weights, tile: 64x64x128, waves: [2, 2], stages: 1,
         busy: {I4H: 48, I4B: 37, F4H: 44, F4B: 43, I8H: 56, I8B: 50, F8H: 39, F8B: 37, F8NH: 55, F8NB: 58}}
      - {family: weights, tile: 64x16x128, waves: [4, 1], stages: 1, gated: true,
         busy: {I4H: 20, I4B: 14, F4H: 19, F4B: 17, I8H: 25, I8B: 23, F8H: 19, F8B: 15, F8NH: 24, F8NB: 27}}
      - {family: weights_general, tile: 32x64x32, waves: [2, 2], stages: 2, gated: true}
  - types: [W8A8*]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    grouped: true
    tiles:
      - {family: tuned, tile: 256x256x128, waves: [2, 4], stages: 1, repack: true, busy: 100}
      - {family: tuned, tile: 128x128x128, waves: [2, 2], stages: 1, repack: true, gated: true, busy: 84}
      - {family: tuned, tile: 64x64x128, waves: [2, 2], stages: 2, repack: true, busy: 50}
      - {family: general, tile: 64x64x64, waves: [2, 4], stages: 2, gated: true}
  - convolution: true
    types: [H*, B*]
    layouts: [TN]
    tiles:
      - {family: tuned, tile: 256x128x64, waves: [4, 2], stages: 1, stream_k: true, busy: 84}
      - {family: tuned, tile: 128x128x64, waves: [2, 2], stages: 1, stream_k: true, busy: 73}
      - {family: tuned, tile: 64x128x64, waves: [2, 2], stages: 1, stream_k: true, busy: 52}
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
