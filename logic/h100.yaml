format: 2
name: h100
target: sm_90a
hardware:
  compute_units: 132
  unit_groups: [8, 16, 16, 16, 16, 16, 18, 18]
  chiplets: 1
  clock_ghz: 1.98
  memory_gbps: 3350
  l2_mib: 50
  flops_per_cycle: {HHS: 4096, HSS: 4096, BBS: 4096, BSS: 4096, HF8*: 4096, F8H*: 4096, SSX: 2048, I8*: 8192,
                    F8*: 8192, B8*: 8192, F8B8*: 8192, B8F8*: 8192, S: 256, D: 256}
model:
  source: fitted to seeded samples of some 3,600 problems
  launch_us: 1.887
  cluster_launch_us: 0.0004039
  neighbour_launch_us: 0.1213
  uneven_launch_us: 0.25
  support_us: 2.769
  lone_launch_us: 0.1429
  late_start_us: 0.3644
  first_step_us: 0.3247
  matrix_efficiency: 0.9015
  async_copy_cycles: 0.08768
  promotion_cost: 0.004629
  transposing_cycles: 85
  widening_cycles: 0.03274
  lone_widening_cycles: 0.04798
  widening_instruction_cost: 0.02498
  team_cost: 0.009588
  lockstep_cost: 0.01263
  busy_slowdown: 0.05577
  step_cycles: 233.3
  turns_gain: 0.43
  operand_read_cycles: 0.01044
  load_latency_us: 1.011
  multicast_latency_cost: 0.1713
  unit_load_bytes: 70.77
  general_load_bytes: 8.181
  general_byte_cost: 1.07
  general_contention: 0.2378
  load_line_cost: 0.02193
  load_sector_cost: 0.09624
  narrow_load_cost: 0.6045
  cache_bytes: 43.59
  cache_line_cost: 0.09961
  cache_sector_cost: 0.5692
  unicast_line_cost: 0.04768
  multicast_cost: 0.01936
  merge_gain: 0.5333
  placement_gain: 1.518
  split_cache_cost: 0.2425
  hot_rows: 1.727
  clipped_row_cost: 1.49
  idle_cache_loss: 0.4442
  cluster_cache_loss: 0.1596
  half_miss_size: 1.803
  memory_efficiency: 0.9391
  unit_read_us: 18
  memory_line_cost: 0.02826
  narrow_read_cost: 0.05
  part_line_cost: 0.05546
  split_sweep_cost: 0.02
  shared_read_cost: 0.3372
  shallow_read_cost: 0.3682
  crowded_read_cost: 0.0122
  sparse_read_gain: 0.0667
  uneven_read_cost: 0.01444
  open_lines_cost: 0.001989
  stream_cache_loss: 0.09197
  write_cost: 1.159
  write_sector_cost: 0.6084
  repack_cost: 1.032
  tile_us: 0.3383
  store_bytes: 41.18
  team_store_cycles: 0.02642
  direct_store_cycles: 0.2184
  full_epilogue_cycles: 1.628  # Not fitted, as few plans of the sample depend on it.
  tile_sector_cost: 0.2463
  lone_store_cost: 0.1215
  gelu_cycles: 0.141
  exposed_tile_share: 1.069
  tile_gap_us: 0.1383
  group_tile_us: 1.826
  gather_cycles: 16  # Not fitted, as samples gather no tokens.
  cluster_sum_us: 0.133
  cluster_sum_cycles: 0.06042
  fixup_us: 1.35
  stream_us: 1.011
  fixup_overlap_gain: 0.5206
  fixup_round_us: 0.124
  fixup_bytes: 108.6
  lone_fixup_cost: 1.127
  fixup_cache_bytes: 14.87
  power_matrix: 0.5519
  power_operand_read: 0.1974
  power_cache: 0.007602
  efficiency:
    sm_90a_F8_MT128x128x128_MI64x128x32_EX_WB_S6_BS128: 0.788
    sm_90a_F8_MT128x128x128_MI64x128x32_S6: 0.944
    sm_90a_F8_MT128x128x128_MI64x128x32_S6_BS128: 0.580
    sm_90a_F8_MT128x128x128_MI64x128x32_S6_BS128_GG: 0.512
    sm_90a_F8_MT128x208x128_MI64x208x32_S4: 0.916
    sm_90a_F8_MT128x256x128_MI64x128x32_EX_WB_S4_BS128: 0.797
    sm_90a_F8_MT128x256x128_MI64x128x32_EX_WB_S4_BS128_GG: 0.998
    sm_90a_F8_MT128x32x128_MI64x32x32_S8_GG: 0.901
    sm_90a_F8_MT128x64x128_MI64x64x32_S8: 0.902
    sm_90a_F8_MT160x128x128_MI64x160x32_EX_WB_S5_BS128: 0.809
    sm_90a_F8_MT176x128x128_MI64x176x32_EX_S5: 0.918
    sm_90a_F8_MT192x128x128_MI64x192x32_EX_WB_S4_BS128: 0.867
    sm_90a_F8_MT192x128x128_MI64x192x32_EX_WB_S4_BS128_GG: 1.123
    sm_90a_F8_MT256x128x128_MI64x128x32_S4: 0.910
    sm_90a_F8_MT256x128x128_MI64x128x32_S4_GG: 0.879
    sm_90a_F8_MT64x128x128_MI64x128x32_WG1_S8: 0.872
    sm_90a_F8_MT64x128x128_MI64x64x32_EX_WB_S8_BS128: 0.901
    sm_90a_F8_MT64x16x128_MI64x16x32_WG1_S8: 0.902
    sm_90a_F8_MT64x16x128_MI64x16x32_WG1_S8_BS128: 0.901
    sm_90a_F8_MT64x32x128_MI64x32x32_WG1_S16: 0.902
    sm_90a_F8_MT64x32x128_MI64x32x32_WG1_S16_BS128: 0.901
    sm_90a_F8_MT64x64x128_MI64x64x32_GEN_WG1_S3: 0.902
    sm_90a_F8_MT64x64x128_MI64x64x32_GEN_WG1_S3_BS128_GG: 0.901
    sm_90a_F8_MT64x64x128_MI64x64x32_GEN_WG1_S3_GG: 0.901
    sm_90a_F8_MT64x64x128_MI64x64x32_WG1_EX_S12: 0.902
    sm_90a_F8_MT64x64x128_MI64x64x32_WG1_S12: 0.902
    sm_90a_F8_MT64x64x128_MI64x64x32_WG1_S12_BS128: 0.901
    sm_90a_F8_MT96x128x128_MI64x96x32_EX_WB_S7_BS128: 0.712
    sm_90a_I8_MT128x128x128_MI64x128x32_PP_S6: 0.904
    sm_90a_I8_MT128x256x128_MI64x256x32_S4: 0.918
    sm_90a_I8_MT224x128x128_MI64x224x32_EX_S4: 0.951
    sm_90a_I8_MT64x32x128_MI64x32x32_WG1_S16: 0.902
    sm_90a_I8_MT64x64x128_MI64x64x32_GEN_WG1_S3: 0.902
    sm_90a_I8_MT64x64x128_MI64x64x32_WG1_S12: 0.902
    sm_90a_MT128x112x64_MI64x112x16_S6: 0.892
    sm_90a_MT128x128x32_MI16x8x8_W2x4_S3: 1.061
    sm_90a_MT128x128x64_MI64x128x16_EX_S6: 0.898
    sm_90a_MT128x128x64_MI64x128x16_GEN_S3: 0.902
    sm_90a_MT128x128x64_MI64x128x16_PP_S6: 0.893
    sm_90a_MT128x128x64_MI64x128x16_S6: 0.904
    sm_90a_MT128x144x64_MI64x144x16_S5: 0.900
    sm_90a_MT128x160x64_MI64x160x16_PP_S5: 0.880
    sm_90a_MT128x160x64_MI64x160x16_S5: 0.890
    sm_90a_MT128x16x16_MI16x8x8_W4x1_S5: 1.193
    sm_90a_MT128x16x32_FMA_W4x1_S4: 0.836
    sm_90a_MT128x176x64_MI64x176x16_PP_S5_GG: 0.861
    sm_90a_MT128x192x64_MI64x128x16_WG3_EX_S5: 0.912
    sm_90a_MT128x192x64_MI64x192x16_PP_S4: 0.880
    sm_90a_MT128x192x64_MI64x192x16_S4: 0.892
    sm_90a_MT128x208x64_MI64x208x16_PP_S4: 0.878
    sm_90a_MT128x224x64_MI64x224x16_S4: 0.895
    sm_90a_MT128x256x64_MI64x256x16_S4: 0.890
    sm_90a_MT128x256x64_MI64x256x16_S4_GG: 0.933
    sm_90a_MT128x32x64_MI64x32x16_S8_GG: 0.901
    sm_90a_MT128x64x32_FMA_W2x2_S4: 0.996
    sm_90a_MT128x64x32_MI16x8x8_W4x2_S4: 1.116
    sm_90a_MT128x64x64_MI64x64x16_S8: 0.902
    sm_90a_MT128x96x64_MI64x96x16_S6: 0.912
    sm_90a_MT128x96x64_MI64x96x16_S7: 0.893
    sm_90a_MT144x128x64_MI64x144x16_EX_S6: 0.877
    sm_90a_MT160x256x64_MI64x160x16_EX_S4: 0.868
    sm_90a_MT192x112x64_MI64x112x16_WG3_S5: 0.902
    sm_90a_MT192x128x64_MI64x128x16_PP_S4: 0.860
    sm_90a_MT192x128x64_MI64x128x16_WG3_S4: 0.879
    sm_90a_MT192x128x64_MI64x192x16_EX_S5: 0.877
    sm_90a_MT192x128x64_MI64x192x16_PP_EX_S4: 0.871
    sm_90a_MT192x192x64_MI64x192x16_WG3_S4: 0.917
    sm_90a_MT192x80x64_MI64x80x16_WG1_S6: 0.902
    sm_90a_MT192x96x64_MI64x96x16_WG3_S5: 0.911
    sm_90a_MT256x128x32_FMA_W2x4_S4: 0.916
    sm_90a_MT256x128x64_MI64x128x16_S4: 0.881
    sm_90a_MT256x128x64_MI64x128x16_S4_GG: 0.884
    sm_90a_MT256x128x64_MI64x256x16_EX_S4: 0.886
    sm_90a_MT256x160x64_MI64x160x16_S4: 0.880
    sm_90a_MT256x64x64_MI64x64x16_S4_GG: 0.901
    sm_90a_MT32x64x32_FMA_W1x4_S6: 0.850
    sm_90a_MT32x64x32_MI16x8x8_W1x4_S3: 1.274
    sm_90a_MT64x128x64_MI64x128x16_WG1_S4: 0.908
    sm_90a_MT64x128x64_MI64x128x16_WG1_S8: 0.938
    sm_90a_MT64x128x64_MI64x128x16_WG1_S9: 0.864
    sm_90a_MT64x160x64_MI64x160x16_WG1_S7: 0.933
    sm_90a_MT64x16x64_MI64x16x16_WG1_S8: 0.902
    sm_90a_MT64x32x64_MI64x32x16_WG1_S16: 0.902
    sm_90a_MT64x32x64_MI64x32x16_WG1_S8: 0.901
    sm_90a_MT64x64x64_MI64x64x16_GEN_WG1_DQ_S3: 0.901
    sm_90a_MT64x64x64_MI64x64x16_GEN_WG1_S3: 0.902
    sm_90a_MT64x64x64_MI64x64x16_GEN_WG1_S3_GG: 0.901
    sm_90a_MT64x64x64_MI64x64x16_WG1_EX_S12: 0.902
    sm_90a_MT64x64x64_MI64x64x16_WG1_S12: 0.902
    sm_90a_MT64x96x64_MI64x96x16_WG1_S10: 0.904
    sm_90a_MT80x128x64_MI64x80x16_EX_S8: 0.902
    sm_90a_MT96x128x64_MI64x96x16_EX_S7: 0.902
    sm_90a_MT96x64x64_MI64x96x16_WG1_EX_S10: 0.902
    sm_90a_W4_MT128x128x128_MI64x128x16_DQ_S4: 0.934
    sm_90a_W4_MT128x128x128_MI64x128x16_DQ_S4_GG: 0.906
    sm_90a_W4_MT128x16x256_MI64x16x16_DQ_S7: 1.108
    sm_90a_W4_MT128x192x128_MI64x192x16_DQ_S3: 0.935
    sm_90a_W4_MT128x256x64_MI64x256x16_DQ_S5: 0.927
    sm_90a_W4_MT128x32x256_MI64x32x16_DQ_S5: 1.012
    sm_90a_W4_MT128x32x256_MI64x32x16_DQ_S5_GG: 0.843
    sm_90a_W4_MT128x64x128_MI64x64x16_DQ_S7: 0.895
    sm_90a_W4_MT192x16x256_MI64x16x16_WG3_DQ_S4_GG: 1.010
    sm_90a_W4_MT192x16x256_MI64x16x16_WG3_DQ_S5: 1.104
    sm_90a_W4_MT192x64x128_MI64x64x16_WG3_DQ_S5: 1.013
    sm_90a_W4_MT64x16x256_MI64x16x16_WG1_DQ_S5: 1.097
    sm_90a_W4_MT64x16x256_MI64x16x16_WG3_SL_DQ_S9: 1.017
    sm_90a_W4_MT64x32x256_MI64x32x16_WG3_SL_DQ_S6: 0.860
    sm_90a_W4_MT64x64x128_MI64x64x16_SL_DQ_S8: 0.843
    sm_90a_W4_MT64x64x128_MI64x64x16_WG1_DQ_S4: 0.903
    sm_90a_W4_MT64x8x256_MI64x8x16_WG3_SL_DQ_S12: 1.154
    sm_90a_W8A8_MT128x128x128_MI64x128x32_PP_S6: 0.963
    sm_90a_W8A8_MT128x256x128_MI64x256x32_S4: 0.990
    sm_90a_W8A8_MT64x16x128_MI64x16x32_WG1_S8: 0.901
    sm_90a_W8A8_MT64x64x128_MI64x64x32_GEN_WG1_S3: 0.901
    sm_90a_W8A8_MT64x64x128_MI64x64x32_WG1_S12: 0.901
    sm_90a_W8_MT128x128x128_MI64x128x16_DQ_S4: 0.895
    sm_90a_W8_MT128x128x64_MI64x128x16_DQ_S8_GG: 0.906
    sm_90a_W8_MT128x16x128_MI64x16x16_DQ_S9: 0.783
    sm_90a_W8_MT128x256x64_MI64x256x16_DQ_S4: 0.943
    sm_90a_W8_MT128x32x128_MI64x32x16_DQ_S8_GG: 0.888
    sm_90a_W8_MT128x64x128_MI64x64x16_DQ_S6: 0.864
    sm_90a_W8_MT64x16x128_MI64x16x16_SL_DQ_S16: 0.731
    sm_90a_W8_MT64x16x128_MI64x16x16_WG1_DQ_S7: 0.824
    sm_90a_X_MT128x128x32_MI64x128x8_S6: 0.986
    sm_90a_X_MT128x224x32_MI64x224x8_S4: 0.956
    sm_90a_X_MT128x256x32_MI64x256x8_S4: 1.001
    sm_90a_X_MT224x128x32_MI64x224x8_EX_S4: 0.962
    sm_90a_X_MT64x32x32_MI64x32x8_WG1_S16: 0.899
    sm_90a_X_MT64x64x32_MI64x64x8_GEN_WG1_S3: 0.902
    sm_90a_X_MT64x64x32_MI64x64x8_WG1_S12: 0.856
