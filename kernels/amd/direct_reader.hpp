// gfx950 can load chunks from global memory straight to LDS, which saves their registers and LDS writes.
#pragma once

#include "kernels/amd/readers.hpp"

namespace gemmlt::amd {

// Such a load puts a wave's chunks side by side, so the layout keeps together what is close in memory: a slab
// is four chunks of each of eight rows, and the slabs of those rows follow each other. Odd slabs of rows have
// their two pairs of chunks exchanged, which frees the reads of bank conflicts.
template <class Element, int kRows, int kDepth>
struct DirectPanel : PanelSize<Element, kRows, kDepth, true> {
  static constexpr int kSlabsDeep = DirectPanel::kChunks / 4;

  GEMMLT_DEVICE static uint32_t offsetOf(uint32_t row, uint32_t chunk) {
    const uint32_t slab = row / 8 * kSlabsDeep + chunk / 4;
    return (slab * 32 + row % 8 * 4 + (chunk % 4 ^ exchangeOf(row))) * kChunkBytes;
  }

  // offsetOf(row + rows, chunk + chunks), for multiples of 16 rows and 4 chunks.
  GEMMLT_DEVICE static uint32_t offsetOf(uint32_t row, uint32_t chunk, int rows, int chunks) {
    return offsetOf(row, chunk) + offsetOf(rows, chunks);
  }

  // What lies at an offset of `place` chunks.
  GEMMLT_DEVICE static uint32_t rowAt(uint32_t place) { return place / 32 / kSlabsDeep * 8 + place / 4 % 8; }
  GEMMLT_DEVICE static uint32_t chunkAt(uint32_t place) {
    return place / 32 % kSlabsDeep * 4 + (place % 4 ^ exchangeOf(rowAt(place)));
  }

 private:
  GEMMLT_DEVICE static uint32_t exchangeOf(uint32_t row) { return row / 8 % 2 * 2; }
};

// For an operand whose k is contiguous. The last step may need masks, so it still passes through registers.
// For the others, fillNext(panel) takes the place of fetchNext and deposit; awaitLoadsOnly completes it.
template <class Panel, int kThreads>
class DirectReader : public CopyingReader<Panel, kThreads> {
  using Copying = CopyingReader<Panel, kThreads>;

 public:
  using Copying::kLoads;

  GEMMLT_DEVICE DirectReader(const Strip& strip, uint32_t thread)
      : Copying(strip, thread), strip_(strip), share_(uniform(thread / kWaveSize) * kLoads * kLoadBytes) {
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      const uint32_t place = (thread / kWaveSize * kLoads + i) * kWaveSize + thread % kWaveSize;
      sources_[i] = Panel::rowAt(place) * this->ldBytes() + Panel::chunkAt(place) * kChunkBytes + kLead -
                    immediateOf(i);
    }
  }

  // One buffer serves all the whole steps, and the scalar offset chooses among them. A row is wholly inside
  // that buffer or wholly outside, so it does not matter whether the range check counts the scalar offset.
  GEMMLT_DEVICE void fetchLast(uint32_t step, uint32_t depth) {
    Copying::fetchLast(step, depth);
    buffer_ = bufferOf(strip_.data - kLead, kLead + (strip_.rows - 1) * this->ldBytes() + step * kStepBytes);
    asm volatile("" : "+s"(buffer_));  // Or the K loop rebuilds parts of it.
  }

  template <int kLoad = 0>
  GEMMLT_DEVICE void fillNext(std::byte* panel) {
    constexpr int kImmediate = immediateOf(kLoad);
    // No named cast changes the address space.
    auto* to = (__attribute__((address_space(3))) void*)(panel + share_ + (kLoad * kLoadBytes - kImmediate));
    __builtin_amdgcn_raw_ptr_buffer_load_lds(buffer_, to, kChunkBytes, sources_[kLoad], filled_, kImmediate,
                                             0);
    if constexpr (kLoad + 1 < kLoads) {
      fillNext<kLoad + 1>(panel);
    } else {
      filled_ += kStepBytes;
    }
  }

 private:
  static constexpr int kStepBytes = Panel::kChunks * kChunkBytes;
  static constexpr int kLoadBytes = kWaveSize * kChunkBytes;
  static_assert(Panel::kBytes == kLoads * kThreads * kChunkBytes && kThreads / Panel::kChunks % 16 == 0);

  // Four loads share one LDS pointer and differ in their immediate offset. That moves the address in memory
  // too, so each lane takes it off again; the buffer starts early enough to keep the difference positive.
  static constexpr int immediateOf(int load) { return load % 4 * kLoadBytes; }
  static constexpr int kLead = 3 * kLoadBytes;

  Strip strip_;
  uint32_t share_;  // Where this wave's part of the panel starts.
  uint32_t sources_[kLoads];
  uint32_t filled_ = 0;  // Bytes of each row.
  __amdgpu_buffer_rsrc_t buffer_;
};

}  // namespace gemmlt::amd
