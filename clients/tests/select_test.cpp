// Selection on a small made-up device, with no GPU.
#include "library/select/select.hpp"

#include "clients/common/matmul.hpp"
#include "clients/tests/support.hpp"

namespace gemmlt::test {
namespace {

constexpr TypeSet kTypes{DataType::bf16, DataType::bf16, DataType::bf16, Math::f32};
constexpr Layout kLayout{Transpose::yes, Transpose::no};
constexpr int32_t kUnits = 100;
constexpr size_t kAmple = size_t{1} << 30;

Kernel kernelOf(int32_t side, int32_t alignment) {
  Kernel kernel;
  kernel.tile = {side, side, 64};
  kernel.waveTile = {64, side, 16};
  kernel.loadPath = alignment > 1 ? LoadPath::vectors : LoadPath::elements;
  kernel.fastEpilogues = {{Feature::bias, Feature::activation}};
  kernel.stages = 4;
  kernel.persistent = true;
  kernel.limits.alignment = alignment;
  return kernel;
}

class Selection : public testing::Test {
 protected:
  Selection() {
    catalog.target = "test";
    catalog.kernels = {kernelOf(128, 16), kernelOf(128, 1)};
    const auto add = [&](const char* name, uint32_t kernel, Extent3 cluster, bool streamK) {
      catalog.solutions.push_back({name, indexOfName(name), kernel, kTypes, kLayout, cluster, streamK});
    };
    add("whole", 0, {}, false);
    add("streamed", 0, {}, true);
    add("clustered", 0, {.k = 2}, false);
    add("general", 1, {}, false);
    logic.computeUnits = kUnits;
    logic.clockGhz = 1.5;
    logic.memoryGBps = 10000;
    logic.l2Bytes = 1 << 26;
    logic.flopsPerCycle["BBS"] = 1024;
  }

  Selector selector() const { return {catalog, Device::of("test", kUnits, logic), settings}; }
  Plan first(const Problem& problem, size_t workspace = kAmple) const {
    return selector().rank(problem, workspace, 1).at(0).plan;
  }
  static Problem ofTiles(int64_t tiles, int64_t k = 8192) {
    return clients::packedProblem(kTypes, kLayout, 128 * tiles, 128, k, 1);
  }
  std::string refusal(const Problem& problem, size_t solution, Partition request) const {
    return refusalOf([&] { selector().planFor(problem, catalog.solutions[solution], request, kAmple); });
  }

