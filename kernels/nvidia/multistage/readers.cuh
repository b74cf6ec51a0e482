// Block layer: a warp's reads of shared memory.
//
// A reader is made from (gemm, thread), and has
//   Fragment                   a lane's share of one slice of a block's 16 lines
//   read(stage, slice, block)  which gives one
#pragma once

#include "kernels/nvidia/multistage/scale_loaders.cuh"

namespace gemmlt::nvidia::multistage {

// A's are the four words that multiplyBlock takes, and B's are the two of each half of the columns.
struct Words {
  uint32_t at[4];
};

// ldmatrix reads four squares of 8 lines by 16 bytes. It can transpose only 16-bit elements.
template <class Panel>
class MatrixReader {
  static constexpr int kSliceBytes = 32;

 public:
  using Fragment = Words;

  GEMMLT_DEVICE MatrixReader(const GemmArguments& /*gemm*/, uint32_t thread) {
    const uint32_t square = thread / 8 % 4;
    const uint32_t line =
        firstLineOf<Panel::kSide>(thread) + (Panel::kSide == Side::a ? square % 2 : square / 2) * 8;
    const uint32_t half = Panel::kSide == Side::a ? square / 2 : square % 2;
    place_ = Panel::kAlongK ? Panel::placeOf(line + thread % 8, half * kChunkBytes)
                            : Panel::placeOf(half * 8 + thread % 8, line * 2);
  }

  GEMMLT_DEVICE Words read(Shared stage, int slice, int block) const {
    Words words;
    if constexpr (Panel::kAlongK) {
      loadMatrices(Panel::at(stage, place_, block * kBlockSide, slice * kSliceBytes), words.at);
    } else {
      loadTransposed(Panel::at(stage, place_, slice * kSliceDepth, block * kBlockSide * 2), words.at);
    }
    if constexpr (kShape.input == Input::tf32)
      each<4>([&](int i) { words.at[i] = roundedToTf32(words.at[i]); });
    return words;
  }

 private:
  // Adds half of the last place that counts. Rounding towards zero keeps the largest values finite, and the
  // sum makes a NaN quiet, which may otherwise have its payload only in the bits that are ignored.
  GEMMLT_DEVICE static uint32_t roundedToTf32(uint32_t bits) {
    constexpr uint32_t kSignAndExponent = 0xFF800000;
    return bitCast<uint32_t>(
        __fmaf_rz(bitCast<float>(bits & kSignAndExponent), 0x1p-11F, bitCast<float>(bits)));
  }

  uint32_t place_;
};

// For f32 and f64. A lane reads some of K from each line that it needs.
template <Side kSide>
class LineReader {
  using Staged = Panel<kSide, true>;
  static constexpr bool kFma = kShape.input == Input::f32;
  static constexpr bool kOwnColumns = kFma && kSide == Side::b;
  using Run = std::conditional_t<kFma, float4, double>;

 public:
  // Its lines are eight apart. For FMAs, B's are two neighbours each time.
  struct Fragment {
    Run at[2][kOwnColumns ? 2 : 1];
  };

  GEMMLT_DEVICE LineReader(const GemmArguments& /*gemm*/, uint32_t thread) {
    const uint32_t line = firstLineOf<kSide>(thread) + (kOwnColumns ? thread % 4 * 2 : thread % 32 / 4);
    each<kOwnColumns ? 2 : 1>(
        [&](int i) { places_[i] = Staged::placeOf(line + i, kFma ? 0 : thread % 4 * sizeof(Run)); });
  }

  GEMMLT_DEVICE Fragment read(Shared stage, int slice, int block) const {
    Fragment fragment;
    each<kOwnColumns ? 4 : 2>([&](int i) {
      const Shared from = Staged::at(stage, places_[i / 2], block * kBlockSide + i % 2 * 8,
                                     slice * kSliceDepth * Staged::kBits / 8);
      fragment.at[i % 2][i / 2] = *static_cast<const Run*>(__cvta_shared_to_generic(from.address));
    });
    return fragment;
  }

