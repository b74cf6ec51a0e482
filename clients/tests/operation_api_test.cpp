// The descriptors of the convolution and of the 3D transform, and what they refuse.
#include <gtest/gtest.h>

#include "clients/tests/api_support.hpp"

namespace gemmlt::test {
namespace {

constexpr int64_t kHuge = INT32_MAX;

// One buffer of zeros with room for every operand, which a refused call must leave as it is.
class OperationApi : public testing::Test {
 protected:
  static constexpr size_t kSlot = 4096;

  OperationApi() { queue.fill(buffer.get(), std::byte{}, 4 * kSlot); }

  std::byte* slot(size_t index) const { return buffer.get() + index * kSlot; }

  testing::AssertionResult isRefused(const std::function<gemmltStatus_t()>& call, gemmltStatus_t status,
                                     std::initializer_list<std::string_view> words) const {
    const std::vector before(4 * kSlot, std::byte{1});
    std::vector<std::byte> after(before.size());
    queue.upload(buffer.get(), before);
    testing::AssertionResult result = failed(call(), status, words);
    queue.download(after, buffer.get());
    return before == after ? result : testing::AssertionFailure() << "it wrote something";
  }

  const clients::Queue queue{runtime()};
  const clients::Buffer buffer = runtime().allocate(4 * kSlot);
  std::span<std::byte> workspace;
};

// 2 images of 5 x 6 x 8, and 4 filters of 3 x 2. The input has 960 bytes and the output 240.
class ConvolutionApi : public OperationApi {
 protected:
  ConvolutionApi() { clients::check(gemmltConvolutionDescCreate(&desc, GEMMLT_R_16F, 2, 5, 6, 8, 4, 3, 2)); }
  ~ConvolutionApi() override { gemmltConvolutionDescDestroy(desc); }

  template <class T>
  void set(gemmltConvolutionDescAttribute_t attribute, T value) {
    clients::check(
        gemmltConvolutionDescSetAttribute(desc, attribute, static_cast<const void*>(&value), sizeof(T)));
  }
  int64_t size(gemmltConvolutionDescAttribute_t attribute) const {
    int64_t value = -1;
    clients::check(gemmltConvolutionDescGetAttribute(desc, attribute, &value, sizeof value, nullptr));
    return value;
  }
  gemmltStatus_t run() const {
    const float alpha = 1;
    return gemmltConvolution(handle().get(), desc, &alpha, input, filters, &beta, residual, output, algo,
                             workspace.data(), workspace.size(), queue.stream());
  }
  testing::AssertionResult refuses(gemmltStatus_t status,
                                   std::initializer_list<std::string_view> words) const {
    return isRefused([&] { return run(); }, status, words);
  }
  // Only for the time of the call.
  testing::AssertionResult refusesSizes(std::map<gemmltConvolutionDescAttribute_t, int64_t> sizes,
                                        std::initializer_list<std::string_view> words) {
    const auto exchange = [&] {
      for (auto& [attribute, value] : sizes) set(attribute, std::exchange(value, size(attribute)));
    };
    exchange();
    testing::AssertionResult result = refuses(kInvalid, words);
    exchange();
    return result;
  }

