// gemmlt-report as its users run it.
#include "clients/tests/source_tree/program_test.hpp"
#include "python-free-tools/catalog/build.hpp"
#include "python-free-tools/report/process.hpp"

namespace gemmlt::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFit =
    R"(printf '# For logic\nmodel:\n  source: fitted to 9 plans\n  launch_us: 7\n')";

class Report : public ProgramTest {
 protected:
  Report() { environment = "GEMMLT_BACKEND=hip"; }

  static bool built(std::string_view part) { return fs::exists(fs::path(GEMMLT_BINARY_DIR) / part); }

  // A tree with the real gemmlt-report, and scripts for the programs that it runs.
  void mock(std::string_view test, std::string_view bench, std::string_view tune) {
    for (const auto& [name, script] : {std::pair("test", test), {"bench", bench}, {"tune", tune}})
      folder.write(fmt::format("tree/bin/gemmlt-{}", name), fmt::format("#!/bin/sh\n{}\n", script));
    ASSERT_EQ(
        run("b='" GEMMLT_BINARY_DIR "' && cd tree && chmod +x bin/* && cp \"$b/bin/gemmlt-report\" bin && "
            "mkdir lib && ln -s \"$b/share\" . && ln -s \"$b/lib/gemmlt\" lib && "
            "cp -r \"$b/lib/gemmlt-report\" lib"),
        0)
        << output;
  }

  // What gemmlt-catalog makes of the source's logic files, with this one copied over its namesake.
  DeviceLogic loaded(const fs::path& file, std::string_view target) const {
    const fs::path logic = folder.path() / "logic";
    fs::copy(GEMMLT_SOURCE_DIR "/logic", logic);
    fs::copy(folder.path() / file, logic, fs::copy_options::overwrite_existing);
    const catalog::TargetLogic read = catalog::readLogic(logic, target);
    const Catalog whole = catalog::catalogOf(read, catalog::recipesOf(read));
    EXPECT_EQ(whole.solutions.size(), loadCatalog(catalogRootOfProgram(), target).solutions.size());
    return *std::ranges::find(whole.devices, file.stem().string(), &DeviceLogic::name);
  }

  // The outcome in the summary.
  static std::string outcomeOf(std::string_view title, const std::string& report) {
    const size_t start = report.find(fmt::format("\n{} ", title));
    if (start == report.npos) return "(no such step)";
    const size_t outcome = report.find_first_not_of(' ', start + 1 + title.size());
    return report.substr(outcome, report.find('\n', outcome) - outcome);
  }
};

#define NEEDS(part) \
  if (!built(part)) GTEST_SKIP() << (part) << " was not built"

TEST_F(Report, AQuickSimulatedRunGivesAReportAndALogicFileThatLoads) {
  NEEDS("lib/gemmlt/gfx90a");
  folder.write("mine.txt", "mine");
  ASSERT_EQ(run("LD_LIBRARY_PATH='" GEMMLT_BINARY_DIR
                "/stand-ins' HIPBLASLT_LOG_MASK=64 HIPBLASLT_LOG_FILE=mine.txt "
                "GTEST_OUTPUT=xml:mine.txt gemmlt-sim --gpu mi210 -- gemmlt-report --quick"),
            0)
      << output;
  EXPECT_TRUE(mentions(output, {"SIMULATED", "This will take roughly", "No step failed"}));
  EXPECT_EQ(folder.read("mine.txt"), "mine");

  const std::string report = folder.read("gemmlt-report-mi210-simulated/report.txt");
  EXPECT_TRUE(report.starts_with("SIMULATED"));
  EXPECT_TRUE(mentions(
      report, {"Target: gfx90a\n", "Compute units: 104\n", "Runtime: HIP 7.", "HIPBLASLT_LOG_FILE",
               fmt::format("gemmlt: {}.{}.", GEMMLT_VERSION_MAJOR, GEMMLT_VERSION_MINOR), "matrix-i8 holds",
               "[  PASSED  ]", "Peer: hipBLASLt", "Problems saved in", "# Fitted: "}));
  EXPECT_EQ(countIn(report, "PASSED  ] 0 tests") + countIn(report, "not run") + countIn(report, "FAILED"), 0)
      << report;

  const DeviceLogic fitted = loaded("gemmlt-report-mi210-simulated/mi210.yaml", "gfx90a");
  EXPECT_TRUE(fitted.modelSource.starts_with("SIMULATED, not measured; fitted to")) << fitted.modelSource;
  EXPECT_TRUE(mentions(fitted.modelSource, {"quick run"}));
  EXPECT_TRUE(mentions(report, {fmt::format("\n  launch_us: {:.4g}\n", fitted.model.launchTime)}));
  EXPECT_FALSE(fitted.efficiencies.empty());
}

