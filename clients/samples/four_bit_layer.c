/* A layer of int4 weights, loaded from the tensors of a compressed-tensors, an AWQ and a GPTQ checkpoint.
 * Each is multiplied by f16 tokens and checked. It runs on the device that it finds. */
#include "devices.h"

enum { OUTPUTS = 40, TOKENS = 3, INPUTS = 256, GROUP = 64, GROUPS = INPUTS / GROUP };
/* The zero points follow the scales, at the next multiple of 256 bytes. */
enum { ZEROS_AT = (OUTPUTS * GROUPS * 2 + 255) / 256 * 256, ZERO_BYTES = (OUTPUTS + 7) / 8 * GROUPS * 4 };

/* What the checkpoints are made from. A weight is (q - z) * s, with the z and s of its input's group. */
static uint32_t q[OUTPUTS][INPUTS], z[OUTPUTS][GROUPS];
static float s[OUTPUTS][GROUPS], x[TOKENS][INPUTS];
static int32_t groupOf[INPUTS];

static Layer layer;
static gemmltOrder_t weightOrder;
static char *weights, *scales, *tokens; /* On the device, as the matmul reads them. */

static void* upload(const void* values, size_t bytes) {
  void* memory = allocate(bytes);
  copy(memory, values, bytes);
  return memory;
}

static void* uploadAsHalves(const void* floats, int count) {
  void* wide = upload(floats, count * sizeof(float));
  void* halves = allocate(count * sizeof(uint16_t));
  convert(layer.handle, halves, GEMMLT_R_16F, 1, wide, GEMMLT_R_32F, count);
  release(wide);
  return halves;
}

static gemmltMatrixLayout_t inOrder(gemmltOrder_t order, gemmltDataType_t type, int rows, int columns) {
  const int ld = order == GEMMLT_ORDER_ROW || order == GEMMLT_ORDER_ROW_PACK8 ? columns : rows;
  gemmltMatrixLayout_t layout;
  check(gemmltMatrixLayoutCreate(&layout, type, rows, columns, ld));
  check(gemmltMatrixLayoutSetAttribute(layout, GEMMLT_MATRIX_LAYOUT_ORDER, &order, sizeof order));
  return layout;
}

typedef struct {
  int transposes;
  int32_t codeOffset;
  const int32_t* rowIndices;
} Change;

/* It frees `from` and both layouts. */
static void transform(void* to, gemmltMatrixLayout_t toLayout, void* from, gemmltMatrixLayout_t fromLayout,
                      Change change) {
  const gemmltOperation_t operation = change.transposes ? GEMMLT_OP_T : GEMMLT_OP_N;
  const float one = 1;
  gemmltMatrixTransformDesc_t desc;
  check(gemmltMatrixTransformDescCreate(&desc, GEMMLT_R_32F));
  check(gemmltMatrixTransformDescSetAttribute(desc, GEMMLT_MATRIX_TRANSFORM_DESC_TRANSA, &operation,
                                              sizeof operation));
  check(gemmltMatrixTransformDescSetAttribute(desc, GEMMLT_MATRIX_TRANSFORM_DESC_CODE_OFFSET,
                                              &change.codeOffset, sizeof change.codeOffset));
  check(gemmltMatrixTransformDescSetAttribute(desc, GEMMLT_MATRIX_TRANSFORM_DESC_ROW_INDICES,
                                              (const void*)&change.rowIndices, sizeof change.rowIndices));
  check(gemmltMatrixTransform(layer.handle, desc, &one, from, fromLayout, NULL, NULL, NULL, to, toLayout,
                              NULL));
  check(gemmltMatrixTransformDescDestroy(desc));
  check(gemmltMatrixLayoutDestroy(fromLayout));
  check(gemmltMatrixLayoutDestroy(toLayout));
  release(from);
}

static gemmltMatrixLayout_t layoutOfWeights(void) {
  return inOrder(weightOrder, GEMMLT_R_4I, INPUTS, OUTPUTS);
}

static void setWeightOrder(gemmltOrder_t order) {
  weightOrder = order;
  check(gemmltMatrixLayoutSetAttribute(layer.weights, GEMMLT_MATRIX_LAYOUT_ORDER, &order, sizeof order));
}

