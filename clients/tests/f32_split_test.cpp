// The split that emulating kernels share, on the host.
#include "kernels/common/f32_split.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cfloat>
#include <cmath>

#include "clients/common/data.hpp"

namespace gemmlt::f32_split {
namespace {

// Of the first input or the second, without the boost.
std::array<double, kParts> partsOf(const Pair& pair, int which) {
  std::array<double, kParts> parts{};
  for (int i = 0; i < kParts; ++i)
    parts.at(i) = double{bitCast<float>(pair.parts[i] >> 16 * which << 16)} / kBoost;
  return parts;
}

bool sendsToRepair(float input) {
  RepairProbe probe;
  for (const double part : partsOf(Pair::split(input, 1), 0)) probe = probe.with(static_cast<float>(part));
  return probe.needsRepair();
}

TEST(F32Split, PartsAddUpToAnyInputThatNeedsNoRepair) {
  clients::Random random(1);
  for (uint32_t exponent = 0; exponent < 127 + 111; ++exponent) {
    for (int i = 0; i < 200; ++i) {
      const auto draw = [&] {
        return bitCast<float>((static_cast<uint32_t>(random.next()) & 0x807FFFFF) | exponent << 23);
      };
      const std::array inputs{draw(), draw()};
      for (const int which : {0, 1}) {
        const auto [high, middle, low] = partsOf(Pair::split(inputs[0], inputs[1]), which);
        ASSERT_EQ(high + middle + low, inputs.at(which));
      }
    }
  }
}

TEST(F32Split, TheProductsLeftOutAreSmallAndUnbiased) {
  constexpr int kCount = 100'000;
  clients::Random random(2);
  double mean = 0;
  for (int i = 0; i < kCount; ++i) {
    const auto a = static_cast<float>(1 + random.uniform());
    const auto b = static_cast<float>(1 + random.uniform());
    const Pair pair = Pair::split(a, b);
    double sum = 0;
    for (int product = 0; product < kProducts; ++product)
      sum +=
          partsOf(pair, 0).at(factorsOf(product).partOfA) * partsOf(pair, 1).at(factorsOf(product).partOfB);
    const double error = sum / (double{a} * b) - 1;
    ASSERT_LE(std::abs(error), 0x1p-24);
    mean += error / kCount;
  }
  EXPECT_LT(std::abs(mean), 0x1p-32);
}

TEST(F32Split, WhatItCannotHoldIsSentToRepair) {
  for (const float input : {INFINITY, -INFINITY, NAN, FLT_MAX, 0x1p112F, -0x1.ffp111F})
    EXPECT_TRUE(sendsToRepair(input)) << input;
  for (const float input : {0.0F, FLT_TRUE_MIN, -1.0F, 0x1.fefffep111F})
    EXPECT_FALSE(sendsToRepair(input)) << input;
}

}  // namespace
}  // namespace gemmlt::f32_split
