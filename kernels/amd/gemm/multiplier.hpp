// One wave's side of the K loop: it reads fragments of two panels from LDS, and multiplies them.
//
// A step is cut into phases. A phase is one slice of k for one band of the wave's blocks, or for half a band.
#pragma once

#include "kernels/amd/gemm/panel_view.hpp"

namespace gemmlt::amd {

// kLoads counts the global loads of a thread in one step.
template <Shape kShape, class PanelA, class PanelB, int kLoads>
class Multiplier {
  using Op = Instruction<kShape.input, kShape.products>;
  using Layout = AccLayoutOf<kShape>;
  using AccFragment = typename Layout::AccFragment;
  static constexpr int kBlocksM = Layout::kBlocksM;
  static constexpr int kBlocksN = Layout::kBlocksN;
  static constexpr bool kScaled = kShape.products == Products::scaled;

  // Fragments of several chunks make a slice most of a step. Were a phase to span all the columns, it would
  // still be using the registers that the next step's fragments need.
  static constexpr int kHalves = Op::kLaneChunks > 1 && kBlocksN % 2 == 0 ? 2 : 1;
  static constexpr int kHalfBlocks = kBlocksN / kHalves;

  // Otherwise bands are as tall as 256 registers allow.
  static constexpr int kBandBlocks = [] {
    if (Op::kLaneChunks > 1) return kBlocksM % 2 == 0 ? kBlocksM / 2 : kBlocksM;
    constexpr int kChunkRegisters = kChunkBytes / kWordBytes;
    constexpr int kTransposed = kShape.directToLds ? 0 : !PanelA::kKContiguous + !PanelB::kKContiguous;
    constexpr bool kUnpacks = kShape.products == Products::boosted && kShape.input == DataType::bf16;
    constexpr int kSpare = 256 - static_cast<int>(sizeof(typename Layout::Accumulators)) / kWordBytes -
                           kLoads * (kChunkRegisters + 1) - 20 - 28 * kTransposed - 8 * kUnpacks;
    int blocks = kBlocksM;
    while (blocks > 2 && blocks % 2 == 0 && 2 * (blocks + kBlocksN) * kChunkRegisters > kSpare) blocks /= 2;
    return blocks;
  }();
  static constexpr int kBands = kBlocksM / kBandBlocks;
  static constexpr int kChunksOfA = Op::kRowsOfA * Op::kLaneChunks;  // For one block.

  // Only those that a phase has yet to use take registers.
  struct Fragments {
    Chunk a[kBlocksM][kChunksOfA];
    Chunk b[kBlocksN][Op::kLaneChunks];
    AccFragment scalesA[kBlocksM];
    float scalesB[kBlocksN];
  };

  // A phase reads the fragments that it is the first of its slice to need.
  struct Phase {
    int firstChunk;
    int top;  // In blocks.
    int left;

    constexpr explicit Phase(int phase)
        : firstChunk(phase / (kBands * kHalves) * Op::kSliceChunks),
          top(phase % kBands * kBandBlocks),
          left(phase / kBands % kHalves * kHalfBlocks) {}
    constexpr int newBlocksOfA() const { return left == 0 ? kBandBlocks : 0; }
    constexpr int newBlocksOfB() const { return top == 0 ? kHalfBlocks : 0; }
  };

 public:
  static constexpr int kPhases = PanelA::kChunks / Op::kSliceChunks * kBands * kHalves;
  static constexpr int kProducts = Op::kParts * kBandBlocks * kHalfBlocks;  // Instructions in a phase.

  static constexpr int readsOf(int phase) {
    return Phase(phase).newBlocksOfA() * (kChunksOfA * PanelA::kChunkReads + kScaled) +
           Phase(phase).newBlocksOfB() * (Op::kLaneChunks * PanelB::kChunkReads + kScaled);
  }

  GEMMLT_DEVICE Multiplier(const PanelView<kShape, PanelA>& a, const PanelView<kShape, PanelB>& b,
                           typename Layout::Accumulators& acc)
      : a_(a), b_(b), acc_(acc) {}

