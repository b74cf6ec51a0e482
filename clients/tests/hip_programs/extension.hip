// What the programs for hipblaslt_ext share. They include it as extension.hpp, after the manual's rename.
#pragma once

#include <deque>
#include <functional>
#include <hipblaslt/hipblaslt-ext.hpp>
#include <numeric>

#include "buffer.hpp"

#if HIPBLASLT_VERSION_MAJOR < 1
#error "A tuner would now leave out its scale modes and its swizzled weights."
#endif

#define EXPECT_REFUSED(call, expected, words)                               \
  do {                                                                      \
    EXPECT_EQ(call, HIPBLAS_STATUS_##expected);                             \
    EXPECT_PRED_FORMAT2(testing::IsSubstring, words, gemmltGetLastError()); \
  } while (false)

using Half = hipblasLtHalf;
using Results = std::vector<hipblasLtMatmulHeuristicResult_t>;
using hipblaslt_ext::GemmEpilogue;
using hipblaslt_ext::GemmInputs;
using hipblaslt_ext::GemmType;

inline constexpr size_t kWorkspaceBytes = 4 << 20;

struct Shape {
  int64_t m, n, k;
  int64_t batch = 1;
  bool transposeA = false;
  bool transposeB = false;
  int64_t pad = 0;  // After each column, and after each matrix.
};

template <class T>
struct Matrix : Buffer<T> {
  Matrix(int64_t rows, int64_t columns, const Shape& shape)
      : Buffer<T>(((rows + shape.pad) * columns + shape.pad) * shape.batch + 1, ++made),
        rows(rows),
        columns(columns),
        ld(rows + shape.pad),
        stride(ld * columns + shape.pad) {}

  int64_t indexOf(int64_t row, int64_t column, int64_t entry) const {
    return row + column * ld + entry * stride;
  }
  float at(int64_t row, int64_t column, int64_t entry) const { return (*this)[indexOf(row, column, entry)]; }

  static inline int64_t made = 0;
  int64_t rows, columns, ld, stride;
};

// The operands of one matmul, and the result that they should give.
template <class A = Half, class B = A, class D = B, class Factor = float>
struct Product : Shape {
  explicit Product(const Shape& shape)
      : Shape(shape),
        a(transposeA ? k : m, transposeA ? m : k, shape),
        b(transposeB ? n : k, transposeB ? k : n, shape),
        c(m, n, shape),
        d(m, n, shape),
        bias(m + 1, m),
        marks(d.host, d.host + d.stride * batch + 1) {}

  GemmInputs inputs() const {
    GemmInputs given;
    given.setA(a.device);
    given.setB(b.device);
    given.setC(c.device);
    given.setD(d.device);
    given.setAlpha(&alpha);
    given.setBeta(&beta);
    given.setBias(bias.device);
    return given;
  }

  float sum(int64_t row, int64_t column, int64_t entry) const {
    float total = 0;
    for (int64_t l = 0; l < k; ++l) {
      total += (transposeA ? a.at(l, row, entry) : a.at(row, l, entry)) *
               (transposeB ? b.at(column, l, entry) : b.at(l, column, entry));
    }
    return total;
  }

  // `finish` makes an element from alpha * A * B, beta * C, the row and the column. The rest of D must be as
  // it was, and afterwards all of it is again.
  using Finish = std::function<float(float, float, int64_t, int64_t)>;
  void expect(const Finish& finish = [](float product, float added, int64_t, int64_t) {
    return product + added;
  }) {
    CHECK_HIP(hipDeviceSynchronize());
    std::vector<D> wanted = marks;
    for (int64_t i = 0; i < m * n * batch; ++i) {
      const int64_t row = i % m, column = i / m % n, entry = i / m / n;
      const float product = static_cast<float>(alpha) * sum(row, column, entry);
      wanted[d.indexOf(row, column, entry)] =
          static_cast<D>(finish(product, static_cast<float>(beta) * c.at(row, column, entry), row, column));
    }
    d.download(nullptr);
    for (size_t i = 0; i < wanted.size(); ++i) ASSERT_EQ(d[i], static_cast<float>(wanted[i])) << i;
    std::copy(marks.begin(), marks.end(), d.host);
    d.upload();
  }
  void expectBiasAndRelu() {
    expect([&](float product, float added, int64_t row, int64_t) {
      return std::max(product + added + bias[row], 0.0F);
    });
  }
  void expectUntouched() {
    const int64_t whole = std::exchange(batch, 0);
    expect();
    batch = whole;
  }

  Matrix<A> a;
  Matrix<B> b;
  Matrix<D> c, d;
  Buffer<D> bias;
  std::vector<D> marks;
  Factor alpha = 2;
  Factor beta = -1;
};

// The C API's descriptors of a product.
struct Descriptors {
  template <class Operands>
  explicit Descriptors(const Operands& p, hipDataType input = HIP_R_16F, hipDataType output = HIP_R_16F) {
    const auto describe = [](hipblasLtMatrixLayout_t* layout, hipDataType type, const auto& matrix) {
      CHECK_LT(hipblasLtMatrixLayoutCreate(layout, type, matrix.rows, matrix.columns, matrix.ld));
    };
    describe(&a, input, p.a);
    describe(&b, input, p.b);
    describe(&d, output, p.d);
    EXPECT_EQ(hipblasLtMatmulDescCreate(&matmul, HIPBLAS_COMPUTE_32F, HIP_R_32F), HIPBLAS_STATUS_SUCCESS);
    set(HIPBLASLT_MATMUL_DESC_TRANSA, p.transposeA ? HIPBLAS_OP_T : HIPBLAS_OP_N);
    set(HIPBLASLT_MATMUL_DESC_TRANSB, p.transposeB ? HIPBLAS_OP_T : HIPBLAS_OP_N);
    set(HIPBLASLT_MATMUL_DESC_BIAS_POINTER, p.bias.device);
  }
  Descriptors(const Descriptors&) = delete;
  ~Descriptors() {
    for (hipblasLtMatrixLayout_t layout : {a, b, d}) hipblasLtMatrixLayoutDestroy(layout);
    hipblasLtMatmulDescDestroy(matmul);
  }

  template <class Value>
  void set(hipblasLtMatmulDescAttributes_t attribute, Value value) {
    CHECK_LT(
        hipblasLtMatmulDescSetAttribute(matmul, attribute, static_cast<const void*>(&value), sizeof(Value)));
  }

  hipblasLtMatmulDesc_t matmul = nullptr;
  hipblasLtMatrixLayout_t a = nullptr, b = nullptr, d = nullptr;
};

inline GemmEpilogue epilogueOf(hipblasLtEpilogue_t mode) {
  GemmEpilogue epilogue;
  epilogue.setMode(mode);
  return epilogue;
}

class PortedExt : public testing::Test {
 protected:
  void SetUp() override {
    CHECK_HIP(hipStreamCreate(&stream));
    CHECK_LT(hipblasLtCreate(&handle));
    preference.setMaxWorkspaceBytes(kWorkspaceBytes);
  }
  void TearDown() override {
    CHECK_HIP(hipStreamSynchronize(stream));
    CHECK_LT(hipblasLtDestroy(handle));
    CHECK_HIP(hipStreamDestroy(stream));
  }

  template <class Instance = hipblaslt_ext::Gemm>
  Instance make(hipDataType type = HIP_R_16F, hipblasComputeType_t compute = HIPBLAS_COMPUTE_32F) const {
    return Instance(handle, HIPBLAS_OP_N, HIPBLAS_OP_N, type, type, type, type, compute);
  }

  Results allAlgos(GemmType kind, hipDataType type = HIP_R_16F) const {
    Results all(3);
    EXPECT_EQ(hipblaslt_ext::getAllAlgos(handle, kind, HIPBLAS_OP_N, HIPBLAS_OP_N, type, type, type, type,
                                         HIPBLAS_COMPUTE_32F, all),
              HIPBLAS_STATUS_SUCCESS);
    return all;
  }

  // It has no byte to spare, so the simulator sees a kernel that takes more.
  void* workspaceOf(size_t bytes) { return bytes == 0 ? nullptr : workspaces.emplace_back(bytes).device; }

  void initialize(hipblaslt_ext::GemmInstance& gemm) {
    Results best;
    CHECK_LT(gemm.algoGetHeuristic(1, preference, best));
    ASSERT_EQ(best.size(), 1U);
    CHECK_LT(gemm.initialize(best[0].algo, workspaceOf(best[0].workspaceSize)));
  }
  void run(hipblaslt_ext::GemmInstance& gemm) {
    initialize(gemm);
    CHECK_LT(gemm.run(stream));
  }
  template <class Operands>
  void run(hipblaslt_ext::Gemm gemm, const Operands& p, GemmEpilogue epilogue, GemmInputs inputs) {
    CHECK_LT(gemm.setProblem(p.m, p.n, p.k, p.batch, epilogue, inputs));
    run(gemm);
  }

  hipStream_t stream = nullptr;
  hipblasLtHandle_t handle = nullptr;
  hipblaslt_ext::GemmPreference preference;
  std::deque<Buffer<int8_t>> workspaces;
};
