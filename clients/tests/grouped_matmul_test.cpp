// Grouped matmuls, on the solutions that the library picks for them.
#include <gtest/gtest.h>

#include "clients/tests/kernel_fixture.hpp"
#include "clients/tests/supervisor.hpp"

namespace gemmlt::test {
namespace {

using clients::GroupShape;

// Those with out scales take only stacks under a gate, and have a suite of their own.
std::vector<const Solution*> groupedSolutions() {
  std::vector<const Solution*> solutions;
  for (const Solution& solution : catalog().solutions) {
    if (solution.operation == Operation::grouped && solution.outScale == Scale::none)
      solutions.push_back(&solution);
  }
  return solutions;
}

class GroupedMatmul : public testing::Test {
 protected:
  void SetUp() override { ASSERT_FALSE(kinds.empty()) << catalog().target << " has no grouped solution"; }

  // Uneven in m, n and k. A quarter have a size of 0.
  std::vector<GroupShape> uneven(int64_t count, int64_t most) {
    std::vector<GroupShape> groups(count);
    for (GroupShape& group : groups) {
      for (int64_t* size : {&group.m, &group.n, &group.k})
        *size = random.below(12) == 0 ? 0 : 1 + random.below(most);
    }
    return groups;
  }

  Trial trialOf(const Kind& kind, const std::vector<GroupShape>& groups, Alignment alignment, bool onDevice) {
    Trial trial = packedTrial(kind, 1, 1, 1);
    drawFormatOfWeights(trial.problem, scalesOfWeights(kind.types), random);
    trial.problem.shuffledA = mayShuffle(kind.types) && random.below(2) == 0;
    trial.alignment = alignment;
    trial.problem.groupsOnDevice = onDevice;
    return withGroups(trial, groups);
  }

  void addEveryWay(const Kind& kind, const std::vector<GroupShape>& groups) {
    for (const Alignment alignment : {Alignment::full, Alignment::element}) {
      for (const bool onDevice : {false, true}) trials.push_back(trialOf(kind, groups, alignment, onDevice));
    }
  }

  // Each scaling is as likely as the next, however many types it has.
  Kind anyKind() {
    const Scaling scaling =
        pick(cover(kinds, random, [](const Kind& kind) { return kind.scaling; }), random).scaling;
    std::vector<Kind> some = kinds;
    std::erase_if(some, [&](const Kind& kind) { return kind.scaling != scaling; });
    return pick(some, random);
  }

  // A solution of each kernel in TN, and of each scaling in the other layouts. i4 and i8 by i8 count apart.
  std::vector<const Solution*> solutions() {
    return cover(groupedSolutions(), random, [](const Solution* s) {
      return std::tuple(s->layout == kLayouts[2] ? s->kernel : 0, s->layout, s->scaling(),
                        s->types.a == DataType::i4, s->layout == kLayouts[2] && scalesIntegerSums(s->types));
    });
  }

  // On the device, with more than one block of scales.
  Trial expertsOn(const Solution& solution) {
    const int64_t m = 1 + random.below(effort(300, 300, 140));
    const int64_t k =
        (blockScalesAmong(solution.scalesOfA).empty() ? 40 : 130) + random.below(effort(300, 300, 30));
    std::vector<GroupShape> experts(4, {m, 0, k});
    for (const int expert : {0, 2, 3}) experts[expert].n = 1 + random.below(effort(200, 200, 20));
    Trial trial = trialOf(Kind::of(solution), experts, Alignment::full, true);
    trial.solution = &solution;
    return padded(trial, pick(std::array{Alignment::full, Alignment::least}, random));
  }

  void addIfItHas(const Trial& trial, std::string_view last) {
    if (trial.features.ends_with(last)) trials.push_back(trial);
  }

