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

 private:
  GroupQueue queue_;
};

using Queue = std::conditional_t<kShape.grouped, GroupedQueue, MatrixQueue>;

}  // namespace gemmlt::nvidia::wgmma
