// Environment variables, and finding the back end and its catalog.
#include <algorithm>

#include "library/support/settings.hpp"

#include "clients/tests/api_support.hpp"
#include "library/catalog/index.hpp"

namespace gemmlt::test {
namespace {

const Scenario kPrintSettings("print settings", [] {
  const Settings& s = settings();
  const SelectionSettings& selection = s.selection;
  fmt::print("mask={} file={} preload={} override={} tuning={} workspace={} db={:#x} index={}\n", s.logMask,
             s.logFile, s.preloadKernels, s.tuningOverrideFile, s.tuningFile, s.tuningMaxWorkspace,
             s.tensileDb, s.solutionIndex.value_or(0));
  fmt::print("method={} grid={} rule={} units={} multiplier={}\n", static_cast<int>(selection.method),
             selection.fixedGrid, static_cast<int>(selection.gridRule), selection.maxComputeUnits,
             selection.gridMultiplier);
});

constexpr std::string_view kDefaults =
    "mask=0 file= preload=false override= tuning= workspace=134217728 db=0x0 index=0\n"
    "method=0 grid=0 rule=6 units=0 multiplier=0\n";

const Scenario kCreateTwice("create twice", [] {
  for (int i = 0; i < 2; ++i) {
    gemmltHandle_t created = nullptr;
    const gemmltStatus_t status = gemmltCreate(&created);
    fmt::print("{}: {}\n", gemmltGetStatusName(status),
               created == nullptr ? gemmltGetLastError() : "a handle");
    if (created != nullptr) gemmltDestroy(created);
  }
});

TEST(Settings, AreReadAsPeopleTypeThem) {
  const ChildOutput child =
      runChild(kPrintSettings,
               {"HIPBLASLT_LOG_MASK=0X4", "HIPBLASLT_LOG_FILE=/dev/null", "HIPBLASLT_PRELOAD_KERNELS=1\r",
                "HIPBLASLT_TUNING_OVERRIDE_FILE=o", "HIPBLASLT_TUNING_FILE=t",
                "HIPBLASLT_TUNING_USER_MAX_WORKSPACE=010", "TENSILE_DB=32768",
                "TENSILE_SOLUTION_INDEX=1073741830", "TENSILE_SOLUTION_SELECTION_METHOD= 2 ",
                "TENSILE_STREAMK_FIXED_GRID=7", "TENSILE_STREAMK_DYNAMIC_GRID=1", "TENSILE_STREAMK_MAX_CUS=9",
                "TENSILE_STREAMK_GRID_MULTIPLIER=3", "GEMMLT_LOG_LEVEL="});
  EXPECT_TRUE(
      mentions(child.out, {"mask=4 file=/dev/null preload=true override=o tuning=t workspace=10 "
                           "db=0x8000 index=1073741830\nmethod=2 grid=7 rule=1 units=9 multiplier=3"}));
  EXPECT_EQ(child.err, "");
  EXPECT_TRUE(mentions(runChild(kPrintSettings, {"TENSILE_STREAMK_DYNAMIC_GRID=3"}).out, {kDefaults}));
}

TEST(Settings, OwnSpellingsComeFirstAndALevelBeforeAMask) {
  EXPECT_TRUE(mentions(runChild(kPrintSettings, {"HIPBLASLT_LOG_LEVEL=5", "GEMMLT_LOG_MASK=2",
                                                 "HIPBLASLT_TUNING_FILE=theirs", "GEMMLT_TUNING_FILE=ours"})
                           .out,
                       {"mask=2 ", "tuning=ours "}));
  EXPECT_TRUE(mentions(runChild(kPrintSettings, {"HIPBLASLT_LOG_LEVEL=3", "HIPBLASLT_LOG_MASK=32"}).out,
                       {"mask=7 "}));
}

TEST(Settings, EachUnusableValueGetsOneWarningWithTheValidOnes) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"GEMMLT_LOG_LEVEL=6", "0 to 5"},
      {"HIPBLASLT_LOG_MASK=32x", "0 to 255"},
      {"GEMMLT_PRELOAD_KERNELS=yes", "0, 1"},
      {"GEMMLT_NO_DEPENDENT_LAUNCH=on", "0, 1"},
      {"GEMMLT_TAKE_ALL=yes", "0, 1"},
      {"GEMMLT_EMULATE_F32=yes", "0, 1"},
      {"TENSILE_SOLUTION_SELECTION_METHOD=1", "0, 2"},
      {"TENSILE_STREAMK_DYNAMIC_GRID=7", "0 to 6"},
      {"TENSILE_STREAMK_MAX_CUS=-1", "0 to 2147483647"},
      {"TENSILE_STREAMK_FIXED_GRID=99999999999999999999", "0 to 2147483647"},
      {"TENSILE_SOLUTION_INDEX=999999", "1073741824 to 2147483647"},
      {"TENSILE_DB=0x40", "0x8000, 0x10000, 0x20000"},
      {"TENSILE_DB2=1", "no such setting"}};
  Variables variables;
  for (const auto& [variable, valid] : cases) variables.push_back(variable);
  EXPECT_TRUE(mentions(runChild(kPrintSettings, variables).out, {kDefaults}));
  const ChildOutput child = runChild(kCreateTwice, variables);
  EXPECT_EQ(linesWith(child.out, "SUCCESS: a handle").size(), 2U);
  for (const auto& [variable, valid] : cases) {
    const std::vector<std::string> warnings = linesWith(child.err, variable);
    ASSERT_EQ(warnings.size(), 1U) << variable << '\n' << child.err;
    EXPECT_TRUE(mentions(warnings[0], {valid}));
  }
}

