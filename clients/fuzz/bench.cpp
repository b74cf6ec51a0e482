// Logs, CSV and YAML. A matmul that is read must read back from its CSV row, and be safe to select for.
#include "clients/fuzz/harness.hpp"
#include "clients/workloads/input.hpp"
#include "clients/workloads/matmul_request.hpp"
#include "clients/workloads/selection.hpp"

using namespace gemmlt;
using namespace gemmlt::clients;

namespace {

void checkRequest(const Request& request) {
  fuzz::require(request.group == printable(request.group), "a group's name is plain text");
  if (!request.unsupported.empty()) return;
  static const Catalog catalog = fuzz::shippedCatalog("sm_90a");
  static const Selector selector(catalog, Device::of("h100", 132, catalog.devices.front()), {});
  const bool runs = fuzz::accepted([&] {
    const Problem problem = selectionProblem(selector, request);
    fuzz::checkPlan(selector, problem, selector.rank(problem, request.workspaceLimit, 1).front());
  });
  if (!runs || !request.isMatmul()) return;
  Record record;
  describeMatmul(request, record);
  std::string label;
  fuzz::accepted([&] { label = parseRequests(record.text(), "row").at(0).label; });
  fuzz::require(label == request.label, "a row reads back as its problem");
}

}  // namespace

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const std::string_view text(data, size);
  if (text.find('/') != text.npos) return -1;  // So that an `include:` stays in the working folder.
  fuzz::accepted([&] {
    const std::vector<Request> requests = parseRequests(text, "input");
    checkRequest(requests.front());
    if (requests.size() > 1) checkRequest(requests.back());
  });
  return 0;
}
