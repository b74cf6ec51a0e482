// A and B as batches of strided matrices. Another addressing is another type with the same public members.
#pragma once

#include "kernels/amd/direct_reader.hpp"
#include "kernels/amd/instruction.hpp"
#include "kernels/common/arguments.hpp"

namespace gemmlt::amd {

template <Shape kShape>
class StridedOperands {
  using Element = typename Instruction<kShape.input, kShape.xf32>::Element;
  static constexpr int kThreads = kShape.threads();

  template <int kRows, bool kKContiguous, class P = Panel<Element, kRows, kShape.tileK, kKContiguous>>
  using RegisterReader = std::conditional_t<
      kShape.general, ElementReader<P, kThreads>,
      std::conditional_t<kKContiguous, CopyingReader<P, kThreads>, TransposingReader<P, kThreads>>>;
  template <int kRows, bool kKContiguous>
  using Reader = std::conditional_t<kShape.directToLds,
                                    DirectReader<DirectPanel<Element, kRows, kShape.tileK>, kThreads>,
                                    RegisterReader<kRows, kKContiguous>>;

  template <class Panel>
  GEMMLT_DEVICE static Strip stripOf(const MatrixRef<const std::byte>& matrix, int64_t rows, uint32_t tile,
                                     uint32_t batch, int64_t k) {
    const int64_t row = int64_t{tile} * Panel::kRows;
    const int64_t index = Panel::kKContiguous ? matrix.indexOf(k, row, batch) : matrix.indexOf(row, k, batch);
    return {matrix.data + index * Panel::kElementBytes, matrix.ld * Panel::kElementBytes,
            static_cast<uint32_t>(lesser<int64_t>(rows - row, Panel::kRows))};
  }

 public:
  using ReaderA = Reader<kShape.tileM, kShape.transposeA>;
  using ReaderB = Reader<kShape.tileN, !kShape.transposeB>;

  GEMMLT_DEVICE static ReaderA readerOfA(const GemmArguments& arguments, TilePosition tile, int64_t k,
                                         uint32_t thread) {
    return {stripOf<typename ReaderA::Panel>(arguments.a, arguments.m, tile.row, tile.batch, k), thread};
  }
  GEMMLT_DEVICE static ReaderB readerOfB(const GemmArguments& arguments, TilePosition tile, int64_t k,
                                         uint32_t thread) {
    return {stripOf<typename ReaderB::Panel>(arguments.b, arguments.n, tile.column, tile.batch, k), thread};
  }
};

}  // namespace gemmlt::amd
