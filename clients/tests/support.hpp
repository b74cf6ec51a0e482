// What tests of files and of refusals have in common.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>

#include "library/support/error.hpp"
#include "library/support/file.hpp"

namespace gemmlt::test {

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "gemmlt-test-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) fail(GEMMLT_STATUS_INTERNAL_ERROR, "cannot create {}", pattern);
    path_ = pattern;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

  std::filesystem::path write(const std::filesystem::path& name, std::string_view contents) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    replaceFile(path_ / name, contents, GEMMLT_STATUS_INTERNAL_ERROR);
    return path_ / name;
  }

  std::string read(const std::filesystem::path& name) const {
    return readFile(path_ / name, SIZE_MAX, GEMMLT_STATUS_INTERNAL_ERROR);
  }

 private:
  std::filesystem::path path_;
};

inline testing::AssertionResult mentions(std::string_view text,
                                         std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (text.find(part) == std::string_view::npos) {
      return testing::AssertionFailure() << "'" << part << "' is not in: " << text;
    }
  }
  return testing::AssertionSuccess();
}

// The sentence of the Error that `action` throws.
inline std::string refusalOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(it was accepted)";
}

}  // namespace gemmlt::test
