// The rules of gemmltMatrixTransform.
#include "clients/tests/refusals.hpp"

namespace gemmlt::test {
namespace {

// A is 2 x 3 and holds 1 to 6. There is no B.
class MatrixTransformApi : public testing::Test {
 protected:
  MatrixTransformApi() {
    gemmltMatrixTransformDesc_t created = nullptr;
    clients::check(gemmltMatrixTransformDescCreate(&created, GEMMLT_R_32F));
    desc = {created, gemmltMatrixTransformDescDestroy};
  }

  void setDesc(gemmltMatrixTransformDescAttributes_t attribute, int32_t value) {
    clients::check(gemmltMatrixTransformDescSetAttribute(desc.get(), attribute, &value, sizeof value));
  }

  gemmltStatus_t run(const void* from) {
    return gemmltMatrixTransform(handle().get(), desc.get(), &alpha, from, aLayout.get(), &beta, nullptr,
                                 nullptr, c.data(), cLayout.get(), queue.stream());
  }

  static std::vector<int32_t> startingWith(std::vector<int32_t> values) {
    values.resize(300, -1);
    return values;
  }

  static constexpr clients::Storage kShape{DataType::i32, 2, 3, 1, {2, 0}};
  const clients::Queue queue{runtime()};
  const OnDevice<int32_t> a{queue, {1, 2, 3, 4, 5, 6}};
  const OnDevice<int32_t> c{queue, startingWith({})};
  std::shared_ptr<gemmltMatrixLayoutOpaque> aLayout = clients::createLayout(kShape, false);
  std::shared_ptr<gemmltMatrixLayoutOpaque> cLayout = clients::createLayout(kShape, false);
  std::shared_ptr<gemmltMatrixTransformDescOpaque> desc;
  float alpha = 2;
  float beta = 0;
};

TEST_F(MatrixTransformApi, ScalesIntegersByAWholeFloatIntoRowOrder) {
  set(cLayout, GEMMLT_MATRIX_LAYOUT_ORDER, GEMMLT_ORDER_ROW);
  set(cLayout, GEMMLT_MATRIX_LAYOUT_LD, 4L);
  ASSERT_EQ(run(a.data()), kOk) << gemmltGetLastError();
  EXPECT_EQ(c.read(), startingWith({2, 6, 10, -1, 4, 8, 12}));
}

TEST_F(MatrixTransformApi, FillsASwizzledMatrixsPaddingWithZeros) {
  set(cLayout, GEMMLT_MATRIX_LAYOUT_ORDER, GEMMLT_ORDER_COL16_4R4);
  ASSERT_EQ(run(a.data()), kOk) << gemmltGetLastError();
  std::vector<int32_t> block{2, 4, 0, 0, 6, 8, 0, 0, 10, 12};
  block.resize(256);
  EXPECT_EQ(c.read(), startingWith(block));

  for (const auto& layout : {aLayout, cLayout}) set(layout, GEMMLT_MATRIX_LAYOUT_BATCH_COUNT, 2);
  set(cLayout, GEMMLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 255L);
  EXPECT_TRUE(failed(run(a.data()), kInvalid, {"batch stride of C is 255", "overlap"}));
}

TEST_F(MatrixTransformApi, RefusesSizesThatOverflow) {
  set(aLayout, GEMMLT_MATRIX_LAYOUT_LD, 1L << 60);
  EXPECT_TRUE(failed(run(a.data()), kInvalid, {"A is", "overflows"}));

  set(cLayout, GEMMLT_MATRIX_LAYOUT_ORDER, GEMMLT_ORDER_COL16_4R4);
  set(cLayout, GEMMLT_MATRIX_LAYOUT_COLS, 1L << 58);  // Only its padding takes it too far.
  EXPECT_TRUE(failed(run(a.data()), kInvalid, {"C is", "overflows"}));
}

TEST_F(MatrixTransformApi, RefusesBadPointersAndScalars) {
  EXPECT_TRUE(failed(run(nullptr), kInvalid, {"A is null"}));
  EXPECT_TRUE(failed(run(a.bytes() + 2), kInvalid, {"A is 0x", "4-byte"}));
  beta = 1;
  EXPECT_TRUE(failed(run(a.data()), kInvalid, {"bLayout is null"}));
  alpha = 0.5;
  EXPECT_TRUE(failed(run(a.data()), kUnsupported, {"alpha is 0.5", "whole numbers"}));
  setDesc(GEMMLT_MATRIX_TRANSFORM_DESC_POINTER_MODE, GEMMLT_POINTER_MODE_DEVICE);
  EXPECT_TRUE(failed(run(a.data()), kUnsupported, {"SCALE_TYPE is R_32F", "as R_32I"}));
  setDesc(GEMMLT_MATRIX_TRANSFORM_DESC_POINTER_MODE, GEMMLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST);
  EXPECT_TRUE(failed(run(a.data()), kUnsupported, {"ALPHA_DEVICE_VECTOR"}));
  EXPECT_EQ(c.read(), startingWith({}));
}

TEST_F(MatrixTransformApi, RefusesLayoutsThatDoNotFit) {
  set(aLayout, GEMMLT_MATRIX_LAYOUT_LD, 3L);
  EXPECT_TRUE(failed(run(c.data()), kInvalid, {"A and C are one buffer"}));
  set(aLayout, GEMMLT_MATRIX_LAYOUT_BATCH_MODE, GEMMLT_BATCH_MODE_POINTER_ARRAY);
  EXPECT_TRUE(failed(run(a.data()), kUnsupported, {"batch mode of A"}));
  set(aLayout, GEMMLT_MATRIX_LAYOUT_TYPE, GEMMLT_R_32F);
  EXPECT_TRUE(failed(run(a.data()), kUnsupported, {"A is R_32F and C is R_32I"}));
  setDesc(GEMMLT_MATRIX_TRANSFORM_DESC_TRANSA, GEMMLT_OP_T);
  EXPECT_TRUE(failed(run(a.data()), kInvalid, {"rows=2 cols=3", "OP_T", "shape"}));
  set(cLayout, GEMMLT_MATRIX_LAYOUT_LD, 1L);
  EXPECT_TRUE(failed(run(a.data()), kInvalid, {"dimension of C is 1"}));
  set(cLayout, GEMMLT_MATRIX_LAYOUT_TYPE, GEMMLT_R_6F_E2M3);
  EXPECT_TRUE(failed(run(a.data()), kUnsupported, {"type of C is R_6F_E2M3"}));
  EXPECT_EQ(c.read(), startingWith({}));
}

}  // namespace
}  // namespace gemmlt::test
