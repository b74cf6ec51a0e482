// MFMA and WMMA.
#include <algorithm>

#include "python-free-tools/sim/opcodes/families.hpp"
#include "python-free-tools/sim/opcodes/matrix_inputs.hpp"

namespace gemmlt::sim {
namespace {

struct Registers {
  int d;
  int a;
  int b;
  int c;  // 0 if C is the constant.
  U64 constant;
};

// C and then D, in the order of the registers. A row lies in one group of kM lanes. Rows go to the groups in
// turn, kRun at a time.
template <class Sum, int kM, int kLanes,
          int kRun = sizeof(Sum) == 8 ? 1
                     : kLanes == 32   ? 8
                                      : 4>
struct Sums {
  static constexpr int kGroups = kLanes / kM;
  static constexpr int kItems = kM / kGroups;
  static constexpr int kWords = sizeof(Sum) / 4;

  Sum* row(int i) {
    return values + (i / (kRun * kGroups) * kRun + i % kRun) * kLanes + i / kRun % kGroups * kM;
  }

  void read(Wave& wave, const Registers& registers) {
    if (registers.c == 0) {
      std::fill_n(values, kM * kM, fromWords<Sum>(registers.constant, registers.constant >> 32));
      return;
    }
    const Row* rows = &wave.row(registers.c);
    for (int item = 0; item < kItems; ++item) {
#pragma omp simd
      for (int lane = 0; lane < kLanes; ++lane)
        values[item * kLanes + lane] = wholeItem<Sum>(rows, item, lane);
    }
  }

  // Eight host vectors of sums at a time, which stay in registers and hide the latency of an FMA.
  [[gnu::noinline]] void addProducts(const Sum* a, const Sum* b, int depth) {
    using Vector [[gnu::vector_size(32)]] = Sum;
    constexpr int kVectors = kM * sizeof(Sum) / sizeof(Vector);
    for (int first = 0; first < kM; first += 8 / kVectors) {
      Vector sums[8];
      const auto home = [&](int i) {
        return reinterpret_cast<Vector*>(row(first + i / kVectors)) + i % kVectors;
      };
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) sums[i] = *home(i);
      for (int k = 0; k < depth; ++k) {
        const auto* columns = reinterpret_cast<const Vector*>(b + k * kM);
#pragma GCC unroll 8
        for (int i = 0; i < 8; ++i) sums[i] += a[k * kM + first + i / kVectors] * columns[i % kVectors];
      }
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) *home(i) = sums[i];
    }
  }

  void flush() {
    for (Sum& sum : values) sum = std::abs(sum) < std::numeric_limits<Sum>::min() ? 0 : sum;
  }

  void write(Wave& wave, const Registers& registers) const {
    for (int item = 0; item < kItems; ++item) {
      Row* rows = &wave.row(registers.d + item * kWords);
      U32 noFlag = 0;
#pragma omp simd
      for (int lane = 0; lane < kLanes; ++lane)
        toWords(values[item * kLanes + lane], rows[0][lane], rows[kWords - 1][lane], noFlag);
    }
  }

  alignas(32) Sum values[kM * kM];
};

template <class Sum>
using Unpack = void (*)(const Row*, int, int, Sum*);

template <class Sum, int kM, int kLanes, bool kFlushesSums>
[[gnu::noinline]] void multiply(Wave& wave, const Registers& registers, int depth, Unpack<Sum> unpackA,
                                Unpack<Sum> unpackB) {
  alignas(32) Sum a[16 * kLanes];
  alignas(32) Sum b[16 * kLanes];
  unpackA(&wave.row(registers.a), depth * kM / kLanes, kLanes, a);
  unpackB(&wave.row(registers.b), depth * kM / kLanes, kLanes, b);
  Sums<Sum, kM, kLanes> sums;
  sums.read(wave, registers);
  if constexpr (kFlushesSums) sums.flush();
  sums.addProducts(a, b, depth);
  if constexpr (kFlushesSums) sums.flush();
  sums.write(wave, registers);
}

// gfx11's WMMA. Each of 16 lanes holds a whole row of A and a whole column of B, and the ISA demands that the
// other 16 repeat them. The rows of D alternate between the two halves of the wave.
template <class Format>
void multiplyRepeated(Wave& wave, const Registers& registers) {
  using Sum = typename Format::Sum;
  constexpr int kSide = 16;
  const auto unpackOnce = [&](char matrix, int first, Sum* to) {
    const Row* rows = &wave.row(first);
    for (int word = 0; word < kSide * Format::kBits / 32; ++word) {
      const U32* lanes = rows[word].data();
      if (std::equal(lanes, lanes + kSide, lanes + kSide)) continue;
      const auto lane = std::mismatch(lanes, lanes + kSide, lanes + kSide).first - lanes;
      stop(FaultKind::disputed, "lane {} does not repeat lane {} in register {} of a WMMA's {}", lane + kSide,
           lane, word, matrix);
    }
    for (int k = 0; k < kSide; ++k) {
#pragma omp simd
      for (int lane = 0; lane < kSide; ++lane) to[k * kSide + lane] = Format::read(rows, k, lane);
    }
  };
  alignas(32) Sum a[kSide * kSide];
  alignas(32) Sum b[kSide * kSide];
  unpackOnce('A', registers.a, a);
  unpackOnce('B', registers.b, b);
  Sums<Sum, kSide, 2 * kSide, 1> sums;
  sums.read(wave, registers);
  sums.addProducts(a, b, kSide);
  sums.write(wave, registers);
}

