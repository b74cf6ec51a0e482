// Scalar arithmetic.
#include <algorithm>
#include <cmath>
#include <string>

#include "python-free-tools/sim/opcodes/families.hpp"
#include "python-free-tools/sim/opcodes/signature.hpp"

namespace gemmlt::sim {
namespace {

using Sources = std::array<U64, kMaxSources>;

struct Opcode {
  const char* names;
  Signature signature;
  Flagged<U64> (*compute)(const Sources&);
  bool readsDestination;  // As its first source.
};

template <auto kFunction, class Result, class... Types>
constexpr auto computeWith(Result (*)(Types...)) {
  return [](const Sources& sources) {
    return [&]<size_t... kAt>(std::index_sequence<kAt...>) {
      U32 low = 0, high = 0, flag = 0;
      toWords(kFunction(fromWords<Types>(sources[kAt], sources[kAt] >> 32)...), low, high, flag);
      return Flagged<U64>{fromWords<U64>(low, high), flag != 0};
    }(std::index_sequence_for<Types...>{});
  };
}

constexpr bool kReadsDestination = true;

template <auto kFunction>
constexpr Opcode op(const char* names, bool readsDestination = false) {
  return {names, signatureOf(+kFunction), computeWith<kFunction>(+kFunction), readsDestination};
}

template <class Lambda>
constexpr Opcode op(const char* names, Lambda /*function*/, bool readsDestination = false) {
  return op<Lambda{}>(names, readsDestination);
}

template <class T>
Flagged<T> nonZero(T value) {
  return {value, value != 0};
}
Flagged<U32> carrying(U64 wide) { return {static_cast<U32>(wide), wide >> 32 != 0}; }
Flagged<I32> overflowing(I64 wide) { return {static_cast<I32>(wide), wide != static_cast<I32>(wide)}; }

template <class T>
Flagged<T> bitField(T value, U32 control) {
  using Bits = std::make_unsigned_t<T>;
  constexpr U32 kBits = 8 * sizeof(T);
  const U32 spare = kBits - std::min(control >> 16 & 127, kBits);
  const auto shifted = static_cast<Bits>(value >> (control % kBits));
  return nonZero<T>(spare == kBits ? 0 : static_cast<T>(shifted << spare) >> spare);
}

// clang-format off
const OpcodeTable<Opcode> kOpcodes{
  op("mov_b32", [](U32 a) { return a; }),
  op("mov_b64", [](U64 a) { return a; }),
  op("movk_i32 sext_i32_i16", [](I16 a) { return I32{a}; }),
  op("sext_i32_i8", [](U32 a) { return I32{static_cast<int8_t>(a)}; }),
  op("cselect_b32", [](U32 a, U32 b, bool scc) { return scc ? a : b; }),
  op("cselect_b64", [](U64 a, U64 b, bool scc) { return scc ? a : b; }),

  op("add_u32 add_co_u32", [](U32 a, U32 b) { return carrying(U64{a} + b); }),
  op("sub_u32 sub_co_u32", [](U32 a, U32 b) { return carrying(U64{a} - b); }),
  op("addc_u32 add_co_ci_u32", [](U32 a, U32 b, bool scc) { return carrying(U64{a} + b + scc); }),
  op("subb_u32 sub_co_ci_u32", [](U32 a, U32 b, bool scc) { return carrying(U64{a} - b - scc); }),
  op("add_i32 add_co_i32", [](I32 a, I32 b) { return overflowing(I64{a} + b); }),
  op("sub_i32 sub_co_i32", [](I32 a, I32 b) { return overflowing(I64{a} - b); }),
  op("addk_i32 addk_co_i32", [](I32 a, I16 b) { return overflowing(I64{a} + b); }, kReadsDestination),
  op("add_nc_u64", [](U64 a, U64 b) { return a + b; }),
  op("sub_nc_u64", [](U64 a, U64 b) { return a - b; }),
  op("lshl1_add_u32", [](U32 a, U32 b) { return carrying((U64{a} << 1) + b); }),
  op("lshl2_add_u32", [](U32 a, U32 b) { return carrying((U64{a} << 2) + b); }),
  op("lshl3_add_u32", [](U32 a, U32 b) { return carrying((U64{a} << 3) + b); }),
  op("lshl4_add_u32", [](U32 a, U32 b) { return carrying((U64{a} << 4) + b); }),
  op("mul_i32", [](U32 a, U32 b) { return a * b; }),
  op("mulk_i32", [](U32 a, I16 b) { return a * b; }, kReadsDestination),
  op("mul_u64", [](U64 a, U64 b) { return a * b; }),
  op("mul_hi_u32", [](U32 a, U32 b) { return static_cast<U32>(U64{a} * b >> 32); }),
  op("mul_hi_i32", [](I32 a, I32 b) { return static_cast<I32>(I64{a} * b >> 32); }),
  op("min_u32", [](U32 a, U32 b) { return Flagged<U32>{std::min(a, b), a < b}; }),
  op("min_i32", [](I32 a, I32 b) { return Flagged<I32>{std::min(a, b), a < b}; }),
  op("max_u32", [](U32 a, U32 b) { return Flagged<U32>{std::max(a, b), a > b}; }),
  op("max_i32", [](I32 a, I32 b) { return Flagged<I32>{std::max(a, b), a > b}; }),
  op("abs_i32", [](I32 a) { return nonZero(static_cast<U32>(std::abs(I64{a}))); }),

  op("and_b32", [](U32 a, U32 b) { return nonZero(a & b); }),
  op("and_b64", [](U64 a, U64 b) { return nonZero(a & b); }),
  op("or_b32", [](U32 a, U32 b) { return nonZero(a | b); }),
  op("or_b64", [](U64 a, U64 b) { return nonZero(a | b); }),
  op("xor_b32", [](U32 a, U32 b) { return nonZero(a ^ b); }),
  op("xor_b64", [](U64 a, U64 b) { return nonZero(a ^ b); }),
  op("andn2_b32 and_not1_b32", [](U32 a, U32 b) { return nonZero(a & ~b); }),
  op("andn2_b64 and_not1_b64", [](U64 a, U64 b) { return nonZero(a & ~b); }),
  op("orn2_b32 or_not1_b32", [](U32 a, U32 b) { return nonZero(a | ~b); }),
  op("orn2_b64 or_not1_b64", [](U64 a, U64 b) { return nonZero(a | ~b); }),
  op("nor_b32", [](U32 a, U32 b) { return nonZero(~(a | b)); }),
  op("nor_b64", [](U64 a, U64 b) { return nonZero(~(a | b)); }),
  op("nand_b32", [](U32 a, U32 b) { return nonZero(~(a & b)); }),
  op("nand_b64", [](U64 a, U64 b) { return nonZero(~(a & b)); }),
  op("xnor_b32", [](U32 a, U32 b) { return nonZero(~(a ^ b)); }),
  op("xnor_b64", [](U64 a, U64 b) { return nonZero(~(a ^ b)); }),
  op("not_b32", [](U32 a) { return nonZero(~a); }),
  op("not_b64", [](U64 a) { return nonZero(~a); }),
  op("lshl_b32", [](U32 a, U32 b) { return nonZero(a << (b & 31)); }),
  op("lshl_b64", [](U64 a, U32 b) { return nonZero(a << (b & 63)); }),
  op("lshr_b32", [](U32 a, U32 b) { return nonZero(a >> (b & 31)); }),
  op("lshr_b64", [](U64 a, U32 b) { return nonZero(a >> (b & 63)); }),
  op("ashr_i32", [](I32 a, U32 b) { return nonZero(a >> (b & 31)); }),
  op("ashr_i64", [](I64 a, U32 b) { return nonZero(a >> (b & 63)); }),
  op<bitField<U32>>("bfe_u32"),
  op<bitField<I32>>("bfe_i32"),
  op<bitField<U64>>("bfe_u64"),
  op<bitField<I64>>("bfe_i64"),
  op<reverseBits>("brev_b32"),
  op("bcnt1_i32_b32", [](U32 a) { return nonZero(std::popcount(a)); }),
  op("bcnt1_i32_b64", [](U64 a) { return nonZero(std::popcount(a)); }),
  op("ff1_i32_b32 ctz_i32_b32", [](U32 a) { return a == 0 ? -1 : std::countr_zero(a); }),
  op("ff1_i32_b64 ctz_i32_b64", [](U64 a) { return a == 0 ? -1 : std::countr_zero(a); }),
  op("flbit_i32_b32 clz_i32_u32", [](U32 a) { return a == 0 ? -1 : std::countl_zero(a); }),
  op("flbit_i32_b64 clz_i32_u64", [](U64 a) { return a == 0 ? -1 : std::countl_zero(a); }),
  op("bfm_b32", [](U32 a, U32 b) { return ((1U << (a & 31)) - 1) << (b & 31); }),
  op("bitset0_b32", [](U32 a, U32 b) { return a & ~(1U << (b & 31)); }, kReadsDestination),
  op("bitset1_b32", [](U32 a, U32 b) { return a | 1U << (b & 31); }, kReadsDestination),
  op("bitcmp0_b32", [](U32 a, U32 b) { return (a >> (b & 31) & 1) == 0; }),
  op("bitcmp1_b32", [](U32 a, U32 b) { return (a >> (b & 31) & 1) == 1; }),
  op("pack_ll_b32_b16", [](U32 a, U32 b) { return (a & 0xFFFF) | b << 16; }),

  op("add_f32", [](float a, float b) { return a + b; }),
  op("sub_f32", [](float a, float b) { return a - b; }),
  op("cvt_f32_f16", [](F16 a) { return static_cast<float>(a); }),
  op("cvt_f32_i32", [](I32 a) { return static_cast<float>(a); }),
  op("fmamk_f32 fmaak_f32", [](float a, float b, float c) { return std::fma(a, b, c); }),
  op("mul_f32", [](float a, float b) { return a * b; }),
  op("fmac_f32", [](float c, float a, float b) { return std::fma(a, b, c); }, kReadsDestination),
  op("cvt_f32_u32", [](U32 a) { return static_cast<float>(a); }),
  op("cvt_u32_f32", [](float a) { return truncateTo<U32>(a); }),
  op<reciprocal>("rcp_f32"),
  op("trunc_f32", [](float a) { return std::trunc(a); }),
};

// By the type that follows s_cmp_lt_ and the like; with a k in front for s_cmpk_.
const OpcodeTable<Opcode> kComparisons{
  op<compare<U32>>("u32 ku32"),
  op<compare<I32>>("i32"),
  op("ki32", [](I32 a, I16 b, U32 outcomes) { return compare<I32>(a, b, outcomes); }),
  op<compare<U64>>("u64"),
  op<compare<float>>("f32"),
};
// clang-format on

Instruction bindOperands(const Opcode& opcode, const std::vector<Operand>& operands, Operand savedExec = {}) {
  const Signature& signature = opcode.signature;
  const bool hasDestination = signature.result != Type::none;
  size_t next = hasDestination && !opcode.readsDestination ? 1 : 0;
  const auto wanted = std::count_if(signature.sources.begin(), signature.sources.end(),
                                    [](Type type) { return type > Type::flag; });
  if (operands.size() != next + wanted) stop(FaultKind::unsupported, "these operands");

  std::array<Operand, kMaxSources> sources;
  for (int i = 0; i < wanted; ++i) {
    Operand& source = sources[i] = operands[next++];
    if (!source.isRegister()) source.value = bitsOfConstant(source, signature.sources[i]);
  }
  return {Unit::scalar, [&opcode, sources, wanted, savedExec,
                         destination = hasDestination ? operands[0] : Operand{}](Wave& wave) {
            Sources values;
            for (int i = 0; i < wanted; ++i) values[i] = sources[i].read(wave);
            values[wanted] = wave.scc;
            savedExec.write(wave, wave.exec());
            const auto [value, flag] = opcode.compute(values);
            destination.write(wave, value);
            if (opcode.signature.setsFlag) wave.scc = flag;
          }};
}

}  // namespace

Decoded decodeScalar(Syntax& syntax) {
  // gfx12's v_s_ opcodes borrow the vector unit for scalar operands.
  if (!syntax.mnemonic.starts_with("s_") && !syntax.mnemonic.starts_with("v_s_")) return std::nullopt;
  std::string name(syntax.mnemonic.substr(syntax.mnemonic.find("s_") + 2));
  if (const Opcode* opcode = kOpcodes.find(name)) return bindOperands(*opcode, syntax.operands);

  // s_and_saveexec d, a keeps EXEC in d, and does s_and exec, a, exec.
  constexpr std::string_view kSaveExec = "_saveexec";
  if (const size_t at = name.find(kSaveExec); at != std::string::npos) {
    const Opcode* opcode = kOpcodes.find(name.erase(at, kSaveExec.size()));
    if (opcode == nullptr) return std::nullopt;
    syntax.requireOperands(2);
    Operand exec = syntax.operands[0];
    exec.index = reg::kExec;
    return bindOperands(*opcode, {exec, syntax.operands[1], exec}, syntax.operands[0]);
  }

  if (!name.starts_with("cmp")) return std::nullopt;
  const size_t split = name.find('_');
  const auto comparison = parseComparison(std::string_view(name).substr(split + 1));
  if (!comparison) return std::nullopt;
  const Opcode* opcode = kComparisons.find(name.substr(3, split - 3).append(comparison->second));
  if (opcode == nullptr) return std::nullopt;
  syntax.operands.push_back({.kind = Operand::Kind::integer, .value = comparison->first});
  return bindOperands(*opcode, syntax.operands);
}

}  // namespace gemmlt::sim
