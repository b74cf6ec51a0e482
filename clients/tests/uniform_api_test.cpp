// The ways to ask for a uniform summation order, and what becomes of algos and tuning rows that lack it.
#include <fmt/format.h>

#include <sstream>

#include "clients/tests/api_support.hpp"
#include "library/tuning/tuning_file.hpp"

namespace gemmlt::test {
namespace {

constexpr auto kAttribute = GEMMLT_MATMUL_DESC_UNIFORM_SUMMATION_ORDER_EXT;

// Every target has an order for f32.
clients::MatmulCase floatCase(Uniformity uniformity = Uniformity::off) {
  constexpr TypeSet kF32{DataType::f32, DataType::f32, DataType::f32, Math::f32};
  clients::MatmulCase matmul{clients::packedProblem(kF32, kLayouts[2], 64, 48, 1024)};
  matmul.problem.uniformity = uniformity;
  return matmul;
}

// It splits K through the workspace, which no kernel for f32 can do without.
std::optional<gemmltMatmulAlgo_t> splittingAlgo(const Call& call) {
  for (const gemmltMatmulHeuristicResult_t& offer : call.offers()) {
    if (clients::attributeOf(offer.algo, GEMMLT_ALGO_SPLIT_K) != 1) return offer.algo;
  }
  return std::nullopt;
}

TEST(UniformApi, TakesItsValuesAndNoOthers) {
  const Call call(floatCase(), clients::createHandle());
  gemmltMatmulDesc_t desc = call.descriptors.desc.get();
  const auto held = [&] {
    std::array<int32_t, 2> values{-1, -1};
    clients::check(gemmltMatmulDescGetAttribute(desc, kAttribute, values.data(), sizeof(int32_t), nullptr));
    clients::check(gemmltGetUniformSummationOrder(call.handle.get(), &values[1]));
    return values;
  };
  EXPECT_EQ(held(), (std::array{0, 0}));
  for (const int32_t value : {2000, 0, 1}) {
    clients::check(gemmltMatmulDescSetAttribute(desc, kAttribute, &value, sizeof value));
    clients::check(gemmltSetUniformSummationOrder(call.handle.get(), value));
    EXPECT_EQ(held(), (std::array{value, value}));
  }
  const int32_t two = 2;
  EXPECT_TRUE(failed(gemmltMatmulDescSetAttribute(desc, kAttribute, &two, sizeof two), kInvalid,
                     {"UNIFORM_SUMMATION_ORDER_EXT is 2"}));
  EXPECT_TRUE(failed(gemmltSetUniformSummationOrder(call.handle.get(), two), kInvalid, {"uniformity is 2"}));
  EXPECT_TRUE(failed(gemmltGetUniformSummationOrder(call.handle.get(), nullptr), kInvalid, {"uniformity"}));
  EXPECT_TRUE(failed(gemmltSetUniformSummationOrder(nullptr, 1), GEMMLT_STATUS_NOT_INITIALIZED, {"handle"}));
  EXPECT_EQ(held(), (std::array{1, 1}));
}

const Scenario kAskInEachWay("ask for a uniform order in each way", [] {
  const clients::Handle own = clients::createHandle();
  EXPECT_TRUE(Call(floatCase(), own).runsCorrectly());
  EXPECT_TRUE(Call(floatCase(Uniformity::elements), own).runsCorrectly());
  clients::check(gemmltSetUniformSummationOrder(own.get(), GEMMLT_UNIFORM_COLUMNS));
  EXPECT_TRUE(Call(floatCase(), own).runsCorrectly());
  EXPECT_TRUE(Call(floatCase(Uniformity::elements), own).runsCorrectly());
});

TEST(UniformApi, TheStrictestOfDescriptorHandleAndVariableHoldsAndIsLogged) {
  const auto logged = [](Variables variables) {
    constexpr std::string_view kFlag = " --uniform_summation_order ";
    variables.emplace_back("GEMMLT_LOG_MASK=32");
    std::string words;
    for (const std::string& line : linesWith(runChild(kAskInEachWay, variables).err, " --transA ")) {
      const size_t start = line.find(kFlag) + kFlag.size();
      words += line.find(kFlag) == std::string::npos ? "- "
                                                     : line.substr(start, line.find(' ', start) + 1 - start);
    }
    return words;
  };
  EXPECT_EQ(logged({}), "- elements on elements ");
  EXPECT_EQ(logged({"HIPBLASLT_UNIFORM_SUMMATION_ORDER=1"}), "on elements on elements ");
  EXPECT_EQ(logged({"HIPBLASLT_UNIFORM_SUMMATION_ORDER=1", "GEMMLT_UNIFORM_SUMMATION_ORDER=elements"}),
            "elements elements elements elements ");
}

const Scenario kPassASplit("pass an algo that splits K", [] {
  gemmltMatmulAlgo_t algo = splittingAlgo(Call(floatCase())).value();
  Call call(floatCase(Uniformity::columns));
  // A split that the caller has set is not planned again.
  const int32_t split = clients::attributeOf(algo, GEMMLT_ALGO_SPLIT_K);
  clients::check(gemmltMatmulAlgoSetAttribute(&algo, GEMMLT_ALGO_SPLIT_K, &split, sizeof split));
  EXPECT_TRUE(call.isRefused(kUnsupported, {call.nameOf(algo), "uniform summation order"}, &algo));
  EXPECT_FALSE(splittingAlgo(call));
});

TEST(UniformApi, AnAlgoThatWouldBreakItIsRefused) {
  const TemporaryFolder folder;
  const ChildOutput child = runChild(kPassASplit, variedCatalog(folder));
  EXPECT_EQ(child.status, 0) << child.out << child.err;
}

const Scenario kPrintPlans("print the plans with and without a uniform order", [] {
  const Call call(floatCase());
  const auto print = [&](const gemmltMatmulAlgo_t& algo) {
    fmt::print("plan {} {} {}\n", call.nameOf(algo), clients::attributeOf(algo, GEMMLT_ALGO_GRID),
               clients::attributeOf(algo, GEMMLT_ALGO_SPLIT_K));
  };
  const auto uniform = Call(floatCase(Uniformity::columns)).offers();
  print(uniform.front().algo);
  print(uniform.back().algo);
  if (const auto algo = splittingAlgo(call)) print(*algo);
});

TEST(UniformApi, ATuningRowAppliesOnlyIfItKeepsTheOrder) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "tuning";
  Variables variables = variedCatalog(folder);
  variables.insert(variables.end(), {"GEMMLT_LOG_MASK=8", "GEMMLT_TUNING_OVERRIDE_FILE=" + path});
  const ChildOutput untuned = runChild(kPrintPlans, variables);
  const std::vector<std::string> plans = linesWith(untuned.out, "plan ");
  ASSERT_GE(plans.size(), 3U) << untuned.err;
  ASSERT_NE(plans[0], plans[1]);
  const int32_t units = std::stoi(untuned.err.substr(untuned.err.find("computeUnits=") + 13));
  const auto runWith = [&](const std::string& plan, Uniformity tunedUnder) {
    TuningRow row{catalog().target, units, floatCase(tunedUnder).problem, {}, {}};
    std::istringstream(plan.substr(plan.find(' '))) >> row.solution >> row.partition.grid >>
        row.partition.splitK;
    std::filesystem::remove(path);
    saveTuningRow(path, row);
    return runChild(kPrintPlans, variables);
  };
  for (const Uniformity tunedUnder : {Uniformity::off, Uniformity::columns}) {
    EXPECT_EQ(linesWith(runWith(plans[1], tunedUnder).out, "plan ").at(0), plans[1]);
    const ChildOutput broken = runWith(plans[2], tunedUnder);
    EXPECT_EQ(linesWith(broken.out, "plan ").at(0), plans[0]);
    EXPECT_TRUE(mentions(broken.err, {path + ":", "uniform summation order", "skipped"}));
  }
  EXPECT_TRUE(mentions(folder.read("tuning"), {" uniform_summation_order=on "}));
}

}  // namespace
}  // namespace gemmlt::test
