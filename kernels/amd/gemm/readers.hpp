// How an operand is addressed: readers carry its K steps from global memory, through registers, to a Panel.
//
// The block layer takes any type with
//   Panel, kLoads, kWrites    the layout it fills, and a thread's instructions for one step
//   fetchLast(step, depth)    loads the first `depth` values of k in that step, and zeros for the rest
//   fetchNext(wanted)         loads steps 0, 1, ... in turn, all whole; touches no memory unless `wanted`
//   deposit(panel)            writes what was last loaded
// Emulated f32 calls visitPieces(panel, visit) instead of deposit, and gets what Panel::put would.
// With directToLds, it calls fillNext instead of fetchNext; see direct_reader.hpp.
// Rows past the operand's edge may be given any value, since their products are not stored.
#pragma once

#include "kernels/amd/gemm/panel.hpp"
#include "kernels/amd/gemm/window.hpp"

namespace gemmlt::amd {

// Loads chunks through a buffer that ends with the last element wanted, so that the hardware's range check
// gives zeros for the lines past the matrix. Across K, the buffer's base moves with the step, which keeps
// offsets small. Lines must start and end on a word.
template <class Panel, int kLoads>
class ChunkLoader {
 public:
  GEMMLT_DEVICE explicit ChunkLoader(const Window& window) : window_(window) {}

  GEMMLT_DEVICE void fetchLast(uint32_t step, uint32_t depth) {
    fetch(window_.data + uint64_t{step} * stepBytes(), depth == 0 ? 0 : window_.bytesTo(depth), 0);
    wholeBytes_ =
        Panel::kKContiguous ? window_.bytesOfSteps(step, Panel::kDepth) : window_.bytesTo(Panel::kDepth);
  }

  GEMMLT_DEVICE void fetchNext(bool wanted) {
    if constexpr (Panel::kKContiguous) along_ += stepBytes();
    fetch(window_.data, wanted ? wholeBytes_ : 0, Panel::kKContiguous ? along_ : 0);
    if constexpr (!Panel::kKContiguous) window_.data += stepBytes();
  }

 protected:
  uint32_t offsets_[kLoads];
  Chunk held_[kLoads];

 private:
  GEMMLT_DEVICE uint32_t stepBytes() const { return window_.stepBytes(Panel::kDepth); }

  GEMMLT_DEVICE void fetch(const std::byte* base, uint32_t bytes, uint32_t scalarOffset) {
    const auto buffer = bufferOf(base, bytes);
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i)
      held_[i] = __builtin_amdgcn_raw_buffer_load_b128(buffer, offsets_[i], scalarOffset, 0);
  }

  Window window_;
  uint32_t wholeBytes_;
  uint32_t along_ = -stepBytes();  // Where the step fetched last starts in each row.
};

// Of words that start at byte `start` of a row, those from byte `end` on become zero.
template <class Words>
GEMMLT_DEVICE Words clearedFrom(uint32_t end, uint32_t start, Words words) {
  GEMMLT_UNROLL
  for (uint32_t i = 0; i < sizeof(Words) / kWordBytes; ++i)
    words[i] = start + i * kWordBytes < end ? words[i] : 0;
  return words;
}

template <class Panel, int kThreads>
inline constexpr int kChunksPerThread = ceilDiv(Panel::kRows * Panel::kChunks, kThreads);

// For an operand whose k is contiguous: chunks go to LDS as they are.
template <class PanelType, int kThreads>
class CopyingReader : public ChunkLoader<PanelType, kChunksPerThread<PanelType, kThreads>> {
 public:
  using Panel = PanelType;
  static constexpr int kLoads = kChunksPerThread<Panel, kThreads>;
  static constexpr int kWrites = kLoads * Panel::kPutWrites;

