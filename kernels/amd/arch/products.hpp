// The ways in which a kernel can form its products. Both kernels and the host use them.
#pragma once

namespace gemmlt::amd {

inline constexpr int kScaledDepth = 128;  // The values of k that share an f32 block scale.

enum class Products {
  plain,
  xf32,     // Of f32 inputs, by gfx942's instruction of reduced precision.
  split,    // Of f32 inputs, by three bf16 products.
  widened,  // Of f16 inputs, either of which may be stored as FP8.
  scaled,   // Of FP8 inputs, with block scales.
  boosted   // Of 16-bit inputs times a power of two, as gfx90a flushes subnormals; see FullRangeBlock.
};

}  // namespace gemmlt::amd
