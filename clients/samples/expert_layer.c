/* A mixture-of-experts layer as one grouped matmul: each expert multiplies its own weights by the tokens
 * routed to it. The counts and pointers are declared to be on the device, so on a GPU a routing kernel can
 * write them and one graph serves every routing. */
#include "sample.h"

enum { EXPERTS = 4, OUTPUTS = 24, TOKENS = 12, INPUTS = 32 };

int main(void) {
  float w[EXPERTS][OUTPUTS][INPUTS], x[TOKENS][INPUTS];
  fillRandom((float*)w, EXPERTS * OUTPUTS * INPUTS);
  fillRandom((float*)x, TOKENS * INPUTS);

  /* The layouts describe a typical expert, and give every size that has no array. */
  const Layer layer = createLayer(GEMMLT_R_16BF, GEMMLT_R_32F, OUTPUTS, TOKENS / EXPERTS, INPUTS);
  uint16_t weights[EXPERTS][OUTPUTS * INPUTS], tokens[TOKENS][INPUTS];
  convert(layer.handle, weights, GEMMLT_R_16BF, 1, w, GEMMLT_R_32F, EXPERTS * OUTPUTS * INPUTS);
  convert(layer.handle, tokens, GEMMLT_R_16BF, 1, x, GEMMLT_R_32F, TOKENS * INPUTS);

  /* The tokens are sorted by expert. An expert may have none. */
  const int64_t counts[EXPERTS] = {7, 0, 1, 4};
  float y[TOKENS][OUTPUTS];
  const void *a[EXPERTS], *b[EXPERTS];
  void* d[EXPERTS];
  for (int64_t expert = 0, first = 0; expert < EXPERTS; first += counts[expert++]) {
    a[expert] = weights[expert];
    b[expert] = tokens[first];
    d[expert] = y[first];
  }

  gemmltGroupedDesc_t groups;
  const gemmltArrayLocation_t location = GEMMLT_ARRAYS_ON_DEVICE;
  const int64_t* n = counts;
  check(gemmltGroupedDescCreate(&groups, EXPERTS));
  check(
      gemmltGroupedDescSetAttribute(groups, GEMMLT_GROUPED_DESC_ARRAY_LOCATION, &location, sizeof location));
  check(gemmltGroupedDescSetAttribute(groups, GEMMLT_GROUPED_DESC_N_ARRAY, (const void*)&n, sizeof n));

  /* On a GPU, the table of groups needs a workspace. */
  static char workspace[1 << 16];
  const float alpha = 1;
  const float beta = 0;
  check(gemmltGroupedMatmul(layer.handle, groups, layer.desc, &alpha, a, layer.weights, b, layer.tokens,
                            &beta, NULL, layer.result, d, layer.result, NULL, workspace, sizeof workspace,
                            NULL));
  check(gemmltGroupedDescDestroy(groups));
  destroyLayer(layer);

  for (int expert = 0, token = 0; expert < EXPERTS; ++expert) {
    for (int64_t left = counts[expert]; left > 0; --left, ++token) {
      for (int i = 0; i < OUTPUTS; ++i)
        checkNear("y", token * OUTPUTS + i, y[token][i], dot(w[expert][i], x[token], INPUTS), 0);
    }
  }
  printf("%d tokens went through %d experts\n", TOKENS, EXPERTS);
  return EXIT_SUCCESS;
}
