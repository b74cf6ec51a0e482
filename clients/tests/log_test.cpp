#include <fnmatch.h>
#include <sys/wait.h>

#include <algorithm>
#include <thread>

#include "clients/tests/api_support.hpp"
#include "clients/tests/trial.hpp"

namespace gemmlt::test {
namespace {

// The first is run twice, the second with alpha 0, and a last call is refused.
const Scenario kThreeMatmuls("three matmuls", [] {
  clients::MatmulCase fused = smallCase(16, 24, 32, 2);
  fused.problem.layout.b = Transpose::yes;
  fused.problem.b = {40, 1280};
  fused.problem.bias = Bias::perRow;
  fused.problem.activation = Activation::relu;
  fused.problem.computeUnitTarget = 8;
  fused.alpha = 1.0000001;
  fused.beta = -1e-20;
  Call call(fused);
  const gemmltMatmulAlgo_t algo = call.offers().at(0).algo;
  const char* kernel = nullptr;
  clients::check(gemmltMatmulAlgoGetKernelName(call.handle.get(), &algo, &kernel));
  fmt::print("offer {} {} {} {}\nuses {}\n", call.nameOf(algo),
             clients::attributeOf(algo, GEMMLT_ALGO_SOLUTION_INDEX),
             clients::attributeOf(algo, GEMMLT_ALGO_GRID), clients::attributeOf(algo, GEMMLT_ALGO_SPLIT_K),
             kernel);
  for (int i = 0; i < 2; ++i) clients::check(call.run(&algo));

  clients::MatmulCase scaling = smallCase(8, 8, 40);
  scaling.alpha = 0;
  EXPECT_TRUE(Call(scaling).runsCorrectly());
  call.memory.d = nullptr;
  EXPECT_NE(call.run(), GEMMLT_STATUS_SUCCESS);
});

std::string kernelIn(const ChildOutput& child) { return linesWith(child.out, "uses ").at(0).substr(5); }

TEST(Log, IsSilentByDefault) { EXPECT_EQ(runChild(kThreeMatmuls, {}).err, ""); }

TEST(Log, WarnsOfHipblasltsSettingsUnlessTheyAreOff) {
  EXPECT_TRUE(mentions(
      runChild(kThreeMatmuls, {"HIPBLASLT_OVERRIDE_COMPUTE_TYPE_XF32=0", "HIPBLASLT_TUNING_MODE=tune"}).err,
      {"XF32=0 is ignored", "MODE=tune is ignored"}));
  EXPECT_EQ(
      runChild(kThreeMatmuls, {"HIPBLASLT_OVERRIDE_COMPUTE_TYPE_XF32=-1", "HIPBLASLT_TUNING_MODE=off"}).err,
      "");
}

TEST(Log, LevelsAddUp) {
  const auto kindsAt = [](int level) {
    const std::string log = runChild(kThreeMatmuls, {fmt::format("HIPBLASLT_LOG_LEVEL={}", level)}).err;
    std::string kinds;
    for (const std::string kind : {"[Error]", "[Trace]", "[Info]", "[Api]", "gemmlt-bench"}) {
      if (log.find(kind) != std::string::npos) kinds += kind;
    }
    return kinds;
  };
  EXPECT_EQ(kindsAt(1), "[Error]");
  EXPECT_EQ(kindsAt(2), "[Error][Trace]");
  EXPECT_EQ(kindsAt(4), "[Error][Trace][Info]");
  EXPECT_EQ(kindsAt(5), "[Error][Trace][Info][Api]");
}

TEST(Log, TracesMatmulsAndErrors) {
  const std::vector<std::string> lines = linesWith(runChild(kThreeMatmuls, {"HIPBLASLT_LOG_MASK=3"}).err, "");
  ASSERT_EQ(lines.size(), 4U);
  const char* trace =
      "?2*-*-* *:*:*]?GEMMLT]?[0-9]*]?Trace]?gemmltMatmul] "
      "A=0x* Adesc=?type=R_16F rows=16 cols=32 ld=16 batch_count=2 batch_stride=512? B=0x* Bdesc=* C=0x* "
      "Cdesc=* D=0x* Ddesc=* computeDesc=?computeType=COMPUTE_32F scaleType=R_32F transA=OP_N transB=OP_T "
      "epilogue=EPILOGUE_RELU_BIAS biasPointer=0x*? workSpace=0x* workSpaceSizeInBytes=8388608 "
      "alpha=1.0000001 beta=-1e-20 stream=0x*";
  EXPECT_EQ(fnmatch(trace, lines[0].c_str(), 0), 0) << lines[0];
  EXPECT_TRUE(
      mentions(lines[3], {"][GEMMLT][", "][Error][gemmltMatmul] GEMMLT_STATUS_INVALID_VALUE: D is null"}));
}

TEST(Log, TheReplayLineHoldsTheWholeCall) {
  const ChildOutput child =
      runChild(kThreeMatmuls, {"HIPBLASLT_LOG_MASK=32", "HIPBLASLT_BENCH_PRINT_COMMAND=1"});
  const Offer offer = offersIn(child).front();
  const std::vector<std::string> lines = linesWith(child.err, "");
  ASSERT_EQ(lines.size(), 3U);
  EXPECT_EQ(lines[0],
            fmt::format("gemmlt-bench --api_method c -m 16 -n 24 -k 32 --lda 16 --ldb 40 --ldc 16 --ldd 16 "
                        "--stride_a 512 --stride_b 1280 --stride_c 384 --stride_d 384 --alpha 1.0000001 "
                        "--beta -1e-20 --transA N --transB T --batch_count 2 --scaleA 0 --scaleB 0 "
                        "--bias_vector --bias_source d --a_type f16_r --b_type f16_r --c_type f32_r "
                        "--d_type f32_r --scale_type f32_r --bias_type f32_r --compute_type f32_r "
                        "--algo_method index --solution_index {} --splitk {} --grid {} --sm_count_target 8 "
                        "--activation_type relu --any_stride --rotating 0 --cold_iters 0 --iters 0",
                        offer.index, offer.splitK, offer.grid));
  EXPECT_TRUE(mentions(lines[2], {" -k 40 ", " --alpha 0 "}));
  EXPECT_EQ(linesWith(child.out, "gemmlt-bench"), lines);
}

TEST(Log, ProfilesCountEqualCalls) {
  const ChildOutput child = runChild(kThreeMatmuls, {"HIPBLASLT_LOG_MASK=192"});
  const Offer offer = offersIn(child).front();
  const std::string problem =
      "- { function: matmul, M: 16, N: 24, K: 32, lda: 16, ldb: 40, ldc: 16, ldd: 16, stride_a: 512, "
      "stride_b: 1280, stride_c: 384, stride_d: 384, alpha: 1.0000001, beta: -1e-20, transA: N, transB: T, "
      "batch_count: 2, scaleA: 0, scaleB: 0, scaleC: 0, scaleD: 0, swizzleA: false, swizzleB: false, "
      "scaleAlpha_vector: false, gradient: false, use_e: false, bias_vector: true, bias_source: d, "
      "a_type: f16_r, b_type: f16_r, c_type: f32_r, d_type: f32_r, scale_type: f32_r, bias_type: f32_r, "
      "aux_type: f32_r, compute_type: c_f32_r, sm_count_target: 8";
  const std::string solution =
      fmt::format("solution_index: {}, splitk: {}, grid: {}", offer.index, offer.splitK, offer.grid);
  const std::string rest =
      "activation_type: relu, flush: false, any_stride: true, rotating: 0, cold_iters: 0, iters: 0";
  const std::vector<std::string> expected{
      fmt::format("{}, algo_method: 2, {}, {}, call_count: 2 }}", problem, solution, rest),
      fmt::format("{}, {}, {}, solution_Name: {}, kernel_name: {}, call_count: 2 }}", problem, rest, solution,
                  offer.name, kernelIn(child))};
  std::vector<std::string> records = linesWith(child.err, "M: 16,");
  for (std::string& record : records)
    record.erase(record.rfind(',') + 1, record.find("call_count") - record.rfind(',') - 2);
  EXPECT_EQ(records, expected);
  EXPECT_EQ(linesWith(child.err, "call_count: 1 }").size(), 2U);
}

const Scenario kFeatures("features", [] {
  Trial grouped;
  grouped.problem = smallCase(8, 4, 16).problem;
  Trial clamped = grouped;
  Problem& p = clamped.problem;
  p.transposed = p.aux = p.scaleAux = p.scaleD = p.amax = true;
  p.activation = Activation::clamp;
  p.scaleA = Scale::vector;
  clients::pack(p);
  clamped.clampLow = -INFINITY;
  clamped.clampHigh = 6;
  grouped.setGroups({clients::GroupShape::packed({}, 8, 3, 16), clients::GroupShape::packed({}, 24, 0, 8)});
  Trial onDevice = grouped;
  onDevice.problem.groupsOnDevice = true;
  for (Trial& trial : std::array{clamped, grouped, onDevice}) {
    trial.offers = 0;
    expectCorrect({trial}, 1);
  }
});

TEST(Log, HoldsEachFeatureAsTheCallerGaveIt) {
  const std::string log = runChild(kFeatures, {"GEMMLT_LOG_MASK=96"}).err;
  EXPECT_TRUE(mentions(log, {"-m 4 -n 8 -k 16 --lda 16 --ldb 8 --ldc 8 --ldd 8 --lde 8 "}));
  EXPECT_TRUE(
      mentions(log, {" --transA T --transB T --row_order_d --batch_count 1 --scaleA 0 --scaleB 2 --scaleD "
                     "--scaleE --amaxD --use_e --activation_arg1 -inf --activation_arg2 6 "}));
  EXPECT_TRUE(mentions(log, {"scaleA: 0, scaleB: 2, scaleC: 0, scaleD: 1, scaleE: true, amaxD: true, "}));
  EXPECT_TRUE(mentions(log, {"-m 8 -n 3 -k 16 --lda 8 --ldb 16 --ldc 8 --ldd 8 -m 24 -n 0 -k 8 --lda 24 "
                             "--ldb 8 --ldc 24 --ldd 24 --grouped_gemm --alpha"}));
  EXPECT_TRUE(
      mentions(log, {"M: 8 24, N: 3 0, K: 16 8, ", " --grouped_gemm --use_user_args --group_count 2 "}));
}

const Scenario kFork("fork", [] {
  clients::check(Call(smallCase(8, 8, 8)).run());
  const pid_t child = fork();
  if (child == 0) std::exit(0);
  waitpid(child, nullptr, 0);
});

TEST(Log, AForkedChildDoesNotRepeatItsParentsProfile) {
  if (catalog().target != "host") GTEST_SKIP() << "a GPU's runtime does not survive a fork";
  EXPECT_EQ(linesWith(runChild(kFork, {"GEMMLT_LOG_MASK=64"}).err, "call_count").size(), 1U);
}

TEST(Log, TensileDbPrintsOnStandardOutput) {
  const ChildOutput child = runChild(kThreeMatmuls, {"TENSILE_DB=0x38000"});
  EXPECT_TRUE(
      mentions(child.out, {fmt::format("Running kernel: {}\n", kernelIn(child)), "Solution selection time: ",
                           fmt::format("Library logic solution index of winning solution: {}\n",
                                       offersIn(child).front().index)}));
  EXPECT_EQ(child.err, "");
}

const Scenario kSixteenThreads("sixteen threads", [] {
  fmt::print("pid {}\n", getpid());
  std::vector<std::jthread> threads(16);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      Call call(smallCase(8, 8, 8));
      for (int i = 0; i < 4; ++i) EXPECT_TRUE(call.runsCorrectly());
    });
  }
});

