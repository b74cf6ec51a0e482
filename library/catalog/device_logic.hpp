// What a logic file says about one device.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace gemmlt {

// The cost model's constants. Times are in microseconds.
struct ModelConstants {
  double launchTime = 4;             // From the end of one kernel to the first loads arriving in the next.
  double clusterLaunchTime = 0;      // Added for clusters.
  double matrixEfficiency = 0.9;     // The share of the peak rate that a main loop reaches.
  double stepCycles = 30;            // Barriers and waits, per K step.
  double operandReadCycles = 0.008;  // Per byte that the matrix units read from shared memory.
  double unitLoadBytes = 64;         // Per cycle, into one compute unit.
  double generalLoadBytes = 16;      // The same, for kernels that take any alignment.
  double cacheBytes = 32;            // Per cycle and compute unit, out of L2.
  double splitLineCost = 0.5;        // Extra traffic where rows do not start on a cache line.
  double cacheShare = 0.5;           // Of L2, for operands that are read again.
  double memoryEfficiency = 0.85;    // The share of the peak bandwidth that streaming reaches.
  double loadLatency = 0.6;          // Hidden by the K steps in flight.
  double tileTime = 0.5;             // Draining and refilling the pipeline, per tile.
  double storeBytes = 32;            // Per cycle, of D out of one compute unit.
  double directStoreCycles = 0.1;    // Per element, where D is unaligned or a cluster sums it.
  double geluCycles = 0.15;          // Per element.
  double clusterSumTime = 0.5;       // Exchanging partial tiles within a cluster.
  double fixupTime = 2;              // The hand-over of a partial tile through the workspace.
  double fixupRoundTime = 0.5;       // Per partial tile that the last workgroup reads.
  double fixupBytes = 32;            // Per cycle, of partial tiles to and from one compute unit.
  double streamCacheLoss = 0.5;      // Reuse lost because streaming workers are out of step along K.
  double powerMatrix = 0;            // Time at the power limit, per unit of time at the peak matrix rate.
  double powerOperandRead = 0;       // The same for reads of shared memory, of L2 and of memory.
  double powerCache = 0;
  double powerMemory = 0;
};

struct ModelConstant {
  std::string_view name;
  double ModelConstants::* value;
};

// Logic files, the index and the fit all go through this list.
inline constexpr std::array kModelConstants{
    ModelConstant{"launch_us", &ModelConstants::launchTime},
    ModelConstant{"cluster_launch_us", &ModelConstants::clusterLaunchTime},
    ModelConstant{"matrix_efficiency", &ModelConstants::matrixEfficiency},
    ModelConstant{"step_cycles", &ModelConstants::stepCycles},
    ModelConstant{"operand_read_cycles", &ModelConstants::operandReadCycles},
    ModelConstant{"unit_load_bytes", &ModelConstants::unitLoadBytes},
    ModelConstant{"general_load_bytes", &ModelConstants::generalLoadBytes},
    ModelConstant{"cache_bytes", &ModelConstants::cacheBytes},
    ModelConstant{"split_line_cost", &ModelConstants::splitLineCost},
    ModelConstant{"cache_share", &ModelConstants::cacheShare},
    ModelConstant{"memory_efficiency", &ModelConstants::memoryEfficiency},
    ModelConstant{"load_latency_us", &ModelConstants::loadLatency},
    ModelConstant{"tile_us", &ModelConstants::tileTime},
    ModelConstant{"store_bytes", &ModelConstants::storeBytes},
    ModelConstant{"direct_store_cycles", &ModelConstants::directStoreCycles},
    ModelConstant{"gelu_cycles", &ModelConstants::geluCycles},
    ModelConstant{"cluster_sum_us", &ModelConstants::clusterSumTime},
    ModelConstant{"fixup_us", &ModelConstants::fixupTime},
    ModelConstant{"fixup_round_us", &ModelConstants::fixupRoundTime},
    ModelConstant{"fixup_bytes", &ModelConstants::fixupBytes},
    ModelConstant{"stream_cache_loss", &ModelConstants::streamCacheLoss},
    ModelConstant{"power_matrix", &ModelConstants::powerMatrix},
    ModelConstant{"power_operand_read", &ModelConstants::powerOperandRead},
    ModelConstant{"power_cache", &ModelConstants::powerCache},
    ModelConstant{"power_memory", &ModelConstants::powerMemory},
};

struct DeviceLogic {
  std::string name;  // "h100", "mi300x"
  int32_t computeUnits = 1;
  int32_t chiplets = 1;  // Each has an L2 of its own.
  double clockGhz = 1;
  double memoryGBps = 1;
  int64_t l2Bytes = 0;  // Of one chiplet.
  // Per compute unit, by the name of a type set.
  std::map<std::string, double, std::less<>> flopsPerCycle;
  std::string modelSource;  // Where the constants came from: fitted, or derived from data sheets.
  ModelConstants model;
};

}  // namespace gemmlt
