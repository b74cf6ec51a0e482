#include "library/compat/copies.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include "library/log/log.hpp"

namespace gemmlt::compat {
namespace {

constexpr int kIfLoaded = RTLD_LAZY | RTLD_NOLOAD;

Dl_info describe(const void* address) {
  Dl_info object{};
  dladdr(address, &object);
  return object;
}

bool reaches(void* scope, const char* symbol) {
  const void* address = scope == nullptr ? nullptr : plainDlsym()(scope, symbol);
  return address != nullptr && !isInDropIn(address);
}

// The code's own dependencies come first: RTLD_NEXT does not see a Python wheel's copy, which is in local
// scope, and knows nothing of the symbol version that the code wants. What is opened stays open.
void* linkedScope(const Code& code, const char* symbol) {
  for (void* scope : {code.file == nullptr ? nullptr : dlopen(code.file, kIfLoaded), RTLD_NEXT}) {
    if (reaches(scope, symbol)) return scope;
  }
  return nullptr;
}

void* scopeOf(const Interface& interface, const Code& code) {
  const std::string symbol = fmt::format("{}{}", interface.prefix, interface.taken);
  if (void* scope = linkedScope(code, symbol.c_str())) return scope;
  // The code was handed our function by other code.
  for (const int mode : {kIfLoaded, RTLD_LAZY}) {
    for (const char* name : interface.libraries) {
      if (void* scope = dlopen(name, mode); reaches(scope, symbol.c_str())) return scope;
    }
  }
  return nullptr;
}

}  // namespace

// A sanitizer's runtime calls dlsym as it starts, before instrumented code can run.
__attribute__((no_sanitize("address", "thread", "undefined"))) Dlsym* plainDlsym() {
  static void* known = nullptr;
  void* found = __atomic_load_n(&known, __ATOMIC_RELAXED);
  // Only a version tells it from ours. The last two are those of x86-64 and Arm before glibc 2.34.
  if (found == nullptr) found = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
  if (found == nullptr) found = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
  if (found == nullptr) found = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.17");
  __atomic_store_n(&known, found, __ATOMIC_RELAXED);
  return reinterpret_cast<Dlsym*>(found);
}

Symbol Copy::operator[](const char* name) const {
  void* address = plainDlsym()(scope, fmt::format("{}{}", interface->prefix, name).c_str());
  dlerror();  // A function that this release lacks is no error of the program's.
  return {address};
}

Code Code::around(const void* address) {
  Code code{reinterpret_cast<uintptr_t>(address)};
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* data) {
        Code& wanted = *static_cast<Code*>(data);
        for (const auto& header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          const Code segment{object->dlpi_addr + header.p_vaddr, header.p_memsz, object->dlpi_name};
          if (header.p_type != PT_LOAD || !segment.holds(reinterpret_cast<void*>(wanted.begin))) continue;
          wanted = segment;
          return 1;
        }
        return 0;
      },
      &code);
  return code;
}

const void* objectAt(const void* address) { return describe(address).dli_fbase; }

bool isInDropIn(const void* address) { return objectAt(address) == objectAt(&kIfLoaded); }

void pinObjectAt(const void* address) { dlopen(describe(address).dli_fname, kIfLoaded); }

bool isBehindDropIn(const Code& code, const char* symbol) { return linkedScope(code, symbol) != nullptr; }

std::optional<Copy> findCopy(const Interface& interface, const Code& code) {
  const Copy copy{&interface, scopeOf(interface, code)};
  if (copy.scope == nullptr) {
    log::warnOnce(fmt::format("{} was called, but is not installed", interface.libraries.front()));
    return std::nullopt;
  }
  const void* function = copy[interface.taken].address;
  pinObjectAt(function);
  dlerror();
  log::write(log::kInfo, interface.prefix, "the real library is {}, for calls from {}",
             describe(function).dli_fname,
             code.file != nullptr && *code.file != 0 ? code.file : "the program");
  return copy;
}

Symbol findLoaded(std::span<const char* const> libraries, const char* name) {
  for (const char* file : libraries) {
    if (void* library = dlopen(file, kIfLoaded)) return {dlsym(library, name)};
  }
  return {nullptr};
}

}  // namespace gemmlt::compat
