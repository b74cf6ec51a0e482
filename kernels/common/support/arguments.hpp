// What the support kernels are launched with. MatrixTransform is its own kernel's argument.
#pragma once

#include "kernels/common/arguments.hpp"
#include "kernels/common/groups.hpp"
#include "kernels/common/matrix_transform.hpp"
#include "kernels/common/support/group_overlap.hpp"

namespace gemmlt::support {

inline constexpr int kThreads = 256;
inline constexpr int kChunkBytes = 16;

// One operand's copy. Lines and lengths are the source's. A thread takes a chunk of each of kLinesPerThread
// lines, and a tile is 2^widthShift chunks wide.
struct Copy {
  static constexpr int kLinesPerThread = 4;
  static constexpr uint32_t kTransposedWidthShift = 3;

  MatrixRef<const std::byte> from;  // Here both count bytes.
  MatrixRef<std::byte> to;          // Zeros fill each line to its ld.
  int64_t lines;
  int64_t lineBytes;
  int64_t lineValues;
  Divisor tilesAcross;
  Divisor matrixTiles;
  uint32_t tiles;
  uint32_t widthShift;
  DataType type;
  bool pointerArray;
  bool swizzled;
  bool transposes;  // Of elements of up to 4 bytes. A chunk of FP6 or FP4 is then 16 values.
  bool widens;      // From FP8 to f16.
};

// One operand's MX scales, on their way to the patches of Scale::mxSwizzled.
struct ScaleCopy {
  static constexpr uint32_t kPatchWords = 64;
  static constexpr uint32_t kTilePatches = kThreads / kPatchWords;

  BlockScales from;
  uint32_t* to;
  int64_t lines;
  int64_t blocks;
  Divisor patchesDeep;
  Divisor matrixPatches;
  uint32_t patches;

  GEMMLT_SHARED_CODE uint32_t tiles() const { return ceilDiv(patches, kTilePatches); }
};

struct RepackArguments {
  Copy copies[2];  // One that is not wanted has no tiles.
  ScaleCopy scales[2];
  uint32_t workgroups;
};

struct TransformArguments {
  static constexpr int kTileSide = 64;

  MatrixTransform transform;
  Divisor tileRows;
  Divisor matrixTiles;
  uint32_t tiles;
  uint32_t workgroups;
  Veto veto{};

  struct Corner {
    int64_t row;
    int64_t column;
    uint32_t batch;
  };

  GEMMLT_SHARED_CODE Corner cornerOf(uint32_t tile) const {
    const uint32_t batch = matrixTiles.divide(tile);
    const uint32_t inMatrix = tile - batch * matrixTiles.value;
    const uint32_t across = tileRows.divide(inMatrix);
    return {int64_t{inMatrix - across * tileRows.value} * kTileSide, int64_t{across} * kTileSide, batch};
  }
};

// A matrix by its lines and depths. The strides count elements.
struct Lines {
  const std::byte* data;
  int64_t count;
  int64_t depth;
  int64_t lineStride;
  int64_t depthStride;
  DataType type;
  bool swizzled;
};

// Sums each line of `terms`.
struct GradientArguments {
  static constexpr uint32_t kThreadShift = 10;
  static constexpr int kThreads = 1 << kThreadShift;
  static constexpr uint32_t kMaxLineShift = 5;

  Lines terms;
  std::byte* sums;
  DataType sumType;
  uint32_t workgroups;
  uint32_t lineShift;  // A workgroup takes 2^lineShift lines.
};

// Sums each row of the D that `gemm` makes of `sums.terms` and `b`.
struct RecomputingArguments {
  static constexpr uint32_t kThreadShift = 9;  // More threads would have too few registers.
  static constexpr int kThreads = 1 << kThreadShift;

  GradientArguments sums;
  Scale scaleKind;  // Of B, if the scales of both operands change along K.
  Lines b;
  GemmArguments gemm;
};

// What a tuned kernel asks of a group's A and B.
struct GroupKernel {
  uint64_t maxLdBytes;
  uint32_t alignment;  // Bytes, of their addresses, their leading dimensions and their stored rows.
  // See KernelLimits. They demand nothing unless there is a gate.
  uint32_t gateMultiple = 1;
  uint32_t maxGateBytes = 0;
};

// How a kernel cuts a group into tiles.
struct GroupTiling {
  Divisor tileM;  // Of a worker.
  Divisor tileN;
  Divisor tileK;
  Divisor bandRows;  // Before a group's bands are made equal.
};

// The scales of every group's A, or B.
struct GroupScales {
  Scale kind;    // None if they are not read.
  bool strided;  // Their strides are the launch's, and do not follow from the group's sizes.
};

enum class GroupInput : uint32_t { a, b, c, bias, scaleA, scaleB, count };

// A side of a stored input: one of a group's sizes, in blocks of 2^shift, rounded up to a power of two.
struct GroupSide {
  enum class Size : uint8_t { one, m, n, k, gathered };

