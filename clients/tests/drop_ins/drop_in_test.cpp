// Runs with both drop-ins preloaded. The stand-ins compute nothing, so a right result is gemmlt's.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <malloc.h>

#include <set>
#include <sstream>
#include <thread>

#include "clients/common/numbers.hpp"
#include "clients/common/runtime.hpp"
#include "clients/tests/drop_ins/framework.hpp"
#include "clients/tests/simulator.hpp"

namespace gemmlt::tests {
namespace {

using namespace clients;

// The numbers in each library's header.
struct Lt {
  const char* wheel;
  int opT, compute32F, compute32I, computeTf32, executionFailed;
  int transA, transB, epilogue, bias, aux, scaleA, scaleB, pointerMode, batchCount, batchStride, order;
  const char* tf32Override;
};
constexpr Lt kHip{"hip_wheel", 112, 2, 9, 6,  5, 0, 1, 2,
                  3,           10,  5, 6, 13, 0, 1, 3, "HIPBLASLT_OVERRIDE_COMPUTE_TYPE_XF32"};
constexpr Lt kCuda{"cuda_wheel",          1, 68, 72, 77, 13, 3, 4, 7, 8, 11, 17, 18, 2, 5, 6, 1,
                   "NVIDIA_TF32_OVERRIDE"};
constexpr int kScaleModeA = 31;
constexpr int kScaleModeB = 32;

void PrintTo(const Lt& lt, std::ostream* out) { *out << lt.wheel; }

// In local scope, as Python loads an extension.
auto* matmulOf(const std::string& wheel) {
  void* module = dlopen((GEMMLT_WHEELS "/libgemmlt_" + wheel + ".so").c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<decltype(&frameworkMatmul)>(dlsym(module, "frameworkMatmul"));
}

// D = A^T * B, of whole numbers that every type holds exactly.
class Layer {
 public:
  static constexpr int kM = 24;
  static constexpr int kN = 12;

  static double a(int64_t i) { return i * 7 % 5 - 2; }
  static double b(int64_t i) { return i * 5 % 3 - 1; }
  static double c(int64_t i) { return i % 9 - 4; }

  explicit Layer(const Lt& lt, DataType input = DataType::bf16, DataType output = DataType::bf16, int k = 32,
                 int batch = 1)
      : matmul_(matmulOf(lt.wheel)), output_(output), k_(k), count_(kM * kN * batch) {
    const auto layoutOf = [&](DataType type, uint64_t rows, uint64_t columns) {
      LtLayout layout{static_cast<int>(type), rows, columns};
      if (batch > 1) layout.settings = {{lt.batchCount, batch}, {lt.batchStride, int64_t(rows * columns), 8}};
      return layout;
    };
    call = {.computeType = lt.compute32F,
            .scaleType = GEMMLT_R_32F,
            .settings = {{lt.transA, lt.opT}},
            .layouts = {layoutOf(input, k, kM), layoutOf(input, k, kN), layoutOf(output, kM, kN),
                        layoutOf(output, kM, kN)},
            .alpha = &alpha,
            .a = upload(input, k * kM * batch, a),
            .b = upload(input, k * kN * batch, b),
            .beta = &beta,
            .d = upload(output, count_, c),
            .workspace = nullptr,
            .stream = queue.stream()};
  }

  std::byte* upload(DataType type, int64_t count, double (*value)(int64_t)) {
    std::vector<std::byte> host(bytesFor(type, count));
    for (int64_t i = 0; i < count; ++i) storeElement(host.data(), type, i, value(i));
    std::byte* device = buffers_.emplace_back(runtime.allocate(host.size())).get();
    queue.upload(device, host);
    return device;
  }

  void set(int attribute, int64_t value, size_t size = 4) {
    call.settings.push_back({attribute, value, size});
  }
  void point(int attribute, const void* to) { set(attribute, reinterpret_cast<intptr_t>(to), sizeof(to)); }
  LtOutcome run() const { return matmul_(call); }

  // `expected` gets the product and the element's index.
  using Formula = std::function<double(double, int64_t)>;
  static double product(double sum, int64_t) { return sum; }
  static double untouched(double, int64_t index) { return c(index); }

  void expectD(const Formula& expected) const {
    std::vector<std::byte> host(bytesFor(output_, count_));
    queue.download(host, static_cast<std::byte*>(call.d));
    for (int64_t i = 0; i < count_; ++i) {
      const int64_t row = i / (kM * kN) * kM + i % kM;
      double sum = 0;
      for (int l = 0; l < k_; ++l) sum += a(row * k_ + l) * b(i / kM * k_ + l);
      ASSERT_EQ(loadElement(host.data(), output_, i), expected(sum, i)) << "at " << i;
    }
  }

  void expectOurs(const Formula& expected = product) const { expectRun(0, expected); }
  void expectTheirs() const { expectRun(1, untouched); }

  Runtime runtime{GEMMLT_BACKEND_HIP};
  Queue queue{runtime};
  float alpha = 1;
  float beta = 0;
  LtCall call;

 private:
  void expectRun(int realMatmuls, const Formula& expected) const {
    const LtOutcome outcome = run();
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.realMatmuls, realMatmuls);
    expectD(expected);
  }

  decltype(&frameworkMatmul) matmul_;
  DataType output_;
  int k_;
  int64_t count_;
  std::vector<Buffer> buffers_;
};

// A layer whose K gemmlt splits if it may, and a large buffer that it passes as its workspace, as PyTorch
// does.
class DeepLayer : public Layer {
 public:
  static constexpr size_t kWorkspaceBytes = 1 << 20;

