// The rules of groups that are cut out of whole tensors, and what groups can scale.
#include <cmath>

#include "clients/tests/cases.hpp"
#include "clients/tests/refusals.hpp"
#include "kernels/common/addressing.hpp"

namespace gemmlt::test {
namespace {

// Three experts of 8 x 8 and six tokens. Expert e's weights are all e + 1, and token t's values all t + 1.
// The layouts are packed, and have no batch stride.
class StackedApi : public testing::Test {
 protected:
  static constexpr size_t kWorkspaceBytes = size_t{1} << 20;
  using Columns = std::vector<float>;

  StackedApi() {
    gemmltGroupedDesc_t created = nullptr;
    clients::check(gemmltGroupedDescCreate(&created, 3));
    groups = {created, gemmltGroupedDescDestroy};
    setGroups(GEMMLT_GROUPED_DESC_ARRAY_LOCATION, GEMMLT_ARRAYS_ON_DEVICE);
    setGroups(GEMMLT_GROUPED_DESC_STATUS_POINTER, status.data());
    setGroups(GEMMLT_GROUPED_DESC_TOKEN_OFFSETS, ends.data());
  }

  static std::vector<Half> steps(int count, int run) {
    std::vector<Half> values;
    for (int value = 1; value <= count; ++value)
      values.insert(values.end(), run, Half(static_cast<float>(value)));
    return values;
  }

  template <class T>
  void setGroups(gemmltGroupedDescAttribute_t attribute, T value) {
    clients::check(
        gemmltGroupedDescSetAttribute(groups.get(), attribute, static_cast<const void*>(&value), sizeof(T)));
  }

  void useSlotsOfTwo() {
    s = {{smallCase(8, 2, 8).problem, 1, 0}, {}, kWorkspaceBytes};
    setGroups(GEMMLT_GROUPED_DESC_TOKEN_OFFSETS, nullptr);
    setGroups(GEMMLT_GROUPED_DESC_TOKEN_COUNTS, ends.data());
  }

  void prepare(const std::array<int32_t, 3>& values) const {
    const std::vector<float> markers(48, -1);
    queue.upload(ends.bytes(), std::as_bytes(std::span(values)));
    queue.upload(results.bytes(), std::as_bytes(std::span(markers)));
  }
  gemmltStatus_t run(const gemmltMatmulAlgo_t* algo = nullptr) {
    return gemmltGroupedMatmulStacked(caller.get(), groups.get(), s.desc.get(), &s.alpha, experts, s.a.get(),
                                      input, s.b.get(), &s.beta, c, s.c.get(), d, s.d.get(), algo,
                                      workspace.get(), kWorkspaceBytes, queue.stream());
  }

  // The last element of each column of D.
  Columns columns() const {
    const std::vector<float> values = results.read();
    return {values[7], values[15], values[23], values[31], values[39], values[47]};
  }
  std::pair<int32_t, Columns> outcomeOf(const std::array<int32_t, 3>& values) {
    prepare(values);
    clients::check(run());
    return {status.read().at(0), columns()};
  }
  void expectOfEveryOffer(const std::array<int32_t, 3>& values, const Columns& expected) {
    s.groups = groups;
    const std::vector<gemmltMatmulHeuristicResult_t> offers = s.heuristic(caller, 100);
    EXPECT_FALSE(offers.empty());
    for (const gemmltMatmulHeuristicResult_t& offer : offers) {
      prepare(values);
      clients::check(run(&offer.algo));
      EXPECT_EQ(status.read().at(0), 0);
      EXPECT_EQ(columns(), expected) << "from offer " << &offer - offers.data();
    }
  }
  void gather(const OnDevice<int32_t>& indices, uint64_t tokensOfInput) {
    set(s, GEMMLT_MATMUL_DESC_TRANSA, GEMMLT_OP_T);  // Tuned kernels gather only in TN.
    setGroups(GEMMLT_GROUPED_DESC_TOKEN_INDICES, indices.data());
    set(s.b, GEMMLT_MATRIX_LAYOUT_COLS, tokensOfInput);
  }
  void scaleTokens(gemmltMatmulMatrixScale_t mode, const void* scales) {
    set(s, GEMMLT_MATMUL_DESC_B_SCALE_MODE, mode);
    set(s, GEMMLT_MATMUL_DESC_B_SCALE_POINTER, scales);
  }

