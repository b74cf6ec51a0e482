// Loads, stores, atomics and fences of device memory.
#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "python-free-tools/sim/opcodes/addressing.hpp"
#include "python-free-tools/sim/opcodes/families.hpp"
#include "python-free-tools/sim/opcodes/signature.hpp"
#include "python-free-tools/sim/opcodes/transfer.hpp"

namespace gemmlt::sim {
namespace {

using Use = Visibility::Use;

struct Atomic {
  const char* names;
  U32 (*combine)(U32, U32);
};

const OpcodeTable<Atomic> kAtomics{
    {"add add_u32", [](U32 a, U32 b) { return a + b; }},
    {"or or_b32", [](U32 a, U32 b) { return a | b; }},
    {"umax max_u32", [](U32 a, U32 b) { return std::max(a, b); }},
    {"umin min_u32", [](U32 a, U32 b) { return std::min(a, b); }},
    {"smax max_i32", [](U32 a, U32 b) { return static_cast<I32>(a) < static_cast<I32>(b) ? b : a; }},
    {"smin min_i32", [](U32 a, U32 b) { return static_cast<I32>(a) < static_cast<I32>(b) ? a : b; }},
};

// Of 64 bits. One that compares has the expected value in the registers after the new one.
struct Exchange {
  const char* names;
  bool compares;
};

const OpcodeTable<Exchange> kExchanges{{"swap_x2 swap_b64", false}, {"cmpswap_x2 cmpswap_b64", true}};

struct Operation {
  Transfer transfer;
  Addressing addressing;
  int data = 0;
  RegisterRange result;
  // It bypasses the caches that are not shared by the whole device.
  bool deviceScope = false;
  const Atomic* atomic = nullptr;
  const Exchange* exchange = nullptr;

  // The compiler's atomic loads and stores are such accesses of one word.
  bool isAtomic() const { return deviceScope && transfer.bytes == 4; }
};

Queue storeQueue(const Wave& wave) { return isRdna(wave.device.architecture) ? Queue::store : Queue::load; }

void traceLines(const Wave& wave, const Addresses& addresses, int bytes) {
  const int run = kLineBytes / static_cast<int>(std::bit_ceil(static_cast<unsigned>(bytes)));
  std::set<std::pair<int, uint64_t>> seen;
  forEachLane(wave.exec(), [&](int lane) {
    if (addresses.bytes[lane] == 0) return;
    for (const uint64_t byte : {addresses.start[lane], addresses.start[lane] + bytes - 1}) {
      if (seen.emplace(lane / run, byte / kLineBytes).second)
        wave.executed->lines.push_back(byte / kLineBytes);
    }
  });
}

// The lanes' bytes on the host, checked. A lane that is partly or wholly outside its buffer gets a stand-in.
class Access {
 public:
  Access(const Operation& operation, Wave& wave, Use use, StoreTag tag = 0)
      : bytes_(operation.transfer.bytes) {
    operation.addressing.locate(wave, bytes_, addresses);
    if (wave.executed != nullptr) traceLines(wave, addresses, bytes_);
    Device& device = wave.device;
    const bool atomic = operation.isAtomic();
    bool reachesMemory = false;
    forEachLane(wave.exec(), [&](int lane) {
      const uint64_t address = addresses.start[lane];
      const int bytes = addresses.bytes[lane];
      if (bytes != 0) {
        Allocation& allocation = device.memory.find(address, bytes);
        device.visibility.check(wave.view, use, allocation, address, bytes);
        places[lane] = real_[lane] = allocation.bytesAt(address, bytes);
        if (tag != 0) std::fill_n(allocation.tagsAt(address), bytes, allocation.newestTag = tag);
        reachesMemory = true;
      }
      if (bytes == bytes_) return;
      clipped_ |= LaneMask{1} << lane;
      standIns_[lane] = {};
      places[lane] = standIns_[lane].data();
      if (bytes != 0) std::memcpy(places[lane], real_[lane], bytes);
    });
    if (atomic) {
      wave.state = Wave::State::yielding;
    } else if (reachesMemory) {
      ++device.usefulSteps;
    }
  }

  void flushStandIns() {
    forEachLane(clipped_, [&](int lane) {
      if (addresses.bytes[lane] != 0) std::memcpy(real_[lane], places[lane], addresses.bytes[lane]);
    });
  }

  Addresses addresses;
  Places places;

