// Narrow weights as a caller lays them out, byte by byte, and what the API refuses of them.
#include "clients/tests/cases.hpp"
#include "clients/tests/refusals.hpp"

namespace gemmlt::test {
namespace {

using enum DataType;
using Bytes = std::vector<uint8_t>;
using Floats = std::vector<float>;
using S = clients::Descriptors;

constexpr Layout kTn = kLayouts[2];
constexpr auto kModeOfA = GEMMLT_MATMUL_DESC_A_SCALE_MODE;
constexpr auto kModeOfB = GEMMLT_MATMUL_DESC_B_SCALE_MODE;
constexpr auto kOrder = GEMMLT_MATRIX_LAYOUT_ORDER;

bool isInCatalog(const TypeSet& types) {
  return std::ranges::count(catalog().solutions, types, &Solution::types) != 0;
}

// Little-endian.
template <class Word>
void put(Bytes& bytes, size_t at, const std::vector<Word>& words) {
  bytes.resize(std::max(bytes.size(), at + words.size() * sizeof(Word)), 0xFF);
  std::memcpy(&bytes[at], words.data(), words.size() * sizeof(Word));
}

struct Layer {
  DataType a;
  DataType b;
  Scale scale;
  int mode;  // The API's number for it.
  int64_t m;
  int64_t k;
  Bytes weights;
  Bytes scales = {};
  int32_t encoding = 0;
  int64_t batch = 1;
  bool shuffled = false;
};

// Each token picks the weights at one depth. The library and the suite's reference must both give the stated
// values, and a target without the types must say so.
void expectWeightsAt(const Layer& layer, const std::vector<int64_t>& depths, const Floats& stated) {
  SCOPED_TRACE(fmt::format("mode {}, encoding {}", layer.mode, layer.encoding));
  clients::MatmulCase matmul{clients::packedProblem({layer.a, layer.b, f32, Math::f32}, kTn, layer.m,
                                                    std::ssize(depths), layer.k, layer.batch)};
  matmul.problem.scaleA = layer.scale;
  matmul.problem.unsignedA = layer.encoding == 1;
  matmul.problem.shuffledA = layer.shuffled;
  matmul.problem.b.batch = 0;
  ASSERT_EQ(matmul.storage(Part::scaleA).bytes(), layer.scales.size());
  std::vector<std::byte> picks(matmul.b().bytes());
  for (int64_t token = 0; token < std::ssize(depths); ++token)
    clients::storeElement(picks.data(), layer.b, matmul.b().offset(depths[token], token, 0), 1);

  const clients::Reference reference(matmul, {.a = std::as_bytes(std::span(layer.weights)),
                                              .b = picks,
                                              .scaleA = std::as_bytes(std::span(layer.scales))});
  EXPECT_EQ(reference.check({.d = std::as_bytes(std::span(stated)).data()}, clients::Accuracy::exact)
                .mismatch.value_or(""),
            "");

  const clients::Queue queue(runtime());
  const OnDevice<uint8_t> a(queue, layer.weights);
  const OnDevice<uint8_t> scales(queue, layer.scales.empty() ? Bytes(1) : layer.scales);
  const OnDevice<std::byte> b(queue, picks);
  const OnDevice<float> d(queue, Floats(stated.size(), NAN));
  const clients::MatmulMemory memory{
      {.a = a.bytes(), .b = b.bytes(), .d = d.bytes(), .scaleA = scales.bytes()}};
  const S descriptors(matmul, memory, 0);
  set(descriptors, kModeOfA, layer.mode);
  set(descriptors, static_cast<gemmltMatmulDescAttributes_t>(107), layer.encoding);
  const gemmltStatus_t status = descriptors.matmul(handle(), memory, nullptr, queue.stream());
  if (layer.shuffled && !catalog().readsShuffled()) {
    EXPECT_TRUE(failed(status, kUnsupported, {catalog().target, "keep the weights in ORDER_COL"}));
  } else if (isInCatalog(matmul.problem.types)) {
    ASSERT_EQ(status, kOk) << gemmltGetLastError();
    EXPECT_EQ(d.read(), stated);
  } else {
    EXPECT_TRUE(failed(status, kUnsupported, {catalog().target}));
  }
}

// The lines are 1, -8, 7 and -1, 3, 2, each with a nibble of padding. 3 * 129 / 128 is a tie.
TEST(WeightBytes, HaveTheEvenElementInTheLowNibble) {
  Layer layer{i4, bf16, Scale::bf16Per128, 1008, 2, 3, {0x81, 0xF7, 0x3F, 0x72}, {0x00, 0x3F, 0x81, 0x3F}};
  expectWeightsAt(layer, {0, 1, 2}, {0.5, -1.0078125, -4, 3.03125, 3.5, 2.015625});
  // Now they are -7, 0, -1 and 7, -5, -6.
  layer.encoding = 1;
  expectWeightsAt(layer, {0, 1, 2}, {-3.5, 7.0625, 0, -5.03125, -0.5, -6.0625});
  expectWeightsAt({i4, f16, Scale::none, 0, 2, 3, layer.weights, {}, 1}, {0, 1, 2}, {-7, 7, 0, -5, -1, -6});
}

// Nine lines of two groups, all of the code 10, in a batch of two.
TEST(WeightBytes, HaveZeroPointsAndTheNextMatrixsScalesOnMultiplesOf256) {
  constexpr uint16_t kOne = 0x3C00;
  Layer layer{i4, f16, Scale::f16Per32Zp, 1015, 9, 33, Bytes(size_t{2} * 9 * 17, 0xAA), {}, 1, 2};
  put(layer.scales, 0, std::vector(18, kOne));
  put<uint16_t>(layer.scales, 4, {0x3800});   // Line 1 has 0.5 in its first group,
  put<uint16_t>(layer.scales, 34, {0x4000});  // and line 8 has 2 in its second.
  put<uint32_t>(layer.scales, 256, {0x76543210, 0xFEDCBA98, 0xFFFFFFF3, 0xFFFFFFFC});
  put(layer.scales, 512, std::vector<uint16_t>(18, 0x4400));
  put(layer.scales, 768, std::vector<uint32_t>(4, 0x99999999));
  Floats stated{10, 4.5, 8, 7, 6, 5, 4, 3, 7, 2, 1, 0, -1, -2, -3, -4, -5, -4};
  stated.resize(36, 4);
  expectWeightsAt(layer, {0, 32}, stated);
  // The code is now -6, and only zero points below 8 keep their values.
  layer.encoding = 0;
  std::ranges::copy(Floats{-6, -3.5, -8, -9, -10, -11, -12, -13, -9}, stated.begin());
  expectWeightsAt(layer, {0, 32}, stated);
}

// The groups of a line of ones have the scales 1, 2, 3 and so on, and the zero point 3.
TEST(WeightBytes, HaveTheGroupTypeAndZeroPointsOfTheirModesNumber) {
  for (int row = 0; row < 12; ++row) {
    const DataType type = row < 6 ? bf16 : f16;
    const int64_t groups = 1 + (4 >> row % 3);
    const bool zeroPoints = row % 6 >= 3;
    const auto scale = static_cast<Scale>(static_cast<int>(Scale::bf16Per32) + row);
    Layer layer{i4, type, scale, 1006 + row, 1, 129, Bytes(65, 0x11), Bytes(2 * groups)};
    for (int64_t group = 0; group < groups; ++group)
      clients::storeElement(reinterpret_cast<std::byte*>(layer.scales.data()), type, group, group + 1);
    if (zeroPoints) put(layer.scales, 256, std::vector<uint32_t>(groups, 3));
    const float difference = zeroPoints ? -2 : 1;
    expectWeightsAt(layer, {31, 127, 128}, {difference, difference * (groups - 1), difference * groups});
  }
}

// The codes 1, 2, 5 and 15 are 0.5, 1, 3 and -6.
TEST(WeightBytes, OfFp4HaveAByteOfScaleForEachBlock) {
  Bytes weights(32);
  weights[0] = 0x21;
  weights[8] = weights[16] = 0xF5;
  // The scales are 1.5, and 2 with a sign bit that does not count.
  expectWeightsAt({e2m1, bf16, Scale::ue4m3Per16, 1, 1, 18, weights, {0x3C, 0xC0}}, {0, 1, 16, 17},
                  {0.75, 1.5, 6, -12});
  expectWeightsAt({e2m1, f16, Scale::mx, 2, 1, 64, weights, {126, 129}}, {1, 17, 32}, {0.5, -3, 12});
}

// In the second run, row r has the code r, and from row 16 on, 31 - r.
TEST(WeightBytes, InTheShuffledOrderHaveRowsThatAreEightApartTogether) {
  const std::vector<int64_t> depths{1, 33, 38, 43, 49, 54, 58, 60};
  Layer layer{i4, f16, Scale::none, 0, 1, 64, Bytes(16), {}, 0, 1, true};
  put<uint16_t>(layer.weights, 16, {0x7F80, 0x6E91, 0x5DA2, 0x4CB3, 0x3BC4, 0x2AD5, 0x19E6, 0x08F7});
  expectWeightsAt(layer, depths, {0, 1, 6, -5, -2, -7, 5, 3});
  layer = {e2m1, bf16, Scale::mx, 2, 1, 64, Bytes(16), {127, 128}, 0, 1, true};
  put<uint16_t>(layer.weights, 16, {0x7607, 0x564E, 0x3695, 0x16DC, 0x7323, 0x536A, 0x33B1, 0x13F8});
  expectWeightsAt(layer, depths, {0, 1, 8, -3, -8, -1, 6, 3});
}

clients::MatmulCase caseOf(DataType a, DataType b, DataType d, Scale scale = Scale::none, int64_t k = 64,
                           Layout layout = kTn) {
  clients::MatmulCase matmul{clients::packedProblem({a, b, d, Math::f32}, layout, 16, 16, k)};
  matmul.problem.scaleA = scale;
  return matmul;
}

testing::AssertionResult isRefused(
    const clients::MatmulCase& matmul, gemmltStatus_t status, std::initializer_list<std::string_view> words,
    const std::function<void(S&)>& damage = [](S&) {}) {
  Call call(matmul);
  damage(call.descriptors);
  return call.isRefused(status, words);
}

TEST(WeightBytes, HaveTheirOwnTypeOrTheTokensAsComputeInputType) {
  const clients::MatmulCase matmul = caseOf(i4, f16, f16);
  Call call(matmul);
  for (const gemmltDataType_t type : {GEMMLT_R_4I, GEMMLT_R_16F}) {
    set(call.descriptors, GEMMLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_A_EXT, type);
    EXPECT_TRUE(isInCatalog(matmul.problem.types) ? call.runsCorrectly()
                                                  : call.isRefused(kUnsupported, {catalog().target}));
  }
}

TEST(BadWeights, Types) {
  constexpr std::string_view kNoSuchTypes = "not a supported combination of types";
  EXPECT_TRUE(isRefused(caseOf(i4, bf16, f16), kUnsupported, {kNoSuchTypes, "nearest is R_4I, R_16BF and"}));
  EXPECT_TRUE(isRefused(caseOf(bf16, i4, bf16), kUnsupported, {"B of R_4I", kNoSuchTypes}));
  EXPECT_TRUE(isRefused(caseOf(i4, i8, f32), kUnsupported, {"A of R_4I, B of R_8I", kNoSuchTypes}));
  EXPECT_TRUE(isRefused(caseOf(e5m2, bf16, bf16), kUnsupported, {"R_8F_E5M2", kNoSuchTypes}));
  Call call(caseOf(i4, f16, f16));
  const int32_t encoding = 2;
  EXPECT_TRUE(
      failed(gemmltMatmulDescSetAttribute(call.descriptors.desc.get(), GEMMLT_MATMUL_DESC_A_INT4_ENCODING_EXT,
                                          &encoding, sizeof encoding),
             kInvalid, {"A_INT4_ENCODING_EXT", "2"}));
}

TEST(BadWeights, Layouts) {
  for (const DataType weights : {i4, i8, e4m3}) {
    for (const Layout layout : {kLayouts[0], kLayouts[1], kLayouts[3]}) {
      EXPECT_TRUE(isRefused(caseOf(weights, bf16, bf16, Scale::none, 64, layout), kUnsupported,
                            {fmt::format("transposes are {}", nameOf(layout)), "need TN"}));
    }
    EXPECT_TRUE(
        isRefused(caseOf(weights, bf16, bf16), kUnsupported, {"D has ORDER_ROW", "ORDER_COL"}, [](S& s) {
          for (const auto& layout : {s.c, s.d}) set(layout, kOrder, GEMMLT_ORDER_ROW);
        }));
  }
  EXPECT_TRUE(isRefused(caseOf(i4, f16, f16), kInvalid, {"65", "R_4I"},
                        [](S& s) { set(s.a, GEMMLT_MATRIX_LAYOUT_LD, int64_t{65}); }));
  EXPECT_TRUE(isRefused(caseOf(i4, f16, f16), kUnsupported, {"COL16_4R16", "R_4I"},
                        [](S& s) { set(s.a, kOrder, GEMMLT_ORDER_COL16_4R16); }));
  EXPECT_TRUE(isRefused(caseOf(e2m1, f16, f16, Scale::mx, 48), kInvalid, {"k is 48", "multiple of 32"}));
}

TEST(BadWeights, InTheShuffledOrder) {
  const auto shuffleA = [](S& s) { set(s.a, kOrder, GEMMLT_ORDER_COL_SHUFFLE32); };
  const auto shuffleB = [](S& s) { set(s.b, kOrder, GEMMLT_ORDER_COL_SHUFFLE32); };
  EXPECT_TRUE(isRefused(caseOf(i4, f16, f16, Scale::none, 48), kInvalid,
                        {"A has 48 rows", "ORDER_COL_SHUFFLE32 needs a multiple of 32"}, shuffleA));
  EXPECT_TRUE(
      isRefused(caseOf(i8, f16, f16), kUnsupported, {"order of A", "only for R_4I and", "R_8I"}, shuffleA));
  EXPECT_TRUE(isRefused(caseOf(i4, f16, f16), kUnsupported, {"order of B", "only for R_4I and"}, shuffleB));
  EXPECT_TRUE(isRefused(caseOf(i4, f16, f16), kUnsupported, {"order of D", "only for R_4I and"},
                        [](S& s) { set(s.d, kOrder, GEMMLT_ORDER_COL_SHUFFLE32); }));
  clients::MatmulCase untransposed{
      clients::packedProblem({i4, f16, f16, Math::f32}, kLayouts[0], 32, 16, 32)};
  EXPECT_TRUE(isRefused(untransposed, kUnsupported, {"transposes are NN", "need TN"}, shuffleA));

  clients::MatmulCase mx = caseOf(e2m1, e2m1, f16, Scale::mx);
  mx.problem.scaleB = Scale::mx;
  EXPECT_TRUE(isRefused(mx, kUnsupported, {"order of A", "by a B of R_16F or R_16BF"}, shuffleA));
  EXPECT_TRUE(isRefused(mx, kUnsupported, {"order of B", "only for an A of 4 bits"}, shuffleB));
}

TEST(ShuffledWeights, AreOfferedAnAlgoOnlyWhereAKernelReadsThem) {
  clients::MatmulCase matmul = caseOf(i4, f16, f16);
  matmul.problem.shuffledA = true;
  Call call(matmul);
  const S& s = call.descriptors;
  gemmltMatmulHeuristicResult_t result{};
  int count = 0;
  const gemmltStatus_t status =
      gemmltMatmulAlgoGetHeuristic(handle().get(), s.desc.get(), s.a.get(), s.b.get(), s.c.get(), s.d.get(),
                                   s.preference.get(), 1, &result, &count);
  if (catalog().readsShuffled()) {
    EXPECT_EQ(status, kOk) << gemmltGetLastError();
    EXPECT_TRUE(call.runsCorrectly());
  } else {
    EXPECT_TRUE(failed(status, kUnsupported, {"ORDER_COL_SHUFFLE32", "keep the weights in ORDER_COL"}));
    EXPECT_TRUE(call.isRefused(kUnsupported, {catalog().target, "keep the weights in ORDER_COL"}));
  }
}

TEST(ShuffledWeights, NeedWholeRunsInEveryGroup) {
  clients::MatmulCase matmul = caseOf(i4, f16, f16);
  matmul.setGroups(
      {clients::GroupShape::packed(kTn, 16, 16, 48), clients::GroupShape::packed(kTn, 16, 16, 16)});
  EXPECT_TRUE(isRefused(matmul, kInvalid, {"in group 0, A has 48 rows", "multiple of 32"},
                        [](S& s) { set(s.a, kOrder, GEMMLT_ORDER_COL_SHUFFLE32); }));
  if (!catalog().readsShuffled()) return;

  // On the device, the status names the group, and the others run.
  Trial trial = packedTrial({matmul.problem.types, kTn, Scaling::none, Operation::grouped}, 16, 16, 64, 3,
                            WeightOrder::shuffled);
  trial.problem.groupsOnDevice = true;
  trial.groups[1].k = 48;
  expectCorrect({trial}, 1);
}

TEST(BadWeights, Scales) {
  const auto takesOnly = [](DataType a, DataType b, Scale scale, std::string_view given,
                            std::string_view modes) {
    EXPECT_TRUE(
        isRefused(caseOf(a, b, f32, scale), kUnsupported, {"A_SCALE_MODE is", given, "take only", modes}));
  };
  takesOnly(i4, f16, Scale::bf16Per128, "VEC128_16BF_EXT", "VEC*_16F_EXT, VEC*_16F_ZP_EXT");
  takesOnly(i4, bf16, Scale::f16Per32Zp, "VEC32_16F_ZP_EXT", "VEC*_16BF_EXT, VEC*_16BF_ZP_EXT");
  takesOnly(i4, bf16, Scale::mx, "VEC32_UE8M0", "VEC*_16BF_EXT");
  takesOnly(e2m1, bf16, Scale::none, "SCALAR_32F", "VEC32_UE8M0 and VEC16_UE4M3");
  takesOnly(e2m1, bf16, Scale::mxSwizzled, "BLK32_UE8M0_32_8_EXT", "VEC32_UE8M0 and VEC16_UE4M3");
  takesOnly(i8, f16, Scale::f16Per64, "VEC64_16F_EXT", "SCALAR_32F and OUTER_VEC_32F");
  takesOnly(e4m3, bf16, Scale::block128, "BLK128x128_32F", "SCALAR_32F and OUTER_VEC_32F");

  const clients::MatmulCase grouped = caseOf(i4, f16, f16, Scale::f16Per32);
  const auto scaleB = [](S& s) { set(s, kModeOfB, GEMMLT_MATMUL_MATRIX_SCALE_VEC32_16F_EXT); };
  EXPECT_TRUE(
      isRefused(grouped, kUnsupported, {"B_SCALE_MODE is", "activations of R_16F take only"}, scaleB));
  EXPECT_TRUE(
      isRefused(caseOf(f16, f16, f16), kUnsupported, {"B_SCALE_MODE is", "only for an A of 4 bits"}, scaleB));
  EXPECT_TRUE(isRefused(caseOf(i8, i8, f16, Scale::f16Per32), kUnsupported,
                        {"A_SCALE_MODE is", "only for an A of 4 bits"}));
  EXPECT_TRUE(isRefused(grouped, kUnsupported, {"A_SCALE_LINE_STRIDE is 4", "take strides"},
                        [](S& s) { set(s, GEMMLT_MATMUL_DESC_A_SCALE_LINE_STRIDE, int64_t{4}); }));
  if (!isInCatalog(grouped.problem.types)) return;
  EXPECT_TRUE(isRefused(grouped, kInvalid, {"A_SCALE_POINTER is null"}));
  Call call(grouped);
  set(call, GEMMLT_MATMUL_DESC_A_SCALE_POINTER, call.memory.b + 1);
  EXPECT_TRUE(call.isRefused(kInvalid, {"A_SCALE_POINTER", "align"}));
}

TEST(BadWeights, GradientsOfFourBitOperands) {
  for (const auto& [type, scale] :
       {std::pair(i4, Scale::none), {i4, Scale::f16Per64}, {e2m1, Scale::ue4m3Per16}}) {
    for (const Bias gradient : {Bias::gradientOfA, Bias::gradientOfB}) {
      clients::MatmulCase matmul = caseOf(type, f16, f16, scale);
      matmul.problem.bias = gradient;
      EXPECT_TRUE(isRefused(matmul, kUnsupported, {"BGRAD", "block scales or R_4I"}));
    }
  }
}

TEST(ScaledIntegerSums, TakeEitherComputeTypeWithScalarsOfF32) {
  clients::MatmulCase matmul = caseOf(i8, i8, bf16, Scale::none, 64, kLayouts[0]);
  matmul.alpha = 0.5;
  Call call(matmul);
  setComputeTypes(call, GEMMLT_COMPUTE_32I, GEMMLT_R_32I);
  EXPECT_TRUE(call.isRefused(kUnsupported, {"scaleType is R_32I", "alpha and beta as R_32F"}));
  for (const auto compute : {GEMMLT_COMPUTE_32I, GEMMLT_COMPUTE_32F}) {
    setComputeTypes(call, compute, GEMMLT_R_32F);
    EXPECT_TRUE(isInCatalog(matmul.problem.types) ? call.runsCorrectly()
                                                  : call.isRefused(kUnsupported, {catalog().target}));
  }
}

TEST(ScaledIntegerSums, EndWhereTheLargestWouldOverflow) {
  constexpr int64_t kLongest = (1 << 17) - 1;
  const auto ofDepth = [](int64_t k) { return packedTrial({i8, i8, f32, Math::f32}, kTn, 1, 1, k); };
  EXPECT_TRUE(isRefused(ofDepth(kLongest + 1), kUnsupported, {"k is 131072", "at most 131071"}));
  Trial longest = ofDepth(kLongest);
  if (!isInCatalog(longest.problem.types)) return;
  longest.beta = 0;
  longest.edit = [](Part, const clients::Storage& storage, std::byte* bytes) {
    std::fill_n(bytes, storage.bytes(), std::byte{0x80});
  };
  expectCorrect({longest}, 1);
}

const Scenario kLongestTypicalGroup("longest typical group", [] {
  clients::MatmulCase matmul = caseOf(i8, i8, f32);
  matmul.problem.groupsOnDevice = true;
  matmul.setGroups(
      {clients::GroupShape::packed(kTn, 16, 16, 16), clients::GroupShape::packed(kTn, 16, 16, 32)});
  Call call(matmul);
  for (const auto& layout : {call.descriptors.a, call.descriptors.b}) {
    set(layout, GEMMLT_MATRIX_LAYOUT_ROWS, uint64_t{kMaxIntegerDepth});
    set(layout, GEMMLT_MATRIX_LAYOUT_LD, kMaxIntegerDepth + 1);
  }
  const clients::Queue queue(runtime());
  const OnDevice emptyGroups(queue, std::vector<int64_t>(64));
  call.memory.table = emptyGroups.bytes();
  clients::check(call.run());
});

// Its k is rounded to the groups' alignment.
TEST(ScaledIntegerSums, LogATypicalGroupThatIsWithinTheLimit) {
  if (!isInCatalog(caseOf(i8, i8, f32).problem.types)) return;
  EXPECT_TRUE(mentions(runChild(kLongestTypicalGroup, {"GEMMLT_LOG_MASK=32"}).err, {"-k 131056 "}));
}

}  // namespace
}  // namespace gemmlt::test
