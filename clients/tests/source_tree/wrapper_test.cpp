// gemmlt.hpp, on the host. It shares names with the library's own headers, so this file includes none of
// them.
#include <gtest/gtest.h>
#include <malloc.h>

#include <array>
#include <functional>
#include <gemmlt/gemmlt.hpp>

namespace {

struct Brain {
  uint16_t bits;
};

}  // namespace

template <>
inline constexpr gemmltDataType_t gemmlt::kDataType<Brain> = GEMMLT_R_16BF;

namespace {

using namespace gemmlt;

std::string errorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return gemmltGetStatusName(error.status()) + std::string(": ") + error.what();
  }
  return "(it was accepted)";
}

#define EXPECT_REFUSED(statement, text) \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, text, errorOf([&] { statement; }))

class Wrapper : public testing::Test {
 protected:
  using Four = std::array<float, 4>;
  const Handle handle{GEMMLT_BACKEND_HOST};
  // Row by row, A * B is {7, -3, 16, -9}.
  const float a[6] = {1, 2, 3, 4, 5, 6};
  const float b[6] = {1, -1, 0, -1, 2, 0};
  Four d{};

  Four multiply(const MatmulOptions& options) {
    matmul(handle, {a, rowMajor(2, 3)}, {b, rowMajor(3, 2)}, {d.data(), rowMajor(2, 2)}, options);
    return d;
  }
};

TEST_F(Wrapper, ErrorsCarryTheStatusAndTheSentence) {
  const std::string error = errorOf(
      [&] { matmul(handle, {a, columnMajor(2, 3, 1)}, {b, rowMajor(3, 2)}, {d.data(), columnMajor(2, 2)}); });
  EXPECT_EQ(error, "GEMMLT_STATUS_INVALID_VALUE: " + std::string(gemmltGetLastError()));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "the leading dimension of A is 1", error);
  EXPECT_REFUSED(Handle(static_cast<gemmltBackend_t>(7)), "backend is 7");
  EXPECT_REFUSED(matmul(handle, {a, rowMajor(2, 3)}, {b, rowMajor(2, 2)}, {d.data(), rowMajor(2, 2)}),
                 "B is stored as 2 x 2");
  EXPECT_EQ(d, Four{});
}

TEST_F(Wrapper, AsksForEmulatedF32) {
  EXPECT_EQ(multiply({.emulatedF32 = true}), (Four{7, -3, 16, -9}));
  // A refusal names the compute type.
  const Matrix<void> narrow{{d.data(), GEMMLT_R_16F}, rowMajor(2, 2)};
  EXPECT_REFUSED(matmul(handle, {a, rowMajor(2, 3)}, {b, rowMajor(3, 2)}, narrow, {.emulatedF32 = true}),
                 "with COMPUTE_32F_EMULATED_16BFX9 is not");
}

TEST_F(Wrapper, ObjectsMoveAndAreFreed) {
  static_assert(!std::is_copy_constructible_v<Handle> && std::is_nothrow_move_constructible_v<MatmulDesc>);
  Handle first(GEMMLT_BACKEND_HOST);
  gemmltHandle_t raw = first;
  const Handle second = std::move(first);
  EXPECT_EQ(second, raw);
  EXPECT_EQ(second.backend(), GEMMLT_BACKEND_HOST);

  constexpr size_t kRounds = 1000;
  const size_t before = mallinfo2().uordblks;
  for (size_t round = 0; round < kRounds; ++round) {
    MatrixLayout layout(GEMMLT_R_32F, 1, 1, 1);
    layout = MatrixLayout(GEMMLT_R_32F, 2, 2, 2);
    const std::tuple others{Handle(GEMMLT_BACKEND_HOST),
                            MatmulDesc(GEMMLT_COMPUTE_32F, GEMMLT_R_32F),
                            MatmulPreference(),
                            GroupedDesc(1),
                            MatrixTransformDesc(GEMMLT_R_32F),
                            ConvolutionDesc(GEMMLT_R_16F, 1, 4, 4, 1, 1, 3, 3),
                            Transform3dDesc(GEMMLT_R_64F, 4, 1)};
  }
  // No allocation takes fewer than 32 bytes, so one leak a round would exceed this.
  EXPECT_LT(mallinfo2().uordblks, before + 24 * kRounds);
}

