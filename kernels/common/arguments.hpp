// What every GEMM kernel is launched with.
#pragma once

#include "kernels/common/addressing.hpp"
#include "kernels/common/convolution.hpp"
#include "kernels/common/epilogue.hpp"
#include "kernels/common/fixup.hpp"
#include "kernels/common/gate.hpp"
#include "kernels/common/out_scales.hpp"

namespace gemmlt {

// Values of the sums' type in device memory: one for all of D, or one for each row or column. Null is 1.
struct Factor {
  const std::byte* data = nullptr;
  uint32_t rowStep = 0;  // 0 or 1.
  uint32_t columnStep = 0;
};

// How the check of a pointer-array batch stops the launches behind it. Calls share the words, so a word names
// the call that it stops.
struct Veto {
  struct alignas(8) Word {
    uint32_t ticket;  // 0 is no call's.
    uint32_t finder;  // The workgroup of the check that wrote it.
  };

  Word* word = nullptr;
  uint32_t ticket = 0;

  GEMMLT_SHARED_CODE bool holds() const { return word != nullptr && word->ticket == ticket; }
};

// The operands of the less common epilogues. Every pointer is null where the matmul does not use it.
struct Extras {
  Factor alpha;                     // Replaces the host's alpha.
  const std::byte* beta = nullptr;  // Replaces the host's beta.
  Factor scaleA;
  Factor scaleB;
  const float* scaleC = nullptr;
  const float* scaleD = nullptr;
  const float* scaleAux = nullptr;
  uint32_t* amax = nullptr;    // An f32's bits, which order as it does. Zero before the launch.
  MatrixRef<std::byte> aux{};  // An input under geluGradient, otherwise an output.
  DataType auxType = DataType::f32;
  float clampLow = 0;
  float clampHigh = 0;  // It is a clamped gate's limit too.
  bool biasPerColumn = false;
  bool alphaPerBatch = false;  // Each matrix has its own, one after another.
  bool betaPerBatch = false;
  bool interleavedGate = false;
  Veto veto{};
  const int32_t* gatheredIndices = nullptr;  // These two make a Gather, which only groups have.
  uint32_t gatheredColumns = 0;
  DataType typeOfC = DataType::f32;  // Unless D has 8 bits, it is D's.
  OutScales outScales{};

  GEMMLT_SHARED_CODE Gather gather() const { return {gatheredIndices, gatheredColumns}; }
};

// A grouped launch's problems, in the workspace. A group that it does not compute has no tiles.
struct GroupTable {
  const struct GemmArguments*
      groups;                  // Null unless the launch is grouped. Each schedule counts its own tiles.
  const uint32_t* firstTiles;  // count + 1 of them, and then a limit on the last: 0 if the groups overlap.
  std::byte* kernelData;       // Kernel::groupBytes for each group, aligned to 256 bytes.
  uint32_t count;
  bool handedOver;  // In a group's record, it says that the general kernel has the group.
};

struct GemmArguments {
  Schedule schedule;
  int64_t m;  // Of A. Under a gate, D has half as many rows.
  int64_t n;
  int64_t k;
  MatrixRef<const std::byte> a;
  MatrixRef<const std::byte> b;
  MatrixRef<const std::byte> c;  // Null when the host's beta is 0.
  MatrixRef<std::byte> d;
  const std::byte* bias;  // Null when none is added.
  Scalar alpha;
  Scalar beta;
  DataType outputType;
  DataType biasType;
  Activation activation;
  uint32_t outputAlignment;  // Bytes, up to 16, that every column of D starts on, and of C if it is read.
  FixupMemory fixup;

  DataType typeA;
  DataType typeB;
  bool transposeA;
  bool transposeB;
  bool swizzledA;
  bool swizzledB;
  bool pointerArrays;   // Of A, B, C and D.
  bool fastAccumulate;  // FP8 sums may stay in the matrix unit's shorter precision.
  Features features;    // It leaves out C, since each group has its own.
  bool unsignedA;       // An i4 weight, and its zero point, are stored plus 8.
  bool shuffledA;       // See ShuffledPlace.
  Extras extras;
  // If not null, [ceil(n / tile N) * Kernel::rowSumParts][m]. The kernel fills all of it with parts of the
  // sums of D's rows before rounding.
  float* rowSums;
  BlockScales blockScalesA;
  BlockScales blockScalesB;
  ConvolutionView convolution;
  GroupTable table;

  GEMMLT_SHARED_CODE Gate gate() const { return Gate::of(m, extras.interleavedGate); }
  GEMMLT_SHARED_CODE int64_t rowsOfD() const { return isGate(activation) ? m >> 1 : m; }

  GEMMLT_SHARED_CODE Features needs() const {
    const bool readsC = c.data != nullptr;
    return Features(features).add(Feature::c, readsC).add(Feature::other, readsC && extras.scaleC != nullptr);
  }
};

// One worker's tiles of a grouped launch, which go round the workers whole, group after group.
class GroupQueue {
 public:
  GEMMLT_SHARED_CODE explicit GroupQueue(uint32_t worker) : next_(worker) {}

  // work.tile counts within the group.
  GEMMLT_SHARED_CODE bool pop(const GemmArguments& launch, Work& work) {
    const GroupTable& table = launch.table;
    const uint32_t* end = table.firstTiles + table.count;
    if (next_ >= lesser(end[0], end[1])) return false;
    while (next_ >= table.firstTiles[group_ + 1]) ++group_;
    work = {next_ - table.firstTiles[group_], 0, table.groups[group_].schedule.tileSteps.value};
    next_ += launch.schedule.workers.value;
    return true;
  }

  GEMMLT_SHARED_CODE uint32_t group() const { return group_; }

 private:
  uint32_t next_;
  uint32_t group_ = 0;
};

}  // namespace gemmlt
