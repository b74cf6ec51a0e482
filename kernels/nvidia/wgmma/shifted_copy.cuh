// Grid layer: takes a store buffer of 16-bit elements to a D that TMA cannot write. Eight threads share a
// column. Each stores one aligned chunk of it, an element ahead of the first chunk, and one after the last.
#pragma once

#include "kernels/common/chunk.hpp"
#include "kernels/nvidia/wgmma/workgroup.cuh"

namespace gemmlt::nvidia::wgmma {

GEMMLT_DEVICE void copyShifted(const GemmArguments& gemm, const Consumer& consumer, Shared buffer, Index row,
                               Index column, uint32_t batch, int mostColumns, int columns) {
  constexpr int kChunkRows = kChunkBytes / sizeof(uint16_t);
  constexpr int kChunks = kRowBytes / kChunkBytes;
  constexpr int kColumnStep = kWarpgroupThreads / kChunks;
  constexpr int kTurns = kBufferBytes / kRowBytes / kColumnStep;

  // A thread's columns are a multiple of 8 apart, so they have one alignment and one swizzle.
  const uint32_t line = consumer.thread() / kChunks;
  const uint32_t chunk = consumer.thread() % kChunks;
  uint16_t* const first =
      reinterpret_cast<uint16_t*>(gemm.d.data) + gemm.d.indexOf(row, column + line, batch);
  const auto rows =
      static_cast<uint32_t>(greater<int64_t>(0, lesser<int64_t>(gemm.m - row, kInstructionRows)));
  const auto left = static_cast<int>(lesser<int64_t>(gemm.n - column - line, columns - int64_t{line}));
  const uint32_t skew = -reinterpret_cast<uintptr_t>(first) % kChunkBytes;
  const uint32_t head = lesser<uint32_t>(skew / sizeof(uint16_t), rows);
  const uint32_t wholeChunks = (rows - head) / kChunkRows;
  const uint32_t tail = head + wholeChunks * kChunkRows + chunk;
  const auto placeOf = [&](uint32_t element) {
    return buffer + swizzled(line, element / kChunkRows % kChunks) + element % kChunkRows * sizeof(uint16_t);
  };

  Chunk middles[kTurns];
  uint16_t heads[kTurns];
  uint16_t tails[kTurns];
  GEMMLT_UNROLL
  for (int turn = 0; turn < ceilDiv(mostColumns, kColumnStep); ++turn) {
    const uint32_t ahead = turn * kColumnStep * kRowBytes;
    const auto low = loadVector<Chunk>(placeOf(chunk * kChunkRows) + ahead);
    middles[turn] = straddling(low, loadVector<Chunk>(placeOf((chunk + 1) * kChunkRows) + ahead), skew);
    heads[turn] = loadNarrow<2>(placeOf(chunk) + ahead);
    tails[turn] = loadNarrow<2>(placeOf(tail) + ahead);
  }
  GEMMLT_UNROLL
  for (int turn = 0; turn < ceilDiv(mostColumns, kColumnStep); ++turn) {
    const bool inside = turn * kColumnStep < left;
    uint16_t* const to = first + turn * kColumnStep * gemm.d.ld;
    storeIf(inside && chunk < wholeChunks, reinterpret_cast<Chunk*>(to + head) + chunk, middles[turn]);
    storeIf(inside && chunk < head, to + chunk, heads[turn]);
    storeIf(inside && tail < rows, to + tail, tails[turn]);
  }
}

}  // namespace gemmlt::nvidia::wgmma