  gemmltConvolutionDesc_t desc = nullptr;
  std::byte* input = slot(0);
  std::byte* filters = slot(1);
  std::byte* residual = nullptr;
  std::byte* output = slot(2);
  float beta = 0;
  const gemmltMatmulAlgo_t* algo = nullptr;
};

TEST_F(ConvolutionApi, TellsTheOutputsSize) {
  EXPECT_EQ(size(GEMMLT_CONVOLUTION_DESC_OUTPUT_HEIGHT), 3);
  EXPECT_EQ(size(GEMMLT_CONVOLUTION_DESC_OUTPUT_WIDTH), 5);
  set(GEMMLT_CONVOLUTION_DESC_PAD_BOTTOM, int64_t{4});
  set(GEMMLT_CONVOLUTION_DESC_STRIDE_Y, int64_t{2});
  set(GEMMLT_CONVOLUTION_DESC_DILATION_X, int64_t{4});
  EXPECT_EQ(size(GEMMLT_CONVOLUTION_DESC_OUTPUT_HEIGHT), 4);
  EXPECT_EQ(size(GEMMLT_CONVOLUTION_DESC_OUTPUT_WIDTH), 2);
  EXPECT_TRUE(
      mentions(refusalOf([&] { set(GEMMLT_CONVOLUTION_DESC_OUTPUT_WIDTH, int64_t{1}); }), {"cannot be set"}));
  EXPECT_TRUE(
      mentions(refusalOf([&] { set(GEMMLT_CONVOLUTION_DESC_STRIDE_X, 1); }), {"STRIDE_X takes 8 bytes"}));
  EXPECT_TRUE(mentions(refusalOf([&] { size(std::bit_cast<gemmltConvolutionDescAttribute_t>(7)); }),
                       {"attribute is 7"}));
}

TEST_F(ConvolutionApi, RefusesImpossibleGeometries) {
  EXPECT_TRUE(refusesSizes({{GEMMLT_CONVOLUTION_DESC_IMAGES, 0}}, {"IMAGES is 0"}));
  EXPECT_TRUE(refusesSizes({{GEMMLT_CONVOLUTION_DESC_FILTERS, 0}}, {"FILTERS is 0"}));
  EXPECT_TRUE(refusesSizes({{GEMMLT_CONVOLUTION_DESC_CHANNELS, -8}}, {"CHANNELS is -8"}));
  EXPECT_TRUE(refusesSizes({{GEMMLT_CONVOLUTION_DESC_STRIDE_X, 0}}, {"STRIDE_X is 0", "from 1"}));
  EXPECT_TRUE(refusesSizes({{GEMMLT_CONVOLUTION_DESC_DILATION_Y, 0}}, {"DILATION_Y is 0"}));
  EXPECT_TRUE(refusesSizes({{GEMMLT_CONVOLUTION_DESC_PAD_LEFT, -1}}, {"PAD_LEFT is -1", "from 0"}));
  EXPECT_TRUE(refusesSizes({{GEMMLT_CONVOLUTION_DESC_FILTER_HEIGHT, 6}}, {"empty", "height is 6", "only 5"}));
  EXPECT_TRUE(refusesSizes({{GEMMLT_CONVOLUTION_DESC_DILATION_X, 6}}, {"empty", "width is 7", "only 6"}));
  EXPECT_EQ(run(), GEMMLT_STATUS_SUCCESS) << gemmltGetLastError();
  queue.synchronize();
}

TEST_F(ConvolutionApi, RefusesSizesThatOverflow) {
  EXPECT_TRUE(refusesSizes({{GEMMLT_CONVOLUTION_DESC_HEIGHT, INT64_MAX}}, {"HEIGHT is 9223372036854775807"}));
  EXPECT_TRUE(refusesSizes({{GEMMLT_CONVOLUTION_DESC_PAD_TOP, kHuge}}, {"padded height is 2147483652"}));
  EXPECT_TRUE(refusesSizes({{GEMMLT_CONVOLUTION_DESC_IMAGES, kHuge}}, {"pixels are 2147483647 x 3 x 5"}));
  EXPECT_TRUE(refusesSizes({{GEMMLT_CONVOLUTION_DESC_CHANNELS, kHuge}}, {"elements are 3 x 2 x 2147483647"}));
  EXPECT_TRUE(refusesSizes({{GEMMLT_CONVOLUTION_DESC_HEIGHT, kHuge},
                            {GEMMLT_CONVOLUTION_DESC_STRIDE_Y, kHuge},
                            {GEMMLT_CONVOLUTION_DESC_WIDTH, kHuge},
                            {GEMMLT_CONVOLUTION_DESC_STRIDE_X, kHuge}},
                           {"input's elements"}));
}

TEST_F(ConvolutionApi, RefusesOverlapsButNotNeighbours) {
  input = slot(1);
  filters = slot(0);
  for (const int offset : {0, 958, -238}) {
    output = input + offset;
    EXPECT_TRUE(refuses(kInvalid, {"output is 240 bytes", "overlap input", "960 bytes"}));
  }
  for (const int offset : {960, -240}) {
    output = input + offset;
    EXPECT_EQ(run(), GEMMLT_STATUS_SUCCESS) << gemmltGetLastError();
  }
  output = filters + 2;
  EXPECT_TRUE(refuses(kInvalid, {"overlap filters"}));
  output = slot(2);
  residual = output + 2;
  beta = 1;
  EXPECT_TRUE(refuses(kInvalid, {"overlap residual"}));
  residual = output;
  set(GEMMLT_CONVOLUTION_DESC_EPILOGUE, GEMMLT_EPILOGUE_BIAS);
  set(GEMMLT_CONVOLUTION_DESC_BIAS_POINTER, output + 16);
  EXPECT_TRUE(refuses(kInvalid, {"overlap the bias"}));
}

TEST_F(ConvolutionApi, RefusesAWorkspaceOverAnOperand) {
  workspace = {output + 239, 64};
  EXPECT_TRUE(refuses(kInvalid, {"output is", "overlap the workspace"}));
  workspace = {input + 959, 64};
  EXPECT_TRUE(refuses(kInvalid, {"the workspace is 64 bytes", "overlap input"}));
  workspace = {input + 960, 64};
  EXPECT_EQ(run(), GEMMLT_STATUS_SUCCESS) << gemmltGetLastError();
}

TEST_F(ConvolutionApi, RefusesMissingAndMisalignedPointers) {
  beta = 1;
  EXPECT_TRUE(refuses(kInvalid, {"residual is null"}));
  beta = 0;
  set(GEMMLT_CONVOLUTION_DESC_EPILOGUE, GEMMLT_EPILOGUE_RELU_BIAS);
  EXPECT_TRUE(refuses(kInvalid, {"BIAS_POINTER is null"}));
  ++filters;
  EXPECT_TRUE(refuses(kInvalid, {"filters", "aligned"}));
  input = nullptr;
  EXPECT_TRUE(refuses(kInvalid, {"input is null"}));
}

TEST_F(ConvolutionApi, RefusesOtherTypesEpiloguesAndAlgos) {
  const gemmltMatmulAlgo_t ofMatmul = Call().offers().front().algo;
  algo = &ofMatmul;
  EXPECT_TRUE(refuses(kUnsupported, {"plain matmuls"}));
  for (const gemmltEpilogue_t epilogue :
       {GEMMLT_EPILOGUE_GELU_AUX, GEMMLT_EPILOGUE_DGELU, GEMMLT_EPILOGUE_BGRADA}) {
    set(GEMMLT_CONVOLUTION_DESC_EPILOGUE, epilogue);
    EXPECT_TRUE(refuses(kUnsupported, {"EPILOGUE is", "no aux"}));
  }
  set(GEMMLT_CONVOLUTION_DESC_OUTPUT_DATA_TYPE, GEMMLT_R_16BF);
  EXPECT_TRUE(refuses(kUnsupported, {"OUTPUT_DATA_TYPE is R_16BF"}));
  set(GEMMLT_CONVOLUTION_DESC_DATA_TYPE, GEMMLT_R_32F);
  EXPECT_TRUE(refuses(kUnsupported, {"DATA_TYPE is R_32F", "R_16F or R_16BF"}));
}

// 2 tensors of side 4, which have 512 bytes each.
class TransformApi : public OperationApi {
 protected:
  TransformApi() { clients::check(gemmltTransform3dDescCreate(&desc, GEMMLT_R_64F, 4, 2)); }
  ~TransformApi() override { gemmltTransform3dDescDestroy(desc); }