  Size size = Size::one;
  uint8_t shift = 0;
  uint16_t multiple = 1;
};

// How every group stores one input. It is a table so that the device's code is short: one thread runs it,
// from memory, while the GEMM waits.
struct GroupStorage {
  static constexpr int64_t kOwnLd = -1;
  static constexpr int64_t kPacked = 0;  // The rows, rounded up to ldMultiple.

  GroupSide rows{};
  GroupSide columns{};
  int64_t ld = kPacked;
  uint8_t bits = 0;  // Of an element, or 0 if the input is not read.
  uint8_t ldMultiple = 1;
  bool swizzled = false;
};

// What every group must meet. One that does not suit the planned kernel goes to a general one, behind it.
struct GroupRules {
  int64_t maxSize;
  uint32_t maxTiles;
  int32_t maxDepth;  // What the types allow of k, whatever the kernel.
  GroupKernel planned;
  GroupTiling plannedTiling;
  GroupTiling generalTiling;
  bool handsOver;
  bool checkedStack;  // The host has checked a stack, so only a group's range of tokens can be wrong.
  bool marksRefused;  // With no status pointer, NaN in its D shows that a group was refused.
  uint8_t outputBits;
  bool gated;
  bool scaleDPerGroup;
  GroupScales scalesA;
  GroupScales scalesB;
  GroupStorage inputs[static_cast<uint32_t>(GroupInput::count)];

  // The GEMM waits while the set-up's code is fetched, so a kernel may be built for one answer.
  GEMMLT_SHARED_CODE bool onlyTokensVary() const {
#ifdef GEMMLT_ONLY_TOKENS_VARY
    return GEMMLT_ONLY_TOKENS_VARY;
#else
    return checkedStack;
#endif
  }

  GEMMLT_SHARED_CODE GroupTiling tilingOf(bool handedOver) const {
    return handedOver ? generalTiling : plannedTiling;
  }
};

// What a launch of groups on the device touches besides the groups' operands.
struct SharedRuns {
  static constexpr uint32_t kOutputs = 2;
  static constexpr uint32_t kInputs = 18;

  ColumnRuns outputs[kOutputs];
  ColumnRuns inputs[kInputs];
};

// Matrices of one shape, in bytes. They are behind an array of pointers, or else `stride` apart.
struct BatchOperand {
  const uint64_t* pointers;
  uint64_t first;
  uint64_t stride;
  uint64_t run;
  uint64_t pitch;
  uint64_t extent;
  uint32_t count;
  bool written;
  bool mayBeD;

  GEMMLT_SHARED_CODE ColumnRuns at(uint64_t address) const { return {address, run, pitch, address + extent}; }
};

// All that a pointer-array batch touches. The first `pointed` operands are behind its arrays, and D leads.
struct Batch {
  static constexpr uint32_t kMaxChunk = 1024;
  static constexpr uint32_t kMark = 1U << 30;  // Tells an entry's number from a group's.

  BatchOperand operands[21];
  uint32_t count;
  uint32_t pointed;
  uint32_t chunk;  // A workgroup's entries, a power of two.

  GEMMLT_SHARED_CODE static int32_t statusOf(uint32_t entry) {
    return static_cast<int32_t>(~(entry | kMark));
  }
};

// The work that needs to read arrays in device memory.
enum class GroupJob : uint8_t {
  // Fills the table's entries from `first` to `end`. Workgroup 0 counts tiles, 1 checks the groups against
  // the first kThreads Ds, and the others write records.
  fillTable,
  checkLaterDs,
  checkBatch
};

struct GroupArguments {
  static constexpr uint32_t kRecordsPerWorkgroup = 8;
  static constexpr uint32_t kMaxListed = 19;  // With Hopper's patterns, the arguments are within 4 KiB.

  GemmArguments launch;  // Its table is the one to fill.
  GroupRules rules;
  uint32_t first;
  uint32_t end;
  uint32_t* handedOverTiles;  // The general kernel's firstTiles, if rules.handsOver.
  int32_t* unreported;        // In host memory. With no status pointer, it gets any status but 0.
  bool onDevice;
  GroupJob job;
  GroupArrays arrays;  // If onDevice.
  union {
    Group listed[kMaxListed];  // Unless onDevice.
    SharedRuns shared;         // If onDevice.
    Batch batch;               // For checkBatch, which needs only this, `unreported` and the launch's veto.
  };

  uint32_t workgroupsToFill() const { return 2 + ceilDiv(end - first, kRecordsPerWorkgroup); }
};

}  // namespace gemmlt::support
