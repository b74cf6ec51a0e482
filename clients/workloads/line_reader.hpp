// The lines of a text file, which is never held whole, so that a pipe without an end is refused in little
// memory. Each failure is INVALID_VALUE, and names the file, the line and the cause.
#pragma once

#include <filesystem>
#include <istream>
#include <memory>
#include <optional>
#include <string>

namespace gemmlt::clients {

class LineReader {
 public:
  // "-" is standard input.
  explicit LineReader(const std::filesystem::path& path);
  LineReader(std::string_view text, std::filesystem::path path);

  // The next line, without a byte-order mark or a terminal's colours, and with a web page's no-break spaces
  // as plain ones. It lasts until the next call.
  std::optional<std::string_view> next();
  // What has not been read, or more of it than a line may hold.
  std::string_view ahead();

  const std::filesystem::path& path() const { return path_; }
  // Of the last line that was read.
  size_t number() const { return number_; }
  std::string placeOf(size_t line) const;
  [[noreturn]] void reject(size_t line, std::string_view cause) const;

 private:
  void checkSize(size_t bytes) const;

  std::filesystem::path path_;
  std::unique_ptr<std::istream> stream_;
  std::string buffer_;
  std::string_view unread_;  // In the buffer.
  std::string plain_;
  size_t bytes_ = 0;
  size_t number_ = 0;
};

}  // namespace gemmlt::clients
