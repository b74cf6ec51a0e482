// The block layer of MX tiles that do not play ping-pong: a workgroup multiplies a span of K steps into one
// tile of accumulators.
//
// While one step is multiplied, `inFlight` more are on their way. Loads complete in order, so a wait for the
// oldest step is a count of the loads that may remain. Registers that wait for a load cannot be moved, so
// each step in flight has its own, and the loop is unrolled once for each. A step is cut into phases, and
// each phase's fragments are read from LDS during the phase before.
#pragma once

#include "kernels/amd/mx/operand.hpp"

namespace gemmlt::amd::mx {

template <Shape kShape>
class Block {
  using Layout = AccLayoutOf<kShape>;
  using Accumulators = typename Layout::Accumulators;
  using A = OperandA<kShape>;
  using B = OperandB<kShape>;
  static constexpr int kSharedBytes = kShape.stages() * kShape.stageBytes();
  static constexpr int kBlocksM = Layout::kBlocksM;
  static constexpr int kBlocksN = Layout::kBlocksN;
  static constexpr int kInFlight = kShape.inFlight;
  static constexpr bool kScalesTravel = kShape.prefetchScale || !kShape.swizzleScale;  // With their step.
  static constexpr int kValueLoads = A::Reader::kLoads + B::Reader::kLoads;
  static constexpr int kLoads = kValueLoads + (kScalesTravel ? A::Scales::kLoads + B::Scales::kLoads : 0);

  // A phase is one slice of k for one band of the wave's blocks. Bands are as tall as 256 registers allow.
  static constexpr int kBandBlocks = [] {
    constexpr int kHeldLoads = kLoads - kValueLoads + 4 * (A::Reader::kWrites + B::Reader::kWrites);
    constexpr int kAddresses = kLoads + 40;
    constexpr int kSpare =
        256 - static_cast<int>(sizeof(Accumulators)) / kWordBytes - kInFlight * kHeldLoads - kAddresses;
    int blocks = kBlocksM;
    while (blocks % 2 == 0 && 2 * (blocks * bitsOf(kShape.a) + kBlocksN * bitsOf(kShape.b)) > kSpare)
      blocks /= 2;
    return blocks;
  }();
  static constexpr int kBands = kBlocksM / kBandBlocks;
  static constexpr int kPhases = kShape.tileK / kShape.sliceK() * kBands;

  struct Fragments {
    Fragment<bitsOf(kShape.a)> a[kBandBlocks];
    Fragment<bitsOf(kShape.b)> b[kBlocksN];
    typename A::Scales::Words scalesA;
    typename B::Scales::Words scalesB;
  };

  // A step on its way.
  template <class ScalesA = typename A::Scales::Held, class ScalesB = typename B::Scales::Held>
  struct Step {
    ScalesA scalesA;
    ScalesB scalesB;
    typename A::Reader::Held a;
    typename B::Reader::Held b;
  };

 public:
  GEMMLT_DEVICE Block(const Source& a, const Source& b, std::byte* shared, uint32_t thread, Accumulators& acc)
      : a_(a, thread, Layout::firstRowOf(thread / kLanes)),
        b_(b, thread, Layout::firstColumnOf(thread / kLanes)),
        shared_(shared),
        acc_(acc),
        left_(static_cast<int>(a.span.steps)) {}

  GEMMLT_DEVICE void run() {
    barrier();  // Until here, LDS belongs to the previous tile.
    // Only the last step can be short of k. It goes first, so that the loop needs no masks.
    const Step<decltype(a_.scales.fetchLast()), decltype(b_.scales.fetchLast())> last{
        a_.scales.fetchLast(), b_.scales.fetchLast(), a_.reader.fetchLast(shared_),
        b_.reader.fetchLast(shared_ + A::kEnd)};
    unrolled<kInFlight>([&]<int kSlot> {
      keepMemoryOrder();
      fetch(flying_[kSlot], (kSlot + 1) * kShape.stageBytes(), kSlot + 1);
    });
    keepMemoryOrder();
    clear<Layout>(acc_);
    land<kInFlight>(last);
    read(held_, 0);
    takeScales(held_, last);

    GEMMLT_ROLLED
    while (left_ >= kInFlight) unrolled<kInFlight>([&]<int kSlot> { runStep<true>(flying_[kSlot]); });
    // More exits from that loop would make the compiler wait for every load in it.
    GEMMLT_ROLLED
    while (kInFlight > 1 && left_ > 0) {
      runStep<false>(flying_[0]);
      unrolled<kInFlight - 1>([&]<int kSlot> { flying_[kSlot] = flying_[kSlot + 1]; });
    }
    awaitLoadsOnly();  // Those past the end write zeros.
    barrier();
  }

