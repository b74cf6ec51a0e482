// A MatrixTransform that only copies: 4-bit codes between orders, and gathered rows of any type.
#pragma once

#include "kernels/common/matrix_transform.hpp"
#include "kernels/common/shuffle.hpp"

namespace gemmlt {

// The depth of the i-th element in the word that has the place of the eight from `first` on.
GEMMLT_SHARED_CODE constexpr int64_t depthInShuffledWord(int64_t first, int i) {
  const int within = static_cast<int>(first & (ShuffledPlace::kRun - 1));
  return first - within + within / 4 + i % 2 + i / 2 * 8;
}
static_assert([] {
  for (int depth = 0; depth < 2 * ShuffledPlace::kRun; ++depth) {
    if (ShuffledPlace::of(depthInShuffledWord(depth / 8 * 8, depth % 8)).byte / 4 != depth / 8) return false;
  }
  return true;
}());

// The eight elements that lie together along C's contiguous side, or fewer at the end of a line. A depth is a
// place on that side, and a line one on the other. Lines start on whole bytes, so no two runs share one.
class CopiedRun {
 public:
  static constexpr int kLength = 8;

  struct Sides {
    int64_t depths;
    int64_t lines;
  };

  GEMMLT_DEVICE static Sides sidesOf(const MatrixTransform& t) {
    return t.c.rowStride == 1 ? Sides{t.rows, t.columns} : Sides{t.columns, t.rows};
  }

  // The depth is a multiple of kLength, and it and the line are inside C.
  GEMMLT_DEVICE CopiedRun(const MatrixTransform& t, int64_t depth, int64_t line, int64_t batch)
      : t_(t), count_(static_cast<int>(lesser<int64_t>(sidesOf(t).depths - depth, kLength))) {
    const bool down = t.c.rowStride == 1;
    target_ = down ? indexIn(t.c, depth, line, batch) : indexIn(t.c, line, depth, batch);
    GEMMLT_UNROLL
    for (int i = 0; i < kLength; ++i) {
      // No index past the last is read. A shuffled line has whole words.
      const int64_t own =
          t.c.packing == Packing::shuffled ? depthInShuffledWord(depth, i) : depth + lesser(i, count_ - 1);
      int64_t row = down ? own : line;
      if (t.rowsOfA.indices != nullptr) row = t.rowsOfA.sourceOf(row);
      const int64_t column = down ? line : own;
      sources_[i] = i < count_ && row >= 0 ? indexIn(t.a, row, column, batch) : kNowhere;
      depthsInRun_[i] = static_cast<uint32_t>(t.a.rowStride == 1 ? row : column) % ShuffledPlace::kRun;
    }
  }

  GEMMLT_DEVICE void copy() const {
    if (hasBits<4>(t_.c.type)) return copyCodes();
    if (hasBits<8>(t_.c.type)) return copyElements<uint8_t>();
    if (hasBits<16>(t_.c.type)) return copyElements<uint16_t>();
    if (hasBits<32>(t_.c.type)) return copyElements<uint32_t>();
    copyElements<uint64_t>();
  }

 private:
  static constexpr int64_t kNowhere = -1;

  // Where the i-th of eight lies among them.
  GEMMLT_DEVICE static int placeOf(int i, Packing packing) {
    return packing == Packing::interleavedWord ? (i >> 1) + (i & 1) * 4 : i;
  }

  template <class Byte>
  GEMMLT_DEVICE static int64_t indexIn(const MatrixView<Byte>& view, int64_t row, int64_t column,
                                       int64_t batch) {
    const bool down = view.rowStride == 1;
    const int64_t depth = down ? row : column;
    return batch * view.batchStride + (down ? column : row) * (down ? view.columnStride : view.rowStride) +
           (depth >> 3) * view.eightStride + placeOf(static_cast<int>(depth & 7), view.packing);
  }

  // In the low four bits.
  GEMMLT_DEVICE uint32_t codeOf(int i) const {
    if (t_.a.packing != Packing::shuffled)
      return static_cast<uint32_t>(t_.a.data[sources_[i] >> 1]) >> (sources_[i] & 1) * 4;
    const auto place = ShuffledPlace::of(depthsInRun_[i]);
    const std::byte* pair = t_.a.data + ((sources_[i] - depthsInRun_[i]) >> 1) + place.byte;
    return place.codeIn(t_.a.type, static_cast<uint32_t>(pair[0]) | static_cast<uint32_t>(pair[1]) << 8);
  }

  GEMMLT_DEVICE uint32_t inWord(int i, uint32_t code) const {
    if (t_.c.packing != Packing::shuffled) return code << placeOf(i, t_.c.packing) * 4;
    const auto place = ShuffledPlace::of(depthInShuffledWord(0, i));
    return place.bitsOf(t_.c.type, code) << place.byte * 8;
  }

  // Zeros fill the rest of the last byte, or of the last word in an order of words.
  GEMMLT_DEVICE void copyCodes() const {
    uint32_t word = 0;
    GEMMLT_UNROLL
    for (int i = 0; i < kLength; ++i) {
      if (sources_[i] != kNowhere) word |= inWord(i, (codeOf(i) + t_.codeOffset) & 15);
    }
    std::byte* to = t_.c.data + (target_ >> 1);
    GEMMLT_UNROLL
    for (int i = 0; i < kLength / 2; ++i) {
      if (2 * i < count_ || t_.c.packing != Packing::plain) to[i] = static_cast<std::byte>(word >> 8 * i);
    }
  }

  template <class Bits>
  GEMMLT_DEVICE void copyElements() const {
    Bits values[kLength];
    GEMMLT_UNROLL
    for (int i = 0; i < kLength; ++i)
      values[i] = sources_[i] == kNowhere ? 0 : reinterpret_cast<const Bits*>(t_.a.data)[sources_[i]];
    Bits* to = reinterpret_cast<Bits*>(t_.c.data) + target_;
    GEMMLT_UNROLL
    for (int i = 0; i < kLength; ++i) {
      if (i < count_) to[i] = values[i];
    }
  }

  const MatrixTransform& t_;
  int count_;
  int64_t target_;  // These two count elements of C and of A, as if neither were shuffled.
  int64_t sources_[kLength];
  uint32_t depthsInRun_[kLength];  // Of a shuffled A.
};

}  // namespace gemmlt
