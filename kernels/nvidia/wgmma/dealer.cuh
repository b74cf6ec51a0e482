// Grid layer: the tiles of groups differ in their time, so a cluster draws its next one only when it is about
// to need it. That evens out the work, and tiles that share weights start together and find them in L2.
#pragma once

#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

// Earlier kernels of the stream write these.
GEMMLT_DEVICE const GemmArguments& gemmOf(const Arguments& launch, uint32_t group) {
  return launch.gemm.table.groups[group];
}
GEMMLT_DEVICE Transfers& transfersOf(const Arguments& launch, uint32_t group) {
  return reinterpret_cast<Transfers*>(launch.gemm.table.kernelData)[group];
}

// No map can describe operands with no K.
GEMMLT_DEVICE uint32_t stepsOf(const GemmArguments& group) {
  return group.k == 0 ? 0 : group.schedule.tileSteps.value;
}

// The weights push a group's records out of L2 before their turn, and every tile starts with a chain of reads
// from them. So a warp brings them in first, a sector a lane.
GEMMLT_DEVICE void prefetchRecords(const Arguments& launch, uint32_t group) {
  constexpr uint32_t kSectorBytes = 32;
  static_assert(greater(sizeof(GemmArguments), offsetof(Transfers, restOfAux)) <= 32 * kSectorBytes);
  const auto fetch = [](const void* first, uint32_t bytes) {
    prefetchToL1(static_cast<const std::byte*>(first) + lesser(threadIdx.x % 32 * kSectorBytes, bytes - 1));
  };
  fetch(&gemmOf(launch, group), sizeof(GemmArguments));
  const Transfers& tma = transfersOf(launch, group);
  fetch(tma.loads, sizeof(Transfers) - offsetof(Transfers, loads));
  // A prefetch of a map to TMA itself would hold up the loads that are queued behind it.
  fetch(&tma, offsetof(Transfers, restOfAux));
}

GEMMLT_DEVICE void acquireMapsOfOutput(const Transfers& tma) {
  acquireMap(tma.c);
  acquireMap(tma.d);
  acquireMap(tma.restOfD);
}

struct alignas(8) DealtTile {
  static constexpr uint32_t kNoGroup = ~0U;

  uint32_t group;
  uint32_t tile;  // Within the group.
};

// One warp of each workgroup. No cluster waits for another.
class Dealer {
 public:
  // The loaders ask when that many of their steps are left, which hides the time to draw.
  static constexpr uint32_t kLeadSteps = 8;

  GEMMLT_DEVICE Dealer(const Arguments& launch, const SharedMemory& shared)
      : launch_(launch), shared_(shared) {}

  GEMMLT_DEVICE void run() const {
    const GroupTable& table = launch_.gemm.table;
    waitForPreviousKernel();
    const uint32_t tiles = lesser(table.firstTiles[table.count], table.firstTiles[table.count + 1]);
    uint32_t group = 0;
    uint32_t ready = DealtTile::kNoGroup;
    uint32_t phase = 0;
    for (uint32_t tile = Cluster::current().index; tile < tiles; tile = draw(phase), phase ^= 1) {
      group = groupOf(tile, group);
      if (group != ready) makeReady(group);
      ready = group;
      deal({group, tile - table.firstTiles[group]});
    }
    deal({DealtTile::kNoGroup, 0});
  }

 private:
  // Tiles are drawn in order, so the search starts at the last one's group.
  GEMMLT_DEVICE uint32_t groupOf(uint32_t tile, uint32_t group) const {
    const GroupTable& table = launch_.gemm.table;
    for (;; group += 32) {
      const uint32_t end = table.firstTiles[lesser(group + threadIdx.x % 32 + 1, table.count)];
      const uint32_t later = __ballot_sync(~0U, tile < end);
      if (later != 0) return group + __ffs(static_cast<int>(later)) - 1;
    }
  }

  GEMMLT_DEVICE void makeReady(uint32_t group) const {
    prefetchRecords(launch_, group);
    const Transfers& tma = transfersOf(launch_, group);
    if (electLane()) {
      for (const OperandMaps& operand : tma.operands) {
        acquireMap(operand.whole);
        acquireMap(operand.edge);
      }
      acquireMapsOfOutput(tma);
    }
    __syncwarp();
  }

  GEMMLT_DEVICE void deal(DealtTile dealt) const {
    if (electLane()) {
      storeShared(shared_.dealtTile(), dealt.group);
      storeShared(shared_.dealtTile() + 4, dealt.tile);
      shared_.dealt().arrive();
    }
    __syncwarp();
  }

  // When all the cluster's warps have asked, they have read the last tile too.
  GEMMLT_DEVICE uint32_t draw(uint32_t phase) const {
    const Cluster cluster = Cluster::current();
    const uint32_t lane = threadIdx.x % 32;
    if (cluster.rankOf(cluster.place) != 0) {
      if (lane == 0) shared_.drawn().arriveExpecting(sizeof(uint32_t));
      shared_.drawn().wait(phase);
      return uniform(loadShared(shared_.drawnTile()));
    }
    shared_.wanted().wait(phase);
    const uint32_t drawn = uniform(lane == 0 ? atomicAdd(&transfersOf(launch_, 0).drawn, 1) : 0);
    const uint32_t tile = launch_.gemm.schedule.workers.value + drawn;
    if (lane != 0 && lane < cluster.plane()) sendWord(lane, shared_.drawnTile(), tile, shared_.drawn());
    __syncwarp();
    return tile;
  }

  const Arguments& launch_;
  SharedMemory shared_;
};

}  // namespace gemmlt::nvidia::wgmma
