// The block layer of CDNA's tiles of eight waves; see ping_pong.hpp. A step is one stage.
#pragma once

#include "kernels/amd/common/worker.hpp"
#include "kernels/amd/gemm/pairing.hpp"
#include "kernels/amd/gemm/quadrant_multiplier.hpp"

namespace gemmlt::amd {

template <Shape kShape, class Operands>
class PingPongBlock {
  using ReaderA = decltype(Operands::readerOfA({}, {}, 0, 0));
  using ReaderB = decltype(Operands::readerOfB({}, {}, 0, 0));
  using PanelA = typename ReaderA::Panel;
  using PanelB = typename ReaderB::Panel;
  using Loads = Fills<ReaderA::kLoads, ReaderB::kLoads>;
  static constexpr bool kDirect = kShape.directToLds;
  static constexpr int kStageBytes = PanelA::kBytes + PanelB::kBytes;

 public:
  using Layout = AccLayoutOf<kShape>;
  static constexpr int kSharedBytes = (kDirect ? 2 : 1) * kStageBytes;

  GEMMLT_DEVICE static void multiply(const GemmArguments& arguments, const Span& span, std::byte* shared,
                                     uint32_t thread, typename Layout::Accumulators& acc) {
    PingPongBlock block(arguments, span, shared, thread);
    block.start(span, acc);
    playPingPong(thread, [&] {
      forPairing<kShape>(arguments, span.steps, [&]<int kPairing>(uint32_t steps) {
        // Checkpoints with scales for blocks of 128 rows have E4M3 weights and activations.
        if constexpr (kShape.products == Products::scaled && kPairing == 0) {
          constexpr int kWaveRows = kShape.tileM / kShape.wavesM;
          const bool ofA =
              kFitsScale<kWaveRows> && arguments.blockScalesA.lineShift != 0 &&
              (!kShape.gated || arguments.extras.interleavedGate || arguments.m % kWaveRows == 0);
          const bool ofB =
              kFitsScale<kShape.tileN / kShape.wavesN> && !ofA && arguments.blockScalesB.lineShift != 0;
          block.loop<kPairing, SharedScale::ofA>(ofA ? steps : 0, acc);
          block.loop<kPairing, SharedScale::ofB>(ofB ? steps : 0, acc);
          steps = ofA || ofB ? 0 : steps;
        }
        block.loop<kPairing, SharedScale::none>(steps, acc);
      });
    });
    if constexpr (kDirect) awaitLoadsOnly();  // Those past the end write zeros.
    barrier();
  }

 private:
  template <int kWaveRows>
  static constexpr bool kFitsScale = kScaledDepth % kWaveRows == 0;

  GEMMLT_DEVICE PingPongBlock(const GemmArguments& arguments, const Span& span, std::byte* shared,
                              uint32_t thread)
      : panelA_(shared),
        panelB_(shared + PanelA::kBytes),
        a_(Operands::readerOfA(arguments, span.tile, span.firstK, thread)),
        b_(Operands::readerOfB(arguments, span.tile, span.firstK, thread)),
        viewA_(viewOfA<kShape>(a_, panelA_, thread)),
        viewB_(viewOfB<kShape>(b_, panelB_, thread)) {}

  // Only the last step can be short of k. It goes first, so that the loop needs no masks.
  GEMMLT_DEVICE void start(const Span& span, typename Layout::Accumulators& acc) {
    a_.fetchLast(span.steps - 1, span.lastDepth);
    b_.fetchLast(span.steps - 1, span.lastDepth);
    GEMMLT_UNROLL
    for (auto& block : acc) block = 0;
    barrier();  // Until here, LDS belongs to the previous tile.
    a_.deposit(panelA_);
    b_.deposit(panelB_);
    keepMemoryOrder();
    if constexpr (kDirect) {
      b_.fillNext(panelB_ + kStageBytes, span.steps > 1);
    } else {
      b_.fetchNext(span.steps > 1);
    }
    awaitLdsOnly();
    barrierOnly();
  }

  template <int kPairing, SharedScale kShared>
  GEMMLT_DEVICE void loop(uint32_t steps, typename Layout::Accumulators& acc) {
    if (steps == 0) return;
    QuadrantMultiplier<kShape, PanelA, PanelB, kPairing, kShared> wave(acc);
    wave.readB(viewB_, 0);
    GEMMLT_ROLLED
    for (uint32_t left = steps; left > 0; --left) {
      takeTurns<kDirect>(
          [&]<int kTurn> {
            if constexpr (kDirect) fill<kTurn>(left);
            read<kTurn>(wave);
            keepOrder();
            if constexpr (kDirect) Loads::template await<kTurn>();
            if constexpr (!kDirect) refill<kTurn>(left);
          },
          [&]<int kTurn> { wave.template multiply<kTurn>(); });
    }
    wave.finish();
  }

  template <int kTurn>
  GEMMLT_DEVICE void read(auto& wave) {
    kTurn % 2 == 0 ? wave.readA(viewA_, kTurn / 2) : wave.readB(viewB_, 1 - kTurn / 2);
    if constexpr (kDirect && kTurn == 1) viewB_.aimAt(stage_ ^ kStageBytes);
    if constexpr (kDirect && kTurn == 3) {
      stage_ ^= kStageBytes;
      viewA_.aimAt(stage_);
    }
  }

  template <int kTurn>
  GEMMLT_DEVICE void refill(uint32_t left) {
    if constexpr (kTurn == 0) a_.fetchNext(left > 1);
    if constexpr (kTurn == 2) b_.deposit(panelB_);
    if constexpr (kTurn == 3) {
      a_.deposit(panelA_);
      b_.fetchNext(left > 2);
    }
  }

  template <int kTurn>
  GEMMLT_DEVICE void fill(uint32_t left) {
    if constexpr (kTurn < 2) {
      a_.template fillNext<Loads::first(kTurn), Loads::end(kTurn)>(panelA_ + (stage_ ^ kStageBytes),
                                                                   left > 1);
    } else {
      b_.template fillNext<Loads::first(kTurn), Loads::end(kTurn)>(panelB_ + stage_, left > 2);
    }
    keepMemoryOrder();
  }

  std::byte* panelA_;  // In the first stage.
  std::byte* panelB_;
  ReaderA a_;
  ReaderB b_;
  PanelView<kShape, PanelA> viewA_;
  PanelView<kShape, PanelB> viewB_;
  uint32_t stage_ = 0;  // In bytes.
};

}  // namespace gemmlt::amd
