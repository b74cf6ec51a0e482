// Block layer: takes stored weights out of a stage, a piece of K at a time, as wgmma's A in registers.
#pragma once

#include "kernels/common/chunk.hpp"
#include "kernels/nvidia/ptx/widen.cuh"
#include "kernels/nvidia/wgmma/scale_loaders.cuh"

namespace gemmlt::nvidia::wgmma {

// Longer pieces wait for wgmma less often. Two take turns with the registers, so a step has an even number.
inline constexpr int kPieceDepth = lesser(64, kTileK / 2);
inline constexpr int kPieceSlices = greater(1, kPieceDepth / 16);
using Piece = uint32_t[kPieceSlices][4];

// Where a row and the one eight below it lie in the stages, which have the swizzle of a row's length.
class WeightRows {
 public:
  GEMMLT_DEVICE WeightRows(const SharedMemory& shared, uint32_t row, uint32_t byte)
      : first_(shared.a(0) +
               (row * kPitch + (byte ^ row * kPitch / kRowBytes % (kPitch / kChunkBytes) * kChunkBytes))) {}

  GEMMLT_DEVICE void moveTo(uint32_t stage) { current_ = first_ + stage * kStageBytes; }
  GEMMLT_DEVICE Shared at(int row, int chunk) const {
    return Shared{current_.address ^ chunk * kChunkBytes} + row * 8 * kPitch;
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
      : rows_(shared, consumer.row(0), consumer.lane % 4 * 2) {}

  GEMMLT_DEVICE Stored readFirst(uint32_t stage, uint32_t /*step*/) {
    rows_.moveTo(stage);
    return read(0);
  }

  GEMMLT_DEVICE Stored read(int piece) const {
    Stored stored;
    each<4 * kPieceSlices>([&](int i) {
      stored.codes[i / 4][i % 4] =
          loadNarrow<2>(rows_.at(i % 2, piece * kPieceSlices + i / 4) + i / 2 % 2 * 8);
    });
    return stored;
  }

  GEMMLT_DEVICE static void finish(Accumulators& /*acc*/) {}

  GEMMLT_DEVICE static void widen(int /*piece*/, const Stored& stored, Piece& a) {
    each<4 * kPieceSlices>([&](int i) {
      const uint32_t codes = stored.codes[i / 4][i % 4];
      a[i / 4][i % 4] = kWeights == DataType::i8 ? Widen<kType>::int8(codes) : Widen<kType>::e4m3(codes);
    });
  }

 private:
  WeightRows rows_;
};

// What 4-bit weights read in place of decoding a scale, or of a branch on having one. Every consumer writes
// the same tables.
struct WeightTables {
  Shared base;

  static constexpr int kPartBytes = 256;  // It spans the scales of a thread's two rows.
  static_assert(!kShape.hasWeightScales() ||
                (kShape.tableBytes() == 5 * kPartBytes && 9 * kShape.weightScaleBytes() <= kPartBytes));

  // Beside permuted tokens, NVFP4's weights are made this much smaller and its sums as much larger, so that
  // every scale is small and takes one multiplication. The weights stay exact.
  static constexpr float kNvShrinking = kShape.permutesTokens() ? 128 : 1;

  // Where K ends inside a group, its scale might make the padding infinite. These take its place, as they do
  // for int4 with no scales.
  GEMMLT_DEVICE Shared spareScales() const { return base; }
  GEMMLT_DEVICE Shared spareZeroPoints() const { return base + kPartBytes; }
  GEMMLT_DEVICE Shared factorsOfFp4(uint32_t code) const { return base + kPartBytes + code * 4; }

