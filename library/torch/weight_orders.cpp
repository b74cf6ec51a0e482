#include "library/torch/weight_orders.hpp"

#include <algorithm>

#include "library/torch/device.hpp"

namespace gemmlt::pytorch {
namespace {

constexpr int64_t kRun = 32;  // The inputs that are shuffled among themselves.

constexpr FourBits kFourBits[] = {{ScalarType::Int, GEMMLT_R_4I, GEMMLT_ORDER_COL, 8},
                                  {ScalarType::Long, GEMMLT_R_4I, GEMMLT_ORDER_COL_SHUFFLE32, 16},
                                  {ScalarType::Byte, GEMMLT_R_4F_E2M1, GEMMLT_ORDER_COL, 2},
                                  {ScalarType::Float4_e2m1fn_x2, GEMMLT_R_4F_E2M1, GEMMLT_ORDER_COL, 2},
                                  {ScalarType::Short, GEMMLT_R_4F_E2M1, GEMMLT_ORDER_COL_SHUFFLE32, 4}};

const FourBits& checkedFormatOf(const Tensor& weight) {
  const FourBits* format = FourBits::of(weight);
  if (format == nullptr) {
    refuse("weight is ", nameOf(typeOf(weight)),
           ", but must be int4 in int32 or int64, or FP4 in uint8, float4_e2m1fn_x2 or int16");
  }
  if (weight.dim() != 2 && weight.dim() != 3)
    refuse("weight has shape ", sizesOf(weight), ", but must be a matrix, or a stack of them");
  return *format;
}

MatrixLayout layoutOf(gemmltDataType_t type, gemmltOrder_t order, int64_t rows, int64_t columns) {
  MatrixLayout layout(type, rows, columns, rows);
  layout.set(GEMMLT_MATRIX_LAYOUT_ORDER, order);
  return layout;
}

// A device reads that order for all 4-bit weights or for none, so one small layer stands for all.
bool readsShuffled(const CurrentDevice& device) {
  MatmulDesc desc(GEMMLT_COMPUTE_32F, GEMMLT_R_32F);
  desc.set(GEMMLT_MATMUL_DESC_TRANSA, GEMMLT_OP_T);
  const MatrixLayout weights = layoutOf(GEMMLT_R_4I, GEMMLT_ORDER_COL_SHUFFLE32, kRun, kRun);
  const MatrixLayout tokens = layoutOf(GEMMLT_R_16BF, GEMMLT_ORDER_COL, kRun, 1);
  gemmltMatmulHeuristicResult_t best{};
  int found = 0;
  const gemmltStatus_t status = gemmltMatmulAlgoGetHeuristic(device.handle(), desc, weights, tokens, tokens,
                                                             tokens, MatmulPreference(0), 1, &best, &found);
  if (status != GEMMLT_STATUS_NOT_SUPPORTED) check(status);
  return status == GEMMLT_STATUS_SUCCESS;
}

Tensor inOrder(gemmltOrder_t order, const Tensor& weight, const FourBits& from, const CurrentDevice& device) {
  const FourBits& to =
      from.order == order ? from : *std::ranges::find_if(kFourBits, [&](const FourBits& other) {
        return other.type == from.type && other.order == order;
      });
  const int64_t inputs = weight.size(-1) * from.perElement;
  Sizes sizes = sizesOf(weight);
  sizes.back() = inputs / to.perElement;
  Tensor result = allocate(weight, to.tensorType, sizes);
  if (result.numel() == 0) return result;

  // The lines of a stack follow one another as those of one matrix do.
  const int64_t lines = weight.numel() / weight.size(-1);
  const Tensor source = dense(weight);
  const float one = 1;
  check(gemmltMatrixTransform(device.handle(), MatrixTransformDesc(GEMMLT_R_32F), &one,
                              source.const_data_ptr(), layoutOf(from.type, from.order, inputs, lines),
                              nullptr, nullptr, nullptr, result.mutable_data_ptr(),
                              layoutOf(to.type, order, inputs, lines), device.stream()));
  return result;
}

}  // namespace

const FourBits* FourBits::of(const Tensor& weight) {
  const auto* found = std::ranges::find(kFourBits, typeOf(weight), &FourBits::tensorType);
  if (found == std::end(kFourBits)) return nullptr;
  if (found->order != GEMMLT_ORDER_COL && weight.dim() != 0 &&
      weight.size(-1) * found->perElement % kRun != 0) {
    refuse("weight has shape ", sizesOf(weight), ", but in ", nameOf(typeOf(weight)),
           " is shuffled, and must hold a multiple of 32 inputs");
  }
  return found;
}

Tensor preparedWeight(const Tensor& weight) {
  const FourBits& from = checkedFormatOf(weight);
  const CurrentDevice device(weight);
  const bool shuffles = weight.size(-1) * from.perElement % kRun == 0 && readsShuffled(device);
  return inOrder(shuffles ? GEMMLT_ORDER_COL_SHUFFLE32 : GEMMLT_ORDER_COL, weight, from, device);
}

Tensor plainWeight(const Tensor& weight) {
  return inOrder(GEMMLT_ORDER_COL, weight, checkedFormatOf(weight), CurrentDevice(weight));
}

}  // namespace gemmlt::pytorch
