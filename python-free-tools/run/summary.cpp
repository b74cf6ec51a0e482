#include "python-free-tools/run/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "library/problem/names.hpp"

namespace gemmlt::run {
namespace {

using compat::Ledger;
using compat::Shape;

// A process that outlives the program may still be counting, so rows are sorted as copies.
template <class Label>
struct Row {
  Label label;
  uint64_t taken, handedOver;

  uint64_t calls() const { return taken + handedOver; }
};

template <class Label, size_t kRows, class Weight>
std::vector<Row<Label>> heaviestFirst(const compat::Counts<Label, kRows>& counts, const Weight& weight) {
  std::vector<Row<Label>> rows;
  for (const auto& row : counts.rows) {
    const Row<Label> copy{row.label, row.calls.taken, row.calls.handedOver};
    if (copy.calls() != 0) rows.push_back(copy);
  }
  std::ranges::sort(rows, std::greater{}, weight);
  return rows;
}

std::string describeReasons(const Ledger& ledger, uint64_t handedOver, size_t most) {
  auto rows = heaviestFirst(ledger.reasons, &Row<Ledger::Reason>::handedOver);
  rows.resize(std::min(rows.size(), most));
  std::string text;
  for (const auto& row : rows) {
    text += fmt::format("{:>12} because {}\n", row.handedOver, row.label.data());
    handedOver -= std::min(handedOver, row.handedOver);
  }
  if (handedOver != 0 && most != 0) text += fmt::format("{:>12} for other reasons\n", handedOver);
  return text;
}

std::string_view shortName(DataType type) {
  const std::string_view name = benchName(type);
  return name.empty() ? "?" : name.substr(0, name.rfind("_r"));
}

// As the bench names a problem.
std::string describe(const Shape& shape) {
  std::string text(shortName(shape.a));
  if (shape.b != shape.a) text += fmt::format("*{}", shortName(shape.b));
  if (shape.d != shape.a) text += fmt::format(">{}", shortName(shape.d));
  text += fmt::format(" {} {}x{}x{}", nameOf(shape.layout), shape.m, shape.n, shape.k);
  return shape.batch == 1 ? text : fmt::format("{} b{}", text, shape.batch);
}

double workOf(const Row<Shape>& row) {
  const Shape& shape = row.label;
  return static_cast<double>(row.calls()) * shape.m * shape.n * shape.k * shape.batch;
}

std::string describeShapes(const Ledger& ledger, size_t most) {
  auto rows = heaviestFirst(ledger.shapes, workOf);
  const double total = std::transform_reduce(rows.begin(), rows.end(), 0.0, std::plus{}, workOf);
  rows.resize(std::min(rows.size(), most));
  if (rows.empty() || total <= 0) return {};
  std::string text =
      fmt::format("{:>12} {:>11} {:>7}  hottest shapes, m x n x k\n", "on gemmlt", "handed over", "FLOPs");
  for (const auto& row : rows) {
    text += fmt::format("{:>12} {:>11} {:>6.1f}%  {}\n", row.taken, row.handedOver, 100 * workOf(row) / total,
                        describe(row.label));
  }
  return text;
}

}  // namespace

std::string summaryOf(const Ledger& ledger, size_t rows) {
  const uint64_t taken = ledger.total.taken;
  const uint64_t handedOver = ledger.total.handedOver;
  const uint64_t calls = taken + handedOver;
  if (calls == 0) {
    return "gemmlt-run: no GEMM call reached the drop-ins. They cannot see a statically linked BLAS, a "
           "program's "
           "own kernels, or a process that drops LD_PRELOAD.\n";
  }
  // Rounded down, so that 100% means every call.
  const uint64_t permille = taken * 1000 / calls;
  return fmt::format(
             "gemmlt-run: {} of {} GEMM calls ran on gemmlt ({}.{}%), and {} went to the real library\n",
             taken, calls, permille / 10, permille % 10, handedOver) +
         describeReasons(ledger, handedOver, rows) + describeShapes(ledger, rows);
}

}  // namespace gemmlt::run