  template <DataType kType>
  GEMMLT_DEVICE void fill(DataType weights, const GemmArguments& launch, const Consumer& consumer) const {
    const uint32_t thread = consumer.thread();
    const uint32_t depthShift = launch.blockScalesA.depthShift;
    const bool hasScales = depthShift != 0;
    const float shrunk = depthShift == depthShiftOf(Scale::mx) ? 1 : 1 / kNvShrinking;
    storeShared(spareScales() + thread * 4 % kPartBytes, hasScales ? 0 : Widen<kType>::kOnes);
    if (weights == DataType::i4) {
      storeShared(spareZeroPoints() + thread * 4, launch.unsignedA ? 0x88888888 : 0);
    } else {
      each<256 / kWarpgroupThreads>([&](int i) {
        const uint32_t code = i * kWarpgroupThreads + thread;
        storeShared(factorsOfFp4(code), Widen<kType>::factorsOfFp4(scaleOfFp4(code, depthShift) * shrunk));
      });
    }
    consumer.sync();
  }
};

// Scales are read anew for every kSpan of K. Beside permuted tokens, each of a row's four threads widens one
// word of a chunk. Otherwise they all read the whole chunk, and each widens one byte of every word, which is
// wgmma's own order of K.
template <DataType kWeights, DataType kType, int kSpan>
class NibbleReader {
  static constexpr bool kInt4 = kWeights == DataType::i4;
  static constexpr bool kPermuted = kShape.permutesTokens();
  static constexpr bool kShrunk = kPermuted && !kInt4 && kSpan == 16;
  static constexpr bool kChecksDepth = kInt4 && kSpan == 32;  // Only then may K end inside a group.
  static constexpr int kOwnSpan =
      kPermuted ? greater(kSpan, 32) : kSpan;                    // Its word of a chunk has one scale.
  static constexpr int kChunks = ceilDiv(kPieceSlices, 2);       // Of a row of a piece.
  static constexpr int kSpans = ceilDiv(kPieceDepth, kOwnSpan);  // Likewise.
  using Widen = nvidia::Widen<kType>;

  struct Group {
    uint32_t scale;
    uint32_t zeroPoint;
  };

 public:
  struct Stored {
    Chunk codes[kPermuted ? 1 : 2 * kChunks];
    Group groups[2][kSpans];
  };

  GEMMLT_DEVICE NibbleReader(const GemmArguments& gemm, const Assignment& tile, const SharedMemory& shared,
                             const Consumer& consumer)
      : tables_{shared.table()},
        rows_(shared, kPermuted ? consumer.row(0) / 16 * 16 + consumer.lane % 16 : consumer.row(0),
              kPermuted ? consumer.lane / 16 * kChunkBytes : 0),
        firstScales_(shared.scales(0) + consumer.row(0) * kShape.weightScaleBytes()),
        lowBitsOfScales_(WeightScaleLines::of(gemm, kWeights, tile, false).lowBitsOf(consumer.row(0))),
        nibble_(consumer.row(0) % 2 * 4),
        selector_(Widen::selectorOf(kWeights, consumer.lane % 4)),
        bias_(Widen::biased(uniform(gemm.unsignedA ? 0 : 8))),
        firstStep_(tile.firstStep),
        depthShift_(kInt4 && kSpan < 128
                        ? uniform(gemm.blockScalesA.data != nullptr ? gemm.blockScalesA.depthShift : 7)
                        : __builtin_ctz(kSpan)),
        scaledDepth_(uniform(gemm.blockScalesA.data != nullptr ? gemm.k : 0)) {
    if (kPermuted && !kInt4) firstScales_ = firstScales_ + (consumer.lane % 4 * 8 >> depthShift_);
    const WeightScaleLines zeroPoints = WeightScaleLines::of(gemm, kWeights, tile, true);
    const uint32_t row = consumer.row(0);
    firstZeroPoints_ = zeroPoints.first == nullptr
                           ? tables_.spareZeroPoints()
                           : shared.scales(0) + (kShape.tileM * kShape.weightScaleBytes() +
                                                 row / 8 * kShape.zeroPointBytes() +
                                                 zeroPoints.lowBitsOf(0) % 4 + row % 8 / 2);
    zeroPointsApart_ = zeroPoints.first == nullptr ? 0 : kShape.scaleBytes();
  }

