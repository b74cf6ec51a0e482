// Each feature through the bench, the library's logs and the tuner.
#include <numeric>

#include "clients/tests/source_tree/program_test.hpp"
#include "clients/workloads/input.hpp"
#include "clients/workloads/matmul_request.hpp"
#include "library/tuning/tuning_file.hpp"
#include "python-free-tools/tune/measurements.hpp"

namespace gemmlt::clients {
namespace {

using test::mentions;

// The flags may give a k of their own, or further groups.
std::string bench(std::string_view flags) {
  const bool ownK = flags.find("-k ") != flags.npos && flags.find("--grouped_gemm") == flags.npos;
  return fmt::format("gemmlt-bench -m 40 -n 24 {} {}", ownK ? "" : "-k 64", flags);
}

struct Feature {
  const char* name;
  const char* flags;
  const char* logged;  // Shows that the library was asked for it.
};

constexpr Feature kFeatures[] = {
    {"Fp8", "-r f8_r --d_type bf16_r --scaleA 1 --scaleB 2 --fast_accum", "--fast_accum"},
    {"Fp8Output",
     "--a_type f8_fnuz_r --b_type bf8_fnuz_r --d_type f8_fnuz_r --scaleC --scaleD --amaxD --beta 1 "
     "--bias_vector",
     "--amaxD"},
    {"ScalarsPerBatch", "--batch_count 3 --alpha_per_batch --beta_per_batch --beta 2",
     "--alpha_per_batch --beta_per_batch"},
    {"HalfTimesFp8", "--b_type f8_r --compute_input_typeB f16_r", "--b_type f8_r"},
    {"Int8Output", "-r i8_r --d_type i8_r --bias_vector --activation_type relu", "--bias_type i32_r"},
    {"BlockScales", "-r f8_r --d_type f32_r --transA T -k 300 --scaleA 2005 --scaleB 2004 --batch 2",
     "--scaleA 2005 --scaleB 2004"},
    {"StridedBlockScales",
     "-r f8_r --d_type f32_r --transA T -k 300 --scaleA 2005 --scaleB 2004 --scaleA_line_stride 3 "
     "--scaleB_block_stride 28",
     "--scaleA_line_stride 3 --scaleA_block_stride 1 --scaleB_line_stride 1 --scaleB_block_stride 28"},
    {"Mx", "--a_type f4_r --b_type f6_r --transA T --scaleA 3 --scaleB 1001", "--scaleA 3 --scaleB 1001"},
    {"Int4", "--a_type i4_r --b_type bf16_r --transA T -k 301 --scaleA 1008",
     "--scaleA 1008 --scaleB 0 --int4_encoding 0"},
    {"UnsignedInt4WithZeroPoints",
     "--a_type i4_r -k 200 --scaleA 1015 --scaleB 2 --int4_encoding 1 --batch 2 --rotating 1",
     "--scaleA 1015 --scaleB 2 --int4_encoding 1"},
    {"Int4Experts",
     "--a_type i4_r -r bf16_r --scaleA 1009 --grouped_gemm 3 --stacked offsets --gather_from 7 --rotating 1",
     "--scaleA 1009"},
    {"ShuffledInt4", "--a_type i4_r -k 96 --lda 98 --scaleA 1015 --shuffleA --batch 2", "--shuffleA"},
    {"ShuffledMxfp4Experts",
     "--a_type f4_r -r bf16_r --scaleA 3 --shuffleA --grouped_gemm 3 --stacked offsets --gather_from 7",
     "--shuffleA"},
    {"Int4Groups", "--a_type i4_r --scaleA 1016 --grouped_gemm -k 131 --rotating 1", "--scaleA 1016"},
    {"Mxfp4Weights", "--a_type f4_r --b_type bf16_r --scaleA 3",
     "--b_type bf16_r --c_type bf16_r --d_type bf16_r"},
    {"Nvfp4Weights", "--a_type f4_r --b_type bf16_r --d_type f32_r -k 72 --scaleA 6 --scaleB 1",
     "--scaleA 6 --scaleB 1"},
    {"Fp8Weights", "--a_type f8_r --b_type bf16_r", "--transA T"},
    {"Int8Weights", "--a_type i8_r --b_type f16_r --scaleA 2 --alpha 0.5", "--compute_type f32_r"},
    {"W8A8",
     "--a_type i8_r --b_type i8_r --d_type bf16_r --scaleA 2 --scaleB 2 --bias_vector --compute_type i32_r "
     "--alpha 0.5",
     "--scale_type f32_r --bias_type bf16_r"},
    {"Clamp", "--activation_type clamp --activation_arg1 -0.25", "--activation_arg1 -0.25"},
    {"Aux", "--activation_type relu --use_e --scaleE --aux_type f32_r --lde 50 --stride_e 2000 --batch 2",
     "--stride_e 2000"},
    {"AlphaVector", "--activation_type swish --scaleAlpha_vector --beta 2", "--scaleAlpha_vector"},
    {"DeviceScalars", "--device_scalar_alpha --alpha 3 --beta -1", "--device_scalar_alpha"},
    {"Dgelu", "--gradient --activation_type gelu --use_e", "--gradient"},
    {"DgeluBgrad", "--gradient --activation_type gelu --use_e --bias_vector --bias_type f32_r",
     "--bias_source d"},
    {"Bgrada", "--gradient --bias_vector --bias_source a", "--bias_source a"},
    {"BgradbInRowOrder", "--gradient --bias_vector --bias_source b --row_order_d", "--bias_source b"},
    {"Swizzled", "--transA T --swizzleA --swizzleB --batch 2", "--swizzleB"},
    {"PointerArrays", "--batch_mode 1 --batch 3 --beta 1 --rotating 1", "--batch_mode 1"},
    {"AuxWithPointerArrays", "--batch_mode 1 --batch 2 --use_e --activation_type relu --stride_e 2000",
     "--stride_e 2000"},
    {"HalfGradientOfAnF32Output",
     "-r bf16_r --d_type f32_r --gradient --bias_vector --bias_source b --bias_type bf16_r",
     "--bias_type bf16_r"},
    {"EmptyMx", "-r f4_r --transA T --scaleA 3 --scaleB 3 -k 0 --beta 1", "-k 0"},
    {"RowOrder",
     "--row_order_a --row_order_d --ldd 32 --bias_vector --scaleA 2 --use_e --activation_type gelu",
     "--row_order_d"},
    {"Groups", "--grouped_gemm -n 0 -n 9 --bias_vector --activation_type relu --beta 1", "-m 40 -n 9 -k 64"},
    {"StackedGroups", "--grouped_gemm 4 --uneven_n 1 --stacked offsets --gather_from 7 --transA T",
     "--stacked offsets --tokens"},
    {"GatheredScales",
     "-r f8_r --d_type bf16_r --transA T --scaleA 2 --scaleB 2 --grouped_gemm 3 --stacked counts "
     "--gather_from 7 --rotating 1",
     "--scaleA 2 --scaleB 2"},
    {"GatheredBlockScales",
     "-r f8_r --d_type bf16_r --transA T --scaleA 2005 --scaleB 2004 --grouped_gemm 3 --stacked "
     "offsets --gather_from 7",
     "--scaleB_line_stride 1 --scaleB_block_stride 7"},
    {"GatheredBlockScalesInRowOrder",
     "-r f8_r --d_type bf16_r --row_order_a --row_order_d --scaleA 2004 --scaleB 2005 --grouped_gemm "
     "2 --stacked counts --gather_from 300",
     "--scaleA_line_stride 1 --scaleA_block_stride 300"},
    {"GroupsInSlots", "--grouped_gemm 3 --stacked counts --tokens 40 --scaleD_per_group --alpha_per_batch",
     "--stacked counts --tokens 40"},
    {"WideC", "-r f8_r --c_type bf16_r --d_type f8_r --beta 1", "--c_type bf16_r --d_type f8_"},
    {"GroupsOnDevice",
     "--grouped_gemm 8 --uneven_n 1 --use_user_args -r f8_r --d_type bf16_r --scaleA 2 --transA T --rotating "
     "1",
     "--group_count 8"},
    {"UnalignedGroupsInRowOrder",
     "--grouped_gemm 2 --use_user_args --group_alignment 4 --lda 44 --row_order_d", "--group_alignment 4"},
};

template <class Base>
class Replaying : public Base {
 protected:
  // The bench line, pasted into a shell, and all three lines and the CSV, read as files, must log that line
  // again.
  void expectReplays(const std::string& launcher, const std::string& flags, std::string_view logged) {
    const auto logging = [&](int mask, std::string_view file, std::string_view command) {
      EXPECT_EQ(this->run(fmt::format("rm -f {1}; GEMMLT_LOG_MASK={0} GEMMLT_LOG_FILE={1} {2} {3} -i 1 -j 0",
                                      mask, file, launcher, command)),
                0)
          << this->output;
      const std::string log = this->folder.read(std::string(file));
      return log.substr(0, log.find('\n'));
    };
    const std::string line = logging(224, "log", bench(flags) + " -v");
    EXPECT_TRUE(mentions(this->output, {"f64: passed"}));
    EXPECT_TRUE(mentions(line, {logged, "--solution_index"}));
    if (launcher.empty()) {
      this->folder.write("csv", this->output);
      EXPECT_EQ(logging(32, "fromCsv", "gemmlt-bench --yaml csv"), line);
    }
    EXPECT_EQ(logging(32, "pasted", line), line);
    ASSERT_EQ(this->run("sort -u log | tee lines | grep -c 'function: matmul'"), 0);
    EXPECT_EQ(this->output, "2\n");
    logging(32, "read", "gemmlt-bench --yaml lines");
    EXPECT_EQ(this->folder.read("read"), fmt::format("{0}\n{0}\n{0}\n", line));
  }
};

class BenchFeature : public Replaying<test::ProgramTest>, public testing::WithParamInterface<Feature> {};

TEST_P(BenchFeature, IsVerifiedAndReplays) { expectReplays("", GetParam().flags, GetParam().logged); }

TEST_P(BenchFeature, IsExplainedAndTunedFromItsLog) {
  const std::string command = bench(GetParam().flags);
  ASSERT_EQ(run(command + " --gpu host"), 0) << output;
  EXPECT_TRUE(mentions(output, {"OpenBLAS"}));
  ASSERT_EQ(
      run(fmt::format("GEMMLT_LOG_MASK=64 GEMMLT_LOG_FILE=log {} && gemmlt-tune log -o tuned", command)), 0)
      << output;
  ASSERT_EQ(run(fmt::format("HIPBLASLT_TUNING_FILE=direct {}", command)), 0) << output;
  EXPECT_EQ(readTuningFile(folder.path() / "tuned").rows.at(0).problem,
            readTuningFile(folder.path() / "direct").rows.at(0).problem);
}

INSTANTIATE_TEST_SUITE_P(Each, BenchFeature, testing::ValuesIn(kFeatures),
                         [](const auto& info) { return info.param.name; });

class SimulatedBenchFeature : public Replaying<test::SimulatedProgramTest> {
 protected:
  // On the second choice, which a replay would not come to by itself.
  void expectSecondChoiceReplays(std::string_view gpu, const std::string& flags, std::string_view logged) {
    ASSERT_EQ(
        run(fmt::format("{} --gpu {} | awk '$1 == 2 && NF > 8 {{ printf \"%s\", $8 }}'", bench(flags), gpu)),
        0);
    const std::string index = output;
    ASSERT_TRUE(parseNumber<int32_t>(index)) << index;
    expectReplays(fmt::format("gemmlt-sim --gpu {} --", gpu),
                  fmt::format("{} --solution_index {}", flags, index), logged);
    EXPECT_TRUE(mentions(folder.read("read"), {index}));
  }
};

TEST_F(SimulatedBenchFeature, ReplaysOnTheLoggedSolutionWithFp8AsFnuz) {
  expectSecondChoiceReplays("mi300x", "-r f8_r --d_type bf16_r --transA T -k 256 --scaleA 2005 --scaleB 2004",
                            "--a_type f8_fnuz_r");
  expectSecondChoiceReplays("mi300x", "--transA T --grouped_gemm -n 0 -n 9", "--grouped_gemm");
  expectSecondChoiceReplays("mi300x", "--transA T --grouped_gemm 2 --use_user_args", "--use_user_args");
  expectSecondChoiceReplays("mi300x", "--row_order_b --row_order_d --bias_vector", "--row_order_d");
  expectSecondChoiceReplays("mi300x", "--a_type f8_r --b_type bf16_r",
                            "--a_type f8_r ");  // Weights stay OCP.
  for (const char* types : {"-r f8_ocp_r", "--a_type f8_ocp_r --b_type f16_r --transA N"}) {
    EXPECT_EQ(run(fmt::format("gemmlt-bench --gpu mi300x {}", types)), 3);
    EXPECT_TRUE(mentions(output, {"FNUZ encoding"}));
  }
}

TEST_F(SimulatedBenchFeature, AnMxCallReplaysOnTheLoggedSolution) {
  if (!std::filesystem::exists(GEMMLT_BINARY_DIR "/lib/gemmlt/gfx950"))
    GTEST_SKIP() << "gfx950 was not built";
  expectSecondChoiceReplays("mi355x", "-r f4_r --transA T -k 256 --scaleA 3 --scaleB 3", "--scaleA 3");
}

TEST_F(SimulatedBenchFeature, SaysWhenGroupsRunOneByOne) {
  for (const char* mode : {"-v", "--explain"}) {
    EXPECT_EQ(simulate(fmt::format("{} --grouped_gemm 2 --workspace 0", bench(mode))), 0) << output;
    EXPECT_TRUE(mentions(output, {"too small for one launch"}));
  }
}

TEST_F(SimulatedBenchFeature, AllListsWhatTheHeuristicLeavesOut) {
  ASSERT_EQ(simulate("gemmlt-bench -m 8 -n 8 -k 8 --print_kernel_info --requested_solution -1",
                     "TENSILE_SOLUTION_SELECTION_METHOD=0"),
            0);
  EXPECT_EQ(countIn(output, "_SK\n"), 0);
  ASSERT_EQ(simulate("gemmlt-bench -m 8 -n 8 -k 8 --print_kernel_info --algo_method all",
                     "TENSILE_SOLUTION_SELECTION_METHOD=0"),
            0);
  EXPECT_GT(countIn(output, "_SK\n"), 0);
}

using BenchFeatures = test::ProgramTest;

TEST_F(BenchFeatures, EveryOutputIsChecked) {
  for (const auto& [attribute, flags, name] :
       std::initializer_list<std::tuple<int, const char*, const char*>>{
           {GEMMLT_MATMUL_DESC_AMAX_D_POINTER, "--amaxD", "amax"},
           {GEMMLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, "--use_e --activation_type relu", "aux"},
           {GEMMLT_MATMUL_DESC_BIAS_POINTER, "--gradient --bias_vector --bias_source b", "bias"},
           {GEMMLT_MATMUL_DESC_BIAS_POINTER, "--gradient --bias_vector --activation_type gelu", "bias"}}) {
    EXPECT_EQ(run(fmt::format("SPOILT_ATTRIBUTE={} {} {} -r f32_r -v 2>&1 >/dev/null", attribute,
                              kFaultyMatmul, bench(flags))),
              1)
        << flags;
    EXPECT_TRUE(mentions(output, {"wrong result", fmt::format(": {}", name)}));
  }
}

TEST_F(BenchFeatures, TheLoggedTypicalGroupKeepsThePromisedAlignment) {
  ASSERT_EQ(run("GEMMLT_LOG_MASK=32 gemmlt-bench --grouped_gemm 2 --use_user_args --transA T -k 0"), 0);
  EXPECT_TRUE(mentions(output, {"-k 8 --lda 8 --ldb 8"}));
}

TEST_F(BenchFeatures, ExplainingRefusesWhatRunningRefuses) {
  for (const auto& [flags, code, words] : std::initializer_list<std::tuple<const char*, int, const char*>>{
           {"-r f4_r --transA T", 3, "need MX scales"},
           {"-r f4_r --transA T --scaleA 3 --scaleB 3 -k 48", 2, "splits a block"},
           {"-r f8_r --scaleA 2004", 3, "must be on both"},
           {"--a_type i4_r --scaleA 1008", 3, "take only VEC*_16F_EXT"},
           {"--a_type i4_r --transA N", 3, "need TN"},
           {"--a_type i4_r --scaleA 1015 --row_order_d", 3, "ORDER_COL"},
           {"--a_type i4_r --scaleB 1015", 3, "B_SCALE_MODE"},
           {"--a_type i4_r --int4_encoding 2", 2, "one of 0, 1"},
           {"--a_type i4_r --shuffleA -k 48", 2, "multiple of 32"},
           {"--a_type i4_r --shuffleA --row_order_a", 2, "A has one order"},
           {"--a_type i8_r --shuffleA", 2, "an A of 4 bits"},
           {"--a_type f4_r", 3, "VEC32_UE8M0 and VEC16_UE4M3"},
           {"-r f64_r --amaxD", 3, "needs f32 accumulation"},
           {"--swizzleA", 3, "needs TN"},
           {"--compute_input_typeA i8_r", 3, "COMPUTE_INPUT_TYPE_A_EXT"},
           {"--bias_vector --bias_type f64_r", 3, "BIAS_DATA_TYPE"},
           {"--gradient --bias_vector --bias_source a --batch 2", 3, "takes one matrix"},
           {"--batch 2 --stride_d 1 --any_stride", 2, "overlap"},
           {"--grouped_gemm --amaxD", 3, "grouped matmul does not support"},
           {"--grouped_gemm -n 1 -k 1 -k 2", 2, "-n has 2 values, but there are 3 groups"},
           {"--grouped_gemm --group_alignment 3", 2, "power of two"},
           {"--stacked counts", 2, "needs --grouped_gemm"},
           {"--grouped_gemm --tokens 8", 2, "need --stacked"},
           {"--grouped_gemm --stacked offsets -k 8", 2, "differ only in their tokens"},
           {"--group_count 2", 2, "need --grouped_gemm"}}) {
    for (const char* mode : {"-v", "--explain", "--gpu host"}) {
      EXPECT_EQ(run(fmt::format("{} {}", bench(flags), mode)), code) << flags << ' ' << mode;
      EXPECT_TRUE(mentions(output, {words})) << mode;
    }
  }
}

TEST(BenchWeights, CountTheBytesOfTheirScalesAndZeroPoints) {
  const auto bytesOfWeights = [](std::string_view flags) {
    constexpr double kOfBAndD = 2 * (256 + 64);
    const std::string command = fmt::format("gemmlt-bench -r bf16_r -m 64 -n 1 -k 256 {}", flags);
    return parseRequests(command, "in").at(0).bytes - kOfBAndD;
  };
  EXPECT_EQ(bytesOfWeights("--a_type i4_r --scaleA 1008"), 64 * (128 + 2 * 2));
  EXPECT_EQ(bytesOfWeights("--a_type i4_r --scaleA 1009"), 64 * (128 + 8 * 2.5));
  EXPECT_EQ(bytesOfWeights("--a_type f4_r --scaleA 3"), 64 * (128 + 8));
  EXPECT_EQ(bytesOfWeights("--a_type f4_r --scaleA 6"), 64 * (128 + 16));
  EXPECT_EQ(bytesOfWeights("--a_type f8_r --scaleA 2"), 64 * (256 + 4));
}

TEST_F(BenchFeatures, TheSuiteOfWeightsIsSupported) {
  EXPECT_EQ(run("gemmlt-bench --suite weights --gpu host"), 0) << output;
  EXPECT_TRUE(mentions(output, {"i4*bf16>bf16 TN 8192x1x8192 s1008/0", "f8*bf16>bf16 TN 4096x16x14336"}));
  EXPECT_EQ(countIn(output, "skipped"), 0) << output;
}

TEST_F(BenchFeatures, WeightsAreSampledAndFittedWithTheirScales) {
  ASSERT_EQ(run("GEMMLT_LOG_MASK=64 GEMMLT_LOG_FILE=log gemmlt-tune --sample 12 --types "
                "I4BBS,F4HHS,I8BBS,I8BS --measurements times -v"),
            0)
      << output;
  EXPECT_EQ(countIn(output, "skipped"), 0) << output;
  EXPECT_TRUE(mentions(folder.read("log"), {"scaleA: 1008", "scaleA: 3"}));
  EXPECT_EQ(run("gemmlt-tune --fit times"), 0) << output;
}

TEST_F(BenchFeatures, ATuningRowOfWeightsIsTunedAgainAndServesBothEncodings) {
  const std::string command = bench("--a_type i4_r --b_type bf16_r --scaleA 1010");
  ASSERT_EQ(run(fmt::format(
                "HIPBLASLT_TUNING_FILE=first {} && HIPBLASLT_TUNING_FILE=second gemmlt-bench --yaml first",
                command)),
            0)
      << output;
  EXPECT_TRUE(mentions(folder.read("first"), {"types=I4BBS", "scale_a=bf16_64_zp"}));
  const auto problemIn = [&](const char* file) {
    return readTuningFile(folder.path() / file).rows.at(0).problem;
  };
  EXPECT_EQ(problemIn("second"), problemIn("first"));
  ASSERT_EQ(
      run(fmt::format("GEMMLT_TUNING_OVERRIDE_FILE=first GEMMLT_LOG_MASK=8 {} --int4_encoding 1", command)),
      0)
      << output;
  EXPECT_TRUE(mentions(output, {"tuning row first:", "applies"}));
}

TEST_F(BenchFeatures, ATuningRowOfWeightsServesOnlyItsOwnOrder) {
  const std::string command = bench("--a_type i4_r --b_type bf16_r --scaleA 1010");
  ASSERT_EQ(run(fmt::format("GEMMLT_LOG_MASK=32 GEMMLT_LOG_FILE=log {} --shuffleA && gemmlt-tune log -o rows",
                            command)),
            0)
      << output;
  EXPECT_TRUE(mentions(folder.read("rows"), {"shuffled_a=1"}));
  for (const bool shuffled : {false, true}) {
    ASSERT_EQ(run(fmt::format("GEMMLT_TUNING_OVERRIDE_FILE=rows GEMMLT_LOG_MASK=8 {} {}", command,
                              shuffled ? "--shuffleA" : "")),
              0)
        << output;
    EXPECT_EQ(countIn(output, "tuning row rows:") != 0, shuffled) << output;
  }
}

TEST_F(BenchFeatures, ShuffledWeightsAreSampledAndFitted) {
  ASSERT_EQ(run("GEMMLT_LOG_MASK=64 GEMMLT_LOG_FILE=log gemmlt-tune --sample 6 --types I4BBS --shuffled "
                "--measurements times -v"),
            0)
      << output;
  EXPECT_TRUE(mentions(folder.read("log"), {"shuffleA: true"}));
  const std::vector<Measurement> rows = readMeasurements(folder.path() / "times");
  EXPECT_GE(rows.size(), 6U);
  for (const Measurement& row : rows) EXPECT_TRUE(row.problem.shuffledA);
  EXPECT_EQ(run("gemmlt-tune --fit times"), 0) << output;
}

TEST(BenchGroups, RepeatedSizesAreGroupsOnlyIfAsked) {
  const std::string command = "gemmlt-bench -m 1 -m 2 --lda 4 --lda 8";
  EXPECT_TRUE(mentions(test::refusalOf([&] { parseRequests(command, "in"); }), {"twice", "--grouped_gemm"}));
  const Request request = parseRequests(command + " --grouped_gemm", "in").at(0);
  EXPECT_EQ(request.matmul.groups,
            (std::vector<GroupShape>{{1, 128, 128, 4, 128, 1, 1}, {2, 128, 128, 8, 128, 2, 2}}));
  EXPECT_EQ(request.flops, 2 * 3 * 128 * 128);
}

TEST(BenchGroups, UnevenCountsKeepTheirMean) {
  const std::vector<int64_t> counts = unevenCounts(128, 64, 1);
  EXPECT_EQ(std::accumulate(counts.begin(), counts.end(), int64_t{0}), 128 * 64);
  EXPECT_EQ(std::ranges::min(counts), 0);
  EXPECT_GT(std::ranges::max(counts), 3 * 64);
  EXPECT_NE(counts, unevenCounts(128, 64, 2));
}

}  // namespace
}  // namespace gemmlt::clients
