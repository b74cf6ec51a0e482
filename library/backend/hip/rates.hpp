// Which of HIP's reports about a card the cost model may believe.
#pragma once

#include <functional>

#include "kernels/targets.hpp"
#include "library/backend/hip/runtime.hpp"
#include "library/select/plan.hpp"

namespace gemmlt::hip {

// `reportOf` gives 0 for an attribute that the runtime lacks. `nearest` is the logic that the card gets.
Rates believableRates(const std::function<int32_t(DeviceAttribute)>& reportOf,
                      const Architecture& architecture, const DeviceLogic& nearest);

}  // namespace gemmlt::hip
