# Large batches of tiny matrices, with no gaps between them. Each is larger than the H100's L2.
Definitions:
- &plain {group: tiny, transA: N, transB: N}

Tests:
- {<<: *plain, M: 3, N: 1, K: 3, batch_count: 1000000, precision: f32_r}
- {<<: *plain, M: 4, N: 4, K: 4, batch_count: 1000000, precision: f32_r}
- {<<: *plain, M: 8, N: 8, K: 8, batch_count: 250000, precision: f32_r, transB: T}
- {<<: *plain, M: 1, N: 1, K: 32, batch_count: 500000, precision: f32_r, transA: T}
- {<<: *plain, M: 32, N: 32, K: 32, batch_count: 20000, precision: f32_r}

- {<<: *plain, M: 16, N: 16, K: 16, batch_count: 100000, precision: bf16_r}
- {<<: *plain, M: 8, N: 8, K: 32, batch_count: 200000, precision: bf16_r, transA: T}
- {<<: *plain, M: 32, N: 32, K: 32, batch_count: 30000, precision: bf16_r, transA: T}
- {<<: *plain, M: 2, N: 2, K: 2, batch_count: 4000000, precision: f16_r}
- {<<: *plain, M: 7, N: 9, K: 5, batch_count: 500000, precision: f16_r, transA: T, transB: T}

- {<<: *plain, M: 3, N: 3, K: 3, batch_count: 1000000, precision: f64_r}
- {<<: *plain, M: 12, N: 12, K: 12, batch_count: 50000, precision: f64_r, transB: T}
