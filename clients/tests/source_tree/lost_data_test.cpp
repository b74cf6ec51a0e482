// What the programs do when a disk fills, an output is an input, or memory is short.
#include <fstream>

#include "clients/tests/source_tree/program_test.hpp"
#include "library/tuning/tuning_file.hpp"

namespace gemmlt::clients {
namespace {

using test::mentions;
using Writers = test::ProgramTest;

// The limit is in blocks of 512 bytes. The pipe keeps the messages clear of it.
std::string withRoomFor(int blocks, std::string_view command) {
  return fmt::format("(ulimit -f {}; {}; echo status=$?) 2>&1 | cat", blocks, command);
}

TEST_F(Writers, FailWhenStandardOutputIsFull) {
  folder.write("log", "gemmlt-bench -m 8\ngemmlt-bench -m 9\n");
  for (const char* command : {"gemmlt-bench -m 8", "gemmlt-bench --yaml log", "gemmlt-bench --gpu host",
                              "gemmlt-bench --help", "gemmlt-tune log --survey 1", "gemmlt-catalog list"}) {
    EXPECT_EQ(run(fmt::format("{} > /dev/full", command)), 1) << command;
    EXPECT_EQ(countIn(output, "cannot write to standard output: No space left"), 1) << output;
  }
}

TEST_F(Writers, LeaveWholeMeasurementsOnAFullDisk) {
  run(withRoomFor(1, "gemmlt-tune --sample 12 --max_gflop 0.01 --measurements times"));
  EXPECT_TRUE(mentions(output, {"cannot write times", "status=1"}));
  EXPECT_TRUE(folder.read("times").ends_with('\n'));
  EXPECT_EQ(run("gemmlt-tune --fit times"), 0) << output;
}

TEST_F(Writers, LeaveWholeTuningRowsOnAFullDisk) {
  folder.write("tests", "Tests:\n- M: 1..8\n");
  for (const char* command :
       {"gemmlt-tune tests -o tuned", "HIPBLASLT_TUNING_FILE=tuned gemmlt-bench --yaml tests"}) {
    run("rm -f tuned; " + withRoomFor(1, command));
    EXPECT_TRUE(mentions(output, {"cannot write tuned", "status=1"}));
    const TuningFile file = readTuningFile(folder.path() / "tuned");
    EXPECT_EQ(file.complaints, std::vector<std::string>{});
    EXPECT_EQ(file.rows.size(), 3);
  }
}

TEST_F(Writers, LeaveWholeResultsAndTheOldChartOnAFullDisk) {
  folder.write("tests", "Tests:\n- M: 1..8\n");
  folder.write("chart", "<svg/>");
  run(withRoomFor(2, "gemmlt-bench --yaml tests > results"));
  EXPECT_TRUE(mentions(output, {"cannot write to standard output", "status=1"}));
  EXPECT_EQ(run("gemmlt-bench --yaml results"), 0) << output;
  run(withRoomFor(1, "gemmlt-bench --yaml tests --plot chart; code=$?; ls; (exit $code)"));
  EXPECT_TRUE(mentions(output, {"cannot write chart", "status=1"}));
  EXPECT_EQ(countIn(output, ".tmp"), 0);
  EXPECT_EQ(folder.read("chart"), "<svg/>");
}

TEST_F(Writers, AChartReplacesOnlyAChart) {
  folder.write("sizes", "a: &a {M: 8}\n");
  folder.write("tests", "include: sizes\nTests:\n- *a\n");
  for (const char* flags : {"--yaml tests --plot tests", "--yaml tests --plot sizes",
                            "--yaml - --plot link < tests", "--plot results > results"}) {
    EXPECT_EQ(run(fmt::format("ln -sf tests link && gemmlt-bench {}", flags)), 2) << flags;
    EXPECT_TRUE(mentions(output, {"--plot", "something other than a chart"}));
  }
  EXPECT_TRUE(mentions(folder.read("results"), {"hipblaslt-Gflops"}));
  EXPECT_EQ(run("gemmlt-bench --plot chart && gemmlt-bench --yaml tests --plot chart"), 0) << output;
  EXPECT_TRUE(mentions(folder.read("chart"), {"8x128x128"}));
}

TEST_F(Writers, WriteThroughALinkToAFileThatIsNotThereYet) {
  folder.write("log", "gemmlt-bench -m 8\n");
  for (const auto& [command, start] : std::initializer_list<std::array<std::string_view, 2>>{
           {"gemmlt-tune log -o link && gemmlt-tune log -o link", "gemmlt-tuning 1"},
           {"HIPBLASLT_TUNING_FILE=link gemmlt-bench -m 8", "gemmlt-tuning 1"},
           {"gemmlt-tune --sample 1 --measurements link", "target,"},
           {"gemmlt-bench --plot link", "<svg"}}) {
    ASSERT_EQ(
        run(fmt::format("rm -rf link far && mkdir far && ln -s far/next link && ln -s new far/next && {} "
                        "&& test -L link && test -L far/next",
                        command)),
        0)
        << command << output;
    EXPECT_TRUE(folder.read("far/new").starts_with(start)) << command;
  }
}

// The shell's count of bytes read and written includes those of the children that it has waited for.
TEST_F(Writers, SaveInProportionToTheRows) {
  if (!std::ifstream("/proc/self/io")) GTEST_SKIP() << "the kernel does not count input and output";
  for (const std::string_view command :
       {"gemmlt-tune tests --rounds 1 -o saved", "HIPBLASLT_TUNING_FILE=saved gemmlt-bench --yaml tests",
        "gemmlt-tune --sample $rows --rounds 1 --max_gflop 0.01 --measurements saved"}) {
    const auto bytesFor = [&](int rows) {
      folder.write("tests", fmt::format("Tests:\n- {{M: 1..{}, N: 1, K: 1}}\n", rows));
      EXPECT_EQ(run(fmt::format("rm -f saved; export rows={}; sh -c '{} > /dev/null && cat /proc/$$/io'",
                                rows, command)),
                0)
          << output;
      return std::stoll(output.substr(output.find("rchar:") + 6)) +
             std::stoll(output.substr(output.find("wchar:") + 6));
    };
    const std::array bytes{bytesFor(70), bytesFor(140), bytesFor(210)};
    EXPECT_LT(bytes[2] - bytes[1], 1.1 * (bytes[1] - bytes[0])) << command;
  }
}

TEST_F(Writers, ALimitOnMemoryGivesAResultOrAllocFailed) {
  int refusals = 0;
  int results = 0;
  for (int kib = 100'000; kib <= 700'000; kib += 50'000) {
    const int code =
        run(fmt::format("ulimit -v {}; ulimit -t 20; OPENBLAS_NUM_THREADS=2 gemmlt-bench -r f32_r -m 256 -n "
                        "256 -k 256 -i 1 -j 0",
                        kib));
    ASSERT_TRUE(code == 0 || (code == 1 && mentions(output, {"OpenBLAS needs", "ulimit -v"})))
        << kib << output;
    ++(code == 0 ? results : refusals);
  }
  EXPECT_GT(refusals, 0);
  EXPECT_GT(results, 0);
}

}  // namespace
}  // namespace gemmlt::clients
