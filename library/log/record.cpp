#include "library/log/record.hpp"

#include <vector>

#include "library/problem/epilogues.hpp"
#include "library/problem/operations.hpp"
#include "library/problem/transposed.hpp"

namespace gemmlt::log {
namespace {

// As the caller gave them.
std::vector<Group> groupsOf(const Problem& p, GroupArrays arrays) {
  if (p.transposed) transpose(arrays);
  std::vector<Group> groups(p.batch);
  for (size_t i = 0; i < groups.size(); ++i) groups[i] = arrays.at(i);
  return groups;
}

void addSizes(Record& record, const std::vector<Group>& groups) {
  struct Size {
    const char* flag;
    const char* key;
    int64_t Group::* member;
  };
  constexpr std::array<Size, 7> kSizes{{{"m", "M", &Group::m},
                                        {"n", "N", &Group::n},
                                        {"k", "K", &Group::k},
                                        {"lda", "lda", &Group::lda},
                                        {"ldb", "ldb", &Group::ldb},
                                        {"ldc", "ldc", &Group::ldc},
                                        {"ldd", "ldd", &Group::ldd}}};
  for (const Group& group : groups) {
    for (const Size& size : kSizes) record.flag(size.flag, group.*size.member);
  }
  for (const Size& size : kSizes) {
    std::string values;
    for (const Group& group : groups) values += fmt::format(" {}", group.*size.member);
    record.key(size.key, values.substr(1));
  }
}

void addStrides(Record& record, const Problem& p, const Operands& operands) {
  if (p.operation == Operation::grouped) {
    record.mention("grouped_gemm", true);
    if (p.stacking != Stacking::none) {
      record.value("stacked", nameIn(kStackingNames, p.stacking));
      record.value("tokens", operands.groups->shared.n);
    }
    if (p.gathers) record.value("gather_from", operands.extras.gatheredColumns);
    if (!p.groupsOnDevice) return;
    record.mention("use_user_args", true);
    record.value("group_count", p.batch);
    if (p.pointerAlignment != kFullAlignment) record.value("group_alignment", p.pointerAlignment);
    return;
  }
  if (p.aux) record.value("lde", p.auxStrides.ld);
  record.value("stride_a", p.a.batch);
  record.value("stride_b", p.b.batch);
  record.value("stride_c", p.c.batch);
  record.value("stride_d", p.d.batch);
  if (p.aux) record.value("stride_e", p.auxStrides.batch);
}

void addClampLimits(Record& record, const Problem& p, const Extras& extras) {
  if (p.activation == Activation::clamp) {
    record.value("activation_arg1", extras.clampLow);
    record.value("activation_arg2", extras.clampHigh);
  }
  if (p.activation == Activation::clampedSwiglu) record.value("activation_arg2", extras.clampHigh);
}

void addFeatures(Record& record, const Problem& p, const Extras& extras) {
  record.value("scaleA", nameIn(kScaleNumbers, p.scaleA));
  record.value("scaleB", nameIn(kScaleNumbers, p.scaleB));
  for (const auto& [name, strides] : {std::pair{"scaleA", p.scaleStridesA}, {"scaleB", p.scaleStridesB}}) {
    if (!strides) continue;
    record.value(fmt::format("{}_line_stride", name), strides.line);
    record.value(fmt::format("{}_block_stride", name), strides.block);
  }
  if (p.types.a == DataType::i4) record.value("int4_encoding", p.unsignedA ? 1 : 0);
  record.toggle("scaleC", p.scaleC ? 1 : 0);
  record.toggle("scaleD", p.scaleD ? 1 : 0);
  record.mention("scaleD_per_group", p.scaleDPerGroup);
  if (p.outScale != Scale::none) record.value("scaleD_out", nameIn(kScaleNumbers, p.outScale));
  record.mention("scaleE", p.scaleAux);
  record.mention("amaxD", p.amax);
  record.toggle("swizzleA", p.swizzledA);
  record.toggle("swizzleB", p.swizzledB);
  record.mention("shuffleA", p.shuffledA);
  record.toggle("scaleAlpha_vector", p.scalars == Scalars::alphaVector);
  record.mention("device_scalar_alpha", p.scalars == Scalars::device);
  record.mention("alpha_per_batch", p.alphaPerBatch);
  record.mention("beta_per_batch", p.betaPerBatch);
  record.mention("fast_accum", p.fastAccumulate);
  if (p.uniformity != Uniformity::off)
    record.value("uniform_summation_order", nameIn(kUniformityNames, p.uniformity));
  record.toggle("gradient", p.sumsBiasGradient() || p.activation == Activation::geluGradient);
  record.toggle("use_e", p.aux);
  record.toggle("bias_vector", p.bias != Bias::none);
  const char source = "ddabd"[static_cast<size_t>(p.bias)];
  if (p.bias != Bias::none) record.flag("bias_source", source);
  record.key("bias_source", source);
  addClampLimits(record, p, extras);
  if (p.interleavedGate) record.value("gate_layout", nameIn(kGateLayoutNames, true));
}

void addTypes(Record& record, const Problem& p) {
  record.value("a_type", benchName(p.types.a));
  record.value("b_type", benchName(p.types.b));
  record.value("c_type", benchName(p.typeOfC()));
  record.value("d_type", benchName(p.types.output));
  record.value("scale_type", benchName(accumulatorOf(p.types.math)));
  record.value("bias_type", benchName(p.biasType));
  if (p.aux) record.flag("aux_type", benchName(p.auxType));
  record.key("aux_type", benchName(p.aux ? p.auxType : p.types.output));
  record.flag("compute_type", benchName(p.types.math));
  record.key("compute_type", fmt::format("c_{}", benchName(p.types.math)));
}

Record recordOfConvolution(const Problem& p, const Operands& operands) {
  const ConvolutionGeometry geometry = ConvolutionGeometry::of(p);
  Record record;
  record.value("function", "conv");
  for (const GeometryField& field : kGeometryFields) record.value(field.key, geometry.*field.value);
  record.value("alpha", textOf(operands.alpha, p.types.math));
  record.value("beta", textOf(operands.beta, p.types.math));
  record.value("precision", benchName(p.types.a));
  record.value("d_type", benchName(p.types.output));
  record.mention("bias_vector", p.bias != Bias::none);
  if (p.bias != Bias::none) record.value("bias_type", benchName(p.biasType));
  addClampLimits(record, p, operands.extras);
  return record;
}

Record recordOfTransform(const Problem& p) {
  Record record;
  record.value("function", "transform3d");
  record.value("side", p.k);
  record.value("batch_count", p.batch);
  record.value("stride_a", p.a.batch);
  record.value("stride_d", p.d.batch);
  return record;
}

}  // namespace

std::string textOf(Scalar scalar, Math math) {
  if (math == Math::i32) return fmt::to_string(scalar.as<int32_t>());
  return math == Math::f64 ? fmt::to_string(scalar.as<double>()) : fmt::to_string(scalar.as<float>());
}

Record recordOf(const Problem& problem, const Operands& operands) {
  if (isConvolution(problem)) return recordOfConvolution(problem, operands);
  if (problem.operation == Operation::transform3d) return recordOfTransform(problem);
  Problem p = problem;  // As the caller gave it.
  if (problem.transposed) transpose(p);
  Record record;
  record.key("function", "matmul");
  addSizes(record, p.operation == Operation::grouped && !p.groupsOnDevice
                       ? groupsOf(problem, *operands.groups)
                       : std::vector<Group>{
                             {p.m, p.n, p.k, p.a.ld, p.b.ld, p.c.ld, p.d.ld, {}, {}, {}, {}, {}, {}, {}}});
  addStrides(record, p, operands);
  record.value("alpha", textOf(operands.alpha, p.types.math));
  record.value("beta", textOf(operands.beta, p.types.math));
  record.value("transA", nameIn(kTransposeNames, p.layout.a));
  record.value("transB", nameIn(kTransposeNames, p.layout.b));
  record.mention("row_order_d", problem.transposed);
  record.value("batch_count", p.operation == Operation::grouped ? 1 : p.batch);
  if (p.pointerArrays) record.value("batch_mode", 1);
  addFeatures(record, p, operands.extras);
  addTypes(record, p);
  return record;
}

}  // namespace gemmlt::log
