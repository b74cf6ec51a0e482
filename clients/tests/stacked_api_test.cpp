// The rules of groups that are cut out of whole tensors, and what groups can scale.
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
    s = {{smallCase(8, 2, 8).problem, 1, 0}, {}, 0};
    setGroups(GEMMLT_GROUPED_DESC_TOKEN_OFFSETS, nullptr);
    setGroups(GEMMLT_GROUPED_DESC_TOKEN_COUNTS, ends.data());
  }

  void prepare(const std::array<int32_t, 3>& values) const {
    const std::vector<float> markers(48, -1);
    queue.upload(ends.bytes(), std::as_bytes(std::span(values)));
    queue.upload(results.bytes(), std::as_bytes(std::span(markers)));
  }
  gemmltStatus_t run(const gemmltMatmulAlgo_t* algo = nullptr) {
    return gemmltGroupedMatmulStacked(caller.get(), groups.get(), s.desc.get(), &s.alpha, weights.data(),
                                      s.a.get(), input, s.b.get(), &s.beta, c, s.c.get(), d, s.d.get(), algo,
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
  set(s, GEMMLT_MATMUL_DESC_TRANSA, GEMMLT_OP_T);  // Tuned kernels gather only in TN.
  for (const int64_t bytes : {Gather::kNearBytes, (int64_t{1} << 32) + kTokenBytes}) {
    const clients::Buffer all = runtime().allocate(bytes);
    const std::vector<Half> values = steps(2, 8);
    queue.upload(all.get(), std::as_bytes(std::span(values).first(8)));
    queue.upload(all.get() + bytes - kTokenBytes, std::as_bytes(std::span(values).last(8)));
    input = all.get();
    const auto last = static_cast<int32_t>(bytes / kTokenBytes - 1);
    const OnDevice<int32_t> indices(queue, {last, 0, last + 1, last, 0, last});
    setGroups(GEMMLT_GROUPED_DESC_TOKEN_INDICES, indices.data());
    set(s.b, GEMMLT_MATRIX_LAYOUT_COLS, uint64_t{1} + last);
    s.groups = groups;
    for (const gemmltMatmulHeuristicResult_t& offer : s.heuristic(caller, 100)) {
      prepare({2, 4, 6});
      clients::check(run(&offer.algo));
      EXPECT_EQ(columns(), (Columns{16, 8, 0, 32, 24, 48})) << bytes << " bytes";
    }
  }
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
  set(s, GEMMLT_MATMUL_DESC_B_SCALE_MODE, GEMMLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
  EXPECT_TRUE(failed(run(), kUnsupported, {"TOKEN_INDICES", "scales other than SCALAR_32F"}));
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
    EXPECT_EQ(statusWith(7, 240), isMx(trial.problem.scaleA) ? 2 : 0) << "k splits a block";
  }
}

}  // namespace
}  // namespace gemmlt::test
