// The cost model on the shipped catalogs: the search over it, and the fit of its constants.

#include "clients/tests/source_tree/program_test.hpp"
#include "library/select/select.hpp"
#include "python-free-tools/tune/fit.hpp"
#include "python-free-tools/tune/shapes.hpp"

namespace gemmlt::test {
namespace {

constexpr TypeSet kTypes{DataType::bf16, DataType::bf16, DataType::bf16, Math::f32};
constexpr size_t kWorkspace = size_t{128} << 20;

std::vector<Catalog> gpuCatalogs() {
  std::vector<Catalog> catalogs;
  for (const std::string& target : installedTargets(catalogRootOfProgram())) {
    if (target != "host") catalogs.push_back(loadCatalog(catalogRootOfProgram(), target));
  }
  return catalogs;
}

class Model : public ProgramTest {
 protected:
  void SetUp() override {
    if (catalogs.empty()) GTEST_SKIP() << "no GPU catalog was built";
  }

  // Times from a device that follows the model exactly, with other constants.
  std::vector<clients::Measurement> measureOtherDevice() const {
    const Catalog& catalog = catalogs.front();
    DeviceLogic logic = catalog.devices.front();
    logic.model.launchTime *= 3;
    logic.model.matrixEfficiency *= 0.6;
    for (auto& [kernel, efficiency] : logic.efficiencies) efficiency *= 0.6;
    logic.model.cacheBytes *= 0.4;
    logic.model.fixupTime *= 4;
    const Selector selector(catalog, Device::of("other", logic.computeUnits, logic), {});
    std::vector<clients::Measurement> rows;
    for (const Problem& problem : clients::sampleShapes(60, 1, {{kTypes}}, {4e11})) {
      for (const auto& [plan, estimate] : selector.rank(problem, kWorkspace, 12)) {
        if (plan.slicing) continue;  // The fit leaves those out.
        rows.push_back({catalog.target, logic.computeUnits, selector.device().unitsInClusters, problem,
                        plan.solution->name, plan.partition, estimate.microseconds});
      }
    }
    return rows;
  }

  const std::vector<Catalog> catalogs = gpuCatalogs();
};

TEST_F(Model, TheShortSearchFindsWhatTheFullOneRanksFirst) {
  for (const Catalog& catalog : catalogs) {
    for (const DeviceLogic& logic : catalog.devices) {
      const Selector selector(catalog, Device::of(logic.name, logic.computeUnits, logic), {});
      int turn = 0;
      for (Problem problem : clients::sampleShapes(1000, 7, {{kTypes}}, {1e13})) {
        problem.computeUnitTarget = ++turn % 5 == 0 ? 1 + turn % logic.computeUnits : 0;
        const size_t workspace = kWorkspace >> turn % 3 * 5;
        const Plan found = selector.rank(problem, workspace, 1).front().plan;
        const Plan first = selector.rank(problem, workspace, 2).front().plan;
        ASSERT_EQ(found.solution->name, first.solution->name) << logic.name << ", problem " << turn;
        ASSERT_EQ(found.partition, first.partition);
      }
    }
  }
}

TEST_F(Model, TheFitRecoversAnotherDevicesTimes) {
  const clients::ModelFit fit(catalogs.front(), measureOtherDevice());
  EXPECT_GT(fit.quality(fit.logic()).timeError, 0.3);
  const clients::FitQuality fitted = fit.quality(fit.fit());
  EXPECT_LT(fitted.timeError, 0.03);
  EXPECT_GT(fitted.meanChoice, 0.995);
}

// Otherwise its constants would make up for a difference that the library also scales away.
TEST_F(Model, AFitForACardWithoutLogicStartsFromItsReportedRates) {
  std::vector<clients::Measurement> rows = measureOtherDevice();
  for (clients::Measurement& row : rows) {
    row.computeUnits += 1;
    row.reported = {1.25, 432.5, 3 << 20};
  }
  clients::startMeasurements(folder.path() / "times");
  clients::appendMeasurements(folder.path() / "times", rows);
  const clients::ModelFit fit(catalogs.front(), clients::readMeasurements(folder.path() / "times"));
  EXPECT_EQ(fit.logic().clockGhz, 1.25);
  EXPECT_EQ(fit.logic().memoryGBps, 432.5);
}

TEST_F(Model, AFitOfSomeConstantsKeepsTheOthers) {
  const clients::ModelFit fit(catalogs.front(), measureOtherDevice());
  const DeviceLogic fitted = fit.fit(std::vector<std::string>{"memory_efficiency"});
  for (const ModelConstant& constant : kModelConstants) {
    EXPECT_EQ(fitted.model.*constant.value != fit.logic().model.*constant.value,
              constant.name == std::string_view("memory_efficiency"))
        << constant.name;
  }
}

TEST_F(Model, TheTunerPrintsASectionForTheLogicFile) {
  std::vector<clients::Measurement> rows = measureOtherDevice();
  clients::startMeasurements(folder.path() / "times");
  clients::appendMeasurements(folder.path() / "times", rows);
  ASSERT_EQ(run("gemmlt-tune --fit times"), 0) << output;
  size_t problems = 1;
  for (size_t row = 1; row < rows.size(); ++row)
    problems += rows[row].problem != rows[row - 1].problem ? 1 : 0;
  EXPECT_GE(problems, 55U);
  EXPECT_TRUE(mentions(
      output, {"model:\n  source: fitted to ", fmt::format(" of {} problems\n  launch_us: ", problems)}));

  rows.front().computeUnits += 1;
  clients::appendMeasurements(folder.path() / "times", std::span(rows).first(1));
  EXPECT_NE(run("gemmlt-tune --fit times"), 0);
  EXPECT_TRUE(mentions(output, {"two devices"}));
}

}  // namespace
}  // namespace gemmlt::test
