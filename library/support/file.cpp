#include "library/support/file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "library/support/error.hpp"

namespace gemmlt {
namespace {

// A network file system may report a full disk only when a descriptor is closed.
bool writeAndFlush(const OpenFile& file, std::string_view text) {
  return file.descriptor() >= 0 && writeWhole(file.descriptor(), text) && close(dup(file.descriptor())) == 0;
}

}  // namespace

OpenFile::~OpenFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::string readFile(const std::filesystem::path& path, size_t maxBytes, gemmltStatus_t status) {
  std::error_code error;
  const size_t size = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported)
    fail(status, "cannot read {}: it is not a plain file", path.string());
  if (error) fail(status, "cannot read {}: {}", path.string(), error.message());
  if (size > maxBytes) fail(status, "{} has {} bytes; the limit is {}", path.string(), size, maxBytes);
  std::string contents(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(contents.data(), static_cast<std::streamsize>(size))) {
    fail(status, "cannot read {}: {}", path.string(), std::strerror(errno));
  }
  return contents;
}

std::filesystem::path targetOf(const std::filesystem::path& path) {
  constexpr int kMaxLinks = 40;  // The kernel's limit, so opening what is left of a loop reports it.
  std::error_code absent;
  std::filesystem::path target = std::filesystem::absolute(path, absent);
  for (int links = 0; links < kMaxLinks && is_symlink(target, absent); ++links)
    target = target.parent_path() / read_symlink(target, absent);
  return target;
}

void replaceFile(const std::filesystem::path& path, std::string_view contents, gemmltStatus_t status) {
  // Renaming would put a plain file in the place of a link, or of a device such as /dev/null.
  const std::filesystem::path target = targetOf(path);
  struct stat old{};
  const bool existed = lstat(target.c_str(), &old) == 0;
  if (existed && !S_ISREG(old.st_mode))
    fail(status, "cannot write {}: it is not a plain file", path.string());

  const std::string draft = fmt::format("{}.{}.tmp", target.string(), getpid());
  const OpenFile file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE));
  if (existed && file.descriptor() >= 0) fchmod(file.descriptor(), old.st_mode);
  if (!writeAndFlush(file, contents) || std::rename(draft.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    std::remove(draft.c_str());
    fail(status, "cannot write {}: {}", path.string(), std::strerror(cause));
  }
}

void appendLines(const std::filesystem::path& path, std::string_view lines, gemmltStatus_t status) {
  const OpenFile file(open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, DEFFILEMODE));
  char last = '\n';
  const bool isInsideLine = file.descriptor() >= 0 && lseek(file.descriptor(), -1, SEEK_END) >= 0 &&
                            read(file.descriptor(), &last, 1) == 1 && last != '\n';
  if (!writeAndFlush(file, fmt::format("{}{}", isInsideLine ? "\n" : "", lines)))
    fail(status, "cannot write {}: {}", path.string(), std::strerror(errno));
}

void flushStandardOutput() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    fail(GEMMLT_STATUS_EXECUTION_FAILED, "cannot write to standard output: {}", std::strerror(errno));
}

bool writeWhole(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return false;
    text.remove_prefix(written);
    struct stat file{};
    if (text.empty() || fstat(descriptor, &file) != 0 || !S_ISREG(file.st_mode)) continue;
    // Asking for the cause with another write would raise SIGXFSZ. What others have added since must stay.
    const off_t end = lseek(descriptor, 0, SEEK_CUR);
    if (end == file.st_size && ftruncate(descriptor, end - written) == 0) lseek(descriptor, 0, SEEK_END);
    rlimit limit{};
    errno =
        getrlimit(RLIMIT_FSIZE, &limit) == 0 && static_cast<rlim_t>(end) >= limit.rlim_cur ? EFBIG : ENOSPC;
    return false;
  }
  return true;
}

}  // namespace gemmlt
