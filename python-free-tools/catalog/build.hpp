// From logic files and kernel sources to one target's catalog.
#pragma once

#include "python-free-tools/catalog/family.hpp"

namespace gemmlt::catalog {

struct BuildOptions {
  std::string target;
  std::filesystem::path source;  // Holds kernels/.
  std::filesystem::path logic;
  std::filesystem::path output;  // The catalog goes into output/<target>.
  std::filesystem::path cache;   // What was compiled waits in cache/<target> for the next build.
  std::string compiler;          // If it is empty, the toolchain's is used.
  unsigned jobs = 1;
  bool warningsAreErrors = false;
};

// Lines that describe the same kernel give one recipe. Fails if two solutions have the same index.
std::vector<Recipe> recipesOf(const TargetLogic& logic);

// Fails if the library would refuse it.
Catalog catalogOf(const TargetLogic& logic, std::span<const Recipe> recipes);

// Leaves the previous catalog as it was unless every kernel is fit to ship.
Catalog buildCatalog(const BuildOptions& options);

}  // namespace gemmlt::catalog
