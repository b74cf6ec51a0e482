// Written for hipBLASLt, in the manner of its samples. It is compiled only after the manual's rename.
#include <hipblaslt/hipblaslt.h>

#include "buffer.hpp"

namespace {

constexpr int64_t kM = 48;
constexpr int64_t kN = 24;
constexpr int64_t kK = 64;
constexpr uint64_t kWorkspaceBytes = 32 << 20;

template <class A, class B, class D, class Scalar = hipblasLtFloat>
struct Gemm {
  Gemm(hipDataType typeA, hipDataType typeB, hipDataType typeD, int32_t batch = 1)
      : batch(batch), a(kM * kK * batch), b(kK * kN * batch), c(kM * kN * batch), d(kM * kN * batch) {
    create(typeA, typeB, typeD);
  }
  Gemm(const Gemm&) = delete;
  ~Gemm() {
    for (hipblasLtMatrixLayout_t layout : {layoutA, layoutB, layoutD}) hipblasLtMatrixLayoutDestroy(layout);
    hipblasLtMatmulDescDestroy(matmul);
    hipblasLtDestroy(handle);
    EXPECT_EQ(hipStreamDestroy(stream), hipSuccess);
  }

  void create(hipDataType typeA, hipDataType typeB, hipDataType typeD) {
    CHECK_HIP(hipStreamCreate(&stream));
    CHECK_LT(hipblasLtCreate(&handle));
    describe(&layoutA, typeA, kM, kK);
    describe(&layoutB, typeB, kK, kN);
    describe(&layoutD, typeD, kM, kN);
    const bool whole = typeA == HIP_R_8I;
    const hipblasComputeType_t compute = whole ? HIPBLAS_COMPUTE_32I : HIPBLAS_COMPUTE_32F;
    CHECK_LT(hipblasLtMatmulDescCreate(&matmul, compute, whole ? HIP_R_32I : HIP_R_32F));
    set(HIPBLASLT_MATMUL_DESC_TRANSA, hipblasOperation_t{HIPBLAS_OP_N});
  }

  void describe(hipblasLtMatrixLayout_t* layout, hipDataType type, int64_t rows, int64_t columns) const {
    const int64_t stride = rows * columns;
    CHECK_LT(hipblasLtMatrixLayoutCreate(layout, type, rows, columns, rows));
    CHECK_LT(hipblasLtMatrixLayoutSetAttribute(*layout, HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch,
                                               sizeof(batch)));
    CHECK_LT(hipblasLtMatrixLayoutSetAttribute(*layout, HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride,
                                               sizeof(stride)));
  }

  template <class Value>
  void set(hipblasLtMatmulDescAttributes_t attribute, Value value) {
    CHECK_LT(
        hipblasLtMatmulDescSetAttribute(matmul, attribute, static_cast<const void*>(&value), sizeof(Value)));
  }

  void run() {
    hipblasLtMatmulPreference_t preference = nullptr;
    CHECK_LT(hipblasLtMatmulPreferenceCreate(&preference));
    CHECK_LT(hipblasLtMatmulPreferenceSetAttribute(preference, HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                   &kWorkspaceBytes, sizeof(kWorkspaceBytes)));
    std::vector<hipblasLtMatmulHeuristicResult_t> results(4);
    int found = 0;
    CHECK_LT(hipblasLtMatmulAlgoGetHeuristic(handle, matmul, layoutA, layoutB, layoutD, layoutD, preference,
                                             4, results.data(), &found));
    CHECK_LT(hipblasLtMatmulPreferenceDestroy(preference));
    void* workspace = nullptr;
    CHECK_HIP(hipMallocAsync(&workspace, results[0].workspaceSize, stream));
    CHECK_LT(hipblasLtMatmul(handle, matmul, &alpha, a.device, layoutA, b.device, layoutB, &beta, c.device,
                             layoutD, d.device, layoutD, &results[0].algo, workspace,
                             results[0].workspaceSize, stream));
    CHECK_HIP(hipFreeAsync(workspace, stream));
    d.download(stream);
  }

  float product(int64_t index) const {
    const int64_t column = index / kM;
    float sum = 0;
    for (int64_t l = 0; l < kK; ++l) sum += a[index % kM + (column / kN * kK + l) * kM] * b[l + column * kK];
    return sum;
  }

  // `exact` gives each element before it is rounded.
  template <class Exact>
  void expect(const Exact& exact) {
    run();
    for (int64_t i = 0; i < kM * kN * batch; ++i)
      ASSERT_EQ(d[i], static_cast<float>(static_cast<D>(exact(i)))) << i;
  }
  void expectPlain() {
    expect([&](int64_t i) { return 2 * product(i) + c[i]; });
  }

