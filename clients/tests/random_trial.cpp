#include "clients/tests/random_trial.hpp"

#include <cmath>
#include <utility>

#include "clients/common/operations.hpp"
#include "clients/tests/features.hpp"
#include "kernels/common/transform3d/shape.hpp"
#include "library/select/select.hpp"
#include "library/support/error.hpp"

namespace gemmlt::test {
namespace {

using clients::GroupShape;
using clients::Random;

constexpr size_t kEpiloguesWithoutAux = 10;
constexpr size_t kWorkspaceForGroups = size_t{1} << 16;

bool oneIn(int64_t count, Random& random) { return random.below(count) == 0; }

// From 1 to `most`, with each octave as likely as the next.
int64_t anyUpTo(int64_t most, Random& random) {
  return static_cast<int64_t>(std::pow(static_cast<double>(most + 1), random.uniform()));
}

// Each kernel and width of input is as likely as the next, however many types it serves; narrow weights and
// scaled integer sums count apart. The transform's many kernels count as one.
const Solution& anySolution(Random& random) {
  static const auto kLists = [] {
    std::map<std::tuple<Operation, uint32_t, int, bool>, std::vector<const Solution*>> lists;
    for (const Solution& s : catalog().solutions) {
      const bool quantized = isWeightOnly(s.types) || scalesIntegerSums(s.types);
      lists[{s.operation, s.operation == Operation::transform3d ? 0 : s.kernel, bitsOf(s.types.a), quantized}]
          .push_back(&s);
    }
    return lists;
  }();
  return *pick(std::next(kLists.begin(), random.below(std::ssize(kLists)))->second, random);
}

// Some offers get a grid or a split that the heuristic would not have chosen.
void repartition(Offers& offers, const clients::Descriptors& descriptors, size_t limit, Random random) {
  for (gemmltMatmulHeuristicResult_t& offer : std::span(offers).subspan(1)) {
    if (!oneIn(3, random)) continue;
    const int32_t index = clients::attributeOf(offer.algo, GEMMLT_ALGO_SOLUTION_INDEX);
    const Solution& solution = *catalog().find(SolutionIndex{index});
    const auto grid = static_cast<int32_t>(anyUpTo(effort(300, 9, 9), random) * solution.cluster.volume());
    const auto parts = static_cast<int32_t>(1 + anyUpTo(8, random));
    const std::array<Partition, 3> partitions{{{grid, 1}, {grid, 0}, {0, parts}}};
    const Partition partition = solution.streamK ? pick(partitions, random) : partitions[0];
    try {
      const auto forced = descriptors.forced(handle(), index, partition.grid, partition.splitK);
      if (forced.workspaceSize <= limit) offer = forced;
    } catch (const Error& error) {
      // K may be too short for it.
      if (error.status() != GEMMLT_STATUS_NOT_SUPPORTED) throw;
    }
  }
}

// Whether the problem has a solution in its uniform order even when it is unaligned and cannot be repacked.
bool alwaysKeepsItsOrder(Problem problem) try {
  static const std::vector<Selector> kSelectors = [] {
    std::vector<Selector> selectors;
    for (const DeviceLogic& logic : catalog().devices)
      selectors.emplace_back(catalog(), Device::of(logic.name, logic.computeUnits, logic),
                             SelectionSettings{});
    return selectors;
  }();
  if (problem.m == 0 || problem.n == 0) return true;
  problem.pointerAlignment = 1;
  for (const Selector& selector : kSelectors)
    selector.rank(problem, problem.operation == Operation::grouped ? SIZE_MAX : 0, 1);
  return true;
} catch (const Error&) {
  return false;
}

// Draws round one solution, whose tile tells where the edges are.
class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed) {}

  Trial draw() {
    solution_.operation == Operation::transform3d ? drawTransform() : drawWithinBudget();
    if (solution_.operation == Operation::matmul && oneIn(effort(50, 25, 25), random_)) spread();
    drawPointers();
    drawRun();
    drawUniformity();
    return trial_;
  }