  // Neighbouring threads take neighbouring chunks, which in a pre-swizzled operand belong to different rows.
  GEMMLT_DEVICE CopyingReader(const Window& window, uint32_t thread, const GatheredRows& gathered = {})
      : ChunkLoader<Panel, kLoads>(window) {
    constexpr int kTogether = lesser(kRowsAtOnce & -kRowsAtOnce, kBundleRows);
    row_ = window.swizzled ? thread / (kTogether * Panel::kChunks) * kTogether + thread % kTogether
                           : thread / Panel::kChunks;
    chunk_ = (window.swizzled ? thread / kTogether : thread) % Panel::kChunks;
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      const int odd = i * kRowsAtOnce % kBundleRows;
      const uint32_t offset =
          window.offsetOf(row_ + odd, chunk_ * kChunkBytes) + window.offsetOf(i * kRowsAtOnce - odd, 0);
      // The offset of a row past the matrix might wrap round into the buffer.
      this->offsets_[i] = row_ + i * kRowsAtOnce < window.rows ? offset : kOutsideBuffer;
    }
    if (gathered.gather.indices == nullptr) return;
    each<kLoads>([&](int i) {
      this->offsets_[i] = gathered.offsetOf(window, row_ + i * kRowsAtOnce, chunk_ * kChunkBytes);
    });
  }

  // The range check ends only the last row at `depth`. In the others, what follows is cleared here.
  GEMMLT_DEVICE void fetchLast(uint32_t step, uint32_t depth) {
    ChunkLoader<Panel, kLoads>::fetchLast(step, depth);
    GEMMLT_UNROLL
    for (Chunk& chunk : this->held_)
      chunk = clearedFrom(depth * Panel::kElementBytes, chunk_ * kChunkBytes, chunk);
  }

  GEMMLT_DEVICE void deposit(std::byte* panel) const {
    visitPieces(panel, [](std::byte* to, Chunk piece) { Panel::put(to, piece); });
  }

  GEMMLT_DEVICE void visitPieces(std::byte* panel, const auto& visit) const {
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      if ((i + 1) * kRowsAtOnce > Panel::kRows && row_ + i * kRowsAtOnce >= Panel::kRows) break;
      // The constant is added to the pointer, or the compiler works out a second address for it.
      const int odd = i * kRowsAtOnce % 8;
      std::byte* first = panel + Panel::offsetOfElement(row_, chunk_ * Panel::kChunkElements, odd);
      visit(first + (i * kRowsAtOnce - odd) * kChunkBytes, this->held_[i]);
    }
  }

 private:
  static constexpr int kRowsAtOnce = kThreads / Panel::kChunks;
  static_assert(kThreads % Panel::kChunks == 0);

  uint32_t row_;
  uint32_t chunk_;
};

// A patch is one chunk of rows by a few k: as many as gives every thread a patch, from a word to a chunk.
template <class Panel, int kThreads>
struct Patches {
  static constexpr int kDepth = [] {
    int depth = Panel::kChunkElements;
    while (depth * Panel::kElementBytes > kWordBytes && kChunksPerThread<Panel, kThreads> % depth != 0)
      depth /= 2;
    return depth;
  }();
  static constexpr int kAcross = Panel::kRows / Panel::kChunkElements;
  static constexpr int kCount = kAcross * Panel::kDepth / kDepth;
  static constexpr int kPerThread = ceilDiv(kCount, kThreads);
  static constexpr int kLoads = kPerThread * kDepth;
};

// For an operand whose rows are contiguous: each thread transposes patches in its registers.
template <class PanelType, int kThreads>
class TransposingReader : public ChunkLoader<PanelType, Patches<PanelType, kThreads>::kLoads> {
  using Patch = Patches<PanelType, kThreads>;

 public:
  using Panel = PanelType;
  static constexpr int kLoads = Patch::kLoads;
  static constexpr int kWrites = Patch::kPerThread * Panel::kChunkElements * Panel::kPutWrites;

