// An AMD kernel's compile-time parameters and what follows from them. gemmlt-catalog includes this too.
#pragma once

#include "kernels/amd/arch/hardware.hpp"
#include "kernels/common/gate.hpp"

namespace gemmlt::amd {

struct Shape {
  DataType input;    // e4m3 stands for every pairing of the target's two 8-bit floats.
  DataType weights;  // If it is not `input`, A is widened from this. A general kernel then takes any format.
  bool floatEpilogue;  // The sums of i8 inputs end as floats.
  Products products;
  bool convolution;
  bool general;    // Reads its operands element by element, so it demands nothing of them.
  bool anyLayout;  // Takes the transposes from its arguments, and not from the next two.
  bool transposeA;
  bool transposeB;
  int tileM;
  int tileN;
  int tileK;
  int wavesM;
  int wavesN;
  int waveSize;
  int stages;  // K steps held in LDS: 1 or 2. One more is on its way, in registers.
  bool streamK;
  bool directToLds;    // Loads bypass the registers, so the step on its way has one of the stages.
  bool gated = false;  // It takes the rows of A in the order of Gate::rowAt, and the layout is TN.
  bool outScales = false;

  constexpr Gating gating() const {
    return outScales ? Gating::outScales : gated ? Gating::plain : Gating::none;
  }
  constexpr bool emulates() const { return products == Products::emulated; }
  constexpr bool boosts() const {
    return products == Products::boosted || products == Products::split || emulates();
  }
  constexpr bool widensWeights() const { return weights != input; }
  // The weights that a thread loads at once: a chunk, or fewer if that gives every thread some.
  constexpr int weightRun() const {
    return lesser(tileM * tileK / threads(), 8 * kChunkBytes / bitsOf(weights));
  }
  // Only groups gather. Engines ask for TN, and NN has no register to spare.
  constexpr bool mayGather() const {
    return !convolution && products != Products::widened && (general || (transposeA && !transposeB)) &&
           (bytesOf(input) == 2 || isNarrowFloat(input) || floatEpilogue);
  }
  // Under block scales, B has none for the epilogue to apply.
  constexpr bool gathersScalesOfSums() const { return mayGather() && products != Products::scaled; }
  constexpr Features fastFeatures() const {
    return fastFeaturesOf(input).add(Feature::vectorScales, widensWeights() || floatEpilogue);
  }
  constexpr int waves() const { return wavesM * wavesN; }
  // Two waves to each of CDNA's SIMDs can take turns, if the registers hold a step of half their blocks.
  // Beside an f32 or f64 instruction, the other wave could not even work out an address.
  constexpr bool pingPong() const {
    const bool wide = bytesOf(input) > 2 && (products == Products::plain || emulates());
    return waveSize == 64 && waves() == 8 && !general && !wide && tileK * bytesOf(input) == 128 &&
           tileM % (2 * wavesM * kBlock) == 0 && tileN % (2 * wavesN * kBlock) == 0;
  }
  constexpr int threads() const { return waves() * waveSize; }
};

}  // namespace gemmlt::amd
