#include "library/support/shared_library.hpp"

#include <dlfcn.h>

#include <string_view>

#include "library/support/error.hpp"

namespace gemmlt {

std::optional<SharedLibrary> SharedLibrary::open(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (void* handle = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD)) return SharedLibrary(handle, name);
  }
  for (const char* name : names) {
    if (void* handle = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return SharedLibrary(handle, name);
    // The loader names a file that it found by its path, and a missing dependency by that one's name.
    const std::string_view cause = dlerror();
    if (!cause.starts_with(fmt::format("{}: ", name))) {
      fail(GEMMLT_STATUS_NOT_INITIALIZED, "{} is installed but cannot be loaded: {}", name, cause);
    }
  }
  return std::nullopt;
}

bool SharedLibrary::has(const char* symbol) const { return dlsym(handle_, symbol) != nullptr; }

SharedLibrary::Symbol SharedLibrary::operator[](const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) fail(GEMMLT_STATUS_NOT_INITIALIZED, "{} is too old: it lacks {}", name_, symbol);
  return {address};
}

}  // namespace gemmlt
