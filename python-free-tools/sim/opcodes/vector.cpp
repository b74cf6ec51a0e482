// Vector arithmetic: reads an instruction's operands as its encoding says, and writes its active lanes.
#include <string>

#include "python-free-tools/sim/opcodes/families.hpp"
#include "python-free-tools/sim/opcodes/vector_table.hpp"

namespace gemmlt::sim {
namespace {

using Kind = Operand::Kind;

// Some bits of a register.
struct Field {
  uint8_t shift = 0;
  uint8_t bits = 32;
};
constexpr Field halfOf(bool high) { return {static_cast<uint8_t>(high ? 16 : 0), 16}; }

struct Source : Operand {
  Type type = Type::none;
  Field field{};
  bool widensHalf = false;
};

// One opcode over all lanes. Packed and dual instructions are two.
struct Operation {
  const VectorOpcode* opcode = nullptr;
  std::array<Source, kMaxSources> sources;
  Operand destination;
  Operand flagDestination;
  Field field;
  bool keepsOtherBits = false;
};

// Lets loops over lanes compile to whole vectors with no remainder.
template <class Visit>
[[gnu::always_inline]] inline void forAllLanes(const Wave& wave, Visit visit) {
  const int runs = wave.lanes / 32;
#pragma omp simd
  for (int lane = 0; lane < 32 * runs; ++lane) visit(lane);
}

void spread(const Wave& wave, LaneMask mask, Row& row) {
  for (int first = 0; first < wave.lanes; first += 32) {
    const auto bits = static_cast<U32>(mask >> first);
#pragma omp simd
    for (int i = 0; i < 32; ++i) row[first + i] = bits >> i & 1;
  }
}

LaneMask gather(const Wave& wave, const Row& row) {
  LaneMask mask = 0;
  for (int first = 0; first < wave.lanes; first += 32) {
    U32 bits = 0;
#pragma omp simd reduction(| : bits)
    for (int i = 0; i < 32; ++i) bits |= row[first + i] << i;
    mask |= LaneMask{bits} << first;
  }
  return mask;
}

const Row& modified(const Wave& wave, const Source& source, const Row& from, Row& to) {
  const int spare = 32 - source.field.bits;
  const int above = spare - source.field.shift;
  const U32 kept = source.signExtend ? UINT32_MAX : UINT32_MAX >> spare;
  forAllLanes(wave, [&](int lane) { to[lane] = static_cast<I32>(from[lane] << above) >> spare & kept; });
  if (source.widensHalf) {
    for (int lane = 0; lane < wave.lanes; ++lane)
      to[lane] = std::bit_cast<U32>(static_cast<float>(fromWords<F16>(to[lane], 0)));
  }
  const U32 sign = is16Bit(source.type) ? 0x8000 : 0x80000000;
  const U32 cleared = source.absolute ? sign : 0;
  const U32 flipped = source.negate ? sign : 0;
  forAllLanes(wave, [&](int lane) { to[lane] = (to[lane] & ~cleared) ^ flipped; });
  return to;
}

void compute(const Operation& operation, Wave& wave, VectorResults& results) {
  VectorSources rows;
  std::array<std::array<Row, 2>, kMaxSources> scratch;
  for (int i = 0; i < operation.opcode->signature.sourceCount; ++i) {
    const Source& source = operation.sources[i];
    const int words = is64Bit(source.type) ? 2 : 1;
    std::array<const Row*, 2> found{&scratch[i][0], &scratch[i][1]};
    if (source.kind == Kind::vector) {
      found = {&wave.row(source.index), &wave.row(source.index + words - 1)};
    } else if (source.type == Type::flag) {
      spread(wave, source.read(wave), scratch[i][0]);
    } else {
      const U64 value = source.read(wave);
      for (int word = 0; word < words; ++word) {
        forAllLanes(wave, [&row = scratch[i][word], bits = static_cast<U32>(value >> 32 * word)](int lane) {
          row[lane] = bits;
        });
      }
    }
    if (source.field.bits != 32 || source.negate || source.absolute) {
      found[words - 1] = &modified(wave, source, *found[words - 1], scratch[i][words - 1]);
    }
    rows.low[i] = found[0];
    rows.high[i] = found[1];
  }
  operation.opcode->compute(rows, results, wave.lanes / 32);
}

void writeRow(const Operation& operation, const Wave& wave, const Row& from, Row& to) {
  const LaneMask exec = wave.exec();
  if (exec == wave.allLanes() && operation.field.bits == 32) {
    return forAllLanes(wave, [&](int lane) { to[lane] = from[lane]; });
  }
  const int shift = operation.field.shift;
  const U32 written = UINT32_MAX >> (32 - operation.field.bits) << shift;
  const U32 kept = operation.keepsOtherBits ? ~written : 0;
  Row active;
  spread(wave, exec, active);
  forAllLanes(wave, [&](int lane) {
    const U32 value = (from[lane] << shift & written) | (to[lane] & kept);
    to[lane] ^= (to[lane] ^ value) & -active[lane];
  });
}

void commit(const Operation& operation, Wave& wave, const VectorResults& results) {
  for (int word = 0; word < operation.destination.count; ++word) {
    writeRow(operation, wave, word == 0 ? results.low : results.high,
             wave.row(operation.destination.index + word));
  }
  if (operation.flagDestination.isRegister())
    operation.flagDestination.write(wave, gather(wave, results.flag) & wave.exec());
}

template <size_t kCount>
Instruction instructionOf(const std::array<Operation, kCount>& operations) {
  return {Unit::vector, [operations](Wave& wave) {
            std::array<VectorResults, kCount> results;
            for (size_t i = 0; i < kCount; ++i) compute(operations[i], wave, results[i]);
            for (size_t i = 0; i < kCount; ++i) commit(operations[i], wave, results[i]);
          }};
}

// Gives the opcode its operands in their written order: destination, flag destination, sources.
Operation bindOperands(const VectorOpcode& opcode, std::vector<Operand> operands, Architecture architecture) {
  const Signature& signature = opcode.signature;
  const bool hasDestination = signature.result != Type::none;
  if (opcode.readsDestination && !operands.empty()) operands.push_back(operands.front());
  const auto require = [](bool holds) {
    if (!holds) stop(FaultKind::unsupported, "these operands");
  };
  require(std::ssize(operands) == hasDestination + signature.setsFlag + signature.sourceCount);

  Operation operation;
  operation.opcode = &opcode;
  auto next = operands.begin();
  if (hasDestination) {
    operation.destination = *next++;
    require(operation.destination.kind == Kind::vector &&
            operation.destination.count == 1 + is64Bit(signature.result));
  }
  if (signature.setsFlag) operation.flagDestination = *next++;
  for (int i = 0; i < signature.sourceCount; ++i) {
    Source& source = operation.sources[i] = {*next++, signature.sources[i]};
    if (!source.isRegister()) source.value = bitsOfConstant(source, source.type);
    require(!source.isRegister() || source.type == Type::flag || source.count == 1 + is64Bit(source.type));
  }
  if (is16Bit(signature.result)) {
    operation.field = halfOf(false);
    operation.keepsOtherBits = isRdna(architecture);
  }
  return operation;
}

std::optional<Field> takeField(Syntax& syntax, std::string_view modifier) {
  const auto name = syntax.take(modifier);
  if (!name) return std::nullopt;
  if (name == "DWORD") return Field{};
  const uint8_t bits = name->starts_with("BYTE_") ? 8 : 16;
  return Field{static_cast<uint8_t>((name->back() - '0') * bits), bits};
}

// SDWA's fields, and op_sel's halves.
void selectFields(Syntax& syntax, Operation& operation) {
  const Signature& signature = operation.opcode->signature;
  if (const auto field = takeField(syntax, "src0_sel")) operation.sources[0].field = *field;
  if (const auto byte = syntax.takeNumber("byte_sel"))
    operation.sources[0].field = {static_cast<uint8_t>(8 * *byte), 8};
  if (const auto field = takeField(syntax, "src1_sel")) operation.sources[1].field = *field;
  if (const auto field = takeField(syntax, "dst_sel")) {
    const auto unused = syntax.take("dst_unused");
    if (unused == "UNUSED_SEXT") stop(FaultKind::unsupported, "the modifier dst_unused:UNUSED_SEXT");
    operation.field = *field;
    operation.keepsOtherBits = unused == "UNUSED_PRESERVE";
  }
  const U32 high = syntax.takeBits("op_sel").value_or(0);
  for (int i = 0; i <= signature.sourceCount; ++i) {
    if ((high >> i & 1) == 0) continue;
    const bool isSource = i < signature.sourceCount;
    if (!is16Bit(isSource ? signature.sources[i] : signature.result))
      stop(FaultKind::unsupported, "the modifier op_sel");
    (isSource ? operation.sources[i].field : operation.field) = halfOf(true);
    operation.keepsOtherBits |= !isSource;
  }
}

// v_fma_mix: op_sel_hi marks the sources that are f16.
Decoded decodeMixed(Syntax& syntax, std::string_view name) {
  const VectorOpcode* opcode = findVectorOpcode(name == "fma_mix_f32" ? "fma_f32" : name);
  if (opcode == nullptr) return std::nullopt;
  Operation operation = bindOperands(*opcode, syntax.operands, syntax.architecture);
  const U32 high = syntax.takeBits("op_sel").value_or(0);
  const U32 halves = syntax.takeBits("op_sel_hi").value_or(0);
  for (int i = 0; i < 3; ++i) {
    Source& source = operation.sources[i];
    if (!source.isRegister())
      source.value =
          bitsOfConstant(syntax.operands[i + 1], (halves >> i & 1) != 0 ? Type::half : Type::bits32);
    if ((halves >> i & 1) == 0) continue;
    source.field = halfOf((high >> i & 1) != 0);
    source.widensHalf = true;
  }
  if (name != "fma_mix_f32") operation.field = halfOf(name == "fma_mixhi_f16");
  operation.keepsOtherBits = true;
  return instructionOf<1>({operation});
}

// Each half of the result chooses its sources' halves.
Decoded decodePackedHalves(Syntax& syntax, std::string_view name) {
  const std::array high{syntax.takeBits("op_sel").value_or(0), syntax.takeBits("op_sel_hi").value_or(7)};
  const std::array negated{syntax.takeBits("neg_lo").value_or(0), syntax.takeBits("neg_hi").value_or(0)};
  std::array<Operation, 2> operations;
  for (size_t half = 0; half < 2; ++half) {
    Operation& operation = operations[half] =
        bindOperands(*findVectorOpcode(name), syntax.operands, syntax.architecture);
    for (int i = 0; i < operation.opcode->signature.sourceCount; ++i) {
      operation.sources[i].field = halfOf((high[half] >> i & 1) != 0);
      operation.sources[i].negate = (negated[half] >> i & 1) != 0;
    }
    operation.field = halfOf(half == 1);
    operation.keepsOtherBits = true;
  }
  return instructionOf(operations);
}

// v_pk_add_f32 and the like work on pairs of registers. Each half chooses its sources' halves.
Decoded decodePacked(Syntax& syntax, std::string_view name) {
  if (!isOneOf(name, "add_f32 mul_f32 fma_f32 mov_b32")) return std::nullopt;
  const std::array high{syntax.takeBits("op_sel").value_or(0), syntax.takeBits("op_sel_hi").value_or(7)};
  // Reported of v_pk_fma_f32 on hardware (ROCm/rocMLIR pull request 2459). The others share its selectors.
  if (syntax.architecture == Architecture::gfx950 && name != "mov_b32" && high[0] != 0)
    stop(FaultKind::disputed, "gfx950 sometimes gets a packed f32 result wrong under op_sel");
  const std::array negated{syntax.takeBits("neg_lo").value_or(0), syntax.takeBits("neg_hi").value_or(0)};
  const auto pick = [](Operand operand, bool second) {
    if (second && !operand.isRegister() && operand.value != 0)
      stop(FaultKind::unsupported, "the upper half of a constant");
    operand.index += second;
    operand.count = 1;
    return operand;
  };
  std::array<Operation, 2> operations;
  for (size_t half = 0; half < 2; ++half) {
    std::vector operands{pick(syntax.operands.at(0), half == 1)};
    for (size_t i = 0; i + 1 < syntax.operands.size(); ++i) {
      // A packed move fills each half from its own source, by op_sel alone.
      if (name == "mov_b32" && i != half) continue;
      operands.push_back(pick(syntax.operands[i + 1], (high[name == "mov_b32" ? 0 : half] >> i & 1) != 0));
      operands.back().negate = (negated[half] >> i & 1) != 0;
    }
    operations[half] = bindOperands(*findVectorOpcode(name), operands, syntax.architecture);
  }
  return instructionOf(operations);
}

Operand maskRegister(int index) {
  return {.kind = Kind::scalar, .index = static_cast<uint16_t>(index), .count = 1};
}

}  // namespace

Decoded decodeVector(Syntax& syntax) {
  if (!syntax.mnemonic.starts_with("v_")) return std::nullopt;
  std::string name(syntax.mnemonic.substr(2));
  if (isOneOf(name, "pk_add_f16 pk_mul_f16")) return decodePackedHalves(syntax, name.substr(3));
  if (name.starts_with("pk_")) return decodePacked(syntax, name.substr(3));
  if (name.starts_with("fma_mix")) return decodeMixed(syntax, name);

  const bool setsExec = name.starts_with("cmpx_") && isRdna(syntax.architecture);
  if ((name.starts_with("cmp_") && name != "cmp_class_f32") || setsExec) {
    const auto comparison = parseComparison(syntax.mnemonic.substr(setsExec ? 7 : 6));
    if (!comparison) return std::nullopt;
    name = "cmp_" + std::string(comparison->second);
    if (setsExec) syntax.operands.insert(syntax.operands.begin(), maskRegister(reg::kExec));
    syntax.operands.push_back({.kind = Kind::integer, .value = comparison->first});
  }
  if (name.starts_with("bitop3_"))
    syntax.operands.push_back({.kind = Kind::integer, .value = syntax.takeNumber("bitop3").value_or(0)});
  if (syntax.take("clamp")) name += ":clamp";

  const bool hasBytes = name.find("fp8") != std::string::npos || name.find("bf8") != std::string::npos;
  if (hasBytes && syntax.architecture == Architecture::gfx942) name += ":fnuz";

  const VectorOpcode* opcode = findVectorOpcode(name);
  if (opcode == nullptr) return std::nullopt;
  Operation operation = bindOperands(*opcode, syntax.operands, syntax.architecture);
  operation.keepsOtherBits |= hasBytes;
  selectFields(syntax, operation);
  return instructionOf<1>({operation});
}

Decoded decodeDual(Syntax& first, Syntax& second) {
  std::array<Operation, 2> operations;
  for (Syntax* half : {&first, &second}) {
    const VectorOpcode* opcode = half->takePrefix("v_dual_") ? findVectorOpcode(half->mnemonic) : nullptr;
    if (opcode == nullptr) return std::nullopt;
    if (half->mnemonic == "cndmask_b32") half->operands.push_back(maskRegister(reg::kVcc));
    operations[half == &second] = bindOperands(*opcode, half->operands, half->architecture);
  }
  return instructionOf(operations);
}

}  // namespace gemmlt::sim