/* The shuffled order is the faster one where a device reads it, which the heuristic tells. */
static void chooseWeightOrder(void) {
  gemmltMatmulPreference_t preference;
  gemmltMatmulHeuristicResult_t best;
  int found = 0;
  check(gemmltMatmulPreferenceCreate(&preference));
  setWeightOrder(GEMMLT_ORDER_COL_SHUFFLE32);
  const gemmltStatus_t status =
      gemmltMatmulAlgoGetHeuristic(layer.handle, layer.desc, layer.weights, layer.tokens, layer.result,
                                   layer.result, preference, 1, &best, &found);
  if (status == GEMMLT_STATUS_NOT_SUPPORTED) {
    setWeightOrder(GEMMLT_ORDER_COL);
  } else {
    check(status);
  }
  check(gemmltMatmulPreferenceDestroy(preference));
  printf("The weights are in the %s order.\n", weightOrder == GEMMLT_ORDER_COL ? "plain" : "shuffled");
}

/* A matmul can read these tensors as they are. The weights' transform is only for the shuffled order's sake.
 */
static void loadCompressedTensors(void) {
  uint32_t packed[OUTPUTS][INPUTS / 8] = {{0}}, zeroPoint[OUTPUTS / 8][GROUPS] = {{0}};
  for (int m = 0; m < OUTPUTS; ++m) {
    for (int k = 0; k < INPUTS; ++k) packed[m][k / 8] |= q[m][k] << k % 8 * 4;
    for (int g = 0; g < GROUPS; ++g) zeroPoint[m / 8][g] |= z[m][g] << m % 8 * 4;
  }
  void* scale = uploadAsHalves(s, OUTPUTS * GROUPS);

  transform(weights, layoutOfWeights(), upload(packed, sizeof packed),
            packedLayout(GEMMLT_R_4I, INPUTS, OUTPUTS), (Change){0});
  copy(scales, scale, sizeof(uint16_t) * OUTPUTS * GROUPS);
  copy(scales + ZEROS_AT, zeroPoint, sizeof zeroPoint);
  release(scale);
}

/* GPTQ and AWQ both keep their scales as [groups][outputs]. */
static void loadScalesByGroup(void) {
  float byGroup[GROUPS][OUTPUTS];
  for (int i = 0; i < GROUPS * OUTPUTS; ++i) byGroup[i / OUTPUTS][i % OUTPUTS] = s[i % OUTPUTS][i / OUTPUTS];

  transform(scales, inOrder(GEMMLT_ORDER_ROW, GEMMLT_R_16F, OUTPUTS, GROUPS),
            uploadAsHalves(byGroup, GROUPS * OUTPUTS), packedLayout(GEMMLT_R_16F, OUTPUTS, GROUPS),
            (Change){0});
}

static void loadAwq(void) {
  static const int nibbleOf[8] = {0, 4, 1, 5, 2, 6, 3, 7};
  uint32_t qweight[INPUTS][OUTPUTS / 8] = {{0}}, qzeros[GROUPS][OUTPUTS / 8] = {{0}};
  for (int m = 0; m < OUTPUTS; ++m) {
    for (int k = 0; k < INPUTS; ++k) qweight[k][m / 8] |= q[m][k] << nibbleOf[m % 8] * 4;
    for (int g = 0; g < GROUPS; ++g) qzeros[g][m / 8] |= z[m][g] << nibbleOf[m % 8] * 4;
  }

  transform(weights, layoutOfWeights(), upload(qweight, sizeof qweight),
            inOrder(GEMMLT_ORDER_COL_INTERLEAVE8, GEMMLT_R_4I, OUTPUTS, INPUTS), (Change){.transposes = 1});
  transform(scales + ZEROS_AT, inOrder(GEMMLT_ORDER_ROW_PACK8, GEMMLT_R_4I, OUTPUTS, GROUPS),
            upload(qzeros, sizeof qzeros),
            inOrder(GEMMLT_ORDER_COL_INTERLEAVE8, GEMMLT_R_4I, OUTPUTS, GROUPS), (Change){0});
  loadScalesByGroup();
}

/* Version 1 stores its zero points less one. In activation order a group's inputs are scattered, and g_idx,
 * here groupOf, says where. `sorted` lists the inputs group by group. */
static void loadGptq(const int32_t* sorted) {
  uint32_t qweight[INPUTS / 8][OUTPUTS] = {{0}}, qzeros[GROUPS][OUTPUTS / 8] = {{0}};
  for (int m = 0; m < OUTPUTS; ++m) {
    for (int k = 0; k < INPUTS; ++k) qweight[k / 8][m] |= q[m][k] << k % 8 * 4;
    for (int g = 0; g < GROUPS; ++g) qzeros[g][m / 8] |= (z[m][g] - 1) % 16 << m % 8 * 4;
  }

  transform(weights, layoutOfWeights(), upload(qweight, sizeof qweight),
            inOrder(GEMMLT_ORDER_ROW_PACK8, GEMMLT_R_4I, INPUTS, OUTPUTS), (Change){.rowIndices = sorted});
  transform(scales + ZEROS_AT, inOrder(GEMMLT_ORDER_ROW_PACK8, GEMMLT_R_4I, OUTPUTS, GROUPS),
            upload(qzeros, sizeof qzeros), packedLayout(GEMMLT_R_4I, OUTPUTS, GROUPS),
            (Change){.codeOffset = 1});
  loadScalesByGroup();
}

