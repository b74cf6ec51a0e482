// The kernel being compiled. gemmlt-catalog defines its parameters from a line of the logic file.
#pragma once

#include <type_traits>

#include "kernels/nvidia/wgmma/arguments.hpp"

namespace gemmlt::nvidia::wgmma {

inline constexpr Shape kShape{GEMMLT_SHAPE};
inline constexpr Input kInput = kShape.input;
inline constexpr int kElementBytes = elementBytesOf(kInput);
inline constexpr int kTileK = kShape.tileK;
inline constexpr int kWidth = kShape.width();
inline constexpr bool kExchanged = kShape.exchanged;

// In shared memory.
inline constexpr bool kOnlyAlongK =
    kElementBytes == 1 || kShape.convolves || kShape.weightBits != 0 || kShape.gated;

using Acc = std::conditional_t<kInput == Input::i8, int32_t, float>;
using Value = std::conditional_t<kShape.floatEpilogue, float, Acc>;  // What the epilogue works on.

// A compact entry point for zero points has room for only one of int4's two loops.
enum class Groups : uint8_t { any, onlyLong, onlyShort };

// What picks a launch's main loop and store. A compact entry point has constants for some of it, so the code
// for the other cases falls away.
struct Variant {
  DataType a;
  DataType b;
  DataType output;
  Major majorOfA;
  Major majorOfB;
  bool mayReadC;
  bool shuffled;  // These three are of 4-bit weights.
  bool zeroPoints;
  Groups groups = Groups::any;
};

}  // namespace gemmlt::nvidia::wgmma
