// Runs a catalog's kernel without the library, and keeps its counts.
#pragma once

#include <set>

#include "library/catalog/catalog.hpp"
#include "python-free-tools/sim/machine/code_object.hpp"
#include "python-free-tools/sim/machine/statistics.hpp"
#include "python-free-tools/sim/tests/program.hpp"

namespace gemmlt::sim {

// One tile of zeros, its K split among some workgroups, with the instructions at `removed` made no-ops.
struct TileRun {
  TileRun(const Gpu& gpu, const Catalog& catalog, const Solution& solution, uint32_t workers,
          const std::set<uint32_t>& removed = {}, uint32_t stepsEach = 6);

  // Where the executed instructions are whose text has that part.
  std::vector<uint32_t> find(std::string_view part) const;
  std::vector<uint32_t> findInMainLoop(std::string_view part) const;

  Memory memory;
  CodeObject module;
  Kernel& kernel;
  std::string fault;
};

}  // namespace gemmlt::sim
