// Gates that choose the scales of an FP8 D.
#include <cmath>

#include "clients/tests/kernel_fixture.hpp"
#include "clients/tests/refusals.hpp"

namespace gemmlt::test {
namespace {

class OutScaleKernels : public Kernels {
 public:
  static constexpr Wanted wants = writesOutScales;
  OutScaleKernels() : Kernels(wants) {}
};

TEST_P(OutScaleKernels, ScaleEveryBlockInBothLayouts) {
  std::vector<Trial> gathering;
  for (const Solution* solution : cover(solutions, random, launchOf)) {
    for (const Alignment alignment : kAlignments) {
      Trial trial = withOneOf(ragged(*solution, Depth::pastOneLap, 1, alignment), gates(), random);
      trial.problem.interleavedGate = trials.size() % 3 == 1;
      trial.data = clients::Initialization::normal;
      trials.push_back(sometimes(trial, "counts"));
      if (!trial.grouped()) continue;
      trial =
          with(trial, {alignment == Alignment::full ? "gathered by offsets" : "gathered by counts"}, random);
      EXPECT_TRUE(trial.problem.gathers);
      gathering.push_back(sometimes(trial, "strided scaleB"));
    }
  }
  expectCorrect(trials, 1);
  if (!gathering.empty()) expectCorrect(gathering, 2);
}

TEST_P(OutScaleKernels, TakeEachOtherFeature) {
  for (const Feature& feature : allFeatures()) {
    if (const auto trial = with(ragged(any(), Depth::shallow), feature, random)) trials.push_back(*trial);
  }
  expectCorrect(trials, 1);
}

TEST_P(OutScaleKernels, CarryOnFromTileToTileAndSumTheirParts) {
  for (const Solution* solution : cover(solutions, random, launchOf)) {
    Trial trial = ragged(*solution, Depth::pastOneLap, 2);
    trial.partition = {3 * solution->cluster.volume(), solution->streamK ? 0 : 1};
    trial.runs = effort(3, 2, 1);
    trials.push_back(trial);
  }
  expectCorrect(trials, 1);
}

TEST_P(OutScaleKernels, StayInsideTheirBuffers) {
  for (const Solution* solution : cover(solutions, random, launchOf)) {
    for (const Alignment alignment : {Alignment::packed, Alignment::least}) {
      Trial trial = with(trialFor(*solution, 1, 1 + random.below(kernel.tile.n), 256, 1, alignment),
                         {"SWIGLU_BIAS"}, random);
      trial.tight = true;
      trials.push_back(trial);
    }
  }
  expectCorrect(trials, 1);
}

GEMMLT_TEST_KERNELS(OutScaleKernels);

class OutScalesApi : public testing::Test {
 protected:
  void SetUp() override {
    const auto found = std::ranges::find_if(
        catalog().solutions, [](const Solution& solution) { return solution.outScale != Scale::none; });
    if (found == catalog().solutions.end()) GTEST_SKIP() << "The target has no FP8.";
    kind = {found->types, kLayouts[2], Scaling::f32Per128};
  }

  Trial quantised(int64_t m, int64_t n, int64_t k, int64_t batch = 1) const {
    Trial trial = packedTrial(kind, m, n, k, batch);
    trial.problem.scaleA = Scale::block128;
    trial.problem.scaleB = Scale::vector128;
    trial.alignment = Alignment::packed;
    return withOutScales(trial);
  }

  // A refused call reads nothing, so the workspace stands in for every array of scales.
  static void giveScales(Call& call) {
    std::byte* next = call.memory.workspace.data();
    for (const Part part : {Part::scaleA, Part::scaleB, Part::scaleD, Part::amax, Part::outScale})
      call.memory[part] = call.matmul.has(part) ? next += 1024 : nullptr;
    call.memory.workspace = {};
    call.descriptors = clients::Descriptors(call.matmul, call.memory, 0);
  }

