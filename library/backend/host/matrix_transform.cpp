#include "kernels/common/addressing.hpp"
#include "kernels/common/elements.hpp"
#include "kernels/common/matrix_copy.hpp"
#include "library/backend/host/operations.hpp"

namespace gemmlt::host {
namespace {

template <class Byte>
Spacing placeIn(const MatrixView<Byte>& view, const MatrixTransform& t, int64_t row, int64_t column,
                int64_t batch) {
  int64_t index = row * view.rowStride + column * view.columnStride;
  if (view.swizzleRun != 0) {
    index = view.rowStride == 1 ? swizzledIndex(column, row, t.rows, view.swizzleRun)
                                : swizzledIndex(row, column, t.columns, view.swizzleRun);
  }
  return {index + batch * view.batchStride, 0, 1};
}

template <class Value>
void transformAs(const MatrixTransform& t) {
  const auto factorOf = [](const std::byte* onDevice, Scalar onHost) {
    return onDevice != nullptr ? *reinterpret_cast<const Value*>(onDevice) : onHost.as<Value>();
  };
  const std::array terms{std::pair(t.b, factorOf(t.deviceBeta, t.beta)),
                         std::pair(t.a, factorOf(t.deviceAlpha, t.alpha))};
  const auto isRead = [](const auto& term) { return term.first.data != nullptr && term.second != 0; };
  const Value start = isRead(terms[0]) || isRead(terms[1]) ? noBias<Value>() : 0;
  // A pre-swizzled C has padding, which gets zeros.
  const auto padded = [&](int64_t size, int64_t stride) {
    return t.c.swizzleRun == 0 ? size : roundUp(size, stride == 1 ? 4 * t.c.swizzleRun : 16);
  };
  const int64_t rows = padded(t.rows, t.c.rowStride);
  const int64_t columns = padded(t.columns, t.c.columnStride);
  for (int64_t batch = 0; batch < t.batch; ++batch) {
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = 0; row < rows; ++row) {
        const bool inside = row < t.rows && column < t.columns;
        Value sum[1] = {inside ? start : 0};
        for (const auto& term : terms) {
          if (!inside || !isRead(term)) continue;
          Value element[1];
          loadElements(term.first.data, term.first.type, placeIn(term.first, t, row, column, batch), element);
          sum[0] = multiplyAdd(term.second, element[0], sum[0]);
        }
        storeElements(t.c.data, t.c.type, placeIn(t.c, t, row, column, batch), sum);
      }
    }
  }
}

void copyMatrix(const MatrixTransform& t) {
  const auto [depths, lines] = CopiedRun::sidesOf(t);
  for (int64_t batch = 0; batch < t.batch; ++batch) {
    for (int64_t line = 0; line < lines; ++line) {
      for (int64_t depth = 0; depth < depths; depth += CopiedRun::kLength)
        CopiedRun(t, depth, line, batch).copy();
    }
  }
}

}  // namespace

void transformMatrix(const MatrixTransform& transform) {
  if (transform.copies) return copyMatrix(transform);
  if (transform.arithmetic == DataType::f64) return transformAs<double>(transform);
  if (transform.arithmetic == DataType::i32) return transformAs<int32_t>(transform);
  transformAs<float>(transform);
}

}  // namespace gemmlt::host
