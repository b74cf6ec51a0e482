// libhipblaslt.so.1 for tests of --compare: gemmlt under hipBLASLt's names.
#include <gemmlt/gemmlt.h>

#define FORWARD(name)                                                         \
  extern "C" decltype(&gemmlt##name) resolve##name() { return gemmlt##name; } \
  extern "C" GEMMLT_API decltype(gemmlt##name) hipblasLt##name __attribute__((ifunc("resolve" #name)));

FORWARD(Create)
FORWARD(Destroy)
FORWARD(GetVersion)
FORWARD(MatrixLayoutCreate)
FORWARD(MatrixLayoutSetAttribute)
FORWARD(MatrixLayoutDestroy)
FORWARD(MatmulDescCreate)
FORWARD(MatmulDescSetAttribute)
FORWARD(MatmulDescDestroy)
FORWARD(MatmulPreferenceCreate)
FORWARD(MatmulPreferenceSetAttribute)
FORWARD(MatmulPreferenceDestroy)
FORWARD(MatmulAlgoGetHeuristic)
FORWARD(Matmul)
