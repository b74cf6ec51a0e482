// Two ways for the scales of A or B to reach the lanes that give them to the instruction. Each has
//
//   Held, kLoads, fetchLast, land   as a reader has
//   fetchNext(held, more)           starts on steps 0, 1, ... in turn; the next call moves on only if `more`
//   take(held, lds)                 a landed step's Words
//   wordOf, byteOf                  where those have the scale of one of the wave's blocks in a slice
// Past the operand's edge or the last step's depth, they repeat a scale from inside. The values are zeros
// there, so all that matters is to bring in no NaN that the row does not have already.
#pragma once

#include "kernels/amd/mx/scale_cursor.hpp"

namespace gemmlt::amd::mx {

// The workgroup loads each scale once and puts it in LDS, row after row.
template <Shape kShape, int kRows, int kWaveRows>
class StagedScales {
  using Cursor = ScaleCursor<kShape>;
  static constexpr int kSlices = kShape.tileK / kShape.sliceK();

 public:
  static constexpr int kLoads = kShape.scaleBytes(kRows) / kShape.threads();
  struct Held {
    uint8_t bytes[kLoads];
  };
  struct Words {
    // Whole chunks in a general kernel, or the padding after its fragments is kept in scratch memory.
    uint32_t at[roundUp(kWaveRows / kShape.side * kSlices, kShape.general ? 4 : 1)];
  };
  static constexpr int wordOf(int block, int slice) { return block * kSlices + slice; }
  static constexpr int byteOf(int, int) { return 0; }

  GEMMLT_DEVICE StagedScales(const Source& source, uint32_t thread, uint32_t waveRow)
      : cursor_(source),
        thread_(thread),
        mine_((waveRow + thread % kShape.side) * Cursor::kBlocks + thread % kLanes / kShape.side) {
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i)
      offsets_[i] = cursor_.offsetOf(cursor_.inside(rowOf(i)), thread % Cursor::kBlocks);
  }

  GEMMLT_DEVICE Held fetchLast() const {
    Held held;
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i)
      held.bytes[i] = cursor_.loadFromLast(rowOf(i), thread_ % Cursor::kBlocks);
    return held;
  }

  GEMMLT_DEVICE void fetchNext(Held& held, bool more) {
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) held.bytes[i] = cursor_.template load<uint8_t>(offsets_[i]);
    cursor_.advance(more);
  }

  GEMMLT_DEVICE void land(const Held& held, std::byte* lds) const {
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) writeBesideFills(lds + thread_ + i * kShape.threads(), held.bytes[i]);
  }

  GEMMLT_DEVICE Words take(const Held&, const std::byte* lds) const {
    Words words;
    GEMMLT_UNROLL
    for (int i = 0; i < kWaveRows / kShape.side * kSlices; ++i) {
      words.at[i] = readBesideFills<uint8_t>(lds + mine_ + i / kSlices * kShape.side * Cursor::kBlocks +
                                             i % kSlices * (kLanes / kShape.side));
    }
    return words;
  }

 private:
  GEMMLT_DEVICE uint32_t rowOf(int load) const {
    return (thread_ + load * kShape.threads()) / Cursor::kBlocks;
  }

  Cursor cursor_;
  uint32_t thread_;
  uint32_t mine_;
  typename Cursor::Offset offsets_[kLoads];
};

// Swizzle Scale. Each wave loads its own scales, a patch of 32 rows by 4 or 8 blocks at a time, and its lanes
// exchange bytes until each has those that it gives to the instruction. Call a lane's bits 4 and 5 p and h.
// From the plain layout it loads half h of row 16p + lane % 16. From the swizzled layout it loads one block
// in four, of two rows 16 apart, which is already right for the 16x16 instruction.
template <Shape kShape, int kWaveRows>
class SwizzledScales {
  using Cursor = ScaleCursor<kShape>;
  static constexpr int kBytes = Cursor::kBlocks < 8 ? 2 : 4;  // Of a lane in a patch.
  using Bits = std::conditional_t<kBytes == 2, uint16_t, uint32_t>;
  static constexpr int kDeep = Cursor::kBlocks / (2 * kBytes);
  static constexpr bool kSmall = kShape.side == 16;

 public:
  static constexpr int kLoads = kWaveRows / 32 * kDeep;
  struct Held {
    Bits patches[kLoads];
  };
  struct HeldLast {
    uint32_t bytes[kLoads][kBytes];
  };
  struct Words {
    uint32_t at[ceilDiv(kLoads * kBytes, kWordBytes)];
  };
  static constexpr int wordOf(int block, int slice) { return placeOf(block, slice) / kWordBytes; }
  static constexpr int byteOf(int block, int slice) { return placeOf(block, slice) % kWordBytes; }

