/* A linear layer whose tokens are shared out over every GPU. A handle belongs to the device that is current
 * when it is created, so each share has its own. Descriptors belong to no device. With one device, or with
 * none, there are still two shares. */
#include "devices.h"

enum { OUTPUTS = 48, TOKENS = 16, INPUTS = 64 }; /* TOKENS in each share. */

typedef struct {
  int device;
  gemmltHandle_t handle;
  void *weights, *tokens, *result; /* On that device. */
  float x[TOKENS][INPUTS], y[TOKENS * OUTPUTS];
} Share;

int main(void) {
  const int devices = countDevices();
  const int count = devices > 2 ? devices : 2;
  Share* const shares = calloc(count, sizeof(Share));
  float w[OUTPUTS][INPUTS];
  fillRandom((float*)w, OUTPUTS * INPUTS);

  for (int i = 0; i < count; ++i) {
    Share* share = &shares[i];
    share->device = i % devices;
    setDevice(share->device);
    check(gemmltCreate(&share->handle));
    fillRandom((float*)share->x, TOKENS * INPUTS);
    share->weights = allocate(sizeof w);
    share->tokens = allocate(sizeof share->x);
    share->result = allocate(sizeof share->y);
    copy(share->weights, w, sizeof w);
    copy(share->tokens, share->x, sizeof share->x);
  }

  Layer layer = describeLayer(GEMMLT_R_32F, GEMMLT_R_32F, OUTPUTS, TOKENS, INPUTS);
  /* A matmul runs on its handle's device, whichever is current. It only enqueues, so the GPUs work at once.
   */
  for (int i = 0; i < count; ++i) {
    layer.handle = shares[i].handle;
    runLayer(layer, shares[i].weights, shares[i].tokens, shares[i].result);
  }
  destroyDescriptors(layer);

  for (Share* share = shares; share < shares + count; ++share) {
    setDevice(share->device);
    copy(share->y, share->result, sizeof share->y);
    for (int i = 0; i < TOKENS * OUTPUTS; ++i)
      checkNear("y", i, share->y[i], dot(w[i % OUTPUTS], share->x[i / OUTPUTS], INPUTS), 0);
    release(share->result);
    release(share->tokens);
    release(share->weights);
    check(gemmltDestroy(share->handle));
  }
  free(shares);
  printf("%d shares on %d %s\n", count, devices, backend == GEMMLT_BACKEND_HOST ? "host" : "GPU(s)");
  return EXIT_SUCCESS;
}
