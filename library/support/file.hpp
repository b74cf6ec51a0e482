// Reading and writing files. A failure has the given status, and names the path and the cause.
#pragma once

#include <gemmlt/gemmlt.h>

#include <filesystem>
#include <string>
#include <string_view>

namespace gemmlt {

// Closes a file descriptor, which may be the -1 of a failed open.
class OpenFile {
 public:
  explicit OpenFile(int descriptor) : descriptor_(descriptor) {}
  OpenFile(const OpenFile&) = delete;
  ~OpenFile();

  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

std::string readFile(const std::filesystem::path& path, size_t maxBytes, gemmltStatus_t status);

// The absolute path of the file that a write would reach, behind any links. It need not exist yet.
std::filesystem::path targetOf(const std::filesystem::path& path);

// A reader sees the old contents or the new, never a part.
void replaceFile(const std::filesystem::path& path, std::string_view contents, gemmltStatus_t status);

// Adds all of the lines or none, and creates the file if need be. They start on a line of their own.
void appendLines(const std::filesystem::path& path, std::string_view lines, gemmltStatus_t status);

// For the end of a program, whose exit would not report what a full disk has lost.
void flushStandardOutput();

// In one piece. What a plain file has no room for leaves no part behind. On failure, errno has the cause.
bool writeWhole(int descriptor, std::string_view text);

}  // namespace gemmlt
