// An arithmetic opcode is a C++ function whose types say how its operands are read and written.
//
// A bool parameter is the incoming flag: SCC, or the lane's bit of a mask operand. A bool result sets the
// flag, and a Flagged result sets it along with the destination.
#pragma once

#include <cmath>
#include <limits>
#include <unordered_map>

#include "python-free-tools/sim/opcodes/syntax.hpp"

namespace gemmlt::sim {

using U16 = uint16_t;
using U32 = uint32_t;
using U64 = uint64_t;
using I16 = int16_t;
using I32 = int32_t;
using I64 = int64_t;
using F16 = _Float16;

template <class T>
struct Flagged {
  T value;
  bool flag;
};

enum class Type : uint8_t { none, flag, bits16, half, bits32, signed64, unsigned64, real64 };

constexpr bool is16Bit(Type type) { return type == Type::bits16 || type == Type::half; }
constexpr bool is64Bit(Type type) { return type >= Type::signed64; }

template <class T>
inline constexpr Type kTypeOf = sizeof(T) == 2   ? Type::bits16
                                : sizeof(T) == 4 ? Type::bits32
                                                 : Type::unsigned64;
template <>
inline constexpr Type kTypeOf<bool> = Type::flag;
template <>
inline constexpr Type kTypeOf<F16> = Type::half;
template <>
inline constexpr Type kTypeOf<I64> = Type::signed64;
template <>
inline constexpr Type kTypeOf<double> = Type::real64;
template <class T>
inline constexpr Type kTypeOf<Flagged<T>> = kTypeOf<T>;

template <class T>
inline constexpr bool kIsFlagged = false;
template <class T>
inline constexpr bool kIsFlagged<Flagged<T>> = true;

inline constexpr int kMaxSources = 4;

struct Signature {
  Type result;  // None if only the flag is set.
  bool setsFlag;
  int sourceCount;
  std::array<Type, kMaxSources> sources;
};

template <class Result, class... Sources>
constexpr Signature signatureOf(Result (*)(Sources...)) {
  constexpr bool kOnlyFlag = std::is_same_v<Result, bool>;
  return {kOnlyFlag ? Type::none : kTypeOf<Result>,
          kOnlyFlag || kIsFlagged<Result>,
          sizeof...(Sources),
          {kTypeOf<Sources>...}};
}

template <class T>
[[gnu::always_inline]] inline T fromWords(U32 low, U32 high) {
  if constexpr (sizeof(T) == 1)
    return low != 0;
  else if constexpr (sizeof(T) == 2)
    return std::bit_cast<T>(static_cast<U16>(low));
  else if constexpr (sizeof(T) == 4)
    return std::bit_cast<T>(low);
  else
    return std::bit_cast<T>(low | U64{high} << 32);
}

template <class T>
[[gnu::always_inline]] inline void toWords(T result, U32& low, U32& high, U32& flag) {
  if constexpr (kIsFlagged<T>) {
    toWords(result.value, low, high, flag);
    flag = result.flag;
  } else if constexpr (sizeof(T) == 1) {
    flag = result;
  } else if constexpr (sizeof(T) == 2) {
    low = std::bit_cast<U16>(result);
  } else if constexpr (sizeof(T) == 4) {
    low = std::bit_cast<U32>(result);
  } else {
    low = static_cast<U32>(std::bit_cast<U64>(result));
    high = std::bit_cast<U64>(result) >> 32;
  }
}

// The bits that a constant operand has when read as that type.
U64 bitsOfConstant(const Operand& constant, Type type);

// A comparison's condition is the set of outcomes that make it true.
template <class T>
bool compare(T a, T b, U32 outcomes) {
  const U32 ordered = (a < b ? 1 : 0) | (a == b ? 2 : 0) | (a > b ? 4 : 0);
  return ((ordered == 0 ? 8 : ordered) & outcomes) != 0;
}

// Splits `lt_u32` into the condition and `u32`.
std::optional<std::pair<U32, std::string_view>> parseComparison(std::string_view name);

// Rounds towards zero and saturates; a NaN gives 0.
template <class Integer>
Integer truncateTo(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (value != value) return 0;
  return value <= Limits::min()   ? Limits::min()
         : value >= Limits::max() ? Limits::max()
                                  : static_cast<Integer>(value);
}

// The transcendental unit reads and writes subnormals as zero.
inline float flushed(float a) {
  return std::abs(a) < std::numeric_limits<float>::min() ? std::copysign(0.0F, a) : a;
}
inline float reciprocal(float a) { return flushed(1 / flushed(a)); }

inline U32 reverseBits(U32 value) {
  value = (value & 0x55555555) << 1 | (value >> 1 & 0x55555555);
  value = (value & 0x33333333) << 2 | (value >> 2 & 0x33333333);
  return __builtin_bswap32((value & 0x0F0F0F0F) << 4 | (value >> 4 & 0x0F0F0F0F));
}

// Finds rows by any of the space-separated spellings in their `names`.
template <class Opcode>
class OpcodeTable {
 public:
  OpcodeTable(std::initializer_list<Opcode> rows) {
    for (const Opcode& row : rows) {
      for (std::string_view names = row.names; !names.empty();) rows_.emplace(nextWord(names), row);
    }
  }

  const Opcode* find(std::string_view name) const {
    const auto found = rows_.find(name);
    return found == rows_.end() ? nullptr : &found->second;
  }

 private:
  std::unordered_map<std::string_view, Opcode> rows_;
};

}  // namespace gemmlt::sim
