// What was built for one target: its kernels, the solutions over them, and the devices that run them.
#pragma once

#include <filesystem>
#include <limits>
#include <string>
#include <vector>

#include "library/catalog/device_logic.hpp"
#include "library/problem/problem.hpp"

namespace gemmlt {

struct Extent3 {
  int32_t m = 1;
  int32_t n = 1;
  int32_t k = 1;

  int32_t volume() const { return m * n * k; }
  bool operator==(const Extent3&) const = default;
};

// What a kernel demands of a problem. The defaults demand nothing.
struct KernelLimits {
  int32_t alignment = 1;    // Bytes, for the pointers, leading dimensions and batch strides of A and B.
  int32_t rowMultiple = 1;  // The rows of A and of B, as stored, are a multiple of this.
  int64_t minK = 0;
  int64_t maxSize = std::numeric_limits<int64_t>::max();         // Of m, n and k.
  int64_t maxLdBytes = std::numeric_limits<int64_t>::max();      // Of A and B.
  int64_t maxStrideBytes = std::numeric_limits<int64_t>::max();  // Of A and B.
  // A plan meets these four, and the alignment, by repacking the operand into the workspace.
  bool alongK = false;        // K is the contiguous side of A and of B.
  bool transposesA = false;   // Exempts A from alongK.
  bool oneType = false;       // An FP8 operand beside an f16 one has been widened.
  bool unswizzled = false;    // Neither operand is pre-swizzled.
  bool stridedBatch = false;  // The batch is no pointer array.
  // Of a convolution.
  int32_t channelMultiple = 1;
  int32_t maxStride = std::numeric_limits<int32_t>::max();
  int32_t maxReach = std::numeric_limits<int32_t>::max();  // Of each padding, and of (filter - 1) * dilation.

  bool operator==(const KernelLimits&) const = default;
};

// One code object, holding one entry point of the same name.
struct Kernel {
  std::string name;
  std::string family;  // The source it is an instance of, such as "tma".
  std::string file;    // In the catalog's folder; empty for the host.
  uint64_t checksum = 0;
  Extent3 tile;
  Extent3 instruction;
  Extent3 fragment;  // The sums that one read of A and B from shared memory serves.
  int32_t threads = 0;
  int32_t sharedBytes = 0;  // Requested at launch on NVIDIA; static on AMD.
  int32_t occupancy = 1;    // Workgroups that fit one compute unit.
  int32_t stages = 1;       // K steps held or in flight.
  int32_t teams = 1;        // Per workgroup; see joinPartials.
  bool persistent = false;  // Launch what fits the device, rather than a workgroup per tile.
  bool pingPong = false;    // Two tiles are in progress, so that an epilogue hides behind a main loop.
  int32_t rowSumParts = 1;  // See GemmArguments::rowSums.
  int32_t groupBytes = 0;   // See GroupTable::kernelData.
  // If not 0, a tile is as many whole products of the batch as fit in this much shared memory, and the kernel
  // takes tiny::Arguments and keeps no row sums.
  int32_t stagingBytes = 0;
  KernelLimits limits;
  // The matrix instruction computes D's transpose, so its width lies along m, and it keeps no row sums.
  bool exchanged = false;
  // A launch may narrow the tile by up to `narrowings` times `widthStep`, if that operand lies along K.
  int32_t narrowings = 0;
  int32_t widthStep = 1;
  int32_t storeBufferBytes = 0;  // Of a buffer in shared memory from which TMA stores D.

  int32_t width() const { return exchanged ? tile.m : tile.n; }
  Extent3 tileOfWidth(int32_t width) const {
    return {exchanged ? width : tile.m, exchanged ? tile.n : width, tile.k};
  }

  bool operator==(const Kernel&) const = default;
};

// In [2^30, 2^31): a hash of the solution's name, so it is the same in every build.
enum class SolutionIndex : int32_t {};
SolutionIndex indexOfName(std::string_view solutionName);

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
  Scaling scaling = Scaling::none;

  bool operator==(const Solution&) const = default;
};

struct Catalog {
  std::string target;  // "gfx942", "sm_90a", "host"
  std::filesystem::path folder;
  std::vector<DeviceLogic> devices;
  std::vector<Kernel> kernels;
  std::vector<Solution> solutions;  // Sorted by index.

  const Kernel& kernelOf(const Solution& solution) const { return kernels[solution.kernel]; }
  // Null if there is none.
  const Solution* find(SolutionIndex index) const;
  // The logic written for the nearest number of compute units.
  const DeviceLogic& logicFor(int32_t computeUnits) const;
};

// lib/gemmlt in the tree whose bin/ holds the running program.
std::filesystem::path catalogRootOfProgram();

// `root` holds one folder per target. Each failure names the path and the cause.
std::vector<std::string> installedTargets(const std::filesystem::path& root);
Catalog loadCatalog(const std::filesystem::path& root, std::string_view target);
// Checked against the index's checksum.
std::vector<std::byte> readCodeObject(const Catalog& catalog, const Kernel& kernel);

}  // namespace gemmlt
