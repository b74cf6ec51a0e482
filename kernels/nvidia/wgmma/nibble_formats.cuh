// Instruction layer: two 4-bit weights become a pair of f16 or bf16, with the significands that
// kernels/common/weights.hpp defines. Where that saves a multiplication, the weights come out smaller by
// kShrinking, and their sums are made as much larger. A format notes the scales for which that is not exact.
#pragma once

#include "kernels/common/weights.hpp"
#include "kernels/nvidia/ptx/widen.cuh"
#include "kernels/nvidia/wgmma/wgmma.cuh"

namespace gemmlt::nvidia::wgmma {

// What a thread takes of a word of weights.
enum class Pairing : uint8_t {
  byte,      // Its own byte of every word. That is wgmma's order of K.
  apart,     // Nibbles i and i + 4 of its own word, for which the tokens have been permuted.
  shuffled,  // Slot i of its own word; see ShuffledPlace.
};

// The scale and the zero point of one group of one row, each in the low end of its word.
struct StoredGroup {
  uint32_t scale;
  uint32_t zeroPoint;
};

// What a format makes of those for a thread's two rows. Each word has the upper row's in its low half.
template <int kWords>
struct Factors {
  uint32_t at[kWords];
};

// A mask leaves a code in the last four bits of a float, or in the four above those, which saves a shift. In
// f16 the other bits make a power of two, which the zero point shares. In bf16 they are 0, so the code is
// itself a very small number.
template <DataType kType, bool kHasZeroPoints>
class Int4 {
  static constexpr bool kBf16 = kType == DataType::bf16;
  using Widen = nvidia::Widen<kType>;

 public:
  static constexpr int kScaleBytes = 2;
  static constexpr bool kZeroPoints = kHasZeroPoints;
  static constexpr bool kChecksScales = kBf16;
  static constexpr float kShrinking = kBf16 ? 0x1p12F : 1;
  using Factors = wgmma::Factors<kZeroPoints ? 2 : 1>;

  // The low halves of the first two are for a code in the last four bits, and the high halves for one above.
  struct Row {
    uint32_t factor;
    uint32_t zeroPoint;
    uint32_t addend;
  };

  GEMMLT_DEVICE Int4(const GemmArguments& gemm, Shared /*table*/, uint32_t row, uint32_t lane)
      : bias_(uniform(gemm.unsignedA ? biased(0) : biased(8))),
        selector_(0x4040 + lane % 4 * 0x101),
        nibble_(row % 2 * 4) {}

  GEMMLT_DEVICE Factors factorsOf(const StoredGroup (&rows)[2]) {
    Factors factors{{lowHalves(rows[0].scale, rows[1].scale)}};
    if constexpr (kZeroPoints) factors.at[1] = lowHalves(rows[0].zeroPoint, rows[1].zeroPoint) >> nibble_;
    if constexpr (kChecksScales) {
      const uint32_t sizes = factors.at[0] & 0x7FFF7FFF;
      largest_ = __vmaxu2(largest_, sizes);
      belowLeast_ = __viaddmin_u16x2(sizes, 0xFFFFFFFF, belowLeast_);  // A scale of 0 wraps round.
    }
    return factors;
  }

  // Its factors were finite, and its shrunk weights were not subnormal.
  GEMMLT_DEVICE bool wasExact(int row) const {
    return static_cast<uint16_t>(largest_ >> row * 16) < powerOfTwo(7) &&
           static_cast<uint16_t>(belowLeast_ >> row * 16) >= powerOfTwo(-114) - 1;
  }

  GEMMLT_DEVICE Row rowOf(const Factors& factors, int row) const {
    Row made{halfOf(factors.at[0], row), biased(8), 0};
    if constexpr (kZeroPoints)
      made.zeroPoint =
          maskAndFlip(__byte_perm(factors.at[1], 0, 0x4440 + 2 * row) * kPlaces, 15 * kPlaces, bias_);
    if constexpr (kBf16) {
      // The two places are worth 2^-133 and 2^-129.
      made.factor = Widen::multiply(made.factor, powerOfTwo(121) | powerOfTwo(117) << 16);
      made.addend = halfOf(Widen::multiply(factors.at[0], (0x8000 | powerOfTwo(-9)) * 0x10001), row);
    }
    return made;
  }

  template <Pairing kPairing>
  GEMMLT_DEVICE uint32_t pair(uint32_t word, int i, const Row& row) const {
    if constexpr (kPairing == Pairing::byte)
      return scaled(maskAndFlip(__byte_perm(word, 0, selector_), 15 * kPlaces, bias_), row);
    const int place = i % 2;
    const uint32_t codes = maskAndFlip(word >> i / 2 * 8, 0x000F000F << place * 4, halfOf(bias_, place));
    return scaled(codes, {halfOf(row.factor, place), halfOf(row.zeroPoint, place), row.addend});
  }

 private:
  static constexpr uint32_t kPlaces = 0x00100001;

  GEMMLT_DEVICE static constexpr uint32_t biased(uint32_t code) {
    return code * kPlaces + (kBf16 ? 0 : 0x54006400);
  }
  // As a bf16.
  GEMMLT_DEVICE static constexpr uint32_t powerOfTwo(int exponent) { return (127 + exponent) << 7; }

  // Eight times a scale is exact, so without zero points one instruction does it all and rounds once.
  GEMMLT_DEVICE static uint32_t scaled(uint32_t codes, const Row& row) {
    if constexpr (kBf16 && !kZeroPoints) return multiplyAddBf16(codes, row.factor, row.addend);
    return Widen::multiply(Widen::subtract(codes, row.zeroPoint), row.factor);
  }

