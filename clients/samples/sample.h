/* What the samples share. Most run on the host back end, whose matrices are ordinary memory. For a GPU, call
 * gemmltCreate, and pass device pointers and a stream; nothing else changes. */
#ifndef GEMMLT_SAMPLE_H
#define GEMMLT_SAMPLE_H

#include <gemmlt/gemmlt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void check(gemmltStatus_t status) {
  if (status == GEMMLT_STATUS_SUCCESS) return;
  fprintf(stderr, "%s: %s\n", gemmltGetStatusName(status), gemmltGetLastError());
  exit(EXIT_FAILURE);
}

static inline void checkNear(const char* name, int index, double actual, double expected, double bound) {
  if (fabs(actual - expected) <= bound) return;
  fprintf(stderr, "%s[%d] is %g, but should be %g within %g\n", name, index, actual, expected, bound);
  exit(EXIT_FAILURE);
}

/* Column by column, with no padding. */
static inline gemmltMatrixLayout_t packedLayout(gemmltDataType_t type, int rows, int columns) {
  gemmltMatrixLayout_t layout;
  check(gemmltMatrixLayoutCreate(&layout, type, rows, columns, rows));
  return layout;
}

static inline void setEnum(gemmltMatmulDesc_t desc, gemmltMatmulDescAttributes_t attribute, int32_t value) {
  check(gemmltMatmulDescSetAttribute(desc, attribute, &value, sizeof value));
}

static inline void setPointer(gemmltMatmulDesc_t desc, gemmltMatmulDescAttributes_t attribute,
                              const void* pointer) {
  check(gemmltMatmulDescSetAttribute(desc, attribute, (const void*)&pointer, sizeof pointer));
}

/* A linear layer as a matmul. Weights [outputs][inputs] and tokens [count][inputs] are the column-major A and
 * B of D = transpose(A) * B, and D is then [count][outputs]. */
typedef struct {
  gemmltHandle_t handle;
  gemmltMatmulDesc_t desc;
  gemmltMatrixLayout_t weights, tokens, result;
} Layer;

static inline Layer describeLayer(gemmltDataType_t inputType, gemmltDataType_t resultType, int outputs,
                                  int count, int inputs) {
  Layer layer = {0};
  check(gemmltMatmulDescCreate(&layer.desc, GEMMLT_COMPUTE_32F, GEMMLT_R_32F));
  setEnum(layer.desc, GEMMLT_MATMUL_DESC_TRANSA, GEMMLT_OP_T);
  layer.weights = packedLayout(inputType, inputs, outputs);
  layer.tokens = packedLayout(inputType, inputs, count);
  layer.result = packedLayout(resultType, outputs, count);
  return layer;
}

static inline Layer createLayer(gemmltDataType_t inputType, gemmltDataType_t resultType, int outputs,
                                int count, int inputs) {
  Layer layer = describeLayer(inputType, resultType, outputs, count, inputs);
  check(gemmltCreateOn(&layer.handle, GEMMLT_BACKEND_HOST));
  return layer;
}

/* With a null algo the library chooses. On a GPU, a workspace lets it choose among more solutions. */
static inline void runLayer(Layer layer, const void* weights, const void* tokens, void* result) {
  const float alpha = 1;
  const float beta = 0;
  check(gemmltMatmul(layer.handle, layer.desc, &alpha, weights, layer.weights, tokens, layer.tokens, &beta,
                     result, layer.result, result, layer.result, NULL, NULL, 0, NULL));
}

static inline void destroyDescriptors(Layer layer) {
  check(gemmltMatrixLayoutDestroy(layer.result));
  check(gemmltMatrixLayoutDestroy(layer.tokens));
  check(gemmltMatrixLayoutDestroy(layer.weights));
  check(gemmltMatmulDescDestroy(layer.desc));
}

static inline void destroyLayer(Layer layer) {
  destroyDescriptors(layer);
  check(gemmltDestroy(layer.handle));
}

/* Multiples of 1/64 from -1 to 1, which bf16 holds exactly, and whose products add up exactly in f32. */
static inline void fillRandom(float* values, int count) {
  static uint32_t state = 1;
  for (int i = 0; i < count; ++i) {
    state = state * 1664525 + 1013904223;
    values[i] = (float)(state >> 25) / 64 - 1;
  }
}

static inline double dot(const float* x, const float* y, int count) {
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += (double)x[i] * y[i];
  return sum;
}

/* to = factor * from, rounded to the type of `to`. */
static inline void convert(gemmltHandle_t handle, void* to, gemmltDataType_t toType, float factor,
                           const void* from, gemmltDataType_t fromType, int count) {
  gemmltMatrixTransformDesc_t desc;
  check(gemmltMatrixTransformDescCreate(&desc, GEMMLT_R_32F));
  gemmltMatrixLayout_t fromLayout = packedLayout(fromType, count, 1);
  gemmltMatrixLayout_t toLayout = packedLayout(toType, count, 1);
  const float zero = 0;
  check(
      gemmltMatrixTransform(handle, desc, &factor, from, fromLayout, &zero, NULL, NULL, to, toLayout, NULL));
  check(gemmltMatrixLayoutDestroy(toLayout));
  check(gemmltMatrixLayoutDestroy(fromLayout));
  check(gemmltMatrixTransformDescDestroy(desc));
}

#endif
