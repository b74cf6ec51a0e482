#include "clients/common/reference.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "clients/common/matmul.hpp"

namespace gemmlt::clients {
namespace {

constexpr TypeSet kBbs{DataType::bf16, DataType::bf16, DataType::bf16, Math::f32};
constexpr TypeSet kHss{DataType::f16, DataType::f16, DataType::f32, Math::f32};
constexpr double kSampleEverything = 1 << 14;

// A result made by plain loops that round every step to the accumulator's type.
struct Computed {
  Computed(const MatmulCase& given, Initialization kind)
      : matmul(given),
        a(generate(given.a().type, kind, 1, given.a().elements())),
        b(generate(given.b().type, kind, 2, given.b().elements())),
        c(generate(given.c().type, kind, 3, given.c().elements())),
        bias(generate(given.bias().type, kind, 4, given.bias().elements())),
        d(given.d().bytes()) {
    const Problem& p = matmul.problem;
    const auto element = [](const std::vector<std::byte>& bytes, const Storage& storage, Transpose transpose,
                            int64_t row, int64_t column, int64_t matrix) {
      if (transpose == Transpose::yes) std::swap(row, column);
      return loadElement(bytes.data(), storage.type, storage.offset(row, column, matrix));
    };
    for (int64_t index = 0; index < p.m * p.n * p.batch; ++index) {
      const int64_t i = index % p.m;
      const int64_t j = index / p.m % p.n;
      const int64_t matrix = index / p.m / p.n;
      double sum = 0;
      for (int64_t l = 0; l < p.k; ++l) {
        sum += element(a, matmul.a(), p.layout.a, i, l, matrix) *
               element(b, matmul.b(), p.layout.b, l, j, matrix);
        if (accumulatorOf(p.types.math) == DataType::f32) sum = static_cast<float>(sum);
      }
      sum = matmul.alpha * sum + matmul.beta * element(c, matmul.c(), Transpose::no, i, j, matrix);
      if (p.bias != Bias::none) sum += loadElement(bias.data(), p.biasType, i);
      if (p.activation != Activation::none) sum = activate(p.activation, static_cast<float>(sum));
      storeElement(d.data(), p.types.output, matmul.d().offset(i, j, matrix), sum);
    }
  }

  void add(int64_t row, int64_t column, int64_t matrix, double error) {
    const Storage storage = matmul.d();
    const int64_t index = storage.offset(row, column, matrix);
    storeElement(d.data(), storage.type, index, loadElement(d.data(), storage.type, index) + error);
  }

  std::string mismatch(Accuracy accuracy, double wholeLimit = Reference::kWholeLimit) const {
    return Reference(matmul, {a, b, c, {}, bias}, wholeLimit)
        .check({.d = d.data()}, accuracy)
        .mismatch.value_or("");
  }

  MatmulCase matmul;
  std::vector<std::byte> a, b, c, bias, d;
};

TEST(Reference, AcceptsRightResultsAndNamesOneWrongElementForEveryTypeSet) {
  for (const auto& [name, inputs, types] : allTypeSets()) {
    if (bytesOf(types.output) == 1) continue;
    for (const Layout layout :
         {Layout{Transpose::no, Transpose::yes}, Layout{Transpose::yes, Transpose::no}}) {
      MatmulCase matmul{packedProblem(types, layout, 20, 600, 30, 2), 2, -3};
      matmul.problem.bias = Bias::perRow;
      Computed result(matmul, Initialization::normal);
      for (const double limit : {Reference::kWholeLimit, kSampleEverything}) {
        EXPECT_EQ(result.mismatch(Accuracy::accumulated, limit), "") << name;
      }
      result.add(7, 301, 1, 5);
      for (const double limit : {Reference::kWholeLimit, kSampleEverything}) {
        EXPECT_TRUE(result.mismatch(Accuracy::accumulated, limit).starts_with("D(7, 301) of batch 1 "))
            << name;
      }
    }
  }
}

TEST(Reference, CatchesOneMissingTermOfALongSum) {
  Computed result({packedProblem(kHss, {}, 4, 4, 4096)}, Initialization::normal);
  EXPECT_EQ(result.mismatch(Accuracy::accumulated), "");
  result.add(1, 2, 0, 0.1);
  EXPECT_NE(result.mismatch(Accuracy::accumulated), "");
}

TEST(Reference, ExactModeAllowsNothing) {
  Computed result({packedProblem(kHss, {}, 9, 9, 64), -0.5, 2}, Initialization::integers);
  EXPECT_EQ(result.mismatch(Accuracy::exact), "");
  result.add(8, 8, 0, 0x1p-16);
  EXPECT_NE(result.mismatch(Accuracy::exact), "");
  EXPECT_EQ(result.mismatch(Accuracy::accumulated), "");
}

TEST(Reference, FindsAnUnwrittenElementBehindAnActivation) {
  for (const Activation activation : {Activation::relu, Activation::gelu}) {
    MatmulCase matmul{packedProblem(kBbs, {}, 100, 100, 16)};
    matmul.problem.activation = activation;
    Computed result(matmul, Initialization::normal);
    EXPECT_EQ(result.mismatch(Accuracy::accumulated), "");
    result.add(41, 57, 0, NAN);
    EXPECT_TRUE(result.mismatch(Accuracy::accumulated, kSampleEverything).starts_with("D(41, 57) "));
  }
}

TEST(Reference, RoundsTiesToEvenAndOverflowsToInfinity) {
  EXPECT_EQ(roundTo(DataType::bf16, 257), 256);
  EXPECT_EQ(roundTo(DataType::bf16, 259), 260);
  EXPECT_EQ(roundTo(DataType::f16, 65519), 65504);
  EXPECT_EQ(roundTo(DataType::f16, -65520), -HUGE_VAL);
  EXPECT_EQ(roundTo(DataType::f16, 0x1.8p-24), 0x1p-23);
  EXPECT_EQ(roundTo(DataType::i32, 0x1p31), -0x1p31);
  for (uint16_t code = 0; code <= 0x7C00; ++code) {
    ASSERT_EQ(valuesOfCodes(DataType::f16)[code], static_cast<float>(bitCast<Half>(code)));
  }
}

}  // namespace
}  // namespace gemmlt::clients
