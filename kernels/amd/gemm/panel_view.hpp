// One lane's view of a panel in LDS, from which it reads its fragments and their block scales.
#pragma once

#include "kernels/amd/arch/instruction.hpp"
#include "kernels/amd/common/acc_layout.hpp"
#include "kernels/amd/gemm/shape.hpp"

namespace gemmlt::amd {

template <Shape kShape>
using AccLayoutOf = AccLayout<typename Instruction<kShape.input, kShape.products>::Acc, kShape.tileM,
                              kShape.tileN, kShape.wavesM, kShape.wavesN>;

template <Shape kShape, class Panel>
class PanelView {
 public:
  // The rows are those of the wave's first block: the one that the lane gives, and the first that it sums.
  GEMMLT_DEVICE PanelView(const auto& reader, const std::byte* panel, uint32_t lane, uint32_t row,
                          uint32_t summedRow)
      : panel_(panel),
        row_(row),
        chunk_(Instruction<kShape.input, kShape.products>::chunkOf(lane)),
        scales_(summedRow * sizeof(float)) {
    if constexpr (kShape.directToLds) {
      GEMMLT_UNROLL
      for (int i = 0; i < Panel::kAims; ++i)
        aims_[i] = opaque(Panel::aimOf(row, chunk_ + 4 * i, reader.isSwizzled()));
    }
  }

  // Chooses the stage to read, by its offset.
  GEMMLT_DEVICE void aimAt(uint32_t stage) {
    if constexpr (kShape.directToLds) {
      GEMMLT_UNROLL
      for (int i = 0; i < Panel::kAims; ++i) aims_[i] = opaque(aims_[i] + (stage - stage_));
    }
    stage_ = stage;
  }

  GEMMLT_DEVICE Chunk chunkAt(int rows, int chunks) const {
    if constexpr (kShape.directToLds) {
      const std::byte* aims[]{panel_ + aims_[0], panel_ + aims_[Panel::kAims - 1]};
      return Panel::read(aims, rows, chunks);
    } else {
      return *reinterpret_cast<const Chunk*>(Panel::placeOf(panel_ + stage_, row_, chunk_, rows, chunks));
    }
  }

  template <class Scales>
  GEMMLT_DEVICE Scales scalesAt(int rows) const {
    return readBesideFills<Scales>(panel_ + stage_ + scales_ + Panel::kScalesOffset + rows * sizeof(float));
  }

 private:
  const std::byte* panel_;  // In the first stage.
  uint32_t stage_ = 0;      // In bytes, like the rest.
  uint32_t row_;
  uint32_t chunk_;
  uint32_t scales_;
  uint32_t aims_[2];
};

template <Shape kShape, class Reader>
GEMMLT_DEVICE auto viewOfA(const Reader& reader, const std::byte* panel, uint32_t thread) {
  using Layout = AccLayoutOf<kShape>;
  const uint32_t lane = thread % kWaveSize;
  const uint32_t first = Layout::firstRowOf(thread / kWaveSize);
  return PanelView<kShape, typename Reader::Panel>(
      reader, panel, lane, first + Instruction<kShape.input, kShape.products>::firstRowOfA(lane),
      first + Layout::rowOfValue(lane, 0));
}

template <Shape kShape, class Reader>
GEMMLT_DEVICE auto viewOfB(const Reader& reader, const std::byte* panel, uint32_t thread) {
  const uint32_t column = AccLayoutOf<kShape>::firstColumnOf(thread / kWaveSize) + thread % kBlock;
  return PanelView<kShape, typename Reader::Panel>(reader, panel, thread % kWaveSize, column, column);
}

}  // namespace gemmlt::amd