TEST_F(Report, NoShippedLogicComesFromASimulatedRun) {
  for (const fs::directory_entry& path : fs::directory_iterator(GEMMLT_SOURCE_DIR "/logic"))
    EXPECT_EQ(countIn(readFile(path, SIZE_MAX, kInvalid), "SIMULATED"), 0) << path;
}

TEST_F(Report, FailedStepsAreNamedAndTheOthersGoOn) {
  NEEDS("lib/gemmlt/gfx950");
  mock("echo so far; kill -KILL $$", R"([ $2 = methods ] && echo our times || kill -ALRM $$)", kFit);
  // Each swap now does what the other should.
  ASSERT_EQ(run("LC_ALL=C sed -i 's/swapLanes16/swapLanesXX/g; s/swapLanes32/swapLanes16/g; "
                "s/swapLanesXX/swapLanes32/g' tree/lib/gemmlt-report/gfx950.hsaco"),
            0);
  EXPECT_EQ(run("gemmlt-sim --gpu mi355x -- tree/bin/gemmlt-report -o out"), 1) << output;
  const std::string report = folder.read("out/report.txt");
  for (const std::string& text : {output, report}) {
    EXPECT_TRUE(mentions(outcomeOf("Probe lane-swaps", text), {"FAILED"}));
    EXPECT_TRUE(mentions(outcomeOf("Probe misaligned-loads", text), {"passed"}));
    EXPECT_TRUE(mentions(outcomeOf("Conformance suite", text), {"FAILED", "Killed"}));
    EXPECT_TRUE(mentions(outcomeOf("One small matmul beside hipBLASLt", text), {"FAILED", "out of time"}));
    EXPECT_TRUE(mentions(outcomeOf("One small matmul alone", text), {"passed"}));
  }
  EXPECT_TRUE(mentions(output, {"3 of 23 steps FAILED"}));
  EXPECT_TRUE(
      mentions(report, {"v_permlane16_swap: ", "lane 0, register 1: expected 0x00000a10, saw 0x00000a20",
                        "\n  gfx950_mxF4F4_", "so far\n", "our times\n"}));
  const DeviceLogic fitted = loaded("out/mi355x.yaml", "gfx950");
  EXPECT_TRUE(mentions(fitted.modelSource, {"other steps FAILED"}));
  EXPECT_EQ(fitted.model.launchTime, 7);
}

TEST_F(Report, GoesOnWithoutHipblaslt) {
  NEEDS("lib/gemmlt/gfx942");
  mock("", "exec '" GEMMLT_BINARY_DIR "/bin/gemmlt-bench' \"$@\"", kFit);
  if (run("/sbin/ldconfig -p | grep libhipblaslt || ls /opt/rocm/lib/libhipblaslt*") == 0)
    GTEST_SKIP() << "hipBLASLt is installed";
  EXPECT_EQ(run("gemmlt-sim --gpu mi300a --compute-units 72 -- tree/bin/gemmlt-report -o out"), 0) << output;
  const std::string report = folder.read("out/report.txt");
  EXPECT_EQ(outcomeOf("One small matmul beside hipBLASLt", report), "skipped: hipBLASLt is not installed");
  EXPECT_TRUE(mentions(report, {"method 2", "gfx942_BBS_"}));
  // This device names another's kernels.
  EXPECT_TRUE(mentions(loaded("out/mi308x.yaml", "gfx942").modelSource, {"with 72 compute units"}));
  EXPECT_TRUE(mentions(folder.read("out/mi308x.yaml"), {"# The card has 72 compute units"}));
}

TEST_F(Report, AnInterruptedRunKeepsWhatItHas) {
  NEEDS("lib/gemmlt/gfx942");
  mock("echo so far; kill $PPID", "", "");
  EXPECT_NE(run("gemmlt-sim --gpu mi300x -- tree/bin/gemmlt-report -o out"), 0);
  const std::string report = folder.read("out/report.txt");
  EXPECT_TRUE(mentions(report, {"direct-range holds"}));
  EXPECT_TRUE(mentions(outcomeOf("Conformance suite", report), {"did not finish"}));
  EXPECT_EQ(outcomeOf("Fit of the cost model", report), "not run");
  EXPECT_EQ(folder.read("out/step.log"), "so far\n");
}

