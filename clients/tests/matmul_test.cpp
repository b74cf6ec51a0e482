// Whole problems, on the solutions that the library picks for them.
#include <cmath>

#include "clients/tests/features.hpp"
#include "clients/tests/support.hpp"

namespace gemmlt::test {
namespace {

// Few kinds, which between them have every width of A and B in every layout and scaling, and every output.
std::vector<Kind> variedKinds(clients::Random& random) {
  return cover(
      kindsOf(Operation::matmul), random,
      [](const Kind& k) {
        return std::tuple(bitsOf(k.types.a), bitsOf(k.types.b), k.types.math, k.scaling, k.layout,
                          isInteger(k.types.a));
      },
      [](const Kind& k) { return k.types.output; });
}

class Matmul : public testing::Test {
 protected:
  std::vector<Trial> manyKinds(int64_t m, int64_t n, int64_t k, int64_t batch = 1) {
    std::vector<Trial> many;
    for (const Kind& kind : variedKinds(random)) many.push_back(packedTrial(kind, m, n, k, batch));
    return many;
  }

  // Of the commonest inputs, which have the most solutions.
  Trial plain(int64_t m, int64_t n, int64_t k, int64_t batch = 1) {
    return packedTrial(pick(std::span(types).first(4), random), pick(kLayouts, random), m, n, k, batch);
  }

  // Through tuned kernels, through repacking, and with no workspace.
  void addEveryWay(const Trial& trial) {
    trials.push_back(padded(trial, Alignment::full));
    trials.push_back(padded(trial, Alignment::element));
    trials.push_back(padded(trial, pick(std::array{Alignment::packed, Alignment::element}, random)));
    trials.back().workspaceLimit = 0;
  }

  // Where each run is long: the first offer, and a random few of the others.
  Trial onAFewOffers(Trial trial, size_t count) {
    trial.offers = kAllOffers;
    trial.revise = [count, seed = random.next()](Offers& offers, const clients::Descriptors&) {
      for (clients::Random draws(seed); offers.size() > count;)
        offers.erase(offers.begin() + 1 + draws.below(std::ssize(offers) - 1));
    };
    return trial;
  }

