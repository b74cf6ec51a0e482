#include "library/api/tuning_table.hpp"

#include "library/log/log.hpp"
#include "library/support/error.hpp"
#include "library/support/settings.hpp"
#include "library/tuning/stored_solutions.hpp"

namespace gemmlt {
namespace {

// A file that serves several kinds of GPU has many rows that are foreign to each.
constexpr size_t kMaxReports = 20;

std::vector<TuningRow> readOverrides() try {
  if (settings().tuningOverrideFile.empty()) return {};
  TuningFile file = readTuningFile(settings().tuningOverrideFile);
  for (const std::string& complaint : file.complaints) log::warnOnce(complaint + "; skipped");
  if (file.rows.empty()) log::warnOnce(settings().tuningOverrideFile + ": the tuning file has no usable row");
  return std::move(file.rows);
} catch (const Error& error) {
  log::warnOnce(fmt::format("the tuning file is ignored: {}", error.what()));
  return {};
}

const std::vector<TuningRow>& overrides() {
  // Never destroyed, as a handle may be used from a static destructor.
  static const auto* const kRows = new std::vector(readOverrides());
  return *kRows;
}

}  // namespace

TuningTable::TuningTable(const Catalog& catalog, const Device& device) {
  size_t skipped = 0;
  for (const TuningRow& row : overrides()) {
    const bool foreign = row.target != catalog.target || row.computeUnits != device.computeUnits;
    if (!foreign && findStored(catalog, row.solution) != nullptr) {
      rows_[row.problem] = &row;
    } else if (++skipped <= kMaxReports) {
      reportSkipped(row,
                    foreign ? fmt::format("it is for {} with {} compute units, not {} with {}", row.target,
                                          row.computeUnits, catalog.target, device.computeUnits)
                            : fmt::format("the {} catalog has no solution {}", catalog.target, row.solution));
    }
  }
  if (skipped > kMaxReports) {
    log::warnOnce(fmt::format("{}: {} more rows are for another device or a solution that is gone; skipped",
                              settings().tuningOverrideFile, skipped - kMaxReports));
  }
}

const TuningRow* TuningTable::find(const Problem& problem) const {
  if (rows_.empty()) return nullptr;
  const auto found = rows_.find(tuningKeyOf(problem));
  return found == rows_.end() ? nullptr : found->second;
}

void reportSkipped(const TuningRow& row, std::string_view cause) {
  const std::string place = fmt::format("{}:{}", settings().tuningOverrideFile, row.line);
  log::warnOnce(place, fmt::format("{}: {}; skipped", place, cause));
}

}  // namespace gemmlt
