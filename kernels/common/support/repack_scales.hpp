// Copies MX scales that lie across K to the swizzled layout, which a tuned kernel takes.
#pragma once

#include "kernels/common/support/arguments.hpp"
#include "kernels/common/workgroup.hpp"

namespace gemmlt::support {

// A thread makes one word of a patch: two blocks 4 apart, of two lines 16 apart. The padding is zeros.
GEMMLT_DEVICE void copyScales(const ScaleCopy& copy, uint32_t tile) {
  const uint32_t word = threadIndex() % ScaleCopy::kPatchWords;
  const uint32_t patch = tile * ScaleCopy::kTilePatches + threadIndex() / ScaleCopy::kPatchWords;
  if (patch >= copy.patches) return;
  const uint32_t matrix = copy.matrixPatches.divide(patch);
  const uint32_t inMatrix = patch - matrix * copy.matrixPatches.value;
  const uint32_t down = copy.patchesDeep.divide(inMatrix);
  const int64_t firstLine = int64_t{down} * 32 + word % 16;
  const int64_t firstBlock = int64_t{inMatrix - down * copy.patchesDeep.value} * 8 + word / 16;
  uint32_t scales = 0;
  GEMMLT_UNROLL
  for (int i = 0; i < 4; ++i) {
    const int64_t line = firstLine + i % 2 * 16;
    const int64_t block = firstBlock + i / 2 * 4;
    const std::byte scale =
        copy.from
            .data[copy.from.indexOf(lesser(line, copy.lines - 1), lesser(block, copy.blocks - 1), matrix)];
    scales |= (line < copy.lines && block < copy.blocks ? static_cast<uint32_t>(scale) : 0) << 8 * i;
  }
  copy.to[int64_t{patch} * ScaleCopy::kPatchWords + word] = scales;
}

}  // namespace gemmlt::support
