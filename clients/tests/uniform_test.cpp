// Under UNIFORM_SUMMATION_ORDER_EXT, a token gets the same bits whatever else is in its batch.
#include <fmt/format.h>

#include "clients/tests/cases.hpp"
#include "clients/tests/support.hpp"
#include "clients/tests/token_probe.hpp"

namespace gemmlt::test {
namespace {

using clients::GroupShape;

constexpr Layout kAlongK = kLayouts[2];
constexpr TypeSet kF32{DataType::f32, DataType::f32, DataType::f32, Math::f32};

struct Layer {
  int64_t m;
  int64_t k;
};

// Few rows of a long K, which is worth splitting and which every step divides; and a K that ends inside one.
std::array<Layer, 2> layers() {
  return {Layer{40, effort(4096, 1024, 512)}, Layer{effort(328, 72, 72), 416}};
}

bool hasAnOrder(const Kind& kind) {
  return std::ranges::any_of(catalog().solutions, [&](const Solution& solution) {
    const Walk walk = catalog().kernelOf(solution).walk;
    return Kind::of(solution) == kind && walk != Walk::byValuesInTile &&
           !catalog().kernelOf(solution).tilesWholeProducts();
  });
}

// A kind for each main loop and way of widening. An output of f32 shows every bit of a sum, and one of bf16
// takes other entry points.
std::vector<Kind> kindsToTry(Operation operation) {
  using enum DataType;
  std::vector<Kind> kinds = kindsOf(operation);
  std::erase_if(kinds, [](const Kind& kind) {
    const auto [a, b, output, math] = kind.types;
    const bool wide = bytesOf(output) >= 4 && math != Math::i32;
    const bool common = output == bf16 && (a == bf16 || (runtime().isHardware() && (b == bf16 || b == e4m3)));
    const bool rare = a == e5m2 || a == e5m2Fnuz || (kind.scaling == Scaling::mx && (a != b || a == e3m2)) ||
                      (runtime().simulated() && (b == e5m2 || b == e5m2Fnuz || (b == f16 && a != i4)));
    return kind.layout != kAlongK || !(wide || common) || rare || !hasAnOrder(kind);
  });
  return kinds;
}

// Remembers the first bits that it sees. It reports a few differences, and at most one for a run.
class Witness {
 public:
  void see(const std::vector<Bits>& tokens) {
    ASSERT_FALSE(tokens.empty());
    if (!first_) first_ = tokens.front();
    for (const Bits& token : tokens) {
      if (!compare(*first_, token)) return;
    }
  }

  bool compare(const Bits& first, const Bits& second) {
    constexpr int kMostReports = 8;
    const testing::AssertionResult same = agree(first, second);
    if (!same && ++reports_ <= kMostReports) ADD_FAILURE() << same.message();
    return same;
  }

  // On AMD, a general kernel has steps of another depth than the tuned ones. `needsOneOfThem` says that the
  // two orders then differ, and that the operands cannot be repacked.
  void run(const Trial& trial, int64_t k, bool needsOneOfThem = false) {
    TokenProbe probe(trial);
    try {
      probe.run();
      if (!first_) probe.check();
    } catch (const Error& error) {
      const bool excused = needsOneOfThem && runtime().backend() == GEMMLT_BACKEND_HIP;
      EXPECT_TRUE(excused && error.status() == kUnsupported &&
                  mentions(error.what(), {"uniform summation order"}))
          << error.what();
      return;
    }
    see(probe.tokens(k));
  }