// Four separate products. Lane 16p + 4g + q has A[q][p], B[p][q] and D[p][q] of product g.
void multiplyFourBlocks(Wave& wave, const Registers& registers) {
  const auto at = [&](int first, int lane) { return wholeItem<double>(&wave.row(first), 0, lane); };
  std::array<double, kMaxLanes> d;
  for (int lane = 0; lane < kMaxLanes; ++lane) {
    d[lane] = registers.c == 0 ? std::bit_cast<double>(registers.constant) : at(registers.c, lane);
    for (int k = 0; k < 4; ++k) {
      d[lane] = std::fma(at(registers.a, 16 * k + (lane & 12) + lane / 16),
                         at(registers.b, 16 * k + lane % 16), d[lane]);
    }
  }
  U32 noFlag = 0;
  for (int lane = 0; lane < kMaxLanes; ++lane)
    toWords(d[lane], wave.row(registers.d)[lane], wave.row(registers.d + 1)[lane], noFlag);
}

struct Opcode {
  const char* names;
  void (*multiply)(Wave&, const Registers&);
  int inputRegisters;
  int sumRegisters;
  Type sum;
};

template <class A, int kM, int kK, int kLanes = 64, class B = A>
constexpr Opcode op(const char* names) {
  using Sum = typename A::Sum;
  return {names,
          [](Wave& wave, const Registers& registers) {
            multiply<Sum, kM, kLanes, kFlushes<A>>(wave, registers, kK, unpack<A>, unpack<B>);
          },
          kM * kK * A::kBits / (32 * kLanes), kM * kM * static_cast<int>(sizeof(Sum)) / (4 * kLanes),
          kTypeOf<Sum>};
}

template <class A, class B, int kM, int kK, int kLanes = 64>
constexpr Opcode bytes(const char* names) {
  return op<Narrow<A>, kM, kK, kLanes, Narrow<B>>(names);
}

// Spellings with no underscore before the input type are gfx90a's.
const OpcodeTable<Opcode> kOpcodes{
    op<Binary16, 16, 16>("v_mfma_f32_16x16x16_f16"),
    op<Binary16, 32, 8>("v_mfma_f32_32x32x8_f16"),
    op<Binary16, 16, 32>("v_mfma_f32_16x16x32_f16"),
    op<Binary16, 32, 16>("v_mfma_f32_32x32x16_f16"),
    op<Binary16, 16, 16, 32>("v_wmma_f32_16x16x16_f16"),
    op<Flushed<Binary16>, 16, 16>("v_mfma_f32_16x16x16f16"),
    op<Flushed<Binary16>, 32, 8>("v_mfma_f32_32x32x8f16"),

    op<Brain, 16, 16>("v_mfma_f32_16x16x16_bf16"),
    op<Brain, 32, 8>("v_mfma_f32_32x32x8_bf16"),
    op<Brain, 16, 32>("v_mfma_f32_16x16x32_bf16"),
    op<Brain, 32, 16>("v_mfma_f32_32x32x16_bf16"),
    op<Brain, 16, 16, 32>("v_wmma_f32_16x16x16_bf16"),
    op<Flushed<Brain>, 16, 16>("v_mfma_f32_16x16x16bf16_1k"),
    op<Flushed<Brain>, 32, 8>("v_mfma_f32_32x32x8bf16_1k"),

    op<Whole<float>, 16, 4>("v_mfma_f32_16x16x4_f32 v_mfma_f32_16x16x4f32"),
    op<Whole<float>, 32, 2>("v_mfma_f32_32x32x2_f32 v_mfma_f32_32x32x2f32"),
    op<Xf32, 16, 8>("v_mfma_f32_16x16x8_xf32"),
    op<Xf32, 32, 4>("v_mfma_f32_32x32x4_xf32"),
    op<Whole<double>, 16, 4>("v_mfma_f64_16x16x4_f64 v_mfma_f64_16x16x4f64"),
    {"v_mfma_f64_4x4x4_4b_f64 v_mfma_f64_4x4x4f64", multiplyFourBlocks, 2, 2, Type::real64},

    op<Signed8, 16, 16>("v_mfma_i32_16x16x16i8"),
    op<Signed8, 32, 8>("v_mfma_i32_32x32x8i8"),
    op<Signed8, 16, 32>("v_mfma_i32_16x16x32_i8"),
    op<Signed8, 32, 16>("v_mfma_i32_32x32x16_i8"),
    op<Signed8, 16, 64>("v_mfma_i32_16x16x64_i8"),
    op<Signed8, 32, 32>("v_mfma_i32_32x32x32_i8"),
    op<Signed8, 16, 16, 32>("v_wmma_i32_16x16x16_iu8"),

    bytes<E4M3, E4M3, 16, 16, 32>("v_wmma_f32_16x16x16_fp8_fp8"),
    bytes<E4M3, E5M2, 16, 16, 32>("v_wmma_f32_16x16x16_fp8_bf8"),
    bytes<E5M2, E4M3, 16, 16, 32>("v_wmma_f32_16x16x16_bf8_fp8"),
    bytes<E5M2, E5M2, 16, 16, 32>("v_wmma_f32_16x16x16_bf8_bf8"),
};

