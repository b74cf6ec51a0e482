#include "clients/tests/features.hpp"

#include <cmath>

#include "library/support/error.hpp"

namespace gemmlt::test {
namespace {

using clients::Random;

constexpr size_t kCommonEpilogues = 6;
constexpr size_t kEpilogues = 28;
constexpr size_t kGates = 6;

bool hasFloatSums(const Problem& p) { return accumulatorOf(p.types.math) == DataType::f32; }
bool hasNarrowInputs(const Problem& p) { return isNarrowFloat(p.types.a) && isNarrowFloat(p.types.b); }

Feature epilogue(std::string_view name, Activation activation, Bias bias, bool aux = false) {
  return {name, [=](Trial& trial, Random& random) {
            using enum DataType;
            Problem& p = trial.problem;
            const DataType output = p.types.output;
            p.activation = activation;
            p.bias = bias;
            p.aux = aux;
            p.interleavedGate = p.gated() && random.below(2) == 0;
            if (p.gated()) trial.beta = 0;
            p.biasType = hasFloatSums(p) ? pick(std::array{f32, f16, bf16}, random)
                                         : pick(std::array{output, accumulatorOf(p.types.math)}, random);
            p.auxType = pick(std::array{output, output, f32, f16, bf16}, random);
            trial.clampLow = -1.5;
            trial.clampHigh = 2.25;
            // Brings the sums to where the activations differ from one another.
            if (!takesAnyType(activation) && trial.alpha != 0) trial.alpha = 1.0 / 32;
          }};
}

template <class Value>
Feature setting(std::string_view name, Value Problem::* member, Value value) {
  return {name, [=](Trial& trial, Random&) { trial.problem.*member = value; }};
}

Feature change(std::string_view name, void (*apply)(Trial&)) {
  return {name, [=](Trial& trial, Random&) { apply(trial); }};
}

void makeBatch(Trial& trial) { trial.problem.batch = std::max<int64_t>(trial.problem.batch, 2); }

Feature broadcast(std::string_view name, Part part) {
  return {name, [=](Trial& trial, Random&) {
            makeBatch(trial);
            trial.broadcast[part] = true;
          }};
}

Feature perBatch(std::string_view name, bool Problem::* member) {
  return {name, [=](Trial& trial, Random&) {
            makeBatch(trial);
            trial.problem.scalars = Scalars::device;
            trial.problem.*member = true;
          }};
}

Feature stridedScales(std::string_view name, Part part) {
  return {name, [=](Trial& trial, Random& random) { trial.scalesAlongK[part] = random.below(2) == 0; }};
}

Feature zero(std::string_view name, double clients::MatmulCase::* scalar, Scalars where) {
  return {name, [=](Trial& trial, Random&) {
            trial.*scalar = 0;
            trial.problem.scalars = where;
          }};
}

Feature stacking(std::string_view name, Stacking form, bool gathers = false) {
  return {name, [=](Trial& trial, Random& random) {
            Problem& p = trial.problem;
            p.stacking = form;
            p.gathers = gathers;
            trial.spareTokens = random.below(2) * random.below(20);
            trial.picks.source = 1 + random.below(100);
            // The others take their m and k from the first.
            const auto size = [](const clients::GroupShape& group) { return group.m * group.k; };
            std::ranges::rotate(trial.groups, std::ranges::max_element(trial.groups, {}, size));
            if (form != Stacking::offsets && !gathers) return;
            if (p.scaleB == Scale::block128) p.scaleB = Scale::vector128;
            if (p.scaleB == Scale::mxSwizzled) p.scaleB = Scale::mx;
          }};
}

void plantNaN(Part part, const clients::Storage& storage, std::byte* values) {
  if (part != Part::a || storage.elements() == 0 || isInteger(storage.type) || bitsOf(storage.type) < 8)
    return;
  clients::storeElement(values, storage.type, storage.offset(storage.rows / 2, storage.columns / 2, 0), NAN);
}

std::vector<Feature> listFeatures() {
  using enum Activation;
  constexpr Bias kNoBias = Bias::none;
  constexpr Bias kBias = Bias::perRow;
  return {
      epilogue("DEFAULT", none, kNoBias),
      epilogue("BIAS", none, kBias),
      epilogue("RELU", relu, kNoBias),
      epilogue("RELU_BIAS", relu, kBias),
      epilogue("GELU", gelu, kNoBias),
      epilogue("GELU_BIAS", gelu, kBias),
      epilogue("SWISH", swish, kNoBias),
      epilogue("SWISH_BIAS", swish, kBias),
      epilogue("CLAMP", clamp, kNoBias),
      epilogue("CLAMP_BIAS", clamp, kBias),
      epilogue("RELU_AUX", relu, kNoBias, true),
      epilogue("RELU_AUX_BIAS", relu, kBias, true),
      epilogue("GELU_AUX", gelu, kNoBias, true),
      epilogue("GELU_AUX_BIAS", gelu, kBias, true),
      epilogue("SWISH_AUX", swish, kNoBias, true),
      epilogue("SWISH_AUX_BIAS", swish, kBias, true),
      epilogue("CLAMP_AUX", clamp, kNoBias, true),
      epilogue("CLAMP_AUX_BIAS", clamp, kBias, true),
      epilogue("DGELU", geluGradient, kNoBias, true),
      epilogue("DGELU_BGRAD", geluGradient, Bias::gradientOfD, true),
      epilogue("BGRADA", none, Bias::gradientOfA),
      epilogue("BGRADB", none, Bias::gradientOfB),
      epilogue("SWIGLU", swiglu, kNoBias),
      epilogue("SWIGLU_BIAS", swiglu, kBias),
      epilogue("GEGLU", geglu, kNoBias),
      epilogue("GEGLU_BIAS", geglu, kBias),
      epilogue("CLAMPED_SWIGLU", clampedSwiglu, kNoBias),
      epilogue("CLAMPED_SWIGLU_BIAS", clampedSwiglu, kBias),
      setting("scalar scaleA", &Problem::scaleA, Scale::scalar),
      setting("scalar scaleB", &Problem::scaleB, Scale::scalar),
      setting("vector scaleA", &Problem::scaleA, Scale::vector),
      setting("vector scaleB", &Problem::scaleB, Scale::vector),
      stridedScales("strided scaleA", Part::scaleA),
      stridedScales("strided scaleB", Part::scaleB),
      setting("scaleC", &Problem::scaleC, true),
      setting("scaleD", &Problem::scaleD, true),
      {"scaleAux",
       [](Trial& trial, Random& random) {
         if (!trial.problem.aux) epilogue({}, relu, kNoBias, true).apply(trial, random);
         trial.problem.scaleAux = true;
       }},
      setting("amax", &Problem::amax, true),
      setting("device scalars", &Problem::scalars, Scalars::device),
      setting("alpha vector", &Problem::scalars, Scalars::alphaVector),
      perBatch("alpha per batch", &Problem::alphaPerBatch),
      perBatch("beta per batch", &Problem::betaPerBatch),
      zero("alpha 0", &Trial::alpha, Scalars::host),
      zero("device alpha 0", &Trial::alpha, Scalars::device),
      zero("alpha vector of 0", &Trial::alpha, Scalars::alphaVector),
      zero("beta 0", &Trial::beta, Scalars::host),
      zero("device beta 0", &Trial::beta, Scalars::device),
      setting("fast accumulation", &Problem::fastAccumulate, true),
      change("row-order A",
             [](Trial& trial) {
               trial.rowOrderA = true;
               trial.problem.shuffledA = false;
             }),
      change("row-order B", [](Trial& trial) { trial.rowOrderB = true; }),
      setting("row-order D", &Problem::transposed, true),
      setting("swizzled A", &Problem::swizzledA, true),
      setting("swizzled B", &Problem::swizzledB, true),
      change("batch", makeBatch),
      change("pointer arrays",
             [](Trial& trial) {
               makeBatch(trial);
               trial.problem.pointerArrays = true;
             }),
      broadcast("shared A", Part::a),
      broadcast("shared B", Part::b),
      broadcast("shared C", Part::c),
      change("ldc 0", [](Trial& trial) { trial.oneColumnOfC = true; }),
      change("in place", [](Trial& trial) { trial.inPlace = true; }),
      change("a NaN in A", [](Trial& trial) { trial.edit = plantNaN; }),
      {"wide C",
       [](Trial& trial, Random& random) {
         trial.problem.wideC = true;
         trial.problem.wideCType = pick(std::array{DataType::f32, DataType::f16, DataType::bf16}, random);
       }},
      change("scaleD per group",
             [](Trial& trial) { trial.problem.scaleD = trial.problem.scaleDPerGroup = true; }),
      stacking("offsets", Stacking::offsets),
      stacking("counts", Stacking::counts),
      stacking("gathered by offsets", Stacking::offsets, true),
      stacking("gathered by counts", Stacking::counts, true),
  };
}

bool solutionTakes(const Trial& trial) {
  const Problem& p = trial.problem;
  const KernelLimits& limits = catalog().kernelOf(*trial.solution).limits;
  if (trial.alpha == 0 && p.scalars == Scalars::host) return false;  // The library may then choose afresh.
  if (p.gated() && limits.gateMultiple == 0) return false;
  if (trial.grouped() && limits.unswizzled && (p.swizzledA || p.swizzledB))
    return false;  // Nothing repacks groups.
  if (p.gathers) return limits.alignment == 1 || limits.gathersNear;
  if (!p.pointerArrays) return true;
  // Nothing is known of such pointers, so the kernel must take any, or have the matrices copied.
  if (limits.stridedBatch) return true;
  return limits.alignment == 1 && limits.rowMultiple == 1 && !limits.alongK && !limits.oneType &&
         !limits.unswizzled;
}

// The rules of docs/support.md.
bool isLegal(const Trial& trial, Scaling scaling) {
  const Problem& p = trial.problem;
  const bool gradient = p.sumsBiasGradient();
  const bool outputScales = p.scaleC || p.scaleD || p.amax;
  const bool swizzled = p.swizzledA || p.swizzledB;
  const bool shares = trial.broadcast.a || trial.broadcast.b || trial.broadcast.c;
  const std::array ruledOut{
      !hasFloatSums(p) && (!takesAnyType(p.activation) || p.aux || gradient || outputScales ||
                           p.scaleA != Scale::none || p.scaleB != Scale::none),
      p.scaling() != scaling || (scaling != Scaling::weights && scalingOf(p.scaleB) != scaling),
      isWeightOnly(p.types) && p.transposed,
      (trial.scalesAlongK.scaleA || trial.scalesAlongK.scaleB) && scaling != Scaling::f32Per128,
      p.scaleAux && !(p.aux && trial.writes(Part::aux)),
      p.fastAccumulate && !hasNarrowInputs(p),
      gradient && (p.batch != 1 || p.pointerArrays),
      p.bias == Bias::gradientOfD ? p.transposed
                                  : gradient && (scaling != Scaling::none || p.types.a == DataType::i4),
      p.gated() && (!isForLayers(p.types) || scaling == Scaling::mx || p.layout != kLayouts[2] ||
                    p.transposed || p.swizzledA || p.scalars != Scalars::host),
      p.outScale != Scale::none && (!p.gated() || p.scaleD || p.amax || p.pointerArrays || trial.alpha == 0),
      p.pointerArrays && shares,
      (p.alphaPerBatch || p.betaPerBatch) && p.scalars != Scalars::device,
      p.wideC && (!isNarrowFloat(p.types.output) || trial.inPlace),
      p.scaleDPerGroup && !trial.grouped(),
      trial.stacked() && (!p.groupsOnDevice || (scaling == Scaling::mx && p.layout.b == Transpose::yes)),
      p.stacking == Stacking::offsets && p.swizzledB,
      p.gathers &&
          (p.layout.b == Transpose::yes || p.swizzledB || p.scaleB == Scale::block128 || isMx(p.scaleB)),
      swizzled && (p.layout != kLayouts[2] || runtime().backend() == GEMMLT_BACKEND_CUDA),
      p.swizzledA && (trial.rowOrderA || bitsOf(p.types.a) < 8),
      p.swizzledB && (trial.rowOrderB || bitsOf(p.types.b) < 8),
      trial.inPlace && (trial.broadcast.c || trial.oneColumnOfC),
      trial.grouped() &&
          (p.aux || gradient || p.amax || shares || p.pointerArrays || p.scalars == Scalars::alphaVector),
      trial.solution != nullptr && !solutionTakes(trial)};
  return std::ranges::count(ruledOut, true) == 0;
}

}  // namespace

std::span<const Feature> allFeatures() {
  static const std::vector<Feature> kFeatures = listFeatures();
  return kFeatures;
}

std::span<const Feature> epilogues() { return allFeatures().first(kEpilogues); }

std::span<const Feature> gates() { return epilogues().last(kGates); }

std::span<const Feature> commonEpilogues() { return allFeatures().first(kCommonEpilogues); }

std::optional<Trial> with(Trial trial, const Feature& feature, Random& random) {
  const Scaling scaling = trial.problem.scaling();
  feature.apply(trial, random);
  if (!isLegal(trial, scaling)) return std::nullopt;
  trial.features.append(", ").append(feature.name);
  return padded(trial, trial.alignment);
}

Trial with(Trial trial, std::initializer_list<std::string_view> names, Random& random) {
  for (const std::string_view name : names) {
    const auto feature = std::ranges::find(allFeatures(), name, &Feature::name);
    if (feature == allFeatures().end()) fail(GEMMLT_STATUS_INTERNAL_ERROR, "there is no feature '{}'", name);
    trial = with(trial, *feature, random).value_or(trial);
  }
  return trial;
}

Trial withOneOf(const Trial& trial, std::span<const Feature> features, Random& random) {
  for (;;) {
    if (const std::optional<Trial> changed = with(trial, pick(features, random), random)) return *changed;
  }
}

Trial withAMix(Trial trial, Random& random) {
  trial = withOneOf(trial, epilogues(), random);
  for (int64_t left = 2 + random.below(5); left > 0; --left) {
    const Trial changed = withOneOf(trial, allFeatures().subspan(kEpilogues), random);
    if (changed.alpha != 0 || random.below(4) == 0) trial = changed;  // Without products, it would show less.
  }
  return trial;
}

}  // namespace gemmlt::test
