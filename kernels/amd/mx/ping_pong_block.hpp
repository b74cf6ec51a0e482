// The block layer of the MX tile 256x256x256; see ping_pong.hpp. A step has one stage or two.
//
// A step's scales are read with its first stage. Four of its turns each put a quarter of the next step's into
// LDS, and load that quarter of the step after.
#pragma once

#include "kernels/amd/common/ping_pong.hpp"
#include "kernels/amd/mx/operand.hpp"

namespace gemmlt::amd::mx {

template <Shape kShape>
class PingPongBlock {
  using Layout = AccLayoutOf<kShape>;
  using A = OperandA<kShape>;
  using B = OperandB<kShape>;
  static constexpr int kRows = Layout::kBlocksM / 2;  // Of a quadrant, which is one block wide.
  static_assert(Layout::kBlocksN == 2);
  static constexpr int kSlices = kShape.stageK() / kShape.sliceK();
  static constexpr int kStages = kShape.tileK / kShape.stageK();  // Of a step.
  static constexpr int kStageBytes = kShape.stageBytes();
  using Loads = Fills<A::Reader::kLoads, B::Reader::kLoads, kStages>;

 public:
  GEMMLT_DEVICE PingPongBlock(const Source& a, const Source& b, std::byte* shared, uint32_t thread,
                              typename Layout::Accumulators& acc)
      : a_(a, thread, Layout::firstRowOf(thread / kLanes)),
        b_(b, thread, Layout::firstColumnOf(thread / kLanes)),
        shared_(shared),
        thread_(thread),
        acc_(acc),
        left_(static_cast<int>(a.span.steps)) {}

  GEMMLT_DEVICE void run() {
    start();
    playPingPong(thread_, [&] {
      readB(0, 0);
      GEMMLT_ROLLED
      for (; left_ > 0; --left_) {
        unrolled<kStages>([&]<int kStage> {
          takeTurns<true, 4 * kStage>([&]<int kTurn> { atMemory<kTurn>(); },
                                      [&]<int kTurn> { multiply<kTurn>(); });
          // It is opaque, or the loop would keep the addresses of both stages.
          stage_ = Layout::Wave::opaqueUniform(stage_ ^ kStageBytes);
        });
        scales_ ^= kStageBytes;
      }
    });
    awaitLoadsOnly();  // Those past the end write zeros.
    barrier();
  }

 private:
  // Only the last step can be short of k. It goes first, so that the loop needs few masks.
  GEMMLT_DEVICE void start() {
    barrier();  // Until here, LDS belongs to the previous tile.
    const auto lastOfA = a_.scales.fetchLast();
    const auto lastOfB = b_.scales.fetchLast();
    a_.reader.fetchLast(shared_);
    b_.reader.fetchLast(shared_ + A::kEnd);
    keepMemoryOrder();
    b_.reader.template fetchNext<0, B::Reader::kLoads, kStages == 2>(shared_ + kStageBytes + A::kEnd,
                                                                     kStages * left_ > 1);
    keepMemoryOrder();
    each<2>([&](int half) { a_.scales.fetchNext(half, left_ > 2); });
    each<2>([&](int half) { b_.scales.fetchNext(half, left_ > 2); });
    keepMemoryOrder();
    clear<Layout>(acc_);
    a_.scales.landLast(lastOfA, shared_ + A::kScalesStart);
    b_.scales.landLast(lastOfB, shared_ + B::kScalesStart);
    keepMemoryOrder();
    awaitLoadsOnly<B::Reader::kLoads + 4>();
    awaitLdsOnly();
    barrierOnly();
  }

