#include "python-free-tools/tune/shapes.hpp"

#include <bit>
#include <cmath>

#include "clients/common/case.hpp"
#include "clients/workloads/text.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

struct Range {
  double least;
  double most;
};

struct Kind {
  double share;
  Range m, n, k, batch;
  double linearShare;  // Of TN, beyond its quarter.
};

constexpr Kind kDecode{0.25, {256, 32768}, {1, 192}, {512, 16384}, {1, 1}, 0.7};
constexpr Kind kBatched{0.12, {32, 2048}, {32, 2048}, {32, 2048}, {2, 256}, 0};
constexpr Kind kGeneral{1, {128, 16384}, {64, 16384}, {64, 24576}, {1, 1}, 0.2};

int64_t logUniform(Random& random, Range range, int64_t multiple) {
  const double value = range.least * std::pow(range.most / range.least, random.uniform());
  return multiple * std::max<int64_t>(1, std::llround(value / static_cast<double>(multiple)));
}

int64_t leadingBits(int64_t size) {
  constexpr int kKept = 3;
  const int dropped = std::max(0, static_cast<int>(std::bit_width(static_cast<uint64_t>(size))) - kKept);
  return size >> dropped << dropped;
}

bool shuffles(const TypeSet& types, Form form) {
  return form.shuffled && isWeightOnly(types) && bitsOf(types.a) == 4;
}

Problem draw(Random& random, TypeSet types, bool round, Form form) {
  // Weights are quantised for the sake of decoding, so half of their problems are that.
  const double pick = random.uniform() * (isWeightOnly(types) || form.blockScales ? 2 * kDecode.share : 1);
  const Kind& kind = pick < kDecode.share                    ? kDecode
                     : pick < kDecode.share + kBatched.share ? kBatched
                                                             : kGeneral;
  const double alignment = random.uniform();
  const int64_t multiple = alignment < 0.1 ? 1 : alignment < 0.55 ? std::max(8, 16 / bytesOf(types.a)) : 64;
  Layout layout{static_cast<Transpose>(random.below(2)), static_cast<Transpose>(random.below(2))};
  // Quantised models run little else.
  const double linearShare = bytesOf(types.a) == 1 ? 0.7 : kind.linearShare;
  if (random.uniform() < linearShare || isWeightOnly(types) || form.blockScales)
    layout = {Transpose::yes, Transpose::no};
  if (random.uniform() < 0.1 && bytesOf(types.a) == 2) types.output = DataType::f32;
  // A count of tokens is any number, and is a leading dimension only where B is transposed.
  const int64_t tokenMultiple = &kind != &kDecode           ? multiple
                                : layout.b == Transpose::no ? 1
                                                            : std::min<int64_t>(multiple, 16);
  const int64_t m = logUniform(random, kind.m, multiple);
  const int64_t n = logUniform(random, kind.n, tokenMultiple);
  const bool wholeBlocks = types.a == DataType::e2m1 || shuffles(types, form);
  const int64_t k = logUniform(random, kind.k, wholeBlocks ? std::max<int64_t>(multiple, 32) : multiple);
  const int64_t batch = logUniform(random, kind.batch, 1);
  if (round)
    return measuredProblem(types, layout, leadingBits(m), leadingBits(n), leadingBits(k), batch, form);
  return measuredProblem(types, layout, m, n, k, batch, form);
}

Problem drawLayer(Random& random, TypeSet types, const Sizes& sizes) {
  const Range tokens = sizes.decode ? Range{1, 128} : Range{130, 4200};
  const int64_t m = logUniform(random, {1024, 32768}, 256);
  const int64_t n = logUniform(random, tokens, 1);
  const int64_t k = logUniform(random, {1536, 20480}, 256);
  const bool acrossK = sizes.acrossK && !isWeightOnly(types) && !sizes.form.blockScales;
  return measuredProblem(types, {acrossK ? Transpose::no : Transpose::yes, Transpose::no}, m, n, k, 1,
                         sizes.form);
}

Problem drawExperts(Random& random, TypeSet types, Form form) {
  const int64_t m = logUniform(random, {256, 16384}, 128);
  const int64_t n = logUniform(random, {4, 512}, 1);
  const int64_t k = logUniform(random, {256, 8192}, 128);
  return measuredProblem(types, {Transpose::yes, Transpose::no}, m, n, k, logUniform(random, {8, 128}, 8),
                         form);
}