TEST(Settings, TheHostIsAnnouncedOnceUnlessItWasAskedFor) {
  if (catalog().target != "host" || settings().backend) GTEST_SKIP() << "this needs a machine without a GPU";
  const ChildOutput child = runChild(kCreateTwice, {"GEMMLT_BACKEND=gpu"});
  EXPECT_TRUE(mentions(child.err, {"GEMMLT_BACKEND=gpu", "hip, cuda, host"}));
  EXPECT_EQ(linesWith(child.err, "no GPU was found").size(), 1U);
  EXPECT_EQ(runChild(kCreateTwice, {"GEMMLT_BACKEND=Host"}).err, "");
  EXPECT_TRUE(
      mentions(runChild(kCreateTwice, {"GEMMLT_BACKEND=cuda"}).out, {"NOT_INITIALIZED", "libcuda.so.1"}));
}

TEST(Settings, ASolutionIndexTakesEffectOrIsReportedOnce) {
  const TemporaryFolder folder;
  Variables variables = variedCatalog(folder);
  const std::vector<Offer> usual = offersIn(runChild(kListOffers, variables));
  ASSERT_GT(usual.size(), 1U);

  variables.emplace_back("GEMMLT_LOG_MASK=32");
  variables.push_back(fmt::format("TENSILE_SOLUTION_INDEX={}", usual.back().index));
  const ChildOutput forced = runChild(kListOffers, variables);
  EXPECT_EQ(offersIn(forced).front().name, usual.back().name);
  EXPECT_EQ(offersIn(forced).size(), usual.size());
  EXPECT_TRUE(mentions(forced.err, {fmt::format("--solution_index {} ", usual.back().index)}));

  variables.back() = "TENSILE_SOLUTION_INDEX=1073741824";
  const ChildOutput ignored = runChild(kListOffers, variables);
  EXPECT_EQ(offersIn(ignored).front().name, usual.front().name);
  EXPECT_EQ(linesWith(ignored.err, "TENSILE_SOLUTION_INDEX=1073741824 is ignored").size(), 1U) << ignored.err;
}