  uint32_t bias_;  // It also flips two's complement into the unsigned encoding.
  uint32_t selector_;
  uint32_t nibble_;
  uint32_t largest_ = 0;
  uint32_t belowLeast_ = ~0U;
};

// A code's exponent goes into the lowest bits of the wider one's, which makes it smaller by kPower. One
// factor undoes that and applies the scale. In f16, shrunk weights may be subnormal, which can
// change how a sum rounds. So there it takes two factors, but for NVFP4 in tiles that have their own order
// anyway.
template <DataType kType, bool kMx>
class Fp4 {
  static constexpr bool kBf16 = kType == DataType::bf16;
  static constexpr int kFactors = kBf16 || (!kMx && kShape.permutesTokens()) ? 1 : 2;
  using Widen = nvidia::Widen<kType>;

 public:
  static constexpr int kScaleBytes = 1;
  static constexpr bool kZeroPoints = false;
  static constexpr bool kChecksScales = kMx && kBf16;
  // NVFP4's largest factor then is finite, and MXFP4's least weight is still exact.
  static constexpr float kShrinking = kFactors == 2 ? 1 : kMx ? 32 : 128;
  using Factors = wgmma::Factors<kFactors>;
  using Row = Factors;

  // The table has a word for each code of a scale. Only one of two factors rounds.
  GEMMLT_DEVICE static uint32_t entryOf(uint32_t code) {
    constexpr float kPower = kBf16 ? 0x1p126F : 0x1p14F;
    constexpr float kLargest = 65504;
    const float scale = scaleOfFp4(code, depthShiftOf(kMx ? Scale::mx : Scale::ue4m3Per16)) / kShrinking;
    if (kFactors == 1 || scale < 4 || isnan(scale)) return Widen::pack(kPower * scale, 1);
    if (scale > 0x1p16F) return Widen::pack(kLargest, kLargest);
    if (scale == 0x1p16F) return Widen::pack(0x1p15F, 0x1p15F);
    return Widen::pack(kPower, scale);
  }

  GEMMLT_DEVICE Fp4(const GemmArguments& /*gemm*/, Shared table, uint32_t /*row*/, uint32_t lane)
      : table_(table), selector_(0x4440 + lane % 4) {}

  GEMMLT_DEVICE Factors factorsOf(const StoredGroup (&rows)[2]) {
    if constexpr (kChecksScales) {
      const uint32_t codes = lowHalves(rows[0].scale, rows[1].scale);
      largest_ = __vmaxu2(largest_, codes);
      return {{(codes + kExponentAdded * 0x10001) << 7}};
    }
    const uint32_t upper = loadShared(table_ + rows[0].scale * 4);
    const uint32_t lower = loadShared(table_ + rows[1].scale * 4);
    Factors factors{{lowHalves(upper, lower)}};
    if constexpr (kFactors == 2) factors.at[1] = highHalves(upper, lower);
    return factors;
  }

  GEMMLT_DEVICE bool wasExact(int row) const {
    return static_cast<uint16_t>(largest_ >> row * 16) + kExponentAdded < 0xFF;
  }

  GEMMLT_DEVICE static Row rowOf(Factors factors, int row) {
    each<kFactors>([&](int i) { factors.at[i] = halfOf(factors.at[i], row); });
    return factors;
  }

  template <Pairing kPairing>
  GEMMLT_DEVICE uint32_t pair(uint32_t word, int i, const Row& row) const {
    uint32_t pair = kPairing == Pairing::byte    ? ofByte(__byte_perm(word, 0, selector_))
                    : kPairing == Pairing::apart ? ofNibbles(word >> i / 2 * 8, i % 2 * 4)
                                                 : ofSlot(word, i);
    each<kFactors>([&](int factor) { pair = Widen::multiply(pair, row.at[factor]); });
    return pair;
  }

 private:
  static constexpr uint32_t kExponentAdded =
      121;  // To a UE8M0, to make a bf16 of kPower / kShrinking times it.
  static constexpr int kShift = kBf16 ? 6 : 9;
  static constexpr uint32_t kSizes = 0x00070007 << kShift;
  static constexpr uint32_t kSigns = 0x80008000;

  GEMMLT_DEVICE static uint32_t joined(uint32_t sizes, uint32_t signs) {
    return maskAndFlip(sizes, kSizes, signs & kSigns);
  }

  GEMMLT_DEVICE static uint32_t ofByte(uint32_t byte) {
    return joined(byte * (0x1001 << kShift), byte * (0x1001 << 12));
  }

  // One multiplication puts a copy at the exponent and another at the sign; in f16 they would overlap.
  GEMMLT_DEVICE static uint32_t ofNibbles(uint32_t bits, int place) {
    if constexpr (kBf16) return (bits & 0x000F000F << place) * (0x1040 >> place) & (kSizes | kSigns);
    return joined(bits << (kShift - place), bits << (12 - place));
  }

  // The fourth slot's four bits have three different ways to go, and a multiplication takes them all.
  GEMMLT_DEVICE static uint32_t ofSlot(uint32_t word, int slot) {
    const uint32_t asBf16 = slot < 3 ? word << 3 * slot : (word >> 7 & 0x00D800D8) * 0x821;
    if constexpr (kBf16) return asBf16 & (kSizes | kSigns);
    return joined(asBf16 << 3, asBf16);
  }

  Shared table_;
  uint32_t selector_;
  uint32_t largest_ = 0;
};

}  // namespace gemmlt::nvidia::wgmma
