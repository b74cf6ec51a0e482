// The reference must accept right results and refuse wrong ones. The results come from the host back end.
#include <gtest/gtest.h>

#include <cmath>

#include "clients/tests/features.hpp"
#include "clients/tests/support.hpp"

namespace gemmlt::test {
namespace {

using clients::Accuracy;
using clients::Initialization;
using clients::kParts;
using clients::Reference;
using enum DataType;

constexpr TypeSet kHss{f16, f16, f32, Math::f32};
constexpr TypeSet kF8ss{e4m3, e4m3, f32, Math::f32};
constexpr Layout kTn = kLayouts[2];
constexpr double kSample = 1 << 14;  // As a limit, it makes every product here a large one.

clients::Handle hostHandle() {
  gemmltHandle_t created = nullptr;
  clients::check(gemmltCreateOn(&created, GEMMLT_BACKEND_HOST));
  return {created, gemmltDestroy};
}

class Computed {
 public:
  Computed(const clients::MatmulCase& matmul, Initialization kind) : matmul_(matmul), kind_(kind) {
    clients::MatmulMemory memory;
    for (const Part part : kParts) {
      draw(part, static_cast<uint64_t>(part));
      memory[part] = buffers_[part].data();
    }
    clients::check(clients::Descriptors(matmul, memory, 0).matmul(hostHandle(), memory, nullptr, nullptr));
  }

  void draw(Part part, uint64_t seed) {
    buffers_[part] =
        clients::generate(matmul_.fillingOf(part, kind_), seed, matmul_.storage(part).elements());
  }

  void add(Part part, double error, int64_t row, int64_t column = 0, int64_t matrix = 0) {
    const clients::Storage storage = matmul_.storage(part);
    const int64_t index = storage.offset(row, column, matrix);
    std::byte* values = buffers_[part].data();
    clients::storeElement(values, storage.type, index,
                          clients::loadElement(values, storage.type, index) + error);
  }

  std::string mismatch(Accuracy accuracy = Accuracy::accumulated,
                       double limit = Reference::kWholeLimit) const {
    clients::Inputs inputs;
    clients::Outputs outputs;
    for (const Part part : kParts) {
      inputs[part] = buffers_[part];
      outputs[part] = buffers_[part].data();
    }
    return Reference(matmul_, inputs, limit).check(outputs, accuracy).mismatch.value_or("");
  }

 private:
  clients::MatmulCase matmul_;
  Initialization kind_;
  clients::Parts<std::vector<std::byte>> buffers_;
};

class References : public testing::Test {
 protected:
  // A GPU's installation need not have the host back end.
  void SetUp() override try { hostHandle(); } catch (const Error& error) {
    ASSERT_NE(catalog().target, "host") << error.what();
    GTEST_SKIP() << error.what();
  }

  Trial wide(const Kind& kind, std::initializer_list<std::string_view> features) {
    return with(packedTrial(kind, 20, 600, 160), features, random);
  }

  Trial weights(DataType a, DataType b, Scale scale, std::initializer_list<std::string_view> features) {
    Trial trial = packedTrial({a, b, f32, Math::f32}, kTn, 20, 600, 160);
    trial.problem.scaleA = scale;
    return with(trial, features, random);
  }

