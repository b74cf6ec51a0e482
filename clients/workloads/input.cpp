#include "clients/workloads/input.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "clients/workloads/problem_list.hpp"
#include "clients/workloads/sweeps.hpp"
#include "library/catalog/catalog.hpp"
#include "library/support/error.hpp"
#include "library/support/hash.hpp"
#include "library/support/limits.hpp"
#include "library/support/text.hpp"
#include "library/tuning/tuning_file.hpp"

namespace gemmlt::clients {
namespace {

bool resizes(const Fields& flags) {
  return std::ranges::any_of(std::array{"m", "n", "k", "batch_count"},
                             [&](const char* key) { return flags.find(key) != nullptr; });
}

// What a log or a tuning row says of these holds only for its own sizes.
void forgetWhatFollowsFromSizes(Fields& fields, const Fields& flags) {
  for (const char* key : {"any_stride", "scaleA_line_stride", "scaleA_block_stride", "scaleB_line_stride",
                          "scaleB_block_stride"})
    fields.erase(key);
  if (flags.find("algo_method") != nullptr) return;
  for (const char* key : {"algo_method", "solution_index", "grid", "splitk"}) fields.erase(key);
}

std::vector<Request> requestsIn(LineReader&& lines, const Fields& flags) {
  const auto problems = isTuningFile(lines.ahead()) ? readTuningRows(lines)
                        : isYaml(lines.ahead())     ? readYaml(lines)
                                                    : readLog(lines);
  if (problems->size() == 0) {
    fail(kInvalid,
         "{} has no bench line, profile record, tuning row, Tests: entry, or CSV header with the columns m "
         "and transA",
         lines.path().string());
  }
  const std::vector<Fields> sweeps = sweepsOf(flags);
  if (problems->size() * sweeps.size() > std::max(limits::kProblems, problems->size()))
    fail(kInvalid, "{} and the sweep make more than {} problems", lines.path().string(), limits::kProblems);
  std::vector<Request> requests;
  requests.reserve(problems->size());
  std::unordered_set<Problem, BytewiseHash> seen;
  for (size_t index = 0; index < problems->size(); ++index) {
    try {
      Fields fields = problems->fieldsOf(index);
      const Source source = problems->sourceOf(index).value_or(sourceOf(fields));
      const bool resized = source != Source::typed && resizes(flags);
      if (resized) forgetWhatFollowsFromSizes(fields, flags);
      for (const Fields& overrides : sweeps) {
        fields.overrideWith(overrides);
        Request request = resolve(fields);
        request.origin = problems->originOf(index);
        request.source = source;
        if (resized) request.calls = 0;
        // A log has each layer at many sizes.
        if (!resized || seen.insert(tuningKeyOf(request.matmul.problem)).second)
          requests.push_back(std::move(request));
      }
    } catch (const Error& error) {
      fail(error.status(), "{}: {}", problems->originOf(index), printable(error.what()));
    }
  }
  return requests;
}

}  // namespace

std::vector<Request> readRequests(const std::filesystem::path& path, const Fields& overrides) {
  return requestsIn(LineReader(path), overrides);
}

std::vector<Request> parseRequests(std::string_view text, const std::filesystem::path& path,
                                   const Fields& overrides) {
  return requestsIn(LineReader(text, path), overrides);
}

std::filesystem::path suitePath(std::string_view name) {
  return catalogRootOfProgram().parent_path().parent_path() / "share/gemmlt" / fmt::format("{}.yaml", name);
}

void keepGroups(std::vector<Request>& requests, const std::vector<std::string>& groups) {
  if (groups.empty()) return;
  std::set<std::string> present;
  for (const Request& request : requests) present.insert(request.group);
  for (const std::string& group : groups) {
    if (!present.contains(group)) {
      fail(kInvalid, "there is no group '{}'; the groups are: {}", group,
           fmt::to_string(fmt::join(present, ", ")));
    }
  }
  std::erase_if(requests, [&](const Request& request) {
    return std::find(groups.begin(), groups.end(), request.group) == groups.end();
  });
}

}  // namespace gemmlt::clients
