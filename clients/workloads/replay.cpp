#include "clients/workloads/replay.hpp"

#include <fmt/format.h>

#include "clients/workloads/console.hpp"
#include "kernels/targets.hpp"
#include "library/support/settings.hpp"
#include "library/tuning/stored_solutions.hpp"

namespace gemmlt::clients {

void adaptToTarget(std::span<Request> requests, std::string_view target) {
  const Target* row = findTarget(target);
  if (row == nullptr || row->architecture.vendor == Vendor::host) return;
  const bool fnuz = row->architecture.fp8 == Encoding::fnuz;
  const auto adapt = [&](DataType& type) {
    using enum DataType;
    if (type == e4m3 || type == e4m3Fnuz) type = fnuz ? e4m3Fnuz : e4m3;
    if (type == e5m2 || type == e5m2Fnuz) type = fnuz ? e5m2Fnuz : e5m2;
  };
  for (Request& request : requests) {
    Problem& p = request.matmul.problem;
    const bool asTyped = request.source == Source::typed && (request.namesEncoding || !fnuz);
    // Weights are widened by the kernel, so a target that takes them has OCP's encoding whatever its own is.
    const bool ocpWeights = p.types.a == DataType::e4m3 && widensWeights(p.types) &&
                            !isNarrowFloat(p.types.output) &&
                            p.layout == Layout{Transpose::yes, Transpose::no};
    if (asTyped || ocpWeights || p.scaling() == Scaling::mx || !request.isMatmul()) continue;
    for (DataType* type : {&p.types.a, &p.types.b, &p.types.output, &p.biasType, &p.auxType}) adapt(*type);
    for (std::optional<DataType>& type : request.computeInputs) {
      if (type) adapt(*type);
    }
    request.label = labelOf(p);
  }
}

void forgetStaleSolutions(std::span<Request> requests, const Catalog& catalog) {
  for (Request& request : requests) {
    if (request.source != Source::log || !request.solutionIndex) continue;
    if (!settings().tuningOverrideFile.empty()) {
      noteOnce(
          fmt::format("the library chooses, with {}; --algo_method index reruns a file's logged solutions",
                      settings().tuningOverrideFile));
    } else if (findStored(catalog, SolutionIndex{*request.solutionIndex}) == nullptr) {
      noteOnce(fmt::format("the log has solutions that the {} catalog lacks, so there the library chooses",
                           catalog.target));
    } else {
      continue;
    }
    request.solutionIndex.reset();
    request.grid = request.splitK = 0;
  }
}

}  // namespace gemmlt::clients
