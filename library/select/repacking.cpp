#include "library/select/repacking.hpp"

#include <numeric>
#include <utility>

#include "library/select/rules.hpp"

namespace gemmlt {
namespace {

constexpr double kMaxCopyBytes = 0x1p37;  // Keeps the count of its tiles below 2^30.
constexpr size_t kBeyondAnyWorkspace = size_t{1} << 60;

bool canBeCopied(const Problem& problem, const KernelLimits& limits) {
  return (problem.operation == Operation::matmul || problem.operation == Operation::convolution) &&
         problem.k > 0 && (limits.stridedBatch || !problem.pointerArrays);
}

// Gives the copy's strides, and returns its size.
size_t layOut(Strides& strides, const Problem& problem, DataType type, int64_t rows, int64_t columns) {
  const bool shared = problem.batch == 1 || (strides.batch == 0 && !problem.pointerArrays);
  const int64_t matrices = shared ? 1 : problem.batch;
  const int64_t unit = 8 * kCopyLineBytes / std::gcd(8 * kCopyLineBytes, bitsOf(type));
  const double mostLineBytes = (static_cast<double>(rows) + static_cast<double>(unit)) * bytesOf(type);
  if (mostLineBytes * static_cast<double>(columns) * static_cast<double>(matrices) > kMaxCopyBytes)
    return kBeyondAnyWorkspace;
  const int64_t ld = roundUp(rows, unit);
  strides = {ld, shared ? 0 : ld * columns};
  return ld * bitsOf(type) / 8 * columns * matrices;
}

// Plain MX scales lie as their matrix does, so they follow a transposed copy. Adds them to its bytes, and
// returns where they start.
size_t layOutScales(size_t& bytes, Scale& scale, const Problem& problem, const StoredOperand& copy) {
  if (scale != Scale::mx || bytes == kBeyondAnyWorkspace) return 0;
  scale = Scale::mxSwizzled;
  const int64_t matrices = copy.strides.batch == 0 ? 1 : problem.batch;
  const int64_t each = BlockScales::of(nullptr, scale, copy.columns, problem.k, false).batchStride;
  return std::exchange(bytes, bytes + each * matrices);
}

}  // namespace

Repacking Repacking::of(const Problem& problem, const KernelLimits& limits, uint32_t alignmentOfA,
                        uint32_t alignmentOfB) {
  if (!canBeCopied(problem, limits)) return {};
  const auto copies = [&](Operand operand, DataType type, uint32_t alignment) {
    const bool movable = bitsOf(type) <= 32 || !limits.alongK;
    return movable &&
           (checkOperand(problem, operand, alignment, limits) || checkReach(problem, operand, limits));
  };
  return {copies(Operand::a, problem.types.a, alignmentOfA),
          problem.operation == Operation::matmul && copies(Operand::b, problem.types.b, alignmentOfB)};
}

Repacked Repacked::of(const Problem& problem, const KernelLimits& limits, Repacking repacking) {
  Repacked repacked{problem};
  Problem& seen = repacked.problem;
  const DataType wider = bytesOf(problem.types.a) > 1 ? problem.types.a : problem.types.b;
  const bool widens = limits.oneType && bytesOf(wider) > 1;
  if (repacking.a) {
    if (widens) seen.types.a = wider;
    if (limits.alongK && !limits.transposesA) seen.layout.a = Transpose::yes;
    seen.swizzledA = false;
    repacked.bytesOfA = layOut(seen.a, problem, seen.types.a, seen.rowsOfA(), seen.columnsOfA());
    if (seen.layout.a != problem.layout.a)
      repacked.scalesOfA = layOutScales(repacked.bytesOfA, seen.scaleA, problem, seen.storedA());
  }
  if (repacking.b) {
    if (widens) seen.types.b = wider;
    if (limits.alongK) seen.layout.b = Transpose::no;
    seen.swizzledB = false;
    repacked.bytesOfB = layOut(seen.b, problem, seen.types.b, seen.rowsOfB(), seen.columnsOfB());
    if (seen.layout.b != problem.layout.b)
      repacked.scalesOfB = layOutScales(repacked.bytesOfB, seen.scaleB, problem, seen.storedB());
  }
  if (repacking.a && repacking.b) seen.pointerAlignment = kFullAlignment;
  return repacked;
}

}  // namespace gemmlt
