// Which matmuls the drop-ins take, and which they hand over. Both are preloaded.
#include <malloc.h>

#include <set>
#include <thread>

#include "clients/tests/drop_ins/layer.hpp"
#include "clients/tests/simulator.hpp"

namespace gemmlt::tests {
namespace {

using namespace clients;

using DropIn = testing::TestWithParam<Lt>;
INSTANTIATE_TEST_SUITE_P(, DropIn, testing::Values(kHip, kCuda, kJax), testing::PrintToStringParamName());

TEST_P(DropIn, RunsLinearWithBiasAndRelu) {
  Layer layer(GetParam());
  layer.set(GetParam().epilogue, GEMMLT_EPILOGUE_RELU_BIAS);
  layer.point(GetParam().bias, layer.upload(DataType::bf16, Layer::kM, Layer::c));
  layer.expectOurs([](double sum, int64_t i) { return std::max(sum + Layer::c(i % Layer::kM), 0.0); });
}

TEST_P(DropIn, RunsABatchWithAlphaAndBeta) {
  Layer layer(GetParam(), DataType::f16, DataType::f32, 32, 3);
  layer.alpha = 2;
  layer.beta = -3;
  layer.expectOurs([](double sum, int64_t i) { return 2 * sum - 3 * Layer::c(i); });
}

TEST_P(DropIn, RunsIntegers) {
  Layer layer(GetParam(), DataType::i8, DataType::i32);
  const int32_t alpha = 3;
  layer.call.computeType = GetParam().compute32I;
  layer.call.scaleType = GEMMLT_R_32I;
  layer.call.alpha = &alpha;
  layer.expectOurs([](double sum, int64_t) { return 3 * sum; });
}

TEST_P(DropIn, TakesACOfAnotherTypeOnlyIfBetaIsZero) {
  Layer layer(GetParam(), DataType::bf16, DataType::f32);
  layer.call.layouts[2].type = GEMMLT_R_16BF;
  layer.beta = 1;
  layer.expectTheirs();
  layer.beta = 0;
  layer.expectOurs();
}

// As Transformer Engine calls it. cuBLASLt has no name for this device's FP8.
TEST(HipDropIn, TakesAWideCBesideAnFp8D) {
  Layer layer(kHip, DataType::e4m3Fnuz, DataType::e4m3Fnuz);
  layer.call.layouts[2].type = GEMMLT_R_16BF;
  layer.call.c = layer.upload(DataType::bf16, int64_t{Layer::kM} * Layer::kN, Layer::a);
  layer.beta = 2;
  layer.expectOurs([](double sum, int64_t i) { return roundTo(DataType::e4m3Fnuz, sum + 2 * Layer::a(i)); });
}

TEST_P(DropIn, HandsOverWhatItDoesNotKnow) {
  const Lt& lt = GetParam();
  for (const LtSetting setting : {LtSetting{77, 0},
                                  {lt.epilogue, 136},
                                  {lt.transB, 3},
                                  {lt.transA, lt.opT, 2},
                                  {lt.pointerMode, 2},
                                  {kScaleModeA, 1},
                                  {lt.scaleA, 256, 8}}) {
    SCOPED_TRACE(setting.attribute);
    Layer layer(lt);
    layer.call.settings.push_back(setting);
    layer.expectTheirs();
  }
  Layer layer(lt);
  layer.call.layouts[0].settings = {{lt.order, 2}};
  layer.expectTheirs();
}

TEST_P(DropIn, HandsOverTypesThatTheDeviceLacks) {
  Layer(GetParam(), static_cast<DataType>(GEMMLT_R_8F_E4M3)).expectTheirs();
}

TEST_P(DropIn, HeedsTheLatestValueThatTheRealLibraryAccepted) {
  Layer layer(GetParam());
  layer.set(GetParam().epilogue, 136);
  layer.set(GetParam().epilogue, GEMMLT_EPILOGUE_DEFAULT);
  layer.set(GetParam().epilogue, 12345);
  const LtOutcome outcome = layer.run();
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.realMatmuls, 0);
  layer.expectD(Layer::product);
}

TEST_P(DropIn, HandsOverADescriptorThatWasCopiedOver) {
  Layer layer(GetParam());
  layer.call.origin = Origin::overwritten;
  layer.expectTheirs();
}

TEST_P(DropIn, AsksForTheWorkspaceThatGemmltWants) {
  const DeepLayer layer(GetParam());
  const LtOutcome outcome = layer.run();
  EXPECT_GT(outcome.workspaceBytes, 0);
  EXPECT_LE(outcome.workspaceBytes, layer.call.workspaceLimit);
  layer.expectD(Layer::product);
}

TEST_P(DropIn, LeavesAloneAWorkspaceThatTheAlgoDidNotAskFor) {
  DeepLayer layer(GetParam());
  EXPECT_TRUE(layer.writesWorkspace());
  layer.call.workspaceLimit = 0;
  EXPECT_FALSE(layer.writesWorkspace());
  // The program may still hold the equal algo that asked for none.
  layer.call.workspaceLimit = DeepLayer::kWorkspaceBytes;
  EXPECT_FALSE(layer.writesWorkspace());
  layer.call.algoUse = AlgoUse::leftOut;
  EXPECT_TRUE(layer.writesWorkspace());
}

TEST_P(DropIn, LeavesAloneAWorkspaceThatTheRealLibrarySaidIsNotNeeded) {
  DeepLayer layer(GetParam());
  layer.call.algoUse = AlgoUse::checked;
  EXPECT_FALSE(layer.writesWorkspace());
}

TEST_P(DropIn, HandsOverAnAlgoThatTheProgramChoseItself) {
  DeepLayer layer(GetParam());
  layer.call.algoUse = AlgoUse::replaced;
  layer.expectTheirs();
}

// The bias gradient is launched after the GEMM has written D, which is also C.
TEST_P(DropIn, HandsOverAfterAFailedCallOnlyWhileCIsIntact) {
  const Lt& lt = GetParam();
  Layer(lt).expectOurs();  // A failure to start would be for good.
  std::set<std::pair<int, int>> outcomes;
  bool injected = true;
  for (uint64_t nth = 1; injected; ++nth) {
    Layer layer(lt);
    layer.beta = 1;
    layer.set(lt.epilogue, GEMMLT_EPILOGUE_DGELU_BGRAD);
    layer.point(lt.bias, layer.upload(DataType::bf16, Layer::kM, Layer::c));
    // There, the gradient of GELU is 1.
    layer.point(lt.aux, layer.upload(DataType::bf16, Layer::kM * Layer::kN, [](int64_t) { return 16.0; }));
    const Buffer workspace = layer.runtime.allocate(layer.call.workspaceLimit = 1 << 16);
    layer.call.workspace = workspace.get();
    if (nth == 1) layer.run();  // Loads the kernels, so that every turn makes the same calls.

    LtOutcome outcome{};
    injected = test::withFailingCall(nth, test::HipError::outOfMemory, [&] { outcome = layer.run(); });
    EXPECT_EQ(test::takeLastError(), test::HipError::none) << "with call " << nth << " failing";
    outcomes.emplace(outcome.status, outcome.realMatmuls);
    const int products = (nth == 1 ? 1 : 0) + 1 - outcome.realMatmuls;
    layer.expectD([&](double sum, int64_t i) { return products * sum + Layer::c(i); });
  }
  EXPECT_EQ(outcomes, (std::set<std::pair<int, int>>{{0, 0}, {0, 1}, {lt.executionFailed, 0}}));
}

TEST_P(DropIn, HandsOverTf32ThatTheUserHasTurnedOff) {
  static const auto kLayer = [](const Lt& lt, int computeType) {
    Layer layer(lt, DataType::f32, DataType::f32);
    layer.call.computeType = computeType;
    return layer.run().realMatmuls;
  };
  const auto multiply = [] {
    EXPECT_EQ(kLayer(GetParam(), GetParam().compute32F), 0);
    EXPECT_EQ(kLayer(GetParam(), GetParam().computeTf32), 1);
  };
  expectLog({{GetParam().tf32Override, "0"}, {"GEMMLT_LOG_MASK", "4"}}, multiply,
            "=0 overrides the compute type");
  EXPECT_EQ(kLayer(GetParam(), GetParam().computeTf32), 0);
}

// Descriptors are freed and made again all the time, so their addresses pass between the threads.
TEST_P(DropIn, KeepsThreadsApart) {
  std::vector<std::jthread> threads;
  threads.reserve(16);
  for (int thread = 0; thread < 16; ++thread) {
    threads.emplace_back([&, thread] {
      Layer layer(GetParam());
      if (thread % 2 == 1) layer.set(77, 0);
      for (int i = 0; i < (thread % 2 == 1 ? 200 : 4); ++i)
        thread % 2 == 1 ? layer.expectTheirs() : layer.expectOurs();
    });
  }
}

TEST_P(DropIn, StartsDuringACapture) {
  const auto capture = [] {
    Layer layer(GetParam());
    layer.beta = 1;
    const Graph graph = layer.queue.capture([&] { layer.run(); });
    layer.expectD(Layer::untouched);
    graph();
    graph();
    layer.expectD([](double sum, int64_t i) { return 2 * sum + Layer::c(i); });
  };
  expectLog({{"GEMMLT_LOG_MASK", "4"}}, capture, "totals: 1 on gemmlt, 0 on the real library");
}

TEST_P(DropIn, LogsReasonsAndTotals) {
  const auto multiply = [] {
    Layer(GetParam()).expectOurs();
    Layer layer(GetParam());
    layer.set(77, 0);
    layer.expectTheirs();
    layer.expectTheirs();
  };
  expectLog({{"GEMMLT_LOG_LEVEL", "4"}}, multiply,
            "the real library is [^ ]*wheel_real.so.*a matmul goes to the real library, because.*"
            "totals: 1 on gemmlt, 2 on the real library.* 2 because the matmul descriptor has attribute 77");
}

TEST_P(DropIn, WarnsOnceOfASettingAndOfALogFile) {
  expectLog(
      {{"GEMMLT_LOG_MASK", "15"}, {"GEMMLT_LOG_FILE", "/dev/full"}, {"GEMMLT_PRELOAD_KERNELS", "maybe"}},
      [] { Layer(GetParam()).expectOurs(); }, "^gemmlt: [^\n]*maybe[^\n]*\ngemmlt: the log file [^\n]*\n$");
}

TEST_P(DropIn, NeverTakesTheHostBackEnd) {
  expectLog(
      {{"GEMMLT_BACKEND", "host"}, {"GEMMLT_LOG_MASK", "8"}}, [] { Layer(GetParam()).expectOurs(); },
      "backend=hip");
}

TEST_P(DropIn, StepsAsideWithoutACatalog) {
  expectLog(
      {{"GEMMLT_CATALOG_PATH", GEMMLT_WHEELS}}, [] { Layer(GetParam()).expectTheirs(); },
      "matmuls stay with .*there is no catalog for");
}

TEST(HipDropIn, RunsScaledFp8) {
  for (const bool rowWise : {false, true}) {
    Layer layer(kHip, static_cast<DataType>(GEMMLT_R_8F_E4M3_FNUZ), DataType::f32);
    const std::byte* scales = layer.upload(DataType::f32, Layer::kM, Layer::c);
    for (const int attribute : {kHip.scaleA, kHip.scaleB}) layer.point(attribute, scales);
    for (const int attribute : {kScaleModeA, kScaleModeB}) layer.set(attribute, rowWise ? 3 : 0);
    layer.expectOurs([&](double sum, int64_t i) {
      return sum * Layer::c(rowWise * (i % Layer::kM)) * Layer::c(rowWise * (i / Layer::kM));
    });
  }
}

TEST(HipDropIn, TellsTheClampFromVersionZerosVectorScales) {
  Layer scaled(kHip, static_cast<DataType>(GEMMLT_R_8F_E4M3_FNUZ));
  for (const int attribute : {102, 103})
    scaled.point(attribute, scaled.upload(DataType::f32, Layer::kM, Layer::c));
  scaled.expectTheirs();

  Layer clamped(kHip);
  clamped.set(kHip.epilogue, GEMMLT_EPILOGUE_CLAMP_EXT);
  clamped.set(102, std::bit_cast<int32_t>(-1.0F));
  clamped.expectTheirs();
  clamped.set(103, std::bit_cast<int32_t>(2.0F));
  clamped.expectOurs([](double sum, int64_t) { return std::clamp(sum, -1.0, 2.0); });
}

TEST(HipDropIn, LeavesTheRoundingOfAnOperandToTheRealLibrary) {
  Layer layer(kHip);
  layer.set(GEMMLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_B_EXT, GEMMLT_R_8F_E4M3_FNUZ);
  layer.expectTheirs();
}

// hipblaslt-bench and hipblaslt-test give the size of a pointer for the compute input types.
TEST(HipDropIn, ReadsTheStartOfABufferThatIsTooLarge) {
  constexpr int64_t kJunk = int64_t{0x5A5A} << 32;
  Layer layer(kHip);
  layer.set(GEMMLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_A_EXT, kJunk + GEMMLT_DATATYPE_INVALID, 8);
  layer.set(GEMMLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_B_EXT, kJunk + GEMMLT_R_16BF, 8);
  layer.set(kHip.epilogue, kJunk + GEMMLT_EPILOGUE_RELU, 8);
  layer.call.layouts[0].settings = {{kHip.order, kJunk + GEMMLT_ORDER_COL, 8}};
  layer.expectOurs([](double sum, int64_t) { return std::max(sum, 0.0); });
}

// The program's next buffer takes the address that gemmlt's counters had.
TEST(HipDropIn, GoesOnAfterADeviceReset) {
  const auto multiply = [] {
    EXPECT_TRUE(DeepLayer(kHip).writesWorkspace());
    int (*const reset)() = test::simulator()["hipDeviceReset"];
    ASSERT_EQ(reset(), 0);
    const Buffer taken = Runtime(GEMMLT_BACKEND_HIP).allocate(size_t{8} << 20);
    EXPECT_TRUE(DeepLayer(kHip).writesWorkspace());
  };
  expectLog({{"GEMMLT_LOG_MASK", "4"}}, multiply, "totals: 2 on gemmlt, 0 on the real library");
}

TEST(Aux, OfReluIsValuesInHipBlasLtButAMaskInCuBlasLt) {
  for (const Lt* lt : {&kHip, &kCuda}) {
    Layer layer(*lt);
    layer.set(lt->epilogue, GEMMLT_EPILOGUE_RELU_AUX);
    layer.point(lt->aux, layer.upload(DataType::bf16, Layer::kM * Layer::kN, Layer::c));
    lt == &kCuda ? layer.expectTheirs()
                 : layer.expectOurs([](double sum, int64_t) { return std::max(sum, 0.0); });
  }
}

TEST(CudaDropIn, TakesAttributesThatGemmltLacksOnlyAtTheirDefaults) {
  constexpr int kFillMode = 6;
  constexpr int kBiasBatchStride = 10;
  Layer layer(kCuda);
  layer.set(kFillMode, 2);
  layer.set(kBiasBatchStride, Layer::kM, 8);
  layer.expectTheirs();
  layer.set(kBiasBatchStride, 0, 8);
  layer.expectOurs();
}

TEST(CudaDropIn, FollowsADescriptorInTheCallersStorage) {
  Layer layer(kCuda);
  layer.call.origin = Origin::ownStorageOverwritten;
  layer.expectTheirs();
  layer.call.origin = Origin::ownStorage;
  layer.expectOurs();
}

TEST(CudaDropIn, ForgetsDescriptorsInStorageThatWasGivenUp) {
  constexpr size_t kAddresses = 64'000;  // Enough for the first notes to go.
  Layer layer(kCuda);
  layer.set(77, 0);
  layer.call.origin = Origin::ownStorage;
  std::vector<uint64_t> arena(2 * kAddresses + 32);
  const auto growthOver = [&](size_t first) {
    const size_t before = mallinfo2().uordblks;
    for (size_t i = first; i < first + kAddresses; ++i) {
      layer.call.storage = &arena[i];
      layer.run();
    }
    return static_cast<int64_t>(mallinfo2().uordblks - before);
  };
  const int64_t atFirst = growthOver(0);
  EXPECT_LE(growthOver(kAddresses), atFirst / 4);
}

TEST(CudaDropIn, GivesEachWheelItsOwnCopy) {
  Layer layer(kCuda);
  layer.set(77, 0);
  for (const char* wheel : {"cuda_wheel", "other_cuda_wheel", "cuda_wheel"}) {
    const LtOutcome outcome = matmulOf(wheel)(layer.call);
    EXPECT_EQ(outcome.status, 0) << wheel;
    EXPECT_EQ(outcome.realMatmuls, 1) << wheel;
  }
}

}  // namespace
}  // namespace gemmlt::tests
