// Block layer: fills the stages from operands of any alignment and size, in the layout that TMA would give.
#pragma once

#include "kernels/common/weights.hpp"
#include "kernels/nvidia/ptx/widen.cuh"
#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

// The loader is bound by its instructions, so plain f16 and bf16 have copies of it with no other case in
// them. An interior step lies wholly inside both operands.
enum class Case : uint8_t { plainInterior, plain, gathered, any };

// 64 swizzled rows on their way to shared memory. A thread moves 16 words of them: one word of every fourth
// row, or, where it transposes, every second word of one row, so that a warp always reads neighbours.
class BlockInFlight {
 public:
  // `line` is a row of op(A) or a column of op(B), of `lines`. `matrix` has no pointer array.
  template <Case kCase>
  GEMMLT_DEVICE void load(const MatrixRef<const std::byte>& matrix, DataType type, Major major, int64_t line,
                          int64_t lines, int64_t depth, int64_t k, uint32_t batch) {
    const bool alongK = major == Major::k;
    const int64_t row = alongK ? depth : line;
    const int64_t column = alongK ? line : depth;
    const int64_t rows = (alongK ? k : lines) - row;
    const auto columns =
        static_cast<int>(greater<int64_t>(0, lesser<int64_t>((alongK ? lines : k) - column, kRowBytes)));
    const int64_t first = matrix.indexOf(row, column, batch);
    transposes_ = kInput != Input::half && !alongK;
    widens_ = kInput == Input::half && kCase == Case::any && type == DataType::e4m3;
    if (widens_)
      return read<kCase>(reinterpret_cast<const uint8_t*>(matrix.data) + first, matrix.ld, rows, columns);
    read<kCase>(reinterpret_cast<const Element*>(matrix.data) + first, matrix.ld, rows, columns);
  }

  // A convolution's B.
  GEMMLT_DEVICE void gather(const GemmArguments& gemm, uint32_t column, uint32_t depth) {
    const ConvolutionView& view = gemm.convolution;
    transposes_ = widens_ = false;
    ConvolutionView::Tap taps[kPerWord];
    const Element* sources[kPerWord];
    GEMMLT_UNROLL
    for (int part = 0; part < kPerWord; ++part) {
      const uint32_t row = depth + lane() * kPerWord + part;
      taps[part] = view.tapOf(row);
      sources[part] =
          row < gemm.k ? reinterpret_cast<const Element*>(gemm.b.data) + view.indexOf(taps[part]) : nullptr;
    }
    // Lane i finds the window of the warp's word i.
    const uint32_t myColumn = lesser<uint32_t>(column + warp() + lane() % kWords * kWarps, gemm.n - 1);
    const ConvolutionView::Window mine = view.windowOf(myColumn);
    const int64_t myIndex = view.indexOf(mine);
    GEMMLT_UNROLL
    for (int word = 0; word < kWords; ++word) {
      const ConvolutionView::Window window{0, __shfl_sync(~0U, mine.y, word), __shfl_sync(~0U, mine.x, word)};
      const int64_t index = __shfl_sync(~0U, myIndex, word);
      GEMMLT_UNROLL
      for (int part = 0; part < kPerWord; ++part)
        keep(word, part,
             sources[part] != nullptr && view.inImage(window, taps[part]) ? sources[part][index] : 0);
    }
  }

  // A group's B, whose columns an array of indices picks.
  GEMMLT_DEVICE void gatherTokens(const GemmArguments& gemm, int64_t column, int64_t depth) {
    transposes_ = widens_ = false;
    // Lane i finds the column of the warp's word i.
    const int64_t myColumn = column + warp() + lane() % kWords * kWarps;
    const int32_t mine = myColumn < gemm.n ? gemm.extras.gather().sourceOf(myColumn) : -1;
    const int64_t row = depth + lane() * kPerWord;
    const int64_t rowsLeft = gemm.k - row;
    const int64_t ld = gemm.b.ld;
    const Element* first = reinterpret_cast<const Element*>(gemm.b.data) + row;
    GEMMLT_UNROLL
    for (int word = 0; word < kWords; ++word) {
      const int32_t source = __shfl_sync(~0U, mine, word);
      GEMMLT_UNROLL
      for (int part = 0; part < kPerWord; ++part)
        keep(word, part, source >= 0 && part < rowsLeft ? first[source * ld + part] : 0);
    }
  }

