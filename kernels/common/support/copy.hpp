// The path of MatrixTransform that only copies. A tile is square, so that the caches serve an A that runs the
// other way than C.
#pragma once

#include "kernels/common/matrix_copy.hpp"
#include "kernels/common/support/arguments.hpp"
#include "kernels/common/workgroup.hpp"

namespace gemmlt::support {

GEMMLT_DEVICE void copyTiles(const TransformArguments& arguments) {
  constexpr int kSide = TransformArguments::kTileSide;
  constexpr int kRunsInLine = kSide / CopiedRun::kLength;
  GEMMLT_ROLLED
  for (uint32_t tile = workgroupIndex(); tile < arguments.tiles; tile += arguments.workgroups) {
    const auto [row, column, batch] = readAnew(arguments).cornerOf(tile);
    GEMMLT_ROLLED
    for (uint32_t run = threadIndex(); run < kRunsInLine * kSide; run += kThreads) {
      const MatrixTransform& transform = readAnew(arguments.transform);
      const bool down = transform.c.rowStride == 1;
      const int64_t depth = (down ? row : column) + run % kRunsInLine * CopiedRun::kLength;
      const int64_t line = (down ? column : row) + run / kRunsInLine;
      const auto [depths, lines] = CopiedRun::sidesOf(transform);
      if (depth < depths && line < lines) CopiedRun(transform, depth, line, batch).copy();
    }
  }
}

}  // namespace gemmlt::support
