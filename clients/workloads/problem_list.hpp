// The problems of a file, as they were written. They are counted before any is worked out, so that a file
// with too many costs little.
#pragma once

#include "clients/workloads/line_reader.hpp"
#include "clients/workloads/request.hpp"

namespace gemmlt::clients {

class ProblemList {
 public:
  virtual ~ProblemList() = default;

  virtual size_t size() const = 0;
  // Fails with the cause alone.
  virtual Fields fieldsOf(size_t index) const = 0;
  // "file:line"
  virtual std::string originOf(size_t index) const = 0;
  // Where the fields do not tell it.
  virtual std::optional<Source> sourceOf(size_t /*index*/) const { return std::nullopt; }
};

// Whether the start of a file is that of a document with a `Tests:` list, or of a list that is no profile
// log.
bool isYaml(std::string_view text);
// Whether a line, without its comment, is one that only such a document has.
bool startsYamlSection(std::string_view line);

// The lines must outlive the result.
std::unique_ptr<ProblemList> readYaml(LineReader& lines);
// Bench lines, profile records and CSV, among any other lines.
std::unique_ptr<ProblemList> readLog(LineReader& lines);
std::unique_ptr<ProblemList> readTuningRows(LineReader& lines);

}  // namespace gemmlt::clients
