// A set of an enum's values, which lets code ask what a value is without relying on the enum's order.
#pragma once

#include <initializer_list>

#include "kernels/common/portable.hpp"

namespace gemmlt {

// Values must differ modulo the width of Bits.
template <class Enum, class Bits = uint8_t>
struct EnumSet {
  Bits bits = 0;

  constexpr EnumSet() = default;
  GEMMLT_SHARED_CODE constexpr EnumSet(std::initializer_list<Enum> values) {
    for (const Enum value : values) add(value);
  }

  GEMMLT_SHARED_CODE constexpr EnumSet& add(Enum value, bool wanted = true) {
    bits |= static_cast<Bits>(wanted) << placeOf(value);
    return *this;
  }
  GEMMLT_SHARED_CODE constexpr bool has(Enum value) const { return (bits >> placeOf(value) & 1) != 0; }
  GEMMLT_SHARED_CODE constexpr bool hasAll(EnumSet other) const { return (other.bits & ~bits) == 0; }
  GEMMLT_SHARED_CODE constexpr bool hasAny(EnumSet other) const { return (other.bits & bits) != 0; }
  // The set must not be empty, and its values must be below the width of Bits.
  constexpr Enum first() const { return static_cast<Enum>(__builtin_ctzll(bits)); }
  constexpr bool operator==(const EnumSet&) const = default;

 private:
  GEMMLT_SHARED_CODE static constexpr uint32_t placeOf(Enum value) {
    return static_cast<uint32_t>(value) % (8 * sizeof(Bits));
  }
};

}  // namespace gemmlt
