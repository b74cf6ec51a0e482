// What the tests ask of gemmlt-sim beyond running kernels.
#pragma once

#include <cstdint>

#include "library/support/shared_library.hpp"

namespace gemmlt::test {

enum class HipError : int { none = 0, outOfMemory = 2, invalidDevice = 101, launchFailure = 719 };

inline SharedLibrary simulator() { return SharedLibrary::open({"libamdhip64.so.7"}).value(); }

// hipGetLastError, which clears it.
inline HipError takeLastError() {
  HipError (*take)() = simulator()["hipGetLastError"];
  return take();
}

using FailCall = uint64_t (*)(uint64_t nth, HipError);

// Runs `action` with its nth call of the runtime failing, and gives whether it made that many. CUDA numbers
// these errors as HIP does.
template <class Action>
bool withFailingCall(uint64_t nth, HipError error, const Action& action,
                     FailCall failCall = simulator()["gemmltSimFailCall"]) {
  failCall(nth, error);
  action();
  return failCall(0, error) == 0;
}

}  // namespace gemmlt::test
