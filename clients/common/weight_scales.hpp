// The scales and zero points that only weights have, laid out from their definition and apart from the
// library's own formulas.
#pragma once

#include <gemmlt/gemmlt.h>

#include "clients/common/case.hpp"

namespace gemmlt::clients {

struct WeightScales {
  Scale scale;
  gemmltMatmulMatrixScale_t mode;
  DataType type;
  int64_t group;  // The values of K that share a scale.
  bool zeroPoints;

  // Null for the kinds that other operands can have too, MX among them.
  static const WeightScales* of(Scale scale);

  // A column for each line, with any zero points as its tail.
  Storage storage(int64_t lines, int64_t k, int64_t batch) const;
};

// As i4 elements of the same buffer, or none. That of a line and a group is in row 8 * group + line % 8 of
// column line / 8.
Storage zeroPointsBehind(const Storage& scales);

// Gives every zero point of the case any of the 16 codes. They depend on the seed, and not on the strides.
void drawZeroPoints(const MatmulCase& matmul, uint64_t seed, std::byte* scalesOfA);

}  // namespace gemmlt::clients
