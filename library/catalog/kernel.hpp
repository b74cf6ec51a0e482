// What a family declares of each of its kernels. It is all that selection and the back ends know of one.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "kernels/common/epilogue.hpp"

namespace gemmlt {

struct Extent3 {
  int32_t m = 1;
  int32_t n = 1;
  int32_t k = 1;

  int32_t volume() const { return m * n * k; }
  bool operator==(const Extent3&) const = default;
};

inline constexpr int32_t kLargestGateMultiple = 128;

// What a kernel demands of a problem. The defaults demand nothing, but take no gate and no shuffled A.
struct KernelLimits {
  int32_t alignment = 1;      // Bytes, for the pointers, leading dimensions and batch strides of A and B.
  int32_t rowMultiple = 1;    // The rows of A and of B, as stored, are a multiple of this.
  int32_t depthMultiple = 1;  // k is a multiple of this, which no repacking can change. A and B lie along K.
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
  // It gathers tokens within Gather::kNearBytes. A kernel that demands no alignment gathers from anywhere.
  bool gathersNear = false;
  bool readsShuffled = false;  // Its 4-bit weights may be in either order. No repacking changes that.
  // Of a convolution.
  int32_t channelMultiple = 1;
  int32_t maxStride = std::numeric_limits<int32_t>::max();
  int32_t maxReach = std::numeric_limits<int32_t>::max();  // Of each padding, and of (filter - 1) * dilation.
  // An operand may exceed maxLdBytes if its part of a window spans at most these bytes. Along K that part is
  // the lines that it really has, over all of K. Across K it is one whole step.
  Extent3 window{};
  int64_t maxWindowBytes = 0;
  // Under a gate, m is a multiple of this power of two. With 0 it takes no gate.
  int32_t gateMultiple = 0;
  uint32_t maxGateBytes = 0;  // That Gate::reachOfTile rows span, in A and in its scales. 0 is any.

  bool operator==(const KernelLimits&) const = default;
};

// What the entry point takes. A GEMM has one of the first four, and each of the others is one support kernel.
enum class ArgumentLayout : uint8_t {
  none,        // The host runs it.
  gemm,        // GemmArguments.
  tensorMaps,  // wgmma::Arguments.
  tiny,        // tiny::Arguments. A tile is as many whole products of the batch as fit in stagingBytes.
  repack,
  matrixTransform,
  biasGradient,
  recomputedGradient,
  groupSetUp,
  groupMaps,  // wgmma::SetUpArguments.
  stackMaps,  // The same, where only the tokens vary.
  count
};

// How A and B reach shared memory, or do without it.
enum class LoadPath : uint8_t {
  elements,     // Threads load them one at a time, through registers.
  vectors,      // Threads load 16 bytes at a time, through registers.
  directToLds,  // Threads load them straight into LDS.
  asyncCopy,    // Threads issue cp.async at any alignment, which takes cycles from the arithmetic.
  tma,
  // Threads load the matrix instructions' operands themselves, and A past the caches. An instruction then
  // serves only a waveTile of D. A tile with no more columns than that skips the loads and products of the
  // rest.
  directToRegisters
};

// When the main loop moves its accumulators out of the matrix unit every few steps.
enum class Promotion : uint8_t { never, unlessFastAccumulate, always };

// The order in which a main loop takes the steps of K that it is given. With the depth of its instruction and
// its promotion, that fixes the bits of a sum.
enum class Walk : uint8_t {
  irregular,  // It reorders K within a step, or shares the steps out among its waves.
  ascending,
  lastStepFirst,         // That step may be short of K. The others then ascend.
  lastOrEmptyStepFirst,  // Likewise, and it may be given a last step that lies wholly past K.
  byValuesInTile         // It may sum a whole tile again in another way, for the sake of one element.
};

// A further entry point, which gives the same bits as the main one for some problems, and starts and ends
// sooner.
struct CompactEntry {
  std::string name;
  DataType a;
  DataType b;
  DataType output;
  Features features;
  bool shuffled = false;  // These three are of 4-bit weights.
  bool zeroPoints = false;
  bool shortGroups = false;  // Without zero points it takes any.

  bool operator==(const CompactEntry&) const = default;
};

// One code object. Its main entry point has the same name.
struct Kernel {
  std::string name;
  std::string family;  // It is for people to read; the library never compares it.
  std::string file;    // It is in the catalog's folder. The host has none.
  uint64_t checksum = 0;
  std::vector<CompactEntry> compactEntries{};

  ArgumentLayout arguments = ArgumentLayout::gemm;
  LoadPath loadPath = LoadPath::elements;
  Promotion promotion = Promotion::never;
  Walk walk = Walk::irregular;
  KernelLimits limits;

  // An epilogue that is in neither of these goes through the full one.
  Epilogues fastEpilogues{};       // These need the columns of C and D to start on 16 bytes.
  Epilogues unalignedEpilogues{};  // These store an element at a time where they must.
  bool storesWholeChunks = false;  // The fast epilogues need the columns to end on 16 bytes too.
  int32_t rowSumParts = 0;         // See GemmArguments::rowSums. With 0 it keeps none.

  Extent3 tile;
  Extent3 instruction;
  Extent3 waveTile;        // The accumulators that one read of A and B from shared memory serves.
  bool exchanged = false;  // The matrix instruction computes D's transpose, so its width lies along m.
  // A launch may narrow the tile by up to `narrowings` times `widthStep`, if that operand lies along K.
  int32_t narrowings = 0;
  int32_t widthStep = 1;

  int32_t threads = 0;
  int32_t sharedBytes = 0;       // NVIDIA's launches request it; on AMD it is static.
  int32_t occupancy = 1;         // This many workgroups fit one compute unit.
  int32_t stages = 1;            // This many K steps are held or in flight.
  int32_t teams = 1;             // See joinPartials.
  int32_t slices = 1;            // A team is this many parts, which take its K steps in turn.
  bool pingPong = false;         // Two tiles are in progress, so that an epilogue hides behind a main loop.
  bool loadsInTurns = false;     // Two warps load each operand, which shortens the least step.
  bool persistent = false;       // A launch has what fits the device, rather than a workgroup per tile.
  int32_t groupBytes = 0;        // See GroupTable::kernelData.
  int32_t stagingBytes = 0;      // See ArgumentLayout::tiny.
  int32_t storeBufferBytes = 0;  // TMA stores D from buffers of this size.
  // The position of the kernel that runs its solutions under a gate, or 0. That one has the same tile and
  // sums alike, and has no solutions of its own.
  uint32_t gatedTwin = 0;

  bool runsOnHost() const { return arguments == ArgumentLayout::none; }
  bool tilesWholeProducts() const { return arguments == ArgumentLayout::tiny; }
  int32_t width() const { return exchanged ? tile.m : tile.n; }
  Extent3 tileOfWidth(int32_t width) const {
    return {exchanged ? width : tile.m, exchanged ? tile.n : width, tile.k};
  }

  bool operator==(const Kernel&) const = default;
};

}  // namespace gemmlt
