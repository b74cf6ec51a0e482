// Whole problems, on the solutions that the library picks for them.
#include "clients/tests/cases.hpp"
#include "clients/tests/support.hpp"

namespace gemmlt::test {
namespace {

constexpr int kAllOffers = 1000;

class Matmul : public testing::Test {
 protected:
  // A packed trial for every type set and layout.
  static std::vector<Trial> everyKind(int64_t m, int64_t n, int64_t k, int64_t batch = 1) {
    std::vector<Trial> kinds;
    for (const TypeSet& types : typeSets()) {
      for (const Layout layout : kLayouts) kinds.push_back(packedTrial(types, layout, m, n, k, batch));
    }
    return kinds;
  }

  Trial anyKind(int64_t m, int64_t n, int64_t k, int64_t batch = 1) {
    return pick(everyKind(m, n, k, batch), random);
  }

  clients::Random random = randomOfTest();
  std::vector<Trial> trials;
};

TEST_F(Matmul, TheChecksNoticeOneSpoiledByte) {
  constexpr size_t kWorkspaceBytes = 64;
  const Trial trial = padded(anyKind(5, 3, 2), Alignment::least);
  const auto verdictAfterSpoiling = [&](const auto& addressIn) {
    Lane lane;
    TrialMemory memory(trial, lane);
    const clients::MatmulMemory addresses = memory.prepare(kWorkspaceBytes);
    clients::check(
        clients::Descriptors(trial, {}, 0).matmul(handle(), addresses, nullptr, lane.queue.stream()));
    lane.queue.fill(addressIn(addresses), std::byte{0x55}, 1);
    return refusalOf([&] { memory.check(false); });
  };
  const int64_t padding = trial.problem.m * bytesOf(trial.problem.types.output);
  EXPECT_TRUE(mentions(verdictAfterSpoiling([](auto& at) { return at.d; }), {"D(0, 0)"}));
  EXPECT_TRUE(mentions(verdictAfterSpoiling([](auto& at) { return at.d - 1; }), {"byte -1 of D"}));
  EXPECT_TRUE(mentions(verdictAfterSpoiling([&](auto& at) { return at.d + padding; }), {"stray", "of D"}));
  EXPECT_TRUE(mentions(verdictAfterSpoiling([](auto& at) { return at.b; }), {"byte 0 of B"}));
  EXPECT_TRUE(mentions(verdictAfterSpoiling([](auto& at) { return at.workspace.data() + kWorkspaceBytes; }),
                       {"byte 64 of the workspace"}));
}

TEST_F(Matmul, HasASolutionForEveryKindAndEpilogueWithNoWorkspace) {
  for (const Trial& kind : everyKind(19, 13, 11)) {
    for (const Epilogue& epilogue : epiloguesOf(kind.problem.types)) {
      Trial& trial = trials.emplace_back(withEpilogue(padded(kind, Alignment::least), epilogue));
      trial.workspaceLimit = 0;
      EXPECT_EQ(clients::Descriptors(trial, {}, 0).heuristic(handle(), 1).size(), 1U);
    }
  }
  expectCorrect(trials, trials.size());
}

// The sizes and scalars of the reference BLAS tests.
TEST_F(Matmul, TinyAndEmptySizes) {
  constexpr std::array kSizes{0, 1, 2, 3, 5, 9};
  for (const int m : kSizes) {
    for (const int n : kSizes) {
      for (const int k : kSizes) {
        for (const Trial& kind : everyKind(m, n, k)) {
          Trial& trial = trials.emplace_back(kind);
          trial.data = clients::Initialization::uniform;
          if (kind.problem.types.math != Math::i32) {
            trial.alpha = pick(std::array{0.0, 1.0, 0.7}, random);
            trial.beta = pick(std::array{0.0, 1.0, 1.3}, random);
          }
          if (random.below(2) == 0) trial = padded(trial, Alignment::full);
        }
      }
    }
  }
  expectCorrect(trials, 500);
}

// On a GPU these are too large to compute whole, so the reference samples them and multiplies by a random
// vector.
TEST_F(Matmul, LargeRandomProblems) {
  const int64_t size = effort(4096, 704, 256);
  for (const TypeSet& types : typeSets()) {
    Trial& trial =
        trials.emplace_back(packedTrial(types, pick(kLayouts, random), size + 8, size - 24, size + 40));
    trial.data = clients::Initialization::uniform;
    trial.beta = random.below(2);
    trial.runs = effort(3, 1, 1);
  }
  expectCorrect(trials, 1);
}

TEST_F(Matmul, LongKWithEveryOfferAndAnyWorkspace) {
  for (const size_t workspace : {size_t{0}, size_t{1} << 18, size_t{1} << 25}) {
    Trial& trial = trials.emplace_back(anyKind(72, 40, effort(20'000, 20'000, 2'000)));
    trial.workspaceLimit = workspace;
    trial.offers = effort(kAllOffers, 1, 1);
    trials.push_back(Trial(trial));
    trials.back().offers = 0;
    trials.back().workspaceLimit = workspace / 8;
  }
  expectCorrect(trials, 3);
}

TEST_F(Matmul, OneColumnStepPast4GiB) { expectCorrect(spreadPast4GiB(anyKind(2, 2, 2)), 8); }

TEST_F(Matmul, ExtremeAspectWithEveryOffer) {
  const int64_t size = effort(9'530'399, 1'000'003, 10'007);
  trials = {anyKind(4, size, 4), anyKind(size, 4, 4)};
  // Aligned, so that the tuned kernels are offered too.
  trials.push_back(anyKind(8, size / 64 * 8, 8));
  trials.push_back(anyKind(size / 64 * 8, 8, 8));
  for (Trial& trial : trials) {
    trial.offers = effort(kAllOffers, 1, 1);
    trial.beta = 0;
  }
  expectCorrect(trials, 2);
}

TEST_F(Matmul, MoreBatchesThanAGridDimensionHolds) {
  constexpr int64_t kBatch = 65'539;
  const Trial trial = anyKind(2, 2, 2, kBatch);
  expectCorrect({trial, padded(trial, Alignment::full)}, 1);
}

TEST_F(Matmul, AlphaZeroReadsNeitherANorB) {
  for (Trial trial : everyKind(72, 40, 136, 2)) {
    trial.alpha = 0;
    trial.beta = pick(std::array{0, 2}, random);
    trials.push_back(withEpilogue(trial, pick(epiloguesOf(trial.problem.types), random)));
  }
  expectCorrect(trials, 4);
}

TEST_F(Matmul, CAndDInOneBuffer) {
  trials = everyKind(136, 72, 264, 2);
  for (Trial& trial : trials) trial.inPlace = true;
  expectCorrect(trials, 2);
}

TEST_F(Matmul, ZeroStridesShareAMatrixOrAColumn) {
  for (const Trial& kind : everyKind(72, 40, 88, 3)) {
    for (Strides Problem::* shared : {&Problem::a, &Problem::b, &Problem::c}) {
      (trials.emplace_back(kind).problem.*shared).batch = 0;
    }
    trials.emplace_back(kind).problem.c = {0, 0};
  }
  expectCorrect(trials, 8);
}

// The heuristic sees aligned leading dimensions and no pointers, so the matmul has to plan again.
TEST_F(Matmul, PointersLessAlignedThanTheAlgoNeeds) {
  for (const Trial& kind : everyKind(144, 80, 272)) {
    for (int64_t Offsets::* odd : {&Offsets::a, &Offsets::b}) trials.emplace_back(kind).offsets.*odd = 1;
  }
  expectCorrect(trials, 3);
}

TEST_F(Matmul, OnAFewComputeUnits) {
  trials = {anyKind(effort(1032, 136, 136), effort(776, 72, 72), 264)};
  trials[0].problem.computeUnitTarget = 3;
  trials[0].offers = effort(kAllOffers, 1, 2);
  expectCorrect(trials, 1);
}

}  // namespace
}  // namespace gemmlt::test
