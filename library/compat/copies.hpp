// Finds the copies of a real library. A drop-in does not link it, so preloading changes nothing that a
// program loads.
#pragma once

#include <atomic>
#include <cstdint>
#include <new>
#include <span>

#include "library/support/shared_library.hpp"

namespace gemmlt::compat {

// A real library's status, and its handle.
enum class Status : int { success = 0, notInitialized = 1 };
using RealHandle = struct OpaqueHandle*;

// A library that a drop-in stands in front of.
struct Interface {
  const char* prefix;                      // Of its functions' names.
  const char* taken;                       // After the prefix, a function that the drop-in exports too.
  const char* untaken;                     // And one that it does not, and that a tracer has no use for.
  std::span<const char* const> libraries;  // SONAMEs, newest first.
  // The start of the one copy whose functions dlsym has replaced by ours.
  mutable std::atomic<const void*> replaced = nullptr;
};

using Symbol = SharedLibrary::Symbol;
using Dlsym = void*(void* scope, const char* name) noexcept;
// The C library's, which no drop-in stands in front of.
Dlsym* plainDlsym();

// One copy of a real library; a process may have several.
struct Copy {
  // By its name after the prefix.
  Symbol operator[](const char* name) const;

  const Interface* interface;
  void* scope;  // For dlsym.
};

// A stretch of the program's code.
struct Code {
  static Code around(const void* address);
  bool holds(const void* address) const { return reinterpret_cast<uintptr_t>(address) - begin < size; }

  uintptr_t begin;
  size_t size = 1;
  const char* file = nullptr;  // Null for generated code.
};

// The start of the file that holds the address.
const void* objectAt(const void* address);
bool isInDropIn(const void* address);
// It stays loaded, whatever the program closes.
void pinObjectAt(const void* address);
// Whether the code would find this symbol without the drop-in.
bool isBehindDropIn(const Code& code, const char* symbol);

// The copy that the code would have reached without us. If there is none, it warns.
std::optional<Copy> findCopy(const Interface& interface, const Code& code);

// The functions of that copy, for the code at `caller`. Null if there is none.
template <class Library>
const Library* libraryOf(const Interface& interface, const void* caller) try {
  struct Caller {
    Code code;
    Library library;
    const Caller* next;
  };
  // It only grows, and has no lock: the loader has its own, and may be calling us from a constructor.
  static constinit std::atomic<const Caller*> callers;
  for (const Caller* known = callers; known != nullptr; known = known->next) {
    if (known->code.holds(caller)) return &known->library;
  }
  const Code code = Code::around(caller);
  const std::optional<Copy> copy = findCopy(interface, code);
  if (!copy) return nullptr;
  auto* added = new Caller{code, Library{*copy}, callers};
  while (!callers.compare_exchange_weak(added->next, added)) {
  }
  return &added->library;
} catch (const std::bad_alloc&) {
  return nullptr;
}

// A function of the first of these libraries that the process has already loaded, or null.
Symbol findLoaded(std::span<const char* const> libraries, const char* name);

}  // namespace gemmlt::compat
