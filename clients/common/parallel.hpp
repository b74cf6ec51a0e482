#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

namespace gemmlt::clients {

// Calls task(0) to task(count - 1) on the cores that no other such loop is using. A task must not throw.
inline void parallelFor(int64_t count, const std::function<void(int64_t)>& task) {
  static const int64_t cores = std::thread::hardware_concurrency();
  static std::atomic<int64_t> helping = 0;
  std::atomic<int64_t> next = 0;
  const auto work = [&] {
    for (int64_t index = next++; index < count; index = next++) task(index);
  };
  std::vector<std::jthread> helpers;
  for (int64_t thread = 1; thread < count && helping + 1 < cores; ++thread) {
    ++helping;
    helpers.emplace_back([&] {
      work();
      --helping;
    });
  }
  work();
}

}  // namespace gemmlt::clients
