// The cost model charges for a feature only on the targets whose kernels do more work for it.
#include "clients/common/case.hpp"
#include "clients/tests/source_tree/logic_support.hpp"
#include "library/select/select.hpp"

namespace gemmlt::test {
namespace {

using enum DataType;

constexpr TypeSet kBf16{bf16, bf16, bf16, Math::f32};
constexpr TypeSet kFp8{e4m3, e4m3, f32, Math::f32};

Problem problemOf(TypeSet types, int64_t k) {
  return clients::packedProblem(types, {Transpose::yes, Transpose::no}, 4096, 4096, k);
}

class Prices {
 public:
  explicit Prices(std::string_view target) : catalog_(catalogFrom(kShippedLogic, target)) {}

  double of(const Problem& problem) const {
    const DeviceLogic& logic = catalog_.devices.front();
    const Selector selector(catalog_, Device::of(logic.name, logic.computeUnits, logic), {});
    return selector.rank(problem, problem.operation == Operation::grouped ? SIZE_MAX : 0, 1)
        .front()
        .estimate.microseconds;
  }

 private:
  Catalog catalog_;
};

TEST(PricedFeatures, ScalarScalesOfHalvesAreFreeOnAmd) {
  const Problem plain = problemOf(kBf16, 64);
  Problem scaled = plain;
  scaled.scaleA = scaled.scaleB = Scale::scalar;
  const Prices amd("gfx1200");
  EXPECT_EQ(amd.of(scaled), amd.of(plain));
  scaled.scaleA = Scale::vector;
  EXPECT_GT(amd.of(scaled), amd.of(plain));
}

TEST(PricedFeatures, FastAccumulationSavesTimeOnlyOnHopper) {
  const Problem precise = problemOf(kFp8, 4096);
  Problem fast = precise;
  fast.fastAccumulate = true;
  for (const std::string_view target : {"gfx950", "gfx1200"}) {
    const Prices amd(target);
    EXPECT_EQ(amd.of(fast), amd.of(precise)) << target;
  }
  const Prices hopper("sm_90a");
  EXPECT_LT(hopper.of(fast), hopper.of(precise));
}

TEST(PricedFeatures, AnAuxOutputIsCheapOnlyWhereTheKernelStoresItLikeD) {
  Problem likeD = problemOf(kBf16, 256);
  likeD.activation = Activation::relu;
  likeD.aux = true;
  likeD.auxType = bf16;
  Problem scaled = likeD;
  scaled.scaleAux = true;
  const Prices hopper("sm_90a");
  EXPECT_LT(hopper.of(likeD), 0.7 * hopper.of(scaled));
  const Prices amd("gfx950");
  EXPECT_EQ(amd.of(likeD), amd.of(scaled));
}

TEST(PricedFeatures, GatheringTakesTimeOnHopperOnlyWithManyTokens) {
  const Prices hopper("sm_90a");
  const auto slowdown = [&](int64_t tokens) {
    Problem sorted = problemOf(kBf16, 4096);
    sorted.operation = Operation::grouped;
    sorted.batch = 16;
    sorted.n = tokens;
    Problem gathered = sorted;
    gathered.gathers = true;
    return hopper.of(gathered) / hopper.of(sorted);
  };
  EXPECT_LT(slowdown(4), 1.01);
  EXPECT_GT(slowdown(512), 1.1);
}

TEST(PricedFeatures, AShortLastRowIsNoUnalignedOutputOnAmd) {
  const Problem whole = problemOf(kFp8, 128);
  Problem ragged = whole;
  --ragged.m;
  const Prices amd("gfx950");
  EXPECT_LE(amd.of(ragged), amd.of(whole));
}

}  // namespace
}  // namespace gemmlt::test