 private:
  uint32_t places_[kOwnColumns ? 2 : 1];
};

// Weights reach shared memory as they are stored. Each lane widens those that multiplyBlock wants of it.
template <DataType kWeights, DataType kType, bool kShuffled>
class WeightReader {
  using Staged = Panel<Side::a, true>;
  using Widen = Widener<kWeights, kType>;
  static constexpr bool kNibbles = Staged::kBits == 4;
  static constexpr int kSliceBytes = kSliceDepth * Staged::kBits / 8;

 public:
  using Fragment = Words;

  GEMMLT_DEVICE WeightReader(const GemmArguments& gemm, uint32_t thread)
      : row_(firstLineOf<Side::a>(thread) + thread % 32 / 4),
        place_(Staged::placeOf(row_, thread % 4 *
                                         (kShuffled  ? 4
                                          : kNibbles ? 0
                                                     : 2))),
        ownByte_(0x4440 + thread % 4),
        flip_(gemm.unsignedA ? 0 : 8) {}

  GEMMLT_DEVICE Words read(Shared stage, int slice, int block) const {
    Words words;
    each<2>([&](int lower) {
      const int down = block * kBlockSide + lower * 8;
      // A shuffled word serves two slices.
      const Shared codes = Staged::at(stage, place_, down, (kShuffled ? slice / 2 * 2 : slice) * kSliceBytes);
      const uint32_t factors = kNibbles ? loadShared(factorsOf<Widen::kScaleDepth>(
                                              stage, row_ + down, slice * kSliceDepth / Widen::kScaleDepth))
                                        : 0;
      if constexpr (kShuffled) {
        const uint32_t word = loadShared(codes);
        words.at[lower] = Widen::ofShuffled(word, slice % 2 * 2, factors, flip_);
        words.at[lower + 2] = Widen::ofShuffled(word, slice % 2 * 2 + 1, factors, flip_);
      } else if constexpr (kNibbles) {
        const auto both = bitCast<uint2>(loadPair(codes));
        words.at[lower] = Widen::ofNibbles(__byte_perm(both.x, 0, ownByte_), factors, flip_);
        words.at[lower + 2] = Widen::ofNibbles(__byte_perm(both.y, 0, ownByte_), factors, flip_);
      } else {
        words.at[lower] = Widen::ofBytes(loadNarrow<2>(codes));
        words.at[lower + 2] = Widen::ofBytes(loadNarrow<2>(codes + kSliceBytes / 2));
      }
    });
    return words;
  }

 private:
  uint32_t row_;
  uint32_t place_;
  uint32_t ownByte_;  // A selector of __byte_perm.
  uint32_t flip_;
};

// FP8, whose last slice comes with the block scales of the lane's accumulators: those of two rows, or of four
// columns.
template <class Panel>
class ScaledReader {
  static constexpr Side kSide = Panel::kSide;

 public:
  struct Fragment : Words {
    float scales[kSide == Side::a ? 2 : 4];
  };

  GEMMLT_DEVICE ScaledReader(const GemmArguments& gemm, uint32_t thread)
      : words_(gemm, thread),
        line_(firstLineOf<kSide>(thread) + (kSide == Side::a ? thread % 32 / 4 : thread % 4 * 2)) {}

  GEMMLT_DEVICE Fragment read(Shared stage, int slice, int block) const {
    Fragment fragment{words_.read(stage, slice, block), {}};
    if (slice != kDepth / kSliceDepth - 1) return fragment;
    each<2>([&](int half) {
      const Shared from = blockScaleOf<kSide>(stage, line_ + block * kBlockSide + half * 8);
      if constexpr (kSide == Side::a) {
        fragment.scales[half] = bitCast<float>(loadShared(from));
      } else {
        const float2 pair = loadPair(from);
        fragment.scales[2 * half] = pair.x;
        fragment.scales[2 * half + 1] = pair.y;
      }
    });
    return fragment;
  }

 private:
  MatrixReader<Panel> words_;
  uint32_t line_;
};

}  // namespace gemmlt::nvidia::multistage
