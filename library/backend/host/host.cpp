// The host back end. OpenBLAS multiplies blocks that are copied into its types, which also keeps every size
// that it sees within 32 bits; the epilogue is the kernels' own.
#include <algorithm>

#include "library/backend/backend.hpp"
#include "library/support/error.hpp"
#include "library/support/shared_library.hpp"

namespace gemmlt::host {
namespace {

// At most 16 MiB of temporary memory.
constexpr Extent3 kBlock{1024, 1024, 512};

constexpr int kCblasColumnMajor = 102;
constexpr int cblasOperation(Transpose transpose) { return transpose == Transpose::yes ? 112 : 111; }

template <class Real>
using CblasGemm = void(int order, int transA, int transB, int m, int n, int k, Real alpha, const Real* a,
                       int lda, const Real* b, int ldb, Real beta, Real* c, int ldc);

std::optional<SharedLibrary> openBlas() { return SharedLibrary::open({"libopenblas.so.0"}); }

struct Range {
  int64_t first;
  int count;
};

template <class Visit>
void forEachBlock(int64_t size, int block, const Visit& visit) {
  for (int64_t first = 0; first < size; first += block) {
    visit(Range{first, static_cast<int>(std::min<int64_t>(block, size - first))});
  }
}

// A block of A or B, packed in its stored orientation.
template <class Input, class Real>
class Panel {
 public:
  Panel(const std::byte* matrix, Strides strides, Transpose transpose, size_t capacity)
      : matrix_(reinterpret_cast<const Input*>(matrix)),
        strides_(strides),
        transpose_(transpose),
        values_(capacity) {}

  // Takes rows and columns of op(matrix), and gives the leading dimension of the copy.
  int load(Range rows, Range columns, int64_t batch) {
    if (transpose_ == Transpose::yes) std::swap(rows, columns);
    for (int64_t j = 0; j < columns.count; ++j) {
      const Input* column = matrix_ + batch * strides_.batch + (columns.first + j) * strides_.ld + rows.first;
      std::transform(column, column + rows.count, values_.data() + j * rows.count,
                     [](Input value) { return static_cast<Real>(value); });
    }
    return rows.count;
  }

  const Real* data() const { return values_.data(); }

 private:
  const Input* matrix_;
  Strides strides_;
  Transpose transpose_;
  std::vector<Real> values_;
};

template <class Accumulator>
Accumulator load(const std::byte* base, DataType type, int64_t index) {
  if constexpr (std::is_same_v<Accumulator, float>) {
    return loadFloat(base, type, index);
  } else {
    return reinterpret_cast<const Accumulator*>(base)[index];
  }
}

template <class Accumulator>
void store(std::byte* base, DataType type, int64_t index, Accumulator value) {
  if (type == DataType::f16) {
    reinterpret_cast<Half*>(base)[index] = Half(static_cast<float>(value));
  } else if (type == DataType::bf16) {
    reinterpret_cast<BFloat16*>(base)[index] = BFloat16(static_cast<float>(value));
  } else {
    reinterpret_cast<Accumulator*>(base)[index] = value;
  }
}

template <class Accumulator, class Real>
void finishBlock(const Problem& problem, const Operands& operands, Range rows, Range columns, int64_t batch,
                 const Real* products) {
  // Integer sums are exact in f64. Going through 64 bits makes them wrap as a GPU's do.
  using Exact = std::conditional_t<std::is_integral_v<Accumulator>, int64_t, Accumulator>;
  const auto alpha = operands.alpha.as<Accumulator>();
  const auto beta = operands.beta.as<Accumulator>();
  const DataType output = problem.types.output;
  for (int64_t j = columns.first; j < columns.first + columns.count; ++j) {
    const int64_t columnOfC = batch * problem.c.batch + j * problem.c.ld;
    const int64_t columnOfD = batch * problem.d.batch + j * problem.d.ld;
    for (int64_t i = rows.first; i < rows.first + rows.count; ++i) {
      const auto product = static_cast<Accumulator>(static_cast<Exact>(*products++));
      const Accumulator bias = operands.bias == nullptr
                                   ? noBias<Accumulator>()
                                   : load<Accumulator>(operands.bias, problem.biasType, i);
      const Accumulator sum =
          operands.c == nullptr
              ? combine(alpha, product, bias)
              : combine(alpha, product, beta, load<Accumulator>(operands.c, output, columnOfC + i), bias);
      store(operands.d, output, columnOfD + i, activate(problem.activation, sum));
    }
  }
}

template <class Input, class Accumulator, class Real>
void multiply(CblasGemm<Real>* gemm, const Problem& problem, const Operands& operands) {
  const size_t m = std::min<int64_t>(problem.m, kBlock.m);
  const size_t n = std::min<int64_t>(problem.n, kBlock.n);
  const size_t k = std::min<int64_t>(problem.k, kBlock.k);
  Panel<Input, Real> a(operands.a, problem.a, problem.layout.a, m * k);
  Panel<Input, Real> b(operands.b, problem.b, problem.layout.b, k * n);
  std::vector<Real> products(m * n);  // They stay zero when k is 0.

  for (int64_t batch = 0; batch < problem.batch; ++batch) {
    forEachBlock(problem.n, kBlock.n, [&](Range columns) {
      forEachBlock(problem.m, kBlock.m, [&](Range rows) {
        forEachBlock(problem.k, kBlock.k, [&](Range depth) {
          const int lda = a.load(rows, depth, batch);
          const int ldb = b.load(depth, columns, batch);
          gemm(kCblasColumnMajor, cblasOperation(problem.layout.a), cblasOperation(problem.layout.b),
               rows.count, columns.count, depth.count, 1, a.data(), lda, b.data(), ldb,
               depth.first == 0 ? 0 : 1, products.data(), rows.count);
        });
        finishBlock<Accumulator>(problem, operands, rows, columns, batch, products.data());
      });
    });
  }
}

class HostBackend final : public Backend {
 public:
  HostBackend(const SharedLibrary& blas, const DeviceLogic& logic)
      : device_(Device::of("host", logic.computeUnits, logic)),
        sgemm_(blas["cblas_sgemm"]),
        dgemm_(blas["cblas_dgemm"]) {}

  const Device& device() const override { return device_; }
  void preloadKernels() override {}

  void launch(const Problem& problem, const Plan& /*plan*/, const Operands& operands) override {
    switch (problem.types.a) {
      case DataType::f16: return multiply<Half, float>(sgemm_, problem, operands);
      case DataType::bf16: return multiply<BFloat16, float>(sgemm_, problem, operands);
      case DataType::f32: return multiply<float, float>(sgemm_, problem, operands);
      case DataType::f64: return multiply<double, double>(dgemm_, problem, operands);
      case DataType::i8: return multiply<int8_t, int32_t>(dgemm_, problem, operands);
      default: fail(GEMMLT_STATUS_NOT_SUPPORTED, "the host back end lacks {}", nameOf(problem.types));
    }
  }

 private:
  Device device_;
  CblasGemm<float>* sgemm_;
  CblasGemm<double>* dgemm_;
};

}  // namespace

std::optional<FoundDevice> find() {
  if (!openBlas()) return std::nullopt;
  return FoundDevice{"host", "host"};
}

std::shared_ptr<Backend> open(const Catalog& catalog) {
  return std::make_shared<HostBackend>(openBlas().value(), catalog.logicFor(1));
}

}  // namespace gemmlt::host
