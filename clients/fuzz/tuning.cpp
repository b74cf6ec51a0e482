// A row that is read must be written back as itself, and its grid and split must be safe to plan with.
#include "clients/fuzz/harness.hpp"
#include "library/support/text.hpp"
#include "library/tuning/tuning_row.hpp"

using namespace gemmlt;

namespace {

void checkRow(const TuningRow& row) {
  const TuningFile copy = parseTuningFile("gemmlt-tuning 1\n" + formatTuningRow(row), "copy");
  fuzz::require(copy.rows.size() == 1 && copy.rows[0].problem == row.problem &&
                    copy.rows[0].leastN == row.leastN && copy.rows[0].partition == row.partition &&
                    copy.rows[0].solution == row.solution,
                "a row is written back as itself");

  static const Catalog catalog = fuzz::shippedCatalog("sm_90a");
  static const Selector selector(catalog, Device::of("h100", 132, catalog.devices.front()), {});
  const Solution& solution =
      catalog.solutions[static_cast<size_t>(indexOfName(row.solution)) % catalog.solutions.size()];
  // A row applies only to a problem that the API has taken.
  constexpr int64_t kSizes = 1 << 16;
  const Problem& p = row.problem;
  fuzz::accepted([&] {
    const Problem problem = fuzz::problemFor(solution, p.m % kSizes + 1, p.n % kSizes + 1, p.k % kSizes);
    fuzz::checkPlan(selector, problem, selector.planFor(problem, solution, row.partition, 32 << 20));
  });
}

}  // namespace

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  fuzz::accepted([&] {
    const TuningFile file = parseTuningFile({data, size}, "tuning");
    for (const std::string& complaint : file.complaints)
      fuzz::require(complaint == printable(complaint), "a complaint is plain text");
    for (const TuningRow& row : file.rows) checkRow(row);
  });
  return 0;
}
