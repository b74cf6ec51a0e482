// Algos, the plan cache, threads on one handle, and the host back end's blocks.
#include <algorithm>
#include <cstring>
#include <set>
#include <thread>

#include "clients/tests/api_support.hpp"
#include "clients/tests/trial.hpp"
#include "library/select/plan_cache.hpp"

namespace gemmlt::test {
namespace {

using clients::attributeOf;
using Result = gemmltMatmulHeuristicResult_t;

int32_t indexOf(const Result& result) { return attributeOf(result.algo, GEMMLT_ALGO_SOLUTION_INDEX); }

void set(gemmltMatmulAlgo_t& algo, gemmltMatmulAlgoAttribute_t attribute, int32_t value) {
  clients::check(gemmltMatmulAlgoSetAttribute(&algo, attribute, &value, sizeof value));
}

// The first offer that splits K through the workspace.
std::optional<Result> splittingOffer(const Call& call) {
  for (const Result& offer : call.offers()) {
    if (offer.workspaceSize > 0) return offer;
  }
  return std::nullopt;
}

// The first offer that cannot take an odd leading dimension, and so no odd pointer either.
std::optional<Result> alignedOffer(const Call& call) {
  clients::MatmulCase odd = call.matmul;
  odd.problem.a.ld += 1;
  const std::vector<Result> general = clients::Descriptors(odd, {}, 0).heuristic(call.handle, 1000);
  for (const Result& offer : call.offers()) {
    if (std::ranges::count(general, indexOf(offer), indexOf) == 0) return offer;
  }
  return std::nullopt;
}

TEST(Algos, HoldTheirIndexAndOutliveTheirHandle) {
  const Result offer = Call(smallCase(), clients::createHandle()).offers().at(0);
  int32_t firstBytes = 0;
  std::memcpy(&firstBytes, offer.algo.data, sizeof firstBytes);
  Call call;
  EXPECT_EQ(SolutionIndex{firstBytes}, indexOfName(call.nameOf(offer.algo)));
  EXPECT_EQ(firstBytes, indexOf(offer));
  EXPECT_EQ(offer.state, GEMMLT_STATUS_SUCCESS);
  EXPECT_TRUE(call.runsCorrectly(&offer.algo));

  const Result rebuilt =
      call.descriptors.forced(call.handle, firstBytes, attributeOf(offer.algo, GEMMLT_ALGO_GRID),
                              attributeOf(offer.algo, GEMMLT_ALGO_SPLIT_K));
  EXPECT_EQ(std::memcmp(rebuilt.algo.data, offer.algo.data, sizeof offer.algo.data), 0);
  EXPECT_EQ(rebuilt.workspaceSize, offer.workspaceSize);
}

TEST(Algos, AreRefusedWhereTheyCannotRun) {
  Call call;
  gemmltMatmulAlgo_t algo{};
  EXPECT_TRUE(call.isRefused(kInvalid, {"solution index is 0"}, &algo));
  EXPECT_TRUE(failed(gemmltMatmulAlgoInit(call.handle.get(), 999999, &algo), kInvalid, {"999999"}));

  clients::MatmulCase transposed = smallCase(64, 64, 64);
  transposed.problem.layout.a = Transpose::yes;
  algo = Call(transposed).offers().at(0).algo;
  EXPECT_TRUE(call.isRefused(kUnsupported, {call.nameOf(algo), "layout TN"}, &algo));

  algo = call.offers().at(0).algo;
  EXPECT_TRUE(mentions(refusalOf([&] { set(algo, GEMMLT_ALGO_GRID, -1); }), {"GRID is -1"}));
  EXPECT_TRUE(mentions(refusalOf([&] { set(algo, GEMMLT_ALGO_SPLIT_K, 65536); }), {"SPLIT_K is 65536"}));
  set(algo, GEMMLT_ALGO_SPLIT_K, 65535);
  EXPECT_TRUE(call.isRefused(kUnsupported, {"split 65535"}, &algo));
}

TEST(Algos, NeedTheirWholeWorkspace) {
  Call call;
  const std::optional<Result> offer = splittingOffer(call);
  if (!offer) GTEST_SKIP() << "this catalog has no stream-K solution";
  call.memory.workspace = call.memory.workspace.first(offer->workspaceSize);
  EXPECT_TRUE(call.runsCorrectly(&offer->algo));
  call.memory.workspace = call.memory.workspace.first(offer->workspaceSize - 1);
  EXPECT_TRUE(
      call.isRefused(kInvalid, {"workspace", fmt::format("needs {}", offer->workspaceSize)}, &offer->algo));
  call.memory.workspace = {};
  EXPECT_TRUE(call.runsCorrectly());
  EXPECT_EQ(clients::Descriptors(call.matmul, {}, 0).forced(call.handle, indexOf(*offer)).workspaceSize, 0U);
}

TEST(Algos, ArePlannedAfreshForAnotherShapeUnlessSetByHand) {
  std::optional<Result> offer = splittingOffer(Call());
  if (!offer) GTEST_SKIP() << "this catalog has no stream-K solution";
  Call tooShortToSplit(smallCase(16, 16, 8));
  EXPECT_TRUE(tooShortToSplit.runsCorrectly(&offer->algo));
  set(offer->algo, GEMMLT_ALGO_GRID, attributeOf(offer->algo, GEMMLT_ALGO_GRID));
  EXPECT_TRUE(tooShortToSplit.isRefused(kUnsupported, {"with grid"}, &offer->algo));
}

TEST(Algos, GiveWayToPointerAlignmentAndAlphaZeroOnly) {
  Call call;
  const std::optional<Result> offer = alignedOffer(call);
  if (!offer) GTEST_SKIP() << "no solution of this catalog needs alignment";
  call.misalignA();
  EXPECT_TRUE(call.runsCorrectly(&offer->algo));

  clients::MatmulCase matmul = smallCase();
  matmul.alpha = 0;
  EXPECT_TRUE(Call(matmul).runsCorrectly(&offer->algo));
  matmul = smallCase();
  matmul.problem.a.ld += 1;
  Call oddLd(matmul);
  oddLd.memory.workspace = {};  // With one, A could be repacked.
  EXPECT_TRUE(oddLd.isRefused(kUnsupported, {"lda"}, &offer->algo));
}

TEST(Algos, KeepToThePreferencesComputeUnits) {
  const clients::Descriptors descriptors(smallCase(4096, 4096, 4096), {}, 0);
  const auto grid = [&] {
    return attributeOf(descriptors.heuristic(handle(), 1).at(0).algo, GEMMLT_ALGO_GRID);
  };
  const int32_t wholeDevice = grid();
  if (descriptors.heuristic(handle(), 2).size() == 1) GTEST_SKIP() << "this catalog is not for a GPU";
  const int32_t units = 4;
  clients::check(gemmltMatmulPreferenceSetAttribute(
      descriptors.preference.get(), GEMMLT_MATMUL_PREF_SM_COUNT_TARGET, &units, sizeof units));
  EXPECT_LT(grid(), wholeDevice / 2);
}

TEST(AlgosOnTheHost, AllPassWithAVariedCatalog) {
  const TemporaryFolder folder;
  const Variables variables = variedCatalog(folder);
  if (variables.empty()) GTEST_SKIP() << "on a GPU they run with its own catalog";
  const ChildOutput child = runTestsInChild("Algos.*", variables);
  EXPECT_EQ(child.status, 0) << child.out;
  EXPECT_FALSE(mentions(child.out, {"SKIPPED"})) << child.out;
  EXPECT_TRUE(mentions(child.out, {"OK ] Algos.NeedTheirWholeWorkspace"}));
}

const Scenario kMisaligned("misaligned", [] {
  Call call;
  const std::optional<Result> offer = alignedOffer(call);
  if (!offer) return;
  fmt::print("asked for {}\n", call.nameOf(offer->algo));
  call.misalignA();
  EXPECT_TRUE(call.runsCorrectly(&offer->algo));
});

// The algo runs its own shape, another one, and its own with a pointer that it may not be able to take.
const Scenario kFewUnits("few units", [] {
  Call call(smallCase(256, 256, 64));
  const int32_t units = 2;
  clients::check(gemmltMatmulPreferenceSetAttribute(
      call.descriptors.preference.get(), GEMMLT_MATMUL_PREF_SM_COUNT_TARGET, &units, sizeof units));
  const gemmltMatmulAlgo_t algo = alignedOffer(call).value_or(call.offers().at(0)).algo;
  EXPECT_TRUE(call.runsCorrectly(&algo));
  EXPECT_TRUE(Call(smallCase(256, 384, 64)).runsCorrectly(&algo));
  call.misalignA();
  EXPECT_TRUE(call.runsCorrectly(&algo));
});

TEST(Replanning, KeepsThePreferencesComputeUnits) {
  const TemporaryFolder folder;
  Variables variables = variedCatalog(folder);
  variables.emplace_back("GEMMLT_LOG_MASK=32");
  EXPECT_EQ(linesWith(runChild(kFewUnits, variables).err, " --sm_count_target 2 ").size(), 3U);
}

TEST(Replanning, IsLoggedAsAHint) {
  const TemporaryFolder folder;
  Variables variables = variedCatalog(folder);
  variables.emplace_back("GEMMLT_LOG_MASK=4");
  const ChildOutput child = runChild(kMisaligned, variables);
  const std::vector<std::string> asked = linesWith(child.out, "asked for ");
  if (asked.empty()) GTEST_SKIP() << "no solution of this catalog needs alignment";
  EXPECT_TRUE(mentions(
      child.err, {"[Hints][gemmltMatmul] planned again", "instead of " + asked[0].substr(10), "aligned to"}));
}

TEST(PlanCache, PlansOnceForARequestAndForgetsWhenFull) {
  PlanCache cache;
  size_t plansMade = 0;
  const auto ask = [&](int32_t m) {
    PlanRequest request;
    request.problem.m = m;
    const auto make = [&] {
      ++plansMade;
      return std::vector{Plan{.partition = {.grid = m}}};
    };
    cache.withPlans(request, make,
                    [&](std::span<const Plan> plans) { ASSERT_EQ(plans[0].partition.grid, m); });
  };
  for (int32_t i = 0; i < 3000; ++i) ask(i % 1000);
  EXPECT_EQ(plansMade, 1000U);

  constexpr int32_t kMany = 4 * PlanCache::kCapacity;
  for (int32_t m = 0; m < kMany; ++m) ask(m);
  plansMade = 0;
  for (int32_t m = kMany; m-- > 0;) ask(m);
  EXPECT_GE(plansMade, kMany - PlanCache::kCapacity);
}

// There are more shapes than the cache holds, so threads also meet evictions.
TEST(Threads, ShareOneHandle) {
  const auto answer = [](const clients::Handle& on, int64_t shape) {
    const Result result = clients::Descriptors(smallCase(8 + 8 * shape), {}, 0).heuristic(on, 1).at(0);
    return std::to_array(result.algo.data);
  };
  std::vector<std::array<uint8_t, 16>> expected(PlanCache::kCapacity + 1000);
  for (size_t shape = 0; shape < expected.size(); ++shape) expected[shape] = answer(handle(), shape);

  const clients::Handle shared = clients::createHandle();
  std::vector<std::jthread> threads;
  threads.reserve(16);
  for (size_t thread = 0; thread < 16; ++thread) {
    threads.emplace_back([&, thread] {
      runtime().makeCurrent();
      Call call(smallCase(16 + 8 * thread, 16, 64), shared);
      for (size_t shape = thread % 4; shape < expected.size(); shape += 4) {
        ASSERT_EQ(answer(shared, shape), expected[shape]);
        if (shape % 4096 >= 4) continue;
        EXPECT_TRUE(call.runsCorrectly());
      }
    });
  }
}

class HostBackend : public testing::Test {
 protected:
  void SetUp() override {
    gemmltHandle_t created = nullptr;
    if (gemmltCreateOn(&created, GEMMLT_BACKEND_HOST) != GEMMLT_STATUS_SUCCESS) {
      ASSERT_NE(catalog().target, "host") << gemmltGetLastError();
      GTEST_SKIP() << gemmltGetLastError();
    }
    host = {created, gemmltDestroy};
  }

