#include "library/select/tiny_tiling.hpp"

#include <algorithm>

namespace gemmlt {

tiny::Footprint footprintOf(const Problem& problem) {
  const auto side = [](int64_t size) {
    return static_cast<uint32_t>(std::min<int64_t>(size, tiny::kMaxSide));
  };
  const uint32_t bytes = bytesOf(problem.types.a);
  return {{side(problem.m), side(problem.k), bytes, problem.layout.a == Transpose::yes},
          {side(problem.n), side(problem.k), bytes, problem.layout.b == Transpose::no}};
}

bool isDense(const Strides& strides, int64_t rows, int64_t columns) {
  return (strides.ld == rows || columns == 1) && strides.batch == rows * columns;
}

// A pass gives each thread one block of sums. A tile has more than one only if that leaves tiles enough to
// fill any device.
int64_t productsPerTile(const Problem& problem, const Kernel& kernel) {
  constexpr int64_t kEnoughTiles = 1024;
  const tiny::Footprint footprint = footprintOf(problem);
  const int64_t blocks =
      ceilDiv(footprint.a.lines, tiny::kBlockSide) * ceilDiv(footprint.b.lines, tiny::kBlockSide);
  const int64_t pass = std::max<int64_t>(kernel.threads / std::max<int64_t>(blocks, 1), 1);
  const int64_t fitting = std::max(footprint.productsIn(kernel.stagingBytes), 1U);
  if (fitting <= pass) return fitting;
  return std::max(std::min(fitting, problem.batch / kEnoughTiles) / pass * pass, pass);
}

Tiling tinyTiling(const Problem& problem, const Kernel& kernel) {
  return {1, 1, ceilDiv(problem.batch, productsPerTile(problem, kernel)), 1, kernel.tile};
}

}  // namespace gemmlt
