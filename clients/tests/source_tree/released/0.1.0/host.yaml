format: 1
name: host
target: host
# Each problem has one solution here, so these nominal figures decide nothing.
hardware:
  compute_units: 1
  chiplets: 1
  clock_ghz: 3
  memory_gbps: 20
  l2_mib: 1
  flops_per_cycle: {HHS: 32, HSS: 32, BBS: 32, BSS: 32, S: 32, SSX: 32, D: 16, I8II: 16}
model:
  source: nominal, for one core with 256-bit fused multiply-add
kernels:
  - family: openblas
    types: [HHS, HSS, BBS, BSS, S, SSX, D, I8II]
    layouts: [NN, NT, TN, TT]
