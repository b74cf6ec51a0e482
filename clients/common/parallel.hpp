#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

namespace gemmlt::clients {

// Calls task(0) to task(count - 1) on all cores. A task must not throw.
inline void parallelFor(int64_t count, const std::function<void(int64_t)>& task) {
  static const int64_t cores = std::thread::hardware_concurrency();
  std::atomic<int64_t> next = 0;
  const auto work = [&] {
    for (int64_t index = next++; index < count; index = next++) task(index);
  };
  std::vector<std::jthread> helpers;
  for (int64_t thread = 1; thread < std::min(count, cores); ++thread) helpers.emplace_back(work);
  work();
}

}  // namespace gemmlt::clients
