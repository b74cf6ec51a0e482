// A tuning file as a list of problems, whatever their devices, so that it can be tuned again.
#include "clients/workloads/command_syntax.hpp"
#include "clients/workloads/console.hpp"
#include "clients/workloads/problem_list.hpp"
#include "library/log/record.hpp"
#include "library/tuning/tuning_file.hpp"

namespace gemmlt::clients {
namespace {

class TuningRows final : public ProblemList {
 public:
  explicit TuningRows(LineReader& lines) : lines_(lines) {
    std::string text;
    while (const auto line = lines.next()) text.append(*line).push_back('\n');
    file_ = parseTuningFile(text, lines.path());
    for (const std::string& complaint : file_.complaints) noteOnce(complaint);
  }

  size_t size() const override { return file_.rows.size(); }

  // A row has only the typical group, which is all that the log of groups on the device has too.
  Fields fieldsOf(size_t index) const override {
    const Problem& problem = file_.rows[index].problem;
    Problem logged = problem;
    logged.groupsOnDevice = problem.operation == Operation::grouped;
    Fields fields = parseCommand("gemmlt" + log::recordOf(logged, {}).flags);
    fields.set("use_user_args", problem.groupsOnDevice ? "true" : "false");
    // A row does not say how its groups are given, but only a stack can have out scales.
    if (logged.groupsOnDevice && problem.outScale != Scale::none) fields.set("stacked", "offsets");
    fields.set("alpha", "1");
    fields.set("activation_type", benchName(problem.activation));
    fields.set("activation_arg2", "inf");
    fields.set("sm_count_target", std::to_string(problem.computeUnitTarget));
    fields.set("any_stride", "true");
    return fields;
  }

  std::string originOf(size_t index) const override { return lines_.placeOf(file_.rows[index].line); }

  std::optional<Source> sourceOf(size_t index) const override {
    return file_.rows[index].leastN ? Source::tunedRange : Source::tunedRow;
  }

 private:
  const LineReader& lines_;
  TuningFile file_;
};

}  // namespace

std::unique_ptr<ProblemList> readTuningRows(LineReader& lines) { return std::make_unique<TuningRows>(lines); }

}  // namespace gemmlt::clients