  GEMMLT_DEVICE void aimAt(uint32_t stage) {
    a_.aimAt(stage);
    b_.aimAt(stage);
  }

  // Starts to read for a phase. Until `advance`, the fragments of the phase before can still be multiplied.
  template <int kPhase>
  GEMMLT_DEVICE void read() {
    constexpr Phase kNext(kPhase);
    const int chunks = kNext.firstChunk;
    GEMMLT_UNROLL
    for (int i = kNext.top; i < kNext.top + kNext.newBlocksOfA(); ++i) {
      const int rows = i * kBlock;
      GEMMLT_UNROLL
      for (int c = 0; c < kChunksOfA; ++c) {
        next_.a[i][c] = a_.chunkAt(rows + c % Op::kRowsOfA, chunks + c / Op::kRowsOfA * Op::kChunkStep);
      }
      if constexpr (kScaled) next_.scalesA[i] = a_.template scalesAt<AccFragment>(rows);
    }
    GEMMLT_UNROLL
    for (int j = kNext.left; j < kNext.left + kNext.newBlocksOfB(); ++j) {
      GEMMLT_UNROLL
      for (int c = 0; c < Op::kLaneChunks; ++c) {
        next_.b[j][c] = b_.chunkAt(j * kBlock, chunks + c * Op::kChunkStep);
      }
      if constexpr (kScaled) next_.scalesB[j] = b_.template scalesAt<float>(j * kBlock);
    }
  }

  // It copies value by value, since the compiler may take a copy of the whole through memory.
  template <int kPhase>
  GEMMLT_DEVICE void advance() {
    constexpr Phase kNext(kPhase);
    GEMMLT_UNROLL
    for (int i = kNext.top; i < kNext.top + kNext.newBlocksOfA(); ++i) {
      GEMMLT_UNROLL
      for (int c = 0; c < kChunksOfA; ++c) held_.a[i][c] = next_.a[i][c];
      if constexpr (kScaled) held_.scalesA[i] = next_.scalesA[i];
    }
    GEMMLT_UNROLL
    for (int j = kNext.left; j < kNext.left + kNext.newBlocksOfB(); ++j) {
      GEMMLT_UNROLL
      for (int c = 0; c < Op::kLaneChunks; ++c) held_.b[j][c] = next_.b[j][c];
      if constexpr (kScaled) held_.scalesB[j] = next_.scalesB[j];
    }
  }

  // Instructions [kFirst, kEnd) of a phase.
  template <int kPairing, int kPhase, int kFirst, int kEnd>
  GEMMLT_DEVICE void accumulate() {
    using Paired = Instruction<kShape.input, kShape.products, kPairing>;
    constexpr Phase kNow(kPhase);
    GEMMLT_UNROLL
    for (int product = kFirst; product < kEnd; ++product) {
      const int i = kNow.top + product % kBandBlocks;
      const int j = kNow.left + product / kBandBlocks % kHalfBlocks;
      // Parts are outermost, so that neighbouring instructions are independent.
      const int part = product / (kBandBlocks * kHalfBlocks);
      const bool last = part == Op::kParts - 1;
      AccFragment& acc = acc_[j * kBlocksM + i];
      if constexpr (kScaled) {
        AccFragment& unscaled = unscaled_[product % (kBandBlocks * kHalfBlocks)];
        unscaled = Paired::multiply(held_.a[i], held_.b[j], part, part == 0 ? AccFragment{} : unscaled);
        if (last) acc = __builtin_elementwise_fma(unscaled, held_.scalesA[i] * held_.scalesB[j], acc);
      } else {
        acc = Paired::multiply(held_.a[i], held_.b[j], part, acc);
      }
      // Plain FMAs would sink to the end of the step, and keep all its fragments alive.
      if (last && (kScaled || !Op::kOnMatrixCores)) acc = opaque(acc);
    }
  }

 private:
  PanelView<kShape, PanelA> a_;
  PanelView<kShape, PanelB> b_;
  typename Layout::Accumulators& acc_;
  Fragments held_;
  Fragments next_;
  AccFragment unscaled_[kBandBlocks * kHalfBlocks];
};

}  // namespace gemmlt::amd
