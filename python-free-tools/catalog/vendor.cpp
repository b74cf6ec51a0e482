#include "python-free-tools/catalog/vendor.hpp"

namespace gemmlt::catalog {

const Vendor& vendorOf(std::string_view target) {
  for (const Vendor* vendor : {&kHost, &kHopper, &kAmd}) {
    if (target.starts_with(vendor->targetPrefix)) return *vendor;
  }
  fail(GEMMLT_STATUS_INVALID_VALUE, "there are no kernel sources for the target {}", target);
}

std::string nameOf(Extent3 extent) { return fmt::format("{}x{}x{}", extent.m, extent.n, extent.k); }

Solution makeSolution(std::string_view target, TypeSet types, Layout layout, std::string_view parameters,
                      Extent3 cluster, bool streamK) {
  std::string name = fmt::format("{}_{}_{}_{}", target, nameOf(types), nameOf(layout), parameters);
  if (cluster != Extent3{}) name += "_CL" + nameOf(cluster);
  if (streamK) name += "_SK";
  return {.name = std::move(name), .types = types, .layout = layout, .cluster = cluster, .streamK = streamK};
}

Solution specialised(Solution solution, Operation operation, Scaling scaling) {
  constexpr std::array<std::string_view, 3> kScalings{"", "_BS128", "_MX"};
  constexpr std::array<std::string_view, 4> kOperations{"", "_GG", "_CONV", "_T3D"};
  solution.name.append(kScalings.at(static_cast<size_t>(scaling)))
      .append(kOperations.at(static_cast<size_t>(operation)));
  solution.operation = operation;
  solution.scaling = scaling;
  return solution;
}

}  // namespace gemmlt::catalog
