#pragma once

#include <cmath>

namespace gemmlt {

inline double fourth(double x) { return (x * x) * (x * x); }

// Resources work side by side, but two that are both near their limit get in each other's way: those that
// queue more than those that only cap a rate.
template <class... Times>
inline double queued(Times... times) {
  return std::sqrt(std::sqrt((fourth(times) + ...)));
}

template <class... Times>
inline double capped(Times... times) {
  return std::sqrt(queued((times * times)...));
}

}  // namespace gemmlt
