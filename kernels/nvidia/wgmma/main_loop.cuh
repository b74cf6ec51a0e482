// Block layer: a consumer's loop over K.
#pragma once

#include "kernels/nvidia/wgmma/promotion.cuh"
#include "kernels/nvidia/wgmma/weight_reader.cuh"
#include "kernels/nvidia/wgmma/weight_repair.cuh"

namespace gemmlt::nvidia::wgmma {

// What a consumer remembers of the ring from tile to tile.
struct RingState {
  RingPosition position;
  uint32_t turn = 0;  // Its parity.
};

class MainLoop {
 public:
  GEMMLT_DEVICE MainLoop(Variant variant, const SharedMemory& shared, const Cluster& cluster,
                         const Consumer& consumer, RingState& state, bool cFollows)
      : variant_(variant),
        shared_(shared),
        consumer_(consumer),
        release_(shared, cluster, consumer),
        ring_(state.position),
        turn_(state.turn),
        cFollows_(cFollows) {}

  // The loop is a few instructions, so one kernel holds a copy for each type, layout and width. Those are the
  // launch's, which every group shares. `gemm` is the group's.
  GEMMLT_DEVICE void run(const GemmArguments& launch, const GemmArguments& gemm, const Assignment& tile,
                         Accumulators& acc) {
    copiedTokens_ = kShape.copiesTokens()
                        ? variant_.shuffled
                        : kShape.gathersTokens() && launch.extras.gatheredIndices != nullptr;
    if constexpr (kShape.pingPong) {
      shared_.turn(consumer_.index).wait(turn_ ^ (consumer_.index == 0 ? 1 : 0));
      turn_ ^= 1;
    }
    pin(acc);
    // A group's last tile seldom has tokens for every consumer.
    if (kShape.grouped && kExchanged && tile.column + consumer_.team() * kConsumerRows >= gemm.n) {
      standBy(tile.steps);
    } else {
      runBetween<kShape.narrowest, kWidth>(kShape.widensInRegisters() ? gemm : launch, tile, acc);
    }
    pin(acc);
  }

 private:
  static constexpr int kSlices = kRowBytes / kSliceBytes;
  // The ring must hold these steps and the one that a waiting consumer has not released. A narrow tile has
  // less to store, and one consumer alone cannot keep the tensor cores busy with it.
  static constexpr int kLag = lesser(kFragments >= 16 ? 3 : 2, kShape.stages - 1);

  // Of wgmma's A and B.
  GEMMLT_DEVICE bool mmaALiesAlongK() const {
    return kOnlyAlongK || (kExchanged ? variant_.majorOfB : variant_.majorOfA) == Major::k;
  }
  GEMMLT_DEVICE bool mmaBLiesAlongK() const {
    return kShape.gated || (kExchanged ? variant_.majorOfA : variant_.majorOfB) == Major::k;
  }

  template <int kLeast, int kMost>
  GEMMLT_DEVICE void runBetween(const GemmArguments& launch, const Assignment& tile, Accumulators& acc) {
    if constexpr (kLeast == kMost) {
      runAt<kLeast>(launch, tile, acc);
    } else {
      constexpr int kMiddle = kLeast + (kMost - kLeast) / 2 / kShape.widthStep() * kShape.widthStep();
      if (tile.width <= kMiddle) return runBetween<kLeast, kMiddle>(launch, tile, acc);
      runBetween<kMiddle + kShape.widthStep(), kMost>(launch, tile, acc);
    }
  }