  template <class T>
  void set(gemmltTransform3dDescAttribute_t attribute, T value) {
    clients::check(gemmltTransform3dDescSetAttribute(desc, attribute, &value, sizeof value));
  }
  gemmltStatus_t run() const {
    return gemmltTransform3d(handle().get(), desc, input, matrix, output, nullptr, workspace.data(),
                             workspace.size(), queue.stream());
  }
  testing::AssertionResult refuses(gemmltStatus_t status,
                                   std::initializer_list<std::string_view> words) const {
    return isRefused([&] { return run(); }, status, words);
  }

  gemmltTransform3dDesc_t desc = nullptr;
  std::byte* input = slot(0);
  std::byte* matrix = slot(1);
  std::byte* output = slot(2);
};

TEST_F(TransformApi, RefusesImpossibleGeometries) {
  set(GEMMLT_TRANSFORM3D_DESC_OUTPUT_STRIDE, int64_t{63});
  EXPECT_TRUE(refuses(kInvalid, {"OUTPUT_STRIDE is 63", "from 64"}));
  set(GEMMLT_TRANSFORM3D_DESC_INPUT_STRIDE, INT64_MAX / 8);
  EXPECT_TRUE(refuses(kInvalid, {"INPUT_STRIDE is 1152921504606846975"}));
  for (const int64_t count : {int64_t{0}, kHuge + 1}) {
    set(GEMMLT_TRANSFORM3D_DESC_COUNT, count);
    EXPECT_TRUE(refuses(kInvalid, {"COUNT is " + std::to_string(count)}));
  }
  for (const int64_t side : {-1, 0, 33}) {
    set(GEMMLT_TRANSFORM3D_DESC_SIDE, side);
    EXPECT_TRUE(refuses(kInvalid, {"SIDE is " + std::to_string(side), "from 1 to 32"}));
  }
  set(GEMMLT_TRANSFORM3D_DESC_DATA_TYPE, GEMMLT_R_32F);
  EXPECT_TRUE(refuses(kUnsupported, {"DATA_TYPE is R_32F", "R_64F"}));
}

TEST_F(TransformApi, TakesOutputsBetweenItsInputs) {
  std::vector<double> values(256, 1);
  queue.upload(input, std::as_bytes(std::span(values)));
  queue.upload(matrix, std::as_bytes(std::span(values)));
  set(GEMMLT_TRANSFORM3D_DESC_INPUT_STRIDE, int64_t{128});
  set(GEMMLT_TRANSFORM3D_DESC_OUTPUT_STRIDE, int64_t{128});
  output = input + 512;
  ASSERT_EQ(run(), GEMMLT_STATUS_SUCCESS) << gemmltGetLastError();
  queue.download(std::as_writable_bytes(std::span(values)), input);
  for (size_t i = 0; i < values.size(); ++i) ASSERT_EQ(values[i], i % 128 < 64 ? 1 : 64) << "at " << i;
}

TEST_F(TransformApi, RefusesOverlapsAndBadPointers) {
  for (const int offset : {0, 1016}) {
    output = input + offset;
    EXPECT_TRUE(refuses(kInvalid, {"output is 1024 bytes", "overlap input"}));
  }
  output = input + 1024;
  EXPECT_EQ(run(), GEMMLT_STATUS_SUCCESS) << gemmltGetLastError();
  workspace = {matrix + 127, 64};
  EXPECT_TRUE(refuses(kInvalid, {"the workspace is", "overlap matrix"}));
  set(GEMMLT_TRANSFORM3D_DESC_OUTPUT_STRIDE, int64_t{321});
  EXPECT_TRUE(refuses(kInvalid, {"output is 2 runs of 512 bytes", "overlap matrix", "128 bytes"}));
  output += 4;
  EXPECT_TRUE(refuses(kInvalid, {"output", "8-byte"}));
  matrix = nullptr;
  EXPECT_TRUE(refuses(kInvalid, {"matrix is null"}));
}

}  // namespace
}  // namespace gemmlt::test
