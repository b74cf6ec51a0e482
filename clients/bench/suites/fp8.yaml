# Linear layers of DeepSeek-V3 and Qwen3 in FP8: M outputs, N tokens and K inputs. With block scales, the weights
# have one for each 128x128, and the tokens one for each 1x128.
Definitions:
- &layers
  - {M: 2112, K: 7168}
  - {M: 24576, K: 1536}
  - {M: 32768, K: 512}
  - {M: 7168, K: 16384}
  - {M: 4096, K: 7168}
  - {M: 7168, K: 2048}
  - {M: 6144, K: 4096}
  - {M: 4096, K: 12288}
- &fp8 {transA: T, transB: N, a_type: f8_r, b_type: f8_r, c_type: bf16_r, d_type: bf16_r, matrix_size: *layers}
- &blocks {<<: *fp8, scaleA: 2005, scaleB: 2004}
Tests:
- {<<: *blocks, group: blocks_decode, N: [16, 64]}
- {<<: *blocks, group: blocks, N: [128, 700, 4096]}
- {<<: *fp8, group: scalars, N: 4096, scaleA: 1, scaleB: 1}
