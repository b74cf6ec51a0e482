#include "python-free-tools/tune/shapes.hpp"

#include <cmath>

#include "clients/common/data.hpp"
#include "clients/common/matmul.hpp"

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

Problem draw(Random& random, TypeSet types) {
  const double pick = random.uniform();
  const Kind& kind = pick < kDecode.share                    ? kDecode
                     : pick < kDecode.share + kBatched.share ? kBatched
                                                             : kGeneral;
  const double alignment = random.uniform();
  const int64_t multiple = alignment < 0.1 ? 1 : alignment < 0.55 ? std::max(8, 16 / bytesOf(types.a)) : 64;
  Layout layout{static_cast<Transpose>(random.below(2)), static_cast<Transpose>(random.below(2))};
  if (random.uniform() < kind.linearShare) layout = {Transpose::yes, Transpose::no};
  if (random.uniform() < 0.1 && bytesOf(types.a) == 2) types.output = DataType::f32;
  // A count of tokens is any number, and is a leading dimension only where B is transposed.
  const int64_t tokenMultiple = &kind != &kDecode           ? multiple
                                : layout.b == Transpose::no ? 1
                                                            : std::min<int64_t>(multiple, 16);
  const int64_t m = logUniform(random, kind.m, multiple);
  const int64_t n = logUniform(random, kind.n, tokenMultiple);
  const int64_t k = logUniform(random, kind.k, multiple);
  return packedProblem(types, layout, m, n, k, logUniform(random, kind.batch, 1));
}

}  // namespace

std::vector<Problem> sampleShapes(size_t count, uint64_t seed, TypeSet types, double maxFlops) {
  constexpr size_t kMaxBytes = size_t{1} << 30;
  Random random(seed);
  std::vector<Problem> problems;
  while (problems.size() < count) {
    const MatmulCase matmul{draw(random, types)};
    if (matmul.flops() <= maxFlops &&
        matmul.a().bytes() + matmul.b().bytes() + matmul.d().bytes() <= kMaxBytes) {
      problems.push_back(matmul.problem);
    }
  }
  return problems;
}

}  // namespace gemmlt::clients