  int32_t batch;
  Scalar alpha = 2;
  Scalar beta = 1;
  Buffer<A> a;
  Buffer<B> b;
  Buffer<D> c;
  Buffer<D> d;
  hipStream_t stream = nullptr;
  hipblasLtHandle_t handle = nullptr;
  hipblasLtMatmulDesc_t matmul = nullptr;
  hipblasLtMatrixLayout_t layoutA = nullptr;
  hipblasLtMatrixLayout_t layoutB = nullptr;
  hipblasLtMatrixLayout_t layoutD = nullptr;
};

using HalfGemm = Gemm<hipblasLtHalf, hipblasLtHalf, hipblasLtHalf>;

TEST(Ported, Half) { HalfGemm(HIP_R_16F, HIP_R_16F, HIP_R_16F).expectPlain(); }

TEST(Ported, BatchedBfloat16) {
  static_assert(sizeof(hip_bfloat16) == sizeof(hipblasLtBfloat16));
  Gemm<hipblasLtBfloat16, hipblasLtBfloat16, hipblasLtBfloat16>(HIP_R_16BF, HIP_R_16BF, HIP_R_16BF, 3)
      .expectPlain();
}

TEST(Ported, Integers) {
  Gemm<hipblasLtInt8, hipblasLtInt8, hipblasLtInt32, hipblasLtInt32>(HIP_R_8I, HIP_R_8I, HIP_R_32I)
      .expectPlain();
}

TEST(Ported, Fp8WithScalesAndAmax) {
  Gemm<hipblaslt_f8_fnuz, hipblaslt_bf8_fnuz, hipblaslt_f8_fnuz> gemm(HIP_R_8F_E4M3_FNUZ, HIP_R_8F_E5M2_FNUZ,
                                                                      HIP_R_8F_E4M3_FNUZ);
  const Buffer<float> scale(1);
  Buffer<float> amax(1);
  gemm.set(HIPBLASLT_MATMUL_DESC_A_SCALE_POINTER, scale.device);
  gemm.set(HIPBLASLT_MATMUL_DESC_AMAX_D_POINTER, amax.device);
  float largest = 0;
  gemm.expect([&](int64_t i) {
    const float value = 2 * scale[0] * gemm.product(i) + gemm.c[i];
    largest = std::max(largest, std::abs(value));
    return value;
  });
  amax.download(gemm.stream);
  EXPECT_EQ(amax[0], largest);
}

TEST(Ported, ComputeInputTypes) {
  HalfGemm halves(HIP_R_16F, HIP_R_16F, HIP_R_16F);
  Gemm<hipblaslt_f8_fnuz, hipblasLtHalf, float> mixed(HIP_R_8F_E4M3_FNUZ, HIP_R_16F, HIP_R_32F);
  for (const auto attribute :
       {HIPBLASLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_A_EXT, HIPBLASLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_B_EXT}) {
    halves.set(attribute, HIP_R_16BF);
    mixed.set(attribute, HIP_R_8F_E4M3_FNUZ);
  }
  halves.expectPlain();
  mixed.expectPlain();
}

TEST(Ported, SwishWithAuxAndBias) {
  HalfGemm gemm(HIP_R_16F, HIP_R_16F, HIP_R_16F);
  const Buffer<hipblasLtHalf> bias(kM);
  Buffer<hipblasLtHalf> aux(kM * kN);
  gemm.set(HIPBLASLT_MATMUL_DESC_EPILOGUE, hipblasLtEpilogue_t{HIPBLASLT_EPILOGUE_SWISH_AUX_BIAS_EXT});
  gemm.set(HIPBLASLT_MATMUL_DESC_BIAS_POINTER, bias.device);
  gemm.set(HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, aux.device);
  gemm.set(HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, kM);
  gemm.alpha = 0.125;
  gemm.run();
  aux.download(gemm.stream);
  for (int64_t i = 0; i < kM * kN; ++i) {
    const float t = gemm.product(i) / 8 + gemm.c[i] + bias[i % kM];
    ASSERT_EQ(aux[i], t) << i;
    ASSERT_NEAR(gemm.d[i], t / (1 + std::exp(-t)), std::abs(t) / 1024) << i;
  }
}

TEST(Ported, BiasGradient) {
  HalfGemm gemm(HIP_R_16F, HIP_R_16F, HIP_R_16F);
  Buffer<hipblasLtHalf> gradient(kN);
  gemm.set(HIPBLASLT_MATMUL_DESC_EPILOGUE, HIPBLASLT_EPILOGUE_BGRADB);
  gemm.set(HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, HIP_R_16F);
  gemm.set(HIPBLASLT_MATMUL_DESC_BIAS_POINTER, gradient.device);
  gemm.expectPlain();
  gradient.download(gemm.stream);
  for (int64_t column = 0; column < kN; ++column) {
    float sum = 0;
    for (int64_t l = 0; l < kK; ++l) sum += gemm.b[l + column * kK];
    ASSERT_EQ(gradient[column], sum) << column;
  }
}

TEST(Ported, OcpTypesAndTheNamesOfMxTypes) {
  EXPECT_EQ(hipblaslt_f8(448).data, 0x7E);
  EXPECT_EQ(hipblaslt_bf8(-1.5F).data, 0xBE);
  EXPECT_EQ(hipblasLtHalf{0x3C00}, 1.0F);
  hipblasLtBfloat16 sum = 3;
  EXPECT_EQ((((sum += 5) *= 3) -= 4) /= 8, 2.5F);
  EXPECT_EQ(HIP_R_4F_E2M1_EXT, 33);
}

}  // namespace
