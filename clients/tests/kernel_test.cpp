// What every kernel of the catalog must do. Sizes follow from its tile, so a new kernel needs no new test.
#include <cmath>

#include "clients/tests/kernel_fixture.hpp"
#include "library/select/plan.hpp"

namespace gemmlt::test {
namespace {

TEST_P(Kernels, ScaleAndAddExactly) {
  for (const Solution* solution :
       runtime().simulated() ? cover(solutions, random, inputsOf, layoutOf) : everyPath()) {
    const Trial trial = ragged(*solution, Depth::pastOneLap);
    trials.push_back(trial);
    const Trial fast = with(trial, {"fast accumulation"}, random);
    if (fast.problem.fastAccumulate && runtime().isHardware()) trials.push_back(fast);
  }
  expectCorrect(trials, trials.size());
}

// Three workers take eight tiles, which carries the pipeline from one tile into the next.
TEST_P(Kernels, IgnoreCOverABatchOnASmallGrid) {
  for (const Solution* solution : cover(solutions, random, launchOf, inputsOf, outputOf)) {
    Trial trial = ragged(*solution, random.below(2) == 0 ? Depth::pastOneLap : Depth::shallow, 2);
    trial.beta = 0;
    trial.partition = {static_cast<int32_t>(1 + random.below(3)) * solution->cluster.volume(), 1};
    if (random.below(2) == 0) trial = withACommonEpilogue(trial);
    trials.push_back(sometimes(sometimes(trial, "fast accumulation"), "scalar scaleA"));
  }
  expectCorrect(trials, 1);
}

// Where C passes through the stages, each tile's lies between its steps and the next tile's.
TEST_P(Kernels, AddCOverABatchOnASmallGrid) {
  for (const Solution* solution : cover(solutions, random, launchOf, inputsOf, outputOf)) {
    for (const Depth depth : {Depth::shallow, Depth::pastOneLap}) {
      Trial trial = inWholeChunks(*solution, depth, 2);
      const bool splits = solution->streamK && depth == Depth::pastOneLap;
      trial.partition = {3 * solution->cluster.volume(), splits ? 0 : 1};
      trials.push_back(sometimes(sometimes(trial, "BIAS"), "in place"));
      trials.push_back(with(trial, {"RELU_BIAS"}, random));
    }
  }
  expectCorrect(trials, 1);
}

TEST_P(Kernels, ApplyTheCommonEpiloguesOnEveryStorePath) {
  for (const Solution* solution : cover(solutions, random, outputOf)) {
    if (bytesOf(solution->types.output) == 1) {  // These have only the full one.
      trials.push_back(withACommonEpilogue(ragged(*solution, Depth::shallow)));
      continue;
    }
    for (const Feature& epilogue : commonEpilogues()) {
      for (const Alignment alignment : kAlignments) {
        std::optional<Trial> trial = with(ragged(*solution, Depth::shallow, 1, alignment), epilogue, random);
        if (!trial) continue;
        trials.push_back(*trial);
        trial->beta = 0;
        trials.push_back(*trial);
      }
    }
    Trial withAux = ragged(*solution, Depth::shallow, 2, Alignment::full);
    withAux.beta = 0;
    trials.push_back(with(withAux, {"GELU_AUX_BIAS"}, random));
    // D opens the wide stores, and one of its companions does not.
    for (const Part odd : {Part::c, Part::bias}) {
      trials.push_back(with(ragged(*solution, Depth::shallow, 1, Alignment::full), {"BIAS"}, random));
      trials.back().offsets[odd] = 1;
    }
    trials.push_back(with(inWholeChunks(*solution, Depth::shallow, 2), {"in place"}, random));
  }
  expectCorrect(trials, 3);
}

TEST_P(Kernels, ApplyTheFullEpilogue) {
  for (const Solution* solution : cover(solutions, random, outputOf, launchOf))
    trials.push_back(loaded(ragged(*solution, effort(Depth::pastOneLap, Depth::pastOneLap, Depth::shallow))));
  expectCorrect(trials, 1);
}

TEST_P(Kernels, TakeEachFeatureAloneAndMixed) {
  for (const Feature& feature : allFeatures().subspan(commonEpilogues().size())) {
    if (const auto trial = with(ragged(any(), Depth::shallow), feature, random)) trials.push_back(*trial);
  }
  for (const Solution* solution : cover(solutions, random, launchOf, outputOf))
    trials.push_back(withAMix(ragged(*solution, Depth::shallow), random));
  expectCorrect(trials, 2);
}

TEST_P(Kernels, RoundWithinBoundsAndRepeatTheirBits) {
  for (const Solution* solution : cover(solutions, random, inputsOf, outputOf)) {
    const int64_t k = effort(1000, 1000, 3 * kernel.tile.k) + random.below(kernel.tile.k);
    Trial trial = trialFor(*solution, kernel.tile.m, kernel.tile.n, k, 1, pick(kAlignments, random));
    trial.data = clients::Initialization::normal;
    if (solution->types.math != Math::i32) std::tie(trial.alpha, trial.beta) = std::pair(0.7, 1.3);
    trial.runs = effort(3, 2, 1);
    trials.push_back(sometimes(withACommonEpilogue(trial), "fast accumulation"));
  }
  expectCorrect(trials, 1);
}

// Scalars on the device need the full epilogue, and change none of the arithmetic.
TEST_P(Kernels, GiveTheSameBitsOnEveryStorePath) {
  for (const Solution* solution : cover(solutions, random, outputOf)) {
    for (const double beta : {0.0, 1.3}) {
      Trial trial = trialFor(*solution, effort(kernel.tile.m, 48, 48), effort(kernel.tile.n, 48, 16),
                             kernel.tile.k, 1, Alignment::full);
      trial.data = clients::Initialization::normal;
      trial.partition = {solution->cluster.volume(), 1};
      trial.alpha = solution->types.math == Math::i32 ? 3 : 0.7;
      trial.beta = solution->types.math == Math::i32 ? std::round(beta) : beta;
      trial = withACommonEpilogue(trial);
      Trial unaligned = trial;
      unaligned.offsets.d = 1;
      unaligned.features += ", unaligned D";
      trial.twins = {unaligned, with(trial, {"device scalars"}, random)};
      trials.push_back(trial);
    }
  }
  expectCorrect(trials, 1);
}

TEST_P(Kernels, TakeLessThanATileAndWholeTiles) {
  constexpr std::array kSizes{1, 2, 3, 5, 9};
  for (const Solution* solution : everyPath()) {
    const auto size = [&](int64_t tile) { return random.below(3) == 0 ? tile : pick(kSizes, random); };
    const std::array sizes{size(kernel.tile.m), size(kernel.tile.n), size(kernel.tile.k) * random.below(3)};
    const Trial trial = trialFor(*solution, sizes[0], sizes[1], sizes[2], 1, pick(kAlignments, random));
    trials.push_back(random.below(3) == 0 ? loaded(trial) : withACommonEpilogue(trial));
  }
  expectCorrect(trials, 2);
}

TEST_P(Kernels, ReachPast4GiB) {
  trials = spreadPast4GiB(trialFor(any(), 41, 35, kernel.tile.k + 7, 1, Alignment::full));
  expectCorrect(trials, 2);
}

// The test to run under a memory checker: --gtest_filter='*StayInsideTheirBuffers*'
TEST_P(Kernels, StayInsideTheirBuffers) {
  const Solution& richest = **std::ranges::max_element(solutions, {}, [](const Solution* solution) {
    return std::pair(solution->streamK, solution->cluster.volume());
  });
  for (const Alignment alignment : kAlignments) {
    const Solution& solution = alignment == Alignment::full ? richest : any();
    const Depth depth = effort(Depth::pastOneLap, Depth::pastOneLap, Depth::shallow);
    Trial trial =
        alignment == Alignment::full ? inWholeChunks(solution, depth) : ragged(solution, depth, 1, alignment);
    trial.tight = true;
    trial.partition = {3 * solution.cluster.volume(), solution.streamK && !runtime().simulated() ? 0 : 1};
    trials.push_back(alignment == Alignment::full ? with(trial, {"RELU_BIAS"}, random) : loaded(trial));
  }
  // Operands that lie across K end in the middle of a load even where the steps are whole.
  const Solution& across = **std::ranges::max_element(solutions, {}, [](const Solution* solution) {
    return std::pair(solution->layout.a == Transpose::no, solution->layout.b == Transpose::yes);
  });
  trials.push_back(trialFor(across, 9, 11, kernel.tile.k, 1, Alignment::full));
  trials.back().tight = true;
  expectCorrect(trials, 1);
}

class GradientKernels : public Kernels {
 public:
  static bool wants(const Solution& solution, const Kernel& /*kernel*/) {
    return solution.operation == Operation::matmul && accumulatorOf(solution.types.math) == DataType::f32;
  }
  GradientKernels() : Kernels(wants) {}
};

TEST_P(GradientKernels, SumTheRowsOfD) {
  for (const Solution* solution : cover(solutions, random, launchOf)) {
    Trial trial = ragged(*solution, effort(Depth::pastOneLap, Depth::pastOneLap, Depth::shallow));
    // With fewer workers than tiles, one tile's sums must be out of the way of the next one's operands.
    trial.partition = {3 * solution->cluster.volume(), solution->streamK && !runtime().simulated() ? 0 : 1};
    trial.runs = effort(2, 1, 1);
    trials.push_back(sometimes(with(trial, {"DGELU_BGRAD"}, random), "scaleD"));
  }
  expectCorrect(trials, 1);
}

class NarrowingKernels : public Kernels {
 public:
  static bool wants(const Solution& solution, const Kernel& kernel) {
    return kernel.narrowings > 0 &&
           (kernel.exchanged ? solution.layout.a == Transpose::yes : solution.layout.b == Transpose::no);
  }
  NarrowingKernels() : Kernels(wants) {}

