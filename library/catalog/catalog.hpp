// What was built for one target: its kernels, the solutions over them, and the devices that run them.
#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "library/catalog/device_logic.hpp"
#include "library/catalog/kernel.hpp"
#include "library/problem/problem.hpp"

namespace gemmlt {

inline constexpr int32_t kMaxClusterSize = 8;

// In [2^30, 2^31): a hash of the solution's name, so it is the same in every build.
enum class SolutionIndex : int32_t {};
SolutionIndex indexOfName(std::string_view solutionName);

// The scales that the epilogue applies, so that any main loop takes them.
inline constexpr Scales kOuterScales{Scale::none, Scale::scalar, Scale::vector};

// Those that A may have, where its weights are widened to the type of B.
constexpr Scales scalesOfWeights(const TypeSet& types) {
  if (types.a == DataType::e2m1) return {Scale::mx, Scale::ue4m3Per16};
  Scales scales = kOuterScales;
  if (types.a == DataType::i4) scales.bits |= scalesWith(&ScaleFormat::type, types.b).bits;
  return scales;
}

// One way of launching a kernel.
struct Solution {
  std::string name;
  SolutionIndex index{};
  uint32_t kernel = 0;  // Position in Catalog::kernels.
  TypeSet types{};
  Layout layout{};
  Extent3 cluster;       // Workgroups that share loads along m and n, or share one tile along k.
  bool streamK = false;  // Splits K between workers, through the workspace.
  Operation operation = Operation::matmul;
  // With its type in `types`, each of these gives the formats in which that operand may come.
  Scales scalesOfA = kOuterScales;
  Scales scalesOfB = kOuterScales;
  Scale outScale = Scale::none;  // With one, its kernel runs only under a gate.

  Scaling scaling() const { return scalingOf(scalesOfA.first(), scalesOfB.first()); }
  bool takesScales(const Problem& problem) const {
    return scalesOfA.has(problem.scaleA) && scalesOfB.has(problem.scaleB) && outScale == problem.outScale;
  }
  bool operator==(const Solution&) const = default;
};

struct Catalog {
  std::string target;
  std::filesystem::path folder;
  std::vector<DeviceLogic> devices;
  std::vector<Kernel> kernels;
  std::vector<Solution> solutions;  // Sorted by index.

  bool readsShuffled() const {
    return std::ranges::any_of(kernels, [](const Kernel& kernel) { return kernel.limits.readsShuffled; });
  }
  const Kernel& kernelOf(const Solution& solution) const { return kernels[solution.kernel]; }
  // The position of the kernel that a GPU launches.
  uint32_t launchedFor(const Problem& problem, const Solution& solution) const {
    return problem.gated() && solution.outScale == Scale::none ? kernelOf(solution).gatedTwin
                                                               : solution.kernel;
  }
  // Null if there is none.
  const Solution* find(SolutionIndex index) const;
  // The position of a support kernel.
  std::optional<uint32_t> find(ArgumentLayout support) const;
  // The logic written for that many compute units, or for a card that has them in one partition, or else for
  // the nearest number.
  const DeviceLogic& logicFor(int32_t computeUnits) const;
};

// lib/gemmlt in the tree whose bin/ holds the running program.
std::filesystem::path catalogRootOfProgram();

// `root` holds one folder per target. Each failure names the path and the cause.
std::vector<std::string> installedTargets(const std::filesystem::path& root);
Catalog loadCatalog(const std::filesystem::path& root, std::string_view target);
// Its file is checked against the index's checksum, and then decompressed.
std::vector<std::byte> readCodeObject(const Catalog& catalog, const Kernel& kernel);
// What that file holds.
std::string compressCodeObject(std::string_view object);

}  // namespace gemmlt