TEST_F(Wrapper, NumbersBecomeTheAttributesType) {
  MatmulDesc desc(GEMMLT_COMPUTE_32F, GEMMLT_R_32F);
  desc.set(GEMMLT_MATMUL_DESC_EPILOGUE_AUX_LD, -3);
  desc.set(GEMMLT_MATMUL_DESC_SM_COUNT_TARGET, size_t{5});
  desc.set(GEMMLT_MATMUL_DESC_FAST_ACCUM, true);
  desc.set(GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG0_EXT, 0.5);
  desc.set(GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG1_EXT, 6);
  desc.set(GEMMLT_MATMUL_DESC_BIAS_POINTER, a);
  EXPECT_EQ(desc.get<int64_t>(GEMMLT_MATMUL_DESC_EPILOGUE_AUX_LD), -3);
  EXPECT_EQ(desc.get<int32_t>(GEMMLT_MATMUL_DESC_SM_COUNT_TARGET), 5);
  EXPECT_EQ(desc.get<int8_t>(GEMMLT_MATMUL_DESC_FAST_ACCUM), 1);
  EXPECT_EQ(desc.get<float>(GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG0_EXT), 0.5F);
  EXPECT_EQ(desc.get<float>(GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG1_EXT), 6.0F);
  EXPECT_EQ(desc.get<const float*>(GEMMLT_MATMUL_DESC_BIAS_POINTER), a);
  desc.set(GEMMLT_MATMUL_DESC_BIAS_POINTER, nullptr);
  EXPECT_EQ(desc.get<const float*>(GEMMLT_MATMUL_DESC_BIAS_POINTER), nullptr);
  EXPECT_EQ(MatmulPreference(SIZE_MAX).get<uint64_t>(GEMMLT_MATMUL_PREF_MAX_WORKSPACE_BYTES), SIZE_MAX);

  ConvolutionDesc convolution(GEMMLT_R_16F, 1, 9, 4, 1, 1, 3, 3);
  convolution.set(GEMMLT_CONVOLUTION_DESC_STRIDE_Y, 2);
  convolution.set(GEMMLT_CONVOLUTION_DESC_EPILOGUE_ACT_ARG1, 6);
  EXPECT_EQ(convolution.get<int64_t>(GEMMLT_CONVOLUTION_DESC_OUTPUT_HEIGHT), 4);
  EXPECT_EQ(convolution.get<float>(GEMMLT_CONVOLUTION_DESC_EPILOGUE_ACT_ARG1), 6.0F);
}

TEST_F(Wrapper, ValuesThatWouldChangeAreRefused) {
  MatmulDesc desc(GEMMLT_COMPUTE_32F, GEMMLT_R_32F);
  EXPECT_REFUSED(desc.set(GEMMLT_MATMUL_DESC_SM_COUNT_TARGET, int64_t{1} << 31), "fits 32 bits");
  EXPECT_REFUSED(desc.set(GEMMLT_MATMUL_DESC_EPILOGUE_AUX_LD, 1.5), "a whole number");
  EXPECT_REFUSED(desc.set(GEMMLT_MATMUL_DESC_SM_COUNT_TARGET, a), "has 4 bytes");
  EXPECT_REFUSED(desc.set(GEMMLT_MATMUL_DESC_TRANSA, 1), "TRANSA is 1");
  EXPECT_REFUSED(desc.get<int32_t>(GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG0_EXT), "which is a float");
  EXPECT_REFUSED(desc.get<int64_t>(GEMMLT_MATMUL_DESC_SM_COUNT_TARGET), "has 4 bytes");
}

TEST_F(Wrapper, ObjectsGoToTheCApi) {
  const MatmulDesc desc(GEMMLT_COMPUTE_32F, GEMMLT_R_32F);
  const MatrixLayout square(GEMMLT_R_32F, 2, 2, 2);
  const auto results = heuristic(handle, desc, square, square, square, square, MatmulPreference(), 1000);
  ASSERT_FALSE(results.empty());
  EXPECT_LT(results.size(), 1000U);
  const float one = 1, zero = 0;
  check(gemmltMatmul(handle, desc, &one, a, square, a, square, &zero, nullptr, square, d.data(), square,
                     &results[0].algo, nullptr, 0, nullptr));
  EXPECT_EQ(d, (Four{7, 10, 15, 22}));
  EXPECT_REFUSED(heuristic(handle, desc, square, square, square, square, MatmulPreference(), -1),
                 "requestedAlgoCount");
}

TEST_F(Wrapper, MultipliesInAnyOrder) {
  EXPECT_EQ(multiply({}), (Four{7, -3, 16, -9}));
  matmul(handle, {a, columnMajor(3, 2).transposed()}, {b, rowMajor(3, 2)}, {d.data(), columnMajor(2, 2)});
  EXPECT_EQ(d, (Four{7, 16, -3, -9}));
  // The first two columns of A, times their transpose.
  matmul(handle, {a, rowMajor(2, 2, 3)}, {a, rowMajor(2, 2, 3).transposed()}, {d.data(), rowMajor(2, 2)});
  EXPECT_EQ(d, (Four{5, 14, 14, 41}));
}

