// Gates as a caller sees them: values worked out by hand, and what the API refuses.
#include <cmath>

#include "clients/tests/cases.hpp"
#include "clients/tests/refusals.hpp"

namespace gemmlt::test {
namespace {

using enum DataType;
using Floats = std::vector<float>;

constexpr Layout kTn = kLayouts[2];
constexpr TypeSet kTypes{f16, f16, f32, Math::f32};

clients::MatmulCase gatedCase(int64_t m, int64_t n, int64_t k, Activation gate = Activation::swiglu,
                              Layout layout = kTn, TypeSet types = kTypes) {
  clients::MatmulCase matmul{clients::packedProblem(types, layout, m, n, k)};
  matmul.problem.activation = gate;
  clients::pack(matmul.problem);
  return matmul;
}

// One token of the value 1, so the products are the weights themselves.
void expectGate(clients::MatmulCase matmul, const Floats& weights, const Floats& bias, const Floats& stated) {
  matmul.problem.bias = bias.empty() ? Bias::none : Bias::perRow;
  std::vector<std::byte> codes(matmul.a().bytes());
  for (size_t i = 0; i < weights.size(); ++i)
    clients::storeElement(codes.data(), f16, static_cast<int64_t>(i), weights[i]);

  const clients::Queue queue(runtime());
  const OnDevice<std::byte> a(queue, codes);
  const OnDevice<uint16_t> b(queue, {0x3C00});
  const OnDevice<float> biases(queue, bias.empty() ? Floats(1) : bias);
  const OnDevice<float> d(queue, Floats(stated.size(), 99));
  const clients::MatmulMemory memory{
      {.a = a.bytes(), .b = b.bytes(), .d = d.bytes(), .bias = biases.bytes()}};
  clients::check(clients::Descriptors(matmul, memory, 0).matmul(handle(), memory, nullptr, queue.stream()));
  const Floats actual = d.read();
  for (size_t i = 0; i < stated.size(); ++i) {
    if (std::isnan(stated[i])) {
      EXPECT_TRUE(std::isnan(actual[i])) << i;
    } else if (std::isinf(stated[i])) {
      EXPECT_EQ(actual[i], stated[i]) << i;
    } else {
      EXPECT_NEAR(actual[i], stated[i], 2e-5) << i;
    }
  }
}

// silu(1) = 0.7310586, silu(-2) = -0.2384058, silu(3) = 2.8577224 and gelu(1) = 0.8411920.
TEST(GatedApi, TakesTheGatesFromTheFirstHalfOrFromTheEvenRows) {
  clients::MatmulCase matmul = gatedCase(4, 1, 1);
  expectGate(matmul, {1, -2, 3, 4}, {}, {2.1931757F, -0.9536234F});
  matmul.problem.interleavedGate = true;
  expectGate(matmul, {1, -2, 3, 4}, {}, {-1.4621172F, 11.4308895F});
  expectGate(gatedCase(2, 1, 1, Activation::geglu), {1, 3}, {}, {2.523576F});
}

TEST(GatedApi, AppliesAlphaAndTheBiasToBothRowsBeforeTheGate) {
  clients::MatmulCase matmul = gatedCase(2, 1, 1);
  matmul.alpha = 2;
  expectGate(matmul, {1, 3}, {-1, -4}, {1.4621172F});
}

// sigmoid(1.702 x) is 0.8457958 at 1, 0.9678293 at 2 and 0.9999933 at 7.
TEST(GatedApi, ClampsTheGateFromAboveAndTheUpValueFromBothSides) {
  clients::MatmulCase matmul = gatedCase(6, 1, 1, Activation::clampedSwiglu);
  expectGate(matmul, {1, 9, 1, 20, 0, -20}, {}, {6.7663662F, 6.9999531F, -5.0747746F});
  matmul.clampHigh = 2;
  expectGate(matmul, {1, 9, 1, 20, 0, -20}, {}, {2.5373873F, 1.9356586F, -0.8457958F});
}

TEST(GatedApi, KeepsNaNAndTakesInfinitiesToTheirLimits) {
  const Floats weights{NAN, 1, INFINITY, -INFINITY, 1, 1, NAN, 0, 2, INFINITY};
  expectGate(gatedCase(10, 1, 1), weights, {}, {NAN, NAN, NAN, 0, INFINITY});
  expectGate(gatedCase(10, 1, 1, Activation::clampedSwiglu), weights, {},
             {NAN, NAN, 6.9999531F, 0, 6.7663662F});
}

TEST(GatedApi, RefusesADWithAllTheRowsOfA) {
  Call call(clients::MatmulCase{clients::packedProblem(kTypes, kTn, 64, 48, 32)});
  set(call, GEMMLT_MATMUL_DESC_EPILOGUE, GEMMLT_EPILOGUE_SWIGLU);
  EXPECT_TRUE(call.isRefused(kInvalid, {"A is stored as 32 x 64", "32 x 128", "half the rows"}));
}

TEST(GatedApi, RefusesWhatAGateDoesNotTake) {
  clients::MatmulCase matmul = gatedCase(64, 48, 32);
  EXPECT_TRUE(Call(matmul).runsCorrectly());
  matmul.beta = 1;
  EXPECT_TRUE(Call(matmul).isRefused(kUnsupported, {"beta is 1", "EPILOGUE_SWIGLU"}));
  EXPECT_TRUE(Call(gatedCase(64, 48, 32, Activation::geglu, kLayouts[0]))
                  .isRefused(kUnsupported, {"NN", "EPILOGUE_GEGLU needs TN"}));
  EXPECT_TRUE(Call(gatedCase(64, 48, 32, Activation::swiglu, kTn, {f32, f32, f32, Math::f32}))
                  .isRefused(kUnsupported, {"at most 16 bits"}));

  Call onDevice(gatedCase(64, 48, 32));
  set(onDevice, GEMMLT_MATMUL_DESC_POINTER_MODE, GEMMLT_POINTER_MODE_DEVICE);
  EXPECT_TRUE(onDevice.isRefused(kUnsupported, {"POINTER_MODE_DEVICE", "POINTER_MODE_HOST"}));

  for (const float limit : {-1.0F, NAN}) {
    matmul = gatedCase(64, 48, 32, Activation::clampedSwiglu);
    matmul.clampHigh = limit;
    EXPECT_TRUE(Call(matmul).isRefused(kInvalid, {"ACT_ARG1", "must be positive"}));
  }
}

TEST(GatedApi, RefusesAnUnknownLayout) {
  const Call call(gatedCase(64, 48, 32));
  const int32_t layout = 2;
  EXPECT_TRUE(failed(gemmltMatmulDescSetAttribute(call.descriptors.desc.get(), GEMMLT_MATMUL_DESC_GATE_LAYOUT,
                                                  &layout, sizeof(layout)),
                     kInvalid, {"GATE_LAYOUT", "2"}));
}

TEST(GatedApi, RefusesOnlyTheGroupOnTheDeviceWhoseRowsAreOdd) {
  Trial trial = packedTrial({kTypes, kTn, Scaling::none, Operation::grouped}, 64, 9, 64, 3);
  trial.problem.activation = Activation::swiglu;
  trial.problem.groupsOnDevice = true;
  trial.beta = 0;
  trial = padded(trial, Alignment::full);
  trial.groups[1].m = 63;
  expectCorrect({trial}, 1);
}

// The plan is for rows in sixteens or more, which the later groups do not have.
TEST(GatedApi, RunsGroupsOfAnyEvenCountOfRows) {
  std::vector<Trial> trials;
  for (const bool onDevice : {false, true}) {
    Trial trial = packedTrial({kTypes, kTn, Scaling::none, Operation::grouped}, 1, 1, 64);
    trial.problem.activation = Activation::geglu;
    trial.problem.groupsOnDevice = onDevice;
    trial.alpha = 0.125;
    trial.beta = 0;
    trial.alignment = Alignment::full;
    trials.push_back(withGroups(trial, {{256, 40, 64}, {130, 9, 64}, {126, 20, 64}}));
    trials.back().problem.m = 256;
    clients::pack(trials.back().problem);
    trials.back().offers = effort(kAllOffers, 1, 2);
  }
  expectCorrect(trials, trials.size());
}

}  // namespace
}  // namespace gemmlt::test