  const clients::Queue queue{runtime()};
  const OnDevice<Half> weights{queue, steps(3, 64)};
  const OnDevice<Half> tokens{queue, steps(6, 8)};
  const OnDevice<float> results{queue, std::vector<float>(48, -1)};
  const OnDevice<int32_t> ends{queue, {2, 2, 5}};
  const OnDevice<int32_t> status{queue, {-1}};
  const clients::Buffer workspace = runtime().allocate(kWorkspaceBytes);
  const clients::Handle caller = clients::createHandle();
  clients::Descriptors s{{smallCase(8, 6, 8).problem, 1, 0}, {}, kWorkspaceBytes};
  std::shared_ptr<gemmltGroupedDescOpaque> groups;
  const void* experts = weights.data();
  const void* input = tokens.data();
  const void* c = nullptr;
  void* d = results.data();
  const Columns untouched = Columns(6, -1);
};

TEST_F(StackedApi, OneGraphFollowsOffsetsThatChange) {
  const clients::Graph replay = queue.capture([&] { clients::check(run()); });
  replay();
  EXPECT_EQ(columns(), (Columns{8, 16, 72, 96, 120, -1}));
  prepare({0, 5, 6});
  replay();
  EXPECT_EQ(columns(), (Columns{16, 32, 48, 64, 80, 144}));
  EXPECT_EQ(status.read().at(0), 0);
}

TEST_F(StackedApi, CountsFillTheStartOfEachSlot) {
  useSlotsOfTwo();
  EXPECT_EQ(outcomeOf({1, 0, 2}), std::pair(0, Columns{8, -1, -1, -1, 120, 144}));
  EXPECT_EQ(outcomeOf({1, 3, 2}), std::pair(2, Columns{8, -1, -1, -1, 120, 144}));
  EXPECT_EQ(outcomeOf({-1, 1, 0}), std::pair(1, Columns{-1, -1, 48, -1, -1, -1}));
}

TEST_F(StackedApi, OffsetsOutsideTheTokensAreRefusedOnTheDevice) {
  EXPECT_EQ(outcomeOf({1, 2, 7}), std::pair(3, Columns{8, 32, -1, -1, -1, -1}));
  EXPECT_EQ(outcomeOf({INT32_MIN, 2, 3}), std::pair(1, Columns{-1, -1, 72, -1, -1, -1}));
  const auto [said, written] = outcomeOf({3, 1, 4});
  EXPECT_LT(said, 0) << "the first and the last group share tokens";
  EXPECT_EQ(written, untouched);
}

TEST_F(StackedApi, AnIndexOutsideTheInputStandsForZeros) {
  const OnDevice<int32_t> indices(queue, {3, 4, -1, 0, 3, INT32_MAX});
  setGroups(GEMMLT_GROUPED_DESC_TOKEN_INDICES, indices.data());
  set(s.b, GEMMLT_MATRIX_LAYOUT_COLS, uint64_t{4});
  EXPECT_EQ(outcomeOf({2, 4, 6}), std::pair(0, Columns{32, 0, 0, 16, 96, 0}));
}

// The last token of the longer input is where a 32-bit offset would wrap round to the first.
TEST_F(StackedApi, EveryOfferGathersBothEndsOfALongInput) {
  constexpr int64_t kTokenBytes = 8 * sizeof(Half);
  for (const int64_t bytes : {Gather::kNearBytes, (int64_t{1} << 32) + kTokenBytes}) {
    const clients::Buffer all = runtime().allocate(bytes);
    const std::vector<Half> values = steps(2, 8);
    queue.upload(all.get(), std::as_bytes(std::span(values).first(8)));
    queue.upload(all.get() + bytes - kTokenBytes, std::as_bytes(std::span(values).last(8)));
    input = all.get();
    const auto last = static_cast<int32_t>(bytes / kTokenBytes - 1);
    const OnDevice<int32_t> indices(queue, {last, 0, last + 1, last, 0, last});
    gather(indices, uint64_t{1} + last);
    SCOPED_TRACE(fmt::format("{} bytes", bytes));
    expectOfEveryOffer({2, 4, 6}, {16, 8, 0, 32, 24, 48});
  }
}

// No index picks token 0. Its scale is NaN, as are the words on both sides of the input's four.
TEST_F(StackedApi, GatheredTokensKeepTheirScales) {
  const OnDevice<int32_t> indices(queue, {3, 4, -1, 1, 2, INT32_MAX});
  const OnDevice<float> scales(queue, {NAN, NAN, 5, 7, 0.25, NAN, NAN});
  const auto expectFrom = [&](uint64_t tokensOfInput, const std::array<int32_t, 3>& values,
                              const Columns& expected) {
    gather(indices, tokensOfInput);
    scaleTokens(GEMMLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F, scales.data() + 1);
    expectOfEveryOffer(values, expected);
  };
  expectFrom(4, {2, 4, 6}, {8, 0, 0, 160, 504, 0});
  expectFrom(0, {2, 4, 6}, Columns(6, 0));
  useSlotsOfTwo();
  expectFrom(4, {1, 2, 2}, {8, -1, 0, 160, 504, 0});
}

TEST_F(StackedApi, OnlyTheScalesOfTheInputsTokensCountAsAnOverlap) {
  const OnDevice<int32_t> indices(queue, {1, 0, 1, 0, 1, 2});
  const OnDevice<float> both(queue, std::vector<float>(56, 1));
  const auto runWith = [&](uint64_t tokensOfInput, int firstScale, int firstOfD) {
    gather(indices, tokensOfInput);
    scaleTokens(GEMMLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F, both.data() + firstScale);
    d = both.data() + firstOfD;
    prepare({2, 4, 6});
    return run();
  };
  ASSERT_EQ(runWith(2, 0, 2), kOk) << gemmltGetLastError();
  EXPECT_EQ(status.read().at(0), 0);
  EXPECT_EQ(both.read().at(2), 16);
  ASSERT_EQ(runWith(0, 9, 2), kOk) << gemmltGetLastError();
  EXPECT_EQ(status.read().at(0), 0);
  EXPECT_EQ(both.read().at(2), 0);

  useSlotsOfTwo();
  EXPECT_TRUE(failed(runWith(6, 0, 5), kInvalid, {"overlap the scale of B"}));
}

// The weights and the tokens are FP8 ones, with two blocks of K. Expert e's scales are e + 1.
class GatheredBlockScales : public StackedApi {
 protected:
  static constexpr int64_t kDepth = 256;
  static constexpr int64_t kMostTokens = 1025;

