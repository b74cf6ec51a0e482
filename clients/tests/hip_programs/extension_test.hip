// Written for hipblaslt_ext, in the manner of its samples and of the tuners that use it. It is compiled only
// after the manual's rename.
#include <deque>
#include <functional>
#include <hipblaslt/hipblaslt-ext.hpp>
#include <numeric>
#include <set>

#include "buffer.hpp"

#if HIPBLASLT_VERSION_MAJOR < 1
#error "A tuner would now leave out its scale modes and its swizzled weights."
#endif

#define EXPECT_REFUSED(call, expected, words)                               \
  do {                                                                      \
    EXPECT_EQ(call, HIPBLAS_STATUS_##expected);                             \
    EXPECT_PRED_FORMAT2(testing::IsSubstring, words, gemmltGetLastError()); \
  } while (false)

namespace {

using Half = hipblasLtHalf;
using Results = std::vector<hipblasLtMatmulHeuristicResult_t>;
using hipblaslt_ext::GemmEpilogue;
using hipblaslt_ext::GemmInputs;
using hipblaslt_ext::GemmType;
using hipblaslt_ext::UserArguments;

constexpr size_t kWorkspaceBytes = 4 << 20;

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

GemmEpilogue epilogueOf(hipblasLtEpilogue_t mode) {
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

TEST_F(PortedExt, RunsAPackedBatchAgainAndAgain) {
  Product p({40, 24, 32, 3});
  auto gemm = make();
  CHECK_LT(gemm.setProblem(p.m, p.n, p.k, p.batch, {}, p.inputs()));
  EXPECT_EQ(gemm.getGemmCount(), 1U);
  EXPECT_EQ(gemmType2String(gemm.getGemmType()), "gemm");
  initialize(gemm);
  hipblaslt_ext::Gemm moved = std::move(gemm);
  hipEvent_t start = nullptr, stop = nullptr;
  for (hipEvent_t* event : {&start, &stop}) CHECK_HIP(hipEventCreate(event));
  for (int i = 0; i < 2; ++i) {
    CHECK_LT(moved.run(stream, start, stop));
    p.expect();
  }
  float milliseconds = 0;
  CHECK_HIP(hipEventElapsedTime(&milliseconds, start, stop));  // It fails unless both were recorded.
  for (hipEvent_t event : {start, stop}) CHECK_HIP(hipEventDestroy(event));
}

TEST_F(PortedExt, TakesStridesAndAProblemType) {
  Product<hipblasLtBfloat16, hipblasLtBfloat16, float> p({24, 20, 40, 2, true, true, 3});
  hipblaslt_ext::GemmProblemType type(HIPBLAS_OP_T, HIPBLAS_OP_T, HIP_R_16BF, HIP_R_16BF, HIP_R_32F,
                                      HIP_R_32F, HIPBLAS_COMPUTE_32F);
  auto gemm = make();
  const auto set = [&] {
    return gemm.setProblem(p.m, p.n, p.k, p.batch, p.a.ld, p.b.ld, p.c.ld, p.d.ld, p.a.stride, p.b.stride,
                           p.c.stride, p.d.stride, epilogueOf(HIPBLASLT_EPILOGUE_RELU_BIAS), p.inputs(),
                           type);
  };
  CHECK_LT(set());
  run(gemm);
  p.expectBiasAndRelu();

  // The shorter form keeps that type.
  Product<hipblasLtBfloat16, hipblasLtBfloat16, float> packed({24, 20, 40, 2, true, true});
  CHECK_LT(gemm.setProblem(packed.m, packed.n, packed.k, packed.batch, {}, packed.inputs()));
  run(gemm);
  packed.expect();

  type.setOrderA(HIPBLASLT_ORDER_ROW);
  EXPECT_REFUSED(set(), NOT_SUPPORTED, "ORDER_ROW");
}

TEST_F(PortedExt, ReadsAlphaAndBetaInTheComputeType) {
  const Shape shape{16, 8, 16};
  Product<double, double, double, double> doubles(shape);
  run(make(HIP_R_64F, HIPBLAS_COMPUTE_64F), doubles, {}, doubles.inputs());
  doubles.expect();
  Product<Half, Half, Half, Half> halves(shape);
  run(make(HIP_R_16F, HIPBLAS_COMPUTE_16F), halves, {}, halves.inputs());
  halves.expect();
  Product<int8_t, int8_t, int32_t, int32_t> whole(shape);
  run(hipblaslt_ext::Gemm(handle, HIPBLAS_OP_N, HIPBLAS_OP_N, HIP_R_8I, HIP_R_8I, HIP_R_32I, HIP_R_32I,
                          HIPBLAS_COMPUTE_32I),
      whole, {}, whole.inputs());
  whole.expect();
}

TEST_F(PortedExt, AnAlphaVectorReplacesAlpha) {
  Product p({40, 8, 16});
  const Buffer<float> vector(p.m);
  GemmInputs inputs = p.inputs();
  inputs.setScaleAlphaVec(vector.device);
  run(make(), p, {}, inputs);
  p.alpha = 1;
  p.expect([&](float product, float added, int64_t row, int64_t) { return vector[row] * product + added; });
}

TEST_F(PortedExt, ClampsAndWritesAuxWithItsOwnTypeAndStrides) {
  Product p({24, 8, 16, 2});
  Matrix<float> aux(p.m, p.n, {0, 0, 0, p.batch, false, false, 5});
  const Buffer<float> bias(p.m), scaleAux(1);
  GemmEpilogue epilogue = epilogueOf(HIPBLASLT_EPILOGUE_CLAMP_AUX_BIAS_EXT);
  epilogue.setAct0(-7);
  epilogue.setAct1(11);
  epilogue.setBiasDataType(HIP_R_32F);
  epilogue.setAuxDataType(HIP_R_32F);
  epilogue.setAuxLeadingDimension(static_cast<int>(aux.ld));
  epilogue.setAuxBatchStride(static_cast<int>(aux.stride));
  GemmInputs inputs = p.inputs();
  inputs.setBias(bias.device);
  inputs.setAux(aux.device);
  inputs.setScaleAux(scaleAux.device);
  run(make(), p, epilogue, inputs);
  p.expect([&](float product, float added, int64_t row, int64_t) {
    return std::clamp(product + added + bias[row], -7.0F, 11.0F);
  });
  aux.download(stream);
  for (int64_t row = 0; row < p.m; ++row)
    ASSERT_EQ(aux.at(row, 7, 1), (2 * p.sum(row, 7, 1) - p.c.at(row, 7, 1) + bias[row]) * scaleAux[0]) << row;
}

TEST_F(PortedExt, ScalesFp8AndFindsTheAmax) {
  Product<hipblaslt_f8_fnuz, hipblaslt_f8_fnuz, float> p({24, 16, 32, 1, true});
  const Buffer<float> ofRows(p.m), ofColumns(p.n), ofC(1), ofD(6);
  Buffer<float> amax(1);
  GemmEpilogue epilogue;
  epilogue.setScalingAType(HIPBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
  epilogue.setScalingBType(HIPBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
  GemmInputs inputs = p.inputs();
  inputs.setScaleA(ofRows.device);
  inputs.setScaleB(ofColumns.device);
  inputs.setScaleC(ofC.device);
  inputs.setScaleD(ofD.device);
  inputs.setAmaxD(amax.device);
  run(hipblaslt_ext::Gemm(handle, HIPBLAS_OP_T, HIPBLAS_OP_N, HIP_R_8F_E4M3_FNUZ, HIP_R_8F_E4M3_FNUZ,
                          HIP_R_32F, HIP_R_32F, HIPBLAS_COMPUTE_32F),
      p, epilogue, inputs);
  float largest = 0;
  p.expect([&](float product, float added, int64_t row, int64_t column) {
    const float value = ofRows[row] * ofColumns[column] * product + ofC[0] * added;
    largest = std::max(largest, std::abs(value));
    return value * ofD[0];
  });
  amax.download(stream);
  EXPECT_EQ(amax[0], largest);
}

TEST_F(PortedExt, KeepsItsOwnCopyOfDescriptorsAndFactors) {
  Product p({24, 16, 32, 1, true, false, 8});
  std::optional<Descriptors> given(std::in_place, p), copy(std::in_place, Product({1, 1, 1}));
  given->set(HIPBLASLT_MATMUL_DESC_EPILOGUE, HIPBLASLT_EPILOGUE_RELU_BIAS);
  CHECK_LT(hipblaslt_ext::copyMatmul(given->matmul, copy->matmul));
  float alpha = p.alpha, beta = p.beta;
  hipblaslt_ext::Gemm gemm(handle, copy->matmul, &alpha, p.a.device, given->a, p.b.device, given->b, &beta,
                           p.c.device, given->d, p.d.device, given->d);
  alpha = beta = 99;
  copy->set(HIPBLASLT_MATMUL_DESC_EPILOGUE, HIPBLASLT_EPILOGUE_DEFAULT);
  given.reset();
  copy.reset();
  EXPECT_EQ(gemm.getProblemTypes().getOpA(), HIPBLAS_OP_T);
  EXPECT_EQ(gemm.getProblemTypes().getTypeCompute(), HIPBLAS_COMPUTE_32F);
  run(gemm);
  p.expectBiasAndRelu();
}

TEST_F(PortedExt, ATunerRunsEveryAlgoThatIsSupported) {
  Product p({32, 16, 64});
  auto gemm = make();
  CHECK_LT(gemm.setProblem(p.m, p.n, p.k, 1, {}, p.inputs()));
  std::set<std::string> names;
  for (auto& candidate : allAlgos(GemmType::HIPBLASLT_GEMM)) {
    size_t bytes = 0;
    if (gemm.isAlgoSupported(candidate.algo, bytes) != HIPBLAS_STATUS_SUCCESS) continue;
    CHECK_LT(gemm.initialize(candidate.algo, workspaceOf(bytes)));
    CHECK_LT(gemm.run(stream));
    p.expect();
    EXPECT_EQ(gemm.getSolutionName(), hipblaslt_ext::getSolutionNameFromAlgo(handle, candidate.algo));
    EXPECT_EQ(gemm.getKernelName(), hipblaslt_ext::getKernelNameFromAlgo(handle, candidate.algo));
    EXPECT_NE(gemm.getKernelName(), "");
    names.insert(gemm.getSolutionName());
  }
  Results ranked;
  CHECK_LT(gemm.algoGetHeuristic(INT32_MAX, preference, ranked));
  for (auto& offer : ranked)
    EXPECT_TRUE(names.count(hipblaslt_ext::getSolutionNameFromAlgo(handle, offer.algo)));
}

TEST_F(PortedExt, ATunerSavesIndicesAndUsesThemWithTheCApi) {
  Product p({32, 16, 64});
  const Descriptors given(p);
  std::vector<int> saved;
  size_t most = 0;
  for (auto& candidate : allAlgos(GemmType::HIPBLASLT_GEMM)) {
    size_t bytes = 0;
    if (hipblaslt_ext::matmulIsAlgoSupported(handle, given.matmul, &p.alpha, given.a, given.b, &p.beta,
                                             given.d, given.d, candidate.algo,
                                             bytes) != HIPBLAS_STATUS_SUCCESS)
      continue;
    saved.push_back(hipblaslt_ext::getIndexFromAlgo(candidate.algo));
    most = std::max(most, bytes);
  }
  ASSERT_FALSE(saved.empty());
  std::vector<int> wanted{INT32_MAX, saved.back(), -1};
  Results loaded(1);
  CHECK_LT(hipblaslt_ext::getAlgosFromIndex(handle, wanted, loaded));
  ASSERT_EQ(loaded.size(), 1U);
  EXPECT_EQ(hipblaslt_ext::getIndexFromAlgo(loaded[0].algo), saved.back());
  CHECK_LT(hipblasLtMatmul(handle, given.matmul, &p.alpha, p.a.device, given.a, p.b.device, given.b, &p.beta,
                           p.c.device, given.d, p.d.device, given.d, &loaded[0].algo, workspaceOf(most), most,
                           stream));
  p.expect();
  EXPECT_EQ(hipblaslt_ext::matmulIsTuned(handle, given.matmul, given.a, given.b, given.d, given.d), 0);
  EXPECT_EQ(hipblaslt_ext::matmulIsTuned(handle, given.matmul, given.b, given.a, given.d, given.d), -1);

  size_t bytes = 0;
  EXPECT_REFUSED(hipblaslt_ext::matmulIsAlgoSupported(
                     handle, given.matmul, &p.alpha, given.a, given.b, &p.beta, given.d, given.d,
                     allAlgos(GemmType::HIPBLASLT_GEMM, HIP_R_32F)[0].algo, bytes),
                 NOT_SUPPORTED, "cannot run");
  wanted = {INT32_MAX};
  EXPECT_REFUSED(hipblaslt_ext::getAlgosFromIndex(handle, wanted, loaded), INVALID_VALUE, "no such solution");
  EXPECT_TRUE(loaded.empty());
}

TEST_F(PortedExt, CountingUpFromZeroFindsEverySolution) {
  std::set<int> seen;
  std::vector<int> indices(100);
  Results found;
  for (int first = 0;; first += 100) {
    std::iota(indices.begin(), indices.end(), first);
    if (hipblaslt_ext::getAlgosFromIndex(handle, indices, found) == HIPBLAS_STATUS_INVALID_VALUE) break;
    for (auto& result : found) ASSERT_TRUE(seen.insert(hipblaslt_ext::getIndexFromAlgo(result.algo)).second);
  }
  for (const GemmType kind : {GemmType::HIPBLASLT_GEMM, GemmType::HIPBLASLT_GROUPED_GEMM})
    for (auto& result : allAlgos(kind)) EXPECT_TRUE(seen.count(hipblaslt_ext::getIndexFromAlgo(result.algo)));
}

TEST_F(PortedExt, SplitsKOnAGpuAndTakesOnlyTheWorkspaceThatItKnowsOf) {
  Product p({32, 16, 8192});
  auto gemm = make(), other = make();
  for (auto* one : {&gemm, &other}) CHECK_LT(one->setProblem(p.m, p.n, p.k, 1, {}, p.inputs()));
  hipblaslt_ext::GemmTuning tuning;
  tuning.setSplitK(4);
  size_t bytes = 0;
  Results all = allAlgos(GemmType::HIPBLASLT_GEMM);
  const auto splits = std::find_if(all.begin(), all.end(), [&](auto& candidate) {
    return gemm.isAlgoSupported(candidate.algo, tuning, bytes) == HIPBLAS_STATUS_SUCCESS && bytes != 0;
  });
  ASSERT_EQ(splits == all.end(), onHost());
  if (onHost()) return;
  CHECK_LT(gemm.initialize(splits->algo, tuning, workspaceOf(bytes)));
  CHECK_LT(gemm.run(stream));
  p.expect();
  const Buffer<int8_t> unused(static_cast<int64_t>(bytes));
  workspaces.back().download(stream);
  EXPECT_NE(std::memcmp(workspaces.back().host, unused.host, bytes), 0);

  EXPECT_REFUSED(other.initialize(splits->algo, tuning, workspaceOf(1)), INVALID_VALUE,
                 "setMaxWorkspaceBytes");
  Results best;
  CHECK_LT(gemm.algoGetHeuristic(1, preference, best));
  ASSERT_GT(best[0].workspaceSize, 1U);
  CHECK_LT(other.initialize(best[0].algo, workspaceOf(1)));
  CHECK_LT(other.run(stream));
  p.expect();

  other.setMaxWorkspaceBytes(bytes);
  EXPECT_REFUSED(other.initialize(splits->algo, nullptr), INVALID_VALUE, "workspace is null");
  CHECK_LT(other.initialize(splits->algo, tuning, workspaceOf(bytes)));
  CHECK_LT(other.run(stream));
  p.expect();
}

TEST_F(PortedExt, SaysHowMuchWorkspaceAnAlgoThatRepacksNeeds) {
  Product p({33, 17, 65});
  auto gemm = make(), other = make();
  for (auto* one : {&gemm, &other}) CHECK_LT(one->setProblem(p.m, p.n, p.k, 1, {}, p.inputs()));
  int refused = 0;
  for (auto& candidate : allAlgos(GemmType::HIPBLASLT_GEMM)) {
    size_t bytes = 0;
    if (gemm.isAlgoSupported(candidate.algo, bytes) != HIPBLAS_STATUS_SUCCESS) continue;
    if (other.initialize(candidate.algo, workspaceOf(1)) == HIPBLAS_STATUS_SUCCESS) continue;
    EXPECT_PRED_FORMAT2(testing::IsSubstring,
                        "needs " + std::to_string(bytes) + " bytes of workspace, but only 0",
                        gemmltGetLastError());
    if (++refused > 1) continue;
    CHECK_LT(gemm.initialize(candidate.algo, workspaceOf(bytes)));
    CHECK_LT(gemm.run(stream));
    p.expect();
  }
  EXPECT_EQ(refused == 0, onHost());
}

TEST_F(PortedExt, RefusesWhatItCannotDoAndSaysWhy) {
  Product p({16, 8, 16});
  auto gemm = make();
  Results best;
  EXPECT_REFUSED(gemm.algoGetHeuristic(1, preference, best), INVALID_VALUE, "setProblem has not been called");
  CHECK_LT(gemm.setProblem(p.m, p.n, p.k, 1, {}, p.inputs()));
  EXPECT_REFUSED(gemm.algoGetHeuristic(0, preference, best), INVALID_VALUE, "requestedAlgoCount is 0");
  CHECK_LT(gemm.algoGetHeuristic(1, preference, best));
  hipblaslt_ext::GemmTuning tuning;
  tuning.setWgm(4);
  size_t bytes = 0;
  EXPECT_REFUSED(gemm.isAlgoSupported(best[0].algo, tuning, bytes), NOT_SUPPORTED, "wgm is 4");

  // No failure may leave an earlier launch in place.
  initialize(gemm);
  EXPECT_REFUSED(gemm.initialize(best[0].algo, tuning, nullptr), NOT_SUPPORTED, "wgm is 4");
  EXPECT_REFUSED(gemm.run(stream), INVALID_VALUE, "initialize has not succeeded");
  initialize(gemm);
  CHECK_LT(gemm.setProblem(p.m, p.n, 8, 1, {}, p.inputs()));
  EXPECT_REFUSED(gemm.run(stream), INVALID_VALUE, "initialize has not succeeded");
  EXPECT_EQ(gemm.getSolutionName(), "");
  initialize(gemm);
  EXPECT_REFUSED(gemm.setProblem(p.m, -8, p.k, 1, {}, p.inputs()), INVALID_VALUE, "are 16, -8, 16 and 1");
  EXPECT_REFUSED(gemm.run(stream), INVALID_VALUE, "are 16, -8, 16 and 1");
  EXPECT_REFUSED(gemm.setProblem(p.m, p.n, p.k, 1, {}, {}), INVALID_VALUE, "alpha is null");
  EXPECT_REFUSED(make(HIP_C_32F).setProblem(p.m, p.n, p.k, 1, {}, p.inputs()), NOT_SUPPORTED, "C_32F");
  p.expectUntouched();
}

TEST_F(PortedExt, AUniformOrderRulesOutAnotherSplit) {
  Product p({32, 16, 1024});
  auto gemm = make();
  CHECK_LT(gemm.setProblem(p.m, p.n, p.k, 1, {}, p.inputs()));
  const auto splitsInThree = [&] {
    Results offers;
    EXPECT_EQ(gemm.algoGetHeuristic(100, preference, offers), HIPBLAS_STATUS_SUCCESS);
    hipblaslt_ext::GemmTuning tuning;
    tuning.setSplitK(3);
    size_t bytes = 0;
    return std::any_of(offers.begin(), offers.end(), [&](auto& offer) {
      return gemm.isAlgoSupported(offer.algo, tuning, bytes) == HIPBLAS_STATUS_SUCCESS;
    });
  };
  preference.setUniformSummationOrder(true);
  EXPECT_FALSE(splitsInThree());
  run(gemm);
  p.expect();
  preference.setUniformSummationOrder(false);
  EXPECT_EQ(splitsInThree(), !onHost());
}

template <class Operands>
struct Experts : std::deque<Operands> {
  Experts(std::initializer_list<Shape> shapes) {
    for (const Shape& shape : shapes) this->emplace_back(shape);
  }

  template <class Get>
  auto each(const Get& get) {
    std::vector<std::decay_t<std::invoke_result_t<Get, Operands&>>> values;
    for (Operands& p : *this) values.push_back(std::invoke(get, p));
    return values;
  }

  hipblasStatus_t setOn(hipblaslt_ext::GroupedGemm& gemm,
                        const std::vector<GemmEpilogue>& epilogues = {GemmEpilogue()},
                        std::vector<GemmInputs> inputs = {}) {
    std::vector<int64_t> m = each(&Shape::m), n = each(&Shape::n), k = each(&Shape::k),
                         batch = each(&Shape::batch);
    if (inputs.empty()) inputs = each(&Operands::inputs);
    return gemm.setProblem(m, n, k, batch, epilogues, inputs);
  }

  void expect() {
    for (Operands& p : *this) p.expect();
  }
};

class PortedGroups : public PortedExt {
 protected:
  void SetUp() override {
    PortedExt::SetUp();
    gemm.emplace(make<hipblaslt_ext::GroupedGemm>());
    CHECK_HIP(hipHostMalloc(&records, 4 * sizeof(UserArguments)));
  }
  void TearDown() override {
    PortedExt::TearDown();
    CHECK_HIP(hipHostFree(records));
  }

  // The copy is in stream order, like a kernel that writes the records.
  hipblasStatus_t runRecords() {
    EXPECT_EQ(hipMemcpyAsync(onDevice.device, records, onDevice.bytes, hipMemcpyDefault, stream), hipSuccess);
    if (onHost()) {
      EXPECT_EQ(hipStreamSynchronize(stream), hipSuccess);
    }
    return gemm->run(onDevice.device, stream);
  }
  bool runsOneByOne() const { return gemm->getSolutionName().find("; ") != std::string::npos; }

  std::optional<hipblaslt_ext::GroupedGemm> gemm;
  Experts<Product<>> experts{{32, 0, 16}, {40, 24, 32}, {16, 9, 64}, {24, 5, 0}};
  UserArguments* records = nullptr;
  Buffer<int8_t> onDevice{4 * sizeof(UserArguments)};
};

TEST_F(PortedGroups, ShareTheLastEpilogueAndOneLaunch) {
  CHECK_LT(experts.setOn(*gemm, {epilogueOf(HIPBLASLT_EPILOGUE_RELU_BIAS)}));
  EXPECT_EQ(gemm->getGemmCount(), 4U);
  EXPECT_EQ(gemmType2String(gemm->getGemmType()), "grouped gemm");
  run(*gemm);
  EXPECT_FALSE(runsOneByOne());
  for (auto& p : experts) p.expectBiasAndRelu();
  CHECK_LT(gemm->getDefaultValueForDeviceUserArguments(records));
  CHECK_LT(runRecords());
  for (auto& p : experts) p.expectBiasAndRelu();
}

TEST_F(PortedGroups, RunOnEveryAlgoThatIsSupportedAndWithNoWorkspace) {
  CHECK_LT(experts.setOn(*gemm));
  int supported = 0;
  for (auto& candidate : allAlgos(GemmType::HIPBLASLT_GROUPED_GEMM)) {
    size_t bytes = 0;
    if (gemm->isAlgoSupported(candidate.algo, bytes) != HIPBLAS_STATUS_SUCCESS) continue;
    CHECK_LT(
        gemm->initialize(candidate.algo, ++supported == 2 ? nullptr : workspaceOf(bytes), false, stream));
    CHECK_LT(gemm->run(stream));
    experts.expect();
  }
  EXPECT_GT(supported, onHost() ? 0 : 2);
  preference.setMaxWorkspaceBytes(0);
  run(*gemm);
  experts.expect();
}

TEST_F(PortedGroups, MayDifferInFactorsEpiloguesScalesAndBatches) {
  const auto runApart = [&] {
    run(*gemm);
    EXPECT_TRUE(runsOneByOne());
  };
  for (float* factor : {&experts[2].alpha, &experts[2].beta}) {
    const float shared = std::exchange(*factor, 3);
    CHECK_LT(experts.setOn(*gemm));
    runApart();
    experts.expect();
    *factor = shared;
  }

  CHECK_LT(experts.setOn(*gemm, {{}, {}, epilogueOf(HIPBLASLT_EPILOGUE_RELU_BIAS)}));
  runApart();
  experts[1].expect();
  for (const int group : {2, 3}) experts[group].expectBiasAndRelu();

  const Buffer<float> scale(1);
  std::vector<GemmInputs> inputs = experts.each(&Product<>::inputs);
  inputs[2].setScaleA(scale.device);
  CHECK_LT(experts.setOn(*gemm, {{}}, inputs));
  runApart();
  experts[2].alpha *= scale[0];
  experts.expect();

  Experts<Product<>> batches{{16, 8, 32}, {24, 5, 16, 3}};
  CHECK_LT(batches.setOn(*gemm));
  runApart();
  batches.expect();
}

TEST_F(PortedGroups, TakeTypesThatHaveNoGroupedKernel) {
  Experts<Product<float>> singles{{16, 8, 32}, {24, 5, 16}};
  gemm = make<hipblaslt_ext::GroupedGemm>(HIP_R_32F);
  CHECK_LT(singles.setOn(*gemm));
  Results all = allAlgos(GemmType::HIPBLASLT_GROUPED_GEMM, HIP_R_32F);
  size_t bytes = 0;
  CHECK_LT(gemm->isAlgoSupported(all.at(0).algo, bytes));
  CHECK_LT(gemm->initialize(all[0].algo, workspaceOf(bytes)));
  CHECK_LT(gemm->getDefaultValueForDeviceUserArguments(records));
  CHECK_LT(runRecords());
  singles.expect();
}

TEST_F(PortedGroups, TakeStridesAndScalesOfTheirOwn) {
  using Scaled = Product<hipblaslt_f8_fnuz, hipblaslt_f8_fnuz, Half>;
  Experts<Scaled> fp8{{16, 8, 32, 1, true, false, 16}, {24, 5, 16, 1, true, false, 32}};
  Buffer<float> scales(4);
  std::iota(scales.host, scales.host + 4, 2);
  scales.upload();
  std::vector<GemmInputs> inputs = fp8.each(&Scaled::inputs);
  for (int group = 0; group < 2; ++group) {
    inputs[group].setScaleA(static_cast<float*>(scales.device) + group);
    inputs[group].setScaleB(static_cast<float*>(scales.device) + group + 2);
  }
  const std::vector<int64_t> ldd = fp8.each([](Scaled& p) { return p.d.ld; }), none(2);
  CHECK_LT(gemm->setProblem(fp8.each(&Shape::m), fp8.each(&Shape::n), fp8.each(&Shape::k), {1, 1},
                            fp8.each([](Scaled& p) { return p.a.ld; }),
                            fp8.each([](Scaled& p) { return p.b.ld; }), ldd, ldd, none, none, none, none,
                            {GemmEpilogue()}, inputs,
                            {HIPBLAS_OP_T, HIPBLAS_OP_N, HIP_R_8F_E4M3_FNUZ, HIP_R_8F_E4M3_FNUZ, HIP_R_16F,
                             HIP_R_16F, HIPBLAS_COMPUTE_32F}));
  EXPECT_EQ(gemm->getProblemTypes().at(0).getTypeA(), HIP_R_8F_E4M3_FNUZ);
  for (int group = 0; group < 2; ++group) fp8[group].alpha *= scales[group] * scales[group + 2];
  run(*gemm);
  EXPECT_FALSE(runsOneByOne());
  fp8.expect();
  CHECK_LT(gemm->getDefaultValueForDeviceUserArguments(records));
  CHECK_LT(runRecords());
  fp8.expect();
}

TEST_F(PortedGroups, ComeFromDescriptors) {
  for (const bool alike : {true, false}) {
    Experts<Product<>> layers{{16, 8, 32, 1, true, false, 8}, {24, 5, 16, 1, alike}};
    std::deque<Descriptors> given;
    std::vector<hipblasLtMatmulDesc_t> descs;
    std::vector<hipblasLtMatrixLayout_t> aLayouts, bLayouts, dLayouts;
    std::vector<void*> alpha, beta, a, b, c, d;
    for (auto& p : layers) {
      Descriptors& own = given.emplace_back(p);
      own.set(HIPBLASLT_MATMUL_DESC_EPILOGUE, HIPBLASLT_EPILOGUE_RELU_BIAS);
      descs.push_back(own.matmul);
      aLayouts.push_back(own.a);
      bLayouts.push_back(own.b);
      dLayouts.push_back(own.d);
      alpha.push_back(&p.alpha);
      beta.push_back(&p.beta);
      a.push_back(p.a.device);
      b.push_back(p.b.device);
      c.push_back(p.c.device);
      d.push_back(p.d.device);
    }
    EXPECT_REFUSED(gemm->setProblem(descs, alpha, a, aLayouts, b, bLayouts, beta, c,
                                    {dLayouts[0], dLayouts[0]}, d, dLayouts),
                   INVALID_VALUE, "in group 1, gemmltMatmulAlgoGetHeuristic: C is stored as 16 x 8");
    gemm.emplace(handle, descs, alpha, a, aLayouts, b, bLayouts, beta, c, dLayouts, d, dLayouts);
    given.clear();
    run(*gemm);
    EXPECT_EQ(runsOneByOne(), !alike);
    for (auto& p : layers) p.expectBiasAndRelu();
  }
}

TEST_F(PortedGroups, GetTheirSizesAndPointersFromRecords) {
  // As an engine does: all tokens in the first group, and pointers that lead nowhere.
  std::vector<GemmInputs> inputs = experts.each(&Product<>::inputs);
  for (GemmInputs& one : inputs) {
    for (const auto set : {&GemmInputs::setA, &GemmInputs::setB, &GemmInputs::setC, &GemmInputs::setD})
      (one.*set)(reinterpret_cast<void*>(UINTPTR_MAX));
  }
  CHECK_LT(gemm->setProblem(experts.each(&Shape::m), {38, 1, 1, 1}, experts.each(&Shape::k), {1, 1, 1, 1},
                            {GemmEpilogue()}, inputs));
  CHECK_LT(gemm->getDefaultValueForDeviceUserArguments(records));
  initialize(*gemm);
  for (const int64_t fewer : {0, 4}) {
    for (size_t group = 0; group < experts.size(); ++group) {
      Product<>& p = experts[group];
      p.n = std::max<int64_t>(p.n - fewer, 0);
      records[group].n = static_cast<uint32_t>(p.n);
      records[group].a = p.a.device;
      records[group].b = p.b.device;
      records[group].c = p.c.device;
      records[group].d = p.d.device;
    }
    CHECK_LT(runRecords());
    experts.expect();
  }
}

TEST_F(PortedGroups, FollowEveryOtherFieldOfARecord) {
  Experts<Product<>> layers{{16, 8, 32}, {16, 8, 32}};
  std::vector<GemmInputs> inputs = layers.each(&Product<>::inputs);
  Matrix<Half> firstAux(16, 8, {0, 0, 0});
  for (GemmInputs& one : inputs) one.setAux(firstAux.device);
  GemmEpilogue epilogue = epilogueOf(HIPBLASLT_EPILOGUE_CLAMP_AUX_BIAS_EXT);
  epilogue.setAct1(6);
  CHECK_LT(layers.setOn(*gemm, {epilogue}, inputs));
  CHECK_LT(gemm->getDefaultValueForDeviceUserArguments(records));
  initialize(*gemm);

  Product p({24, 5, 16, 2, false, false, 3});
  Matrix<Half> aux(p.m, p.n, {0, 0, 0, 2, false, false, 1});
  const Buffer<float> vector(p.m), scaleC(1), scaleD(6);
  p.alpha = 1;
  p.beta = 3;
  const auto narrow = [](int64_t value) { return static_cast<uint32_t>(value); };
  records[1] = {24,
                5,
                2,
                16,
                p.d.device,
                p.c.device,
                p.a.device,
                p.b.device,
                narrow(p.d.ld),
                narrow(p.d.stride),
                0,
                0,
                narrow(p.a.ld),
                narrow(p.a.stride),
                narrow(p.b.ld),
                narrow(p.b.stride),
                {},
                {},
                nullptr,
                nullptr,
                scaleC.device,
                scaleD.device,
                vector.device,
                p.bias.device,
                records[1].biasType,
                0,
                aux.device,
                narrow(aux.ld),
                narrow(aux.stride),
                -9,
                20,
                records[1].activationType};
  std::memcpy(records[1].alpha, &p.alpha, sizeof p.alpha);
  std::memcpy(records[1].beta, &p.beta, sizeof p.beta);
  CHECK_LT(runRecords());
  layers[0].expect([&](float product, float added, int64_t row, int64_t) {
    return std::clamp(product + added + layers[0].bias[row], 0.0F, 6.0F);
  });
  layers[1].expectUntouched();
  // With strides of 0, all columns share the first of C.
  const auto before = [&](float product, int64_t row) {
    return vector[row] * product + 3 * scaleC[0] * p.c[row] + p.bias[row];
  };
  p.expect([&](float product, float, int64_t row, int64_t) {
    return std::clamp(before(product, row), -9.0F, 20.0F) * scaleD[0];
  });
  aux.download(stream);
  for (int64_t row = 0; row < p.m; ++row) ASSERT_EQ(aux.at(row, 4, 1), before(p.sum(row, 4, 1), row)) << row;
}

TEST_F(PortedGroups, RefuseWhatTheyCannotDoAndSayWhy) {
  EXPECT_REFUSED(gemm->setProblem({}, {}, {}, {}, {}, {}), INVALID_VALUE, "no groups");
  EXPECT_REFUSED(experts.setOn(*gemm, {}), INVALID_VALUE, "no epilogue");
  EXPECT_REFUSED(experts.setOn(*gemm, {{}}, {{}}), INVALID_VALUE,
                 "4 groups, but one of the vectors has a size of 1");
  EXPECT_REFUSED(gemm->getDefaultValueForDeviceUserArguments(records), INVALID_VALUE, "a size of 1");
  CHECK_LT(gemm->setProblem({1 << 16}, {1 << 16}, {8}, {1}, {GemmEpilogue()}, {experts[1].inputs()}));
  EXPECT_REFUSED(gemm->getDefaultValueForDeviceUserArguments(records), NOT_SUPPORTED, "4294967296, but");

  CHECK_LT(experts.setOn(*gemm));
  EXPECT_REFUSED(gemm->getDefaultValueForDeviceUserArguments(nullptr), INVALID_VALUE, "hostUserArgs is null");
  hipblaslt_ext::GemmTuning tuning;
  tuning.setSplitK(2);
  EXPECT_REFUSED(gemm->initialize(allAlgos(GemmType::HIPBLASLT_GROUPED_GEMM)[0].algo, tuning, nullptr),
                 NOT_SUPPORTED, "splitK is 2");
  EXPECT_REFUSED(runRecords(), INVALID_VALUE, "initialize has not succeeded");
  initialize(*gemm);
  EXPECT_REFUSED(gemm->run(static_cast<void*>(nullptr), stream), INVALID_VALUE, "deviceUserArgs is null");
  const auto changed = [&](const auto& change) {
    EXPECT_EQ(gemm->getDefaultValueForDeviceUserArguments(records), HIPBLAS_STATUS_SUCCESS);
    change(records[2]);
    return runRecords();
  };
  void* some = experts[2].bias.device;
  EXPECT_REFUSED(changed([](UserArguments& r) { r.activationType = 5; }), NOT_SUPPORTED,
                 "group 2, activationType is 5");
  EXPECT_REFUSED(changed([&](UserArguments& r) { r.bias = some; }), NOT_SUPPORTED, "bias is set");
  EXPECT_REFUSED(changed([&](UserArguments& r) { r.e = some; }), NOT_SUPPORTED, "e is set");
  EXPECT_REFUSED(changed([&](UserArguments& r) { r.scaleAlphaVec = some; }), NOT_SUPPORTED,
                 "alpha must be 1");
  EXPECT_REFUSED(changed([](UserArguments& r) { r.strideD1 = 15; }), INVALID_VALUE,
                 "group 2, the leading dimension of D is 15");
  CHECK_LT(experts.setOn(*gemm, {epilogueOf(HIPBLASLT_EPILOGUE_BIAS)}));
  initialize(*gemm);
  EXPECT_REFUSED(changed([](UserArguments& r) { r.biasType = 0; }), NOT_SUPPORTED, "biasType is 0");
  for (auto& p : experts) p.expectUntouched();
}

TEST_F(PortedGroups, CanBeCapturedButNotWithRecords) {
  CHECK_LT(experts.setOn(*gemm));
  initialize(*gemm);
  hipGraph_t graph = nullptr;
  CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  if (!onHost()) EXPECT_REFUSED(gemm->run(onDevice.device, stream), NOT_SUPPORTED, "being captured");
  CHECK_LT(gemm->run(stream));
  CHECK_HIP(hipStreamEndCapture(stream, &graph));
  hipGraphExec_t executable = nullptr;
  CHECK_HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  CHECK_HIP(hipGraphLaunch(executable, stream));
  experts.expect();
}

}  // namespace