  template <int kColumns, Input kKind = kInput>
  GEMMLT_DEVICE void runAt(const GemmArguments& launch, const Assignment& tile, Accumulators& acc) {
    if constexpr (kKind == Input::half && kShape.widensInRegisters()) {
      if (variant_.b == DataType::bf16) return runWeights<kColumns, DataType::bf16>(launch, tile, acc);
      runWeights<kColumns, DataType::f16>(launch, tile, acc);
    } else if constexpr (kKind == Input::half) {
      if (variant_.b == DataType::bf16) return runHalf<kColumns, DataType::bf16>(tile.steps, acc);
      runHalf<kColumns, DataType::f16>(tile.steps, acc);
    } else if constexpr (kKind == Input::fp8) {
      if ((kExchanged ? variant_.b : variant_.a) == DataType::e4m3)
        return runFp8<kColumns, DataType::e4m3>(launch, tile, acc);
      runFp8<kColumns, DataType::e5m2>(launch, tile, acc);
    } else if constexpr (kKind == Input::i8) {
      multiply<InstructionAlongK<kColumns, DataType::i8>>(tile.steps, acc);
    } else if (kShape.tma && !kExchanged && !mmaALiesAlongK()) {
      multiplyTransposing<kColumns>(tile.steps, acc);
    } else {
      multiply<InstructionAlongK<kColumns, DataType::f32>>(tile.steps, acc);
    }
  }

  template <int kColumns, DataType kType>
  GEMMLT_DEVICE void runHalf(uint32_t steps, Accumulators& acc) {
    const bool alongK = mmaALiesAlongK();
    if constexpr (!kOnlyAlongK && kColumns == kWidth && kShape.takesWidthAcrossK()) {
      if (!mmaBLiesAlongK()) {
        if (alongK) return multiply<HalfInstruction<kColumns, kType, Major::k, Major::mn>>(steps, acc);
        return multiply<HalfInstruction<kColumns, kType, Major::mn, Major::mn>>(steps, acc);
      }
    }
    if (alongK) return multiply<HalfInstruction<kColumns, kType, Major::k, Major::k>>(steps, acc);
    multiply<HalfInstruction<kColumns, kType, Major::mn, Major::k>>(steps, acc);
  }

  template <int kColumns, DataType kType>
  GEMMLT_DEVICE void runWeights(const GemmArguments& gemm, const Assignment& tile, Accumulators& acc) {
    // Under sliced K a stage always has the same consumer, which therefore sees each of its phases.
    constexpr uint32_t kStride = kShape.slices();
    const uint32_t firstStep = (consumer_.index + kStride - ring_.stage % kStride) % kStride;
    const Widened widened = withWeightReader<kType>(
        variant_, gemm, tile, shared_, consumer_, [&](auto reader) __attribute__((always_inline)) {
          widenAndMultiply<kColumns, kType>(reader, firstStep, tile.steps, acc);
          return reader.result();
        });
    if constexpr (kShape.weightBits == 4) {
      pin(acc);
      WeightRepair(gemm, tile, consumer_).run<kType>(widened, firstStep, acc);
    }
  }

  template <int kColumns, DataType kA>
  GEMMLT_DEVICE void runFp8(const GemmArguments& launch, const Assignment& tile, Accumulators& acc) {
    constexpr int kPart = kShape.instructionColumns(kColumns);
    const auto with = [&]<class Instruction>(Instruction) {
      if (!kShape.blockScaled() && launch.fastAccumulate) return multiply<Instruction>(tile.steps, acc);
      multiplyAndPromote<kColumns, Instruction>(Promotion<kColumns>(shared_, consumer_), tile.steps, acc);
    };
    if ((kExchanged ? variant_.a : variant_.b) == DataType::e4m3)
      return with(InstructionAlongK<kPart, kA, DataType::e4m3>{});
    with(InstructionAlongK<kPart, kA, DataType::e5m2>{});
  }

