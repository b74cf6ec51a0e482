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

// A log has a layer at many sizes, and its solutions and counts hold only for those.
void resizeLogged(std::vector<Request>& requests, const Fields& flags) {
  const auto given = [&](std::string_view key) { return flags.find(key) != nullptr; };
  if (!given("m") && !given("n") && !given("k") && !given("batch_count")) return;
  std::unordered_set<Problem, BytewiseHash> seen;
  std::erase_if(requests, [&](const Request& request) {
    return request.source != Source::typed && request.unsupported.empty() &&
           !seen.insert(tuningKeyOf(request.matmul.problem)).second;
  });
  for (Request& request : requests) {
    request.calls = 0;
    if (request.source != Source::log || given("solution_index") || given("algo_method")) continue;
    request.solutionIndex.reset();
    if (!given("grid") && !given("splitk")) request.grid = request.splitK = 0;
  }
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
  requests.reserve(problems->size() * sweeps.size());
  for (size_t index = 0; index < problems->size(); ++index) {
    try {
      Fields fields = problems->fieldsOf(index);
      for (const Fields& overrides : sweeps) {
        fields.overrideWith(overrides);
        Request& request = requests.emplace_back(resolve(fields));
        request.origin = problems->originOf(index);
        request.source = problems->sourceOf(index).value_or(request.source);
      }
    } catch (const Error& error) {
      fail(error.status(), "{}: {}", problems->originOf(index), printable(error.what()));
    }
  }
  resizeLogged(requests, flags);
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
