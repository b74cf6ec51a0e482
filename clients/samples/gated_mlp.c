/* An FP8 model's MLP in two matmuls. The first applies SwiGLU and quantises its result, with the scales that
 * the second reads. */
#include "sample.h"

enum { HIDDEN = 128, WIDTH = 256, TOKENS = 3, BLOCKS = WIDTH / 128 };

/* The weights are [outputs][inputs], with a scale for each 128 x 128 and no padding. */
static void setScales(Layer layer, int inputs, const float* ofWeights, const float* ofTokens) {
  const int64_t blocks = inputs / 128;
  setEnum(layer.desc, GEMMLT_MATMUL_DESC_A_SCALE_MODE, GEMMLT_MATMUL_MATRIX_SCALE_BLK128x128_32F);
  setPointer(layer.desc, GEMMLT_MATMUL_DESC_A_SCALE_POINTER, ofWeights);
  check(gemmltMatmulDescSetAttribute(layer.desc, GEMMLT_MATMUL_DESC_A_SCALE_LINE_STRIDE, &blocks,
                                     sizeof blocks));
  setEnum(layer.desc, GEMMLT_MATMUL_DESC_B_SCALE_MODE, GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F);
  setPointer(layer.desc, GEMMLT_MATMUL_DESC_B_SCALE_POINTER, ofTokens);
}

/* `values` become what their codes stand for. */
static void drawFp8(gemmltHandle_t handle, uint8_t* codes, float* values, int count) {
  fillRandom(values, count);
  convert(handle, codes, GEMMLT_R_8F_E4M3, 1, values, GEMMLT_R_32F, count);
  convert(handle, values, GEMMLT_R_32F, 1, codes, GEMMLT_R_8F_E4M3, count);
}

int main(void) {
  /* The first layer has the gate rows and then the up rows, and its result half as many. */
  Layer first = createLayer(GEMMLT_R_8F_E4M3, GEMMLT_R_8F_E4M3, 2 * WIDTH, TOKENS, HIDDEN);
  check(gemmltMatrixLayoutDestroy(first.result));
  first.result = packedLayout(GEMMLT_R_8F_E4M3, WIDTH, TOKENS);
  const Layer second = createLayer(GEMMLT_R_8F_E4M3, GEMMLT_R_32F, HIDDEN, TOKENS, WIDTH);

  static float gateUp[2 * WIDTH][HIDDEN], down[HIDDEN][WIDTH], x[TOKENS][HIDDEN];
  static uint8_t gateUpCodes[2 * WIDTH * HIDDEN], downCodes[HIDDEN * WIDTH], xCodes[TOKENS * HIDDEN];
  drawFp8(first.handle, gateUpCodes, (float*)gateUp, 2 * WIDTH * HIDDEN);
  drawFp8(first.handle, downCodes, (float*)down, HIDDEN * WIDTH);
  drawFp8(first.handle, xCodes, (float*)x, TOKENS * HIDDEN);
  const float ones[] = {1, 1, 1, 1};

  uint8_t between[TOKENS * WIDTH];
  float scales[BLOCKS * TOKENS], y[TOKENS * HIDDEN];
  setScales(first, HIDDEN, ones, ones);
  setEnum(first.desc, GEMMLT_MATMUL_DESC_EPILOGUE, GEMMLT_EPILOGUE_SWIGLU);
  setEnum(first.desc, GEMMLT_MATMUL_DESC_D_OUT_SCALE_MODE, GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F);
  setPointer(first.desc, GEMMLT_MATMUL_DESC_D_OUT_SCALE_POINTER, scales);
  runLayer(first, gateUpCodes, xCodes, between);

  setScales(second, WIDTH, ones, scales);
  runLayer(second, downCodes, between, y);
  destroyLayer(first);
  destroyLayer(second);

  /* E4M3 rounds each value between the layers by up to 1/16, and those errors add like a random walk. */
  for (int i = 0; i < TOKENS * HIDDEN; ++i) {
    double sum = 0;
    double squares = 0;
    for (int row = 0; row < WIDTH; ++row) {
      const double gate = dot(gateUp[row], x[i / HIDDEN], HIDDEN);
      const double term =
          gate / (1 + exp(-gate)) * dot(gateUp[WIDTH + row], x[i / HIDDEN], HIDDEN) * down[i % HIDDEN][row];
      sum += term;
      squares += term * term;
    }
    checkNear("y", i, y[i], sum, sqrt(squares) / 8);
  }
  printf("y[0] = %g\n", y[0]);
  return EXIT_SUCCESS;
}