  void SetUp() override {
    const std::vector<Kind> kinds = kindsOf(Operation::grouped);
    const auto kind = std::ranges::find_if(kinds, [](const Kind& k) {
      return k.scaling == Scaling::f32Per128 && k.types.a == k.types.b && k.types.output == DataType::f32;
    });
    if (kind == kinds.end()) GTEST_SKIP() << "The target has no FP8.";
    s = {{clients::packedProblem(kind->types, kLayouts[2], 8, 6, kDepth), 1, 0}, {}, kWorkspaceBytes};
    std::vector<std::byte> values(kDepth * kMostTokens);
    clients::storeElement(values.data(), kind->types.a, 0, 1);
    ones.emplace(queue, std::vector(values.size(), values.front()));
    experts = input = ones->data();
    set(s, GEMMLT_MATMUL_DESC_A_SCALE_MODE, GEMMLT_MATMUL_MATRIX_SCALE_BLK128x128_32F);
    set(s, GEMMLT_MATMUL_DESC_A_SCALE_POINTER, scalesOfExperts.data());
  }

  void setStrides(int64_t line, int64_t block) {
    set(s, GEMMLT_MATMUL_DESC_B_SCALE_LINE_STRIDE, line);
    set(s, GEMMLT_MATMUL_DESC_B_SCALE_BLOCK_STRIDE, block);
  }