  const std::vector<Kind> kinds = kindsOf(Operation::grouped);
  clients::Random random = randomOfTest();
  std::vector<Trial> trials;
};

TEST_F(GroupedMatmul, UnevenAndEmptyGroupsOfEveryKind) {
  for (const Kind& kind : kinds) addEveryWay(kind, uneven(effort(6, 4, 4), effort(200, 40, 40)));
  expectCorrect(trials, 16);
}

TEST_F(GroupedMatmul, EachFeatureAloneAndMixed) {
  for (const Feature& feature : allFeatures()) {
    for (const bool onDevice : {false, true}) {
      Trial trial = trialOf(anyKind(), uneven(4, effort(200, 40, 30)),
                            pick(std::array{Alignment::full, Alignment::element}, random), onDevice);
      if (const auto featured = with(trial, feature, random)) trials.push_back(*featured);
      if (onDevice) trial.data = clients::Initialization::normal;
      trials.push_back(withAMix(trial, random));
    }
  }
  expectCorrect(trials, 24);
}

TEST_F(GroupedMatmul, StackedByOffsetsAndByCounts) {
  for (const Solution* solution : solutions()) {
    for (const std::string_view form : {"offsets", "counts"}) {
      addIfItHas(with(expertsOn(*solution), {"RELU_BIAS", "vector scaleA", "vector scaleB", form}, random),
                 form);
      addIfItHas(with(withAMix(expertsOn(*solution), random), {form}, random), form);
    }
  }
  expectCorrect(trials, 48);
}

TEST_F(GroupedMatmul, GatherTheirTokens) {
  for (const Solution* solution : solutions()) {
    for (const std::string_view form : {"gathered by offsets", "gathered by counts"}) {
      addIfItHas(with(expertsOn(*solution), {"BIAS", "vector scaleA", "scalar scaleB", form}, random), form);
      addIfItHas(with(expertsOn(*solution), {"row-order D", "row-order B", form}, random), form);
      addIfItHas(with(expertsOn(*solution), {"row-order D", "BIAS", "vector scaleB", "strided scaleB", form},
                      random),
                 form);
    }
  }
  expectCorrect(trials, 16);
}

class GatheringKernels : public Kernels {
 public:
  static bool wants(const Solution& solution, const Kernel& kernel) {
    return solution.operation == Operation::grouped && solution.layout.b == Transpose::no &&
           solution.scaling() != Scaling::mx && (kernel.limits.alignment == 1 || kernel.limits.gathersNear);
  }
  GatheringKernels() : Kernels(wants) {}

