/* D = relu(A * B + bias) in f32, with every call written out. It runs on the host back end, whose matrices
 * are ordinary memory. For a GPU, call gemmltCreate, and pass device pointers and a stream. */
#include <gemmlt/gemmlt.h>
#include <stdio.h>
#include <stdlib.h>

enum { M = 2, N = 2, K = 3 };

static void check(gemmltStatus_t status) {
  if (status == GEMMLT_STATUS_SUCCESS) return;
  fprintf(stderr, "%s: %s\n", gemmltGetStatusName(status), gemmltGetLastError());
  exit(EXIT_FAILURE);
}

int main(void) {
  /* Column by column. */
  const float a[M * K] = {1, 4, 2, 5, 3, 6};
  const float b[K * N] = {1, 0, 2, -1, -1, 0};
  const float bias[M] = {10, 1};
  const float alpha = 1;
  const float beta = 0;
  float d[M * N];

  gemmltHandle_t handle;
  check(gemmltCreateOn(&handle, GEMMLT_BACKEND_HOST));

  gemmltMatrixLayout_t aLayout, bLayout, dLayout;
  check(gemmltMatrixLayoutCreate(&aLayout, GEMMLT_R_32F, M, K, M));
  check(gemmltMatrixLayoutCreate(&bLayout, GEMMLT_R_32F, K, N, K));
  check(gemmltMatrixLayoutCreate(&dLayout, GEMMLT_R_32F, M, N, M));

  const gemmltEpilogue_t epilogue = GEMMLT_EPILOGUE_RELU_BIAS;
  const void* biasPointer = bias;
  gemmltMatmulDesc_t desc;
  check(gemmltMatmulDescCreate(&desc, GEMMLT_COMPUTE_32F, GEMMLT_R_32F));
  check(gemmltMatmulDescSetAttribute(desc, GEMMLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue));
  check(gemmltMatmulDescSetAttribute(desc, GEMMLT_MATMUL_DESC_BIAS_POINTER, (const void*)&biasPointer,
                                     sizeof biasPointer));

  /* The preference allows no workspace until GEMMLT_MATMUL_PREF_MAX_WORKSPACE_BYTES is set. */
  gemmltMatmulPreference_t preference;
  gemmltMatmulHeuristicResult_t best;
  int found;
  check(gemmltMatmulPreferenceCreate(&preference));
  check(gemmltMatmulAlgoGetHeuristic(handle, desc, aLayout, bLayout, dLayout, dLayout, preference, 1, &best,
                                     &found));

  check(gemmltMatmul(handle, desc, &alpha, a, aLayout, b, bLayout, &beta, d, dLayout, d, dLayout, &best.algo,
                     NULL, 0, NULL));
  printf("D = [%g %g; %g %g]\n", d[0], d[2], d[1], d[3]);

  check(gemmltMatmulPreferenceDestroy(preference));
  check(gemmltMatmulDescDestroy(desc));
  check(gemmltMatrixLayoutDestroy(dLayout));
  check(gemmltMatrixLayoutDestroy(bLayout));
  check(gemmltMatrixLayoutDestroy(aLayout));
  check(gemmltDestroy(handle));
  return EXIT_SUCCESS;
}
