#include <algorithm>
#include <set>

#include "clients/common/matmul.hpp"
#include "clients/tests/source_tree/program_test.hpp"
#include "library/tuning/tuning_file.hpp"
#include "python-free-tools/tune/measurements.hpp"
#include "python-free-tools/tune/shapes.hpp"

namespace gemmlt::clients {
namespace {

using test::mentions;
using Tune = test::ProgramTest;
using SimulatedTune = test::SimulatedProgramTest;

constexpr TypeSet kBbs{DataType::bf16, DataType::bf16, DataType::bf16, Math::f32};

TEST_F(Tune, WritesOneRowForEachDistinctProblemAndKeepsOthers) {
  folder.write("log", "gemmlt-bench -m 8\ngemmlt-bench -m 8 --alpha 2\n- { M: 9 }\n");
  ASSERT_EQ(run("gemmlt-tune log -o tuned"), 0) << output;
  EXPECT_EQ(countIn(output, "8x128x128"), 1);
  ASSERT_EQ(run("HIPBLASLT_TUNING_FILE=tuned gemmlt-bench -m 10 && gemmlt-tune log -o tuned"), 0) << output;
  std::vector<int64_t> sizes;
  for (const TuningRow& row : readTuningFile(folder.path() / "tuned").rows) sizes.push_back(row.problem.m);
  EXPECT_EQ(sizes, (std::vector<int64_t>{8, 9, 10}));
}

TEST_F(Tune, TunesItsOwnRowForOutScalesOfGroupsAgain) {
  folder.write(
      "log",
      "gemmlt-bench -r f8_r --c_type f8_r --scaleA 2005 --scaleB 2004 --scaleD_out 2004 --transA T "
      "--activation_type swiglu -m 256 -n 8 -k 128 --grouped_gemm --group_count 2 --stacked offsets\n");
  ASSERT_EQ(run("gemmlt-tune log -o first && gemmlt-tune first -o second"), 0) << output;
  const std::vector<TuningRow> rows = readTuningFile(folder.path() / "second").rows;
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_TRUE(rows[0].problem == readTuningFile(folder.path() / "first").rows.at(0).problem);
}

TEST_F(Tune, SavesNoWrongSolution) {
  folder.write("log", "gemmlt-bench -r f32_r\n");
  for (const char* command :
       {"gemmlt-tune log -o tuned", "HIPBLASLT_TUNING_FILE=tuned gemmlt-bench -r f32_r"}) {
    EXPECT_EQ(run(fmt::format("{} {}", kFaultyMatmul, command)), 1);
    EXPECT_TRUE(mentions(output, {"wrong result"}));
    EXPECT_FALSE(std::filesystem::exists(folder.path() / "tuned"));
  }
}

TEST_F(Tune, LeavesAFileOfAnotherKindAlone) {
  folder.write("log", "gemmlt-bench -m 8\n");
  for (const char* flags : {"log -o log", "--sample 1 --measurements log", "log", "--sample 1"}) {
    EXPECT_EQ(run(fmt::format("gemmlt-tune {}", flags)), 2) << flags << output;
    EXPECT_EQ(folder.read("log"), "gemmlt-bench -m 8\n");
  }
}

TEST_F(Tune, AppendsMeasurementsThatReadBack) {
  ASSERT_EQ(run("for seed in 4 5; do gemmlt-tune --sample 2 --seed $seed --measurements times; done"), 0)
      << output;
  const auto rows = readMeasurements(folder.path() / "times");
  ASSERT_EQ(rows.size(), 4);
  EXPECT_EQ(rows[3].problem, tuningKeyOf(sampleShapes(2, 5, {{kBbs}}, {2e7})[1]));
  EXPECT_EQ(rows[3].target, "host");
  EXPECT_EQ(rows[3].unitsInClusters[1], rows[3].computeUnits);
  const auto damaged = folder.write(
      "damaged", folder.read("times") + "host,1,1 0 0 0 0 0 0 0,BBS,TN,8,x,8,1,a,1,1,2,0,0,0,\n");
  EXPECT_TRUE(mentions(test::refusalOf([&] { readMeasurements(damaged); }), {"damaged:6", "n is 'x'"}));
}

TEST_F(Tune, RefusesASampleThatHasNoProblem) {
  EXPECT_EQ(run("gemmlt-tune --sample 1 --layers --max_gflop 0.01 --measurements times"), 2);
  EXPECT_TRUE(mentions(output, {"no such problem of BBS", "--max_gflop, 0.01"}));
  EXPECT_EQ(run("gemmlt-tune --sample 1 --block_scales --measurements times"), 2);
  EXPECT_TRUE(mentions(output, {"block scales are for FP8 times FP8, not for BBS"}));
}

TEST_F(Tune, ReadsMeasurementsAsSpreadsheetsSaveThem) {
  const auto path = folder.write(
      "times.csv",
      "\xEF\xBB\xBF# sorted by time\r\n"
      "Target;compute_units;units_in_clusters;types;layout;m;n;k;batch;solution;grid;split;note;us\r\n"
      "host;1;\"1 0 0 0 0 0 0 0\";bbs;tn;8;8;8;1;first;1;1;;1.5 \r\n"
      ";;;;;;;;;;;;\r\n"
      "host;1;1 0 0 0 0 0 0 0;BBS;TN;9.0;8;8;1;other;1;1;again;2 # noisy\r\n"
      "host;1;1 0 0 0 0 0 0 0;BBS;TN;8;8;8;1;second;1;1;;3");
  startMeasurements(path);
  appendMeasurements(path, std::array{readMeasurements(path).back()});
  std::string read;
  for (const Measurement& row : readMeasurements(path))
    read += fmt::format("{} {} {}; ", row.problem.m, row.solution, row.microseconds);
  EXPECT_EQ(read, "8 first 1.5; 8 second 3; 9 other 2; 9 other 2; ");
  folder.write(path, folder.read(path) + "host,1,1 0 0 0 0 0 0 0,BBS,TN,8,8,8,1,third,1,1,\"1,5\",0,0,0,\n");
  EXPECT_TRUE(mentions(test::refusalOf([&] { readMeasurements(path); }), {"times.csv:9", "us is '1,5'"}));
}

TEST_F(Tune, FindsAnUnwritableOutputBeforeAnyTiming) {
  folder.write("log", "gemmlt-bench -m 8\n");
  for (const char* command : {"gemmlt-tune log -o absent/tuned", "gemmlt-tune log -o .",
                              "HIPBLASLT_TUNING_FILE=absent/tuned gemmlt-bench -m 8"}) {
    EXPECT_EQ(run(fmt::format("GEMMLT_LOG_MASK=32 {}", command)), 2) << command;
    EXPECT_TRUE(mentions(output, {"cannot be written"}));
    EXPECT_EQ(countIn(output, "--solution_index"), 0) << output;
  }
}

TEST_F(Tune, SamplesTheChosenTypesAndFitsThem) {
  ASSERT_EQ(run("gemmlt-tune --sample 12 --max_gflop 0.01 --types f8bs,I8II,D --measurements times && "
                "gemmlt-tune --fit times"),
            0)
      << output;
  EXPECT_TRUE(mentions(folder.read("times"), {",F8BS,", ",I8II,", ",D,"}));
  EXPECT_TRUE(mentions(output, {"of 12 problems"}));
  for (const char* types : {"Q", "D:0", "D:nan", "D:1:2"}) {
    EXPECT_EQ(run(fmt::format("gemmlt-tune --sample 1 --types {} --measurements times", types)), 2);
    EXPECT_TRUE(mentions(output, {"--types", types}));
  }
}

TEST_F(Tune, RefusesBoundsWithTooLittleBetweenThem) {
  for (const char* bounds : {"--min_gflop 0.006 --max_gflop 0.01", "--min_gflop 1"}) {
    EXPECT_EQ(run(fmt::format("gemmlt-tune --sample 1 {} --measurements times", bounds)), 2);
    EXPECT_TRUE(mentions(output, {"--min_gflop", "half of --max_gflop"}));
  }
}

TEST(SampleShapes, FollowTheWeightsOfTheirTypes) {
  const auto problems =
      sampleShapes(400, 1, parseTypeShares(std::vector<std::string>{"F8BS:3", "D"}), {4e11});
  EXPECT_NEAR(std::ranges::count(problems, DataType::f64, [](const Problem& p) { return p.types.a; }), 100,
              25);
}

TEST_F(SimulatedTune, ASurveyShowsTheFastestPlansAndTheFirstChoiceBesideThePeer) {
  folder.write("log", "gemmlt-bench -m 16 -n 16 -k 64\n");
  ASSERT_EQ(simulate("gemmlt-tune log --survey 2 --within 1.5 --compare hipblaslt"), 0) << output;
  EXPECT_TRUE(mentions(output, {"plans; peer first", "\n      1 ", "\n      2 ", "      1  "}));
  EXPECT_LE(countIn(output, "gfx942_"), 3);
}

TEST(SampleShapes, AreBoundedAndOfAllKinds) {
  int fewColumns = 0;
  int batched = 0;
  int unaligned = 0;
  std::set<std::string_view> layouts;
  for (const Problem& problem : sampleShapes(400, 1, {{kBbs}}, {4e11})) {
    EXPECT_LE(MatmulCase{problem}.flops(), 4e11);
    fewColumns += problem.n <= 32 ? 1 : 0;
    batched += problem.batch > 1 ? 1 : 0;
    unaligned += (problem.a.ld | problem.b.ld) % 8 != 0 ? 1 : 0;
    layouts.insert(nameOf(problem.layout));
  }
  for (const int count : {fewColumns, batched, unaligned}) EXPECT_TRUE(count > 20 && count < 120) << count;
  EXPECT_EQ(layouts.size(), 4);
}

TEST(SampleShapes, CanBeLayersAtAnyCountOfTokens) {
  int odd = 0;
  for (const Problem& problem : sampleShapes(50, 1, {{kBbs}}, {.maxFlops = 4e11, .layers = true})) {
    EXPECT_EQ(nameOf(problem.layout), "TN");
    EXPECT_EQ((problem.m | problem.k) % 256, 0);
    odd += static_cast<int>(problem.n % 2);
  }
  for (const Problem& problem :
       sampleShapes(9, 1, {{kBbs}}, {.maxFlops = 4e11, .decode = true, .acrossK = true}))
    EXPECT_EQ(nameOf(problem.layout), "NN");
  for (const Problem& problem : sampleShapes(50, 1, {{kBbs}}, {.maxFlops = 4e11, .decode = true})) {
    EXPECT_EQ(nameOf(problem.layout), "TN");
    EXPECT_LE(problem.n, 128);
    EXPECT_EQ(problem.m % 256 + problem.k % 256, 0);
  }
  EXPECT_GT(odd, 10);
}

TEST_F(Tune, RefusesTheInModelTimingWithoutAnNvidiaGpu) {
  for (const char* command : {"gemmlt-tune --sample 1 --measurements times --timing both",
                              "gemmlt-bench -m 8 -n 8 -k 8 --compare methods --timing in_model"}) {
    EXPECT_NE(run(command), 0);
    EXPECT_TRUE(mentions(output, {"in-model timing needs an NVIDIA GPU"}));
  }
}

TEST(SampleShapes, CanBeLargeAndRound) {
  const Sizes sizes{.maxFlops = 4e11, .minFlops = 1e11, .round = true};
  for (const Problem& problem : sampleShapes(50, 1, {{kBbs}}, sizes)) {
    EXPECT_GE(MatmulCase{problem}.flops(), sizes.minFlops);
    for (const int64_t size : {problem.m, problem.n, problem.k}) EXPECT_LT(size / (size & -size), 8) << size;
  }
}

TEST_F(SimulatedTune, TheLibraryRunsTheWinner) {
  folder.write("log", "gemmlt-bench -m 32 -n 16 -k 512\n");
  ASSERT_EQ(simulate("gemmlt-tune log -o tuned --within 2"), 0) << output;
  const TuningRow row = readTuningFile(folder.path() / "tuned").rows.at(0);
  ASSERT_EQ(simulate("gemmlt-bench --yaml log --print_kernel_info", "HIPBLASLT_TUNING_OVERRIDE_FILE=tuned"),
            0);
  EXPECT_TRUE(mentions(
      output, {row.solution + "\n", fmt::format(" {}, {}\n", row.partition.grid, row.partition.splitK)}));
  EXPECT_EQ(countIn(output, "warning"), 0) << output;
}

TEST_F(SimulatedTune, FitsExpertsAndBlockScalesBesidePlainProblems) {
  for (const char* flags : {"", "--experts", "--types F8NBS --block_scales --experts"}) {
    ASSERT_EQ(simulate(fmt::format(
                  "gemmlt-tune --sample 1 --rounds 1 --max_gflop 0.01 --within 1.2 --measurements times {}",
                  flags)),
              0)
        << output;
  }
  const std::vector<Measurement> rows = readMeasurements(folder.path() / "times");
  for (const Measurement& row : rows) {
    EXPECT_EQ(row.problem.groupsOnDevice, row.solution.ends_with("_GG")) << row.solution;
    EXPECT_EQ(row.problem.scaleA == Scale::block128, row.solution.ends_with("_BS128_GG")) << row.solution;
  }
  EXPECT_TRUE(rows.back().solution.ends_with("_BS128_GG"));
  ASSERT_EQ(run("gemmlt-tune --fit times"), 0) << output;
  EXPECT_TRUE(mentions(output, {fmt::format("fitted to {} plans of 3 problems", rows.size())}));
}

TEST_F(SimulatedTune, MeasuresSeveralPartitionsOfAStreamKSolutionEachOnce) {
  ASSERT_EQ(simulate("gemmlt-tune --sample 1 --seed 3 --max_gflop 0.01 --within 0 -v --measurements times"),
            0)
      << output;
  std::set<std::string> solutions;
  std::set<std::tuple<std::string, int, int>> plans;
  for (const Measurement& row : readMeasurements(folder.path() / "times")) {
    solutions.insert(row.solution);
    EXPECT_TRUE(plans.emplace(row.solution, row.partition.grid, row.partition.splitK).second);
  }
  EXPECT_GT(solutions.size(), 1);
  EXPECT_GT(plans.size(), solutions.size());
}

}  // namespace
}  // namespace gemmlt::clients