  template <int kTurn>
  GEMMLT_DEVICE void atMemory() {
    std::byte* const stage = shared_ + stage_;
    std::byte* const other = shared_ + (stage_ ^ kStageBytes);
    const int stagesLeft = kStages * left_ - kTurn / 4;
    if constexpr (kTurn % 4 < 2) {
      constexpr bool kMayBeLast = kStages == 2 && kTurn < 2;
      a_.reader.template fetchNext<Loads::first(kTurn), Loads::end(kTurn), kMayBeLast>(other, stagesLeft > 1);
    } else {
      b_.reader.template fetchNext<Loads::first(kTurn), Loads::end(kTurn)>(stage + A::kEnd, stagesLeft > 2);
    }
    keepMemoryOrder();

    if constexpr (kTurn == 0 || kTurn == 2) {
      each<kRows>([&](int i) {
        wordsOfA_[i] = a_.scales.read(shared_ + scales_ + A::kScalesStart, kTurn / 2 * kRows + i);
      });
    }
    if constexpr (kTurn < 2) wordsOfB_ = b_.scales.read(shared_ + scales_ + B::kScalesStart, kTurn);
    if constexpr (kTurn % 2 == 0) readA(kTurn % 4 / 2);
    if constexpr (kTurn % 4 == 1) readB(1, stage_);
    if constexpr (kTurn % 4 == 3) readB(0, stage_ ^ kStageBytes);
    keepMemoryOrder();

    if constexpr (Loads::hasScales(kTurn)) {
      constexpr int kQuarter = kTurn / kStages;
      const auto pass = [&](auto& operand) {
        operand.scales.land(kQuarter % 2, shared_ + (scales_ ^ kStageBytes) + operand.kScalesStart);
        operand.scales.fetchNext(kQuarter % 2, left_ > 3);
      };
      kQuarter < 2 ? pass(a_) : pass(b_);
    }
    keepMemoryOrder();
    Loads::template await<kTurn>();
  }

  GEMMLT_DEVICE void readA(int half) {
    each<kSlices * kRows>([&](int at) {
      fragmentsA_[at / kRows][at % kRows] = a_.read(shared_ + stage_, half * kRows + at % kRows, at / kRows);
    });
  }

  GEMMLT_DEVICE void readB(int half, uint32_t stage) {
    each<kSlices>([&](int slice) { fragmentsB_[slice][half] = b_.read(shared_ + stage, half, slice); });
  }

  template <int kTurn>
  GEMMLT_DEVICE void multiply() {
    constexpr Quadrant kQuadrant(kTurn);
    if constexpr (kTurn == 0 || kTurn == 2)
      each<kRows>([&](int i) { scalesOfA_[kQuadrant.row * kRows + i] = a_.scales.select(wordsOfA_[i]); });
    if constexpr (kTurn < 2) scalesOfB_[kQuadrant.column] = b_.scales.select(wordsOfB_);
    unrolled<kSlices * kRows>([&]<int kAt> {
      constexpr int kSlice = kAt / kRows;
      constexpr int kByte = kTurn / 4 * kSlices + kSlice;
      constexpr int kI = Quadrant(kTurn).row * kRows + kAt % kRows;
      constexpr int kJ = Quadrant(kTurn).column;
      auto& acc = acc_[kJ * Layout::kBlocksM + kI];
      acc = multiplyScaled<formatOf(kShape.a), formatOf(kShape.b), kByte, kByte>(
          padded(fragmentsA_[kSlice][kAt % kRows]), scalesOfA_[kI], padded(fragmentsB_[kSlice][kJ]),
          scalesOfB_[kJ], acc);
    });
  }

  A a_;
  B b_;
  std::byte* shared_;
  uint32_t thread_;
  typename Layout::Accumulators& acc_;
  int left_;             // Steps, with this one.
  uint32_t stage_ = 0;   // In bytes.
  uint32_t scales_ = 0;  // The stage that has this step's scales.
  Fragment<bitsOf(kShape.a)> fragmentsA_[kSlices][kRows];
  Fragment<bitsOf(kShape.b)> fragmentsB_[kSlices][2];
  typename A::Scales::Words wordsOfA_[kRows];
  typename B::Scales::Words wordsOfB_;
  uint32_t scalesOfA_[2 * kRows];
  uint32_t scalesOfB_[2];
};

}  // namespace gemmlt::amd::mx
