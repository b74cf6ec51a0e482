// Decoding and rounding, written from the formats' definitions and apart from the kernels' own.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/common/formats.hpp"

namespace gemmlt::clients {

constexpr size_t bytesFor(DataType type, int64_t elements) { return ceilDiv(elements * bitsOf(type), 8); }

// The nearest value of the type, ties to even. Types of 8 bits or fewer saturate, wider floats overflow to
// infinity, and i32 wraps.
double roundTo(DataType type, double value);
// The distance from 1 to the next value; 0 for integers.
double epsilonOf(DataType type);
// These two of a float.
double leastNormalOf(DataType type);
double largestOf(DataType type);

void storeElement(std::byte* base, DataType type, int64_t index, double value);

// The value of every code of f16 or of a narrower float.
const float* valuesOfCodes(DataType type);

// Elements of one type, which is looked up once. i4 is in two's complement.
class Elements {
 public:
  Elements(const std::byte* base, DataType type) : base_(base), type_(type), values_(valuesOfCodes(type)) {}

  double operator[](int64_t index) const {
    switch (type_) {
      case DataType::bf16: return bitCast<float>(uint32_t{read<uint16_t>(index)} << 16);
      case DataType::f16: return values_[read<uint16_t>(index)];
      case DataType::f32: return read<float>(index);
      case DataType::f64: return read<double>(index);
      case DataType::i8: return read<int8_t>(index);
      case DataType::i32: return read<int32_t>(index);
      case DataType::i4: return ((read<uint8_t>(index / 2) >> index % 2 * 4 & 0xF) ^ 8) - 8;
      case DataType::e2m1: return values_[read<uint8_t>(index / 2) >> index % 2 * 4 & 0xF];
      case DataType::e2m3:
      case DataType::e3m2: {
        const int64_t bit = 6 * index;
        return values_[(read<uint8_t>(bit / 8) | read<uint8_t>((bit + 5) / 8) << 8) >> bit % 8 & 0x3F];
      }
      default: return values_[read<uint8_t>(index)];
    }
  }

 private:
  template <class T>
  T read(int64_t index) const {
    T value;
    __builtin_memcpy(&value, base_ + index * sizeof value, sizeof value);
    return value;
  }

  const std::byte* base_;
  DataType type_;
  const float* values_;
};

inline double loadElement(const std::byte* base, DataType type, int64_t index) {
  return Elements(base, type)[index];
}

}  // namespace gemmlt::clients