TEST_F(Wrapper, AppliesEachOption) {
  const float bias[] = {10, 1}, two = 2, three = 3, five = 5;
  EXPECT_EQ(multiply({.alpha = 2}), (Four{14, -6, 32, -18}));
  EXPECT_EQ(multiply({.beta = 0.5}), (Four{14, -6, 32, -18}));
  EXPECT_EQ(multiply({.beta = 1, .c = {{a, rowMajor(2, 2)}}}), (Four{8, -1, 19, -5}));
  EXPECT_EQ(multiply({.bias = bias}), (Four{17, 7, 17, -8}));
  EXPECT_EQ(multiply({.bias = bias, .activation = Activation::relu}), (Four{17, 7, 17, 0}));
  EXPECT_NEAR(multiply({.activation = Activation::gelu})[1], -0.0036374, 1e-5);
  EXPECT_NEAR(multiply({.activation = Activation::swish})[1], -0.1422776, 1e-5);
  EXPECT_EQ(multiply({.bias = bias, .scaleA = &two, .scaleB = &three, .scaleD = &five})[0], (42 + 10) * 5);
}

// The weights are 1, -2, 3 and 4, and the token is 1. silu(1) = 0.7310586.
TEST_F(Wrapper, AppliesAGateInEitherLayout) {
  const Brain weights[] = {{0x3F80}, {0xC000}, {0x4040}, {0x4080}};
  const auto firstOf = [&](gemmltGateLayout_t layout) {
    matmul(handle, {weights, rowMajor(4, 1)}, {weights, columnMajor(1, 1)}, {d.data(), columnMajor(2, 1)},
           {.activation = Activation::swiglu, .gateLayout = layout});
    return d[0];
  };
  EXPECT_NEAR(firstOf(GEMMLT_GATE_HALVES), 3 * 0.7310586, 1e-5);
  EXPECT_NEAR(firstOf(GEMMLT_GATE_INTERLEAVED), -2 * 0.7310586, 1e-5);
}

TEST_F(Wrapper, AsksForAUniformSummationOrder) {
  EXPECT_EQ(multiply({.uniformity = GEMMLT_UNIFORM_COLUMNS}), (Four{7, -3, 16, -9}));
  EXPECT_REFUSED(multiply({.uniformity = gemmltUniformity_t{7}}), "UNIFORM_SUMMATION_ORDER_EXT is 7");
  Handle own(GEMMLT_BACKEND_HOST);
  own.setUniformSummationOrder(GEMMLT_UNIFORM_ELEMENTS);
  EXPECT_EQ(own.uniformSummationOrder(), GEMMLT_UNIFORM_ELEMENTS);
}

TEST_F(Wrapper, SharesAnOperandThatHasNoBatch) {
  // Each row of A is a matrix.
  matmul(handle, {a, rowMajor(1, 3).batched(2)}, {b, rowMajor(3, 2)}, {d.data(), rowMajor(1, 2).batched(2)});
  EXPECT_EQ(d, (Four{7, -3, 16, -9}));
  EXPECT_REFUSED(
      matmul(handle, {a, rowMajor(1, 3).batched(2)}, {b, rowMajor(3, 2)}, {d.data(), rowMajor(1, 2)}),
      "the batch count of A is 2");
}

TEST_F(Wrapper, TakesTheSumsTypeFromA) {
  const Shape one = columnMajor(1, 1);
  const double wide = 1 + 0x1p-40;
  double wideResult = 0;
  matmul(handle, {&wide, one}, {&wide, one}, {&wideResult, one}, {.alpha = wide});
  EXPECT_EQ(wideResult, 1 + 3 * 0x1p-40);

  const int8_t small = -100;
  int32_t sum = 0;
  matmul(handle, {&small, one}, {&small, one}, {&sum, one}, {.alpha = 3});
  EXPECT_EQ(sum, 30000);
  EXPECT_REFUSED(matmul(handle, {&small, one}, {&small, one}, {&sum, one}, {.alpha = 0.5}), "alpha is 0.5");

  const Brain three{0x4040};
  matmul(handle, {&three, one}, {{&three.bits, GEMMLT_R_16BF}, one}, {d.data(), one});
  EXPECT_EQ(d[0], 9);
  matmul(handle, {&small, one}, {&small, one}, {d.data(), one}, {.alpha = 0.5});
  EXPECT_EQ(d[0], 5000);
  matmul(handle, {&small, one.transposed()}, {&three, one}, {d.data(), one}, {.alpha = 0.5});
  EXPECT_EQ(d[0], -150);
}

}  // namespace
