#include "python-free-tools/sim/machine/code_object.hpp"

#include <elf.h>
#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>

#include <cstring>
#include <msgpack/object.hpp>
#include <msgpack/unpack.hpp>

#include "kernels/common/portable.hpp"
#include "python-free-tools/sim/machine/fault.hpp"

namespace gemmlt::sim {
namespace {

template <class T>
T readAt(const std::byte* base, uint64_t offset = 0) {
  T value;
  std::memcpy(&value, base + offset, sizeof(T));
  return value;
}

template <class T>
std::vector<T> readTable(const std::byte* image, uint64_t offset, uint64_t count) {
  std::vector<T> table(count);
  std::memcpy(table.data(), image + offset, count * sizeof(T));
  return table;
}

std::vector<Elf64_Phdr> segmentsOf(const std::byte* image) {
  const auto header = readAt<Elf64_Ehdr>(image);
  return readTable<Elf64_Phdr>(image, header.e_phoff, header.e_phnum);
}

uint64_t loadedBytesOf(const std::byte* image) {
  uint64_t end = 0;
  for (const Elf64_Phdr& segment : segmentsOf(image)) end = std::max(end, segment.p_vaddr + segment.p_memsz);
  return end;
}

Elf64_Sym findSymbol(const std::byte* image, std::string_view name) {
  const auto header = readAt<Elf64_Ehdr>(image);
  const auto sections = readTable<Elf64_Shdr>(image, header.e_shoff, header.e_shnum);
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_DYNSYM) continue;
    const char* names = reinterpret_cast<const char*>(image) + sections.at(section.sh_link).sh_offset;
    for (const auto& symbol :
         readTable<Elf64_Sym>(image, section.sh_offset, section.sh_size / sizeof(Elf64_Sym))) {
      if (name == names + symbol.st_name) return symbol;
    }
  }
  stop(FaultKind::badCodeObject, "it has no symbol {}", name);
}

msgpack::object_handle readMetadata(const std::byte* image) {
  constexpr uint32_t kMetadataNote = 32;
  for (const Elf64_Phdr& segment : segmentsOf(image)) {
    if (segment.p_type != PT_NOTE) continue;
    for (uint64_t at = segment.p_offset; at < segment.p_offset + segment.p_filesz;) {
      const auto note = readAt<Elf64_Nhdr>(image, at);
      at += sizeof(note) + roundUp(note.n_namesz, 4U);
      if (note.n_type == kMetadataNote)
        return msgpack::unpack(reinterpret_cast<const char*>(image) + at, note.n_descsz);
      at += roundUp(note.n_descsz, 4U);
    }
  }
  stop(FaultKind::badCodeObject, "it has no metadata note");
}

std::string_view textOf(const msgpack::object& object) { return {object.via.str.ptr, object.via.str.size}; }

// Absent reads as zero or empty.
msgpack::object field(const msgpack::object& map, std::string_view key) {
  for (const auto& entry : std::span(map.via.map.ptr, map.via.map.size)) {
    if (textOf(entry.key) == key) return entry.val;
  }
  msgpack::object absent;
  std::memset(&absent.via, 0, sizeof(absent.via));
  return absent;
}

std::span<const msgpack::object> listAt(const msgpack::object& map, std::string_view key) {
  const msgpack::object list = field(map, key);
  return {list.via.array.ptr, list.via.array.size};
}

uint32_t numberAt(const msgpack::object& map, std::string_view key) { return field(map, key).via.u64; }

struct Descriptor {
  uint32_t ldsBytes;
  uint32_t scratchBytes;
  uint32_t argumentBytes;
  uint32_t reserved;
  int64_t entryOffset;
  uint32_t reservedToo[5];
  uint32_t resources3;
  uint32_t resources1;
  uint32_t resources2;
  uint16_t properties;
  uint16_t preloadedArguments;
};

void applyDescriptor(const Descriptor& descriptor, Kernel& kernel) {
  const auto require = [&](bool holds, const char* need) {
    if (!holds) stop(FaultKind::unsupported, "kernel {} needs {}", kernel.name, need);
  };
  constexpr uint32_t kScratchDescriptor = 1 << 0;
  constexpr uint32_t kArgumentsPointer = 1 << 3;
  constexpr uint32_t kWave32 = 1 << 10;
  const bool rdna = isRdna(kernel.architecture);
  require(descriptor.scratchBytes == 0, "scratch memory");
  require(((descriptor.properties & kWave32) != 0) == rdna, "the other wave size");
  require((descriptor.properties & ~(kScratchDescriptor | kArgumentsPointer | kWave32)) == 0,
          "a dispatch packet, a queue or a stack");
  require(descriptor.preloadedArguments == 0, "preloaded arguments");
  require((descriptor.resources1 >> 12 & 0xFF) == 0xF0, "directed rounding or flushed subnormals");

  kernel.ldsBytes = descriptor.ldsBytes;
  const int registers = static_cast<int>((descriptor.resources1 & 63) + 1) * 8;
  kernel.vgprs = rdna ? std::min(registers, 256) : static_cast<int>((descriptor.resources3 & 63) + 1) * 4;
  kernel.agprs = rdna ? 0 : std::min(registers - kernel.vgprs, 256);
  if ((descriptor.properties & kArgumentsPointer) != 0) {
    kernel.argumentsRegister = (descriptor.properties & kScratchDescriptor) != 0 ? 4 : 0;
  }
  int next = static_cast<int>(descriptor.resources2 >> 1 & 31);
  for (int axis = 0; axis < 3; ++axis) {
    if ((descriptor.resources2 >> (7 + axis) & 1) != 0) kernel.workgroupIdRegisters[axis] = next++;
  }
}

