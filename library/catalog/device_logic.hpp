// What a logic file says about one device.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gemmlt {

// The cost model's constants. Times are in microseconds, and a `cost` is a share added. The defaults are
// round figures for any GPU; those that are 0 are effects which only measurement can size.
struct ModelConstants {
  // Launch.
  double launchTime = 3;
  double clusterLaunchTime = 0;    // Per workgroup of a cluster beyond the first.
  double neighbourLaunchTime = 0;  // Per workgroup on a compute unit beyond the first.
  double supportTime = 2;          // Of a kernel that repacks or sets up groups, apart from its bytes.
  double loneLaunchTime = 0;       // Added where the next launch cannot set up beside this one.
  double firstStepTime = 0;        // To fill the first stage, per 256 rows and columns of the tile.

  // A K step on one compute unit.
  double matrixEfficiency = 0.85;  // The main loop's rate over the nominal peak.
  double asyncCopyCycles = 0.07;   // Per element of A and B that LoadPath::asyncCopy loads.
  double promotionCost = 0.1;      // Added where FP8 sums are promoted to f32, or scaled by blocks.
  double transposingCycles = 0;    // Added where the main loop takes A through registers to transpose it.
  double teamCost = 0;             // Per further team that shares a tile, squared.
  double lockstepCost = 0;  // Added where more than two workgroups share loads, and so wait for each other.
  double busySlowdown = 0;  // The clock falls by this share as all units get busy.
  double stepCycles = 200;  // The least that a step takes.
  double operandReadCycles = 0.008;  // Per byte read from shared memory.
  double loadLatency = 0.6;          // Spread over the steps in flight.
  double multicastLatencyCost = 0;   // A stage is free only when all who share it are done.
  double unitLoadBytes = 64;         // Per cycle.
  double generalLoadBytes = 12;      // The same, for kernels that take any alignment.
  double generalByteCost = 0;        // Added where they load single bytes.
  double generalContention = 1;      // What each further such workgroup adds.
  double loadLineCost = 0.5;         // Added where rows straddle cache lines.
  double loadSectorCost = 0;         // Added where they straddle 32-byte sectors.
  double narrowLoadCost = 0;  // Added where B lies across K in a tile that is not whole cache lines wide.

  // L2.
  double cacheBytes = 32;  // Per cycle and compute unit.
  double cacheLineCost = 0.5;
  double cacheSectorCost = 0;
  double unicastLineCost = 0;  // Added where such rows are not multicast.
  double multicastCost = 0;
  double mergeGain =
      0;  // Added to the rate where neighbours read the same whole lines in step, without multicast.
  double hotRows = 0;           // An operand this narrow costs double, as all read the same lines.
  double clippedRowCost = 0;    // Per element cut off a row by the operand's edge.
  double idleCacheLoss = 0;     // The share of idle units' bandwidth that others cannot use.
  double clusterCacheLoss = 0;  // Added for clusters, which crowd together.
  double halfMissSize = 0.5;    // The working set, in L2s, at which half of its rereads miss.

  // Memory.
  double memoryEfficiency = 0.8;  // Of the peak bandwidth.
  double memoryLineCost = 0;
  double narrowReadCost = 0;   // Added for a tile one cache line wide.
  double sharedReadCost = 0;   // Added as ever more workers wait for the same miss.
  double shallowReadCost = 0;  // Over the stages on a compute unit.
  double crowdedReadCost =
      0;  // Added where large clusters take turns with the next launch's at half the device.
  double openLinesCost = 0;  // Per thousand lines being read at once, of an operand that is read only once.
  double streamCacheLoss = 0.15;  // Reuse lost because streaming workers are out of step.
  double writeCost = 1.2;         // Time over that at the peak bandwidth.
  double writeSectorCost = 0;
  double repackCost = 1.2;  // Like writeCost, for the bytes read and written.

