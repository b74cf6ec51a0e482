#include "library/api/word_orders.hpp"

#include "library/api/enum_names.hpp"
#include "library/api/validate.hpp"
#include "library/support/error.hpp"

namespace gemmlt {
namespace {

constexpr int kCodesInWord = 8;

bool hasWordOrder(const MatrixLayout& layout) {
  return layout.order == GEMMLT_ORDER_ROW_PACK8 || layout.order == GEMMLT_ORDER_COL_INTERLEAVE8;
}

}  // namespace

MatrixLayout withoutWordOrder(const MatrixLayout& layout, std::string_view name) {
  if (!hasWordOrder(layout)) return layout;
  if (bitsOf(typeOf(layout.type)) != 4) {
    fail(kUnsupported, "the order of {} is {}, which is only for R_4I and R_4F_E2M1, but its type is {}",
         name, nameOf(layout.order), nameOf(layout.type));
  }
  const bool rowOrder = layout.order == GEMMLT_ORDER_ROW_PACK8;
  const uint64_t spanned = rowOrder ? layout.columns : layout.rows;
  if (layout.ld < 0 || static_cast<uint64_t>(layout.ld) < spanned) {
    fail(kInvalid, "the leading dimension of {} is {}, but must be at least its {} {}", name, layout.ld,
         spanned, rowOrder ? "columns" : "rows");
  }
  if (!rowOrder && layout.ld % kCodesInWord != 0) {
    fail(kInvalid, "the leading dimension of {} is {}, which splits a word: {} needs a multiple of 8", name,
         layout.ld, nameOf(layout.order));
  }
  if (layout.batchCount > 1 && layout.batchStride % kCodesInWord != 0) {
    fail(kInvalid, "the batch stride of {} is {}, which splits a word: {} needs a multiple of 8", name,
         layout.batchStride, nameOf(layout.order));
  }

  const uint64_t words = layout.rows / kCodesInWord + (layout.rows % kCodesInWord != 0 ? 1 : 0);
  const __int128 ld = __int128{layout.ld} * (rowOrder ? kCodesInWord : 1);
  const uint64_t lines = rowOrder ? words : layout.columns;
  if (layout.rows > INT64_MAX || ld > INT64_MAX / greater<uint64_t>(lines, 1))
    fail(kInvalid, "{} is {}, whose size overflows 63 bits", name, describe(layout));
  MatrixLayout stored = layout;
  stored.order = GEMMLT_ORDER_COL;
  stored.rows = (rowOrder ? layout.columns : words) * kCodesInWord;
  stored.columns = lines;
  stored.ld = static_cast<int64_t>(ld);
  return stored;
}

void checkDistinctInAnyOrder(const MatrixLayout& layout, std::string_view name) {
  const MatrixLayout stored = withoutWordOrder(layout, name);
  const Strides strides = stridesOf(stored, name);
  if (!hasWordOrder(layout)) return checkDistinct(layout, name, strides);
  if (layout.batchCount == 1 || layout.batchMode != GEMMLT_BATCH_MODE_STRIDED) return;
  if (layout.rows == 0 || layout.columns == 0) return;
  const auto span = static_cast<int64_t>((stored.columns - 1) * stored.ld + stored.rows);
  if (strides.batch < span) {
    fail(kInvalid,
         "the batch stride of {} is {}, but in {} must be at least the {} elements that a matrix spans", name,
         strides.batch, nameOf(layout.order), span);
  }
}

}  // namespace gemmlt
