// CDNA can load from global memory straight to LDS, which saves the registers and the LDS writes. A load puts
// its lanes' bytes side by side, so a panel's layout comes from which bytes each lane asks for.
#pragma once

#include "kernels/amd/gemm/readers.hpp"

namespace gemmlt::amd {

#ifdef GEMMLT_CDNA4
inline constexpr int kDirectBytes = kChunkBytes;  // Of one lane.
#else
inline constexpr int kDirectBytes = kWordBytes;
#endif

// A byte of a K step as it is stored: of a row if k is contiguous, and otherwise of a k.
struct Origin {
  uint32_t line;
  uint32_t byte;
};

// Besides its size, each has
//   kLoadPitch                    the distance between the bytes of two loads
//   originOf(place)               what the loads bring as their byte `place`
//   aimOf(row, chunk)             a lane's address, from which all its fragments lie at fixed distances
//   read(aimed, rows, chunks)     a fragment, for multiples of 16 rows and 4 chunks
// Without __restrict__, the compiler makes each read wait for the loads that fill the other stage.
template <class Element, int kRows, int kDepth, bool kKContiguous>
struct DirectPanel;

// An atom is four chunks of each of eight rows, and the atoms of those rows follow each other. Half the rows
// have their two pairs of chunks exchanged, which frees the reads of bank conflicts.
template <class Element, int kRows, int kDepth>
struct DirectPanel<Element, kRows, kDepth, true> : PanelSize<Element, kRows, kDepth, true> {
  static constexpr int kLoadPitch = kWaveSize * kDirectBytes;

  GEMMLT_DEVICE static Origin originOf(uint32_t place) {
    const uint32_t index = place / kChunkBytes;
    const uint32_t row = index / 32 / kAtomsDeep * 8 + index / 4 % 8;
    const uint32_t chunk = index / 32 % kAtomsDeep * 4 + (index % 4 ^ exchangeOf(row));
    return {row, chunk * kChunkBytes + place % kChunkBytes};
  }

  GEMMLT_DEVICE static uint32_t aimOf(uint32_t row, uint32_t chunk) {
    const uint32_t atom = row / 8 * kAtomsDeep + chunk / 4;
    return (atom * 32 + row % 8 * 4 + (chunk % 4 ^ exchangeOf(row))) * kChunkBytes;
  }

  GEMMLT_DEVICE static Chunk read(const std::byte* __restrict__ aimed, int rows, int chunks) {
    return *reinterpret_cast<const Chunk*>(aimed + aimOf(rows, chunks));
  }

 private:
  static constexpr int kAtomsDeep = DirectPanel::kChunks / 4;

  // gfx950 has twice the banks, and serves other lanes together.
  GEMMLT_DEVICE static uint32_t exchangeOf(uint32_t row) {
    return row / (kDirectBytes == kChunkBytes ? 8 : 2) % 2 * 2;
  }
};

#ifdef GEMMLT_CDNA4
// 16-bit elements stay as they are stored, and the reads transpose them. A load brings a chunk of k for 64
// rows, as two halves of 32 rows. The gap after it sends the next chunk's reads to the other banks.
template <class Element, int kRows, int kDepth>
struct DirectPanel<Element, kRows, kDepth, false> : PanelSize<Element, kRows, kDepth, false> {
  static constexpr int kLoadPitch = kWaveSize * kDirectBytes + 32;
  static constexpr int kBytes = kRows / 64 * DirectPanel::kChunks * kLoadPitch;
  static constexpr int kChunkReads = 2;

  GEMMLT_DEVICE static Origin originOf(uint32_t place) {
    const uint32_t load = place / 1024;
    return {load % DirectPanel::kChunks * 8 + place / 64 % 8,
            load / DirectPanel::kChunks * 128 + place / 512 % 2 * 64 + place % 64};
  }

  // The 16 lanes of a group name four rows each at four k, and each receives those k of its own row.
  GEMMLT_DEVICE static uint32_t aimOf(uint32_t row, uint32_t chunk) {
    return offsetOf(row / kBlock * kBlock + row % 4 * 4, chunk * 8 + row % kBlock / 4);
  }

  GEMMLT_DEVICE static Chunk read(const std::byte* __restrict__ aimed, int rows, int chunks) {
    using Half = __attribute__((address_space(3))) Vector<int16_t, 4>;  // No named cast can give this.
    const auto first = __builtin_amdgcn_ds_read_tr16_b64_v4i16((Half*)(aimed + offsetOf(rows, chunks * 8)));
    const auto second =
        __builtin_amdgcn_ds_read_tr16_b64_v4i16((Half*)(aimed + offsetOf(rows, chunks * 8 + 4)));
    return __builtin_bit_cast(Chunk, __builtin_shufflevector(first, second, 0, 1, 2, 3, 4, 5, 6, 7));
  }

