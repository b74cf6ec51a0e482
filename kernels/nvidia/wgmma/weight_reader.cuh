// Block layer: takes stored weights out of a stage, a piece of K at a time, as wgmma's A in registers.
#pragma once

#include "kernels/common/chunk.hpp"
#include "kernels/nvidia/wgmma/group_reader.cuh"

namespace gemmlt::nvidia::wgmma {

// Longer pieces wait for wgmma less often. Two take turns with the registers, so a step has an even number.
inline constexpr int kPieceDepth = lesser(64, kTileK / 2);
inline constexpr int kPieceSlices = greater(1, kPieceDepth / 16);
using Piece = uint32_t[kPieceSlices][4];

// How a loop's weights differed from their definition.
struct Widened {
  float shrinking = 1;
  bool exact[2]{true, true};  // Apart from that, in each of the thread's rows.
};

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

  GEMMLT_DEVICE static Widened result() { return {}; }

  GEMMLT_DEVICE static void widen(int /*piece*/, const Stored& stored, Piece& a) {
    each<4 * kPieceSlices>([&](int i) {
      const uint32_t codes = stored.codes[i / 4][i % 4];
      a[i / 4][i % 4] = kWeights == DataType::i8 ? Widen<kType>::int8(codes) : Widen<kType>::e4m3(codes);
    });
  }

 private:
  WeightRows rows_;
};

// Groups have at least kDepth weights.
template <class Format, Pairing kPairing, int kDepth>
class NibbleReader {
  using ScaleReader = GroupReader<Format, kDepth>;
  static constexpr bool kOwnWords = kPairing != Pairing::byte;
  static constexpr int kChunks = ceilDiv(kPieceSlices, 2);  // Of a row of a piece.
  // The depth over which the thread's factors stay the same. Beside permuted tokens, its word has one scale.
  static constexpr int kRun = kPairing == Pairing::apart ? greater(kDepth, 32) : kDepth;

 public:
  struct Stored {
    Chunk codes[kOwnWords ? 1 : 2 * kChunks];
    typename ScaleReader::Stored groups;
  };

  GEMMLT_DEVICE NibbleReader(const GemmArguments& gemm, const Assignment& tile, const SharedMemory& shared,
                             const Consumer& consumer)
      : rows_(shared, kOwnWords ? consumer.row(0) / 16 * 16 + consumer.lane % 16 : consumer.row(0),
              kOwnWords ? consumer.lane / 16 % kChunks * kChunkBytes : 0),
        groups_(gemm, tile, shared, consumer),
        format_(gemm, WeightTables{shared.table()}.factorsOfFp4(), consumer.row(0), consumer.lane),
        ownGroup_(kRun > kDepth ? consumer.lane % 4 / 2 : 0) {}

  GEMMLT_DEVICE Stored readFirst(uint32_t stage, uint32_t step) {
    rows_.moveTo(stage);
    groups_.moveTo(stage, step);
    return read(0);
  }

  GEMMLT_DEVICE Stored read(int piece) const {
    Stored stored{};
    if constexpr (kOwnWords) {
      loadMatrices(rows_.at(0, piece * kChunks), stored.codes[0].at);
    } else {
      each<2 * kChunks>(
          [&](int i) { stored.codes[i] = loadVector<Chunk>(rows_.at(i % 2, piece * kChunks + i / 2)); });
    }
    if (piece * kPieceDepth % ScaleReader::kSpan == 0) stored.groups = groups_.read(piece * kPieceDepth);
    return stored;
  }

  GEMMLT_DEVICE void widen(int piece, const Stored& stored, Piece& a) {
    if (piece * kPieceDepth % ScaleReader::kSpan == 0) factors_ = format_.factorsOf(stored.groups.rows);
    each<2 * kPieceSlices>([&](int pair) {
      const int depth = piece * kPieceDepth + pair * 8;
      if (depth % kRun == 0) {
        const auto factors =
            ScaleReader::factorsOf(depth % ScaleReader::kSpan / kDepth + ownGroup_, factors_);
        each<2>([&](int row) { ofRows_[row] = format_.rowOf(factors, row); });
      }
      each<2>([&](int row) {
        const int chunk = pair / 4 * 2 + row;
        const uint32_t word = kOwnWords ? stored.codes[0].at[chunk] : stored.codes[chunk].at[pair % 4];
        a[pair / 2][pair % 2 * 2 + row] = format_.template pair<kPairing>(word, pair % 4, ofRows_[row]);
      });
    });
  }

  GEMMLT_DEVICE Widened result() const {
    return {Format::kShrinking, {format_.wasExact(0), format_.wasExact(1)}};
  }

 private:
  WeightRows rows_;
  ScaleReader groups_;
  Format format_;
  uint32_t ownGroup_;
  typename Format::Factors factors_{};
  typename Format::Row ofRows_[2]{};
};

// It calls `use` with the reader of the launch's weights, and returns what that does.
template <DataType kType, class Use>
GEMMLT_DEVICE Widened withWeightReader(const Variant& variant, const GemmArguments& gemm,
                                       const Assignment& tile, const SharedMemory& shared,
                                       const Consumer& consumer, const Use& use) {
  using enum DataType;
  if constexpr (kShape.weightBits == 8) {
    if (variant.a == i8) return use(ByteReader<i8, kType>(shared, consumer));
    return use(ByteReader<e4m3, kType>(shared, consumer));
  } else {
    constexpr Pairing kPlain = kShape.permutesTokens() ? Pairing::apart : Pairing::byte;
    const auto inOrder = [&]<class Format, int kDepth>() __attribute__((always_inline)) {
      // Shuffled int4 has its nibbles just where permuted tokens want them.
      constexpr bool kAlike = kPlain == Pairing::apart && Format::kScaleBytes == 2;
      if (kAlike || !variant.shuffled)
        return use(NibbleReader<Format, kPlain, kDepth>(gemm, tile, shared, consumer));
      return use(NibbleReader<Format, Pairing::shuffled, kDepth>(gemm, tile, shared, consumer));
    };
    const auto int4 = [&]<class Format>() __attribute__((always_inline)) {
      if (variant.groups == Groups::any ? hasLongGroups(gemm, kTileK) : variant.groups == Groups::onlyLong)
        return inOrder.template operator()<Format, lesser(kTileK, 128)>();
      return inOrder.template operator()<Format, 32>();
    };
    if (variant.a == i4 && variant.zeroPoints) return int4.template operator()<Int4<kType, true>>();
    if (variant.a == i4) return int4.template operator()<Int4<kType, false>>();
    if (gemm.blockScalesA.depthShift == depthShiftOf(Scale::mx))
      return inOrder.template operator()<Fp4<kType, true>, 32>();
    return inOrder.template operator()<Fp4<kType, false>, 16>();
  }
}

}  // namespace gemmlt::nvidia::wgmma
