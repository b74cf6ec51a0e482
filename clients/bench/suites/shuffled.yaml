# The linear layers of Llama 3 8B and 70B with 4-bit weights in the shuffled order. They are those of weights.yaml.
Definitions:
- &layers
  - {M: 6144, K: 4096}
  - {M: 4096, K: 4096}
  - {M: 28672, K: 4096}
  - {M: 4096, K: 14336}
  - {M: 10240, K: 8192}
  - {M: 8192, K: 8192}
  - {M: 57344, K: 8192}
  - {M: 8192, K: 28672}
- &activations {transA: T, transB: N, precision: bf16_r, shuffleA: true, matrix_size: *layers}
- &int4 {<<: *activations, a_type: i4_r, scaleA: 1008}
- &fp4 {<<: *activations, a_type: f4_r, scaleA: [3, 6]}
Tests:
- {<<: *int4, group: i4_decode, N: [1, 16]}
- {<<: *int4, group: i4_64, N: 64}
- {<<: *int4, group: i4_2048, N: 2048}
- {<<: *int4, group: zp_decode, N: [1, 16], scaleA: 1011, int4_encoding: 1}
- {<<: *fp4, group: f4_decode, N: [1, 16]}
- {<<: *fp4, group: f4_64, N: 64}
- {<<: *fp4, group: f4_2048, N: 2048}
