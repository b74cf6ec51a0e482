// The general kernels' reader; see readers.hpp.
#pragma once

#include <type_traits>

#include "kernels/amd/gemm/panel.hpp"
#include "kernels/amd/gemm/window.hpp"
#include "kernels/common/addressing.hpp"

namespace gemmlt::amd {

// Reads any matrix, an element at a time. Neighbouring threads take neighbouring elements, so a thread keeps
// to one k if that is contiguous, and otherwise to one row. With kWidens, the f16s may be stored as FP8.
// With kGathers, rows along K may be picked by a Gather, which starts at the window's first row.
template <class PanelType, int kThreads, bool kWidens, bool kGathers = false>
class ElementReader {
 public:
  using Panel = PanelType;
  static constexpr int kLoads = Panel::kRows * Panel::kDepth / kThreads;
  static constexpr int kWrites = kLoads;

  GEMMLT_DEVICE ElementReader(const Window& window, uint32_t thread, const Gather& gather = {})
      : window_(window),
        gather_(gather),
        row_(window.alongK ? thread / Panel::kDepth : thread % Panel::kRows),
        k_(window.alongK ? thread % Panel::kDepth : thread / Panel::kRows),
        offset_(window.alongK ? window.offsetOf<int64_t>(gathers() ? 0 : row_, k_ * window.elementBytes)
                              : row_ * window.elementBytes + k_ * window.ldBytes),
        stepBytes_(window.alongK ? window.stepBytes(Panel::kDepth) : Panel::kDepth * window.ldBytes) {}

  GEMMLT_DEVICE void fetchLast(uint32_t step, uint32_t depth) {
    fetch(window_.data + step * stepBytes_, depth);
  }

  GEMMLT_DEVICE void fetchNext(bool wanted) {
    fetch(window_.data, wanted ? Panel::kDepth : 0);
    window_.data += stepBytes_;
  }

  GEMMLT_DEVICE void deposit(std::byte* panel) const {
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      const uint32_t row = row_ + (window_.alongK ? i * kRowsAtOnce : 0);
      const uint32_t k = k_ + (window_.alongK ? 0 : i * kDepthAtOnce);
      Panel::put(panel + Panel::offsetOfElement(row, k), elementOf(held_[i]));
    }
  }

 private:
  using Bits = std::conditional_t<Panel::kElementBytes == 2, uint16_t, typename Panel::Element>;
  using Held = decltype(+Bits{});  // A register each: packing them would wait for the loads.
  static constexpr int kRowsAtOnce = kThreads / Panel::kDepth;
  static constexpr int kDepthAtOnce = kThreads / Panel::kRows;

  GEMMLT_DEVICE bool isNarrow() const { return kWidens && window_.elementBytes == 1; }

  GEMMLT_DEVICE bool gathers() const { return kGathers && gather_.indices != nullptr; }

  GEMMLT_DEVICE Bits elementOf(Held held) const {
    if constexpr (kWidens) {
      if (isNarrow()) return Half(__builtin_amdgcn_cvt_f32_fp8(held, 0)).bits;
    }
    return held;
  }

  GEMMLT_DEVICE void fetch(const std::byte* from, uint32_t depth) {
    const auto loadsTo = [](uint32_t first, uint32_t end, uint32_t atOnce) {
      return first < end ? ceilDiv(end - first, greater(atOnce, 1U)) : 0;
    };
    const uint32_t alongK = k_ < depth ? loadsTo(row_, window_.rows, kRowsAtOnce) : 0;
    const uint32_t acrossK = row_ < window_.rows ? loadsTo(k_, depth, kDepthAtOnce) : 0;
    // These are opaque, or the K loop would keep an address and a condition for every load.
    from += opaque(offset_);
    const int loads = opaque(window_.alongK ? alongK : acrossK);
    if (gathers()) return fetchGathered(from, loads);
    isNarrow() ? fetchEach<uint8_t>(from, loads) : fetchEach<Bits>(from, loads);
  }

  // Each step reads the indices again, so that a matrix that is not gathered gives them no registers.
  GEMMLT_DEVICE void fetchGathered(const std::byte* from, int loads) {
    const uint32_t first = opaque(row_);
    int32_t sources[kLoads];
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i)
      sources[i] = gather_.sourceOf(lesser(first + i * kRowsAtOnce, window_.rows - 1));
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      const int32_t source = opaque(i < loads ? sources[i] : -1);
      held_[i] = source >= 0 ? *reinterpret_cast<const Bits*>(from + source * window_.ldBytes) : 0;
    }
  }

  template <class Stored>
  GEMMLT_DEVICE void fetchEach(const std::byte* from, int loads) {
    const int bundle = window_.gated ? 2 : kBundleRows;  // Within one, the rows lie evenly.
    const auto distanceFrom = [&](int row) {
      return opaque(window_.alongK
                        ? window_.offsetOf<int64_t>(row + kRowsAtOnce, 0) - window_.offsetOf<int64_t>(row, 0)
                        : kDepthAtOnce * window_.ldBytes);
    };
    const int64_t toNextLoad = distanceFrom(0);
    const int64_t toNextBundle = distanceFrom(greater(bundle - kRowsAtOnce, 0));
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      held_[i] = i < loads ? *reinterpret_cast<const Stored*>(from) : 0;
      from += (i + 1) * kRowsAtOnce % bundle == 0 ? toNextBundle : toNextLoad;
    }
  }

  Window window_;
  Gather gather_;
  uint32_t row_;
  uint32_t k_;
  int64_t offset_;
  int64_t stepBytes_;
  Held held_[kLoads];
};

}  // namespace gemmlt::amd