  // The drop-in remembers algos, so each of these gets a new one.
  explicit DeepLayer(const Lt& lt) : Layer(lt, DataType::f32, DataType::f32, 8192) {
    static int algos = 0;
    call.preferences = {{0, ++algos}};
    call.workspace = workspace_.get();
    call.workspaceLimit = call.workspaceBytes = kWorkspaceBytes;
  }

  // Runs it on gemmlt.
  bool writesWorkspace() const {
    constexpr std::byte kMarker{0x7B};
    queue.fill(workspace_.get(), kMarker, kWorkspaceBytes);
    expectOurs();
    std::vector<std::byte> after(kWorkspaceBytes);
    queue.download(after, workspace_.get());
    return after != std::vector(kWorkspaceBytes, kMarker);
  }

 private:
  Buffer workspace_ = runtime.allocate(kWorkspaceBytes);
};

// Sets the variables for a new process, and expects its standard error to match.
void expectLog(std::initializer_list<std::array<const char*, 2>> variables, const std::function<void()>& body,
               const char* pattern) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (const auto& [name, value] : variables) setenv(name, value, 1);
  EXPECT_EXIT((body(), std::exit(testing::Test::HasFailure())), testing::ExitedWithCode(0), pattern);
  for (const auto& [name, value] : variables) unsetenv(name);
}

using DropIn = testing::TestWithParam<Lt>;
INSTANTIATE_TEST_SUITE_P(, DropIn, testing::Values(kHip, kCuda), testing::PrintToStringParamName());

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
    ASSERT_EQ(reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "hipDeviceReset"))(), 0);
    const Buffer taken = Runtime(GEMMLT_BACKEND_HIP).allocate(size_t{8} << 20);
    EXPECT_TRUE(DeepLayer(kHip).writesWorkspace());
  };
  expectLog({{"GEMMLT_LOG_MASK", "4"}}, multiply, "totals: 2 on gemmlt, 0 on the real library");
}

// Each line of the log is a matmul that gemmlt ran.
void expectUniformities(const std::function<void()>& body, const std::vector<std::string>& expected,
                        std::array<const char*, 2> variable = {"CUBLAS_BATCH_INVARIANCE_FLAGS", "0"}) {
  const auto compare = [&] {
    constexpr std::string_view kFlag = "--uniform_summation_order";
    testing::internal::CaptureStderr();
    body();
    std::istringstream log(testing::internal::GetCapturedStderr());
    std::vector<std::string> logged;
    for (std::string word; log >> word;) {
      if (word == "--transA") logged.emplace_back();
      if (word == kFlag) log >> logged.at(logged.size() - 1);
    }
    EXPECT_EQ(logged, expected);
  };
  expectLog({{"GEMMLT_LOG_MASK", "32"}, variable}, compare, "");
}

