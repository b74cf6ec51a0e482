// What is compiled into a 3D transform's kernel. gemmlt-catalog reads it too.
#pragma once

#include "kernels/common/portable.hpp"

namespace gemmlt::transform3d {

inline constexpr int kMaxSide = 32;
inline constexpr int kSubtileColumns = 16;

struct Shape {
  int side;      // The only one that it takes; if general, the largest.
  bool general;  // By fibres, not by slabs.
  int threads;
  int slabPadding;  // Elements, which keep the corner turn free of bank conflicts.

  GEMMLT_SHARED_CODE constexpr int slabPitch() const {
    return general ? side * (side | 1) : side * side + slabPadding;
  }
  // Where a whole tensor does not fit every target's shared memory, enough to give each thread a fibre.
  GEMMLT_SHARED_CODE constexpr int slabsHeld() const {
    constexpr int kRoom = (64 << 10) / sizeof(double);
    const int fit = (kRoom - side * matrixPitch()) / slabPitch();
    return !general || fit >= side ? side : lesser(threads / side, fit);
  }
  GEMMLT_SHARED_CODE constexpr int matrixPitch() const { return general ? roundUp(side, 2) : 0; }
  GEMMLT_SHARED_CODE constexpr int sharedElements() const {
    return side * matrixPitch() + slabsHeld() * slabPitch();
  }
};

}  // namespace gemmlt::transform3d
