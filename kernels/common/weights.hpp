// What a weight of 4 or 8 bits is worth beside 16-bit activations: (q - z) * s, rounded once to their type.
// This is the definition, an element at a time. The host, the general kernels and the bias gradient use it.
#pragma once

#include "kernels/common/arguments.hpp"
#include "kernels/common/shuffle.hpp"

namespace gemmlt {

// NVFP4 has a scale for every 16, whose sign bit does not count, and MXFP4 one for every 32. Both are
// decoded, so that a K loop has no branch.
GEMMLT_DEVICE float scaleOfFp4(uint32_t code, uint32_t depthShift) {
  // In an f16's bits, an E4M3 is worth 2^-8 of itself.
  const float ofNv = static_cast<float>(bitCast<Half>(static_cast<uint16_t>((code & 0x7F) << 7))) * 256;
  const auto ofMx = bitCast<float>(greater(code << 23, 0x400000U));
  const bool mx = depthShift == depthShiftOf(Scale::mx);
  return (code | (mx ? 0 : 0x80)) == 0xFF ? __builtin_nanf("") : mx ? ofMx : ofNv;
}

// One matrix of A, whose K is contiguous. Activation is Half or BFloat16. A kernel that takes no shuffled
// weights says so, and has no branch between its loads.
template <class Activation, bool kMayBeShuffled = true>
class Weights {
 public:
  // What a weight is made from, as it is stored.
  struct Stored {
    uint32_t code;
    uint32_t scale;
    uint32_t zeroPoint;
  };

  GEMMLT_DEVICE Weights(const GemmArguments& gemm, int64_t batch)
      : Weights(gemm, batch, gemm.pointerArrays) {}
  GEMMLT_DEVICE Weights(const GemmArguments& gemm, int64_t batch, bool pointerArray)
      : gemm_(gemm), batch_(batch), pointerArray_(pointerArray) {}

  GEMMLT_DEVICE Stored load(int64_t line, int64_t depth) const {
    const std::byte* matrix = gemm_.a.baseOf(batch_, pointerArray_);
    const int64_t index = batch_ * gemm_.a.stride + (gemm_.swizzledA ? swizzledIndex(line, depth, gemm_.k, 16)
                                                                     : line * gemm_.a.ld + depth);
    // Flipping the top bit turns two's complement into the unsigned encoding, of q and of z alike.
    const uint32_t flip = gemm_.typeA == DataType::i4 && !gemm_.unsignedA ? 8 : 0;
    Stored stored{codeAt(matrix, index, depth) ^ flip, 0, 8};
    const BlockScales& scales = gemm_.blockScalesA;
    if (scales.data == nullptr) return stored;

    const int64_t block = depth >> scales.depthShift;
    const int64_t place = line * scales.lineStride + block;
    if (gemm_.typeA != DataType::i4) {
      stored.scale = static_cast<uint32_t>(scales.data[batch_ * scales.batchStride + place]);
      return stored;
    }
    const std::byte* own = scales.data + batch_ * scales.batchStride * sizeof(Activation);
    stored.scale = reinterpret_cast<const uint16_t*>(own)[place];
    if (scales.zeroPoints)
      stored.zeroPoint = nibble(own[ZeroPoints{gemm_.m, scales.lineStride}.byteOf(line, block)], line) ^ flip;
    return stored;
  }

  // Every product here is exact in f32, so the conversion is the only rounding.
  GEMMLT_DEVICE Activation valueOf(Stored stored) const {
    const BlockScales& scales = gemm_.blockScalesA;
    float value;
    if (gemm_.typeA == DataType::i4) {
      value = static_cast<float>(static_cast<int32_t>(stored.code - stored.zeroPoint));
      if (scales.data != nullptr)
        value *= static_cast<float>(bitCast<Activation>(static_cast<uint16_t>(stored.scale)));
    } else if (gemm_.typeA == DataType::e2m1) {
      value =
          NarrowFormat::of(DataType::e2m1).decode(stored.code) * scaleOfFp4(stored.scale, scales.depthShift);
    } else if (gemm_.typeA == DataType::i8) {
      value = static_cast<int8_t>(stored.code);
    } else {
      value = NarrowFormat::of<8>(gemm_.typeA).decode(stored.code);
    }
    return Activation(value);
  }

  GEMMLT_DEVICE float at(int64_t line, int64_t depth) const {
    return static_cast<float>(valueOf(load(line, depth)));
  }

 private:
  GEMMLT_DEVICE uint32_t codeAt(const std::byte* matrix, int64_t index, int64_t depth) const {
    if (!hasBits<4>(gemm_.typeA)) return static_cast<uint32_t>(matrix[index]);
    if (!kMayBeShuffled || !gemm_.shuffledA) return nibble(matrix[index >> 1], index);
    const auto place = ShuffledPlace::of(depth);
    const std::byte* two = matrix + ((index - depth) >> 1) + place.byte;
    return place.codeIn(gemm_.typeA, static_cast<uint32_t>(two[0]) | static_cast<uint32_t>(two[1]) << 8);
  }

  GEMMLT_DEVICE static uint32_t nibble(std::byte pair, int64_t index) {
    return static_cast<uint32_t>(pair) >> (index & 1) * 4 & 15;
  }

  const GemmArguments& gemm_;
  int64_t batch_;
  bool pointerArray_;
};

}  // namespace gemmlt