  // The end of a tile.
  double tileTime = 1;              // Draining the pipeline.
  double storeBytes = 32;           // Per cycle.
  double teamStoreCycles = 0;       // Per element of one team.
  double directStoreCycles = 0.5;   // Added where D is unaligned.
  double fullEpilogueCycles = 1.2;  // The same, for an epilogue that is not a common one.
  double geluCycles = 0.15;         // Per element.
  double exposedTileShare = 1;      // What loads running ahead do not hide of it, between tiles.
  double tileGapTime = 0;           // Added between tiles, without ping-pong.
  double clusterSumTime = 0;
  double clusterSumCycles = 0;  // Per byte that one team receives.

  // The fix-up.
  double fixupTime = 3;
  double streamTime = 1;        // Added for stream-K's further pieces of tiles.
  double fixupRoundTime = 0.5;  // Per partial tile that the last workgroup reads.
  double fixupBytes = 64;       // Per cycle, into that workgroup.
  double fixupCacheBytes = 16;  // Per cycle and compute unit, of all partial tiles.

  // Time at the power limit, per unit of time spent on each of these.
  double powerMatrix = 0;
  double powerOperandRead = 0;
  double powerCache = 0;
};

struct ModelConstant {
  std::string_view name;
  double ModelConstants::* value;
};

