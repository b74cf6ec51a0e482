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

template <class Sum>
using HostEpilogue = Epilogue<Sum, kAllFeatures, true>;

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
  HostEpilogue<Sum> epilogue(gemm, batch);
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

// Chooses the scale of a whole block, and divides it out.
void quantise(const GemmArguments& gemm, const Stripe& block, int64_t batch, std::span<float> values) {
  uint32_t amax = 0;
  for (const float value : values) amax = greater(amax, magnitudeBits(value));
  const OutScale scale = OutScale::of(amax, gemm.outputType);
  *gemm.extras.outScales.at(gemm.m, 2 * block.row, block.column, batch) = scale.value;
  for (float& value : values) value *= scale.inverse();
}

// `rows` are those of D. Interleaved gates and up values share a block, and halves have one each.
template <class Real>
void finishGated(const GemmArguments& gemm, Range rows, Range columns, int64_t batch, const Real* gates,
                 const Real* ups) {
  const uint32_t step = gemm.gate().step;
  size_t next = 0;
  HostEpilogue<float> epilogue(gemm, batch);
  for (int64_t column = columns.first; column < columns.end(); ++column) {
    forEachBlock(rows.count, OutScales::kRows, [&](Range part) {
      const Stripe stripe{rows.first + part.first, column, 1, 0, part.count};
      float values[OutScales::kRows] = {};
      float upValues[OutScales::kRows] = {};
      for (int i = 0; i < part.count; ++i, next += step) {
        values[i] = static_cast<float>(gates[next]);
        upValues[i] = static_cast<float>(ups[next]);
      }
      epilogue.apply(stripe, values, upValues);
      if (gemm.extras.outScales.data != nullptr) quantise(gemm, stripe, batch, values);
      epilogue.store(stripe, values);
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
  const Gather gather = gemm.extras.gather();
  for (int64_t column = columns.first; column < columns.end(); ++column) {
    const int64_t source = gather.indices != nullptr ? gather.sourceOf(column) : column;
    const float ofColumn = source >= 0 ? scaleOf(gemm.blockScalesB, source) : 0;
    for (const float ofRow : ofRows) {
      *products = multiplyAdd(*sums++, Real{ofRow * ofColumn}, depth == 0 ? Real{0} : *products);
      ++products;
    }
  }
}

// Multiplies some rows of op(A) by some columns of op(B), over all of K.
template <class Real>
class BlockMultiplier {
 public:
  BlockMultiplier(CblasGemm<Real>* cblas, const Problem& problem, const GemmArguments& gemm)
      : cblas_(cblas),
        gemm_(gemm),
        a_(panelsOfA<Real>(problem, gemm)),
        b_(panelsOfB<Real>(problem, gemm)),
        scaled_(problem.scaling() == Scaling::f32Per128),
        inOrder_(needsOneOrder(problem)),
        blockOfA_(blockOf(gemm.m, kBlockLines) * blockOf(gemm.k, kBlockDepths)),
        blockOfB_(blockOf(gemm.n, kBlockLines) * blockOf(gemm.k, kBlockDepths)),
        unscaled_(scaled_ ? mostProducts() : 0) {}

  size_t mostProducts() const { return blockOf(gemm_.m, kBlockLines) * blockOf(gemm_.n, kBlockLines); }

  // With k = 0 it writes nothing.
  void multiply(Range rows, Range columns, int64_t batch, Real* products) {
    forEachBlock(gemm_.k, scaled_ ? kScaledDepths : kBlockDepths, [&](Range depths) {
      a_.load(rows, depths, batch, blockOfA_.data());
      b_.load(columns, depths, batch, blockOfB_.data());
      const bool adds = !scaled_ && depths.first != 0;
      Real* sums = scaled_ ? unscaled_.data() : products;
      if (inOrder_) {
        multiplyInOrder<Real>({blockOfA_.data(), rows.count, depths.count, a_.alongK},
                              {blockOfB_.data(), columns.count, depths.count, b_.alongK}, adds, sums);
      } else {
        cblas_(kCblasColumnMajor, cblasOperation(a_.alongK), cblasOperation(!b_.alongK), rows.count,
               columns.count, depths.count, 1, blockOfA_.data(), a_.alongK ? depths.count : rows.count,
               blockOfB_.data(), b_.alongK ? depths.count : columns.count, adds ? 1 : 0, sums, rows.count);
      }
      if (scaled_) addScaled(gemm_, rows, columns, depths.first, batch, sums, products);
    });
  }

 private:
  CblasGemm<Real>* cblas_;
  const GemmArguments& gemm_;
  Panels<Real> a_;
  Panels<Real> b_;
  bool scaled_;
  bool inOrder_;
  std::vector<Real> blockOfA_;
  std::vector<Real> blockOfB_;
  std::vector<Real> unscaled_;
};

template <class Real>
void multiplyGated(BlockMultiplier<Real>& multiplier, const GemmArguments& gemm, Range columns, int64_t batch,
                   Real* products) {
  forEachBlock(gemm.rowsOfD(), kBlockLines / 2, [&](Range rows) {
    Real* ups = products + (gemm.extras.interleavedGate ? 1 : rows.count * columns.count);
    if (gemm.extras.interleavedGate) {
      multiplier.multiply({2 * rows.first, 2 * rows.count}, columns, batch, products);
    } else {
      multiplier.multiply(rows, columns, batch, products);
      multiplier.multiply({rows.first + gemm.gate().up, rows.count}, columns, batch, ups);
    }
    finishGated(gemm, rows, columns, batch, products, ups);
  });
}

template <class Sum, class Real>
void multiplyBlocks(CblasGemm<Real>* cblas, const Problem& problem, const GemmArguments& gemm,
                    std::vector<double>& rowSums) {
  BlockMultiplier<Real> multiplier(cblas, problem, gemm);
  std::vector<Real> products(multiplier.mostProducts());  // They stay zero when k is 0.
  for (int64_t batch = 0; batch < problem.batch; ++batch) {
    forEachBlock(gemm.n, kBlockLines, [&](Range columns) {
      if (problem.gated()) return multiplyGated(multiplier, gemm, columns, batch, products.data());
      forEachBlock(gemm.m, kBlockLines, [&](Range rows) {
        multiplier.multiply(rows, columns, batch, products.data());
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
