// Tuning files: which solution to prefer for a problem on a device. docs/tuning-files.md has the format.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "library/select/plan.hpp"

namespace gemmlt {

struct TuningRow {
  std::string target;        // Catalog::target
  int32_t computeUnits = 0;  // Device::computeUnits
  Problem problem;
  std::string solution;  // Its name.
  Partition partition;
  double microseconds = 0;          // As measured, for the reader's information.
  size_t line = 0;                  // Where it was read from.
  std::optional<int64_t> leastN{};  // Of a row for a range, which ends with the problem's n.

  bool covers(int64_t n) const { return n >= leastN.value_or(problem.n) && n <= problem.n; }
};

struct TuningFile {
  std::vector<TuningRow> rows;
  std::vector<std::string> complaints;  // "path:line: cause", for the rows that cannot be read.
};

// The problem without what a row ignores: pointer alignment, a lone matrix's strides, and the type of an
// absent bias or aux.
Problem tuningKeyOf(Problem problem);
// The same without n too, which is what the rows for a layer's token counts have in common.
Problem layerOf(const Problem& problem);

// Whether the first line that counts is a tuning file's.
bool isTuningFile(std::string_view text);

// Both fail, with the path and the cause, if the file as a whole cannot be used.
TuningFile parseTuningFile(std::string_view text, const std::filesystem::path& path);
TuningFile readTuningFile(const std::filesystem::path& path);

// Appends the row, whole or not at all, so that it applies instead of any earlier one for its device and
// problem. Creates the file if need be. A file of another kind is refused and left as it is.
void saveTuningRow(const std::filesystem::path& path, const TuningRow& row);

// Moves each saved row into the place of the first earlier row that it replaces, and removes the others:
// those for its n, or if it has a range, also the ranges that end within it. Every other line is kept. It
// reads the whole file, so a run calls it once, at its end.
void removeReplacedRows(const std::filesystem::path& path, std::span<const TuningRow> saved);

}  // namespace gemmlt
