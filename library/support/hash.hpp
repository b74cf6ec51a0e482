#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace gemmlt {

// For tables in memory: the values may differ between builds. Every call hashes a whole Problem, so each word
// gets a multiplier of its own and no product waits for another.
struct BytewiseHash {
  template <class T>
  size_t operator()(const T& value) const {
    static_assert(std::has_unique_object_representations_v<T>, "padding would make equal values differ");
    using Words = std::array<uint64_t, sizeof(T) / sizeof(uint64_t)>;
    const auto words = std::bit_cast<Words>(value);
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return mixed(((words[kIndex] * (mixed(kIndex + 1) | 1)) + ...));
    }(std::make_index_sequence<std::tuple_size_v<Words>>());
  }

 private:
  static constexpr uint64_t mixed(uint64_t bits) {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    for (int round = 0; round < 2; ++round) bits = (bits ^ bits >> 32) * kGoldenRatio;
    return bits ^ bits >> 32;
  }
};

}  // namespace gemmlt
