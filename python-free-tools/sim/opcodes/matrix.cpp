// MFMA and WMMA.
//
// In every layout, a group of M neighbouring lanes holds the M rows of A, and likewise the M columns of B,
// and the same item of the same group is the same k in both. So the product is a sum over items and groups,
// and needs no transposes. A row of D also lies in one group.
#include <cmath>

#include "python-free-tools/sim/opcodes/families.hpp"
#include "python-free-tools/sim/opcodes/signature.hpp"

namespace gemmlt::sim {
namespace {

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
struct Half : Brain {
  static constexpr float kLeastNormal = 0x1p-14F;
  static Sum read(const Row* rows, int item, int lane) {
    const U32 bits = rows[item / 2][lane] >> (item % 2 * 16) << 16;
    const U32 magnitude = bits << 1 >> 4;
    const U32 finite = std::bit_cast<U32>(std::bit_cast<float>(magnitude) * 0x1p112F);
    return std::bit_cast<float>(finite | (magnitude >= 0x0F800000 ? 0x7F800000 : 0) | (bits & 0x80000000));
  }
};

struct Signed8 {
  static constexpr int kBits = 8;
  using Sum = U32;
  static Sum read(const Row* rows, int item, int lane) {
    return static_cast<I32>(rows[item / 4][lane] << (24 - item % 4 * 8)) >> 24;
  }
};

struct Registers {
  int d;
  int a;
  int b;
  int c;  // 0 if C is the constant.
  U64 constant;
};

template <class Format, int kM, int kK, int kLanes>
void multiply(Wave& wave, const Registers& registers) {
  using Sum = typename Format::Sum;
  constexpr int kGroups = kLanes / kM;
  constexpr int kItems = kK / kGroups;
  constexpr int kWords = sizeof(Sum) / 4;
  // Rows of D go to the groups in turn, this many at a time.
  constexpr int kRun = kWords == 2 ? 1 : kLanes == 32 ? 8 : 4;

  alignas(32) Sum a[kK * kM];
  alignas(32) Sum b[kK * kM];
  for (Sum* to : {a, b}) {
    const Row* rows = &wave.row(to == a ? registers.a : registers.b);
    for (int item = 0; item < kItems; ++item) {
#pragma omp simd
      for (int lane = 0; lane < kLanes; ++lane) to[item * kLanes + lane] = Format::read(rows, item, lane);
    }
    if constexpr (Format::kBits == 16) {
      if (wave.device.architecture != Architecture::gfx90a) continue;
      // It reads subnormals as zero.
#pragma omp simd
      for (int i = 0; i < kK * kM; ++i) to[i] = std::abs(to[i]) < Format::kLeastNormal ? 0 : to[i];
    }
  }

  // Eight host vectors of sums at a time, which stay in registers and hide the latency of an FMA.
  using Vector [[gnu::vector_size(32)]] = Sum;
  constexpr int kWidth = sizeof(Vector) / sizeof(Sum);
  constexpr int kVectors = kM / kWidth;
  constexpr int kRows = 8 / kVectors;
  const auto placeOf = [](int row) {
    return (row / (kRun * kGroups) * kRun + row % kRun) * kLanes + row / kRun % kGroups * kM;
  };

  alignas(32) Sum d[kM * kM];
  for (int item = 0; item < kM / kGroups; ++item) {
    if (registers.c == 0) {
      std::fill_n(d + item * kLanes, kLanes, fromWords<Sum>(registers.constant, registers.constant >> 32));
      continue;
    }
    const Row* rows = &wave.row(registers.c);
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) d[item * kLanes + lane] = wholeItem<Sum>(rows, item, lane);
  }

  for (int row = 0; row < kM; row += kRows) {
    Vector sums[8];
    const auto home = [&](int i) {
      return reinterpret_cast<Vector*>(d + placeOf(row + i / kVectors)) + i % kVectors;
    };
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) sums[i] = *home(i);
    for (int k = 0; k < kK; ++k) {
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i)
        sums[i] += a[k * kM + row + i / kVectors] * reinterpret_cast<const Vector*>(b + k * kM)[i % kVectors];
    }
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) *home(i) = sums[i];
  }

  for (int item = 0; item < kM / kGroups; ++item) {
    Row* rows = &wave.row(registers.d + item * kWords);
    U32 noFlag = 0;
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane)
      toWords(d[item * kLanes + lane], rows[0][lane], rows[kWords - 1][lane], noFlag);
  }
}

struct Opcode {
  const char* names;
  void (*multiply)(Wave&, const Registers&);
  int inputRegisters;
  int sumRegisters;
  Type sum;
};

template <class Format, int kM, int kK, int kLanes = 64>
constexpr Opcode op(const char* names) {
  using Sum = typename Format::Sum;
  return {names, multiply<Format, kM, kK, kLanes>, kM * kK * Format::kBits / (32 * kLanes),
          kM * kM * static_cast<int>(sizeof(Sum)) / (4 * kLanes), kTypeOf<Sum>};
}

const OpcodeTable<Opcode> kOpcodes{
    op<Half, 16, 16>("v_mfma_f32_16x16x16_f16 v_mfma_f32_16x16x16f16"),
    op<Half, 32, 8>("v_mfma_f32_32x32x8_f16 v_mfma_f32_32x32x8f16"),
    op<Half, 16, 32>("v_mfma_f32_16x16x32_f16"),
    op<Brain, 16, 16>("v_mfma_f32_16x16x16_bf16 v_mfma_f32_16x16x16bf16_1k"),
    op<Brain, 32, 8>("v_mfma_f32_32x32x8_bf16 v_mfma_f32_32x32x8bf16_1k"),
    op<Brain, 16, 32>("v_mfma_f32_16x16x32_bf16"),
    op<Whole<float>, 16, 4>("v_mfma_f32_16x16x4_f32 v_mfma_f32_16x16x4f32"),
    op<Xf32, 16, 8>("v_mfma_f32_16x16x8_xf32"),
    op<Whole<double>, 16, 4>("v_mfma_f64_16x16x4_f64 v_mfma_f64_16x16x4f64"),
    op<Signed8, 16, 32>("v_mfma_i32_16x16x32_i8"),
    op<Half, 16, 16, 32>("v_wmma_f32_16x16x16_f16"),
    op<Brain, 16, 16, 32>("v_wmma_f32_16x16x16_bf16"),
    op<Signed8, 16, 16, 32>("v_wmma_i32_16x16x16_iu8"),
};

}  // namespace

Decoded decodeMatrix(Syntax& syntax) {
  const Opcode* opcode = kOpcodes.find(syntax.mnemonic);
  if (opcode == nullptr) return std::nullopt;
  // Here neg_lo marks the signed inputs.
  if (syntax.mnemonic.ends_with("_iu8") && syntax.takeBits("neg_lo") != 3U)
    stop(FaultKind::unsupported, "unsigned inputs");
  syntax.requireOperands(4);
  const Operand& c = syntax.operands[3];
  const Registers registers{
      syntax.vectorOperand(0, opcode->sumRegisters), syntax.vectorOperand(1, opcode->inputRegisters),
      syntax.vectorOperand(2, opcode->inputRegisters),
      c.isRegister() ? syntax.vectorOperand(3, opcode->sumRegisters) : 0, bitsOfConstant(c, opcode->sum)};
  return Instruction{Unit::matrix, [opcode, registers](Wave& wave) {
                       if (wave.exec() != wave.allLanes())
                         stop(FaultKind::disputed, "a matrix instruction with inactive lanes");
                       opcode->multiply(wave, registers);
                     }};
}

}  // namespace gemmlt::sim