TEST(Log, ThreadsWriteWholeLinesToAFileNamedAfterTheProcess) {
  const TemporaryFolder folder;
  const ChildOutput child =
      runChild(kSixteenThreads,
               {"GEMMLT_LOG_MASK=96", "HIPBLASLT_LOG_FILE=" + (folder.path() / "run-%i.log").string()});
  const std::vector<std::string> lines =
      linesWith(folder.read(fmt::format("run-{}.log", linesWith(child.out, "pid ").at(0).substr(4))), "");
  ASSERT_EQ(lines.size(), 65U);
  EXPECT_EQ(std::count(lines.begin(), lines.end(), lines.front()), 64);
  EXPECT_EQ(std::ranges::count_if(lines, [](const auto& line) { return line.ends_with("call_count: 64 }"); }),
            1);
  EXPECT_EQ(child.err, "");
}

TEST(Log, KeepsWhatTheFileHeld) {
  const TemporaryFolder folder;
  runChild(kThreeMatmuls,
           {"GEMMLT_LOG_MASK=32", "GEMMLT_LOG_FILE=" + folder.write("log", "earlier\n").string()});
  EXPECT_TRUE(mentions(folder.read("log"), {"earlier\ngemmlt-bench "}));
}

TEST(Log, AnUnwritableFileCostsOneWarning) {
  const TemporaryFolder folder;
  for (const std::string& path : {(folder.path() / "no/such/log").string(), std::string("/dev/full")}) {
    const ChildOutput child = runChild(kThreeMatmuls, {"GEMMLT_LOG_MASK=255", "GEMMLT_LOG_FILE=" + path});
    EXPECT_EQ(linesWith(child.err, "").size(), 1U) << child.err;
    EXPECT_TRUE(mentions(child.err, {path, "cannot be written"}));
  }
}

}  // namespace
}  // namespace gemmlt::test