TEST(Settings, TheSelectionMethodAndTheGridReachTheHeuristic) {
  const TemporaryFolder folder;
  Variables variables = variedCatalog(folder);
  variables.emplace_back("TENSILE_SOLUTION_SELECTION_METHOD=0");
  for (const Offer& offer : offersIn(runChild(kListOffers, variables)))
    EXPECT_EQ(offer.splitK, 1) << offer.name;

  variables.back() = "TENSILE_SOLUTION_SELECTION_METHOD=2";
  variables.emplace_back("TENSILE_STREAMK_FIXED_GRID=8");
  const Offer first = offersIn(runChild(kListOffers, variables)).front();
  if (!first.name.ends_with("_SK")) GTEST_SKIP() << "this catalog has no stream-K solution";
  EXPECT_EQ(first.grid, 8);
  EXPECT_EQ(first.splitK, 0);
}

TEST(Catalogs, AMissingOrDamagedIndexIsNamedEachTime) {
  const TemporaryFolder root;
  const auto index = std::filesystem::path(catalog().target) / kIndexFile;
  const auto expectRefusal = [&](std::string_view cause) {
    const ChildOutput child = runChild(kCreateTwice, {"GEMMLT_CATALOG_PATH=" + root.path().string()});
    const std::vector<std::string> lines = linesWith(child.out, "GEMMLT_STATUS_NOT_INITIALIZED");
    ASSERT_EQ(lines.size(), 2U) << child.out;
    EXPECT_TRUE(mentions(lines[1], {(root.path() / index).native(), cause}));
  };
  std::filesystem::create_directory(root.path() / catalog().target);
  expectRefusal("No such file");
  std::string bytes = encodeIndex(catalog());
  root.write(index, bytes.substr(0, bytes.size() / 2));
  expectRefusal("truncated");
  root.write(index, bytes.substr(0, 2) + static_cast<char>(bytes[2] ^ 1) + bytes.substr(3));
  expectRefusal("built from other sources");
  bytes[bytes.size() / 2] ^= 1;
  root.write(index, bytes);
  expectRefusal("checksum");
}

TEST(Catalogs, AGpuWithoutOneIsAnArchMismatchEvenWithAHostCatalog) {
  if (catalog().target == "host") GTEST_SKIP() << "this needs a GPU";
  const TemporaryFolder root;
  for (const char* target : {"gfx000", "host"}) std::filesystem::create_directory(root.path() / target);
  const ChildOutput child =
      runChild(kCreateTwice, {"GEMMLT_BACKEND=", "GEMMLT_CATALOG_PATH=" + root.path().string()});
  EXPECT_TRUE(
      mentions(child.out, {"ARCH_MISMATCH", runtime().deviceName(), catalog().target, "gfx000, host"}));
}

const Scenario kWithoutCode("without code objects", [] {
  EXPECT_TRUE(Call().isRefused(GEMMLT_STATUS_NOT_INITIALIZED, {settings().catalogRoot, "No such file"}));
});

TEST(Catalogs, AMissingCodeObjectFailsTheMatmulOrThePreload) {
  if (catalog().target == "host") GTEST_SKIP() << "this needs a GPU";
  const TemporaryFolder root;
  root.write(std::filesystem::path(catalog().target) / kIndexFile, encodeIndex(catalog()));
  if (catalog().target == "sm_90a") {
    // Creating a handle loads this one, to ask the driver how many clusters fit.
    const Kernel& largest = *std::ranges::max_element(catalog().kernels, {}, [](const Kernel& kernel) {
      return std::pair(kernel.loadPath == LoadPath::tma, kernel.sharedBytes);
    });
    std::filesystem::copy(catalog().folder / largest.file, root.path() / catalog().target);
  }
  const std::string variable = "GEMMLT_CATALOG_PATH=" + root.path().string();
  runChild(kWithoutCode, {variable});
  EXPECT_TRUE(mentions(runChild(kCreateTwice, {variable, "HIPBLASLT_PRELOAD_KERNELS=1"}).out,
                       {"NOT_INITIALIZED", root.path().native(), "No such file"}));
}

}  // namespace
}  // namespace gemmlt::test
