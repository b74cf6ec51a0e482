/* Quantises two matrices to MXFP4, multiplies them and checks the product. Each block of 32 values along K
 * shares a power-of-two scale. gfx950 and the host have MX solutions. */
#include "sample.h"

enum { OUTPUTS = 20, TOKENS = 6, INPUTS = 128, BLOCK = 32 };

/* Two E2M1 codes go in a byte, the even one in the low half. Leaves in `values` what the codes stand for. */
static void quantise(float* values, uint8_t* codes, uint8_t* scales, int count) {
  static const float magnitudes[8] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6};
  memset(codes, 0, count / 2);
  for (int first = 0; first < count; first += BLOCK) {
    /* The scale brings the block's largest magnitude to between 4 and 8. A byte e means 2^(e - 127). */
    float largest = 0x1p-125F;
    for (int i = first; i < first + BLOCK; ++i) largest = fmaxf(largest, fabsf(values[i]));
    const int exponent = ilogbf(largest) - 2;
    scales[first / BLOCK] = (uint8_t)(exponent + 127);

    for (int i = first; i < first + BLOCK; ++i) {
      const float scaled = ldexpf(fabsf(values[i]), -exponent);
      int code = 0;
      while (code < 7 && scaled > (magnitudes[code] + magnitudes[code + 1]) / 2) ++code;
      codes[i / 2] |= (code | (values[i] < 0 ? 8 : 0)) << i % 2 * 4;
      values[i] = copysignf(ldexpf(magnitudes[code], exponent), values[i]);
    }
  }
}

int main(void) {
  float w[OUTPUTS][INPUTS], x[TOKENS][INPUTS];
  fillRandom((float*)w, OUTPUTS * INPUTS);
  fillRandom((float*)x, TOKENS * INPUTS);
  const double unquantised = dot(w[0], x[0], INPUTS);

  uint8_t weights[OUTPUTS * INPUTS / 2], weightScales[OUTPUTS * INPUTS / BLOCK];
  uint8_t tokens[TOKENS * INPUTS / 2], tokenScales[TOKENS * INPUTS / BLOCK];
  quantise((float*)w, weights, weightScales, OUTPUTS * INPUTS);
  quantise((float*)x, tokens, tokenScales, TOKENS * INPUTS);

  /* Sizes count elements, not bytes. */
  const Layer layer = createLayer(GEMMLT_R_4F_E2M1, GEMMLT_R_32F, OUTPUTS, TOKENS, INPUTS);
  setEnum(layer.desc, GEMMLT_MATMUL_DESC_A_SCALE_MODE, GEMMLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0);
  setEnum(layer.desc, GEMMLT_MATMUL_DESC_B_SCALE_MODE, GEMMLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0);
  setPointer(layer.desc, GEMMLT_MATMUL_DESC_A_SCALE_POINTER, weightScales);
  setPointer(layer.desc, GEMMLT_MATMUL_DESC_B_SCALE_POINTER, tokenScales);
  float y[TOKENS * OUTPUTS];
  runLayer(layer, weights, tokens, y);
  destroyLayer(layer);

  /* The quantised values have so few bits that the sums are exact. */
  for (int i = 0; i < TOKENS * OUTPUTS; ++i)
    checkNear("y", i, y[i], dot(w[i % OUTPUTS], x[i / OUTPUTS], INPUTS), 0);
  printf("y[0] = %g, and %g without quantisation\n", y[0], unquantised);
  return EXIT_SUCCESS;
}
