// The Lt calls that a drop-in takes. Each goes to the real library, but for a matmul that gemmlt can run.
#pragma once

#include "library/compat/engine.hpp"

namespace gemmlt::compat {

// Where a new descriptor goes. With `ownedBytes`, `*descriptor` is storage of the caller's.
struct Place {
  Descriptor* descriptor;
  std::optional<size_t> ownedBytes = {};
};

Status makeLayout(const void* caller, Place place, int type, uint64_t rows, uint64_t columns, int64_t ld);
Status makeDesc(const void* caller, Place place, int computeType, int scaleType);
// The copy that made the descriptor, else the caller's.
const RealLibrary* realLibraryOf(const void* caller, Descriptor descriptor);

// In a heuristic's result.
inline size_t& workspaceIn(std::byte* result) {
  return *reinterpret_cast<size_t*>(result + kVendor.algoBytes);
}
// For a call that has told the program what workspace an algo needs.
Status noteWorkspace(RealAlgo algo, const Descriptors& descriptors, size_t bytes);

// Drops the descriptor's note. Gives the copy that made it, else the caller's.
const RealLibrary* forget(const void* caller, Descriptor descriptor);

}  // namespace gemmlt::compat
