#include "clients/common/reference.hpp"

#include <fmt/format.h>

#include <cmath>

#include "clients/common/mistakes.hpp"
#include "clients/common/parallel.hpp"
#include "clients/common/plain_reference.hpp"
#include "clients/common/transform_reference.hpp"

namespace gemmlt::clients {

Reference::Reference(const MatmulCase& matmul, const Inputs& inputs, double wholeLimit) : matmul_(matmul) {
  if (matmul.problem.operation == Operation::transform3d) {
    transform_ = std::make_shared<TransformReference>(matmul, inputs, wholeLimit);
    return;
  }
  const std::vector<MatmulCase> plain = matmul.matmuls();
  const double flops = matmul.flops();
  matmuls_.resize(plain.size());
  parallelFor(std::ssize(plain), [&](int64_t i) {
    const double share = flops / 2 > wholeLimit && plain[i].flops() > 0 ? plain[i].flops() / flops : 1;
    matmuls_[i] = std::make_shared<Plain>(plain[i], inputs, wholeLimit * share);
  });
}

Verdict Reference::check(const Outputs& outputs, Accuracy accuracy) const {
  if (transform_) return transform_->check(outputs.d, accuracy);
  constexpr int kGroupsDescribed = 3;
  std::vector<Findings> all(matmuls_.size());
  parallelFor(std::ssize(all), [&](int64_t i) { all[i] = matmuls_[i]->check(outputs, accuracy); });
  Findings total;
  int wrongGroups = 0;
  int32_t status = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    total.errorSquares += all[i].errorSquares;
    total.squares += all[i].squares;
    total.largestBound = std::max(total.largestBound, all[i].largestBound);
    if (matmul_.grouped() && status == 0 && !matmul_.groups[i].legal(matmul_.problem)) status = i + 1;
    if (all[i].mismatch.empty()) continue;
    if (++wrongGroups > kGroupsDescribed) all[i].mismatch = "wrong too; ";
    total.mismatch += matmul_.grouped() ? fmt::format("group {}: {}", i, all[i].mismatch) : all[i].mismatch;
  }
  if (matmul_.problem.groupsOnDevice) {
    Mistakes mistakes(Part::status);
    mistakes.check({static_cast<double>(status)}, loadElement(outputs.status, DataType::i32, 0),
                   DataType::i32, 0);
    total.mismatch += mistakes.report();
  }
  Verdict verdict{
      {}, std::sqrt(total.errorSquares / (total.squares > 0 ? total.squares : 1)), total.largestBound};
  if (!total.mismatch.empty()) verdict.mismatch = total.mismatch.substr(0, total.mismatch.size() - 1);
  return verdict;
}

double Reference::flops() const {
  double sum = transform_ ? transform_->flops() : 0;
  for (const auto& plain : matmuls_) sum += plain->flops();
  return sum;
}

Accuracy accuracyOf(const MatmulCase& matmul, Initialization kind, gemmltBackend_t backend) {
  const Problem& problem = matmul.problem;
  const bool shortSums =
      backend != GEMMLT_BACKEND_HOST && isNarrowFloat(problem.types.a) && isNarrowFloat(problem.types.b);
  const Accuracy rounded = shortSums ? Accuracy::shortSums : Accuracy::accumulated;
  if (kind != Initialization::integers) return rounded;
  // Every value is a multiple of `step` and at most `largest`, so f32 is exact if their ratio fits 24 bits.
  constexpr double kLargestInput = 3;
  double step = 1;
  while (step > 0x1p-24 && (std::fmod(matmul.alpha, step) != 0 || std::fmod(matmul.beta, step) != 0))
    step /= 2;
  int64_t k = problem.k;
  for (const GroupShape& group : matmul.groups) k = std::max(k, group.k);
  // A code less its zero point. Bytes that are read as shuffled FP4 may hold any code, of up to 12 halves.
  const double largestOfA = problem.types.a == DataType::i4 || problem.shuffledA ? 15 : kLargestInput;
  double largest = kLargestInput * (std::abs(matmul.alpha) * largestOfA * k + std::abs(matmul.beta) + 1);
  for (const bool scaled :
       {problem.scaleA != Scale::none, problem.scaleB != Scale::none, problem.scaleC,
        problem.scalars == Scalars::alphaVector, problem.alphaPerBatch, problem.betaPerBatch}) {
    if (scaled) largest *= 4;  // Twice as large, in steps half as wide.
  }
  // Terms have a deviation of 4, so eight deviations of a running sum this long still fit 13 bits.
  constexpr int64_t kLongestExactShortSum = 1 << 16;
  if (shortSums && problem.fastAccumulate && k > kLongestExactShortSum) return rounded;
  return largest / step < 0x1p24 ? Accuracy::exact : rounded;
}

}  // namespace gemmlt::clients
