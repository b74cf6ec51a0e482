#include "library/compat/real_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <map>
#include <mutex>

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
void* scopeOf(const void* caller) {
  const char* file = objectAt(caller).dli_fname;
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

const RealLibrary* search(const void* caller) {
  void* scope = scopeOf(caller);
  if (scope == nullptr) {
    log::warnOnce(fmt::format("{} was called, but is not installed", kVendor.prefix));
    return nullptr;
  }
  // Outside the lock, as the loader has its own and may be calling us from a constructor.
  const RealLibrary found{scope};
  const Dl_info object = objectAt(reinterpret_cast<void*>(found.matmul));
  dlopen(object.dli_fname, kIfLoaded);
  dlerror();

  static std::mutex mutex;
  static auto* const kCopies = new std::map<void*, RealLibrary>;
  const std::scoped_lock lock(mutex);
  const auto [copy, isNew] = kCopies->emplace(object.dli_fbase, found);
  if (isNew) log::write(log::kInfo, kVendor.prefix, "the real library is {}", object.dli_fname);
  return &copy->second;
}

}  // namespace

RealLibrary::Symbol RealLibrary::operator[](const char* name) const { return {symbolIn(scope, name)}; }

const RealLibrary* realLibraryOf(const void* caller) {
  struct Site {
    const void* caller;
    const RealLibrary* library;
  };
  // Without a destructor, as a program may multiply from its own.
  thread_local std::array<Site, 256> sites;
  thread_local size_t seen = 0;
  for (const Site& site : std::span(sites).first(std::min(seen, sites.size()))) {
    if (site.caller == caller) return site.library;
  }
  const RealLibrary* library = search(caller);
  if (library != nullptr) sites[seen++ % sites.size()] = {caller, library};
  return library;
}

RealLibrary::Symbol findLoaded(std::span<const char* const> libraries, const char* name) {
  for (const char* file : libraries) {
    if (void* library = dlopen(file, kIfLoaded)) return {dlsym(library, name)};
  }
  return {nullptr};
}

}  // namespace gemmlt::compat
