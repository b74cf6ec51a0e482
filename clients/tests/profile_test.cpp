// What the profile holds when a process does not reach exit.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "clients/tests/api_support.hpp"

namespace gemmlt::test {
namespace {

using Counts = std::map<int, int>;

// By m.
Counts countsIn(std::string_view log) {
  Counts counts;
  for (const std::string& line : linesWith(log, "call_count"))
    counts[std::stoi(line.substr(line.find(" M: ") + 4))] += std::stoi(line.substr(line.rfind(':') + 1));
  return counts;
}

void multiply(int m, int times) {
  Call call(smallCase(m, 8, 8));
  for (int i = 0; i < times; ++i) clients::check(call.run());
}

class Profile : public testing::Test {
 protected:
  void SetUp() override {
    if (catalog().target != "host") GTEST_SKIP() << "it runs on the host back end";
  }

  // The signal 0 stands for _exit.
  static ChildOutput serve(int signal, const std::string& file) {
    return runTestsInChild(
        fmt::format("Profile.{}", testing::UnitTest::GetInstance()->current_test_info()->name()),
        {"GEMMLT_TEST_SCENARIO=server", "GEMMLT_LOG_MASK=64", "GEMMLT_LOG_FILE=" + file,
         fmt::format("ENDING_SIGNAL={}", signal)});
  }

  const TemporaryFolder folder;
  const std::string path = folder.path() / "log";
};

const Scenario kServer("server", [] {
  multiply(8, 100);
  multiply(9, 1);
  multiply(8, 23);
  raise(std::stoi(std::getenv("ENDING_SIGNAL")));
  _exit(0);
});

TEST_F(Profile, AFileHasEveryCallHoweverTheProcessEnds) {
  for (const int signal : {SIGTERM, SIGKILL, 0}) {
    const int status = serve(signal, folder.write("log", "earlier\n")).status;
    EXPECT_EQ(WEXITSTATUS(status), signal == 0 ? 0 : 128 + signal);
    EXPECT_EQ(countsIn(folder.read("log")), (Counts{{8, 123}, {9, 1}}));
    EXPECT_EQ(linesWith(folder.read("log"), "").size(), 3U);
    EXPECT_EQ(countsIn(serve(signal, "").err), (Counts{{8, 123}, {9, 1}}));
  }
}

TEST_F(Profile, APipeHasEveryProblemAndOverHalfOfItsCalls) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  serve(SIGKILL, fmt::format("/dev/fd/{}", ends[1]));
  close(ends[1]);
  std::string log(1 << 16, '\0');
  log.resize(read(ends[0], log.data(), log.size()));
  close(ends[0]);
  EXPECT_EQ(countsIn(log), (Counts{{8, 64}, {9, 1}}));
}

const Scenario kWorker("worker", [] {
  multiply(8, 5);
  const pid_t child = fork();
  multiply(8, 30);
  if (child == 0) {
    multiply(9, 3);
    _exit(0);
  }
  waitpid(child, nullptr, 0);
});

TEST_F(Profile, AForkedWorkerCountsItsOwnCalls) {
  runChild(kWorker, {"GEMMLT_LOG_MASK=64", "GEMMLT_LOG_FILE=" + path});
  EXPECT_EQ(countsIn(folder.read("log")), (Counts{{8, 65}, {9, 3}}));
}

const Scenario kRotation("rotation", [] {
  multiply(8, 5);
  std::filesystem::resize_file(std::getenv("GEMMLT_LOG_FILE"), 0);
  multiply(10, 2);
  multiply(8, 7);
  _exit(0);
});

TEST_F(Profile, GoesOnInALogThatWasEmptied) {
  runChild(kRotation, {"GEMMLT_LOG_MASK=64", "GEMMLT_LOG_FILE=" + path});
  EXPECT_EQ(countsIn(folder.read("log")), (Counts{{8, 7}, {10, 2}}));
}

}  // namespace
}  // namespace gemmlt::test
