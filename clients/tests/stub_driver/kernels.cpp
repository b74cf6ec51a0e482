// The driver's calls that load and launch kernels, with the limits of the card.
#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "clients/tests/stub_driver/driver.hpp"

using namespace gemmlt::stub;

namespace {

constexpr uint64_t kReservedSharedBytes = 1 << 10;  // For each block.
constexpr uint32_t kUnitRegisters = 64 << 10;
// The compute units in each group. A cluster lies within one.
constexpr std::array<uint32_t, 8> kGroups{16, 16, 16, 16, 16, 16, 18, 18};

uint64_t unitSharedBytes() { return static_cast<uint64_t>(card().unitSharedKiB) << 10; }

template <class T>
T valueAt(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

// A record is a format, an attribute and 16 bits: the value, or in one format the size of the value that
// follows.
void readAttributes(std::span<const std::byte> records, CUfunc_st& function) {
  constexpr std::byte kSized{4};
  constexpr int kSizeShift = 18;
  enum Attribute : uint8_t { kMostThreads = 0x05, kParameter = 0x17, kRegisters = 0x2F };
  while (!records.empty()) {
    const auto small = valueAt<uint16_t>(&records[2]);
    const auto attribute = static_cast<uint8_t>(records[1]);
    if (attribute == kMostThreads) function.mostThreads = valueAt<uint32_t>(&records[4]);
    if (attribute == kParameter) function.parameterBytes = valueAt<uint32_t>(&records[12]) >> kSizeShift;
    if (attribute == kRegisters)
      function.registers = std::max(function.registers, valueAt<uint32_t>(&records[8]));
    records = records.subspan(4 + (records[0] == kSized ? small : 0));
  }
}

// The entry points in one of gemmlt's cubins have the same parameter and limits, so their attributes are
// pooled.
CUmod_st readCubin(const std::byte* image, int capability) {
  const uint64_t reserved = capability >= 90 ? kReservedSharedBytes : 0;  // What its sections include.
  require(std::memcmp(image, ELFMAG, SELFMAG) == 0, "the image is no cubin");
  const auto header = valueAt<Elf64_Ehdr>(image);
  const auto sectionAt = [&](size_t index) {
    return valueAt<Elf64_Shdr>(image + header.e_shoff + index * header.e_shentsize);
  };
  const auto* names = reinterpret_cast<const char*>(image + sectionAt(header.e_shstrndx).sh_offset);
  CUfunc_st function;
  CUmod_st module;
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr section = sectionAt(index);
    const std::string name = names + section.sh_name;
    if (name.starts_with(".text."))
      module.functions[name.substr(name.find('.', 1) + 1)].codeBytes = section.sh_size;
    if (name.starts_with(".nv.info")) readAttributes({image + section.sh_offset, section.sh_size}, function);
    if (name.starts_with(".nv.shared.") && section.sh_size > reserved)
      function.staticSharedBytes = section.sh_size - reserved;
  }
  require(!module.functions.empty() && function.registers != 0 && function.parameterBytes != 0,
          "the stub cannot read this cubin");
  for (auto& [name, entry] : module.functions) {
    function.codeBytes = entry.codeBytes;
    entry = function;
  }
  return module;
}

// Machine code runs on later cards of its major capability, and PTX on any later one. The stub compiles
// nothing, so the machine code beside the PTX stands for it.
CUmod_st readImage(const std::byte* image) {
  constexpr uint32_t kFatbinMagic = 0xBA55ED50;
  const auto refuse = [] {
    throw Refusal{CUDA_ERROR_NO_BINARY_FOR_GPU, "the image has no code for this card"};
  };
  if (valueAt<uint32_t>(image) != kFatbinMagic) {
    if (card().capability != 90) refuse();
    return readCubin(image, card().capability);
  }
  struct Entry {
    enum class Kind : uint16_t { ptx = 1, cubin = 2 } kind;
    uint16_t version;
    uint32_t headerBytes;
    uint64_t bytes;
    std::array<uint32_t, 3> unused;
    int32_t capability;
  };
  const std::byte* first = image + valueAt<uint16_t>(image + 6);
  CUmod_st module;
  bool runs = false;
  for (const std::byte* at = first; at < first + valueAt<uint64_t>(image + 8);) {
    const auto entry = valueAt<Entry>(at);
    if (entry.kind == Entry::Kind::cubin) module = readCubin(at + entry.headerBytes, entry.capability);
    runs |= entry.capability <= card().capability &&
            (entry.kind == Entry::Kind::ptx || entry.capability / 10 == card().capability / 10);
    at += entry.headerBytes + entry.bytes;
  }
  if (!runs) refuse();
  return module;
}

struct Launch {
  uint32_t clusterSize = 1;
  uint32_t blocksPerUnit = 0;
  bool startsEarly = false;
};

Launch check(const CUlaunchConfig& config, const CUfunc_st& function) {
  const std::array grid{config.gridDimX, config.gridDimY, config.gridDimZ};
  require(
      std::ranges::min(grid) >= 1 && grid[0] <= INT32_MAX && grid[1] <= UINT16_MAX && grid[2] <= UINT16_MAX,
      "the grid is {} x {} x {}", grid[0], grid[1], grid[2]);
  const uint64_t threads = uint64_t{config.blockDimX} * config.blockDimY * config.blockDimZ;
  require(threads >= 1 && threads <= function.mostThreads && config.blockDimZ <= 64,
          "a block has {} threads, and the kernel takes 1 to {}", threads, function.mostThreads);
  require(config.sharedMemBytes <= function.mostDynamicSharedBytes,
          "a block has {} bytes of dynamic shared memory, and the kernel is set up for {}",
          config.sharedMemBytes, function.mostDynamicSharedBytes);

  Launch launch;
  launch.blocksPerUnit = std::min(
      {card().unitThreads / threads, kUnitRegisters / (threads * function.registers),
       unitSharedBytes() / (config.sharedMemBytes + function.staticSharedBytes + kReservedSharedBytes)});
  require(launch.blocksPerUnit >= 1, "a block of {} threads with {} registers does not fit", threads,
          function.registers);
  require(config.numAttrs == 0 || card().hasClusters(),
          "this card has neither clusters nor dependent launch");
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
      launch.startsEarly = attribute.value.programmaticStreamSerializationAllowed != 0;
      continue;
    }
    require(attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, "the stub lacks launch attribute {}",
            static_cast<int>(attribute.id));
    const auto [x, y, z] = attribute.value.clusterDim;
    launch.clusterSize = x * y * z;
    require(launch.clusterSize >= 1 && launch.clusterSize <= (function.mayHaveLargeClusters ? 16 : 8) &&
                grid[0] % x == 0 && grid[1] % y == 0 && grid[2] % z == 0,
            "a cluster is {} x {} x {} in a grid of {} x {} x {}", x, y, z, grid[0], grid[1], grid[2]);
  }
  return launch;
}

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return Driver::call(Needs::context, [&](Driver& driver) {
    driver.requireUnsafeCallAllowed();
    *module = &driver.modules.emplace_back(readImage(static_cast<const std::byte*>(image)));
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return Driver::call(Needs::context, [&](Driver&) {
    if (!module->functions.contains(name))
      throw Refusal{CUDA_ERROR_NOT_FOUND, fmt::format("the cubin has no {}", name)};
    *function = &module->functions.at(name);
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return Driver::call(Needs::context, [&](Driver&) {
    if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
      function->mayHaveLargeClusters = value != 0;
      return;
    }
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            "the stub lacks function attribute {}", static_cast<int>(attribute));
    require(value >= 0 && value + function->staticSharedBytes <= unitSharedBytes() - kReservedSharedBytes,
            "a block cannot have {} bytes of shared memory beside {} static ones", value,
            function->staticSharedBytes);
    function->mostDynamicSharedBytes = value;
  });
}

CUresult cuOccupancyMaxActiveClusters(int* clusters, CUfunction function, const CUlaunchConfig* config) {
  return Driver::call(Needs::context, [&](Driver&) {
    require(card().hasClusters(), "this card has no clusters");
    const Launch launch = check(*config, *function);
    *clusters = 0;
    for (const uint32_t units : kGroups)
      *clusters += static_cast<int>(units * launch.blocksPerUnit / launch.clusterSize);
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                          void** extra) {
  return Driver::call(Needs::context, [&](Driver& driver) {
    require(parameters != nullptr && extra == nullptr, "the stub takes a list of parameters");
    const Launch launch = check(*config, *function);
    // It copies what the driver would, so that ASan sees a parameter that is too short.
    std::vector<std::byte> copy(function->parameterBytes);
    std::memcpy(copy.data(), *parameters, copy.size());
    driver.enqueue(config->hStream, {true, launch.startsEarly});
    ++function->launches;
    driver.latestStartsEarly = launch.startsEarly;
  });
}

// Of a loaded entry point.
GEMMLT_STUB_API uint64_t gemmltStubCodeBytes(const char* name) {
  uint64_t bytes = 0;
  Driver::call(Needs::nothing, [&](Driver& driver) {
    for (const CUmod_st& module : driver.modules) {
      if (module.functions.contains(name)) bytes = module.functions.at(name).codeBytes;
    }
  });
  return bytes;
}

// Of the entry point with this name, or of all if that is null.
GEMMLT_STUB_API uint64_t gemmltStubLaunches(const char* name) {
  uint64_t launches = 0;
  Driver::call(Needs::nothing, [&](Driver& driver) {
    for (const CUmod_st& module : driver.modules) {
      for (const auto& [own, function] : module.functions)
        launches += name == nullptr || own == name ? function.launches : 0;
    }
  });
  return launches;
}

GEMMLT_STUB_API bool gemmltStubLatestLaunchStartsEarly() {
  bool startsEarly = false;
  Driver::call(Needs::nothing, [&](Driver& driver) { startsEarly = driver.latestStartsEarly; });
  return startsEarly;
}
