// The state behind the stub libcuda: one card that runs no kernel, but refuses a call that breaks a rule of
// the driver's documentation.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <list>
#include <map>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#define GEMMLT_STUB_API extern "C" __attribute__((visibility("default")))

// NOLINTBEGIN(readability-identifier-naming)
struct CUctx_st {};

// As its cubin declares it.
struct CUfunc_st {
  uint32_t mostThreads = 1024;
  uint32_t registers = 0;
  uint32_t parameterBytes = 0;
  uint64_t codeBytes = 0;
  uint64_t staticSharedBytes = 0;
  uint64_t mostDynamicSharedBytes = 48 << 10;
  bool mayHaveLargeClusters = false;
  uint64_t launches = 0;
};

struct CUmod_st {
  std::map<std::string, CUfunc_st> functions;
};

struct CUgraphNode_st {
  bool isKernel;
  bool startsEarly;
};

struct CUstream_st {
  uint64_t id = 0;
  bool capturing = false;
  bool spoiled = false;
  std::list<CUgraphNode_st> nodes;
  CUgraphNode lastNode = nullptr;
};
// NOLINTEND(readability-identifier-naming)

namespace gemmlt::stub {

struct Refusal {
  CUresult result;
  std::string rule;
};

template <class... Args>
void require(bool holds, fmt::format_string<const Args&...> rule, const Args&... arguments) {
  if (!holds) throw Refusal{CUDA_ERROR_INVALID_VALUE, fmt::format(rule, arguments...)};
}

struct Card {
  std::string_view key;
  const char* name;
  int capability;
  int units;
  int unitSharedKiB;
  int unitThreads;
  int clockKhz;
  int memoryClockKhz;
  int memoryBusBits;
  int l2MiB;

  bool hasClusters() const { return capability >= 90; }  // And dependent launch.
};

// The one that GEMMLT_STUB_CARD names, or else an H100.
const Card& card();

enum class Needs : uint8_t { nothing, init, context };

struct Driver {
  // Runs a call under the lock. A refusal is printed with its rule.
  static CUresult call(Needs needs, const std::function<void(Driver&)>& body);

  // Adds a node if the stream is being captured.
  void enqueue(CUstream stream, CUgraphNode_st node);
  CUstream_st& streamOf(CUstream stream);
  // For allocating, loading and waiting, which only a relaxed thread may do during a capture.
  void requireUnsafeCallAllowed();
  void requireAllocated(const char* what, CUdeviceptr address, uint64_t bytes) const;

  bool initialised = false;
  bool latestStartsEarly = false;
  CUctx_st primary;
  std::map<CUdeviceptr, size_t> allocations;
  std::list<CUmod_st> modules;
  std::list<CUstream_st> streams;
  CUstream_st nullStream;
  uint64_t streamsCreated = 0;
  static inline thread_local std::vector<CUcontext> contexts;
  static inline thread_local CUstreamCaptureMode captureMode = CU_STREAM_CAPTURE_MODE_GLOBAL;
};

}  // namespace gemmlt::stub
