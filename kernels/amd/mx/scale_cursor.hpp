// Walks a tile's scales along K. All layouts are sums of strides, so no branch tells them apart.
#pragma once

#include <type_traits>

#include "kernels/amd/mx/panel.hpp"

namespace gemmlt::amd::mx {

template <Shape kShape>
class ScaleCursor {
 public:
  using Offset = std::conditional_t<kShape.general, uint64_t, uint32_t>;
  static constexpr uint32_t kBlocks = kShape.tileK / kScaledValues;  // Of a step.

  GEMMLT_DEVICE explicit ScaleCursor(const Source& source)
      : source_(source), skipped_(source.firstRow % 32), first_(source.span.firstK / kScaledValues & 7) {
    const BlockScales& scales = source.scales;
    start_ =
        scales.data + scales.indexOf(source.firstRow - skipped_, source.span.firstK / kScaledValues - first_,
                                     source.span.tile.batch);
    const auto plain = BlockScales::of(nullptr, Scale::mx, 0, source.gemm.k, true);
    const auto swizzled = BlockScales::of(nullptr, Scale::mxSwizzled, 0, source.gemm.k, true);
    const auto strideOf = [&](int rows, int blocks) -> Offset {
      // Only a general kernel meets scales that lie across K.
      if (kShape.general) return scales.indexOf(rows, blocks, 0);
      return scales.swizzled ? swizzled.indexOf(rows, blocks, 0) : plain.indexOf(rows, blocks, 0);
    };
    rows_ = {strideOf(1, 0), strideOf(16, 0), strideOf(32, 0)};
    blocks_ = {strideOf(0, 1), strideOf(0, 4), strideOf(0, 8)};
    // A load cannot be switched off, so with no whole step they all go to the start of the arguments.
    next_ =
        source.span.steps == 1 ? reinterpret_cast<const std::byte*>(&source.gemm) : start_ + ofStep(first_);
    // The swizzled layout interleaves steps of 128 in pairs, so two strides take turns.
    stride_ = ofStep(first_ + kBlocks) - ofStep(first_);
    bothStrides_ = stride_ ^ (ofStep(2 * kBlocks) - stride_);
  }

  GEMMLT_DEVICE uint32_t inside(uint32_t row) const { return lesser(row, source_.rows - 1); }

  // What `load` takes for a scale of each whole step.
  GEMMLT_DEVICE Offset offsetOf(uint32_t row, uint32_t block) const {
    return (ofRow(row) + ofBlock(block)) & (source_.span.steps == 1 ? 0 : ~Offset{0});
  }

  // Wider than a byte, it may be misaligned. The HSA ABI has the hardware allow that.
  template <class Bits>
  GEMMLT_DEVICE Bits load(Offset& offset) const {
    offset = opaque(offset);  // Or the loop keeps it widened, in two registers.
    return loadGlobal<Bits>(next_ + offset);
  }

  GEMMLT_DEVICE void advance(bool more) {
    next_ += more ? stride_ : 0;
    if constexpr (kBlocks < 8) stride_ ^= bothStrides_;
  }

  GEMMLT_DEVICE uint8_t loadFromLast(uint32_t row, uint32_t block) const {
    const Span& span = source_.span;
    const Offset offset = ofRow(inside(row)) + ofBlock(lesser(block, span.lastDepth / kScaledValues - 1));
    return loadGlobal<uint8_t>(start_ + ofStep(first_ + Offset{span.steps - 1} * kBlocks) + offset);
  }

 private:
  // Of an index's low bits, of the next bit, and of the rest.
  struct Strides {
    Offset low, middle, high;
  };

  GEMMLT_DEVICE Offset ofRow(uint32_t row) const {
    row += kShape.tileM % 32 == 0 && kShape.tileN % 32 == 0 ? 0 : skipped_;
    return row % 16 * rows_.low + row / 16 % 2 * rows_.middle + row / 32 * rows_.high;
  }
  GEMMLT_DEVICE Offset ofBlock(uint32_t block) const { return block % 4 * blocks_.low + ofStep(block); }
  GEMMLT_DEVICE Offset ofStep(Offset block) const {
    return block / 4 % 2 * blocks_.middle + block / 8 * blocks_.high;
  }

  const Source& source_;
  // Rows before the tile and blocks before the span, in the first patch of the swizzled layout.
  uint32_t skipped_;
  uint32_t first_;
  const std::byte* start_;
  Strides rows_;
  Strides blocks_;
  const std::byte* next_;
  Offset stride_;
  Offset bothStrides_;  // XORed.
};

}  // namespace gemmlt::amd::mx