  GEMMLT_DEVICE TransposingReader(const Window& window, uint32_t thread)
      : ChunkLoader<Panel, kLoads>(window), thread_(thread) {
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      const auto [row, k] = cornerOf(i / Patch::kDepth);
      const uint32_t offset =
          (k + i % Patch::kDepth) * static_cast<uint32_t>(window.ldBytes) + row * Panel::kElementBytes;
      this->offsets_[i] = row < window.rows && has(i / Patch::kDepth) ? offset : kOutsideBuffer;
    }
  }

  GEMMLT_DEVICE void deposit(std::byte* panel) const {
    visitPieces(panel, [](std::byte* to, Row piece) { Panel::put(to, piece); });
  }

  GEMMLT_DEVICE void visitPieces(std::byte* panel, const auto& visit) const {
    GEMMLT_UNROLL
    for (int patch = 0; patch < Patch::kPerThread; ++patch) {
      if (!has(patch)) break;
      const auto [row, k] = cornerOf(patch);
      // It is opaque, or the K loop would keep an address for every row.
      const uint32_t corner = opaque(Panel::offsetOfElement(row, k));
      GEMMLT_UNROLL
      for (int i = 0; i < Panel::kChunkElements; ++i) {
        const uint32_t offset = i < 8 ? corner ^ (i * kChunkBytes) : Panel::offsetOfElement(row + i, k);
        visit(panel + offset, rowOf(this->held_ + patch * Patch::kDepth, i));
      }
    }
  }

 private:
  static constexpr int kRowWords = Patch::kDepth * Panel::kElementBytes / kWordBytes;
  using Row = Vector<uint32_t, kRowWords>;

  struct Corner {
    uint32_t row;
    uint32_t k;
  };

  GEMMLT_DEVICE bool has(int patch) const {
    return (patch + 1) * kThreads <= Patch::kCount || thread_ + patch * kThreads < Patch::kCount;
  }

  // Neighbouring threads load a cache line, or half of one. The next ones go on along k until they complete
  // a write to all banks, and only then across the remaining rows.
  GEMMLT_DEVICE Corner cornerOf(int patch) const {
    constexpr uint32_t kAcross = Panel::kWholeLines ? 8 : Patch::kAcross % 4 == 0 ? 4 : Patch::kAcross;
    constexpr uint32_t kDown = (Panel::kWholeLines ? 1 : 2) * Panel::kChunkElements / Patch::kDepth;
    constexpr uint32_t kGroupsAcross = Patch::kAcross / kAcross;
    const uint32_t index = thread_ + patch * kThreads;
    const uint32_t group = index / (kAcross * kDown);
    return {(group % kGroupsAcross * kAcross + index % kAcross) * Panel::kChunkElements,
            (group / kGroupsAcross * kDown + index / kAcross % kDown) * Patch::kDepth};
  }

  // Element `row` of each of a patch's chunks. A perm's selector numbers the bytes of its second word 0 to 3,
  // and those of its first 4 to 7.
  GEMMLT_DEVICE static Row rowOf(const Chunk* patch, int row) {
    const int word = row * Panel::kElementBytes / kWordBytes;
    const auto pairOfBytes = [&](int k) {
      return __builtin_amdgcn_perm(patch[k + 1][word], patch[k][word], row % 4 < 2 ? 0x05010400 : 0x07030602);
    };
    const uint32_t halves = row % 2 == 0 ? 0x05040100 : 0x07060302;
    Row words;
    GEMMLT_UNROLL
    for (int i = 0; i < kRowWords; ++i) {
      if constexpr (Panel::kElementBytes == 1) {
        words[i] = __builtin_amdgcn_perm(pairOfBytes(4 * i + 2), pairOfBytes(4 * i), halves);
      } else if constexpr (Panel::kElementBytes == 2) {
        words[i] = __builtin_amdgcn_perm(patch[2 * i + 1][word], patch[2 * i][word], halves);
      } else {
        constexpr int kElementWords = Panel::kElementBytes / kWordBytes;
        words[i] = patch[i / kElementWords][word + i % kElementWords];
      }
    }
    return words;
  }

  uint32_t thread_;
};

}  // namespace gemmlt::amd
