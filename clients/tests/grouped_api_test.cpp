// The rules of a grouped matmul's descriptor, arrays and workspace.
#include <algorithm>
#include <cmath>

#include "clients/tests/cases.hpp"
#include "clients/tests/refusals.hpp"

namespace gemmlt::test {
namespace {

// Three groups of 8 x n x 8, with n of 2, 0 and 1, where A and B are all ones. Each D has room for two
// columns.
class GroupedApi : public testing::Test {
 protected:
  static constexpr size_t kWorkspaceBytes = size_t{1} << 20;

  GroupedApi() {
    gemmltGroupedDesc_t created = nullptr;
    clients::check(gemmltGroupedDescCreate(&created, 3));
    groups = {created, gemmltGroupedDescDestroy};
    setGroups(GEMMLT_GROUPED_DESC_N_ARRAY, n.data());
  }

  template <class T>
  void setGroups(gemmltGroupedDescAttribute_t attribute, T value) {
    clients::check(
        gemmltGroupedDescSetAttribute(groups.get(), attribute, static_cast<const void*>(&value), sizeof(T)));
  }

  gemmltStatus_t runWith(const void* const* inputs, void* const* outputs, size_t workspaceBytes) {
    return gemmltGroupedMatmul(caller.get(), groups.get(), s.desc.get(), &s.alpha, inputs, s.a.get(), inputs,
                               s.b.get(), &s.beta, nullptr, s.c.get(), outputs, s.d.get(), nullptr,
                               workspace.get(), workspaceBytes, queue.stream());
  }
  gemmltStatus_t run(size_t workspaceBytes = kWorkspaceBytes) {
    return runWith(a.data(), d.data(), workspaceBytes);
  }

  gemmltStatus_t runOnDevice(size_t workspaceBytes = kWorkspaceBytes) {
    const OnDevice sizes(queue, n);
    const OnDevice inputs(queue, a);
    const OnDevice outputs(queue, d);
    setGroups(GEMMLT_GROUPED_DESC_ARRAY_LOCATION, GEMMLT_ARRAYS_ON_DEVICE);
    setGroups(GEMMLT_GROUPED_DESC_N_ARRAY, sizes.data());
    setGroups(GEMMLT_GROUPED_DESC_STATUS_POINTER, asksForStatus ? status.data() : nullptr);
    const gemmltStatus_t result = runWith(inputs.data(), outputs.data(), workspaceBytes);
    queue.synchronize();
    return result;
  }

  gemmltStatus_t askHeuristic(gemmltMatmulHeuristicResult_t& result) const {
    int count = 0;
    return gemmltGroupedMatmulAlgoGetHeuristic(handle().get(), groups.get(), s.desc.get(), s.a.get(),
                                               s.b.get(), s.c.get(), s.d.get(), s.preference.get(), 1,
                                               &result, &count);
  }

  // A value for each of the six columns.
  testing::AssertionResult holds(const std::array<float, 6>& columns) const {
    const std::vector<float> values = results.read();
    for (size_t i = 0; i < values.size(); ++i) {
      if (std::isnan(columns.at(i / 8)) ? !std::isnan(values[i]) : values[i] != columns.at(i / 8))
        return testing::AssertionFailure() << "element " << i << " is " << values[i];
    }
    return testing::AssertionSuccess();
  }

