// Selection by kind, and the plans that need a workspace, on a made-up catalog with no GPU.
#include "clients/common/case.hpp"
#include "clients/tests/support.hpp"
#include "library/select/rules.hpp"
#include "library/select/select.hpp"

namespace gemmlt::test {
namespace {

using enum DataType;

constexpr TypeSet kHalf{f16, f16, f16, Math::f32};
constexpr TypeSet kFp8{e4m3, e4m3, bf16, Math::f32};
constexpr Layout kNN{Transpose::no, Transpose::no};
constexpr Layout kTN{Transpose::yes, Transpose::no};
constexpr Layout kTT{Transpose::yes, Transpose::yes};
constexpr int32_t kUnits = 100;
constexpr size_t kAmple = size_t{1} << 30;

class SelectionByKind : public testing::Test {
 protected:
  SelectionByKind() {
    catalog.target = "test";
    catalog.kernels.emplace_back().arguments = ArgumentLayout::repack;
    logic.computeUnits = kUnits;
    logic.clockGhz = 1.5;
    logic.memoryGBps = 3000;
    logic.l2Bytes = 1 << 26;
    for (const NamedTypeSet& named : allTypeSets()) logic.flopsPerCycle[std::string(named.name)] = 4096;
  }

  // A solution of the problem's kind, on a kernel of its own.
  Kernel& add(const char* name, const Problem& problem, KernelLimits limits, int32_t side = 128) {
    catalog.solutions.push_back({name,
                                 indexOfName(name),
                                 static_cast<uint32_t>(catalog.kernels.size()),
                                 problem.types,
                                 problem.layout,
                                 {},
                                 false,
                                 problem.operation,
                                 {problem.scaleA},
                                 {problem.scaleB}});
    if (problem.scaling() == Scaling::none)
      catalog.solutions.back().scalesOfA = catalog.solutions.back().scalesOfB = kOuterScales;
    Kernel& kernel = catalog.kernels.emplace_back();
    kernel.tile = {side, side, 64};
    kernel.waveTile = {64, side, 16};
    kernel.stages = 4;
    kernel.persistent = true;
    kernel.limits = limits;
    kernel.loadPath = limits.alignment > 1 ? LoadPath::vectors : LoadPath::elements;
    kernel.fastEpilogues = {{Feature::bias, Feature::activation, Feature::vectorScales}};
    return kernel;
  }

  static Problem cube(TypeSet types, Layout layout, int64_t side = 4096, int64_t batch = 1) {
    return clients::packedProblem(types, layout, side, side, side, batch);
  }
  Selector selector() const { return {catalog, Device::of("test", kUnits, logic), {}}; }
  Candidate best(const Problem& problem, size_t workspace = kAmple) const {
    return selector().rank(problem, workspace, 1).at(0);
  }
  std::string chosen(const Problem& problem, size_t workspace = kAmple) const {
    return best(problem, workspace).plan.solution->name;
  }
  double time(const Problem& problem) const { return best(problem).estimate.microseconds; }
  std::string refusal(const Problem& problem, size_t workspace = kAmple) const {
    return refusalOf([&] { best(problem, workspace); });
  }