  clients::Handle host;
};

TEST_F(HostBackend, CrossesItsBlocksForEveryInputTypeAndLayout) {
  std::set<DataType> seen;
  for (const auto& [name, inputs, types] : allTypeSets()) {
    if (types.a != types.b || bitsOf(types.a) < 8 || !seen.insert(types.a).second) continue;
    for (const Layout layout : kLayouts) {
      for (const auto& [m, n] : {std::pair{1030, 3}, std::pair{3, 1030}}) {
        clients::MatmulCase matmul{clients::packedProblem(types, layout, m, n, 515), 2, -1};
        matmul.problem.bias = Bias::perRow;
        matmul.problem.activation = Activation::relu;
        EXPECT_TRUE(Call(matmul, host).runsCorrectly()) << name << ' ' << nameOf(layout) << ' ' << m;
      }
    }
  }
}

TEST_F(HostBackend, CrossesItsBlocksWithScalesSwizzlesAndGradients) {
  if (catalog().target != "host") GTEST_SKIP() << "trials run on the current back end";
  std::vector<Trial> trials;
  for (const auto& [m, n] : {std::pair{1030, 3}, std::pair{3, 1030}}) {
    const auto add = [&, m = m, n = n](DataType a, Scale scaleA, Scale scaleB, Bias bias) -> Problem& {
      const TypeSet types{a, DataType::e4m3, DataType::f32, Math::f32};
      Problem& problem = trials.emplace_back().problem;
      problem = clients::packedProblem(types, {Transpose::yes, Transpose::no}, m, n, 544);
      problem.scaleA = scaleA;
      problem.scaleB = scaleB;
      problem.bias = bias;
      problem.amax = true;
      return problem;
    };
    add(DataType::e2m3, Scale::mx, Scale::mxSwizzled, Bias::perRow);
    add(DataType::e5m2, Scale::block128, Scale::vector128, Bias::none);
    add(DataType::e4m3, Scale::vector, Scale::vector, Bias::gradientOfA).swizzledA = true;
    add(DataType::f16, Scale::none, Scale::scalar, Bias::gradientOfB).swizzledB = true;
  }
  expectCorrect(trials, 0);
}

TEST_F(HostBackend, SumsIntegersExactlyAndWraps) {
  constexpr int64_t kDepth = 200001;
  const TypeSet types{DataType::i8, DataType::i8, DataType::i32, Math::i32};
  const clients::Descriptors descriptors({clients::packedProblem(types, {}, 1, 1, kDepth)}, {}, 0);
  std::vector<std::byte> input(kDepth, std::byte{127});
  uint32_t sum = 0;
  clients::check(descriptors.matmul(
      host, {{input.data(), input.data(), nullptr, reinterpret_cast<std::byte*>(&sum)}}, nullptr, nullptr));
  EXPECT_EQ(sum, kDepth * 127 * 127);
}

}  // namespace
}  // namespace gemmlt::test