TEST_F(Report, AStepThatHangsIsEnded) {
  const report::Exit exit =
      report::run({"gemmlt-sim", "--gpu", "mi300x", "--", "sleep", "60"}, std::chrono::seconds(1));
  EXPECT_EQ(exit.cause, "ran out of time");
}

TEST_F(Report, AFitToAbsurdTimesStillLoads) {
  NEEDS("lib/gemmlt/gfx942");
  mock("", "",
       R"([ $1 = --fit ] && exec ')" GEMMLT_BINARY_DIR R"(/bin/gemmlt-tune' "$@"; cp times.csv "$6")");
  const Catalog catalog = loadCatalog(catalogRootOfProgram(), "gfx942");
  const auto solution = std::ranges::find_if(catalog.solutions, [](const Solution& each) {
    return each.name.starts_with("gfx942_BBS_TN_MT") && each.name.ends_with("_SK");
  });
  std::string times =
      "target,compute_units,units_in_clusters,types,layout,m,n,k,batch,solution,grid,split,us\n";
  for (int m = 1; m <= 16; ++m)
    times +=
        fmt::format("gfx942,304,304 0 0 0 0 0 0 0,BBS,TN,{},16,64,1,{},1,1,2000000000\n", m, solution->name);
  folder.write("times.csv", times);
  ASSERT_EQ(run("gemmlt-sim --gpu mi300x -- tree/bin/gemmlt-report -o out"), 0)
      << folder.read("out/report.txt");
  EXPECT_EQ(loaded("out/mi300x.yaml", "gfx942").model.launchTime, 1e9);
}

TEST_F(Report, WritesOnlyIntoANewFolderAndNoLogicFileWithoutAFit) {
  NEEDS("lib/gemmlt/gfx942");
  mock("", "", "");
  const std::string command = "gemmlt-sim --gpu mi300x -- tree/bin/gemmlt-report";
  const std::string taken = "gemmlt-report-mi300x-simulated";
  folder.write(taken + "/report.txt", "mine");
  for (const std::string& path : {taken, taken + "/report.txt"}) {
    EXPECT_EQ(run(fmt::format("{} -o {}", command, path)), 2);
    EXPECT_TRUE(mentions(output, {path, "exists"}));
  }
  EXPECT_EQ(run(command + " -o no/such/folder"), 2);
  EXPECT_TRUE(mentions(output, {"no/such/folder", "No such file"}));

  EXPECT_EQ(run(command), 1);
  EXPECT_EQ(folder.read(taken + "/report.txt"), "mine");
  EXPECT_TRUE(mentions(folder.read(taken + "-2/report.txt"), {"FAILED: the output of the fit has no model"}));
  EXPECT_FALSE(fs::exists(folder.path() / (taken + "-2/mi300x.yaml")));
}

TEST_F(Report, RefusesNoGpuAndAnUnknownProbe) {
  EXPECT_EQ(run("GEMMLT_BACKEND=host gemmlt-report -o out"), 3);
  EXPECT_TRUE(mentions(output, {"there is no GPU"}));
  EXPECT_FALSE(fs::exists(folder.path() / "out"));
  NEEDS("lib/gemmlt/gfx942");
  EXPECT_EQ(run("gemmlt-sim --gpu mi300x -- gemmlt-report --probe lane-swaps"), 2);
  EXPECT_TRUE(mentions(output, {"'lane-swaps'", "buffer-range, direct-lanes"}));
}

// The stub driver runs no kernel, so this shows only what is asked of the programs.
TEST_F(Report, OnNvidiaHasNoProbesAndCublasltAsThePeer) {
  NEEDS("stand-ins/cuda");
  mock("", "", kFit);
  environment = "GEMMLT_BACKEND=cuda LD_LIBRARY_PATH='" GEMMLT_BINARY_DIR "/stand-ins/cuda'";
  EXPECT_EQ(run("tree/bin/gemmlt-report"), 0) << output;
  const std::string report = folder.read("gemmlt-report-h100/report.txt");
  EXPECT_TRUE(
      mentions(report, {"Runtime: CUDA driver", "$ gemmlt-bench --compare cublaslt --suite speed\n"}));
  EXPECT_EQ(countIn(report, "Probe") + countIn(report, "SIMULATED"), 0) << report;
  const DeviceLogic fitted = loaded("gemmlt-report-h100/h100.yaml", "sm_90a");
  EXPECT_TRUE(fitted.modelSource.starts_with("fitted to 9 plans on "));
  EXPECT_EQ(fitted.model.launchTime, 7);
}

}  // namespace
}  // namespace gemmlt::test