  Kind kind;
};

// The tokens are 0, so the bias is all that the gate sees. silu(32) is 32 in f32.
TEST_F(OutScalesApi, MapsEachBlocksLargestMagnitudeToThatOfTheType) {
  constexpr int kRows = 4 * 128;
  Trial trial = quantised(2 * kRows, 2, 128);
  trial.problem.bias = Bias::perRow;
  trial.problem.biasType = DataType::f32;
  std::vector<float> bias(2 * kRows, 0);
  std::fill_n(bias.begin(), kRows, 32);
  bias[kRows + 5] = -15;
  bias[kRows + 127] = 7.5;
  bias[kRows + 128] = 0x1p-40;
  bias[kRows + 3 * 128 + 9] = NAN;

  const clients::Queue queue(runtime());
  const OnDevice<std::byte> zeros(queue, std::vector<std::byte>(trial.a().bytes()));
  const OnDevice<float> biases(queue, bias);
  const OnDevice<std::byte> d(queue, std::vector(2 * kRows, std::byte{1}));
  const OnDevice<float> scales(queue, std::vector<float>(8, 99));
  const clients::MatmulMemory memory{{.a = zeros.bytes(),
                                      .b = zeros.bytes(),
                                      .d = d.bytes(),
                                      .bias = biases.bytes(),
                                      .scaleA = zeros.bytes(),
                                      .scaleB = zeros.bytes(),
                                      .outScale = scales.bytes()}};
  clients::check(clients::Descriptors(trial, memory, 0).matmul(handle(), memory, nullptr, queue.stream()));

  const DataType type = kind.types.output;
  const auto largest = static_cast<float>(clients::largestOf(type));
  const std::vector<float> chosen = scales.read();
  const std::vector<std::byte> codes = d.read();
  for (const int token : {0, 1}) {
    const auto code = [&](int row) { return clients::loadElement(codes.data(), type, token * kRows + row); };
    EXPECT_FLOAT_EQ(chosen[token], 480 / largest);
    EXPECT_FLOAT_EQ(chosen[2 + token], 0x1p-35F / largest);
    EXPECT_EQ(chosen[4 + token], 0x1p-126F);
    EXPECT_TRUE(std::isnan(chosen[6 + token]));
    EXPECT_EQ(code(5), -largest);
    EXPECT_EQ(code(6), 0);
    EXPECT_EQ(code(127), largest / 2);
    EXPECT_EQ(code(128), largest);
    EXPECT_EQ(code(2 * 128), 0);
    EXPECT_TRUE(std::isnan(code(3 * 128)));
  }
}

TEST_F(OutScalesApi, ServesAnyCountOfTokensByDefault) {
  std::vector<Trial> trials;
  for (const Operation operation : {Operation::matmul, Operation::grouped}) {
    kind.operation = operation;
    for (const int64_t tokens : {0, 1, 17, 150}) {
      trials.push_back(quantised(512, tokens, 384, 2));
      trials.push_back(trials.back());
      trials.back().problem.uniformity = Uniformity::columns;
    }
  }
  expectCorrect(trials, 1);
}

TEST_F(OutScalesApi, RefusesWhatItCannotScale) {
  const auto refuses = [&](std::string_view cause, const auto& change) {
    Trial trial = quantised(256, 8, 128);
    change(trial.problem);
    clients::pack(trial.problem);
    Call call(trial);
    giveScales(call);
    return call.isRefused(kUnsupported, {cause});
  };
  EXPECT_TRUE(refuses("needs a gate", [](Problem& p) { p.activation = Activation::gelu; }));
  EXPECT_TRUE(refuses("to be E4M3", [](Problem& p) { p.types.output = DataType::bf16; }));
  EXPECT_TRUE(refuses("128-block scales", [](Problem& p) { p.scaleA = p.scaleB = Scale::scalar; }));
  EXPECT_TRUE(refuses("D_SCALE_POINTER", [](Problem& p) { p.scaleD = true; }));
  EXPECT_TRUE(refuses("AMAX_D_POINTER", [](Problem& p) { p.amax = true; }));
  EXPECT_TRUE(refuses("D has 192 rows", [](Problem& p) { p.m = 384; }));
  EXPECT_TRUE(refuses("pointer arrays", [](Problem& p) { p.pointerArrays = true; }));
  EXPECT_TRUE(refuses("only VEC128_32F", [](Problem& p) { p.outScale = Scale::block128; }));
}

TEST_F(OutScalesApi, RefusesScalesThatAreMissingOrLieInD) {
  Call call(quantised(256, 8, 128));
  giveScales(call);
  set(call, GEMMLT_MATMUL_DESC_D_OUT_SCALE_POINTER, static_cast<void*>(nullptr));
  EXPECT_TRUE(call.isRefused(kInvalid, {"D_OUT_SCALE_POINTER", "null"}));
  set(call, GEMMLT_MATMUL_DESC_D_OUT_SCALE_POINTER, static_cast<void*>(call.memory.d + 8 * 128 - 4));
  EXPECT_TRUE(call.isRefused(kInvalid, {"the array of out scales", "D"}));
}

}  // namespace
}  // namespace gemmlt::test
