// Tuning files and logs name solutions, and users keep logic files of their own. released/ has each
// release's files, which never change.
#include "clients/tests/source_tree/logic_support.hpp"
#include "library/tuning/stored_solutions.hpp"
#include "library/tuning/tuning_file.hpp"

namespace gemmlt::test {
namespace {

using namespace catalog;

const std::filesystem::path kReleases = GEMMLT_SOURCE_DIR "/clients/tests/source_tree/released";

// Up to 0.4.0, the counts are those that that version gives, which is the last to read format 1 as it is.
// Each MX solution has since gained one for each other layout, and FP8 by f16 on the host has gained groups.
TEST(Released, LogicFilesAreReadWhole) {
  struct Shipped {
    std::string_view version;
    std::string target;
    size_t solutions;
  };
  const Shipped catalogs[]{{"0.1.0", "gfx90a", 144},   {"0.1.0", "gfx942", 404},   {"0.1.0", "gfx950", 308},
                           {"0.1.0", "gfx1201", 150},  {"0.1.0", "sm_90a", 808},   {"0.1.0", "host", 53},
                           {"0.2.0", "gfx90a", 289},   {"0.2.0", "gfx942", 2057},  {"0.2.0", "gfx950", 4301},
                           {"0.2.0", "gfx1200", 1123}, {"0.2.0", "gfx1201", 1123}, {"0.2.0", "sm_90a", 2675},
                           {"0.2.0", "host", 1353},    {"0.3.0", "sm_90a", 3195},  {"0.4.0", "gfx950", 4325},
                           {"0.4.0", "sm_90a", 4571},  {"0.5.0", "gfx950", 4615},  {"0.5.0", "sm_90a", 5019}};
  for (const auto& [version, target, solutions] : catalogs)
    EXPECT_EQ(catalogFrom(kReleases / version, target).solutions.size(), solutions)
        << version << ' ' << target;
}

TEST(Released, TheConstantsOfFormat1KeepTheirValues) {
  const DeviceLogic device = catalogFrom(kReleases / "0.4.0", "sm_90a").devices.at(0);
  EXPECT_EQ(device.model.halfMissSize, 2.033);
  EXPECT_EQ(device.model.asyncCopyCycles, 0.07735);
  EXPECT_EQ(device.efficiencyOf("sm_90a_MT256x128x32_FMA_W2x4_S4"), 1.162);
  EXPECT_EQ(device.efficiencyOf("sm_90a_MT128x128x32_MI16x8x8_W2x4_S3"), 1.162);
  EXPECT_EQ(device.efficiencyOf("sm_90a_MT128x256x64_MI64x256x16_S4"), 1.014);
}

// gemmlt-tune 0.2.0 wrote it, in the simulator.
TEST(Released, AVersion1TuningFileIsReadWhole) {
  const std::filesystem::path path = kReleases / "0.2.0/tuning.txt";
  const TuningFile file = readTuningFile(path);
  EXPECT_EQ(file.complaints, std::vector<std::string>{});
  const TemporaryFolder folder;
  const Catalog today = catalogFrom(kShippedLogic, "gfx942");
  std::vector<std::string> renamed;
  for (const TuningRow& row : file.rows) {
    const Solution* solution = findStored(today, row.solution);
    ASSERT_NE(solution, nullptr) << row.solution;
    EXPECT_EQ(findStored(today, indexOfName(row.solution)), solution) << "A log has the index alone.";
    if (solution->name != row.solution) renamed.push_back(solution->name);
    saveTuningRow(folder.path() / "copy", row);
  }
  EXPECT_EQ(renamed, std::vector<std::string>{"gfx942_BBS_TN_MT32x32x128_MI16x16x16_W2x2_S2_DTL_GG"});
  EXPECT_EQ(folder.read("copy"), readFile(path, SIZE_MAX, GEMMLT_STATUS_INTERNAL_ERROR));
}

}  // namespace
}  // namespace gemmlt::test
