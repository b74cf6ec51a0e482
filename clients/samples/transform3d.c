/* The Haar transform of two 2x2x2 tensors, without its scale. */
#include "sample.h"

enum { SIDE = 2, COUNT = 2, VOLUME = SIDE * SIDE * SIDE };

int main(void) {
  const double input[COUNT][VOLUME] = {{1, 1, 1, 1, 1, 1, 1, 1}, {0, 1, 2, 3, 4, 5, 6, 7}};
  /* Its first column sums a pair, and its second takes their difference. */
  const double matrix[SIDE][SIDE] = {{1, -1}, {1, 1}};
  const double expected[COUNT][VOLUME] = {{8}, {28, 4, 8, 0, 16}};
  double output[COUNT][VOLUME];

  gemmltHandle_t handle;
  gemmltTransform3dDesc_t desc;
  check(gemmltCreateOn(&handle, GEMMLT_BACKEND_HOST));
  check(gemmltTransform3dDescCreate(&desc, GEMMLT_R_64F, SIDE, COUNT));

  /* With no algo, the library chooses. No solution needs a workspace. */
  check(gemmltTransform3d(handle, desc, input, matrix, output, NULL, NULL, 0, NULL));
  for (int tensor = 0; tensor < COUNT; ++tensor) {
    printf("tensor %d:", tensor);
    for (int i = 0; i < VOLUME; ++i) printf(" %g", output[tensor][i]);
    printf("\n");
    for (int i = 0; i < VOLUME; ++i) checkNear("output", i, output[tensor][i], expected[tensor][i], 0);
  }

  check(gemmltTransform3dDescDestroy(desc));
  check(gemmltDestroy(handle));
  return EXIT_SUCCESS;
}