  std::optional<OnDevice<std::byte>> ones;
  const OnDevice<float> scalesOfExperts{queue, {1, 1, NAN, NAN, 2, 2, NAN, NAN, 3, 3, NAN, NAN}};
};

// The last token of the longest input is where a 32-bit offset would wrap round to the first, whose scales
// are NaN.
TEST_F(GatheredBlockScales, AreFoundByTheIndexUnderAnyStrides) {
  struct Input {
    int32_t tokens;
    int64_t line;
    int64_t block;
  };
  for (const auto [count, line, block] : {Input{3, 0, 0}, Input{9, 0, 0}, Input{3, 5, 0}, Input{3, 0, 4},
                                          Input{256, 1 << 20, 0}, Input{kMostTokens, 1 << 20, 0}}) {
    SCOPED_TRACE(fmt::format("{} tokens, with strides of {} and {}", count, line, block));
    const int64_t toNextToken = std::max<int64_t>(line, 1);
    const int64_t toNextBlock = line != 0 ? 1 : block != 0 ? block : count;
    const clients::Buffer scales =
        runtime().allocate(((count - 1) * toNextToken + toNextBlock + 1) * sizeof(float));
    const auto put = [&](int64_t token, std::array<float, 2> values) {
      for (const int64_t nth : {0, 1}) {
        queue.upload(scales.get() + (token * toNextToken + nth * toNextBlock) * sizeof(float),
                     std::as_bytes(std::span(values).subspan(nth, 1)));
      }
    };
    put(0, {NAN, NAN});
    put(1, {1, 2});
    put(count - 1, {4, 16});
    const OnDevice<int32_t> indices(queue, {count - 1, count, -1, 1, 1, count - 1});
    gather(indices, count);
    scaleTokens(GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F, scales.get());
    setStrides(line, block);
    expectOfEveryOffer({2, 4, 6}, {128 * 20, 0, 0, 2 * 128 * 3, 3 * 128 * 3, 3 * 128 * 20});
  }
}

TEST_F(GatheredBlockScales, AreNotReadOfAnInputWithNoTokens) {
  const OnDevice<int32_t> indices(queue, {0, 1, -1, 0, 2, 0});
  gather(indices, 0);
  scaleTokens(GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F, scalesOfExperts.data() + 2);
  expectOfEveryOffer({2, 4, 6}, Columns(6, 0));
}

TEST_F(GatheredBlockScales, ThatBreakARuleAreRefused) {
  const OnDevice<int32_t> indices(queue, std::vector<int32_t>(6));
  const OnDevice<float> both(queue, std::vector<float>(65, 1));
  gather(indices, 9);
  scaleTokens(GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F, both.data());
  setStrides(0, 8);
  EXPECT_TRUE(failed(run(), kInvalid, {"B_SCALE_BLOCK_STRIDE is 8", "9 scales along the lines"}));
  setStrides(0, 0);
  d = both.data() + 17;
  EXPECT_TRUE(failed(run(), kInvalid, {"overlap the scale of B"}));

  setGroups(GEMMLT_GROUPED_DESC_TOKEN_OFFSETS, nullptr);
  setGroups(GEMMLT_GROUPED_DESC_TOKEN_COUNTS, ends.data());
  scaleTokens(GEMMLT_MATMUL_MATRIX_SCALE_BLK128x128_32F, both.data());
  EXPECT_TRUE(failed(run(), kUnsupported, {"TOKEN_INDICES", "BLK128x128_32F", "in B"}));
  for (const auto& layout : {s.a, s.b}) set(layout, GEMMLT_MATRIX_LAYOUT_TYPE, GEMMLT_R_8F_E4M3);
  for (const auto mode : {GEMMLT_MATMUL_DESC_A_SCALE_MODE, GEMMLT_MATMUL_DESC_B_SCALE_MODE})
    set(s, mode, GEMMLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0);
  EXPECT_TRUE(failed(run(), kUnsupported, {"TOKEN_INDICES", "MX scales in B"}));
}

TEST_F(StackedApi, WholeTensorsMayNotOverlap) {
  d = weights.data() + 190;
  EXPECT_TRUE(failed(run(), kInvalid, {"D is 192 bytes", "overlap A"}));
  d = results.data();
  const auto refuses = [&](gemmltGroupedDescAttribute_t attribute, const void* good, const char* name) {
    setGroups(attribute, results.data() + 47);
    EXPECT_TRUE(failed(run(), kInvalid, {"D is", name}));
    setGroups(attribute, good);
  };
  refuses(GEMMLT_GROUPED_DESC_TOKEN_OFFSETS, ends.data(), "TOKEN_OFFSETS");
  refuses(GEMMLT_GROUPED_DESC_TOKEN_INDICES, nullptr, "TOKEN_INDICES");
  refuses(GEMMLT_GROUPED_DESC_STATUS_POINTER, status.data(), "the status");
  EXPECT_EQ(columns(), untouched);

  // Only the last group's value lies in D.
  const OnDevice<float> both(queue, std::vector<float>(50, 1));
  d = both.data() + 2;
  set(s, GEMMLT_MATMUL_DESC_A_SCALE_POINTER, both.data());
  EXPECT_TRUE(failed(run(), kInvalid, {"overlap the scale of A"}));
  set(s, GEMMLT_MATMUL_DESC_A_SCALE_POINTER, nullptr);
  set(s, GEMMLT_MATMUL_DESC_D_SCALE_POINTER, both.data());
  EXPECT_EQ(run(), kOk) << gemmltGetLastError();
  queue.synchronize();
  setGroups(GEMMLT_GROUPED_DESC_D_SCALE_STRIDE, int64_t{1});
  EXPECT_TRUE(failed(run(), kInvalid, {"overlap the scale of D"}));

  useSlotsOfTwo();
  set(s.d, GEMMLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t{8});
  EXPECT_TRUE(failed(run(), kInvalid, {"batch stride of D is 8", "overlap"}));
}

TEST_F(StackedApi, BadDescriptorsAreRefused) {
  const auto refuses = [&](gemmltGroupedDescAttribute_t attribute, auto bad, decltype(bad) good,
                           gemmltStatus_t expected, std::string_view words) {
    setGroups(attribute, bad);
    EXPECT_TRUE(failed(run(), expected, {words}));
    setGroups(attribute, good);
  };
  refuses(GEMMLT_GROUPED_DESC_TOKEN_COUNTS, ends.data(), nullptr, kInvalid, "both set");
  refuses(GEMMLT_GROUPED_DESC_N_ARRAY, ends.data(), nullptr, kInvalid, "none of M_ARRAY");
  refuses(GEMMLT_GROUPED_DESC_TOKEN_OFFSETS, ends.bytes() + 2, ends.bytes(), kInvalid, "aligned");
  refuses(GEMMLT_GROUPED_DESC_TOKEN_OFFSETS, static_cast<int32_t*>(nullptr), ends.data(), kInvalid,
          "are for gemmltGroupedMatmul");
  refuses(GEMMLT_GROUPED_DESC_TYPICAL_TOKENS, -1, 0, kInvalid, "TYPICAL_TOKENS is -1");
  refuses(GEMMLT_GROUPED_DESC_D_SCALE_STRIDE, int64_t{2}, 0, kInvalid, "D_SCALE_STRIDE is 2");
  refuses(GEMMLT_GROUPED_DESC_ARRAY_LOCATION, GEMMLT_ARRAYS_ON_HOST, GEMMLT_ARRAYS_ON_DEVICE, kUnsupported,
          "must be on the device");
  EXPECT_TRUE(failed(gemmltGroupedMatmul(caller.get(), groups.get(), s.desc.get(), &s.alpha, nullptr,
                                         s.a.get(), nullptr, s.b.get(), &s.beta, nullptr, s.c.get(), nullptr,
                                         s.d.get(), nullptr, nullptr, 0, queue.stream()),
                     kInvalid, {"are for gemmltGroupedMatmulStacked"}));

  set(s.b, GEMMLT_MATRIX_LAYOUT_BATCH_COUNT, 3);
  EXPECT_TRUE(failed(run(), kInvalid, {"batch count of B is 3", "must be 1"}));
  set(s.b, GEMMLT_MATRIX_LAYOUT_BATCH_COUNT, 1);

  setGroups(GEMMLT_GROUPED_DESC_TOKEN_INDICES, ends.data());
  refuses(GEMMLT_GROUPED_DESC_TOKEN_OFFSETS, static_cast<int32_t*>(nullptr), ends.data(), kInvalid,
          "TOKEN_INDICES is set, but needs");
  set(s, GEMMLT_MATMUL_DESC_TRANSB, GEMMLT_OP_T);
  EXPECT_TRUE(failed(run(), kUnsupported, {"TOKEN_INDICES", "contiguous"}));
  EXPECT_EQ(columns(), untouched);
}

TEST_F(StackedApi, OffsetsTakeNoScalesForBlocksOfTokens) {
  for (const auto& layout : {s.a, s.b}) set(layout, GEMMLT_MATRIX_LAYOUT_TYPE, GEMMLT_R_8F_E4M3);
  for (const auto mode : {GEMMLT_MATMUL_DESC_A_SCALE_MODE, GEMMLT_MATMUL_DESC_B_SCALE_MODE})
    set(s, mode, GEMMLT_MATMUL_MATRIX_SCALE_BLK128x128_32F);
  EXPECT_TRUE(failed(run(), kUnsupported, {"TOKEN_OFFSETS", "blocks of tokens"}));
}

TEST_F(StackedApi, AWideCIsNeverD) {
  for (const auto& layout : {s.a, s.b, s.d}) set(layout, GEMMLT_MATRIX_LAYOUT_TYPE, GEMMLT_R_8F_E4M3);
  s.beta = Scalar::of(1.0F);
  c = d;
  EXPECT_TRUE(failed(run(), kInvalid, {"one buffer", "R_32F and R_8F_E4M3"}));
  c = results.data();
  d = results.data() + 47;  // Only as f32 does C reach that far.
  EXPECT_TRUE(failed(run(), kInvalid, {"overlap C"}));
  set(s.c, GEMMLT_MATRIX_LAYOUT_TYPE, GEMMLT_R_8F_E5M2);
  EXPECT_TRUE(failed(run(), kInvalid, {"type of C is R_8F_E5M2", "or be R_32F"}));
}

// The reference knows an illegal group only by a bad size, so these are checked by their status.
TEST(GroupedScales, ThatBreakARuleAreRefusedOnTheDevice) {
  clients::Random random = randomOfTest();
  for (const Kind& kind :
       cover(kindsOf(Operation::grouped), random, [](const Kind& k) { return k.scaling; })) {
    Trial trial = packedTrial(kind, 32, 16, 256, 3);
    trial.problem.groupsOnDevice = true;
    if (trial.problem.scaleA == Scale::none) trial.problem.scaleA = Scale::vector;
    Lane lane;
    TrialMemory memory(trial, lane);
    const clients::MatmulMemory addresses = memory.prepare(size_t{1} << 20);
    const clients::Descriptors descriptors(trial, addresses, 0);
    const std::vector<int64_t> good = tableOf(trial, addresses);
    // The table has arrays of three: k is the third, D the eleventh and A's scales the thirteenth.
    const auto statusWith = [&](size_t place, int64_t value) {
      std::vector<int64_t> table = good;
      table[place] = value;
      lane.queue.upload(addresses.table, std::as_bytes(std::span(table)));
      clients::check(descriptors.matmul(handle(), addresses, nullptr, lane.queue.stream()));
      int32_t status = 0;
      lane.queue.download(std::as_writable_bytes(std::span(&status, 1)), addresses.status);
      return status;
    };
    EXPECT_EQ(statusWith(37, 0), 2) << "null scales";
    EXPECT_EQ(statusWith(37, good[30] - 4), -2) << "the second word of the scales is in another group's D";
    EXPECT_EQ(statusWith(7, 240), clients::multipleOfK(trial.problem) == 1 ? 0 : 2) << "k splits a block";
  }
}

}  // namespace
}  // namespace gemmlt::test
