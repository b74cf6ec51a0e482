/* A stand-in for a server: a bf16 MLP on the device that gemmlt finds. It serves the token counts in its
 * arguments over and over until it is stopped, or with no arguments one request. */
#include "devices.h"

enum { HIDDEN = 64, INNER = 128, MAX_TOKENS = 4096, WORKSPACE_BYTES = 32 << 20 };
enum { ONE = 0x3F80, INNER_TIMES_HIDDEN = 0x4600 }; /* In bf16. */

static gemmltHandle_t handle;
static void* workspace;

static void* ones(size_t count) {
  uint16_t* values = malloc(count * sizeof *values);
  for (size_t i = 0; i < count; ++i) values[i] = ONE;
  void* memory = allocate(count * sizeof *values);
  copy(memory, values, count * sizeof *values);
  free(values);
  return memory;
}

static void linear(const void* weights, const void* x, void* y, int outputs, int tokens, int inputs) {
  const float alpha = 1;
  const float beta = 0;
  const Layer layer = describeLayer(GEMMLT_R_16BF, GEMMLT_R_16BF, outputs, tokens, inputs);
  check(gemmltMatmul(handle, layer.desc, &alpha, weights, layer.weights, x, layer.tokens, &beta, NULL,
                     layer.result, y, layer.result, NULL, workspace, WORKSPACE_BYTES, NULL));
  destroyDescriptors(layer);
}

int main(int argc, char** argv) {
  countDevices();
  setDevice(0);
  check(gemmltCreate(&handle));
  workspace = allocate(WORKSPACE_BYTES);
  void* weights = ones((size_t)HIDDEN * INNER);
  void* x = ones((size_t)HIDDEN * MAX_TOKENS);
  void* inner = ones((size_t)INNER * MAX_TOKENS);
  void* y = ones((size_t)HIDDEN * MAX_TOKENS);

  int served = 0;
  do {
    const long tokens = argc > 1 ? strtol(argv[1 + served++ % (argc - 1)], NULL, 10) : 1;
    if (tokens < 1 || tokens > MAX_TOKENS) {
      fprintf(stderr, "a count of tokens is from 1 to %d\n", MAX_TOKENS);
      exit(EXIT_FAILURE);
    }
    linear(weights, x, inner, INNER, (int)tokens, HIDDEN);
    linear(weights, inner, y, HIDDEN, (int)tokens, INNER);
    uint16_t last = 0;
    copy(&last, (uint16_t*)y + tokens * HIDDEN - 1, sizeof last);
    checkNear("y", (int)tokens * HIDDEN - 1, last, INNER_TIMES_HIDDEN, 0);
    printf("served %ld tokens\n", tokens);
  } while (argc > 1 && fflush(stdout) == 0);

  void* buffers[] = {workspace, weights, x, inner, y};
  for (int i = 0; i < 5; ++i) release(buffers[i]);
  check(gemmltDestroy(handle));
  return EXIT_SUCCESS;
}
