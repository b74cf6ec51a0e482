// Widens eight weights of one line to a chunk of activations' type, with the bits of
// kernels/common/weights.hpp.
//
// Every code is first made an f16, which holds it exactly and comes two to an instruction. Only then is it
// scaled. A perm's selector numbers the bytes of its second word 0 to 3 and those of its first 4 to 7, and
// 0x0C is a zero.
#pragma once

#include "kernels/amd/arch/wave.hpp"
#include "kernels/common/weights.hpp"

namespace gemmlt::amd {

template <DataType kWeights, class Activation>
class Widener {
 public:
  static constexpr int kWords = bitsOf(kWeights) / 4;  // Of eight weights.

  // For 8-bit weights, which have no scales along K.
  Widener() = default;

  // For i4, whose codes and zero point are in the unsigned encoding.
  GEMMLT_DEVICE Widener(Activation scale, uint32_t zeroPoint)
      : scale_(static_cast<float>(scale)),
        halfScale_(bitCast<_Float16>(scale.bits)),
        zeroPoint_(bitCast<_Float16>(static_cast<uint16_t>(kWholeNumbers | zeroPoint))) {}

  // For FP4.
  GEMMLT_DEVICE explicit Widener(float scale) : scale_(scale) {}

  GEMMLT_DEVICE Chunk widened(const uint32_t* words) const {
    Chunk chunk;
    GEMMLT_UNROLL
    for (int pair = 0; pair < 4; ++pair) chunk[pair] = pairOf(words[pair * kWords / 4], pair % (4 / kWords));
    return chunk;
  }

 private:
  using Halves = Vector<_Float16, 2>;
  using Floats = Vector<float, 2>;
  static constexpr bool kToHalves = std::is_same_v<Activation, Half>;
  static constexpr uint32_t kBoth = 0x10001;
  static constexpr uint32_t kWholeNumbers = 0x6400;  // 1,024, whose last place is worth 1.
#if defined(GEMMLT_CDNA3)
  static constexpr bool kHardwareDecodes = kWeights == DataType::e4m3Fnuz;
#elif defined(GEMMLT_CDNA2) || defined(GEMMLT_RDNA3)
  static constexpr bool kHardwareDecodes = false;
#else
  static constexpr bool kHardwareDecodes = kWeights == DataType::e4m3;
#endif

  GEMMLT_DEVICE uint32_t pairOf(uint32_t word, int pair) const {
    if constexpr (kHardwareDecodes) {
      return narrowed(pair == 0 ? __builtin_amdgcn_cvt_pk_f32_fp8(word, false)
                                : __builtin_amdgcn_cvt_pk_f32_fp8(word, true));
    } else if constexpr (kWeights == DataType::e2m1) {
      return narrowed(scaled(fromFp4(word, pair)));
    } else if constexpr (kWeights == DataType::i4) {
      const Halves steps = fromInt4(word, pair) - zeroPoint_;
      if constexpr (kToHalves) return bitCast<uint32_t>(steps * halfScale_);
      return roundedToBFloats(scaled(steps));
    } else {
      const Halves values = kWeights == DataType::i8 ? fromInt8(word, pair) : fromFp8(word, pair);
      return kToHalves ? bitCast<uint32_t>(values) : narrowed(__builtin_convertvector(values, Floats));
    }
  }

  // 1,024 + q.
  GEMMLT_DEVICE static Halves fromInt4(uint32_t word, int pair) {
    const uint32_t bytes = __builtin_amdgcn_perm(word >> 4, word, 0x0C040C00 + pair * kBoth);
    uint32_t exponents = kWholeNumbers * kBoth;
    asm("" : "+v"(exponents));  // An instruction takes one constant, so this lets one do both steps.
    return bitCast<Halves>((bytes & 0xF * kBoth) | exponents);
  }

  GEMMLT_DEVICE static Halves fromInt8(uint32_t word, int pair) {
    const uint32_t biased =
        __builtin_amdgcn_perm(kWholeNumbers, word ^ 0x80808080, 0x05010500 + 2 * pair * kBoth);
    return bitCast<Halves>(biased) - _Float16{1024 + 128};
  }

  // The f16 of each magnitude has a low byte of zero, so a table of the eight high bytes fits one perm.
  GEMMLT_DEVICE static Halves fromFp4(uint32_t word, int pair) {
    const auto highBytes = [](uint32_t magnitudes, uint32_t signs) {
      return __builtin_amdgcn_perm(0x46444240, 0x3E3C3800, magnitudes & 0x07070707) | (signs & 0x80808080);
    };
    return bitCast<Halves>(__builtin_amdgcn_perm(highBytes(word >> 4, word), highBytes(word, word << 4),
                                                 0x040C000C + (pair * kBoth << 8)));
  }

  // Below an f16's top exponent bit, OCP's E4M3 is worth 2^-8 of itself, subnormals too. Only its NaN carries
  // into that bit.
  GEMMLT_DEVICE static Halves fromFp8(uint32_t word, int pair) {
    const uint32_t codes = __builtin_amdgcn_perm(0, word, 0x010C000C + (2 * pair * kBoth << 8));
    const uint32_t magnitudes = codes >> 1 & 0x3F80 * kBoth;
    const uint32_t nan = (magnitudes + 0x80 * kBoth) & 0x4000 * kBoth;
    return bitCast<Halves>((codes & 0x8000 * kBoth) | magnitudes | nan) * _Float16{256};
  }

  // An FMA reads f16 operands as they are, which a multiplication cannot. The sign of a zero weight shows in
  // no sum.
  GEMMLT_DEVICE Floats scaled(Halves values) const {
    return {__builtin_fmaf(values[0], scale_, 0), __builtin_fmaf(values[1], scale_, 0)};
  }

  // All but scaled integers fit a bf16 exactly.
  GEMMLT_DEVICE static uint32_t narrowed(Floats values) {
    if constexpr (kToHalves) return bitCast<uint32_t>(__builtin_convertvector(values, Halves));
    const auto words = bitCast<Vector<uint32_t, 2>>(values);
    return __builtin_amdgcn_perm(words[1], words[0], 0x07060302);
  }

  // A NaN here has the low bits of a bf16, so rounding cannot carry it away.
  GEMMLT_DEVICE static uint32_t roundedToBFloats(Floats values) {
#ifdef GEMMLT_CDNA4
    return bitCast<uint32_t>(__builtin_convertvector(values, Vector<__bf16, 2>));
#else
    const auto words = bitCast<Vector<uint32_t, 2>>(values);
    return narrowed(bitCast<Floats>(words + 0x7FFF + (words >> 16 & 1)));
#endif
  }

  float scale_ = 1;
  _Float16 halfScale_ = 1;
  _Float16 zeroPoint_ = 0;
};

}  // namespace gemmlt::amd
