// What the kernel for tiny matrices is launched with, and how it lays out shared memory. A tile is a run of
// whole products of the batch.
#pragma once

#include "kernels/common/arguments.hpp"
#include "kernels/common/chunk.hpp"

namespace gemmlt::tiny {

inline constexpr uint32_t kMaxSide = 32;
inline constexpr uint32_t kBlockSide = 4;  // A thread holds this many rows and columns of accumulators.
inline constexpr uint32_t kChunkBytes = sizeof(Chunk);
inline constexpr Features kRunFeatures{Feature::c};  // What a tile that is stored as one run can have.

// A tile's matrices of A or B lie in shared memory as they are stored, but packed. A chunk of padding follows
// whatever would otherwise make neighbouring threads start in one bank.
struct Staging {
  uint32_t lines;  // m or n.
  uint32_t depth;
  uint32_t elementBytes;
  bool alongK;

  GEMMLT_SHARED_CODE constexpr uint32_t rows() const { return alongK ? depth : lines; }
  GEMMLT_SHARED_CODE constexpr uint32_t columns() const { return alongK ? lines : depth; }
  GEMMLT_SHARED_CODE constexpr uint32_t elements() const { return lines * depth; }

  // The elements between two paddings, or 0 if there are none. No block of lines is cut by one.
  constexpr uint32_t paddedRun() const {
    const auto collides = [&](uint32_t run) { return run * elementBytes % (2 * kChunkBytes) == 0; };
    if (alongK && lines % kBlockSide == 0 && collides(kBlockSide * depth)) return kBlockSide * depth;
    return collides(elements()) ? elements() : 0;
  }

  constexpr uint32_t byteOf(uint32_t element) const {
    return element * elementBytes + (paddedRun() == 0 ? 0 : element / paddedRun() * kChunkBytes);
  }
  constexpr uint32_t matrixBytes() const { return byteOf(elements()); }

  // With room to start as far into a chunk as the matrices do in global memory.
  constexpr uint32_t bytes(uint32_t matrices) const {
    return roundUp(matrices * matrixBytes(), kChunkBytes) + kChunkBytes;
  }
};

// Shared memory holds a tile's A, its B and its accumulators, which are packed like D.
struct Footprint {
  Staging a;
  Staging b;

  constexpr uint32_t accumulatorBytes() const { return greater<uint32_t>(a.elementBytes, sizeof(float)); }
  constexpr uint32_t productBytes() const {
    return a.matrixBytes() + b.matrixBytes() + a.lines * b.lines * accumulatorBytes();
  }
  constexpr uint32_t productsIn(uint32_t bytes) const {
    const uint32_t spare = 4 * kChunkBytes + kBlockSide * accumulatorBytes();
    return (greater(bytes, spare) - spare) / greater(productBytes(), 1U);
  }
};

// How an operand gets to shared memory.
enum class Copy : uint32_t {
  run,      // It has no gaps, so a tile's matrices are one run of chunks.
  chunks,   // Each column is whole, aligned chunks.
  elements  // Anything else.
};

struct Operand {
  Staging staging;
  Copy copy;
  bool shared;  // By the whole batch, so a tile holds one matrix.
  uint32_t firstByte;
  // Bytes of shared memory from one matrix, block of lines, line and depth to the next.
  uint32_t matrixPitch;
  uint32_t blockPitch;
  uint32_t linePitch;
  uint32_t depthPitch;
  Divisor paddedRun;  // Longer than any tile if there is no padding.
  Divisor rows;
  Divisor elements;
};

struct Arguments {
  GemmArguments gemm;
  uint32_t products;
  uint32_t tileProducts;
  Operand a;
  Operand b;
  uint32_t firstByteOfAcc;
  Divisor rowBlocks;
  Divisor columnBlocks;
  Divisor columns;
  bool inWholeBlocks;  // m, n and k are multiples of kBlockSide.
  // The epilogue is alpha and beta alone, and C and D have no gaps and are aligned to kBlockSide elements.
  bool storesRun;
};

}  // namespace gemmlt::tiny