 private:
  GEMMLT_DEVICE static uint32_t offsetOf(uint32_t row, uint32_t k) {
    return (row / 64 * DirectPanel::kChunks + k / 8) * kLoadPitch + row / 32 % 2 * 512 + k % 8 * 64 +
           row % 32 * 2;
  }
};
#endif

// The last step may need masks, so it still passes through registers. For the others, fillNext(panel) takes
// the place of fetchNext and deposit; awaitLoadsOnly completes it.
template <class PanelType, int kThreads>
class DirectReader {
 public:
  using Panel = PanelType;
  static constexpr int kLoads = Panel::kRows * Panel::kChunks * kChunkBytes / (kThreads * kDirectBytes);

  GEMMLT_DEVICE DirectReader(const Window& window, uint32_t thread)
      : window_(window), thread_(thread), share_(uniform(thread / kWaveSize) * kLoads * Panel::kLoadPitch) {
    window_.data -= kLead;
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      const auto [line, byte] = originOf(i);
      const uint32_t across =
          byte < window.rows * Panel::kElementBytes ? line * window.ldBytes + byte : kOutsideBuffer;
      sources_[i] = (Panel::kKContiguous ? window.offsetOf(line, byte) : across) + kLead - immediateOf(i);
    }
  }

  GEMMLT_DEVICE void fetchLast(uint32_t step, uint32_t depth) {
    const auto buffer =
        bufferOf(window_.data + uint64_t{step} * stepBytes(), depth == 0 ? 0 : bytesTo(depth));
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      held_[i] = load(buffer, sources_[i] + immediateOf(i));
      if (Panel::kKContiguous)
        held_[i] = clearedFrom(depth * Panel::kElementBytes, originOf(i).byte, held_[i]);
    }
    if constexpr (Panel::kKContiguous) {
      buffer_ = bufferOf(window_.data, kLead + window_.bytesOfSteps(step, Panel::kDepth));
      asm volatile("" : "+s"(buffer_));  // Or the K loop rebuilds parts of it.
    }
  }

  GEMMLT_DEVICE void deposit(std::byte* panel) const {
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      *reinterpret_cast<Words*>(panel + share_ + i * Panel::kLoadPitch + thread_ % kWaveSize * kDirectBytes) =
          held_[i];
    }
  }

  GEMMLT_DEVICE void fillNext(std::byte* panel) {
    if constexpr (Panel::kKContiguous) {
      fill(panel, buffer_, filled_);
      filled_ += stepBytes();
    } else {
      fill(panel, bufferOf(window_.data, bytesTo(Panel::kDepth)), 0);
      window_.data += stepBytes();
    }
  }

 private:
  using Words = Vector<uint32_t, kDirectBytes / kWordBytes>;

  // Some loads share one LDS pointer and differ in their immediate offset. That moves the address in memory
  // too, so each lane takes it off again; the buffer starts early enough to keep the difference positive.
  static constexpr int kSharing = 4096 / (kWaveSize * kDirectBytes);
  static constexpr int immediateOf(int load) { return load % kSharing * Panel::kLoadPitch; }
  static constexpr int kLead = (kSharing - 1) * Panel::kLoadPitch;

  GEMMLT_DEVICE Origin originOf(int load) const {
    return Panel::originOf(((thread_ / kWaveSize * kLoads + load) * kWaveSize + thread_ % kWaveSize) *
                           kDirectBytes);
  }
  GEMMLT_DEVICE uint32_t stepBytes() const { return window_.stepBytes(Panel::kDepth); }
  GEMMLT_DEVICE uint32_t bytesTo(uint32_t depth) const { return kLead + window_.bytesTo(depth); }

  GEMMLT_DEVICE static Words load(const __amdgpu_buffer_rsrc_t& buffer, uint32_t offset) {
#ifdef GEMMLT_CDNA4
    return __builtin_amdgcn_raw_buffer_load_b128(buffer, offset, 0, 0);
#else
    return __builtin_amdgcn_raw_buffer_load_b32(buffer, offset, 0, 0);
#endif
  }

  GEMMLT_DEVICE void fill(std::byte* panel, const __amdgpu_buffer_rsrc_t& buffer,
                          uint32_t scalarOffset) const {
    unrolled<kLoads>([&]<int kLoad> {
      loadToLds<kDirectBytes, immediateOf(kLoad)>(buffer, sources_[kLoad], scalarOffset,
                                                  panel + share_ + kLoad * Panel::kLoadPitch);
    });
  }

  Window window_;
  uint32_t thread_;
  uint32_t share_;  // Where this wave's part of the panel starts.
  uint32_t sources_[kLoads];
  Words held_[kLoads];
  uint32_t filled_ = 0;  // Bytes of each row.
  __amdgpu_buffer_rsrc_t buffer_;
};

}  // namespace gemmlt::amd
