// The compile-time parameters of a multistage kernel, and what follows from them. gemmlt-catalog includes
// this too.
#pragma once

#include "kernels/common/epilogue.hpp"
#include "kernels/common/gate.hpp"

namespace gemmlt::nvidia::multistage {

// What is multiplied. A kernel has a loop for each type of its class.
enum class Input : uint8_t { halves, fp8, i8, tf32, f32, f64 };

inline constexpr int kBlockSide = 16;  // A warp's accumulators are made of square blocks.
inline constexpr int kChunkBytes = 16;
inline constexpr int kWarpStagingBytes = 4352;  // The most that the writers ask for.
// A tensor core may keep as few as 14 bits of an FP8 sum, so that of each block of K is added apart, in f32.
inline constexpr int kPromotedDepth = 128;
inline constexpr int kLeastScaleDepth = 16;  // That of NVFP4.

struct Shape {
  Input input;
  int weightBits;  // Of an A that is widened to 16 bits, or 0. A general kernel takes any, and has 16.
  bool general;    // It loads by the element.
  bool floatEpilogue;
  bool blockScales;
  bool convolution;
  bool grouped;
  bool streamK;
  bool anyLayout;  // A tuned kernel has loops for operands that lie across K.
  Gating gating;
  int tileM;
  int tileN;
  int tileK;
  int warpsM;
  int warpsN;
  int stages;
  int occupancy;  // What the registers must allow.

  constexpr int warps() const { return warpsM * warpsN; }
  constexpr int threads() const { return 32 * warps(); }

  // These two are of the elements in shared memory.
  constexpr int bitsOfB() const {
    if (input == Input::fp8 || input == Input::i8) return 8;
    if (input == Input::halves) return 16;
    return input == Input::f64 ? 64 : 32;
  }
  constexpr int bitsOfA() const { return weightBits != 0 ? weightBits : bitsOfB(); }

  // A slice is the K that a warp holds in registers at once.
  constexpr int sliceDepth() const { return (input == Input::f32 ? 128 : 256) / bitsOfB(); }

  // A stage is A's panel, B's panel, and then any scales that change along K.
  constexpr int offsetOfB() const { return tileM * tileK * bitsOfA() / 8; }
  constexpr int offsetOfScales() const { return offsetOfB() + tileN * tileK * bitsOfB() / 8; }
  constexpr int stageBytes() const {
    const int scales = blockScales ? tileM + tileN : weightBits == 4 ? tileM * tileK / kLeastScaleDepth : 0;
    return roundUp(offsetOfScales() + 4 * scales, 128);
  }
  // The writers borrow the stages.
  constexpr int sharedBytes() const { return greater(stages * stageBytes(), warps() * kWarpStagingBytes); }

  constexpr Features fastFeatures() const {
    return Features{Feature::bias, Feature::c, Feature::activation, Feature::scalarScales}.add(
        Feature::vectorScales, input == Input::fp8 || weightBits != 0 || floatEpilogue);
  }
};

}  // namespace gemmlt::nvidia::multistage
