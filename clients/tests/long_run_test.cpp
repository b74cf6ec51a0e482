// What a program that runs for long does to its memory and to its log. On the host, where calls are cheapest.
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <thread>

#include "clients/tests/refusals.hpp"

namespace gemmlt::test {
namespace {

class LongRun : public testing::Test {
 protected:
  void SetUp() override {
    if (catalog().target != "host") GTEST_SKIP() << "it runs on the host back end";
  }

  const TemporaryFolder folder;
  const std::string logFile = "GEMMLT_LOG_FILE=" + (folder.path() / "log").string();
};

constexpr int64_t kShapes = 1'000'000;

// With alpha 0, a matmul of any k takes no time.
const Scenario kMillionShapes("a million shapes", [] {
  const auto heapBytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  clients::MatmulCase matmul = smallCase(1, 1, 1);
  matmul.alpha = 0;
  matmul.problem.b.ld = kShapes;
  const clients::Descriptors descriptors(matmul, {}, 0);
  float result = 0;
  auto* d = reinterpret_cast<std::byte*>(&result);
  const clients::Handle& on = handle();
  const size_t before = heapBytes();
  for (int64_t k = 1; k <= kShapes; ++k) {
    set(descriptors.a, GEMMLT_MATRIX_LAYOUT_COLS, k);
    set(descriptors.b, GEMMLT_MATRIX_LAYOUT_ROWS, k);
    clients::check(descriptors.matmul(on, {{nullptr, nullptr, d, d}}, nullptr, nullptr));
    if (k % 5000 != 0) continue;
    ASSERT_LT(heapBytes(), before + (size_t{24} << 20)) << "after " << k << " shapes";
  }
});

// The log is 600 MB, so it goes through a pipe.
TEST_F(LongRun, AMillionShapesLeaveMemoryBoundedAndAreAllInTheProfile) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const std::string path = fmt::format("/dev/fd/{}", ends[1]);
  std::vector<int64_t> calls(kShapes);
  std::jthread reader([&, log = std::ifstream(fmt::format("/dev/fd/{}", ends[0]))]() mutable {
    for (std::string line; std::getline(log, line);)
      calls.at(std::stol(line.substr(line.find(" K: ") + 4)) - 1) +=
          std::stol(line.substr(line.rfind(':') + 1));
  });
  runChild(kMillionShapes, {"GEMMLT_LOG_MASK=64", "GEMMLT_LOG_FILE=" + path});
  for (const int end : ends) close(end);
  reader.join();
  EXPECT_EQ(std::ranges::count(calls, 1), kShapes);
}

constexpr int kGroupedCalls = 250;

// Each call has an alpha of its own, and so a record of its own, of some 40 KB.
void multiplyManyGroups() {
  std::vector<clients::GroupShape> groups(500, {0, 0, 1L << 50, 1L << 50, 1L << 50, 1L << 50, 1L << 50});
  groups.front() = clients::GroupShape::packed({}, 1, 1, 1);
  clients::MatmulCase matmul = smallCase(1, 1, 1);
  matmul.setGroups(groups);
  std::array<float, 4> values{};
  const auto at = [&](size_t index) { return reinterpret_cast<std::byte*>(&values.at(index)); };
  const clients::MatmulMemory memory{{at(0), at(1), at(2), at(3)}};
  clients::Descriptors descriptors(matmul, memory, 0);
  for (int call = 1; call <= kGroupedCalls; ++call) {
    descriptors.alpha = Scalar::of(static_cast<float>(call));
    clients::check(descriptors.matmul(handle(), memory, nullptr, nullptr));
  }
}

const Scenario kLongRecords("long records", [] {
  multiplyManyGroups();
  std::fputs("the last call is over\n", stderr);
});

TEST_F(LongRun, AFewLongRecordsFillTheProfileToo) {
  const std::string log = runChild(kLongRecords, {"GEMMLT_LOG_MASK=64"}).err;
  EXPECT_LT(log.find("call_count"), log.find("the last call is over"));
  EXPECT_EQ(linesWith(log, "call_count: 1 }").size(), kGroupedCalls);
}

const Scenario kTwoProcesses("two processes", [] {
  const pid_t child = fork();
  multiplyManyGroups();
  if (child != 0) waitpid(child, nullptr, 0);
});

TEST_F(LongRun, ProcessesThatShareAFileWriteWholeLines) {
  runChild(kTwoProcesses, {"GEMMLT_LOG_MASK=32", logFile});
  const auto isWhole = [](const std::string& line) {
    return line.rfind("gemmlt-bench ") == 0 && line.ends_with(" --iters 0");
  };
  EXPECT_EQ(std::ranges::count_if(linesWith(folder.read("log"), ""), isWhole), 2 * kGroupedCalls);
}

const Scenario kLittleMemory("little memory", [] {
  Call call(smallCase(256, 256, 256));
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const auto leave = [&](rlim_t mib) {
    const rlimit limit{pages * getpagesize() + (mib << 20), RLIM_INFINITY};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
  };
  alarm(60);  // OpenBLAS would spin.
  leave(64);
  EXPECT_TRUE(call.isRefused(GEMMLT_STATUS_ALLOC_FAILED, {"OpenBLAS", "ulimit -v"}));
  leave(1024);
  EXPECT_TRUE(call.runsCorrectly());
});

TEST_F(LongRun, NoRoomForOpenBlasIsAllocFailedAndLeavesTheHandleUsable) { runChild(kLittleMemory, {}); }

constexpr rlim_t kRoom = 4000;

const Scenario kFullDisk("full disk", [] {
  const rlimit limit{kRoom, kRoom};
  std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
  Call call(smallCase(8, 8, 8));
  for (int i = 0; i < 50; ++i) EXPECT_TRUE(call.runsCorrectly());
});

TEST_F(LongRun, ALogThatFillsUpCostsOneWarningAndKeepsWhatFitted) {
  const ChildOutput child = runChild(kFullDisk, {"GEMMLT_LOG_MASK=98", logFile});
  EXPECT_EQ(linesWith(child.err, "").size(), 1U) << child.err;
  EXPECT_TRUE(mentions(child.err, {"/log cannot be written", "too large"}));
  const std::string log = folder.read("log");
  EXPECT_GT(log.size(), kRoom - 1000);
  EXPECT_TRUE(log.ends_with('\n'));
}

}  // namespace
}  // namespace gemmlt::test
