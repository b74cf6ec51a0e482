// Chooses among the K loops of an FP8 kernel.
#pragma once

#include "kernels/amd/arch/instruction.hpp"
#include "kernels/amd/gemm/shape.hpp"
#include "kernels/common/arguments.hpp"

namespace gemmlt::amd {

// FP8's formats are part of the instruction, so each pairing has a K loop of its own. Three run no step: as
// branches of a switch they would need far more registers.
template <Shape kShape>
GEMMLT_DEVICE void forPairing(const GemmArguments& arguments, uint32_t steps, const auto& loop) {
  const int pairing = isNarrowFloat(kShape.input) ? isBf8(arguments.typeA) + 2 * isBf8(arguments.typeB) : 0;
  unrolled<isNarrowFloat(kShape.input) ? 4 : 1>(
      [&]<int kPairing> { loop.template operator()<kPairing>(pairing == kPairing ? steps : 0); });
}

}  // namespace gemmlt::amd
