// The cuBLAS drop-in as it ships, on the stub CUDA driver. No kernel runs, so these see only who gets a call.
#include "clients/tests/drop_ins/gemm.hpp"
#include "library/support/shared_library.hpp"

namespace gemmlt::tests {
namespace {

using enum DataType;

constexpr gemmltBackend_t kCudaBackend = GEMMLT_BACKEND_CUDA;

int64_t freeBytes() {
  int (*const getInfo)(int64_t* free, int64_t* total) =
      SharedLibrary::open({"libcuda.so.1"}).value()["cuMemGetInfo_v2"];
  int64_t free = 0, total = 0;
  EXPECT_EQ(getInfo(&free, &total), 0);
  return free;
}

bool takes(DataType type, Sizes sizes) {
  return Gemm(kCublas, {type, type, f32, Typing::ex, Batch::strided}, sizes, kCudaBackend).run();
}

bool takesALayer() { return Layer(kCuda, bf16, bf16, 128, 1, kCudaBackend).run().realMatmuls == 0; }

TEST(HopperDropIn, TakesSingleAndStridedGemms) {
  for (const Classic& classic : {kCublas, kOpenedCublas}) {
    for (const Batch batch : {Batch::none, Batch::strided}) {
      for (const Form form :
           {Form{.batch = batch}, {f16, f16, f16, Typing::ex, batch}, {f32, f32, f32, Typing::byName, batch}})
        EXPECT_TRUE(Gemm(classic, form, {640, 640, 640, batch == Batch::none ? 1 : 2}, kCudaBackend).run());
    }
  }
  EXPECT_TRUE(takesALayer());
}

TEST(HopperDropIn, HasAWorkspaceForEachStreamButNoneForACapture) {
  Gemm gemm(kCublas, kF32, {64, 64, 65536}, kCudaBackend);
  gemm.queue.capture([&] { EXPECT_FALSE(gemm.run()); });
  const int64_t before = freeBytes();
  // The second may get the address of the first.
  for (const int streams : {1, 2}) {
    const clients::Queue queue(gemm.runtime);
    gemm.setStream(queue.stream());
    gemm.queue.capture([&] { EXPECT_TRUE(gemm.run()); });
    EXPECT_TRUE(gemm.run());
    EXPECT_EQ(before - freeBytes(), streams * kOwnWorkspaceBytes);
  }
  gemm.handle.reset();
  EXPECT_EQ(freeBytes(), before);
}

TEST(HopperDropIn, TakesArraysOfPointersOnlyToManyTinyMatrices) {
  const auto takes = [](Sizes sizes) {
    return Gemm(kCublas, {.batch = Batch::pointers}, sizes, kCudaBackend).run();
  };
  EXPECT_TRUE(takes({1, 1, 16, 16384}));
  EXPECT_FALSE(takes({1, 1, 16, 16383}));
  EXPECT_FALSE(takes({1, 1, 17, 16384}));
}

TEST(HopperDropIn, HandsOverVectorsAndSmallProblemsThatItLoses) {
  EXPECT_TRUE(takes(bf16, {64, 1, 64, 1}));
  EXPECT_FALSE(takes(bf16, {64, 1, 63, 1}));
  EXPECT_FALSE(takes(bf16, {1024, 1, 1024, 8}));
  EXPECT_FALSE(takes(bf16, {1, 64, 64, 1}));
  EXPECT_FALSE(takes(bf16, {64, 64, 1, 1}));
  EXPECT_TRUE(takes(bf16, {64, 64, 64, 20}));
  EXPECT_FALSE(takes(bf16, {64, 64, 64, 19}));
  EXPECT_TRUE(takes(f32, {630, 630, 630, 1}));
  EXPECT_FALSE(takes(f32, {629, 629, 629, 1}));
  EXPECT_TRUE(takes(f32, {3, 1, 3, 16384}));
}

TEST(HopperDropIn, HandsOverLineScalesOnBothOfTwoLargeOperands) {
  const auto takes = [](int scaleModeOfA, uint64_t n) {
    constexpr uint64_t kSide = 128;
    Layer layer(kCuda, e4m3, bf16, kSide, 1, kCudaBackend);
    layer.call.layouts = {{{GEMMLT_R_8F_E4M3, kSide, kSide},
                           {GEMMLT_R_8F_E4M3, kSide, n},
                           {GEMMLT_R_16BF, kSide, n},
                           {GEMMLT_R_16BF, kSide, n}}};
    layer.call.a = layer.call.b = layer.upload(e4m3, kSide * kSide, Layer::a);
    layer.call.d = layer.upload(bf16, kSide * n, Layer::c);
    for (const int scale : {kCuda.scaleA, kCuda.scaleB})
      layer.point(scale, layer.upload(f32, kSide, Layer::c));
    layer.set(kScaleModeA, scaleModeOfA);
    layer.set(kScaleModeB, GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F);
    return layer.run().realMatmuls == 0;
  };
  EXPECT_FALSE(takes(GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F, 128));
  EXPECT_TRUE(takes(GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F, 64));
  EXPECT_TRUE(takes(GEMMLT_MATMUL_MATRIX_SCALE_BLK128x128_32F, 128));
}

TEST(UntimedDropIn, HandsOverWhatHopperWouldTake) {
  EXPECT_FALSE(takes(bf16, {2048, 1, 2048, 1}));
  EXPECT_FALSE(takes(f16, {640, 640, 640, 2}));
  EXPECT_FALSE(takes(f32, {640, 640, 640, 1}));
  EXPECT_FALSE(takes(f32, {3, 1, 3, 16384}));
  EXPECT_FALSE(takesALayer());
}

TEST(UntimedDropIn, TakesWhatIsToBeBatchInvariant) {
  constexpr size_t kTokenBytes = 128 << 10;
  const Gemm gemm(kCublas, {}, {640, 640, 640}, kCudaBackend);
  const clients::Buffer workspace = gemm.runtime.allocate(kTokenBytes);
  gemm.setWorkspace({workspace.get(), kTokenBytes});
  EXPECT_TRUE(gemm.run());
}

TEST(TakeAll, HandsNothingOverForSpeed) {
  EXPECT_TRUE(takes(f16, {640, 640, 640, 2}));
  EXPECT_TRUE(takes(bf16, {1, 64, 64, 1}));
  EXPECT_TRUE(takesALayer());
  Gemm withoutWorkspace(kCublas, kF32, {64, 64, 65536}, kCudaBackend);
  withoutWorkspace.queue.capture([&] { EXPECT_TRUE(withoutWorkspace.run()); });
}

TEST(TakeAll, StillHandsOverWhatGemmltMightReadDifferently) { EXPECT_FALSE(takes(bf16, {64, 64, 0, 1})); }

}  // namespace
}  // namespace gemmlt::tests