  const clients::Queue queue{runtime()};
  const OnDevice<Half> ones{queue, std::vector(72, Half(1))};
  const OnDevice<float> results{queue, std::vector<float>(48, -1)};
  const OnDevice<int32_t> status{queue, {-1}};
  const clients::Buffer workspace = runtime().allocate(kWorkspaceBytes);
  clients::Descriptors s{{smallCase(8, 2, 8).problem, 1, 0}, {}, 0};
  std::shared_ptr<gemmltGroupedDescOpaque> groups;
  clients::Handle caller = handle();
  bool asksForStatus = true;
  std::vector<int64_t> n{2, 0, 1};
  std::vector<const void*> a{ones.data(), nullptr, ones.data()};
  std::vector<void*> d{results.data(), nullptr, results.data() + 32};
};

constexpr std::array<float, 6> kUntouched{-1, -1, -1, -1, -1, -1};
constexpr std::array<float, 6> kProducts{8, 8, -1, -1, 8, -1};

TEST_F(GroupedApi, HostArraysNeedNotOutliveTheCall) {
  ASSERT_EQ(run(), kOk) << gemmltGetLastError();
  std::ranges::fill(n, -1);
  std::ranges::fill(d, nullptr);
  EXPECT_TRUE(holds(kProducts));
}

TEST_F(GroupedApi, HostArraysRunWithNoWorkspace) {
  gemmltMatmulHeuristicResult_t result{};
  ASSERT_EQ(askHeuristic(result), kOk) << gemmltGetLastError();
  EXPECT_EQ(result.workspaceSize, 0U);
  ASSERT_EQ(run(0), kOk) << gemmltGetLastError();
  EXPECT_TRUE(holds(kProducts));
}

TEST_F(GroupedApi, DeviceArraysAreRefusedWithTheBytesThatTheyNeed) {
  if (catalog().target == "host") GTEST_SKIP() << "the host needs no workspace";
  ASSERT_TRUE(failed(runOnDevice(16), kInvalid, {"workspace is 16 bytes", "3 groups"}));
  EXPECT_TRUE(holds(kUntouched));
  const std::string sentence = gemmltGetLastError();
  gemmltMatmulHeuristicResult_t result{};
  EXPECT_TRUE(failed(askHeuristic(result), kUnsupported, {"workspace is 0 bytes"}));
  ASSERT_EQ(runOnDevice(std::stoul(sentence.substr(sentence.rfind(' ')))), kOk) << gemmltGetLastError();
  EXPECT_TRUE(holds(kProducts));
}

TEST_F(GroupedApi, AlphaZeroReadsNoArrayOfAOrB) {
  s.alpha = Scalar::of(0.0F);
  ASSERT_EQ(runWith(nullptr, d.data(), kWorkspaceBytes), kOk) << gemmltGetLastError();
  EXPECT_TRUE(holds({0, 0, -1, -1, 0, -1}));
}

TEST_F(GroupedApi, NoGroupsAreFineAndClearTheStatus) {
  setGroups(GEMMLT_GROUPED_DESC_COUNT, 0);
  EXPECT_EQ(runWith(nullptr, nullptr, 0), kOk) << gemmltGetLastError();
  EXPECT_EQ(runOnDevice(0), kOk) << gemmltGetLastError();
  EXPECT_EQ(status.read().at(0), 0);
  EXPECT_TRUE(holds(kUntouched));
}

TEST_F(GroupedApi, TheDeviceComputesGroupsThatAreLessAlignedThanItWasTold) {
  const OnDevice<int64_t> k(queue, {8, 8, 7});
  setGroups(GEMMLT_GROUPED_DESC_K_ARRAY, k.data());
  a[0] = ones.data() + 1;
  asksForStatus = false;
  for (int call = 0; call < 2; ++call) ASSERT_EQ(runOnDevice(), kOk) << gemmltGetLastError();
  EXPECT_TRUE(holds({8, 8, -1, -1, 7, -1}));
  asksForStatus = true;
  ASSERT_EQ(runOnDevice(), kOk) << gemmltGetLastError();
  EXPECT_EQ(status.read().at(0), 0);
}

TEST_F(GroupedApi, TheDeviceRefusesADThatOverlapsItsGroupsInputs) {
  const OnDevice<float> shared(queue, std::vector<float>(96, 0));
  a[0] = shared.data();
  for (const int offset : {1, 31}) {  // A's 64 halves take the first 32 floats.
    d[0] = shared.data() + offset;
    ASSERT_EQ(runOnDevice(), kOk) << gemmltGetLastError();
    EXPECT_EQ(status.read().at(0), 1) << offset;
  }
  d[0] = shared.data() + 32;
  ASSERT_EQ(runOnDevice(), kOk) << gemmltGetLastError();
  EXPECT_EQ(status.read().at(0), 0);
}

TEST_F(GroupedApi, TheDeviceRefusesADOneElementAfterItsC) {
  s.beta = Scalar::of(1.0F);
  const OnDevice sizes(queue, n);
  const OnDevice inputs(queue, a);
  const OnDevice addends(queue, std::vector<const void*>(d.begin(), d.end()));
  d[0] = results.data() + 1;
  const OnDevice outputs(queue, d);
  setGroups(GEMMLT_GROUPED_DESC_ARRAY_LOCATION, GEMMLT_ARRAYS_ON_DEVICE);
  setGroups(GEMMLT_GROUPED_DESC_N_ARRAY, sizes.data());
  setGroups(GEMMLT_GROUPED_DESC_STATUS_POINTER, status.data());
  ASSERT_EQ(gemmltGroupedMatmul(caller.get(), groups.get(), s.desc.get(), &s.alpha, inputs.data(), s.a.get(),
                                inputs.data(), s.b.get(), &s.beta, addends.data(), s.c.get(), outputs.data(),
                                s.d.get(), nullptr, workspace.get(), kWorkspaceBytes, queue.stream()),
            kOk)
      << gemmltGetLastError();
  queue.synchronize();
  EXPECT_EQ(status.read().at(0), 1);
  EXPECT_TRUE(holds({-1, -1, -1, -1, 7, -1}));
}

// The host knows at once. A GPU's call has returned by then, so the next one says it.
TEST_F(GroupedApi, AnIllegalGroupWithNoStatusPointerGivesNaNAndAnError) {
  const auto isReported = [&](std::string_view group) {
    const gemmltStatus_t first = runOnDevice();
    if (catalog().target == "host") return failed(first, GEMMLT_STATUS_EXECUTION_FAILED, {group});
    EXPECT_EQ(first, kOk) << gemmltGetLastError();
    return failed(runOnDevice(), GEMMLT_STATUS_EXECUTION_FAILED, {"an earlier grouped matmul", group});
  };
  asksForStatus = false;
  n[0] = -1;
  EXPECT_TRUE(isReported("group 0"));
  EXPECT_TRUE(holds({-1, -1, -1, -1, 8, -1}));
  n[0] = 2;
  a[2] = nullptr;
  EXPECT_TRUE(isReported("group 2"));
  EXPECT_TRUE(holds({8, 8, -1, -1, NAN, -1}));
  a[2] = ones.data();
  for (int call = 0; call < 2; ++call) ASSERT_EQ(runOnDevice(), kOk) << gemmltGetLastError();
  EXPECT_TRUE(holds(kProducts));
}

TEST_F(GroupedApi, AnIllegalGroupFailsNoCallOfAnotherHandleOrWithAStatus) {
  const bool isToldAtOnce = catalog().target == "host";
  asksForStatus = false;
  n[0] = -1;
  ASSERT_EQ(runOnDevice(), isToldAtOnce ? GEMMLT_STATUS_EXECUTION_FAILED : kOk);
  n[0] = 2;
  caller = clients::createHandle();
  ASSERT_EQ(runOnDevice(), kOk) << gemmltGetLastError();
  EXPECT_TRUE(holds(kProducts));
  caller = handle();
  asksForStatus = true;
  ASSERT_EQ(runOnDevice(), kOk) << gemmltGetLastError();
  asksForStatus = false;
  EXPECT_EQ(runOnDevice(), isToldAtOnce ? kOk : GEMMLT_STATUS_EXECUTION_FAILED);
}

TEST_F(GroupedApi, TheDeviceRefusesAGroupThatOverwritesItsInputOrOverflows) {
  a[2] = d[2];
  ASSERT_EQ(runOnDevice(), kOk) << gemmltGetLastError();
  EXPECT_EQ(status.read().at(0), 3);
  EXPECT_TRUE(holds({8, 8, -1, -1, -1, -1}));
  const OnDevice<int64_t> ldd(queue, {int64_t{1} << 62, 8, 8});
  setGroups(GEMMLT_GROUPED_DESC_LDD_ARRAY, ldd.data());
  ASSERT_EQ(runOnDevice(), kOk) << gemmltGetLastError();
  EXPECT_EQ(status.read().at(0), 1);
}

// It runs a grouped matmul whose group 1 is illegal, after its handle is gone if `inAGraph`.
void runIllegalGroup(bool inAGraph) {
  Trial trial = packedTrial(kindsOf(Operation::grouped).front(), 16, 16, 16, 2);
  trial.problem.groupsOnDevice = true;
  trial.groups[1].k = -1;
  Lane lane;
  TrialMemory memory(trial, lane);
  clients::MatmulMemory addresses = memory.prepare(size_t{1} << 20);
  addresses.status = nullptr;
  clients::Handle own = clients::createHandle();
  const auto call = [&] {
    if (clients::Descriptors(trial, addresses, 0).matmul(own, addresses, nullptr, lane.queue.stream()) != kOk)
      fmt::print(stderr, "{}\n", gemmltGetLastError());
  };
  if (inAGraph) {
    const clients::Graph replay = lane.queue.capture(call);
    if (catalog().target != "host") own.reset();  // The host replays a graph by calling again.
    replay();
    lane.queue.synchronize();
    return;
  }
  call();
  lane.queue.synchronize();
  own.reset();
  fmt::print(stderr, "destroyed\n");
}

const Scenario kRefusedBeforeDestroy("a refused group before the handle is destroyed",
                                     [] { runIllegalGroup(false); });
const Scenario kRefusedInAGraph("a refused group in a graph that outlives its handle",
                                [] { runIllegalGroup(true); });

TEST_F(GroupedApi, AnIllegalGroupOfTheLastCallIsReportedToo) {
  const std::string said = runChild(kRefusedBeforeDestroy, {}).err;
  EXPECT_TRUE(mentions(said.substr(0, said.find("destroyed")), {"group 1", "breaks a rule"}));
}

TEST_F(GroupedApi, AnIllegalGroupOfAGraphIsReportedAtExit) {
  EXPECT_TRUE(mentions(runChild(kRefusedInAGraph, {}).err, {"group 1", "breaks a rule"}));
}

TEST_F(GroupedApi, AGroupWithNoKNeedsNoScales) {
  const std::array<int64_t, 3> k{8, 8, 0};
  const OnDevice<float> scale(queue, {2});
  const std::array<const void*, 3> firstOnly{scale.data()};
  setGroups(GEMMLT_GROUPED_DESC_K_ARRAY, k.data());
  setGroups(GEMMLT_GROUPED_DESC_B_SCALE_ARRAY, firstOnly.data());
  ASSERT_EQ(run(), kOk) << gemmltGetLastError();
  EXPECT_TRUE(holds({16, 16, -1, -1, 0, -1}));
}

TEST_F(GroupedApi, ABadGroupIsNamedAndNoneRuns) {
  const std::array<int64_t, 3> shortLd{8, 8, 7};
  const std::array<const void*, 3> firstOnly{results.data()};
  for (const size_t bytes : {kWorkspaceBytes, size_t{0}}) {
    d[2] = nullptr;
    EXPECT_TRUE(failed(run(bytes), kInvalid, {"in group 2, D is null"}));
    d[2] = results.data() + 32;
  }
  n[1] = -4;
  EXPECT_TRUE(failed(run(), kInvalid, {"in group 1", "8, -4 and 8"}));
  n[1] = 0;
  setGroups(GEMMLT_GROUPED_DESC_B_SCALE_ARRAY, firstOnly.data());
  EXPECT_TRUE(failed(run(), kInvalid, {"in group 2, B_SCALE_POINTER is null"}));
  set(s, GEMMLT_MATMUL_DESC_EPILOGUE, GEMMLT_EPILOGUE_BIAS);
  EXPECT_TRUE(failed(run(), kInvalid, {"BIAS_POINTER is null"}));
  setGroups(GEMMLT_GROUPED_DESC_LDD_ARRAY, shortLd.data());
  EXPECT_TRUE(failed(run(), kInvalid, {"in group 2", "dimension of D is 7"}));
  EXPECT_TRUE(holds(kUntouched));
}

TEST_F(GroupedApi, BadDescriptorsAreRefused) {
  EXPECT_TRUE(failed(runWith(nullptr, d.data(), 0), kInvalid, {"the array of A is null"}));
  EXPECT_TRUE(failed(runWith(a.data(), nullptr, 0), kInvalid, {"the array of D is null"}));
  EXPECT_TRUE(mentions(refusalOf([&] { setGroups(GEMMLT_GROUPED_DESC_ARRAY_LOCATION, 1); }),
                       {"ARRAY_LOCATION is 1"}));
  for (const int32_t alignment : {1, 12, -16}) {
    setGroups(GEMMLT_GROUPED_DESC_ALIGNMENT, alignment);
    EXPECT_TRUE(failed(runOnDevice(), kInvalid, {fmt::format("ALIGNMENT is {}", alignment)}));
  }
  setGroups(GEMMLT_GROUPED_DESC_COUNT, -1);
  EXPECT_TRUE(failed(run(), kInvalid, {"COUNT is -1"}));
  groups = nullptr;
  EXPECT_TRUE(failed(run(), kInvalid, {"groups is null"}));
  EXPECT_TRUE(holds(kUntouched));
}

TEST_F(GroupedApi, GroupsMayInterleaveButNotOverlap) {
  d[2] = results.data() + 15;
  EXPECT_TRUE(failed(run(), kInvalid, {"D of group 0 is 64 bytes", "overlap D of group 2"}));
  d[2] = workspace.get() + kWorkspaceBytes - 32;
  EXPECT_TRUE(failed(run(), kInvalid, {"D of group 2", "overlap the workspace"}));
  d[2] = results.data() + 40;
  a[2] = results.data() + 4;
  EXPECT_TRUE(failed(run(), kInvalid, {"D of group 0", "overlap A of group 2"}));
  a[2] = workspace.get();
  EXPECT_TRUE(failed(run(), kInvalid, {"the workspace is", "overlap A of group 2"}));
  EXPECT_TRUE(holds(kUntouched));

  a[2] = ones.data();
  d[2] = results.data() + 8;
  set(s.d, GEMMLT_MATRIX_LAYOUT_LD, 16L);
  ASSERT_EQ(run(), kOk) << gemmltGetLastError();
  EXPECT_TRUE(holds({8, 8, 8, -1, -1, -1}));
}

TEST_F(GroupedApi, TheStatusAndTheWorkspaceMayNotOverlapAnArrayOnTheDevice) {
  const OnDevice sizes(queue, n);
  const OnDevice inputs(queue, a);
  const OnDevice outputs(queue, d);
  const auto runWithThese = [&](const std::byte* sizesAt, const std::byte* statusAt) {
    setGroups(GEMMLT_GROUPED_DESC_N_ARRAY, sizesAt);
    setGroups(GEMMLT_GROUPED_DESC_STATUS_POINTER, statusAt);
    return runWith(inputs.data(), outputs.data(), kWorkspaceBytes);
  };
  setGroups(GEMMLT_GROUPED_DESC_ARRAY_LOCATION, GEMMLT_ARRAYS_ON_DEVICE);
  EXPECT_TRUE(failed(runWithThese(sizes.bytes(), sizes.bytes() + 20), kInvalid,
                     {"the status is", "overlap N_ARRAY"}));
  EXPECT_TRUE(
      failed(runWithThese(sizes.bytes(), inputs.bytes() + 8), kInvalid, {"the status is", "array of A"}));
  EXPECT_TRUE(
      failed(runWithThese(sizes.bytes(), workspace.get()), kInvalid, {"the status is", "the workspace"}));
  queue.copy(workspace.get(), sizes.bytes(), n.size() * sizeof(int64_t));
  EXPECT_TRUE(
      failed(runWithThese(workspace.get(), status.bytes()), kInvalid, {"the workspace is", "N_ARRAY"}));
  EXPECT_TRUE(holds(kUntouched));
}

TEST_F(GroupedApi, WhatOnlyOneMatmulHasIsRefusedByName) {
  const std::initializer_list<std::tuple<gemmltMatmulDescAttributes_t, int64_t, const char*>> cases{
      {GEMMLT_MATMUL_DESC_AMAX_D_POINTER, 256, "AMAX_D_POINTER"},
      {GEMMLT_MATMUL_DESC_POINTER_MODE, GEMMLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST,
       "ALPHA_DEVICE_VECTOR"},
      {GEMMLT_MATMUL_DESC_EPILOGUE, GEMMLT_EPILOGUE_GELU_AUX, "EPILOGUE_GELU_AUX"},
      {GEMMLT_MATMUL_DESC_EPILOGUE, GEMMLT_EPILOGUE_BGRADA, "EPILOGUE_BGRADA"}};
  const clients::MatmulCase plain = s.described;
  for (const auto& [attribute, value, name] : cases) {
    s = {plain, {}, 0};
    set(s, attribute, value);
    EXPECT_TRUE(failed(run(), kUnsupported, {"a grouped matmul", name}));
  }
  s = {smallCase(8, 2, 8, 2), {}, 0};
  EXPECT_TRUE(failed(run(), kUnsupported, {"batch count"}));
  for (const auto& layout : {s.a, s.b}) set(layout, GEMMLT_MATRIX_LAYOUT_TYPE, GEMMLT_R_32F);
  EXPECT_TRUE(failed(run(), kUnsupported, {"the types are S", "inputs of at most 16 bits"}));
}

}  // namespace
}  // namespace gemmlt::test
