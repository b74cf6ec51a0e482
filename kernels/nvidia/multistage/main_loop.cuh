// Block layer: a workgroup multiplies a span of K into one tile of accumulators.
//
// Every warp both loads and multiplies. Loads run all stages but one ahead. A step is cut into slices, and
// each slice's fragments are read during the slice before. So a warp still has a slice to multiply when it
// passes the step's only barrier, and the tensor cores need not wait for the first reads behind it.
#pragma once

#include "kernels/nvidia/multistage/chunk_loaders.cuh"
#include "kernels/nvidia/multistage/element_loaders.cuh"
#include "kernels/nvidia/multistage/readers.cuh"

namespace gemmlt::nvidia::multistage {

// How an operand is stored. Shuffled weights lie along K too.
enum class Order : uint8_t { alongK, acrossK, shuffled };

// The loader and the reader of one operand. kStored is its type, and kType that of B.
template <Side kSide, DataType kStored, DataType kType, Order kOrder>
class Path {
  using Staged = Panel<kSide, kOrder != Order::acrossK>;
  static constexpr bool kWeights = kSide == Side::a && kShape.weightBits != 0;
  static constexpr bool kPixels = kSide == Side::b && kShape.convolution;
  template <bool kCondition, class Yes, class No>
  using If = std::conditional_t<kCondition, Yes, No>;

  using Tuned = If<kPixels, Im2colLoader<Staged>, ChunkLoader<Staged>>;
  using General =
      If<kPixels, AnyIm2colLoader,
         If<kWeights, AnyWeightLoader<If<kType == DataType::bf16, BFloat16, Half>>, ElementLoader<kSide>>>;
  using Values = If<kShape.general, General, Tuned>;
  using Plain =
      If<kShape.input == Input::f32 || kShape.input == Input::f64, LineReader<kSide>, MatrixReader<Staged>>;

 public:
  using Loads = If<kShape.blockScales, Both<Values, BlockScaleLoader<kSide>>,
                   If<Staged::kBits == 4, Both<Values, FactorLoader<kStored, kType>>, Values>>;
  using Reads =
      If<kShape.blockScales, ScaledReader<Staged>,
         If<kWeights && !kShape.general, WeightReader<kStored, kType, kOrder == Order::shuffled>, Plain>>;
};

// Adds one slice to block (i, j).
template <DataType kA, DataType kB>
GEMMLT_DEVICE void accumulate(const auto& a, const auto& b, Accumulators& acc, int i, int j) {
  const auto sum = [&](int value) -> auto& { return Layout::valueOf(acc, i, j, value); };
  if constexpr (kB == DataType::f64) {
    each<4>([&](int square) { multiplyBlock(&sum(2 * square), a.at[square % 2][0], b.at[square / 2][0]); });
  } else if constexpr (kB == DataType::f32 && kShape.input == Input::f32) {
    each<Layout::kLaneValues>([&](int value) {
      const float4& row = a.at[value / 2 % 2][0];
      const float4& column = b.at[value / 4][value % 2];
      sum(value) = fmaf(row.w, column.w,
                        fmaf(row.z, column.z, fmaf(row.y, column.y, fmaf(row.x, column.x, sum(value)))));
    });
  } else {
    each<2>([&](int half) { multiplyBlock<kA, kB>(&sum(4 * half), a.at, &b.at[2 * half]); });
  }
}

// Adds the sums of one block of K, times their scales if there are any, and clears them.
GEMMLT_DEVICE void promote(const auto& a, const auto& b, Accumulators& sums, Accumulators& acc, int i,
                           int j) {
  GEMMLT_UNROLL
  for (int value = 0; value < Layout::kLaneValues; ++value) {
    float scale = 1;
    if constexpr (requires { a.scales; })
      scale = a.scales[value / 2 % 2] * b.scales[value / 4 * 2 + value % 2];
    auto& total = Layout::valueOf(acc, i, j, value);
    total = fmaf(Layout::valueOf(sums, i, j, value), scale, total);
    Layout::valueOf(sums, i, j, value) = 0;
  }
}

template <DataType kA, DataType kB, Order kOrderOfA = Order::alongK, Order kOrderOfB = Order::alongK>
class MainLoop {
  using OfA = Path<Side::a, kA, kB, kOrderOfA>;
  using OfB = Path<Side::b, kB, kB, kOrderOfB>;
  static constexpr int kSlices = kDepth / kSliceDepth;
  static constexpr bool kPromotes = isNarrowFloat(kB);
  static constexpr int kAhead = kShape.stages - 1;
  // A tuned kernel spreads its copies over the step.
  static constexpr int kSliceThatLoadsB = !kShape.general && kSlices > 2 ? 1 : 0;
  static_assert(kSlices % 2 == 0);

