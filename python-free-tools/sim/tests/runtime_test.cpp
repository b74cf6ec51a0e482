// The stand-in libamdhip64, called as a program calls it.
#include <thread>

#include "library/support/shared_library.hpp"
#include "python-free-tools/sim/tests/program.hpp"

namespace gemmlt::sim {
namespace {

constexpr int kInferred = 4;
constexpr int kGlobal = 0;
constexpr int kRelaxed = 2;

template <class... Args>
int hip(const char* name, Args... arguments) {
  static const SharedLibrary library = [] {
    setenv(kGpuVariable, "rx9070xt", 1);
    setenv(kComputeUnitsVariable, "56", 1);
    return SharedLibrary::open({GEMMLT_STAND_IN}).value();
  }();
  int (*function)(Args...) = library[name];
  return function(arguments...);
}

class StandIn : public testing::Test {
 protected:
  void SetUp() override {
    EXPECT_EQ(hip("hipMalloc", &memory, kBytes), 0);
    EXPECT_EQ(hip("hipStreamCreate", &stream), 0);
  }
  void TearDown() override {
    EXPECT_EQ(hip("hipStreamDestroy", stream), 0);
    EXPECT_EQ(hip("hipFree", memory), 0);
  }

  int byteAt(size_t offset) const {
    uint8_t value = 0;
    EXPECT_EQ(hip("hipMemcpy", &value, memory + offset, size_t{1}, kInferred), 0);
    return value;
  }

  static constexpr size_t kBytes = size_t{12} << 30;
  std::byte* memory = nullptr;
  void* stream = nullptr;
  void* graph = nullptr;
};

TEST_F(StandIn, DescribesItsDeviceInBothForms) {
  for (const auto& [name, size, target] :
       {std::tuple{"hipGetDeviceProperties", 792, 396}, {"hipGetDevicePropertiesR0600", 1472, 1160}}) {
    std::vector<char> properties(2000, 'x');
    ASSERT_EQ(hip(name, properties.data(), 0), 0);
    EXPECT_STREQ(properties.data(), "AMD Radeon RX 9070 XT (simulated)");
    EXPECT_STREQ(&properties[target], "gfx1201");
    EXPECT_EQ(properties[size], 'x');
    EXPECT_EQ(hip(name, properties.data(), 1), 101);
  }
  int pairs = 0;
  EXPECT_EQ(hip("hipDeviceGetAttribute", &pairs, 63, 0), 0);
  EXPECT_EQ(pairs, 28);
}

TEST_F(StandIn, HoldsLargeSparseAllocations) {
  EXPECT_EQ(hip("hipMemset", memory + 3, 7, kBytes - 5), 0);
  EXPECT_EQ(byteAt(2), 0xFF);
  for (const size_t offset : {size_t{3}, size_t{5} << 30, kBytes - 3}) EXPECT_EQ(byteAt(offset), 7);
  EXPECT_EQ(byteAt(kBytes - 2), 0xFF);
  void* more = nullptr;
  EXPECT_EQ(hip("hipMalloc", &more, kBytes), 2);
  EXPECT_EQ(hip("hipFree", memory + 256), 1);
  EXPECT_EQ(hip("hipModuleLoadData", &more, "not a code object"), 200);
}

TEST_F(StandIn, RunsCapturedWorkOnlyOnReplay) {
  ASSERT_EQ(hip("hipStreamBeginCapture", stream, kGlobal), 0);
  EXPECT_EQ(hip("hipMemsetAsync", memory, 1, size_t{1}, stream), 0);
  ASSERT_EQ(hip("hipStreamEndCapture", stream, &graph), 0);
  void* executable = nullptr;
  ASSERT_EQ(hip("hipGraphInstantiateWithFlags", &executable, graph, 0ULL), 0);
  EXPECT_EQ(hip("hipGraphDestroy", graph), 0);
  EXPECT_EQ(byteAt(0), 0xFF);
  EXPECT_EQ(hip("hipGraphLaunch", executable, stream), 0);
  EXPECT_EQ(byteAt(0), 1);
}

TEST_F(StandIn, LetsOnlyARelaxedThreadAllocateDuringACapture) {
  for (const int mode : {kGlobal, kRelaxed}) {
    ASSERT_EQ(hip("hipStreamBeginCapture", stream, kGlobal), 0);
    std::thread([mode] {
      int exchanged = mode;
      void* more = nullptr;
      EXPECT_EQ(hip("hipThreadExchangeStreamCaptureMode", &exchanged), 0);
      EXPECT_EQ(hip("hipMalloc", &more, size_t{1}), mode == kRelaxed ? 0 : 900);
    }).join();
    EXPECT_EQ(hip("hipStreamEndCapture", stream, &graph), mode == kRelaxed ? 0 : 901);
  }
}

TEST_F(StandIn, RefusesTheNullStreamDuringABlockingCapture) {
  ASSERT_EQ(hip("hipStreamBeginCapture", stream, kRelaxed), 0);
  EXPECT_EQ(hip("hipMemsetAsync", memory, 1, size_t{1}, nullptr), 906);
  EXPECT_EQ(hip("hipStreamEndCapture", stream, &graph), 901);
}

using StandInDeathTest = StandIn;

TEST_F(StandInDeathTest, FailsTheProcessAfterAFaultThatItIgnored) {
  EXPECT_EXIT(std::exit(hip("hipMemset", memory + 1, 0, kBytes) == 700 ? 0 : 1), testing::ExitedWithCode(70),
              "out of bounds");
}

}  // namespace
}  // namespace gemmlt::sim