  // One step's multiplies stay in flight while the next are issued, so each stage is released a step late.
  // Consumers that share a tile take its last kLag steps in turn, so that one stores while the next
  // multiplies, unless C needs those stages.
  template <class Instruction>
  GEMMLT_DEVICE void multiply(uint32_t steps, Accumulators& acc) {
    const bool staggers = kTeams > 1 && steps > kShape.stages && !cFollows_;
    const uint32_t pause = staggers && consumer_.index > 0 ? steps - kLag : steps;
    uint32_t previous = 0;
    GEMMLT_ROLLED
    for (uint32_t step = 0; step < steps; ++step) {
      if (kTeams > 1 && step == pause) shared_.turn(consumer_.index).wait(turn_);
      const typename Instruction::A a(rowsOfA());
      const typename Instruction::B b(shared_.mmaB(ring_.stage));
      waitForStage();
      beginMultiplies();
      GEMMLT_UNROLL
      for (int slice = 0; slice < kSlices; ++slice) {
        GEMMLT_UNROLL
        for (int block = 0; block < kBlocks; ++block)
          Instruction::start(acc + block * kBlockFragments, a.describe(block, slice), b.describe(0, slice));
      }
      commitMultiplies();
      waitForMultiplies<1>();
      if (step > 0) release_(previous);
      previous = ring_.stage;
      ring_.advance();
    }
    passTurn();
    if (staggers) {
      shared_.turn(consumer_.index + 1).arriveIf(consumer_.lane == 0 && consumer_.index + 1 < kTeams);
      turn_ ^= 1;
    }
    waitForMultiplies<0>();
    if (steps > 0) release_(previous);
  }

  // TF32 wgmma cannot read an A that lies across K, but it takes A from registers too.
  template <int kColumns>
  GEMMLT_DEVICE void multiplyTransposing(uint32_t steps, Accumulators& acc) {
    GEMMLT_ROLLED
    for (uint32_t step = 0; step < steps; ++step) {
      const Operand<Major::k> b(shared_.mmaB(ring_.stage));
      waitForStage();
      uint32_t a[kSlices * kBlocks][4];
      GEMMLT_UNROLL
      for (int i = 0; i < 4 * kSlices * kBlocks; ++i) {
        const uint32_t row = consumer_.row(i / 4 % kBlocks * 2 + i % 2);
        const uint32_t k = consumer_.lane % 4 + i / 2 % 2 * 4;
        a[i / 4][i % 4] =
            loadShared(shared_.mmaA(ring_.stage) + row / kTileK * kSquareBytes +
                       swizzled(k, row % kTileK / 4) + row % 4 * 4 + i / 4 / kBlocks * 8 * kRowBytes);
      }
      beginMultiplies();
      GEMMLT_UNROLL
      for (int i = 0; i < kSlices * kBlocks; ++i)
        startFromRegisters<kColumns, DataType::f32>(acc + i % kBlocks * kBlockFragments, a[i],
                                                    b.describe(0, i / kBlocks));
      commitMultiplies();
      waitForMultiplies<0>();
      release_(ring_.stage);
      ring_.advance();
    }
    passTurn();
  }

  // While a piece of the weights is multiplied, the next is widened and the one after that is read. No
  // multiply stays in flight from step to step, or ptxas would keep its registers for the whole kernel.
  template <int kColumns, DataType kType, class Reader>
  GEMMLT_DEVICE void widenAndMultiply(Reader& reader, uint32_t firstStep, uint32_t steps, Accumulators& acc) {
    constexpr int kPieces = kTileK / kPieceDepth;
    constexpr uint32_t kStride = kShape.slices();
    RingPosition end = ring_;
    if constexpr (kShape.slicedK) {
      end.skip(steps);
      ring_.skip(firstStep);
    }
    if (firstStep < steps) waitForStage();
    Piece a;
    const auto first = reader.readFirst(ring_.stage, firstStep);
    auto next = reader.read(1);
    reader.widen(0, first, a);
    GEMMLT_ROLLED
    for (uint32_t step = firstStep; step < steps; step += kStride) {
      const uint32_t stage = ring_.stage;
      const Operand<Major::k> b(shared_.mmaB(stage));
      GEMMLT_UNROLL
      for (int piece = 0; piece < kPieces; ++piece) {
        pin(a);
        beginMultiplies();
        GEMMLT_UNROLL
        for (int i = 0; i < kPieceSlices; ++i)
          startFromRegisters<kColumns, kType>(acc, a[i], b.describeInPanels(piece * kPieceSlices + i));
        commitMultiplies();
        const auto stored = next;
        if (piece + 2 == kPieces) {
          ring_.advance(kStride);
          if (step + kStride < steps) waitForStage();
          next = reader.readFirst(ring_.stage, step + kStride);
        } else {
          next = reader.read((piece + 2) % kPieces);
        }
        waitForMultiplies<1>();
        reader.widen((piece + 1) % kPieces, stored, a);
      }
      pin(a);
      waitForMultiplies<0>();
      release_(stage);
    }
    if constexpr (kShape.slicedK) ring_ = end;
    passTurn();
  }

