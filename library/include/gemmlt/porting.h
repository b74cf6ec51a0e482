/* What a program gets from hipblaslt.h beside the API: the element types, and the headers that it includes.
 * docs/migrating.md has the rename that leads here. */
#ifndef GEMMLT_PORTING_H
#define GEMMLT_PORTING_H

#include <gemmlt/gemmlt.h>

/* The release whose interface a ported program finds here. Its tests of the version must not see gemmlt's. */
#define GEMMLT_HIPBLASLT_VERSION_MAJOR 1
#define GEMMLT_HIPBLASLT_VERSION_MINOR 1
#define GEMMLT_HIPBLASLT_VERSION_PATCH 0

typedef float gemmltFloat;
typedef int8_t gemmltInt8;
typedef int32_t gemmltInt32;

#ifdef __cplusplus

#include <cmath>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <vector>

#if defined(__HIP__) || defined(__HIP_PLATFORM_AMD__)
#include <hip/hip_bfloat16.h>
#include <hip/hip_runtime.h>
#endif

#ifdef __HIP__
#define GEMMLT_HOST_DEVICE __host__ __device__
#else
#define GEMMLT_HOST_DEVICE
#endif

namespace gemmlt {

// Which codes are not numbers: the largest exponent, the largest magnitude, or the one of -0.
enum class Specials : uint8_t { ieee, topIsNaN, fnuz };

// A float of 8 or 16 bits. Conversions round to nearest even, and those to 8 bits saturate, as a matmul's do.
template <class Bits, int kMantissaBits, Specials kSpecials>
struct SmallFloat {
  Bits data;

  SmallFloat() = default;
  template <class T, std::enable_if_t<std::is_convertible<T, double>::value, int> = 0>
  GEMMLT_HOST_DEVICE SmallFloat(T value) : data(static_cast<Bits>(encode(static_cast<double>(value)))) {}

  GEMMLT_HOST_DEVICE operator float() const {
    const int magnitude = data & (kSign - 1);
    if (kSpecials == Specials::fnuz && data == kSign) return NAN;
    const bool infinite = kSpecials == Specials::ieee && magnitude == kLargest + 1;
    if (magnitude > kLargest && !infinite) return NAN;
    const int binade = magnitude < kOne ? 0 : magnitude / kOne - 1;
    const float value =
        infinite ? INFINITY
                 : ldexpf(static_cast<float>(magnitude - binade * kOne), binade + kLeast - kMantissaBits);
    return data >= kSign ? -value : value;
  }

  GEMMLT_HOST_DEVICE SmallFloat& operator+=(float other) { return *this = *this + other; }
  GEMMLT_HOST_DEVICE SmallFloat& operator-=(float other) { return *this = *this - other; }
  GEMMLT_HOST_DEVICE SmallFloat& operator*=(float other) { return *this = *this * other; }
  GEMMLT_HOST_DEVICE SmallFloat& operator/=(float other) { return *this = *this / other; }

 private:
  static constexpr int kSign = 1 << (8 * sizeof(Bits) - 1);
  static constexpr int kOne = 1 << kMantissaBits;
  // The exponent of the least normal number.
  static constexpr int kLeast = (kSpecials == Specials::fnuz ? 1 : 2) - kSign / kOne / 2;
  static constexpr int kLargest = kSign - 1 -
                                  (kSpecials == Specials::ieee       ? kOne
                                   : kSpecials == Specials::topIsNaN ? 1
                                                                     : 0);

  GEMMLT_HOST_DEVICE static int encode(double value) {
    if (__builtin_isnan(value)) return kSpecials == Specials::fnuz ? kSign : kSign - 1;
    const double size = fmin(fabs(value), 1e39);
    const int exponent = ilogb(fmax(size, ldexp(1.0, kLeast)));
    int magnitude =
        (exponent - kLeast) * kOne + static_cast<int>(rint(ldexp(size, kMantissaBits - exponent)));
    if (magnitude > kLargest) magnitude = sizeof(Bits) == 1 ? kLargest : kLargest + 1;
    const bool negative = __builtin_signbit(value) != 0 && (magnitude != 0 || kSpecials != Specials::fnuz);
    return negative ? kSign + magnitude : magnitude;
  }
};

// Where hipBLASLt's type is a plain struct, a number in braces is its bits.
template <int kMantissaBits>
struct SixteenBits : SmallFloat<uint16_t, kMantissaBits, Specials::ieee> {
  using SmallFloat<uint16_t, kMantissaBits, Specials::ieee>::SmallFloat;
  SixteenBits() = default;
  GEMMLT_HOST_DEVICE SixteenBits(std::initializer_list<uint16_t> bits) { this->data = *bits.begin(); }
};

}  // namespace gemmlt

#ifdef ROCM_USE_FLOAT16
using gemmltHalf = _Float16;
#else
using gemmltHalf = gemmlt::SixteenBits<10>;
#endif
#ifdef __HIP__
using gemmltBfloat16 = hip_bfloat16;
#else
using gemmltBfloat16 = gemmlt::SixteenBits<7>;
#endif
using gemmlt_f8 = gemmlt::SmallFloat<uint8_t, 3, gemmlt::Specials::topIsNaN>;
using gemmlt_bf8 = gemmlt::SmallFloat<uint8_t, 2, gemmlt::Specials::ieee>;
using gemmlt_f8_fnuz = gemmlt::SmallFloat<uint8_t, 3, gemmlt::Specials::fnuz>;
using gemmlt_bf8_fnuz = gemmlt::SmallFloat<uint8_t, 2, gemmlt::Specials::fnuz>;

#endif
#endif
