// gemmlt-ext.hpp without HIP, on the host. hip_programs has the programs that use all of it.
#include <gtest/gtest.h>

#include <gemmlt/gemmlt-ext.hpp>
#include <set>

namespace {

using namespace gemmlt_ext;

// Those that the library has, whether or not the header knows of them.
template <class Attribute, class Descriptor>
std::set<int> attributesOf(Descriptor* descriptor,
                           gemmltStatus_t (*get)(Descriptor*, Attribute, void*, size_t, size_t*)) {
  std::set<int> known;
  size_t size = 0;
  for (int number = 0; number < 3000; ++number) {
    if (get(descriptor, static_cast<Attribute>(number), nullptr, 0, &size) == GEMMLT_STATUS_SUCCESS)
      known.insert(number);
  }
  return known;
}

// Or else all groups would get the first one's value of a new attribute.
TEST(Extension, ComparesEveryAttributeThatGroupsShare) {
  std::set<int> handled(detail::kSharedAttributes.begin(), detail::kSharedAttributes.end());
  handled.insert({GEMMLT_MATMUL_DESC_BIAS_POINTER, GEMMLT_MATMUL_DESC_A_SCALE_POINTER,
                  GEMMLT_MATMUL_DESC_B_SCALE_POINTER});
  const gemmlt::MatmulDesc desc(GEMMLT_COMPUTE_32F, GEMMLT_R_32F);
  EXPECT_EQ(
      attributesOf<gemmltMatmulDescAttributes_t>(gemmltMatmulDesc_t{desc}, gemmltMatmulDescGetAttribute),
      handled);
}

TEST(Extension, CopiesEveryAttributeOfALayout) {
  const gemmlt::MatrixLayout layout(GEMMLT_R_32F, 1, 1, 1);
  EXPECT_EQ(*attributesOf<gemmltMatrixLayoutAttribute_t>(gemmltMatrixLayout_t{layout},
                                                         gemmltMatrixLayoutGetAttribute)
                 .rbegin(),
            detail::kLastLayoutAttribute);
}

TEST(Extension, RunsWithoutHip) {
  const gemmlt::Handle handle(GEMMLT_BACKEND_HOST);
  const float a[] = {1, 2}, b[] = {3, 4, 5, 6}, one = 1, zero = 0;
  std::array<float, 2> d{};
  GemmInputs inputs;
  inputs.setA(a);
  inputs.setB(b);
  inputs.setD(d.data());
  inputs.setAlpha(&one);
  inputs.setBeta(&zero);
  GroupedGemm gemm(handle, GEMMLT_OP_N, GEMMLT_OP_N, GEMMLT_R_32F, GEMMLT_R_32F, GEMMLT_R_32F, GEMMLT_R_32F,
                   GEMMLT_COMPUTE_32F);
  gemmlt::check(gemm.setProblem({1}, {1}, {2}, {1}, {GemmEpilogue()}, {inputs}));
  std::vector<gemmltMatmulHeuristicResult_t> best;
  gemmlt::check(gemm.algoGetHeuristic(1, {}, best));
  gemmlt::check(gemm.initialize(best.at(0).algo, nullptr));
  gemmlt::check(gemm.run(nullptr));
  EXPECT_EQ(d, (std::array<float, 2>{11, 0}));

  UserArguments record{};
  gemmlt::check(gemm.getDefaultValueForDeviceUserArguments(&record));
  record.n = 2;
  gemmlt::check(gemm.run(&record, nullptr));
  EXPECT_EQ(d, (std::array<float, 2>{11, 17}));
}

TEST(Extension, GivesEachGroupTheFirstOfItsOwnFactorsOnTheDevice) {
  const gemmlt::Handle handle(GEMMLT_BACKEND_HOST);
  gemmlt::MatmulDesc desc(GEMMLT_COMPUTE_32F, GEMMLT_R_32F);
  desc.set(GEMMLT_MATMUL_DESC_POINTER_MODE, GEMMLT_POINTER_MODE_DEVICE);
  desc.set(GEMMLT_MATMUL_DESC_ALPHA_BATCH_STRIDE, 1);
  const gemmlt::MatrixLayout in(GEMMLT_R_16F, 1, 1, 1), out(GEMMLT_R_32F, 1, 1, 1);
  gemmltHalf three = 3;
  std::array<float, 2> alpha{2, 5}, d{};
  float beta = 0;
  const std::vector<void*> inputs(2, &three), outputs{&d[0], &d[1]};
  const std::vector<gemmltMatrixLayout_t> ins(2, in), outs(2, out);
  GroupedGemm gemm(handle, {desc, desc}, {alpha.data(), alpha.data()}, inputs, ins, inputs, ins,
                   {&beta, &beta}, outputs, outs, outputs, outs);
  std::vector<gemmltMatmulHeuristicResult_t> best;
  gemmlt::check(gemm.algoGetHeuristic(1, {}, best));
  gemmlt::check(gemm.initialize(best.at(0).algo, nullptr));
  alpha[0] = 4;
  gemmlt::check(gemm.run(nullptr));
  EXPECT_EQ(d, (std::array<float, 2>{36, 36}));

  std::array<UserArguments, 2> records{};
  EXPECT_EQ(gemm.getDefaultValueForDeviceUserArguments(records.data()), GEMMLT_STATUS_NOT_SUPPORTED);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "POINTER_MODE_DEVICE", gemmltGetLastError());
}

}  // namespace