  // While this consumer promotes, the other one has the tensor cores. To keep that gap short, the next step
  // is made ready before the wait.
  template <int kColumns, class Instruction>
  GEMMLT_DEVICE void multiplyAndPromote(Promotion<kColumns> promotion, uint32_t steps, Accumulators& acc) {
    constexpr int kPart = kShape.instructionColumns(kColumns);
    constexpr int kParts = kColumns / kPart;
    Fragment product[kPart / kFragmentColumns]{};
    typename Instruction::A a(rowsOfA());
    typename Instruction::B b(shared_.mmaB(ring_.stage));
    if (steps > 0) waitForStage();
    promotion.readAhead(ring_.stage);
    GEMMLT_ROLLED
    for (uint32_t step = 0; step < steps; ++step) {
      const uint32_t stage = ring_.stage;
      GEMMLT_UNROLL
      for (int i = 0; i < kBlocks * kParts; ++i) {
        const int block = i / kParts;
        const int left = i % kParts * kPart;
        const bool last = i == kBlocks * kParts - 1;
        pin(product);
        beginMultiplies();
        Instruction::template start<false>(product, a.describe(block, 0),
                                           b.describe(left / kInstructionRows, 0));
        GEMMLT_UNROLL
        for (int slice = 1; slice < kSlices; ++slice)
          Instruction::start(product, a.describe(block, slice), b.describe(left / kInstructionRows, slice));
        commitMultiplies();
        if (left == 0) promotion.prepare(stage, block);
        if (last) {
          ring_.advance();
          a = typename Instruction::A(rowsOfA());
          b = typename Instruction::B(shared_.mmaB(ring_.stage));
          if (step + 1 < steps) waitForStage();
          promotion.readAhead(ring_.stage);
        }
        waitForMultiplies<0>();
        pin(product);
        if (last) release_(stage);
        promotion.add(block, left, product, acc);
      }
    }
    passTurn();
  }

  GEMMLT_DEVICE void standBy(uint32_t steps) {
    GEMMLT_ROLLED
    for (uint32_t step = 0; step < steps; ++step, ring_.advance()) {
      waitForStage();
      release_(ring_.stage);
    }
    passTurn();
  }

  GEMMLT_DEVICE void waitForStage() const {
    shared_.full(ring_.stage).wait(ring_.phase);
    if (copiedTokens_) fenceForAsyncReaders();
  }

  GEMMLT_DEVICE Shared rowsOfA() const {
    return shared_.mmaA(ring_.stage) + consumer_.team() * kBlocks * kBlockBytes;
  }

  GEMMLT_DEVICE void passTurn() const {
    if (kShape.pingPong) shared_.turn(consumer_.index ^ 1).arriveIf(consumer_.lane == 0);
  }

  Variant variant_;
  SharedMemory shared_;
  Consumer consumer_;
  StageRelease release_;
  RingPosition& ring_;
  uint32_t& turn_;
  bool cFollows_;              // In the ring.
  bool copiedTokens_ = false;  // Threads copied them, and could not fence them.
};

}  // namespace gemmlt::nvidia::wgmma
