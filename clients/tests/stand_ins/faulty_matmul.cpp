// Preloaded over the host back end, this spoils element 5 of an f32 result, or else the first f32 behind the
// pointer attribute whose number is in SPOILT_ATTRIBUTE.
#include <dlfcn.h>
#include <gemmlt/gemmlt.h>

#include <cstdlib>

gemmltStatus_t gemmltMatmul(gemmltHandle_t handle, gemmltMatmulDesc_t desc, const void* alpha, const void* a,
                            gemmltMatrixLayout_t aLayout, const void* b, gemmltMatrixLayout_t bLayout,
                            const void* beta, const void* c, gemmltMatrixLayout_t cLayout, void* d,
                            gemmltMatrixLayout_t dLayout, const gemmltMatmulAlgo_t* algo, void* workspace,
                            size_t workspaceSizeInBytes, void* stream) {
  const auto real = reinterpret_cast<decltype(&gemmltMatmul)>(dlsym(RTLD_NEXT, "gemmltMatmul"));
  const gemmltStatus_t status = real(handle, desc, alpha, a, aLayout, b, bLayout, beta, c, cLayout, d,
                                     dLayout, algo, workspace, workspaceSizeInBytes, stream);
  float* spoilt = static_cast<float*>(d) + 5;
  if (const char* number = std::getenv("SPOILT_ATTRIBUTE")) {
    const auto attribute = static_cast<gemmltMatmulDescAttributes_t>(std::strtol(number, nullptr, 10));
    gemmltMatmulDescGetAttribute(desc, attribute, static_cast<void*>(&spoilt), sizeof spoilt, nullptr);
  }
  *spoilt += 0.01F;
  return status;
}
