// Inputs past the limits of docs/input-files.md, and just within them.
#include "library/support/limits.hpp"

#include "clients/tests/source_tree/bench_input_support.hpp"
#include "clients/tests/source_tree/program_test.hpp"
#include "library/tuning/tuning_file.hpp"
#include "python-free-tools/catalog/logic.hpp"

namespace gemmlt::clients {
namespace {

std::string repeated(std::string_view text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

// Each level names the one before six times.
std::string aliasesOf(std::string_view value, int levels) {
  std::string text = fmt::format("a0: &a0 [{}]\n", value);
  for (int i = 1; i <= levels; ++i)
    text += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  return text;
}

TEST(Limits, BothKindsOfYamlHaveThem) {
  std::string chain = "a0: &a0 [1]\n";
  for (int i = 1; i < 40; ++i) chain += fmt::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  for (const auto& [text, cause] : std::initializer_list<std::pair<std::string, std::string_view>>{
           {"a: &a [*a]\n", "in:1: the alias is nested in its own anchor"},
           {"a: " + repeated("[", 32) + repeated("]", 32) + "\n",
            "in:1: values are nested more than 32 deep"},
           {"a: " + repeated("[", 1'000'000) + "\n", "in:1: values are nested more than 32 deep"},
           {"a:\n" + repeated("- ", 100'000) + "1\n", "in:2: values are nested more than 32 deep"},
           {chain, "in:32: values are nested more than 32 deep"},
           {aliasesOf("1, 2", 12), "in:8: the file expands to more than 500000 values"},
           {aliasesOf(repeated("x", 1000), 6), "in:7: the file expands to more than 32 MiB"},
           {"a: [" + repeated("1,", 1'000'000) + "]\n",
            "in:1: the file expands to more than 500000 values"}}) {
    EXPECT_EQ(refusalOfText(text + "Tests:\n- M: 1\n"), cause);
    EXPECT_EQ(refusalOf([&] { catalog::LogicValue::parse(text, "in"); }), cause);
  }
  EXPECT_EQ(labelsOf("Tests:\n- M: " + repeated("[", 29) + "1" + repeated("]", 29)), "f16 NN 1x128x128; ");
}

TEST(Limits, TestsMultiplyOnlySoFar) {
  EXPECT_TRUE(
      mentions(refusalOfText("Tests:\n- {M: 1..1000, N: 1..1000, K: 1..1000}"), {"in:1", "500000 problems"}));
  EXPECT_TRUE(mentions(refusalOfText("Tests:\n- {M: 1..2000000000}"), {"in:2", "500000 values"}));
  EXPECT_TRUE(mentions(refusalOfText("Tests:\n- {M: 1..700, N: 1..700, ldc: " + repeated("1 ", 1000) + "}"),
                       {"in:1", "256 MiB"}));
  EXPECT_TRUE(mentions(refusalOfText("Tests:\n" + repeated("- M: 1\n", 600'000)), {"4 MiB"}));
  EXPECT_TRUE(mentions(refusalOfText(repeated("# ...\n", 1'500'000) + "Tests:\n- M: 1\n"), {"4 MiB"}));
}

// The reader holds 16 MiB at a time.
TEST(Limits, ALongLogKeepsEveryLineAndItsNumber) {
  constexpr size_t kLines = 20'000;
  std::string log;
  for (size_t line = 1; line <= kLines; ++line) log += fmt::format("- {{ M: {:<990} }}\r\n", line);
  const std::vector<Request> requests = parseRequests(log, "in");
  ASSERT_EQ(requests.size(), kLines);
  for (const Request& request : requests)
    ASSERT_EQ(request.origin, fmt::format("in:{}", request.matmul.problem.m));
}

TEST(Limits, TuningFilesHaveThem) {
  const TuningFile file = parseTuningFile("gemmlt-tuning 1\n" + repeated("a=1 ", 2000), "in");
  EXPECT_EQ(file.complaints.at(0), "in:2: the row is longer than the limit of 4096 bytes");
  EXPECT_EQ(refusalOf([] {
              parseTuningFile("gemmlt-tuning 1\n" + repeated("x\n", limits::kTuningRows + 1), "in");
            }),
            "in: a tuning file is limited to 1000000 rows");
}

using LimitedPrograms = test::ProgramTest;

TEST_F(LimitedPrograms, RefusePipesWithoutAnEndInLittleMemory) {
  constexpr std::string_view kBench = "gemmlt-bench --yaml -";
  const std::string other = fmt::format("yes {}", repeated("x", 1000));
  for (const auto& [source, reader, cause] : std::initializer_list<std::array<std::string_view, 3>>{
           {"yes ''", kBench, "10000000 lines"},
           {other, kBench, "256 MiB"},
           {"yes | tr -d '\\n'", kBench, "-:1: a line is limited to 8 MiB"},
           {"yes 'gemmlt-bench -m 1 \\'", kBench, "-:1: a line is limited to 8 MiB"},
           {"yes 'hipblaslt-bench -m 1'", kBench, "500000 problems"},
           {"(echo Tests:; yes -- '- M: 1')", kBench, "4 MiB"},
           {"cat /dev/zero", "gemmlt-tune -o tuned -", "-:1: this is not UTF-8 text"},
           {"yes", "gemmlt-tune --fit -", "-:1: this is not a measurements file"}}) {
    EXPECT_EQ(run(fmt::format("{} | (ulimit -d 100000; {})", source, reader)), 2) << source;
    EXPECT_TRUE(mentions(output, {cause}));
  }
}

TEST_F(LimitedPrograms, NeitherReadHugeFilesNorWaitOnPipesThatFilesName) {
  ASSERT_EQ(
      run("mkdir -p logic catalogs/host && truncate -s 1G huge logic/huge.yaml catalogs/host/index.msgpack "
          "&& mkfifo pipe && echo 'include: pipe' > includes"),
      0);
  for (const auto& [command, cause] : std::initializer_list<std::array<std::string_view, 2>>{
           {"gemmlt-bench --yaml huge", "limit of 256 MiB"},
           {"gemmlt-bench --yaml includes", "includes:1: cannot read pipe: it is not a plain file"},
           {"gemmlt-tune -o huge includes", "the limit is 67108864"},
           {"gemmlt-catalog list --root catalogs", "the limit is 8388608"},
           {"gemmlt-catalog build host --source . --output out --cache cache", "the limit is 4194304"}}) {
    EXPECT_NE(run(fmt::format("ulimit -d 20000; {}", command)), 0);
    EXPECT_TRUE(mentions(output, {cause}));
  }
}

}  // namespace
}  // namespace gemmlt::clients
