// The settings that a Selector is given, so that it need not read the environment.
#pragma once

#include <cstdint>

namespace gemmlt {

// TENSILE_SOLUTION_SELECTION_METHOD: unset, 0 and 2.
enum class SelectionMethod : uint8_t { any, dataParallel, streamK };

// TENSILE_STREAMK_DYNAMIC_GRID, by its numbers. 3, 5 and 6 all ask for a cost model.
enum class GridRule : uint8_t {
  allUnits = 0,
  shrinkToTiles = 1,
  evenShares = 2,
  dataParallel = 4,
  model = 6
};

// What the bits of D may not depend on; see gemmltUniformity_t. Each value promises more than the one before.
enum class Uniformity : uint8_t { off, columns, elements };

struct SelectionSettings {
  SelectionMethod method = SelectionMethod::any;
  // These four apply to stream-K solutions; 0 is unset.
  int32_t fixedGrid = 0;
  GridRule gridRule = GridRule::model;
  int32_t maxComputeUnits = 0;
  int32_t gridMultiplier = 0;
};

}  // namespace gemmlt
