#include "clients/common/case.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <tuple>

#include "clients/common/weight_scales.hpp"

namespace gemmlt::clients {
namespace {

constexpr int64_t kGroupAlignment = 16;  // Elements.
constexpr std::array kPartsOfAGroup{Part::a,    Part::b,      Part::c,      Part::d,
                                    Part::bias, Part::scaleA, Part::scaleB, Part::outScale};
constexpr std::array kSizesOfAGroup{&GroupShape::m,   &GroupShape::n,   &GroupShape::k,  &GroupShape::lda,
                                    &GroupShape::ldb, &GroupShape::ldc, &GroupShape::ldd};
constexpr std::array kMatrices{Part::a, Part::b, Part::c, Part::d};

Storage scalesOf(const Problem& problem, Scale scale, ScaleStrides given, const StoredOperand& operand) {
  const int64_t lines = operand.alongK ? operand.columns : operand.rows;
  const int64_t batch = operand.strides.batch == 0 && !problem.pointerArrays ? 1 : problem.batch;
  if (const WeightScales* ofWeights = WeightScales::of(scale))
    return ofWeights->storage(lines, problem.k, batch);
  const auto packed = [&](DataType type, int64_t rows, int64_t columns) {
    return Storage{type, rows, columns, batch, {rows, rows * columns}};
  };
  const int64_t per128 = ceilDiv(problem.k, 128);
  const int64_t per32 = ceilDiv(problem.k, 32);
  if (given && scalingOf(scale) == Scaling::f32Per128) {
    // A column for each matrix. The reference finds a scale in it by the strides alone.
    const int64_t count = scale == Scale::block128 ? ceilDiv(lines, 128) : lines;
    const int64_t used = count * per128 == 0 ? 0 : (count - 1) * given.line + (per128 - 1) * given.block + 1;
    return {DataType::f32, used, 1, batch, {used, std::max(count * given.line, per128 * given.block)}};
  }
  switch (scale) {
    case Scale::none: return {};
    case Scale::scalar: return {DataType::f32, 1};
    case Scale::vector: return {DataType::f32, lines};
    case Scale::vector128: return packed(DataType::f32, lines, per128);
    case Scale::block128: return packed(DataType::f32, roundUp(per128, 4), ceilDiv(lines, 128));
    case Scale::mx:
      return operand.alongK ? packed(DataType::ue8m0, per32, lines) : packed(DataType::ue8m0, lines, per32);
    default: return packed(DataType::ue8m0, roundUp(per32, 8), roundUp(lines, 32));  // Swizzled MX.
  }
}

int64_t biasLengthOf(const Problem& p) {
  if (p.bias == Bias::none) return 0;
  if (p.bias == Bias::gradientOfA) return p.m;
  return p.bias == Bias::gradientOfB || p.transposed ? p.n : p.m;
}

// A column is the channels of a pixel.
Storage storageOfImages(const Problem& p) {
  const auto& [images, channels, y, x] = p.convolution;
  return {p.types.b, channels, int64_t{images} * y.input * x.input, 1, p.b};
}

// A column runs along the last index.
Storage storageOfTransform(const Problem& p, Part part) {
  if (part == Part::b) return {DataType::f64, p.k, p.k, 1, p.b};
  if (part != Part::a && part != Part::d) return {DataType::f64};
  return {DataType::f64, p.k, p.k * p.k, p.batch, part == Part::a ? p.a : p.d};
}

Storage plainStorage(const Problem& p, Part part) {
  if (p.operation == Operation::transform3d) return storageOfTransform(p, part);
  if (p.operation == Operation::convolution && part == Part::b) return storageOfImages(p);
  const auto matrices = [&](DataType type, int64_t rows, int64_t columns, Strides strides, bool swizzled) {
    if (p.pointerArrays && strides.batch == 0) {
      strides.batch = roundUp(Storage{type, rows, columns, 1, strides, 0, swizzled}.elements(), 64);
    }
    return Storage{type, rows, columns, p.batch, strides, 0, swizzled};
  };
  const auto one = [](bool present, DataType type = DataType::f32) { return Storage{type, present ? 1 : 0}; };
  const DataType accumulator = accumulatorOf(p.types.math);
  const auto scalars = [&](bool perBatch) {
    return perBatch ? Storage{accumulator, p.batch} : one(p.scalars == Scalars::device, accumulator);
  };
  switch (part) {
    case Part::a: {
      Storage a = matrices(p.types.a, p.rowsOfA(), p.columnsOfA(), p.a, p.swizzledA);
      a.shuffled = p.shuffledA;
      return a;
    }
    case Part::b: return matrices(p.types.b, p.rowsOfB(), p.columnsOfB(), p.b, p.swizzledB);
    case Part::c: return matrices(p.typeOfC(), p.rowsOfD(), p.n, p.c, false);
    case Part::d: return matrices(p.types.output, p.rowsOfD(), p.n, p.d, false);
    case Part::bias: return {p.biasType, biasLengthOf(p)};
    case Part::aux: return {p.auxType, p.aux ? p.m : 0, p.n, p.batch, p.auxStrides};
    case Part::alpha:
      if (p.scalars == Scalars::alphaVector) return {accumulator, p.transposed ? p.n : p.m};
      return scalars(p.alphaPerBatch);
    case Part::beta: return scalars(p.betaPerBatch);
    case Part::scaleA: return scalesOf(p, p.scaleA, p.scaleStridesA, p.storedA());
    case Part::scaleB: return scalesOf(p, p.scaleB, p.scaleStridesB, p.storedB());
    case Part::scaleC: return one(p.scaleC);
    case Part::scaleD: return p.scaleDPerGroup ? Storage{DataType::f32, p.batch} : one(p.scaleD);
    case Part::scaleAux: return one(p.scaleAux);
    case Part::amax: return one(p.amax);
    case Part::outScale: {
      const int64_t blocks = p.outScale == Scale::none ? 0 : p.rowsOfD() / 128;
      return {DataType::f32, p.n, blocks, p.batch, {p.n, p.n * blocks}};
    }
    case Part::status: return one(p.groupsOnDevice, DataType::i32);
    case Part::table: break;
  }
  if (p.groupsOnDevice) return {DataType::f64, p.batch * std::ssize(kSizesOfAGroup) * 2};
  return {DataType::f64, p.pointerArrays ? p.batch * std::ssize(kMatrices) : 0};
}

// Where a group's elements start behind others. Below 8 bits the skew counts whole bytes' worth.
int64_t startAfter(int64_t end, DataType type, int64_t skew) {
  return roundUp(end, bitsOf(type) < 8 ? 4 * kGroupAlignment : kGroupAlignment) +
         skew * wholeBytesOf(type, 1);
}

bool goesWithTokens(const Problem& p, Part part) {
  return part != Part::a && part != Part::scaleA && (part != Part::bias || p.transposed);
}

// All groups share it, and it has the input's tokens.
bool isGathered(const Problem& p, Part part) {
  return p.gathers && (part == Part::b || part == Part::scaleB);
}

// The elements from one token's part of a tensor to the next one's.
int64_t stepOfToken(const Problem& p, Part part) {
  if (isGathered(p, part)) return 0;
  if (part == Part::b) return p.layout.b == Transpose::no ? p.b.ld : 1;
  if (part == Part::c || part == Part::d) return (part == Part::c ? p.c : p.d).ld;
  if (part == Part::bias || part == Part::outScale) return 1;
  if (p.scaleB == Scale::mx) return p.k / 32;
  return p.scaleStridesB ? p.scaleStridesB.line : p.scaleB == Scale::scalar ? 0 : 1;
}

int64_t indicesOf(const MatmulCase& stack) {
  if (!stack.problem.gathers) return 0;
  return stack.tokens() * (stack.problem.stacking == Stacking::counts ? stack.problem.batch : 1);
}

std::vector<int64_t> tableOfStack(const MatmulCase& stack) {
  std::vector<int32_t> words;
  int64_t end = 0;
  for (const GroupShape& group : stack.groups) {
    end = group.n + (stack.problem.stacking == Stacking::offsets ? end : 0);
    words.push_back(static_cast<int32_t>(end));
  }
  for (int64_t column = 0, count = indicesOf(stack); column < count; ++column)
    words.push_back(stack.picks.at(column));
  std::vector<int64_t> table(ceilDiv(words.size(), 2));
  std::memcpy(table.data(), words.data(), words.size() * sizeof(int32_t));
  return table;
}

// Gives the groups what the library would make of them anyway, and what a stack shares.
void regularise(MatmulCase& matmul) {
  const Problem& p = matmul.problem;
  const int64_t tokens = matmul.stacked() ? matmul.tokens() : 0;
  for (GroupShape& group : matmul.groups) {
    if (matmul.stacked()) {
      const int64_t n = group.n;
      group = matmul.groups.front();
      group.n = n;
      if (p.layout.b == Transpose::yes && group.ldb < tokens) group.ldb = roundUp(tokens, kGroupAlignment);
    }
    group.lda = wholeBytesOf(p.types.a, p.swizzledA ? std::max<int64_t>(group.k, 1) : group.lda);
    group.ldb = wholeBytesOf(p.types.b, p.swizzledB ? std::max<int64_t>(group.k, 1) : group.ldb);
  }
}

}  // namespace

std::string_view nameOf(Part part) {
  constexpr std::array<std::string_view, kParts.size()> kNames{
      "A",      "B",      "C",      "D",        "bias", "aux",      "alpha",  "beta", "scaleA",
      "scaleB", "scaleC", "scaleD", "scaleAux", "amax", "outScale", "status", "table"};
  return kNames.at(static_cast<size_t>(part));
}

int64_t Storage::elements() const {
  if (rows == 0 || columns == 0 || batch == 0) return 0;
  if (swizzled) return offset(0, 0, batch - 1) + roundUp(rows, 4 * run()) * roundUp(columns, 16);
  return offset(rows - 1, columns - 1, batch - 1) + 1 + tail;
}

GroupShape GroupShape::packed(Layout layout, int64_t m, int64_t n, int64_t k) {
  const Problem p = packedProblem({}, layout, m, n, k);
  return {m, n, k, p.a.ld, p.b.ld, p.c.ld, p.d.ld};
}

bool GroupShape::legal(const Problem& problem) const {
  const Layout layout = problem.layout;
  const int64_t rows = problem.gated() ? m / 2 : m;
  return std::min({m, n, k}) >= 0 && lda >= (layout.a == Transpose::yes ? k : m) &&
         ldb >= (layout.b == Transpose::yes ? n : k) && (ldc >= rows || ldc == 0) && ldd >= rows &&
         (!problem.gated() || m % 2 == 0 || n == 0) &&
         (!problem.shuffledA || k % kShuffledRun == 0 || n == 0);
}

int32_t TokenPicks::at(int64_t column) const {
  Random random(first + column);
  if (source == 0 || random.below(16) == 0) return static_cast<int32_t>(random.below(2) == 0 ? source : -1);
  return static_cast<int32_t>(random.below(source));
}

std::optional<int64_t> TokenPicks::tokenAt(int64_t column) const {
  const int64_t token = at(column);
  return token >= 0 && token < source ? std::optional(token) : std::nullopt;
}

void MatmulCase::setGroups(std::vector<GroupShape> shapes) {
  groups = std::move(shapes);
  regularise(*this);
  problem.operation = Operation::grouped;
  problem.batch = std::ssize(groups);
  const auto mean = [&](int64_t GroupShape::* size, int64_t unit = kGroupAlignment) {
    // The mean is to be as aligned as the groups are.
    int64_t sum = 0;
    for (const GroupShape& group : groups) {
      sum += std::max<int64_t>(group.*size, 0);
      unit = std::gcd(unit, group.*size);
    }
    return roundUp(ceilDiv(sum, std::max<int64_t>(problem.batch, 1)), unit);
  };
  problem.m = mean(&GroupShape::m, problem.gated() ? Gate::kMaxTileRows : kGroupAlignment);
  problem.n = mean(&GroupShape::n);
  problem.k = roundUp(mean(&GroupShape::k), multipleOfK(problem));
  pack(problem);
  // What all groups share is also typical of them.
  if (!groups.empty() && groups[0].legal(problem) &&
      (stacked() || std::ranges::count(groups, groups[0]) == problem.batch)) {
    std::tie(problem.a.ld, problem.b.ld, problem.c.ld, problem.d.ld) =
        std::tie(groups[0].lda, groups[0].ldb, groups[0].ldc, groups[0].ldd);
  }
  // A stack's skew is in its strides, even where only the first group has tokens.
  int64_t alignment =
      std::gcd(kFullAlignment, stacked() ? groups.front().skew * bytesOf(problem.types.a) : 0);
  for (const MatmulCase& group : matmuls()) {
    for (const Storage& storage : {group.a(), group.b()}) {
      if (storage.elements() == 0) continue;
      const int64_t bits = (storage.first | storage.rows | storage.strides.ld) % 64 * bitsOf(storage.type);
      alignment = std::gcd(alignment, bits % 8 != 0 ? 1 : bits / 8);
    }
  }
  problem.pointerAlignment = alignment;
}

int64_t MatmulCase::tokens() const {
  int64_t count = 0;
  for (const GroupShape& group : groups)
    count = problem.stacking == Stacking::offsets ? count + group.n : std::max(count, group.n);
  return count + spareTokens;
}

Storage MatmulCase::tensor(Part part) const {
  Problem p = problem;
  p.operation = Operation::matmul;
  p.batch = 1;
  p.n = isGathered(p, part) ? picks.source : tokens();
  Storage whole = plainStorage(p, part);
  const bool single = (goesWithTokens(p, part) && p.stacking == Stacking::offsets) || isGathered(p, part) ||
                      (part == Part::scaleB && p.scaleB == Scale::scalar);
  if (single) {
    whole.strides.batch = 0;
  } else if (part <= Part::d) {
    const int64_t span = std::max(whole.elements(), whole.swizzled ? 0 : whole.strides.ld * whole.columns);
    whole.strides.batch = startAfter(span, whole.type, groups.front().skew);
  } else if (part == Part::bias ||
             (part != Part::outScale && blockDepthOf(part == Part::scaleA ? p.scaleA : p.scaleB) == 0)) {
    whole.strides.batch = whole.rows;
  }
  whole.batch = single ? 1 : problem.batch;
  return whole;
}

std::vector<MatmulCase> MatmulCase::matmuls() const {
  if (!grouped()) return {*this};
  MatmulCase plain = *this;
  plain.groups.clear();
  Problem& p = plain.problem;
  p.operation = Operation::matmul;
  p.batch = 1;
  p.groupsOnDevice = false;
  p.stacking = Stacking::none;
  const int64_t slot = stacked() ? tokens() : 0;
  if (stacked() && p.scaleB == Scale::vector128 && !p.scaleStridesB)
    p.scaleStridesB = {1, static_cast<int32_t>(std::max<int64_t>(p.gathers ? picks.source : slot, 1))};
  plain.tokensOfStack = slot;
  Parts<int64_t> steps;
  for (const Part part : kPartsOfAGroup) steps[part] = stacked() ? tensor(part).strides.batch : 0;
  std::vector<MatmulCase> all;
  Parts<int64_t> ends;
  for (const GroupShape& given : groups) {
    const GroupShape group = given.legal(p) ? given : GroupShape{};
    std::tie(p.m, p.n, p.k) = std::tie(group.m, group.n, group.k);
    std::tie(p.a.ld, p.b.ld, p.c.ld, p.d.ld) = std::tie(group.lda, group.ldb, group.ldc, group.ldd);
    const int64_t index = std::ssize(all);
    for (const Part part : kPartsOfAGroup) {
      int64_t& first = plain.firsts[part];
      if (!stacked()) {
        first = startAfter(ends[part], plain.storage(part).type, group.skew);
        ends[part] = std::max(ends[part], plain.storage(part).elements());
      } else if (problem.stacking == Stacking::offsets && goesWithTokens(p, part)) {
        first = plain.picks.first * stepOfToken(p, part);
      } else {
        first = index * steps[part];
      }
    }
    plain.firsts.alpha = p.alphaPerBatch ? index : 0;
    plain.firsts.beta = p.betaPerBatch ? index : 0;
    plain.firsts.scaleD = p.scaleDPerGroup ? index : 0;
    all.push_back(plain);
    plain.picks.first += problem.stacking == Stacking::offsets ? group.n : slot;
  }
  return all;
}

bool MatmulCase::has(Part part) const {
  const Parts<bool> evenIfEmpty{true,
                                true,
                                true,
                                true,
                                problem.bias != Bias::none,
                                problem.aux,
                                problem.scalars != Scalars::host,
                                false,
                                problem.scaleA != Scale::none,
                                problem.scaleB != Scale::none};
  if (part == Part::outScale) return problem.outScale != Scale::none;
  return evenIfEmpty[part] || plainStorage(problem, part).elements() != 0;
}

Storage MatmulCase::storage(Part part) const {
  Problem stored = problem;
  if (isGathered(problem, part)) stored.n = picks.source;
  Storage found = plainStorage(stored, part);
  found.first = firsts[part];
  if (part == Part::outScale && tokensOfStack != 0) found.strides.ld = tokensOfStack;
  if (part == Part::table && stacked()) found.rows = ceilDiv(problem.batch + indicesOf(*this), 2);
  if (!grouped() || std::ranges::count(kPartsOfAGroup, part) == 0) return found;
  if (stacked()) return {found.type, tensor(part).elements()};
  Storage span{found.type};
  for (const MatmulCase& group : matmuls()) span.rows = std::max(span.rows, group.storage(part).elements());
  return span;
}

bool MatmulCase::writes(Part part) const {
  if (part == Part::bias) return problem.sumsBiasGradient();
  if (part == Part::aux) return problem.activation != Activation::geluGradient;
  return part == Part::d || part == Part::amax || part == Part::outScale || part == Part::status;
}

Filling MatmulCase::fillingOf(Part part, Initialization kind) const {
  const DataType type = plainStorage(problem, part).type;
  if (part < Part::alpha) return {type, kind};
  const double factor = part == Part::alpha ? alpha : part == Part::beta ? beta : 1;
  const bool varies = part == Part::alpha ? problem.alphaPerBatch : problem.betaPerBatch;
  if (part <= Part::beta && problem.scalars == Scalars::device && !varies)
    return {type, Initialization::ones, factor};
  const bool exact = kind == Initialization::integers || type == DataType::i32;
  if (exact) return {type, Initialization::powersOfTwo, factor};
  // As in a checkpoint, the scales of integers bring them down to about 1.
  const DataType scaled = part == Part::scaleA ? problem.types.a : problem.types.b;
  if ((part == Part::scaleA || part == Part::scaleB) && isInteger(scaled))
    return {type, Initialization::nearOne, scaled == DataType::i4 ? 0x1p-2 : 0x1p-5};
  return {type, Initialization::nearOne, factor};
}

Scalar MatmulCase::scalar(double value) const {
  if (problem.types.math == Math::f64) return Scalar::of(value);
  if (problem.types.math == Math::i32) return Scalar::of(static_cast<int32_t>(value));
  return Scalar::of(static_cast<float>(value));
}

double MatmulCase::flops() const {
  if (problem.operation == Operation::transform3d)
    return 6.0 * problem.k * problem.k * problem.k * problem.k * problem.batch;
  if (!grouped()) return 2.0 * problem.m * problem.n * problem.k * problem.batch;
  double sum = 0;
  for (const GroupShape& group : groups) sum += 2.0 * group.m * group.n * group.k;
  return sum;
}

Part callers(const Problem& problem, Part part) {
  if (!problem.transposed) return part;
  if (part == Part::a || part == Part::b) return part == Part::a ? Part::b : Part::a;
  if (part == Part::scaleA || part == Part::scaleB) return part == Part::scaleA ? Part::scaleB : Part::scaleA;
  return part;
}

std::string_view offsetOptionOf(const Problem& problem, Part part) {
  constexpr std::array kOptions{"offset_a", "offset_b", "offset_c", "offset_d", "offset_bias", "offset_e"};
  return part > Part::aux ? "offset_scales" : kOptions.at(static_cast<size_t>(callers(problem, part)));
}

std::vector<int64_t> tableOf(const MatmulCase& matmul, const MatmulMemory& memory) {
  if (matmul.stacked()) return tableOfStack(matmul);
  std::vector<int64_t> table;
  const auto point = [&](Part part, const Storage& storage, int64_t matrix) {
    const size_t offset = bytesFor(storage.type, storage.offset(0, 0, matrix));
    table.push_back(memory[part] == nullptr ? 0 : reinterpret_cast<int64_t>(memory[part] + offset));
  };
  if (matmul.grouped()) {
    for (const auto size : kSizesOfAGroup) {
      for (const GroupShape& group : matmul.groups) table.push_back(group.*size);
    }
    const std::vector<MatmulCase> groups = matmul.matmuls();
    for (const Part part : kPartsOfAGroup) {
      if (part == Part::outScale) continue;  // Only a stack has them.
      for (const MatmulCase& group : groups) point(part, group.storage(part), 0);
    }
  } else if (matmul.problem.pointerArrays) {
    for (const Part part : kMatrices) {
      const Storage storage = matmul.storage(part);
      for (int64_t matrix = 0; matrix < storage.batch; ++matrix) point(part, storage, matrix);
    }
  }
  return table;
}

Problem packedProblem(TypeSet types, Layout layout, int64_t m, int64_t n, int64_t k, int64_t batch) {
  Problem problem;
  problem.m = m;
  problem.n = n;
  problem.k = k;
  problem.batch = batch;
  problem.layout = layout;
  problem.types = types;
  problem.biasType = types.output;
  if (bytesOf(types.output) == 1) problem.biasType = types.math == Math::i32 ? DataType::i32 : DataType::f16;
  pack(problem);
  return problem;
}

void pack(Problem& p) {
  const auto packed = [](DataType type, int64_t rows, int64_t columns, bool swizzled = false) {
    const int64_t stored = wholeBytesOf(type, rows);
    return Strides{std::max(stored, wholeBytesOf(type, 1)),
                   Storage{type, stored, columns, 1, {stored, 0}, 0, swizzled}.elements()};
  };
  p.a = packed(p.types.a, p.rowsOfA(), p.columnsOfA(), p.swizzledA);
  p.b = packed(p.types.b, p.rowsOfB(), p.columnsOfB(), p.swizzledB);
  p.c = p.d = packed(p.types.output, p.rowsOfD(), p.n);
  if (p.aux) p.auxStrides = p.d;
}

}  // namespace gemmlt::clients
