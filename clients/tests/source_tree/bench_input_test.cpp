#include "clients/bench/input.hpp"
#include "clients/tests/support.hpp"

namespace gemmlt::clients {
namespace {

using test::mentions;
using test::refusalOf;

std::string labelsOf(std::string_view text) {
  std::string labels;
  for (const Request& request : parseRequests(text, "in")) labels += request.label + "; ";
  return labels;
}

std::string refusalOfText(std::string_view text) {
  return refusalOf([&] { parseRequests(text, "in"); });
}

Request requestOf(const std::string& flags) { return parseRequests("gemmlt-bench " + flags, "in").at(0); }

constexpr std::string_view kLoggedLine =
    "hipblaslt-bench --api_method c -m 30 -n 20 -k 10 --lda 16 --ldb 10 --ldc 30 --ldd 32 --stride_a 0 "
    "--stride_b 0 --stride_c 0 --stride_d 0 --alpha -1.500000 --alphai 0 --beta 0.000000 --betai 0.000000 "
    "--transA T --transB N --batch_count 1 --scaleA 0 --scaleB 0   --bias_vector --bias_source d "
    "--a_type bf16_r --b_type bf16_r --c_type bf16_r --d_type bf16_r --scale_type f32_r --bias_type f32_r "
    "--aux_type non-supported type --splitk 4 --compute_type f32_r --algo_method index --solution_index -7 "
    "--activation_type gelu --any_stride --rotating 0 --cold_iters 0 --iters 0 -v 1\n";

TEST(BenchInput, ReadsALineThatHipblasltLogged) {
  const Request request = parseRequests(kLoggedLine, "in").at(0);
  EXPECT_EQ(request.label, "bf16 TN 30x20x10 bias gelu");
  EXPECT_EQ(request.unsupported, "");
  EXPECT_EQ(request.matmul.problem.a, (Strides{16, 0}));
  EXPECT_EQ(request.matmul.problem.d, (Strides{32, 0}));
  EXPECT_EQ(request.matmul.problem.biasType, DataType::f32);
  EXPECT_EQ(request.matmul.alpha, -1.5);
  EXPECT_TRUE(request.verify);
  EXPECT_FALSE(request.solutionIndex);
  EXPECT_EQ(request.splitK, 0);
  EXPECT_FALSE(request.coldIterations);
}

TEST(BenchInput, KeepsOurOwnSolutionGridAndSplit) {
  const Request request =
      requestOf("--algo_method index --solution_index 1073741824 --splitk 3 --grid 12 --sm_count_target 64");
  EXPECT_EQ(request.solutionIndex, 1 << 30);
  EXPECT_EQ(request.splitK, 3);
  EXPECT_EQ(request.grid, 12);
  EXPECT_EQ(request.matmul.problem.computeUnitTarget, 64);
}

TEST(BenchInput, TakesFastComputeTypesAsTheLibraryDoes) {
  EXPECT_EQ(requestOf("-r f32_r --compute_type f32_bf16_r").matmul.problem.types.math, Math::tf32);
  for (const char* flags : {"-r f32_r --compute_type c_f32_fast_f16_r", "-r bf16_r --compute_type xf32_r"}) {
    EXPECT_EQ(requestOf(flags).unsupported, "");
    EXPECT_EQ(requestOf(flags).matmul.problem.types.math, Math::f32);
  }
}

TEST(BenchInput, RaisesShortStridesUnlessToldToKeepThem) {
  const std::string flags = "-m 8 -n 4 -k 2 --batch 3 --lda 1 --stride_a 0 --ldc 0";
  EXPECT_EQ(requestOf(flags).matmul.problem.a, (Strides{8, 16}));
  EXPECT_EQ(requestOf(flags).matmul.problem.c, (Strides{8, 32}));
  EXPECT_EQ(requestOf(flags + " --any_stride").matmul.problem.a, (Strides{8, 0}));
  EXPECT_EQ(requestOf(flags + " --any_stride").matmul.problem.c.ld, 0);
}

TEST(BenchInput, ReadsRecordsLinesAndTuningRowsAmongOtherOutput) {
  EXPECT_EQ(
      labelsOf("Loading the model - please wait\n"
               "- { function: matmul, M: 1, N: 2, K: 3, : , : , transA: t, compute_type: c_f32_r, "
               "scaleA: 0, use_e: false, algo_method: 2, solution_index: 9, call_count: 40 }\n"
               "$ ./hipblaslt-bench -m 4 -n 5 \\\n    -k=6 -r s  # pasted\n"
               "Git Version: 7d9fb683\n"
               "    transA,transB,batch_count,m,n,k,a_type,b_type,c_type,compute_type,us,solution_index,CUs\n"
               "    N,T,2,7,8,9,bf16_r,bf16_r,f32_r,f32_r,4.5,1234,304\n"),
      "f16 TN 1x2x3; f32 NN 4x5x6; bf16>f32 NT 7x8x9 b2; ");
}

TEST(BenchInput, ReadsEveryRowOfATableWithItsStrides) {
  const auto requests = parseRequests(
      "N, \"M\", batch_count, stride_a, transA\n1, 2, 1, 0, N\n3, \"4\", 5, 0, N\nDone\n", "in");
  ASSERT_EQ(requests.size(), 2);
  EXPECT_EQ(requests[1].label, "f16 NN 4x3x128 b5");
  EXPECT_EQ(requests[1].matmul.problem.a.batch, 0);
}

TEST(BenchInput, ReadsWhatLaunchersTerminalsAndWebPagesLeave) {
  const test::TemporaryFolder folder;
  const auto log = folder.write("log",
                                "[rank0]: - { function: matmul, M: 1 }\n"
                                "\x1B[1;36m(worker)\x1B[0m - { function: matmul, M: 2 }\x1B[0m\n"
                                "50%\rhipblaslt-bench\xC2\xA0-m\xC2\xA0 3\n\x1B[");
  EXPECT_EQ(labelsOf(readText(log)), "f16 NN 1x128x128; f16 NN 2x128x128; f16 NN 3x128x128; ");
}

constexpr std::string_view kTests = R"(---
Definitions:
  - &types
    - {a_type: f16_r, b_type: f16_r, c_type: f32_r, d_type: f32_r}
    - {precision: i8_r}
  - &base {M: 99, K: 3, transB: T}
Tests:
- name: first
  M: [1, 2]
  <<: *base
  N: 5
  function: {matmul: *types}
- group: second
  matrix_size: [{M: 7, N: 8..24..16, K: 9}]
...
)";
constexpr std::string_view kTestLabels =
    "f16>f32 NT 1x5x3; i8>i32 NT 1x5x3; f16>f32 NT 2x5x3; i8>i32 NT 2x5x3; f16 NN 7x8x9; f16 NN 7x24x9; ";

TEST(BenchInput, MultipliesOutATestsList) {
  EXPECT_EQ(labelsOf(kTests), kTestLabels);
  EXPECT_EQ(labelsOf("- M: 1\n  N: [2, 3]\n"), "f16 NN 1x2x128; f16 NN 1x3x128; ");
  Fields overrides;
  overrides.set("-k", "64");
  auto requests = parseRequests(kTests, "in", overrides);
  keepGroups(requests, {"second"});
  ASSERT_EQ(requests.size(), 2);
  EXPECT_EQ(requests[1].label, "f16 NN 7x24x64");
  EXPECT_TRUE(mentions(refusalOf([&] { keepGroups(requests, {"third"}); }), {"third", "second"}));
}

TEST(BenchInput, ReadsFilesAsPeopleSaveThem) {
  const test::TemporaryFolder folder;
  for (const std::string_view clean : {kTests, kLoggedLine, std::string_view("- { M: 3 }\n- { M: 4 }\n")}) {
    std::string saved = "\xEF\xBB\xBF# saved on Windows\r\n";
    for (const char letter : clean) saved += letter == '\n' ? " \t\r\n\r\n" : std::string(1, letter);
    EXPECT_EQ(labelsOf(readText(folder.write("saved", saved))), labelsOf(clean));
  }
}

TEST(BenchInput, IncludesLendTheirAnchorsAndKeepLineNumbers) {
  const test::TemporaryFolder folder;
  folder.write("sizes.yaml", "Definitions:\n  - &small {M: 2, N: 3, K: 4}\n");
  const auto requests =
      parseRequests("include: sizes.yaml\nTests:\n- *small\n- {M: 5}\n", folder.path() / "main");
  EXPECT_EQ(requests.at(0).label, "f16 NN 2x3x4");
  EXPECT_TRUE(requests.at(1).origin.ends_with("main:4"));
  const auto loop = folder.write("loop", "include: loop\n");
  EXPECT_TRUE(mentions(refusalOf([&] { parseRequests(readText(loop), loop); }), {"64 includes"}));
}

TEST(BenchInput, NamesTheLineAndTheCause) {
  EXPECT_TRUE(mentions(refusalOfText("\ngemmlt-bench -m 1,024"), {"in:2", "-m", "1,024"}));
  EXPECT_TRUE(mentions(refusalOfText("gemmlt-bench --transA X"), {"in:1", "--transA", "N, T"}));
  EXPECT_TRUE(mentions(refusalOfText("gemmlt-bench --a_type non-supported type"), {"--a_type", "f16_r"}));
  EXPECT_TRUE(mentions(refusalOfText("gemmlt-bench -m -n 4"), {"-m has no value"}));
  EXPECT_TRUE(mentions(refusalOfText("gemmlt-bench -m 4\n  --transA T"), {"in:2", "backslash"}));
  EXPECT_TRUE(mentions(refusalOfText("gemmlt-bench -r i8_r --alpha 0.5"), {"--alpha", "integer"}));
  EXPECT_TRUE(mentions(refusalOfText("gemmlt-bench -m 4000000000 -k 4000000000"), {"would span"}));
  EXPECT_TRUE(mentions(refusalOfText("- { M: 1 }\n- { M: 2, N"), {"in:2", "incomplete"}));
  EXPECT_TRUE(mentions(refusalOfText("Tests:\n- M: 1\n  transa: T\n"), {"in:3", "transa"}));
  EXPECT_TRUE(mentions(refusalOfText("Tests:\n- M: 1\n- M: -2\n"), {"in:3", "-2"}));
  EXPECT_TRUE(mentions(refusalOfText("Tests:\n- M: *nowhere\n"), {"in:2", "anchor"}));
  EXPECT_TRUE(mentions(refusalOfText("Tests:\n- M:\n"), {"in:2", "M has no value"}));
  EXPECT_TRUE(mentions(refusalOfText("Tests:\n- {M: 1, M: 2}\n"), {"in:2", "twice"}));
  EXPECT_TRUE(mentions(refusalOfText("transA,transB,m,n\n"), {"in:1", "no row"}));
  EXPECT_TRUE(mentions(refusalOfText("hello\n"), {"has no bench line"}));
}

TEST(BenchInput, NamesWhatIsNotSupported) {
  for (const char* flags :
       {"--HMM", "--scaleA 4", "--alphai 1", "--a_type f32_c", "--activation_type sigmoid"}) {
    EXPECT_EQ(requestOf(flags).unsupported, flags + std::string(" is not supported"));
  }
  EXPECT_TRUE(mentions(requestOf("--a_type bf16_r").unsupported, {"A bf16_r, B f16_r"}));
  EXPECT_TRUE(mentions(requestOf("--use_e").unsupported, {"--use_e with --activation_type none"}));
  EXPECT_TRUE(mentions(requestOf("--gradient --activation_type relu").unsupported, {"--gradient", "relu"}));
}

TEST(BenchInput, RefusesWhatExpandsPastTheLimits) {
  EXPECT_TRUE(mentions(refusalOfText("Tests:\n- {M: 1..1000, N: 1..1000, K: 1..1000}"), {"500000 problems"}));
  EXPECT_TRUE(mentions(refusalOfText("Tests:\n- {M: 1..2000000000}"), {"500000 values"}));
  EXPECT_TRUE(mentions(refusalOfText("Tests:\n- M: &self [*self]"), {"deeper"}));
  std::string aliases = "a0: &a0 [1, 2]\n";
  for (int level = 1; level <= 12; ++level) {
    aliases += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", level, level - 1);
  }
  EXPECT_TRUE(mentions(refusalOfText(aliases + "Tests:\n- M: *a12"), {"500000 values"}));
}

}  // namespace
}  // namespace gemmlt::clients