  GEMMLT_DEVICE SwizzledScales(const Source& source, uint32_t thread, uint32_t waveRow)
      : cursor_(source), lane_(thread % kLanes), waveRow_(waveRow) {
    const bool swizzled = source.scales.swizzled;
    const uint32_t p = lane_ / 16 % 2;
    const uint32_t h = lane_ / 32;
    acrossH_ = swizzled ? own(h) : kSmall ? halves(h) : kBytes == 4 ? bytesInOrder(h) : bytesInTurn(h);
    acrossP_ = swizzled == kSmall ? own(p) : bytesInTurn(p);
    const uint32_t block = !swizzled ? h * kBytes : kSmall ? 2 * h + p : 2 * p + h;
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      const uint32_t row = cursor_.inside(firstRowOf(i) + (lane_ & (swizzled ? 15 : 31)));
      offsets_[i] = cursor_.offsetOf(swizzled ? row & ~16U : row, firstBlockOf(i) + block);
    }
  }

  // A row may end inside this step, so each lane loads its own bytes, one at a time.
  GEMMLT_DEVICE HeldLast fetchLast() const {
    HeldLast held;
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads * kBytes; ++i) {
      const int patch = i / kBytes;
      const int byte = i % kBytes;
      held.bytes[patch][byte] = cursor_.loadFromLast(
          firstRowOf(patch) + lane_ % kShape.side + (kSmall ? byte % 2 * 16 : 0),
          firstBlockOf(patch) + lane_ / kShape.side + (kSmall ? byte / 2 * 4 : byte * 2));
    }
    return held;
  }

  GEMMLT_DEVICE void fetchNext(Held& held, bool more) {
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) held.patches[i] = cursor_.template load<Bits>(offsets_[i]);
    cursor_.advance(more);
  }

  GEMMLT_DEVICE void land(const auto&, std::byte*) const {}

  GEMMLT_DEVICE Words take(const HeldLast& held, const std::byte*) const {
    Words words{};
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads * kBytes; ++i)
      words.at[i / kWordBytes] |= opaque(held.bytes[i / kBytes][i % kBytes]) << i % kWordBytes * 8;
    return words;
  }

  // A branch on the layout would split the loop, so an exchange that is not needed changes nothing.
  GEMMLT_DEVICE Words take(const Held& held, const std::byte*) const {
    Words words{};
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i)
      words.at[i * kBytes / kWordBytes] |= uint32_t{held.patches[i]} << i * kBytes % kWordBytes * 8;
    GEMMLT_UNROLL
    for (uint32_t& word : words.at) {
      if constexpr (!kSmall || kBytes == 4)
        word = select(__builtin_amdgcn_permlane32_swap(word, word, false, false), acrossH_);
      word = select(__builtin_amdgcn_permlane16_swap(word, word, false, false), acrossP_);
    }
    return words;
  }

 private:
  // Among a lane's bytes, once they are exchanged.
  static constexpr int placeOf(int block, int slice) {
    return block * kShape.side / 32 * kDeep * kBytes + (kSmall ? 2 * slice + block % 2 : slice);
  }
  GEMMLT_DEVICE uint32_t firstRowOf(int patch) const { return waveRow_ + patch / kDeep * 32; }
  static constexpr uint32_t firstBlockOf(int patch) { return patch % kDeep * 2 * kBytes; }

  // Swapping a word with itself gives two lanes that differ in one bit the words of both. Each then selects
  // four bytes: 0 to 3 are those of the lane whose bit is 0, and 4 to 7 the other's.
  GEMMLT_DEVICE static uint32_t own(uint32_t bit) { return 0x03020100 + bit * 0x04040404; }
  GEMMLT_DEVICE static uint32_t halves(uint32_t bit) { return 0x05040100 + bit * 0x02020202; }
  GEMMLT_DEVICE static uint32_t bytesInTurn(uint32_t bit) { return 0x06020400 + bit * 0x01010101; }
  GEMMLT_DEVICE static uint32_t bytesInOrder(uint32_t bit) { return 0x06040200 + bit * 0x01010101; }
  GEMMLT_DEVICE static uint32_t select(Vector<uint32_t, 2> both, uint32_t selector) {
    return __builtin_amdgcn_perm(both[1], both[0], selector);
  }

  Cursor cursor_;
  uint32_t acrossH_;
  uint32_t acrossP_;
  uint32_t lane_;
  uint32_t waveRow_;
  uint32_t offsets_[kLoads];
};

}  // namespace gemmlt::amd::mx
