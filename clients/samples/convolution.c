/* A 2x2 filter with stride 2 over a 3x3 image that is padded below and on the right, with a bias and ReLU. */
#include "sample.h"

enum { SIDE = 3, FILTER_SIDE = 2 };

/* Exact for small integers. */
static uint16_t toBf16(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return (uint16_t)(bits >> 16);
}

static void setSize(gemmltConvolutionDesc_t desc, gemmltConvolutionDescAttribute_t attribute, int64_t value) {
  check(gemmltConvolutionDescSetAttribute(desc, attribute, &value, sizeof value));
}

int main(void) {
  uint16_t input[SIDE * SIDE];
  for (int i = 0; i < SIDE * SIDE; ++i) input[i] = toBf16((float)(i + 1));
  const uint16_t filter[FILTER_SIDE * FILTER_SIDE] = {toBf16(2), toBf16(0), toBf16(0), toBf16(-1)};
  const float bias = 1;
  const float alpha = 1;
  const float beta = 0;
  const float expected[] = {0, 7, 15, 19};
  float output[2 * 2];

  gemmltHandle_t handle;
  check(gemmltCreateOn(&handle, GEMMLT_BACKEND_HOST));

  /* Images, height, width and channels; then filters, their height and their width. */
  gemmltConvolutionDesc_t desc;
  check(gemmltConvolutionDescCreate(&desc, GEMMLT_R_16BF, 1, SIDE, SIDE, 1, 1, FILTER_SIDE, FILTER_SIDE));
  setSize(desc, GEMMLT_CONVOLUTION_DESC_STRIDE_Y, 2);
  setSize(desc, GEMMLT_CONVOLUTION_DESC_STRIDE_X, 2);
  setSize(desc, GEMMLT_CONVOLUTION_DESC_PAD_BOTTOM, 1);
  setSize(desc, GEMMLT_CONVOLUTION_DESC_PAD_RIGHT, 1);

  const gemmltDataType_t outputType = GEMMLT_R_32F;
  const gemmltEpilogue_t epilogue = GEMMLT_EPILOGUE_RELU_BIAS;
  const void* biasPointer = &bias;
  check(gemmltConvolutionDescSetAttribute(desc, GEMMLT_CONVOLUTION_DESC_OUTPUT_DATA_TYPE, &outputType,
                                          sizeof outputType));
  check(
      gemmltConvolutionDescSetAttribute(desc, GEMMLT_CONVOLUTION_DESC_EPILOGUE, &epilogue, sizeof epilogue));
  check(gemmltConvolutionDescSetAttribute(desc, GEMMLT_CONVOLUTION_DESC_BIAS_POINTER,
                                          (const void*)&biasPointer, sizeof biasPointer));

  /* With no algo, the library chooses. */
  check(gemmltConvolution(handle, desc, &alpha, input, filter, &beta, NULL, output, NULL, NULL, 0, NULL));
  printf("output = [%g %g; %g %g]\n", output[0], output[1], output[2], output[3]);
  for (int i = 0; i < 4; ++i) checkNear("output", i, output[i], expected[i], 0);

  check(gemmltConvolutionDescDestroy(desc));
  check(gemmltDestroy(handle));
  return EXIT_SUCCESS;
}
