// LDS reads and writes, and their bank conflicts.
#include <algorithm>

#include "python-free-tools/sim/opcodes/families.hpp"
#include "python-free-tools/sim/opcodes/transfer.hpp"

namespace gemmlt::sim {
namespace {

using Kind = LdsAccess::Kind;

// The lanes of a wave's lower half that are served together. The upper half repeats them.
struct BankRule {
  Architecture architecture;
  Kind kind;
  int bytes;
  uint32_t banks;
  std::array<uint32_t, 4> phases;
};

// Only what has been measured and published.
constexpr std::array<BankRule, 5> kBankRules{{
    {Architecture::gfx942, Kind::read, 16, 32, {0x00F0000F, 0x000F00F0, 0xF0000F00, 0x0F00F000}},
    {Architecture::gfx942, Kind::read, 8, 32, {0x0000FFFF, 0xFFFF0000}},
    {Architecture::gfx942, Kind::write, 16, 32, {0x000000FF, 0x0000FF00, 0x00FF0000, 0xFF000000}},
    {Architecture::gfx950, Kind::read, 16, 64, {0x0FF0F00F, 0xF00F0FF0}},
    {Architecture::gfx950, Kind::read, 8, 64, {0xFFFFFFFF}},
}};

const BankRule* findBankRule(Architecture architecture, Kind kind, int bytes) {
  for (const BankRule& rule : kBankRules) {
    if (rule.architecture == architecture && rule.kind == kind && rule.bytes == bytes) return &rule;
  }
  return nullptr;
}

// Where none is known, the timing model takes runs of neighbouring lanes that could cover all banks.
BankRule likelyBankRule(Architecture architecture, Kind kind, int bytes) {
  const auto padded = static_cast<int>(std::bit_ceil(static_cast<unsigned>(bytes)));
  if (const BankRule* known = findBankRule(architecture, kind, padded)) return *known;
  BankRule rule{
      architecture, kind, bytes, architecture == Architecture::gfx950 && kind == Kind::read ? 64U : 32U, {}};
  const int run = 128 / std::max(padded, 4);
  for (int first = 0; first < 32; first += run)
    rule.phases.at(first / run) = ((uint64_t{1} << run) - 1) << first;
  return rule;
}

struct BankCycles {
  int all = 0;
  int extra = 0;
};

// A phase takes as many cycles as its busiest bank has distinct words.
BankCycles cyclesOf(const BankRule& rule, const LdsAccess& access) {
  BankCycles total;
  for (const int half : {0, 32}) {
    for (const LaneMask phase : rule.phases) {
      std::vector<uint32_t> words;
      std::array<int, 64> load{};
      int cycles = 0;
      forEachLane(access.lanes & phase << half, [&](int lane) {
        for (uint32_t word = access.addresses[lane] / 4; 4 * word < access.addresses[lane] + access.bytes;
             ++word) {
          if (std::find(words.begin(), words.end(), word) != words.end()) continue;
          words.push_back(word);
          cycles = std::max(cycles, ++load[word % rule.banks]);
        }
      });
      total.all += cycles;
      total.extra += std::max(cycles - 1, 0);
    }
  }
  return total;
}

// The `2` forms access two places for each lane.
struct Operation {
  Kind kind;
  Transfer transfer;
  int parts;
  int address;
  std::array<uint32_t, 2> offsets;
  std::array<int, 2> data;
  RegisterRange result;
  BankRule bankRule;
  bool hasKnownBanks;
  int transposedBits;  // Of an item, in a transposing read; otherwise 0.
};

// Each 16 lanes have named 8 bytes each. Together these are lines of 16 items, and lane l gets item l of
// each.
void transpose(Wave& wave, int firstRegister, int bits) {
  if (wave.exec() != wave.allLanes()) stop(FaultKind::disputed, "a transposing read with inactive lanes");
  const Row low = wave.row(firstRegister);
  const Row high = wave.row(firstRegister + 1);
  const int items = 64 / bits;
  for (int lane = 0; lane < kMaxLanes; ++lane) {
    uint64_t result = 0;
    for (int line = 0; line < items; ++line) {
      const int source = lane / 16 * 16 + (16 * line + lane % 16) / items;
      const uint64_t named = low[source] | uint64_t{high[source]} << 32;
      result |= (named >> (lane % items * bits) & ((1U << bits) - 1)) << (line * bits);
    }
    wave.row(firstRegister)[lane] = static_cast<uint32_t>(result);
    wave.row(firstRegister + 1)[lane] = result >> 32;
  }
}

void execute(const Operation& operation, Wave& wave) {
  Pending& pending = wave.issue(Queue::lds, operation.result);
  const Row base = wave.row(operation.address);
  for (int part = 0; part < operation.parts; ++part) {
    LdsAccess access;
    access.lanes = wave.exec();
    access.kind = operation.kind;
    access.bytes = operation.transfer.bytes;
    access.wave = wave.view.name().wave;
    Places places;
    const auto start = reinterpret_cast<uintptr_t>(wave.lds.data());
    const uint32_t offset = operation.offsets[part];
#pragma omp simd
    for (int lane = 0; lane < kMaxLanes; ++lane) {
      access.addresses[lane] = base[lane] + offset;
      places[lane] = reinterpret_cast<std::byte*>(start + access.addresses[lane]);
    }
    wave.accessLds(pending, access);
    if (operation.hasKnownBanks && wave.device.countsBankConflicts)
      wave.tally->bankConflicts += cyclesOf(operation.bankRule, access).extra;
    if (wave.executed != nullptr) wave.executed->ldsCycles += cyclesOf(operation.bankRule, access).all;
    if (operation.kind == Kind::read) {
      operation.transfer.load(wave, operation.data[part], access.lanes, places);
      if (operation.transposedBits != 0) transpose(wave, operation.data[part], operation.transposedBits);
    } else {
      operation.transfer.store(wave, operation.data[part], access.lanes, places);
    }
  }
}

}  // namespace

Decoded decodeLds(Syntax& syntax) {
  const bool reads = syntax.takePrefix("ds_read") || syntax.takePrefix("ds_load");
  if (!reads && !syntax.takePrefix("ds_write") && !syntax.takePrefix("ds_store")) return std::nullopt;
  const bool strided = syntax.takePrefix("2st64") || syntax.takePrefix("_2addr_stride64");
  const int parts = strided || syntax.takePrefix("2") || syntax.takePrefix("_2addr") ? 2 : 1;
  const int transposedBits = syntax.mnemonic == "_b64_tr_b16" ? 16 : syntax.mnemonic == "_b64_tr_b8" ? 8 : 0;
  const auto transfer =
      Transfer::parse(transposedBits != 0 ? "b64" : syntax.mnemonic.substr(1), reads, syntax.architecture);
  if (!transfer) return std::nullopt;

  Operation operation{};
  operation.kind = reads ? Kind::read : Kind::write;
  operation.transfer = *transfer;
  operation.parts = parts;
  operation.transposedBits = transposedBits;
  syntax.requireOperands(reads ? 2 : 1 + parts);
  operation.address = syntax.vectorOperand(reads ? 1 : 0, 1);
  const int registers = transfer->registers();
  for (int part = 0; part < parts; ++part) {
    operation.data[part] = reads ? syntax.vectorOperand(0, parts * registers) + part * registers
                                 : syntax.vectorOperand(1 + part, registers);
    operation.offsets[part] = parts == 1 ? syntax.takeNumber("offset").value_or(0)
                                         : syntax.takeNumber(part == 0 ? "offset0" : "offset1").value_or(0) *
                                               transfer->bytes * (strided ? 64 : 1);
  }
  if (reads) operation.result = syntax.operands[0].range();
  operation.bankRule = likelyBankRule(syntax.architecture, operation.kind, transfer->bytes);
  operation.hasKnownBanks = parts == 1 && transposedBits == 0 &&
                            findBankRule(syntax.architecture, operation.kind, transfer->bytes) != nullptr;
  return Instruction{.unit = reads ? Unit::ldsRead : Unit::ldsWrite,
                     .execute = [operation](Wave& wave) { execute(operation, wave); },
                     .result = operation.result,
                     .laneBytes = transfer->bytes,
                     .hasKnownBanks = operation.hasKnownBanks};
}

}  // namespace gemmlt::sim
