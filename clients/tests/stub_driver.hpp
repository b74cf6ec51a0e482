// What the tests ask of the stub libcuda, which checks calls and runs no kernel.
#pragma once

#include "clients/tests/testbed.hpp"
#include "library/support/shared_library.hpp"

namespace gemmlt::test {

inline SharedLibrary stubDriver() { return SharedLibrary::open({"libcuda.so.1"}).value(); }

inline bool onStubDriver() {
  return runtime().backend() == GEMMLT_BACKEND_CUDA && stubDriver().has("gemmltStubFailCall");
}

// So far, of one entry point or of all.
inline uint64_t launches(const char* kernel = nullptr) {
  uint64_t (*count)(const char*) = stubDriver()["gemmltStubLaunches"];
  return count(kernel);
}

inline uint64_t launches(const Kernel& kernel) {
  uint64_t count = launches(kernel.name.c_str());
  for (const CompactEntry& entry : kernel.compactEntries) count += launches(entry.name.c_str());
  return count;
}

}  // namespace gemmlt::test
