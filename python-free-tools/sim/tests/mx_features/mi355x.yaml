# One MX tile with its features switched on one at a time, for the table in docs/mx.md and its test.
format: 1
name: mi355x
target: gfx950
hardware:
  compute_units: 256
  chiplets: 8
  clock_ghz: 2.4
  memory_gbps: 8000
  l2_mib: 4
  flops_per_cycle: {F4*: 16384}
model:
  source: not used
kernels:
  - family: mx
    types: [F4SS]
    tile: 128x128x256
    waves: [2, 2]
    instruction: 16x16x128
    prefetch_in_flight: 1
    direct_to_lds: true
    tiles:
      - {direct_to_lds: false}
      - {direct_to_lds: true}
      - {swizzle_scale: true}
      - {swizzle_scale: true, prefetch_scale: true}
      - {swizzle_scale: true, prefetch_scale: true, prefetch_in_flight: 2}
      - {swizzle_scale: true, prefetch_scale: true, prefetch_in_flight: 4}
      - {swizzle_scale: true, prefetch_scale: true, prefetch_in_flight: 4, instruction: 32x32x64}
