#pragma once

#include <fmt/format.h>

#include <string>

namespace gemmlt::clients {

// A CSV header and its one row.
class Record {
 public:
  template <class T>
  Record& operator()(std::string_view name, const T& value) {
    const std::string_view comma = header_.empty() ? "" : ",";
    header_ += fmt::format("{}{}", comma, name);
    row_ += fmt::format("{}{}", comma, value);
    return *this;
  }
  Record& rounded(std::string_view name, double value) { return (*this)(name, fmt::format("{:g}", value)); }
  std::string text() const { return fmt::format("{}\n    {}", header_, row_); }

 private:
  std::string header_;
  std::string row_;
};

}  // namespace gemmlt::clients