LLVMDisasmContextRef disassemblerFor(const char* target) {
  static std::map<std::string, LLVMDisasmContextRef>& made = *new std::map<std::string, LLVMDisasmContextRef>;
  LLVMDisasmContextRef& context = made[target];
  if (context == nullptr) {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    context = LLVMCreateDisasmCPU("amdgcn-amd-amdhsa", target, nullptr, 0, nullptr, nullptr);
  }
  return context;
}

Disassembly disassemble(LLVMDisasmContextRef context, std::span<std::byte> code) {
  std::array<char, 256> text;
  const size_t bytes = LLVMDisasmInstruction(context, reinterpret_cast<uint8_t*>(code.data()), code.size(), 0,
                                             text.data(), text.size());
  if (bytes == 0) return {compose(".long {:#x}", readAt<uint32_t>(code.data())), 4};
  return {text.data() + std::strspn(text.data(), " \t"), static_cast<uint32_t>(bytes)};
}

}  // namespace

bool CodeObject::isCodeObject(const std::byte* image) {
  constexpr int kVersion5 = 3;
  if (std::memcmp(image, ELFMAG, SELFMAG) != 0) return false;
  const auto header = readAt<Elf64_Ehdr>(image);
  return header.e_machine == EM_AMDGPU && header.e_type == ET_DYN &&
         header.e_ident[EI_ABIVERSION] >= kVersion5;
}

bool CodeObject::runsOn(const std::byte* image, const Gpu& gpu) {
  const msgpack::object_handle metadata = readMetadata(image);
  const std::string_view target = textOf(field(*metadata, "amdhsa.target"));
  const std::string_view processor = target.substr(0, target.find(':'));
  return processor.ends_with(gpu.target) ||
         (gpu.architecture == Architecture::gfx11 && processor.ends_with("-gfx11-generic"));
}

CodeObject::CodeObject(const std::byte* image, const Gpu& gpu, Memory& memory)
    : segments_(memory, loadedBytesOf(image)) {
  std::byte* loaded = memory.bytesAt(segments_.address(), loadedBytesOf(image));
  for (const Elf64_Phdr& segment : segmentsOf(image)) {
    if (segment.p_type != PT_LOAD) continue;
    std::memset(loaded + segment.p_vaddr, 0, segment.p_memsz);
    std::memcpy(loaded + segment.p_vaddr, image + segment.p_offset, segment.p_filesz);
  }

  const msgpack::object_handle metadata = readMetadata(image);
  for (const msgpack::object& entry : listAt(*metadata, "amdhsa.kernels")) {
    const std::string name(textOf(field(entry, ".name")));
    Kernel& kernel = kernels_[name];
    kernel.name = name;
    kernel.architecture = gpu.architecture;
    kernel.threads = numberAt(entry, ".max_flat_workgroup_size");
    for (const msgpack::object& argument : listAt(entry, ".args")) {
      const std::string_view kind = textOf(field(argument, ".value_kind"));
      if (kind.starts_with("hidden_"))
        stop(FaultKind::unsupported, "kernel {} needs the argument {}", name, kind);
      kernel.arguments.push_back({numberAt(argument, ".offset"), numberAt(argument, ".size")});
    }

    const uint64_t descriptorAt = findSymbol(image, textOf(field(entry, ".symbol"))).st_value;
    const auto descriptor = readAt<Descriptor>(loaded, descriptorAt);
    applyDescriptor(descriptor, kernel);

    const uint64_t entryAt = descriptorAt + descriptor.entryOffset;
    const std::span code(loaded + entryAt, findSymbol(image, name).st_size);
    kernel.codeAddress = segments_.address() + entryAt;
    kernel.sites.resize(code.size() / 4);
    kernel.disassemble = [code, context = disassemblerFor(gpu.target)](uint32_t pc) {
      return disassemble(context, code.subspan(pc));
    };
  }
}

}  // namespace gemmlt::sim
