// Unpacks A or B of a matrix instruction from registers into an array [k][row of A or column of B].
//
// In every layout, a group of M neighbouring lanes holds the M rows of A, and likewise the M columns of B. So
// an item of a group is a whole row of the array, and nothing needs transposing.
#pragma once

#include "python-free-tools/sim/opcodes/narrow_float.hpp"
#include "python-free-tools/sim/opcodes/signature.hpp"

namespace gemmlt::sim {

template <class Value>
Value wholeItem(const Row* rows, int item, int lane) {
  constexpr int kWords = sizeof(Value) / 4;
  return fromWords<Value>(rows[kWords * item][lane], rows[kWords * (item + 1) - 1][lane]);
}

// An input format: its width, the type that it is summed in, and how to read a lane's item.
template <class Value>
struct Whole {
  static constexpr int kBits = 8 * sizeof(Value);
  using Sum = Value;
  static Sum read(const Row* rows, int item, int lane) { return wholeItem<Value>(rows, item, lane); }
};

// How the hardware drops the other 13 bits is not documented.
struct Xf32 : Whole<float> {
  static Sum read(const Row* rows, int item, int lane) {
    return std::bit_cast<float>(rows[item][lane] & ~0x1FFFU);
  }
};

struct Brain {
  static constexpr float kLeastNormal = 0x1p-126F;
  static constexpr int kBits = 16;
  using Sum = float;
  static Sum read(const Row* rows, int item, int lane) {
    return std::bit_cast<float>(rows[item / 2][lane] >> (item % 2 * 16) << 16);
  }
};

// By hand, because the compiler converts _Float16 one lane at a time.
struct Binary16 : Brain {
  static constexpr float kLeastNormal = 0x1p-14F;
  static Sum read(const Row* rows, int item, int lane) {
    const U32 bits = rows[item / 2][lane] >> (item % 2 * 16) << 16;
    const U32 magnitude = bits << 1 >> 4;
    const U32 finite = std::bit_cast<U32>(std::bit_cast<float>(magnitude) * 0x1p112F);
    return std::bit_cast<float>(finite | (magnitude >= 0x0F800000 ? 0x7F800000 : 0) | (bits & 0x80000000));
  }
};

// gfx90a reads 16-bit subnormals as zero. The same instructions flush their f32 sums too.
template <class Format>
struct Flushed : Format {
  static float read(const Row* rows, int item, int lane) {
    const float value = Format::read(rows, item, lane);
    return std::abs(value) < Format::kLeastNormal ? 0 : value;
  }
};

template <class Format>
inline constexpr bool kFlushes = false;
template <class Format>
inline constexpr bool kFlushes<Flushed<Format>> = true;

struct Signed8 {
  static constexpr int kBits = 8;
  using Sum = U32;
  static Sum read(const Row* rows, int item, int lane) {
    return static_cast<I32>(rows[item / 4][lane] << (24 - item % 4 * 8)) >> 24;
  }
};

// A lane's registers are one stream of bits, so a 6-bit item may lie in two of them.
template <class Float>
struct Narrow {
  static constexpr int kBits = Float::kBits;
  using Sum = float;
  [[gnu::always_inline]] static Sum read(const Row* rows, int item, int lane) {
    const int first = item * kBits;
    U32 code = rows[first / 32][lane] >> (first % 32);
    if constexpr (kBits == 6) code |= rows[(first + kBits - 1) / 32][lane] << (31 - first % 32) << 1;
    return Float::value(code);
  }
};

// Where A and B are equally wide and unscaled, any order of k will do, and this takes the registers' own.
template <class Format>
void unpack(const Row* rows, int items, int lanes, typename Format::Sum* to) {
  const int runs = lanes / 32;
  for (int item = 0; item < items; ++item, to += lanes) {
#pragma omp simd
    for (int lane = 0; lane < 32 * runs; ++lane) to[lane] = Format::read(rows, item, lane);
  }
}

// The f8f6f4 instructions need the true order. Each lane has 32 items: consecutive k of 4 or 6 bits, or two
// runs of 16 of 8 bits, one in each half of K.
template <class Float, int kM>
void unpackInOrder(const Row* rows, float* to) {
  constexpr int kGroups = kMaxLanes / kM;
  constexpr int kRun = Float::kBits == 8 ? 16 : 32;
  for (int item = 0; item < 32; ++item) {
    for (int group = 0; group < kGroups; ++group) {
      float* line = to + ((item / kRun * kGroups + group) * kRun + item % kRun) * kM;
#pragma omp simd
      for (int i = 0; i < kM; ++i) line[i] = Narrow<Float>::read(rows, item, group * kM + i);
    }
  }
}

}  // namespace gemmlt::sim
