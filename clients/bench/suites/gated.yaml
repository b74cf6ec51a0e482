# The first product of a gated MLP, with SwiGLU: M is twice the MLP's width, N the tokens and K the hidden size.
Definitions:
- &mlps
  - {M: 9728, K: 896}    # Qwen2.5 0.5B
  - {M: 16384, K: 2048}  # Llama 3.2 1B
  - {M: 28672, K: 4096}  # Llama 3 8B
- &others
  - {M: 17920, K: 1536}  # Qwen2.5 1.5B
  - {M: 19456, K: 2560}  # Qwen3 4B
  - {M: 37888, K: 3584}  # Qwen2.5 7B
- &bf16 {transA: T, transB: N, precision: bf16_r, activation_type: swiglu, matrix_size: *mlps}
- &fp8 {<<: *bf16, a_type: f8_r, b_type: f8_r}
Tests:
- {<<: *bf16, group: prefill, N: 4096}
- {<<: *bf16, group: decode, N: 16}
- {<<: *bf16, group: others, N: [1, 50, 300, 1500], matrix_size: *others}
- {<<: *fp8, group: fp8, N: [16, 4096], scaleA: 1, scaleB: 1}
- {<<: *fp8, group: fp8_blocks, N: [16, 4096], scaleA: 2005, scaleB: 2004}
