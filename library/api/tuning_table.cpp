#include "library/api/tuning_table.hpp"

#include "library/log/log.hpp"
#include "library/support/error.hpp"
#include "library/support/settings.hpp"
#include "library/support/text.hpp"
#include "library/tuning/stored_solutions.hpp"

namespace gemmlt {
namespace {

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
  size_t own = 0;
  size_t gone = 0;
  for (const TuningRow& row : overrides()) {
    // One file may serve several kinds of GPU.
    if (row.target != catalog.target || row.computeUnits != device.computeUnits) continue;
    ++own;
    if (findStored(catalog, row.solution) == nullptr) {
      if (++gone <= kMaxReports)
        reportSkipped(row, fmt::format("the {} catalog has no solution {}", catalog.target, row.solution));
    } else if (row.leastN) {
      ranges_[layerOf(row.problem)].push_back(&row);
    } else {
      exact_[row.problem] = &row;
    }
  }
  const std::string& file = settings().tuningOverrideFile;
  if (gone > kMaxReports)
    log::warnOnce(
        fmt::format("{}: {} more rows name a solution that is gone; skipped", file, gone - kMaxReports));
  if (own == 0 && !overrides().empty()) {
    const TuningRow& first = overrides().front();
    log::warnOnce(fmt::format("{}: no row is for {} with {} compute units; the first is for {} with {}", file,
                              catalog.target, device.computeUnits, printable(first.target),
                              first.computeUnits));
  }
}

const TuningRow* TuningTable::find(const Problem& problem) const {
  if (exact_.empty() && ranges_.empty()) return nullptr;
  if (const auto found = exact_.find(tuningKeyOf(problem)); found != exact_.end()) return found->second;
  const auto layer = ranges_.find(layerOf(problem));
  if (layer == ranges_.end()) return nullptr;
  const auto width = [](const TuningRow* row) { return row->problem.n - row->leastN.value_or(0); };
  const TuningRow* best = nullptr;
  for (const TuningRow* row : layer->second) {
    if (row->covers(problem.n) && (best == nullptr || width(row) <= width(best))) best = row;
  }
  return best;
}

std::string placeOf(const TuningRow& row) {
  return fmt::format("{}:{}", settings().tuningOverrideFile, row.line);
}

void reportSkipped(const TuningRow& row, std::string_view cause) {
  log::warnOnce(placeOf(row), fmt::format("{}: {}; skipped", placeOf(row), cause));
}

}  // namespace gemmlt
