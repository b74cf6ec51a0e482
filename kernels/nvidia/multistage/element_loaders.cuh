// Block layer: the general kernels' loaders, which take an element at a time from any address; see
// operand.cuh. Their panels lie along K whatever the operand does, so one loop serves every layout.
#pragma once

#include "kernels/common/weights.hpp"
#include "kernels/nvidia/multistage/operand.cuh"

namespace gemmlt::nvidia::multistage {

// Neighbouring threads take neighbouring elements. So a thread keeps to one depth if the operand lies along
// K, and otherwise to one line.
template <Side kSide, bool kAlongK>
class ThreadElements {
  using Staged = Panel<kSide, true>;
  static constexpr int kContiguous = kAlongK ? kDepth : Staged::kLines;

 public:
  static constexpr int kApart = kThreads / kContiguous;  // In lines, or in depths.
  static constexpr int kCount = Staged::kLines * kDepth / kThreads;

  // Each step makes them anew, or the loop would keep an address for every element of either layout.
  GEMMLT_DEVICE ThreadElements() : thread_(currentThread()) {}

  GEMMLT_DEVICE int line(int i) const { return kAlongK ? outer(i) : inner(); }
  GEMMLT_DEVICE int depth(int i) const { return kAlongK ? inner() : outer(i); }

  GEMMLT_DEVICE Shared placeIn(Shared stage, int i) const {
    constexpr int kBytes = Staged::kBits / 8;
    const int on = i * kApart;
    return kAlongK ? Staged::at(stage, Staged::placeOf(line(0) + on % 8, depth(0) * kBytes), on / 8 * 8)
                   : Staged::at(stage, Staged::placeOf(line(0), depth(0) * kBytes), 0, on * kBytes);
  }

  // For elements of one or two bytes.
  GEMMLT_DEVICE void store(Shared stage, int i, uint32_t value) const {
    using Bits = std::conditional_t<Staged::kBits == 8, uint8_t, uint16_t>;
    *static_cast<Bits*>(__cvta_shared_to_generic(placeIn(stage, i).address)) = static_cast<Bits>(value);
  }

 private:
  GEMMLT_DEVICE int inner() const { return static_cast<int>(thread_ % kContiguous); }
  GEMMLT_DEVICE int outer(int i) const { return static_cast<int>(thread_ / kContiguous) + i * kApart; }

  uint32_t thread_;
};

// For a matrix. cp.async moves no fewer than four bytes, so smaller elements pass through registers. There,
// FP8 beside f16 is widened.
template <Side kSide>
class ElementLoader {
  static constexpr int kBytes = Panel<kSide, true>::kBits / 8;
  static constexpr bool kCopies = kBytes >= 4;
  static constexpr bool kOnlyAlongK = kGated || kShape.convolution || kShape.weightBits != 0;
  static constexpr bool kMayWiden = kBytes == 2 && !kShape.convolution && kShape.weightBits == 0;
  static constexpr int kCount = ThreadElements<kSide, true>::kCount;

 public:
  GEMMLT_DEVICE ElementLoader(const GemmArguments& gemm, const Span& span, uint32_t /*thread*/)
      : lines_(gemm, span.tile),
        alongK_(kOnlyAlongK || (kSide == Side::a ? gemm.transposeA : !gemm.transposeB)),
        widens_(kMayWiden && isNarrowFloat(kSide == Side::a ? gemm.typeA : gemm.typeB)) {
    const MatrixRef<const std::byte>& matrix = matrixOf<kSide>(gemm);
    const uint32_t batch = span.tile.batch;
    const int64_t first = alongK_ ? matrix.indexOf(span.firstK, lines_.origin(), batch)
                                  : matrix.indexOf(lines_.origin(), span.firstK, batch);
    next_ = matrix.baseOf(batch, gemm.pointerArrays) + first * storedBytes();
    pitch_ = matrix.ld * storedBytes();
  }

  GEMMLT_DEVICE void start(Shared stage, Step step) {
    if (kCopies && !step.inSpan) return;
    const int depth = step.depth;
    if (widens_) {
      alongK_ ? startAs<true, 1>(stage, depth) : startAs<false, 1>(stage, depth);
    } else {
      alongK_ ? startAs<true, kBytes>(stage, depth) : startAs<false, kBytes>(stage, depth);
    }
  }

  GEMMLT_DEVICE void finish(Shared stage) const {
    if constexpr (!kCopies) alongK_ ? finishAs<true>(stage) : finishAs<false>(stage);
  }

 private:
  GEMMLT_DEVICE int storedBytes() const { return widens_ ? 1 : kBytes; }

