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
//   originOf(place, swizzled)     what the loads bring as their byte `place`
//   aimOf(row, chunk, swizzled)   a lane's address for one of the first kAims slices of four chunks
//   read(aims, rows, chunks)      a fragment at a fixed distance from those, for multiples of 16 rows and 4
//   chunks
// Neighbouring lanes load whole cache lines.
template <class Element, int kRows, int kDepth, bool kKContiguous>
struct DirectPanel;

// An atom is up to eight chunks of each of 16 rows, and the atoms of those rows follow each other. A
// pre-swizzled operand stays as it is stored. In any other, an XOR exchanges each row's chunks, which frees
// the reads of bank conflicts.
template <class Element, int kRows, int kDepth>
struct DirectPanel<Element, kRows, kDepth, true> : PanelSize<Element, kRows, kDepth, true> {
  static constexpr int kLoadPitch = kWaveSize * kDirectBytes;
  static constexpr int kAims = lesser(DirectPanel::kChunks / 4, 2);

  GEMMLT_DEVICE static Origin originOf(uint32_t place, bool swizzled) {
    const uint32_t atom = place / kAtomBytes;
    const uint32_t index = place % kAtomBytes / kChunkBytes;
    const uint32_t row = swizzled ? index % kBlock : index / kAtomChunks;
    const uint32_t chunk = swizzled ? index / kBlock : index % kAtomChunks ^ exchangeOf(row);
    return {atom / kAtomsDeep * kBlock + row,
            (atom % kAtomsDeep * kAtomChunks + chunk) * kChunkBytes + place % kChunkBytes};
  }

  GEMMLT_DEVICE static uint32_t aimOf(uint32_t row, uint32_t chunk, bool swizzled) {
    const uint32_t index =
        swizzled ? chunk * kBlock + row % kBlock : row % kBlock * kAtomChunks + (chunk ^ exchangeOf(row));
    return row / kBlock * kAtomsDeep * kAtomBytes + index * kChunkBytes;
  }

  GEMMLT_DEVICE static Chunk read(const std::byte* const* aims, int rows, int chunks) {
    return readBesideFills<Chunk>(aims[chunks / 4 % kAims] +
                                  (rows / kBlock * kAtomsDeep + chunks / kAtomChunks) * kAtomBytes);
  }

 private:
  static constexpr int kAtomChunks = 4 * kAims;
  static constexpr int kAtomBytes = kBlock * kAtomChunks * kChunkBytes;
  static constexpr int kAtomsDeep = DirectPanel::kChunks / kAtomChunks;

  // gfx950 has twice the banks, and serves other lanes together.
  GEMMLT_DEVICE static uint32_t exchangeOf(uint32_t row) {
    constexpr bool kCdna4 = kDirectBytes == kChunkBytes;
    return kAtomChunks == 4 ? row / (kCdna4 ? 8 : 2) % 2 * 2 : row / (kCdna4 ? 2 : 1) % 8;
  }
};

#ifdef GEMMLT_CDNA4
// 16-bit elements stay as they are stored, and the reads transpose them. A load brings 64 rows of every
// eighth k. The gap after it sends the next k to other banks.
template <class Element, int kRows, int kDepth>
struct DirectPanel<Element, kRows, kDepth, false> : PanelSize<Element, kRows, kDepth, false> {
  static constexpr int kLoadPitch = kWaveSize * kDirectBytes + 32;
  static constexpr int kBytes = kRows / 64 * DirectPanel::kChunks * kLoadPitch;
  static constexpr int kChunkReads = 2;
  static constexpr int kAims = 1;

  GEMMLT_DEVICE static Origin originOf(uint32_t place, bool) {
    const uint32_t load = place / 1024 % DirectPanel::kChunks;
    return {load / kApart * 64 + load % kApart + place / 128 % 8 * kApart,
            place / 1024 / DirectPanel::kChunks * 128 + place % 128};
  }

  // The 16 lanes of a group name four rows each at four k, and each receives those k of its own row.
  GEMMLT_DEVICE static uint32_t aimOf(uint32_t row, uint32_t chunk, bool) {
    return offsetOf(row / kBlock * kBlock + row % 4 * 4, chunk * 8 + row % kBlock / 4);
  }

  GEMMLT_DEVICE static Chunk read(const std::byte* const* aims, int rows, int chunks) {
    const auto first = readTransposed(aims[0] + offsetOf(rows, chunks * 8));
    const auto second = readTransposed(aims[0] + offsetOf(rows, chunks * 8 + 4));
    return __builtin_bit_cast(Chunk, __builtin_shufflevector(first, second, 0, 1, 2, 3, 4, 5, 6, 7));
  }

