#include "library/tuning/stored_solutions.hpp"

#include <algorithm>

namespace gemmlt {
namespace {

// Up to version 0.4.0, some two-stage kernels that load straight into LDS did not say so in their names.
std::optional<std::string> formerNameOf(const Solution& solution) {
  constexpr std::string_view kToday = "_S2_DTL";
  const size_t at = solution.name.find(kToday);
  if (at == std::string::npos) return std::nullopt;
  return std::string(solution.name).replace(at, kToday.size(), "_S2");
}

}  // namespace

const Solution* findStored(const Catalog& catalog, SolutionIndex index) {
  if (const Solution* current = catalog.find(index)) return current;
  const auto renamed = std::ranges::find_if(catalog.solutions, [&](const Solution& solution) {
    const auto former = formerNameOf(solution);
    return former && indexOfName(*former) == index;
  });
  return renamed == catalog.solutions.end() ? nullptr : &*renamed;
}

const Solution* findStored(const Catalog& catalog, std::string_view name) {
  // An index is a hash, which a name that is gone may share with another.
  const Solution* found = findStored(catalog, indexOfName(name));
  return found != nullptr && (found->name == name || formerNameOf(*found) == name) ? found : nullptr;
}

}  // namespace gemmlt
