// How an operand is addressed: readers carry its K steps from global memory, through registers, to a Panel.
//
// The block layer takes any type with
//   Panel, kLoads, kWrites    the layout it fills, and a thread's instructions for one step
//   fetchLast(step, depth)    loads the first `depth` values of k in that step, and zeros for the rest
//   fetchNext(wanted)         loads steps 0, 1, ... in turn, all whole; touches no memory unless `wanted`
//   deposit(panel)            writes what was last loaded
// With directToLds, it calls fillNext instead of fetchNext; see direct_reader.hpp.
// Rows past the operand's edge may be given any value, since they reach only sums that are not stored.
#pragma once

#include <type_traits>

#include "kernels/amd/panel.hpp"

namespace gemmlt::amd {

// The rows of one tile in a strided matrix, from the first k that a worker sums.
struct Strip {
  const std::byte* data;
  int64_t ldBytes;
  uint32_t rows;  // That lie inside the matrix.
};

// Reads any matrix, an element at a time. Neighbouring threads take neighbouring elements.
template <class PanelType, int kThreads>
class ElementReader {
 public:
  using Panel = PanelType;
  static constexpr int kLoads = Panel::kRows * Panel::kDepth / kThreads;
  static constexpr int kWrites = kLoads;

  GEMMLT_DEVICE ElementReader(const Strip& strip, uint32_t thread)
      : strip_(strip),
        along_(thread % kLineLength),
        line_(thread / kLineLength),
        offset_(along_ * Panel::kElementBytes + line_ * strip.ldBytes) {}

  GEMMLT_DEVICE void fetchLast(uint32_t step, uint32_t depth) {
    fetch(strip_.data + step * stepBytes(), depth);
  }

  GEMMLT_DEVICE void fetchNext(bool wanted) {
    fetch(strip_.data, wanted ? Panel::kDepth : 0);
    strip_.data += stepBytes();
  }

  GEMMLT_DEVICE void deposit(std::byte* panel) const {
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      const uint32_t line = line_ + i * kLinesAtOnce;
      const uint32_t offset =
          Panel::kKContiguous ? Panel::offsetOfElement(line, along_) : Panel::offsetOfElement(along_, line);
      *reinterpret_cast<Bits*>(panel + offset) = held_[i];
    }
  }

 private:
  using Bits = std::conditional_t<Panel::kElementBytes == 2, uint16_t, typename Panel::Element>;
  static constexpr int kLineLength = Panel::kKContiguous ? Panel::kDepth : Panel::kRows;
  static constexpr int kLinesAtOnce = kThreads / kLineLength;
  static_assert(kThreads % kLineLength == 0 && kLoads * kThreads == Panel::kRows * Panel::kDepth,
                "a general kernel's threads must divide its tile evenly");

  GEMMLT_DEVICE int64_t stepBytes() const {
    return Panel::kDepth * (Panel::kKContiguous ? Panel::kElementBytes : strip_.ldBytes);
  }

  GEMMLT_DEVICE void fetch(const std::byte* from, uint32_t depth) {
    const uint32_t length = Panel::kKContiguous ? depth : strip_.rows;
    const uint32_t lines = Panel::kKContiguous ? strip_.rows : depth;
    // Opaque, or the K loop keeps an address and a condition for every load.
    from += opaque(offset_);
    const int mine = opaque(along_ < length ? static_cast<int>(lines - line_) : 0);
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      held_[i] = i * kLinesAtOnce < mine ? *reinterpret_cast<const Bits*>(from) : 0;
      from += kLinesAtOnce * strip_.ldBytes;
    }
  }

  Strip strip_;
  uint32_t along_;
  uint32_t line_;
  int64_t offset_;
  decltype(+Bits{}) held_[kLoads];  // A register each: packing them would wait for the loads.
};

// Loads chunks through a buffer that ends with the step's last element, so that the hardware's range check
// gives zeros for the lines past the matrix. The buffer's base moves with the step, which keeps offsets
// small. Lines must start and end on a word.
template <class Panel, int kLoads>
class ChunkLoader {
 public:
  GEMMLT_DEVICE explicit ChunkLoader(const Strip& strip) : strip_(strip) {}

  GEMMLT_DEVICE void fetchLast(uint32_t step, uint32_t depth) {
    fetch(strip_.data + uint64_t{step} * stepBytes(), depth == 0 ? 0 : bytesTo(depth));
  }

  GEMMLT_DEVICE void fetchNext(bool wanted) {
    fetch(strip_.data, wanted ? bytesTo(Panel::kDepth) : 0);
    strip_.data += stepBytes();
  }

