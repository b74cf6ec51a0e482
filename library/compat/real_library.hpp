// The functions of hipBLASLt or cuBLASLt that a drop-in calls.
#pragma once

#include <cstddef>

#include "library/compat/entries.hpp"

namespace gemmlt::compat {

using Descriptor = struct OpaqueDescriptor*;
using RealAlgo = const struct OpaqueAlgo*;
using RealPreference = struct OpaquePreference*;

extern const Interface kLt;

struct RealLibrary {
  using Set = Status(Descriptor, int attribute, const void* buffer, size_t size);
  using Destroy = Status(Descriptor);

  Copy copy;
  Status (*layoutCreate)(Descriptor*, int type, uint64_t rows, uint64_t columns,
                         int64_t ld) = copy["MatrixLayoutCreate"];
  Status (*layoutInit)(Descriptor, size_t size, int type, uint64_t rows, uint64_t columns,
                       int64_t ld) = copy["MatrixLayoutInit_internal"];
  Set* layoutSet = copy["MatrixLayoutSetAttribute"];
  Destroy* layoutDestroy = copy["MatrixLayoutDestroy"];
  Status (*descCreate)(Descriptor*, int computeType, int scaleType) = copy["MatmulDescCreate"];
  Status (*descInit)(Descriptor, size_t size, int computeType,
                     int scaleType) = copy["MatmulDescInit_internal"];
  Set* descSet = copy["MatmulDescSetAttribute"];
  Destroy* descDestroy = copy["MatmulDescDestroy"];
  Status (*preferenceGet)(RealPreference, int attribute, void* buffer, size_t size,
                          size_t* written) = copy["MatmulPreferenceGetAttribute"];
  Status (*heuristic)(RealHandle, Descriptor desc, Descriptor a, Descriptor b, Descriptor c, Descriptor d,
                      RealPreference, int requested, std::byte* results,
                      int* count) = copy["MatmulAlgoGetHeuristic"];
  Status (*matmul)(RealHandle, Descriptor desc, const void* alpha, const void* a, Descriptor, const void* b,
                   Descriptor, const void* beta, const void* c, Descriptor, void* d, Descriptor, RealAlgo,
                   void* workspace, size_t workspaceBytes, void* stream) = copy["Matmul"];
  // cuBLASLt's.
  Status (*algoCheck)(RealHandle, Descriptor desc, Descriptor a, Descriptor b, Descriptor c, Descriptor d,
                      RealAlgo, std::byte* result) = copy["MatmulAlgoCheck"];
  Status (*algoSet)(RealAlgo, int attribute, const void* buffer,
                    size_t size) = copy["MatmulAlgoConfigSetAttribute"];
  Status (*algoGet)(RealAlgo, int attribute, void* buffer, size_t size,
                    size_t* written) = copy["MatmulAlgoConfigGetAttribute"];
  // hipBLASLt's, from 1.4.
  Status (*getUniformSummationOrder)(RealHandle, int32_t*) = copy["GetUniformSummationOrder"];
};

// The copy that the code at `caller` would have reached without us. Null if none.
inline const RealLibrary* realLibraryOf(const void* caller) { return libraryOf<RealLibrary>(kLt, caller); }

template <class Function, class... Args>
Status forward(const RealLibrary* library, Function* RealLibrary::* function, Args... arguments) {
  return callReal(library != nullptr ? library->*function : nullptr, arguments...);
}

}  // namespace gemmlt::compat