 private:
  void drawWithinBudget() {
    const int64_t scale = oneIn(32, random_) ? effort(16, 4, 2) : 1;
    do {
      drawProblem();
    } while (trial_.flops() > 2.0 * scale * effort(1 << 25, 1 << 22, 1 << 22) ||
             elements() > scale * effort(1 << 19, 1 << 17, 1 << 16));
  }

  int64_t elements() const {
    int64_t sum = 0;
    for (const Part part : {Part::a, Part::b, Part::d}) sum += trial_.storage(part).elements();
    return sum;
  }

  void drawProblem() {
    if (solution_.operation == Operation::convolution) return drawConvolution();
    // A braced list is evaluated in order.
    const std::array sizes =
        catalog().kernelOf(solution_).tilesWholeProducts()
            ? std::array{anyUpTo(tile_.m, random_), anyUpTo(tile_.n, random_), anyUpTo(tile_.k, random_),
                         anyUpTo(effort(3000, 0, 200), random_)}
            : std::array{size(tile_.m), size(tile_.n), size(tile_.k), count()};
    trial_ = packedTrial(Kind::of(solution_), sizes[0], sizes[1], sizes[2], sizes[3]);
    drawScalars();
    trial_.problem.groupsOnDevice = trial_.grouped() && !oneIn(3, random_);
    if (trial_.problem.groupsOnDevice && oneIn(2, random_)) {
      constexpr std::array kStacks{"offsets", "counts", "gathered by offsets", "gathered by counts"};
      trial_ = with(trial_, {pick(kStacks, random_)}, random_);
    }
    const int64_t features = random_.below(8);
    if (features >= 4) {
      trial_ = withAMix(trial_, random_);
    } else if (features >= 2) {
      trial_ = withOneOf(trial_, commonEpilogues(), random_);
    }
    trial_.edit = nullptr;  // A bench line cannot say it.
    trial_.grouped() ? drawGroups() : drawStrides();
  }

  int64_t size(int64_t tile) {
    const int64_t way = random_.below(64);
    if (way == 0) return 0;
    int64_t size = anyUpTo(way < 8 ? 1 << 16 : 8 * tile, random_);
    if (way >= 32) size = anyUpTo(6, random_) * tile;
    if (way >= 40) size += random_.below(3) - 1;
    if (way >= 48) size += random_.below(tile);
    return aligned_ && !oneIn(8, random_) ? roundUp(size, 16) : size;
  }

  int64_t count() {
    if (solution_.operation == Operation::grouped) return anyUpTo(12, random_);
    return oneIn(3, random_) ? anyUpTo(oneIn(8, random_) ? 300 : 6, random_) : 1;
  }

  void drawScalars() {
    const bool real = solution_.types.math != Math::i32 && oneIn(4, random_);
    if (real)
      trial_.data =
          pick(std::array{clients::Initialization::normal, clients::Initialization::uniform}, random_);
    trial_.alpha = pick(real ? std::array{1.0, 1.2, -0.7} : std::array{1.0, 2.0, -1.0}, random_);
    trial_.beta = pick(real ? std::array{0.0, 1.0, 1.3} : std::array{0.0, 1.0, -3.0}, random_);
  }

  // In elements: on 16 bytes, or on any smaller power of two.
  int64_t unit(DataType type) {
    return elementsIn(aligned_ && !oneIn(12, random_) ? kFullAlignment : 1 << random_.below(5), type);
  }

  int64_t beyond(int64_t least, int64_t unit) {
    const int64_t gap = oneIn(2, random_) ? 0 : anyUpTo(40, random_);
    return roundUp(std::max<int64_t>(least + gap, 1), unit);
  }

