// One warp's part of the 3D transform, on f64 mma. The side is a multiple of 4, so no sum is ever padded.
#pragma once

#include "kernels/common/arguments.hpp"
#include "kernels/common/transform3d/shape.hpp"

namespace gemmlt::nvidia {

template <transform3d::Shape kShape>
class TransformFragments {
  static constexpr int kSide = kShape.side;
  static constexpr int kPitch = kShape.slabPitch();
  static constexpr int kSteps = kSide / 4;
  static constexpr int kBlocks = ceilDiv(kSide, 8);

  // at[half][j] is row line_ + 8 * half and column 2 * depth_ + j of a 16x8 product.
  struct Accumulators {
    double at[2][2] = {};

    GEMMLT_DEVICE void add(double upperA, double lowerA, double b) {
      asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, "
          "%3};"
          : "+d"(at[0][0]), "+d"(at[0][1]), "+d"(at[1][0]), "+d"(at[1][1])
          : "d"(upperA), "d"(lowerA), "d"(b));
    }
  };

 public:
  // at[step][block] is of row 4 * step + depth_, and of one of the block's 8 columns.
  struct Matrix {
    double at[kSteps][kBlocks];
  };

  GEMMLT_DEVICE TransformFragments(const GemmArguments& arguments, uint32_t lane)
      : line_(lane / 4),
        depth_(lane % 4),
        pairedStores_(arguments.outputAlignment == sizeof(double2)),
        b_(loadColumn(reinterpret_cast<const double*>(arguments.b.data), line_)) {}

  // Its columns are interleaved, so that the first product's results are the second's operands as they lie.
  GEMMLT_DEVICE Matrix load(const double* slab) const { return loadColumn(slab, line_ / 2 + line_ % 2 * 4); }

  GEMMLT_DEVICE void transformSlab(const Matrix& slab, double* to) const {
    GEMMLT_UNROLL
    for (int rows = 0; rows < kBlocks; rows += 2) {
      Accumulators left[kBlocks];  // 16 rows of B^T S.
      GEMMLT_UNROLL
      for (int step = 0; step < kSteps; ++step) {
        const double lower = rows + 1 < kBlocks ? b_.at[step][rows + 1] : 0;
        GEMMLT_UNROLL
        for (int block = 0; block < kBlocks; ++block)
          left[block].add(b_.at[step][rows], lower, slab.at[step][block]);
      }
      GEMMLT_UNROLL
      for (int block = 0; block < kBlocks; ++block) {
        Accumulators both;
        GEMMLT_UNROLL
        for (int step = 0; step < kSteps; ++step)
          both.add(left[step / 2].at[0][step % 2], left[step / 2].at[1][step % 2], b_.at[step][block]);
        GEMMLT_UNROLL
        for (int half = 0; half < 2; ++half) {
          const uint32_t row = 8 * (rows + half) + line_;
          const uint32_t column = 8 * block + 2 * depth_;
          if (row < kSide && column < kSide)
            *reinterpret_cast<double2*>(to + row * kSide + column) = {both.at[half][0], both.at[half][1]};
        }
      }
    }
  }

  // As its transpose, which fills the instruction's 16 rows. A lane's two rows are neighbours in memory.
  GEMMLT_DEVICE void transformSubtile(const double* from, double* to) const {
    Accumulators acc[kBlocks];
    GEMMLT_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      const auto pair = *reinterpret_cast<const double2*>(from + (4 * step + depth_) * kPitch + 2 * line_);
      GEMMLT_UNROLL
      for (int block = 0; block < kBlocks; ++block) acc[block].add(pair.x, pair.y, b_.at[step][block]);
    }
    GEMMLT_UNROLL
    for (int block = 0; block < kBlocks; ++block) {
      GEMMLT_UNROLL
      for (int j = 0; j < 2; ++j) {
        const uint32_t slab = 8 * block + 2 * depth_ + j;
        if (slab < kSide)
          store(to + slab * kSide * kSide + 2 * line_, {acc[block].at[0][j], acc[block].at[1][j]});
      }
    }
  }

 private:
  GEMMLT_DEVICE Matrix loadColumn(const double* from, uint32_t column) const {
    Matrix matrix;
    GEMMLT_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      GEMMLT_UNROLL
      for (int block = 0; block < kBlocks; ++block) {
        const double* at = from + depth_ * kSide + column + (4 * step * kSide + 8 * block);
        matrix.at[step][block] = 8 * block + column < kSide ? *at : 0;
      }
    }
    return matrix;
  }

  GEMMLT_DEVICE void store(double* to, double2 pair) const {
    if (pairedStores_) {
      __stcs(reinterpret_cast<double2*>(to), pair);
    } else {
      to[0] = pair.x;
      to[1] = pair.y;
    }
  }

  uint32_t line_;
  uint32_t depth_;
  bool pairedStores_;
  Matrix b_;
};

}  // namespace gemmlt::nvidia
