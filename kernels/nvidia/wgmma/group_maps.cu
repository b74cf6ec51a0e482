// Makes each group's tensor maps from the host's patterns, as only the device may know the sizes and
// addresses. A workgroup takes a group, and a thread a map.
#include "kernels/nvidia/ptx/ptx.cuh"
#include "kernels/nvidia/wgmma/arguments.hpp"

namespace gemmlt::nvidia::wgmma {

struct Matrix {
  const std::byte* data;
  int64_t rows;
  int64_t columns;
  int64_t ldBytes;
  uint32_t boxWidth;
  uint32_t boxLines;
  GateStrides gate{};  // Of A under a gate, and otherwise zeros.
};

template <int kDimension>
GEMMLT_DEVICE void replaceDimension(TensorMap& map, uint32_t size, int64_t strideBytes, uint32_t boxSize) {
  asm volatile(
      "tensormap.replace.tile.global_dim.global.b1024.b32 [%0], %4, %1;\n"
      "tensormap.replace.tile.global_stride.global.b1024.b64 [%0], %5, %2;\n"
      "tensormap.replace.tile.box_dim.global.b1024.b32 [%0], %4, %3;"
      :
      : "l"(__cvta_generic_to_global(&map)), "r"(size), "l"(strideBytes), "r"(boxSize), "n"(kDimension),
        "n"(kDimension - 1)
      : "memory");
}

GEMMLT_DEVICE void describe(TensorMap& map, const TensorMap& pattern, const Matrix& matrix) {
  if (matrix.data == nullptr || matrix.rows == 0 || matrix.columns == 0) return;
  map = pattern;
  asm volatile(
      "tensormap.replace.tile.global_address.global.b1024.b64 [%0], %1;\n"
      "tensormap.replace.tile.global_dim.global.b1024.b32 [%0], 0, %2;\n"
      "tensormap.replace.tile.box_dim.global.b1024.b32 [%0], 0, %3;"
      :
      : "l"(__cvta_generic_to_global(&map)), "l"(matrix.data), "r"(static_cast<uint32_t>(matrix.rows)),
        "r"(matrix.boxWidth)
      : "memory");
  const auto columns = static_cast<uint32_t>(matrix.columns);
  if (matrix.gate.pair == 0) {
    replaceDimension<1>(map, columns, matrix.ldBytes, matrix.boxLines);
  } else {
    constexpr uint32_t kPair = 2 * kGateRun;
    replaceDimension<1>(map, kGateRun, matrix.gate.inRun * matrix.ldBytes, kGateRun);
    replaceDimension<2>(map, 2, matrix.gate.up * matrix.ldBytes, 2);
    replaceDimension<3>(map, columns / kPair, matrix.gate.pair * matrix.ldBytes, matrix.boxLines / kPair);
  }
  asm volatile("fence.proxy.tensormap::generic.release.gpu;" ::: "memory");
}

// Threads 0 to 5 take the maps in the order of Transfers.
GEMMLT_DEVICE Matrix matrixOf(uint32_t map, const GemmArguments& gemm, const Arguments& launch, bool stores) {
  if (map >= 4) {
    const int bytes = bytesOf(gemm.outputType);
    const std::byte* data = map == 4 ? gemm.c.data : gemm.d.data;
    return {stores ? data : nullptr,
            gemm.rowsOfD(),
            gemm.n,
            (map == 4 ? gemm.c.ld : gemm.d.ld) * bytes,
            launch.groupBoxes.widthOfD,
            launch.groupBoxes.linesOfD};
  }

  const bool ofA = map < 2;
  const DataType type = ofA ? gemm.typeA : gemm.typeB;
  const int bytes = bytesOf(type);
  const MatrixRef<const std::byte>& operand = ofA ? gemm.a : gemm.b;
  const Major major = ofA ? majorOfA(gemm) : majorOfB(gemm);
  const int64_t size = ofA ? gemm.m : gemm.n;
  const uint32_t width = launch.groupBoxes.widths[map / 2];
  const uint32_t boxLines = launch.tma.loads[map / 2].lines;
  if (boxLines == 0 || (!ofA && gemm.extras.gatheredIndices != nullptr)) return {};
  const auto side = [&](uint32_t whole) {
    return map % 2 == 0 ? whole : edgeBoxSide(major, size, whole, bytes);
  };
  if (major == Major::mn) return {operand.data, size, gemm.k, operand.ld * bytes, side(width), boxLines};
  return {operand.data,
          tmaElements(type, gemm.k),
          size,
          tmaElements(type, operand.ld) * bytes,
          width,
          side(boxLines),
          ofA && isGate(gemm.activation) ? GateStrides::of(gemm) : GateStrides{}};
}

extern "C" __global__ void GEMMLT_KERNEL_NAME(const __grid_constant__ Arguments launch) {
  constexpr uint32_t kMaps = offsetof(Transfers, loads) / sizeof(TensorMap);
  admitNextKernel();
  waitForPreviousKernel();
  const GroupTable& table = launch.gemm.table;
  if (threadIdx.x > kMaps) return;

  Transfers& tma = reinterpret_cast<Transfers*>(table.kernelData)[blockIdx.x];
  // A group with no tiles may have been handed over to the general kernel, which then needs no map.
  if (table.firstTiles[blockIdx.x] == table.firstTiles[blockIdx.x + 1]) {
    if (threadIdx.x == kMaps) tma.path = StorePath::rolled;
    return;
  }
  const GemmArguments& gemm = table.groups[blockIdx.x];
  const StorePath path = storePathOf(gemm, launch.groupBoxes.unrolledEpilogues);
  if (threadIdx.x == kMaps) {
    const auto fit = [&](Load load, int64_t size, CachePolicy policy) {
      load.size = static_cast<uint32_t>(size);
      load.policy = policy;
      return load;
    };
    tma.loads[0] = fit(launch.tma.loads[0], gemm.m,
                       policyFor(gemm, gemm.a, gemm.typeA, gemm.schedule.order.columns == 1));
    tma.loads[1] =
        fit(launch.tma.loads[1], gemm.n, policyFor(gemm, gemm.b, gemm.typeB, gemm.schedule.order.rows == 1));
    tma.path = path;
  } else {
    describe(reinterpret_cast<TensorMap*>(&tma)[threadIdx.x],
             reinterpret_cast<const TensorMap*>(&launch.tma)[threadIdx.x],
             matrixOf(threadIdx.x, gemm, launch, path == StorePath::tma));
  }
}

}  // namespace gemmlt::nvidia::wgmma