 private:
  int bytes_;
  LaneMask clipped_ = 0;
  Places real_;
  std::array<std::array<std::byte, 16>, kMaxLanes> standIns_;
};

// Neighbouring lanes often name the same word.
template <class Visit>
void forEachAddress(const Wave& wave, const Addresses& addresses, Visit visit) {
  uint64_t previous = 0;
  forEachLane(wave.exec(), [&](int lane) {
    if (addresses.bytes[lane] != 0 && addresses.start[lane] != previous)
      visit(previous = addresses.start[lane]);
  });
}

void load(const Operation& operation, Wave& wave) {
  Pending& pending = wave.issue(Queue::load, operation.result);
  const Access access(operation, wave, operation.deviceScope ? Use::coherentRead : Use::cachedRead);
  operation.transfer.load(wave, operation.data, wave.exec(), access.places);
  if (!operation.isAtomic()) return;
  forEachAddress(wave, access.addresses,
                 [&](uint64_t address) { wave.device.visibility.learn(address, pending.learned); });
}

void loadToLds(const Operation& operation, Wave& wave) {
  Pending& pending = wave.issue(Queue::load);
  const Access access(operation, wave, operation.deviceScope ? Use::coherentRead : Use::cachedRead);
  const int bytes = operation.transfer.bytes;
  LdsAccess fill{{},
                 wave.exec(),
                 LdsAccess::Kind::fill,
                 static_cast<uint8_t>(bytes),
                 static_cast<uint8_t>(wave.view.name().wave)};
  for (int lane = 0; lane < wave.lanes; ++lane) {
    fill.addresses[lane] =
        wave.scalars[reg::kM0] + operation.addressing.immediate() + lane * (bytes == 4 ? 4 : 16);
  }
  wave.accessLds(pending, fill);
  forEachLane(fill.lanes, [&](int lane) {
    std::memcpy(wave.lds.data() + fill.addresses[lane], access.places[lane], bytes);
  });
}

void store(const Operation& operation, Wave& wave) {
  Visibility& visibility = wave.device.visibility;
  const bool needsWriteBack = hasSeveralL2s(wave.device.architecture) && !operation.deviceScope;
  const StoreTag tag = operation.isAtomic() ? 0 : visibility.beginStore(wave.view, wave.pc, needsWriteBack);
  wave.issue(storeQueue(wave)).progress.completed = wave.view.stores();
  Access access(operation, wave, Use::write, tag);
  operation.transfer.store(wave, operation.data, wave.exec(), access.places);
  access.flushStandIns();
  if (operation.isAtomic())
    forEachAddress(wave, access.addresses, [&](uint64_t address) { visibility.publish(wave.view, address); });
}

void update(const Operation& operation, Wave& wave, int lane, uint32_t* words) {
  const auto data = [&](int word) { return wave.row(operation.data + word)[lane]; };
  if (operation.atomic != nullptr) {
    words[0] = operation.atomic->combine(words[0], data(0));
  } else if (!operation.exchange->compares || (words[0] == data(2) && words[1] == data(3))) {
    words[0] = data(0);
    words[1] = data(1);
  }
}

void updateAtomically(const Operation& operation, Wave& wave) {
  const bool returns = operation.result.count != 0;
  Pending& pending = wave.issue(returns ? Queue::load : storeQueue(wave), operation.result);
  const Access access(operation, wave, Use::write);
  forEachLane(wave.exec(), [&](int lane) {
    if (access.addresses.start[lane] % operation.transfer.bytes != 0)
      stop(FaultKind::disputed, "lane {} has a misaligned atomic", lane);
    auto* words = reinterpret_cast<uint32_t*>(access.places[lane]);
    std::array<uint32_t, 2> old{};
    std::memcpy(old.data(), words, operation.transfer.bytes);
    update(operation, wave, lane, words);
    for (int word = 0; word < operation.result.count; ++word)
      wave.row(operation.result.first + word)[lane] = old.at(word);
  });
  forEachAddress(wave, access.addresses, [&](uint64_t address) {
    if (returns) wave.device.visibility.learn(address, pending.learned);
    wave.device.visibility.publish(wave.view, address);
  });
}

// Takes the cache modifiers, and says whether they ask for the scope of the device or wider.
bool takeDeviceScope(Syntax& syntax) {
  for (const char* hint : {"nt", "slc", "sc0", "th"}) syntax.take(hint);
  const auto scope = syntax.take("scope");
  return syntax.take("sc1") || syntax.take("glc") || scope == "SCOPE_DEV" || scope == "SCOPE_SYS";
}

Decoded decodeFence(Syntax& syntax) {
  const std::string_view name = syntax.mnemonic;
  // gfx11 has two caches to invalidate, and no counter follows either instruction.
  if (name == "buffer_gl1_inv")
    return Instruction{Unit::ordering, [](Wave& wave) { wave.view.acquireOuter(); }};
  if (name == "buffer_gl0_inv")
    return Instruction{Unit::ordering, [](Wave& wave) { wave.view.acquireInner(); }};
  const bool invalidates = isOneOf(name, "buffer_inv global_inv buffer_wbinvl1_vol");
  if (!invalidates && !isOneOf(name, "buffer_wbl2 global_wb")) return std::nullopt;
  const bool deviceScope = takeDeviceScope(syntax) || name == "buffer_wbinvl1_vol";
  return Instruction{Unit::ordering, [invalidates, deviceScope](Wave& wave) {
                       Pending& pending = wave.issue(invalidates ? Queue::load : storeQueue(wave));
                       if (deviceScope && invalidates) wave.view.acquire();
                       if (deviceScope && !invalidates)
                         pending.progress = {wave.view.stores(), wave.view.stores()};
                     }};
}

Decoded decodeScalarLoad(Syntax& syntax) {
  const auto transfer = Transfer::parse(syntax.mnemonic, true, syntax.architecture);
  if (!transfer || transfer->isSigned) return std::nullopt;
  syntax.requireOperands(3);
  const RegisterRange result = syntax.operands[0].range();
  const int bytes = transfer->bytes < 4 ? transfer->bytes : 4 * result.count;
  const auto execute = [result, bytes, base = syntax.operands[1], offset = syntax.operands[2],
                        immediate = syntax.takeNumber("offset").value_or(0)](Wave& wave) {
    const uint64_t address = base.read(wave) + offset.read(wave) + immediate;
    if (address % std::min(bytes, 4) != 0)
      stop(FaultKind::disputed, "a scalar load from the misaligned address {:#x}", address);
    wave.issue(Queue::scalar, result);
    Allocation& allocation = wave.device.memory.find(address, bytes);
    wave.device.visibility.check(wave.view, Use::cachedRead, allocation, address, bytes);
    wave.scalars[result.first] = 0;
    std::memcpy(&wave.scalars[result.first], allocation.bytesAt(address, bytes), bytes);
  };
  return Instruction{Unit::scalar, execute, result};
}

Instruction instructionOf(Unit unit, void (*execute)(const Operation&, Wave&), const Operation& operation) {
  return {.unit = unit,
          .execute = [execute, operation](Wave& wave) { execute(operation, wave); },
          .result = operation.result,
          .laneBytes = operation.transfer.bytes};
}

Decoded decodeAtomic(Syntax& syntax) {
  Operation operation;
  operation.atomic = kAtomics.find(syntax.mnemonic);
  operation.exchange = kExchanges.find(syntax.mnemonic);
  if (operation.atomic == nullptr && operation.exchange == nullptr) return std::nullopt;
  const int words = operation.atomic != nullptr ? 1 : 2;
  const bool compares = operation.exchange != nullptr && operation.exchange->compares;
  const size_t first = syntax.operands.size() == 4 ? 1 : 0;  // After the register for the old value.
  syntax.requireOperands(first + 3);
  operation.transfer.bytes = 4 * words;
  operation.addressing = Addressing::global(syntax, syntax.operands[first], syntax.operands[first + 2]);
  operation.data = syntax.vectorOperand(first + 1, compares ? 2 * words : words);
  if (first == 1) operation.result = syntax.operands[0].range();
  // Only gfx12 has narrower atomics.
  operation.deviceScope = takeDeviceScope(syntax) || syntax.architecture != Architecture::gfx12;
  if (!operation.deviceScope) stop(FaultKind::unsupported, "an atomic of less than device scope");
  return instructionOf(Unit::ordering, updateAtomically, operation);
}

}  // namespace

Decoded decodeGlobal(Syntax& syntax) {
  if (Decoded fence = decodeFence(syntax)) return fence;
  if (syntax.takePrefix("s_load_")) return decodeScalarLoad(syntax);

  const bool buffer = syntax.takePrefix("buffer_");
  // Kernels use flat addresses only for pointers that they have loaded, which are never into LDS.
  if (syntax.takePrefix("flat_")) {
    syntax.operands.emplace_back();
  } else if (!buffer && !syntax.takePrefix("global_")) {
    return std::nullopt;
  }
  if (!buffer && syntax.takePrefix("atomic_")) return decodeAtomic(syntax);
  const bool loads = syntax.takePrefix("load_");
  if (!loads && !syntax.takePrefix("store_")) return std::nullopt;
  const bool toLds = loads && (syntax.takePrefix("lds_") || syntax.take("lds"));
  const auto transfer = Transfer::parse(syntax.mnemonic, loads, syntax.architecture);
  if (!transfer || (toLds && transfer->bytes < 4)) return std::nullopt;

  const auto& operands = syntax.operands;
  syntax.requireOperands((buffer ? 4 : 3) - (toLds ? 1 : 0));
  Operation operation;
  operation.transfer = *transfer;
  operation.deviceScope = takeDeviceScope(syntax);
  operation.addressing = buffer
                             ? Addressing::buffer(syntax)
                             : Addressing::global(syntax, operands[loads && !toLds ? 1 : 0], operands.back());
  if (toLds) return instructionOf(Unit::globalLoad, loadToLds, operation);
  operation.data = syntax.vectorOperand(loads || buffer ? 0 : 1, transfer->registers());
  if (!loads) return instructionOf(Unit::globalStore, store, operation);
  operation.result = operands[0].range();
  return instructionOf(Unit::globalLoad, load, operation);
}

}  // namespace gemmlt::sim
