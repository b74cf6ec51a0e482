# The layers of the experts suite in FP8 with block scales, and then the same work as strided batches, in which every
# expert has the mean count of tokens.
Definitions:
- &blocks {transA: T, transB: N, a_type: f8_r, b_type: f8_r, c_type: bf16_r, d_type: bf16_r, scaleA: 2005, scaleB: 2004}
- &experts {<<: *blocks, group: experts, use_user_args: true}
- &batches {<<: *blocks, group: batches}

Tests:
- {<<: *experts, grouped_gemm: 8, M: 14336, N: 32, K: 4096, uneven_n: 1}
- {<<: *batches, batch_count: 8, M: 14336, N: 32, K: 4096}
- {<<: *experts, grouped_gemm: 64, M: 2816, N: 24, K: 2048, uneven_n: 2}
- {<<: *batches, batch_count: 64, M: 2816, N: 24, K: 2048}
- {<<: *experts, grouped_gemm: 128, M: 1536, N: 24, K: 2048, uneven_n: 3}
- {<<: *batches, batch_count: 128, M: 1536, N: 24, K: 2048}
- {<<: *experts, grouped_gemm: 8, M: 4096, N: 128, K: 4096, uneven_n: 4}
- {<<: *batches, batch_count: 8, M: 4096, N: 128, K: 4096}
- {<<: *experts, grouped_gemm: 64, M: 5120, N: 96, K: 3584, uneven_n: 5}
- {<<: *batches, batch_count: 64, M: 5120, N: 96, K: 3584}
- {<<: *experts, grouped_gemm: 128, M: 3072, N: 64, K: 4096, uneven_n: 6}
- {<<: *batches, batch_count: 128, M: 3072, N: 64, K: 4096}
- {<<: *experts, grouped_gemm: 8, M: 14336, N: 512, K: 4096, uneven_n: 7}
- {<<: *batches, batch_count: 8, M: 14336, N: 512, K: 4096}
- {<<: *experts, grouped_gemm: 64, M: 2816, N: 384, K: 2048, uneven_n: 8}
- {<<: *batches, batch_count: 64, M: 2816, N: 384, K: 2048}
- {<<: *experts, grouped_gemm: 128, M: 1536, N: 256, K: 4096, uneven_n: 9}
- {<<: *batches, batch_count: 128, M: 1536, N: 256, K: 4096}