 private:
  // `following` arrives during this step's last phase, and then makes room for a new one.
  template <bool kFetches>
  GEMMLT_DEVICE void runStep(Step<>& following) {
    unrolled<kPhases>([&]<int kPhase> {
      constexpr int kNext = (kPhase + 1) % kPhases;
      constexpr int kReads =
          kBandBlocks * A::Values::kReads + (kNext % kBands == 0 ? kBlocksN * B::Values::kReads : 0);
      Fragments next = held_;
      if constexpr (kNext == 0) {
        const uint32_t finished = stage_;
        stage_ = finished + kShape.stageBytes() == kSharedBytes ? 0 : finished + kShape.stageBytes();
        --left_;
        land<kFetches ? kInFlight - 1 : 0>(following);
        if constexpr (kScalesTravel) takeScales(next, following);
        read(next, 0);
        if constexpr (kFetches) fetch(following, finished, kInFlight);
      } else {
        read(next, kNext);
      }
      accumulate<kPhase>();
      if constexpr (!kShape.general)
        interleave<kBandBlocks * kBlocksN, kReads, 0, kNext == 0 && kFetches ? kLoads : 0>();
      keepMemoryOrder();
      if constexpr (kNext == 0 && !kScalesTravel) {
        fetchScales(following, left_ > 1);
        takeScales(next, following);
      }
      held_ = next;
      awaitLdsOnly();  // One wait, instead of one for each fragment.
    });
  }

  // The step that many after the one in `stage_`. Past the end its loads still count, but read no values.
  GEMMLT_DEVICE void fetch(Step<>& step, uint32_t stage, int ahead) {
    if constexpr (kScalesTravel) fetchScales(step, left_ > ahead + 1);
    step.a = a_.reader.fetchNext(shared_ + stage, left_ > ahead);
    step.b = b_.reader.fetchNext(shared_ + stage + A::kEnd, left_ > ahead);
  }

  GEMMLT_DEVICE void fetchScales(Step<>& step, bool more) {
    a_.scales.fetchNext(step.scalesA, more);
    b_.scales.fetchNext(step.scalesB, more);
  }

  // Behind this, the step is in `stage_` for all waves, and they have all read the one before.
  template <int kLaterSteps>
  GEMMLT_DEVICE void land(const auto& step) {
    if constexpr (kShape.directToLds) awaitLoadsOnly<lesser(kLaterSteps * kLoads, 63)>();
    std::byte* stage = shared_ + stage_;
    a_.scales.land(step.scalesA, stage + A::kScalesStart);
    b_.scales.land(step.scalesB, stage + B::kScalesStart);
    a_.reader.land(step.a, stage);
    b_.reader.land(step.b, stage + A::kEnd);
    keepMemoryOrder();
    awaitLdsOnly();
    barrierOnly();
  }

  GEMMLT_DEVICE void takeScales(Fragments& fragments, const auto& step) const {
    fragments.scalesA = a_.scales.take(step.scalesA, shared_ + stage_ + A::kScalesStart);
    fragments.scalesB = b_.scales.take(step.scalesB, shared_ + stage_ + B::kScalesStart);
  }

  GEMMLT_DEVICE void read(Fragments& fragments, int phase) const {
    GEMMLT_UNROLL
    for (int i = 0; i < kBandBlocks; ++i)
      fragments.a[i] = a_.read(shared_ + stage_, phase % kBands * kBandBlocks + i, phase / kBands);
    if (phase % kBands != 0) return;
    GEMMLT_UNROLL
    for (int j = 0; j < kBlocksN; ++j) fragments.b[j] = b_.read(shared_ + stage_, j, phase / kBands);
  }

  template <int kPhase>
  GEMMLT_DEVICE void accumulate() {
    if constexpr (kShape.general) {
      // The formats are constants of the instruction, so each pairing has its own.
      unrolled<kFormats>([&]<int kA> {
        if (a_.format != kA) return;
        unrolled<kFormats>([&]<int kB> {
          if (b_.format == kB) accumulateAs<kPhase, kA, kB>();
        });
      });
    } else {
      accumulateAs<kPhase, formatOf(kShape.a), formatOf(kShape.b)>();
    }
  }

  template <int kPhase, int kFormatA, int kFormatB>
  GEMMLT_DEVICE void accumulateAs() {
    unrolled<kBandBlocks * kBlocksN>([&]<int kProduct> {
      constexpr int kSlice = kPhase / kBands;
      constexpr int kI = kPhase % kBands * kBandBlocks + kProduct % kBandBlocks;
      constexpr int kJ = kProduct / kBandBlocks;
      auto& acc = acc_[kJ * kBlocksM + kI];
      acc = multiplyScaled<kFormatA, kFormatB, A::Scales::byteOf(kI, kSlice), B::Scales::byteOf(kJ, kSlice)>(
          padded(held_.a[kI % kBandBlocks]), held_.scalesA.at[A::Scales::wordOf(kI, kSlice)],
          padded(held_.b[kJ]), held_.scalesB.at[B::Scales::wordOf(kJ, kSlice)], acc);
    });
  }

  A a_;
  B b_;
  std::byte* shared_;
  Accumulators& acc_;
  int left_;            // Steps, with the one in `stage_`.
  uint32_t stage_ = 0;  // In bytes.
  Step<> flying_[kInFlight];
  Fragments held_;
};

}  // namespace gemmlt::amd::mx
