// Block layer: the part of A or B that one tile multiplies, and what a loader of it must do.
//
// A loader is made from (gemm, span, thread), and has
//   prepare(stage)           comes before a stage's first use, and clears what no step will load
//   start(stage, step)       starts to load the next K step
//   startLast(stage, depth)  comes just before that for a span's last step, which either of the two may load
//   finish(stage)            stores what start left in registers
// It needs only start. Whatever lies past a step's depth arrives as zeros, and is not read.
#pragma once

#include "kernels/nvidia/multistage/workgroup.cuh"

namespace gemmlt::nvidia::multistage {

// Some K steps of one tile. All are whole but the last, and none is empty.
struct Span {
  TilePosition tile;
  int64_t firstK;
  int32_t steps;
  int32_t lastDepth;
};

struct Step {
  int depth;  // What lies inside the operand. It is 0 past the span's end, where a stage may hold anything.
  bool inSpan;
};

template <class Loader>
GEMMLT_DEVICE void prepareOf(const Loader& loader, Shared stage) {
  if constexpr (requires { loader.prepare(stage); }) loader.prepare(stage);
}

template <class Loader>
GEMMLT_DEVICE void startLastOf(Loader& loader, Shared stage, int depth) {
  if constexpr (requires { loader.startLast(stage, depth); }) loader.startLast(stage, depth);
}

template <class Loader>
GEMMLT_DEVICE void finishOf(const Loader& loader, Shared stage) {
  if constexpr (requires { loader.finish(stage); }) loader.finish(stage);
}

// Says which line of the operand each place of the tile has.
template <Side kSide>
class Lines {
 public:
  static constexpr bool kGates = kSide == Side::a && kGated;
  static constexpr bool kMayGather = kSide == Side::b && kShape.grouped;

  GEMMLT_DEVICE Lines(const GemmArguments& gemm, TilePosition tile)
      : first_(int64_t{kSide == Side::a ? tile.row : tile.column} * kLinesOf<kSide>),
        count_(static_cast<int>(
            lesser<int64_t>((kSide == Side::a ? gemm.m : gemm.n) - first_, kLinesOf<kSide>))),
        gate_(gemm.gate()),
        gather_(gemm.extras.gather()) {}

  // The places that lie inside the operand.
  GEMMLT_DEVICE int count() const { return count_; }
  GEMMLT_DEVICE int64_t origin() const { return kGates || gathers() ? 0 : first_; }

  // From the origin. -1 stands for a line of zeros.
  GEMMLT_DEVICE int32_t at(int place) const {
    if (place >= count_) return -1;
    if constexpr (kGates) return static_cast<int32_t>(gate_.rowAt(first_ + place));
    return gathers() ? gather_.sourceOf(first_ + place) : place;
  }

  // The lines between two that are an even count of places apart, unless they are gathered.
  GEMMLT_DEVICE uint32_t distanceOf(uint32_t places) const { return kGates ? gate_.rowAt(places) : places; }

 private:
  GEMMLT_DEVICE bool gathers() const { return kMayGather && gather_.indices != nullptr; }

  int64_t first_;
  int count_;
  Gate gate_;
  Gather gather_;
};

template <Side kSide>
GEMMLT_DEVICE const MatrixRef<const std::byte>& matrixOf(const GemmArguments& gemm) {
  return kSide == Side::a ? gemm.a : gemm.b;
}

// Two loaders as one.
template <class First, class Second>
class Both {
 public:
  GEMMLT_DEVICE Both(const GemmArguments& gemm, const Span& span, uint32_t thread)
      : first_(gemm, span, thread), second_(gemm, span, thread) {}

  GEMMLT_DEVICE void prepare(Shared stage) const {
    prepareOf(first_, stage);
    prepareOf(second_, stage);
  }
  GEMMLT_DEVICE void start(Shared stage, Step step) {
    first_.start(stage, step);
    second_.start(stage, step);
  }
  GEMMLT_DEVICE void startLast(Shared stage, int depth) {
    startLastOf(first_, stage, depth);
    startLastOf(second_, stage, depth);
  }
  GEMMLT_DEVICE void finish(Shared stage) const {
    finishOf(first_, stage);
    finishOf(second_, stage);
  }

 private:
  First first_;
  Second second_;
};

}  // namespace gemmlt::nvidia::multistage
