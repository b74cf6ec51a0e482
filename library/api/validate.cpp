#include "library/api/validate.hpp"

#include <cstring>
#include <limits>
#include <optional>

#include "library/api/enum_names.hpp"
#include "library/api/guard.hpp"

namespace gemmlt {
namespace {

constexpr gemmltStatus_t kInvalid = GEMMLT_STATUS_INVALID_VALUE;
constexpr gemmltStatus_t kUnsupported = GEMMLT_STATUS_NOT_SUPPORTED;

DataType typeOf(gemmltDataType_t type) { return static_cast<DataType>(type); }
std::string_view apiName(DataType type) { return nameOf(static_cast<gemmltDataType_t>(type)); }

template <class Enum>
void supportOnly(Enum supported, Enum value, const char* attribute) {
  if (value != supported) {
    fail(kUnsupported, "{} is {}, but only {} is supported", attribute, nameOf(value), nameOf(supported));
  }
}

void refuseUnsupportedAttributes(const MatmulDesc& desc, gemmltDataType_t input) {
  const auto refuse = [](const void* pointer, const char* attribute) {
    if (pointer != nullptr) fail(kUnsupported, "{} is set, but it is not supported", attribute);
  };
  refuse(desc.scaleA, "A_SCALE_POINTER");
  refuse(desc.scaleB, "B_SCALE_POINTER");
  refuse(desc.scaleC, "C_SCALE_POINTER");
  refuse(desc.scaleD, "D_SCALE_POINTER");
  refuse(desc.scaleAux, "EPILOGUE_AUX_SCALE_POINTER");
  refuse(desc.amaxD, "AMAX_D_POINTER");
  supportOnly(GEMMLT_POINTER_MODE_HOST, desc.pointerMode, "POINTER_MODE");
  supportOnly(GEMMLT_MATMUL_MATRIX_SCALE_SCALAR_32F, desc.scaleModeA, "A_SCALE_MODE");
  supportOnly(GEMMLT_MATMUL_MATRIX_SCALE_SCALAR_32F, desc.scaleModeB, "B_SCALE_MODE");
  if (desc.computeInputA != GEMMLT_DATATYPE_INVALID) {
    supportOnly(input, desc.computeInputA, "COMPUTE_INPUT_TYPE_A_EXT");
  }
  if (desc.computeInputB != GEMMLT_DATATYPE_INVALID) {
    supportOnly(input, desc.computeInputB, "COMPUTE_INPUT_TYPE_B_EXT");
  }
}

bool computesInHalf(gemmltComputeType_t compute) {
  return compute == GEMMLT_COMPUTE_16F || compute == GEMMLT_COMPUTE_16F_PEDANTIC;
}

// A FAST compute type permits shortened inputs and does not demand them, so 32F serves it.
std::optional<Math> mathOf(gemmltComputeType_t compute, DataType input) {
  switch (compute) {
    case GEMMLT_COMPUTE_32F:
    case GEMMLT_COMPUTE_32F_PEDANTIC:
    case GEMMLT_COMPUTE_32F_FAST_16F:
    case GEMMLT_COMPUTE_32F_FAST_16BF: return Math::f32;
    case GEMMLT_COMPUTE_32F_FAST_TF32: return input == DataType::f32 ? Math::tf32 : Math::f32;
    case GEMMLT_COMPUTE_64F:
    case GEMMLT_COMPUTE_64F_PEDANTIC: return Math::f64;
    case GEMMLT_COMPUTE_32I:
    case GEMMLT_COMPUTE_32I_PEDANTIC: return Math::i32;
    case GEMMLT_COMPUTE_16F:
    case GEMMLT_COMPUTE_16F_PEDANTIC: return input == DataType::f16 ? std::optional(Math::f32) : std::nullopt;
    default: return std::nullopt;
  }
}

TypeSet typesOf(const MatmulDesc& desc, gemmltDataType_t a, gemmltDataType_t b, gemmltDataType_t d) {
  const std::optional<Math> math = mathOf(desc.computeType, typeOf(a));
  const TypeSet types{typeOf(a), typeOf(b), typeOf(d), math.value_or(Math::f32)};
  if (a != b || !math || nameOf(types).empty()) {
    fail(kUnsupported, "A of {}, B of {} and D of {} with {} is not a supported combination of types",
         nameOf(a), nameOf(b), nameOf(d), nameOf(desc.computeType));
  }
  const bool halfScale = desc.scaleType == GEMMLT_R_16F && computesInHalf(desc.computeType);
  if (typeOf(desc.scaleType) != accumulatorOf(types.math) && !halfScale) {
    fail(kUnsupported, "scaleType is {}, but {} takes alpha and beta as {}", nameOf(desc.scaleType),
         nameOf(desc.computeType), apiName(accumulatorOf(types.math)));
  }
  return types;
}

void readEpilogue(const MatmulDesc& desc, Problem& problem) {
  const DataType accumulator = accumulatorOf(problem.types.math);
  switch (desc.epilogue) {
    case GEMMLT_EPILOGUE_DEFAULT:
    case GEMMLT_EPILOGUE_BIAS: problem.activation = Activation::none; break;
    case GEMMLT_EPILOGUE_RELU:
    case GEMMLT_EPILOGUE_RELU_BIAS: problem.activation = Activation::relu; break;
    case GEMMLT_EPILOGUE_GELU:
    case GEMMLT_EPILOGUE_GELU_BIAS: problem.activation = Activation::gelu; break;
    default: fail(kUnsupported, "{} is not supported", nameOf(desc.epilogue));
  }
  if (problem.activation == Activation::gelu && accumulator != DataType::f32) {
    fail(kUnsupported, "{} needs f32 accumulation, but computeType is {}", nameOf(desc.epilogue),
         nameOf(desc.computeType));
  }

  problem.biasType = accumulator;
  if ((desc.epilogue & GEMMLT_EPILOGUE_BIAS) == 0) return;
  problem.bias = Bias::perRow;
  problem.biasType = desc.biasType == GEMMLT_DATATYPE_INVALID ? problem.types.output : typeOf(desc.biasType);
  if (problem.biasType != problem.types.output && problem.biasType != accumulator) {
    fail(kUnsupported, "BIAS_DATA_TYPE is {}, but must be the type of D, {}, or the scale type, {}",
         nameOf(desc.biasType), apiName(problem.types.output), apiName(accumulator));
  }
}

enum class ZeroLd : uint8_t { refused, sharesColumn };

Strides stridesOf(const MatrixLayout& layout, char name, int32_t batchCount,
                  ZeroLd zeroLd = ZeroLd::refused) {
  if (layout.order != GEMMLT_ORDER_COL) {
    fail(kUnsupported, "the order of {} is {}, but only ORDER_COL is supported", name, nameOf(layout.order));
  }
  if (layout.batchCount != batchCount) {
    fail(kInvalid, "the batch count of {} is {}, but must equal that of D, {}", name, layout.batchCount,
         batchCount);
  }
  if (layout.batchStride < 0) {
    fail(kInvalid, "the batch stride of {} is {}, but must not be negative", name, layout.batchStride);
  }
  constexpr uint64_t kLargest = std::numeric_limits<int64_t>::max();
  if (layout.rows > kLargest || layout.columns > kLargest) {
    fail(kInvalid, "{} is {} x {}, but sizes must be below 2^63", name, layout.rows, layout.columns);
  }
  if (layout.ld < static_cast<int64_t>(layout.rows) && (layout.ld != 0 || zeroLd == ZeroLd::refused)) {
    fail(kInvalid, "the leading dimension of {} is {}, but must be at least its {} rows", name, layout.ld,
         layout.rows);
  }

  // Whole columns and whole strides are counted, so that no later product of them can overflow.
  const Strides strides{layout.ld, batchCount == 1 ? 0 : layout.batchStride};
  const __int128 elements =
      __int128{strides.ld} * greater<uint64_t>(layout.columns, 1) + __int128{strides.batch} * batchCount;
  if (elements > kLargest || elements * bytesOf(typeOf(layout.type)) > kLargest) {
    fail(kInvalid, "{} is {}, whose size in bytes overflows 63 bits", name, describe(layout));
  }
  return strides;
}

// Batches may interleave, as they do in a permuted tensor, so long as no element is shared.
bool batchesOverlap(const Problem& p) {
  if (p.batch == 1 || p.m == 0 || p.n == 0) return false;
  if (p.d.batch < p.m) return true;
  if (p.d.ld >= (p.batch - 1) * p.d.batch + p.m) return false;
  const int64_t matrixSpan = (p.n - 1) * p.d.ld + p.m;
  for (int64_t batch = 1; batch < p.batch && batch * p.d.batch < matrixSpan; ++batch) {
    const int64_t row = batch * p.d.batch % p.d.ld;
    if (row < p.m || p.d.ld - row < p.m) return true;
  }
  return false;
}

Transpose transposeOf(gemmltOperation_t operation) {
  return operation == GEMMLT_OP_N ? Transpose::no : Transpose::yes;
}

void checkShapes(const Problem& p, const MatrixLayout& a, const MatrixLayout& b, const MatrixLayout& c) {
  const auto check = [&](const MatrixLayout& layout, char name, uint64_t rows, uint64_t columns) {
    if (layout.rows == rows && layout.columns == columns) return;
    fail(kInvalid,
         "{} is stored as {} x {}, but must be {} x {} for transposes {}, a D of {} x {} and k = {}", name,
         layout.rows, layout.columns, rows, columns, nameOf(p.layout), p.m, p.n, p.k);
  };
  check(a, 'A', p.rowsOfA(), p.columnsOfA());
  check(b, 'B', p.rowsOfB(), p.columnsOfB());
  check(c, 'C', p.m, p.n);
}

struct ScalarArgument {
  Scalar value;
  bool isZero;
};

template <class Stored, class Held = Stored>
ScalarArgument readScalarAs(const void* pointer) {
  Stored stored;
  std::memcpy(&stored, pointer, sizeof(Stored));
  const auto value = static_cast<Held>(stored);
  return {Scalar::of(value), value == 0};
}

ScalarArgument readScalar(const void* pointer, gemmltDataType_t type) {
  switch (type) {
    case GEMMLT_R_16F: return readScalarAs<Half, float>(pointer);
    case GEMMLT_R_64F: return readScalarAs<double>(pointer);
    case GEMMLT_R_32I: return readScalarAs<int32_t>(pointer);
    default: return readScalarAs<float>(pointer);
  }
}

void checkElements(const void* pointer, const char* name, DataType type) {
  if ((reinterpret_cast<uintptr_t>(notNull(pointer, name)) & (bytesOf(type) - 1)) != 0) {
    fail(kInvalid, "{} is {}, but must be aligned to its {}-byte elements", name, pointer, bytesOf(type));
  }
}

const std::byte* input(const void* pointer, const char* name, DataType type) {
  checkElements(pointer, name, type);
  return static_cast<const std::byte*>(pointer);
}

}  // namespace

int32_t checkedComputeUnitTarget(int32_t target) {
  if (target < 0) fail(kInvalid, "SM_COUNT_TARGET is {}, but must not be negative", target);
  return target;
}

Problem problemOf(const MatmulDesc* desc, const MatrixLayout* a, const MatrixLayout* b, const MatrixLayout* c,
                  const MatrixLayout* d) {
  notNull(desc, "desc");
  notNull(a, "aLayout");
  notNull(b, "bLayout");
  notNull(c, "cLayout");
  notNull(d, "dLayout");
  if (c->type != d->type) {
    fail(kInvalid, "the type of C is {}, but must equal that of D, {}", nameOf(c->type), nameOf(d->type));
  }
  if (d->batchCount < 1) fail(kInvalid, "the batch count of D is {}, but must be at least 1", d->batchCount);

  Problem problem;
  problem.types = typesOf(*desc, a->type, b->type, d->type);
  refuseUnsupportedAttributes(*desc, a->type);
  readEpilogue(*desc, problem);
  problem.computeUnitTarget = checkedComputeUnitTarget(desc->computeUnitTarget);
  problem.layout = {transposeOf(desc->transA), transposeOf(desc->transB)};
  problem.a = stridesOf(*a, 'A', d->batchCount);
  problem.b = stridesOf(*b, 'B', d->batchCount);
  problem.c = stridesOf(*c, 'C', d->batchCount, ZeroLd::sharesColumn);
  problem.d = stridesOf(*d, 'D', d->batchCount);
  problem.m = d->rows;
  problem.n = d->columns;
  problem.k = problem.layout.a == Transpose::yes ? a->rows : a->columns;
  problem.batch = d->batchCount;
  checkShapes(problem, *a, *b, *c);
  if (batchesOverlap(problem)) {
    fail(kInvalid, "the batch stride of D is {}, which makes its {} x {} matrices with ld {} overlap",
         problem.d.batch, problem.m, problem.n, problem.d.ld);
  }
  return problem;
}

Operands operandsOf(const Problem& problem, const MatmulDesc& desc, const MatmulPointers& pointers) {
  const ScalarArgument alpha = readScalar(notNull(pointers.alpha, "alpha"), desc.scaleType);
  const ScalarArgument beta = readScalar(notNull(pointers.beta, "beta"), desc.scaleType);
  if (pointers.workspace == nullptr && pointers.workspaceBytes != 0) {
    fail(kInvalid, "workspace is null, but workspaceSizeInBytes is {}", pointers.workspaceBytes);
  }
  checkElements(pointers.d, "D", problem.types.output);

  Operands operands{.d = static_cast<std::byte*>(pointers.d),
                    .alpha = alpha.value,
                    .beta = beta.value,
                    .workspace = {static_cast<std::byte*>(pointers.workspace), pointers.workspaceBytes},
                    .stream = static_cast<Stream>(pointers.stream)};
  if (!alpha.isZero && problem.k != 0) {
    operands.a = input(pointers.a, "A", problem.types.a);
    operands.b = input(pointers.b, "B", problem.types.a);
  }
  if (!beta.isZero) operands.c = input(pointers.c, "C", problem.types.output);
  if (problem.bias != Bias::none) operands.bias = input(desc.bias, "BIAS_POINTER", problem.biasType);

  if (operands.d == operands.a || operands.d == operands.b) {
    fail(kInvalid, "D and {} are both {}, but D may share a buffer only with C",
         operands.d == operands.a ? 'A' : 'B', pointers.d);
  }
  if (operands.d == operands.c &&
      ((problem.n > 1 && problem.c.ld != problem.d.ld) || problem.c.batch != problem.d.batch)) {
    fail(kInvalid,
         "C and D are one buffer, so their ld ({} and {}) and batch stride ({} and {}) must be equal",
         problem.c.ld, problem.d.ld, problem.c.batch, problem.d.batch);
  }
  return operands;
}

}  // namespace gemmlt
