#include "clients/workloads/selection.hpp"

#include "library/api/validate.hpp"
#include "library/backend/backend.hpp"
#include "library/support/error.hpp"
#include "library/support/settings.hpp"

namespace gemmlt::clients {
namespace {

std::shared_ptr<Backend> openBackend(gemmltBackend_t backend, const Catalog& catalog) {
  if (backend == GEMMLT_BACKEND_HIP) return hip::open(catalog);
  return backend == GEMMLT_BACKEND_CUDA ? cuda::open(catalog) : host::open(catalog);
}

}  // namespace

const Selector& selectorOf(const Rig& rig) {
  // A process has one rig. The catalog is never destroyed, as the back end lasts as long as the process.
  static const Catalog* const kCatalog = new Catalog(loadCatalog(catalogRoot(), currentTarget()));
  // Only the back end knows what the driver says of a card, such as how many clusters fit it.
  static const Selector kSelector(*kCatalog, openBackend(rig.runtime.backend(), *kCatalog)->device(),
                                  settings().selection);
  return kSelector;
}

std::string currentTarget() {
  char* name = nullptr;
  check(gemmltGetArchName(&name));
  const std::unique_ptr<char, decltype(&std::free)> owned(name, std::free);
  return name;
}

std::filesystem::path catalogRoot() {
  return settings().catalogRoot.empty() ? catalogRootOfProgram()
                                        : std::filesystem::path(settings().catalogRoot);
}

Problem selectionProblem(const Selector& selector, const Request& request) {
  const Problem problem = request.isMatmul() ? apiProblemOf(request) : request.matmul.problem;
  checkTarget(selector.catalog(), problem);
  if (isEmpty(problem)) fail(kUnsupported, "D is empty, so nothing is chosen");
  return problem;
}

Contender contenderOf(Workload& workload, const Candidate& candidate) {
  const Plan& plan = candidate.plan;
  Contender contender = workload.contender(static_cast<int32_t>(plan.solution->index), plan.partition.grid,
                                           plan.partition.splitK);
  contender.microseconds = candidate.estimate.microseconds;
  return contender;
}

std::string repackingNote(const Plan& plan) {
  const Repacking repacking = plan.repacking;
  if (!repacking) return {};
  return fmt::format(" (repacks {}{}{})",
                     !repacking.b  ? "A"
                     : repacking.a ? "A and B"
                                   : "B",
                     plan.slicing ? fmt::format(" in slices of {}", plan.slicing.size) : "",
                     plan.blockRows != 0 ? fmt::format(", {} rows at a time", plan.blockRows) : "");
}

TuningRow tuningRowOf(const Workload& workload, const Contender& winner) {
  const Selector& selector = selectorOf(workload.rig());
  return {.target = selector.catalog().target,
          .computeUnits = selector.device().computeUnits,
          .problem = tuningKeyOf(selectionProblem(selector, workload.request())),
          .solution = winner.name,
          .partition = {winner.grid, winner.splitK},
          .microseconds = winner.microseconds};
}

}  // namespace gemmlt::clients
