#include "library/select/summation.hpp"

namespace gemmlt {

std::optional<SummationOrder> SummationOrder::of(const Problem& problem, const Kernel& kernel,
                                                 int32_t parts) {
  if (checkWalk(kernel)) return std::nullopt;
  SummationOrder order{
      .instructionDepth = kernel.instruction.k, .promotion = kernel.promotion, .parts = parts};
  const int64_t depth = kernel.tile.k;
  const int64_t steps = ceilDiv(problem.k, depth);
  if (parts > 1) {
    if (kernel.walk != Walk::ascending || steps < parts || steps > kMaxCount) return std::nullopt;
    for (int32_t part = 1; part < parts; ++part) order.cuts.at(part - 1) = steps * part / parts * depth;
  } else if (kernel.walk != Walk::ascending && orderIgnoresSizes(problem)) {
    order.lastStepDepth = kernel.tile.k;
  } else if (kernel.walk != Walk::ascending && !startsWithEmptyStep(problem, kernel)) {
    order.start = (steps - 1) * depth;
  }
  return order;
}

bool startsWithEmptyStep(const Problem& problem, const Kernel& kernel) {
  return needsOneOrder(problem) && !orderIgnoresSizes(problem) && kernel.walk == Walk::lastOrEmptyStepFirst &&
         problem.k > kernel.tile.k && problem.k % kernel.tile.k == 0;
}

// A cluster and the fix-up make the same cuts and add the parts alike, but together they would nest them.
std::optional<int32_t> splitFor(const Solution& solution, int32_t parts) {
  if (solution.cluster.k == parts) return 1;
  if (solution.cluster.k == 1 && solution.streamK) return parts;
  return std::nullopt;
}

Breach checkWalk(const Kernel& kernel) {
  if (kernel.walk == Walk::irregular) return {"it takes K in an order of its own"};
  if (kernel.walk == Walk::byValuesInTile)
    return {"it sums a whole tile in another order if one of its values is large or not finite"};
  return {};
}

Breach checkOrder(const Problem& problem, const Solution& solution, const Kernel& kernel,
                  const SummationOrder& order) {
  // Such kernels leave a short K to others, so their order could not hold for every k.
  if (solution.types.math == Math::emulated)
    return {"it emulates f32, which no uniform summation order does"};
  if (const Breach breach = checkWalk(kernel)) return breach;
  if (kernel.instruction.k != order.instructionDepth)
    return {"the uniform summation order takes instructions that are {} deep", order.instructionDepth};
  if (!splitFor(solution, order.parts)) {
    return {order.parts == 1 ? "the uniform summation order keeps K whole"
                             : "the uniform summation order cuts K into {} parts",
            order.parts};
  }
  if (SummationOrder::of(problem, kernel, order.parts) != order)
    return {"its steps of {} do not take K in the uniform summation order", kernel.tile.k};
  return {};
}

}  // namespace gemmlt