  GEMMLT_DEVICE Stored readFirst(uint32_t stage, uint32_t step) {
    const uint32_t depth = (firstStep_ + step) * kTileK;
    const uint32_t skew = (lowBitsOfScales_ + (depth >> depthShift_) * kScaleBytes) % kShape.scaleWordBytes();
    rows_.moveTo(stage);
    scales_ = firstScales_ + (stage * kShape.scaleBytes() + skew);
    if (kInt4 && !kChecksDepth && scaledDepth_ == 0) scales_ = tables_.spareScales();
    zeroPoints_ = firstZeroPoints_ + stage * zeroPointsApart_;
    depthLeft_ = scaledDepth_ - static_cast<int32_t>(depth);
    return read(0);
  }

  GEMMLT_DEVICE Stored read(int piece) const {
    Stored stored{};
    if constexpr (kPermuted) {
      loadMatrices(rows_.at(0, piece * kChunks), stored.codes[0].at);
    } else {
      each<2 * kChunks>(
          [&](int i) { stored.codes[i] = loadVector<Chunk>(rows_.at(i % 2, piece * kChunks + i / 2)); });
    }
    if (!startsSpan(piece)) return stored;
    each<2 * kSpans>([&](int i) {
      const int depth = piece * kPieceDepth + i / 2 * kOwnSpan;
      // k is a multiple of 32.
      const uint32_t group = depth >> depthShift_;
      const Shared scales = !kChecksDepth || depth < depthLeft_ ? scales_ : tables_.spareScales();
      Group& read = stored.groups[i % 2][i / 2];
      read.scale =
          loadNarrow<kScaleBytes>(scales + (i % 2 * 8 * kShape.weightScaleBytes() + group * kScaleBytes));
      if constexpr (kInt4)
        read.zeroPoint = loadNarrow<1>(zeroPoints_ + (i % 2 * kShape.zeroPointBytes() + group * 4));
    });
    return stored;
  }

  GEMMLT_DEVICE void widen(int piece, const Stored& stored, Piece& a) {
    if (startsSpan(piece)) {
      each<2 * kSpans>([&](int i) {
        const Group& read = stored.groups[i % 2][i / 2];
        groups_[i % 2][i / 2] = kInt4
                                    ? Group{read.scale, Widen::zeroPointOf(read.zeroPoint >> nibble_, bias_)}
                                    : Group{loadShared(tables_.factorsOfFp4(read.scale)), 0};
      });
    }
    each<4 * kPieceSlices>([&](int i) {
      const int pair = i / 2;
      const Group& group = groups_[i % 2][pair * 8 / kOwnSpan];
      if constexpr (kPermuted) {
        const uint32_t codes = stored.codes[0].at[pair / 4 * 2 + i % 2];
        a[i / 4][i % 4] = kInt4 ? Widen::int4Apart(codes, pair % 4, bias_, group.zeroPoint, group.scale)
                                : Widen::template fp4Apart<kShrunk>(codes, pair % 4, group.scale);
      } else {
        const uint32_t codes = stored.codes[pair / 4 * 2 + i % 2].at[pair % 4];
        a[i / 4][i % 4] = kInt4 ? Widen::int4(codes, selector_, bias_, group.zeroPoint, group.scale)
                                : Widen::fp4(codes, selector_, group.scale);
      }
    });
  }

  GEMMLT_DEVICE static void finish(Accumulators& acc) {
    if constexpr (kShrunk) {
      pin(acc);
      // NOLINTNEXTLINE(bugprone-integer-division): the quotients are indices.
      each<4 * kFragments>([&](int i) { acc[i / 4].v[i % 4] *= WeightTables::kNvShrinking; });
    }
  }

 private:
  static constexpr int kScaleBytes = kInt4 ? 2 : 1;

  GEMMLT_DEVICE static constexpr bool startsSpan(int piece) { return piece * kPieceDepth % kSpan == 0; }

  WeightTables tables_;
  WeightRows rows_;
  Shared firstScales_;
  uint32_t lowBitsOfScales_;
  Shared firstZeroPoints_{};
  uint32_t zeroPointsApart_;
  uint32_t nibble_;
  uint32_t selector_;
  uint32_t bias_;
  uint32_t firstStep_;
  uint32_t depthShift_;
  int32_t scaledDepth_;
  // These are of the step.
  Shared scales_{};
  Shared zeroPoints_{};
  int32_t depthLeft_ = 0;
  Group groups_[2][kSpans]{};
};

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
