/* An FP8 linear layer, with a scale for each row of the weights and one for all the tokens. It also gives the
 * largest magnitude of the result, from which the next layer's scale is made. gfx942 takes
 * GEMMLT_R_8F_E4M3_FNUZ instead, whose largest value is 240. */
#include "sample.h"

enum { OUTPUTS = 32, TOKENS = 10, INPUTS = 128 };

/* Stretches the values over the range of E4M3, and gives the scale that undoes that. Leaves in `values` what
 * the codes stand for. */
static float quantise(gemmltHandle_t handle, float* values, uint8_t* codes, int count) {
  float largest = 0;
  for (int i = 0; i < count; ++i) largest = fmaxf(largest, fabsf(values[i]));
  const float scale = largest / 448;
  convert(handle, codes, GEMMLT_R_8F_E4M3, 1 / scale, values, GEMMLT_R_32F, count);
  convert(handle, values, GEMMLT_R_32F, scale, codes, GEMMLT_R_8F_E4M3, count);
  return scale;
}

int main(void) {
  float w[OUTPUTS][INPUTS], x[TOKENS][INPUTS];
  fillRandom((float*)w, OUTPUTS * INPUTS);
  fillRandom((float*)x, TOKENS * INPUTS);

  const Layer layer = createLayer(GEMMLT_R_8F_E4M3, GEMMLT_R_32F, OUTPUTS, TOKENS, INPUTS);
  uint8_t weights[OUTPUTS][INPUTS], tokens[TOKENS * INPUTS];
  float weightScales[OUTPUTS];
  for (int row = 0; row < OUTPUTS; ++row)
    weightScales[row] = quantise(layer.handle, w[row], weights[row], INPUTS);
  const float tokenScale = quantise(layer.handle, (float*)x, tokens, TOKENS * INPUTS);

  float y[TOKENS * OUTPUTS], amax = 0;
  setEnum(layer.desc, GEMMLT_MATMUL_DESC_A_SCALE_MODE, GEMMLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
  setPointer(layer.desc, GEMMLT_MATMUL_DESC_A_SCALE_POINTER, weightScales);
  setPointer(layer.desc, GEMMLT_MATMUL_DESC_B_SCALE_POINTER, &tokenScale);
  setPointer(layer.desc, GEMMLT_MATMUL_DESC_AMAX_D_POINTER, &amax);
  runLayer(layer, weights, tokens, y);
  destroyLayer(layer);

  /* No term is larger than 1, and each addition rounds to 24 bits. */
  const double bound = 0x1p-24 * INPUTS * INPUTS;
  float largest = 0;
  for (int i = 0; i < TOKENS * OUTPUTS; ++i) {
    checkNear("y", i, y[i], dot(w[i % OUTPUTS], x[i / OUTPUTS], INPUTS), bound);
    largest = fmaxf(largest, fabsf(y[i]));
  }
  checkNear("amax", 0, amax, largest, 0);
  printf("y[0] = %g, amax = %g\n", y[0], amax);
  return EXIT_SUCCESS;
}
