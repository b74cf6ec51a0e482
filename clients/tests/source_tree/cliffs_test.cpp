// The predicted time of the first choice makes no large step as one size grows, on any device.
#include <set>

#include "clients/common/case.hpp"
#include "clients/tests/source_tree/logic_support.hpp"
#include "kernels/common/tiny/arguments.hpp"
#include "library/select/select.hpp"

namespace gemmlt::test {
namespace {

// One tile too many adds a round, which at most doubles the time. Past a kernel's limit, the next best may
// have half its tile or half its rate.
constexpr double kMaxStep = 4;
// A general kernel loads 12 bytes a cycle where a tuned one loads 64, and its one tile may be 2.5 times as
// large as the problem's best. That step is allowed only where a copy outgrows the workspace, or an operand
// reaches 2 GiB.
constexpr double kMaxStepToGeneral = 13;
// Past the kernel for tiny matrices, a product of 16 x 16 may fill only an eighth of the smallest tile.
constexpr double kMaxStepFromTiny = 8;
constexpr size_t kWorkspace = size_t{128} << 20;  // The bench's.
constexpr double kMaxBytes = 0x1p36;              // Of one operand.
constexpr int64_t kUnit = 128;                    // Sizes that differ by multiples of it are aligned alike.

struct Kind {
  TypeSet types;
  Layout layout;
  Scale scale;
};

struct Sizes {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t batch = 1;
  int64_t skew = 0;  // It is added to every size, so that A and B are unaligned.
  int64_t lda = 0;   // These are at least packed.
  int64_t ldb = 0;
  int64_t ldd = 0;
};

struct Axis {
  std::string_view name;
  int64_t Sizes::* size;
  bool addsWork;
};

constexpr std::array<Axis, 7> kAxes{{{"m", &Sizes::m, true},
                                     {"n", &Sizes::n, true},
                                     {"k", &Sizes::k, true},
                                     {"batch", &Sizes::batch, true},
                                     {"lda", &Sizes::lda, false},
                                     {"ldb", &Sizes::ldb, false},
                                     {"ldd", &Sizes::ldd, false}}};

constexpr std::array<Sizes, 8> kStarts{{{.m = 1, .n = 1, .k = 128},
                                        {.m = 16, .n = 16, .k = 32},
                                        {.m = 16, .n = 16, .k = 32, .batch = 100'000},
                                        {.m = 256, .n = 256, .k = 256},
                                        {.m = 4096, .n = 16, .k = 4096},
                                        {.m = 4096, .n = 4096, .k = 4096},
                                        {.m = 16, .n = 16, .k = 32, .skew = 1},
                                        {.m = 4096, .n = 4096, .k = 4096, .skew = 1}}};

// One for each pair of widths, arithmetic, scaling and layout. Of MX, only those of one width.
std::vector<Kind> kindsOf(const Catalog& catalog) {
  std::set<std::tuple<int, int, Math, Scale, std::string_view>> seen;
  std::vector<Kind> kinds;
  for (const Solution& s : catalog.solutions) {
    const auto& [a, b, output, math] = s.types;
    if (s.operation != Operation::matmul || (a != b && a != DataType::f16) || bytesOf(output) == 1) continue;
    if (seen.emplace(bitsOf(a), bitsOf(b), math, s.scalesOfA.first(), nameOf(s.layout)).second)
      kinds.push_back({s.types, s.layout, s.scalesOfA.first()});
  }
  return kinds;
}

// Of the longer of A and B.
double inputBytesOf(const Problem& p) {
  const auto bytes = [](const StoredOperand& operand) {
    return static_cast<double>(operand.strides.ld) * static_cast<double>(operand.columns) *
           bitsOf(operand.type) / 8;
  };
  return std::max(bytes(p.storedA()), bytes(p.storedB()));
}

class Sweep {
 public:
  Sweep(const Selector& selector, const Kind& kind, const Sizes& start, const Axis& axis)
      : selector_(selector), kind_(kind), start_(start), axis_(axis) {}

  // Every limit lies in some octave. Where one hides a step, bisection finds it.
  void run() {
    const int64_t unit = axis_.size == &Sizes::batch ? 1 : kUnit;
    for (int64_t size = 1; fits(2 * size); size *= 2) {
      int64_t low = size;
      int64_t high = 2 * size;
      if (stepBetween(low, high) * workBetween(low, high) <= kMaxStep) continue;
      while (high - low > unit) {
        const int64_t middle = (low + high) / 2;
        (stepBetween(low, middle) > stepBetween(middle, high) ? high : low) = middle;
      }
      check(low, high);
    }
    // The kernels for tiny matrices end below a unit.
    check(tiny::kMaxSide, tiny::kMaxSide + 1);
  }

 private:
  Problem problemAt(int64_t size) const {
    Sizes s = start_;
    s.*axis_.size = size;
    const int64_t k = scalingOf(kind_.scale) == Scaling::none ? s.k + s.skew : roundUp(s.k, 32);
    Problem p = clients::packedProblem(kind_.types, kind_.layout, s.m + s.skew, s.n + s.skew, k, s.batch);
    p.scaleA = p.scaleB = kind_.scale;
    const auto widen = [&](Strides& strides, DataType type, int64_t ld, int64_t columns) {
      strides.ld = std::max(strides.ld, clients::wholeBytesOf(type, ld + s.skew));
      strides.batch = s.batch == 1 ? 0 : strides.ld * columns;
    };
    widen(p.a, p.types.a, s.lda, p.columnsOfA());
    widen(p.b, p.types.b, s.ldb, p.columnsOfB());
    widen(p.d, p.types.output, s.ldd, p.n);
    p.c = p.d;
    return p;
  }

  bool fits(int64_t size) const {
    const Problem p = problemAt(size);
    const double outputBytes = static_cast<double>(p.d.ld * p.n) * bytesOf(p.types.output);
    return p.batch <= INT32_MAX &&
           std::max(inputBytesOf(p), outputBytes) * static_cast<double>(p.batch) <= kMaxBytes;
  }

  const Candidate& choiceAt(int64_t size) {
    const auto [found, isNew] = choices_.try_emplace(size);
    if (isNew) found->second = selector_.rank(problemAt(size), kWorkspace, 1).front();
    return found->second;
  }

  double workBetween(int64_t low, int64_t high) const {
    return axis_.addsWork ? static_cast<double>(high) / static_cast<double>(low) : 1;
  }

  // The factor by which the time rises beyond the added work, or else falls.
  double stepBetween(int64_t low, int64_t high) {
    const double change = choiceAt(high).estimate.microseconds / choiceAt(low).estimate.microseconds;
    return std::max(change / workBetween(low, high), 1 / change);
  }

  const Kernel& kernelAt(int64_t size) { return selector_.catalog().kernelOf(*choiceAt(size).plan.solution); }

  double allowedBetween(int64_t low, int64_t high) {
    if (kernelAt(low).tilesWholeProducts() && !kernelAt(high).tilesWholeProducts()) return kMaxStepFromTiny;
    const bool hasReason = choiceAt(low).plan.repacking || inputBytesOf(problemAt(high)) > 0.99 * 0x1p31;
    return hasReason && kernelAt(high).loadPath == LoadPath::elements ? kMaxStepToGeneral : kMaxStep;
  }

  void check(int64_t low, int64_t high) {
    EXPECT_LE(stepBetween(low, high), allowedBetween(low, high))
        << selector_.device().name << ", along " << axis_.name << ":\n  " << describe(low) << "\n  "
        << describe(high);
  }

  std::string describe(int64_t size) {
    const Problem p = problemAt(size);
    const auto& [plan, estimate] = choiceAt(size);
    return fmt::format("{}x{}x{}, batch {}, ld {} {} {}: {:.1f} us on {}{}", p.m, p.n, p.k, p.batch, p.a.ld,
                       p.b.ld, p.d.ld, estimate.microseconds, plan.solution->name,
                       plan.repacking ? ", from a copy" : "");
  }

  const Selector& selector_;
  Kind kind_;
  Sizes start_;
  Axis axis_;
  std::map<int64_t, Candidate> choices_;
};

TEST(Cliffs, NoSizeMakesALargeStepOnAnyDevice) {
  for (const Target& target : kTargets) {
    if (target.architecture.vendor == Vendor::host) continue;
    Catalog catalog = catalogFrom(kShippedLogic, target.name);
    catalog.kernels.emplace_back().arguments = ArgumentLayout::repack;
    for (const DeviceLogic& logic : catalog.devices) {
      const Selector selector(catalog, Device::of(logic.name, logic.computeUnits, logic), {});
      for (const Kind& kind : kindsOf(catalog)) {
        for (const Sizes& start : kStarts) {
          for (const Axis& axis : kAxes) Sweep(selector, kind, start, axis).run();
        }
      }
    }
  }
}

// The sweep allows a step onto a general kernel only because that kernel fills the device too.
TEST(Cliffs, EveryGeneralKernelSplitsK) {
  for (const Target& target : kTargets) {
    if (target.architecture.vendor == Vendor::host) continue;
    const Catalog catalog = catalogFrom(kShippedLogic, target.name);
    for (const Solution& solution : catalog.solutions) {
      const Kernel& kernel = catalog.kernelOf(solution);
      if (kernel.loadPath != LoadPath::elements || kernel.tilesWholeProducts() ||
          solution.operation != Operation::matmul)
        continue;
      EXPECT_TRUE(std::ranges::any_of(catalog.solutions, [&](const Solution& twin) {
        return twin.streamK && twin.kernel == solution.kernel && twin.types == solution.types &&
               twin.layout == solution.layout;
      })) << solution.name;
    }
  }
}

}  // namespace
}  // namespace gemmlt::test
