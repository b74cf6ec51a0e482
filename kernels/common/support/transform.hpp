// MatrixTransform. Neighbouring threads take neighbouring elements of each matrix, so an input that runs the
// other way than C passes through shared memory.
#pragma once

#include "kernels/common/elements.hpp"
#include "kernels/common/support/arguments.hpp"
#include "kernels/common/support/copy.hpp"
#include "kernels/common/workgroup.hpp"

namespace gemmlt::support {

template <class Value>
class TileTransformer {
  static constexpr int kSide = TransformArguments::kTileSide;
  static constexpr int kCount = kSide * kSide / kThreads;
  static_assert(kCount == 16, "a thread's lines are one block of a pre-swizzled matrix");

 public:
  GEMMLT_DEVICE TileTransformer(const MatrixTransform& transform, int64_t row, int64_t column, int64_t batch)
      : transform_(transform),
        row_(row),
        column_(column),
        batch_(batch),
        depth_(threadIndex() % kSide),
        line_(threadIndex() / kSide * kCount) {}

  GEMMLT_DEVICE void run(Value* shared) const {
    Value sums[kCount];
    GEMMLT_UNROLL
    for (Value& sum : sums) sum = 0;
    bool first = true;
    GEMMLT_ROLLED
    for (int term = 1; term >= 0; --term) {  // B first, as on the host.
      const MatrixTransform& transform = readAnew(transform_);
      const MatrixView<const std::byte>& view = term == 0 ? transform.a : transform.b;
      if (view.data == nullptr) continue;
      const auto* onDevice =
          reinterpret_cast<const Value*>(term == 0 ? transform.deviceAlpha : transform.deviceBeta);
      const Value factor =
          onDevice != nullptr ? *onDevice : (term == 0 ? transform.alpha : transform.beta).as<Value>();
      if (factor == 0) continue;
      Value values[kCount];
      load(view, values);
      if (downColumns(view) != downColumns(transform.c)) turn(values, shared);
      GEMMLT_UNROLL
      for (int i = 0; i < kCount; ++i)
        sums[i] = multiplyAdd(factor, values[i], first ? noBias<Value>() : sums[i]);
      first = false;
    }
    store(readAnew(transform_).c, sums);
  }

 private:
  template <class Byte>
  GEMMLT_DEVICE static bool downColumns(const MatrixView<Byte>& view) {
    return view.rowStride == 1;
  }

  // A thread has one depth of kCount lines. Depths run along the matrix's contiguous side.
  struct Share {
    Spacing spacing;  // `inside` may be 0.
    bool padding;     // Whether a pre-swizzled matrix has room for them all.
  };

  template <class Byte>
  GEMMLT_DEVICE Share shareOf(const MatrixView<Byte>& view) const {
    const bool down = downColumns(view);
    const int64_t depth = (down ? row_ : column_) + depth_;
    const int64_t line = (down ? column_ : row_) + line_;
    const int64_t depths = down ? transform_.rows : transform_.columns;
    const int64_t lines = down ? transform_.columns : transform_.rows;
    const int inside =
        depth >= depths || line >= lines ? 0 : static_cast<int>(lesser<int64_t>(lines - line, kCount));
    const int64_t start = batch_ * view.batchStride;
    if (view.swizzleRun == 0) {
      const int64_t step = down ? view.columnStride : view.rowStride;
      return {{start + line * step + depth * (down ? 1 : view.columnStride), step, inside}, false};
    }
    // swizzledIndex, for a run that is a power of two known only now.
    const int64_t run = view.swizzleRun;
    const int64_t padded = (depths + 4 * run - 1) & -(4 * run);
    return {{start + line * padded + (depth & -run) * kCount + (depth & (run - 1)), run, inside},
            line < lines && depth < padded};
  }

  GEMMLT_DEVICE void load(const MatrixView<const std::byte>& view, Value (&values)[kCount]) const {
    GEMMLT_UNROLL
    for (Value& value : values) value = 0;
    const Spacing spacing = shareOf(view).spacing;
    if (spacing.inside > 0) loadElements(view.data, view.type, spacing, values);
  }

  GEMMLT_DEVICE void turn(Value (&values)[kCount], Value* shared) const {
    GEMMLT_UNROLL
    for (int i = 0; i < kCount; ++i) shared[(line_ + i) * (kSide + 1) + depth_] = values[i];
    barrier();
    GEMMLT_UNROLL
    for (int i = 0; i < kCount; ++i) values[i] = shared[depth_ * (kSide + 1) + line_ + i];
    barrier();
  }

  GEMMLT_DEVICE void store(const MatrixView<std::byte>& view, Value (&values)[kCount]) const {
    auto [spacing, padding] = shareOf(view);
    if (padding) {
      GEMMLT_UNROLL
      for (int i = 0; i < kCount; ++i) values[i] = i < spacing.inside ? values[i] : 0;
      spacing.inside = kCount;
    }
    if (spacing.inside > 0) storeElements(view.data, view.type, spacing, values);
  }

  const MatrixTransform& transform_;
  int64_t row_;
  int64_t column_;
  int64_t batch_;
  uint32_t depth_;  // These two within the tile.
  uint32_t line_;
};

GEMMLT_DEVICE void run(const TransformArguments& arguments) {
  constexpr int kSide = TransformArguments::kTileSide;
  GEMMLT_WORKGROUP_MEMORY double shared[kSide * (kSide + 1)];
  const MatrixTransform& transform = arguments.transform;
  if (arguments.veto.holds()) return;
  if (transform.copies) return copyTiles(arguments);
  GEMMLT_ROLLED
  for (uint32_t tile = workgroupIndex(); tile < arguments.tiles; tile += arguments.workgroups) {
    const TransformArguments::Corner corner = arguments.cornerOf(tile);
    const auto runAs = [&]<class Value>(Value* staging) {
      TileTransformer<Value>(readAnew(transform), corner.row, corner.column, corner.batch).run(staging);
    };
    if (transform.arithmetic == DataType::f32) {
      runAs(reinterpret_cast<float*>(shared));
    } else if (transform.arithmetic == DataType::f64) {
      runAs(shared);
    } else {
      runAs(reinterpret_cast<int32_t*>(shared));
    }
  }
}

}  // namespace gemmlt::support
