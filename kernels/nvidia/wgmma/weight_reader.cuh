// Block layer: takes stored weights out of a stage, as wgmma's A in registers. They come in pieces, which are
// 32 deep and 64 high, and go through the consumer's blocks before they go on along K.
#pragma once

#include "kernels/nvidia/ptx/widen.cuh"
#include "kernels/nvidia/wgmma/scale_loaders.cuh"

namespace gemmlt::nvidia::wgmma {

inline constexpr int kPieceDepth = 32;
inline constexpr int kPieceSlices = 2;
using Piece = uint32_t[kPieceSlices][4];

// Where a thread's two rows of each block lie in the stages, which have the swizzle of a row's length.
class WeightRows {
 public:
  GEMMLT_DEVICE WeightRows(const SharedMemory& shared, const Consumer& consumer, uint32_t byte)
      : first_(shared.a(0) + (consumer.row(0) * kPitch + byte +
                              consumer.row(0) * kPitch / kRowBytes % (kPitch / kChunkBytes) * kChunkBytes)) {}

  GEMMLT_DEVICE void moveTo(uint32_t stage) { current_ = first_ + stage * kStageBytes; }
  GEMMLT_DEVICE Shared at(int piece, int row, int chunk) const {
    return Shared{current_.address ^ chunk * kChunkBytes} +
           (piece % kBlocks * kInstructionRows + row * 8) * kPitch;
  }

 private:
  static constexpr uint32_t kPitch = kShape.rowBytesOfA();

  Shared first_;
  Shared current_{};
};

template <DataType kWeights, DataType kType>
class ByteReader {
 public:
  struct Stored {
    Piece codes;
  };

  GEMMLT_DEVICE ByteReader(const SharedMemory& shared, const Consumer& consumer)
      : rows_(shared, consumer, consumer.lane % 4 * 2) {}

  GEMMLT_DEVICE Stored readFirst(uint32_t stage, uint32_t /*step*/) {
    rows_.moveTo(stage);
    return read(0);
  }

  GEMMLT_DEVICE Stored read(int piece) const {
    Stored stored;
    each<4 * kPieceSlices>([&](int i) {
      const int slice = piece / kBlocks * kPieceSlices + i / 4;
      stored.codes[i / 4][i % 4] = loadNarrow<2>(rows_.at(piece, i % 2, slice) + i / 2 % 2 * 8);
    });
    return stored;
  }

  GEMMLT_DEVICE static void widen(int /*piece*/, const Stored& stored, Piece& a) {
    each<4 * kPieceSlices>([&](int i) {
      const uint32_t codes = stored.codes[i / 4][i % 4];
      a[i / 4][i % 4] = kWeights == DataType::i8 ? Widen<kType>::int8(codes) : Widen<kType>::e4m3(codes);
    });
  }

 private:
  WeightRows rows_;
};

// The four threads of a row read the same 16 bytes, and each widens one byte of every word. That is the order
// of K that wgmma has, so neither operand needs another. Scales are read anew for every kSpan of K.
template <DataType kWeights, DataType kType, int kSpan>
class NibbleReader {
  static constexpr bool kInt4 = kWeights == DataType::i4;
  static constexpr int kScales = ceilDiv(kPieceDepth, kSpan);  // Of a row of a piece.
  using Widen = nvidia::Widen<kType>;

 public:
  struct Stored {
    struct {
      uint32_t words[4];
    } codes[2];
    uint32_t scales[2][kScales];
    uint32_t zeroPoints[2];
  };

  GEMMLT_DEVICE NibbleReader(const GemmArguments& gemm, const Assignment& tile, const SharedMemory& shared,
                             const Consumer& consumer)
      : shared_(shared),
        rows_(shared, consumer, 0),
        row_(consumer.row(0)),
        selector_(Widen::selectorOf(kWeights, consumer.lane % 4)),
        flip_(gemm.unsignedA ? 0 : 8),
        firstStep_(tile.firstStep),
        depthShift_(kInt4 ? gemm.blockScalesA.depthShift : __builtin_ctz(kSpan)),
        scaledDepth_(gemm.blockScalesA.data != nullptr ? static_cast<int32_t>(gemm.k) : 0),
        hasZeroPoints_(gemm.blockScalesA.zeroPoints),
        lowBitsOfScales_(WeightScaleLines::of(gemm, kWeights, tile, false).lowBitsOf(row_)),
        skewOfZeroPoints_(WeightScaleLines::of(gemm, kWeights, tile, true).lowBitsOf(0) % 4) {}

  GEMMLT_DEVICE Stored readFirst(uint32_t stage, uint32_t step) {
    const uint32_t depth = (firstStep_ + step) * kTileK;
    const uint32_t skew = (lowBitsOfScales_ + (depth >> depthShift_) * kScaleBytes) % 4;
    rows_.moveTo(stage);
    scales_ = shared_.scales(stage) + (row_ * kShape.weightScaleBytes() + skew);
    zeroPoints_ =
        shared_.scales(stage) + (kShape.tileM * kShape.weightScaleBytes() +
                                 row_ / 8 * kShape.zeroPointBytes() + skewOfZeroPoints_ + row_ % 8 / 2);
    depthLeft_ = scaledDepth_ - static_cast<int32_t>(depth);
    return read(0);
  }