  template <bool kAlongK, int kStoredBytes>
  GEMMLT_DEVICE void startAs(Shared stage, int depth) {
    using Elements = ThreadElements<kSide, kAlongK>;
    using Stored = std::conditional_t<kStoredBytes == 1, uint8_t, uint16_t>;
    constexpr bool kEvenly = !kAlongK || !Lines<kSide>::kMayGather;
    const Elements mine;
    const std::byte* first = next_ + (kAlongK ? mine.depth(0) : mine.line(0)) * kStoredBytes;
    const std::byte* even = first + (kAlongK ? lines_.at(mine.line(0)) : mine.depth(0)) * pitch_;
    const auto loadAll = [&](bool whole) {
      each<kCount>([&](int i) {
        const int32_t line = kEvenly ? 0 : lines_.at(mine.line(i));
        const bool inside =
            whole || (mine.depth(i) < depth && (kEvenly ? mine.line(i) < lines_.count() : line >= 0));
        const std::byte* from = kEvenly ? even : first + line * pitch_;
        even += lines_.distanceOf(Elements::kApart) * pitch_;
        if constexpr (kCopies) {
          startCopyOrZeros<kBytes>(inside, mine.placeIn(stage, i), from, next_);
        } else {
          held_[i] = inside ? __ldg(reinterpret_cast<const Stored*>(from)) : 0;
        }
      });
    };
    // These kernels are the only ones for f32 and f64, so steps without an edge get code without tests.
    kCopies && kEvenly && depth == kDepth&& lines_.count() == kLinesOf<kSide> ? loadAll(true)
                                                                              : loadAll(false);
    next_ += kDepth * (kAlongK ? kStoredBytes : pitch_);
  }

  template <bool kAlongK>
  GEMMLT_DEVICE void finishAs(Shared stage) const {
    const ThreadElements<kSide, kAlongK> mine;
    if (!widens_) return each<kCount>([&](int i) { mine.store(stage, i, held_[i]); });
    each<kCount>(
        [&](int i) { mine.store(stage, i, Half(NarrowFormat::of(DataType::e4m3).decode(held_[i])).bits); });
  }

  Lines<kSide> lines_;
  bool alongK_;
  bool widens_;
  const std::byte* next_;
  int64_t pitch_;
  uint32_t held_[kCopies ? 1 : kCount] = {};
};

// For weights of any format, which it widens on their way to shared memory.
template <class Activation>
class AnyWeightLoader {
  using Elements = ThreadElements<Side::a, true>;

 public:
  GEMMLT_DEVICE AnyWeightLoader(const GemmArguments& gemm, const Span& span, uint32_t /*thread*/)
      : weights_(gemm, span.tile.batch), lines_(gemm, span.tile), k_(span.firstK) {}

  GEMMLT_DEVICE void start(Shared /*stage*/, Step step) {
    const Elements mine;
    each<Elements::kCount>([&](int i) { held_[i] = {}; });
    if (mine.depth(0) < step.depth) {
      each<Elements::kCount>([&](int i) {
        const int32_t line = lines_.at(lesser(mine.line(i), lines_.count() - 1));
        held_[i] = weights_.load(lines_.origin() + line, k_ + mine.depth(0));
      });
    }
    k_ += kDepth;
  }

  GEMMLT_DEVICE void finish(Shared stage) const {
    const Elements mine;
    each<Elements::kCount>([&](int i) { mine.store(stage, i, weights_.valueOf(held_[i]).bits); });
  }

 private:
  Weights<Activation> weights_;
  Lines<Side::a> lines_;
  int64_t k_;
  typename Weights<Activation>::Stored held_[Elements::kCount] = {};
};

// For a convolution's input with any number of channels.
class AnyIm2colLoader {
  using Elements = ThreadElements<Side::b, true>;

 public:
  GEMMLT_DEVICE AnyIm2colLoader(const GemmArguments& gemm, const Span& span, uint32_t /*thread*/)
      : view_(gemm.convolution), k_(span.firstK + Elements().depth(0)) {
    const Elements mine;
    each<Elements::kCount>([&](int i) {
      windows_[i] =
          view_.windowOf(lesser<uint32_t>(span.tile.column * kShape.tileN + mine.line(i), gemm.n - 1));
      corners_[i] = reinterpret_cast<const uint16_t*>(gemm.b.data) + view_.indexOf(windows_[i]);
    });
  }

  GEMMLT_DEVICE void start(Shared /*stage*/, Step step) {
    const ConvolutionView::Tap tap = view_.tapOf(k_);
    const bool exists = Elements().depth(0) < step.depth;
    each<Elements::kCount>([&](int i) {
      held_[i] = exists && view_.inImage(windows_[i], tap) ? __ldg(corners_[i] + view_.indexOf(tap)) : 0;
    });
    k_ += kDepth;
  }

  GEMMLT_DEVICE void finish(Shared stage) const {
    const Elements mine;
    each<Elements::kCount>([&](int i) { mine.store(stage, i, held_[i]); });
  }

 private:
  const ConvolutionView& view_;
  uint32_t k_;
  ConvolutionView::Window windows_[Elements::kCount];
  const uint16_t* corners_[Elements::kCount];
  uint32_t held_[Elements::kCount] = {};
};

}  // namespace gemmlt::nvidia::multistage
