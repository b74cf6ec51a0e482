// The 3D transform on matrix cores. A workgroup takes a tensor at a time, reads it once and writes it once.
//
// Each wave takes slabs S = A[i,:,:] from memory straight into operand registers, and leaves U[i] = B^T S B
// in shared memory. After that corner turn, waves take subtiles, of 16 columns each, of R = B^T U, where U
// and R are K x K^2.
#pragma once

#include "kernels/common/arguments.hpp"
#include "kernels/common/transform3d/shape.hpp"
#include "kernels/common/workgroup.hpp"

namespace gemmlt::transform3d {

// Fragments is one wave's arithmetic, which holds B in its registers.
template <Shape kShape, class Fragments, uint32_t kWaveSize>
GEMMLT_DEVICE void transformBySlabs(const GemmArguments& arguments, double* turn) {
  constexpr uint32_t kSide = kShape.side;
  constexpr uint32_t kWaves = kShape.threads / kWaveSize;
  constexpr uint32_t kPitch = kShape.slabPitch();
  const auto* input = reinterpret_cast<const double*>(arguments.a.data);
  const uint32_t wave = waveIndex(kWaveSize);
  const Fragments fragments(arguments, threadIndex() % kWaveSize);

  Work work;
  WorkQueue queue(arguments.schedule, workgroupIndex());
  if (!queue.pop(arguments.schedule, work)) return;
  auto next = fragments.load(input + work.tile * arguments.a.stride + wave * kSide * kSide);
  for (bool more = true; more;) {
    const uint32_t tensor = work.tile;
    more = queue.pop(arguments.schedule, work);

    GEMMLT_ROLLED
    for (uint32_t slab = wave; slab < kSide; slab += kWaves) {
      // The wave's next slab, which may be the next tensor's, arrives behind the arithmetic.
      const auto current = next;
      const bool last = slab + kWaves >= kSide;
      next = fragments.load(input + (last ? work.tile : tensor) * arguments.a.stride +
                            (last ? wave : slab + kWaves) * kSide * kSide);
      fragments.transformSlab(current, turn + slab * kPitch);
    }
    barrier();

    double* output = reinterpret_cast<double*>(arguments.d.data) + tensor * arguments.d.stride;
    GEMMLT_ROLLED
    for (uint32_t column = wave * kSubtileColumns; column < kSide * kSide; column += kWaves * kSubtileColumns)
      fragments.transformSubtile(turn + column, output + column);
    barrier();
  }
}

}  // namespace gemmlt::transform3d
