format: 2
name: mi355x
target: gfx950
hardware:
  compute_units: 256
  chiplets: 8
  clock_ghz: 2.4
  memory_gbps: 8000
  l2_mib: 4  # Unconfirmed.
  # SSX is three bf16 products, and SSE six.
  flops_per_cycle: {H*: 4096, B*: 4096, S: 256, SSX: 1365, SSE: 683, D: 128, I8*: 8192, F8*: 8192, B8*: 8192,
                    F8B8*: 8192, B8F8*: 8192, HF8*: 4096, F8H*: 4096,
                    F8F6*: 8192, F8B6*: 8192, F8F4*: 8192, B8F6*: 8192, B8B6*: 8192, B8F4*: 8192,
                    F6F8*: 8192, B6F8*: 8192, F4F8*: 8192, F6B8*: 8192, B6B8*: 8192, F4B8*: 8192,
                    F6*: 16384, F6B6*: 16384, F6F4*: 16384, B6F6*: 16384, B6*: 16384, B6F4*: 16384,
                    F4F6*: 16384, F4B6*: 16384, F4*: 16384}
model:
  source: derived from data sheets
  matrix_efficiency: 0.63  # 1,575 of 2,517 TFLOP/s published for hipBLASLt
  operand_read_cycles: 0.003906  # 64 LDS banks of 4 bytes
  cache_bytes: 64  # 2 KiB a cycle from each XCD's L2
  unit_read_us: 22  # 32 workgroups read 1.5 TB/s on an MI350, as published