kernels:
  - family: tma
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    consumers: 2
    tiles:
      - {tile: 128x256x64, narrowest: 232, stages: 4, clusters: [2x1x1, 1x2x1, 4x1x1, 1x1x2], gated: true}
      - {tile: 128x224x64, narrowest: 200, stages: 4, clusters: [2x1x1, 1x2x1, 1x1x2]}
      - {tile: 128x192x64, narrowest: 168, stages: 4, clusters: [2x1x1, 1x2x1, 4x1x1, 2x2x1, 1x1x2]}
      - {tile: 128x160x64, narrowest: 152, stages: 5, clusters: [2x1x1, 1x2x1, 4x1x1, 1x4x1, 2x2x1, 1x1x2]}
      - {tile: 128x160x64, narrowest: 152, stages: 5, clusters: [1x2x2], layouts: [NN, TN], stream_k: false}
      - {tile: 128x144x64, narrowest: 136, stages: 5, clusters: [2x1x1, 1x2x1, 1x1x2], layouts: [NN, TN]}
      - {tile: 128x128x64, narrowest: 120, stages: 6, clusters: [1x1x1, 1x2x1, 2x1x1, 1x1x2], gated: true}
      - {tile: 128x112x64, narrowest: 104, stages: 6, clusters: [1x2x1, 1x1x2, 2x1x1, 1x2x2], layouts: [NN, TN]}
      - {tile: 128x96x64, narrowest: 72, stages: 6, clusters: [1x2x1, 2x2x1, 1x1x2], gated: true}
      - {tile: 128x96x64, narrowest: 72, stages: 7, clusters: [1x2x1, 4x1x1, 2x1x1, 1x2x2], layouts: [NN, TN], stream_k: false}
      - {tile: 128x64x64, narrowest: 40, stages: 8, clusters: [1x1x1, 2x1x1, 1x2x1, 1x2x2, 1x4x1, 4x1x1], gated: true}
      - {tile: 256x160x64, narrowest: 136, stages: 4, clusters: [1x2x1, 2x1x1]}
      - {tile: 256x128x64, narrowest: 88, stages: 4, clusters: [1x1x1, 1x2x1, 2x1x1, 1x1x2], gated: true}
      - {tile: 128x208x64, narrowest: 200, stages: 4, ping_pong: true, clusters: [2x1x1], layouts: [NN, TN]}
      - {tile: 128x192x64, narrowest: 168, stages: 4, ping_pong: true, clusters: [2x1x1, 1x2x1], gated: true}
      - {tile: 128x160x64, narrowest: 136, stages: 5, ping_pong: true, clusters: [2x1x1, 1x2x1], layouts: [NN, TN], gated: true}
      - {tile: 128x128x64, narrowest: 104, stages: 6, ping_pong: true, clusters: [1x1x1, 1x2x1, 2x1x1, 2x2x1], gated: true}
      - {tile: 192x128x64, narrowest: 104, stages: 4, ping_pong: true, clusters: [1x2x1]}
      - {tile: 192x192x64, narrowest: 168, stages: 4, consumers: 3, clusters: [2x1x1, 1x2x1]}
      - {tile: 192x128x64, narrowest: 104, stages: 4, consumers: 3, clusters: [2x2x1, 1x2x1, 2x1x1]}
      - {tile: 192x112x64, narrowest: 104, stages: 5, consumers: 3, clusters: [1x2x1, 2x1x1], layouts: [NN, TN], stream_k: false}
      - {tile: 192x96x64, narrowest: 56, stages: 5, consumers: 3, clusters: [1x2x1, 2x2x1]}
      - {tile: 256x128x64, exchanged: true, narrowest: 200, stages: 4, clusters: [2x1x1, 1x2x1, 1x1x2]}
      - {tile: 192x128x64, exchanged: true, narrowest: 136, stages: 5, clusters: [1x1x1, 2x1x1, 1x2x1, 1x1x2]}
      - {tile: 96x128x64, exchanged: true, narrowest: 56, stages: 7, clusters: [2x1x1, 1x2x1]}
      - {tile: 96x128x64, exchanged: true, narrowest: 56, stages: 7, clusters: [4x1x1, 1x1x2, 1x2x2], layouts: [TN], stream_k: false}
      - {tile: 80x128x64, exchanged: true, narrowest: 56, stages: 8, clusters: [2x1x1, 1x2x1], layouts: [TN], stream_k: false}
      - {tile: 144x128x64, exchanged: true, narrowest: 136, stages: 6, clusters: [2x1x1, 1x2x1]}
      - {tile: 128x128x64, exchanged: true, narrowest: 104, stages: 6, clusters: [2x1x1, 1x2x1, 1x1x2]}
      - {tile: 160x256x64, exchanged: true, narrowest: 104, stages: 4, clusters: [2x1x1, 1x2x1]}
      - {tile: 192x128x64, exchanged: true, narrowest: 136, stages: 4, ping_pong: true, clusters: [2x1x1, 1x2x1]}
      - {tile: 128x192x64, exchanged: true, narrowest: 72, stages: 5, consumers: 3, clusters: [2x1x1, 1x2x1]}
  - family: tma
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    consumers: 1
    tiles:
      - {tile: 192x80x64, narrowest: 64, stages: 6, clusters: [1x2x1, 2x1x1], layouts: [NN, TN], stream_k: false}
      - {tile: 64x160x64, narrowest: 136, stages: 7, clusters: [1x2x1, 4x1x1, 1x2x2], layouts: [NN, TN], stream_k: false}
      - {tile: 96x64x64, exchanged: true, narrowest: 72, stages: 10, clusters: [1x2x1, 2x1x1], layouts: [TN], stream_k: false, gated: true}
      - {tile: 64x128x64, narrowest: 104, stages: 8, clusters: [1x1x1, 1x2x1, 2x1x1], gated: true}
      - {tile: 64x128x64, narrowest: 104, stages: 8, clusters: [4x1x1, 1x1x2, 1x2x2], stream_k: false}
      - {tile: 64x128x64, narrowest: 104, stages: 9, clusters: [2x1x1, 1x2x1, 4x1x1], layouts: [NN, TN], stream_k: false}
      - {tile: 64x128x64, stages: 4, stream_k: false}
      - {tile: 64x64x64, exchanged: true, narrowest: 16, stages: 12, clusters: [1x1x1, 1x2x1, 2x1x1, 4x1x1, 1x1x2], stream_k: false, gated: true}
      - {tile: 64x96x64, narrowest: 72, stages: 10, clusters: [1x2x1, 4x1x1, 2x2x1, 1x1x2], stream_k: false}
      - {tile: 64x64x64, stages: 12, clusters: [1x1x1, 1x2x1, 2x2x1, 1x1x2, 1x1x4], gated: true}
      - {tile: 64x64x64, stages: 12, clusters: [2x1x2], stream_k: false}
      - {tile: 64x32x64, stages: 16, clusters: [1x1x1, 1x1x2, 1x1x4], gated: true}
      - {tile: 64x32x64, stages: 16, clusters: [1x2x1, 4x1x1], stream_k: false}
      - {tile: 64x32x64, stages: 8, clusters: [1x1x1, 1x2x1, 1x1x2, 1x1x4], layouts: [NN, TN], stream_k: false, gated: true}
      - {tile: 64x16x64, stages: 8, clusters: [1x1x1, 1x1x2, 1x1x4, 1x1x8], stream_k: false, gated: true}
      # Weights that lie across K stream fastest where neighbouring tiles keep step.
      - {tile: 64x16x64, stages: 8, clusters: [2x1x1, 2x1x2], layouts: [NN], stream_k: false}
      - {tile: 128x16x64, stages: 5, clusters: [2x1x1], layouts: [NN], stream_k: false}
  - family: general
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 128x128x64, consumers: 2, stages: 3}
      - {tile: 64x64x64, consumers: 1, stages: 3, clusters: [1x1x1, 1x1x4], gated: true}

  # f16 with FP8 runs on the f16 kernels, which get the FP8 operand widened.
  - family: tma
    types: [HF8*, F8H*]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 128x256x64, narrowest: 232, consumers: 2, stages: 4, clusters: [2x1x1]}
      - {tile: 64x64x64, consumers: 1, stages: 12}
  - {family: general, types: [HF8*, F8H*], layouts: [NN, NT, TN, TT], tile: 64x64x64, consumers: 1, stages: 3, clusters: [1x1x1, 1x1x4], stream_k: true}

  # For FP8, i8 and TF32, wgmma reads only TN. The tma family has other layouts repacked, apart from TF32's A.
  - family: tma
    types: &fp8 [F8*, B8*, F8B8*, B8F8*]
    layouts: [TN]
    stream_k: true
    consumers: 2
    tiles:
      - {tile: 256x128x128, stages: 4, clusters: [1x2x1], layouts: [NN, NT, TN, TT], gated: true}
      - {tile: 128x208x128, stages: 4, clusters: [2x1x1, 1x2x1]}
      - {tile: 128x128x128, stages: 6, clusters: [1x1x1, 1x2x1], gated: true}
      - {tile: 176x128x128, exchanged: true, narrowest: 160, stages: 5, clusters: [2x1x1, 1x2x1], stream_k: false}
      - {tile: 128x64x128, stages: 8, clusters: [1x1x1, 1x2x1]}
      - {tile: 64x128x128, consumers: 1, stages: 8, clusters: [1x1x1, 2x1x1], stream_k: false}
      - {tile: 64x64x128, consumers: 1, stages: 12, layouts: [NN, NT, TN, TT], gated: true}
      - {tile: 64x64x128, consumers: 1, stages: 12, clusters: [1x1x2, 1x1x4], stream_k: false}
      - {tile: 64x64x128, exchanged: true, narrowest: 16, consumers: 1, stages: 12, clusters: [1x1x1, 2x1x1], stream_k: false}
      - {tile: 64x32x128, consumers: 1, stages: 16, clusters: [1x1x1, 1x1x2, 1x1x4], stream_k: false}
      - {tile: 64x16x128, consumers: 1, stages: 8, clusters: [1x1x1, 1x1x2, 1x1x4, 1x1x8], stream_k: false, gated: true}
  - family: tma
    block_scales: true
    types: *fp8
    layouts: [TN]
    stream_k: true
    consumers: 2
    tiles:
      - {tile: 128x256x128, exchanged: true, wide_blocks: true, stages: 4, clusters: [2x1x1, 1x2x1], gated: true}
      - {tile: 192x128x128, exchanged: true, wide_blocks: true, stages: 4, clusters: [2x1x1, 1x2x1], gated: true}
      - {tile: 160x128x128, exchanged: true, wide_blocks: true, stages: 5, clusters: [2x1x1, 1x2x1]}
      - {tile: 128x128x128, exchanged: true, wide_blocks: true, stages: 6, clusters: [1x1x1, 2x1x1, 1x2x1, 1x1x2], gated: true}
      - {tile: 64x128x128, exchanged: true, wide_blocks: true, stages: 8, clusters: [1x1x1, 2x1x1, 1x1x2]}
      - {tile: 128x128x128, stages: 6, clusters: [1x2x1], gated: true}
      - {tile: 96x128x128, exchanged: true, wide_blocks: true, stages: 7, clusters: [2x1x1, 1x2x1]}
      - {tile: 64x64x128, consumers: 1, stages: 12, clusters: [1x1x1, 1x2x1, 1x1x2, 1x1x4], stream_k: false, gated: true}
      - {tile: 64x32x128, consumers: 1, stages: 16, clusters: [1x1x1, 1x1x2, 1x1x4], stream_k: false}
      - {tile: 64x16x128, consumers: 1, stages: 8, clusters: [1x1x1, 1x1x2, 1x1x4, 1x1x8], stream_k: false, gated: true}
  - family: tma
    out_scales: true
    block_scales: true
    types: [F8F8S]
    layouts: [TN]
    tiles:
      - {tile: 256x128x128, exchanged: true, wide_blocks: true, consumers: 2, stages: 4, clusters: [2x1x1, 1x2x1], stream_k: true}
      - {tile: 256x128x128, exchanged: true, wide_blocks: true, consumers: 2, stages: 4, clusters: [1x1x1], grouped: true}
      - {tile: 256x16x128, consumers: 1, stages: 5, clusters: [1x1x1, 1x2x1, 1x1x2, 1x1x4]}
      - {tile: 256x32x128, consumers: 1, stages: 5, grouped: true}
  - family: general
    types: *fp8
    stream_k: true
    tile: 64x64x128
    consumers: 1
    stages: 3
    tiles:
      - {layouts: [NN, NT, TN, TT], gated: true}
      - {layouts: [TN], block_scales: true, gated: true}
  - family: tma
    types: [I8*]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 128x256x128, consumers: 2, stages: 4, clusters: [2x1x1, 1x2x1]}
      - {tile: 224x128x128, exchanged: true, narrowest: 144, consumers: 2, stages: 4, clusters: [2x1x1, 1x2x1], stream_k: false}
      - {tile: 128x128x128, consumers: 2, stages: 6, ping_pong: true, clusters: [1x1x1, 1x2x1]}
      - {tile: 64x64x128, consumers: 1, stages: 12, clusters: [1x1x1, 1x1x2, 1x1x4]}
      - {tile: 64x32x128, consumers: 1, stages: 16, clusters: [1x1x1, 1x1x2, 1x1x4], stream_k: false}
  - {family: general, types: [I8*], layouts: [NN, NT, TN, TT], tile: 64x64x128, consumers: 1, stages: 3, stream_k: true}
  - family: tma
    types: [SSX]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 128x256x32, consumers: 2, stages: 4, clusters: [2x1x1, 1x2x1]}
      - {tile: 128x224x32, narrowest: 144, consumers: 2, stages: 4, clusters: [2x1x1, 1x2x1]}
      - {tile: 224x128x32, exchanged: true, narrowest: 144, consumers: 2, stages: 4, clusters: [2x1x1, 1x2x1], stream_k: false}
      - {tile: 128x128x32, consumers: 2, stages: 6, clusters: [1x1x1, 1x2x1]}
      - {tile: 64x64x32, consumers: 1, stages: 12, clusters: [1x1x1, 1x1x2, 1x1x4]}
      - {tile: 64x32x32, consumers: 1, stages: 16, clusters: [1x1x1, 1x1x2, 1x1x4], stream_k: false}
  - {family: general, types: [SSX], layouts: [NN, NT, TN, TT], tile: 64x64x32, consumers: 1, stages: 3, stream_k: true}

  - family: tma
    types: [W8A8*]
    layouts: [TN]
    stream_k: true
    tiles:
      - {tile: 128x256x128, consumers: 2, stages: 4, clusters: [2x1x1, 1x2x1], layouts: [NN, NT, TN, TT]}
      - {tile: 128x128x128, consumers: 2, stages: 6, ping_pong: true, clusters: [1x1x1, 1x2x1], gated: true}
      - {tile: 64x64x128, consumers: 1, stages: 12, clusters: [1x1x1, 1x1x2, 1x1x4], layouts: [NN, NT, TN, TT]}
      - {tile: 64x16x128, consumers: 1, stages: 8, clusters: [1x1x1, 1x1x2, 1x1x4, 1x1x8], stream_k: false, gated: true}
  - {family: general, types: [W8A8*], layouts: [NN, NT, TN, TT], tile: 64x64x128, consumers: 1, stages: 3, stream_k: true, gated: true}

  - family: tma
    weights: true
    types: &four_bits [I4H*, I4B*, F4H*, F4B*]
    layouts: [TN]
    stream_k: true
    consumers: 2
    tiles:
      - {tile: 128x256x64, stages: 5, clusters: [2x1x1, 1x1x2], gated: true}
      - {tile: 128x192x128, stages: 3, clusters: [2x1x1, 1x1x2]}
      - {tile: 128x128x128, stages: 4, clusters: [1x1x1, 2x1x1, 1x1x2]}
      - {tile: 192x64x128, consumers: 3, stages: 5}
      - {tile: 128x64x128, stages: 7, clusters: [1x1x1, 2x1x1, 1x1x2], gated: true}
      - {tile: 64x64x128, consumers: 1, stages: 4, clusters: [1x1x2, 2x1x1, 1x1x4]}
      - {tile: 64x64x128, sliced_k: true, stages: 8, clusters: [1x1x1, 1x1x2]}
      - {tile: 128x32x256, stages: 5, clusters: [1x1x1, 1x1x2, 1x1x4], gated: true}
      - {tile: 64x32x256, consumers: 3, sliced_k: true, stages: 6, clusters: [1x1x1, 1x1x2]}
      - {tile: 192x16x256, consumers: 3, stages: 5}
      - {tile: 128x16x256, stages: 7, clusters: [1x1x1, 1x1x2], gated: true}
      - {tile: 64x16x256, consumers: 1, stages: 5, clusters: [1x1x4, 1x1x8]}
      - {tile: 64x16x256, consumers: 3, sliced_k: true, stages: 9, clusters: [1x1x1, 1x1x2], gated: true}
      - {tile: 64x8x256, consumers: 3, sliced_k: true, stages: 12, clusters: [1x1x1, 1x1x2, 1x1x4], gated: true}
  - family: tma
    weights: true
    types: &eight_bits [I8H*, I8B*, F8HHS, F8HSS, F8B*]
    layouts: [TN]
    stream_k: true
    consumers: 2
    tiles:
      - {tile: 128x256x64, stages: 4, clusters: [2x1x1, 1x1x2], gated: true}
      - {tile: 128x128x128, stages: 4, clusters: [1x1x1, 2x1x1, 1x1x2]}
      - {tile: 128x64x128, stages: 6, clusters: [1x1x1, 2x1x1, 1x1x2], gated: true}
      - {tile: 128x16x128, stages: 9, clusters: [1x1x1, 1x1x2, 1x1x4]}
      - {tile: 64x16x128, sliced_k: true, stages: 16, clusters: [1x1x1, 1x1x2]}
      - {tile: 64x16x128, consumers: 1, stages: 7, clusters: [1x1x1, 1x1x2, 1x1x4, 1x1x8], stream_k: false, gated: true}
  - family: general
    weights: true
    types: &weights [I4H*, I4B*, F4H*, F4B*, I8H*, I8B*, F8HHS, F8HSS, F8B*]
    layouts: [TN]
    tile: 64x64x64
    consumers: 1
    stages: 3
    tiles:
      - {stream_k: true, gated: true}
      - {grouped: true, gated: true}

  - family: tma
    grouped: true
    types: [HHS, HSS, BBS, BSS]
    layouts: [NN, NT, TN, TT]
    consumers: 2
    tiles:
      - {tile: 128x256x64, narrowest: 32, stages: 4, clusters: [2x1x1], gated: true}
      - {tile: 128x176x64, narrowest: 16, stages: 5, ping_pong: true, clusters: [1x1x1, 2x1x1], layouts: [NN, TN], gated: true}
      - {tile: 256x128x64, narrowest: 32, stages: 4, clusters: [1x1x1, 2x1x1], gated: true}
      - {tile: 256x64x64, narrowest: 32, stages: 4, clusters: [1x1x1]}
      - {tile: 128x32x64, stages: 8, layouts: [NN, TN], gated: true}
      - {tile: 256x128x128, narrowest: 32, stages: 4, types: *fp8, layouts: [TN], gated: true}
      - {tile: 128x32x128, stages: 8, types: *fp8, layouts: [TN], gated: true}
      - {tile: 64x64x64, family: general, consumers: 1, stages: 3, gated: true}
      - {tile: 64x64x128, family: general, consumers: 1, stages: 3, types: *fp8, gated: true}
  - family: tma
    grouped: true
    layouts: [TN]
    consumers: 2
    tiles:
      - {tile: 128x256x128, exchanged: true, wide_blocks: true, stages: 4, clusters: [2x1x1], types: *fp8, block_scales: true, gated: true}
      - {tile: 192x128x128, exchanged: true, wide_blocks: true, stages: 4, clusters: [2x1x1], types: *fp8, block_scales: true}
      - {tile: 128x128x128, narrowest: 32, stages: 6, clusters: [1x1x1, 2x1x1], types: *fp8, block_scales: true, gated: true}
      - {tile: 64x64x128, family: general, consumers: 1, stages: 3, types: *fp8, block_scales: true, gated: true}
      - {tile: 128x128x128, narrowest: 32, stages: 6, clusters: [1x1x1, 2x1x1], types: [W8A8*], gated: true}
      - {tile: 64x64x128, family: general, consumers: 1, stages: 3, types: [W8A8*], layouts: [NN, NT, TN, TT], gated: true}
      - {tile: 128x128x128, stages: 4, clusters: [2x1x1], types: *four_bits, weights: true, gated: true}
      - {tile: 192x16x256, consumers: 3, stages: 4, types: *four_bits, weights: true}
      - {tile: 128x32x256, stages: 5, types: *four_bits, weights: true, gated: true}
      - {tile: 128x128x64, stages: 8, clusters: [2x1x1], types: *eight_bits, weights: true, gated: true}
      - {tile: 128x32x128, stages: 8, types: *eight_bits, weights: true, gated: true}

  - family: tma
    convolution: true
    types: [HHS, HSS, BBS, BSS]
    layouts: [TN]
    stream_k: true
    consumers: 2
    tiles:
      - {tile: 256x128x64, stages: 4, clusters: [1x1x1, 1x2x1]}
      - {tile: 256x96x64, stages: 4}
      - {tile: 128x192x64, stages: 4, clusters: [1x1x1, 2x1x1]}
      - {tile: 128x128x64, stages: 6, ping_pong: true, clusters: [1x1x1, 1x2x1], stream_k: false}
      - {tile: 128x96x64, stages: 6}
      - {tile: 64x256x64, stages: 4, ping_pong: true, stream_k: false}
      - {tile: 64x64x64, consumers: 1, stages: 12, clusters: [1x1x1, 1x1x4]}
      - {tile: 64x64x64, family: general, consumers: 1, stages: 3}

  - family: fma
    types: [S]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    stages: 4
    tiles:
      - {tile: 256x128x32, warps_m: 2, warps_n: 4}
      - {tile: 128x64x32, warps_m: 2, warps_n: 2, occupancy: 2}
      - {tile: 32x64x32, warps_m: 1, warps_n: 4, occupancy: 2, stages: 6}
      - {tile: 128x16x32, warps_m: 4, warps_n: 1, occupancy: 2}
  - family: mma
    types: [D]
    layouts: [NN, NT, TN, TT]
    stream_k: true
    tiles:
      - {tile: 128x128x32, warps_m: 2, warps_n: 4, stages: 3}
      - {tile: 128x64x32, warps_m: 4, warps_n: 2, stages: 4}
      - {tile: 32x64x32, warps_m: 1, warps_n: 4, occupancy: 2, stages: 3}
      - {tile: 128x16x16, warps_m: 4, warps_n: 1, occupancy: 2, stages: 5}
  - family: transform3d
    types: [D]
    tiles:
      - {side: 8, waves: 4, occupancy: 8}
      - {side: 12, waves: 3, occupancy: 6}
      - {side: 16, waves: 8, occupancy: 2}
      - {side: 20, waves: 4, occupancy: 3}
      - {side: 24, waves: 8, occupancy: 1}
      - {side: 28, waves: 7, occupancy: 1}
      - {side: 8, general: true, waves: 2, occupancy: 16}
      - {side: 12, general: true, waves: 4, occupancy: 8}
      - {side: 16, general: true, waves: 8, occupancy: 3}
      - {side: 24, general: true, waves: 8, occupancy: 2}
      - {side: 32, general: true, waves: 6, occupancy: 2}
  - family: tiny
    layouts: [NN, NT, TN, TT]
    waves: 4
    tiles:
      - {types: [HHS, HSS, BBS, BSS], staging_kib: 26, occupancy: 8}
      - {types: [S], staging_kib: 26, occupancy: 8}
      - {types: [D], staging_kib: 44, occupancy: 5}
