#include <ATen/ops/_make_dual.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/tensor.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/autograd/forward_grad.h>

#include <functional>

#include "clients/tests/torch/support.hpp"

namespace gemmlt::test {
namespace {

using Sizes = std::vector<int64_t>;

// There are three blocks of inputs, as the library's default pads their scales to four.
constexpr int64_t kOutputs = 140;
constexpr int64_t kInputs = 384;
constexpr int64_t kExperts = 4;
constexpr int64_t kTokens = 11;

// Some of an operator's arguments, and the f64 values that they stand for.
struct Operand {
  Arguments arguments;
  Tensor values;
};

Sizes operator+(Sizes sizes, const Sizes& more) {
  sizes.insert(sizes.end(), more.begin(), more.end());
  return sizes;
}

// Each takes the sizes that come before the matrix's.
using MakeWeights = std::function<Operand(const Sizes&)>;
using MakeTokens = std::function<Operand(const Sizes&)>;

MakeWeights plain(at::ScalarType type) {
  return [=](const Sizes& experts) {
    const Tensor values = integers(experts + Sizes{kOutputs, kInputs}, -4, 4);
    return Operand{{{"weight", values.to(type)}}, values};
  };
}

// A scale covers `rows` x `columns` weights, and 0 stands for all, without a dimension.
MakeWeights eightBits(at::ScalarType type, int64_t rows, int64_t columns) {
  return [=](const Sizes& experts) {
    const Operand codes = plain(type)(experts);
    const int64_t height = rows != 0 ? rows : kOutputs;
    const int64_t width = columns != 0 ? columns : kInputs;
    Tensor scale =
        powersOfTwo(experts + Sizes{(kOutputs + height - 1) / height, kInputs / width}, at::kFloat);
    const Tensor values = codes.values * spread(spread(scale, width, kInputs), height, kOutputs, -2);
    if (columns == 0) scale = scale.squeeze(-1);
    if (rows == 0) scale = scale.squeeze(-1);
    return Operand{with(codes.arguments, {{"scale", scale}}), values};
  };
}

MakeWeights int4(at::ScalarType scaleType, int64_t group, bool zeroPoints) {
  return [=](const Sizes& experts) {
    const Sizes groups = experts + Sizes{kOutputs, kInputs / group};
    const Tensor codes = integers(experts + Sizes{kOutputs, kInputs}, 0, 15);
    const Tensor scale = powersOfTwo(groups, scaleType);
    const Tensor zeros = zeroPoints ? integers(groups, 0, 15) : integers(groups, 8, 8);
    return Operand{{{"weight", packedInWords(codes, -1)},
                    {"scale", scale},
                    {"zeros", zeroPoints ? c10::IValue(packedInWords(zeros, -2)) : c10::IValue()}},
                   (codes - spread(zeros, group, kInputs)) * spread(scale, group, kInputs)};
  };
}

MakeWeights fp4(at::ScalarType type, at::ScalarType scaleType) {
  return [=](const Sizes& experts) {
    const int64_t block = scaleType == at::kFloat8_e4m3fn ? 16 : 32;
    const Tensor magnitudes = at::tensor({0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0});
    const Tensor codes = integers(experts + Sizes{kOutputs, kInputs}, 0, 15, at::kLong);
    const Tensor scale = powersOfTwo(experts + Sizes{kOutputs, kInputs / block}, at::kDouble);
    return Operand{
        {{"weight", packedInWords(codes, -1).view(at::kByte).view(type)},
         {"scale", block == 16 ? scale.to(scaleType) : (scale.log2() + 127).to(at::kByte).view(scaleType)}},
        at::cat({magnitudes, -magnitudes}).take(codes) * spread(scale, block, kInputs)};
  };
}

MakeWeights prepared(const MakeWeights& weights) {
  return [=](const Sizes& experts) {
    Operand operand = weights(experts);
    operand.arguments["weight"] = call("prepare_weight", {{"weight", operand.arguments.at("weight")}});
    return operand;
  };
}

MakeTokens tokens(at::ScalarType type) {
  return [=](const Sizes& leading) {
    const Tensor values = integers(leading + Sizes{kInputs}, -3, 3);
    return Operand{{{"input", values.to(type)}}, values};
  };
}

// A scale covers `features` of a token, and 0 stands for all tokens.
MakeTokens scaledTokens(at::ScalarType type, int64_t features) {
  return [=](const Sizes& leading) {
    const Operand codes = tokens(type)(leading);
    const Tensor scale =
        features != 0 ? powersOfTwo(leading + Sizes{kInputs / features}, at::kFloat) : at::tensor({0.25F});
    return Operand{with(codes.arguments, {{"input_scale", scale}}),
                   codes.values * (features != 0 ? spread(scale, features, kInputs) : scale)};
  };
}

struct Format {
  const char* name;
  MakeWeights weights;
  MakeTokens tokens;
  at::ScalarType output = at::kBFloat16;
};

void PrintTo(const Format& format, std::ostream* text) { *text << format.name; }

constexpr auto kBf16 = at::kBFloat16;
constexpr auto kF16 = at::kHalf;
constexpr auto kFp8 = at::kFloat8_e4m3fn;

const Format kFormats[] = {
    {"Bf16", plain(kBf16), tokens(kBf16)},
    {"F16", plain(kF16), tokens(kF16), kF16},
    {"Int4By32", int4(kBf16, 32, false), tokens(kBf16)},
    {"Int4By64F16", int4(kF16, 64, false), tokens(kF16), kF16},
    {"Int4By128", int4(kBf16, 128, false), tokens(kBf16)},
    {"Int4By32ZerosF16", int4(kF16, 32, true), tokens(kF16), kF16},
    {"Int4By64Zeros", int4(kBf16, 64, true), tokens(kBf16)},
    {"Int4By128ZerosF16", int4(kF16, 128, true), tokens(kF16), kF16},
    {"Int4ByRow", int4(at::kFloat, kInputs, false), tokens(kBf16)},
    {"Mxfp4InBytes", fp4(at::kByte, at::kByte), tokens(kBf16)},
    {"Mxfp4", fp4(at::kFloat4_e2m1fn_x2, at::kFloat8_e8m0fnu), tokens(kF16), kF16},
    {"Nvfp4", fp4(at::kByte, kFp8), scaledTokens(kBf16, 0)},
    {"Nvfp4WithFactorsOfTokens", fp4(at::kByte, kFp8), scaledTokens(kBf16, kInputs)},
    {"ShuffledInt4", prepared(int4(kBf16, 64, true)), tokens(kBf16)},
    {"ShuffledMxfp4", prepared(fp4(at::kFloat4_e2m1fn_x2, at::kByte)), tokens(kF16), kF16},
    {"ShuffledNvfp4", prepared(fp4(at::kByte, kFp8)), scaledTokens(kBf16, 0)},
    {"Int8ByRow", eightBits(at::kChar, 1, 0), tokens(kBf16)},
    {"Fp8ByMatrix", eightBits(kFp8, 0, 0), tokens(kF16), kF16},
    {"FnuzByRow", eightBits(at::kFloat8_e4m3fnuz, 1, kInputs), tokens(kBf16)},
    {"W8A8", eightBits(at::kChar, 1, 0), scaledTokens(at::kChar, kInputs)},
    {"Fp8ByFp8", eightBits(kFp8, 0, 0), scaledTokens(kFp8, 0)},
    {"Fp8ByBlock", eightBits(kFp8, 128, 128), scaledTokens(kFp8, 128)}};

const Arguments kInF32 = {{"out_dtype", at::kFloat}};

Operand linearOf(const Operand& weights, const Operand& input) {
  return {with(weights.arguments, input.arguments), input.values.matmul(weights.values.t())};
}

// The second expert has no token, and the last two tokens have no expert.
const std::vector<int32_t> kOffsets = {2, 2, 8, 9};

Tensor byExpert(const Tensor& weights, const Tensor& input, const Tensor& bias) {
  const Tensor product = input.new_zeros({input.size(0), weights.size(1)});
  for (int64_t expert = 0, token = 0; expert < kExperts; ++expert) {
    for (; token < kOffsets[expert]; ++token)
      product[token] = weights[expert].mv(input[token]) + bias[expert];
  }
  return product;
}

Operand expertsOf(const Operand& weights, const Operand& input) {
  const Tensor bias = integers({kExperts, kOutputs}, -9, 9);
  return {with(with(weights.arguments, input.arguments),
               {{"offsets", int32s(kOffsets)}, {"bias", bias.to(kBf16)}}),
          byExpert(weights.values, input.values, bias)};
}

Arguments changed(Arguments arguments, const std::function<Tensor(const Tensor&)>& change) {
  for (auto& [name, value] : arguments) {
    if (value.isTensor()) value = change(value.toTensor());
  }
  return arguments;
}

// The sums are exact, so only the activation's few f32 roundings remain, and its error near 0.
testing::AssertionResult near(const Tensor& actual, const Tensor& expected) {
  if (actual.sizes() == expected.sizes() && actual.to(at::kDouble).allclose(expected, 1e-5, 1e-5))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the values or the shapes differ";
}

Tensor swiglu(const Tensor& product) {
  const auto halves = product.chunk(2, -1);
  return halves[0] * halves[0].sigmoid() * halves[1];
}

class TorchFormat : public testing::TestWithParam<Format> {
 protected:
  Operand linear(const Sizes& leading = {2, 3}) const {
    return linearOf(GetParam().weights({}), GetParam().tokens(leading));
  }
  Operand experts(int64_t count = kTokens) const {
    return expertsOf(GetParam().weights({kExperts}), GetParam().tokens({count}));
  }
  auto both() const { return std::array{std::pair{"linear", linear()}, std::pair{"experts", experts()}}; }
};

TEST_P(TorchFormat, IsExact) {
  for (const auto& [name, layer] : both()) {
    EXPECT_TRUE(same(call(name, with(layer.arguments, kInF32)), layer.values)) << name;
    EXPECT_TRUE(same(call(name, layer.arguments), layer.values, GetParam().output)) << name;
  }
}

TEST_P(TorchFormat, HasGates) {
  for (const auto& [name, layer] : both()) {
    EXPECT_TRUE(near(call(name, with(with(layer.arguments, kInF32), {{"activation", "swiglu"}})),
                     swiglu(layer.values)))
        << name;
  }
}

TEST_P(TorchFormat, TakesAnyStrides) {
  for (const auto& [name, layer] : both()) {
    // PyTorch cannot copy every type, but it can copy their bytes.
    const Arguments arguments = changed(layer.arguments, [](const Tensor& tensor) {
      return tensor.element_size() == 1 ? strided(tensor.view(at::kByte)).view(tensor.scalar_type())
                                        : strided(tensor);
    });
    EXPECT_TRUE(same(call(name, with(arguments, kInF32)), layer.values)) << name;
  }
}

TEST_P(TorchFormat, TakesOneTokenOrNone) {
  for (const Sizes& leading : {Sizes{}, Sizes{1}, Sizes{0}, Sizes{2, 0}}) {
    const Operand layer = linear(leading);
    EXPECT_TRUE(same(call("linear", with(layer.arguments, kInF32)), layer.values)) << leading.size();
  }
  const Arguments none = with(GetParam().weights({kExperts}).arguments, GetParam().tokens({0}).arguments);
  EXPECT_EQ(call("experts", with(none, {{"offsets", int32s({0, 0, 0, 0})}})).sizes(), (Sizes{0, kOutputs}));
}

TEST_P(TorchFormat, GathersTokens) {
  const Operand weights = GetParam().weights({kExperts});
  const Operand input = GetParam().tokens({3});
  const Tensor indices = int32s({2, 0, 0, 3, 1, -1, 2, 1, 0, 1});
  const Tensor gathered =
      at::cat({input.values, input.values[0].mul(0).unsqueeze(0)}).index_select(0, indices.remainder(4));
  const Operand layer =
      expertsOf(weights, {with(input.arguments, {{"indices", strided(indices)}}), gathered});
  EXPECT_TRUE(same(call("experts", with(layer.arguments, kInF32)), layer.values));
}

TEST_P(TorchFormat, GathersZerosFromNoTokens) {
  const Arguments input =
      with(GetParam().tokens({0}).arguments, {{"indices", integers({kTokens}, 0, 1, at::kInt)}});
  const Operand layer =
      expertsOf(GetParam().weights({kExperts}), {input, GetParam().tokens({kTokens}).values.mul(0)});
  EXPECT_TRUE(same(call("experts", with(layer.arguments, kInF32)), layer.values));
}

TEST_P(TorchFormat, HasTheSameShapeOnMetaTensors) {
  for (const auto& [name, layer] : both()) {
    for (const Arguments& options : {Arguments{}, with(kInF32, {{"activation", "swiglu"}})}) {
      const Arguments arguments = with(layer.arguments, options);
      const Tensor real = call(name, arguments);
      const Tensor meta =
          call(name, changed(arguments, [](const Tensor& tensor) { return tensor.to(at::kMeta); }));
      EXPECT_TRUE(meta.is_meta());
      EXPECT_EQ(meta.sizes(), real.sizes());
      EXPECT_EQ(meta.strides(), real.strides());
      EXPECT_EQ(meta.scalar_type(), real.scalar_type());
    }
  }
}

// Were one of these to run, it would read past a tensor, or misread it.
TEST_P(TorchFormat, RefusesEachTensorThatIsTooSmallOrOfAnotherTypeOrDevice) {
  const c10::InferenceMode quiet;
  for (const auto& [name, layer] : both()) {
    for (const auto& [argument, value] : layer.arguments) {
      if (!value.isTensor()) continue;
      const Tensor& tensor = value.toTensor();
      const auto refusesWith = [&](const Tensor& wrong, const std::string& cause) {
        return refuses(name, with(layer.arguments, {{argument, wrong}}), cause) << " of " << argument;
      };
      EXPECT_TRUE(refusesWith(tensor.new_zeros(tensor.sizes(), at::kDouble), argument + " is float64"));
      EXPECT_TRUE(refusesWith(tensor.to(at::kMeta), "is on meta"));
      // Any number of tokens is legal, and so is any number of outputs where nothing else has them.
      const int64_t first = argument == "input" || argument == "weight" ? tensor.dim() - 1 : 0;
      for (int64_t i = first; i < tensor.dim(); ++i)
        EXPECT_TRUE(refusesWith(tensor.narrow(i, 0, tensor.size(i) - 1), " has ")) << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, TorchFormat, testing::ValuesIn(kFormats), testing::PrintToStringParamName());

class TorchLayer : public testing::Test {
 protected:
  const Operand linear = linearOf(plain(kBf16)({}), tokens(kBf16)({5}));
  const Operand experts = expertsOf(plain(kBf16)({kExperts}), tokens(kBf16)({kTokens}));

  testing::AssertionResult linearRefuses(const Arguments& changes, const std::string& cause) const {
    return refuses("linear", with(linear.arguments, changes), cause);
  }
  testing::AssertionResult expertsRefuse(const Arguments& changes, const std::string& cause) const {
    return refuses("experts", with(experts.arguments, changes), cause);
  }
};

TEST_F(TorchLayer, KeepsEveryBitOfF32) {
  const Tensor weight = integers({7, 1}, 1 << 22, 1 << 23, at::kFloat);
  EXPECT_TRUE(
      same(call("linear", {{"input", at::tensor({2.0F})}, {"weight", weight}}), weight.flatten() * 2));
}

TEST_F(TorchLayer, AddsABiasOfAnyTypeBeforeEachActivation) {
  const Tensor bias = integers({kOutputs}, -3, 3);
  // Values of a few units tell the activations apart.
  const Tensor t = linear.values / 64 + bias;
  const auto halves = t.chunk(2, -1);
  const auto clamped = [](const Tensor& gate, const Tensor& up, double limit) {
    return gate.clamp_max(limit) * (gate.clamp_max(limit) * 1.702).sigmoid() * (up.clamp(-limit, limit) + 1);
  };
  const std::pair<Arguments, Tensor> cases[] = {
      {{}, t},
      {{{"activation", "relu"}}, t.relu()},
      {{{"activation", "gelu_tanh"}}, at::gelu(t, "tanh")},
      {{{"activation", "silu"}}, t * t.sigmoid()},
      {{{"activation", "swiglu"}}, swiglu(t)},
      {{{"activation", "geglu_tanh"}}, at::gelu(halves[0], "tanh") * halves[1]},
      {{{"activation", "clamped_swiglu"}}, clamped(halves[0], halves[1], 7)},
      {{{"activation", "clamped_swiglu"}, {"limit", 1.5}, {"interleaved", true}},
       clamped(t.slice(-1, 0, kOutputs, 2), t.slice(-1, 1, kOutputs, 2), 1.5)}};
  for (const auto type : {kBf16, kF16, at::kFloat}) {
    const Arguments common =
        with(with(linear.arguments, kInF32), {{"bias", bias.to(type)}, {"scale", at::tensor({1.0F / 64})}});
    for (const auto& each : cases)
      EXPECT_TRUE(near(call("linear", with(common, each.first)), each.second)) << &each - cases;
  }
}

TEST_F(TorchLayer, TakesNoInputsOutputsOrExperts) {
  const Tensor bias = integers({4}, -9, 9, kBf16);
  const Tensor input = integers({3, 0}, 0, 0, kBf16);
  EXPECT_TRUE(same(call("linear", {{"input", input}, {"weight", input.new_zeros({4, 0})}, {"bias", bias}}),
                   bias.expand({3, 4}), kBf16));
  EXPECT_TRUE(same(call("linear", {{"input", input},
                                   {"weight", input.new_zeros({4, 0}, at::kInt)},
                                   {"scale", input.new_zeros({4, 0})},
                                   {"bias", bias}}),
                   bias.expand({3, 4}), kBf16));
  EXPECT_EQ(call("linear", with(linear.arguments, {{"weight", input.new_zeros({0, kInputs})}})).sizes(),
            (Sizes{5, 0}));
  EXPECT_TRUE(same(call("experts", {{"input", integers({3, 8}, 1, 2, kBf16)},
                                    {"offsets", int32s({})},
                                    {"weight", input.new_zeros({0, 4, 8})}}),
                   input.new_zeros({3, 4}), kBf16));
}

TEST_F(TorchLayer, GathersAsManyTokensAsItHasIndicesOnMetaTensorsToo) {
  const Tensor zeros = integers({kTokens, kInputs}, 0, 0);
  const Operand layer = expertsOf(
      plain(kBf16)({kExperts}),
      {{{"input", zeros.to(kBf16).narrow(0, 0, 0).clone()}, {"indices", integers({kTokens}, 0, 1, at::kInt)}},
       zeros});
  EXPECT_TRUE(same(call("experts", layer.arguments), layer.values, kBf16));
  const Tensor meta =
      call("experts", changed(layer.arguments, [](const Tensor& tensor) { return tensor.to(at::kMeta); }));
  EXPECT_EQ(meta.sizes(), layer.values.sizes());
}

TEST_F(TorchLayer, ComputesTheSameUnchecked) {
  const Tensor result = call("experts", with(experts.arguments, {{"checked", false}}));
  EXPECT_TRUE(
      same(result.narrow(0, 0, kOffsets.back()), experts.values.narrow(0, 0, kOffsets.back()), kBf16));
}

TEST_F(TorchLayer, RefusesBadOffsets) {
  EXPECT_TRUE(expertsRefuse({{"offsets", int32s({2, 2, 8, 7})}}, "those of expert 3"));
  EXPECT_TRUE(expertsRefuse({{"offsets", int32s({2, 2, 8, kTokens + 1})}}, "those of expert 3"));
  EXPECT_TRUE(expertsRefuse({{"offsets", int32s({-1, 2, 8, 9})}}, "those of expert 0"));
  EXPECT_TRUE(expertsRefuse({{"offsets", int32s({5, 3, 8, 9})}}, "two experts share a token"));
  EXPECT_TRUE(expertsRefuse({{"offsets", int32s({2, 2, 8, 7})}, {"checked", false}}, "group 3"));
  EXPECT_TRUE(same(call("experts", experts.arguments), experts.values, kBf16));
}

TEST_F(TorchLayer, NamesWhatIsWrong) {
  const Tensor weight = linear.arguments.at("weight").toTensor();
  const Tensor input = linear.arguments.at("input").toTensor();
  EXPECT_TRUE(
      linearRefuses({{"activation", "gelu"}}, "'gelu', but must be one of None, 'relu', 'gelu_tanh'"));
  EXPECT_TRUE(linearRefuses({{"interleaved", true}}, "not a gate"));
  EXPECT_TRUE(linearRefuses({{"activation", "swiglu"}, {"limit", 7.0}}, "not clamped_swiglu"));
  EXPECT_TRUE(linearRefuses({{"activation", "clamped_swiglu"}, {"limit", 0.0}}, "must be positive"));
  EXPECT_TRUE(
      linearRefuses({{"activation", "swiglu"}, {"weight", weight.narrow(0, 0, 3)}}, "an even number"));
  EXPECT_TRUE(linearRefuses({{"out_dtype", kF16}}, "out_dtype is float16"));
  EXPECT_TRUE(linearRefuses({{"input", input.to(kF16)}}, "input is float16, but must be bfloat16"));
  EXPECT_TRUE(linearRefuses({{"input", input[0][0]}}, "input has no dimensions"));
  EXPECT_TRUE(linearRefuses({{"weight", weight[0]}}, "weight has 1 dimensions"));
  EXPECT_TRUE(linearRefuses({{"weight", weight.to(at::kChar)}}, "scale is None"));
  EXPECT_TRUE(linearRefuses({{"zeros", int32s({0})}}, "zeros is set"));
  EXPECT_TRUE(linearRefuses({{"order", int32s({0})}}, "order has shape [1], but must have [384]"));
  EXPECT_TRUE(linearRefuses({{"order", integers({kInputs}, kInputs, kInputs, at::kInt)}},
                            "order[0] is 384, but must be from 0 to 383"));
  EXPECT_TRUE(linearRefuses({{"weight", weight.to_sparse()}}, "weight is sparse"));
  EXPECT_TRUE(linearRefuses(int4(kF16, 32, false)({}).arguments, "scale is float16, but must be bfloat16"));
  EXPECT_TRUE(linearRefuses(int4(kBf16, 96, false)({}).arguments, "4 groups for 384 inputs"));
  EXPECT_TRUE(
      linearRefuses(eightBits(kFp8, 128, 128)({}).arguments, "input is bfloat16, but must be float8"));
  EXPECT_TRUE(linearRefuses(with(eightBits(kFp8, 0, 0)({}).arguments, {{"input", input.to(kFp8)}}),
                            "input_scale is None"));
  EXPECT_TRUE(expertsRefuse({{"input", input.unsqueeze(0)}}, "input has 3 dimensions"));
  EXPECT_TRUE(expertsRefuse({{"indices", int32s({0}).to(at::kLong)}}, "indices is int64"));
  EXPECT_TRUE(expertsRefuse({{"indices", int32s({0}).unsqueeze(0)}}, "indices has 2 dimensions"));
  EXPECT_TRUE(expertsRefuse(plain(at::kFloat)({kExperts}).arguments, "weight is float32"));
}

TEST_F(TorchLayer, RefusesToLoseAGradient) {
  for (const auto& [name, layer] : {std::pair{"linear", linear}, std::pair{"experts", experts}}) {
    for (const auto& [argument, value] : layer.arguments) {
      if (!value.toTensor().is_floating_point()) continue;
      const Tensor leaf = value.toTensor().clone().requires_grad_();
      for (const Tensor& tensor : {leaf, leaf * 1}) {
        const Arguments arguments = with(layer.arguments, {{argument, tensor}});
        EXPECT_TRUE(refuses(name, arguments, argument + " requires a gradient"));
        const c10::NoGradGuard noGradients;
        EXPECT_TRUE(same(call(name, arguments), layer.values, kBf16));
      }
    }
  }
}

TEST_F(TorchLayer, RefusesToLoseATangent) {
  using torch::autograd::ForwardADLevel;
  const auto level = static_cast<int64_t>(ForwardADLevel::get_next_idx());
  const c10::NoGradGuard noGradients;
  for (const auto& [name, layer] : {std::pair{"linear", linear}, std::pair{"experts", experts}}) {
    EXPECT_TRUE(same(call(name, layer.arguments), layer.values, kBf16));
    for (const auto& [argument, value] : layer.arguments) {
      const Tensor& tensor = value.toTensor();
      if (!tensor.is_floating_point()) continue;
      const Tensor dual = at::_make_dual(tensor, tensor.clone(), level);
      EXPECT_TRUE(refuses(name, with(layer.arguments, {{argument, dual}}), argument + " has a tangent"));
    }
  }
  ForwardADLevel::release_idx(level);
}

}  // namespace
}  // namespace gemmlt::test
