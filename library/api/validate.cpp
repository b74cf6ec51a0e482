// The shapes, orders and strides of a matmul.
#include "library/api/validate.hpp"

#include <limits>

#include "kernels/common/shuffle.hpp"
#include "library/api/enum_names.hpp"
#include "library/api/guard.hpp"
#include "library/problem/transposed.hpp"

namespace gemmlt {
namespace {

bool inRowOrder(const MatrixLayout& layout) { return layout.order == GEMMLT_ORDER_ROW; }
uint64_t storedRows(const MatrixLayout& layout) { return inRowOrder(layout) ? layout.columns : layout.rows; }
uint64_t storedColumns(const MatrixLayout& layout) {
  return inRowOrder(layout) ? layout.rows : layout.columns;
}

constexpr uint64_t kLargest = std::numeric_limits<int64_t>::max();

__int128 swizzledElements(const MatrixLayout& layout, int32_t run) {
  return __int128{roundUp(layout.rows, 4 * run)} * roundUp(greater<uint64_t>(layout.columns, 1), 16);
}

void checkBytes(const MatrixLayout& layout, std::string_view name, __int128 elements) {
  if (elements > kLargest / sizeof(double) && elements > kLargest / bytesOf(typeOf(layout.type)))
    fail(kInvalid, "{} is {}, whose size in bytes overflows 63 bits", name, describe(layout));
}

void checkShuffled(const MatrixLayout& layout, std::string_view name) {
  if (bitsOf(typeOf(layout.type)) != 4) {
    fail(kUnsupported, "the order of {} is {}, which is only for R_4I and R_4F_E2M1, but its type is {}",
         name, nameOf(layout.order), nameOf(layout.type));
  }
  if (layout.rows % ShuffledPlace::kRun != 0) {
    fail(kInvalid, "{} has {} rows, which splits a run: {} needs a multiple of {}", name, layout.rows,
         nameOf(layout.order), ShuffledPlace::kRun);
  }
}

void checkBatch(const MatrixLayout& layout, char name, const MatrixLayout& d) {
  if (layout.batchCount != d.batchCount) {
    fail(kInvalid, "the batch count of {} is {}, but must equal that of D, {}", name, layout.batchCount,
         d.batchCount);
  }
  if (layout.batchMode != d.batchMode) {
    fail(kInvalid, "the batch mode of {} is {}, but must equal that of D, {}", name, nameOf(layout.batchMode),
         nameOf(d.batchMode));
  }
}

// Batches may interleave, as they do in a permuted tensor, so long as no element is shared.
bool batchesOverlap(int64_t rows, int64_t columns, int64_t count, Strides strides) {
  if (rows == 0 || columns == 0) return false;
  if (strides.batch < rows) return true;
  if (strides.ld >= (count - 1) * strides.batch + rows) return false;
  const int64_t matrixSpan = (columns - 1) * strides.ld + rows;
  for (int64_t batch = 1; batch < count && batch * strides.batch < matrixSpan; ++batch) {
    const int64_t row = batch * strides.batch % strides.ld;
    if (row < rows || strides.ld - row < rows) return true;
  }
  return false;
}

void checkShapes(const Problem& p, const MatrixLayout& a, const MatrixLayout& b, const MatrixLayout& c) {
  const auto check = [&](const MatrixLayout& layout, char name, uint64_t rows, uint64_t columns) {
    if (layout.rows == rows && layout.columns == columns) return;
    fail(kInvalid,
         "{} is stored as {} x {}, but must be {} x {} for transposes {}, a D of {} x {} and k = {}{}", name,
         layout.rows, layout.columns, rows, columns, nameOf(p.layout), p.rowsOfD(), p.n, p.k,
         p.gated() ? ", as a gate gives C and D half the rows of op(A)" : "");
  };
  check(a, 'A', p.rowsOfA(), p.columnsOfA());
  check(b, 'B', p.rowsOfB(), p.columnsOfB());
  check(c, 'C', p.rowsOfD(), p.n);
}

void readOrders(const MatrixLayout& a, const MatrixLayout& b, const MatrixLayout& c, const MatrixLayout& d,
                Problem& problem) {
  if (d.order > GEMMLT_ORDER_ROW || c.order != d.order) {
    fail(kUnsupported, "the order of C is {} and that of D is {}, but both must be ORDER_COL or ORDER_ROW",
         nameOf(c.order), nameOf(d.order));
  }
  if (inRowOrder(a)) problem.layout.a = flipped(problem.layout.a);
  if (inRowOrder(b)) problem.layout.b = flipped(problem.layout.b);
  problem.swizzledA = isSwizzled(a);
  problem.swizzledB = isSwizzled(b);
  problem.shuffledA = isShuffled(a);
  if (isShuffled(b) || (problem.shuffledA && !widensWeights(problem.types))) {
    fail(
        kUnsupported,
        "the order of {} is ORDER_COL_SHUFFLE32, which is only for an A of 4 bits by a B of R_16F or R_16BF, "
        "but A is {} and B is {}",
        isShuffled(b) ? 'B' : 'A', nameOf(a.type), nameOf(b.type));
  }
  if ((problem.swizzledA || problem.swizzledB) && problem.layout != Layout{Transpose::yes, Transpose::no}) {
    fail(kUnsupported, "the transposes are {} in column order, but a COL16_4R* operand needs TN",
         nameOf(problem.layout));
  }
  if (isWeightOnly(problem.types) &&
      (problem.layout != Layout{Transpose::yes, Transpose::no} || inRowOrder(d))) {
    fail(kUnsupported,
         "the transposes are {} in column order and D has {}, but weights of {} by {} need TN and ORDER_COL",
         nameOf(problem.layout), nameOf(d.order), nameOf(a.type), nameOf(b.type));
  }
  if (scalesIntegerSums(problem.types) && problem.k > kMaxIntegerDepth) {
    fail(kUnsupported,
         "k is {}, but R_8I inputs with a D of {} take at most {}, so that no sum overflows 32 bits",
         problem.k, nameOf(d.type), kMaxIntegerDepth);
  }
  if (isMx(problem.scaleA) && problem.k % 32 != 0) {
    fail(kInvalid, "k is {}, which splits a block: MX scales need a multiple of 32", problem.k);
  }
}

int64_t rowsOfProduct(const MatmulDesc& desc, const MatrixLayout& d, const Problem& problem) {
  if (!problem.gated()) return static_cast<int64_t>(d.rows);
  if (d.rows > Gate::kMaxRows / 2)
    fail(kUnsupported, "D has {} rows, but {} takes at most {}", d.rows, nameOf(desc.epilogue),
         Gate::kMaxRows / 2);
  return 2 * static_cast<int64_t>(d.rows);
}

void checkLayoutsOfGate(const MatmulDesc& desc, const MatrixLayout& d, const Problem& problem) {
  if (problem.layout != Layout{Transpose::yes, Transpose::no} || inRowOrder(d)) {
    fail(kUnsupported, "the transposes are {} in column order and D has {}, but {} needs TN and ORDER_COL",
         nameOf(problem.layout), nameOf(d.order), nameOf(desc.epilogue));
  }
  if (problem.swizzledA)
    fail(kUnsupported, "A has a COL16_4R* order, which {} does not take", nameOf(desc.epilogue));
  if (problem.outScale == Scale::none) return;
  if (d.rows % OutScales::kRows != 0)
    fail(kUnsupported, "D has {} rows, but out scales need a multiple of {}", d.rows, OutScales::kRows);
  if (d.batchMode == GEMMLT_BATCH_MODE_POINTER_ARRAY)
    fail(kUnsupported, "the batch is of pointer arrays, but out scales need a strided one");
}

Strides auxStridesOf(const MatmulDesc& desc, MatrixLayout aux, const Problem& problem) {
  aux.type = static_cast<gemmltDataType_t>(problem.auxType);
  aux.batchMode = GEMMLT_BATCH_MODE_STRIDED;
  aux.ld = desc.auxLd != 0 ? desc.auxLd : static_cast<int64_t>(storedRows(aux));
  // Should this wrap, stridesOf refuses the leading dimension.
  aux.batchStride =
      desc.auxBatchStride != 0 ? desc.auxBatchStride : static_cast<int64_t>(aux.ld * storedColumns(aux));
  const Strides strides = stridesOf(aux, "aux");
  if (problem.activation != Activation::geluGradient) checkDistinct(aux, "aux", strides);
  return strides;
}

void checkBiasGradient(const MatmulDesc& desc, const MatrixLayout& d, const Problem& problem) {
  if (problem.batch != 1 || problem.pointerArrays) {
    fail(kUnsupported, "the batch count is {} with {}, but {} takes one matrix, without a pointer array",
         problem.batch, nameOf(d.batchMode), nameOf(desc.epilogue));
  }
  if (problem.bias == Bias::gradientOfD && inRowOrder(d)) {
    fail(kUnsupported, "the order of D is ORDER_ROW, but {} needs ORDER_COL", nameOf(desc.epilogue));
  }
}

}  // namespace

int32_t swizzleRunOf(const MatrixLayout& layout, std::string_view name) {
  if (layout.order <= GEMMLT_ORDER_ROW || isShuffled(layout)) return 0;
  if (!isSwizzled(layout)) {
    fail(kUnsupported,
         "the order of {} is {}, which a matmul does not take; gemmltMatrixTransform converts it", name,
         nameOf(layout.order));
  }
  const int32_t run = 16 >> (layout.order - GEMMLT_ORDER_COL16_4R16);
  const int32_t bits = bitsOf(typeOf(layout.type));
  if (run * bits != 128) {
    fail(kUnsupported, "the order of {} is {}, but {} {}", name, nameOf(layout.order), nameOf(layout.type),
         bits < 8 ? "has no swizzled order" : fmt::format("is swizzled as ORDER_COL16_4R{}", 128 / bits));
  }
  return run;
}

Strides stridesOf(const MatrixLayout& layout, std::string_view name, ZeroLd zeroLd) {
  if (layout.rows > kLargest || layout.columns > kLargest) {
    fail(kInvalid, "{} is {} x {}, but sizes must be below 2^63", name, layout.rows, layout.columns);
  }
  if (isShuffled(layout)) checkShuffled(layout, name);
  const auto rows = static_cast<int64_t>(storedRows(layout));
  const int32_t run = swizzleRunOf(layout, name);
  const int64_t ld = run != 0 ? rows : layout.ld;
  if (ld < rows && (ld != 0 || zeroLd == ZeroLd::refused)) {
    fail(kInvalid, "the leading dimension of {} is {}, but must be at least its {} {}", name, ld, rows,
         inRowOrder(layout) ? "columns" : "rows");
  }
  if (layout.batchStride < 0) {
    fail(kInvalid, "the batch stride of {} is {}, but must not be negative", name, layout.batchStride);
  }

  // Whole columns and whole strides are counted, so that no later product of them can overflow.
  const bool strided = layout.batchCount > 1 && layout.batchMode == GEMMLT_BATCH_MODE_STRIDED;
  const Strides strides{ld, strided ? layout.batchStride : 0};
  const __int128 matrix =
      run != 0 ? swizzledElements(layout, run) : __int128{ld} * greater<uint64_t>(storedColumns(layout), 1);
  checkBytes(layout, name, matrix + __int128{strides.batch} * layout.batchCount);
  const DataType type = typeOf(layout.type);
  if (bitsOf(type) < 8 && (strides.ld | strides.batch) % 8 * bitsOf(type) % 8 != 0) {
    fail(kInvalid, "{} has ld {} and batch stride {}, which splits a byte: {} needs multiples of {}", name,
         strides.ld, strides.batch, nameOf(layout.type), bitsOf(type) == 4 ? 2 : 4);
  }
  return strides;
}

void checkDistinct(const MatrixLayout& layout, std::string_view name, Strides strides) {
  if (layout.batchCount == 1 || layout.batchMode != GEMMLT_BATCH_MODE_STRIDED) return;
  const int32_t run = swizzleRunOf(layout, name);
  if (run != 0 ? layout.columns != 0 && strides.batch < swizzledElements(layout, run)
               : batchesOverlap(storedRows(layout), storedColumns(layout), layout.batchCount, strides)) {
    fail(kInvalid, "the batch stride of {} is {}, which makes its {} x {} matrices with ld {} overlap", name,
         strides.batch, layout.rows, layout.columns, strides.ld);
  }
}

ScaleStrides scaleStridesOf(char name, int64_t line, int64_t block, Scale scale, int64_t lines, int64_t k) {
  // A tile's scales are reached by 32-bit offsets.
  constexpr int64_t kLongestLine = 1 << 20;
  if ((line | block) == 0) return {};
  const auto refuse = [&](gemmltStatus_t status, std::string_view rule) {
    fail(status, "{0}_SCALE_LINE_STRIDE is {1} and {0}_SCALE_BLOCK_STRIDE is {2}, but {3}", name, line, block,
         rule);
  };
  if (scalingOf(scale) != Scaling::f32Per128)
    refuse(kUnsupported, "only VEC128_32F and BLK128x128_32F take strides");
  if (lesser(line, block) < 0 || lesser(line, block) > 1) refuse(kInvalid, "one of them must be 0 or 1");
  if (line > kLongestLine || block > INT32_MAX)
    refuse(kUnsupported, "they are limited to 2^20 and to 2^31 - 1");
  const ScaleStrides given{static_cast<int32_t>(greater<int64_t>(line, 1)),
                           static_cast<int32_t>(greater<int64_t>(block, 1))};
  if (static_cast<double>(given.line) * lines + static_cast<double>(given.block) * k > 0x1p56)
    refuse(kInvalid, "the scales would span more than 2^56 values");
  const ScaleMatrix matrix = ScaleMatrix::of(scale, given, lines, k);
  if (matrix.strides.ld < matrix.rows) {
    refuse(kInvalid, fmt::format("there are {} scales along {}, which the larger stride must span",
                                 matrix.rows, matrix.alongK ? "K" : "the lines"));
  }
  return given;
}

// Every call runs this, and its checks are shorter than the calls to them.
[[gnu::flatten]] Problem problemOf(const MatmulDesc* desc, const MatrixLayout* a, const MatrixLayout* b,
                                   const MatrixLayout* c, const MatrixLayout* d) {
  notNull(desc, "desc");
  notNull(a, "aLayout");
  notNull(b, "bLayout");
  notNull(c, "cLayout");
  notNull(d, "dLayout");
  if (d->batchCount < 1) fail(kInvalid, "the batch count of D is {}, but must be at least 1", d->batchCount);
  checkBatch(*a, 'A', *d);
  checkBatch(*b, 'B', *d);
  checkBatch(*c, 'C', *d);

  Problem problem;
  problem.types = typesOf(desc->computeType, a->type, b->type, c->type, d->type);
  problem.wideC = c->type != d->type;
  if (problem.wideC) problem.wideCType = typeOf(c->type);
  readMatmulDesc(*desc, problem);
  problem.layout = {transposeOf(desc->transA), transposeOf(desc->transB)};
  problem.a = stridesOf(*a, "A");
  problem.b = stridesOf(*b, "B");
  problem.c = stridesOf(*c, "C", ZeroLd::sharesColumn);
  problem.d = stridesOf(*d, "D");
  problem.m = rowsOfProduct(*desc, *d, problem);
  problem.n = d->columns;
  problem.k = problem.layout.a == Transpose::yes ? a->rows : a->columns;
  problem.batch = d->batchCount;
  checkShapes(problem, *a, *b, *c);
  readOrders(*a, *b, *c, *d, problem);
  if (problem.gated()) checkLayoutsOfGate(*desc, *d, problem);
  checkDistinct(*d, "D", problem.d);
  if (d->batchMode == GEMMLT_BATCH_MODE_POINTER_ARRAY) {
    for (const auto& [layout, name] : {std::pair{a, "A"}, {b, "B"}, {d, "D"}})
      checkBytes(*layout, name, __int128{layout->rows} * layout->columns * layout->batchCount);
    problem.pointerArrays = true;
    problem.pointerAlignment = lesser(bytesOf(problem.types.a), bytesOf(problem.types.b));
  }
  problem.scaleStridesA = scaleStridesOf('A', desc->scaleLineStrideA, desc->scaleBlockStrideA, problem.scaleA,
                                         problem.m, problem.k);
  problem.scaleStridesB = scaleStridesOf('B', desc->scaleLineStrideB, desc->scaleBlockStrideB, problem.scaleB,
                                         problem.n, problem.k);
  if (problem.aux) problem.auxStrides = auxStridesOf(*desc, *d, problem);
  if (problem.sumsBiasGradient()) checkBiasGradient(*desc, *d, problem);
  if (inRowOrder(*d)) transpose(problem);
  return problem;
}

}  // namespace gemmlt
