// The block layer of tiles that do not play ping-pong: a workgroup multiplies a range of K steps into one
// tile of accumulators.
//
// Three things overlap. Global loads run a step ahead of LDS, in registers, or else straight into a second
// stage. A step is cut into phases, and each phase's fragments are read from LDS during the phase before. So
// a wave still has a phase to multiply when it passes a barrier, and the matrix cores need not wait for the
// first reads behind it.
#pragma once

#include "kernels/amd/common/worker.hpp"
#include "kernels/amd/gemm/multiplier.hpp"
#include "kernels/amd/gemm/pairing.hpp"

namespace gemmlt::amd {

// Operands gives the two readers; see operands.hpp and readers.hpp.
template <Shape kShape, class Operands>
class Block {
  using ReaderA = decltype(Operands::readerOfA({}, {}, 0, 0));
  using ReaderB = decltype(Operands::readerOfB({}, {}, 0, 0));
  using PanelA = typename ReaderA::Panel;
  using PanelB = typename ReaderB::Panel;
  static constexpr int kLoads = ReaderA::kLoads + ReaderB::kLoads;
  static constexpr int kStageBytes = PanelA::kBytes + PanelB::kBytes;
  using WaveLoop = Multiplier<kShape, PanelA, PanelB, kLoads>;

 public:
  using Layout = AccLayoutOf<kShape>;
  static constexpr int kSharedBytes = kShape.stages * kStageBytes;

  GEMMLT_DEVICE static void multiply(const GemmArguments& arguments, const Span& span, std::byte* shared,
                                     uint32_t thread, typename Layout::Accumulators& acc) {
    Block block(arguments, span, shared, thread, acc);
    block.start(span, acc);
    forPairing<kShape>(arguments, span.steps, [&]<int kPairing>(uint32_t steps) {
      GEMMLT_ROLLED
      for (uint32_t left = steps; left > 0; --left) block.runPhasesFrom<kPairing, 0>(left > 2);
    });
    if constexpr (kShape.directToLds) awaitLoadsOnly();  // Those past the end write zeros.
    barrier();
  }

 private:
  GEMMLT_DEVICE Block(const GemmArguments& arguments, const Span& span, std::byte* shared, uint32_t thread,
                      typename Layout::Accumulators& acc)
      : shared_(shared),
        a_(Operands::readerOfA(arguments, span.tile, span.firstK, thread)),
        b_(Operands::readerOfB(arguments, span.tile, span.firstK, thread)),
        wave_(viewOfA<kShape>(a_, shared, thread), viewOfB<kShape>(b_, shared + PanelA::kBytes, thread),
              acc) {}

  // Only the last step can be short of k. It goes first, so that the loop needs no masks.
  GEMMLT_DEVICE void start(const Span& span, typename Layout::Accumulators& acc) {
    a_.fetchLast(span.steps - 1, span.lastDepth);
    b_.fetchLast(span.steps - 1, span.lastDepth);
    GEMMLT_UNROLL
    for (auto& block : acc) block = 0;
    barrier();  // Until here, LDS belongs to the previous tile.
    if constexpr (kShape.directToLds) {
      fill(shared_ + kStageBytes, span.steps > 1);
      deposit();
    } else {
      refill(a_, shared_, span.steps > 1);
      refill(b_, shared_ + PanelA::kBytes, span.steps > 1);
    }
    barrier();
    wave_.template read<0>();
    wave_.template advance<0>();
    awaitLds();
  }

  template <int kPairing, int kPhase>
  GEMMLT_DEVICE void runPhasesFrom(bool fetches) {
    constexpr int kProducts = WaveLoop::kProducts;
    constexpr int kNext = (kPhase + 1) % WaveLoop::kPhases;
    constexpr int kReads = WaveLoop::readsOf(kNext);
    constexpr bool kEndsStep = kNext == 0;
    if constexpr (kShape.directToLds && kEndsStep) {
      // Behind this barrier, one stage is full and the other has been read.
      awaitLoadsOnly();
      barrierInOrder();
      std::byte* finished = shared_ + stage_;
      changeStage();
      wave_.template read<kNext>();
      fill(finished, fetches);
      accumulate<kPairing, kPhase, 0, kProducts, kReads, 0, kLoads>();
    } else if constexpr (kShape.stages == 2 && !kShape.directToLds) {
      constexpr bool kRefillsA = kPhase == 0;
      constexpr bool kRefillsB = kPhase == (WaveLoop::kPhases - 1) / 2;
      std::byte* other = shared_ + (stage_ ^ kStageBytes);
      if constexpr (!kEndsStep) wave_.template read<kNext>();
      if constexpr (kRefillsA) refill(a_, other, fetches);
      if constexpr (kRefillsB) refill(b_, other + PanelA::kBytes, fetches);
      if constexpr (kEndsStep) {
        barrierInOrder();
        changeStage();
        wave_.template read<kNext>();
      }
      accumulate<kPairing, kPhase, 0, kProducts, kReads,
                 kRefillsA * ReaderA::kWrites + kRefillsB * ReaderB::kWrites,
                 kRefillsA * ReaderA::kLoads + kRefillsB * ReaderB::kLoads>();
    } else if constexpr (kEndsStep) {
      // The only stage can be overwritten once every wave has read its last fragments.
      barrierInOrder();
      deposit();
      accumulate<kPairing, kPhase, 0, kProducts / 2, 0, ReaderA::kWrites + ReaderB::kWrites, 0>();
      barrierInOrder();
      wave_.template read<kNext>();
      a_.fetchNext(fetches);
      b_.fetchNext(fetches);
      accumulate<kPairing, kPhase, kProducts / 2, kProducts, kReads, 0, kLoads>();
    } else {
      wave_.template read<kNext>();
      accumulate<kPairing, kPhase, 0, kProducts, kReads, 0, 0>();
    }
    wave_.template advance<kNext>();
    kShape.directToLds ? awaitLdsOnly() : awaitLds();  // One wait, instead of one for each fragment.
    if constexpr (!kEndsStep) runPhasesFrom<kPairing, kNext>(fetches);
  }

  GEMMLT_DEVICE void changeStage() {
    stage_ ^= kStageBytes;
    wave_.aimAt(stage_);
  }

  GEMMLT_DEVICE static void barrierInOrder() {
    barrier();
    keepOrder();
  }

  template <class Reader>
  GEMMLT_DEVICE static void refill(Reader& reader, std::byte* panel, bool fetches) {
    reader.deposit(panel);
    reader.fetchNext(fetches);
  }

  GEMMLT_DEVICE void deposit() const {
    a_.deposit(shared_);
    b_.deposit(shared_ + PanelA::kBytes);
  }

  GEMMLT_DEVICE void fill(std::byte* stage, bool wanted) {
    a_.fillNext(stage, wanted);
    b_.fillNext(stage + PanelA::kBytes, wanted);
  }

  // Instructions [kFirst, kEnd) of a phase, with the memory instructions just before spread among them.
  template <int kPairing, int kPhase, int kFirst, int kEnd, int kReads, int kWrites, int kLoads>
  GEMMLT_DEVICE void accumulate() {
    wave_.template accumulate<kPairing, kPhase, kFirst, kEnd>();
    if constexpr (Instruction<kShape.input, kShape.products>::kOnMatrixCores && !kShape.general)
      interleave<kEnd - kFirst, kReads, kWrites, kLoads>();
    keepOrder();
  }

  std::byte* shared_;
  ReaderA a_;
  ReaderB b_;
  WaveLoop wave_;
  uint32_t stage_ = 0;  // In bytes.
};

}  // namespace gemmlt::amd