 protected:
  // The tokens have a scale each, or one for each 128 of K. The input has fewer of them than D, or more.
  Trial gathering(const Solution& solution, std::string_view form) {
    Trial trial =
        ragged(solution, solution.scaling() == Scaling::f32Per128 ? Depth::pastOneLap : Depth::shallow);
    trial.problem.groupsOnDevice = true;
    trial = with(trial, {"vector scaleA", "vector scaleB", form}, random);
    EXPECT_TRUE(trial.problem.gathers && (Scales{Scale::vector, Scale::vector128}.has(trial.problem.scaleB)));
    return sometimes(trial, "strided scaleB");
  }
};

TEST_P(GatheringKernels, ScaleTheTokensOnEveryStorePath) {
  for (const std::string_view epilogue : {"RELU_BIAS", "SWISH_BIAS", "SWIGLU_BIAS"}) {
    for (const Solution* solution : cover(solutions, random, launchOf, layoutOf, outputOf)) {
      for (const std::string_view form : {"gathered by offsets", "gathered by counts"}) {
        trials.push_back(with(gathering(*solution, form), {epilogue}, random));
        trials.back().tight = random.below(2) == 0;
      }
    }
    expectCorrect(std::exchange(trials, {}), 1);
  }
}

GEMMLT_TEST_KERNELS(GatheringKernels);

// With no workspace, arrays on the host run one by one.
TEST_F(GroupedMatmul, HaveScalarsOfTheirOwnAndAScaledFp8Output) {
  for (const Kind& kind :
       cover(kinds, random, [](const Kind& k) { return std::pair(k.types.output, k.scaling); })) {
    for (const int way : {0, 1, 2, 3}) {
      Trial trial =
          with(trialOf(kind, uneven(4, 40), Alignment::full, way >= 2),
               {"alpha per batch", "beta per batch", "scaleD per group", "scaleC", "wide C"}, random);
      if (way == 0) trial.workspaceLimit = 0;
      trials.push_back(way == 3 ? with(trial, {"offsets"}, random) : trial);
    }
  }
  expectCorrect(trials, 24);
}

TEST_F(GroupedMatmul, TakeStridedScalesAndSwizzledWeights) {
  for (const Solution* solution : solutions()) {
    Trial trial = with(expertsOn(*solution), {"strided scaleA", "strided scaleB", "swizzled A"}, random);
    trials.push_back(with(trial, {random.below(2) == 0 ? "offsets" : "counts"}, random));
    if (trial.problem.swizzledA) trial.groups[2].lda += 3;  // It is ignored.
    trial.problem.groupsOnDevice = random.below(2) == 0;
    trials.push_back(trial);
  }
  expectCorrect(trials, 32);
}

TEST_F(GroupedMatmul, OnlyEmptyGroupsOrNoProducts) {
  addEveryWay(kinds.front(), {{0, 8, 8}, {8, 0, 8}});
  addEveryWay(kinds.front(), {{8, 24, 0}, {16, 8, 0}});
  addEveryWay(kinds.front(), {{0, 0, 0}, {0, 0, 0}, {8, 8, 8}, {0, 0, 0}});
  expectCorrect(trials, trials.size());
}

TEST_F(GroupedMatmul, MoreGroupsThanKernelArgumentsHold) {
  addEveryWay(kinds.front(), uneven(effort(1100, 300, 70), 16));
  expectCorrect(trials, trials.size());
}

TEST_F(GroupedMatmul, HostArraysNeedNoWorkspace) {
  for (int i = 0; i < 8; ++i) {
    trials.push_back(withAMix(trialOf(anyKind(), uneven(4, 40), Alignment::element, false), random));
    trials.back().workspaceLimit = 0;
    trials.back().offers = i % 2;
  }
  expectCorrect(trials, 4);
}

TEST_F(GroupedMatmul, AnExpertLayerWithEveryOffer) {
  const int64_t size = effort(1024, 128, 64);
  std::vector<GroupShape> experts(8, {size, 0, size + 64});
  for (GroupShape& expert : experts) expert.n = random.below(size / 2);
  const auto inputsOf = [](const Kind& kind) { return std::pair(bitsOf(kind.types.a), kind.scaling); };
  for (Kind kind : cover(kinds, random, inputsOf)) {
    kind.layout = kLayouts[2];
    trials.push_back(trialOf(kind, experts, Alignment::full, true));
    trials.back().data = clients::Initialization::uniform;
    trials.back().offers = effort(kAllOffers, 1, 1);
    trials.back().runs = effort(2, 1, 1);
  }
  expectCorrect(trials, 1);
}

// Each unit then takes many tiles, of every width that one to three tiles of a group can have, and some with
// no K.
TEST_F(GroupedMatmul, AFewUnitsShareTilesOfEveryWidth) {
  const auto launchOf = [](const Solution* s) { return std::tuple(s->kernel, s->cluster); };
  for (const Solution* solution : cover(groupedSolutions(), random, launchOf)) {
    const Extent3 tile = catalog().kernelOf(*solution).tile;
    const int64_t k = effort(12, 2, 1) * tile.k;
    std::vector<GroupShape> groups;
    for (int64_t n = 1; n < effort(3, 2, 1) * tile.n; n += 1 + random.below(effort(24, 200, 200)))
      groups.push_back({effort(3 * tile.m - 8, 40, 24), n,
                        random.below(8) == 0   ? 0
                        : random.below(2) == 0 ? k
                                               : tile.k});
    Trial trial = trialOf(Kind::of(*solution), groups, Alignment::full, true);
    trial.solution = solution;
    trial.problem.computeUnitTarget = 4;
    trial.runs = effort(2, 1, 1);
    trials.push_back(trial);
    if (runtime().isHardware()) trials.push_back(with(trial, {"beta 0"}, random));
  }
  expectCorrect(trials, 4);
}

// Every other group has odd sizes, odd leading dimensions or odd addresses, though ALIGNMENT says 16.
TEST_F(GroupedMatmul, ComputesLegalGroupsOnTheDeviceWhateverTheirAlignment) {
  const auto launchOf = [](const Solution* s) { return std::tuple(s->kernel, s->cluster); };
  const auto inputsOf = [](const Solution* s) { return std::tuple(s->types.a, s->types.b, s->layout); };
  for (const Solution* solution : cover(groupedSolutions(), random, launchOf, inputsOf)) {
    const int64_t count = trials.empty() ? 300 : 8;  // The set-up kernel counts 256 at a time.
    const int64_t most = trials.empty() ? 16 : effort(300, 40, 80);
    Trial trial = trialOf(Kind::of(*solution), uneven(count, most), Alignment::full, true);
    trial.solution = solution;
    trial.problem.groupsOnDevice = false;  // Or the mix could stack them.
    trial = withAMix(trial, random);
    trial.problem.groupsOnDevice = true;
    const Problem typical = trial.problem;
    std::vector<GroupShape> groups = trial.groups;
    for (size_t i = 1; i < groups.size(); i += 2) {
      GroupShape& group = groups[i];
      if (i % 8 == 1 && clients::multipleOfK(typical) == 1) {
        for (int64_t* size : {&group.m, &group.n, &group.k}) *size = std::max<int64_t>(*size - 1, 0);
      }
      group.lda += i % 8 == 3;
      group.ldb += i % 8 == 5;
      group.skew += i % 8 == 7;
    }
    trial.setGroups(groups);
    trial.problem = typical;
    trials.push_back(trial);
  }
  const std::vector<Trial> many{trials.front()};
  trials.erase(trials.begin());
  expectCorrect(many, 1);
  expectCorrect(trials, 12);
}

// AMD's tuned kernels reach only some MiB from one column to the next.
TEST_F(GroupedMatmul, ComputesAGroupOnTheDeviceWhoseColumnsLieFarApart) {
  Kind kind = kinds.front();
  kind.layout = kLayouts[2];
  trials.push_back(trialOf(kind, {{32, 32, 64}, {2, 32, 64}}, Alignment::full, true));
  trials.back().groups[1].lda = int64_t{1} << 25;
  trials.back().offers = kAllOffers;
  expectCorrect(trials, 1);
}

// The reference expects the status to name the first illegal group, and the guards that nothing of it is
// written.
TEST_F(GroupedMatmul, SkipsAndReportsABadGroupOnTheDevice) {
  const Trial good = trialOf(kinds.front(), std::vector<GroupShape>(5, {32, 16, 48}), Alignment::full, true);
  for (const auto member : {&GroupShape::m, &GroupShape::n, &GroupShape::k}) {
    trials.push_back(good);
    trials.back().groups[random.below(4)].*member = -16;
  }
  for (const auto member : {&GroupShape::lda, &GroupShape::ldb, &GroupShape::ldc, &GroupShape::ldd}) {
    trials.push_back(good);
    trials.back().groups[random.below(4)].*member = 8;
    trials.back().groups[4].k = -16;
  }
  expectCorrect(trials, trials.size());
}

// The lane keeps its buffers, so each trial has the addresses that were captured.
TEST_F(GroupedMatmul, OneGraphFollowsSizesThatChangeOnTheDevice) {
  constexpr size_t kWorkspaceBytes = size_t{1} << 20;
  Lane lane;
  clients::Graph replay;
  clients::MatmulMemory captured;
  for (int pass = 0; pass < 4; ++pass) {
    Trial trial =
        with(trialOf(kinds.front(), uneven(6, effort(60 * (pass + 1), 40, 40)), Alignment::full, true),
             {"vector scaleB"}, random);
    trial.seed = pass;
    TrialMemory memory(trial, lane);
    const clients::MatmulMemory addresses = memory.prepare(kWorkspaceBytes);
    if (!replay) {
      captured = addresses;
      const clients::Descriptors descriptors(trial, addresses, kWorkspaceBytes);
      replay = lane.queue.capture([&lane, descriptors, addresses, on = handle()] {
        clients::check(descriptors.matmul(on, addresses, nullptr, lane.queue.stream()));
      });
    }
    ASSERT_EQ(addresses.table, captured.table);
    announce(0, "a replay of the graph");
    replay();
    memory.check(false);
  }
}

}  // namespace
}  // namespace gemmlt::test
