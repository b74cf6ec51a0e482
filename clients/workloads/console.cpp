#include "clients/workloads/console.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <set>
#include <utility>

#include "clients/workloads/table.hpp"
#include "library/support/error.hpp"
#include "library/support/file.hpp"
#include "library/tuning/tuning_file.hpp"

namespace gemmlt::clients {
namespace {

bool barShown = false;

void print(std::FILE* file, std::string_view line) {
  if (std::exchange(barShown, false)) std::fputs("\r\033[K", stderr);
  // This is no Error, so that it ends the run: nothing more could be reported.
  if (!writeWhole(fileno(file), fmt::format("{}\n", line)) && file == stdout)
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
}

void showBar(size_t done, size_t total, double seconds) {
  if (total < 2 || isatty(STDERR_FILENO) == 0) return;
  constexpr size_t kWidth = 30;
  fmt::print(stderr, "\r\033[K[{:<{}}] {}/{}", std::string(kWidth * done / total, '#'), kWidth, done, total);
  if (done > 0) fmt::print(stderr, ", {:.0f} s left", seconds / done * (total - done));
  barShown = true;
}

ExitCode codeOf(const Error& error) {
  if (error.status() == GEMMLT_STATUS_NOT_SUPPORTED) return ExitCode::notSupported;
  return error.status() == GEMMLT_STATUS_INVALID_VALUE ? ExitCode::badInput : ExitCode::failed;
}

}  // namespace

void noteOnce(std::string_view sentence) {
  static std::set<std::string, std::less<>> said;
  if (said.emplace(sentence).second) print(stderr, fmt::format("note: {}", sentence));
}

void printLine(std::string_view line) { print(stdout, line); }

void requireWritable(const std::filesystem::path& path, std::string_view option) {
  if (path.empty()) return;
  const auto refuse = [&](std::string_view cause) {
    fail(kInvalid, "{} is {}, which cannot be written: {}", option, path.string(), cause);
  };
  std::error_code error;
  if (exists(path, error) && !is_regular_file(path, error)) refuse("it is not a plain file");
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) refuse(std::strerror(errno));
  const std::string draft = fmt::format("{}.{}.tmp", targetOf(path).string(), getpid());
  if (!std::ofstream(draft)) refuse(std::strerror(errno));
  std::remove(draft.c_str());
}

void requireTuningFile(const std::filesystem::path& path, std::string_view option) {
  requireWritable(path, option);
  if (!exists(path)) return;
  for (const std::string& complaint : readTuningFile(path).complaints) noteOnce(complaint);
}

int guardedMain(const std::function<ExitCode()>& body) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files is reported like a full disk.
  try {
    const ExitCode code = body();
    flushStandardOutput();
    return static_cast<int>(code);
  } catch (const std::exception& exception) {
    print(stderr, fmt::format("error: {}", exception.what()));
    const auto* error = dynamic_cast<const Error*>(&exception);
    return static_cast<int>(error != nullptr ? codeOf(*error) : ExitCode::failed);
  }
}

ExitCode forEachRequest(std::span<const Request> requests, const std::function<void(const Request&)>& run) {
  const Stopwatch stopwatch;
  ExitCode worst = ExitCode::success;
  size_t done = 0;
  size_t unsupported = 0;
  for (const Request& request : requests) {
    showBar(done++, requests.size(), stopwatch.microseconds() / 1e6);
    try {
      if (!request.unsupported.empty()) throw Error(GEMMLT_STATUS_NOT_SUPPORTED, request.unsupported);
      run(request);
    } catch (const Error& error) {
      if (codeOf(error) == ExitCode::notSupported && requests.size() > 1) {
        ++unsupported;
        printLine(withoutFormulas(
            fmt::format("{:<9} {:<34} skipped: {}", request.group, request.label, error.what())));
        continue;
      }
      print(stderr, fmt::format("error: {}{}{}: {}", request.origin, request.origin.empty() ? "" : ": ",
                                request.label, error.what()));
      if (worst != ExitCode::failed) worst = codeOf(error);
    }
  }
  if (std::exchange(barShown, false)) std::fputs("\r\033[K", stderr);
  return unsupported == requests.size() ? ExitCode::notSupported : worst;
}

}  // namespace gemmlt::clients
