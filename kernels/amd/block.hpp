// The block layer: a workgroup multiplies a range of K steps into one tile of sums.
//
// Three things overlap. Global loads run a step ahead of LDS, in registers, or else straight into a second
// stage. A step is cut into phases, and each phase's fragments are read from LDS during the phase before. So
// a wave still has a phase to multiply when it passes a barrier, and the matrix cores need not wait for the
// first reads behind it.
#pragma once

#include "kernels/amd/grid.hpp"
#include "kernels/amd/instruction.hpp"

namespace gemmlt::amd {

template <Shape kShape, class Operands>
class Block {
  using ReaderA = typename Operands::ReaderA;
  using ReaderB = typename Operands::ReaderB;
  using Op = Instruction<kShape.input, kShape.xf32>;
  using PanelA = typename ReaderA::Panel;
  using PanelB = typename ReaderB::Panel;
  static constexpr int kBlocksM = kShape.blocksM();
  static constexpr int kBlocksN = kShape.blocksN();
  static constexpr int kStageBytes = PanelA::kBytes + PanelB::kBytes;

 public:
  static constexpr int kSharedBytes = kShape.stages * kStageBytes;
  using Layout = SumLayout<typename Op::Sum, kShape.tileM, kShape.tileN, kShape.wavesM, kShape.wavesN>;
  using Sums = typename Layout::Sums;
  static constexpr DataType kInput = kShape.input;
  static constexpr int kTileK = kShape.tileK;
  static constexpr bool kStreamK = kShape.streamK;

  GEMMLT_DEVICE static void multiply(const GemmArguments& arguments, const Span& span, std::byte* shared,
                                     uint32_t thread, Sums& sums) {
    auto a = Operands::readerOfA(arguments, span.tile, span.firstK, thread);
    auto b = Operands::readerOfB(arguments, span.tile, span.firstK, thread);
    Block(shared, thread, a, b, sums).run(span.steps, span.lastDepth);
  }

 private:
  GEMMLT_DEVICE Block(std::byte* shared, uint32_t thread, ReaderA& a, ReaderB& b, Sums& sums)
      : shared_(shared), a_(a), b_(b), sums_(sums) {
    const uint32_t lane = thread % kWaveSize;
    const uint32_t wave = thread / kWaveSize;
    rowOfA_ = wave % kShape.wavesM * kBlocksM * kBlock + Op::firstRowOfA(lane);
    rowOfB_ = wave / kShape.wavesM * kBlocksN * kBlock + lane % kBlock;
    chunk_ = Op::chunkOf(lane);
  }

  // Only the last step can be short of k. It goes first, so that the loop needs no masks.
  GEMMLT_DEVICE void run(uint32_t steps, uint32_t lastDepth) {
    a_.fetchLast(steps - 1, lastDepth);
    b_.fetchLast(steps - 1, lastDepth);
    GEMMLT_UNROLL
    for (auto& sums : sums_) sums = 0;
    workgroupBarrier();  // Until here, LDS belongs to the previous tile.
    if constexpr (kShape.directToLds) {
      if (steps > 1) fill(shared_ + kStageBytes);
      a_.deposit(shared_);
      b_.deposit(shared_ + PanelA::kBytes);
      aimAt(0);
    } else {
      refill(a_, shared_, steps > 1);
      refill(b_, shared_ + PanelA::kBytes, steps > 1);
    }
    workgroupBarrier();
    read(held_, 0);
    awaitLds();

    if constexpr (kShape.directToLds) {
      // Its loads cannot be switched off, so the last two steps have a loop without them.
      GEMMLT_ROLLED
      for (uint32_t step = 2; step < steps; ++step) runPhasesFrom<0>(true);
      GEMMLT_ROLLED
      for (uint32_t left = lesser(steps, 2U); left > 0; --left) runPhasesFrom<0>(false);
    } else {
      GEMMLT_ROLLED
      for (uint32_t left = steps; left > 0; --left) runPhasesFrom<0>(left > 2);
    }
    workgroupBarrier();
  }

