#include <ATen/ops/arange.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/randperm.h>

#include "clients/tests/torch/support.hpp"

namespace gemmlt::test {
namespace {

struct Shape {
  const char* name;
  int64_t inputs;
  int64_t groupSize;
  bool reordered = false;
  int64_t experts = 0;
  int64_t outputs = 24;
};

void PrintTo(const Shape& shape, std::ostream* text) { *text << shape.name; }

// Weights of (code - zero point) * scale, and the tensors that each format's files would have for them.
class Checkpoint {
 public:
  explicit Checkpoint(const Shape& shape) : shape_(shape) {
    const int64_t size = shape.groupSize == -1 ? shape.inputs : shape.groupSize;
    const auto sizes = [&](int64_t columns) {
      return shape.experts != 0 ? std::vector{shape.experts, shape.outputs, columns}
                                : std::vector{shape.outputs, columns};
    };
    const int64_t groups = (shape.inputs + size - 1) / size;
    groupOf_ = (shape.reordered ? at::randperm(shape.inputs) : at::arange(shape.inputs))
                   .floor_divide(size)
                   .to(at::kInt);
    codes_ = integers(sizes(shape.inputs), 0, 15);
    zeros_ = integers(sizes(groups), 0, 15);
    scales_ = integers(sizes(groups), 1, 15, at::kHalf) / 16;
  }

  Tensor weights(bool symmetric = false) const {
    return (symmetric ? codes_ - 8 : codes_ - zeros_.index_select(-1, groupOf_)) *
           scales_.index_select(-1, groupOf_);
  }

  Arguments compressedTensors() const {
    return {{"weight_packed", packedInWords(codes_, -1)},
            {"weight_scale", scales_},
            {"weight_zero_point", packedInWords(zeros_, -2)},
            {"weight_g_idx", shape_.reordered ? c10::IValue(groupOf_) : c10::IValue()},
            {"group_size", shape_.groupSize}};
  }

  Arguments gptq(bool second = false) const {
    return {{"qweight", packedInWords(codes_.mT(), -2)},
            {"scales", scales_.mT().contiguous()},
            {"qzeros", packedInWords((second ? zeros_ : (zeros_ - 1).remainder(16)).mT(), -1)},
            {"g_idx", groupOf_},
            {"group_size", shape_.groupSize},
            {"v2", second}};
  }

  Arguments awq() const {
    const auto pack = [](const Tensor& codes) {
      const Tensor words =
          codes.mT().unflatten(-1, {-1, 8}).index_select(-1, int32s({0, 2, 4, 6, 1, 3, 5, 7}));
      return packedInWords(words.flatten(-2), -1);
    };
    return {{"qweight", pack(codes_)},
            {"scales", scales_.mT().contiguous()},
            {"qzeros", pack(zeros_)},
            {"group_size", shape_.groupSize}};
  }

 private:
  Shape shape_;
  Tensor groupOf_, codes_, zeros_, scales_;
};

// Multiplying by the identity reads every weight back.
Tensor weightsIn(const std::vector<c10::IValue>& converted) {
  const Tensor& weight = converted[0].toTensor();
  const int64_t inputs = weight.size(-1) * 8;
  const Tensor identity = at::eye(inputs, at::kHalf);
  const Arguments arguments = {{"input", identity},     {"weight", weight},      {"scale", converted[1]},
                               {"zeros", converted[2]}, {"order", converted[3]}, {"out_dtype", at::kFloat}};
  if (weight.dim() == 2) return call("linear", arguments).mT();
  const int64_t experts = weight.size(0);
  return call("experts", with(arguments, {{"input", identity.repeat({experts, 1})},
                                          {"offsets", at::arange(1, experts + 1, at::kInt) * inputs}}))
      .unflatten(0, {experts, inputs})
      .mT();
}

class TorchCheckpoint : public testing::TestWithParam<Shape> {
 protected:
  const Checkpoint checkpoint{GetParam()};

