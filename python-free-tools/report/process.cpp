#include "python-free-tools/report/process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "library/support/error.hpp"
#include "library/support/file.hpp"

namespace gemmlt::report {
namespace {

constexpr gemmltStatus_t kFailed = GEMMLT_STATUS_EXECUTION_FAILED;

[[noreturn]] void become(Command command, std::chrono::seconds limit, int output) {
  const auto program = std::filesystem::read_symlink("/proc/self/exe").parent_path() / command.front();
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  // Both of these outlast the exec.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  alarm(limit.count());
  execv(program.c_str(), words.data());
  fmt::print(stderr, "cannot run {}: {}\n", program.string(), std::strerror(errno));
  _exit(127);
}

}  // namespace

Exit run(const Command& command, std::chrono::seconds limit, const std::filesystem::path& log) {
  const OpenFile output(log.empty() ? memfd_create("output", MFD_CLOEXEC)
                                    : open(log.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  const pid_t child = output.descriptor() < 0 ? -1 : fork();
  if (child == 0) become(command, limit, output.descriptor());
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0)
    fail(kFailed, "cannot run {} into '{}': {}", command.front(), log.string(), std::strerror(errno));
  std::string text = readFile(fmt::format("/proc/self/fd/{}", output.descriptor()), SIZE_MAX, kFailed);
  if (!log.empty()) std::filesystem::remove(log);
  if (WIFEXITED(status))
    return {WEXITSTATUS(status), fmt::format("exit status {}", WEXITSTATUS(status)), std::move(text)};
  const int signal = WTERMSIG(status);
  return {128 + signal, signal == SIGALRM ? "ran out of time" : strsignal(signal), std::move(text)};
}

std::vector<std::string> dropSettings() {
  constexpr std::array kPrefixes{"GEMMLT_LOG_",
                                 "GEMMLT_TUNING_",
                                 "GEMMLT_NO_DEPENDENT_LAUNCH",
                                 "HIPBLASLT_LOG_",
                                 "HIPBLASLT_TUNING_",
                                 "CUBLASLT_LOG_",
                                 "TENSILE_",
                                 "GTEST_"};
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (std::ranges::any_of(kPrefixes, [&](const char* prefix) { return text.starts_with(prefix); }))
      names.emplace_back(text.substr(0, text.find('=')));
  }
  for (const std::string& name : names) unsetenv(name.c_str());
  return names;
}

}  // namespace gemmlt::report
