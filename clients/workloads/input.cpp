#include "clients/workloads/input.hpp"

#include <algorithm>
#include <set>

#include "clients/workloads/problem_list.hpp"
#include "library/catalog/catalog.hpp"
#include "library/support/error.hpp"
#include "library/support/text.hpp"

namespace gemmlt::clients {
namespace {

std::vector<Request> requestsIn(LineReader&& lines, const Fields& overrides) {
  const auto problems = isYaml(lines.ahead()) ? readYaml(lines) : readLog(lines);
  if (problems->size() == 0) {
    fail(kInvalid,
         "{} has no bench line, profile record, Tests: entry, or CSV header with the columns m and transA",
         lines.path().string());
  }
  std::vector<Request> requests;
  requests.reserve(problems->size());
  for (size_t index = 0; index < problems->size(); ++index) {
    try {
      Fields fields = problems->fieldsOf(index);
      fields.overrideWith(overrides);
      requests.emplace_back(resolve(fields)).origin = problems->originOf(index);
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
