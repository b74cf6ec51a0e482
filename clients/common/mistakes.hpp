// The wrong elements of one buffer, summed up so that their pattern shows.
#pragma once

#include <set>
#include <string>

#include "clients/common/expected.hpp"

namespace gemmlt::clients {

class Mistakes {
 public:
  explicit Mistakes(Part part) : part_(part) {}

  void check(const Expected& expected, double actual, DataType type, int64_t row, int64_t column = 0,
             int64_t matrix = 0) {
    ++checked_;
    if (!expected.admits(actual, type)) add(expected, actual, row, column, matrix);
  }

  // Empty if there are none. Otherwise it ends in a newline.
  std::string report() const;

 private:
  void add(const Expected& expected, double actual, int64_t row, int64_t column, int64_t matrix);

  Part part_;
  int64_t checked_ = 0;
  int64_t wrong_ = 0;
  int64_t notNumbers_ = 0;
  std::string examples_;
  std::set<int64_t> rows_, columns_, matrices_;
};

}  // namespace gemmlt::clients
