#include "library/api/matmul_regions.hpp"

#include <algorithm>

#include "kernels/common/support/arguments.hpp"
#include "library/api/validate.hpp"

namespace gemmlt {

MatmulRegions::MatmulRegions(const Problem& p, const Operands& operands) {
  addMatrices(p, operands);
  addFactors(p, operands);
  if (operands.bias != nullptr)
    addRead(Region::ofVector("the bias", operands.bias, p.biasType, p.transposed ? p.n : p.m));
  if (operands.biasGradient != nullptr) {
    addWritten(Region::ofVector("the bias gradient", operands.biasGradient, p.biasType,
                                p.bias == Bias::gradientOfB ? p.n : p.m));
  }
  if (const std::byte* data = operands.extras.aux.data) {
    const Region aux = Region::ofMatrices("aux", data, p.auxType, p.m, p.n, p.batch, p.auxStrides);
    p.activation == Activation::geluGradient ? addRead(aux) : addWritten(aux);
  }
  if (operands.extras.amax != nullptr)
    addWritten(Region::ofVector("amax", operands.extras.amax, DataType::f32));
  if (const float* scales = operands.extras.outScales.data) {
    const int64_t matrices = p.stacking == Stacking::offsets ? 1 : p.batch;
    addWritten(Region::ofVector("the array of out scales", scales, DataType::f32,
                                p.m / OutScales::kRowsOfA * p.n * matrices));
  }
}

void MatmulRegions::addMatrices(const Problem& p, const Operands& operands) {
  const char* nameOfA = p.transposed ? "B" : "A";
  const char* nameOfB = p.transposed ? "A" : "B";
  const std::byte* c = operands.c == operands.d ? nullptr : operands.c;
  if (p.pointerArrays) {
    // An entry that D's array shares with another array is a matrix that they share.
    addWritten(Region::ofVector("D", operands.d, kPointerType, p.batch));
    addRead(Region::ofVector(nameOfA, operands.a, kPointerType, p.batch));
    addRead(Region::ofVector(nameOfB, operands.b, kPointerType, p.batch));
    addRead(Region::ofVector("C", c, kPointerType, p.batch));
    return;
  }
  addWritten(Region::ofMatrices("D", operands.d, p.types.output, p.rowsOfD(), p.n, p.batch, p.d));
  addRead(Region::ofMatrices(nameOfA, operands.a, p.types.a, p.rowsOfA(), p.columnsOfA(), p.batch, p.a,
                             p.swizzledA));
  addRead(Region::ofMatrices(nameOfB, operands.b, p.types.b, p.rowsOfB(), p.columnsOfB(), p.batch, p.b,
                             p.swizzledB));
  if (c != nullptr) addRead(Region::ofMatrices("C", c, p.typeOfC(), p.m, p.n, p.batch, p.c));
}

void MatmulRegions::addFactors(const Problem& p, const Operands& operands) {
  const auto addFactor = [&](const char* name, const Factor& factor, DataType type, bool perBatch = false) {
    if (factor.data == nullptr) return;
    addRead(Region::ofVector(name, factor.data, type,
                             factor.rowStep != 0      ? p.m
                             : factor.columnStep != 0 ? p.n
                             : perBatch               ? p.batch
                                                      : 1));
  };
  const auto addScalar = [&](const char* name, const void* data, DataType type) {
    if (data != nullptr) addRead(Region::ofVector(name, data, type));
  };
  const auto addBlockScales = [&](const char* name, const std::byte* data, Scale scale, ScaleStrides given,
                                  int64_t lines, const Strides& strides) {
    if (data == nullptr) return;
    const ScaleBytes bytes = ScaleBytes::of(scale, given, lines, p.k);
    const int64_t matrices = strides.batch == 0 && !p.pointerArrays ? 1 : p.batch;
    if (!given) return addRead(Region::of(name, data, bytes.stride * (matrices - 1) + bytes.extent));
    const ScaleMatrix matrix = ScaleMatrix::of(scale, given, lines, p.k);
    addRead(
        Region::ofMatrices(name, data, DataType::f32, matrix.rows, matrix.columns, matrices, matrix.strides));
  };
  const Extras& extras = operands.extras;
  const char* scaleOfA = p.transposed ? "the scale of B" : "the scale of A";
  const char* scaleOfB = p.transposed ? "the scale of A" : "the scale of B";
  addFactor("alpha", extras.alpha, accumulatorOf(p.types.math), p.alphaPerBatch);
  addFactor("beta", {extras.beta}, accumulatorOf(p.types.math), p.betaPerBatch);
  addFactor(scaleOfA, extras.scaleA, DataType::f32);
  addFactor(scaleOfB, extras.scaleB, DataType::f32);
  addBlockScales(scaleOfA, operands.blockScalesA, p.scaleA, p.scaleStridesA, p.m, p.a);
  addBlockScales(scaleOfB, operands.blockScalesB, p.scaleB, p.scaleStridesB, p.n, p.b);
  addScalar("the scale of C", extras.scaleC, DataType::f32);
  addScalar("the scale of D", extras.scaleD, DataType::f32);
  addScalar("the scale of aux", extras.scaleAux, DataType::f32);
}

[[gnu::flatten]] void checkOverlap(const Problem& problem, const Operands& operands) {
  MatmulRegions regions(problem, operands);
  regions.addWritten(Region::ofWorkspace(operands.workspace));
  refuseOverlaps(regions.written(), regions.read());
}

support::Batch batchOf(const Problem& problem, const Operands& operands) {
  support::Batch batch{};
  const auto add = [&](const Region& region, bool written) {
    if (region.extent == 0) return;
    const uint64_t extent = region.run + (region.columns.count - 1) * region.columns.stride;
    const bool solid = extent == region.run || region.columns.stride == region.run;
    batch.operands[batch.count++] = {nullptr,
                                     region.first,
                                     region.matrices.stride,
                                     solid ? extent : region.run,
                                     solid ? extent : region.columns.stride,
                                     extent,
                                     static_cast<uint32_t>(region.matrices.count),
                                     written,
                                     false};
  };
  // Taken for a strided batch, it has the matrices' shapes, at the addresses of their arrays.
  Problem strided = problem;
  strided.pointerArrays = false;
  const MatmulRegions shapes(strided, {.a = operands.a,
                                       .b = operands.b,
                                       .c = operands.c,
                                       .d = operands.d,
                                       .alpha = {},
                                       .beta = {},
                                       .workspace = {}});
  add(shapes.written().front(), true);
  for (const Region& region : shapes.read()) add(region, false);
  batch.pointed = batch.count;
  for (support::BatchOperand& operand : std::span(batch.operands, batch.pointed))
    operand.pointers = std::bit_cast<const uint64_t*>(operand.first);
  if (operands.c != nullptr && operands.c != operands.d && !problem.wideC)
    batch.operands[batch.pointed - 1].mayBeD = problem.n == 1 || problem.c.ld == problem.d.ld;

  const MatmulRegions regions(problem, operands);
  add(regions.written().front(), false);  // The array of D is only read.
  for (const Region& region : regions.written().subspan(1)) add(region, true);
  for (const Region& region : regions.read()) add(region, false);
  add(Region::ofWorkspace(operands.workspace), true);
  // Small chunks fill a GPU, and large ones make less work of a shuffled batch.
  constexpr uint32_t kWorkgroupsWanted = 512;
  batch.chunk = std::clamp<uint32_t>(std::bit_ceil(batch.operands[0].count / kWorkgroupsWanted),
                                     support::kThreads, support::Batch::kMaxChunk);
  return batch;
}

}  // namespace gemmlt
