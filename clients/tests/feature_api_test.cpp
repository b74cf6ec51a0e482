// The rules of scales, epilogues, orders and narrow types, and the list of all solutions.
#include <set>

#include "clients/tests/cases.hpp"
#include "clients/tests/refusals.hpp"

namespace gemmlt::test {
namespace {

using S = clients::Descriptors;
constexpr auto kType = GEMMLT_MATRIX_LAYOUT_TYPE;
constexpr auto kOrder = GEMMLT_MATRIX_LAYOUT_ORDER;
constexpr auto kLd = GEMMLT_MATRIX_LAYOUT_LD;
constexpr auto kEpilogue = GEMMLT_MATMUL_DESC_EPILOGUE;
constexpr auto kMx = GEMMLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0;

void setInputs(S& s, gemmltDataType_t type, gemmltMatmulMatrixScale_t mode) {
  for (const auto& layout : {s.a, s.b}) set(layout, kType, type);
  set(s, GEMMLT_MATMUL_DESC_A_SCALE_MODE, mode);
  set(s, GEMMLT_MATMUL_DESC_B_SCALE_MODE, mode);
}

TEST(BadInput, ScaleModes) {
  constexpr auto k128 = GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F;
  expectRefusal(kUnsupported, {"A_SCALE_MODE is", "VEC16_UE4M3"},
                [](Call&, S& s) { setInputs(s, GEMMLT_R_4F_E2M1, GEMMLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3); });
  expectRefusal(kUnsupported, {"VEC32_UE8M0", "must be on both"},
                [](Call&, S& s) { set(s, GEMMLT_MATMUL_DESC_B_SCALE_MODE, kMx); });
  expectRefusal(kUnsupported, {"A is R_16F", "FP8 times FP8"},
                [](Call&, S& s) { setInputs(s, GEMMLT_R_16F, k128); });
  expectRefusal(kUnsupported, {"R_8F_E4M3_FNUZ", "for OCP"},
                [](Call&, S& s) { setInputs(s, GEMMLT_R_8F_E4M3_FNUZ, kMx); });
  expectRefusal(kUnsupported, {"R_6F_E2M3", "need MX scales"},
                [](Call&, S& s) { setInputs(s, GEMMLT_R_6F_E2M3, k128); });
  expectRefusal(kUnsupported, {"need a D of"}, [](Call&, S& s) {
    setInputs(s, GEMMLT_R_8F_E4M3, kMx);
    for (const auto& layout : {s.c, s.d}) set(layout, kType, GEMMLT_R_8F_E4M3);
  });
  expectRefusal(kUnsupported, {"BGRADA", "block scales"}, [](Call&, S& s) {
    setInputs(s, GEMMLT_R_8F_E4M3, k128);
    set(s, kEpilogue, GEMMLT_EPILOGUE_BGRADA);
  });
  expectRefusal(kUnsupported, {"COMPUTE_INPUT_TYPE_B_EXT is R_8I", "a float"},
                [](Call&, S& s) { set(s, GEMMLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_B_EXT, GEMMLT_R_8I); });
  expectRefusal(kInvalid, {"BETA_BATCH_STRIDE is 2", "0 or 1"},
                [](Call&, S& s) { set(s, GEMMLT_MATMUL_DESC_BETA_BATCH_STRIDE, int64_t{2}); });
  expectRefusal(kUnsupported, {"ALPHA_BATCH_STRIDE", "needs POINTER_MODE_DEVICE"},
                [](Call&, S& s) { set(s, GEMMLT_MATMUL_DESC_ALPHA_BATCH_STRIDE, int64_t{1}); });
}

TEST(BadInput, ScaleStrides) {
  const auto refused = [](gemmltStatus_t status, gemmltMatmulMatrixScale_t mode, int64_t line, int64_t block,
                          std::string_view words) {
    expectRefusal(status, {"A_SCALE_LINE_STRIDE is", words}, [&](Call&, S& s) {
      setInputs(s, GEMMLT_R_8F_E4M3, mode);
      set(s, GEMMLT_MATMUL_DESC_A_SCALE_LINE_STRIDE, line);
      set(s, GEMMLT_MATMUL_DESC_A_SCALE_BLOCK_STRIDE, block);
    });
  };
  constexpr auto k128 = GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F;
  refused(kUnsupported, GEMMLT_MATMUL_MATRIX_SCALE_SCALAR_32F, 4, 0, "only VEC128_32F");
  refused(kInvalid, k128, 4, 1000, "must be 0 or 1");
  refused(kInvalid, k128, -4, 0, "must be 0 or 1");
  refused(kInvalid, k128, 0, 2, "along the lines");
  refused(kUnsupported, k128, 1 << 21, 0, "limited to 2^20");
}

TEST(BadInput, WhatSplitsAnMxBlockOrAByte) {
  const auto refused = [](gemmltDataType_t type, int64_t k, int64_t ld, int64_t stride,
                          std::initializer_list<std::string_view> words) {
    clients::MatmulCase matmul = smallCase(8, 8, k, 2);
    matmul.problem.layout.a = Transpose::yes;
    matmul.problem.a = {ld, stride};
    Call call(matmul);
    setInputs(call.descriptors, type, kMx);
    return call.isRefused(kInvalid, words);
  };
  EXPECT_TRUE(refused(GEMMLT_R_8F_E5M2, 48, 48, 384, {"k is 48", "splits a block"}));
  EXPECT_TRUE(refused(GEMMLT_R_4F_E2M1, 32, 33, 384, {"A has ld 33", "splits a byte", "multiples of 2"}));
  EXPECT_TRUE(refused(GEMMLT_R_6F_E3M2, 32, 34, 384, {"A has ld 34", "multiples of 4"}));
  EXPECT_TRUE(refused(GEMMLT_R_6F_E3M2, 32, 36, 386, {"batch stride 386", "splits a byte"}));
}

TEST(BadInput, WhatNeedsFloatSums) {
  const std::initializer_list<std::tuple<gemmltMatmulDescAttributes_t, int64_t, const char*>> cases{
      {GEMMLT_MATMUL_DESC_A_SCALE_POINTER, 256, "A_SCALE_POINTER"},
      {GEMMLT_MATMUL_DESC_B_SCALE_POINTER, 256, "B_SCALE_POINTER"},
      {GEMMLT_MATMUL_DESC_C_SCALE_POINTER, 256, "C_SCALE_POINTER"},
      {GEMMLT_MATMUL_DESC_D_SCALE_POINTER, 256, "D_SCALE_POINTER"},
      {GEMMLT_MATMUL_DESC_AMAX_D_POINTER, 256, "AMAX_D_POINTER"},
      {kEpilogue, GEMMLT_EPILOGUE_RELU_AUX, "EPILOGUE_RELU_AUX"},
      {kEpilogue, GEMMLT_EPILOGUE_BGRADB, "EPILOGUE_BGRADB"},
      {kEpilogue, GEMMLT_EPILOGUE_SWISH_BIAS_EXT, "EPILOGUE_SWISH_BIAS_EXT"}};
  for (const auto& [attribute, value, name] : cases) {
    Call call({clients::packedProblem({DataType::i8, DataType::i8, DataType::i32, Math::i32}, {}, 8, 8, 8)});
    set(call, attribute, value);
    EXPECT_TRUE(call.isRefused(kUnsupported, {name, "needs f32 accumulation", "COMPUTE_32I"}));
    EXPECT_TRUE(mentions(refusalOf([&] { call.offers(); }), {name}));
  }
}

TEST(BadInput, PointersOfScalesAndScalars) {
  expectRefusal(kInvalid, {"B_SCALE_POINTER is null"}, [](Call&, S& s) {
    set(s, GEMMLT_MATMUL_DESC_B_SCALE_MODE, GEMMLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
  });
  for (const auto attribute : {GEMMLT_MATMUL_DESC_A_SCALE_POINTER, GEMMLT_MATMUL_DESC_C_SCALE_POINTER,
                               GEMMLT_MATMUL_DESC_D_SCALE_POINTER, GEMMLT_MATMUL_DESC_AMAX_D_POINTER}) {
    expectRefusal(kInvalid, {"_POINTER is 0x", "4-byte"},
                  [&](Call& call, S& s) { set(s, attribute, call.memory.c + 2); });
  }
  expectRefusal(kUnsupported, {"scaleType is R_16F", "POINTER_MODE_DEVICE"}, [](Call& call, S& s) {
    setComputeTypes(call, GEMMLT_COMPUTE_16F, GEMMLT_R_16F);
    set(s, GEMMLT_MATMUL_DESC_POINTER_MODE, GEMMLT_POINTER_MODE_DEVICE);
  });
  expectRefusal(kInvalid, {"alpha is null"}, [](Call&, S& s) {
    s.described.problem.scalars = Scalars::device;
    set(s, GEMMLT_MATMUL_DESC_POINTER_MODE, GEMMLT_POINTER_MODE_DEVICE);
  });
}

TEST(BadInput, AuxAndGradients) {
  const auto withAux = [](gemmltStatus_t status, std::initializer_list<std::string_view> words,
                          gemmltMatmulDescAttributes_t attribute, int64_t value) {
    expectRefusal(status, words, [&](Call& call, S& s) {
      set(s, kEpilogue, GEMMLT_EPILOGUE_GELU_AUX);
      set(s, GEMMLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, call.memory.d);
      set(s, attribute, value);
    });
  };
  withAux(kInvalid, {"D is", "overlap aux"}, GEMMLT_MATMUL_DESC_EPILOGUE_AUX_LD, 64);
  expectRefusal(kInvalid, {"aux is", "overlap B"}, [](Call& call, S& s) {
    set(s, kEpilogue, GEMMLT_EPILOGUE_RELU_AUX);
    set(s, GEMMLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, call.memory.b);
  });
  withAux(kInvalid, {"EPILOGUE_AUX_POINTER is null"}, GEMMLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, 0);
  withAux(kInvalid, {"dimension of aux is 63"}, GEMMLT_MATMUL_DESC_EPILOGUE_AUX_LD, 63);
  withAux(kInvalid, {"aux is", "overflows"}, GEMMLT_MATMUL_DESC_EPILOGUE_AUX_LD, int64_t{1} << 60);
  withAux(kInvalid, {"stride of aux is 64", "overlap"}, GEMMLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE, 64);
  withAux(kUnsupported, {"AUX_DATA_TYPE is R_8I"}, GEMMLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, GEMMLT_R_8I);
  withAux(kUnsupported, {"batch count is 2", "DGELU_BGRAD"}, kEpilogue, GEMMLT_EPILOGUE_DGELU_BGRAD);
  expectRefusal(kUnsupported, {"AUX_SCALE_POINTER", "DGELU reads"}, [](Call& call, S& s) {
    set(s, kEpilogue, GEMMLT_EPILOGUE_DGELU);
    set(s, GEMMLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER, call.memory.c);
  });
  expectRefusal(kUnsupported, {"BIAS_DATA_TYPE is R_8F_E4M3"}, [](Call&, S& s) {
    setInputs(s, GEMMLT_R_8F_E4M3, GEMMLT_MATMUL_MATRIX_SCALE_SCALAR_32F);
    set(s, kEpilogue, GEMMLT_EPILOGUE_BIAS);
    set(s, GEMMLT_MATMUL_DESC_BIAS_DATA_TYPE, GEMMLT_R_8F_E4M3);
  });

  Call single(smallCase(8, 8, 8));
  set(single, kEpilogue, GEMMLT_EPILOGUE_BGRADB);
  EXPECT_TRUE(single.isRefused(kInvalid, {"BIAS_POINTER is null"}));
  set(single, kEpilogue, GEMMLT_EPILOGUE_DGELU_BGRAD);
  for (const auto& layout : {single.descriptors.c, single.descriptors.d})
    set(layout, kOrder, GEMMLT_ORDER_ROW);
  EXPECT_TRUE(single.isRefused(kUnsupported, {"ORDER_ROW", "DGELU_BGRAD needs ORDER_COL"}));
}

TEST(BadInput, OrdersAndBatchModes) {
  expectRefusal(kInvalid, {"dimension of B is 32", "48 columns"},
                [](Call&, S& s) { set(s.b, kOrder, GEMMLT_ORDER_ROW); });
  expectRefusal(kUnsupported, {"C is ORDER_ROW", "D is ORDER_COL"},
                [](Call&, S& s) { set(s.c, kOrder, GEMMLT_ORDER_ROW); });
  expectRefusal(kUnsupported, {"ORDER_COL16_4R16", "R_16F is swizzled as ORDER_COL16_4R8"},
                [](Call&, S& s) { set(s.a, kOrder, GEMMLT_ORDER_COL16_4R16); });
  expectRefusal(kUnsupported, {"transposes are NN", "needs TN"},
                [](Call&, S& s) { set(s.a, kOrder, GEMMLT_ORDER_COL16_4R8); });
  expectRefusal(kUnsupported, {"both must be ORDER_COL or ORDER_ROW"}, [](Call&, S& s) {
    for (const auto& layout : {s.c, s.d}) set(layout, kOrder, GEMMLT_ORDER_COL16_4R4);
  });
  expectRefusal(kInvalid, {"batch mode of A is BATCH_MODE_POINTER_ARRAY"}, [](Call&, S& s) {
    set(s.a, GEMMLT_MATRIX_LAYOUT_BATCH_MODE, GEMMLT_BATCH_MODE_POINTER_ARRAY);
  });
  expectRefusal(kInvalid, {"A is 0x", "8-byte"}, [](Call& call, S& s) {
    for (const auto& layout : {s.a, s.b, s.c, s.d})
      set(layout, GEMMLT_MATRIX_LAYOUT_BATCH_MODE, GEMMLT_BATCH_MODE_POINTER_ARRAY);
    call.memory.a += 4;
  });
  // The matmul that runs has the caller's B as its A.
  expectRefusal(kInvalid, {"B is null"}, [](Call& call, S& s) {
    for (const auto& layout : {s.c, s.d}) {
      set(layout, kOrder, GEMMLT_ORDER_ROW);
      set(layout, kLd, 48L);
    }
    call.memory.b = nullptr;
  });
}

// The bias gradient and then amax, for an f32 matmul in which A, B and C all hold 1 to 6.
std::vector<float> sideOutputs(gemmltEpilogue_t epilogue, int64_t m, int64_t n, int64_t k, double alpha) {
  const TypeSet types{DataType::f32, DataType::f32, DataType::f32, Math::f32};
  const clients::Queue queue(runtime());
  const OnDevice<float> input(queue, {1, 2, 3, 4, 5, 6});
  const OnDevice<float> d(queue, std::vector<float>(6));
  const OnDevice<float> outputs(queue, {-1, -1, -1});
  clients::MatmulMemory memory;
  memory.c = input.bytes();
  memory.d = d.bytes();
  if (k != 0) (epilogue == GEMMLT_EPILOGUE_BGRADB ? memory.b : memory.a) = input.bytes();
  const S s({clients::packedProblem(types, {}, m, n, k), alpha, 2}, memory, 0);
  set(s, kEpilogue, epilogue);
  set(s, GEMMLT_MATMUL_DESC_BIAS_POINTER, outputs.data());
  set(s, GEMMLT_MATMUL_DESC_AMAX_D_POINTER, outputs.data() + 2);
  clients::check(s.matmul(handle(), memory, nullptr, queue.stream()));
  return outputs.read();
}

TEST(Api, GradientsAndAmaxAreWrittenWithoutAProductOrAD) {
  using Floats = std::vector<float>;
  EXPECT_EQ(sideOutputs(GEMMLT_EPILOGUE_BGRADA, 2, 2, 3, 0), (Floats{9, 12, 8}));
  EXPECT_EQ(sideOutputs(GEMMLT_EPILOGUE_BGRADB, 2, 2, 3, 0), (Floats{6, 15, 8}));
  EXPECT_EQ(sideOutputs(GEMMLT_EPILOGUE_BGRADA, 2, 3, 0, 1), (Floats{0, 0, 12}));
  EXPECT_EQ(sideOutputs(GEMMLT_EPILOGUE_BGRADA, 2, 0, 3, 1), (Floats{9, 12, 0}));
  EXPECT_EQ(sideOutputs(GEMMLT_EPILOGUE_BGRADB, 0, 2, 3, 1), (Floats{6, 15, 0}));
  EXPECT_EQ(sideOutputs(GEMMLT_EPILOGUE_BGRADA, 0, 2, 3, 1), (Floats{-1, -1, 0}));
  EXPECT_EQ(sideOutputs(GEMMLT_EPILOGUE_DGELU_BGRAD, 2, 0, 3, 1), (Floats{0, 0, 0}));
}

TEST(Api, ABiasOfUnsetTypeHasThatOfDUnlessBothInputsAreFp8) {
  const auto isFp8 = [](DataType type) { return isNarrowFloat(type) && bitsOf(type) == 8; };
  for (const Kind& kind : kindsOf(Operation::matmul)) {
    const auto [a, b, output, math] = kind.types;
    if (kind.layout != kLayouts[2] || math != Math::f32) continue;
    SCOPED_TRACE(nameOf(kind.types));
    Trial trial = packedTrial(kind, 8, 4, 32);
    trial.problem.bias = Bias::perRow;
    trial.problem.biasType = isFp8(output) ? DataType::f16 : output;
    if (isFp8(a) && isFp8(b) && output == DataType::f32) trial.problem.biasType = DataType::bf16;
    if (isFp8(output) && a != b) {
      trial.problem.wideC = true;
      trial.problem.wideCType = trial.problem.biasType = DataType::bf16;
    }
    Lane lane;
    TrialMemory memory(trial, lane);
    const clients::MatmulMemory addresses = memory.prepare(0);
    const S s(trial, addresses, 0);
    set(s, GEMMLT_MATMUL_DESC_BIAS_DATA_TYPE, GEMMLT_DATATYPE_INVALID);
    ASSERT_EQ(s.matmul(handle(), addresses, nullptr, lane.queue.stream()), kOk) << gemmltGetLastError();
    EXPECT_NO_THROW(memory.check(false));
  }
}

TEST(Api, ListsEverySolutionOfAKind) {
  std::vector<gemmltMatmulHeuristicResult_t> all;
  int count = -1;
  const auto list = [&](gemmltGemmType_t kind, gemmltDataType_t input, int capacity) {
    return gemmltMatmulAlgoGetAll(handle().get(), kind, GEMMLT_OP_N, GEMMLT_OP_N, input, input, GEMMLT_R_32F,
                                  GEMMLT_R_32F, GEMMLT_COMPUTE_32F, capacity, all.data(), &count);
  };
  EXPECT_TRUE(failed(list(GEMMLT_GEMM, GEMMLT_R_16F, 1), kInvalid, {"results is null"}));
  EXPECT_TRUE(failed(list(GEMMLT_GEMM, GEMMLT_R_16F, -1), kInvalid, {"capacity is -1"}));
  EXPECT_TRUE(failed(list(gemmltGemmType_t(0), GEMMLT_R_16F, 0), kInvalid, {"gemmType is 0"}));
  EXPECT_TRUE(failed(list(GEMMLT_GEMM, GEMMLT_C_32F, 0), kUnsupported, {"A of C_32F"}));
  EXPECT_TRUE(
      failed(list(GEMMLT_GROUPED_GEMM, GEMMLT_R_32F, 0), kUnsupported, {"grouped matmuls of the types S"}));
  ASSERT_EQ(list(GEMMLT_GEMM, GEMMLT_R_16F, 0), kOk);
  all.resize(count + 1);
  ASSERT_EQ(list(GEMMLT_GEMM, GEMMLT_R_16F, count + 1), kOk);
  EXPECT_EQ(clients::attributeOf(all.back().algo, GEMMLT_ALGO_SOLUTION_INDEX), 0);
  all.pop_back();

  Call call(smallCase(16, 8, 64));
  std::set<std::string> names;
  for (const auto& result : all) {
    EXPECT_TRUE(mentions(*names.insert(call.nameOf(result.algo)).first, {"_HSS_NN_"}));
  }
  EXPECT_EQ(names.size(), all.size());
  for (const auto& offer : call.offers()) EXPECT_TRUE(names.contains(call.nameOf(offer.algo)));
  const std::string first = call.nameOf(call.offers().at(0).algo);
  for (const auto& result : all) {
    if (call.nameOf(result.algo) != first) continue;
    EXPECT_TRUE(call.runsCorrectly(&result.algo));
  }
}

}  // namespace
}  // namespace gemmlt::test
