// One wave's part of the 3D transform, on f64 MFMA.
//
// Every product here is X^T Y, and X, Y and the result have one layout: item s of a lane is row
// 4s + lane / 16 of column lane % 16. So one product's accumulators are the next one's operands as they lie.
// A side of 20 leaves four rows and four columns over, which go to the instruction with four 4x4 blocks.
#pragma once

#include "kernels/amd/arch/instruction.hpp"
#include "kernels/common/arguments.hpp"
#include "kernels/common/transform3d/shape.hpp"

namespace gemmlt::amd {

template <transform3d::Shape kShape>
class TransformFragments {
  using Large = Instruction<DataType::f64>;
  static constexpr int kSide = kShape.side;
  static constexpr int kSteps = kSide / 4;
  static constexpr bool kHasEdge = kSide > kBlock;
  static_assert(kSide == kBlock || kSide == kBlock + 4);

  struct Columns {
    double at[kSteps];
  };

 public:
  struct Matrix {
    Columns body;
    Columns edge;  // Column 16 + lane % 4, so each of the small instruction's blocks has all four.
  };

  GEMMLT_DEVICE TransformFragments(const GemmArguments& arguments, uint32_t lane)
      : row_(lane / kBlock),
        column_(lane % kBlock),
        b_(load(reinterpret_cast<const double*>(arguments.b.data))) {}

  GEMMLT_DEVICE Matrix load(const double* from) const {
    return {read<kSide>(from + column_), kHasEdge ? read<kSide>(from + edgeColumn()) : Columns{}};
  }

  GEMMLT_DEVICE void transformSlab(const Matrix& slab, double* to) const {
    Matrix half{product(slab, b_.body), {}};
    if constexpr (kHasEdge) {
      // The edge comes out a different 4x4 in each block. The slab's own place serves to spread it.
      writeEdgeOfProduct(slab, to);
      waveBarrier();
      half.edge = read<kSide>(to + edgeColumn());
      waveBarrier();
      writeEdgeOfProduct(half, to);
    }
    write<kSide>(product(half, b_.body), to + column_);
  }

  GEMMLT_DEVICE void transformSubtile(const double* from, double* to) const {
    write<kSide * kSide>(product(b_, read<kShape.slabPitch()>(from + column_)), to + column_);
  }

 private:
  GEMMLT_DEVICE uint32_t edgeColumn() const { return kBlock + column_ % 4; }

  template <int kPitch>
  GEMMLT_DEVICE Columns read(const double* column) const {
    Columns columns;
    GEMMLT_UNROLL
    for (int step = 0; step < kSteps; ++step) columns.at[step] = (column + row_ * kPitch)[4 * step * kPitch];
    return columns;
  }

  template <int kPitch>
  GEMMLT_DEVICE void write(const Columns& columns, double* column) const {
    GEMMLT_UNROLL
    for (int step = 0; step < kSteps; ++step) (column + row_ * kPitch)[4 * step * kPitch] = columns.at[step];
  }

  // Lane 16p + 4g + q gets element [p][q] of block g, the product of x's and y's columns in lanes 4g to 4g
  // + 3.
  GEMMLT_DEVICE static double smallProducts(const Columns& x, const Columns& y) {
    double acc = 0;
    GEMMLT_UNROLL
    for (int step = 0; step < kSteps; ++step)
      acc = __builtin_amdgcn_mfma_f64_4x4x4f64(x.at[step], y.at[step], acc, 0, 0, 0);
    return acc;
  }

  // 16 columns of X^T Y.
  GEMMLT_DEVICE static Columns product(const Matrix& x, const Columns& y) {
    Large::Accumulators acc{};
    GEMMLT_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      const auto chunkOf = [](double value) { return __builtin_bit_cast(Chunk, Vector<double, 2>(value)); };
      const Chunk a = chunkOf(x.body.at[step]);
      const Chunk b = chunkOf(y.at[step]);
      acc = Large::multiply(&a, &b, 0, acc);
    }
    Columns columns;
    GEMMLT_UNROLL
    for (int step = 0; step < Large::kLaneValues; ++step) columns.at[step] = acc[step];
    if constexpr (kHasEdge) columns.at[Large::kLaneValues] = smallProducts(x.edge, y);
    return columns;
  }

  // The last four columns of X^T B.
  GEMMLT_DEVICE void writeEdgeOfProduct(const Matrix& x, double* to) const {
    to[(column_ / 4 * 4 + row_) * kSide + edgeColumn()] = smallProducts(x.body, b_.edge);
    const double corner = smallProducts(x.edge, b_.edge);
    if (column_ < 4) to[(kBlock + row_) * kSide + edgeColumn()] = corner;
  }

  uint32_t row_;
  uint32_t column_;
  Matrix b_;
};

}  // namespace gemmlt::amd