const OpcodeTable<Opcode> kGfx11Opcodes{
    {"v_wmma_f32_16x16x16_f16", multiplyRepeated<Binary16>, 8, 8, kTypeOf<float>},
    {"v_wmma_f32_16x16x16_bf16", multiplyRepeated<Brain>, 8, 8, kTypeOf<float>},
    {"v_wmma_i32_16x16x16_iu8", multiplyRepeated<Signed8>, 4, 8, kTypeOf<U32>},
};

// The same opcodes mean FNUZ on gfx942 and OCP on gfx950.
template <class Fp8, class Bf8>
const OpcodeTable<Opcode> kByteOpcodes{
    bytes<Fp8, Fp8, 16, 32>("v_mfma_f32_16x16x32_fp8_fp8"),
    bytes<Fp8, Bf8, 16, 32>("v_mfma_f32_16x16x32_fp8_bf8"),
    bytes<Bf8, Fp8, 16, 32>("v_mfma_f32_16x16x32_bf8_fp8"),
    bytes<Bf8, Bf8, 16, 32>("v_mfma_f32_16x16x32_bf8_bf8"),
    bytes<Fp8, Fp8, 32, 16>("v_mfma_f32_32x32x16_fp8_fp8"),
    bytes<Fp8, Bf8, 32, 16>("v_mfma_f32_32x32x16_fp8_bf8"),
    bytes<Bf8, Fp8, 32, 16>("v_mfma_f32_32x32x16_bf8_fp8"),
    bytes<Bf8, Bf8, 32, 16>("v_mfma_f32_32x32x16_bf8_bf8"),
};

Registers registersOf(const Syntax& syntax, int registersA, int registersB, int sumRegisters, Type sum) {
  const Operand& c = syntax.operands.at(3);
  return {syntax.vectorOperand(0, sumRegisters), syntax.vectorOperand(1, registersA),
          syntax.vectorOperand(2, registersB), c.isRegister() ? syntax.vectorOperand(3, sumRegisters) : 0,
          bitsOfConstant(c, sum)};
}

// A few more than the instruction has passes. f64 needs more for some uses; this is the least.
int settlingStatesOf(const Syntax& syntax, int sumRegisters, bool slow = false) {
  if (isRdna(syntax.architecture)) return 0;
  if (syntax.mnemonic.starts_with("v_mfma_f64")) return sumRegisters == 2 ? 6 : 11;
  const int passes = sumRegisters == 4 ? 4 : 8;
  if (syntax.architecture == Architecture::gfx90a) return 2 * passes + 3;
  if (syntax.mnemonic.ends_with("_f32")) return 2 * passes + 2;
  return (slow ? 2 : 1) * passes + (syntax.architecture == Architecture::gfx950 ? 4 : 3);
}

template <class Multiply>
Instruction instructionOf(int settlingStates, Multiply multiply) {
  const auto execute = [multiply](Wave& wave) {
    if (wave.exec() != wave.allLanes()) stop(FaultKind::disputed, "a matrix instruction with inactive lanes");
    multiply(wave);
  };
  return {.unit = Unit::matrix, .execute = execute, .settlingStates = settlingStates};
}

// A or B of an f8f6f4 instruction. Lane i + M * b has the scale of row i and block b in one byte.
struct ScaledInput {
  void (*unpack)(const Row*, float*);
  int registers;
  int scales = 0;  // 0 in the unscaled form.
  int scaleByte = 0;

  // Doubles, since two scales may cancel where each alone would overflow.
  std::array<double, kMaxLanes> factors(Wave& wave) const {
    std::array<double, kMaxLanes> result;
    for (int lane = 0; lane < kMaxLanes; ++lane) {
      const U64 code = scales == 0 ? 127 : wave.row(scales)[lane] >> 8 * scaleByte & 0xFF;
      result[lane] = code == 0xFF ? std::nan("") : std::bit_cast<double>((code - 127 + 1023) << 52);
    }
    return result;
  }
};

