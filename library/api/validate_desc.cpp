// The types, the scales and the epilogue of a matmul.
#include <algorithm>
#include <optional>

#include "kernels/targets.hpp"
#include "library/api/enum_names.hpp"
#include "library/api/validate.hpp"
#include "library/problem/epilogues.hpp"
#include "library/support/settings.hpp"

namespace gemmlt {
namespace {

bool computesInHalf(gemmltComputeType_t compute) {
  return compute == GEMMLT_COMPUTE_16F || compute == GEMMLT_COMPUTE_16F_PEDANTIC;
}

bool isFp8(DataType type) { return isNarrowFloat(type) && bitsOf(type) == 8; }
bool isWideFloat(DataType type) {
  return type == DataType::f32 || type == DataType::f16 || type == DataType::bf16;
}
bool hasNarrowInputs(const TypeSet& types) { return isNarrowFloat(types.a) && isNarrowFloat(types.b); }

// A FAST compute type permits shortened inputs and does not demand them, so 32F serves it.
// Integer sums that end in a float have an f32 epilogue, whichever of the two the compute type names.
std::optional<Math> mathOf(gemmltComputeType_t compute, DataType input, DataType other, DataType output) {
  switch (compute) {
    case GEMMLT_COMPUTE_32F_FAST_16BF:
    case GEMMLT_COMPUTE_32F_FAST_TF32: return input == DataType::f32 ? Math::tf32 : Math::f32;
    case GEMMLT_COMPUTE_32F_EMULATED_16BFX9: return Math::emulated;
    case GEMMLT_COMPUTE_64F:
    case GEMMLT_COMPUTE_64F_PEDANTIC: return Math::f64;
    case GEMMLT_COMPUTE_32I:
    case GEMMLT_COMPUTE_32I_PEDANTIC:
      return other == DataType::i8 && isWideFloat(output) ? Math::f32 : Math::i32;
    case GEMMLT_COMPUTE_16F:
    case GEMMLT_COMPUTE_16F_PEDANTIC: return input == DataType::f16 ? std::optional(Math::f32) : std::nullopt;
    case GEMMLT_COMPUTE_32F_PEDANTIC: return Math::f32;
    default: {
      const bool allF32 = input == DataType::f32 && other == input && output == input;
      return allF32 && settings().emulateF32 ? Math::emulated : Math::f32;
    }
  }
}

void needFloatSums(const MatmulDesc& desc, const Problem& problem, std::string_view feature) {
  if (accumulatorOf(problem.types.math) != DataType::f32) {
    fail(kUnsupported, "{} needs f32 accumulation, but computeType is {}", feature, nameOf(desc.computeType));
  }
}

bool isPerBatch(const MatmulDesc& desc, int64_t stride, std::string_view attribute) {
  if (stride == 0) return false;
  if (stride != 1) fail(kInvalid, "{} is {}, but must be 0 or 1", attribute, stride);
  if (desc.pointerMode == GEMMLT_POINTER_MODE_DEVICE) return true;
  fail(kUnsupported, "{} is 1, which needs POINTER_MODE_DEVICE, not {}", attribute, nameOf(desc.pointerMode));
}

void readScalars(const MatmulDesc& desc, Problem& problem) {
  problem.alphaPerBatch = isPerBatch(desc, desc.alphaBatchStride, "ALPHA_BATCH_STRIDE");
  problem.betaPerBatch = isPerBatch(desc, desc.betaBatchStride, "BETA_BATCH_STRIDE");
  if (desc.pointerMode != GEMMLT_POINTER_MODE_HOST) {
    problem.scalars = desc.pointerMode == GEMMLT_POINTER_MODE_DEVICE ? Scalars::device : Scalars::alphaVector;
  }
  const DataType accumulator = accumulatorOf(problem.types.math);
  const bool halfScale =
      desc.scaleType == GEMMLT_R_16F && computesInHalf(desc.computeType) && problem.scalars == Scalars::host;
  if (typeOf(desc.scaleType) != accumulator && !halfScale) {
    fail(kUnsupported, "scaleType is {}, but {} with {} takes alpha and beta as {}", nameOf(desc.scaleType),
         nameOf(desc.computeType), nameOf(desc.pointerMode), apiName(accumulator));
  }
}

// hipBLASLt turns these into its FAST compute types, so they too only permit shorter inputs.
void checkComputeInput(const MatmulDesc& desc, gemmltDataType_t wanted, char name, DataType own) {
  if (wanted == GEMMLT_DATATYPE_INVALID || typeOf(wanted) == own) return;
  const auto isFloat = [](DataType type) { return isWideFloat(type) || isFp8(type); };
  if (isFloat(own) && isFloat(typeOf(wanted))) return;
  fail(kUnsupported, "COMPUTE_INPUT_TYPE_{}_EXT is {}, but {} of {} with {} is multiplied as {}", name,
       nameOf(wanted), name, apiName(own), nameOf(desc.computeType),
       isFloat(own) ? "a float of 8 to 32 bits" : "it is");
}

Scale scaleOf(gemmltMatmulMatrixScale_t mode, const void* pointer) {
  if (mode == GEMMLT_MATMUL_MATRIX_SCALE_SCALAR_32F) return pointer == nullptr ? Scale::none : Scale::scalar;
  return std::ranges::find(kScaleFormats, mode, &ScaleFormat::mode)->scale;
}

void checkScalesOfWeights(const MatmulDesc& desc, const Problem& problem) {
  const TypeSet& types = problem.types;
  if (!kOuterScales.has(problem.scaleB)) {
    fail(kUnsupported, "B_SCALE_MODE is {}, but activations of {} take only SCALAR_32F and OUTER_VEC_32F",
         nameOf(desc.scaleModeB), apiName(types.b));
  }
  if (scalesOfWeights(types).has(problem.scaleA)) return;
  std::string modes = "SCALAR_32F and OUTER_VEC_32F";
  if (types.a == DataType::e2m1) modes = "VEC32_UE8M0 and VEC16_UE4M3";
  if (types.a == DataType::i4)
    modes =
        fmt::format("VEC*_{0}_EXT, VEC*_{0}_ZP_EXT, {1}", types.b == DataType::f16 ? "16F" : "16BF", modes);
  fail(kUnsupported, "A_SCALE_MODE is {}, but weights of {} by {} take only {}", nameOf(desc.scaleModeA),
       apiName(types.a), apiName(types.b), modes);
}

void readScales(const MatmulDesc& desc, Problem& problem) {
  const TypeSet& types = problem.types;
  problem.scaleA = scaleOf(desc.scaleModeA, desc.scaleA);
  problem.scaleB = scaleOf(desc.scaleModeB, desc.scaleB);
  problem.scaleC = desc.scaleC != nullptr;
  problem.scaleD = desc.scaleD != nullptr;
  problem.amax = desc.amaxD != nullptr;
  if (problem.scaleA != Scale::none) needFloatSums(desc, problem, "A_SCALE_POINTER");
  if (problem.scaleB != Scale::none) needFloatSums(desc, problem, "B_SCALE_POINTER");
  if (problem.scaleC) needFloatSums(desc, problem, "C_SCALE_POINTER");
  if (problem.scaleD) needFloatSums(desc, problem, "D_SCALE_POINTER");
  if (problem.amax) needFloatSums(desc, problem, "AMAX_D_POINTER");

  if (widensWeights(types)) return checkScalesOfWeights(desc, problem);
  const Scaling scaling = scalingOf(problem.scaleA);
  if (scaling == Scaling::weights || scalingOf(problem.scaleB) == Scaling::weights) {
    const bool ofA = scaling == Scaling::weights;
    fail(kUnsupported, "{}_SCALE_MODE is {}, which is only for an A of 4 bits by a B of R_16F or R_16BF",
         ofA ? 'A' : 'B', nameOf(ofA ? desc.scaleModeA : desc.scaleModeB));
  }
  if (scaling != scalingOf(problem.scaleB)) {
    fail(kUnsupported,
         "A_SCALE_MODE is {} and B_SCALE_MODE is {}, but block scales must be on both, with one block size",
         nameOf(desc.scaleModeA), nameOf(desc.scaleModeB));
  }
  const auto refuse = [&](const char* rule) {
    fail(kUnsupported, "A is {} and B is {} with an A_SCALE_MODE of {}, but {}", apiName(types.a),
         apiName(types.b), nameOf(desc.scaleModeA), rule);
  };
  if (scaling == Scaling::mx) {
    if (!hasNarrowInputs(types) || isFnuz(types.a)) refuse("MX scales are for OCP FP8, FP6 and FP4");
    if (!isWideFloat(types.output)) refuse("MX scales need a D of R_32F, R_16F or R_16BF");
  } else if (bitsOf(types.a) < 8 || bitsOf(types.b) < 8) {
    refuse("FP6 and FP4 need MX scales, VEC32_UE8M0 or BLK32_UE8M0_32_8_EXT");
  } else if (scaling == Scaling::f32Per128 && !hasNarrowInputs(types)) {
    refuse("128-block scales are for FP8 times FP8");
  }
}

DataType biasTypeOf(const MatmulDesc& desc, const Problem& problem) {
  if (desc.biasType == GEMMLT_DATATYPE_INVALID) return defaultBiasType(problem);
  const TypeSet& types = problem.types;
  const DataType type = typeOf(desc.biasType);
  const DataType accumulator = accumulatorOf(types.math);
  if (accumulator == DataType::f32) {
    if (isWideFloat(type)) return type;
    fail(kUnsupported, "BIAS_DATA_TYPE is {}, but must be R_32F, R_16F or R_16BF", nameOf(desc.biasType));
  }
  if (type != types.output && type != accumulator) {
    fail(kUnsupported, "BIAS_DATA_TYPE is {}, but must be the type of D, {}, or the scale type, {}",
         nameOf(desc.biasType), apiName(types.output), apiName(accumulator));
  }
  return type;
}

void readAux(const MatmulDesc& desc, Problem& problem) {
  problem.auxType = desc.auxType == GEMMLT_DATATYPE_INVALID ? problem.types.output : typeOf(desc.auxType);
  if (problem.auxType != problem.types.output && !isWideFloat(problem.auxType)) {
    fail(kUnsupported, "EPILOGUE_AUX_DATA_TYPE is {}, but must be R_32F, R_16F, R_16BF or the type of D, {}",
         nameOf(desc.auxType), apiName(problem.types.output));
  }
  problem.scaleAux = desc.scaleAux != nullptr;
  if (problem.scaleAux && problem.activation == Activation::geluGradient) {
    fail(kUnsupported, "EPILOGUE_AUX_SCALE_POINTER is set, but it scales an output, and {} reads its aux",
         nameOf(desc.epilogue));
  }
}

void readGate(const MatmulDesc& desc, Problem& problem) {
  if (!isForLayers(problem.types) || problem.scaling() == Scaling::mx) {
    fail(kUnsupported,
         "the types are {}, but {} takes inputs of at most 16 bits, of which the weights are no wider than "
         "the tokens, and no MX scales on the tokens",
         nameOf(problem.types), nameOf(desc.epilogue));
  }
  if (problem.scalars != Scalars::host) {
    fail(kUnsupported, "POINTER_MODE is {}, but {} needs POINTER_MODE_HOST", nameOf(desc.pointerMode),
         nameOf(desc.epilogue));
  }
  if (problem.activation == Activation::clampedSwiglu && !(desc.activationArgument1 >= 0)) {
    fail(kInvalid, "EPILOGUE_ACT_ARG1_EXT is {}, but the limit of {} must be positive, or 0 for {}",
         desc.activationArgument1, nameOf(desc.epilogue), kClampedLimit);
  }
  problem.interleavedGate = desc.gateLayout == GEMMLT_GATE_INTERLEAVED;
}

void readOutScale(const MatmulDesc& desc, Problem& problem) {
  problem.outScale = scaleOf(desc.outScaleMode, desc.outScale);
  if (problem.outScale == Scale::none) return;
  if (problem.outScale != Scale::vector128) {
    fail(kUnsupported, "D_OUT_SCALE_MODE is {}, but out scales are only VEC128_32F",
         nameOf(desc.outScaleMode));
  }
  const auto need = [](bool holds, std::string_view what) {
    if (!holds) fail(kUnsupported, "D_OUT_SCALE_MODE is VEC128_32F, which needs {}", what);
  };
  need(problem.gated(), "a gate as the epilogue");
  need(isAllE4m3(problem.types), "A, B and D to be E4M3");
  need(problem.scaling() == Scaling::f32Per128, "128-block scales on A and B");
  need(!problem.scaleD && !problem.amax, "D_SCALE_POINTER and AMAX_D_POINTER to be null");
}

void readEpilogue(const MatmulDesc& desc, Problem& problem) {
  const ApiEpilogue& epilogue = *findEpilogue(desc.epilogue);
  problem.activation = epilogue.activation;
  problem.bias = epilogue.bias;
  problem.aux = epilogue.aux;
  if (!takesAnyType(problem.activation) || problem.sumsBiasGradient() || problem.aux)
    needFloatSums(desc, problem, nameOf(desc.epilogue));
  if ((problem.bias == Bias::gradientOfA || problem.bias == Bias::gradientOfB) &&
      (problem.scaling() != Scaling::none || problem.types.a == DataType::i4)) {
    fail(kUnsupported, "{} sums an operand unscaled, so it is not supported with block scales or R_4I",
         nameOf(desc.epilogue));
  }
  problem.biasType =
      problem.bias == Bias::none ? accumulatorOf(problem.types.math) : biasTypeOf(desc, problem);
  if (problem.aux) readAux(desc, problem);
  if (problem.gated()) readGate(desc, problem);
  readOutScale(desc, problem);
}

}  // namespace

std::string_view apiName(DataType type) { return nameOf(static_cast<gemmltDataType_t>(type)); }

int32_t checkedComputeUnitTarget(int32_t target) {
  if (target < 0) fail(kInvalid, "SM_COUNT_TARGET is {}, but must not be negative", target);
  return target;
}

TypeSet typesOf(gemmltComputeType_t compute, gemmltDataType_t a, gemmltDataType_t b, gemmltDataType_t c,
                gemmltDataType_t d) {
  if (c != d && !(isFp8(typeOf(d)) && isWideFloat(typeOf(c)))) {
    fail(kInvalid, "the type of C is {}, but must equal that of D, {}{}", nameOf(c), nameOf(d),
         isFp8(typeOf(d)) ? ", or be R_32F, R_16F or R_16BF" : "");
  }
  const std::optional<Math> math = mathOf(compute, typeOf(a), typeOf(b), typeOf(d));
  const TypeSet types{typeOf(a), typeOf(b), typeOf(d), math.value_or(Math::f32)};
  if (!math || nameOf(types).empty()) {
    constexpr std::array kComputeTypes{GEMMLT_COMPUTE_32F, GEMMLT_COMPUTE_32F_FAST_TF32, GEMMLT_COMPUTE_64F,
                                       GEMMLT_COMPUTE_32I, GEMMLT_COMPUTE_32F_EMULATED_16BFX9};
    const TypeSet near = nearestTo(types);
    fail(kUnsupported,
         "A of {}, B of {} and D of {} with {} is not a supported combination of types; the nearest is {}, "
         "{} and "
         "{} with {}",
         nameOf(a), nameOf(b), nameOf(d), nameOf(compute), apiName(near.a), apiName(near.b),
         apiName(near.output), nameOf(kComputeTypes.at(static_cast<size_t>(near.math))));
  }
  return types;
}

DataType defaultBiasType(const Problem& problem) {
  const TypeSet& types = problem.types;
  if (types.output == DataType::i8) return DataType::i32;
  // D's type cannot serve where that is FP8, as neither gemmlt nor hipBLASLt has a bias of 8 bits.
  if (!(isFp8(types.a) && isFp8(types.b)) && !isFp8(types.output)) return types.output;
  const DataType c = problem.typeOfC();
  return c == DataType::bf16 || c == DataType::f32 ? DataType::bf16 : DataType::f16;
}

[[gnu::flatten]] void readMatmulDesc(const MatmulDesc& desc, Problem& problem) {
  readScalars(desc, problem);
  const TypeSet& types = problem.types;
  const bool namesWidened =
      widensWeights(types) && desc.computeInputA != static_cast<gemmltDataType_t>(types.a);
  checkComputeInput(desc, desc.computeInputA, 'A', namesWidened ? types.b : types.a);
  checkComputeInput(desc, desc.computeInputB, 'B', problem.types.b);
  readScales(desc, problem);
  readEpilogue(desc, problem);
  problem.fastAccumulate = desc.fastAccumulate != 0 && hasNarrowInputs(problem.types);
  problem.unsignedA =
      problem.types.a == DataType::i4 && desc.int4Encoding == GEMMLT_INT4_ENCODING_UNSIGNED_BIAS8_EXT;
  problem.computeUnitTarget = checkedComputeUnitTarget(desc.computeUnitTarget);
  problem.uniformity = uniformityOf(desc.uniformity);
}

void checkTarget(const Catalog& catalog, const Problem& problem) {
  const Target* target = problem.swizzledA || problem.swizzledB ? findTarget(catalog.target) : nullptr;
  if (target != nullptr && target->architecture.vendor == Vendor::nvidia) {
    fail(kUnsupported, "an operand has a COL16_4R* order, but {} takes only ORDER_COL and ORDER_ROW",
         catalog.target);
  }
  if (problem.shuffledA && !catalog.readsShuffled()) {
    fail(kUnsupported,
         "the order of A is ORDER_COL_SHUFFLE32, which no kernel of {} reads; keep the weights in ORDER_COL",
         catalog.target);
  }
  const DataType type = isFp8(problem.types.a) ? problem.types.a : problem.types.b;
  if (!isFp8(type) || problem.scaling() == Scaling::mx) return;
  const auto takes = [&](bool fnuz) {
    return std::ranges::any_of(catalog.solutions, [&](const Solution& solution) {
      const bool inPlace = widensWeights(problem.types) && solution.layout == problem.layout;
      return isFp8(solution.types.a) && isFnuz(solution.types.a) == fnuz &&
             (!widensWeights(solution.types) || inPlace);
    });
  };
  if (takes(isFnuz(type)) || !takes(!isFnuz(type))) return;
  fail(kUnsupported, "an operand is {}, but {} takes FP8 in the {}", apiName(type), catalog.target,
       isFnuz(type) ? "OCP encoding, R_8F_E4M3 and R_8F_E5M2"
                    : "FNUZ encoding, R_8F_E4M3_FNUZ and R_8F_E5M2_FNUZ");
}

}  // namespace gemmlt
