#include "clients/bench/plot.hpp"
#include "clients/tests/source_tree/program_test.hpp"
#include "clients/workloads/timing.hpp"

namespace gemmlt::clients {
namespace {

using test::mentions;
using Bench = test::ProgramTest;
using SimulatedBench = test::SimulatedProgramTest;

TEST_F(Bench, VerifiesEveryKindOfProblem) {
  for (const char* flags :
       {"-r bf16_r -m 300 -n 200 -k 500", "-r f64_r --transA t --transB T --alpha -2 --beta 0.5 --c_equal_d",
        "-r i8_r --beta 3 --batch_count 3 --initialization norm_dist --rotating 1 --use_gpu_timer",
        "-r s --compute_type f32_emulated_r -k 200",
        "-r s --compute_type xf32_r --bias_vector --activation_type gelu --initialization trig_float",
        "-m 7 --lda 9 --ldc 0 --beta 1 --batch 2 --stride_b 0 --any_stride --initialization rand_int",
        "-r f6_r --transA T --scaleA 3 --scaleB 3 -k 0", "-m 1500 -n 40 -k 1500 -i 1 -j 0", "-k 0 --beta 2",
        "-m 0", "--alpha 0", "--alpha nan",
        "--bias_vector --bias_type non-supported type --aux_type non-supported type"}) {
    EXPECT_EQ(run(fmt::format("gemmlt-bench -v 1 {}", flags)), 0) << flags << output;
    EXPECT_TRUE(mentions(output, {"us,CPU-Gflops,CPU-us,norm_error,atol,rtol", "f64: passed"})) << flags;
  }
}

TEST_F(Bench, PrintsTheColumnsOfHipblasltBenchAndReadsThemBack) {
  ASSERT_EQ(run("gemmlt-bench -m 16 -n 8 -k 4 | tee first.csv && gemmlt-bench --yaml - < first.csv"), 0)
      << output;
  EXPECT_EQ(
      countIn(
          output,
          "Is supported 1 / Total solutions: 1\n[0]:transA,transB,grouped_gemm,batch_count,m,n,k,alpha,lda,"
          "stride_a,beta,ldb,stride_b,ldc,stride_c,ldd,stride_d,a_type,b_type,c_type,d_type,compute_type,"
          "scaleA,scaleB,scaleC,scaleD,amaxD,swizzle_a,swizzle_b,activation_type,bias_vector,bias_type,"
          "aux_type,rotating_buffer,flush,use_gpu_timer,hipblaslt-Gflops,hipblaslt-GB/s,us\n"
          "    N,N,0,1,16,8,4,1,16,64,0,4,32,16,128,16,128,f16_r,f16_r,f16_r,f16_r,f32_r,0,0,0,0,0,0,0,"
          "none,0,f16_r,f16_r,0,0,0,"),
      2)
      << output;
}

TEST_F(Bench, OneWrongElementFailsTheRun) {
  for (const char* flags : {"-v", "--compare methods -m 128"}) {
    EXPECT_EQ(run(fmt::format("{} gemmlt-bench -r f32_r {}", kFaultyMatmul, flags)), 1);
    EXPECT_TRUE(mentions(output, {"wrong result", "D(5, 0)"}));
  }
}

TEST_F(Bench, ExitCodesTellBadInputFromMissingFeatures) {
  for (const auto& [flags, code, words] : std::initializer_list<std::tuple<const char*, int, const char*>>{
           {"", 0, "--solution_index"},
           {"--no_such_flag", 2, "--no_such_flag"},
           {"-m twelve", 2, "twelve"},
           {"--yaml absent.yaml", 2, "absent.yaml"},
           {"--device 1", 2, "device 1"},
           {"--gpu voodoo", 2, "voodoo"},
           {"--compare cublaslt", 2, "cuBLASLt"},
           {"-v --plot absent/chart.svg", 2, "absent"},
           {"--algo_method index --solution_index 1073741824", 2, "1073741824"},
           {"--scaleA 4", 3, "--scaleA 4 is not supported"},
           {"--suite speed --group fp8 --ulp", 3, "f8>bf16 TN 4096x4096x4096"}}) {
    EXPECT_EQ(run(fmt::format("gemmlt-bench {}", flags)), code) << flags;
    EXPECT_TRUE(mentions(output, {words}));
    EXPECT_EQ(countIn(output, "Gflops"), 0);
  }
}

TEST_F(Bench, GoesOnPastWhatIsNotSupportedAndSaysForeignIndicesOnce) {
  folder.write("log",
               "hipblaslt-bench -m 5 -r f32_c\nhipblaslt-bench -m 6 --algo_method index --solution_index 7\n"
               "hipblaslt-bench -m 7 --algo_method index --solution_index 8\n");
  EXPECT_EQ(run("gemmlt-bench --yaml log -v"), 0);
  EXPECT_EQ(countIn(output, "skipped"), 1);
  EXPECT_EQ(countIn(output, "passed"), 2);
  EXPECT_EQ(countIn(output, "mean nothing here"), 1);
}

TEST_F(Bench, ExplainsTheShippedSuitesWithNoDevice) {
  environment = "GEMMLT_BACKEND=cuda";
  EXPECT_EQ(run("gemmlt-bench --suite speed --gpu host"), 0) << output;
  EXPECT_EQ(countIn(output, "predicted us"), 70);
  EXPECT_EQ(run("gemmlt-bench --suite experts --gpu host"), 0) << output;
  EXPECT_EQ(countIn(output, "predicted us"), 9);
  EXPECT_EQ(run("gemmlt-bench --suite waves --gpu host"), 0) << output;
}

TEST_F(Bench, PlotsSweepsAsLinesAndKeepsTextAsText) {
  folder.write("sweep", "Tests:\n- {M: 8..32..8}\n");
  folder.write("mixed", "Tests:\n- {group: '<b>& \xE9t\u00E9', M: [8, 9], N: [8, 9]}\n");
  ASSERT_EQ(run("gemmlt-bench --yaml sweep --compare methods --plot lines.svg"), 0) << output;
  EXPECT_EQ(countIn(folder.read("lines.svg"), "<circle"), 4 * 3);
  ASSERT_EQ(run("gemmlt-bench --yaml mixed --compare methods --plot bars.svg"), 0) << output;
  EXPECT_TRUE(mentions(folder.read("bars.svg"), {"&#60;b&#62;&#38; \uFFFDt\u00E9<", "f16 NN 9x8x128"}));
}

TEST_F(Bench, PutsNoFormulaAmongItsRows) {
  folder.write("tests", "Tests:\n- {group: '=1+1,\"@A1', HMM: true}\n- {M: 1}\n");
  ASSERT_EQ(run("gemmlt-bench --yaml tests"), 0) << output;
  EXPECT_TRUE(mentions(output, {"\n'=1+1,\"'@A1 "}));
}

TEST_F(Bench, WritingAFileKeepsLinksPermissionsAndPipes) {
  ASSERT_EQ(run("touch real && chmod 660 real && ln -s real link && gemmlt-bench --plot link && test -L link "
                "&& stat -c mode=%a real"),
            0)
      << output;
  EXPECT_TRUE(mentions(output, {"mode=660"}));
  EXPECT_TRUE(mentions(folder.read("real"), {"<svg"}));
  EXPECT_EQ(run("mkfifo pipe && ! gemmlt-bench --plot pipe && test -p pipe"), 0);
  EXPECT_TRUE(mentions(output, {"not a plain file"}));
}

TEST(BenchArithmetic, RatiosAreAboveOneWhereWeAreFaster) {
  EXPECT_EQ((Results::Row{nullptr, {2, 3}}.ratio(1)), 1.5);
  const Summary summary(std::vector{0.5, 8.0});
  EXPECT_DOUBLE_EQ(summary.geometricMean, 2);
  EXPECT_EQ(summary.worst, 0.5);
  EXPECT_EQ(median({9, 1, 2}), 2);
  EXPECT_EQ(median({9, 1, 2, 4}), 3);
}

TEST_F(SimulatedBench, WhatIsLoggedReplaysOnTheSameSolutionGridAndSplit) {
  ASSERT_EQ(
      simulate("gemmlt-bench -m 40 -n 24 -k 1024 --transA T --alpha 1.1 --beta -2 --ldd 48 --bias_vector "
               "--activation_type relu --splitk 3 --sm_count_target 16",
               "GEMMLT_LOG_MASK=224 GEMMLT_LOG_FILE=log"),
      0)
      << output;
  EXPECT_TRUE(mentions(output, {"not GPU times"}));
  const std::string log = folder.read("log");
  const std::string line = log.substr(0, log.find('\n') + 1);
  EXPECT_TRUE(mentions(line, {"--splitk 3", "--sm_count_target 16"}));
  ASSERT_EQ(simulate(line, "GEMMLT_LOG_MASK=32 GEMMLT_LOG_FILE=pasted"), 0) << output;
  EXPECT_EQ(folder.read("pasted"), line);
  ASSERT_EQ(simulate("gemmlt-bench --yaml log", "GEMMLT_LOG_MASK=32 GEMMLT_LOG_FILE=read"), 0) << output;
  EXPECT_EQ(folder.read("read"), line + line + line);
}

TEST_F(SimulatedBench, ComparesWithAPeerByGroup) {
  folder.write("tests",
               "Tests:\n- {group: one, M: 32, N: 16, K: 64, bias_vector: true}\n"
               "- {group: two, M: 24, N: 8, K: 64, batch_count: 2, requested_solution_num: 3}\n");
  ASSERT_EQ(simulate("gemmlt-bench --compare hipblaslt --yaml tests"), 0) << output;
  EXPECT_TRUE(mentions(output, {"Peer: hipBLASLt", "choice 3, index", "geomean", "\none              1",
                                "\nall              2"}));
  EXPECT_EQ(countIn(output, "left out"), 0) << output;
  ASSERT_EQ(simulate("gemmlt-bench --compare hipblaslt --host_costs -m 16 -n 16"), 0) << output;
  EXPECT_TRUE(mentions(output, {"repeated shape", "\nhipBLASLt", "first result", "\nhipblaslt"}));
}

// The stand-in is gemmlt, so the log has the calls of both.
TEST_F(SimulatedBench, ThePeerOfNarrowWeightsRunsThemInTheTypeOfB) {
  ASSERT_EQ(
      simulate(
          "gemmlt-bench --compare hipblaslt --a_type i4_r --b_type bf16_r --scaleA 1009 -m 32 -n 8 -k 64",
          "GEMMLT_LOG_MASK=64 GEMMLT_LOG_FILE=log"),
      0)
      << output;
  EXPECT_TRUE(
      mentions(output, {"the peer runs the same shape with A in the type of B", "i4*bf16>bf16 TN 32x8x64"}));
  EXPECT_EQ(countIn(output, "left out") + countIn(output, "skipped"), 0) << output;
  EXPECT_TRUE(
      mentions(folder.read("log"), {"a_type: i4_r, b_type: bf16_r", "a_type: bf16_r, b_type: bf16_r"}));
}

TEST_F(SimulatedBench, WhereThePeerCannotRunOurTimeAndTheOtherProblemsStand) {
  folder.write("tests", "Tests:\n- {M: 8, N: 8, K: 8, grouped_gemm: [2, 0]}\n");
  ASSERT_EQ(simulate("gemmlt-bench --compare hipblaslt --yaml tests"), 0) << output;
  EXPECT_EQ(countIn(output, "8x8x8 g2"), 2) << output;
  EXPECT_EQ(countIn(output, "skipped: the peer has no such operation"), 1);
  EXPECT_EQ(countIn(output, "gfx942_"), 2);
}

TEST_F(SimulatedBench, OnlyMethodTwoIsBoundToStreamK) {
  ASSERT_EQ(
      simulate("gemmlt-bench --compare methods -m 32 -n 32 -k 1024 --print_kernel_info | grep '^ *method'"),
      0);
  EXPECT_EQ(countIn(output, "\n"), 2);
  EXPECT_EQ(countIn(output, "_SK"), 1);
  EXPECT_TRUE(output.ends_with("_SK\n")) << output;
  ASSERT_EQ(run("TENSILE_SOLUTION_SELECTION_METHOD=0 gemmlt-bench --gpu mi300x"), 0);
  EXPECT_TRUE(mentions(output, {"304 compute units", "method 0 does not split K"}));
}

}  // namespace
}  // namespace gemmlt::clients
