// Holds the large f16 and bf16 tiles to the static figures of docs/amd.md, as the simulator counts them.
#include <sstream>

#include "clients/tests/support.hpp"
#include "library/catalog/catalog.hpp"

namespace gemmlt::test {
namespace {

struct Budget {
  std::string gpu;
  std::string target;
  int leastTileArea;       // Of the TN kernels that are held to the next.
  double othersPerMatrix;  // Instructions.
  std::string readConflicts;
};

// Of one kernel's statistics, the lines on its main loop.
std::vector<std::string> mainLoopOf(const std::string& statistics, const std::string& kernel) {
  std::istringstream lines(statistics);
  std::vector<std::string> loop;
  std::string line;
  while (std::getline(lines, line) && line != kernel) continue;
  while (std::getline(lines, line) && line.starts_with("  ")) {
    if (!loop.empty() || line.starts_with("  main loop"))
      loop.push_back(line.substr(line.find_first_not_of(' ')));
  }
  return loop;
}

// What follows the label, on each line that starts with it.
std::vector<std::string> valuesOf(const std::vector<std::string>& lines, std::string_view label) {
  std::vector<std::string> values;
  for (const std::string& line : lines) {
    if (line.starts_with(label)) values.push_back(line.substr(label.size()));
  }
  return values;
}

class AmdMainLoop : public testing::TestWithParam<Budget> {};

TEST_P(AmdMainLoop, KeepsToItsBudget) {
  const Budget& budget = GetParam();
  const std::filesystem::path programs = GEMMLT_BINARY_DIR "/bin";
  if (!exists(programs / "gemmlt-sim") || !exists(catalogRootOfProgram() / budget.target)) {
    GTEST_SKIP() << "it needs gemmlt-sim and the catalog of " << budget.target;
  }
  std::vector<Kernel> kernels = loadCatalog(catalogRootOfProgram(), budget.target).kernels;
  std::erase_if(kernels, [](const Kernel& kernel) {
    return kernel.family != "tuned" || kernel.name.find("f16_") == std::string::npos ||
           kernel.tile.m * kernel.tile.n < 128 * 128;
  });

  const TemporaryFolder folder;
  std::string command = fmt::format(
      "cd '{0}' && '{1}/gemmlt-sim' --gpu {2} --statistics counts -- "
      "'{1}/gemmlt-test' > output 2>&1 --gtest_filter=",
      folder.path().string(), programs.string(), budget.gpu);
  for (const Kernel& kernel : kernels) command += fmt::format("Kernels.ScaleAndAddExactly/{}:", kernel.name);
  ASSERT_EQ(std::system(command.c_str()), 0) << folder.read("output");  // NOLINT(bugprone-command-processor)

  const std::string statistics = folder.read("counts");
  int held = 0;
  for (const Kernel& kernel : kernels) {
    SCOPED_TRACE(kernel.name);
    const std::vector<std::string> loop = mainLoopOf(statistics, kernel.name);
    EXPECT_EQ(valuesOf(loop, "global loads of ").size(), 1U);
    EXPECT_EQ(valuesOf(loop, "global loads of 16 bytes").size(), 1U);
    EXPECT_EQ(valuesOf(loop, "LDS read conflicts: "), std::vector{budget.readConflicts});
    if (kernel.name.find("_TN_") != std::string::npos &&
        kernel.tile.m * kernel.tile.n >= budget.leastTileArea) {
      EXPECT_LE(std::stod(valuesOf(loop, "others per matrix instruction: ").at(0)), budget.othersPerMatrix);
      ++held;
    }
  }
  EXPECT_GE(held, 2);
}

// gfx950 needs half as many matrix instructions for a tile, so only its largest tile reaches the ratio.
INSTANTIATE_TEST_SUITE_P(, AmdMainLoop,
                         testing::Values(Budget{"mi210", "gfx90a", 128 * 128, 1.25, "bank rules unknown"},
                                         Budget{"mi300x", "gfx942", 128 * 128, 1.25, "0 cycles"},
                                         Budget{"mi355x", "gfx950", 256 * 256, 1.25, "0 cycles"},
                                         Budget{"rx9060xt", "gfx1200", 128 * 128, 2, "bank rules unknown"},
                                         Budget{"rx9070xt", "gfx1201", 128 * 128, 2, "bank rules unknown"}),
                         [](const testing::TestParamInfo<Budget>& info) { return info.param.target; });

}  // namespace
}  // namespace gemmlt::test
