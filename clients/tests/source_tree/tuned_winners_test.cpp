// The cost model against the tiles that hipBLASLt's authors found fastest on gfx942 hardware.
#include "clients/common/matmul.hpp"
#include "clients/tests/support.hpp"
#include "library/select/select.hpp"
#include "library/support/file.hpp"
#include "library/support/text.hpp"

namespace gemmlt::test {
namespace {

struct Winner {
  Problem problem;
  int32_t computeUnits;
  Extent3 tile;
};

// The columns are m,n,batch,k,trans_a,trans_b,type,cu_count,tile_m,tile_n.
Winner winnerOf(std::string_view row) {
  const auto text = [&] { return takeUntil(row, ","); };
  const auto number = [&] { return std::stoi(std::string(text())); };
  const auto transpose = [&] { return text() == "T" ? Transpose::yes : Transpose::no; };
  const auto [m, n, batch, k] = std::array{number(), number(), number(), number()};
  const Layout layout{transpose(), transpose()};
  const DataType type = text() == "f16" ? DataType::f16 : DataType::bf16;
  return {.problem = clients::packedProblem({type, type, type, Math::f32}, layout, m, n, k, batch),
          .computeUnits = number(),
          .tile = {number(), number()}};
}

TEST(TunedWinners, AreWithinTwiceTheFirstChoiceOnEachSide) {
  const std::filesystem::path table = GEMMLT_SOURCE_DIR "/clients/tests/source_tree/tuned_winners.csv";
  if (!exists(catalogRootOfProgram() / "gfx942")) GTEST_SKIP() << "gfx942 was not built";
  const Catalog catalog = loadCatalog(catalogRootOfProgram(), "gfx942");
  const auto near = [](int32_t a, int32_t b) { return a <= 2 * b && b <= 2 * a; };

  int rows = 0;
  int matches = 0;
  std::string misses;
  const std::string contents = readFile(table, size_t{1} << 20, GEMMLT_STATUS_INVALID_VALUE);
  for (std::string_view rest = contents; !rest.empty();) {
    const std::string_view row = takeLine(rest);
    if (row.empty() || row.starts_with('#') || row.starts_with("m,")) continue;
    const auto [problem, units, tile] = winnerOf(row);
    const Selector selector(catalog, Device::of("gfx942", units, catalog.logicFor(units)), {});
    const Solution& first = *selector.rank(problem, size_t{128} << 20, 1).at(0).plan.solution;
    const Extent3 chosen = catalog.kernelOf(first).tile;
    ++rows;
    if (near(chosen.m, tile.m) && near(chosen.n, tile.n)) {
      ++matches;
    } else {
      misses += fmt::format("{} chose {}\n", row, first.name);
    }
  }
  fmt::print("{} of {} first choices are within 2x of the tuned tile on each side\n", matches, rows);
  ASSERT_GT(rows, 0);
  EXPECT_GE(100 * matches, 80 * rows) << misses;
}

}  // namespace
}  // namespace gemmlt::test