static int32_t* uploadInputsByGroup(void) {
  int32_t sorted[INPUTS], filled[GROUPS] = {0};
  for (int k = 0; k < INPUTS; ++k) sorted[groupOf[k] * GROUP + filled[groupOf[k]]++] = k;
  return upload(sorted, sizeof sorted);
}

static void multiplyAndCheck(const char* format) {
  float y[TOKENS * OUTPUTS];
  void* result = allocate(sizeof y);
  const float alpha = 1;
  const float beta = 0;
  const gemmltStatus_t status =
      gemmltMatmul(layer.handle, layer.desc, &alpha, weights, layer.weights, tokens, layer.tokens, &beta,
                   NULL, layer.result, result, layer.result, NULL, NULL, 0, NULL);
  if (status == GEMMLT_STATUS_NOT_SUPPORTED)
    fprintf(stderr, "This device has no matmul for 4-bit weights.\n");
  check(status);
  copy(y, result, sizeof y);
  release(result);

  /* The values have so few bits that the weights and the sums are exact. */
  for (int i = 0; i < TOKENS * OUTPUTS; ++i) {
    const int m = i % OUTPUTS;
    float w[INPUTS];
    for (int k = 0; k < INPUTS; ++k) w[k] = ((float)q[m][k] - (float)z[m][groupOf[k]]) * s[m][groupOf[k]];
    checkNear(format, i, y[i], dot(w, x[i / OUTPUTS], INPUTS), 0);
  }
  printf("%s: y[0] = %g\n", format, y[0]);
}

static uint32_t randomCode(void) {
  float value;
  fillRandom(&value, 1);
  return (uint32_t)((value + 1) * 8);
}

static void drawWeights(void) {
  for (int m = 0; m < OUTPUTS; ++m) {
    for (int k = 0; k < INPUTS; ++k) q[m][k] = randomCode();
    for (int g = 0; g < GROUPS; ++g) {
      z[m][g] = randomCode();
      s[m][g] = (float)(randomCode() + 1) / 64;
    }
  }
}

int main(void) {
  for (int k = 0; k < INPUTS; ++k) groupOf[k] = k / GROUP;
  fillRandom((float*)x, TOKENS * INPUTS);

  countDevices();
  setDevice(0);
  layer = describeLayer(GEMMLT_R_16F, GEMMLT_R_32F, OUTPUTS, TOKENS, INPUTS);
  check(gemmltCreate(&layer.handle));
  weights = allocate(OUTPUTS * INPUTS / 2);
  scales = allocate(ZEROS_AT + ZERO_BYTES);
  tokens = uploadAsHalves(x, TOKENS * INPUTS);
  const gemmltDataType_t type = GEMMLT_R_4I;
  check(gemmltMatrixLayoutSetAttribute(layer.weights, GEMMLT_MATRIX_LAYOUT_TYPE, &type, sizeof type));
  setEnum(layer.desc, GEMMLT_MATMUL_DESC_A_INT4_ENCODING_EXT, GEMMLT_INT4_ENCODING_UNSIGNED_BIAS8_EXT);
  setEnum(layer.desc, GEMMLT_MATMUL_DESC_A_SCALE_MODE, GEMMLT_MATMUL_MATRIX_SCALE_VEC64_16F_ZP_EXT);
  setPointer(layer.desc, GEMMLT_MATMUL_DESC_A_SCALE_POINTER, scales);
  chooseWeightOrder();

  drawWeights();
  loadCompressedTensors();
  multiplyAndCheck("compressed-tensors");
  drawWeights();
  loadAwq();
  multiplyAndCheck("AWQ");

  /* The weights are sorted by group once, and the tokens alike before every matmul. */
  for (int k = 0; k < INPUTS; ++k) groupOf[k] = k * 37 % INPUTS / GROUP;
  int32_t* sorted = uploadInputsByGroup();
  drawWeights();
  loadGptq(sorted);
  transform(tokens, packedLayout(GEMMLT_R_16F, INPUTS, TOKENS), uploadAsHalves(x, TOKENS * INPUTS),
            packedLayout(GEMMLT_R_16F, INPUTS, TOKENS), (Change){.rowIndices = sorted});
  multiplyAndCheck("GPTQ");

  release(sorted);
  release(tokens);
  release(scales);
  release(weights);
  destroyLayer(layer);
  return EXIT_SUCCESS;
}
