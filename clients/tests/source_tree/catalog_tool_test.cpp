// gemmlt-catalog as a program, over a small source tree of its own.
#include <sys/wait.h>

#include "clients/tests/support.hpp"
#include "library/catalog/catalog.hpp"

namespace gemmlt::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLogic = R"(format: 2
name: card
target: sm_90a
hardware: {compute_units: 1, chiplets: 1, clock_ghz: 1, memory_gbps: 1, l2_mib: 1, flops_per_cycle: {BBS: 1}}
model: {source: a test}
kernels:
  - family: tma
    types: BBS
    layouts: TN
    consumers: 2
    stages: 3
    tiles:
      - {tile: 128x128x64}
)";
constexpr std::string_view kKernel = "sm_90a_MT128x128x64_MI64x128x16_S3";
constexpr std::string_view kSecondTile = "      - {tile: 128x64x64}\n";

// Counts its calls, prints the kernel source as its messages, and writes its arguments as the code object.
constexpr std::string_view kCompiler = R"(#!/bin/sh
[ "$1" = --version ] && exit
echo >> calls
cat kernels/nvidia/wgmma/gemm.cu
for object; do :; done
echo "$@" > "$object"
! grep -q error kernels/nvidia/wgmma/gemm.cu
)";

std::string reportWith(int stack, int spills) {
  return fmt::format(
      "ptxas info : Function properties for f\n    {} bytes stack frame, {} bytes spill stores, {} bytes "
      "spill loads\n",
      stack, spills, spills);
}

class CatalogTool : public testing::Test {
 protected:
  CatalogTool() {
    tree.write("logic/card.yaml", kLogic);
    tree.write("kernels/common/common.hpp", "");
    tree.write("kernels/nvidia/wgmma/gemm.cu", reportWith(0, 0));
    fs::permissions(tree.write("compiler", kCompiler), fs::perms::owner_all);
  }

  // The exit status. What the command printed is in `output`.
  int shell(std::string_view command) {
    tree.write("calls", "");
    const std::string line = fmt::format("cd '{}' && {} > output 2>&1", tree.path().string(), command);
    const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor): as a user runs it.
    output = tree.read("output");
    return WEXITSTATUS(status);
  }
  int tool(std::string_view arguments) {
    return shell(fmt::format("'{}/bin/gemmlt-catalog' {}", GEMMLT_BINARY_DIR, arguments));
  }
  int build(std::string_view flags = "--compiler ./compiler") {
    return tool(fmt::format("build sm_90a --source . --output lib --cache cache {}", flags));
  }
  size_t compilesOfBuild() {
    EXPECT_EQ(build(), 0) << output;
    return tree.read("calls").size();
  }

  const TemporaryFolder tree;
  std::string output;
};

TEST_F(CatalogTool, BuildsListsAndVerifies) {
  ASSERT_EQ(build(), 0) << output;
  const Catalog catalog = loadCatalog(tree.path() / "lib", "sm_90a");
  const fs::path object = "lib/sm_90a" / fs::path(catalog.kernels.at(0).file);
  const std::vector<std::byte> code = readCodeObject(catalog, catalog.kernels.at(0));
  EXPECT_TRUE(mentions(std::string(reinterpret_cast<const char*>(code.data()), code.size()),
                       {kKernel, ".stages=3", "gemm.cu"}));

  const Solution& solution = catalog.solutions.at(0);
  EXPECT_EQ(tool("list --root lib --kernels --solutions"), 0);
  EXPECT_TRUE(mentions(
      output, {kKernel, solution.name, std::to_string(static_cast<int>(indexOfName(solution.name)))}));
  EXPECT_EQ(tool("verify --root lib"), 0);
  tree.write(object, "something else");
  EXPECT_EQ(tool("verify --root lib"), 1);
  EXPECT_TRUE(mentions(output, {object.string(), "altered"}));
  EXPECT_EQ(tool("list --root lib gfx1"), 1);
  EXPECT_TRUE(mentions(output, {"lib/gfx1/index.msgpack", "No such file"}));
}

TEST_F(CatalogTool, CompilesOnlyWhatChanged) {
  tree.write("kernels/nvidia/wgmma/gemm.cu",
             reportWith(0, 0) + "#include \"kernels/nvidia/wgmma/loop.cuh\"\n");
  tree.write("kernels/nvidia/wgmma/loop.cuh", "#include \"kernels/common/common.hpp\"\n");
  constexpr size_t kSupportKernels = 5;
  EXPECT_EQ(compilesOfBuild(), 1 + kSupportKernels);
  EXPECT_EQ(compilesOfBuild(), 0U);
  tree.write("logic/card.yaml", fmt::format("{}{}", kLogic, kSecondTile));
  EXPECT_EQ(compilesOfBuild(), 1U);
  tree.write("kernels/amd/other.hpp", "// Another vendor's.");
  EXPECT_EQ(compilesOfBuild(), 0U);
  tree.write("kernels/common/common.hpp", "// Changed.");
  EXPECT_EQ(compilesOfBuild(), 2U);
  tree.write("kernels/nvidia/wgmma/unused.cuh", "");
  EXPECT_EQ(compilesOfBuild(), 0U);

  tree.write("logic/card.yaml", kLogic);
  EXPECT_EQ(compilesOfBuild(), 0U);
  EXPECT_EQ(std::distance(fs::directory_iterator(tree.path() / "lib/sm_90a"), {}), 2 + kSupportKernels);
}