kernels:
  - family: tuned
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    grouped: true
    direct_to_lds: true
    tiles:
      - {tile: 256x256x64, waves: [2, 4], stages: 2, gated: true, busy: {NN: 90, NT: 89, TN: 100, TT: 100}}
      - {tile: 256x128x64, waves: [4, 2], stages: 2, layouts: [NN, TN], busy: 57}
      - {tile: 128x256x64, waves: [2, 4], stages: 2, layouts: [NN, TN], busy: {NN: 63, TN: 67}}
      - {tile: 128x128x64, waves: [2, 2], stages: 2, gated: true, busy: 51}
      - {tile: 64x64x128, waves: [2, 2], stages: 2, gated: true, busy: 25}
      - {tile: 32x32x256, waves: [2, 2], stages: 2, layouts: [TN], busy: 13}
      - {tile: 128x16x128, waves: [4, 1], stages: 2, layouts: [NN, TN], gated: true, busy: 11}
      - {tile: 16x128x128, waves: [1, 4], stages: 2, layouts: [TN], busy: 11}
      # These have no second stage to load into, or too few rows of A for the transposing reads.
      - {tile: 128x64x128, waves: [2, 2], stages: 1, direct_to_lds: false, layouts: [NN, TN], busy: 33}
      - {tile: 64x128x128, waves: [2, 2], stages: 1, direct_to_lds: false, layouts: [NN, TN], busy: 33}
      - {tile: 32x32x256, waves: [2, 2], stages: 2, direct_to_lds: false, layouts: [NN], busy: 12}
      - {tile: 16x128x128, waves: [1, 4], stages: 2, direct_to_lds: false, layouts: [NN], busy: 10}
  - family: tuned
    types: [S, SSX]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 256x128x32, waves: [4, 2], stages: 2, busy: 94}
      - {tile: 64x64x32, waves: [2, 2], stages: 2, busy: {NN: 93, NT: 89, TN: 97, TT: 93}}
      - {tile: 64x16x64, waves: [4, 1], stages: 2, layouts: [NN, TN], busy: {NN: 75, TN: 82}}
      - {tile: 16x64x64, waves: [1, 4], stages: 2, layouts: [NN, TN], busy: 82}
  - family: tuned
    types: [SSX]
    layouts: [NN, NT, TN, TT]
    split: true
    stream_k: true
    tiles:
      - {tile: 256x128x32, waves: [4, 2], stages: 2, busy: 49}
      - {tile: 64x64x32, waves: [2, 2], stages: 2, busy: 38}
  - family: tuned
    types: [SSE]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 256x128x32, waves: [4, 2], stages: 2, busy: {NN: 73, NT: 71, TN: 74, TT: 72}}
      - {tile: 128x128x32, waves: [2, 4], stages: 2, busy: {NN: 58, NT: 55, TN: 61, TT: 56}}
      - {tile: 64x64x32, waves: [2, 2], stages: 2, busy: {NN: 46, NT: 43, TN: 48, TT: 45}}
  - family: tuned
    types: [D]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 128x128x16, waves: [2, 4], stages: 2, busy: 93}
      - {tile: 64x64x16, waves: [2, 2], stages: 2, busy: 92}
  # These are kernels of the first family, behind a widened copy of the FP8 operand.
  - family: tuned
    types: [HF8*, F8H*]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    direct_to_lds: true
    tiles:
      - {tile: 256x256x64, waves: [2, 4], stages: 2}
      - {tile: 128x128x64, waves: [2, 2], stages: 2}
      - {tile: 64x64x128, waves: [2, 2], stages: 2}
  - family: tuned
    types: [F8*, B8*, F8B8*, B8F8*]
    layouts: [TN]
    stream_k: true
    grouped: true
    direct_to_lds: true
    tiles:
      - {tile: 256x256x128, waves: [2, 4], stages: 2, layouts: [NN, NT, TN, TT], repack: true, gated: true, busy: 100}
      - {tile: 256x128x128, waves: [4, 2], stages: 2, busy: 58}
      - {tile: 128x128x128, waves: [2, 2], stages: 2, busy: 51}
      - {tile: 128x128x128, waves: [2, 2], stages: 2, layouts: [NN, NT, TT], direct_to_lds: false, busy: {NN: 47, NT: 47, TT: 51}}
      - {tile: 64x64x256, waves: [2, 2], stages: 2, layouts: [NN, NT, TN, TT], repack: true, gated: true, busy: 26}
      - {tile: 128x16x256, waves: [4, 1], stages: 2, gated: true, busy: 11}
      - {tile: 16x128x256, waves: [1, 4], stages: 2, busy: 11}
  - family: tuned
    types: [I8*]
    layouts: [NN, NT, TN, TT]
    repack: true
    stream_k: true
    direct_to_lds: true
    tiles:
      - {tile: 256x256x128, waves: [2, 4], stages: 2, busy: 100}
      - {tile: 128x128x128, waves: [2, 2], stages: 2, busy: 51}
      - {tile: 64x64x256, waves: [2, 2], stages: 2, busy: 25}
      - {tile: 128x16x256, waves: [4, 1], stages: 2, busy: 11}
  - family: skinny
    types: [HHS, HSS, BBS, BSS, F8*, B8*, F8B8*, B8F8*, I8*, W8A8*]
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
      - {tile: 64x64x16, waves: [2, 2], stages: 2, types: [S, SSX, D], grouped: false}
      - {tile: 32x64x128, waves: [2, 4], stages: 2, types: [F8*, B8*, F8B8*, B8F8*], gated: true}
      - {tile: 64x64x64, waves: [2, 4], stages: 2, types: [I8*], grouped: false}
      - {tile: 64x64x32, waves: [2, 2], stages: 2, types: [HF8*, F8H*], grouped: false, gated: true}
  - block_scales: true
    grouped: true
    types: [F8*, B8*, F8B8*, B8F8*]
    layouts: [TN]
    tiles:
      - {family: tuned, tile: 256x256x128, waves: [2, 4], stages: 2, stream_k: true, direct_to_lds: true, gated: true, busy: 96}
      - {family: tuned, tile: 256x128x128, waves: [4, 2], stages: 2, stream_k: true, busy: 44}
      - {family: tuned, tile: 64x64x128, waves: [2, 2], stages: 2, stream_k: true, busy: 22}
      - {family: tuned, tile: 128x16x128, waves: [4, 1], stages: 2, stream_k: true, gated: true, busy: 9}
      - {family: general, tile: 32x64x128, waves: [2, 4], stages: 2, stream_k: true, gated: true}
  - family: tuned
    out_scales: true
    block_scales: true
    grouped: true
    types: [F8F8S]
    layouts: [TN]
    tiles:
      - {tile: 256x256x128, waves: [2, 4], stages: 2, direct_to_lds: true, busy: 93}
      - {tile: 256x16x128, waves: [4, 1], stages: 2, busy: 9}
  - types: [I4H*, I4B*, F4H*, F4B*, I8H*, I8B*, F8HHS, F8HSS, F8B*]
    layouts: [TN]
    stream_k: true
    grouped: true
    tiles:
      - {family: weights, tile: 256x256x64, waves: [2, 4], stages: 1,
         busy: {I4H: 66, I4B: 59, F4H: 56, F4B: 55, I8H: 76, I8B: 66, F8H: 80, F8B: 80}}
      - {family: weights, tile: 128x128x64, waves: [2, 2], stages: 1, gated: true,
         busy: {I4H: 50, I4B: 33, F4H: 44, F4B: 39, I8H: 61, I8B: 54, F8H: 62, F8B: 62}}
      - {family: weights, tile: 64x64x128, waves: [2, 2], stages: 1,
         busy: {I4H: 38, I4B: 33, F4H: 33, F4B: 33, I8H: 34, I8B: 34, F8H: 34, F8B: 34}}
      - {family: weights, tile: 64x16x256, waves: [4, 1], stages: 1, gated: true,
         busy: {I4H: 16, I4B: 12, F4H: 12, F4B: 12, I8H: 17, I8B: 14, F8H: 16, F8B: 16}}
      - {family: weights_general, tile: 32x64x32, waves: [2, 2], stages: 2, gated: true}
  - types: [W8A8*]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    grouped: true
    tiles:
      - {family: tuned, tile: 256x256x128, waves: [2, 4], stages: 2, direct_to_lds: true, repack: true, busy: 100}
      - {family: tuned, tile: 128x128x128, waves: [2, 2], stages: 2, direct_to_lds: true, repack: true, gated: true, busy: 51}
      - {family: tuned, tile: 64x64x256, waves: [2, 2], stages: 2, direct_to_lds: true, repack: true, busy: 25}
      - {family: general, tile: 64x64x64, waves: [2, 4], stages: 2, gated: true}
  - convolution: true
    types: [H*, B*]
    layouts: [TN]
    tiles:
      - {family: tuned, tile: 256x128x64, waves: [4, 2], stages: 2, stream_k: true, busy: 51}
      - {family: tuned, tile: 128x128x64, waves: [2, 2], stages: 2, stream_k: true, busy: 51}
      - {family: tuned, tile: 64x128x64, waves: [2, 2], stages: 2, stream_k: true, busy: 34}
      - {family: general, tile: 64x64x32, waves: [2, 2], stages: 2, stream_k: true}
  # The 256x256 tiles play ping-pong, where the larger instruction leaves the other wave more room.
  - family: mx
    types: [F8*, B8*]
    stream_k: true
    instruction: 16x16x128
    direct_to_lds: true
    swizzle_scale: true
    prefetch_scale: true
    prefetch_in_flight: 2
    tiles:
      - {tile: 256x256x256, waves: [2, 4], instruction: 32x32x64, swizzle_scale: false, prefetch_scale: false,
         prefetch_in_flight: 1, busy: 90}
      - {tile: 256x128x128, waves: [4, 2], busy: 45}
      - {tile: 128x256x128, waves: [2, 4], busy: 45}
      - {tile: 128x128x128, waves: [2, 2], grouped: true, busy: 35}
      - {tile: 64x64x256, waves: [2, 2], grouped: true, busy: 20}
      - {tile: 128x16x256, waves: [4, 1], swizzle_scale: false, prefetch_scale: false, grouped: true, busy: 10}
      - {tile: 16x128x256, waves: [1, 4], swizzle_scale: false, prefetch_scale: false, busy: 10}
  - family: mx
    types: [F8F4*, F4F8*, B8F4*, F4B8*]
    stream_k: true
    instruction: 16x16x128
    direct_to_lds: true
    swizzle_scale: true
    prefetch_scale: true
    prefetch_in_flight: 2
    tiles:
      - {tile: 256x256x256, waves: [2, 4], instruction: 32x32x64, swizzle_scale: false, prefetch_scale: false,
         prefetch_in_flight: 1, busy: 97}
      - {tile: 256x128x128, waves: [4, 2], busy: 53}
      - {tile: 128x256x128, waves: [2, 4], busy: 53}
      - {tile: 128x128x128, waves: [2, 2], grouped: true, busy: 51}
      - {tile: 64x64x256, waves: [2, 2], grouped: true, busy: 27}
      - {tile: 128x16x256, waves: [4, 1], swizzle_scale: false, prefetch_scale: false, grouped: true, busy: 10}
      - {tile: 16x128x256, waves: [1, 4], swizzle_scale: false, prefetch_scale: false, busy: 10}
  - family: mx
    types: [F6*, B6*]
    stream_k: true
    instruction: 16x16x128
    direct_to_lds: true
    swizzle_scale: true
    prefetch_scale: true
    prefetch_in_flight: 2
    tiles:
      - {tile: 256x256x256, waves: [2, 4], instruction: 32x32x64, swizzle_scale: false, prefetch_scale: false,
         prefetch_in_flight: 1, busy: 47}
      - {tile: 256x128x128, waves: [4, 2], busy: 23}
      - {tile: 128x256x128, waves: [2, 4], busy: 23}
      - {tile: 128x128x128, waves: [2, 2], busy: 18}
      - {tile: 64x64x256, waves: [2, 2], busy: 10}
      - {tile: 128x16x256, waves: [4, 1], swizzle_scale: false, prefetch_scale: false, busy: 5}
      - {tile: 16x128x256, waves: [1, 4], swizzle_scale: false, prefetch_scale: false, busy: 5}
  - family: mx
    types: [F4*]
    stream_k: true
    instruction: 16x16x128
    direct_to_lds: true
    swizzle_scale: true
    prefetch_scale: true
    prefetch_in_flight: 4
    tiles:
      - {tile: 256x256x256, waves: [2, 4], instruction: 32x32x64, swizzle_scale: false, prefetch_scale: false,
         prefetch_in_flight: 1, busy: 88}
      - {tile: 256x128x128, waves: [4, 2], busy: 47}
      - {tile: 128x256x128, waves: [2, 4], busy: 48}
      - {tile: 128x128x256, waves: [2, 2], grouped: true, busy: 35}
      - {tile: 64x64x256, waves: [2, 2], grouped: true, busy: 19}
      - {tile: 128x16x256, waves: [4, 1], swizzle_scale: false, prefetch_scale: false, grouped: true, busy: 9}
      - {tile: 16x128x256, waves: [1, 4], swizzle_scale: false, prefetch_scale: false, busy: 9}
  - family: mx
    stream_k: true
    instruction: 16x16x128
    direct_to_lds: true
    swizzle_scale: true
    prefetch_scale: true
    prefetch_in_flight: 2
    tile: 128x128x128
    waves: [2, 2]
    tiles:
      - {types: [F8B8*, F8F6*, F8B6*, B8F8*, B8F6*, B8B6*, F6F8*, F6B8*, B6F8*, B6B8*], busy: 35}
      - {types: [F6B6*, F6F4*, B6F6*, B6F4*, F4F6*, F4B6*], busy: 18}
  - family: mx_general
    grouped: true
    types: [F8*, F8B8*, F8F6*, F8B6*, F8F4*, B8F8*, B8*, B8F6*, B8B6*, B8F4*, F6F8*, F6B8*, F6*, F6B6*, F6F4*,
            B6F8*, B6B8*, B6F6*, B6*, B6F4*, F4F8*, F4B8*, F4F6*, F4B6*, F4*]
    stream_k: true
    tile: 64x64x128
    waves: [2, 2]
    instruction: 32x32x64
    prefetch_in_flight: 1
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
