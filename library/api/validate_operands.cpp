// The pointers and scalars of a matmul.
#include <cstring>

#include "library/api/enum_names.hpp"
#include "library/api/guard.hpp"
#include "library/api/validate.hpp"

namespace gemmlt {
namespace {

template <class Stored, class Held = Stored>
ScalarArgument readScalarAs(const void* pointer) {
  Stored stored;
  std::memcpy(&stored, pointer, sizeof(Stored));
  const auto value = static_cast<Held>(stored);
  return {Scalar::of(value), value == 0};
}

ScalarArgument oneIn(Math math) {
  if (math == Math::i32) return {Scalar::of(1), false};
  return {math == Math::f64 ? Scalar::of(1.0) : Scalar::of(1.0F), false};
}

// The problem's A or B, as the caller knows it.
struct Side {
  const void* matrix;
  const void* scale;
  const char* name;
  const char* scaleName;
};

std::array<Side, 2> sidesOf(const Problem& problem, const MatmulDesc& desc, const MatmulPointers& pointers) {
  const Side a{pointers.a, desc.scaleA, "A", "A_SCALE_POINTER"};
  const Side b{pointers.b, desc.scaleB, "B", "B_SCALE_POINTER"};
  return problem.transposed ? std::array{b, a} : std::array{a, b};
}

void readScalesOfProduct(const Problem& problem, const Side& a, const Side& b, Operands& operands) {
  const auto read = [](const Side& side, Scale scale, const std::byte*& alongK, Factor& outer) {
    if (scale == Scale::none) return;
    (blockDepthOf(scale) != 0 ? alongK : outer.data) =
        input(side.scale, side.scaleName, formatOf(scale).type);
  };
  Extras& extras = operands.extras;
  read(a, problem.scaleA, operands.blockScalesA, extras.scaleA);
  read(b, problem.scaleB, operands.blockScalesB, extras.scaleB);
  extras.scaleA.rowStep = problem.scaleA == Scale::vector;
  extras.scaleB.columnStep = problem.scaleB == Scale::vector;
}

void readSideOutputs(const Problem& problem, const MatmulDesc& desc, Operands& operands) {
  if (problem.amax) {
    operands.extras.amax = reinterpret_cast<uint32_t*>(output(desc.amaxD, "AMAX_D_POINTER", DataType::f32));
  }
  if (problem.sumsBiasGradient() && (problem.bias == Bias::gradientOfB ? problem.n : problem.m) != 0)
    operands.biasGradient = output(desc.bias, "BIAS_POINTER", problem.biasType);
}

void readEpilogue(const Problem& problem, const MatmulDesc& desc, Operands& operands) {
  Extras& extras = operands.extras;
  if (problem.bias == Bias::perRow) operands.bias = input(desc.bias, "BIAS_POINTER", problem.biasType);
  extras.scaleC = scaleIf(problem.scaleC, desc.scaleC, "C_SCALE_POINTER");
  extras.scaleD = scaleIf(problem.scaleD, desc.scaleD, "D_SCALE_POINTER");
  extras.scaleAux = scaleIf(problem.scaleAux, desc.scaleAux, "EPILOGUE_AUX_SCALE_POINTER");
  if (problem.aux) {
    extras.aux = {output(desc.aux, "EPILOGUE_AUX_POINTER", problem.auxType), problem.auxStrides.ld,
                  problem.auxStrides.batch};
  }
  if (problem.outScale != Scale::none) {
    extras.outScales = {reinterpret_cast<float*>(output(desc.outScale, "D_OUT_SCALE_POINTER", DataType::f32)),
                        problem.n};
  }
  readSideOutputs(problem, desc, operands);
}

void checkInPlace(const Problem& problem, const Operands& operands) {
  if (operands.d == operands.c && problem.wideC) {
    fail(kInvalid, "C and D are one buffer, so their types ({} and {}) must be equal",
         apiName(problem.typeOfC()), apiName(problem.types.output));
  }
  if (operands.d == operands.c &&
      ((problem.n > 1 && problem.c.ld != problem.d.ld) || problem.c.batch != problem.d.batch)) {
    fail(kInvalid,
         "C and D are one buffer, so their ld ({} and {}) and batch stride ({} and {}) must be equal",
         problem.c.ld, problem.d.ld, problem.c.batch, problem.d.batch);
  }
}

}  // namespace

ScalarArgument readScalar(const void* pointer, gemmltDataType_t type) {
  switch (type) {
    case GEMMLT_R_16F: return readScalarAs<Half, float>(pointer);
    case GEMMLT_R_16BF: return readScalarAs<BFloat16, float>(pointer);
    case GEMMLT_R_64F: return readScalarAs<double>(pointer);
    case GEMMLT_R_32I: return readScalarAs<int32_t>(pointer);
    default: return readScalarAs<float>(pointer);
  }
}

const std::byte* input(const void* pointer, const char* name, DataType type) {
  if ((reinterpret_cast<uintptr_t>(notNull(pointer, name)) & (bytesOf(type) - 1)) != 0) {
    fail(kInvalid, "{} is {}, but must be aligned to its {}-byte elements", name, pointer, bytesOf(type));
  }
  return static_cast<const std::byte*>(pointer);
}

std::byte* output(void* pointer, const char* name, DataType type) {
  input(pointer, name, type);
  return static_cast<std::byte*>(pointer);
}

const float* scaleIf(bool used, const void* pointer, const char* name) {
  return used ? reinterpret_cast<const float*>(input(pointer, name, DataType::f32)) : nullptr;
}

Factors factorsOf(const Problem& problem, const MatmulDesc& desc, const MatmulPointers& pointers) {
  const Math math = problem.types.math;
  const bool hostAlpha = problem.scalars == Scalars::host;
  const bool hostBeta = problem.scalars != Scalars::device;
  const ScalarArgument alpha =
      hostAlpha ? readScalar(notNull(pointers.alpha, "alpha"), desc.scaleType) : oneIn(math);
  const ScalarArgument beta =
      hostBeta ? readScalar(notNull(pointers.beta, "beta"), desc.scaleType) : oneIn(math);
  if (pointers.workspace == nullptr && pointers.workspaceBytes != 0) {
    fail(kInvalid, "workspace is null, but workspaceSizeInBytes is {}", pointers.workspaceBytes);
  }

  if (problem.gated() && !beta.isZero)
    fail(kUnsupported, "beta is {}, but {} reads no C, and needs 0", beta.value.as<float>(),
         nameOf(desc.epilogue));

  Factors factors{{.alpha = alpha.value,
                   .beta = beta.value,
                   .workspace = {static_cast<std::byte*>(pointers.workspace), pointers.workspaceBytes},
                   .stream = static_cast<Stream>(pointers.stream)},
                  !alpha.isZero && problem.k != 0,
                  !beta.isZero};
  Extras& extras = factors.operands.extras;
  if (!hostAlpha && factors.readsProduct) {
    const bool vector = problem.scalars == Scalars::alphaVector;
    extras.alpha = {input(pointers.alpha, "alpha", accumulatorOf(math)), vector && !problem.transposed,
                    vector && problem.transposed};
  }
  if (!hostBeta) extras.beta = input(pointers.beta, "beta", accumulatorOf(math));
  extras.alphaPerBatch = problem.alphaPerBatch;
  extras.betaPerBatch = problem.betaPerBatch;
  extras.auxType = problem.auxType;
  extras.clampLow = desc.activationArgument0;
  extras.clampHigh = desc.activationArgument1;
  if (problem.activation == Activation::clampedSwiglu && extras.clampHigh == 0)
    extras.clampHigh = kClampedLimit;
  extras.biasPerColumn = problem.transposed;
  return factors;
}

[[gnu::flatten]] Operands operandsOf(const Problem& problem, const MatmulDesc& desc,
                                     const MatmulPointers& pointers) {
  Factors factors = factorsOf(problem, desc, pointers);
  Operands& operands = factors.operands;
  const auto held = [&](DataType type) { return problem.pointerArrays ? kPointerType : type; };
  const auto [a, b] = sidesOf(problem, desc, pointers);
  operands.d = output(pointers.d, "D", held(problem.types.output));
  if (factors.readsProduct) {
    operands.a = input(a.matrix, a.name, held(problem.types.a));
    operands.b = input(b.matrix, b.name, held(problem.types.b));
    readScalesOfProduct(problem, a, b, operands);
  }
  if (factors.readsC) operands.c = input(pointers.c, "C", held(problem.typeOfC()));
  readEpilogue(problem, desc, operands);
  checkInPlace(problem, operands);
  return operands;
}

Operands sideOperandsOf(const Problem& problem, const MatmulDesc& desc, const MatmulPointers& pointers) {
  Operands operands{.alpha = {}, .beta = {}, .workspace = {}, .stream = static_cast<Stream>(pointers.stream)};
  readSideOutputs(problem, desc, operands);
  if (operands.biasGradient == nullptr || problem.k == 0) return operands;
  const auto [a, b] = sidesOf(problem, desc, pointers);
  if (problem.bias == Bias::gradientOfA) operands.a = input(a.matrix, a.name, problem.types.a);
  if (problem.bias == Bias::gradientOfB) operands.b = input(b.matrix, b.name, problem.types.b);
  return operands;
}

}  // namespace gemmlt
