format: 2
name: host
target: host
# Each problem has one solution here, so these nominal figures decide nothing.
hardware:
  compute_units: 1
  chiplets: 1
  clock_ghz: 3
  memory_gbps: 20
  l2_mib: 1
  flops_per_cycle:
    {HHS: 32, HSS: 32, BBS: 32, BSS: 32, S: 32, SSX: 32, D: 16, I8*: 16, F8*: 32, B8*: 32, F8B8*: 32,
     B8F8*: 32, HF8*: 32, F8H*: 32, F8N*: 32, B8N*: 32, F8NB8N*: 32, B8NF8N*: 32, HF8N*: 32, F8NH*: 32,
     F8F6*: 16, F8B6*: 16, F8F4*: 16, B8F6*: 16, B8B6*: 16, B8F4*: 16, F6F8*: 16, F6B8*: 16, F6*: 16,
     F6B6*: 16, F6F4*: 16, B6F8*: 16, B6B8*: 16, B6F6*: 16, B6*: 16, B6F4*: 16, F4F8*: 16, F4B8*: 16,
     F4F6*: 16, F4B6*: 16, F4*: 16}
model:
  source: nominal, for one core with 256-bit fused multiply-add
kernels:
  - family: openblas
    types: [HHS, HSS, BBS, BSS, S, SSX, D, I8*, F8*, B8*, F8B8*, B8F8*, HF8*, F8H*, F8N*, B8N*, F8NB8N*,
            B8NF8N*, HF8N*, F8NH*, F8F6*, F8B6*, F8F4*, B8F6*, B8B6*, B8F4*, F6F8*, F6B8*, F6*, F6B6*,
            F6F4*, B6F8*, B6B8*, B6F6*, B6*, B6F4*, F4F8*, F4B8*, F4F6*, F4B6*, F4*]
    layouts: [NN, NT, TN, TT]
  - family: openblas
    types: [W8A8*]
    layouts: [NN, NT, TN, TT]
  - family: openblas
    types: [I4H*, I4B*, F4H*, F4B*, I8H*, I8B*, F8B*, F8NB*]
    layouts: [TN]