 protected:
  // Two by two clusters of tiles of this width. The last is a little short along the width.
  Trial ofWidth(const Solution& solution, int32_t width, Alignment alignment) {
    const Extent3 tile = kernel.tileOfWidth(width);
    if (solution.operation == Operation::grouped) {
      // Only a group's last tile narrows.
      return trialFor(solution, 2L * tile.m * solution.cluster.m - random.below(tile.m / 2),
                      kernel.width() + width - random.below(kernel.widthStep),
                      (kernel.stages + 1) * tile.k + 16, 1, alignment);
    }
    const auto size = [&](int64_t side, bool isWidth) {
      return 2 * side - random.below(isWidth ? kernel.widthStep : side / 2);
    };
    Trial trial = trialFor(solution, size(int64_t{tile.m} * solution.cluster.m, kernel.exchanged),
                           size(int64_t{tile.n} * solution.cluster.n, !kernel.exchanged),
                           (kernel.stages + 1) * tile.k * solution.cluster.k + 8, 1, alignment);
    // Where one tile could cover the side, only idle workers make it narrower.
    const int32_t workers = 2 * width > kernel.width() ? 2 : 4;
    trial.partition = {(solution.streamK ? 3 : workers) * solution.cluster.volume(),
                       solution.streamK ? 0 : 1};
    EXPECT_EQ(fittedWidth(trial.problem, solution, kernel, workers), width);
    return trial;
  }
};

TEST_P(NarrowingKernels, RunEveryWidthOnEveryStorePath) {
  for (int32_t narrowing = 0; narrowing <= kernel.narrowings; ++narrowing) {
    const int32_t width = kernel.width() - narrowing * kernel.widthStep;
    for (const Solution* solution : cover(solutions, random, loopOf, launchOf, outputOf)) {
      Trial trial = ofWidth(*solution, width, Alignment::full);
      if (random.below(2) == 0) trial.beta = 0;
      trials.push_back(withACommonEpilogue(trial));
    }
    for (const Solution* solution : cover(solutions, random, outputOf)) {
      Trial trial = ofWidth(*solution, width, Alignment::full);
      trials.push_back(loaded(trial));
      trial.beta = 0;
      trials.push_back(with(trial, {"GELU_AUX_BIAS"}, random));
      trial.offsets.d = 1;
      trials.push_back(withACommonEpilogue(trial));
    }
  }
  expectCorrect(trials, 1);
}

class AlignedKernels : public Kernels {
 public:
  static bool wants(const Solution& solution, const Kernel& kernel) {
    return solution.operation == Operation::matmul && kernel.limits.alignment > bytesOf(solution.types.a);
  }
  AlignedKernels() : Kernels(wants) {}
};

TEST_P(AlignedKernels, TakeRepackedOperands) {
  for (const Solution* solution : cover(solutions, random, inputsOf, layoutOf)) {
    const Trial trial = ragged(*solution, Depth::shallow, effort(2, 2, 1), Alignment::element);
    trials.push_back(
        sometimes(trial, pick(std::array{"shared A", "shared B", "pointer arrays", "swizzled A"}, random)));
  }
  expectCorrect(trials, 1);
}

class WindowKernels : public Kernels {
 public:
  static bool wants(const Solution& solution, const Kernel& kernel) {
    return solution.operation == Operation::matmul && kernel.limits.maxWindowBytes != 0 &&
           bytesOf(solution.types.a) == bytesOf(solution.types.b) &&
           (!kernel.limits.alongK || solution.layout == kLayouts[2]);
  }
  WindowKernels() : Kernels(wants) {}
};

// With no workspace, so that they are read where they lie.
TEST_P(WindowKernels, ReadTheFewestAndTheMostLinesFarApart) {
  const Solution& solution = any();
  const KernelLimits& limits = kernel.limits;
  for (const Part part : {Part::a, Part::b}) {
    const bool ofA = part == Part::a;
    const DataType type = ofA ? solution.types.a : solution.types.b;
    const int64_t chunk = elementsIn(kFullAlignment, type);
    const auto add = [&](int64_t lines, int64_t k, int64_t ldBytes) {
      Trial& trial =
          trials.emplace_back(trialFor(solution, ofA ? lines : 4, ofA ? 4 : lines, k, 1, Alignment::full));
      (ofA ? trial.problem.a : trial.problem.b) = {ldBytes * 8 / bitsOf(type) / chunk * chunk, 0};
      trial.partition = {1, 1};
      trial.workspaceLimit = 0;
      trial.tight = true;
    };
    const int64_t side = ofA ? limits.window.m : limits.window.n;
    if (ofA ? solution.layout.a == Transpose::no : solution.layout.b == Transpose::yes) {
      // A kernel's least K must fit in memory.
      const int64_t farthest = (int64_t{8} << 30) / std::max<int64_t>(limits.minK, 1);
      add(side, kernel.tile.k + 8, std::min(limits.maxWindowBytes / limits.window.k, farthest));
      continue;
    }
    const int64_t k = 6 * kernel.tile.k;
    add(side, k, (limits.maxWindowBytes - k * bytesOf(type)) / (side - 1));
    // In 32 bits, the offset of line 9 would lie a little way into line 1, and run past its end.
    add(2, k, (int64_t{1} << 29) + kFullAlignment);
  }
  expectCorrect(trials, trials.size());
}

class NarrowKernels : public Kernels {
 public:
  static bool wants(const Solution& solution, const Kernel& /*kernel*/) {
    return isNarrowFloat(solution.types.a) || isNarrowFloat(solution.types.b);
  }
  NarrowKernels() : Kernels(wants) {}

