format: 2
name: rtx5090
target: sm_120
hardware:
  compute_units: 170
  chiplets: 1
  clock_ghz: 2.41
  memory_gbps: 1792
  l2_mib: 96
  # GeForce cards sum in f32 at half the rate of their professional siblings.
  flops_per_cycle: {H*: 512, B*: 512, HF8*: 512, F8H*: 512, SSX: 256, I8*: 2048, S: 256, D: 4,
                    F8*: 1024, B8*: 1024, F8B8*: 1024, B8F8*: 1024}
model:
  source: derived from data sheets, with the H100's latencies
  launch_us: 3
  matrix_efficiency: 0.9
  async_copy_cycles: 0.03
  promotion_cost: 0.05
  widening_cycles: 0.03
  step_cycles: 150
  operand_read_cycles: 0.007812  # 32 banks of 4 bytes
  load_latency_us: 1
  general_contention: 0.5
  memory_efficiency: 0.9
  unit_read_us: 18
  half_miss_size: 1
  tile_us: 1.5  # Loads do not run ahead into the next tile.
  fixup_us: 1.5
  fixup_round_us: 0.3
  efficiency: {multistage_general: 0.7}
kernels: rtx4090