  // AWQ has no activation order, and only whole words of outputs.
  std::vector<std::pair<std::string, Arguments>> converters() const {
    std::vector<std::pair<std::string, Arguments>> all = {
        {"from_compressed_tensors", checkpoint.compressedTensors()},
        {"from_gptq", checkpoint.gptq()},
        {"from_gptq", checkpoint.gptq(true)}};
    if (!GetParam().reordered && GetParam().outputs % 8 == 0) all.emplace_back("from_awq", checkpoint.awq());
    return all;
  }
};

TEST_P(TorchCheckpoint, KeepsEveryWeight) {
  for (auto [name, arguments] : converters()) {
    const auto converted = results(name, arguments);
    EXPECT_TRUE(same(weightsIn(converted), checkpoint.weights())) << name;
    EXPECT_TRUE(converted[1].toTensor().is_alias_of(converted[2].toTensor())) << name;
    EXPECT_EQ(converted[3].isTensor(), GetParam().reordered) << name;

    for (auto& [argument, value] : arguments) {
      if (value.isTensor()) value = strided(value.toTensor());
    }
    EXPECT_TRUE(same(weightsIn(results(name, arguments)), checkpoint.weights())) << name;
  }
}

TEST_P(TorchCheckpoint, MayHaveNoZeroPoints) {
  const auto converted =
      results("from_compressed_tensors", with(checkpoint.compressedTensors(), {{"weight_zero_point", {}}}));
  EXPECT_TRUE(converted[2].isNone());
  EXPECT_TRUE(same(weightsIn(converted), checkpoint.weights(true)));
}

TEST_P(TorchCheckpoint, RefusesEachTensorThatIsTooSmallOrOfAnotherType) {
  for (const auto& [name, arguments] : converters()) {
    for (const auto& [argument, value] : arguments) {
      if (!value.isTensor()) continue;
      const Tensor& tensor = value.toTensor();
      EXPECT_TRUE(
          refuses(name, with(arguments, {{argument, tensor.to(at::kDouble)}}), argument + " is float64"));
      for (int64_t i = 0; i < tensor.dim(); ++i) {
        EXPECT_TRUE(
            refuses(name, with(arguments, {{argument, tensor.narrow(i, 0, tensor.size(i) - 1)}}), " has "))
            << argument << i;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    All, TorchCheckpoint,
    testing::Values(Shape{"By32", 96, 32}, Shape{"By128", 256, 128}, Shape{"By96", 192, 96},
                    Shape{"By256", 512, 256}, Shape{"ByRow", 160, -1}, Shape{"ShortLastGroup", 192, 128},
                    Shape{"OneShortGroup", 96, 128}, Shape{"Reordered", 192, 64, true},
                    Shape{"ReorderedWithAShortGroup", 160, 64, true}, Shape{"Experts", 128, 64, false, 3},
                    Shape{"ReorderedExperts", 128, 32, true, 2}, Shape{"PartOfAWord", 128, 64, false, 2, 13}),
    testing::PrintToStringParamName());

TEST(TorchConverters, NameWhatIsWrong) {
  const Arguments gptq = Checkpoint({"", 128, 64}).gptq();
  EXPECT_TRUE(refuses("from_gptq", with(gptq, {{"group_size", 0}}), "group_size is 0"));
  EXPECT_TRUE(refuses("from_gptq", with(gptq, {{"group_size", 32}}),
                      "scales has shape [2, 24], but must have [4, 24]"));
  EXPECT_TRUE(refuses("from_gptq", with(gptq, {{"g_idx", at::arange(128, at::kInt).ge(63).to(at::kInt)}}),
                      "g_idx must give 64 inputs to each group"));
}

TEST(TorchWeightOrders, HaveTypesOfTheirOwnAndConvertBothWays) {
  const auto convert = [](const char* name, const Tensor& weight) {
    return call(name, {{"weight", weight}});
  };
  const Tensor words = packedInWords(integers({3, 5, 64}, 0, 15), -1);
  for (const auto& [plain, type] : {std::pair(words, at::kLong), {words.view(at::kByte), at::kShort}}) {
    const Tensor shuffled = convert("prepare_weight", strided(plain));
    EXPECT_EQ(shuffled.scalar_type(), type);
    EXPECT_FALSE(same(shuffled.view(plain.scalar_type()), plain, plain.scalar_type()));
    EXPECT_TRUE(same(convert("prepare_weight", shuffled), shuffled, type));
    EXPECT_TRUE(same(convert("plain_weight", shuffled), plain, plain.scalar_type()));
    EXPECT_TRUE(same(convert("plain_weight", plain), plain, plain.scalar_type()));
    EXPECT_EQ(convert("prepare_weight", plain.narrow(1, 0, 0)).size(-1), shuffled.size(-1));

    const Tensor ragged = plain.narrow(-1, 0, 6);
    EXPECT_TRUE(same(convert("prepare_weight", ragged), ragged, plain.scalar_type()));
    EXPECT_TRUE(refuses("plain_weight", {{"weight", shuffled.narrow(-1, 0, 3)}}, "a multiple of 32 inputs"));
  }
  EXPECT_TRUE(refuses("prepare_weight", {{"weight", words.to(at::kHalf)}}, "weight is float16"));
  EXPECT_TRUE(refuses("prepare_weight", {{"weight", words.flatten()}}, "must be a matrix"));

  // A cast is no conversion, and leaves a shape that fits no input.
  const Arguments layer = {{"input", integers({2, 64}, -3, 3, at::kHalf)},
                           {"scale", powersOfTwo({5, 2}, at::kHalf)}};
  EXPECT_TRUE(refuses("linear", with(layer, {{"weight", words[0].to(at::kLong)}}), "takes 128"));
  EXPECT_TRUE(refuses("linear", with(layer, {{"weight", convert("prepare_weight", words[0]).to(at::kInt)}}),
                      "takes 32"));
}

TEST(TorchConverters, JoinScalesCopiesOnlyThoseThatAreApart) {
  for (const int64_t experts : {0, 3}) {
    const Arguments given = Checkpoint({"", 128, 32, false, experts}).compressedTensors();
    const Tensor scale = given.at("weight_scale").toTensor();
    const Tensor zeros = given.at("weight_zero_point").toTensor();
    const auto first = results("join_scales", {{"scale", scale}, {"zeros", zeros}});
    EXPECT_TRUE(same(first[0].toTensor(), scale, at::kHalf));
    EXPECT_TRUE(same(first[1].toTensor(), zeros, at::kInt));
    EXPECT_TRUE(first[0].toTensor().is_alias_of(first[1].toTensor()));
    EXPECT_EQ(call("join_scales", {{"scale", first[0]}, {"zeros", first[1]}}).data_ptr(),
              first[0].toTensor().data_ptr());

    // These still share an allocation, but the zero points are no longer where the library would look.
    const auto fewer = [](const c10::IValue& both) { return both.toTensor().narrow(-1, 0, 2); };
    const auto part = results("join_scales", {{"scale", fewer(first[0])}, {"zeros", fewer(first[1])}});
    EXPECT_FALSE(part[0].toTensor().is_alias_of(first[0].toTensor()));
    EXPECT_TRUE(same(part[1].toTensor(), zeros.narrow(-1, 0, 2), at::kInt));
  }
}

}  // namespace
}  // namespace gemmlt::test