TEST(HipDropIn, KeepsAUniformSummationOrderOfTheHandleOrTheDescriptor) {
  constexpr int kUniformSummationOrder = 105;
  const auto multiply = [] {
    DeepLayer layer(kHip);
    EXPECT_TRUE(layer.writesWorkspace());
    layer.call.uniformSummationOrder = true;
    EXPECT_FALSE(layer.writesWorkspace());
    layer.call.algoUse = AlgoUse::leftOut;
    EXPECT_FALSE(layer.writesWorkspace());
    layer.call.uniformSummationOrder = false;
    layer.set(kUniformSummationOrder, 1);
    EXPECT_FALSE(layer.writesWorkspace());
    layer.set(kUniformSummationOrder, -1);
    EXPECT_TRUE(layer.writesWorkspace());
  };
  expectUniformities(multiply, {"", "on", "on", "on", ""});
}

TEST(CudaDropIn, KeepsKWholeUnlessItsPartsMayBeAddedInTheComputeType) {
  constexpr int kReductionSchemeMask = 3;
  const auto multiply = [] {
    for (const int mask : {0, 1, 4, 2}) {
      DeepLayer layer(kCuda);
      layer.call.preferences.push_back({kReductionSchemeMask, mask});
      layer.expectOurs();
      // The program may still hold the equal algo from before.
      layer.call.preferences.pop_back();
      layer.expectOurs();
    }
  };
  expectUniformities(multiply,
                     {"elements", "elements", "elements", "elements", "elements", "elements", "", ""});
}

// vLLM's batch-invariant mode has PyTorch ask for 1 KiB, and for FP8 it has no other means.
TEST(CudaDropIn, IsBatchInvariantUnderAWorkspaceLimitThatOnlyRulesOutASplit) {
  const auto multiply = [] {
    for (const size_t limit : {1024, 0}) {
      DeepLayer layer(kCuda);
      layer.call.workspaceLimit = layer.call.workspaceBytes = limit;
      layer.expectOurs();
    }
  };
  expectUniformities(multiply, {"elements", ""});
}

TEST(CudaDropIn, StaysBatchInvariantWhereOneAlgoIsKeptForOtherProblems) {
  const auto multiply = [] {
    for (const size_t limit : {0, 1024}) {
      DeepLayer first(kCuda);
      first.call.workspaceLimit = limit;
      first.expectOurs();
      Layer other(kCuda);
      other.call.algoUse = AlgoUse::kept;
      limit == 0 ? other.expectTheirs() : other.expectOurs();
    }
  };
  expectUniformities(multiply, {"", "elements", "elements"});
}

TEST(CudaDropIn, IsBatchInvariantUnderItsFlags) {
  constexpr int kBatchInvarianceFlags = 41;
  const auto multiply = [] {
    DeepLayer layer(kCuda);
    layer.set(kBatchInvarianceFlags, 16);
    layer.expectTheirs();
    for (const int flags : {8, 0}) {
      layer.set(kBatchInvarianceFlags, flags);
      layer.expectOurs();
    }
  };
  expectUniformities(multiply, {"elements", ""});
}

TEST(CudaDropIn, IsBatchInvariantUnderItsVariable) {
  expectUniformities([] { DeepLayer(kCuda).expectOurs(); }, {"elements"},
                     {"CUBLAS_BATCH_INVARIANCE_FLAGS", "8"});
}

// Four divides its count of tokens, but need not divide that of the next batch.
TEST(CudaDropIn, HandsOverEveryBatchInvariantMatmulWithScalesForEach128) {
  const auto multiply = [] {
    Layer layer(kCuda, DataType::e4m3);
    layer.call.workspaceLimit = 1024;
    layer.set(kScaleModeB, GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F);
    layer.expectTheirs();
  };
  expectLog({{"GEMMLT_LOG_MASK", "2"}}, multiply, "a batch-invariant matmul has VEC128_32F scales");
}

TEST(CudaDropIn, HandsOverAnAlgoWhoseSplitTheProgramHasSetOrRead) {
  for (const AlgoUse use : {AlgoUse::splitSet, AlgoUse::splitRead}) {
    DeepLayer layer(kCuda);
    layer.call.algoUse = use;
    layer.expectTheirs();
  }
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
