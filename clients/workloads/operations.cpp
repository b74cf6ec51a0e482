#include "clients/workloads/operations.hpp"

#include <cmath>

#include "clients/common/operations.hpp"

namespace gemmlt::clients {
namespace {

constexpr auto kValue = Option::Kind::value;

constexpr Option kConvolutionOptions[] = {
    {"--images", kValue, "conv: images in the batch [1]"},
    {"--height", kValue, "conv: of an image [56]"},
    {"--width", kValue, "conv: of an image [its height]"},
    {"--channels", kValue, "conv: of the input [64]"},
    {"--filters", kValue, "conv: channels of the output [64]"},
    {"--filter_size", kValue, "conv: the filter's height and width [3]"},
    {"--filter_height", kValue, "conv: [filter_size]"},
    {"--filter_width", kValue, "conv: [filter_size]"},
    {"--stride", kValue, "conv: along both axes [1]"},
    {"--stride_y", kValue, "conv: along the height [stride]"},
    {"--stride_x", kValue, "conv: along the width [stride]"},
    {"--dilation", kValue, "conv: along both axes [1]"},
    {"--dilation_y", kValue, "conv: [dilation]"},
    {"--dilation_x", kValue, "conv: [dilation]"},
    {"--pad", kValue, "conv: zeros on every side [0]"},
    {"--pad_top", kValue, "conv: [pad]"},
    {"--pad_bottom", kValue, "conv: [pad]"},
    {"--pad_left", kValue, "conv: [pad]"},
    {"--pad_right", kValue, "conv: [pad]"},
};

constexpr Option kTransformOptions[] = {{"--side", kValue, "transform3d: of each tensor, from 1 to 32 [16]"}};

int32_t computeUnitTargetOf(const FieldReader& in) {
  return static_cast<int32_t>(in.integer("sm_count_target", 0, kMaxInt32).value_or(0));
}

ConvolutionGeometry readGeometry(const FieldReader& in) {
  const auto size = [&](std::string_view key, int64_t least, int64_t absent) {
    return in.integer(key, least, kMaxInt32).value_or(absent);
  };
  const int64_t height = size("height", 1, 56);
  const int64_t filter = size("filter_size", 1, 3);
  const int64_t stride = size("stride", 1, 1);
  const int64_t dilation = size("dilation", 1, 1);
  const int64_t pad = size("pad", 0, 0);
  ConvolutionGeometry geometry{1,      height,   height,   64,  64,  filter, filter, stride,
                               stride, dilation, dilation, pad, pad, pad,    pad};
  for (const GeometryField& field : kGeometryFields)
    geometry.*field.value = size(field.key, ConvolutionGeometry{}.*field.value, geometry.*field.value);
  return geometry;
}

void readConvolution(FieldReader& in, Request& request) {
  const DataType type = in.type("a_type").value_or(in.type("precision").value_or(DataType::f16));
  const DataType output = in.type("d_type").value_or(type);
  const ConvolutionGeometry geometry = readGeometry(in);
  MatmulCase& layer = request.matmul;
  Problem& p = layer.problem = convolutionProblem({type, type, output, Math::f32}, geometry);
  if (bitsOf(type) != 16 || nameOf(p.types).empty())
    in.lacks(fmt::format("a convolution from {} to {}", benchName(type), benchName(output)));
  p.activation = in.activation();
  if (p.gated()) in.lacks("a convolution with a gate");
  p.bias = in.toggle("bias_vector") ? Bias::perRow : Bias::none;
  p.biasType = in.type("bias_type").value_or(output);
  p.computeUnitTarget = computeUnitTargetOf(in);
  layer.alpha = in.real("alpha", 1);
  layer.beta = in.real("beta", 0);
  layer.clampLow = static_cast<float>(in.real("activation_arg1", 0));
  layer.clampHigh = static_cast<float>(in.real("activation_arg2", HUGE_VAL));

  request.cEqualsD = in.toggle("c_equal_d");
  request.flops = layer.flops();
  request.bytes = static_cast<double>(layer.a().bytes()) + layer.b().bytes() +
                  (layer.beta == 0 ? 1.0 : 2.0) * layer.d().bytes();
  request.label =
      fmt::format("{} {}", benchName(type).substr(0, benchName(type).rfind("_r")), textOf(geometry));
  if (p.bias != Bias::none) request.label += " bias";
  if (p.activation != Activation::none) request.label += fmt::format(" {}", benchName(p.activation));
}

void readTransform(FieldReader& in, Request& request) {
  if (const auto type = in.type("precision"); type && type != DataType::f64)
    in.lacks(fmt::format("a 3D transform of {}", benchName(*type)));
  // The side is K wherever the transform is written down.
  const int64_t side =
      in.integer(in.fields().find("side") != nullptr ? "side" : "k", 0, kMaxSize).value_or(16);
  Problem& p = request.matmul.problem =
      TransformGeometry{side, in.integer("batch_count", 1, kMaxInt32).value_or(1),
                        in.integer("stride_a", 0, kMaxSize).value_or(0),
                        in.integer("stride_d", 0, kMaxSize).value_or(0)}
          .problem();
  p.computeUnitTarget = computeUnitTargetOf(in);
  request.flops = request.matmul.flops();
  request.bytes = 2.0 * p.batch * side * side * side * bytesOf(DataType::f64);
  request.label = fmt::format("f64 {0}x{0}x{0} b{1}", side, p.batch);
}

void describeOperation(const Request& request, Record& record) {
  const MatmulCase& described = request.matmul;
  const Problem& p = described.problem;
  if (isConvolution(p)) {
    const ConvolutionGeometry geometry = ConvolutionGeometry::of(p);
    for (const GeometryField& field : kGeometryFields) record(field.key, geometry.*field.value);
    // clang-format off
    record("alpha", described.alpha)("beta", described.beta)
          ("precision", benchName(p.types.a))("d_type", benchName(p.types.output))
          ("activation_type", benchName(p.activation))
          ("bias_vector", +(p.bias != Bias::none))("bias_type", benchName(p.biasType));
    // clang-format on
  } else {
    record("side", p.k)("batch_count", p.batch)("stride_a", p.a.batch)("stride_d", p.d.batch);
  }
  if (p.activation == Activation::clamp)
    record("activation_arg1", described.clampLow)("activation_arg2", described.clampHigh);
  if (p.computeUnitTarget != 0) record("sm_count_target", p.computeUnitTarget);
}

}  // namespace

const Function kConvolutionFunction{"conv", "resnet50", kConvolutionOptions, readConvolution,
                                    describeOperation};
const Function kTransformFunction{"transform3d", "transform3d", kTransformOptions, readTransform,
                                  describeOperation};

}  // namespace gemmlt::clients
