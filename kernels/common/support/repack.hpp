// Copies A and B to aligned lines, transposing, widening or unswizzling them on the way. It moves 16 bytes at
// a time on both sides, and reads nothing before a matrix's first byte or after its last.
#pragma once

#include "kernels/common/packed_codes.hpp"
#include "kernels/common/support/repack_scales.hpp"

namespace gemmlt::support {

// Only a target with MX kernels meets FP6, FP4 or their scales.
#ifdef GEMMLT_MX
inline constexpr bool kCopiesMx = true;
#else
inline constexpr bool kCopiesMx = false;
#endif

// 16 bytes from any address. Loading is apart from using, so that a thread's loads are in flight together.
class ChunkReader {
 public:
  // The line has `left` bytes from the address on, and past them are zeros. The whole matrix has `before`
  // bytes ahead of the address, and `after` from it on.
  GEMMLT_DEVICE void start(const std::byte* address, int64_t left, int64_t before, int64_t after) {
    address_ = address;
    bytes_ = static_cast<int>(greater<int64_t>(0, lesser<int64_t>(left, kChunkBytes)));
    const int skew = this->skew();
    const bool straddles = skew + bytes_ > kChunkBytes;
    byBytes_ = bytes_ > 0 && (before < skew || after < (straddles ? 2 : 1) * kChunkBytes - skew);
    const auto* aligned = reinterpret_cast<const Chunk*>(address - skew);
    low_ = high_ = {};
    if (bytes_ > 0 && !byBytes_) low_ = aligned[0];
    if (straddles && !byBytes_) high_ = aligned[1];
  }

  GEMMLT_DEVICE Chunk finish() const {
    Chunk chunk = byBytes_ ? readBytes() : straddling(low_, high_, skew());
    if (bytes_ == kChunkBytes) return chunk;
    GEMMLT_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int kept = greater(0, lesser(bytes_ - 4 * i, 4));
      chunk.at[i] &= static_cast<uint32_t>((uint64_t{1} << kept * 8) - 1);
    }
    return chunk;
  }

 private:
  GEMMLT_DEVICE int skew() const {
    return static_cast<int>(reinterpret_cast<uintptr_t>(address_) % kChunkBytes);
  }

  // The last byte is read again in place of those past it, which needs no branch.
  GEMMLT_DEVICE Chunk readBytes() const {
    Chunk chunk{};
    GEMMLT_UNROLL
    for (int i = 0; i < kChunkBytes; ++i)
      chunk.at[i / 4] |= static_cast<uint32_t>(address_[lesser(i, bytes_ - 1)]) << i % 4 * 8;
    return chunk;
  }

  const std::byte* address_;
  int bytes_;
  bool byBytes_;
  Chunk low_;
  Chunk high_;
};

class TileCopier {
  static constexpr int kLines = Copy::kLinesPerThread;

 public:
  GEMMLT_DEVICE TileCopier(const Copy& copy, uint32_t tile)
      : copy_(copy), matrix_(copy.matrixTiles.divide(tile)) {
    const uint32_t inMatrix = tile - matrix_ * copy.matrixTiles.value;
    const uint32_t down = copy.tilesAcross.divide(inMatrix);
    firstLine_ = int64_t{down} * (kThreads * kLines >> copy.widthShift);
    firstByte_ = int64_t{inMatrix - down * copy.tilesAcross.value} * (kChunkBytes << copy.widthShift);
  }

  GEMMLT_DEVICE void run(Chunk* shared) const {
    const int64_t line = firstLine_ + (threadIndex() >> copy_.widthShift) * kLines;
    const int64_t byte = firstByte_ + (threadIndex() & ((1U << copy_.widthShift) - 1)) * kChunkBytes;
    Chunk chunks[kLines];
    load(line, storedByteOf(byte), chunks);
    if (unpacks()) {
      GEMMLT_UNROLL
      for (Chunk& chunk : chunks)
        chunk = hasBits<6>(copy_.type) ? unpackedCodes<6>(chunk) : unpackedCodes<4>(chunk);
    }
    if (!copy_.transposes) return store(chunks, line, 1, copy_.lines, byte);
    if (bytesOf(copy_.type) == 1) return transpose<uint8_t>(chunks, shared);
    if (bytesOf(copy_.type) == 2) return transpose<uint16_t>(chunks, shared);
    transpose<uint32_t>(chunks, shared);
  }

 private:
  // FP6 and FP4 are transposed as a byte each, and those are the bytes that a tile counts.
  GEMMLT_DEVICE bool unpacks() const { return kCopiesMx && copy_.transposes && hasBits<1, 7>(copy_.type); }
  GEMMLT_DEVICE int64_t storedByteOf(int64_t byte) const {
    return unpacks() ? (byte >> 3) * bitsOf(copy_.type) : byte;
  }

  GEMMLT_DEVICE void load(int64_t line, int64_t byte, Chunk (&chunks)[kLines]) const {
    const bool swizzled = copy_.swizzled;
    const std::byte* first =
        copy_.from.baseOf(matrix_, copy_.pointerArray) +
        (swizzled ? matrix_ * copy_.from.stride + swizzledIndex(line, byte, copy_.lineBytes, kChunkBytes)
                  : copy_.from.indexOf(byte, line, matrix_));
    const int64_t left = copy_.lineBytes - byte;
    ChunkReader readers[kLines];
    GEMMLT_UNROLL
    for (int i = 0; i < kLines; ++i) {
      // A swizzled matrix is padded to whole chunks, and its lines are not in order.
      readers[i].start(first + i * (swizzled ? kChunkBytes : copy_.from.ld),
                       line + i < copy_.lines ? left : 0, swizzled ? 0 : byte + (line + i) * copy_.from.ld,
                       swizzled ? kChunkBytes : left + (copy_.lines - 1 - line - i) * copy_.from.ld);
    }
    GEMMLT_UNROLL
    for (int i = 0; i < kLines; ++i) chunks[i] = readers[i].finish();
  }

