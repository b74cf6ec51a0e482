// first_matmul.c with the C++ wrapper, and matrices written row by row.
#include <cstdio>
#include <cstdlib>
#include <gemmlt/gemmlt.hpp>

int main() try {
  const float a[] = {1, 2, 3, 4, 5, 6};
  const float b[] = {1, -1, 0, -1, 2, 0};
  const float bias[] = {10, 1};
  float d[4];

  // On a GPU: the default constructor, device pointers, and a workspace and a stream among the options.
  const gemmlt::Handle handle(GEMMLT_BACKEND_HOST);
  gemmlt::MatmulOptions options;
  options.bias = bias;
  options.activation = gemmlt::Activation::relu;
  gemmlt::matmul(handle, {a, gemmlt::rowMajor(2, 3)}, {b, gemmlt::rowMajor(3, 2)},
                 {d, gemmlt::rowMajor(2, 2)}, options);
  std::printf("D = [%g %g; %g %g]\n", d[0], d[1], d[2], d[3]);
  return EXIT_SUCCESS;
} catch (const gemmlt::Error& error) {
  std::fprintf(stderr, "%s: %s\n", gemmltGetStatusName(error.status()), error.what());
  return EXIT_FAILURE;
}
