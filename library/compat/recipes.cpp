#include "library/compat/recipes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gemmlt::compat {
namespace {

// Keeps the first number that its table lacks.
struct Translator {
  int64_t operator()(std::span<const Value> table, const char* name, int64_t theirs) {
    const auto value = std::ranges::find(table, theirs, &Value::theirs);
    if (value != table.end()) return value->ours;
    if (!objection)
      objection = fmt::format("{} is {}, which gemmlt lacks or reads differently", name, theirs);
    return 0;
  }

  Objection objection;
};

gemmltDataType_t scaleTypeOf(int64_t computeType) {
  switch (computeType) {
    case GEMMLT_COMPUTE_16F: return GEMMLT_R_16F;
    case GEMMLT_COMPUTE_64F: return GEMMLT_R_64F;
    case GEMMLT_COMPUTE_32I: return GEMMLT_R_32I;
    default: return GEMMLT_R_32F;
  }
}

Objection readOperands(const Gemm& gemm, Translation& call) {
  Translator ours;
  const auto describe = [&](Attributes& layout, const char* name, const Gemm::Matrix& matrix, int64_t rows,
                            int64_t columns, int64_t operation = GEMMLT_OP_N) {
    if (operation != GEMMLT_OP_N) std::swap(rows, columns);
    layout.set(GEMMLT_MATRIX_LAYOUT_TYPE, ours(kClassicVendor.types, name, matrix.type));
    layout.set(GEMMLT_MATRIX_LAYOUT_ROWS, rows);
    layout.set(GEMMLT_MATRIX_LAYOUT_COLS, columns);
    layout.set(GEMMLT_MATRIX_LAYOUT_LD, matrix.ld);
    layout.set(GEMMLT_MATRIX_LAYOUT_BATCH_COUNT, gemm.batch);
    layout.set(GEMMLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, gemm.batch > 1 ? matrix.stride : 0);
    if (gemm.batchMode == Gemm::Batch::pointerArrays)
      layout.set(GEMMLT_MATRIX_LAYOUT_BATCH_MODE, GEMMLT_BATCH_MODE_POINTER_ARRAY);
  };
  const int64_t transA = ours(kClassicVendor.operations, "the operation on A", gemm.transA);
  const int64_t transB = ours(kClassicVendor.operations, "the operation on B", gemm.transB);
  call.desc.set(GEMMLT_MATMUL_DESC_TRANSA, transA);
  call.desc.set(GEMMLT_MATMUL_DESC_TRANSB, transB);
  describe(call.a, "the type of A", gemm.a, gemm.m, gemm.k, transA);
  describe(call.b, "the type of B", gemm.b, gemm.k, gemm.n, transB);
  describe(call.c, "the type of C", gemm.c, gemm.m, gemm.n);
  describe(call.d, "the type of D", gemm.d, gemm.m, gemm.n);
  return ours.objection;
}

Objection readArithmetic(const Gemm& gemm, const Setup::Modes& modes, Translation& call) {
  Translator ours;
  int64_t computeType = ours(kClassicVendor.computeTypes, "the compute type", gemm.computeType);
  if (ours.objection) return ours.objection;
  if (auto no = kClassicVendor.heedOptions(gemm, modes.mathMode, computeType)) return no;
  call.desc.set(kComputeType, computeType);
  call.desc.set(kScaleType, scaleTypeOf(computeType));
  call.desc.set(GEMMLT_MATMUL_DESC_POINTER_MODE, modes.pointerMode);
  call.desc.set(GEMMLT_MATMUL_DESC_SM_COUNT_TARGET, modes.computeUnits);
  call.require(modes.uniformity);
  return call.check();
}

Recipe recipeOf(const Gemm& gemm, const Setup::Modes& modes) {
  // The libraries differ from gemmlt, and from each other, in what they check before they return.
  if (std::min({gemm.m, gemm.n, gemm.k, gemm.batch}) <= 0) return {"a size is 0 or negative"};
  if (gemm.batch > INT32_MAX) return {"the batch count needs more than 31 bits"};
  Translation call;
  if (auto no = readOperands(gemm, call)) return {no};
  if (auto no = readArithmetic(gemm, modes, call)) return {no, call.shape()};
  return {{}, call.shape(), Prepared(call)};
}

}  // namespace

size_t Recipes::Hash::operator()(const Key& key) const {
  static_assert(std::has_unique_object_representations_v<Key>);
  return XXH3_64bits(&key, sizeof(key));
}

Recipe& Recipes::operator[](const Key& key) {
  constexpr size_t kCapacity = 4096;
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  if (known_.size() == kCapacity) known_.clear();
  return known_.emplace(key, recipeOf(key.gemm, key.modes)).first->second;
}

}  // namespace gemmlt::compat
