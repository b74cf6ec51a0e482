# Emulated f32: the speed suite's large shapes, and some where plain f32 may be faster. A peer runs its plain f32.
Definitions:
- &emulated {precision: f32_r, compute_type: f32_emulated_r, transA: T, transB: N}
Tests:
- {<<: *emulated, group: large, M: 1024, N: 1024, K: 1024}
- {<<: *emulated, group: large, M: 2048, N: 2048, K: 2048}
- {<<: *emulated, group: large, M: 4096, N: 4096, K: 4096}
- {<<: *emulated, group: large, M: 8192, N: 8192, K: 8192}
- {<<: *emulated, group: large, transA: N, M: 4096, N: 4096, K: 4096}
- {<<: *emulated, group: large, transA: N, transB: T, M: 4096, N: 4096, K: 4096}
- {<<: *emulated, group: large, transB: T, M: 4096, N: 4096, K: 4096}
- {<<: *emulated, group: large, M: 6144, N: 4096, K: 4096}
- {<<: *emulated, group: large, M: 28672, N: 4096, K: 4096}
- {<<: *emulated, group: large, M: 4096, N: 4096, K: 14336}
- {<<: *emulated, group: large, transA: N, M: 4096, N: 8192, K: 14336}
- {<<: *emulated, group: large, transA: N, transB: T, M: 4096, N: 14336, K: 8192}

- {<<: *emulated, group: small, M: 256, N: 256, K: 256}
- {<<: *emulated, group: small, M: 512, N: 512, K: 512}
- {<<: *emulated, group: small, M: 8192, N: 8, K: 8192}
- {<<: *emulated, group: small, M: 8192, N: 64, K: 8192}
- {<<: *emulated, group: small, M: 8192, N: 8192, K: 128}
