// f32 block scales travel with their operand: a step is one block deep, and its panel ends with a scale for
// each row.
#pragma once

#include <type_traits>

#include "kernels/amd/gemm/window.hpp"

namespace gemmlt::amd {

// Adds that to another reader. Every thread moves a scale, needed or not, so that the K loop has no branch.
// With kFar, the rows' scales may lie further apart than a buffer reaches, as those of gathered tokens can.
template <class Reader, int kThreads, bool kFar = false>
class ScaleReader {
 public:
  struct Panel : Reader::Panel {
    static constexpr int kScalesOffset = Reader::Panel::kBytes;
    static constexpr int kBytes = kScalesOffset + kThreads * sizeof(float);
  };
  static constexpr int kLoads = Reader::kLoads + 1;
  static constexpr int kWrites = Reader::kWrites + 1;
  static_assert(Panel::kDepth == kScaledDepth && Panel::kRows <= kThreads);

  // For the window's rows, which start at firstRow, or else for the gathered ones.
  GEMMLT_DEVICE ScaleReader(const Reader& reader, const BlockScales& scales, int64_t firstRow,
                            const Window& window, int64_t k, uint32_t batch, uint32_t thread,
                            const GatheredRows& gathered = {})
      : reader_(reader),
        stepBytes_(scales.blockStride * sizeof(float)),
        thread_(thread),
        firstThread_(uniform(thread)) {
    if (scales.swizzled) __builtin_unreachable();
    const auto indexAt = [&](int64_t row) {
      return scales.indexOf(window.gated ? window.gate.rowAt(row) : row, k / kScaledDepth, batch);
    };
    const bool gathers = gathered.gather.indices != nullptr;
    const int64_t first = indexAt(gathers ? 0 : firstRow);
    data_ = scales.data + first * sizeof(float);
    const int64_t row = gathers ? gathered.gather.sourceOf(lesser(thread, gathered.count - 1))
                                : firstRow + lesser(thread, window.rows - 1);
    offset_ = gathers && row < 0 ? kNoScale : static_cast<Offset>((indexAt(row) - first) * sizeof(float));
  }

  GEMMLT_DEVICE void fetchLast(uint32_t step, uint32_t depth) {
    reader_.fetchLast(step, depth);
    fetch(data_ + step * stepBytes_, depth != 0);
  }

  GEMMLT_DEVICE void fetchNext(bool wanted) {
    reader_.fetchNext(wanted);
    fetch(data_, wanted);
    data_ += stepBytes_;
  }

  template <int kFirst = 0, int kEnd = kLoads>
  GEMMLT_DEVICE void fillNext(std::byte* panel, bool wanted) {
    static_assert(!kFar);
    if constexpr (kFirst < Reader::kLoads)
      reader_.template fillNext<kFirst, lesser(kEnd, Reader::kLoads)>(panel, wanted);
    if constexpr (kEnd < kLoads) return;
    loadToLds<sizeof(float), 0>(bufferOf(data_, wanted ? kOutsideBuffer : 0), offset_, 0,
                                panel + Panel::kScalesOffset + firstThread_ * sizeof(float));
    data_ += stepBytes_;
  }

  GEMMLT_DEVICE bool isSwizzled() const { return reader_.isSwizzled(); }

  GEMMLT_DEVICE void deposit(std::byte* panel) const {
    reader_.deposit(panel);
    reinterpret_cast<uint32_t*>(panel + Panel::kScalesOffset)[thread_] = held_;
  }

 private:
  using Offset = std::conditional_t<kFar, uint64_t, uint32_t>;
  static constexpr Offset kNoScale = kFar ? ~Offset{0} : kOutsideBuffer;  // A token of zeros gets 0.

  GEMMLT_DEVICE void fetch(const std::byte* base, bool wanted) {
    if constexpr (kFar) {
      held_ = wanted && offset_ != kNoScale ? *reinterpret_cast<const uint32_t*>(base + offset_) : 0;
    } else {
      held_ =
          __builtin_amdgcn_raw_buffer_load_b32(bufferOf(base, wanted ? kOutsideBuffer : 0), offset_, 0, 0);
    }
  }

  Reader reader_;
  const std::byte* data_;
  int64_t stepBytes_;
  uint32_t thread_;
  uint32_t firstThread_;  // Of this wave.
  Offset offset_;
  uint32_t held_;
};

}  // namespace gemmlt::amd