 protected:
  GEMMLT_DEVICE uint32_t ldBytes() const { return static_cast<uint32_t>(strip_.ldBytes); }

  uint32_t offsets_[kLoads];
  Chunk held_[kLoads];

 private:
  GEMMLT_DEVICE uint32_t stepBytes() const {
    return Panel::kDepth * (Panel::kKContiguous ? Panel::kElementBytes : ldBytes());
  }

  GEMMLT_DEVICE uint32_t bytesTo(uint32_t depth) const {
    return Panel::kKContiguous ? (strip_.rows - 1) * ldBytes() + depth * Panel::kElementBytes
                               : (depth - 1) * ldBytes() + strip_.rows * Panel::kElementBytes;
  }

  GEMMLT_DEVICE void fetch(const std::byte* base, uint32_t bytes) {
    const auto buffer = bufferOf(base, bytes);
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i)
      held_[i] = __builtin_amdgcn_raw_buffer_load_b128(buffer, offsets_[i], 0, 0);
  }

  Strip strip_;
};

template <class Panel, int kThreads>
inline constexpr int kChunksPerThread = ceilDiv(Panel::kRows * Panel::kChunks, kThreads);

// For an operand whose k is contiguous: chunks go to LDS as they are.
template <class PanelType, int kThreads>
class CopyingReader : public ChunkLoader<PanelType, kChunksPerThread<PanelType, kThreads>> {
 public:
  using Panel = PanelType;
  static constexpr int kLoads = kChunksPerThread<Panel, kThreads>;
  static constexpr int kWrites = kLoads;

  GEMMLT_DEVICE CopyingReader(const Strip& strip, uint32_t thread)
      : ChunkLoader<Panel, kLoads>(strip), row_(thread / Panel::kChunks), chunk_(thread % Panel::kChunks) {
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      this->offsets_[i] = (row_ + i * kRowsAtOnce) * this->ldBytes() + chunk_ * kChunkBytes;
    }
  }

  // The range check ends only the last row at `depth`. In the others, what follows is cleared here.
  GEMMLT_DEVICE void fetchLast(uint32_t step, uint32_t depth) {
    ChunkLoader<Panel, kLoads>::fetchLast(step, depth);
    const Chunk bytes = chunk_ * kChunkBytes + Chunk{0, 1, 2, 3} * kWordBytes;
    GEMMLT_UNROLL
    for (Chunk& chunk : this->held_) chunk = bytes < depth * Panel::kElementBytes ? chunk : Chunk{};
  }

  GEMMLT_DEVICE void deposit(std::byte* panel) const {
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      if ((i + 1) * kRowsAtOnce > Panel::kRows && row_ + i * kRowsAtOnce >= Panel::kRows) break;
      *reinterpret_cast<Chunk*>(panel + Panel::offsetOf(row_, chunk_, i * kRowsAtOnce, 0)) = this->held_[i];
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
  static constexpr int kWrites = Patch::kPerThread * Panel::kChunkElements;

  GEMMLT_DEVICE TransposingReader(const Strip& strip, uint32_t thread)
      : ChunkLoader<Panel, kLoads>(strip), thread_(thread) {
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      const auto [row, k] = cornerOf(i / Patch::kDepth);
      const uint32_t offset = (k + i % Patch::kDepth) * this->ldBytes() + row * Panel::kElementBytes;
      this->offsets_[i] = row < strip.rows && has(i / Patch::kDepth) ? offset : kOutsideBuffer;
    }
  }

  GEMMLT_DEVICE void deposit(std::byte* panel) const {
    GEMMLT_UNROLL
    for (int patch = 0; patch < Patch::kPerThread; ++patch) {
      if (!has(patch)) break;
      const auto [row, k] = cornerOf(patch);
      const uint32_t corner = Panel::offsetOfElement(row, k);
      GEMMLT_UNROLL
      for (int i = 0; i < Panel::kChunkElements; ++i) {
        const uint32_t offset = i < 8 ? corner ^ (i * kChunkBytes) : Panel::offsetOfElement(row + i, k);
        *reinterpret_cast<Row*>(panel + offset) = rowOf(this->held_ + patch * Patch::kDepth, i);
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

  // Four neighbouring threads load 64 contiguous bytes. The next ones go on along k for two chunks, which
  // completes a write to all banks, and only then across the remaining rows.
  GEMMLT_DEVICE Corner cornerOf(int patch) const {
    constexpr uint32_t kAcross = Patch::kAcross % 4 == 0 ? 4 : Patch::kAcross;
    constexpr uint32_t kDown = 2 * Panel::kChunkElements / Patch::kDepth;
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
