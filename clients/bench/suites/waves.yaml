# N grows by one column of 256x128 tiles at a time, 16 tiles a step. On the 132 compute units of an H100 the
# second wave begins after N = 1024 and the third after N = 2048; on 304 units, the second after N = 2432.
Tests:
- {group: waves, transA: T, transB: N, M: 4096, N: 512..3072..128, K: 8192, precision: bf16_r}