TEST_F(CatalogTool, AnUnfitKernelFailsEveryBuildAndLeavesTheCatalogIntact) {
  ASSERT_EQ(build(), 0) << output;
  const std::string index = tree.read("lib/sm_90a/index.msgpack");
  const std::string clean = reportWith(0, 0);
  for (const auto& [messages, cause] : std::initializer_list<std::pair<std::string, std::string_view>>{
           {reportWith(0, 8), "spills"},
           {reportWith(160, 0) + clean, "stack"},
           {clean + reportWith(160, 0), "stack"},
           {"wgmma.mma_async instructions are serialized due to ...\n" + clean, "serialised"},
           {"", "did not report"},
           {"gemm.cu(1): warning: unused\n" + clean, "gave a warning"},
           {"gemm.cu(1): error: expected", "does not compile"}}) {
    tree.write("kernels/nvidia/wgmma/gemm.cu", messages);
    for (int attempt = 0; attempt < 2; ++attempt) {
      EXPECT_EQ(build("--compiler ./compiler --werror"), 1);
      EXPECT_TRUE(mentions(output, {kKernel, cause, messages}));
    }
  }
  EXPECT_EQ(tree.read("lib/sm_90a/index.msgpack"), index);
  EXPECT_EQ(tool("verify --root lib"), 0);
}

TEST_F(CatalogTool, RefusesArgumentsThatItWasNotBuiltWith) {
  const std::string header = "kernels/nvidia/wgmma/arguments.hpp";
  const std::string text = readFile(GEMMLT_SOURCE_DIR "/" + header, SIZE_MAX, GEMMLT_STATUS_INTERNAL_ERROR);
  tree.write("kernels/nvidia/wgmma/gemm.cu", reportWith(0, 0) + "#include \"" + header + "\"\n");
  tree.write(header, text);
  EXPECT_EQ(build(), 0) << output;
  tree.write(header, text + "struct Added {};\n");
  EXPECT_EQ(build(), 1);
  EXPECT_TRUE(mentions(output, {header, "build gemmlt again"}));
}

TEST_F(CatalogTool, RefusesATileWithNoLds) {
  tree.write(
      "logic/card.yaml",
      "{format: 2, name: card, target: gfx942, model: {source: a test}, hardware: "
      "{compute_units: 1, chiplets: 1, clock_ghz: 1, memory_gbps: 1, l2_mib: 1, flops_per_cycle: {D: 1}}, "
      "kernels: [{family: transform3d, types: D, side: 1, general: true, waves: 1}]}");
  tree.write("kernels/nvidia/wgmma/gemm.cu",
             "ScratchSize [bytes/lane]: 0 SGPRs Spill: 0 VGPRs Spill: 0 "
             "Occupancy [waves/SIMD]: 8 LDS Size [bytes/block]: 0\n");
  EXPECT_EQ(tool("build gfx942 --source . --output lib --cache cache --compiler ./compiler"), 1);
  EXPECT_TRUE(mentions(output, {"gfx942_transform3d_K1_GEN_W1", "uses no LDS"}));
}

TEST_F(CatalogTool, UnderstandsTheRealCompiler) {
  if (shell("nvcc --version") != 0) GTEST_SKIP() << "nvcc is not on PATH";
  tree.write("kernels/nvidia/wgmma/gemm.cu", R"(extern "C" __global__ void GEMMLT_KERNEL_NAME(int* p) {
    volatile int onTheStack[1024];
    for (int i = 0; i < 1024; ++i) onTheStack[i] = p[i];
    *p = onTheStack[*p];
  })");
  EXPECT_EQ(build("--jobs 1"), 1);
  EXPECT_TRUE(mentions(output, {kKernel, "uses the stack"}));
}

TEST_F(CatalogTool, BadArgumentsAreNamed) {
  EXPECT_EQ(build("--compiler ./absent"), 1);
  EXPECT_TRUE(mentions(output, {"cannot run ./absent"}));
  EXPECT_EQ(tool("build gfx1 --source . --output lib --cache cache"), 1);
  EXPECT_TRUE(mentions(output, {"gfx1", "their targets are: sm_90a"}));
  EXPECT_NE(build("--jobs 0"), 0);
  EXPECT_TRUE(mentions(output, {"--jobs"}));
}

}  // namespace
}  // namespace gemmlt::test
