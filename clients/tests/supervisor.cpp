#include "clients/tests/supervisor.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "clients/tests/testbed.hpp"
#include "library/support/text.hpp"
#include "library/support/version.hpp"

namespace gemmlt::test {
namespace {

constexpr unsigned kPatienceSeconds = 15;
constexpr int kMaxRestarts = 20;
constexpr int kBadOption = 2;

template <size_t kCapacity>
class Text {
 public:
  std::string_view view() const { return {characters_.data(), size_}; }
  void clear() { size_ = 0; }
  void append(std::string_view more) { size_ += more.copy(&characters_[size_], kCapacity - size_); }

 private:
  size_t size_;
  std::array<char, kCapacity + 1> characters_;
};

// Shared with the children.
struct Progress {
  Text<512> current;
  std::array<Text<4096>, kMaxLanes> lanes;
  Text<1 << 20> excluded;  // As in a filter.
  Text<1 << 18> failed;
};

Progress& progress() {
  static void* const shared =
      mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return *static_cast<Progress*>(shared);
}

class Recorder : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    progress().current.append(fmt::format("{}.{}", test.test_suite_name(), test.name()));
    progress().excluded.append(fmt::format(":{}", progress().current.view()));
  }
  void OnTestEnd(const testing::TestInfo& test) override {
    if (test.result()->Failed()) {
      if (deviceIsLost()) _exit(EXIT_FAILURE);
      progress().failed.append(fmt::format("[  FAILED  ] {}\n", progress().current.view()));
    }
    progress().current.clear();
    announceRest();
  }
};

SuiteOptions options;

bool readOption(std::string_view value) {
  if (value == "--print_cases") return options.printCases = true;
  const std::string_view name = takeUntil(value, "=");
  if (name != "--problems" && name != "--problem") return false;
  return ((name == "--problem" ? options.problem : options.problems) = parseNumber<uint32_t>(value))
      .has_value();
}

int runTests(int argc, char** argv) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  testing::InitGoogleTest(&argc, argv);
  for (const std::string_view argument : std::span(argv + 1, argv + argc)) {
    if (readOption(argument)) continue;
    fmt::print(stderr,
               "Beside GoogleTest's options, there are --problems=COUNT, --problem=NUMBER and --print_cases");
    fmt::print(stderr, "{}\n", argument == "--help" ? "." : fmt::format(", but not '{}'.", argument));
    return argument == "--help" ? EXIT_SUCCESS : kBadOption;
  }
  if (const std::string_view excluded = progress().excluded.view(); !excluded.empty()) {
    const std::string filter = GTEST_FLAG_GET(filter);
    GTEST_FLAG_SET(filter,
                   fmt::format("{}{}{}", filter, filter.find('-') == filter.npos ? "-" : "", excluded));
  }
  testing::UnitTest::GetInstance()->listeners().Append(new Recorder);
  return RUN_ALL_TESTS();
}

void reportDeath(int status) {
  const std::string test(progress().current.view());
  fmt::print("{} {}\n", test,
             !WIFSIGNALED(status)          ? "lost the device"
             : WTERMSIG(status) == SIGALRM ? "hung"
                                           : fmt::format("died: {}", strsignal(WTERMSIG(status))));
  for (auto& lane : progress().lanes) {
    if (!lane.view().empty()) fmt::print("  in flight: {}\n", lane.view());
    lane.clear();
  }
  if (const size_t kernel = test.find('/'); kernel != test.npos) {
    fmt::print("The other tests of {} are left out.\n", test.substr(kernel + 1));
    progress().excluded.append(":*" + test.substr(kernel));
  }
  fmt::print("[  FAILED  ] {} (0 ms)\n", test);
  std::fflush(stdout);
  progress().failed.append(fmt::format("[  FAILED  ] {}\n", test));
  progress().current.clear();
}

}  // namespace

const SuiteOptions& suiteOptions() { return options; }

void announce(int lane, std::string_view work) {
  progress().lanes.at(lane).clear();
  progress().lanes.at(lane).append(work);
  if (runtime().isHardware()) alarm(kPatienceSeconds);
}

void announceRest() {
  alarm(0);
  for (auto& lane : progress().lanes) lane.clear();
}

bool deviceIsLost() try {
  if (runtime().backend() == GEMMLT_BACKEND_HOST) return false;
  try {
    clients::Queue(runtime()).synchronize();
    return false;
  } catch (const std::exception&) {
    return true;
  }
} catch (const std::exception&) {
  return false;  // There never was one.
}

}  // namespace gemmlt::test

// NOLINTNEXTLINE(bugprone-exception-escape): only a failure to print throws.
int main(int argc, char** argv) {
  using namespace gemmlt::test;
  if (argc > 1 && argv[1] == std::string_view("--version")) {
    fmt::print("gemmlt-test " GEMMLT_VERSION_TEXT "\n");
    return EXIT_SUCCESS;
  }
  const Progress& shared = progress();
  for (int restarts = 0; restarts <= kMaxRestarts; ++restarts) {
    const pid_t child = fork();
    if (child <= 0) return runTests(argc, argv);
    int status = 0;
    waitpid(child, &status, 0);
    if (!shared.current.view().empty()) {
      reportDeath(status);
    } else if (restarts == 0) {
      return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    } else {
      fmt::print("Over all {} processes:\n{}", restarts + 1, shared.failed.view());
      return EXIT_FAILURE;
    }
  }
  fmt::print("Too many tests died, and the rest were not run:\n{}", shared.failed.view());
  return EXIT_FAILURE;
}
