#include "clients/tests/api_support.hpp"
#include "library/tuning/tuning_file.hpp"

namespace gemmlt::test {
namespace {

const Scenario kAskIfTuned("ask if tuned", [] {
  for (const clients::MatmulCase& matmul : {smallCase(), smallCase(72)}) {
    const Call call(matmul);
    const clients::Descriptors& own = call.descriptors;
    int tuned = -1;
    clients::check(gemmltMatmulIsTuned(call.handle.get(), own.desc.get(), own.a.get(), own.b.get(),
                                       own.c.get(), own.d.get(), &tuned));
    fmt::print("tuned {}\n", tuned);
  }
});

TEST(ForWrappers, OnlyAProblemWithARowIsTuned) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "tuning";
  const ChildOutput untuned = runChild(kListOffers, {"GEMMLT_LOG_MASK=8"});
  const int32_t units = std::stoi(untuned.err.substr(untuned.err.find("computeUnits=") + 13));
  const Offer offer = offersIn(untuned).front();
  saveTuningRow(path, {catalog().target, units, smallCase().problem, offer.name, {}});
  const auto answers = [](const std::string& variable) {
    return linesWith(runChild(kAskIfTuned, {variable}).out, "tuned ");
  };
  using Lines = std::vector<std::string>;
  EXPECT_EQ(answers("GEMMLT_TUNING_OVERRIDE_FILE=" + path), (Lines{"tuned 1", "tuned 0"}));
  EXPECT_EQ(answers(fmt::format("TENSILE_SOLUTION_INDEX={}", offer.index)), (Lines{"tuned 0", "tuned 0"}));
}

TEST(ForWrappers, SetsTheLastErrorEvenFromItself) {
  EXPECT_EQ(gemmltSetLastError(kUnsupported, "inner", "no {} here"), kUnsupported);
  EXPECT_EQ(gemmltSetLastError(kInvalid, gemmltGetLastError(), gemmltGetLastError()), kInvalid);
  EXPECT_STREQ(gemmltGetLastError(), "inner: no {} here: inner: no {} here");
  EXPECT_TRUE(failed(gemmltSetLastError(GEMMLT_STATUS_SUCCESS, "f", "s"), kInvalid, {"must be a failure"}));
  EXPECT_TRUE(failed(gemmltSetLastError(kUnsupported, nullptr, "s"), kInvalid, {"function is null"}));
  EXPECT_TRUE(failed(gemmltSetLastError(kUnsupported, "f", nullptr), kInvalid, {"sentence is null"}));
}

TEST(ForWrappers, ACopyHasTheTypesAndTheAttributes) {
  clients::MatmulCase fused = smallCase(16, 8, 32);
  fused.problem.bias = Bias::perRow;
  fused.problem.activation = Activation::relu;
  Call call(fused);
  gemmltMatmulDesc_t copy = nullptr;
  clients::check(gemmltMatmulDescCreate(&copy, GEMMLT_COMPUTE_64F, GEMMLT_R_64F));
  const auto original = std::exchange(call.descriptors.desc, {copy, gemmltMatmulDescDestroy});
  const auto typesOfCopy = [&] {
    std::pair<gemmltComputeType_t, gemmltDataType_t> types{};
    clients::check(gemmltMatmulDescGetTypes(copy, &types.first, &types.second));
    return types;
  };
  EXPECT_EQ(typesOfCopy(), std::pair(GEMMLT_COMPUTE_64F, GEMMLT_R_64F));
  clients::check(gemmltMatmulDescCopy(original.get(), copy));
  EXPECT_EQ(typesOfCopy(), std::pair(GEMMLT_COMPUTE_32F, GEMMLT_R_32F));
  EXPECT_TRUE(call.runsCorrectly());
  EXPECT_TRUE(failed(gemmltMatmulDescCopy(nullptr, copy), kInvalid, {"source is null"}));
  EXPECT_TRUE(failed(gemmltMatmulDescCopy(copy, nullptr), kInvalid, {"target is null"}));
  EXPECT_TRUE(failed(gemmltMatmulDescGetTypes(copy, nullptr, nullptr), kInvalid, {"Type is null"}));
}

TEST(ForWrappers, PositionsAreThoseOfTheCatalog) {
  const int count = static_cast<int>(catalog().solutions.size());
  int index = 0;
  for (const int position : {0, count - 1}) {
    clients::check(gemmltMatmulAlgoGetIndexAt(handle().get(), position, &index));
    EXPECT_EQ(SolutionIndex{index}, catalog().solutions[position].index);
  }
  for (const int position : {-1, count})
    EXPECT_TRUE(
        failed(gemmltMatmulAlgoGetIndexAt(handle().get(), position, &index), kInvalid, {"position is"}));
}

}  // namespace
}  // namespace gemmlt::test
