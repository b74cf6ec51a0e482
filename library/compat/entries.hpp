// The ways into a drop-in, and on to the real library. Each function is exported for a program that links it,
// and listed for one that takes it from a real library with dlsym.
#pragma once

#include <gemmlt/gemmlt.h>

#include <utility>

#include "library/compat/copies.hpp"

namespace gemmlt::compat {

// While the real library runs a call that we gave it. What it calls meanwhile is part of that call.
inline constinit thread_local bool insideRealLibrary = false;

// The function may be missing.
template <class... Parameters, class... Args>
Status callReal(Status (*function)(Parameters...), Args&&... arguments) {
  if (function == nullptr) return Status::notInitialized;
  const bool was = std::exchange(insideRealLibrary, true);
  const Status status = function(arguments...);
  insideRealLibrary = was;
  return status;
}

// A caller that used dlsym says nothing of the copy that it wants, so an address in that copy stands for it.
inline constinit thread_local const void* standInCaller = nullptr;

inline const void* callerOr(const void* returnAddress) {
  const void* standIn = std::exchange(standInCaller, nullptr);
  return standIn != nullptr ? standIn : returnAddress;
}

// What dlsym gives in place of a real function.
template <auto kOurs>
struct Replacement;

template <class... Parameters, Status (*kOurs)(Parameters...)>
struct Replacement<kOurs> {
  static void* of(void* function) {
    real = reinterpret_cast<decltype(kOurs)>(function);
    return reinterpret_cast<void*>(&call);
  }

  static Status call(Parameters... arguments) {
    // What we took for the real library was a stub, which has opened the real one.
    if (insideRealLibrary) return real.load()(arguments...);
    standInCaller = reinterpret_cast<const void*>(real.load());
    return kOurs(arguments...);
  }

  static inline constinit std::atomic<decltype(kOurs)> real = nullptr;
};

struct Entry {
  const char* symbol;
  const Interface* interface;
  void* (*replacementOf)(void* real);
};

// The linker gathers them, because a constructor of the program's may call dlsym before any of ours has run.
extern const Entry kFirstEntry[] asm("__start_gemmlt_entries") __attribute__((visibility("hidden")));
extern const Entry kPastEntries[] asm("__stop_gemmlt_entries") __attribute__((visibility("hidden")));
inline std::span<const Entry> entries() { return {kFirstEntry, kPastEntries}; }

}  // namespace gemmlt::compat

// Each function reads it once, before anything else.
#define GEMMLT_CALLER callerOr(__builtin_return_address(0))

// Begins the definition of a function, which has these parameters, and lists it as `function`Entry.
#define GEMMLT_INTERCEPT_AS(interface, function, symbol, ...)                                          \
  extern "C" GEMMLT_API Status function(__VA_ARGS__) asm(symbol);                                      \
  __attribute__((section("gemmlt_entries"), used, retain,                                              \
                 aligned(alignof(Entry)))) constexpr Entry function##Entry{symbol, &(interface),       \
                                                                           Replacement<function>::of}; \
  Status function(__VA_ARGS__)
#define GEMMLT_INTERCEPT(interface, function, ...) \
  GEMMLT_INTERCEPT_AS(interface, function, #function, __VA_ARGS__)