  // A under a gate.
  GEMMLT_DEVICE void gatherPairs(const GemmArguments& gemm, const MatrixRef<const std::byte>& a,
                                 uint32_t batch, int64_t place, int64_t depth) {
    transposes_ = false;
    widens_ = kInput == Input::half && gemm.typeA == DataType::e4m3;
    // A warp's rows are all gate rows or all up rows, so they lie evenly.
    const int64_t mine = place + warp();
    const int64_t first = a.indexOf(depth, rowOfA(gemm, mine), batch);
    const int64_t pitch = a.ld * gemm.gate().step * (kWarps / 2);
    const auto places =
        static_cast<int>(greater<int64_t>(0, lesser<int64_t>(gemm.m - mine, kInstructionRows)));
    int left[kPerWord];
    each<kPerWord>([&](int part) { left[part] = depth + lane() * kPerWord + part < gemm.k ? places : 0; });
    const auto readAs = [&]<class Stored>(Stored) {
      const Stored* element = reinterpret_cast<const Stored*>(a.data) + first + lane() * kPerWord;
      __builtin_assume(__isGlobal(element));
      GEMMLT_UNROLL
      for (int word = 0; word < kWords; ++word, element += pitch) {
        GEMMLT_UNROLL
        for (int part = 0; part < kPerWord; ++part)
          keep(word, part, word * kWarps < left[part] ? element[part] : 0);
      }
    };
    widens_ ? readAs(uint8_t{}) : readAs(Element{});
  }

  // Weights of any format, widened to the type of B.
  template <class Activation, bool kMayBeShuffled>
  GEMMLT_DEVICE static void widen(const GemmArguments& gemm, uint32_t batch, int64_t line, int64_t depth,
                                  Shared block) {
    constexpr int kAtOnce = 8;
    const Weights<Activation, kMayBeShuffled> weights(gemm, batch);
    const int64_t k = depth + lane() * 2;
    GEMMLT_ROLLED
    for (uint32_t first = warp(); first < kInstructionRows; first += kAtOnce / 2 * kWarps) {
      const auto rowOf = [&](int i) { return first + i / 2 * kWarps; };
      typename Weights<Activation, kMayBeShuffled>::Stored stored[kAtOnce];
      each<kAtOnce>([&](int i) {
        stored[i] =
            weights.load(rowOfA(gemm, lesser(line + rowOf(i), gemm.m - 1)), lesser(k + i % 2, gemm.k - 1));
      });
      each<kAtOnce / 2>([&](int word) {
        const auto bitsAt = [&](int i) -> uint32_t {
          return k + i % 2 < gemm.k ? bitCast<uint16_t>(weights.valueOf(stored[i])) : 0;
        };
        storeShared(block + swizzled(rowOf(2 * word), lane() / 4) + lane() % 4 * 4,
                    bitsAt(2 * word) | bitsAt(2 * word + 1) << 16);
      });
    }
  }

  GEMMLT_DEVICE void store(Shared block) const {
    GEMMLT_UNROLL
    for (int word = 0; word < kWords; ++word) {
      const uint32_t row = transposes_ ? threadIdx.x % 64 : warp() + word * kWarps;
      const uint32_t place = transposes_ ? threadIdx.x / 64 + word * 2 : lane();
      storeShared(block + swizzled(row, place / 4) + place % 4 * 4, wordOf(word));
    }
  }

 private:
  using Element = std::conditional_t<kElementBytes == 1, uint8_t,
                                     std::conditional_t<kElementBytes == 2, uint16_t, uint32_t>>;
  static constexpr int kWords = kInstructionRows / kWarps;
  static constexpr int kPerWord = 4 / kElementBytes;
  // Halves are joined only when stored, so that nothing waits for their loads. Bytes would take too many
  // registers.
  static constexpr int kKept = kInput == Input::half ? 2 : 1;

  GEMMLT_DEVICE static uint32_t warp() { return threadIdx.x / 32; }
  GEMMLT_DEVICE static uint32_t lane() { return threadIdx.x % 32; }

