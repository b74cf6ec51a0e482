// OpenBLAS multiplies blocks, and the epilogue is the kernels' own.
#include <vector>

#include "kernels/common/full_epilogue.hpp"
#include "library/backend/host/in_order.hpp"
#include "library/backend/host/operations.hpp"
#include "library/backend/host/panels.hpp"
#include "library/select/summation.hpp"

namespace gemmlt::host {
namespace {

// At most 16 MiB of temporary memory.
constexpr int kBlockLines = 1024;
constexpr int kBlockDepths = 512;
constexpr int kScaledDepths = 128;  // That share an f32 scale.
constexpr int kLongStripe = 16;
constexpr int kShortStripe = 4;  // The epilogue works on a whole stripe, however few rows there are.

size_t blockOf(int64_t size, int block) { return std::min<int64_t>(size, block); }

void storeGradient(const Problem& problem, const Operands& operands, const std::vector<double>& sums) {
  for (size_t i = 0; i < sums.size(); ++i) {
    const float sum[1] = {static_cast<float>(sums[i])};
    storeElements(operands.biasGradient, problem.biasType, {static_cast<int64_t>(i), 0, 1}, sum);
  }
}

std::vector<double> sumsOfLines(const Panels<float>& panels, int64_t lineCount, int64_t k) {
  std::vector<double> sums(lineCount);
  std::vector<float> block(blockOf(lineCount, kBlockLines) * blockOf(k, kBlockDepths));
  forEachBlock(lineCount, kBlockLines, [&](Range lines) {
    forEachBlock(k, kBlockDepths, [&](Range depths) {
      panels.load(lines, depths, 0, block.data());
      for (int i = 0; i < lines.count * depths.count; ++i)
        sums[lines.first + (panels.alongK ? i / depths.count : i % lines.count)] += block[i];
    });
  });
  return sums;
}

// Adds to rowSums, unless that is empty.
template <class Sum, int kStripe, class Real>
void finishBlock(const GemmArguments& gemm, Range rows, Range columns, int64_t batch, const Real* products,
                 std::vector<double>& rowSums) {
  // Integer sums are exact in f64. Going through 64 bits makes them wrap as a GPU's do.
  using Exact = std::conditional_t<std::is_integral_v<Sum>, int64_t, Sum>;
  Epilogue<Sum> epilogue(gemm, batch);
  for (int64_t column = columns.first; column < columns.end(); ++column) {
    forEachBlock(rows.count, kStripe, [&](Range part) {
      const Stripe stripe{rows.first + part.first, column, 1, 0, part.count};
      Sum values[kStripe] = {};
      for (int i = 0; i < part.count; ++i) values[i] = static_cast<Sum>(static_cast<Exact>(*products++));
      epilogue.apply(stripe, values);
      epilogue.store(stripe, values);
      if (rowSums.empty()) return;
      for (int i = 0; i < part.count; ++i) rowSums[stripe.row + i] += values[i];
    });
  }
  if (uint32_t* amax = gemm.extras.amax) *amax = greater(*amax, epilogue.amaxBits());
}

// Adds the sums of one block of K, in the order of the GPU kernels.
template <class Real>
void addScaled(const GemmArguments& gemm, Range rows, Range columns, int64_t depth, int64_t batch,
               const Real* sums, Real* products) {
  const auto scaleOf = [&](const BlockScales& scales, int64_t line) {
    return reinterpret_cast<const float*>(scales.data)[scales.indexOf(line, depth / kScaledDepths, batch)];
  };
  std::vector<float> ofRows(rows.count);
  for (int i = 0; i < rows.count; ++i) ofRows[i] = scaleOf(gemm.blockScalesA, rows.first + i);
  for (int64_t column = columns.first; column < columns.end(); ++column) {
    const float ofColumn = scaleOf(gemm.blockScalesB, column);
    for (const float ofRow : ofRows) {
      *products = multiplyAdd(*sums++, Real{ofRow * ofColumn}, depth == 0 ? Real{0} : *products);
      ++products;
    }
  }
}

template <class Sum, class Real>
void multiplyBlocks(CblasGemm<Real>* cblas, const Problem& problem, const GemmArguments& gemm,
                    std::vector<double>& rowSums) {
  const Panels<Real> a = panelsOfA<Real>(problem, gemm);
  const Panels<Real> b = panelsOfB<Real>(problem, gemm);
  std::vector<Real> blockOfA(blockOf(gemm.m, kBlockLines) * blockOf(gemm.k, kBlockDepths));
  std::vector<Real> blockOfB(blockOf(gemm.n, kBlockLines) * blockOf(gemm.k, kBlockDepths));
  // They stay zero when k is 0.
  std::vector<Real> products(blockOf(gemm.m, kBlockLines) * blockOf(gemm.n, kBlockLines));
  const bool scaled = problem.scaling() == Scaling::f32Per128;
  std::vector<Real> unscaled(scaled ? products.size() : 0);

  for (int64_t batch = 0; batch < problem.batch; ++batch) {
    forEachBlock(gemm.n, kBlockLines, [&](Range columns) {
      forEachBlock(gemm.m, kBlockLines, [&](Range rows) {
        forEachBlock(gemm.k, scaled ? kScaledDepths : kBlockDepths, [&](Range depths) {
          a.load(rows, depths, batch, blockOfA.data());
          b.load(columns, depths, batch, blockOfB.data());
          const bool adds = !scaled && depths.first != 0;
          Real* sums = scaled ? unscaled.data() : products.data();
          if (needsOneOrder(problem)) {
            multiplyInOrder<Real>({blockOfA.data(), rows.count, depths.count, a.alongK},
                                  {blockOfB.data(), columns.count, depths.count, b.alongK}, adds, sums);
          } else {
            cblas(kCblasColumnMajor, cblasOperation(a.alongK), cblasOperation(!b.alongK), rows.count,
                  columns.count, depths.count, 1, blockOfA.data(), a.alongK ? depths.count : rows.count,
                  blockOfB.data(), b.alongK ? depths.count : columns.count, adds ? 1 : 0, sums, rows.count);
          }
          if (scaled) addScaled(gemm, rows, columns, depths.first, batch, unscaled.data(), products.data());
        });
        const auto finish = rows.count <= kShortStripe ? finishBlock<Sum, kShortStripe, Real>
                                                       : finishBlock<Sum, kLongStripe, Real>;
        finish(gemm, rows, columns, batch, products.data(), rowSums);
      });
    });
  }
}

}  // namespace

void multiply(const Blas& blas, const Problem& problem, const Operands& operands) {
  const GemmArguments gemm = argumentsOf(problem, operands);
  if (problem.bias == Bias::gradientOfA)
    storeGradient(problem, operands, sumsOfLines(panelsOfA<float>(problem, gemm), gemm.m, gemm.k));
  if (problem.bias == Bias::gradientOfB)
    storeGradient(problem, operands, sumsOfLines(panelsOfB<float>(problem, gemm), gemm.n, gemm.k));
  if (gemm.m == 0 || gemm.n == 0) return;

  if (gemm.extras.amax != nullptr) *gemm.extras.amax = 0;
  std::vector<double> rowSums(problem.bias == Bias::gradientOfD ? gemm.m : 0);
  if (problem.types.math == Math::f64) {
    multiplyBlocks<double>(blas.dgemm, problem, gemm, rowSums);
  } else if (problem.types.math == Math::i32) {
    multiplyBlocks<int32_t>(blas.dgemm, problem, gemm, rowSums);
  } else if (problem.scaling() == Scaling::mx || scalesIntegerSums(problem.types)) {
    // A scaled element may lie outside the range of f32 even though its products do not, and integer sums
    // must be exact.
    multiplyBlocks<float>(blas.dgemm, problem, gemm, rowSums);
  } else {
    multiplyBlocks<float>(blas.sgemm, problem, gemm, rowSums);
  }
  storeGradient(problem, operands, rowSums);
}

}  // namespace gemmlt::host
