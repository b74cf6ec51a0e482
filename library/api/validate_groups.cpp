#include "library/api/validate_groups.hpp"

#include <bit>

#include "library/api/enum_names.hpp"
#include "library/api/group_regions.hpp"
#include "library/api/guard.hpp"
#include "library/problem/transposed.hpp"

namespace gemmlt {
namespace {

void checkFeatures(const MatmulDesc& desc, const Problem& p) {
  const auto refuse = [](bool used, std::string_view feature) {
    if (used) fail(kUnsupported, "a grouped matmul does not support {}", feature);
  };
  if (p.types.math != Math::f32 || p.types.a == DataType::f32 || bitsOf(p.types.a) != bitsOf(p.types.b)) {
    fail(kUnsupported, "the types are {}, but a grouped matmul takes f16, bf16 or FP8 for both A and B",
         nameOf(p.types));
  }
  refuse(p.batch != 1 || p.pointerArrays, "layouts with a batch count or a batch mode");
  refuse(p.aux || p.sumsBiasGradient(), nameOf(desc.epilogue));
  refuse(p.scalars == Scalars::alphaVector, nameOf(desc.pointerMode));
  refuse(p.alphaPerBatch, "ALPHA_BATCH_STRIDE");
  refuse(p.betaPerBatch, "BETA_BATCH_STRIDE");
  refuse(p.scaling() != Scaling::none, nameOf(desc.scaleModeA));
  refuse(p.scaleC, "C_SCALE_POINTER");
  refuse(p.scaleD, "D_SCALE_POINTER");
  refuse(p.amax, "AMAX_D_POINTER");
  refuse(p.swizzledA || p.swizzledB, "the COL16_4R* orders");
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

}  // namespace

Groups::Groups(const GroupedDesc* groups, const MatmulDesc* desc, const MatrixLayout* a,
               const MatrixLayout* b, const MatrixLayout* c, const MatrixLayout* d)
    : desc_(*notNull(desc, "desc")), arrays_(notNull(groups, "groups")->arrays) {
  if (groups->count < 0) fail(kInvalid, "COUNT is {}, but must not be negative", groups->count);
  // An array of scales counts as a scale, and is no more read here than one would be.
  if (arrays_.scaleA != nullptr) desc_.scaleA = static_cast<const void*>(arrays_.scaleA);
  if (arrays_.scaleB != nullptr) desc_.scaleB = static_cast<const void*>(arrays_.scaleB);
  problem_ = gemmlt::problemOf(&desc_, a, b, c, d);
  checkFeatures(desc_, problem_);
  layouts_ = {*a, *b, *c, *d};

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
  auto [a, b, c, d] = layouts_;
  const auto resize = [](MatrixLayout& layout, gemmltOperation_t op, int64_t rows, int64_t columns,
                         int64_t ld) {
    layout.rows = op == GEMMLT_OP_N ? rows : columns;
    layout.columns = op == GEMMLT_OP_N ? columns : rows;
    layout.ld = ld;
  };
  resize(a, desc_.transA, group.m, group.k, group.lda);
  resize(b, desc_.transB, group.k, group.n, group.ldb);
  resize(c, GEMMLT_OP_N, group.m, group.n, group.ldc);
  resize(d, GEMMLT_OP_N, group.m, group.n, group.ldd);
  return gemmlt::problemOf(&desc_, &a, &b, &c, &d);
}

// The typical group has the mean sizes and the largest leading dimensions.
void Groups::readHostSizes() {
  Problem& typical = problem_;
  typical.a = typical.b = typical.c = typical.d = {};
  std::array<__uint128_t, 3> sums{};
  uint64_t filled = 0;
  for (int32_t index = 0; index < typical.batch; ++index) {
    Problem p;
    inGroup(index, [&] { p = problemOf(arrays_.at(index)); });
    if (isEmpty(p)) continue;
    ++filled;
    sums = {sums[0] + p.m, sums[1] + p.n, sums[2] + p.k};
    for (const auto matrix : {&Problem::a, &Problem::b, &Problem::c, &Problem::d})
      (typical.*matrix).ld = greater((typical.*matrix).ld, (p.*matrix).ld);
    if (p.k == 0) continue;
    const uint64_t elements = p.a.ld | p.b.ld | p.rowsOfA() | p.rowsOfB();
    typical.pointerAlignment = alignedTo(typical.pointerAlignment, elements * bytesOf(p.types.a));
  }
  const auto mean = [&](__uint128_t sum) {
    return static_cast<int64_t>(filled == 0 ? 0 : ceilDiv(sum, filled));
  };
  typical.m = mean(sums[0]);
  typical.n = mean(sums[1]);
  typical.k = mean(sums[2]);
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
  checkTotal(p);
  const GroupArrays given = arrays();
  Problem fixed = p;
  const auto vary = [](const int64_t* array, int64_t& known, int64_t& typical) {
    if (array == nullptr) return;
    known = 0;
    typical = greater<int64_t>(typical, 1);
  };
  vary(given.m, fixed.m, p.m);
  vary(given.n, fixed.n, p.n);
  vary(given.k, fixed.k, p.k);
  vary(given.lda, fixed.a.ld, p.a.ld);
  vary(given.ldb, fixed.b.ld, p.b.ld);
  const uint64_t elements = fixed.a.ld | fixed.b.ld | fixed.rowsOfA() | fixed.rowsOfB();
  p.pointerAlignment = alignedTo(kFullAlignment | promisedAlignment, elements * bytes);
  // The typical group keeps the promise too, or a log of it would not replay on this solution.
  for (int64_t* size : {p.layout.a == Transpose::yes ? &p.k : &p.m,
                        p.layout.b == Transpose::yes ? &p.n : &p.k, &p.a.ld, &p.b.ld})
    *size = roundUp(*size, int64_t{p.pointerAlignment} / bytes);
  for (int64_t* ld : {&p.c.ld, &p.d.ld}) *ld = *ld == 0 ? 0 : greater(*ld, p.m);
  if (p.batch == 0) p.m = p.n = 0;
}

Factors Groups::bind(const MatmulPointers& pointers) {
  using Inputs = const std::byte* const*;
  const Factors factors = factorsOf(problem_, desc_, pointers);
  const auto array = [](const void* pointer, const char* name) {
    input(pointer, name, kPointerType);
    return static_cast<Inputs>(pointer);
  };
  // Either an array or the descriptor's one pointer.
  const auto choose = [&](bool read, Inputs& each, const std::byte*& shared, const char* name,
                          DataType type) {
    if (!read) each = nullptr;
    shared = read && each == nullptr ? input(shared, name, type) : nullptr;
  };
  pointers_ = pointers;
  readsProduct_ = factors.readsProduct;
  array(pointers.d, "the array of D");
  arrays_.d = static_cast<std::byte* const*>(pointers.d);
  if (factors.readsC) arrays_.c = array(pointers.c, "the array of C");
  if (readsProduct_) {
    arrays_.a = array(pointers.a, "the array of A");
    arrays_.b = array(pointers.b, "the array of B");
  }
  const bool scalesA = (problem_.transposed ? problem_.scaleB : problem_.scaleA) != Scale::none;
  const bool scalesB = (problem_.transposed ? problem_.scaleA : problem_.scaleB) != Scale::none;
  Group& shared = arrays_.shared;
  choose(problem_.bias != Bias::none, arrays_.bias, shared.bias, "BIAS_POINTER", problem_.biasType);
  choose(readsProduct_ && scalesA, arrays_.scaleA, shared.scaleA, "A_SCALE_POINTER", DataType::f32);
  choose(readsProduct_ && scalesB, arrays_.scaleB, shared.scaleB, "B_SCALE_POINTER", DataType::f32);

  if (problem_.groupsOnDevice) {
    for (const int64_t* sizes :
         {arrays_.m, arrays_.n, arrays_.k, arrays_.lda, arrays_.ldb, arrays_.ldc, arrays_.ldd}) {
      if (sizes != nullptr) array(sizes, "an array of sizes");
    }
    for (const Inputs each : {arrays_.bias, arrays_.scaleA, arrays_.scaleB}) {
      if (each != nullptr) array(static_cast<const void*>(each), "an array of biases or scales");
    }
    if (arrays_.status != nullptr) input(arrays_.status, "STATUS_POINTER", DataType::i32);
    checkOverlapOnDevice(problem_, arrays_, factors.operands);
    return factors;
  }
  GroupRegions regions(problem_, factors.operands);
  for (int32_t index = 0; index < problem_.batch; ++index) {
    inGroup(index, [&] {
      const std::optional<Alone> group = alone(index);
      if (!group) return;
      regions.add(index, group->problem, group->operands);
      const auto bits =
          reinterpret_cast<uintptr_t>(group->operands.a) | reinterpret_cast<uintptr_t>(group->operands.b);
      problem_.pointerAlignment = alignedTo(problem_.pointerAlignment, bits);
    });
  }
  regions.checkOverlap();
  return factors;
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
