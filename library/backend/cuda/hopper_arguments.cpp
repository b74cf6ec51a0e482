#include "library/backend/cuda/hopper_arguments.hpp"

#include "kernels/hopper/shape.hpp"

namespace gemmlt::cuda {
namespace {

using hopper::kMaxTmaSize;
using hopper::kMaxTmaStrideBytes;
using hopper::Major;

struct Tensor {
  const std::byte* data;
  int elementBytes;
  int64_t rows;
  int64_t columns;
  int64_t batch;
  Strides strides;
};

// A box is one swizzled row of shared memory wide.
hopper::TensorMap encode(const Driver& driver, const Tensor& tensor, int boxColumns) {
  // Kernels ask for batch 0 of a matrix that the batch shares.
  const bool batched = tensor.batch > 1 && tensor.strides.batch != 0;
  const std::array<uint64_t, 3> sizes{static_cast<uint64_t>(tensor.rows),
                                      static_cast<uint64_t>(tensor.columns),
                                      static_cast<uint64_t>(batched ? tensor.batch : 1)};
  const std::array<uint64_t, 2> strideBytes{
      static_cast<uint64_t>(tensor.strides.ld * tensor.elementBytes),
      static_cast<uint64_t>((batched ? tensor.strides.batch : tensor.strides.ld) * tensor.elementBytes)};
  const std::array<uint32_t, 3> box{static_cast<uint32_t>(hopper::kRowBytes / tensor.elementBytes),
                                    static_cast<uint32_t>(boxColumns), 1};
  constexpr std::array<uint32_t, 3> kEveryElement{1, 1, 1};
  hopper::TensorMap map;
  driver.check(
      driver.encodeTensorMap(&map, tensor.elementBytes == 2 ? TensorElement::bits16 : TensorElement::bits32,
                             sizes.size(), tensor.data, sizes.data(), strideBytes.data(), box.data(),
                             kEveryElement.data(), TensorInterleave::none, TensorSwizzle::bytes128,
                             TensorPromotion::bytes128, TensorFill::zeros),
      "describe a matrix to TMA");
  return map;
}

// Workgroups that share an operand each load a part of its box.
hopper::OperandMaps encodeOperand(const Driver& driver, const Tensor& tensor, Major major, int tileSide,
                                  int sharers) {
  const int lines = (major == Major::k ? tileSide : hopper::kTileK) / sharers;
  const int edgeLines = major == Major::k ? static_cast<int>(tensor.columns % lines) : 0;
  const hopper::TensorMap whole = encode(driver, tensor, lines);
  return {whole, edgeLines == 0 ? whole : encode(driver, tensor, edgeLines)};
}

bool storesByTma(const Problem& problem, const GemmArguments& gemm) {
  const int bytes = bytesOf(gemm.outputType);
  const auto describable = [&](const Strides& strides) {
    return strides.ld != 0 && greater(strides.ld, strides.batch) <= kMaxTmaStrideBytes / bytes;
  };
  // A store that is clipped inside a 16-byte piece would write the whole piece.
  return gemm.outputAlignment == kFullAlignment && problem.m * bytes % kFullAlignment == 0 &&
         greater(problem.m, problem.n) <= kMaxTmaSize && describable(problem.d) &&
         (gemm.c.data == nullptr || (describable(problem.c) && gemm.activation == Activation::none));
}

}  // namespace

hopper::Arguments hopperArguments(const Driver& driver, const Problem& problem, const Solution& solution,
                                  const Kernel& kernel, const GemmArguments& gemm) {
  // An operand that is read once should not push the other out of L2. Where its rows straddle cache lines,
  // neighbouring boxes share those lines, so it is not read once.
  const auto policy = [&](uint32_t readers, const Strides& strides) {
    const bool once =
        readers == 1 && (problem.batch == 1 || strides.batch != 0) && strides.ld % hopper::kRowElements == 0;
    return once ? hopper::CachePolicy::evictFirst : hopper::CachePolicy::normal;
  };
  hopper::Arguments arguments{};
  arguments.gemm = gemm;
  arguments.inputType = problem.types.a;
  arguments.majorA = problem.layout.a == Transpose::yes ? Major::k : Major::mn;
  arguments.majorB = problem.layout.b == Transpose::yes ? Major::mn : Major::k;
  arguments.policyA = policy(gemm.schedule.order.columns, problem.a);
  arguments.policyB = policy(gemm.schedule.order.rows, problem.b);
  arguments.tmaStore = storesByTma(problem, gemm);

  if (kernel.family == "tma") {
    arguments.a = encodeOperand(driver,
                                {gemm.a.data, hopper::kElementBytes, problem.rowsOfA(), problem.columnsOfA(),
                                 problem.batch, problem.a},
                                arguments.majorA, kernel.tile.m, solution.cluster.n);
    arguments.b = encodeOperand(driver,
                                {gemm.b.data, hopper::kElementBytes, problem.rowsOfB(), problem.columnsOfB(),
                                 problem.batch, problem.b},
                                arguments.majorB, kernel.tile.n, solution.cluster.m);
  }
  if (arguments.tmaStore) {
    const auto encodeOutput = [&](const std::byte* data, const Strides& strides) {
      return encode(driver, {data, bytesOf(gemm.outputType), problem.m, problem.n, problem.batch, strides},
                    hopper::storeBoxColumns(kernel.tile.n));
    };
    arguments.d = encodeOutput(gemm.d.data, problem.d);
    if (gemm.c.data != nullptr) arguments.c = encodeOutput(gemm.c.data, problem.c);
  }
  return arguments;
}

}  // namespace gemmlt::cuda
