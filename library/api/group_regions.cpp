#include "library/api/group_regions.hpp"

#include "library/api/matmul_regions.hpp"
#include "library/api/validate.hpp"

namespace gemmlt {

GroupRegions::GroupRegions(const Problem& grouped, const Operands& shared)
    : workspace_(Region::ofWorkspace(shared.workspace)) {
  written_.reserve(grouped.batch);
  read_.reserve(3 * grouped.batch);
}

void GroupRegions::add(int32_t group, const Problem& problem, const Operands& operands) {
  const MatmulRegions regions(problem, operands);
  for (const Region& region : regions.written()) written_.emplace_back(region).group = group;
  for (const Region& region : regions.read()) read_.emplace_back(region).group = group;
}

void GroupRegions::checkOverlap() {
  for (const Region& region : written_) refuseOverlap(region, workspace_);
  for (const Region& region : read_) refuseOverlap(workspace_, region);
  refuseOverlapsAmongMany(written_, read_);
}

void checkOverlapOnDevice(const Problem& grouped, const GroupArrays& arrays, const Operands& shared) {
  const auto array = [&](const char* name, const auto* entries) {
    return Region::ofVector(name, static_cast<const void*>(entries), kPointerType, grouped.batch);
  };
  // A vector that all groups share is known to be as long as their lines only if the layouts fix those.
  const int64_t rows = arrays.m == nullptr ? arrays.shared.m : 1;
  const int64_t columns = arrays.n == nullptr ? arrays.shared.n : 1;
  const auto factors = [&](const char* name, const void* data, bool perGroup) {
    return Region::ofVector(name, data, DataType::f32, perGroup ? grouped.batch : 1);
  };
  const auto scales = [](const char* name, const void* data, Scale scale, int64_t lines) {
    return Region::ofVector(name, data, formatOf(scale).type, scale == Scale::vector ? lines : 1);
  };
  const Scale scaleA = grouped.transposed ? grouped.scaleB : grouped.scaleA;
  const Scale scaleB = grouped.transposed ? grouped.scaleA : grouped.scaleB;
  // An entry that D's array shares with another array of matrices is a matrix that they share.
  const bool inPlace =
      !grouped.wideC && static_cast<const void*>(arrays.c) == static_cast<const void*>(arrays.d);
  const std::array matrices{array("the array of A", arrays.a), array("the array of B", arrays.b),
                            array("the array of C", inPlace ? nullptr : arrays.c)};
  refuseOverlaps(std::array{array("the array of D", arrays.d),
                            Region::ofVector("the status", arrays.status, DataType::i32),
                            Region::ofWorkspace(shared.workspace)},
                 matrices);
  refuseOverlaps(std::array{Region::ofVector("the status", arrays.status, DataType::i32),
                            Region::ofWorkspace(shared.workspace)},
                 std::array{array("M_ARRAY", arrays.m), array("N_ARRAY", arrays.n),
                            array("K_ARRAY", arrays.k), array("LDA_ARRAY", arrays.lda),
                            array("LDB_ARRAY", arrays.ldb), array("LDC_ARRAY", arrays.ldc),
                            array("LDD_ARRAY", arrays.ldd), array("BIAS_ARRAY", arrays.bias),
                            array("A_SCALE_ARRAY", arrays.scaleA), array("B_SCALE_ARRAY", arrays.scaleB),
                            factors("alpha", shared.extras.alpha.data, grouped.alphaPerBatch),
                            factors("beta", shared.extras.beta, grouped.betaPerBatch),
                            factors("the scale of C", shared.extras.scaleC, false),
                            factors("the scale of D", shared.extras.scaleD, grouped.scaleDPerGroup),
                            Region::ofVector("the bias", arrays.shared.bias, grouped.biasType, rows),
                            scales("the scale of A", arrays.shared.scaleA, scaleA, rows),
                            scales("the scale of B", arrays.shared.scaleB, scaleB, columns)});
}

}  // namespace gemmlt
