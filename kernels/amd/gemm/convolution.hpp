// A convolution is the same main loop with another reader for B, whose columns are windows of the input.
#pragma once

#include "kernels/amd/gemm/operands.hpp"

namespace gemmlt::amd {

// What is read in place of the padding, so that no load needs a branch or a mask.
[[maybe_unused]] static constexpr Chunk kPadding{};

// An Access is a chunk or a single element. All of a thread's are at one k, and so at one tap of the filter.
template <class PanelType, int kThreads, class Access>
class Im2colReader {
  static constexpr int kAccessElements = sizeof(Access) / PanelType::kElementBytes;
  static constexpr int kAccessesDeep = PanelType::kDepth / kAccessElements;
  static constexpr int kRowsAtOnce = kThreads / kAccessesDeep;

 public:
  using Panel = PanelType;
  static constexpr int kLoads = Panel::kRows / kRowsAtOnce;
  static constexpr int kWrites = kLoads;
  static_assert(kLoads * kThreads == Panel::kRows * kAccessesDeep);

  GEMMLT_DEVICE Im2colReader(const GemmArguments& arguments, uint32_t firstColumn, uint32_t firstK,
                             uint32_t thread)
      : view_(arguments.convolution),
        row_(thread / kAccessesDeep),
        along_(thread % kAccessesDeep * kAccessElements),
        k_(firstK + along_) {
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      windows_[i] = view_.windowOf(lesser<uint32_t>(firstColumn + row_ + i * kRowsAtOnce, arguments.n - 1));
      corners_[i] = opaque(reinterpret_cast<uintptr_t>(arguments.b.data) +
                           view_.indexOf(windows_[i]) * Panel::kElementBytes);
    }
  }

  GEMMLT_DEVICE void fetchLast(uint32_t step, uint32_t depth) {
    fetch(k_ + step * Panel::kDepth, along_ < depth);
  }

  GEMMLT_DEVICE void fetchNext(bool wanted) {
    fetch(k_, wanted);
    k_ += Panel::kDepth;
  }

  GEMMLT_DEVICE void deposit(std::byte* panel) const {
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      Panel::put(panel + Panel::offsetOfElement(row_, along_, i * kRowsAtOnce),
                 static_cast<Access>(held_[i]));
    }
  }

 private:
  GEMMLT_DEVICE void fetch(uint32_t k, bool exists) {
    using Stored =
        __attribute__((address_space(1), aligned(lesser<int>(sizeof(Access), kWordBytes)))) const Access;
    ConvolutionView::Tap tap = view_.tapOf(k);
    const int64_t offset = view_.indexOf(tap) * Panel::kElementBytes;
    if (!exists) tap.y = INT32_MIN;  // Outside the image from every window.
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      const uintptr_t inside = corners_[i] + offset;
      held_[i] = *reinterpret_cast<Stored*>(view_.inImage(windows_[i], tap) ? inside : padding_);
    }
  }

  const ConvolutionView view_;
  uintptr_t padding_ = opaque(reinterpret_cast<uintptr_t>(&kPadding));
  uint32_t row_;
  uint32_t along_;
  uint32_t k_;
  ConvolutionView::Window windows_[kLoads];
  uintptr_t corners_[kLoads];
  decltype(+Access{}) held_[kLoads];
};

template <Shape kShape>
struct ConvolutionOperands : StridedOperands<kShape> {
  using Element = typename Instruction<kShape.input>::Element;
  using Reader = Im2colReader<Panel<Element, kShape.tileN, kShape.tileK, true, kShape.products>,
                              kShape.threads(), std::conditional_t<kShape.general, uint16_t, Chunk>>;

  GEMMLT_DEVICE static Reader readerOfB(const GemmArguments& arguments, TilePosition tile, int64_t k,
                                        uint32_t thread) {
    return {arguments, tile.column * kShape.tileN, static_cast<uint32_t>(k), thread};
  }
};

}  // namespace gemmlt::amd
