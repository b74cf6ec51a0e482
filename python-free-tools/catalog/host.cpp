// The host's solutions call OpenBLAS, so there is nothing to compile.
#include "python-free-tools/catalog/vendor.hpp"

namespace gemmlt::catalog {
namespace {

std::vector<Recipe> expand(const LogicValue& line, std::string_view target) {
  line.allowKeys({"family", "types", "layouts"});
  line.at("family").oneOf({"openblas"});

  Recipe recipe;
  recipe.kernel.name = fmt::format("{}_OpenBLAS", target);
  recipe.kernel.family = "openblas";
  // OpenBLAS does its own blocking; this is only the unit in which selection counts work.
  recipe.kernel.tile = {64, 64, 64};
  recipe.kernel.threads = 1;
  recipe.kernel.persistent = true;
  for (const TypeSet& types : typeSetsOf(line)) {
    for (const Layout layout : layoutsOf(line)) {
      recipe.solutions.push_back(makeSolution(target, types, layout, "OpenBLAS"));
    }
  }
  return {recipe};
}

}  // namespace

const Vendor kHost{.targetPrefix = "host",
                   .folder = {},
                   .compiler = {},
                   .extension = {},
                   .expand = expand,
                   .inspect = nullptr};

}  // namespace gemmlt::catalog