  Strides stridesOf(Part part) {
    clients::Storage storage = trial_.storage(part);
    const int64_t step = unit(storage.type);
    const int64_t batch = std::exchange(storage.batch, 1);
    const bool strided = !trial_.broadcast[part] && (!trial_.problem.pointerArrays || part == Part::aux);
    if (storage.swizzled) return {storage.strides.ld, strided ? beyond(storage.elements(), step) : 0};
    const int64_t ld = beyond(std::max<int64_t>(storage.rows, bitsOf(storage.type) < 8 ? 4 : 1), step);
    if (!strided) return {ld, 0};
    if (oneIn(6, random_)) return {ld * batch, ld};  // Interleaved, as the heads of attention are.
    const bool overlaps = part != Part::aux && !trial_.writes(part) && oneIn(12, random_);
    return {ld, beyond(overlaps ? ld : ld * storage.columns, step)};
  }

  void drawStrides() {
    Problem& p = trial_.problem;
    p.a = stridesOf(Part::a);
    p.b = stridesOf(Part::b);
    p.d = stridesOf(Part::d);
    p.c = trial_.oneColumnOfC ? Strides{} : trial_.inPlace ? p.d : stridesOf(Part::c);
    if (p.aux) p.auxStrides = stridesOf(Part::aux);
  }

  // One matrix's columns, or its batch, come to span 1 to 5 GiB, round where 32-bit offsets end.
  void spread() {
    constexpr int64_t kMostColumns = 400;  // Each is copied on its own.
    Problem& p = trial_.problem;
    const auto [part, strides] = pick(
        std::initializer_list<std::pair<Part, Strides*>>{
            {Part::a, &p.a}, {Part::b, &p.b}, {Part::c, &p.c}, {Part::d, &p.d}, {Part::aux, &p.auxStrides}},
        random_);
    const clients::Storage storage = trial_.storage(part);
    const int64_t columns = storage.columns * storage.batch;
    if (storage.elements() == 0 || storage.swizzled || strides->ld == 0 || columns > kMostColumns) return;
    const int64_t span = ((int64_t{1} << 30) + random_.below(int64_t{4} << 30)) * 8 / bitsOf(storage.type);
    const int64_t step = unit(storage.type);
    if (strides->batch != 0 && storage.batch > 1 && oneIn(2, random_)) {
      strides->batch = roundUp(span / (storage.batch - 1), step);
    } else {
      strides->ld = roundUp(span / std::max<int64_t>(columns - 1, 1), step);
      if (strides->batch != 0) strides->batch = strides->ld * storage.columns;
    }
    if (trial_.inPlace) p.c = p.d;
  }

  void drawGroups() {
    Problem& p = trial_.problem;
    const bool experts = oneIn(2, random_);  // They differ in n alone.
    const int64_t skew = unit(p.types.a) % (kFullAlignment / bytesOf(p.types.a));
    std::vector<GroupShape> groups = trial_.groups;
    for (GroupShape& group : groups) {
      if (!experts) group.m = size(tile_.m / 2) * (p.gated() ? 2 : 1);
      if (!experts) group.k = roundUp(size(tile_.k), clients::multipleOfK(p));
      group = GroupShape::packed(p.layout, group.m, oneIn(8, random_) ? 0 : size(tile_.n / 2), group.k);
      group.lda = beyond(group.lda, unit(p.types.a));
      group.ldb = beyond(group.ldb, unit(p.types.b));
      group.ldd = beyond(group.m, unit(p.types.output));
      group.ldc = trial_.oneColumnOfC ? 0
                  : trial_.inPlace    ? group.ldd
                                      : beyond(group.m, unit(p.types.output));
      group.skew = skew;
    }
    trial_.setGroups(groups);
    fitScaleStrides(trial_);
  }