  // A phase is one slice of k for one band of the wave's blocks. Bands are as tall as 256 registers allow.
  static constexpr int kBandBlocks = [] {
    constexpr int kChunkRegisters = kChunkBytes / kWordBytes;
    constexpr int kAddresses = 20 + 28 * (!PanelA::kKContiguous + !PanelB::kKContiguous);
    constexpr int kLoading = (ReaderA::kLoads + ReaderB::kLoads) * (kChunkRegisters + 1);
    constexpr int kSpare = 256 - static_cast<int>(sizeof(Sums)) / kWordBytes - kLoading - kAddresses;
    int blocks = kBlocksM;
    while (blocks > 2 && blocks % 2 == 0 && 2 * (blocks + kBlocksN) * kChunkRegisters > kSpare) blocks /= 2;
    return blocks;
  }();
  static constexpr int kBands = kBlocksM / kBandBlocks;
  static constexpr int kPhases = PanelA::kChunks / Op::kSliceChunks * kBands;
  static constexpr int kProducts = Op::kParts * kBandBlocks * kBlocksN;  // Instructions in a phase.

  struct Fragments {
    Chunk a[kBandBlocks][Op::kRowsOfA];
    Chunk b[kBlocksN];
  };

  template <int kPhase>
  GEMMLT_DEVICE void runPhasesFrom(bool fetches) {
    constexpr int kNext = (kPhase + 1) % kPhases;
    constexpr int kReads = kBandBlocks * Op::kRowsOfA + (kNext % kBands == 0 ? kBlocksN : 0);
    constexpr bool kEndsStep = kNext == 0;
    Fragments next = held_;
    if constexpr (kShape.directToLds && kEndsStep) {
      // Behind this barrier, one stage is full and the other has been read.
      awaitLoadsOnly();
      barrierInOrder();
      aimAt(stage_ ^ kStageBytes);
      read(next, kNext);
      if (fetches) fill(shared_ + stage_);
      stage_ ^= kStageBytes;
      accumulate<kPhase, 0, kProducts, kReads, 0, ReaderA::kLoads + ReaderB::kLoads>();
    } else if constexpr (kShape.stages == 2 && !kShape.directToLds) {
      constexpr bool kRefillsA = kPhase == 0;
      constexpr bool kRefillsB = kPhase == (kPhases - 1) / 2;
      std::byte* other = shared_ + (stage_ ^ kStageBytes);
      if constexpr (!kEndsStep) read(next, kNext);
      if constexpr (kRefillsA) refill(a_, other, fetches);
      if constexpr (kRefillsB) refill(b_, other + PanelA::kBytes, fetches);
      if constexpr (kEndsStep) {
        stage_ ^= kStageBytes;
        barrierInOrder();
        read(next, kNext);
      }
      accumulate<kPhase, 0, kProducts, kReads, kRefillsA * ReaderA::kWrites + kRefillsB * ReaderB::kWrites,
                 kRefillsA * ReaderA::kLoads + kRefillsB * ReaderB::kLoads>();
    } else if constexpr (kEndsStep) {
      // The only stage can be overwritten once every wave has read its last fragments.
      barrierInOrder();
      a_.deposit(shared_);
      b_.deposit(shared_ + PanelA::kBytes);
      accumulate<kPhase, 0, kProducts / 2, 0, ReaderA::kWrites + ReaderB::kWrites, 0>();
      barrierInOrder();
      read(next, kNext);
      a_.fetchNext(fetches);
      b_.fetchNext(fetches);
      accumulate<kPhase, kProducts / 2, kProducts, kReads, 0, ReaderA::kLoads + ReaderB::kLoads>();
    } else {
      read(next, kNext);
      accumulate<kPhase, 0, kProducts, kReads, 0, 0>();
    }
    held_ = next;
    kShape.directToLds ? awaitLdsOnly() : awaitLds();  // One wait, instead of one for each fragment.
    if constexpr (!kEndsStep) runPhasesFrom<kNext>(fetches);
  }

  GEMMLT_DEVICE static void barrierInOrder() {
    workgroupBarrier();
    keepOrder();
  }

  template <class Reader>
  GEMMLT_DEVICE static void refill(Reader& reader, std::byte* panel, bool fetches) {
    reader.deposit(panel);
    reader.fetchNext(fetches);
  }

  GEMMLT_DEVICE void fill(std::byte* stage) {
    a_.fillNext(stage);
    b_.fillNext(stage + PanelA::kBytes);
  }

  // A DirectPanel's fragments lie at fixed distances, so one address for each operand serves a whole step.
  GEMMLT_DEVICE void aimAt(uint32_t stage) {
    aimA_ = opaque(stage + PanelA::offsetOf(rowOfA_, chunk_));
    aimB_ = opaque(stage + PanelB::offsetOf(rowOfB_, chunk_));
  }