  clients::Random random = randomOfTest();
};

TEST_F(References, NameOneWrongElementOfASmallOrALargeProduct) {
  for (const Trial& trial :
       {wide({{bf16, bf16, bf16, Math::f32}, kLayouts[1]}, {"BIAS", "batch", "row-order D"}),
        wide({{f64, f64, f64, Math::f64}, kLayouts[0]}, {"alpha vector", "batch"}),
        wide({{i8, i8, i32, Math::i32}, kTn}, {"batch"}),
        wide({kF8ss, kTn}, {"vector scaleA", "vector scaleB", "scaleC", "scaleD", "batch"}),
        wide({kF8ss, kTn, Scaling::f32Per128}, {"batch"}),
        wide({{i8, i8, bf16, Math::f32}, kTn}, {"vector scaleA", "vector scaleB", "batch"}),
        weights(i4, bf16, Scale::bf16Per64Zp, {"batch"}),
        wide({{e2m3, e2m1, f32, Math::f32}, kTn, Scaling::mx}, {"batch"})}) {
    SCOPED_TRACE(std::string(nameOf(trial.problem.types)) + trial.features);
    Computed result(trial, Initialization::normal);
    for (const double limit : {Reference::kWholeLimit, kSample})
      EXPECT_EQ(result.mismatch(Accuracy::accumulated, limit), "");
    result.add(Part::d, 20, 7, 301, 1);
    for (const double limit : {Reference::kWholeLimit, kSample})
      EXPECT_TRUE(result.mismatch(Accuracy::accumulated, limit).starts_with("D(7, 301) of batch 1 "));
  }
}

TEST_F(References, HeedEveryInputAndCheckEveryOutput) {
  for (const Trial& trial :
       {wide({kHss, kTn}, {"GELU_AUX_BIAS", "alpha vector", "vector scaleA", "scalar scaleB", "scaleC",
                           "scaleD", "scaleAux", "amax"}),
        wide({kHss, kTn}, {"DGELU_BGRAD"}), wide({kHss, kTn}, {"BGRADA"}), wide({kHss, kTn}, {"BGRADB"}),
        wide({kF8ss, kTn, Scaling::f32Per128}, {}), wide({kF8ss, kTn, Scaling::mx}, {}),
        weights(i4, f16, Scale::f16Per32Zp, {"vector scaleB"}), weights(e2m1, bf16, Scale::ue4m3Per16, {})}) {
    const Computed right(trial, Initialization::normal);
    EXPECT_EQ(right.mismatch(Accuracy::accumulated, kSample), "") << trial.features;
    for (const Part part : kParts) {
      if (!trial.has(part)) continue;
      Computed changed = right;
      changed.draw(part, 100);
      EXPECT_TRUE(mentions(changed.mismatch(Accuracy::accumulated, kSample),
                           {trial.writes(part) ? nameOf(part) : "("}))
          << nameOf(part) << trial.features;
    }
  }
}

TEST_F(References, RefuseAWrongGateOrOutScale) {
  Trial trial = packedTrial({{e4m3, e4m3, e4m3, Math::f32}, kTn, Scaling::f32Per128}, 512, 8, 128);
  trial.alignment = Alignment::packed;
  const Computed right(withOutScales(trial), Initialization::normal);
  for (const double limit : {Reference::kWholeLimit, kSample}) {
    EXPECT_EQ(right.mismatch(Accuracy::accumulated, limit), "");
    Computed wrong = right;
    wrong.add(Part::d, 100, 130, 7);
    EXPECT_TRUE(wrong.mismatch(Accuracy::accumulated, limit).starts_with("D(130, 7)"));
    wrong = right;
    wrong.add(Part::outScale, 0.01, 7, 1);
    EXPECT_TRUE(mentions(wrong.mismatch(Accuracy::accumulated, limit), {"outScale(7, 1)"}));
  }
}

TEST_F(References, SumEachSampledRowOnceForAGradient) {
  const Computed result(with(packedTrial(kHss, kTn, 100, 8, 32), {"DGELU_BGRAD"}, random),
                        Initialization::normal);
  constexpr double kMostRows = 90 * 8 * 64;
  EXPECT_EQ(result.mismatch(Accuracy::accumulated, kMostRows), "");
}

TEST_F(References, RefuseAnAmaxThatIsTooLarge) {
  Computed result(wide({kHss, kTn}, {"amax"}), Initialization::normal);
  result.add(Part::amax, 0.1, 0);
  for (const double limit : {Reference::kWholeLimit, kSample})
    EXPECT_TRUE(result.mismatch(Accuracy::accumulated, limit).starts_with("amax"));
}

TEST_F(References, SayWhereTheWrongElementsAre) {
  Computed result(wide({kHss, kTn}, {}), Initialization::integers);
  for (const int row : {4, 5, 6, 12}) {
    for (const int column : {64, 65}) result.add(Part::d, row == 12 ? NAN : 1, row, column);
  }
  EXPECT_TRUE(mentions(result.mismatch(), {"8 of 12000", "2 of them NaN", "rows 4-6 12; columns 64-65"}));
}

TEST_F(References, CatchOneMissingTermOfALongSum) {
  Computed wider({clients::packedProblem(kHss, {}, 4, 4, 4096)}, Initialization::normal);
  EXPECT_EQ(wider.mismatch(), "");
  wider.add(Part::d, 0.1, 1, 2);
  EXPECT_NE(wider.mismatch(), "");

  Computed fp8({clients::packedProblem(kF8ss, {}, 4, 4, 1024)}, Initialization::normal);
  fp8.add(Part::d, 1, 1, 2);
  EXPECT_NE(fp8.mismatch(Accuracy::shortSums), "");
}

TEST_F(References, AllowNothingInExactMode) {
  Computed result({clients::packedProblem(kHss, {}, 9, 9, 64), -0.5, 2}, Initialization::integers);
  EXPECT_EQ(result.mismatch(Accuracy::exact), "");
  result.add(Part::d, 0x1p-16, 8, 8);
  EXPECT_NE(result.mismatch(Accuracy::exact), "");
  EXPECT_EQ(result.mismatch(), "");
}

TEST_F(References, DemandExactnessOfTheSuitesIntegerTrials) {
  const Trial trial =
      with(packedTrial(kF8ss, kTn, 8, 8, 2048),
           {"CLAMP_BIAS", "vector scaleA", "vector scaleB", "scaleC", "alpha vector"}, random);
  EXPECT_EQ(accuracyOf(trial, Initialization::integers, GEMMLT_BACKEND_CUDA), Accuracy::exact);
  EXPECT_EQ(accuracyOf(trial, Initialization::normal, GEMMLT_BACKEND_CUDA), Accuracy::shortSums);
  EXPECT_EQ(accuracyOf(trial, Initialization::normal, GEMMLT_BACKEND_HOST), Accuracy::accumulated);
}

TEST_F(References, FindAnUnwrittenElementBehindAnActivation) {
  for (const std::string_view activation : {"RELU", "GELU"}) {
    Computed result(wide({kHss, kTn}, {activation}), Initialization::normal);
    result.add(Part::d, NAN, 11, 57);
    EXPECT_TRUE(result.mismatch(Accuracy::accumulated, kSample).starts_with("D(11, 57) "));
  }
}

TEST_F(References, RoundTiesToEvenAndOverflowOrSaturate) {
  struct Rounding {
    DataType type;
    double value;
    double rounded;
  };
  for (const auto& [type, value, rounded] : std::initializer_list<Rounding>{{bf16, 257, 256},
                                                                            {bf16, 259, 260},
                                                                            {f16, 65519, 65504},
                                                                            {f16, -65520, -HUGE_VAL},
                                                                            {f16, 0x1.8p-24, 0x1p-23},
                                                                            {i32, 0x1p31, -0x1p31},
                                                                            {i8, -200, -128},
                                                                            {e4m3, 17, 16},
                                                                            {e4m3, 1e9, 448},
                                                                            {e4m3Fnuz, 448, 240},
                                                                            {e5m2, -HUGE_VAL, -57344},
                                                                            {e2m1, 5, 4},
                                                                            {e2m1, 0.75, 1},
                                                                            {e2m3, 0.1, 0.125},
                                                                            {e3m2, 30, 28}}) {
    EXPECT_EQ(clients::roundTo(type, value), rounded) << letterOf(type) << " of " << value;
  }
}

// The suite describes row orders by transposing a column-major case. This one is written out as a user would.
TEST_F(References, AgreeWithARowOrderProductDoneByHand) {
  std::array<float, 6> a{1, 2, 3, 4, 5, 6};  // 2 x 3, row by row.
  std::array<float, 9> b{1, 0, 2, 0, 1, 0, -1, 0, 1};
  std::array<float, 2> bias{10, 20};
  std::array<float, 6> d{};
  clients::MatmulCase matmul{clients::packedProblem({f32, f32, f32, Math::f32}, kLayouts[0], 3, 2, 3)};
  matmul.problem.transposed = matmul.rowOrderA = matmul.rowOrderB = true;
  matmul.problem.bias = Bias::perRow;
  const auto at = [](auto& values) { return reinterpret_cast<std::byte*>(values.data()); };
  const clients::MatmulMemory memory{{.a = at(b), .b = at(a), .d = at(d), .bias = at(bias)}};
  clients::check(clients::Descriptors(matmul, memory, 0).matmul(hostHandle(), memory, nullptr, nullptr));
  EXPECT_EQ(d, (std::array<float, 6>{8, 12, 15, 18, 25, 34}));
}

}  // namespace
}  // namespace gemmlt::test
