// How scales reach the lanes in ping-pong. A step has a patch of 32 rows by 8 blocks for each wave to load,
// and LDS holds the patches in the order of memory. In either layout, the four scales that a lane gives to
// the 32x32 instruction then lie in two words.
//
// Plain scales take a cache line for each row, so a patch is loaded in halves, which spreads that cost out.
#pragma once

#include "kernels/amd/mx/scale_cursor.hpp"

namespace gemmlt::amd::mx {

template <Shape kShape>
class PatchScales {
  static constexpr int kPatchRows = 32;
  static constexpr int kPatchBytes = kLanes * kWordBytes;

 public:
  struct Words {
    uint32_t first;
    uint32_t second;
  };

  struct Last {
    uint32_t bytes[2][2];
  };

  GEMMLT_DEVICE PatchScales(const Source& source, uint32_t thread, uint32_t waveRow)
      : cursor_(source), swizzled_(source.scales.swizzled), thread_(thread) {
    each<2>([&](int half) {
      const uint32_t row = cursor_.inside(rowOf(half));
      offsets_[half] = cursor_.offsetOf(swizzled_ ? row & ~16U : row, blockOf(half));
    });
    const uint32_t myRow = thread % kPatchRows;
    const uint32_t group = thread % kLanes / kPatchRows;
    first_ =
        waveRow / kPatchRows * kPatchBytes + (swizzled_ ? group * 16 + myRow % 16 : myRow * 2) * kWordBytes;
    second_ = first_ + (swizzled_ ? 32 : 1) * kWordBytes;
    selector_ = swizzled_ ? 0x06020400 + myRow / 16 * 0x01010101 : 0x06040200 + group * 0x01010101;
  }

  // A row may end inside the last step, so its bytes are loaded one at a time; see scales.hpp.
  GEMMLT_DEVICE Last fetchLast() const {
    Last last;
    each<4>([&](int at) {
      last.bytes[at / 2][at % 2] = cursor_.loadFromLast(rowOf(at / 2) + (swizzled_ ? at % 2 * 16 : 0),
                                                        blockOf(at / 2) + (swizzled_ ? 0 : at % 2));
    });
    return last;
  }

  GEMMLT_DEVICE void landLast(const Last& last, std::byte* lds) const {
    each<2>([&](int half) { put(last.bytes[half][0] | last.bytes[half][1] << 8, half, lds); });
  }

  // Starts on the halves of steps 0, 1, ... in turn. After a second half it moves on only if `more`.
  GEMMLT_DEVICE void fetchNext(int half, bool more) {
    held_[half] = cursor_.template load<uint16_t>(offsets_[half]);
    if (half == 1) cursor_.advance(more);
  }

  GEMMLT_DEVICE void land(int half, std::byte* lds) const { put(held_[half], half, lds); }

  // Of one of the wave's blocks.
  GEMMLT_DEVICE Words read(const std::byte* lds, int block) const {
    return {readBesideFills<uint32_t>(lds + first_ + block * kPatchBytes),
            readBesideFills<uint32_t>(lds + second_ + block * kPatchBytes)};
  }

  // Its bytes are the scales of the step's slices, in order.
  GEMMLT_DEVICE uint32_t select(Words words) const {
    return __builtin_amdgcn_perm(words.second, words.first, selector_);
  }

 private:
  // Of the first of a lane's two bytes. The other is the next block, or if swizzled 16 rows further.
  GEMMLT_DEVICE uint32_t rowOf(int half) const {
    return thread_ / kLanes * kPatchRows + (swizzled_ ? thread_ / 2 % 16 : half * 16 + thread_ % kLanes / 4);
  }
  GEMMLT_DEVICE uint32_t blockOf(int half) const {
    return swizzled_ ? half * 2 + thread_ % kLanes / 32 + thread_ % 2 * 4 : thread_ % 4 * 2;
  }

  GEMMLT_DEVICE void put(uint16_t bytes, int half, std::byte* lds) const {
    writeBesideFills(lds + thread_ / kLanes * kPatchBytes + half * kPatchBytes / 2 + thread_ % kLanes * 2,
                     bytes);
  }

  ScaleCursor<kShape> cursor_;
  bool swizzled_;
  uint32_t thread_;
  uint32_t offsets_[2];
  uint32_t first_;  // Where this lane's two words are in the first patch that its wave multiplies.
  uint32_t second_;
  uint32_t selector_;
  uint16_t held_[2];
};

}  // namespace gemmlt::amd::mx