bool fits(const Problem& p, Sizes sizes) {
  constexpr double kMaxBytes = 1 << 30;
  const auto total = [&](int64_t rows, int64_t columns) { return 1.0 * rows * columns * p.batch; };
  const double slowdown = bytesOf(p.types.a) >= 4 && p.types.math != Math::tf32 ? 8 : 1;
  const double flops = 2 * total(p.m, p.n) * p.k * slowdown;
  const double bits = total(p.m, p.k) * bitsOf(p.types.a) + total(p.n, p.k) * bitsOf(p.types.b) +
                      total(p.m, p.n) * bitsOf(p.types.output);
  return flops <= sizes.maxFlops && flops >= sizes.minFlops && bits / 8 <= kMaxBytes;
}

Problem drawWithin(Random& random, TypeSet types, Sizes sizes) {
  constexpr int kMaxDraws = 1'000'000;
  for (int i = 0; i < kMaxDraws; ++i) {
    const Problem problem = sizes.form.experts             ? drawExperts(random, types, sizes.form)
                            : sizes.layers || sizes.decode ? drawLayer(random, types, sizes)
                                                           : draw(random, types, sizes.round, sizes.form);
    if (fits(problem, sizes)) return problem;
  }
  fail(kInvalid, "no such problem of {} lies between --min_gflop, {}, and --max_gflop, {}", nameOf(types),
       sizes.minFlops / 1e9, sizes.maxFlops / 1e9);
}

TypeSet pick(Random& random, std::span<const TypeShare> shares) {
  double total = 0;
  for (const TypeShare& share : shares) total += share.weight;
  double place = total * random.uniform();
  for (const auto& [types, weight] : shares) {
    place -= weight;
    if (place < 0) return types;
  }
  return shares.back().types;
}

}  // namespace

Problem measuredProblem(TypeSet types, Layout layout, int64_t m, int64_t n, int64_t k, int64_t batch,
                        Form form) {
  Problem problem = packedProblem(types, layout, m, n, k, batch);
  if (form.experts) {
    problem.operation = Operation::grouped;
    problem.groupsOnDevice = true;
    problem.a.batch = problem.b.batch = problem.c.batch = problem.d.batch = 0;
  }
  if (form.blockScales) {
    if (!isNarrowFloat(types.a) || !isNarrowFloat(types.b))
      fail(kInvalid, "block scales are for FP8 times FP8, not for {}", nameOf(types));
    problem.scaleA = Scale::block128;
    problem.scaleB = Scale::vector128;
  }
  problem.shuffledA = shuffles(types, form);
  if (problem.shuffledA && k % kShuffledRun != 0)
    fail(kInvalid, "k is {}, but shuffled weights need a multiple of {}", k, kShuffledRun);
  if (types.a == DataType::i4)
    problem.scaleA = types.b == DataType::f16 ? Scale::f16Per128 : Scale::bf16Per128;
  if (types.a == DataType::e2m1 && isWeightOnly(types)) problem.scaleA = Scale::mx;
  return problem;
}

std::vector<TypeShare> parseTypeShares(std::span<const std::string> words) {
  constexpr double kMaxWeight = 1e6;
  std::vector<TypeShare> shares;
  for (const std::string& word : words) {
    const auto parts = split(word, ':');
    const NamedTypeSet* named = findNamed(allTypeSets(), parts.front());
    const double weight = parts.size() == 1 ? 1 : parseNumber<double>(parts[1]).value_or(0);
    if (named == nullptr || parts.size() > 2 || !std::isnormal(weight) || weight < 0 || weight > kMaxWeight) {
      fail(kInvalid,
           "--types has '{:.40}', but takes type sets, each perhaps with a positive weight, such as "
           "BBS:2,F8BS,I8II,SSX,S,D",
           printable(word));
    }
    shares.push_back({named->types, weight});
  }
  return shares;
}

std::vector<Problem> sampleShapes(size_t count, uint64_t seed, const std::vector<TypeShare>& shares,
                                  Sizes sizes) {
  Random random(seed);
  Random ofTypes(~seed);
  std::vector<Problem> problems(count);
  for (Problem& problem : problems) {
    const TypeSet types = pick(ofTypes, shares);
    if ((bitsOf(types.a) < 8 || bitsOf(types.b) < 8) && !isWeightOnly(types))
      fail(kUnsupported, "{} needs MX scales, which a sampled problem does not have", nameOf(types));
    problem = drawWithin(random, types, sizes);
  }
  return problems;
}

}  // namespace gemmlt::clients
