// The general kernel's reader, which takes its operand's layout at launch; see readers.hpp.
#pragma once

#include "kernels/amd/mx/readers.hpp"
#include "kernels/common/packed_codes.hpp"

namespace gemmlt::amd::mx {

// Reads a matrix whose rows are contiguous, a value at a time, into the panel of a ByteReader. A thread
// gathers one row's block of 32, and its neighbours take the next rows.
template <Shape kShape, class Panel>
class GatheringReader {
 public:
  // What is opaque stays out of the scalar registers, which are scarce.
  GEMMLT_DEVICE GatheringReader(const Source& source, uint32_t thread)
      : bits_(bitsOf(source.type)),
        ldBytes_(opaque(source.matrix.ld * bits_ >> 3)),
        rows_(opaque(source.rows)),
        thread_(thread) {
    const uint32_t batch = source.span.tile.batch;
    start_ = source.matrix.baseOf(batch, source.gemm.pointerArrays) +
             ((batch * source.matrix.stride + source.firstRow) * bits_ >> 3) + source.span.firstK * ldBytes_;
  }

  // The first `depth` values of k in that step, and zeros for the rest.
  GEMMLT_DEVICE void fill(std::byte* panel, uint32_t step, uint32_t depth) const {
    const int bits = opaque(bits_);
    GEMMLT_ROLLED
    for (uint32_t item = thread_; item < Panel::kRows * kBlocks; item += kShape.threads()) {
      const uint32_t row = item % Panel::kRows;
      const uint32_t block = item / Panel::kRows;
      Halves codes{};
      if (row < rows_ && block * kScaledValues < depth)
        codes = gather(start_ + (int64_t{step} * kBlocks + block) * kScaledValues * ldBytes_, ldBytes_,
                       row * bits, bits);
      pack(codes, bits);
      const uint32_t first =
          bits == 8 ? 2 * block : block / Panel::kGroups * 2 * Panel::kGroups + block % Panel::kGroups;
      writeBesideFills(panel + Panel::offsetOf(row, first), codes.at[0]);
      writeBesideFills(panel + Panel::offsetOf(row, first + (bits == 8 ? 1 : Panel::kGroups)), codes.at[1]);
    }
  }

 private:
  static constexpr uint32_t kBlocks = kShape.tileK / kScaledValues;
  using Halves = Packed<gemmlt::Chunk, 2>;

  // The codes that start at bit `bit` of 32 columns, as a byte each. One of FP6 may end in the next byte.
  GEMMLT_DEVICE static Halves gather(const std::byte* from, int64_t ldBytes, uint32_t bit, int bits) {
    Halves codes{};
    const auto addBytes = [&](int64_t offset, const auto& partOf) {
      GEMMLT_UNROLL
      for (int i = 0; i < kScaledValues; ++i) {
        offset = opaque(offset);  // Or every load keeps an address.
        const uint32_t part = partOf(uint32_t{loadGlobal<uint8_t>(from + offset)}) & ((1U << bits) - 1);
        codes.at[i / 16].at[i / 4 % 4] |= part << i % 4 * 8;
        offset += ldBytes;
      }
    };
    addBytes(bit / 8, [&](uint32_t byte) { return byte >> bit % 8; });
    if (bit % 8 + bits > 8) addBytes(bit / 8 + 1, [&](uint32_t byte) { return byte << (8 - bit % 8); });
    return codes;
  }

  // The stream of bits that a lane gives to the instruction. The words after it are not used.
  GEMMLT_DEVICE static void pack(Halves& codes, int bits) {
    auto& [low, high] = codes.at;
    if (bits == 6) {
      const auto [d, e, f, none] = packedCodes<6>(high).at;
      low = packedCodes<6>(low);
      low.at[3] = d;
      high = {{e, f}};
    } else if (bits == 4) {
      low = packedCodes<4>(low);
      low.at[2] = packedCodes<4>(high).at[0];
      low.at[3] = packedCodes<4>(high).at[1];
    }
  }

  int bits_;
  int64_t ldBytes_;
  uint32_t rows_;
  uint32_t thread_;
  const std::byte* start_;
};

// Across K, a step is loaded only as it lands, since its values would take too many registers on their way.
template <Shape kShape, class Panel>
class GeneralReader {
  using Along = ByteReader<kShape, Panel>;

 public:
  static constexpr int kLoads = Along::kLoads;
  static constexpr int kWrites = Along::kWrites;
  struct Held {
    typename Along::Held along;
    uint32_t step;
    uint32_t depth;
  };

  GEMMLT_DEVICE GeneralReader(const Source& source, uint32_t thread)
      : source_(source), along_(source, thread), across_(source, thread) {}

  GEMMLT_DEVICE Held fetchLast(std::byte*) const {
    return fetch(source_.span.steps - 1, source_.span.lastDepth);
  }
  GEMMLT_DEVICE Held fetchNext(std::byte*, bool wanted) { return fetch(next_++, wanted ? kShape.tileK : 0); }

  GEMMLT_DEVICE void land(const Held& held, std::byte* panel) const {
    source_.alongK ? along_.land(held.along, panel) : across_.fill(panel, held.step, held.depth);
  }

 private:
  GEMMLT_DEVICE Held fetch(uint32_t step, uint32_t depth) const {
    return {along_.fetch(step, source_.alongK ? depth : 0), step, depth};
  }

  const Source& source_;
  Along along_;
  GatheringReader<kShape, Panel> across_;
  uint32_t next_ = 0;
};

}  // namespace gemmlt::amd::mx
