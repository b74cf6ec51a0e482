// Grid layer: the first step of the unrolled epilogues, which gives a tile's sums their alpha, scales and
// bias.
#pragma once

#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

inline constexpr bool kShifts = kShape.storesUnaligned();

GEMMLT_DEVICE bool isUnrolled(StorePath path) {
  if constexpr (kShape.gated) return true;  // All but the store itself is.
  return kShifts ? path != StorePath::rolled : path == StorePath::tma;
}

// A place along m, and a column.
struct Point {
  Index row;
  Index column;
};

// `down` runs along the tile's height, and `across` along its width.
GEMMLT_DEVICE Point pointOf(const Assignment& tile, uint32_t down, uint32_t across) {
  return {tile.row + (kExchanged ? across : down), tile.column + (kExchanged ? down : across)};
}

template <class Update>
GEMMLT_DEVICE void forEachValue(Values& acc, const Update& update) {
  GEMMLT_UNROLL
  for (int fragment = 0; fragment < kBlockFragments; ++fragment) {
    GEMMLT_UNROLL
    for (int i = 0; i < 4 * kBlocks; ++i)
      update(acc[i / 4 * kBlockFragments + fragment].v[i % 4], i / 4, fragment, i % 4);
  }
}

// The value for accumulator i of a fragment, where each lane holds that of every 32nd column of the width.
GEMMLT_DEVICE Value ofColumn(const Value* values, const Consumer& consumer, int fragment, int i) {
  return __shfl_sync(~0U, values[fragment / 4],
                     static_cast<int>(fragment % 4 * kFragmentColumns + consumer.lane % 4 * 2 + i % 2));
}

// The bias of a thread's two rows in each block. If the operands are exchanged, each lane of a warp holds
// that of every 32nd row of the tile.
struct TileBias {
  static constexpr int kCount = kExchanged ? ceilDiv(kWidth, 32) : 2 * kBlocks;
  Value v[kCount];

  GEMMLT_DEVICE static TileBias load(const GemmArguments& gemm, StorePath path, const Assignment& tile,
                                     const Consumer& consumer) {
    TileBias bias;
    GEMMLT_UNROLL
    for (Value& value : bias.v) value = noBias<Value>();
    if (!isUnrolled(path) || gemm.bias == nullptr) return bias;
    GEMMLT_UNROLL
    for (int i = 0; i < kCount; ++i)
      bias.v[i] = biasOf(gemm, tile.row + (kExchanged ? i * 32 + consumer.lane : consumer.row(i)));
    return bias;
  }

  // It is for accumulator i of a fragment.
  GEMMLT_DEVICE Value of(const Consumer& consumer, int block, int fragment, int i) const {
    if constexpr (!kExchanged) return v[block * 2 + i / 2];
    return ofColumn(v, consumer, fragment, i);
  }
};

// A vector of A's scales runs along the rows of D, and one of B's along its columns.
GEMMLT_DEVICE const Value* scaleAt(const GemmArguments& gemm, const Factor& scale, Point point) {
  return reinterpret_cast<const Value*>(scale.data) +
         rowOfA(gemm, lesser<Index>(point.row, gemm.m - 1)) * scale.rowStep +
         lesser<Index>(point.column, gemm.n - 1) * scale.columnStep;
}

// The scales of a thread's two rows in each block, and that of its lane's first column of the width.
struct TileScales {
  Value rows[2 * kBlocks];
  Value column;

  template <bool kScales = kShape.scalesSums()>
  GEMMLT_DEVICE static TileScales load(const GemmArguments& gemm, const Assignment& tile,
                                       const Consumer& consumer) {
    TileScales scales;
    each<2 * kBlocks>([&](int i) {
      scales.rows[i] = kScales ? at(gemm, !kExchanged, pointOf(tile, consumer.row(i), 0)) : 1;
    });
    scales.column = kScales ? at(gemm, kExchanged, pointOf(tile, 0, consumer.lane)) : 1;
    return scales;
  }

  GEMMLT_DEVICE static Value at(const GemmArguments& gemm, bool ofA, Point point) {
    const Factor& scale = ofA ? gemm.extras.scaleA : gemm.extras.scaleB;
    if (kShape.grouped && scale.data != nullptr && scale.columnStep != 0) {
      const auto column = columnOfB(gemm, lesser<Index>(point.column, gemm.n - 1));
      return column >= 0 ? reinterpret_cast<const Value*>(scale.data)[column] : 1;
    }
    return scale.data != nullptr ? *scaleAt(gemm, scale, point) : 1;
  }
};

// A load after the main loop waits behind all the traffic of other tiles. So these are loaded before it, as
// far as it has the registers to hold them.
struct TileVectors {
  static constexpr bool kEarlyBias = (!kExchanged || kWidth <= 96) && (kShape.tma || !kShape.gated);
  static constexpr bool kEarlyScales = kShape.tma && kShape.scalesSums();