  void drawConvolution() {
    ConvolutionGeometry g;
    for (int64_t* extent : {&g.height, &g.width}) *extent = anyUpTo(60, random_);
    for (int64_t* extent : {&g.images, &g.filterHeight, &g.filterWidth}) *extent = anyUpTo(7, random_);
    for (int64_t* step : {&g.strideY, &g.strideX, &g.dilationY, &g.dilationX}) *step = anyUpTo(3, random_);
    for (int64_t* pad : {&g.padTop, &g.padBottom, &g.padLeft, &g.padRight}) *pad = anyUpTo(5, random_) - 1;
    // The filter must fit the padded image.
    g.height = std::max(g.height, (g.filterHeight - 1) * g.dilationY + 1 - g.padTop - g.padBottom);
    g.width = std::max(g.width, (g.filterWidth - 1) * g.dilationX + 1 - g.padLeft - g.padRight);
    g.channels =
        roundUp(anyUpTo(200, random_), aligned_ ? catalog().kernelOf(solution_).limits.channelMultiple : 1);
    g.filters = std::max<int64_t>(size(tile_.m), 1);
    trial_ = {};
    trial_.problem = clients::convolutionProblem(solution_.types, g);
    drawScalars();
    pick(epilogues().first(kEpiloguesWithoutAux), random_).apply(trial_, random_);
    trial_.inPlace = oneIn(4, random_);
  }

  void drawTransform() {
    const int64_t side = 1 + random_.below(transform3d::kMaxSide);
    const int64_t volume = side * side * side;
    const int64_t most = std::clamp<int64_t>(effort(1 << 19, 1 << 16, 1 << 15) / volume, 2, 600);
    trial_.problem = TransformGeometry{side, anyUpTo(most, random_), beyond(volume, unit(DataType::f64)),
                                       beyond(volume, unit(DataType::f64))}
                         .problem();
    if (oneIn(4, random_)) trial_.data = clients::Initialization::normal;
  }

  void drawPointers() {
    const int64_t ofScales = aligned_ && oneIn(2, random_) ? 0 : random_.below(8);
    for (const Part part : clients::kParts) {
      const DataType type = trial_.storage(part).type;
      // Groups have promised an alignment, and their skew varies it.
      const int64_t step =
          trial_.grouped() && part <= Part::b ? elementsIn(kFullAlignment, type) : unit(type);
      trial_.offsets[part] = part > Part::aux ? ofScales : step * random_.below(4);
    }
    trial_.offsets.workspace = oneIn(2, random_) ? 0 : random_.below(256);
  }

  void drawRun() {
    const int64_t most = effort(32 << 20, 4 << 20, 4 << 20);
    const std::array limits{int64_t{0}, 61 * anyUpTo(most / 61, random_), most, most};
    trial_.workspaceLimit = pick(limits, random_) + (trial_.problem.groupsOnDevice ? kWorkspaceForGroups : 0);
    trial_.wholeWorkspace = oneIn(4, random_);
    // On a few compute units, a small problem is planned as a large one is.
    if (oneIn(5, random_)) trial_.problem.computeUnitTarget = static_cast<int32_t>(anyUpTo(24, random_));
    trial_.tight = runtime().simulated();  // The simulator checks every access.
    trial_.seed = random_.next();
    trial_.offers = kAllOffers;
    trial_.revise = [limit = trial_.workspaceLimit, random = random_](Offers& offers,
                                                                      const auto& descriptors) {
      repartition(offers, descriptors, limit, random);
    };
  }

  void drawUniformity() {
    if (solution_.operation > Operation::grouped || !oneIn(5, random_)) return;
    Problem uniform = trial_.problem;
    uniform.uniformity = oneIn(4, random_) ? Uniformity::elements : Uniformity::columns;
    if (alwaysKeepsItsOrder(uniform)) trial_.problem = uniform;
  }

  Random random_;
  const Solution& solution_ = anySolution(random_);
  const Extent3 tile_ = catalog().kernelOf(solution_).tile;
  const bool aligned_ = oneIn(2, random_);  // Nearly everything is then as the tuned kernels want it.
  Trial trial_;
};

}  // namespace

Trial randomTrial(uint64_t seed) { return Generator(seed).draw(); }

}  // namespace gemmlt::test