template <int kM>
void multiplyScaled(Wave& wave, const Registers& registers, const ScaledInput& inputA,
                    const ScaledInput& inputB) {
  constexpr int kBlock = 32;
  alignas(32) float a[kBlock * kMaxLanes];
  alignas(32) float b[kBlock * kMaxLanes];
  inputA.unpack(&wave.row(registers.a), a);
  inputB.unpack(&wave.row(registers.b), b);
  const auto scalesA = inputA.factors(wave);
  const auto scalesB = inputB.factors(wave);

  Sums<float, kM, kMaxLanes> sums;
  sums.read(wave, registers);
  for (int first = 0; first < kMaxLanes; first += kM) {
    Sums<float, kM, kMaxLanes> block{};
    block.addProducts(a + first * kBlock, b + first * kBlock, kBlock);
    for (int i = 0; i < kM; ++i) {
      float* to = sums.row(i);
      const float* from = block.row(i);
#pragma omp simd
      for (int j = 0; j < kM; ++j)
        to[j] = static_cast<float>(to[j] + from[j] * (scalesA[first + i] * scalesB[first + j]));
    }
  }
  sums.write(wave, registers);
}

template <int kM>
Instruction decodeF8f6f4(Syntax& syntax, bool scaled) {
  const auto takeFormat = [&](const char* modifier) {
    constexpr std::array<ScaledInput, 5> kFormats{{{unpackInOrder<E4M3, kM>, 8},
                                                   {unpackInOrder<E5M2, kM>, 8},
                                                   {unpackInOrder<E2M3, kM>, 6},
                                                   {unpackInOrder<E3M2, kM>, 6},
                                                   {unpackInOrder<E2M1, kM>, 4}}};
    const U64 format = syntax.takeNumber(modifier).value_or(0);
    if (format >= kFormats.size()) stop(FaultKind::unsupported, "the modifier {}:{}", modifier, format);
    return kFormats[format];
  };
  std::array inputs{takeFormat("cbsz"), takeFormat("blgp")};
  syntax.requireOperands(scaled ? 6 : 4);
  if (scaled) {
    const U32 low = syntax.takeBits("op_sel").value_or(0);
    // As in all packed encodings, the disassembler leaves op_sel_hi out when it is all ones.
    const U32 high = syntax.takeBits("op_sel_hi").value_or(7);
    for (int i = 0; i < 2; ++i) {
      inputs[i].scales = syntax.vectorOperand(4 + i, 1);
      inputs[i].scaleByte = static_cast<int>((low >> i & 1) + 2 * (high >> i & 1));
    }
  }
  const Registers registers =
      registersOf(syntax, inputs[0].registers, inputs[1].registers, kM * kM / kMaxLanes, Type::bits32);
  const bool hasBytes = inputs[0].registers == 8 || inputs[1].registers == 8;
  return instructionOf(settlingStatesOf(syntax, kM * kM / kMaxLanes, hasBytes),
                       [=](Wave& wave) { multiplyScaled<kM>(wave, registers, inputs[0], inputs[1]); });
}

}  // namespace

Decoded decodeMatrix(Syntax& syntax) {
  const std::string_view name = syntax.mnemonic;
  const bool scaled = name.starts_with("v_mfma_scale_");
  if (name.ends_with("_f32_16x16x128_f8f6f4")) return decodeF8f6f4<16>(syntax, scaled);
  if (name.ends_with("_f32_32x32x64_f8f6f4")) return decodeF8f6f4<32>(syntax, scaled);

  const auto& byteOpcodes = syntax.architecture == Architecture::gfx942 ? kByteOpcodes<E4M3Fnuz, E5M2Fnuz>
                                                                        : kByteOpcodes<E4M3, E5M2>;
  const Opcode* opcode = (syntax.architecture == Architecture::gfx11 ? kGfx11Opcodes : kOpcodes).find(name);
  if (opcode == nullptr) opcode = byteOpcodes.find(name);
  if (opcode == nullptr) return std::nullopt;
  // Here neg_lo marks the signed inputs.
  if (name.ends_with("_iu8") && syntax.takeBits("neg_lo") != 3U)
    stop(FaultKind::unsupported, "unsigned inputs");
  syntax.requireOperands(4);
  const Registers registers =
      registersOf(syntax, opcode->inputRegisters, opcode->inputRegisters, opcode->sumRegisters, opcode->sum);
  return instructionOf(settlingStatesOf(syntax, opcode->sumRegisters),
                       [=](Wave& wave) { opcode->multiply(wave, registers); });
}

}  // namespace gemmlt::sim