 private:
  static constexpr int kApart = lesser(DirectPanel::kChunks, 8);

  GEMMLT_DEVICE static uint32_t offsetOf(uint32_t row, uint32_t k) {
    return (row / 64 * DirectPanel::kChunks + k / 64 * 8 + k % kApart) * kLoadPitch + k % 64 / kApart * 128 +
           row % 64 * 2;
  }

  // See readBesideFills for the __restrict__. No named cast changes the address space.
  GEMMLT_DEVICE static auto readTransposed(const std::byte* __restrict__ from) {
    return __builtin_amdgcn_ds_read_tr16_b64_v4i16(
        (__attribute__((address_space(3))) Vector<int16_t, 4>*)from);
  }
};
#endif

// The last step may need masks, so it still passes through registers. For the others, fillNext takes the
// place of fetchNext and deposit; awaitLoadsOnly completes it.
template <class PanelType, int kThreads>
class DirectReader {
 public:
  using Panel = PanelType;
  static constexpr int kLoads = Panel::kRows * Panel::kChunks * kChunkBytes / (kThreads * kDirectBytes);
  static constexpr int kWrites = kLoads;  // Of the last step.

  GEMMLT_DEVICE DirectReader(const Window& window, uint32_t thread, const GatheredRows& gathered = {})
      : window_(window), thread_(thread), share_(uniform(thread / kWaveSize) * kLoads * Panel::kLoadPitch) {
    window_.data -= kLead;
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      const auto [line, byte] = originOf(i);
      const uint32_t across =
          byte < window.rows * Panel::kElementBytes ? line * window.ldBytes + byte : kOutsideBuffer;
      const uint32_t along = line < window.rows ? window.offsetOf(line, byte) : kOutsideBuffer;
      sources_[i] = (Panel::kKContiguous ? along : across) + kLead - immediateOf(i);
    }
    if (gathered.gather.indices == nullptr) return;
    each<kLoads>([&](int i) {
      const auto [line, byte] = originOf(i);
      sources_[i] = gathered.offsetOf(window, line, byte) + kLead - immediateOf(i);
    });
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
    wholeBytes_ =
        Panel::kKContiguous ? kLead + window_.bytesOfSteps(step, Panel::kDepth) : bytesTo(Panel::kDepth);
  }

  GEMMLT_DEVICE void deposit(std::byte* panel) const {
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      *reinterpret_cast<Words*>(panel + share_ + i * Panel::kLoadPitch + thread_ % kWaveSize * kDirectBytes) =
          held_[i];
    }
  }

  // Loads [kFirst, kEnd) of a step. Unless they are wanted, they bring zeros.
  template <int kFirst = 0, int kEnd = kLoads>
  GEMMLT_DEVICE void fillNext(std::byte* panel, bool wanted) {
    const auto buffer = bufferOf(window_.data, wanted ? wholeBytes_ : 0);
    unrolled<kEnd - kFirst>([&]<int kAt> {
      constexpr int kLoad = kFirst + kAt;
      loadToLds<kDirectBytes, immediateOf(kLoad)>(buffer, sources_[kLoad], filled_,
                                                  panel + share_ + kLoad * Panel::kLoadPitch);
    });
    if constexpr (kEnd == kLoads && Panel::kKContiguous) filled_ += stepBytes();
    if constexpr (kEnd == kLoads && !Panel::kKContiguous) window_.data += stepBytes();
  }

  GEMMLT_DEVICE bool isSwizzled() const { return window_.swizzled; }

 private:
  using Words = Vector<uint32_t, kDirectBytes / kWordBytes>;

  // Some loads share one LDS pointer and differ in their immediate offset. That moves the address in memory
  // too, so each lane takes it off again; the buffer starts early enough to keep the difference positive.
  static constexpr int kSharing = 4096 / (kWaveSize * kDirectBytes);
  static constexpr int immediateOf(int load) { return load % kSharing * Panel::kLoadPitch; }
  static constexpr int kLead = (kSharing - 1) * Panel::kLoadPitch;

  GEMMLT_DEVICE Origin originOf(int load) const {
    return Panel::originOf(
        ((thread_ / kWaveSize * kLoads + load) * kWaveSize + thread_ % kWaveSize) * kDirectBytes,
        window_.swizzled);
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

  Window window_;
  uint32_t thread_;
  uint32_t share_;  // Where this wave's part of the panel starts.
  uint32_t sources_[kLoads];
  Words held_[kLoads];
  uint32_t filled_ = 0;  // Bytes of each row.
  uint32_t wholeBytes_;
};

}  // namespace gemmlt::amd
