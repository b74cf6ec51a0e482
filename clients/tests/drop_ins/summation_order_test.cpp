// What the drop-ins do where a program asks for an order of summation.
#include <sstream>

#include "clients/tests/drop_ins/layer.hpp"

namespace gemmlt::tests {
namespace {

// Each line of the log is a matmul that gemmlt ran.
void expectUniformities(const std::function<void()>& body, const std::vector<std::string>& expected,
                        std::array<const char*, 2> variable = {"CUBLAS_BATCH_INVARIANCE_FLAGS", "0"}) {
  const auto compare = [&] {
    constexpr std::string_view kFlag = "--uniform_summation_order";
    testing::internal::CaptureStderr();
    body();
    std::istringstream log(testing::internal::GetCapturedStderr());
    std::vector<std::string> logged;
    for (std::string word; log >> word;) {
      if (word == "--transA") logged.emplace_back();
      if (word == kFlag) log >> logged.at(logged.size() - 1);
    }
    EXPECT_EQ(logged, expected);
  };
  expectLog({{"GEMMLT_LOG_MASK", "32"}, variable}, compare, "");
}

TEST(HipDropIn, KeepsAUniformSummationOrderOfTheHandleOrTheDescriptor) {
  constexpr int kUniformSummationOrder = 105;
  const auto multiply = [] {
    DeepLayer layer(kHip);
    EXPECT_TRUE(layer.writesWorkspace());
    layer.call.uniformSummationOrder = true;
    EXPECT_FALSE(layer.writesWorkspace());
    layer.call.algoUse = AlgoUse::leftOut;
    EXPECT_FALSE(layer.writesWorkspace());
    layer.call.uniformSummationOrder = false;
    layer.set(kUniformSummationOrder, 1);
    EXPECT_FALSE(layer.writesWorkspace());
    layer.set(kUniformSummationOrder, -1);
    EXPECT_TRUE(layer.writesWorkspace());
  };
  expectUniformities(multiply, {"", "on", "on", "on", ""});
}

TEST(CudaDropIn, KeepsKWholeUnlessItsPartsMayBeAddedInTheComputeType) {
  constexpr int kReductionSchemeMask = 3;
  const auto multiply = [] {
    for (const int mask : {0, 1, 4, 2}) {
      DeepLayer layer(kCuda);
      layer.call.preferences.push_back({kReductionSchemeMask, mask});
      layer.expectOurs();
      // The program may still hold the equal algo from before.
      layer.call.preferences.pop_back();
      layer.expectOurs();
    }
  };
  expectUniformities(multiply,
                     {"elements", "elements", "elements", "elements", "elements", "elements", "", ""});
}

// vLLM's batch-invariant mode has PyTorch ask for 1 KiB, and for FP8 it has no other means.
TEST(CudaDropIn, IsBatchInvariantUnderAWorkspaceLimitThatOnlyRulesOutASplit) {
  const auto multiply = [] {
    for (const size_t limit : {1024, 0}) {
      DeepLayer layer(kCuda);
      layer.call.workspaceLimit = layer.call.workspaceBytes = limit;
      layer.expectOurs();
    }
  };
  expectUniformities(multiply, {"elements", ""});
}

TEST(CudaDropIn, StaysBatchInvariantWhereOneAlgoIsKeptForOtherProblems) {
  const auto multiply = [] {
    for (const size_t limit : {0, 1024}) {
      DeepLayer first(kCuda);
      first.call.workspaceLimit = limit;
      first.expectOurs();
      Layer other(kCuda);
      other.call.algoUse = AlgoUse::kept;
      limit == 0 ? other.expectTheirs() : other.expectOurs();
    }
  };
  expectUniformities(multiply, {"", "elements", "elements"});
}

TEST(CudaDropIn, IsBatchInvariantUnderItsFlags) {
  constexpr int kBatchInvarianceFlags = 41;
  const auto multiply = [] {
    DeepLayer layer(kCuda);
    layer.set(kBatchInvarianceFlags, 16);
    layer.expectTheirs();
    for (const int flags : {8, 0}) {
      layer.set(kBatchInvarianceFlags, flags);
      layer.expectOurs();
    }
  };
  expectUniformities(multiply, {"elements", ""});
}

TEST(CudaDropIn, IsBatchInvariantUnderItsVariable) {
  expectUniformities([] { DeepLayer(kCuda).expectOurs(); }, {"elements"},
                     {"CUBLAS_BATCH_INVARIANCE_FLAGS", "8"});
}

// Four divides its count of tokens, but need not divide that of the next batch.
TEST(CudaDropIn, HandsOverEveryBatchInvariantMatmulWithScalesForEach128) {
  const auto multiply = [] {
    Layer layer(kCuda, DataType::e4m3);
    layer.call.workspaceLimit = 1024;
    layer.set(kScaleModeB, GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F);
    layer.expectTheirs();
  };
  expectLog({{"GEMMLT_LOG_MASK", "2"}}, multiply, "a batch-invariant matmul has VEC128_32F scales");
}

TEST(CudaDropIn, HandsOverAnAlgoWhoseSplitTheProgramHasSetOrRead) {
  for (const AlgoUse use : {AlgoUse::splitSet, AlgoUse::splitRead}) {
    DeepLayer layer(kCuda);
    layer.call.algoUse = use;
    layer.expectTheirs();
  }
}

}  // namespace
}  // namespace gemmlt::tests
