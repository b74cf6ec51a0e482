// A and B as batches of matrices. Another addressing is another type with the same public members.
#pragma once

#include "kernels/amd/arch/instruction.hpp"
#include "kernels/amd/gemm/direct_reader.hpp"
#include "kernels/amd/gemm/element_reader.hpp"
#include "kernels/amd/gemm/scale_reader.hpp"
#include "kernels/amd/gemm/shape.hpp"
#include "kernels/amd/gemm/weight_readers.hpp"
#include "kernels/common/arguments.hpp"

namespace gemmlt::amd {

template <Shape kShape>
class StridedOperands {
  using Element = typename Instruction<kShape.input, kShape.products>::Element;
  static constexpr int kThreads = kShape.threads();
  static constexpr bool kWidens = kShape.products == Products::widened;

  // One of the two, as the arguments describe it.
  struct Operand {
    const MatrixRef<const std::byte>& matrix;
    const BlockScales& scales;
    int64_t rows;
    DataType type;
    bool alongK;
    bool swizzled;
    bool gated = false;
  };

  GEMMLT_DEVICE static Window windowOf(const GemmArguments& arguments, const Operand& operand, int64_t row,
                                       int rows, uint32_t batch, int64_t k) {
    const int bytes = kWidens && isNarrowFloat(operand.type) ? 1 : sizeof(Element);
    const bool swizzled = operand.alongK && operand.swizzled;
    const int64_t ldBytes = swizzled ? (arguments.k * bytes + 4 * kChunkBytes - 1) & -(4 * kChunkBytes)
                                     : operand.matrix.ld * bytes;
    const int64_t along = operand.alongK ? k * (swizzled ? kBundleRows : 1) : row;
    const int64_t firstLine = operand.gated ? arguments.gate().rowAt(row) : row;
    const std::byte* base = operand.matrix.baseOf(batch, kShape.general && arguments.pointerArrays);
    return {.data = base + (along + batch * operand.matrix.stride) * bytes +
                    (operand.alongK ? firstLine : k) * ldBytes,
            .ldBytes = ldBytes,
            .rows = static_cast<uint32_t>(lesser<int64_t>(operand.rows - row, rows)),
            .alongK = operand.alongK,
            .swizzled = swizzled,
            .elementBytes = bytes,
            .gated = operand.gated,
            .gate = arguments.gate()};
  }

  template <int kRows, bool kAlongK>
  GEMMLT_DEVICE static auto readerOf(const Window& window, uint32_t thread) {
    using Staged = Panel<Element, kRows, kShape.tileK, kAlongK, kShape.products>;
    if constexpr (kShape.directToLds) {
      return DirectReader<DirectPanel<Element, kRows, kShape.tileK, kAlongK>, kThreads>(window, thread);
    } else if constexpr (kShape.general) {
      return ElementReader<Staged, kThreads, kWidens>(window, thread);
    } else if constexpr (kAlongK) {
      return CopyingReader<Staged, kThreads>(window, thread);
    } else {
      return TransposingReader<Staged, kThreads>(window, thread);
    }
  }

  template <int kRows, bool kAlongK>
  GEMMLT_DEVICE static auto readerOf(const GemmArguments& arguments, Operand operand, uint32_t tile,
                                     uint32_t batch, int64_t k, uint32_t thread) {
    if (!kShape.anyLayout) operand.alongK = kAlongK;
    const int64_t row = int64_t{tile} * kRows;
    const Window window = windowOf(arguments, operand, row, kRows, batch, k);
    auto reader = readerOf<kRows, kAlongK>(window, thread);
    if constexpr (kShape.products == Products::scaled) {
      return ScaleReader<decltype(reader), kThreads>(reader, operand.scales, row, window, k, batch, thread);
    } else {
      return reader;
    }
  }

  GEMMLT_DEVICE static auto gatheringReaderOf(const Window& window, const GatheredRows& gathered,
                                              uint32_t thread) {
    using Staged = Panel<Element, kShape.tileN, kShape.tileK, !kShape.transposeB, kShape.products>;
    if constexpr (kShape.general) {
      return ElementReader<Staged, kThreads, false, true>(window, thread, gathered.gather);
    } else if constexpr (kShape.directToLds) {
      return DirectReader<DirectPanel<Element, kShape.tileN, kShape.tileK, true>, kThreads>(window, thread,
                                                                                            gathered);
    } else {
      return CopyingReader<Staged, kThreads>(window, thread, gathered);
    }
  }

  GEMMLT_DEVICE static auto gatheringReaderOf(const GemmArguments& arguments, Operand b, int64_t row,
                                              uint32_t batch, int64_t k, uint32_t thread) {
    if (!kShape.anyLayout) b.alongK = !kShape.transposeB;
    Window window = windowOf(arguments, b, row, kShape.tileN, batch, k);
    GatheredRows gathered{arguments.extras.gather(), window.rows};
    if (gathered.gather.indices != nullptr) {
      gathered.gather.indices += row;
      window.data -= row * window.ldBytes;
      if (!kShape.general) window.rows = greater(gathered.gather.columns, 1U);
    }
    auto reader = gatheringReaderOf(window, gathered, thread);
    if constexpr (kShape.products == Products::scaled) {
      return ScaleReader<decltype(reader), kThreads, kShape.general>(reader, b.scales, row, window, k, batch,
                                                                     thread, gathered);
    } else {
      return reader;
    }
  }

 public:
  GEMMLT_DEVICE static auto readerOfA(const GemmArguments& gemm, TilePosition tile, int64_t k,
                                      uint32_t thread) {
    if constexpr (!kShape.widensWeights()) {
      const Operand a{gemm.a,      gemm.blockScalesA, gemm.m,
                      gemm.typeA,  gemm.transposeA,   !kShape.gated && gemm.swizzledA,
                      kShape.gated};
      return readerOf<kShape.tileM, kShape.transposeA>(gemm, a, tile.row, tile.batch, k, thread);
    } else if constexpr (kShape.general) {
      return AnyWeightReader<kShape, Element>(gemm, tile, k, thread);
    } else {
      return WeightReader<kShape, Element>(gemm, tile, k, thread);
    }
  }

  GEMMLT_DEVICE static auto readerOfB(const GemmArguments& gemm, TilePosition tile, int64_t k,
                                      uint32_t thread) {
    const Operand b{gemm.b, gemm.blockScalesB, gemm.n, gemm.typeB, !gemm.transposeB, gemm.swizzledB};
    if constexpr (kShape.mayGather()) {
      return gatheringReaderOf(gemm, b, int64_t{tile.column} * kShape.tileN, tile.batch, k, thread);
    } else {
      return readerOf<kShape.tileN, !kShape.transposeB>(gemm, b, tile.column, tile.batch, k, thread);
    }
  }
};

}  // namespace gemmlt::amd
