// Readers carry the K steps of A or B from global memory to a Panel.
//
//   Held                       what a step has in registers on its way
//   kLoads, kWrites            a thread's instructions for one step
//   fetchLast(panel)           starts on the span's last step, with zeros past its depth
//   fetchNext(panel, wanted)   starts on steps 0, 1, ... in turn, all whole; reads nothing unless `wanted`
//   land(held, panel)          finishes a step
// Rows past the operand's edge may be given any value, since their products are not stored.
#pragma once

#include "kernels/amd/mx/panel.hpp"

namespace gemmlt::amd::mx {

// Loads whole chunks, through registers or straight to LDS. The latter puts a wave's chunks side by side, so
// each lane works out what belongs at its place, and the panel's swizzle happens on the side of memory.
template <Shape kShape, class Panel>
class ChunkReader {
  static constexpr int kStagesOfStep = kShape.tileK / kShape.stageK();

 public:
  static constexpr int kLoads = Panel::kBytes / kChunkBytes / kShape.threads();
  static constexpr int kWrites = kShape.directToLds ? 0 : kLoads;
  struct Held {
    typename Panel::Filled chunks[kLoads];
  };

  GEMMLT_DEVICE ChunkReader(const Source& source, uint32_t thread)
      : start_(source.matrix.data + source.offsetOfTile(Panel::kBits) - kLead),
        stageBytes_(source.offsetOf(0, kShape.stageK(), Panel::kBits)),
        end_(source.span.steps * kStagesOfStep * stageBytes_),
        next_(end_ - kStagesOfStep * stageBytes_),
        depth_(static_cast<int>(source.span.lastDepth)),
        share_(uniform(thread / kLanes) * kLoads * kLanes),
        lane_(thread % kLanes) {
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      const uint32_t row = placeOf(i) / Panel::kChunks;
      const uint32_t offset = source.offsetOf(row, Panel::depthAt(placeOf(i)), Panel::kBits);
      offsets_[i] = row < source.rows ? offset + kLead - immediateOf(i) : kOutsideBuffer;
    }
  }

  GEMMLT_DEVICE Held fetchLast(std::byte* panel) { return fetchNext<0, kLoads, true>(panel, true); }

  // Straight to LDS, a stage's loads can be issued a few at a time. Those of the last step need kMasks.
  template <int kFirst = 0, int kEnd = kLoads, bool kMasks = false>
  GEMMLT_DEVICE Held fetchNext(std::byte* panel, bool wanted) {
    uint32_t offsets[kLoads];
    GEMMLT_UNROLL
    for (int i = kFirst; i < kEnd; ++i)
      offsets[i] =
          !kMasks || static_cast<int>(Panel::depthAt(placeOf(i))) < depth_ ? offsets_[i] : kOutsideBuffer;
    const Held held = fetch<kFirst, kEnd>(panel, offsets, next_, wanted);
    if constexpr (kEnd == kLoads) next_ += stageBytes_;
    if constexpr (kEnd == kLoads && kMasks) {
      depth_ = next_ == end_ ? INT32_MAX : depth_ - kShape.stageK();
      next_ = next_ == end_ ? 0 : next_;
    }
    return held;
  }

  GEMMLT_DEVICE void land(const Held& held, std::byte* panel) const {
    GEMMLT_UNROLL
    for (int i = 0; i < kWrites; ++i) writeBesideFills(panel + placeOf(i) * kChunkBytes, held.chunks[i]);
  }

 private:
  // Four direct loads share one LDS pointer and differ in their immediate offset. That moves the address in
  // memory too, so each lane takes it off again; the buffer starts early enough to keep the rest positive.
  static constexpr int immediateOf(int load) { return load % 4 * kLanes * kChunkBytes; }
  static constexpr int kLead = 3 * kLanes * kChunkBytes;

  GEMMLT_DEVICE uint32_t placeOf(int load) const { return share_ + load * kLanes + lane_; }