// Logic files, the index and the fit all go through this list.
inline constexpr std::array kModelConstants{
    ModelConstant{"launch_us", &ModelConstants::launchTime},
    ModelConstant{"cluster_launch_us", &ModelConstants::clusterLaunchTime},
    ModelConstant{"neighbour_launch_us", &ModelConstants::neighbourLaunchTime},
    ModelConstant{"lone_launch_us", &ModelConstants::loneLaunchTime},
    ModelConstant{"matrix_efficiency", &ModelConstants::matrixEfficiency},
    ModelConstant{"busy_slowdown", &ModelConstants::busySlowdown},
    ModelConstant{"step_cycles", &ModelConstants::stepCycles},
    ModelConstant{"operand_read_cycles", &ModelConstants::operandReadCycles},
    ModelConstant{"load_latency_us", &ModelConstants::loadLatency},
    ModelConstant{"unit_load_bytes", &ModelConstants::unitLoadBytes},
    ModelConstant{"general_load_bytes", &ModelConstants::generalLoadBytes},
    ModelConstant{"general_byte_cost", &ModelConstants::generalByteCost},
    ModelConstant{"general_contention", &ModelConstants::generalContention},
    ModelConstant{"load_line_cost", &ModelConstants::loadLineCost},
    ModelConstant{"load_sector_cost", &ModelConstants::loadSectorCost},
    ModelConstant{"cache_bytes", &ModelConstants::cacheBytes},
    ModelConstant{"cache_line_cost", &ModelConstants::cacheLineCost},
    ModelConstant{"cache_sector_cost", &ModelConstants::cacheSectorCost},
    ModelConstant{"unicast_line_cost", &ModelConstants::unicastLineCost},
    ModelConstant{"multicast_cost", &ModelConstants::multicastCost},
    ModelConstant{"hot_rows", &ModelConstants::hotRows},
    ModelConstant{"clipped_row_cost", &ModelConstants::clippedRowCost},
    ModelConstant{"idle_cache_loss", &ModelConstants::idleCacheLoss},
    ModelConstant{"cluster_cache_loss", &ModelConstants::clusterCacheLoss},
    ModelConstant{"half_miss_size", &ModelConstants::halfMissSize},
    ModelConstant{"memory_efficiency", &ModelConstants::memoryEfficiency},
    ModelConstant{"memory_line_cost", &ModelConstants::memoryLineCost},
    ModelConstant{"narrow_read_cost", &ModelConstants::narrowReadCost},
    ModelConstant{"shared_read_cost", &ModelConstants::sharedReadCost},
    ModelConstant{"open_lines_cost", &ModelConstants::openLinesCost},
    ModelConstant{"stream_cache_loss", &ModelConstants::streamCacheLoss},
    ModelConstant{"write_cost", &ModelConstants::writeCost},
    ModelConstant{"write_sector_cost", &ModelConstants::writeSectorCost},
    ModelConstant{"tile_us", &ModelConstants::tileTime},
    ModelConstant{"store_bytes", &ModelConstants::storeBytes},
    ModelConstant{"direct_store_cycles", &ModelConstants::directStoreCycles},
    ModelConstant{"gelu_cycles", &ModelConstants::geluCycles},
    ModelConstant{"exposed_tile_share", &ModelConstants::exposedTileShare},
    ModelConstant{"cluster_sum_us", &ModelConstants::clusterSumTime},
    ModelConstant{"cluster_sum_cycles", &ModelConstants::clusterSumCycles},
    ModelConstant{"fixup_us", &ModelConstants::fixupTime},
    ModelConstant{"stream_us", &ModelConstants::streamTime},
    ModelConstant{"fixup_round_us", &ModelConstants::fixupRoundTime},
    ModelConstant{"fixup_bytes", &ModelConstants::fixupBytes},
    ModelConstant{"fixup_cache_bytes", &ModelConstants::fixupCacheBytes},
    ModelConstant{"power_matrix", &ModelConstants::powerMatrix},
    ModelConstant{"power_operand_read", &ModelConstants::powerOperandRead},
    ModelConstant{"power_cache", &ModelConstants::powerCache},
    ModelConstant{"support_us", &ModelConstants::supportTime},
    ModelConstant{"repack_cost", &ModelConstants::repackCost},
    ModelConstant{"async_copy_cycles", &ModelConstants::asyncCopyCycles},
    ModelConstant{"promotion_cost", &ModelConstants::promotionCost},
    ModelConstant{"full_epilogue_cycles", &ModelConstants::fullEpilogueCycles},
    ModelConstant{"first_step_us", &ModelConstants::firstStepTime},
    ModelConstant{"team_cost", &ModelConstants::teamCost},
    ModelConstant{"lockstep_cost", &ModelConstants::lockstepCost},
    ModelConstant{"multicast_latency_cost", &ModelConstants::multicastLatencyCost},
    ModelConstant{"narrow_load_cost", &ModelConstants::narrowLoadCost},
    ModelConstant{"merge_gain", &ModelConstants::mergeGain},
    ModelConstant{"shallow_read_cost", &ModelConstants::shallowReadCost},
    ModelConstant{"crowded_read_cost", &ModelConstants::crowdedReadCost},
    ModelConstant{"team_store_cycles", &ModelConstants::teamStoreCycles},
    ModelConstant{"tile_gap_us", &ModelConstants::tileGapTime},
    ModelConstant{"transposing_cycles", &ModelConstants::transposingCycles},
};

struct DeviceLogic {
  std::string name;  // "h100", "mi300x"
  int32_t computeUnits = 1;
  // The units of each group (GPC) within which a cluster of more than two must lie. Empty: all are one group.
  std::vector<int32_t> unitGroups;
  int32_t chiplets = 1;  // Each has an L2 of its own.
  double clockGhz = 1;
  double memoryGBps = 1;
  int64_t l2Bytes = 0;  // Of one chiplet.
  // Per compute unit, by the name of a type set.
  std::map<std::string, double, std::less<>> flopsPerCycle;
  std::string modelSource;  // Where the constants came from: fitted, or derived from data sheets.
  ModelConstants model;
  // By kernel name, the share of the peak rate that its main loop reaches. Others have matrixEfficiency.
  std::map<std::string, double, std::less<>> efficiencies{};

  double efficiencyOf(std::string_view kernel) const {
    const auto found = efficiencies.find(kernel);
    return found != efficiencies.end() ? found->second : model.matrixEfficiency;
  }
};

}  // namespace gemmlt