  TileBias bias;
  TileScales scales;

  GEMMLT_DEVICE void loadEarly(const GemmArguments& gemm, StorePath path, const Assignment& tile,
                               const Consumer& consumer) {
    if (kEarlyBias) bias = TileBias::load(gemm, path, tile, consumer);
    if (kEarlyScales) scales = TileScales::load(gemm, tile, consumer);
  }
  GEMMLT_DEVICE void loadLate(const GemmArguments& gemm, StorePath path, const Assignment& tile,
                              const Consumer& consumer) {
    if (!kEarlyBias) bias = TileBias::load(gemm, path, tile, consumer);
  }

  // Brings the rest into L1.
  GEMMLT_DEVICE static void prefetch(const GemmArguments& gemm, const Assignment& tile,
                                     const Consumer& consumer) {
    const Point point = pointOf(tile, 0, consumer.thread() * 2);
    if constexpr (kEarlyScales && kWidth > 32) {
      const Factor& scale = kExchanged ? gemm.extras.scaleA : gemm.extras.scaleB;
      if (kShape.grouped && !kExchanged && gemm.extras.gatheredIndices != nullptr) {
        prefetchToL1(gemm.extras.gatheredIndices + lesser<Index>(point.column, gemm.n - 1));
      } else if ((scale.rowStep | scale.columnStep) != 0) {
        prefetchToL1(scaleAt(gemm, scale, point));
      }
    }
    if (kExchanged && !kEarlyBias && gemm.bias != nullptr && point.row < gemm.m)
      prefetchToL1(gemm.bias + rowOfA(gemm, point.row) * bytesOf(gemm.biasType));
  }
};

template <bool kScales = kShape.scalesSums()>
class TileFactors {
 public:
  GEMMLT_DEVICE TileFactors(const GemmArguments& gemm, const Consumer& consumer, const TileVectors& vectors,
                            bool alphaIsIn = false)
      : gemm_(gemm), consumer_(consumer), vectors_(vectors), alphaIsIn_(alphaIsIn) {}

  GEMMLT_DEVICE void scaleAndAddBias(const Assignment& tile, Values& acc) const {
    const bool scaled = kScales && gemm_.features.hasAny({Feature::scalarScales, Feature::vectorScales});
    if (!scaled && alpha() == 1 && gemm_.bias == nullptr) [[likely]]
      return;
    TileScales scales =
        TileVectors::kEarlyScales ? vectors_.scales : TileScales::load<kScales>(gemm_, tile, consumer_);
    for (Value& row : scales.rows) row = factorOf(!kExchanged, row);
    if (scaled && (kExchanged ? gemm_.extras.scaleA.rowStep : gemm_.extras.scaleB.columnStep) != 0)
      return scaleByColumns(tile, scales, acc);
    const Value column = factorOf(kExchanged, scales.column);
    forEachValue(acc, [&](Value& t, int block, int fragment, int i) {
      t = combine(scales.rows[block * 2 + i / 2] * column, t,
                  vectors_.bias.of(consumer_, block, fragment, i));
    });
  }

 private:
  GEMMLT_DEVICE Value alpha() const { return alphaIsIn_ ? 1 : gemm_.alpha.as<Value>(); }

  // A's scale takes alpha first.
  GEMMLT_DEVICE Value factorOf(bool ofA, Value scale) const { return ofA ? alpha() * scale : scale; }

  // Loads of a thread's own columns would wait for each other, so each lane loads every 32nd instead.
  GEMMLT_DEVICE void scaleByColumns(const Assignment& tile, const TileScales& scales, Values& acc) const {
    Value columns[ceilDiv(kWidth, 32)];
    each<ceilDiv(kWidth, 32)>([&](int i) {
      const Point point = pointOf(tile, 0, i * 32 + consumer_.lane);
      columns[i] = factorOf(kExchanged, i == 0 ? scales.column : TileScales::at(gemm_, kExchanged, point));
    });
    GEMMLT_UNROLL
    for (int i = 0; i < 2 * kBlockFragments; ++i) {
      const Value column = ofColumn(columns, consumer_, i / 2, i);
      GEMMLT_UNROLL
      for (int row = 0; row < 2 * kBlocks; ++row) {
        const int place = row % 2 * 2 + i % 2;
        Value& sum = acc[row / 2 * kBlockFragments + i / 2].v[place];
        sum = combine(scales.rows[row] * column, sum, vectors_.bias.of(consumer_, row / 2, i / 2, place));
      }
    }
  }

  const GemmArguments& gemm_;
  const Consumer& consumer_;
  const TileVectors& vectors_;
  bool alphaIsIn_;  // The sums got it with C.
};

}  // namespace gemmlt::nvidia::wgmma
