// From a server's log to its tuning file and back.
#include <regex>

#include "clients/tests/source_tree/program_test.hpp"
#include "clients/workloads/input.hpp"
#include "library/tuning/tuning_file.hpp"
#include "python-free-tools/tune/layers.hpp"

namespace gemmlt::clients {
namespace {

using test::mentions;
using Loop = test::ProgramTest;
using SimulatedLoop = test::SimulatedProgramTest;

// The blocks of commands that a page marks as such.
std::vector<std::string> commandsIn(const std::filesystem::path& page) {
  const std::string text = readFile(page, SIZE_MAX, GEMMLT_STATUS_INTERNAL_ERROR);
  const std::regex block("```sh\n([^`]*)```");
  return {std::sregex_token_iterator(text.begin(), text.end(), block, 1), {}};
}

// "1..2 3..4 9 "
std::string countsIn(const std::filesystem::path& file, int64_t m) {
  std::vector<TuningRow> rows = readTuningFile(file).rows;
  std::erase_if(rows, [&](const TuningRow& row) { return row.problem.m != m; });
  std::ranges::sort(rows, {}, [](const TuningRow& row) { return row.problem.n; });
  std::string counts;
  for (const TuningRow& row : rows)
    counts += (row.leastN ? fmt::format("{}..", *row.leastN) : "") + fmt::format("{} ", row.problem.n);
  return counts;
}

TEST_F(SimulatedLoop, GettingStartedLeadsFromAKilledServerToATunedRowForANewCount) {
  const std::vector<std::string> steps = commandsIn(GEMMLT_SOURCE_DIR "/docs/getting-started.md");
  ASSERT_EQ(steps.size(), 6U);
  const auto walk = [&](size_t step, std::string_view after = "") {
    folder.write("step", steps[0] + steps[step] + std::string(after));
    return run("env --default-signal=PIPE bash -e step");
  };
  ASSERT_EQ(walk(1, "echo \"status ${PIPESTATUS[0]}\""), 0) << output;
  EXPECT_TRUE(mentions(output, {"served 24 tokens", fmt::format("status {}", 128 + SIGPIPE)}));
  std::set<int64_t> logged;
  for (const Request& request : readRequests(folder.path() / "calls.log"))
    logged.insert(request.matmul.problem.n);
  EXPECT_EQ(logged, (std::set<int64_t>{1, 6, 24}));

  ASSERT_EQ(walk(2), 0) << output;
  EXPECT_TRUE(mentions(output, {"Weighted by calls, the gain is "}));
  const std::vector<TuningRow> rows = readTuningFile(folder.path() / "tuned.txt").rows;
  const auto row =
      std::ranges::find_if(rows, [](const TuningRow& one) { return one.problem.m == 128 && one.covers(21); });
  ASSERT_NE(row, rows.end()) << folder.read("tuned.txt");

  ASSERT_EQ(walk(3), 0) << output;
  const std::string place = fmt::format("tuning row tuned.txt:{} applies", row->line);
  EXPECT_TRUE(
      mentions(output, {place + " to m=128 n=21 k=64 batch=1: " + row->solution + '\n', "served 21 tokens"}));
  EXPECT_EQ(countIn(output, "gemmlt: "), 0U) << output;

  ASSERT_EQ(walk(4), 0) << output;
  EXPECT_TRUE(mentions(output, {place, "the library chooses, with tuned.txt", "passed"}));
  EXPECT_EQ(countIn(output, "128x21x64 on"), 1U);
  ASSERT_EQ(walk(5), 0) << output;
  EXPECT_TRUE(mentions(folder.read("layers.svg"), {"roofline", "GB/s"}));
}

TEST_F(Loop, TheTunerSweepsALayerWithSeveralCountsAndTakesTheMostCalledFirst) {
  folder.write(
      "log",
      "- { M: 8, N: 5, call_count: 3 }\n- { M: 9, N: 7, call_count: 50 }\n- { M: 8, N: 13, call_count: 90 }\n"
      "- { M: 10, N: 2, transB: T, ldb: 8, call_count: 1 }\n- { M: 10, N: 3, transB: T, ldb: 8, call_count: "
      "60 }\n");
  ASSERT_EQ(run("gemmlt-tune log -o tuned"), 0) << output;
  const std::filesystem::path tuned = folder.path() / "tuned";
  EXPECT_EQ(countsIn(tuned, 8), "1..1 2..2 3..3 4..4 5..5 6..6 7..8 9..12 13..13 ");
  EXPECT_EQ(countsIn(tuned, 9), "7 ");
  EXPECT_EQ(countsIn(tuned, 10), "2 3 ");
  EXPECT_LT(output.find("8x13x"), output.find("10x3x"));
  EXPECT_LT(output.find("10x3x"), output.find("9x7x"));
  EXPECT_TRUE(mentions(output, {"the gain is 1.000x: 204 calls"}));

  ASSERT_EQ(run("gemmlt-tune log -o tuned --sweep 8"), 0) << output;
  EXPECT_EQ(countsIn(tuned, 9), "1..1 2..2 3..3 4..4 5..6 7..7 8..8 ");
  ASSERT_EQ(run("gemmlt-tune log -o exact --sweep 0"), 0) << output;
  EXPECT_EQ(countsIn(folder.path() / "exact", 8), "5 13 ");
  ASSERT_EQ(run("echo 'gemmlt-bench -m 8 -n 16' | gemmlt-tune - -o exact --sweep 16"), 0) << output;
  EXPECT_TRUE(mentions(output, {"go before the new ranges: 2. Name exact"}));
}

TEST_F(Loop, TheTunerTunesItsOwnFileAgainInPlace) {
  folder.write(
      "log",
      "gemmlt-bench -m 8 -n 2 --bias_vector --activation_type clamp\ngemmlt-bench -m 8 -n 20 --bias_vector "
      "--activation_type clamp\n"
      "gemmlt-bench -m 9 -n 3 --grouped_gemm 4\ngemmlt-bench -m 9 -n 8 --grouped_gemm 4\n"
      "gemmlt-bench -m 10 -n 4 --row_order_d --batch_count 2 --use_e --activation_type gelu "
      "--sm_count_target 1\n"
      "gemmlt-bench -m 11 -n 3 --grouped_gemm 2 --use_user_args -r f8_r --d_type bf16_r --scaleA 2\n"
      "gemmlt-bench -m 12 --gradient --activation_type gelu --bias_vector\n"
      "gemmlt-bench --function conv --channels 8 --filters 8 --height 6 --width 6 --images 1 --bias_vector\n"
      "gemmlt-bench --function transform3d --side 4 --batch_count 2\n");
  const std::string withoutTimes = "sed 's/ us=.*//' tuned";
  ASSERT_EQ(run(fmt::format("gemmlt-tune log -o tuned && {} > before", withoutTimes)), 0) << output;
  EXPECT_EQ(countsIn(folder.path() / "tuned", 9), "1..1 2..2 3..3 4..4 5..6 7..8 ");
  EXPECT_EQ(
      run(fmt::format(
          "sed -i 's/solution=/solution=gone_/' tuned && gemmlt-tune tuned -o tuned && {} | diff before -",
          withoutTimes)),
      0)
      << output;
}

TEST(Layers, AHotCountEndsARangeAndAHugeOneStandsApart) {
  std::string log = "- { M: 8, N: 100000, call_count: 1 }\n";
  for (int n = 101; n <= 128; ++n) log += fmt::format("- {{ M: 8, N: {}, call_count: {} }}\n", n, 200 - n);
  const std::vector<Request> requests = parseRequests(log, "in");
  const std::vector<Layer> layers = layersOf(requests, std::nullopt);
  ASSERT_EQ(layers.size(), 2U);
  EXPECT_EQ(layers[0].sweptTo, 128);
  const std::vector<Span> spans = layers[0].spans();
  EXPECT_EQ(std::pair(spans[0].least, spans[0].most), std::pair(117L, 128L));
  EXPECT_EQ(std::pair(spans[1].least, spans[1].most), std::pair(97L, 101L));
  EXPECT_EQ(layers[1].sweptTo, 0);
}

TEST_F(SimulatedLoop, ARangeEndsWhereItsPlanFallsBehindTheModels) {
  const Catalog catalog = loadCatalog(GEMMLT_BINARY_DIR "/lib/gemmlt", "gfx942");
  const Selector selector(catalog, Device::of("mi300x", 304, catalog.logicFor(304)), {});
  Problem problem =
      parseRequests("gemmlt-bench -r bf16_r --transA T -m 4096 -n 4096 -k 4096", "in").at(0).matmul.problem;
  const Plan large = selector.rank(problem, kDefaultWorkspace, 1).front().plan;
  const int64_t least = leastServed(selector, problem, large, 1, 1, kDefaultWorkspace);
  EXPECT_GT(least, 256);
  EXPECT_LT(least, 4096);
  // What a winner has gained, it may lose again.
  EXPECT_LT(leastServed(selector, problem, large, 1.5, 1, kDefaultWorkspace), least);
  EXPECT_EQ(leastServed(selector, problem, large, 1, 4090, kDefaultWorkspace), 4090);
}

TEST_F(SimulatedLoop, ALogIsReplayedAsTheProgramWouldRunNow) {
  ASSERT_EQ(simulate("gemmlt-bench -r f8_r --d_type bf16_r --transA T -m 32 -n 16 -k 256",
                     "GEMMLT_LOG_MASK=32 GEMMLT_LOG_FILE=log"),
            0);
  EXPECT_TRUE(mentions(folder.read("log"), {"f8_fnuz_r"}));
  ASSERT_EQ(run("GEMMLT_BACKEND=host gemmlt-bench --yaml log -v"), 0) << output;
  EXPECT_TRUE(mentions(output, {"the host catalog lacks", "passed"}));
  if (std::filesystem::exists(GEMMLT_BINARY_DIR "/lib/gemmlt/gfx950")) {
    ASSERT_EQ(run("gemmlt-sim --gpu 'Instinct MI350X' -- gemmlt-bench --yaml log -v --print_kernel_info"), 0)
        << output;
    EXPECT_TRUE(mentions(output, {"gfx950_F8BS_", "passed"}));
  }

  ASSERT_EQ(simulate("gemmlt-bench --yaml log --explain | awk '$1 == 2 && NF > 8 { printf \"%s\", $9 }'"), 0);
  const std::string second = output;
  folder.write(
      "tuned",
      "gemmlt-tuning 1\ntarget=gfx942 compute_units=304 types=F8NBS trans_a=T trans_b=N m=32 n=9..16 k=256 "
      "lda=256 ldb=256 ldc=32 ldd=32 grid=0 splitk=0 solution=" +
          second);
  for (const auto& [flags, runs] : {std::pair{"", 1U}, {"--algo_method index", 0U}}) {
    ASSERT_EQ(simulate(fmt::format("gemmlt-bench --yaml log --print_kernel_info {}", flags),
                       "GEMMLT_TUNING_OVERRIDE_FILE=tuned"),
              0);
    EXPECT_EQ(countIn(output, "name:  " + second + '\n'), runs) << output;
  }
}

TEST_F(Loop, EveryProgramGivesItsVersion) {
  for (const char* name : {"bench", "catalog", "report", "sim", "test", "tune"}) {
    if (!std::filesystem::exists(fmt::format("{}/bin/gemmlt-{}", GEMMLT_BINARY_DIR, name))) continue;
    EXPECT_EQ(run(fmt::format("gemmlt-{} --version", name)), 0);
    EXPECT_EQ(output, fmt::format("gemmlt-{} {}.{}.{}\n", name, GEMMLT_VERSION_MAJOR, GEMMLT_VERSION_MINOR,
                                  GEMMLT_VERSION_PATCH));
  }
}

}  // namespace
}  // namespace gemmlt::clients
