// cuBLASLt as JAX has it: private stubs, which open the library by its name and take each function from that.
#include <dlfcn.h>

#include "clients/tests/drop_ins/real_classic.hpp"

namespace {

// No function has more arguments, and one with fewer ignores the rest.
#define WORDS(Type)                                                                                       \
  Type a, Type b, Type c, Type d, Type e, Type f, Type g, Type h, Type i, Type j, Type k, Type l, Type m, \
      Type n, Type o, Type p

auto* lookUp(const char* symbol) {
  static void* const kLibrary = dlopen(GEMMLT_OPENED, RTLD_LAZY);
  return reinterpret_cast<int (*)(WORDS(Word))>(dlsym(kLibrary, symbol));
}

}  // namespace

#define STUB(name)                                           \
  extern "C" int cublasLt##name(WORDS(Word)) {               \
    static auto* const kFunction = lookUp("cublasLt" #name); \
    return kFunction(WORDS());                               \
  }

// NOLINTBEGIN(readability-identifier-naming)
STUB(MatrixLayoutCreate)
STUB(MatrixLayoutSetAttribute)
STUB(MatrixLayoutDestroy)
STUB(MatmulDescCreate)
STUB(MatmulDescInit_internal)
STUB(MatmulDescSetAttribute)
STUB(MatmulDescDestroy)
STUB(MatmulPreferenceCreate)
STUB(MatmulPreferenceSetAttribute)
STUB(MatmulPreferenceDestroy)
STUB(MatmulAlgoCheck)
STUB(MatmulAlgoConfigSetAttribute)
STUB(MatmulAlgoConfigGetAttribute)
STUB(MatmulAlgoGetHeuristic)
STUB(Matmul)
// NOLINTEND(readability-identifier-naming)
