#include "library/log/log.hpp"

#include <fcntl.h>
#include <spdlog/pattern_formatter.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <cstring>
#include <mutex>
#include <set>

#include "library/support/file.hpp"
#include "library/support/settings.hpp"

namespace gemmlt::log {
namespace {

// A drop-in has a copy of the log, and leaves these warnings to the library's.
#ifdef GEMMLT_DROP_IN
constexpr bool kReportsSettings = false;
#else
constexpr bool kReportsSettings = true;
#endif

std::string stamped(std::string_view text) {
  spdlog::memory_buf_t line;
  spdlog::pattern_formatter("[%Y-%m-%d %H:%M:%S][GEMMLT][%P]%v")
      .format({{}, spdlog::level::info, text}, line);
  return {line.data(), line.size()};
}

void reportUnwritable(const std::string& path) {
  if (!kReportsSettings) return;
  warnOnce("log file", fmt::format("the log file {} cannot be written: {}", path, std::strerror(errno)));
}

// The log's own descriptor can only append. This gives one that can go back, or -1 unless it is a plain file.
int openAgain(FILE* file) {
  struct stat status{};
  if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode)) return -1;
  return open(fmt::format("/proc/self/fd/{}", fileno(file)).c_str(), O_RDWR | O_CLOEXEC);
}

std::string withProcessId(std::string path) {
  for (size_t at = 0; (at = path.find("%i", at)) != std::string::npos;) {
    path.replace(at, 2, std::to_string(getpid()));
  }
  return path;
}

struct Log {
  static constexpr uint32_t kFileKinds = kBenchCommand - 1;

  std::string path = withProcessId(settings().logFile);
  FILE* file = path.empty() || settings().logMask == 0 ? stderr : std::fopen(path.c_str(), "ae");
  uint32_t kinds = kindsToWrite();
  int inPlace = (kinds & (kProfile | kExtendedProfile)) != 0 ? openAgain(file) : -1;

  uint32_t kindsToWrite() const {
    if (file == nullptr) reportUnwritable(path);
    for (const std::string& warning : settings().warnings) {
      if (kReportsSettings) warnOnce(warning);
    }
    return (file == nullptr ? 0 : settings().logMask) | settings().tensileDb |
           (settings().printBenchCommand ? kBenchCommand : 0U);
  }

  // A line is one write with no buffer, so that threads and processes can share a file and a crash loses
  // nothing. Unlike a mutex, the stream's lock is free in a forked child.
  bool append(std::string_view line) const {
    flockfile(file);
    std::fflush(file);
    const bool written = writeWhole(fileno(file), line);
    funlockfile(file);
    if (!written && file != stderr) reportUnwritable(path);
    return written;
  }

  bool holds(int64_t offset, std::string_view line) const {
    std::string found(line.size(), '\0');
    return pread(inPlace, found.data(), found.size(), offset) == std::ssize(line) && found == line;
  }

  void write(Kind kind, const char* function, const std::string& text) const {
    constexpr std::array kNames{"Error", "Trace", "Hints", "Info", "Api"};
    if ((kind & kFileKinds) == 0) {
      std::fputs((text + '\n').c_str(), stdout);
      std::fflush(stdout);
    } else if (kind > kApi) {
      append(text + '\n');
    } else {
      append(stamped(fmt::format("[{}][{}] {}", kNames[std::countr_zero(uint32_t{kind})], function, text)));
    }
  }
};

// Never destroyed, as a program may multiply from its own static destructors.
Log& theLog() {
  static auto* const kLog = new Log;
  return *kLog;
}

}  // namespace

uint32_t detail::activeKinds() noexcept try {
  const uint32_t kinds = theLog().kinds;
  possibleKinds.store(kinds, std::memory_order_relaxed);
  return kinds;
} catch (const std::exception&) {
  return 0;
}

void detail::write(Kind kind, const char* function, fmt::string_view pattern,
                   fmt::format_args arguments) noexcept try {
  theLog().write(kind, function, fmt::vformat(pattern, arguments));
} catch (const std::exception& error) {
  std::fprintf(stderr, "gemmlt: a log line is lost: %s\n", error.what());
}

bool canRewrite() { return theLog().inPlace >= 0; }

Appended append(std::string_view line) {
  const Log& log = theLog();
  flockfile(log.file);
  const bool written = log.append(line);
  const int64_t offset = lseek(fileno(log.file), 0, SEEK_CUR) - std::ssize(line);
  funlockfile(log.file);
  // The lock keeps other threads from moving the position, but not a forked process.
  return {written, written && canRewrite() && log.holds(offset, line) ? std::optional(offset) : std::nullopt};
}

bool rewrite(int64_t offset, std::string_view old, std::string_view line) {
  const Log& log = theLog();
  return old.size() == line.size() && log.holds(offset, old) &&
         pwrite(log.inPlace, line.data(), line.size(), offset) == std::ssize(line);
}

void warnOnce(std::string_view topic, std::string_view sentence) {
  static std::mutex mutex;
  static auto* const kTopics = new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  if (kTopics->emplace(topic).second) std::fputs(fmt::format("gemmlt: {}\n", sentence).c_str(), stderr);
}

}  // namespace gemmlt::log