 protected:
  // One solution for each pair of inputs, with an output that hides no bit.
  Solutions withF32Output() {
    Solutions wide = solutions;
    std::erase_if(wide, [](const Solution* solution) { return solution->types.output != DataType::f32; });
    return cover(wide.empty() ? solutions : wide, random, inputsOf);
  }

  // Gives each element of A and B a value from its part, its type and its place.
  static void fill(Trial& trial, const std::function<double(Part, DataType, int64_t, int64_t)>& valueAt) {
    trial.edit = [=](Part part, const clients::Storage& storage, std::byte* values) {
      for (int64_t column = 0; column < storage.columns && part <= Part::b; ++column) {
        for (int64_t row = 0; row < storage.rows; ++row) {
          clients::storeElement(values, storage.type, storage.offset(row, column, 0),
                                valueAt(part, storage.type, row, column));
        }
      }
    };
  }
};

// One operand holds every finite code, subnormals included, and the other is the identity.
TEST_P(NarrowKernels, DecodeEveryCode) {
  for (const Solution* solution : withF32Output()) {
    for (const Part coded : {Part::a, Part::b}) {
      Trial trial = trialFor(*solution, 32, 32, 32, 1, Alignment::full);
      if (!isNarrowFloat(trial.storage(coded).type)) continue;
      trial.beta = 0;
      fill(trial, [=](Part part, DataType type, int64_t row, int64_t column) -> double {
        if (part != coded) return row == column ? 1 : 0;
        const double value = clients::valuesOfCodes(type)[(row + 32 * column) % (1 << bitsOf(type))];
        return std::isfinite(value) ? value : 0;
      });
      trials.push_back(trial);
    }
  }
  expectCorrect(trials, 2);
}

// The sums pass 2^15 and are exact in f32. Left in the 14 bits of Hopper's matrix unit, they would not be.
TEST_P(NarrowKernels, KeepLongSumsExactWithoutFastAccumulation) {
  for (const Solution* solution : withF32Output()) {
    const int64_t k = effort(8192, 8192, kernel.tile.k) * solution->cluster.k;
    Trial& trial = trials.emplace_back(trialFor(*solution, 16, 16, k, 1, Alignment::full));
    trial.partition = {solution->cluster.volume(), 1};
    fill(trial, [](Part part, DataType, int64_t row, int64_t column) {
      return 2 + clients::Random(row + 100'000 * column + static_cast<int>(part)).below(2);
    });
  }
  expectCorrect(trials, 1);
}

class MxKernels : public Kernels {
 public:
  static bool wants(const Solution& solution, const Kernel& /*kernel*/) {
    return solution.operation == Operation::matmul && solution.scaling() == Scaling::mx;
  }
  MxKernels() : Kernels(wants) {}
};

// In each block of K the scales of A are as far above 1 as those of B are below, or the other way round, out
// to the codes 0 and 254. The products stay exact. One scale of each operand is NaN.
TEST_P(MxKernels, TakeExtremeScalesAndNaN) {
  for (const Solution* solution : cover(solutions, random, inputsOf, layoutOf)) {
    Trial& trial =
        trials.emplace_back(trialFor(*solution, 40, 36, 2 * kernel.tile.k + 32, 1, Alignment::full));
    trial.edit = [problem = trial.problem](Part part, const clients::Storage& storage, std::byte* codes) {
      if (part != Part::scaleA && part != Part::scaleB) return;
      constexpr std::array kShifts{126, -126, 0, 60, -100};
      const bool swizzled = (part == Part::scaleA ? problem.scaleA : problem.scaleB) == Scale::mxSwizzled;
      const bool alongK = (part == Part::scaleA ? problem.storedA() : problem.storedB()).alongK;
      for (int64_t at = 0; at < storage.elements(); ++at) {
        const int64_t plain = alongK ? at % storage.rows : at / storage.rows;
        const int64_t block =
            swizzled ? at / 256 % (storage.rows / 8) * 8 + at % 256 / 64 + at % 4 / 2 * 4 : plain;
        const int shift = kShifts.at(block % kShifts.size()) * (part == Part::scaleA ? 1 : -1);
        codes[at] = static_cast<std::byte>(static_cast<int>(codes[at]) + shift);
      }
      codes[part == Part::scaleA ? 68 : 129] = std::byte{0xFF};
    };
  }
  expectCorrect(trials, 1);
}

class StreamKKernels : public Kernels {
 public:
  static bool wants(const Solution& solution, const Kernel& /*kernel*/) { return solution.streamK; }
  StreamKKernels() : Kernels(wants) {}
};

// For four tiles a matrix: tiles cut into equal parts, more workers than tiles, and fewer.
TEST_P(StreamKKernels, SumTheirPartsExactly) {
  for (const Solution* solution : cover(solutions, random, launchOf, inputsOf)) {
    const int32_t cluster = solution->cluster.volume();
    const std::array<Partition, 3> partitions{{{0, pick(std::array{2, 3}, random)},
                                               {pick(std::array{5, 7, 11}, random) * cluster, 0},
                                               {pick(std::array{3, 5}, random) * cluster, 0}}};
    for (const Partition& partition : partitions) {
      const Trial trial = ragged(*solution, Depth::pastOneLap, &partition == &partitions.back() ? 2 : 1);
      trials.push_back(random.below(3) == 0 ? loaded(trial) : withACommonEpilogue(trial));
      trials.back().partition = partition;
    }
  }
  expectCorrect(trials, 2);
}

TEST_P(StreamKKernels, RepeatTheirBits) {
  for (const Solution* solution : cover(solutions, random, outputOf)) {
    // A sum of two does not depend on its order.
    Trial trial = trialFor(*solution, kernel.tile.m, kernel.tile.n, 6 * kernel.tile.k * solution->cluster.k,
                           1, Alignment::full);
    trial.partition = {pick(std::array{3, 4, 5}, random) * solution->cluster.volume(), 0};
    trial.data = clients::Initialization::normal;
    trial.runs = effort(10, 2, 2);
    trials.push_back(trial);
  }
  expectCorrect(trials, 1);
}

GEMMLT_TEST_KERNELS(Kernels);
GEMMLT_TEST_KERNELS(GradientKernels);
GEMMLT_TEST_KERNELS(NarrowingKernels);
GEMMLT_TEST_KERNELS(AlignedKernels);
GEMMLT_TEST_KERNELS(WindowKernels);
GEMMLT_TEST_KERNELS(NarrowKernels);
GEMMLT_TEST_KERNELS(MxKernels);
GEMMLT_TEST_KERNELS(StreamKKernels);

}  // namespace
}  // namespace gemmlt::test
