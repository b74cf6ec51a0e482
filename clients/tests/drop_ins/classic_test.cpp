// Which calls of classic cuBLAS and rocBLAS the drop-ins take, and which they hand over.
#include <sys/wait.h>
#include <unistd.h>

#include <set>

#include "clients/tests/drop_ins/gemm.hpp"

namespace gemmlt::tests {
namespace {

using enum DataType;

using ClassicDropIn = testing::TestWithParam<Classic>;
INSTANTIATE_TEST_SUITE_P(, ClassicDropIn, testing::Values(kCublas, kRocblas, kOpenedCublas, kOpenedRocblas),
                         testing::PrintToStringParamName());

std::vector<Form> formsOf(const Classic& classic) {
  std::vector<Form> forms;
  for (const bool wide : {false, true}) {
    for (const Batch batch : {Batch::none, Batch::strided, Batch::pointers}) {
      for (const DataType type : {f32, f64, f16})
        forms.push_back({type, type, type, Typing::byName, batch, wide});
      forms.push_back({bf16, f32, f32, Typing::ex, batch, wide});
    }
    if (classic.isCublas) forms.push_back({f16, f32, f32, Typing::sgemmEx, Batch::none, wide});
  }
  return forms;
}

// gemmlt writes a replay line for every GEMM that it runs.
void expectReplayed(const std::function<void()>& body, const char* pattern,
                    std::array<const char*, 2> variable = {"NVIDIA_TF32_OVERRIDE", ""}) {
  expectLog({{"GEMMLT_LOG_MASK", "32"}, variable}, body, pattern);
}

TEST_P(ClassicDropIn, RunsEveryForm) {
  std::set<std::string> names;
  for (const Form& form : formsOf(GetParam())) {
    Gemm gemm(GetParam(), form, {.transA = names.size() % 3 != 0, .transB = names.size() % 5 < 2});
    SCOPED_TRACE(gemm.name());
    names.insert(gemm.name());
    gemm.expectOurs();
  }
  EXPECT_EQ(names.size(), GetParam().isCublas ? 26 : 24);
}

TEST_P(ClassicDropIn, HandsOverEveryFormWithItsArgumentsWhole) {
  for (const Form& form : formsOf(GetParam())) {
    Gemm gemm(GetParam(), form);
    SCOPED_TRACE(gemm.name());
    gemm.transB = 7;
    gemm.addedToSizes = int64_t{3} << 40;
    gemm.solutionIndex = 5;
    gemm.flags = 9;
    gemm.expectTheirs();
  }
}

// The first is llama.cpp's, whose alpha and beta are 16-bit floats too.
TEST_P(ClassicDropIn, RunsEachMixOfTypes) {
  for (const Form form : {Form{f16, f16, f16, Typing::ex, Batch::pointers},
                          {f16, f16, f16},
                          {f16, f16, f32},
                          {f16, f32, f32},
                          {bf16, bf16, f32},
                          {f32, f32, f32},
                          {f64, f64, f64},
                          {i8, i32, i32}}) {
    SCOPED_TRACE(static_cast<int>(form.input));
    Gemm gemm(GetParam(), form);
    if (GetParam().isCublas && form.input != f32) gemm.algo = 99;
    gemm.expectOurs();
  }
}

TEST_P(ClassicDropIn, FollowsThePointerMode) {
  Gemm gemm(GetParam(), kF32);
  gemm.expectOurs();
  gemm.moveScalarsToDevice();
  gemm.expectOurs();

  Gemm halves(GetParam(), {f16, f16, f16});
  halves.moveScalarsToDevice();
  halves.expectTheirs();
}

// A call on any other stream would run at once, or spoil the capture.
TEST_P(ClassicDropIn, RunsOnTheHandlesStreamAndStartsDuringACapture) {
  const auto capture = [] {
    const Gemm gemm(GetParam(), kF32);
    const clients::Graph graph = gemm.queue.capture([&] { EXPECT_TRUE(gemm.run()); });
    gemm.expectD(0);
    graph();
    graph();
    gemm.expectD(2);
  };
  expectLog({{"GEMMLT_LOG_MASK", "4"}}, capture, "totals: 1 on gemmlt, 0 on the real library");
}

TEST_P(ClassicDropIn, LeavesErrorsAndEmptyProblemsToTheRealLibrary) {
  Gemm gemm(GetParam(), {.batch = Batch::strided, .wide = true});
  for (const int64_t added : {int64_t{-3}, int64_t{-4}, int64_t{1} << 32}) {
    gemm.addedToBatch = added;
    gemm.expectTheirs();
  }
  gemm.addedToBatch = 0;
  gemm.addedToLda = -9;
  gemm.expectTheirs();
  gemm.addedToLda = 0;
  gemm.typeOfA = GetParam().isCublas ? 4 : 154;  // Complex.
  gemm.expectTheirs();
  gemm.typeOfA = GetParam().numberOf(f64);
  gemm.expectTheirs();
  gemm.expectTheirs();
  gemm.typeOfA.reset();
  gemm.expectOurs();
}

TEST_P(ClassicDropIn, UsesTf32OnlyWhileTheMathModeAllowsIt) {
  for (const Typing typing : {Typing::byName, Typing::ex}) {
    const auto multiply = [&] {
      Gemm gemm(GetParam(), {.input = f32, .typing = typing});
      for (const bool allowed : {false, true, false}) {
        gemm.handle->mathMode = !allowed ? 0 : GetParam().isCublas ? 3 + 16 : 1;
        gemm.expectOurs();
      }
    };
    expectReplayed(multiply, "compute_type f32_r.*compute_type xf32_r.*compute_type f32_r");
  }
}

TEST_P(ClassicDropIn, LeavesAloneWhatTheRealLibraryCallsMeanwhile) {
  const auto multiply = [] {
    Gemm gemm(GetParam());
    const Gemm inner(GetParam());
    const Layer layer(GetParam().isCublas ? kCuda : kHip);
    gemm.algo = 1;
    gemm.solutionIndex = 5;
    gemm.handle->duringGemm = [&] {
      layer.expectTheirs();
      inner.expectTheirs();
    };
    gemm.expectTheirs();
    layer.expectOurs();
  };
  expectLog({{"GEMMLT_LOG_MASK", "4"}}, multiply, "totals: 1 on gemmlt, 1 on the real library");
}

TEST(RocblasDropIn, LogsOnlyItsOwnTotalsInAForkedProcess) {
  const auto multiply = [] {
    Gemm gemm(kRocblas);
    gemm.expectOurs();
    gemm.flags = 4;
    const pid_t child = fork();
    if (child == 0) std::exit(gemm.run());
    waitpid(child, nullptr, 0);
  };
  expectLog({{"GEMMLT_LOG_MASK", "4"}}, multiply, "totals: 0 on gemmlt, 1 on.*totals: 1 on gemmlt, 0 on");
}

TEST(CublasDropIn, HeedsTheMathModeAndTheAlgo) {
  struct Case {
    DataType type;
    int mathMode, algo;
    bool ours;
  };
  for (const auto [type, mathMode, algo, ours] : {Case{bf16, 2, -1, false},
                                                  {f32, 2 + 16, -1, false},
                                                  {bf16, 16, -1, true},
                                                  {bf16, 4 + 8, -1, true},
                                                  {f32, 4, -1, false},
                                                  {f64, 8, -1, false},
                                                  {f64, 4, -1, true},
                                                  {bf16, 32, -1, false},
                                                  {bf16, 0, 101, false},
                                                  {bf16, 0, 0, false},
                                                  {f32, 0, 99, false},
                                                  {f32, 3, 99, true}}) {
    SCOPED_TRACE(testing::Message() << "math mode " << mathMode << ", algo " << algo);
    Gemm gemm(kCublas, {type, type, type == f64 ? f64 : f32});
    gemm.handle->mathMode = mathMode;
    gemm.algo = algo;
    ours ? gemm.expectOurs() : gemm.expectTheirs();
  }
  Gemm pedantic(kCublas);
  pedantic.computeType = 69;
  pedantic.expectTheirs();
}

TEST(CublasDropIn, HandsOverEmulatedF32OnACardWithNoKernelsForIt) {
  const auto multiply = [] {
    Gemm gemm(kCublas, {f32, f32, f32, Typing::ex});
    gemm.computeType = 78;
    gemm.expectTheirs();
  };
  expectLog({{"GEMMLT_LOG_MASK", "4"}}, multiply, "no kernels that emulate f32");
}

// These two run on a card that has such kernels.
TEST(EmulatingDropIn, TakesCublassComputeTypeAndMathMode) {
  const auto multiply = [] {
    Gemm gemm(kCublas, {f32, f32, f32, Typing::ex});
    gemm.expectOurs();
    gemm.handle->mathMode = 4;
    gemm.expectOurs();
    gemm.handle->mathMode = 4 + 3;
    gemm.expectTheirs();
    gemm.handle->mathMode = 0;
    gemm.computeType = 78;
    gemm.expectOurs();
  };
  expectReplayed(multiply, "compute_type f32_r.*compute_type f32_emulated_r.*compute_type f32_emulated_r",
                 {"NVIDIA_TF32_OVERRIDE", "0"});
}

TEST(EmulatingDropIn, TakesCublasLtsComputeTypeForF32Alone) {
  for (const DataType type : {f32, bf16}) {
    Layer layer(kCuda, type, type);
    layer.call.computeType = 78;
    EXPECT_EQ(layer.run().realMatmuls, type == f32 ? 0 : 1);
  }
}

TEST(CublasDropIn, HandsOverTf32ThatTheUserHasTurnedOff) {
  const auto multiply = [] {
    Gemm gemm(kCublas, kF32);
    gemm.expectOurs();
    gemm.handle->mathMode = 3;
    gemm.expectTheirs();
  };
  expectReplayed(multiply, "compute_type f32_r", {"NVIDIA_TF32_OVERRIDE", "0"});
}

TEST(CublasDropIn, KeepsToTheTargetOfSms) {
  const auto multiply = [] {
    Gemm gemm(kCublas);
    gemm.handle->smCountTarget = 7;
    gemm.expectOurs();
  };
  expectReplayed(multiply, "--sm_count_target 7");
}

TEST(CublasDropIn, IsBatchInvariantWhereTheProgramAsksCublasForThat) {
  constexpr const char* kUniform = "--uniform_summation_order elements";
  expectReplayed([] { Gemm(kCublas).expectOurs(); }, kUniform, {"CUBLAS_BATCH_INVARIANCE_FLAGS", "1"});
  const auto withTokenWorkspace = [] {
    Gemm gemm(kCublas);
    const clients::Buffer workspace = gemm.runtime.allocate(128 << 10);
    gemm.setWorkspace({workspace.get(), 128 << 10});
    gemm.expectOurs();
  };
  expectReplayed(withTokenWorkspace, kUniform);
}

TEST(RocblasDropIn, HeedsTheFlagsTheSolutionAndTheHandle) {
  Gemm gemm(kRocblas, kF32);
  gemm.flags = 2;
  gemm.solutionIndex = 5;
  gemm.expectOurs();
  gemm.algo = 1;
  gemm.expectTheirs();
  gemm.solutionIndex = 0;
  gemm.expectOurs();
  gemm.handle->isSizeQuery = true;
  gemm.expectTheirs();
  gemm.handle->isSizeQuery = false;
  gemm.handle->alphaStride = 1;
  gemm.expectTheirs();
  gemm.handle->alphaStride = 0;
  gemm.flags = 4;
  gemm.expectTheirs();
}

TEST(RocblasDropIn, LeavesTheCheckingOfNumericsToRocblas) {
  expectLog(
      {{"GEMMLT_LOG_MASK", "4"}, {"ROCBLAS_CHECK_NUMERICS", "4"}}, [] { Gemm(kRocblas).expectTheirs(); },
      "1 because ROCBLAS_CHECK_NUMERICS");
}

TEST(RocblasDropIn, TakesTheCallsThatHipblasMakes) {
  Gemm gemm(kRocblas, {.input = f32, .typing = Typing::byName});
  gemm.function = dlsym(load(kRocblas.wheel), "hipblasSgemm");
  ASSERT_NE(gemm.function, nullptr);
  gemm.expectOurs();
}

}  // namespace
}  // namespace gemmlt::tests
