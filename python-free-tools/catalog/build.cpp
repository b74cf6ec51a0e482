#include "python-free-tools/catalog/build.hpp"

#include <algorithm>
#include <set>

#include "library/catalog/index.hpp"
#include "library/support/file.hpp"
#include "library/support/limits.hpp"
#include "python-free-tools/catalog/compile.hpp"
#include "python-free-tools/catalog/support.hpp"

namespace gemmlt::catalog {
namespace {

namespace fs = std::filesystem;

void writeCatalog(const Catalog& catalog, const std::vector<std::string>& objects,
                  std::string_view extension) {
  const std::string index = encodeIndex(catalog);
  if (index.size() > limits::kIndexBytes)
    fail(kBuildFailed, "the index would have {} bytes; the limit is {}", index.size(), limits::kIndexBytes);
  fs::create_directories(catalog.folder);
  std::set<fs::path> current;
  for (size_t i = 0; i < objects.size(); ++i) {
    if (objects[i].empty()) continue;
    replaceFile(*current.insert(catalog.folder / catalog.kernels[i].file).first, objects[i], kBuildFailed);
  }
  replaceFile(catalog.folder / kIndexFile, index, kBuildFailed);
  for (const fs::path& path : std::vector<fs::path>(fs::directory_iterator(catalog.folder), {})) {
    if (!extension.empty() && path.extension() == extension && !current.contains(path)) fs::remove(path);
  }
}

}  // namespace

std::vector<Recipe> recipesOf(const TargetLogic& logic) {
  struct Origin {
    std::string name;
    const LogicValue* line;
  };
  std::map<SolutionIndex, Origin> taken;
  std::vector<Recipe> recipes;
  for (const LogicValue& line : logic.tileLines) {
    for (Recipe& recipe : vendorOf(logic.target).expand(line, logic.target)) {
      auto same =
          std::ranges::find(recipes, recipe.kernel.name, [](const Recipe& old) { return old.kernel.name; });
      if (same == recipes.end()) {
        same = recipes.insert(same, {recipe.kernel, {}, recipe.source, recipe.flags});
      } else if (same->kernel != recipe.kernel || same->flags != recipe.flags) {
        line.refuse("an earlier line gives the name {} to a different kernel", recipe.kernel.name);
      }
      for (Solution& solution : recipe.solutions) {
        solution.index = indexOfName(solution.name);
        if (const auto [first, added] = taken.emplace(solution.index, Origin{solution.name, &line}); !added) {
          const auto& [name, earlier] = first->second;
          if (name == solution.name) line.refuse("{} is already listed at {}", name, earlier->place());
          line.refuse("{} has the same solution index as {} at {}", solution.name, name, earlier->place());
        }
        same->solutions.push_back(std::move(solution));
      }
    }
  }
  return recipes;
}

Catalog catalogOf(const TargetLogic& logic, std::span<const Recipe> recipes) {
  Catalog catalog{logic.target, {}, logic.devices, {}, {}};
  for (DeviceLogic& device : catalog.devices) device.traits = vendorOf(logic.target).traits;
  for (const Recipe& recipe : recipes) {
    for (const Solution& solution : recipe.solutions)
      catalog.solutions.emplace_back(solution).kernel = catalog.kernels.size();
    catalog.kernels.push_back(recipe.kernel);
  }
  std::ranges::sort(catalog.solutions, {}, &Solution::index);
  if (const auto flaw = flawOf(catalog)) fail(kBuildFailed, "{}", printable(*flaw));
  return catalog;
}

Catalog buildCatalog(const BuildOptions& options) {
  const TargetLogic logic = readLogic(options.logic, options.target);
  std::vector<Recipe> recipes = recipesOf(logic);
  std::ranges::move(supportRecipes(logic.target), std::back_inserter(recipes));
  const std::vector<std::string> objects = compileAll(recipes, options);

  Catalog catalog = catalogOf(logic, recipes);
  catalog.folder = options.output / logic.target;
  writeCatalog(catalog, objects, vendorOf(logic.target).extension);
  return catalog;
}

}  // namespace gemmlt::catalog
