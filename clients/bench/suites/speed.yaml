# The speed suite. Sizes are column-major, so a linear layer is TN with M outputs, N tokens and K inputs.
Tests:
- {group: large, transA: T, transB: N, M: 1024, N: 1024, K: 1024, precision: bf16_r}
- {group: large, transA: T, transB: N, M: 2048, N: 2048, K: 2048, precision: bf16_r}
- {group: large, transA: T, transB: N, M: 4096, N: 4096, K: 4096, precision: bf16_r}
- {group: large, transA: T, transB: N, M: 8192, N: 8192, K: 8192, precision: bf16_r}
- {group: large, transA: N, transB: N, M: 4096, N: 4096, K: 4096, precision: bf16_r}
- {group: large, transA: N, transB: T, M: 4096, N: 4096, K: 4096, precision: bf16_r}
- {group: large, transA: T, transB: T, M: 4096, N: 4096, K: 4096, precision: bf16_r}
- {group: large, transA: T, transB: N, M: 4096, N: 4096, K: 4096, precision: f16_r}
- {group: large, transA: N, transB: N, M: 4096, N: 4096, K: 4096, precision: bf16_r, d_type: f32_r}
- {group: large, transA: T, transB: N, M: 6144, N: 4096, K: 4096, precision: bf16_r}
- {group: large, transA: T, transB: N, M: 28672, N: 4096, K: 4096, precision: bf16_r}
- {group: large, transA: T, transB: N, M: 4096, N: 4096, K: 14336, precision: bf16_r}
- {group: large, transA: N, transB: N, M: 4096, N: 8192, K: 14336, precision: bf16_r}
- {group: large, transA: N, transB: T, M: 4096, N: 14336, K: 8192, precision: bf16_r}

- {group: decode, transA: T, transB: N, M: 6144, N: 1, K: 4096, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 4096, N: 1, K: 4096, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 28672, N: 1, K: 4096, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 4096, N: 1, K: 14336, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 6144, N: 16, K: 4096, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 4096, N: 16, K: 4096, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 28672, N: 16, K: 4096, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 4096, N: 16, K: 14336, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 6144, N: 64, K: 4096, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 4096, N: 64, K: 4096, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 28672, N: 64, K: 4096, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 4096, N: 64, K: 14336, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 6144, N: 128, K: 4096, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 4096, N: 128, K: 4096, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 28672, N: 128, K: 4096, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 4096, N: 128, K: 14336, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 1280, N: 32, K: 8192, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 8192, N: 32, K: 1024, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 128256, N: 8, K: 4096, precision: bf16_r}
- {group: decode, transA: T, transB: N, M: 256, N: 16, K: 7168, precision: bf16_r}

- {group: ragged, transA: T, transB: N, M: 6144, N: 300, K: 4096, precision: bf16_r}
- {group: ragged, transA: T, transB: N, M: 4096, N: 512, K: 4096, precision: bf16_r}
- {group: ragged, transA: T, transB: N, M: 4096, N: 1100, K: 14336, precision: bf16_r}
- {group: ragged, transA: T, transB: N, M: 2304, N: 2048, K: 8192, precision: bf16_r}
- {group: ragged, transA: N, transB: N, M: 1536, N: 1536, K: 16384, precision: bf16_r}
- {group: ragged, transA: N, transB: T, M: 256, N: 256, K: 65536, precision: bf16_r}
- {group: ragged, transA: N, transB: T, M: 768, N: 3072, K: 25216, precision: bf16_r}
- {group: ragged, transA: N, transB: N, M: 3000, N: 3000, K: 3000, precision: bf16_r}
- {group: ragged, transA: T, transB: N, M: 2176, N: 2176, K: 2176, precision: bf16_r}
- {group: ragged, transA: T, transB: N, M: 512, N: 512, K: 512, precision: bf16_r}
- {group: ragged, transA: N, transB: N, M: 8192, N: 8192, K: 128, precision: bf16_r}
- {group: ragged, transA: T, transB: N, M: 64, N: 512, K: 512, precision: f16_r, batch_count: 96}
- {group: ragged, transA: T, transB: N, M: 1024, N: 1024, K: 128, precision: f16_r, batch_count: 32}

- {group: unaligned, transA: T, transB: N, M: 50257, N: 2048, K: 768, precision: bf16_r}
- {group: unaligned, transA: N, transB: N, M: 768, N: 2048, K: 50257, precision: bf16_r}
- {group: unaligned, transA: N, transB: N, M: 4097, N: 4095, K: 4093, precision: bf16_r}
- {group: unaligned, transA: T, transB: N, M: 1001, N: 1003, K: 1005, precision: bf16_r}

- {group: fused, transA: T, transB: N, M: 3072, N: 8192, K: 768, precision: bf16_r, bias_vector: true, activation_type: gelu}
- {group: fused, transA: T, transB: N, M: 768, N: 8192, K: 3072, precision: bf16_r, bias_vector: true}
- {group: fused, transA: T, transB: N, M: 16384, N: 4096, K: 4096, precision: bf16_r, bias_vector: true, activation_type: gelu}
- {group: fused, transA: T, transB: N, M: 4096, N: 2048, K: 1024, precision: bf16_r, bias_vector: true, activation_type: relu}
- {group: fused, transA: T, transB: N, M: 4096, N: 32, K: 4096, precision: bf16_r, bias_vector: true}

- {group: fp8, transA: T, transB: N, M: 4096, N: 4096, K: 4096, precision: f8_r, d_type: bf16_r}
- {group: fp8, transA: T, transB: N, M: 8192, N: 8192, K: 8192, precision: f8_r, d_type: bf16_r}
- {group: fp8, transA: T, transB: N, M: 28672, N: 2048, K: 4096, precision: f8_r, d_type: bf16_r}
- {group: fp8, transA: T, transB: N, M: 7168, N: 128, K: 16384, precision: f8_r, d_type: bf16_r}
- {group: fp8, transA: T, transB: N, M: 2112, N: 64, K: 7168, precision: f8_r, d_type: bf16_r}
- {group: fp8, transA: T, transB: N, M: 4096, N: 16, K: 14336, precision: f8_r, d_type: bf16_r}

- {group: other, transA: T, transB: N, M: 4096, N: 4096, K: 4096, precision: i8_r, d_type: i32_r}
- {group: other, transA: T, transB: N, M: 4096, N: 32, K: 4096, precision: i8_r, d_type: i32_r}
- {group: other, transA: T, transB: N, M: 4096, N: 4096, K: 4096, precision: f32_r, compute_type: xf32_r}
- {group: other, transA: N, transB: N, M: 2000, N: 2000, K: 2000, precision: f32_r, compute_type: xf32_r}
- {group: other, transA: T, transB: N, M: 4096, N: 4096, K: 4096, precision: f32_r}
- {group: other, transA: N, transB: N, M: 2000, N: 2000, K: 2000, precision: f32_r}
- {group: other, transA: T, transB: N, M: 4096, N: 4096, K: 4096, precision: f64_r}
- {group: other, transA: N, transB: N, M: 2000, N: 2000, K: 2000, precision: f64_r}
