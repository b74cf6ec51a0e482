// Makes each group's tensor maps from the host's patterns, as only the device may know the sizes and
// addresses. A workgroup takes a group, and a thread a map.
#include "kernels/hopper/ptx.cuh"

namespace gemmlt::hopper {

struct Matrix {
  const std::byte* data;
  int64_t rows;
  int64_t columns;
  int64_t ldBytes;
  uint32_t boxLines;
};

GEMMLT_DEVICE void describe(TensorMap& map, const TensorMap& pattern, const Matrix& matrix) {
  if (matrix.data == nullptr || matrix.rows == 0 || matrix.columns == 0) return;
  map = pattern;
  asm volatile(
      "tensormap.replace.tile.global_address.global.b1024.b64 [%0], %1;\n"
      "tensormap.replace.tile.global_dim.global.b1024.b32 [%0], 0, %2;\n"
      "tensormap.replace.tile.global_dim.global.b1024.b32 [%0], 1, %3;\n"
      "tensormap.replace.tile.global_stride.global.b1024.b64 [%0], 0, %4;\n"
      "tensormap.replace.tile.box_dim.global.b1024.b32 [%0], 1, %5;\n"
      "fence.proxy.tensormap::generic.release.gpu;"
      :
      : "l"(__cvta_generic_to_global(&map)), "l"(matrix.data), "r"(static_cast<uint32_t>(matrix.rows)),
        "r"(static_cast<uint32_t>(matrix.columns)), "l"(matrix.ldBytes), "r"(matrix.boxLines)
      : "memory");
}

// Threads 0 to 5 take the maps in the order of Transfers.
GEMMLT_DEVICE Matrix matrixOf(uint32_t map, const GemmArguments& gemm, const BoxLines& lines, bool stores) {
  const int64_t outputBytes = bytesOf(gemm.outputType);
  if (map == 4) return {stores ? gemm.c.data : nullptr, gemm.m, gemm.n, gemm.c.ld * outputBytes, lines.d};
  if (map == 5) return {stores ? gemm.d.data : nullptr, gemm.m, gemm.n, gemm.d.ld * outputBytes, lines.d};

  const bool ofA = map < 2;
  const MatrixRef<const std::byte>& operand = ofA ? gemm.a : gemm.b;
  const int64_t size = ofA ? gemm.m : gemm.n;
  const int64_t ldBytes = operand.ld * bytesOf(gemm.typeA);
  const uint32_t whole = ofA ? lines.a : lines.b;
  const std::byte* data = whole == 0 ? nullptr : operand.data;
  if ((ofA ? majorOfA(gemm) : majorOfB(gemm)) == Major::mn) return {data, size, gemm.k, ldBytes, whole};
  const uint32_t edge = map % 2 == 0 || whole == 0 ? 0 : static_cast<uint32_t>(size) % whole;
  return {data, gemm.k, size, ldBytes, edge == 0 ? whole : edge};
}

extern "C" __global__ void GEMMLT_KERNEL_NAME(const __grid_constant__ Arguments launch) {
  constexpr uint32_t kMaps = offsetof(Transfers, policyA) / sizeof(TensorMap);
  admitNextKernel();
  waitForPreviousKernel();
  const GroupTable& table = launch.gemm.table;
  if (threadIdx.x > kMaps || table.firstTiles[blockIdx.x] == table.firstTiles[blockIdx.x + 1]) return;

  const GemmArguments& gemm = table.groups[blockIdx.x];
  Transfers& tma = reinterpret_cast<Transfers*>(table.kernelData)[blockIdx.x];
  const bool stores = storesByTma(gemm);
  if (threadIdx.x == kMaps) {
    tma.policyA = policyFor(gemm, gemm.a, gemm.schedule.order.columns);
    tma.policyB = policyFor(gemm, gemm.b, gemm.schedule.order.rows);
    tma.stores = stores;
  } else {
    describe(reinterpret_cast<TensorMap*>(&tma)[threadIdx.x],
             reinterpret_cast<const TensorMap*>(&launch.tma)[threadIdx.x],
             matrixOf(threadIdx.x, gemm, launch.boxLines, stores));
  }
}

}  // namespace gemmlt::hopper
