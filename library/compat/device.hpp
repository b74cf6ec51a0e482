// What a drop-in needs of its GPU runtime, and knows of gemmlt's speed on that vendor's devices.
#pragma once

#include <gemmlt/gemmlt.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "library/compat/translation.hpp"

namespace gemmlt::compat {

extern const gemmltBackend_t kBackend;

// Identifies the calling thread's device or context. Nothing if it has none in the runtime that gemmlt uses.
std::optional<uint64_t> currentDevice();
inline constexpr const char* kNoDevice = "the thread has no device in a runtime that gemmlt knows";

// Identifies a stream of that device, whose work runs in the order of the calls. Nothing during a capture.
std::optional<uint64_t> eagerStream(Stream stream);

// Each gives whether it succeeded, and a failure leaves no error for the program to find.
struct MemoryCalls {
  bool (*exchangeCaptureMode)(int* mode);
  bool (*allocate)(std::byte** memory, size_t bytes);
  bool (*free)(std::byte* memory);
};
extern const MemoryCalls kMemoryCalls;

// For a kind of problem that the real library runs faster, as far as anything has been measured.
Objection knownLoss(const Translation& call);

}  // namespace gemmlt::compat
