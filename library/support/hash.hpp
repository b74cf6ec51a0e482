#pragma once

#include <string_view>
#include <type_traits>

namespace gemmlt {

// For tables in memory: the values may differ between builds.
struct BytewiseHash {
  template <class T>
  size_t operator()(const T& value) const {
    static_assert(std::has_unique_object_representations_v<T>, "padding would make equal values differ");
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(&value), sizeof(T)});
  }
};

}  // namespace gemmlt
