#include "library/compat/tally.hpp"

#include <cstdlib>
#include <map>
#include <mutex>

#include "library/log/log.hpp"

namespace gemmlt::compat {
namespace {

// A reason can hold sizes, so there is no end to them.
constexpr size_t kMaxReasons = 256;

struct Totals {
  std::mutex mutex;
  uint64_t ours = 0;
  uint64_t theirs = 0;
  std::map<std::string, uint64_t> reasons;
};

void writeTotals();

Totals& totals() {
  static Totals* const kTotals = [] {
    std::atexit(writeTotals);
    return new Totals;
  }();
  return *kTotals;
}

void writeTotals() {
  Totals& all = totals();
  const std::scoped_lock lock(all.mutex);
  log::write(log::kHints, kVendor.prefix, "totals: {} on gemmlt, {} on the real library", all.ours,
             all.theirs);
  for (const auto& [reason, count] : all.reasons)
    log::write(log::kHints, kVendor.prefix, "  {} because {}", count, reason);
}

}  // namespace

void tally(const Objection& objection) {
  if (!log::enabled(log::kHints | log::kTrace)) return;
  Totals& all = totals();
  const std::scoped_lock lock(all.mutex);
  ++(objection ? all.theirs : all.ours);
  if (!objection) return;
  const bool listed = all.reasons.size() < kMaxReasons || all.reasons.contains(*objection);
  const bool first = ++all.reasons[listed ? *objection : "of other reasons"] == 1;
  log::write(first && !log::enabled(log::kTrace) ? log::kHints : log::kTrace, kVendor.prefix,
             "a matmul goes to the real library, because {}", *objection);
}

}  // namespace gemmlt::compat
