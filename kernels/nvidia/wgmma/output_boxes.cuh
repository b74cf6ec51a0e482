// Grid layer: the boxes in which TMA moves a tile of C or D.
#pragma once

#include "kernels/nvidia/wgmma/tile_factors.cuh"

namespace gemmlt::nvidia::wgmma {

GEMMLT_DEVICE constexpr int boxHeight(int elementBytes) {
  return kExchanged || elementBytes == 2 ? kInstructionRows : kInstructionRows / 2;
}
GEMMLT_DEVICE constexpr int boxWidth(int elementBytes) {
  return storeBoxWidth(kBufferBytes, elementBytes == 2 ? 2 : 4, kWidth);
}

// Where a block's rows from `down` on start in a buffer.
GEMMLT_DEVICE Shared placeOfBox(Shared buffer, uint32_t down) {
  return buffer + down * (kBufferBytes / kInstructionRows);
}

template <class Byte>
GEMMLT_DEVICE BoxOrigin originOf(const Assignment& tile, const MatrixRef<Byte>& matrix, uint32_t down,
                                 uint32_t across) {
  const Point point = pointOf(tile, down, across);
  return {static_cast<uint32_t>(point.row), static_cast<uint32_t>(point.column), tile.batchIn(matrix)};
}

}  // namespace gemmlt::nvidia::wgmma