  // The range check only switches loads off, so it does not matter whether it counts the step's offset.
  template <int kFirst, int kEnd>
  GEMMLT_DEVICE Held fetch(std::byte* panel, const uint32_t* offsets, uint32_t step, bool wanted) const {
    const auto buffer = bufferOf(start_, wanted ? kOutsideBuffer : 0);
    Held held{};
    unrolled<kEnd - kFirst>([&]<int kAt> {
      constexpr int kLoad = kFirst + kAt;
      constexpr int kImmediate = immediateOf(kLoad);
      const uint32_t offset = offsets[kLoad];
      if constexpr (kShape.directToLds) {
        loadToLds<Panel::kFilledBytes, kImmediate>(buffer, offset, step,
                                                   panel + (share_ + kLoad * kLanes) * kChunkBytes);
      } else if constexpr (Panel::kFilledBytes == 12) {
        held.chunks[kLoad] = __builtin_amdgcn_raw_buffer_load_b96(buffer, offset + kImmediate, step, 0);
      } else {
        held.chunks[kLoad] = __builtin_amdgcn_raw_buffer_load_b128(buffer, offset + kImmediate, step, 0);
      }
    });
    return held;
  }

  const std::byte* start_;
  uint32_t stageBytes_;  // Of a row, like the next two.
  uint32_t end_;
  uint32_t next_;
  int depth_;       // The values of k from `next_` on that are wanted.
  uint32_t share_;  // The first place of this wave's part of the panel.
  uint32_t lane_;
  uint32_t offsets_[kLoads];
};

// Reads any matrix whose k is contiguous, a byte at a time, for a GeneralReader. The panel is that of 8-bit
// values. A thread fills one of the eight words of one fragment, in every few rows; a narrower format leaves
// the last words empty.
template <Shape kShape, class Panel>
class ByteReader {
  static constexpr int kRowWords = kShape.tileK / kWordBytes;
  static constexpr int kRowsAtOnce = kShape.threads() / kRowWords;

 public:
  static constexpr int kWrites = Panel::kRows / kRowsAtOnce;
  static constexpr int kLoads = kWrites * kWordBytes;
  struct Held {
    uint32_t bytes[kWrites][kWordBytes];  // A register each: packing them would wait for the loads.
  };

  GEMMLT_DEVICE ByteReader(const Source& source, uint32_t thread)
      : row_(thread / kRowWords), word_(thread % kRowWords) {
    const int bits = bitsOf(source.type);
    const uint32_t chunk = word_ / 4;
    const uint32_t inFragment = chunk / Panel::kGroups % 2 * 4 + word_ % 4;
    const uint32_t block = chunk / (2 * Panel::kGroups) * Panel::kGroups + chunk % Panel::kGroups;
    const uint32_t first = bits == 8 ? chunk * kChunkBytes : block * kScaledValues;
    depth_ = static_cast<int>(inFragment) < bits ? first : kShape.tileK;
    stepBytes_ = source.offsetOf(0, kShape.tileK, bits);
    const std::byte* start = source.matrix.baseOf(source.span.tile.batch, source.gemm.pointerArrays) +
                             source.offsetOfTile(bits) + (bits == 8 ? word_ % 4 : inFragment) * kWordBytes;
    GEMMLT_UNROLL
    for (int i = 0; i < kWrites; ++i)
      words_[i] = start + source.offsetOf(lesser(row_ + i * kRowsAtOnce, source.rows - 1), first, bits);
  }

  GEMMLT_DEVICE void land(const Held& held, std::byte* panel) const {
    GEMMLT_UNROLL
    for (int i = 0; i < kWrites; ++i) {
      const uint32_t* bytes = held.bytes[i];
      writeBesideFills(panel + Panel::offsetOf(row_ + i * kRowsAtOnce, word_ / 4) + word_ % 4 * kWordBytes,
                       bytes[0] | bytes[1] << 8 | bytes[2] << 16 | bytes[3] << 24);
    }
  }

  GEMMLT_DEVICE Held fetch(uint32_t step, uint32_t depth) const {
    Held held{};
    if (depth_ >= depth) return held;
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i)
      held.bytes[i / 4][i % 4] = loadGlobal<uint8_t>(words_[i / 4] + uint64_t{step} * stepBytes_ + i % 4);
    return held;
  }

 private:
  uint32_t row_;
  uint32_t word_;
  uint32_t depth_;  // A k in the block of 32 that the word belongs to.
  uint32_t stepBytes_;
  const std::byte* words_[kWrites];
};

}  // namespace gemmlt::amd::mx
