// Finds the real library. A drop-in does not link it, so preloading changes nothing that a program loads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "library/support/shared_library.hpp"

namespace gemmlt::compat {

// The real library's status, and its objects.
enum class Status : int { success = 0, notInitialized = 1 };
using Descriptor = struct OpaqueDescriptor*;
using RealHandle = struct OpaqueHandle*;
using RealAlgo = const struct OpaqueAlgo*;
using RealPreference = struct OpaquePreference*;

// The functions of one copy of the real library.
struct RealLibrary {
  using Set = Status(Descriptor, int attribute, const void* buffer, size_t size);
  using Destroy = Status(Descriptor);

  using Symbol = SharedLibrary::Symbol;
  // By its name after the vendor's prefix.
  Symbol operator[](const char* name) const;

  void* scope;  // For dlsym.
  Status (*layoutCreate)(Descriptor*, int type, uint64_t rows, uint64_t columns,
                         int64_t ld) = (*this)["MatrixLayoutCreate"];
  Status (*layoutInit)(Descriptor, size_t size, int type, uint64_t rows, uint64_t columns,
                       int64_t ld) = (*this)["MatrixLayoutInit_internal"];
  Set* layoutSet = (*this)["MatrixLayoutSetAttribute"];
  Destroy* layoutDestroy = (*this)["MatrixLayoutDestroy"];
  Status (*descCreate)(Descriptor*, int computeType, int scaleType) = (*this)["MatmulDescCreate"];
  Status (*descInit)(Descriptor, size_t size, int computeType,
                     int scaleType) = (*this)["MatmulDescInit_internal"];
  Set* descSet = (*this)["MatmulDescSetAttribute"];
  Destroy* descDestroy = (*this)["MatmulDescDestroy"];
  Status (*preferenceGet)(RealPreference, int attribute, void* buffer, size_t size,
                          size_t* written) = (*this)["MatmulPreferenceGetAttribute"];
  Status (*heuristic)(RealHandle, Descriptor desc, Descriptor a, Descriptor b, Descriptor c, Descriptor d,
                      RealPreference, int requested, std::byte* results,
                      int* count) = (*this)["MatmulAlgoGetHeuristic"];
  Status (*matmul)(RealHandle, Descriptor desc, const void* alpha, const void* a, Descriptor, const void* b,
                   Descriptor, const void* beta, const void* c, Descriptor, void* d, Descriptor, RealAlgo,
                   void* workspace, size_t workspaceBytes, void* stream) = (*this)["Matmul"];
  // cuBLASLt's.
  Status (*algoCheck)(RealHandle, Descriptor desc, Descriptor a, Descriptor b, Descriptor c, Descriptor d,
                      RealAlgo, std::byte* result) = (*this)["MatmulAlgoCheck"];
  Status (*algoSet)(RealAlgo, int attribute, const void* buffer,
                    size_t size) = (*this)["MatmulAlgoConfigSetAttribute"];
  Status (*algoGet)(RealAlgo, int attribute, void* buffer, size_t size,
                    size_t* written) = (*this)["MatmulAlgoConfigGetAttribute"];
  // hipBLASLt's, from 1.4.
  Status (*getUniformSummationOrder)(RealHandle, int32_t*) = (*this)["GetUniformSummationOrder"];
};

// The copy that the code at `caller` would have reached without us; a process may have several. Null if none.
const RealLibrary* realLibraryOf(const void* caller);

// Calls a function of the real library, which may be missing.
template <class Function, class... Args>
Status forward(const RealLibrary* library, Function* RealLibrary::* function, Args... arguments) {
  return library != nullptr && library->*function != nullptr ? (library->*function)(arguments...)
                                                             : Status::notInitialized;
}

// A function of the first of these libraries that the process has already loaded, or null.
RealLibrary::Symbol findLoaded(std::span<const char* const> libraries, const char* name);

}  // namespace gemmlt::compat
