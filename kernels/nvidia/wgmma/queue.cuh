// Grid layer: a worker's list of work, and the matmul that each chunk belongs to.
#pragma once

#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

// The launch is passed again, not kept, so that it stays in constant memory.
class MatrixQueue {
 public:
  GEMMLT_DEVICE MatrixQueue(const Arguments& launch, uint32_t cluster)
      : queue_(launch.gemm.schedule, launch.starts.workerOf(cluster)) {}

  GEMMLT_DEVICE bool pop(const Arguments& launch, Work& work) {
    return queue_.pop(launch.gemm.schedule, work);
  }
  GEMMLT_DEVICE static const GemmArguments& gemm(const Arguments& launch) { return launch.gemm; }
  GEMMLT_DEVICE static const Transfers& tma(const Arguments& launch) { return launch.tma; }

 private:
  WorkQueue queue_;
};

// Earlier kernels of the stream write its table.
class GroupedQueue {
 public:
  GEMMLT_DEVICE GroupedQueue(const Arguments& /*launch*/, uint32_t worker) : queue_(worker) {
    waitForPreviousKernel();
  }

  GEMMLT_DEVICE bool pop(const Arguments& launch, Work& work) {
    if (!queue_.pop(launch.gemm, work)) return false;
    // No map can describe operands with no K.
    if (gemm(launch).k == 0) work.steps = 0;
    return true;
  }
  GEMMLT_DEVICE const GemmArguments& gemm(const Arguments& launch) const {
    return launch.gemm.table.groups[queue_.group()];
  }
  GEMMLT_DEVICE const Transfers& tma(const Arguments& launch) const {
    return reinterpret_cast<const Transfers*>(launch.gemm.table.kernelData)[queue_.group()];
  }

  // The weights push a group's record and maps out of L2 before their turn, and every tile starts with a
  // chain of reads from them. So a warp brings in those of the next tile, a sector a lane.
  GEMMLT_DEVICE void prefetchNext(const Arguments& launch) const {
    constexpr uint32_t kSectorBytes = 32;
    static_assert(greater(sizeof(GemmArguments), sizeof(Transfers)) <= 32 * kSectorBytes);
    GroupedQueue ahead = *this;
    Work work;
    if (!ahead.queue_.pop(launch.gemm, work)) return;
    const auto fetch = [](const auto& record) {
      const uint32_t byte = lesser<uint32_t>(threadIdx.x % 32 * kSectorBytes, sizeof(record) - 1);
      prefetchToL1(reinterpret_cast<const std::byte*>(&record) + byte);
    };
    fetch(ahead.gemm(launch));
    fetch(ahead.tma(launch));
  }

 private:
  GroupQueue queue_;
};

using Queue = std::conditional_t<kShape.grouped, GroupedQueue, MatrixQueue>;

}  // namespace gemmlt::nvidia::wgmma
