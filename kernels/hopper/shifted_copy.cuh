// Grid layer: takes a store buffer of 16-bit elements to a D that TMA cannot write. Eight threads share a
// column. Each stores one aligned piece of it, an element ahead of the first piece, and one after the last.
#pragma once

#include "kernels/common/chunk.hpp"
#include "kernels/hopper/workgroup.cuh"

namespace gemmlt::hopper {

GEMMLT_DEVICE void copyShifted(const GemmArguments& gemm, const Consumer& consumer, Shared buffer, Index row,
                               Index column, uint32_t batch, int mostColumns, int columns) {
  constexpr int kPieceRows = kPieceBytes / sizeof(uint16_t);
  constexpr int kPieces = kRowBytes / kPieceBytes;
  constexpr int kColumnStep = kWarpgroupThreads / kPieces;
  constexpr int kTurns = kBufferBytes / kRowBytes / kColumnStep;

  // A thread's columns are a multiple of 8 apart, so they have one alignment and one swizzle.
  const uint32_t line = consumer.thread() / kPieces;
  const uint32_t piece = consumer.thread() % kPieces;
  uint16_t* const first =
      reinterpret_cast<uint16_t*>(gemm.d.data) + gemm.d.indexOf(row, column + line, batch);
  const auto rows =
      static_cast<uint32_t>(greater<int64_t>(0, lesser<int64_t>(gemm.m - row, kInstructionRows)));
  const auto left = static_cast<int>(lesser<int64_t>(gemm.n - column - line, columns - int64_t{line}));
  const uint32_t skew = -reinterpret_cast<uintptr_t>(first) % kPieceBytes;
  const uint32_t head = lesser<uint32_t>(skew / sizeof(uint16_t), rows);
  const uint32_t wholePieces = (rows - head) / kPieceRows;
  const uint32_t tail = head + wholePieces * kPieceRows + piece;
  const auto placeOf = [&](uint32_t element) {
    return buffer + swizzled(line, element / kPieceRows % kPieces) + element % kPieceRows * sizeof(uint16_t);
  };

  Chunk middles[kTurns];
  uint16_t heads[kTurns];
  uint16_t tails[kTurns];
  GEMMLT_UNROLL
  for (int turn = 0; turn < ceilDiv(mostColumns, kColumnStep); ++turn) {
    const uint32_t ahead = turn * kColumnStep * kRowBytes;
    const auto low = loadVector<Chunk>(placeOf(piece * kPieceRows) + ahead);
    middles[turn] = straddling(low, loadVector<Chunk>(placeOf((piece + 1) * kPieceRows) + ahead), skew);
    heads[turn] = loadHalfWord(placeOf(piece) + ahead);
    tails[turn] = loadHalfWord(placeOf(tail) + ahead);
  }
  GEMMLT_UNROLL
  for (int turn = 0; turn < ceilDiv(mostColumns, kColumnStep); ++turn) {
    const bool inside = turn * kColumnStep < left;
    uint16_t* const to = first + turn * kColumnStep * gemm.d.ld;
    storeIf(inside && piece < wholePieces, reinterpret_cast<Chunk*>(to + head) + piece, middles[turn]);
    storeIf(inside && piece < head, to + piece, heads[turn]);
    storeIf(inside && tail < rows, to + tail, tails[turn]);
  }
}

}  // namespace gemmlt::hopper
