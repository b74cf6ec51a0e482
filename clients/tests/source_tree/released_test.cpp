// Tuning files and logs name solutions, and users keep logic files of their own.
#include <map>
#include <set>

#include "clients/tests/support.hpp"
#include "python-free-tools/catalog/build.hpp"

namespace gemmlt::test {
namespace {

using namespace catalog;

// The sums are of the indices in the released catalogs.
TEST(Released, LogicFilesAreReadAndTheirSolutionsKept) {
  const std::map<std::string_view, int64_t> sums{{"gfx90a", 227946642967},  {"gfx942", 645252746285},
                                                 {"gfx950", 492071666032},  {"gfx1201", 247563250534},
                                                 {"sm_90a", 1300518886475}, {"host", 49812720153}};
  for (const auto& [target, releasedSum] : sums) {
    std::set<std::string> names;
    for (const Recipe& recipe : recipesOf(readLogic(GEMMLT_SOURCE_DIR "/logic", target))) {
      for (const Solution& solution : recipe.solutions) names.insert(solution.name);
    }
    int64_t sum = 0;
    for (const Recipe& recipe :
         recipesOf(readLogic(GEMMLT_SOURCE_DIR "/clients/tests/source_tree/released/0.1.0", target))) {
      for (const Solution& solution : recipe.solutions) {
        if (solution.operation != Operation::matmul) continue;  // A host line now yields the others too.
        sum += static_cast<int32_t>(solution.index);
        EXPECT_TRUE(names.contains(solution.name)) << solution.name;
      }
    }
    EXPECT_EQ(sum, releasedSum) << target;
  }
}

}  // namespace
}  // namespace gemmlt::test