  Catalog catalog;
  DeviceLogic logic;
};

TEST_F(SelectionByKind, NamesWhatTheCatalogLacks) {
  Problem problem = cube(kFp8, kTN);
  add("plain", problem, {});
  problem.scaleA = problem.scaleB = Scale::mx;
  EXPECT_TRUE(mentions(refusal(problem), {"test catalog", "types F8BS with MX scales"}));
  EXPECT_TRUE(
      mentions(selector().obstacle(problem, catalog.solutions[0]).value_or(""), {"without block scales"}));
  add("scaled", problem, {});
  EXPECT_EQ(chosen(problem), "scaled");
  problem.layout = kNN;
  EXPECT_TRUE(mentions(refusal(problem), {"with MX scales in the layout NN"}));
  problem.operation = Operation::grouped;
  EXPECT_TRUE(mentions(refusal(problem), {"no solution for grouped matmuls"}));
}

TEST_F(SelectionByKind, RepacksOnlyTheOffendingOperandAndOnlyWhereItPays) {
  Problem problem = cube(kHalf, kTN);
  add("tuned", problem, {.alignment = 16});
  add("general", problem, {});
  EXPECT_EQ(best(problem).plan.workspaceBytes, 0U);

  problem.b.ld += 1;
  const Plan plan = best(problem).plan;
  EXPECT_EQ(plan.solution->name, "tuned");
  EXPECT_EQ(plan.repacking, (Repacking{.b = true}));
  EXPECT_EQ(plan.workspaceBytes, size_t{2} * 4096 * 4096 + WorkspaceLayout::kAlignment);
  EXPECT_EQ(chosen(problem, plan.workspaceBytes), "tuned");
  EXPECT_FALSE(plan.slicing);
  constexpr size_t kOneTileOfB = size_t{2} * 128 * 4096 + WorkspaceLayout::kAlignment;
  EXPECT_EQ(chosen(problem, kOneTileOfB - 1), "general");
  EXPECT_TRUE(mentions(selector().whyNotRanked(problem, catalog.solutions[0], 0).value_or(""),
                       {"multiples of 16 bytes", std::to_string(kOneTileOfB)}));
  EXPECT_EQ(chosen(cube(kHalf, kTN, 33)), "general");
}

TEST_F(SelectionByKind, SlicesTheSideOfACopyThatDoesNotFit) {
  constexpr size_t kLimit = size_t{20} << 20;
  Problem problem = cube(kHalf, kTN);
  add("tuned", problem, {.alignment = 16});
  add("general", problem, {});
  problem.a.ld += 1;
  const Candidate sliced = best(problem, kLimit);
  EXPECT_TRUE(sliced.plan.slicing.side == &Problem::m);
  EXPECT_EQ(sliced.plan.slicing.size % 128, 0);
  EXPECT_LE(sliced.plan.workspaceBytes, kLimit);
  EXPECT_GT(sliced.estimate.microseconds, time(problem));
  std::swap(problem.a, problem.b);
  EXPECT_TRUE(best(problem, kLimit).plan.slicing.side == &Problem::n);

  Problem batched = cube(kHalf, kTN, 2047, 8);
  EXPECT_TRUE(best(batched, kLimit).plan.slicing.side == &Problem::batch);
  problem.bias = Bias::gradientOfD;
  EXPECT_EQ(chosen(problem, kLimit), "general");
}

TEST_F(SelectionByKind, CutsBlocksWhereNeitherCopyFits) {
  constexpr size_t kLimit = size_t{20} << 20;
  const Problem problem = cube(kHalf, kTN, 4095, 2);
  add("tuned", problem, {.alignment = 16});
  add("general", problem, {});
  const Candidate cut = best(problem, kLimit);
  EXPECT_EQ(cut.plan.solution->name, "tuned");
  EXPECT_EQ(cut.plan.blockRows, 1024);
  EXPECT_TRUE(cut.plan.slicing.side == &Problem::n);
  EXPECT_LE(cut.plan.workspaceBytes, kLimit);
  EXPECT_GT(cut.estimate.microseconds, time(problem));
  EXPECT_EQ(best(problem, 4 * kLimit).plan.blockRows, 0);
}

TEST_F(SelectionByKind, ACopyHasPaddedLinesAlongKAndIsSharedIfItsSourceIs) {
  Problem problem = clients::packedProblem({e4m3, f16, f16, Math::f32}, kNN, 30, 20, 70, 5);
  problem.a.batch = 0;
  constexpr KernelLimits kLimits{.alignment = 16, .alongK = true, .oneType = true};
  const Repacked repacked = Repacked::of(problem, kLimits, Repacking::of(problem, kLimits));
  EXPECT_EQ(repacked.problem.types, kHalf);
  EXPECT_EQ(repacked.problem.layout, kTN);
  EXPECT_EQ(repacked.problem.a, (Strides{128, 0}));
  EXPECT_EQ(repacked.problem.b, (Strides{128, 2560}));
  EXPECT_EQ(repacked.bytesOfA, 30U * 256);
  EXPECT_EQ(repacked.bytesOfB, 5U * 20 * 256);
}

TEST_F(SelectionByKind, ShuffledWeightsNeedAKernelThatReadsThemAndStaySoInACopy) {
  Problem problem = cube({DataType::i4, DataType::f16, DataType::f16, Math::f32}, kTN, 64);
  problem.shuffledA = true;
  problem.a.ld = 66;
  EXPECT_EQ(checkLimits(problem, {}, {.a = true}).sentence(), "it takes no shuffled weights");
  const KernelLimits limits{.alignment = 16, .readsShuffled = true};
  EXPECT_EQ(Repacking::of(problem, limits), (Repacking{.a = true}));
  EXPECT_FALSE(checkLimits(problem, limits, {.a = true}));
  EXPECT_TRUE(Repacked::of(problem, limits, {.a = true}).problem.shuffledA);
}

TEST_F(SelectionByKind, EachLimitThatACopyMeetsAsksForOne) {
  const Problem plain = cube(kFp8, kTN, 64, 2);
  EXPECT_EQ(Repacking::of(cube(kFp8, kNN), {.alongK = true}), (Repacking{.a = true}));
  EXPECT_EQ(Repacking::of(cube(kFp8, kTT), {.alongK = true}), (Repacking{.b = true}));
  EXPECT_EQ(Repacking::of(plain, {.alignment = 16}, 16, 8), (Repacking{.b = true}));
  Problem problem = plain;
  problem.swizzledA = true;
  EXPECT_EQ(Repacking::of(problem, {.unswizzled = true}), (Repacking{.a = true}));
  problem = plain;
  problem.k = 63;
  EXPECT_EQ(Repacking::of(problem, {.rowMultiple = 4}), (Repacking{true, true}));
  problem = plain;
  problem.pointerArrays = true;
  problem.pointerAlignment = 1;
  EXPECT_EQ(Repacking::of(problem, {.stridedBatch = true}), (Repacking{true, true}));
  EXPECT_FALSE(Repacking::of(problem, {.alignment = 16})) << "the kernel would take the copy for an array";
}

TEST_F(SelectionByKind, SubByteTypesCountBits) {
  Problem problem = cube({e4m3, e2m1, bf16, Math::f32}, kTN, 64);
  add("tuned", problem, {.alignment = 16});
  problem.a.ld = 80;
  EXPECT_FALSE(best(problem).plan.repacking);
  problem.b.ld = 80;
  EXPECT_EQ(best(problem).plan.repacking, (Repacking{.b = true}));
  EXPECT_EQ(Repacked::of(problem, {.alignment = 16}, {.b = true}).bytesOfB, 64U * 128);
}

TEST_F(SelectionByKind, PlainMxScalesFollowATransposedCopy) {
  constexpr KernelLimits kLimits{.alongK = true};
  Problem problem = clients::packedProblem({e2m3, e2m1, bf16, Math::f32}, kNN, 40, 8, 288, 3);
  problem.scaleA = problem.scaleB = Scale::mx;
  const Repacked repacked = Repacked::of(problem, kLimits, {true, true});
  EXPECT_EQ(repacked.problem.scaleA, Scale::mxSwizzled);
  EXPECT_EQ(repacked.scalesOfA, 3U * 40 * 384);
  EXPECT_EQ(repacked.bytesOfA, repacked.scalesOfA + size_t{3} * 64 * 16);
  EXPECT_EQ(repacked.problem.scaleB, Scale::mx);
  EXPECT_EQ(repacked.scalesOfB, 0U);
  problem.scaleA = Scale::mxSwizzled;
  EXPECT_EQ(Repacked::of(problem, kLimits, {.a = true}).scalesOfA, 0U);
}

TEST_F(SelectionByKind, ALongLeadingDimensionBindsOnlyTheLinesOfATile) {
  constexpr KernelLimits kLimits{.maxLdBytes = 1000, .window = {64, 16, 8}, .maxWindowBytes = 1 << 20};
  const auto reaches = [&](Layout layout, int64_t m, int64_t n, int64_t ld) {
    Problem problem = clients::packedProblem(kFp8, layout, m, n, 256);
    problem.a.ld = problem.b.ld = ld;
    return !checkLimits(problem, kLimits);
  };
  constexpr int64_t kRest = (1 << 20) - 256;  // Before the last line.
  EXPECT_TRUE(reaches(kTN, 1, 1, int64_t{1} << 50));
  for (const auto& [layout, m, n, most] :
       std::initializer_list<std::tuple<Layout, int64_t, int64_t, int64_t>>{{kTN, 2, 1, kRest},
                                                                            {kTN, 3, 500, kRest / 15},
                                                                            {kTN, 500, 3, kRest / 63},
                                                                            {kNN, 500, 1, (1 << 20) / 8}}) {
    EXPECT_TRUE(reaches(layout, m, n, most)) << m << " x " << n;
    EXPECT_FALSE(reaches(layout, m, n, most + 1)) << m << " x " << n;
  }

  Problem wide = cube(kFp8, kTN, 256);
  wide.a.ld = 1 << 20;
  EXPECT_EQ(Repacking::of(wide, kLimits), (Repacking{.a = true}));
  EXPECT_FALSE(checkLimits(wide, kLimits, {.a = true}));
  Problem groups = cube(kFp8, kTN, 1);
  groups.a.ld = 1001;
  groups.operation = Operation::grouped;
  EXPECT_TRUE(checkLimits(groups, kLimits)) << "a group may have more lines than the typical one";
}

TEST_F(SelectionByKind, PointersThatNeedACopyAreASetback) {
  const Problem foreseen = cube(kHalf, kTN);
  add("tuned", foreseen, {.alignment = 16});
  add("general", foreseen, {});
  Problem launched = foreseen;
  launched.pointerAlignment = 2;
  EXPECT_TRUE(mentions(selector().setback(foreseen, launched, catalog.solutions[0], kAmple).value_or(""),
                       {"aligned to 16 bytes"}));
  EXPECT_FALSE(selector().setback(foreseen, launched, catalog.solutions[1], kAmple));
}

TEST_F(SelectionByKind, GroupsTakeTheWholeDeviceAndATable) {
  Problem problem = cube(kHalf, kTN, 100, 3);
  problem.operation = Operation::grouped;
  add("tuned", problem, {.alignment = 16}).groupBytes = 1024;
  const Plan plan = best(problem).plan;
  EXPECT_EQ(plan.partition, (Partition{kUnits, 1}));
  EXPECT_FALSE(plan.repacking) << "the typical sizes say nothing of alignment";
  EXPECT_GT(plan.workspaceBytes, 3 * (sizeof(GemmArguments) + 1024));
  EXPECT_TRUE(mentions(refusal(problem, 100), {"table of groups"}));
  problem.pointerAlignment = 8;
  EXPECT_TRUE(mentions(refusal(problem), {"each group's", "16 bytes"}));
}

TEST_F(SelectionByKind, GroupsOfATypicalTileWidthOftenNeedTwo) {
  Problem problem = clients::packedProblem(kHalf, kTN, 256, 128, 64, 10);
  problem.operation = Operation::grouped;
  const Kernel& kernel = add("tuned", problem, {});
  EXPECT_EQ(Tiling::of(problem, catalog.solutions[0], kernel).tiles, 30);
}

TEST_F(SelectionByKind, AConvolutionMeetsItsLimitsAndReadsItsInputOnce) {
  constexpr ConvolutionAxis kAxis{256, 3, 256, 1, 1, 1, 1};
  const Problem unfolded = clients::packedProblem(kHalf, kTN, 64, int64_t{8} * 256 * 256, int64_t{9} * 64);
  Problem problem = unfolded;
  problem.operation = Operation::convolution;
  problem.convolution = {8, 64, kAxis, kAxis};
  add("matmul", unfolded, {.alignment = 16});
  add("tuned", problem, {.alignment = 16, .channelMultiple = 8, .maxStride = 4, .maxReach = 15});
  logic.memoryGBps = 500;
  EXPECT_LT(time(problem), 0.4 * time(unfolded));

  const auto refusalWith = [&](const auto& change) {
    Problem changed = problem;
    change(changed);
    return refusal(changed);
  };
  EXPECT_TRUE(mentions(refusalWith([](Problem& p) { p.convolution.channels = 3; }), {"multiple of 8"}));
  EXPECT_TRUE(
      mentions(refusalWith([](Problem& p) { p.convolution.x.stride = 5; }), {"strides of at most 4"}));
  EXPECT_TRUE(mentions(refusalWith([](Problem& p) { p.convolution.y.dilation = 8; }), {"at most 15"}));
  EXPECT_TRUE(mentions(refusalWith([](Problem& p) { p.pointerAlignment = 2; }), {"aligned to 16"}));
}

TEST_F(SelectionByKind, ATransformTakesTheSmallestTileThatFits) {
  const auto ofSide = [](int64_t side) {
    Problem problem = cube({f64, f64, f64, Math::f64}, kNN, side, 1000);
    problem.operation = Operation::transform3d;
    return problem;
  };
  add("large", ofSide(1), {.maxSize = 32}, 32);
  add("small", ofSide(1), {.maxSize = 8}, 8);
  add("middle", ofSide(1), {.maxSize = 16}, 16);
  add("exact", ofSide(1), {.minK = 16, .maxSize = 16}, 16).instruction = {16, 16, 4};
  EXPECT_EQ(chosen(ofSide(16)), "exact");
  EXPECT_EQ(chosen(ofSide(8)), "small");
  EXPECT_EQ(chosen(ofSide(9)), "middle");
  EXPECT_EQ(chosen(ofSide(17)), "large");
}

TEST_F(SelectionByKind, EachOperandHasAFormatOfItsOwn) {
  Problem problem = cube(kFp8, kTN);
  problem.scaleA = Scale::block128;
  problem.scaleB = Scale::vector128;
  add("blocks_by_vectors", problem, {});
  std::swap(problem.scaleA, problem.scaleB);
  add("vectors_by_blocks", problem, {});
  EXPECT_EQ(best(problem).plan.solution->name, "vectors_by_blocks");
  std::swap(problem.scaleA, problem.scaleB);
  EXPECT_EQ(best(problem).plan.solution->name, "blocks_by_vectors");
  problem.scaleB = Scale::none;
  EXPECT_TRUE(mentions(refusalOf([&] { best(problem); }), {"no solution"}));
}

TEST_F(SelectionByKind, RowSumsAreKeptWhereTheyFit) {
  Problem problem = cube(kHalf, kTN, 1024);
  problem.bias = Bias::gradientOfD;
  add("tuned", problem, {}).rowSumParts = 2;
  const Candidate roomy = best(problem);
  EXPECT_TRUE(roomy.plan.keepsRowSums);
  EXPECT_EQ(roomy.plan.workspaceBytes, sizeof(float) * 16 * 1024 + WorkspaceLayout::kAlignment);
  const Candidate tight = best(problem, roomy.plan.workspaceBytes - 1);
  EXPECT_FALSE(tight.plan.keepsRowSums);
  EXPECT_EQ(tight.plan.workspaceBytes, 0U);
  EXPECT_GT(tight.estimate.microseconds, roomy.estimate.microseconds);
}

TEST_F(SelectionByKind, PromotionAndTheFullEpilogueCostTime) {
  Problem problem = cube(kFp8, kTN);
  add("tuned", problem, {.alignment = 16}).promotion = Promotion::unlessFastAccumulate;
  const double promoted = time(problem);
  problem.scaleA = problem.scaleB = Scale::vector;
  EXPECT_EQ(time(problem), promoted);
  problem.fastAccumulate = true;
  EXPECT_LT(time(problem), promoted);
  problem.amax = true;
  EXPECT_GT(time(problem), promoted);
}

TEST_F(SelectionByKind, AsynchronousCopiesAreNotChargedForLoadingElements) {
  const Problem problem = cube({f32, f32, f32, Math::f32}, kNN);
  logic.flopsPerCycle["S"] = 1024;
  Kernel& kernel = add("any", problem, {});
  EXPECT_EQ(best(problem).estimate.limit, "loads");
  kernel.loadPath = LoadPath::asyncCopy;
  EXPECT_EQ(best(problem).estimate.limit, "compute");
  const double busy = time(problem);
  logic.model.asyncCopyCycles = 0;
  EXPECT_LT(time(problem), 0.9 * busy);
}

TEST_F(SelectionByKind, ATileNarrowsAsFarAsItAddsNoRound) {
  const Problem problem = clients::packedProblem(kHalf, kTN, 1280, 2000, 4096, 1);
  Kernel& kernel = add("narrowing", problem, {}, 128);
  kernel.narrowings = 8;
  kernel.widthStep = 8;
  Solution& solution = catalog.solutions.back();
  const auto tileOf = [&](const Problem& sized) { return Tiling::of(sized, best(sized).plan, kernel).tile; };

  // 10 x 16 tiles take two rounds of 100 workers, which have room for 10 x 20.
  EXPECT_EQ(tileOf(problem), (Extent3{128, 104, 64}));
  EXPECT_EQ(tileOf(clients::packedProblem(kHalf, kTN, 1280, 2560, 4096, 1)), kernel.tile);
  EXPECT_EQ(tileOf(clients::packedProblem(kHalf, kTN, 1280, 1, 4096, 1)), (Extent3{128, 64, 64}));
  // A plan's own grid gives its width back.
  const Problem oneRound = clients::packedProblem(kHalf, kTN, 1280, 700, 4096, 1);
  EXPECT_EQ(best(oneRound).plan.partition.grid, 100);
  EXPECT_EQ(tileOf(oneRound), (Extent3{128, 72, 64}));

  Problem withRowSums = problem;
  withRowSums.bias = Bias::gradientOfD;
  EXPECT_EQ(fittedWidth(withRowSums, solution, kernel, kUnits), 128);
  solution.streamK = true;
  EXPECT_EQ(fittedWidth(oneRound, solution, kernel, kUnits), 120);
  solution.streamK = false;

  kernel.exchanged = true;
  EXPECT_EQ(tileOf(problem), (Extent3{112, 128, 64}));
  solution.layout = kNN;
  EXPECT_EQ(fittedWidth(problem, solution, kernel, kUnits), 128);
}

}  // namespace
}  // namespace gemmlt::test
