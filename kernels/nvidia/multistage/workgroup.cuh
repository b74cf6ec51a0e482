// Block layer: the workgroup's shape, the layout of its shared memory, and where its accumulators lie.
#pragma once

#include <type_traits>

#include "kernels/common/grid/layout.hpp"
#include "kernels/nvidia/multistage/instructions.cuh"
#include "kernels/nvidia/multistage/shape.hpp"
#include "kernels/nvidia/ptx/warp.cuh"

namespace gemmlt::nvidia::multistage {

// gemmlt-catalog defines its members from a line of the logic file.
inline constexpr Shape kShape{GEMMLT_SHAPE};
inline constexpr int kThreads = kShape.threads();
inline constexpr int kDepth = kShape.tileK;
inline constexpr int kSliceDepth = kShape.sliceDepth();
inline constexpr int kStageBytes = kShape.stageBytes();
inline constexpr int kOffsetOfScales = kShape.offsetOfScales();
inline constexpr bool kGated = kShape.gating != Gating::none;

enum class Side : uint8_t { a, b };

template <Side kSide>
inline constexpr int kLinesOf = kSide == Side::a ? kShape.tileM : kShape.tileN;

// One operand's part of a stage. Its rows are contiguous in the operand too: they are lines if it lies along
// K, and otherwise depths. The chunks of a row are exchanged, so that any eight rows from a multiple of eight
// have each chunk in other banks.
template <Side kOf, bool kLiesAlongK>
struct Panel {
  static constexpr Side kSide = kOf;
  static constexpr bool kAlongK = kLiesAlongK;
  static constexpr int kLines = kLinesOf<kSide>;
  static constexpr int kBits = kSide == Side::a ? kShape.bitsOfA() : kShape.bitsOfB();
  static constexpr int kRows = kAlongK ? kLines : kDepth;
  static constexpr int kPitch = (kAlongK ? kDepth : kLines) * kBits / 8;
  static constexpr int kOffset = kSide == Side::a ? 0 : kShape.offsetOfB();

  GEMMLT_DEVICE static uint32_t placeOf(uint32_t row, uint32_t byte) {
    constexpr int kSwizzled = lesser(kPitch, kRowBytes);
    const uint32_t chunk = row / (kRowBytes / kSwizzled) % (kSwizzled / kChunkBytes);
    // Half a warp reads two chunks of four rows of f64.
    return row * kPitch +
           (byte ^ (kBits == 64 ? chunk * 2 % (kSwizzled / kChunkBytes) : chunk) * kChunkBytes);
  }

  // A place that lies a multiple of eight rows, and some bytes, on from `place`. The two counts of bytes have
  // no bit in common. A stage starts on a whole row, so the XOR can come behind its address, and needs no
  // register between steps.
  GEMMLT_DEVICE static Shared at(Shared stage, uint32_t place, int rows, int bytes = 0) {
    return Shared{(stage + place).address ^ bytes % kRowBytes} +
           (kOffset + rows * kPitch + bytes / kRowBytes * kRowBytes);
  }
};

// The most accumulators that the fix-up loads at once. A second set of them all would spill.
inline constexpr int kBatchBytes = 256;

template <class Batch>
struct Chunks {
  uint4 at[sizeof(Batch) / kChunkBytes];
};

template <int kWarps>
struct BlockWarp : Warp<kWarps> {
  static constexpr int kStripeBytes = 16;

  GEMMLT_DEVICE static void syncWorkgroup() { __syncthreads(); }

  // These two move a batch of accumulators, 16 bytes at a time, with the lanes side by side.
  template <class Batch>
  GEMMLT_DEVICE void store(Batch* to, const Batch& batch) const {
    const auto chunks = bitCast<Chunks<Batch>>(batch);
    uint4* first = reinterpret_cast<uint4*>(to - this->lane) + this->lane;
    each<sizeof(Batch) / kChunkBytes>([&](int i) { __stcg(first + 32 * i, chunks.at[i]); });
  }

  template <class Batch>
  GEMMLT_DEVICE Batch load(const Batch* from) const {
    // The mask is full, but the compiler cannot tell, and so adds one batch before it loads the next.
    if constexpr (sizeof(Batch) == kBatchBytes) __syncwarp(~blockIdx.y);
    Chunks<Batch> chunks;
    const uint4* first = reinterpret_cast<const uint4*>(from - this->lane) + this->lane;
    each<sizeof(Batch) / kChunkBytes>([&](int i) { chunks.at[i] = __ldcg(first + 32 * i); });
    return bitCast<Batch>(chunks);
  }

  // Warp's own elects a lane, which needs sm_90.
  GEMMLT_DEVICE static void raise(uint32_t* maximum, uint32_t value) {
    if (maximum == nullptr) return;
    value = __reduce_max_sync(~0U, value);
    if (currentThread() % 32 == 0) atomicMax(maximum, value);
  }
};

// A block is two results of multiplyBlock side by side, whatever computes it.
template <class Acc>
struct AccLayout : grid::TileLayout<BlockWarp, Acc, kShape.tileM, kShape.tileN, kShape.warpsM, kShape.warpsN,
                                    kBlockSide, kBlockSide> {
  static constexpr int kValues = AccLayout::kBlocksM * AccLayout::kBlocksN * AccLayout::kLaneValues;

  struct AccChunk {
    static constexpr int kValues = lesser<int>(AccLayout::kValues, kBatchBytes / sizeof(Acc));
    Acc v[kValues];

    GEMMLT_DEVICE void operator+=(const AccChunk& other) {
      each<kValues>([&](int i) { v[i] = multiplyAdd(Acc{1}, other.v[i], v[i]); });
    }
    GEMMLT_DEVICE AccChunk operator-() const {
      AccChunk negated;
      each<kValues>([&](int i) { negated.v[i] = -v[i]; });
      return negated;
    }
  };
  using Accumulators = AccChunk[kValues / AccChunk::kValues];

  GEMMLT_DEVICE static auto& at(auto& acc, int index) {
    return acc[index / AccChunk::kValues].v[index % AccChunk::kValues];
  }
  GEMMLT_DEVICE static auto& valueOf(auto& acc, int i, int j, int value) {
    return at(acc, (j * AccLayout::kBlocksM + i) * AccLayout::kLaneValues + value);
  }
  GEMMLT_DEVICE static void convert(const auto& from, Accumulators& to) {
    each<kValues>([&](int index) { at(to, index) = static_cast<Acc>(at(from, index)); });
  }
  GEMMLT_DEVICE static uint32_t rowOfValue(uint32_t lane, int value) { return lane / 4 + value / 2 % 2 * 8; }
  GEMMLT_DEVICE static uint32_t columnOfLane(uint32_t lane) { return lane % 4 * 2; }
  GEMMLT_DEVICE static int columnOfValue(int value) { return value / 4 * 8 + value % 2; }
};

using Layout = AccLayout<std::conditional_t<kShape.input == Input::i8, int32_t,
                                            std::conditional_t<kShape.input == Input::f64, double, float>>>;
using Accumulators = Layout::Accumulators;

// The first of the lines that a thread's warp multiplies.
template <Side kSide>
GEMMLT_DEVICE uint32_t firstLineOf(uint32_t thread) {
  return kSide == Side::a ? Layout::firstRowOf(thread / 32) : Layout::firstColumnOf(thread / 32);
}

}  // namespace gemmlt::nvidia::multistage
