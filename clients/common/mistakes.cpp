#include "clients/common/mistakes.hpp"

#include <fmt/format.h>

#include <cmath>

namespace gemmlt::clients {
namespace {

// "0-15 32-47 64"
std::string rangesOf(const std::set<int64_t>& indices) {
  constexpr int kMaxRanges = 10;
  std::string text;
  int ranges = 0;
  for (auto next = indices.begin(); next != indices.end();) {
    if (++ranges > kMaxRanges) return fmt::format("{} ... {}", text, *indices.rbegin());
    const int64_t first = *next;
    int64_t last = first;
    for (++next; next != indices.end() && *next == last + 1; ++next) ++last;
    text += first == last ? fmt::format(" {}", first) : fmt::format(" {}-{}", first, last);
  }
  return text;
}

}  // namespace

void Mistakes::add(const Expected& expected, double actual, int64_t row, int64_t column, int64_t matrix) {
  ++wrong_;
  if (wrong_ <= 2 || wrong_ == 100 || wrong_ == 5000) {
    examples_ += fmt::format("{}({}, {}) of batch {} is {}, but should be {} within {:.3g}\n", nameOf(part_),
                             row, column, matrix, actual, expected.value, expected.bound);
  }
  notNumbers_ += std::isnan(actual) ? 1 : 0;
  rows_.insert(row);
  columns_.insert(column);
  matrices_.insert(matrix);
}

std::string Mistakes::report() const {
  if (wrong_ <= 1) return examples_;
  return fmt::format("{}{} of {} checked are wrong, {} of them NaN, in rows{}; columns{}; batches{}\n",
                     examples_, wrong_, checked_, notNumbers_, rangesOf(rows_), rangesOf(columns_),
                     rangesOf(matrices_));
}

}  // namespace gemmlt::clients
