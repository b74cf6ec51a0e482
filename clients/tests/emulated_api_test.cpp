// The ways to ask for emulated f32, and what a program that does not ask gets.
#include "clients/tests/refusals.hpp"
#include "library/tuning/tuning_file.hpp"

namespace gemmlt::test {
namespace {

clients::MatmulCase floatCase(Math math) {
  return {clients::packedProblem({DataType::f32, DataType::f32, DataType::f32, math}, {}, 64, 48, 256)};
}

// The compute types of the replay lines.
std::string logged(const Scenario& scenario, Variables variables) {
  constexpr std::string_view kFlag = " --compute_type ";
  variables.emplace_back("GEMMLT_LOG_MASK=32");
  const ChildOutput child = runChild(scenario, variables);
  EXPECT_EQ(child.status, 0) << child.out << child.err;
  std::string words;
  for (const std::string& line : linesWith(child.err, kFlag)) {
    const size_t start = line.find(kFlag) + kFlag.size();
    words += line.substr(start, line.find(' ', start) - start) + ' ';
  }
  return words;
}

TEST(EmulatedF32Api, IsRefusedForOtherInputsWithWhatTheyTake) {
  Call call;
  setComputeTypes(call, GEMMLT_COMPUTE_32F_EMULATED_16BFX9, GEMMLT_R_32F);
  EXPECT_TRUE(
      call.isRefused(kUnsupported, {"COMPUTE_32F_EMULATED_16BFX9 is not a supported", "with COMPUTE_32F"}));
}

TEST(EmulatedF32Api, APlainProblemTakesOnlyThePlainOffers) {
  Call plain(floatCase(Math::f32));
  for (const gemmltMatmulHeuristicResult_t& offer : Call(floatCase(Math::emulated)).offers()) {
    const bool emulates = plain.nameOf(offer.algo).find("_SSE_") != std::string::npos;
    EXPECT_TRUE(emulates ? plain.isRefused(kUnsupported, {"it is for the types SSE"}, &offer.algo)
                         : plain.runsCorrectly(&offer.algo));
  }
}

const Scenario kAskForEachF32("ask for each compute type on f32", [] {
  Call call(floatCase(Math::f32));
  for (const auto compute : {GEMMLT_COMPUTE_32F, GEMMLT_COMPUTE_32F_PEDANTIC, GEMMLT_COMPUTE_32F_FAST_TF32,
                             GEMMLT_COMPUTE_32F_EMULATED_16BFX9}) {
    setComputeTypes(call, compute, GEMMLT_R_32F);
    EXPECT_TRUE(call.runsCorrectly());
  }
  EXPECT_TRUE(Call().runsCorrectly());
});

TEST(EmulatedF32Api, IsLoggedAndIsNotTheDefault) {
  EXPECT_EQ(logged(kAskForEachF32, {}), "f32_r f32_r xf32_r f32_emulated_r f32_r ");
}

TEST(EmulatedF32Api, TheVariableTurnsItOnForF32ThatIsNotPedantic) {
  EXPECT_EQ(logged(kAskForEachF32, {"GEMMLT_EMULATE_F32=1"}),
            "f32_emulated_r f32_r xf32_r f32_emulated_r f32_r ");
}

const Scenario kRunBoth("run plain and emulated f32", [] {
  for (const Math math : {Math::f32, Math::emulated}) EXPECT_TRUE(Call(floatCase(math)).runsCorrectly());
});

TEST(EmulatedF32Api, HasTuningRowsOfItsOwn) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "tuning";
  const Variables variables{"GEMMLT_LOG_MASK=8", "GEMMLT_TUNING_OVERRIDE_FILE=" + path};
  const std::string untuned = runChild(kRunBoth, variables).err;
  const int32_t units = std::stoi(untuned.substr(untuned.find("computeUnits=") + 13));
  const Call call(floatCase(Math::emulated));
  saveTuningRow(path,
                {catalog().target, units, call.matmul.problem, call.nameOf(call.offers().back().algo), {}});
  EXPECT_EQ(readTuningFile(path).rows.at(0).problem.types.math, Math::emulated);
  EXPECT_EQ(linesWith(runChild(kRunBoth, variables).err, "tuning:2 applies").size(), 1U);
}

}  // namespace
}  // namespace gemmlt::test
