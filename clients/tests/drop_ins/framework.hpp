// A matmul as a framework hands it to hipBLASLt or cuBLASLt, in that library's numbers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace gemmlt::tests {

struct LtSetting {
  int attribute;
  int64_t value;
  size_t size = 4;
};

struct LtLayout {
  int type;
  uint64_t rows, columns;
  std::vector<LtSetting> settings = {};
};

// How the matmul descriptor comes about.
enum class Origin {
  created,
  ownStorage,   // cuBLASLt only.
  overwritten,  // Created, and then another is copied over it.
  ownStorageOverwritten
};

// What happens to the heuristic's algo before the matmul.
enum class AlgoUse {
  asOffered,
  leftOut,
  replaced,  // By one that the program has saved or made.
  kept,      // That of the call before, and the heuristic is not asked.
  checked,   // The real library is asked for its workspace.
  splitSet,  // cuBLASLt only, like the next. To the value that it had.
  splitRead
};

struct LtCall {
  int computeType, scaleType;
  std::vector<LtSetting> settings;
  std::array<LtLayout, 4> layouts;
  const void *alpha, *a, *b, *beta;
  void *d, *workspace;
  uint64_t workspaceLimit = 0;
  size_t workspaceBytes = 0;  // For the matmul, if that is more than its algo asks for.
  void* stream;
  Origin origin = Origin::created;
  void* storage = nullptr;  // For a descriptor in the caller's own. Null is the stack.
  std::vector<LtSetting> preferences = {};
  AlgoUse algoUse = AlgoUse::asOffered;
  bool uniformSummationOrder = false;  // Of hipBLASLt's handle.
  const void* c = nullptr;             // Null is D.
};

struct LtOutcome {
  int status;             // The first that was not success.
  int realMatmuls;        // That reached the framework's copy of the real library.
  size_t workspaceBytes;  // What the heuristic asked for.
};

extern "C" __attribute__((visibility("default"))) LtOutcome frameworkMatmul(const LtCall& call);

}  // namespace gemmlt::tests
