// Stands in for the real library. It computes nothing: it counts its matmuls in the handle, and they need no
// workspace. Like a real one, it fails on the descriptors and algos of another copy.
#include "clients/tests/drop_ins/real_library.hpp"

#include <cstring>

namespace {

constexpr int kInvalid = 7;
const char kThisCopy = 0;

int check(const auto*... objects) { return ((objects->maker == &kThisCopy) && ...) ? 0 : kInvalid; }

int create(Object** object) {
  *object = new Object{&kThisCopy, {}, {}};
  return 0;
}

int set(Object* object, int attribute, const void* buffer, size_t size) {
  uint64_t value = 0;
  std::memcpy(&value, buffer, size);
  if (value == kRefusedValue) return kInvalid;
  object->values.at(attribute % object->values.size()) = value;
  return check(object);
}

int destroy(Object* object) {
  const int status = check(object);
  delete object;
  return status;
}

}  // namespace

int LT(MatrixLayoutCreate)(Object** layout, int, uint64_t, uint64_t, int64_t) { return create(layout); }
int LT(MatrixLayoutSetAttribute)(Object* layout, int attribute, const void* buffer, size_t size) {
  return set(layout, attribute, buffer, size);
}
int LT(MatrixLayoutDestroy)(Object* layout) { return destroy(layout); }
int LT(MatmulDescCreate)(Object** desc, int, int) { return create(desc); }
int LT(MatmulDescSetAttribute)(Object* desc, int attribute, const void* buffer, size_t size) {
  return set(desc, attribute, buffer, size);
}
int LT(MatmulDescDestroy)(Object* desc) { return destroy(desc); }
int LT(MatmulPreferenceCreate)(Object** preference) {
  create(preference);
  (*preference)->values[3] = 7;  // Every reduction scheme.
  return 0;
}
int LT(MatmulPreferenceSetAttribute)(Object* preference, int attribute, const void* buffer, size_t size) {
  return set(preference, attribute, buffer, size);
}
int LT(MatmulPreferenceDestroy)(Object* preference) { return destroy(preference); }

int LT(MatmulDescInit_internal)(Object* desc, size_t, int, int) {
  *desc = {&kThisCopy, {}, {}};
  return 0;
}

int LT(MatmulPreferenceGetAttribute)(Object* preference, int attribute, void* buffer, size_t size,
                                     size_t* written) {
  std::memcpy(buffer, &preference->values.at(attribute), *written = size);
  return check(preference);
}

int LT(GetUniformSummationOrder)(Handle* handle, int32_t* value) {
  *value = handle->uniformSummationOrder;
  return 0;
}

int LT(MatmulAlgoCheck)(Handle*, Object* desc, Object* a, Object* b, Object* c, Object* d, const uint64_t*,
                        HeuristicResult* result) {
  result->workspaceSize = 0;
  return check(desc, a, b, c, d);
}

// An algo has one attribute, under any number.
int LT(MatmulAlgoConfigSetAttribute)(uint64_t* algo, int, const void* buffer, size_t size) {
  std::memcpy(&algo[1], buffer, size);
  return 0;
}

int LT(MatmulAlgoConfigGetAttribute)(const uint64_t* algo, int, void* buffer, size_t size, size_t* written) {
  std::memcpy(buffer, &algo[1], *written = size);
  return 0;
}

int LT(MatmulAlgoGetHeuristic)(Handle*, Object* desc, Object* a, Object* b, Object* c, Object* d,
                               Object* preference, int requested, HeuristicResult* results, int* count) {
  // The search mode stands for whatever makes a heuristic choose another kernel.
  for (*count = 0; *count < requested; ++*count)
    results[*count] = {{reinterpret_cast<uintptr_t>(&kThisCopy), preference->values[0]}, 0, {}};
  return check(desc, a, b, c, d, preference);
}

int LT(Matmul)(Handle* handle, Object* desc, const void*, const void*, Object* a, const void*, Object* b,
               const void*, const void*, Object* c, void*, Object* d, const uint64_t* algo, void*, size_t,
               void*) {
  ++handle->matmuls;
  return algo == nullptr || *algo == reinterpret_cast<uintptr_t>(&kThisCopy) ? check(desc, a, b, c, d)
                                                                             : kInvalid;
}

int hipblaslt_ext::copyMatmul(hipblasLtMatmulDescOpaque_t* source, hipblasLtMatmulDescOpaque_t* target) {
  std::memcpy(target, source, sizeof(Object));
  return 0;
}

int hipblaslt_ext::matmulIsAlgoSupported(void*, hipblasLtMatmulDescOpaque_t*, const void*,
                                         hipblasLtMatrixLayoutOpaque_t*, hipblasLtMatrixLayoutOpaque_t*,
                                         const void*, hipblasLtMatrixLayoutOpaque_t*,
                                         hipblasLtMatrixLayoutOpaque_t*, _hipblasLtMatmulAlgo_t&,
                                         size_t& workspaceBytes) {
  workspaceBytes = 0;
  return 0;
}
