#include "clients/tests/source_tree/bench_input_support.hpp"

namespace gemmlt::clients {
namespace {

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
  for (const char* flags :
       {"-r f32_r --compute_type f32_emulated_r", "-r f32_r --compute_type c_f32_emulated_r"})
    EXPECT_EQ(requestOf(flags).matmul.problem.types.math, Math::emulated);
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
  const std::string_view log =
      "[rank0]: - { function: matmul, M: 1 }\n"
      "\x1B[1;36m(worker)\x1B[0m - { function: matmul, M: 2 }\x1B[0m\n"
      "50%\rhipblaslt-bench\xC2\xA0-m\xC2\xA0 3\n\x1B[";
  EXPECT_EQ(labelsOf(log), "f16 NN 1x128x128; f16 NN 2x128x128; f16 NN 3x128x128; ");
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
  for (const std::string_view clean : {kTests, kLoggedLine, std::string_view("- { M: 3 }\n- { M: 4 }\n")}) {
    std::string saved = "\xEF\xBB\xBF# saved on Windows\r\n";
    for (const char letter : clean) saved += letter == '\n' ? " \t\r\n\r\n" : std::string(1, letter);
    EXPECT_EQ(labelsOf(saved), labelsOf(clean));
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
  EXPECT_TRUE(mentions(refusalOf([&] { readRequests(loop); }), {"64 includes"}));
}

TEST(BenchInput, NamesTheLineAndTheCause) {
  EXPECT_TRUE(mentions(refusalOfText("\ngemmlt-bench -m 1,024"), {"in:2", "-m", "1,024"}));
  EXPECT_TRUE(mentions(refusalOfText("gemmlt-bench --transA X"), {"in:1", "--transA", "N, T"}));
  EXPECT_TRUE(mentions(refusalOfText("gemmlt-bench --a_type non-supported type"), {"--a_type", "f16_r"}));
  EXPECT_TRUE(mentions(refusalOfText("gemmlt-bench -m -n 4"), {"-m has no value"}));
  EXPECT_TRUE(
      mentions(refusalOfText("gemmlt-bench -m 4\n  -m 8"), {"in:1", "-m is given again", "backslash"}));
  EXPECT_TRUE(mentions(refusalOfText("gemmlt-bench -r i8_r --alpha 0.5"), {"--alpha", "integer"}));
  EXPECT_TRUE(mentions(refusalOfText("gemmlt-bench -m 4000000000 -k 4000000000"), {"would span"}));
  EXPECT_TRUE(mentions(refusalOfText("- { M: 1 }\n- { M: 2, N"), {"in:2", "incomplete"}));
  EXPECT_TRUE(mentions(refusalOfText("Tests:\n- M: 1\n  trans: T\n"), {"in:3", "trans"}));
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

TEST(BenchInput, ReadsCommandsAsTheyArePosted) {
  for (const std::string_view posted : {
           "root@gpu-0:/app# ./clients/staging/hipblaslt-bench -m 4 --transA T -v 1",
           "/opt/hipblaslt-bench/hipblaslt-bench -m 4 --transa t 2>&1 | tee out.txt",
           "HIP_VISIBLE_DEVICES=4 hipblaslt-bench.exe -m 4 --transA T > out.txt &",
           "Run `hipblaslt-bench -m 4 --transA T` to see it.",
           "```yaml\n- M: 4\n  transA: T\n```",
           "```bash\nhipblaslt-bench **-m 4** **--transA T**\n```",
           "hipblaslt-bench \u2013m 4 \u2014transA T",
           "hipblaslt-bench -m 4 \\ \n\n    --transA T \\\n",
           "hipblaslt-bench -m 4 \n  --lda 128\n  --transA T  \n*/",
           "worker #3: hipblaslt-bench -m 4 --transA T # was hipblaslt-bench -m 8",
           "hipblaslt-bench --yaml other.yaml\nTests: 5 passed\nhipblaslt-bench -m 4 --transA T",
           "[1] - {function: matmul, M: 4, : , transA: T, algo_method: 2}",
           "- { M: 4, : , name: 'a #1', transA: T }",
       }) {
    EXPECT_EQ(labelsOf(posted), "f16 TN 4x128x128; ") << posted;
  }
  EXPECT_EQ(labelsOf("gemmlt-bench -m 1 && gemmlt-bench -m 2; ls\n\xEF\xBB\xBF- { M: 3 }"),
            "f16 NN 1x128x128; f16 NN 2x128x128; f16 NN 3x128x128; ");
}

TEST(BenchInput, ReadsTablesAsSpreadsheetsSaveThem) {
  for (const std::string_view table : {
           "m,transA,Batch_Count,name\n4,T,2,\"a,b\"\n,,,\n8,n,,\n",
           "sep=;\nm;transA;batch_count;name\n4.0;T;2;a,b\n;;;\n8;n;;\n",
           "Shapes\n\nM\tTRANSA\tbatch_count\tnote\n4\tT\t2\tx\n8\tN\t1\ty # slow\n",
       }) {
    EXPECT_EQ(labelsOf(table), "f16 TN 4x128x128 b2; f16 NN 8x128x128; ") << table;
  }
  EXPECT_EQ(
      labelsOf("transA,M,N,K,d_type,compute_type,hipblaslt-Gflops,us\nN,2,3,4,f32_r,f32_r, 530.9, 7.9\n"),
      "f32 NN 2x3x4; ");
}

TEST(BenchInput, GuessesAtNothingAmbiguous) {
  for (const auto& [text, place, cause] : std::initializer_list<std::array<std::string_view, 3>>{
           {"- { M: 1 }\n- { M: 1, m: 2 }", "in:2", "m is given twice"},
           {"- { M: , N: 2 }", "in:1", "M has no value"},
           {"Tests:\n- {M: 1, m: 2}", "in:2", "m is given twice"},
           {"m,transA,n\n1,N,2\n1,024,N,2\n", "in:3", "4 columns, but its header has 3"},
           {"m,transA,n,k,lda\n1,N,2,3,4\n1,N", "in:3", "2 columns"},
           {"m;transA;alpha\n1;N;1,5\n", "in:2", "'1,5'"},
           {"m;transA\n1.000;N\n", "in:2", "'1.000'"},
           {"m,transA\n,N\n", "in:2", "m has no value"},
           {"hipblaslt-bench -m 40\n96 -n 8 --compute_type f32_r\n", "in:2", "rest of the line before"},
           {"Done\n--transA T\n", "in:2", "flags with no program"},
           {"Tests:\n- M: 1\ninclude: nowhere.yaml\n", "in:3", "nowhere.yaml"},
           {std::string_view("\xFF\xFE-\0 \0", 6), "in:1", "not UTF-8"}}) {
    EXPECT_TRUE(mentions(refusalOfText(text), {place, cause})) << text;
  }
}

TEST(BenchInput, TakesNothingClearForAmbiguous) {
  for (const std::string_view clear : {
           "- { M: 4, lda: , transA: T }",
           "Tests:\n- {M: 4, m: 4, transA: T}",
           "m,transA,lda,ldb\n4,T,,\n# Measured on Tuesday, by Ann\nThe end\n",
           "m,\t\ttransA\n4,\t\tT\n",
           "name,m,transA\na;b;c;d,4,T\n",
           "name,m,transA\n12\" wafer,4,T\n",
           "name,m,transA\n\"a \"\"b\"\", c\",4,T\n",
           "gemmlt-bench -m 4 --name 'q&k' --transA T | tee out",
           "gemmlt-bench -m 4 --transA T\npython run.py --compute_type bf16 --model small\n",
       }) {
    EXPECT_EQ(labelsOf(clear), "f16 TN 4x128x128; ") << clear;
  }
}

TEST(BenchInput, TakesGroupsOfAnySizeThatCannotOverflow) {
  EXPECT_EQ(requestOf("--grouped_gemm -m 3000000000 -m 1 -n 1 -k 1").matmul.groups.at(0).m, 3'000'000'000);
  EXPECT_TRUE(
      mentions(refusalOfText("gemmlt-bench --grouped_gemm -m 1099511627776 -m 0 -n 0 -k 0 -k 1099511627776"),
               {"in:1", "mean size"}));
}

TEST(BenchInput, ReadsEveryDocumentAndMergesAsYamlDoes) {
  EXPECT_EQ(labelsOf("Tests:\n- M: 1\n--- # more\nTests:\n- M: 2\n"), "f16 NN 1x128x128; f16 NN 2x128x128; ");
  EXPECT_EQ(labelsOf("a: &a {M: 1}\nb: &b {M: 2, N: 3}\nTests:\n- <<: [*a, *b]\n"), "f16 NN 1x3x128; ");
}

}  // namespace
}  // namespace gemmlt::clients
