#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace gemmlt::sim {

inline constexpr int kMaxLanes = 64;

using LaneMask = uint64_t;

// One vector register. A 32-lane wave uses the first half.
struct alignas(32) Row : std::array<uint32_t, kMaxLanes> {};

// What registers and LDS start as: a NaN in every format of 16 bits or more, and a wild number or address.
inline constexpr uint32_t kPoisonWord = 0xFFF7FFF7;

template <class Visit>
[[gnu::always_inline]] inline void forEachLane(LaneMask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

// Calls visit.operator()<kBytes>() with the size of a lane's access as a constant.
template <class Visit>
void withConstantSize(int bytes, Visit visit) {
  switch (bytes) {
    case 1: return visit.template operator()<1>();
    case 2: return visit.template operator()<2>();
    case 4: return visit.template operator()<4>();
    case 8: return visit.template operator()<8>();
    case 12: return visit.template operator()<12>();
    default: return visit.template operator()<16>();
  }
}

}  // namespace gemmlt::sim