 public:
  // Shared memory is free on entry, and copies into it may still be under way on return.
  GEMMLT_DEVICE static void run(const GemmArguments& gemm, const Span& span, Shared memory,
                                Accumulators& acc) {
    MainLoop loop(gemm, span, memory, currentThread());
    GEMMLT_ROLLED
    for (int loaded = 0; loaded < kAhead; ++loaded) loop.fill(span.steps - loaded);
    loop.prepare();
    waitForStep();
    loop.read(0);
    // It breaks off once, to load the last step. ptxas would turn a branch for that into predicates in every
    // step.
    GEMMLT_ROLLED
    for (int32_t left = span.steps; left > 0;) {
      if (left == kAhead + 1) loop.startLast();
      const int32_t until = left > kAhead + 1 ? kAhead + 1 : 0;
      GEMMLT_ROLLED
      do {
        loop.multiplyStep(left - kAhead, acc);
      } while (--left > until);
    }
  }

 private:
  struct Fragments {
    typename OfA::Reads::Fragment a[Layout::kBlocksM];
    typename OfB::Reads::Fragment b[Layout::kBlocksN];
  };

  GEMMLT_DEVICE MainLoop(const GemmArguments& gemm, const Span& span, Shared memory, uint32_t thread)
      : loaderOfA_(gemm, span, thread),
        loaderOfB_(gemm, span, thread),
        readerOfA_(gemm, thread),
        readerOfB_(gemm, thread),
        lastDepth_(span.lastDepth),
        memory_(memory),
        filled_(memory),
        current_(memory) {}

  GEMMLT_DEVICE Step stepOf(int32_t stepsToLoad) const {
    return {stepsToLoad > 1 ? kDepth : stepsToLoad == 1 ? lastDepth_ : 0, stepsToLoad > 0};
  }

  GEMMLT_DEVICE void prepare() const {
    prepareOf(loaderOfA_, filled_);
    prepareOf(loaderOfB_, filled_);
  }

  GEMMLT_DEVICE void startLast() {
    startLastOf(loaderOfA_, filled_, lastDepth_);
    startLastOf(loaderOfB_, filled_, lastDepth_);
  }

  GEMMLT_DEVICE void finishLoads() const {
    commitCopies();
    finishOf(loaderOfA_, filled_);
    finishOf(loaderOfB_, filled_);
  }

  GEMMLT_DEVICE void fill(int32_t stepsToLoad) {
    prepare();
    if (stepsToLoad == 1) startLast();
    loaderOfA_.start(filled_, stepOf(stepsToLoad));
    loaderOfB_.start(filled_, stepOf(stepsToLoad));
    finishLoads();
    filled_ = filled_ + kStageBytes;
  }

  // From that slice on. nvcc leaves some loops over the slices rolled, whatever it is told.
  template <int kSlice = 0>
  GEMMLT_DEVICE void multiplyStep(int32_t stepsToLoad, Accumulators& acc) {
    constexpr int kNext = (kSlice + 1) % kSlices;
    if constexpr (kNext == 0) {
      finishLoads();
      waitForStep();
      filled_ = current_;
      current_ =
          current_.address == memory_.address + kAhead * kStageBytes ? memory_ : current_ + kStageBytes;
    }
    read(kNext);  // Behind the last step, it is not used.
    if constexpr (kSlice == 0) loaderOfA_.start(filled_, stepOf(stepsToLoad));
    if constexpr (kSlice == kSliceThatLoadsB) loaderOfB_.start(filled_, stepOf(stepsToLoad));
    multiply<(kSlice + 1) * kSliceDepth % kPromotedDepth == 0>(fragments_[kSlice % 2], acc);
    if constexpr (kNext != 0) multiplyStep<kNext>(stepsToLoad, acc);
  }

  GEMMLT_DEVICE void read(int slice) {
    Fragments& fragments = fragments_[slice % 2];
    each<Layout::kBlocksM>([&](int i) { fragments.a[i] = readerOfA_.read(current_, slice, i); });
    each<Layout::kBlocksN>([&](int j) { fragments.b[j] = readerOfB_.read(current_, slice, j); });
  }

  // Down and up in turn, so that each instruction shares an operand with the one before.
  template <bool kEndsBlock>
  GEMMLT_DEVICE void multiply(const Fragments& fragments, Accumulators& acc) {
    each<Layout::kBlocksM * Layout::kBlocksN>([&](int block) {
      const int j = block / Layout::kBlocksM;
      const int i = j % 2 == 0 ? block % Layout::kBlocksM : Layout::kBlocksM - 1 - block % Layout::kBlocksM;
      accumulate<kA, kB>(fragments.a[i], fragments.b[j], kPromotes ? sums_ : acc, i, j);
      if constexpr (kPromotes && kEndsBlock) promote(fragments.a[i], fragments.b[j], sums_, acc, i, j);
    });
  }

  // Behind it the next step has landed, and every warp has read all of the one before.
  GEMMLT_DEVICE static void waitForStep() {
    waitForCopies<kAhead - 1>();
    __syncthreads();
  }

  typename OfA::Loads loaderOfA_;
  typename OfB::Loads loaderOfB_;
  typename OfA::Reads readerOfA_;
  typename OfB::Reads readerOfB_;
  int32_t lastDepth_;
  Shared memory_;
  Shared filled_;   // The stage that loads go to.
  Shared current_;  // The one that is read.
  Fragments fragments_[2] = {};
  Accumulators sums_ = {};  // Those that are not promoted yet.
};

}  // namespace gemmlt::nvidia::multistage