  // Without __restrict__, the compiler makes each such read wait for the loads that fill the other stage.
  GEMMLT_DEVICE static Chunk readBesideFills(const std::byte* __restrict__ from) {
    return *reinterpret_cast<const Chunk*>(from);
  }

  template <class Panel>
  GEMMLT_DEVICE Chunk fragmentOf(const std::byte* panel, uint32_t row, int rows, int chunks) const {
    if constexpr (kShape.directToLds) return readBesideFills(panel + Panel::offsetOf(rows, chunks));
    return *reinterpret_cast<const Chunk*>(panel + Panel::offsetOf(row, chunk_, rows, chunks));
  }

  GEMMLT_DEVICE void read(Fragments& fragments, int phase) const {
    const int chunks = phase / kBands * Op::kSliceChunks;
    const int band = phase % kBands;
    const std::byte* panelA = shared_ + (kShape.directToLds ? aimA_ : stage_);
    const std::byte* panelB = shared_ + (kShape.directToLds ? aimB_ : stage_) + PanelA::kBytes;
    GEMMLT_UNROLL
    for (int i = 0; i < kBandBlocks * Op::kRowsOfA; ++i) {
      const int rows = (band * kBandBlocks + i / Op::kRowsOfA) * kBlock + i % Op::kRowsOfA;
      fragments.a[i / Op::kRowsOfA][i % Op::kRowsOfA] = fragmentOf<PanelA>(panelA, rowOfA_, rows, chunks);
    }
    if (band != 0) return;
    GEMMLT_UNROLL
    for (int j = 0; j < kBlocksN; ++j) {
      fragments.b[j] = fragmentOf<PanelB>(panelB, rowOfB_, j * kBlock, chunks);
    }
  }

  // Instructions [kFirst, kEnd) of a phase, with the memory instructions just before spread among them.
  template <int kPhase, int kFirst, int kEnd, int kReads, int kWrites, int kLoads>
  GEMMLT_DEVICE void accumulate() {
    GEMMLT_UNROLL
    for (int product = kFirst; product < kEnd; ++product) {
      const int i = product % kBandBlocks;
      const int j = product / kBandBlocks % kBlocksN;
      const int part = product / (kBandBlocks * kBlocksN);  // Outermost, so that neighbours are independent.
      auto& sums = sums_[j * kBlocksM + kPhase % kBands * kBandBlocks + i];
      sums = Op::multiply(held_.a[i], held_.b[j], part, sums);
      // Plain FMAs would sink to the end of the step, and keep all its fragments alive.
      if (!Op::kOnMatrixCores && part == Op::kParts - 1) sums = opaque(sums);
    }
    if constexpr (Op::kOnMatrixCores && !kShape.general) interleave<kEnd - kFirst, kReads, kWrites, kLoads>();
    keepOrder();
  }

  // Reads go early, since the next phase waits for them. Writes and loads share the remaining gaps.
  template <int kMatrix, int kReads, int kWrites, int kLoads>
  GEMMLT_DEVICE static void interleave() {
    constexpr int kReadGaps = lesser(kReads, kMatrix / 2);
    constexpr int kMoveGaps = lesser(kLoads > 0 ? kLoads : kWrites, kMatrix - kReadGaps);
    if constexpr (kReadGaps > 0) {
      GEMMLT_UNROLL
      for (int gap = 0; gap < kReadGaps; ++gap) {
        issue<Unit::ldsRead, ceilDiv(kReads, kReadGaps)>();
        issue<Unit::matrix, 1>();
      }
    }
    if constexpr (kMoveGaps > 0) {
      GEMMLT_UNROLL
      for (int gap = 0; gap < kMoveGaps; ++gap) {
        issue<Unit::ldsWrite, ceilDiv(kWrites, kMoveGaps)>();
        issue<Unit::globalLoad, ceilDiv(kLoads, kMoveGaps)>();
        issue<Unit::matrix, (kMatrix - kReadGaps) / kMoveGaps>();
      }
    }
  }

  std::byte* shared_;
  ReaderA& a_;
  ReaderB& b_;
  Sums& sums_;
  uint32_t rowOfA_;
  uint32_t rowOfB_;
  uint32_t chunk_;
  uint32_t stage_ = 0;  // In bytes.
  uint32_t aimA_;       // With directToLds: the stage, and this lane's place in a panel.
  uint32_t aimB_;
  Fragments held_;
};

}  // namespace gemmlt::amd