  Catalog catalog;
  DeviceLogic logic;
  SelectionSettings settings;
};

TEST_F(Selection, StreamsOnlyWhereAWaveWouldBeLeftEmpty) {
  EXPECT_EQ(first(ofTiles(kUnits)).solution->name, "whole");
  const Plan plan = first(ofTiles(kUnits + 5));
  EXPECT_EQ(plan.solution->name, "streamed");
  EXPECT_EQ(plan.partition, (Partition{kUnits, 0}));
  EXPECT_GT(first(ofTiles(2, 65536)).partition.splitK, 4);
}

TEST_F(Selection, RanksFastestFirst) {
  const auto candidates = selector().rank(ofTiles(30), kAmple, 100);
  ASSERT_EQ(candidates.size(), catalog.solutions.size());
  for (size_t i = 1; i < candidates.size(); ++i) {
    EXPECT_LE(candidates[i - 1].estimate.microseconds, candidates[i].estimate.microseconds);
  }
}

TEST_F(Selection, FitsAnyWorkspace) {
  for (const size_t workspace : {size_t{0}, size_t{1000}, size_t{1} << 20, size_t{1} << 22}) {
    for (const Candidate& candidate : selector().rank(ofTiles(2, 65536), workspace, 100)) {
      EXPECT_LE(candidate.plan.workspaceBytes, workspace);
    }
  }
  EXPECT_GT(first(ofTiles(2, 65536), size_t{1} << 20).workspaceBytes, 0U);
}

TEST_F(Selection, Method0NeverSplitsK) {
  settings.method = SelectionMethod::dataParallel;
  for (const Candidate& candidate : selector().rank(ofTiles(2), kAmple, 100)) {
    EXPECT_EQ(candidate.plan.partition.splitK, 1);
    EXPECT_EQ(candidate.plan.solution->cluster.k, 1);
  }
  EXPECT_TRUE(
      mentions(selector().whyNotRanked(ofTiles(2), catalog.solutions[1], kAmple).value_or(""), {"method 0"}));
}

TEST_F(Selection, Method2TakesStreamKWhereThereIsOne) {
  settings.method = SelectionMethod::streamK;
  EXPECT_EQ(first(ofTiles(kUnits)).solution->name, "streamed");
  EXPECT_EQ(first(ofTiles(2), 0).solution->name, "streamed");
  EXPECT_EQ(first(ofTiles(2, 1001)).solution->name, "general");
}

TEST_F(Selection, FollowsTheStreamKVariables) {
  const auto gridWith = [&](SelectionSettings wanted, int64_t tiles) {
    settings = wanted;
    settings.method = SelectionMethod::streamK;
    return first(ofTiles(tiles)).partition.grid;
  };
  EXPECT_EQ(gridWith({.fixedGrid = 37, .maxComputeUnits = 20}, 150), 37);
  EXPECT_EQ(gridWith({.maxComputeUnits = 20}, 150), 20);
  EXPECT_EQ(gridWith({.gridMultiplier = 3}, 150), 3 * kUnits);
  EXPECT_EQ(gridWith({.gridRule = GridRule::allUnits}, 7), kUnits);
  EXPECT_EQ(gridWith({.gridRule = GridRule::shrinkToTiles}, 7), 7);
  EXPECT_EQ(gridWith({.gridRule = GridRule::evenShares}, 150), 75);
  EXPECT_EQ(gridWith({.gridRule = GridRule::dataParallel}, 7), 7);
  EXPECT_EQ(first(ofTiles(150)).workspaceBytes, 0U);
}

TEST_F(Selection, KeepsADictatedGridWhenTheWorkspaceIsTooSmallToSplit) {
  settings = {.method = SelectionMethod::streamK, .fixedGrid = 20};
  EXPECT_EQ(first(ofTiles(150), 1000).partition, (Partition{20, 1}));
}

TEST_F(Selection, OffersNoClusterLargerThanTheTarget) {
  Problem problem = ofTiles(1);
  problem.computeUnitTarget = 1;
  for (const Candidate& candidate : selector().rank(problem, kAmple, 100))
    EXPECT_EQ(candidate.plan.partition.grid, 1);
  EXPECT_TRUE(mentions(selector().whyNotRanked(problem, catalog.solutions[2], kAmple).value_or(""),
                       {"cluster is larger"}));
}

TEST_F(Selection, LeavesUnitsFreeOnRequest) {
  for (const bool persistent : {true, false}) {
    for (Kernel& kernel : catalog.kernels) {
      kernel.persistent = persistent;
      kernel.occupancy = 2;
    }
    Problem problem = ofTiles(1000);
    problem.computeUnitTarget = 60;
    for (const Candidate& candidate : selector().rank(problem, kAmple, 100))
      EXPECT_LE(candidate.plan.partition.grid, 60);
  }
}

TEST_F(Selection, SaysWhyAPlanCannotRun) {
  Problem offset = ofTiles(4);
  offset.pointerAlignment = 2;
  EXPECT_TRUE(mentions(refusal(offset, 0, {}), {"whole", "aligned to 16 bytes"}));
  EXPECT_TRUE(mentions(refusal(ofTiles(4, 1001), 0, {}), {"lda and ldb", "16 bytes"}));
  EXPECT_TRUE(mentions(refusal(ofTiles(4), 0, {0, 2}), {"only a stream-K solution"}));
  EXPECT_TRUE(mentions(refusal(ofTiles(4), 2, {3, 1}), {"multiple of 2"}));
  EXPECT_TRUE(mentions(refusal(ofTiles(4), 1, {9, 2}), {"grid of 8"}));
  EXPECT_TRUE(mentions(refusal(ofTiles(4, 64), 1, {9, 0}), {"grid of only 4"}));
  Problem otherTypes = ofTiles(4);
  otherTypes.types = {DataType::f64, DataType::f64, DataType::f64, Math::f64};
  EXPECT_TRUE(mentions(refusalOf([&] { first(otherTypes); }), {"test catalog", "types D"}));
}

}  // namespace
}  // namespace gemmlt::test