  // `rows` and `columns` count what is inside the matrix as stored.
  template <Case kCase, class Stored>
  GEMMLT_DEVICE void read(const Stored* corner, int64_t ld, int64_t rows, int columns) {
    const int row = transposes_ ? threadIdx.x % 64 : lane() * kPerWord;
    const int column = transposes_ ? threadIdx.x / 64 * kPerWord : warp();
    const int columnsPerWord = transposes_ ? 2 * kPerWord : kWarps;
    const Stored* element = corner + row + column * ld;
    // A pointer from an array could point anywhere, for all the compiler knows.
    __builtin_assume(__isGlobal(element));
    int left[kPerWord];
    GEMMLT_UNROLL
    for (int part = 0; part < kPerWord; ++part)
      left[part] = row + (transposes_ ? 0 : part) < rows ? columns - column - (transposes_ ? part : 0) : 0;
    GEMMLT_UNROLL
    for (int word = 0; word < kWords; ++word, element += columnsPerWord * ld) {
      GEMMLT_UNROLL
      for (int part = 0; part < kPerWord; ++part) {
        const bool inside = kCase == Case::plainInterior || word * columnsPerWord < left[part];
        keep(word, part, inside ? element[transposes_ ? part * ld : part] : 0);
      }
    }
  }

  GEMMLT_DEVICE void keep(int word, int part, uint32_t element) {
    uint32_t& kept = kept_[word][part % kKept];
    kept = part < kKept ? element : kept | element << 8 * part;
  }

  GEMMLT_DEVICE uint32_t wordOf(int word) const {
    uint32_t bits = kept_[word][0];
    if constexpr (kInput == Input::tf32)
      asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(bitCast<float>(bits)));
    if constexpr (kInput == Input::half) {
      bits = __byte_perm(bits, kept_[word][kKept - 1], widens_ ? 0x40 : 0x5410);
      if (widens_) bits = Widen<DataType::f16>::e4m3(bits);
    }
    return bits;
  }

  uint32_t kept_[kWords][kKept];
  bool transposes_;
  bool widens_;  // From FP8, beside an f16 operand.
};

class GeneralLoader {
 public:
  GEMMLT_DEVICE GeneralLoader(const GemmArguments& gemm, const Transfers& /*tma*/, const Cluster& /*cluster*/,
                              const Assignment& tile)
      : gemm_(gemm), tile_(tile) {}

  GEMMLT_DEVICE void fill(const SharedMemory& shared, RingPosition ring, uint32_t step) const {
    if constexpr (kShape.convolves) return copy<Case::plain>(shared, ring, step);
    if constexpr (kShape.grouped) {
      if (gemm_.extras.gatheredIndices != nullptr) return copy<Case::gathered>(shared, ring, step);
    }
    if constexpr (kInput == Input::half && !kWidens && !kShape.gated) {
      if (gemm_.typeA == gemm_.typeB && !gemm_.pointerArrays) {
        const bool interior = tile_.row + kShape.tileM <= gemm_.m && tile_.column + kShape.tileN <= gemm_.n &&
                              (int64_t{step} + 1) * kTileK <= gemm_.k;
        if (interior) return copy<Case::plainInterior>(shared, ring, step);
        return copy<Case::plain>(shared, ring, step);
      }
    }
    copy<Case::any>(shared, ring, step);
  }

 private:
  static constexpr bool kWidens = kShape.weightBits != 0;
  static constexpr int kBlocksOfA = kShape.tileM / kInstructionRows;
  static constexpr int kBlocksOfB = kShape.tileN / kInstructionRows;
  static_assert(kShape.tma || kShape.tileN % kInstructionRows == 0);

  GEMMLT_DEVICE MatrixRef<const std::byte> direct(const MatrixRef<const std::byte>& matrix) const {
    return {matrix.baseOf(tile_.batch, gemm_.pointerArrays), matrix.ld, matrix.stride};
  }

