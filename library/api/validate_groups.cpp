#include "library/api/validate_groups.hpp"

#include <bit>
#include <numeric>

#include "kernels/common/shuffle.hpp"
#include "library/api/enum_names.hpp"
#include "library/api/group_regions.hpp"
#include "library/api/guard.hpp"
#include "library/catalog/kernel.hpp"
#include "library/problem/transposed.hpp"

namespace gemmlt {
namespace {

void checkFeatures(const MatmulDesc& desc, const Problem& p) {
  const auto refuse = [](bool used, std::string_view feature) {
    if (used) fail(kUnsupported, "a grouped matmul does not support {}", feature);
  };
  if (!isForLayers(p.types)) {
    fail(kUnsupported,
         "the types are {}, but a grouped matmul takes inputs of at most 16 bits, of which the weights are "
         "no wider than the tokens, and a D of floats",
         nameOf(p.types));
  }
  refuse(p.batch != 1 || p.pointerArrays, "layouts with a batch count or a batch mode");
  refuse(p.aux || p.sumsBiasGradient(), nameOf(desc.epilogue));
  refuse(p.scalars == Scalars::alphaVector, nameOf(desc.pointerMode));
  refuse(p.amax, "AMAX_D_POINTER");
  refuse(p.outScale != Scale::none && p.stacking == Stacking::none,
         "out scales without TOKEN_OFFSETS or TOKEN_COUNTS");
}

// Selection counts tiles and bytes as if every group were the typical one.
void checkTotal(const Problem& p) {
  const auto count = [](int64_t size) { return static_cast<double>(greater<int64_t>(size, 1)); };
  const double elements =
      count(p.m) * count(p.n) + count(p.a.ld) * count(p.columnsOfA()) + count(p.b.ld) * count(p.columnsOfB());
  if (elements * count(p.batch) * sizeof(float) < 0x1p63) return;
  fail(kInvalid, "{} groups typically have m = {}, n = {} and k = {}, whose size in bytes overflows 63 bits",
       p.batch, p.transposed ? p.n : p.m, p.transposed ? p.m : p.n, p.k);
}

template <class Check>
void inGroup(int32_t index, const Check& check) {
  try {
    check();
  } catch (const Error& error) {
    fail(error.status(), "in group {}, {}", index, error.what());
  }
}

// Narrows an alignment to what also divides these counts of bytes.
uint32_t alignedTo(uint32_t alignment, uint64_t bytes) { return 1U << std::countr_zero(alignment | bytes); }

// To what divides the leading dimensions and the stored rows of A and B.
uint32_t alignedTo(uint32_t alignment, const Problem& p) {
  const uint64_t bits = static_cast<uint64_t>(p.a.ld | p.rowsOfA()) * bitsOf(p.types.a) |
                        static_cast<uint64_t>(p.b.ld | p.rowsOfB()) * bitsOf(p.types.b);
  return bits % 8 != 0 ? 1 : alignedTo(alignment, bits / 8);
}

uint32_t alignedTo(uint32_t alignment, const Operands& operands) {
  return lesser(alignment, lesser(alignmentOf(operands.a), alignmentOf(operands.b)));
}

int64_t inWholeBlocks(int64_t k, const Problem& p) {
  if (p.shuffledA) k = roundUp(k, ShuffledPlace::kRun);
  return isMx(p.scaleA) ? roundUp(k, blockDepthOf(Scale::mx)) : k;
}

}  // namespace

Groups::Groups(const GroupedDesc* groups, const MatmulDesc* desc, const MatrixLayout* a,
               const MatrixLayout* b, const MatrixLayout* c, const MatrixLayout* d)
    : desc_(*notNull(desc, "desc")), arrays_(notNull(groups, "groups")->arrays) {
  if (groups->count < 0) fail(kInvalid, "COUNT is {}, but must not be negative", groups->count);
  // An array of scales counts as a scale, and is no more read here than one would be.
  if (arrays_.scaleA != nullptr) desc_.scaleA = static_cast<const void*>(arrays_.scaleA);
  if (arrays_.scaleB != nullptr) desc_.scaleB = static_cast<const void*>(arrays_.scaleB);
  layouts_ = {*notNull(a, "aLayout"), *notNull(b, "bLayout"), *notNull(c, "cLayout"), *notNull(d, "dLayout")};
  if (Stack::isGiven(*groups)) stack_.emplace(*groups, desc_, layouts_);
  problem_ = stack_ ? stack_->problem() : gemmlt::problemOf(&desc_, a, b, c, d);
  checkFeatures(desc_, problem_);
  if (groups->scaleStrideD != 0 && groups->scaleStrideD != 1)
    fail(kInvalid, "D_SCALE_STRIDE is {}, but must be 0 or 1", groups->scaleStrideD);
  problem_.scaleDPerGroup = problem_.scaleD && groups->scaleStrideD == 1;

  Problem given = problem_;
  if (given.transposed) transpose(given);
  Group& shared = arrays_.shared;
  shared = {given.m, given.n, given.k, a->ld, b->ld, c->ld, d->ld, {}, {}, {}, {}, {}, {}, {}};
  shared.bias = static_cast<const std::byte*>(desc->bias);
  shared.scaleA = static_cast<const std::byte*>(desc->scaleA);
  shared.scaleB = static_cast<const std::byte*>(desc->scaleB);

  problem_.operation = Operation::grouped;
  problem_.batch = groups->count;
  problem_.groupsOnDevice = groups->location == GEMMLT_ARRAYS_ON_DEVICE;
  if (problem_.groupsOnDevice) {
    readDeviceSizes(groups->alignment);
  } else {
    arrays_.status = nullptr;
    readHostSizes();
  }
}

Problem Groups::problemOf(const Group& group) const {
  if (group.m < 0 || group.n < 0 || group.k < 0)
    fail(kInvalid, "m, n and k are {}, {} and {}, but must not be negative", group.m, group.n, group.k);
  if (group.m == 0 || group.n == 0) return {};
  if (problem_.gated() && group.m % 2 != 0)
    fail(kInvalid, "m is {}, but counts the rows of op(A), which a gate takes in pairs", group.m);
  const int64_t rowsOfD = problem_.gated() ? group.m / 2 : group.m;
  auto [a, b, c, d] = layouts_;
  const auto resize = [](MatrixLayout& layout, gemmltOperation_t op, int64_t rows, int64_t columns,
                         int64_t ld) {
    layout.rows = op == GEMMLT_OP_N ? rows : columns;
    layout.columns = op == GEMMLT_OP_N ? columns : rows;
    layout.ld = ld;
  };
  resize(a, desc_.transA, group.m, group.k, group.lda);
  resize(b, desc_.transB, group.k, group.n, group.ldb);
  resize(c, GEMMLT_OP_N, rowsOfD, group.n, group.ldc);
  resize(d, GEMMLT_OP_N, rowsOfD, group.n, group.ldd);
  return gemmlt::problemOf(&desc_, &a, &b, &c, &d);
}

// The typical group has the mean sizes and the largest leading dimensions.
void Groups::readHostSizes() {
  Problem& typical = problem_;
  typical.a = typical.b = typical.c = typical.d = {};
  std::array<__uint128_t, 3> sums{};
  uint64_t filled = 0;
  int64_t rowMultiple = kLargestGateMultiple;
  for (int32_t index = 0; index < typical.batch; ++index) {
    Problem p;
    inGroup(index, [&] { p = problemOf(arrays_.at(index)); });
    if (isEmpty(p)) continue;
    ++filled;
    rowMultiple = std::gcd(rowMultiple, p.m);
    sums = {sums[0] + p.m, sums[1] + p.n, sums[2] + p.k};
    for (const auto matrix : {&Problem::a, &Problem::b, &Problem::c, &Problem::d})
      (typical.*matrix).ld = greater((typical.*matrix).ld, (p.*matrix).ld);
    if (p.k == 0) continue;
    typical.pointerAlignment = alignedTo(typical.pointerAlignment, p);
  }
  const auto mean = [&](__uint128_t sum) {
    return static_cast<int64_t>(filled == 0 ? 0 : ceilDiv(sum, filled));
  };
  typical.m = mean(sums[0]);
  // A kernel that takes the typical count of rows must take every group's.
  if (typical.gated() && typical.m != 0) {
    typical.m = roundUp(typical.m, rowMultiple);
    if (rowMultiple < kLargestGateMultiple) typical.m |= rowMultiple;
  }
  typical.n = mean(sums[1]);
  typical.k = inWholeBlocks(mean(sums[2]), typical);
  checkTotal(typical);
}

// What the layouts fix for every group is known, so it needs no promise.
void Groups::readDeviceSizes(int32_t promisedAlignment) {
  Problem& p = problem_;
  const int bytes = bytesOf(p.types.a);
  if (promisedAlignment < bytes || !std::has_single_bit(static_cast<uint32_t>(promisedAlignment))) {
    fail(kInvalid, "ALIGNMENT is {}, but must be a power of two, and at least the {} bytes of an element",
         promisedAlignment, bytes);
  }
  if (stack_) p.n = stack_->typicalTokens();
  checkTotal(p);
  const GroupArrays given = arrays();
  Problem fixed = p;
  if (stack_) fixed.n = 0;
  const auto vary = [](const int64_t* array, int64_t& known, int64_t& typical) {
    if (array == nullptr) return;
    known = 0;
    typical = greater<int64_t>(typical, 1);
  };
  vary(given.m, fixed.m, p.m);
  if (p.gated()) p.m = roundUp(p.m, 2);
  vary(given.n, fixed.n, p.n);
  vary(given.k, fixed.k, p.k);
  vary(given.lda, fixed.a.ld, p.a.ld);
  vary(given.ldb, fixed.b.ld, p.b.ld);
  p.pointerAlignment = alignedTo(alignedTo(kFullAlignment, promisedAlignment), fixed);
  if (stack_) p.pointerAlignment = alignedTo(p.pointerAlignment, stack_->bytesBetweenGroups());
  // The typical group keeps the promise too, or a log of it would not replay on this solution.
  const auto align = [&](int64_t& rows, int64_t& ld, DataType type) {
    const int64_t bits = int64_t{8} * p.pointerAlignment;
    const int64_t unit = bits / std::gcd(bits, bitsOf(type));
    rows = roundUp(rows, unit);
    ld = roundUp(ld, unit);
  };
  p.k = inWholeBlocks(p.k, p);
  align(p.layout.a == Transpose::yes ? p.k : p.m, p.a.ld, p.types.a);
  align(p.layout.b == Transpose::yes ? p.n : p.k, p.b.ld, p.types.b);
  if (scalesIntegerSums(p.types) && p.k > kMaxIntegerDepth) p.k -= p.pointerAlignment;
  // Under MX scales k may have grown for the other operand's sake.
  p.a.ld = greater(p.a.ld, p.rowsOfA());
  p.b.ld = greater(p.b.ld, p.rowsOfB());
  for (int64_t* ld : {&p.c.ld, &p.d.ld}) *ld = *ld == 0 ? 0 : greater(*ld, p.rowsOfD());
  if (p.batch == 0) p.m = p.n = 0;
}

Factors Groups::bind(const MatmulPointers& pointers) {
  Factors factors = factorsOf(problem_, desc_, pointers);
  pointers_ = pointers;
  readsProduct_ = factors.readsProduct;
  bindMatrices(pointers, factors);
  bindVectors(factors.operands.extras);
  if (arrays_.status != nullptr) input(arrays_.status, "STATUS_POINTER", DataType::i32);
  if (stack_) {
    const Operands whole = stack_->checkedOperands(desc_, pointers, arrays_.status);
    arrays_.stack = stack_->stepsOver(whole);
    problem_.pointerAlignment = alignedTo(problem_.pointerAlignment, whole);
    factors.operands.extras.outScales = whole.extras.outScales;
    factors.operands.extras.gatheredIndices = stack_->gather().indices;
    factors.operands.extras.gatheredColumns = stack_->gather().columns;
  } else if (problem_.groupsOnDevice) {
    checkArraysOnDevice(factors.operands);
  } else {
    checkGroupsOnHost(factors.operands);
  }
  return factors;
}

void Groups::bindMatrices(const MatmulPointers& pointers, const Factors& factors) {
  if (stack_) {
    const auto tensor = [](bool read, const void* pointer) {
      return read ? static_cast<const std::byte*>(pointer) : nullptr;
    };
    arrays_.shared.a = tensor(readsProduct_, pointers.a);
    arrays_.shared.b = tensor(readsProduct_, pointers.b);
    arrays_.shared.c = tensor(factors.readsC, pointers.c);
    arrays_.shared.d = static_cast<std::byte*>(pointers.d);
    return;
  }
  const auto array = [](const void* pointer, const char* name) {
    input(pointer, name, kPointerType);
    return static_cast<const std::byte* const*>(pointer);
  };
  array(pointers.d, "the array of D");
  arrays_.d = static_cast<std::byte* const*>(pointers.d);
  if (factors.readsC) arrays_.c = array(pointers.c, "the array of C");
  if (readsProduct_) {
    arrays_.a = array(pointers.a, "the array of A");
    arrays_.b = array(pointers.b, "the array of B");
  }
}

void Groups::bindVectors(Extras& extras) {
  // Either an array or the descriptor's one pointer.
  const auto choose = [&](bool read, const std::byte* const*& each, const std::byte*& shared,
                          const char* name, DataType type) {
    if (!read) each = nullptr;
    shared = read && each == nullptr ? input(shared, name, type) : nullptr;
  };
  const Scale ofA = problem_.transposed ? problem_.scaleB : problem_.scaleA;
  const Scale ofB = problem_.transposed ? problem_.scaleA : problem_.scaleB;
  Group& shared = arrays_.shared;
  choose(problem_.bias != Bias::none, arrays_.bias, shared.bias, "BIAS_POINTER", problem_.biasType);
  choose(readsProduct_ && ofA != Scale::none, arrays_.scaleA, shared.scaleA, "A_SCALE_POINTER",
         formatOf(ofA).type);
  choose(readsProduct_ && ofB != Scale::none, arrays_.scaleB, shared.scaleB, "B_SCALE_POINTER",
         formatOf(ofB).type);
  extras.scaleC = scaleIf(problem_.scaleC, desc_.scaleC, "C_SCALE_POINTER");
  extras.scaleD = scaleIf(problem_.scaleD, desc_.scaleD, "D_SCALE_POINTER");
}

void Groups::checkArraysOnDevice(const Operands& operands) const {
  for (const int64_t* sizes :
       {arrays_.m, arrays_.n, arrays_.k, arrays_.lda, arrays_.ldb, arrays_.ldc, arrays_.ldd}) {
    if (sizes != nullptr) input(sizes, "an array of sizes", kPointerType);
  }
  for (const std::byte* const* each : {arrays_.bias, arrays_.scaleA, arrays_.scaleB}) {
    if (each != nullptr) input(static_cast<const void*>(each), "an array of biases or scales", kPointerType);
  }
  checkOverlapOnDevice(problem_, arrays_, operands);
}

void Groups::checkGroupsOnHost(const Operands& operands) {
  GroupRegions regions(problem_, operands);
  for (int32_t index = 0; index < problem_.batch; ++index) {
    inGroup(index, [&] {
      const std::optional<Alone> group = alone(index);
      if (!group) return;
      regions.add(index, group->problem, group->operands);
      problem_.pointerAlignment = alignedTo(problem_.pointerAlignment, group->operands);
    });
  }
  regions.checkOverlap();
}

std::optional<Groups::Alone> Groups::alone(int32_t index) const {
  const Group group = arrays_.at(index);
  const Problem problem = problemOf(group);
  if (isEmpty(problem)) return std::nullopt;
  MatmulDesc desc = desc_;
  desc.bias = const_cast<std::byte*>(group.bias);  // Only a bias gradient is written through it.
  desc.scaleA = group.scaleA;
  desc.scaleB = group.scaleB;
  MatmulPointers pointers = pointers_;
  const auto skip = [&](bool perGroup, const void*& factors) {
    if (perGroup && factors != nullptr) factors = static_cast<const float*>(factors) + index;
  };
  skip(problem_.alphaPerBatch, pointers.alpha);
  skip(problem_.betaPerBatch, pointers.beta);
  skip(problem_.scaleDPerGroup, desc.scaleD);
  pointers.a = group.a;
  pointers.b = group.b;
  pointers.c = group.c;
  pointers.d = group.d;
  return Alone{problem, operandsOf(problem, desc, pointers)};
}

GroupArrays Groups::arrays() const {
  GroupArrays arrays = arrays_;
  if (problem_.transposed) transpose(arrays);
  return arrays;
}

}  // namespace gemmlt
