// Which target and which rates an NVIDIA card gets, on the stub libcuda. It runs with the catalog of sm_89.
#include "clients/tests/api_support.hpp"
#include "clients/tests/stub_driver.hpp"
#include "library/backend/backend.hpp"

namespace gemmlt::test {
namespace {

const Scenario kCreate("create on a stub card", [] {
  gemmltHandle_t created = nullptr;
  const gemmltStatus_t status = gemmltCreate(&created);
  fmt::print("{}: {}\n", gemmltGetStatusName(status), created == nullptr ? gemmltGetLastError() : "a handle");
  if (created != nullptr) gemmltDestroy(created);
});

const Scenario kMultiply("multiply on a stub card", [] {
  EXPECT_EQ(Call().run(), GEMMLT_STATUS_SUCCESS) << gemmltGetLastError();
  bool (*startsEarly)() = stubDriver()["gemmltStubLatestLaunchStartsEarly"];
  fmt::print("{} launches={} early={}\n", catalog().target, launches() > 0, startsEarly());
});

class StubCards : public testing::Test {
 protected:
  void SetUp() override {
    if (!onStubDriver()) GTEST_SKIP() << "this needs the stub libcuda";
  }

  static Variables on(std::string_view card, std::string_view target = "") {
    return {fmt::format("GEMMLT_STUB_CARD={}", card), fmt::format("GEMMLT_CUDA_TARGET={}", target)};
  }
};

TEST_F(StubCards, EachAsksForTheLatestTargetThatItRuns) {
  const TemporaryFolder empty;
  for (const auto& [card, target] : {std::pair("t4", "(sm_75)"),
                                     {"a100", "(sm_80)"},
                                     {"rtx3090", "(sm_86)"},
                                     {"l4", "(sm_89)"},
                                     {"h100", "(sm_90a)"},
                                     {"b200", "(sm_100)"},
                                     {"rtx5090", "(sm_120)"},
                                     {"future", "(sm_120)"}}) {
    Variables variables = on(card);
    variables.push_back("GEMMLT_CATALOG_PATH=" + empty.path().string());
    EXPECT_TRUE(mentions(runChild(kCreate, variables).out, {"ARCH_MISMATCH", target})) << card;
  }
}

// None of them runs the machine code of sm_89.
TEST_F(StubCards, ALaterOneRunsAnOlderTargetsPtxWithoutDependentLaunch) {
  for (const char* card : {"h100", "b200", "future"})
    EXPECT_TRUE(mentions(runChild(kMultiply, on(card, "SM_89")).out, {"sm_89 launches=true early=false"}))
        << card;
}

TEST_F(StubCards, ATargetThatTheCardCannotRunIsRefusedWithTheCause) {
  for (const auto& [card, target, cause] : std::initializer_list<std::array<std::string_view, 3>>{
           {"a100", "sm_89", "compute capability is 8.0"},
           {"b200", "sm_90a", "compute capability is 10.0"},
           {"rtx4090", "sm_80", "102400 bytes of shared memory, not 167936"}}) {
    EXPECT_TRUE(mentions(runChild(kCreate, on(card, target)).out,
                         {"ARCH_MISMATCH", "GEMMLT_CUDA_TARGET", target, cause}));
  }
  const ChildOutput child = runChild(kCreate, on("rtx4090", "gfx942"));
  EXPECT_TRUE(mentions(child.out, {"a handle"}));
  EXPECT_TRUE(mentions(child.err, {"GEMMLT_CUDA_TARGET=gfx942 is ignored", "sm_80, sm_86"}));
}

const Scenario kDescribe("describe a stub card", [] {
  const DeviceLogic logic = cuda::open(catalog())->device().logic;
  fmt::print("{}: {} units, {:.2f} GHz, {:.0f} GB/s, {} MiB\n", logic.name, logic.computeUnits,
             logic.clockGhz, logic.memoryGBps, logic.l2Bytes >> 20);
});

TEST_F(StubCards, OneWithoutALogicFileGetsTheRatesThatTheDriverReports) {
  EXPECT_TRUE(mentions(runChild(kDescribe, on("l4")).out, {"rtx4090: 58 units, 2.04 GHz, 300 GB/s, 48 MiB"}));
  EXPECT_TRUE(
      mentions(runChild(kDescribe, on("rtx4090")).out, {"rtx4090: 128 units, 2.52 GHz, 1008 GB/s, 72 MiB"}));
}

}  // namespace
}  // namespace gemmlt::test
