// Stands in for the real library. It computes nothing: a handle is an int, in which it counts its matmuls.
// Like a real one, it fails on the descriptors and algos of another copy.
#include "clients/tests/drop_ins/real_library.hpp"

#include <cstring>

namespace {

constexpr int kInvalid = 7;
const char kThisCopy = 0;

int check(const auto*... objects) { return ((objects->maker == &kThisCopy) && ...) ? 0 : kInvalid; }

int create(Object** object) {
  *object = new Object{&kThisCopy, 0, {}};
  return 0;
}

int set(Object* object, const void* buffer, size_t size) {
  uint64_t value = 0;
  std::memcpy(&value, buffer, size);
  if (value == kRefusedValue) return kInvalid;
  object->latestValue = value;
  return check(object);
}

int destroy(Object* object) {
  const int status = check(object);
  delete object;
  return status;
}

}  // namespace

int LT(MatrixLayoutCreate)(Object** layout, int, uint64_t, uint64_t, int64_t) { return create(layout); }
int LT(MatrixLayoutSetAttribute)(Object* layout, int, const void* buffer, size_t size) {
  return set(layout, buffer, size);
}
int LT(MatrixLayoutDestroy)(Object* layout) { return destroy(layout); }
int LT(MatmulDescCreate)(Object** desc, int, int) { return create(desc); }
int LT(MatmulDescSetAttribute)(Object* desc, int, const void* buffer, size_t size) {
  return set(desc, buffer, size);
}
int LT(MatmulDescDestroy)(Object* desc) { return destroy(desc); }
int LT(MatmulPreferenceCreate)(Object** preference) { return create(preference); }
int LT(MatmulPreferenceSetAttribute)(Object* preference, int, const void* buffer, size_t size) {
  return set(preference, buffer, size);
}
int LT(MatmulPreferenceDestroy)(Object* preference) { return destroy(preference); }

int LT(MatmulDescInit_internal)(Object* desc, size_t, int, int) {
  *desc = {&kThisCopy, 0, {}};
  return 0;
}

int LT(MatmulPreferenceGetAttribute)(Object* preference, int, void* buffer, size_t size, size_t* written) {
  std::memcpy(buffer, &preference->latestValue, *written = size);
  return check(preference);
}

int LT(MatmulAlgoGetHeuristic)(void*, Object* desc, Object* a, Object* b, Object* c, Object* d,
                               Object* preference, int requested, HeuristicResult* results, int* count) {
  for (*count = 0; *count < requested; ++*count)
    results[*count] = {{reinterpret_cast<uintptr_t>(&kThisCopy)}, 0, {}};
  return check(desc, a, b, c, d, preference);
}

int LT(Matmul)(void* handle, Object* desc, const void*, const void*, Object* a, const void*, Object* b,
               const void*, const void*, Object* c, void*, Object* d, const uint64_t* algo, void*, size_t,
               void*) {
  ++*static_cast<int*>(handle);
  return *algo == reinterpret_cast<uintptr_t>(&kThisCopy) ? check(desc, a, b, c, d) : kInvalid;
}

int hipblaslt_ext::copyMatmul(hipblasLtMatmulDescOpaque_t* source, hipblasLtMatmulDescOpaque_t* target) {
  std::memcpy(target, source, sizeof(Object));
  return 0;
}
