// The programs that the tests of gemmlt-run have it run, one at a time.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "clients/tests/drop_ins/gemm.hpp"

namespace gemmlt::tests {
namespace {

TEST(Program, Multiplies) {
  Gemm gemm(kOpenedRocblas, {.output = DataType::f32, .batch = Batch::strided});
  gemm.expectOurs();
  gemm.expectOurs();
  gemm.flags = 4;
  gemm.expectTheirs();
  Layer layer(kHip, DataType::f16, DataType::f16, 64);
  layer.expectOurs();
  layer.set(77, 0);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(layer.run().realMatmuls, 1);
}

TEST(Program, ForksAndIsKilled) {
  Gemm gemm(kRocblas);
  gemm.flags = 4;
  EXPECT_FALSE(gemm.run());
  const pid_t child = fork();
  EXPECT_FALSE(gemm.run());
  if (child == 0) _exit(0);
  waitpid(child, nullptr, 0);
  std::raise(SIGKILL);
}

}  // namespace
}  // namespace gemmlt::tests
