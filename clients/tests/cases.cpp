#include "clients/tests/cases.hpp"

#include <numeric>

#include "library/catalog/index.hpp"

namespace gemmlt::test {
namespace {

using clients::GroupShape;

constexpr std::array kMatrices{std::pair(Part::a, &Problem::a), std::pair(Part::b, &Problem::b),
                               std::pair(Part::c, &Problem::c), std::pair(Part::d, &Problem::d)};
constexpr std::array kGroupLds{&GroupShape::lda, &GroupShape::ldb, &GroupShape::ldc, &GroupShape::ldd};

int64_t oddMultipleAbove(int64_t value, int64_t unit) { return ((value / unit + 1) | 1) * unit; }

KernelLimits limitsOf(const Trial& trial) {
  return trial.solution != nullptr ? catalog().kernelOf(*trial.solution).limits : KernelLimits{};
}

// In elements.
int64_t unitOf(const Trial& trial, Part part, DataType type) {
  if (trial.alignment == Alignment::full) return elementsIn(kFullAlignment, type);
  if (part > Part::b || trial.alignment != Alignment::least) return elementsIn(1, type);
  const KernelLimits limits = limitsOf(trial);
  if (!trial.grouped()) return elementsIn(limits.alignment, type);
  // Groups have one alignment, which also stands for the multiples of their sizes.
  const int bytes = std::max(limits.alignment, limits.depthMultiple * bitsOf(trial.problem.types.a) / 8);
  return std::lcm(elementsIn(bytes, type), limits.rowMultiple);
}

int64_t multipleOfM(const Trial& trial) {
  if (trial.problem.outScale != Scale::none) return OutScales::kRowsOfA;
  return trial.problem.gated() ? std::max(2, limitsOf(trial).gateMultiple) : 1;
}

void roundStoredRows(Layout layout, int64_t& m, int64_t& n, int64_t& k, int64_t multiple) {
  for (int64_t* rows : {layout.a == Transpose::yes ? &k : &m, layout.b == Transpose::yes ? &n : &k})
    *rows = roundUp(*rows, multiple);
}

void padGroups(Trial& trial) {
  const Problem& problem = trial.problem;
  const int64_t unit =
      std::lcm(unitOf(trial, Part::a, problem.types.a), unitOf(trial, Part::b, problem.types.b));
  std::vector<GroupShape> groups = trial.groups;
  for (size_t i = 0; i < groups.size(); ++i) {
    GroupShape& group = groups[i];
    roundStoredRows(problem.layout, group.m, group.n, group.k, unit);
    group.k = roundUp(group.k, clients::multipleOfK(problem));
    group = GroupShape::packed(problem.layout, roundUp(group.m, multipleOfM(trial)), group.n, group.k);
    if (problem.gated()) group.ldc = group.ldd = std::max<int64_t>(group.m / 2, 1);
    if (trial.alignment == Alignment::packed) continue;
    // Each group has its own alignment of D, so some of the least aligned have all of it.
    const int64_t outputUnit = i % 3 == 1 ? kFullAlignment : unitOf(trial, Part::d, problem.types.output);
    group.lda = oddMultipleAbove(group.lda, unit);
    group.ldb = oddMultipleAbove(group.ldb, unit);
    group.ldd = oddMultipleAbove(problem.gated() ? group.m / 2 : group.m, outputUnit);
    group.ldc = trial.oneColumnOfC ? 0 : trial.inPlace ? group.ldd : group.ldd + 2 * outputUnit;
    group.skew = i % 3 == 1 || trial.alignment == Alignment::full ? 0 : unit;
  }
  trial.setGroups(groups);
}

void padMatrices(Trial& trial) {
  Problem& problem = trial.problem;
  const auto pad = [&](Part part, Strides& strides) {
    clients::Storage storage = trial.storage(part);
    const int64_t unit = unitOf(trial, part, storage.type);
    // Those of C and the aux matrix are unlike D's, so that confusing them shows.
    const int64_t extra = part == Part::c ? 2 : part == Part::aux ? 4 : 0;
    if (!storage.swizzled) strides.ld = oddMultipleAbove(storage.rows + extra * unit, unit);
    storage.batch = 1;
    strides.batch =
        oddMultipleAbove(storage.swizzled ? storage.elements() : strides.ld * storage.columns, unit);
    trial.offsets[part] = unit;
  };
  problem.m = roundUp(problem.m, multipleOfM(trial));
  problem.k = roundUp(problem.k, clients::multipleOfK(problem));
  clients::pack(problem);
  if (trial.alignment != Alignment::packed) {
    for (const auto& [part, strides] : kMatrices) pad(part, problem.*strides);
    if (problem.aux) pad(Part::aux, problem.auxStrides);
  }
  for (const auto& [part, strides] : kMatrices) {
    if (trial.broadcast[part]) (problem.*strides).batch = 0;
  }
  if (trial.oneColumnOfC) problem.c = {0, 0};
  if (trial.inPlace) problem.c = problem.d;
}

Trial packedTrialWith(Scales ofWeights, WeightOrder order, const Kind& kind, int64_t m, int64_t n, int64_t k,
                      int64_t batch) {
  if (kind.scaling == Scaling::mx) k = roundUp(k, 32);
  Trial trial;
  Problem& problem = trial.problem;
  problem = clients::packedProblem(kind.types, kind.layout, m, n, k, batch);
  trial.alpha = 2;
  trial.beta = -3;
  // The sizes pick the layouts of the scales, so that any few trials have them all.
  clients::Random random(m + 1000 * n + 1'000'000 * k);
  if (widensWeights(kind.types)) {
    random = clients::Random(random.next() + checksumOf(nameOf(kind.types)));
    drawFormatOfWeights(problem, ofWeights, random);
    problem.shuffledA =
        bitsOf(kind.types.a) == 4 &&
        (order == WeightOrder::either ? random.below(2) == 0 : order == WeightOrder::shuffled);
    k = problem.k = roundUp(k, clients::multipleOfK(problem));
    clients::pack(problem);
  } else if (kind.scaling != Scaling::none) {
    const auto modes = kind.scaling == Scaling::mx ? std::array{Scale::mx, Scale::mxSwizzled}
                                                   : std::array{Scale::vector128, Scale::block128};
    problem.scaleA = pick(modes, random);
    problem.scaleB = pick(modes, random);
  }
  if (kind.operation == Operation::grouped)
    trial.setGroups(std::vector(batch, GroupShape::packed(kind.layout, m, n, k)));
  return trial;
}

}  // namespace

std::vector<Scale> blockScalesAmong(Scales scales) {
  std::vector<Scale> kinds;
  for (const ScaleFormat& format : kScaleFormats) {
    if (format.depth != 0 && scales.has(format.scale)) kinds.push_back(format.scale);
  }
  return kinds;
}

void drawFormatOfWeights(Problem& problem, Scales scales, clients::Random& random) {
  if (!widensWeights(problem.types) || bitsOf(problem.types.a) != 4) return;
  const std::vector<Scale> kinds = blockScalesAmong(scales);
  const bool plain = scales.has(Scale::none) && (kinds.empty() || random.below(4) == 0);
  problem.scaleA = plain ? Scale::none : pick(kinds, random);
  problem.unsignedA = problem.types.a == DataType::i4 && random.below(2) == 0;
}

bool mayShuffle(const TypeSet& types) {
  return widensWeights(types) && bitsOf(types.a) == 4 && catalog().readsShuffled();
}

int64_t elementsIn(int64_t bytes, DataType type) { return 8 * bytes / std::gcd(8 * bytes, bitsOf(type)); }

Trial packedTrial(const Kind& kind, int64_t m, int64_t n, int64_t k, int64_t batch, WeightOrder order) {
  if (order == WeightOrder::either && !mayShuffle(kind.types)) order = WeightOrder::plain;
  return packedTrialWith(scalesOfWeights(kind.types), order, kind, m, n, k, batch);
}

Trial padded(Trial trial, Alignment alignment) {
  trial.alignment = alignment;
  trial.offsets = {};
  if (alignment > Alignment::full) {
    trial.offsets.workspace = 1;
    for (const Part part : clients::kParts) trial.offsets[part] = part > Part::d ? 1 : 0;
  }
  trial.grouped() ? padGroups(trial) : padMatrices(trial);
  fitScaleStrides(trial);
  return trial;
}

void fitScaleStrides(Trial& trial) {
  Problem& p = trial.problem;
  GroupShape most{p.m, trial.stacked() ? trial.tokens() : p.n, p.k};
  for (const GroupShape& group : trial.groups) {
    // A log rounds the sizes of a typical group up.
    for (const auto size : {&GroupShape::m, &GroupShape::n, &GroupShape::k})
      most.*size = std::max({most.*size, group.*size, int64_t{kFullAlignment}});
  }
  const auto stridesOf = [&](Part part, Scale scale, int64_t lines) -> ScaleStrides {
    const std::optional<bool> alongK = trial.scalesAlongK[part];
    if (!alongK) return {};
    const int64_t run = *alongK ? ceilDiv(most.k, 128) : ceilDiv(lines, scale == Scale::block128 ? 128 : 1);
    const auto ld =
        static_cast<int32_t>(std::max<int64_t>(run, 1) + (trial.alignment == Alignment::packed ? 0 : 3));
    return *alongK ? ScaleStrides{ld, 1} : ScaleStrides{1, ld};
  };
  p.scaleStridesA = stridesOf(Part::scaleA, p.scaleA, most.m);
  p.scaleStridesB = stridesOf(Part::scaleB, p.scaleB, p.gathers ? trial.picks.source : most.n);
}

Trial withOutScales(Trial trial) {
  Problem& problem = trial.problem;
  problem.activation = Activation::swiglu;
  problem.outScale = Scale::vector128;
  trial.beta = 0;
  if (trial.grouped()) {
    problem.groupsOnDevice = true;
    problem.stacking = Stacking::offsets;
    problem.scaleB = Scale::vector128;
    // The others take their m and k from the first.
    std::ranges::rotate(trial.groups, std::ranges::max_element(trial.groups, {}, &GroupShape::k));
  }
  return padded(trial, trial.alignment);
}

Trial withGroups(Trial trial, std::vector<GroupShape> groups) {
  trial.groups = std::move(groups);
  return padded(trial, trial.alignment);
}

Trial trialFor(const Solution& solution, int64_t m, int64_t n, int64_t k, int64_t batch, Alignment alignment,
               WeightOrder order) {
  const KernelLimits& limits = catalog().kernelOf(solution).limits;
  m = std::min(m, limits.maxSize);
  n = std::min(n, limits.maxSize);
  // Whole steps leave the tail of K as it was asked for.
  const int64_t step = catalog().kernelOf(solution).tile.k;
  if (limits.minK > greater(k, step)) k += roundUp(limits.minK - k, step);
  k = roundUp(std::clamp(k, limits.minK, limits.maxSize), limits.depthMultiple);
  if (alignment != Alignment::element) roundStoredRows(solution.layout, m, n, k, limits.rowMultiple);
  if (order == WeightOrder::either && !limits.readsShuffled) order = WeightOrder::plain;
  Trial trial = packedTrialWith(solution.scalesOfA, order, Kind::of(solution), m, n, k, batch);
  trial.solution = &solution;
  // A kernel may be specialised for one pairing of scales.
  if (!solution.scalesOfA.has(trial.problem.scaleA)) trial.problem.scaleA = solution.scalesOfA.first();
  if (!solution.scalesOfB.has(trial.problem.scaleB)) trial.problem.scaleB = solution.scalesOfB.first();
  if (trial.grouped()) {
    trial.groups.insert(trial.groups.begin(), {{m / 3 + 1, n / 5 + 1, k / 2 + 1}, {m, 0, k}});
    trial.groups.push_back({m / 4 + 1, n / 4 + 2, 0});
    trial.problem.groupsOnDevice = (m + n + k) / 16 % 2 == 1;
  }
  if (solution.outScale != Scale::none) trial = withOutScales(trial);
  return padded(trial, alignment);
}

std::vector<Trial> spreadPast4GiB(const Trial& trial) {
  constexpr int64_t kReach = (int64_t{4} << 30) + (int64_t{1} << 28);
  const clients::MatmulCase first = trial.matmuls().front();
  std::vector<Trial> trials;
  for (const auto& [part, strides] : kMatrices) {
    const KernelLimits allowed = part <= Part::b ? limitsOf(trial) : KernelLimits{};
    const clients::Storage storage = first.storage(part);
    const auto elements = [&](int64_t bytes) {
      const int64_t unit = elementsIn(kFullAlignment, storage.type);
      return bytes * 8 / bitsOf(storage.type) / unit * unit;
    };
    const int64_t ld =
        elements(std::min(kReach / std::max<int64_t>(storage.columns - 1, 1), allowed.maxLdBytes));
    Trial& wide = trials.emplace_back(trial);
    if (trial.grouped()) {
      wide.groups.front().*kGroupLds.at(static_cast<size_t>(part)) = ld;
      continue;
    }
    wide.problem.batch = 1;
    wide.problem.*strides = {ld, 0};
    Problem& deep = trials.emplace_back(trial).problem;
    deep.batch = 2;
    (deep.*strides).batch = elements(std::min(kReach, allowed.maxStrideBytes));
  }
  return trials;
}

}  // namespace gemmlt::test
