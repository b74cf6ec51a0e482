# Mixture-of-experts layers: each of grouped_gemm experts has M outputs and K inputs, and N tokens on average.
# uneven_n seeds how the tokens are spread. The sizes are in device memory.
Definitions:
- &layer {transA: T, transB: N, precision: bf16_r, use_user_args: true}

Tests:
- {<<: *layer, group: decode, grouped_gemm: 8, M: 14336, N: 32, K: 4096, uneven_n: 1}
- {<<: *layer, group: decode, grouped_gemm: 64, M: 2816, N: 24, K: 2048, uneven_n: 2}
- {<<: *layer, group: decode, grouped_gemm: 128, M: 1536, N: 24, K: 2048, uneven_n: 3}

- {<<: *layer, group: mixed, grouped_gemm: 8, M: 4096, N: 128, K: 4096, uneven_n: 4}
- {<<: *layer, group: mixed, grouped_gemm: 64, M: 5120, N: 96, K: 3584, uneven_n: 5}
- {<<: *layer, group: mixed, grouped_gemm: 128, M: 3072, N: 64, K: 4096, uneven_n: 6}

- {<<: *layer, group: prefill, grouped_gemm: 8, M: 14336, N: 512, K: 4096, uneven_n: 7}
- {<<: *layer, group: prefill, grouped_gemm: 64, M: 2816, N: 384, K: 2048, uneven_n: 8}
- {<<: *layer, group: prefill, grouped_gemm: 128, M: 1536, N: 256, K: 4096, uneven_n: 9}