  // Each thread turns its own four lines in registers, and shared memory joins the pieces. There a line's
  // chunks change places by the column of the threads that wrote them, which spreads both sides over all
  // banks.
  template <class Element>
  GEMMLT_DEVICE void transpose(Chunk (&chunks)[kLines], Chunk* shared) const {
    constexpr uint32_t kColumns = 1U << Copy::kTransposedWidthShift;
    constexpr uint32_t kPerChunk = kChunkBytes / sizeof(Element);
    constexpr uint32_t kPerWord = 4 / sizeof(Element);
    constexpr uint32_t kPiecesPerChunk = kPerChunk / kLines;
    constexpr uint32_t kLineChunks = kThreads / kColumns / kPiecesPerChunk;
    using Piece = Packed<uint32_t, kLines / kPerWord>;

    const uint32_t column = threadIndex() % kColumns;
    const uint32_t place = (threadIndex() / kColumns) ^ (column * kPiecesPerChunk);
    GEMMLT_UNROLL
    for (uint32_t e = 0; e < kPerChunk; ++e) {
      Piece piece{};
      GEMMLT_UNROLL
      for (uint32_t i = 0; i < kLines; ++i) {
        const uint32_t element =
            static_cast<Element>(chunks[i].at[e / kPerWord] >> e % kPerWord * (32 / kPerWord));
        piece.at[i / kPerWord] |= element << i % kPerWord * (32 / kPerWord);
      }
      reinterpret_cast<Piece*>(shared + (column * kPerChunk + e) * kLineChunks)[place] = piece;
    }
    barrier();

    constexpr uint32_t kLineStep = kThreads / kLineChunks;
    const uint32_t firstLine = threadIndex() / kLineChunks;
    const uint32_t chunk = threadIndex() % kLineChunks;
    GEMMLT_UNROLL
    for (uint32_t i = 0; i < kLines; ++i) {
      const uint32_t line = firstLine + i * kLineStep;
      chunks[i] = shared[line * kLineChunks + (chunk ^ (line / kPerChunk))];
    }
    barrier();
    constexpr int64_t kBytes = sizeof(Element);
    store<kBytes == 1>(chunks, firstByte_ / kBytes + firstLine, kLineStep, copy_.lineValues,
                       firstLine_ * kBytes + chunk * kChunkBytes);
  }

  // Here the lines are the copy's, and `byte` counts before any widening.
  template <bool kMayBeNarrow = true>
  GEMMLT_DEVICE void store(const Chunk (&chunks)[kLines], int64_t line, uint32_t lineStep, int64_t lines,
                           int64_t byte) const {
    const bool widens = kMayBeNarrow && copy_.widens;
    const bool packs = kMayBeNarrow && unpacks();
    if (widens) byte *= 2;
    if (packs) byte = storedByteOf(byte);
    if (byte >= copy_.to.ld) return;
    GEMMLT_UNROLL
    for (int i = 0; i < kLines; ++i, line += lineStep) {
      if (line >= lines) return;
      std::byte* to = copy_.to.data + copy_.to.indexOf(byte, line, matrix_);
      if (widens) {
        storeWidened(chunks[i], reinterpret_cast<Chunk*>(to));
      } else if (packs) {
        storePacked(chunks[i], reinterpret_cast<uint32_t*>(to));
      } else {
        *reinterpret_cast<Chunk*>(to) = chunks[i];
      }
    }
  }

  GEMMLT_DEVICE void storePacked(const Chunk& codes, uint32_t* to) const {
    const bool sixBits = hasBits<6>(copy_.type);
    const Chunk stream = sixBits ? packedCodes<6>(codes) : packedCodes<4>(codes);
    to[0] = stream.at[0];
    to[1] = stream.at[1];
    if (sixBits) to[2] = stream.at[2];
  }

  GEMMLT_DEVICE void storeWidened(Chunk codes, Chunk* to) const {
    const NarrowFormat format = NarrowFormat::of<8>(copy_.type);
    GEMMLT_ROLLED
    for (int half = 0; half < 2; ++half) {
      Chunk wide{};
      GEMMLT_UNROLL
      for (int i = 0; i < kChunkBytes / 2; ++i)
        wide.at[i / 2] |= uint32_t{Half(format.decode(codes.at[i / 4] >> i % 4 * 8 & 0xFF)).bits}
                          << i % 2 * 16;
      to[half] = wide;
      codes = {{codes.at[2], codes.at[3]}};
    }
  }

  const Copy& copy_;
  uint32_t matrix_;
  int64_t firstLine_;
  int64_t firstByte_;
};

GEMMLT_DEVICE void run(const RepackArguments& arguments) {
  GEMMLT_WORKGROUP_MEMORY Chunk shared[kThreads * Copy::kLinesPerThread];
  const uint32_t tilesOfA = arguments.copies[0].tiles;
  GEMMLT_ROLLED
  for (uint32_t tile = workgroupIndex(); tile < tilesOfA + arguments.copies[1].tiles;
       tile += arguments.workgroups) {
    const bool ofB = tile >= tilesOfA;
    TileCopier(arguments.copies[ofB ? 1 : 0], ofB ? tile - tilesOfA : tile).run(shared);
  }
  if constexpr (kCopiesMx) {
    GEMMLT_ROLLED
    for (const ScaleCopy& copy : arguments.scales) {
      GEMMLT_ROLLED
      for (uint32_t tile = workgroupIndex(); tile < copy.tiles(); tile += arguments.workgroups)
        copyScales(copy, tile);
    }
  }
}

}  // namespace gemmlt::support
