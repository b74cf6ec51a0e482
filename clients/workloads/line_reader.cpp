#include "clients/workloads/line_reader.hpp"

#include <cstring>
#include <fstream>
#include <sstream>

#include "library/support/error.hpp"
#include "library/support/limits.hpp"
#include "library/support/text.hpp"

namespace gemmlt::clients {
namespace {

std::string asPlainText(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    plain += takeUntil(text, "\x1B");
    if (text.starts_with('['))
      text.remove_prefix(std::min(text.find_first_not_of("[0123456789;"), text.size() - 1) + 1);
  }
  return withCharactersReplaced(plain, [](char32_t code) { return code == U'\u00A0' ? U' ' : code; });
}

}  // namespace

LineReader::LineReader(const std::filesystem::path& path)
    : path_(path), stream_(std::make_unique<std::ifstream>(path == "-" ? "/dev/stdin" : path)) {
  if (stream_->fail()) fail(kInvalid, "cannot read {}: {}", path.string(), std::strerror(errno));
  std::error_code unknown;
  if (const size_t size = file_size(path, unknown); !unknown) checkSize(size);
}

LineReader::LineReader(std::string_view text, std::filesystem::path path)
    : path_(std::move(path)), stream_(std::make_unique<std::istringstream>(std::string(text))) {}

std::string_view LineReader::ahead() {
  constexpr size_t kWindow = limits::kLineBytes + 2;
  constexpr size_t kBlock = 1 << 16;
  if (unread_.size() >= kWindow || stream_->eof()) return unread_;
  buffer_.erase(0, buffer_.size() - unread_.size());
  while (buffer_.size() < 2 * kWindow && !stream_->eof()) {
    const size_t held = buffer_.size();
    buffer_.resize(held + kBlock);
    stream_->read(&buffer_[held], kBlock);
    if (stream_->bad()) fail(kInvalid, "cannot read {}: {}", path_.string(), std::strerror(errno));
    buffer_.resize(held + stream_->gcount());
    checkSize(bytes_ += stream_->gcount());
  }
  return unread_ = buffer_;
}

std::optional<std::string_view> LineReader::next() {
  if (ahead().empty()) return std::nullopt;
  const std::string_view line = withoutByteOrderMark(takeLine(unread_));
  if (++number_ > limits::kLogLines)
    reject(number_, fmt::format("a file is limited to {} lines", limits::kLogLines));
  if (line.find('\0') != line.npos) reject(number_, "this is not UTF-8 text");
  if (line.size() > limits::kLineBytes)
    reject(number_, fmt::format("a line is limited to {} MiB", limits::kLineBytes / limits::kMiB));
  if (std::ranges::all_of(line, [](unsigned char byte) { return byte != '\x1B' && byte < 0x80; }))
    return line;
  return plain_ = asPlainText(line);
}

void LineReader::checkSize(size_t bytes) const {
  if (bytes <= limits::kLogBytes) return;
  fail(kInvalid, "{} is larger than the limit of {} MiB; `sort -u` removes the repeats from a log",
       path_.string(), limits::kLogBytes / limits::kMiB);
}

std::string LineReader::placeOf(size_t line) const { return fmt::format("{}:{}", path_.native(), line); }

void LineReader::reject(size_t line, std::string_view cause) const {
  fail(kInvalid, "{}: {}", placeOf(line), printable(cause));
}

}  // namespace gemmlt::clients