  // Past the end of K the stage has stale scales, which might make the zeros there infinite. They count as 0.
  GEMMLT_DEVICE Stored read(int piece) const {
    const int depth = piece / kBlocks * kPieceDepth;
    Stored stored{};
    GEMMLT_UNROLL
    for (int i = 0; i < 2; ++i) {
      const int row = piece % kBlocks * kInstructionRows + i * 8;
      stored.codes[i] =
          loadVector<std::remove_extent_t<decltype(stored.codes)>>(rows_.at(piece, i, piece / kBlocks));
      if (depth % kSpan != 0) continue;
      const uint32_t group = depth >> depthShift_;
      each<kScales>([&](int j) {
        stored.scales[i][j] =
            loadNarrow<kScaleBytes>(scales_ + (row * kShape.weightScaleBytes() + (group + j) * kScaleBytes),
                                    depth < depthLeft_, kInt4 && scaledDepth_ == 0 ? Widen::kOne : 0);
      });
      if constexpr (kInt4) {
        stored.zeroPoints[i] = loadNarrow<1>(zeroPoints_ + (row / 8 * kShape.zeroPointBytes() + group * 4),
                                             hasZeroPoints_, (8 ^ flip_) * 0x11);
      }
    }
    return stored;
  }

  GEMMLT_DEVICE void widen(int piece, const Stored& stored, Piece& a) {
    GEMMLT_UNROLL
    for (int i = 0; i < 2; ++i) {
      Factors& factors = factors_[piece % kBlocks][i];
      if (piece / kBlocks * kPieceDepth % kSpan == 0) {
        each<kScales>([&](int j) {
          factors.scales[j] = kInt4 ? Widen::both(stored.scales[i][j])
                                    : loadShared(shared_.table() + stored.scales[i][j] * 4);
        });
        factors.zeroPoint = Widen::biased((stored.zeroPoints[i] >> row_ % 2 * 4 & 15) ^ flip_);
      }
      each<4>([&](int word) {
        const uint32_t codes = stored.codes[i].words[word];
        const uint32_t scale = factors.scales[word * kScales / 4];
        a[word / 2][word % 2 * 2 + i] =
            kInt4 ? Widen::int4(codes, selector_, Widen::biased(flip_), factors.zeroPoint, scale)
                  : Widen::fp4(codes, selector_, scale);
      });
    }
  }

 private:
  static constexpr int kScaleBytes = kInt4 ? 2 : 1;

  struct Factors {
    uint32_t scales[kScales];
    uint32_t zeroPoint;
  };

  SharedMemory shared_;
  WeightRows rows_;
  uint32_t row_;
  uint32_t selector_;
  uint32_t flip_;
  uint32_t firstStep_;
  uint32_t depthShift_;
  int32_t scaledDepth_;
  bool hasZeroPoints_;
  uint32_t lowBitsOfScales_;
  uint32_t skewOfZeroPoints_;
  // These three are of the step.
  Shared scales_{};
  Shared zeroPoints_{};
  int32_t depthLeft_ = 0;
  Factors factors_[kBlocks][2]{};
};

// Decoding a scale would cost half as much as widening its weights, so each code's factors are looked up.
// Every consumer writes the same table.
GEMMLT_DEVICE void tabulateFp4Scales(uint32_t depthShift, DataType type, const SharedMemory& shared,
                                     const Consumer& consumer) {
  GEMMLT_UNROLL
  for (uint32_t first = 0; first < 256; first += kWarpgroupThreads) {
    const uint32_t code = first + consumer.thread();
    const float scale = scaleOfFp4(code, depthShift);
    storeShared(shared.table() + code * 4, type == DataType::bf16
                                               ? Widen<DataType::bf16>::factorsOfFp4(scale)
                                               : Widen<DataType::f16>::factorsOfFp4(scale));
  }
  consumer.sync();
}

template <DataType kType, class Use>
GEMMLT_DEVICE void withWeightReader(DataType weights, const GemmArguments& gemm, const Assignment& tile,
                                    const SharedMemory& shared, const Consumer& consumer, const Use& use) {
  using enum DataType;
  if constexpr (kShape.weightBits == 8) {
    if (weights == i8) return use(ByteReader<i8, kType>(shared, consumer));
    use(ByteReader<e4m3, kType>(shared, consumer));
  } else if (weights == i4) {
    constexpr int kLong = lesser(kTileK, 128);
    const BlockScales& scales = gemm.blockScalesA;
    if (scales.data == nullptr || (1 << scales.depthShift >= kLong && gemm.k % kLong == 0))
      return use(NibbleReader<i4, kType, kLong>(gemm, tile, shared, consumer));
    use(NibbleReader<i4, kType, 32>(gemm, tile, shared, consumer));
  } else if (gemm.blockScalesA.depthShift == depthShiftOf(Scale::mx)) {
    use(NibbleReader<e2m1, kType, 32>(gemm, tile, shared, consumer));
  } else {
    use(NibbleReader<e2m1, kType, 16>(gemm, tile, shared, consumer));
  }
}

}  // namespace gemmlt::nvidia::wgmma