  const std::vector<TypeSet> types = typeSets();
  const std::vector<Kind> kinds = kindsOf(Operation::matmul);
  clients::Random random = randomOfTest();
  std::vector<Trial> trials;
};

TEST_F(Matmul, TheChecksNoticeOneSpoiledByte) {
  constexpr size_t kWorkspaceBytes = 64;
  const Trial trial = padded(with(plain(5, 3, 2), {"RELU_AUX_BIAS", "amax"}, random), Alignment::least);
  const auto verdictAfterSpoiling = [&](const auto& addressIn) {
    Lane lane;
    TrialMemory memory(trial, lane);
    const clients::MatmulMemory addresses = memory.prepare(kWorkspaceBytes);
    clients::check(
        clients::Descriptors(trial, addresses, 0).matmul(handle(), addresses, nullptr, lane.queue.stream()));
    lane.queue.fill(addressIn(addresses), std::byte{0x55}, 1);
    return refusalOf([&] { memory.check(false); });
  };
  const int64_t padding = trial.problem.m * bytesOf(trial.problem.types.output);
  EXPECT_TRUE(mentions(verdictAfterSpoiling([](auto& at) { return at.d; }), {"D(0, 0)"}));
  EXPECT_TRUE(mentions(verdictAfterSpoiling([](auto& at) { return at.aux; }), {"aux(0, 0)"}));
  EXPECT_TRUE(mentions(verdictAfterSpoiling([](auto& at) { return at.amax; }), {"amax"}));
  EXPECT_TRUE(mentions(verdictAfterSpoiling([](auto& at) { return at.d - 1; }), {"byte -1 of D"}));
  EXPECT_TRUE(mentions(verdictAfterSpoiling([&](auto& at) { return at.d + padding; }), {"stray", "of D"}));
  EXPECT_TRUE(mentions(verdictAfterSpoiling([](auto& at) { return at.b; }), {"byte 0 of B"}));
  EXPECT_TRUE(mentions(verdictAfterSpoiling([](auto& at) { return at.workspace.data() + kWorkspaceBytes; }),
                       {"byte 64 of the workspace"}));
}

TEST_F(Matmul, HasASolutionForEveryKindAndEpilogueWithNoWorkspace) {
  for (const Kind& kind : kinds) {
    Trial trial = padded(packedTrial(kind, 19, 13, 11), Alignment::element);
    trial.workspaceLimit = 0;
    for (const Feature& epilogue : epilogues()) {
      if (const auto fused = with(trial, epilogue, random)) {
        EXPECT_EQ(clients::Descriptors(*fused, {}, 0).heuristic(handle(), 1).size(), 1U);
      }
    }
    trials.push_back(trial);
    trials.push_back(withOneOf(trial, epilogues(), random));
  }
  expectCorrect(trials, 600);
}

TEST_F(Matmul, EachFeatureAlone) {
  for (const Trial& kind : manyKinds(effort(72, 40, 24), effort(88, 24, 20), effort(160, 160, 48))) {
    for (const Feature& feature : allFeatures()) {
      if (const auto trial = with(kind, feature, random)) addEveryWay(*trial);
    }
  }
  expectCorrect(trials, 400);
}

// K = 2304 and 256 have counts of blocks that 4 does not divide, so padded and unpadded scales differ.
TEST_F(Matmul, BlockScalesAsCheckpointsAndEnginesHoldThem) {
  const auto kind = std::ranges::find_if(kinds, [](const Kind& one) {
    return one.scaling == Scaling::f32Per128 && one.layout == kLayouts[2] &&
           one.types.output == DataType::f32;
  });
  if (kind == kinds.end()) return;  // gfx90a has no FP8.
  for (const int64_t k : {256, 2304, 0}) {
    for (const bool alongK : {true, false}) {
      Trial trial = packedTrial(*kind, 300, 24, k, k == 256 ? 2 : 1);
      trial.problem.scaleA = Scale::block128;
      trial.problem.scaleB = Scale::vector128;
      trial.scalesAlongK.scaleA = true;
      trial.scalesAlongK.scaleB = alongK;
      trial.problem.transposed = !alongK && k == 256;
      trial.offers = kAllOffers;
      trials.push_back(padded(trial, alongK ? Alignment::packed : Alignment::full));
    }
  }
  expectCorrect(trials, 4);
}

TEST_F(Matmul, EachPairOfFeatures) {
  const std::span<const Feature> features = allFeatures();
  for (size_t second = epilogues().size(); second < features.size(); ++second) {
    for (const Feature& first : features.first(second)) {
      Trial kind = packedTrial(pick(kinds, random), 20, 12, 48);
      if (random.below(2) == 0) kind = packedTrial(types.front(), kLayouts[2], 24, 16, 48);
      std::optional<Trial> trial = with(kind, first, random);
      if (trial) trial = with(*trial, features[second], random);
      if (trial)
        trials.push_back(padded(*trial, pick(std::array{Alignment::full, Alignment::element}, random)));
    }
  }
  expectCorrect(trials, 400);
}

TEST_F(Matmul, PointerArraysWithoutProducts) {
  for (const Trial& kind : manyKinds(9, 7, 32))
    trials.push_back(with(kind, {"pointer arrays", "alpha 0"}, random));
  for (const Trial& kind : manyKinds(9, 7, 0)) trials.push_back(with(kind, {"pointer arrays"}, random));
  expectCorrect(trials, trials.size());
}

TEST_F(Matmul, FeaturesMixed) {
  for (int i = 0; i < effort(600, 600, 100); ++i) {
    const auto size = [&](int64_t most) { return 1 + random.below(most); };
    const std::array sizes{size(effort(300, 70, 50)), size(effort(300, 70, 50)), size(effort(400, 300, 150))};
    Trial trial = i % 2 == 0 ? plain(sizes[0], sizes[1], sizes[2])
                             : packedTrial(pick(kinds, random), sizes[0], sizes[1], sizes[2]);
    if (i % 3 == 0) trial.data = clients::Initialization::normal;
    addEveryWay(withAMix(trial, random));
  }
  expectCorrect(trials, 200);
}

TEST_F(Matmul, BiasGradientsRepeatTheirBitsWithAnyWorkspace) {
  for (const std::string_view epilogue : {"DGELU_BGRAD", "BGRADA", "BGRADB"}) {
    for (const Layout layout : kLayouts) {
      const int64_t size = effort(520, 136, 40);
      Trial trial =
          with(packedTrial(pick(std::span(types).first(4), random), layout, size, size + 32, 2 * size),
               {epilogue}, random);
      trial.data = clients::Initialization::normal;
      trial.runs = 2;
      addEveryWay(trial);
    }
  }
  expectCorrect(trials, 9);
}

// The fewer the lines, the more slices a GPU cuts each into. Here every slice takes more than one round.
TEST_F(Matmul, BiasGradientsOfFewAndOfManyLines) {
  const TypeSet floats{DataType::bf16, DataType::bf16, DataType::f32, Math::f32};
  for (const auto& [m, k] : {std::pair(21, 4300), {2051, 1100}, {4101, 530}}) {
    for (const Layout layout : {kLayouts[0], kLayouts[2]})
      trials.push_back(with(packedTrial(floats, layout, m, 1, k), {"BGRADA"}, random));
  }
  expectCorrect(trials, 2);
}

TEST_F(Matmul, EightBitOutputsSaturate) {
  for (const Kind& kind : kinds) {
    if (bytesOf(kind.types.output) != 1) continue;
    trials.push_back(with(packedTrial(kind, 24, 20, 32), {"amax"}, random));
    // Sums have a deviation of 23, and about half of them pass the largest value.
    trials.back().alpha = std::exp2(std::round(std::log2(clients::roundTo(kind.types.output, 1e9) / 16)));
  }
  expectCorrect(trials, 12);
}

// The sizes and scalars of the reference BLAS tests.
TEST_F(Matmul, TinyAndEmptySizes) {
  constexpr std::array kSizes{0, 1, 2, 3, 5, 9};
  for (const int m : kSizes) {
    for (const int n : kSizes) {
      for (const int k : kSizes) {
        for (int i = 0; i < 16; ++i) {
          Trial trial = i % 2 == 0 ? plain(m, n, k) : packedTrial(pick(kinds, random), m, n, k);
          trial.data = clients::Initialization::uniform;
          if (trial.problem.types.math != Math::i32) {
            trial.alpha = pick(std::array{0.0, 1.0, 0.7}, random);
            trial.beta = pick(std::array{0.0, 1.0, 1.3}, random);
          }
          if (i % 4 == 0) trial = withAMix(trial, random);
          trials.push_back(padded(trial, pick(std::array{Alignment::packed, Alignment::full}, random)));
        }
      }
    }
  }
  expectCorrect(trials, 400);
}

// On a GPU these are too large to compute whole, so the reference samples them and multiplies by a random
// vector.
TEST_F(Matmul, LargeRandomProblems) {
  const int64_t size = effort(3072, 704, 256);
  const auto inputsOf = [](const Kind& k) {
    return std::tuple(bitsOf(k.types.a), bitsOf(k.types.b) == 16, isInteger(k.types.a), k.types.math,
                      k.scaling);
  };
  for (const Kind& kind : cover(kinds, random, inputsOf))
    trials.push_back(packedTrial(kind, size + 16, size - 48, size + 48));
  for (const std::string_view feature : {"GELU_AUX_BIAS", "DGELU_BGRAD", "BGRADB", "vector scaleB", "amax"})
    trials.push_back(with(plain(size + 8, size - 24, size / 2), {feature}, random));
  trials.push_back(plain(size + 1, size - 1, size + 3));  // Worth repacking.
  for (Trial& trial : trials) {
    trial.data = clients::Initialization::uniform;
    trial.beta = random.below(2);
    trial.runs = effort(2, 1, 1);
  }
  expectCorrect(trials, 1);
}

TEST_F(Matmul, LongKWithEveryOfferAndAnyWorkspace) {
  for (const size_t workspace : {size_t{0}, size_t{1} << 18, size_t{1} << 25}) {
    const int64_t k = effort(20'000, 20'000, 2'000);
    for (Trial trial : {plain(80, 48, k), packedTrial(pick(kinds, random), 80, 48, k)}) {
      trial.workspaceLimit = workspace;
      trial.offers = effort(kAllOffers, 1, 1);
      trials.push_back(trial);
      trial.offers = 0;
      trial.workspaceLimit = workspace / 8;
      trials.push_back(trial);
    }
  }
  expectCorrect(trials, 3);
}

TEST_F(Matmul, OneColumnStepPast4GiB) {
  trials = spreadPast4GiB(plain(2, 2, 2));
  trials.push_back(with(plain(2, 2, 2), {"GELU_AUX"}, random));
  trials.back().problem.auxStrides.ld = (int64_t{1} << 31) + 8;
  expectCorrect(trials, trials.size());
}

TEST_F(Matmul, ExtremeAspects) {
  const auto add = [&](int64_t few, int64_t many, size_t offers) {
    for (Trial trial : {plain(few, many, few), plain(many, few, few)}) {
      trial.beta = 0;
      trials.push_back(onAFewOffers(trial, effort<size_t>(offers, 1, 2)));
    }
  };
  add(4, effort(9'530'399, 1'000'003, 10'007), 6);
  add(8, effort(1'191'296, 125'000, 1'248), 16);  // Aligned, so that nothing is repacked.
  add(8, effort(70'008, 1'000, 1'000), kAllOffers);
  expectCorrect(trials, 2);
}

TEST_F(Matmul, MoreBatchesThanAGridDimensionHolds) {
  constexpr int64_t kBatch = 65'539;
  const Trial trial = onAFewOffers(plain(2, 2, 2, kBatch), effort(6, 1, 1));
  expectCorrect({trial, padded(trial, Alignment::full), with(trial, {"pointer arrays"}, random)}, 1);
}

// The heuristic sees aligned leading dimensions and no pointers, so the matmul has to plan again.
TEST_F(Matmul, PointersLessAlignedThanTheAlgoNeeds) {
  for (const Trial& kind : manyKinds(effort(144, 48, 48), 80, 256)) {
    for (const Part odd : {Part::a, Part::b}) {
      trials.emplace_back(kind).offsets[odd] = bitsOf(kind.storage(odd).type) < 8 ? 4 : 1;
      trials.back().offers = random.below(2);
      trials.back().workspaceLimit = size_t{1} << 20;
    }
  }
  expectCorrect(trials, 6);
}

TEST_F(Matmul, OnAFewComputeUnits) {
  trials = {plain(effort(1032, 136, 136), effort(776, 72, 72), 264)};
  trials[0].problem.computeUnitTarget = 3;
  trials[0].offers = effort(kAllOffers, 1, 2);
  expectCorrect(trials, 1);
}

TEST_F(Matmul, ListsEverySolutionOfTheCatalog) {
  for (const Operation operation : {Operation::matmul, Operation::grouped}) {
    for (const Kind& kind : kindsOf(operation)) {
      const auto api = [](DataType type) { return static_cast<gemmltDataType_t>(type); };
      const auto op = [](Transpose transpose) {
        return transpose == Transpose::yes ? GEMMLT_OP_T : GEMMLT_OP_N;
      };
      std::vector<gemmltMatmulHeuristicResult_t> listed(kAllOffers);
      int count = 0;
      clients::check(gemmltMatmulAlgoGetAll(
          handle().get(), operation == Operation::matmul ? GEMMLT_GEMM : GEMMLT_GROUPED_GEMM,
          op(kind.layout.a), op(kind.layout.b), api(kind.types.a), api(kind.types.b), api(kind.types.output),
          api(kind.types.output), clients::computeTypeOf(kind.types), kAllOffers, listed.data(), &count));
      listed.resize(count);
      int64_t ofTheKind = 0;
      for (const gemmltMatmulHeuristicResult_t& result : listed) {
        const Solution* solution =
            catalog().find(SolutionIndex{clients::attributeOf(result.algo, GEMMLT_ALGO_SOLUTION_INDEX)});
        ASSERT_NE(solution, nullptr);
        EXPECT_TRUE(solution->operation == operation && solution->layout == kind.layout &&
                    solution->types.output == kind.types.output)
            << solution->name << " is listed for " << nameOf(kind.types);
        ofTheKind += Kind::of(*solution) == kind ? 1 : 0;
      }
      EXPECT_EQ(ofTheKind, std::ranges::count(catalog().solutions, kind, Kind::of)) << nameOf(kind.types);
    }
  }
}

}  // namespace
}  // namespace gemmlt::test