 private:
  std::optional<Bits> first_;
  int reports_ = 0;
};

std::string traceOf(const Kind& kind, Layer layer) {
  return fmt::format("{} with scaling {}, m = {} and k = {}", nameOf(kind.types),
                     static_cast<int>(kind.scaling), layer.m, layer.k);
}

void compareOffers(Witness& witness, const Trial& trial, bool checks) {
  TokenProbe probe(trial);
  std::optional<Bits> first;
  for (const gemmltMatmulHeuristicResult_t& offer : probe.offers()) {
    probe.run(&offer);
    if (!first && checks) probe.check();
    if (!first) first = probe.result();
    if (witness.compare(*first, probe.result())) witness.see(probe.tokens(trial.problem.k));
  }
}

void compareAllOffers(Operation operation, Uniformity uniformity, std::span<const Layer> layersToTry) {
  const std::vector<Kind> offered = kindsOf(operation);
  for (Kind kind : kindsToTry(operation)) {
    const bool everyLayout = !isWeightOnly(kind.types) && kind.scaling == Scaling::none &&
                             bytesOf(kind.types.output) >= 4 &&
                             (!runtime().simulated() || kind.types.a == DataType::bf16);
    const bool mayBeFast = isNarrowFloat(kind.types.a) && isNarrowFloat(kind.types.b) &&
                           kind.scaling == Scaling::none && runtime().isHardware();
    for (const Layer layer : layersToTry) {
      SCOPED_TRACE(traceOf(kind, layer));
      Witness precise;
      Witness fast;
      for (const Layout layout : kLayouts) {
        kind.layout = layout;
        if (layout != kAlongK && (!everyLayout || std::ranges::count(offered, kind) == 0)) continue;
        Trial trial = tokenTrial(kind, layer.m, effort(152, 40, 24), layer.k);
        trial.problem.uniformity = uniformity;
        EXPECT_NO_THROW(compareOffers(precise, trial, layout == kAlongK));
        trial.problem.fastAccumulate = true;
        if (mayBeFast && layout == kAlongK) compareOffers(fast, trial, false);
      }
    }
  }
}

TEST(Uniform, EveryOfferGivesTheBitsOfTheFirst) {
  compareAllOffers(Operation::matmul, Uniformity::columns, layers());
}

TEST(Uniform, EveryOfferForGroupsGivesTheBitsOfTheFirst) {
  const std::array all = layers();
  compareAllOffers(Operation::grouped, Uniformity::columns, std::span(all).last(1));
}

TEST(Uniform, AColumnDependsOnNeitherTheCountOfTokensNorItsPlace) {
  const std::vector<int64_t> onGpu{1, 2, 8, 16, 17, 33, 64, 100, 257, 1000, 4096};
  const std::vector<int64_t> onHost{1, 3, 17, 1100};
  const std::vector<int64_t> inSimulator{1, 17, 130, 4096};
  const auto counts = effort<std::span<const int64_t>>(onGpu, onHost, inSimulator);
  for (const Kind& kind : kindsToTry(Operation::matmul)) {
    for (const Layer layer : layers()) {
      SCOPED_TRACE(traceOf(kind, layer));
      // The largest batches take long to draw, so one kind stands for all.
      const int64_t mostElements =
          kind.types.a == DataType::bf16 ? INT64_MAX : effort(2 << 20, 2 << 20, 1 << 17);
      Witness witness;
      for (const int64_t n : counts) {
        if (n * layer.k <= mostElements) witness.run(tokenTrial(kind, layer.m, n, layer.k), layer.k);
      }
    }
  }
}

TEST(Uniform, AColumnDependsOnNeitherAlignmentNorWorkspaceNorComputeUnits) {
  for (const Kind& kind : kindsToTry(Operation::matmul)) {
    for (const Layer layer : layers()) {
      SCOPED_TRACE(traceOf(kind, layer));
      const Trial plain = tokenTrial(kind, layer.m, effort(150, 40, 20), layer.k);
      Witness witness;
      witness.run(plain, layer.k);
      for (const size_t workspace : {size_t{0}, plain.workspaceLimit}) {
        Trial odd = padded(plain, Alignment::element);
        odd.workspaceLimit = workspace;
        witness.run(odd, layer.k, workspace == 0 && (layer.k % 256 != 0 || kind.scaling == Scaling::mx));
      }
      Trial crowded = plain;
      crowded.workspaceLimit = 0;
      crowded.problem.computeUnitTarget = 1;
      crowded.problem.batch = 2;
      witness.run(padded(crowded, Alignment::full), layer.k);
    }
  }
}

// An unaligned D takes another way out of the kernel, and a narrow batch another tile.
TEST(Uniform, EveryStoreGivesAnEpilogueTheSameBits) {
  const auto [m, k] = Layer{72, 256};
  for (const Kind& kind : kindsToTry(Operation::matmul)) {
    if (kind.types.math != Math::f32 || kind.scaling == Scaling::mx) continue;
    for (const bool readsC : {false, true}) {
      SCOPED_TRACE(traceOf(kind, {m, k}) + (readsC ? ", with C" : ", with GELU"));
      Witness witness;
      for (const int64_t n : {3, effort(600, 70, 40)}) {
        Trial trial = tokenTrial(kind, m, n, k);
        trial.beta = readsC ? 0.3 : 0;
        trial.problem.activation = readsC ? Activation::none : Activation::gelu;
        if (isNarrowFloat(kind.types.b) && kind.scaling == Scaling::none)
          trial.problem.scaleA = trial.problem.scaleB = Scale::vector;
        witness.run(trial, k);
        witness.run(padded(trial, Alignment::element), k);
      }
    }
  }
}

TEST(Uniform, AGateGivesAColumnTheSameBitsInEveryKernel) {
  const auto [m, k] = Layer{effort(256, 80, 80), 512};
  for (const Kind& kind : kindsToTry(Operation::matmul)) {
    if (!isForLayers(kind.types) || kind.scaling == Scaling::mx) continue;
    for (const bool interleaved : {false, true}) {
      SCOPED_TRACE(traceOf(kind, {m, k}) + (interleaved ? ", interleaved" : ", in halves"));
      Witness witness;
      for (const int64_t n : {3, effort(600, 70, 24)}) {
        Trial trial = tokenTrial(kind, m, n, k);
        trial.problem.activation = interleaved ? Activation::clampedSwiglu : Activation::swiglu;
        trial.problem.interleavedGate = interleaved;
        trial.beta = 0;
        if (!runtime().simulated()) compareOffers(witness, padded(trial, Alignment::packed), true);
        witness.run(padded(trial, n == 3 ? Alignment::element : Alignment::packed), k);
      }
    }
  }
}

TEST(Uniform, AColumnDoesNotDependOnTheOtherGroupsNorOnBeingInOne) {
  const auto [m, k] = Layer{72, 512};
  for (const Kind& kind : kindsToTry(Operation::grouped)) {
    SCOPED_TRACE(traceOf(kind, {m, k}));
    Trial alone = tokenTrial({kind.types, kind.layout, kind.scaling}, m, 5, k);
    alone.problem.uniformity = Uniformity::elements;
    Witness witness;
    witness.run(alone, k);

    const int64_t many = effort(600, 100, 70);
    const std::vector<GroupShape> few{{m, 1, k}, {m, 3, k}};
    const std::vector<GroupShape> mixed{
        {16, 9, 2 * k}, {m, many, k}, {m, 0, k}, {m + 32, 18, k}, {8, 2, 128}};
    for (const std::vector<GroupShape>& groups : {few, mixed}) {
      Trial trial = withGroups(tokenTrial(kind, m, 1, k), groups);
      witness.run(trial, k);
      trial.workspaceLimit = 0;  // They then run one by one.
      witness.run(trial, k);
    }
    Trial onDevice = tokenTrial(kind, m, 1, k);
    onDevice.problem.groupsOnDevice = true;
    witness.run(withGroups(onDevice, mixed), k);
    witness.run(padded(withGroups(onDevice, few), Alignment::element), k, true);
  }
}

TEST(Uniform, AGroupThatBreaksItsPromisedAlignmentKeepsItsBitsOrIsReported) {
  const auto [m, k] = Layer{72, 512};
  for (const Kind& kind : kindsToTry(Operation::grouped)) {
    SCOPED_TRACE(traceOf(kind, {m, k}));
    Trial aligned = tokenTrial(kind, m, 40, k);
    aligned.problem.groupsOnDevice = true;
    Witness witness;
    witness.run(aligned, k);
    Trial broken = padded(aligned, Alignment::element);
    broken.problem.pointerAlignment = kFullAlignment;
    TokenProbe probe(broken);
    probe.run();
    if (runtime().backend() != GEMMLT_BACKEND_HIP || probe.statusOfGroups() == 0)
      witness.see(probe.tokens(k));
  }
}

TEST(Uniform, AnElementDoesNotDependOnTheCountOfRowsEither) {
  const int64_t k = layers().front().k;
  for (const Kind& kind : kindsToTry(Operation::matmul)) {
    SCOPED_TRACE(traceOf(kind, {0, k}));
    Witness witness;
    for (const int64_t m : {effort(400, 100, 70), 24, 1}) {
      Trial trial = tokenTrial(kind, m, m == 24 ? 40 : 2, k);
      trial.problem.uniformity = Uniformity::elements;
      witness.run(trial, k);
    }
  }
}

// The kernels for tiny matrices end at 32 columns.
TEST(Uniform, ABatchOfTinyMatricesAgreesWithAWideOne) {
  for (const Kind& kind : kindsToTry(Operation::matmul)) {
    if (kind.types.a != kind.types.b || bytesOf(kind.types.a) < 2) continue;
    SCOPED_TRACE(traceOf(kind, {16, 32}));
    Witness witness;
    witness.run(tokenTrial(kind, 16, 40, 32), 32);
    Trial tiny = tokenTrial(kind, 16, 8, 32);
    tiny.problem.batch = 3;
    compareOffers(witness, padded(tiny, Alignment::full), true);
  }
}

size_t resultsOfEqualTokens(Uniformity uniformity) {
  Trial trial = tokenTrial({kF32, kAlongK}, effort(1280, 1280, 96), 200, 2048);
  trial.problem.uniformity = uniformity;
  TokenProbe probe(trial, 1);
  std::set<std::vector<std::byte>> results;
  for (const gemmltMatmulHeuristicResult_t& offer : probe.offers(effort(kAllOffers, 1, 3))) {
    probe.run(&offer);
    for (const Bits& token : probe.tokens(trial.problem.k)) results.insert(token.bytes);
  }
  return results.size();
}

TEST(Uniform, EqualTokensGetOneResultAndWithoutItSeveral) {
  EXPECT_EQ(resultsOfEqualTokens(Uniformity::columns), 1U);
  // Whether OpenBLAS gives several depends on the processor.
  if (runtime().backend() != GEMMLT_BACKEND_HOST) {
    EXPECT_GT(resultsOfEqualTokens(Uniformity::off), 1U);
  }
}

}  // namespace
}  // namespace gemmlt::test
