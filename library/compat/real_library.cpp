#include "library/compat/real_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <atomic>
#include <new>

#include "library/compat/vendor.hpp"
#include "library/log/log.hpp"

namespace gemmlt::compat {
namespace {

constexpr int kIfLoaded = RTLD_LAZY | RTLD_NOLOAD;

Dl_info objectAt(const void* address) {
  Dl_info object{};
  dladdr(address, &object);
  return object;
}

void* symbolIn(void* scope, const char* name) {
  return dlsym(scope, fmt::format("{}{}", kVendor.prefix, name).c_str());
}

bool reachesRealLibrary(void* scope) {
  const void* matmul = scope == nullptr ? nullptr : symbolIn(scope, "Matmul");
  return matmul != nullptr && objectAt(matmul).dli_fbase != objectAt(&kVendor).dli_fbase;
}

// The caller's own dependencies come first: RTLD_NEXT does not see a Python wheel's copy, which is in local
// scope, and knows nothing of the symbol version that the caller wants. What is opened stays open.
void* scopeOf(const char* file) {
  for (void* scope : {file == nullptr ? nullptr : dlopen(file, kIfLoaded), RTLD_NEXT}) {
    if (reachesRealLibrary(scope)) return scope;
  }
  // The caller took our function from dlsym.
  for (const int mode : {kIfLoaded, RTLD_LAZY}) {
    for (const char* name : kVendor.libraries) {
      if (void* scope = dlopen(name, mode); reachesRealLibrary(scope)) return scope;
    }
  }
  return nullptr;
}

// A stretch of the program's code.
struct Code {
  uintptr_t begin;
  size_t size = 1;
  const char* file = nullptr;  // Null for generated code.

  bool holds(uintptr_t address) const { return address - begin < size; }
};

Code codeAround(uintptr_t address) {
  Code code{address};
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* data) {
        Code& wanted = *static_cast<Code*>(data);
        for (const auto& header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          const Code segment{object->dlpi_addr + header.p_vaddr, header.p_memsz, object->dlpi_name};
          if (header.p_type != PT_LOAD || !segment.holds(wanted.begin)) continue;
          wanted = segment;
          return 1;
        }
        return 0;
      },
      &code);
  return code;
}

struct Caller {
  Code code;
  RealLibrary library;
  const Caller* next;
};

// It only grows, and has no lock: the loader has its own, and may be calling us from a constructor.
std::atomic<const Caller*> callers;

const RealLibrary* addCaller(uintptr_t address) {
  const Code code = codeAround(address);
  void* scope = scopeOf(code.file);
  if (scope == nullptr) {
    log::warnOnce(fmt::format("{} was called, but is not installed", kVendor.prefix));
    return nullptr;
  }
  auto* caller = new Caller{code, {scope}, callers};
  const char* file = objectAt(reinterpret_cast<void*>(caller->library.matmul)).dli_fname;
  dlopen(file, kIfLoaded);
  dlerror();
  log::write(log::kInfo, kVendor.prefix, "the real library is {}, for calls from {}", file,
             code.file != nullptr && *code.file != 0 ? code.file : "the program");
  while (!callers.compare_exchange_weak(caller->next, caller)) {
  }
  return &caller->library;
}

}  // namespace

RealLibrary::Symbol RealLibrary::operator[](const char* name) const { return {symbolIn(scope, name)}; }

const RealLibrary* realLibraryOf(const void* caller) try {
  const auto address = reinterpret_cast<uintptr_t>(caller);
  for (const Caller* known = callers; known != nullptr; known = known->next) {
    if (known->code.holds(address)) return &known->library;
  }
  return addCaller(address);
} catch (const std::bad_alloc&) {
  return nullptr;
}

RealLibrary::Symbol findLoaded(std::span<const char* const> libraries, const char* name) {
  for (const char* file : libraries) {
    if (void* library = dlopen(file, kIfLoaded)) return {dlsym(library, name)};
  }
  return {nullptr};
}

}  // namespace gemmlt::compat
