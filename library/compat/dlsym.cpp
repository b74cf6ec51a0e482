// Gives our functions to a program that takes the real library's with dlsym. The loader answers RTLD_NEXT and
// RTLD_DEFAULT by the return address, so every other lookup leaves here by a jump; see CMakeLists.txt.
#include <dlfcn.h>
#include <gnu/lib-names.h>

#include <algorithm>
#include <cstring>

#include "library/compat/entries.hpp"

namespace gemmlt::compat {
namespace {

// That of another drop-in or of a tracer, else the C library's.
Dlsym* nextDlsym() {
  static constinit std::atomic<Dlsym*> next = nullptr;
  if (next == nullptr) next = reinterpret_cast<Dlsym*>(plainDlsym()(RTLD_NEXT, "dlsym"));
  return next;
}

const Entry* entryOf(const char* symbol) {
  const auto all = entries();
  const auto found =
      std::ranges::find_if(all, [&](const Entry& entry) { return std::strcmp(entry.symbol, symbol) == 0; });
  return found == all.end() ? nullptr : &*found;
}

// A copy's handles mean nothing to another, and a replacement leads to one copy, so later ones are left
// alone.
bool replacesFunctionsOf(const Interface& interface, void* scope, const void* function) try {
  const void* object = objectAt(function);
  if (objectAt(Copy{&interface, scope}[interface.untaken].address) != object) return false;
  const void* first = nullptr;
  if (!interface.replaced.compare_exchange_strong(first, object)) return first == object;
  pinObjectAt(function);
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

// Out of line, as its locals would turn the jump into a call.
__attribute__((noinline)) void* lookUp(const Entry& entry, void* scope, const void* caller) noexcept {
  void* function = plainDlsym()(scope, entry.symbol);
  if (function != nullptr && isInDropIn(function)) {
    // A program that asks whether it has the library must not be told so by our exports alone. Asking the C
    // library instead leaves the usual error.
    if (!isBehindDropIn(Code::around(caller), entry.symbol)) scope = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
  } else if (function != nullptr && replacesFunctionsOf(*entry.interface, scope, function)) {
    return entry.replacementOf(function);
  }
  return nextDlsym()(scope, entry.symbol);
}

}  // namespace
}  // namespace gemmlt::compat

extern "C" GEMMLT_API void* dlsym(void* scope, const char* symbol) noexcept {
  using namespace gemmlt::compat;
  const Entry* entry = scope == RTLD_NEXT ? nullptr : entryOf(symbol);
  return entry != nullptr ? lookUp(*entry, scope, __builtin_return_address(0)) : nextDlsym()(scope, symbol);
}
