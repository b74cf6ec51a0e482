// Turns a call's arguments into plain values, or fails with the argument, its value and the rule.
#pragma once

#include "library/api/descriptors.hpp"
#include "library/catalog/catalog.hpp"

namespace gemmlt {

inline DataType typeOf(gemmltDataType_t type) { return static_cast<DataType>(type); }
std::string_view apiName(DataType type);
inline Transpose transposeOf(gemmltOperation_t operation) {
  return operation == GEMMLT_OP_N ? Transpose::no : Transpose::yes;
}
inline bool isSwizzled(const MatrixLayout& layout) {
  return layout.order >= GEMMLT_ORDER_COL16_4R16 && layout.order <= GEMMLT_ORDER_COL16_4R2;
}
inline bool isShuffled(const MatrixLayout& layout) { return layout.order == GEMMLT_ORDER_COL_SHUFFLE32; }
inline bool isEmpty(const Problem& problem) { return problem.m == 0 || problem.n == 0; }

// Equal problems come out equal: strides are 0 without a batch, and without a bias its type is the scale's.
Problem problemOf(const MatmulDesc* desc, const MatrixLayout* a, const MatrixLayout* b, const MatrixLayout* c,
                  const MatrixLayout* d);

// Refuses, in the caller's terms, what a target does another way: the other FP8 encoding, and special orders.
void checkTarget(const Catalog& catalog, const Problem& problem);

int32_t checkedComputeUnitTarget(int32_t target);

constexpr Uniformity uniformityOf(gemmltUniformity_t value) {
  return value == GEMMLT_UNIFORM_ELEMENTS ? Uniformity::elements : static_cast<Uniformity>(value);
}

TypeSet typesOf(gemmltComputeType_t compute, gemmltDataType_t a, gemmltDataType_t b, gemmltDataType_t c,
                gemmltDataType_t d);

DataType defaultBiasType(const Problem& problem);
// All that the matmul descriptor says, for a problem that has its types.
void readMatmulDesc(const MatmulDesc& desc, Problem& problem);

enum class ZeroLd : uint8_t { refused, sharesColumn };
// Of the matrix as it lies in memory, where a row-order one is the column-order matrix of its transpose.
Strides stridesOf(const MatrixLayout& layout, std::string_view name, ZeroLd zeroLd = ZeroLd::refused);
// From the LINE_STRIDE and BLOCK_STRIDE of the scales of A or B, which has that many lines.
ScaleStrides scaleStridesOf(char name, int64_t line, int64_t block, Scale scale, int64_t lines, int64_t k);
// The elements in a run of a COL16_4R* order, which must be 16 bytes of the layout's type; otherwise 0.
int32_t swizzleRunOf(const MatrixLayout& layout, std::string_view name);
// Refuses a batch of outputs that share an element.
void checkDistinct(const MatrixLayout& layout, std::string_view name, Strides strides);

struct MatmulPointers {
  const void* alpha;
  const void* a;
  const void* b;
  const void* beta;
  const void* c;
  void* d;
  void* workspace;
  size_t workspaceBytes;
  void* stream;
};

struct ScalarArgument {
  Scalar value;
  bool isZero;
};
// alpha or beta in host memory. One of 16 bits becomes an f32.
ScalarArgument readScalar(const void* pointer, gemmltDataType_t type);

// For the alignment of an array of pointers or of 64-bit sizes.
inline constexpr DataType kPointerType = DataType::f64;
// Not null, and aligned to its elements.
const std::byte* input(const void* pointer, const char* name, DataType type);
std::byte* output(void* pointer, const char* name, DataType type);
// The same for an f32, or null if it is not used.
const float* scaleIf(bool used, const void* pointer, const char* name);

// Alpha, beta, the workspace and the stream. A factor on the device stands as 1 on the host.
struct Factors {
  Operands operands;
  bool readsProduct;
  bool readsC;
};
Factors factorsOf(const Problem& problem, const MatmulDesc& desc, const MatmulPointers& pointers);

// Whatever will not be read comes out null: A, B and their scales when the host's alpha or k is 0, and C when
// the host's beta is 0.
Operands operandsOf(const Problem& problem, const MatmulDesc& desc, const MatmulPointers& pointers);

// What is left to write when there is no product, or no D: the bias gradient and amax, and the matrix that
// BGRADA or BGRADB sums.
Operands sideOperandsOf(const Problem& problem, const MatmulDesc& desc, const MatmulPointers& pointers);

}  // namespace gemmlt