  GEMMLT_DEVICE void widen(Shared a, int64_t k) const {
    GEMMLT_ROLLED
    for (int i = 0; i < kBlocksOfA && gemm_.k > 0; ++i) {
      const int64_t line = tile_.row + i * kInstructionRows;
      const auto widenTo = [&]<class Activation>(Activation) {
        const Shared block = a + i * kBlockBytes;
        if (gemm_.shuffledA)
          return BlockInFlight::widen<Activation, true>(gemm_, tile_.batch, line, k, block);
        BlockInFlight::widen<Activation, false>(gemm_, tile_.batch, line, k, block);
      };
      gemm_.typeB == DataType::bf16 ? widenTo(BFloat16{}) : widenTo(Half{});
    }
    if (gemm_.k > 0) return;
    GEMMLT_ROLLED
    for (uint32_t byte = threadIdx.x * 4; byte < kBlocksOfA * kBlockBytes; byte += kWarpgroupThreads * 4)
      storeShared(a + byte, 0);
  }

  GEMMLT_DEVICE void copyScales(Shared to, uint32_t step) const {
    GEMMLT_ROLLED
    for (uint32_t i = threadIdx.x; i < kShape.tileM + kShape.tileN; i += kWarpgroupThreads) {
      const bool ofA = i < kShape.tileM;
      const BlockScales& scales = ofA ? gemm_.blockScalesA : gemm_.blockScalesB;
      const int64_t place = ofA ? tile_.row + i : tile_.column + i - kShape.tileM;
      const bool inside = gemm_.k > 0 && place < (ofA ? gemm_.m : gemm_.n);
      const int64_t line = !inside ? -1 : ofA ? int64_t{rowOfA(gemm_, place)} : columnOfB(gemm_, place);
      const auto* words = reinterpret_cast<const uint32_t*>(scales.data);
      storeShared(to + i * 4, line >= 0 ? words[scales.indexOf(line, step, tile_.batch)] : 0);
    }
  }

  // The loads start before the wait, so registers act as one more stage.
  template <Case kCase>
  GEMMLT_DEVICE void copy(const SharedMemory& shared, RingPosition ring, uint32_t step) const {
    const int64_t k = int64_t{step} * kTileK;
    const MatrixRef<const std::byte> a = kCase != Case::any ? gemm_.a : direct(gemm_.a);
    const MatrixRef<const std::byte> b = kCase != Case::any ? gemm_.b : direct(gemm_.b);
    BlockInFlight blocks[kBlocksOfA + kBlocksOfB];
    GEMMLT_UNROLL
    for (int i = 0; i < kBlocksOfA && !kWidens; ++i) {
      const int64_t row = tile_.row + i * kInstructionRows;
      if constexpr (kShape.gated) {
        blocks[i].gatherPairs(gemm_, a, tile_.batch, row, k);
      } else {
        blocks[i].load<kCase>(a, gemm_.typeA, majorOfA(gemm_), row, gemm_.m, k, gemm_.k, tile_.batch);
      }
    }
    GEMMLT_UNROLL
    for (int i = 0; i < kBlocksOfB; ++i) {
      const int64_t column = tile_.column + i * kInstructionRows;
      if constexpr (kShape.convolves) {
        blocks[kBlocksOfA + i].gather(gemm_, column, k);
      } else if constexpr (kCase == Case::gathered) {
        blocks[kBlocksOfA + i].gatherTokens(gemm_, column, k);
      } else {
        blocks[kBlocksOfA + i].load<kCase>(b, gemm_.typeB, majorOfB(gemm_), column, gemm_.n, k, gemm_.k,
                                           tile_.batch);
      }
    }
    shared.empty(ring.stage).wait(ring.phase ^ 1);
    GEMMLT_UNROLL
    for (int i = kWidens ? kBlocksOfA : 0; i < kBlocksOfA + kBlocksOfB; ++i)
      blocks[i].store(shared.a(ring.stage) + i * kBlockBytes);
    if constexpr (kWidens) widen(shared.a(ring.stage), k);
    if constexpr (kShape.blockScaled()) copyScales(shared.scales(ring.stage), step);
    fenceForAsyncReaders();
    shared.full(ring.stage).arrive();
  }

  const GemmArguments& gemm_;
  Assignment tile_;
};

}  // namespace gemmlt::nvidia::wgmma
