// What both AMD's kernels and their declarations know.
#pragma once

#include "kernels/common/epilogue.hpp"

namespace gemmlt::amd {

inline constexpr int kBlock = 16;       // Every instruction fills a square of D with this side.
inline constexpr int kChunkBytes = 16;  // What a lane moves at once, from global memory and from LDS.
inline constexpr int kWordBytes = 4;    // A buffer load is aligned to words, and range-checked by them.
// No buffer is this long, so a load at this offset touches nothing and gives zeros.
inline constexpr uint32_t kOutsideBuffer = 0x80000000;

inline constexpr int kScaledDepth = 128;  // The values of k that share an f32 block scale.

// The ways in which a kernel can form its products.
enum class Products {
  plain,
  xf32,     // Of f32 inputs, by gfx942's instruction of reduced precision.
  split,    // Of f32 inputs, by three bf16 products.
  widened,  // Of f16 inputs, either of which may be stored as FP8.
  scaled,   // Of FP8 inputs, with block scales.
  boosted,  // Of 16-bit inputs times a power of two, as gfx90a flushes subnormals; see FullRangeBlock.
  emulated  // Of f32 inputs, by six bf16 products, which keep f32's accuracy.
};

// What the fast writer has, at any alignment. Narrow inputs come with vectors of scales as a rule.
constexpr Features fastFeaturesOf(DataType input) {
  return Features{Feature::bias, Feature::c, Feature::activation, Feature::scalarScales}.add(
      Feature::vectorScales, isNarrowFloat(input));
}

}  // namespace gemmlt::amd
