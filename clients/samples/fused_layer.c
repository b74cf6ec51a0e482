/* A bf16 linear layer with its bias and GELU in one matmul. It also keeps the values before GELU, which the
 * backward pass hands to GEMMLT_EPILOGUE_DGELU. */
#include "sample.h"

enum { OUTPUTS = 48, TOKENS = 10, INPUTS = 64 };

int main(void) {
  float w[OUTPUTS][INPUTS], x[TOKENS][INPUTS], bias[OUTPUTS];
  fillRandom((float*)w, OUTPUTS * INPUTS);
  fillRandom((float*)x, TOKENS * INPUTS);
  fillRandom(bias, OUTPUTS);

  const Layer layer = createLayer(GEMMLT_R_16BF, GEMMLT_R_32F, OUTPUTS, TOKENS, INPUTS);
  uint16_t weights[OUTPUTS * INPUTS], tokens[TOKENS * INPUTS];
  convert(layer.handle, weights, GEMMLT_R_16BF, 1, w, GEMMLT_R_32F, OUTPUTS * INPUTS);
  convert(layer.handle, tokens, GEMMLT_R_16BF, 1, x, GEMMLT_R_32F, TOKENS * INPUTS);

  float beforeGelu[TOKENS * OUTPUTS], y[TOKENS * OUTPUTS];
  setEnum(layer.desc, GEMMLT_MATMUL_DESC_EPILOGUE, GEMMLT_EPILOGUE_GELU_AUX_BIAS);
  setPointer(layer.desc, GEMMLT_MATMUL_DESC_BIAS_POINTER, bias);
  setPointer(layer.desc, GEMMLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, beforeGelu);
  runLayer(layer, weights, tokens, y);
  destroyLayer(layer);

  for (int i = 0; i < TOKENS * OUTPUTS; ++i) {
    const double t = dot(w[i % OUTPUTS], x[i / OUTPUTS], INPUTS) + bias[i % OUTPUTS];
    checkNear("beforeGelu", i, beforeGelu[i], t, 0);
    checkNear("y", i, y[i], t / 2 * (1 + tanh(0.7978845608 * (t + 0.044715 * t * t * t))), 0x1p-20 * fabs(t));
  }
  printf("y[0] = GELU(%g) = %g\n", beforeGelu[0], y[0]);
  return EXIT_SUCCESS;
}
