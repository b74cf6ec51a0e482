#include "library/api/validate_stack.hpp"

#include <algorithm>
#include <utility>

#include "library/api/enum_names.hpp"
#include "library/api/matmul_regions.hpp"
#include "library/support/error.hpp"

namespace gemmlt {
namespace {

const char* attributeOf(Stacking form) {
  return form == Stacking::offsets ? "TOKEN_OFFSETS" : "TOKEN_COUNTS";
}

Stacking formOf(const GroupedDesc& groups) {
  if (groups.tokenOffsets != nullptr && groups.tokenCounts != nullptr)
    fail(kInvalid, "TOKEN_OFFSETS and TOKEN_COUNTS are both set, but only one may be");
  if (groups.tokenOffsets == nullptr && groups.tokenCounts == nullptr)
    fail(kInvalid, "TOKEN_INDICES is set, but needs TOKEN_OFFSETS or TOKEN_COUNTS");
  const Stacking form = groups.tokenOffsets != nullptr ? Stacking::offsets : Stacking::counts;
  if (groups.location != GEMMLT_ARRAYS_ON_DEVICE) {
    fail(kUnsupported, "ARRAY_LOCATION is {}, but {} must be on the device", nameOf(groups.location),
         attributeOf(form));
  }
  const GroupArrays& g = groups.arrays;
  const auto anySet = [](const auto*... arrays) { return ((arrays != nullptr) || ...); };
  if (anySet(g.m, g.n, g.k, g.lda, g.ldb, g.ldc, g.ldd, g.bias, g.scaleA, g.scaleB))
    fail(kInvalid, "{} is set, so none of M_ARRAY to B_SCALE_ARRAY may be", attributeOf(form));
  if (groups.typicalTokens < 0)
    fail(kInvalid, "TYPICAL_TOKENS is {}, but must not be negative", groups.typicalTokens);
  return form;
}

uint32_t checkedTokens(uint64_t tokens, std::string_view name) {
  if (tokens > INT32_MAX) fail(kInvalid, "{} has {} tokens, but must have fewer than 2^31", name, tokens);
  return static_cast<uint32_t>(tokens);
}

// Gives the tokens that the input has, and leaves it with as many as D, which is how the groups see it.
uint32_t gatherFrom(MatrixLayout& input, const MatmulDesc& desc, const MatrixLayout& d) {
  const bool isA = d.order == GEMMLT_ORDER_ROW;
  const char* name = isA ? "A" : "B";
  const bool areColumns = ((isA ? desc.transA : desc.transB) == GEMMLT_OP_N) != isA;
  if (input.order != (areColumns ? GEMMLT_ORDER_COL : GEMMLT_ORDER_ROW))
    fail(kUnsupported, "TOKEN_INDICES needs each token of {} to be contiguous, and not swizzled", name);
  stridesOf(input, name);
  return checkedTokens(std::exchange(areColumns ? input.columns : input.rows, isA ? d.rows : d.columns),
                       name);
}

// The scales are those of the input's tokens, so their strides need not span D's.
Problem gatheringProblemOf(MatmulDesc desc, const std::array<MatrixLayout, 4>& layouts, uint32_t tokens) {
  const auto& [a, b, c, d] = layouts;
  const bool isA = d.order == GEMMLT_ORDER_ROW;
  const int64_t line = std::exchange(isA ? desc.scaleLineStrideA : desc.scaleLineStrideB, 0);
  const int64_t block = std::exchange(isA ? desc.scaleBlockStrideA : desc.scaleBlockStrideB, 0);
  Problem p = problemOf(&desc, &a, &b, &c, &d);
  p.scaleStridesB = scaleStridesOf(isA ? 'A' : 'B', line, block, p.scaleB, tokens, p.k);
  p.gathers = true;
  const int64_t scaleBytes =
      p.scaleB == Scale::vector128 ? greater(p.scaleStridesB.line, 1) * sizeof(float) : 0;
  p.gathersFar =
      tokens * std::max<__int128>(__int128{p.b.ld} * bytesOf(p.types.b), scaleBytes) > Gather::kNearBytes;
  return p;
}

void checkTokens(const Problem& p) {
  const auto refuse = [&](bool used, const char* attribute, std::string_view what) {
    if (used) fail(kUnsupported, "{} does not go with {} in {}", attribute, what, p.transposed ? "A" : "B");
  };
  const char* form = attributeOf(p.stacking);
  refuse(p.gathers && isMx(p.scaleB), "TOKEN_INDICES", "MX scales");
  refuse(p.gathers && p.scaleB == Scale::block128, "TOKEN_INDICES",
         "BLK128x128_32F scales for blocks of tokens");
  refuse(p.scaling() == Scaling::mx && p.layout.b == Transpose::yes, form,
         "MX scales for tokens that are not contiguous");
  // A group could start in the middle of a block of tokens.
  if (p.stacking == Stacking::offsets) {
    refuse(p.swizzledB, form, "swizzled tokens");
    refuse(p.scaleB == Scale::block128 || p.scaleB == Scale::mxSwizzled, form, "scales for blocks of tokens");
  }
}

// From one group's matrix to the next. A layout's batch stride of 0 means that they are packed.
int64_t strideOf(MatrixLayout layout, std::string_view name, int32_t groups) {
  const int32_t run = swizzleRunOf(layout, name);
  const uint64_t lines = layout.order == GEMMLT_ORDER_ROW ? layout.rows : layout.columns;
  if (layout.batchStride == 0) {
    layout.batchStride = static_cast<int64_t>(run != 0 ? roundUp(layout.rows, 4 * run) * roundUp(lines, 16)
                                                       : layout.ld * lines);
  }
  layout.batchCount = groups;
  const Strides strides = stridesOf(layout, name, ZeroLd::sharesColumn);
  if (name == "D") checkDistinct(layout, name, strides);
  return strides.batch;
}

int64_t bytesIn(int64_t elements, DataType type) {
  return static_cast<int64_t>(__int128{elements} * bitsOf(type) / 8);
}

}  // namespace

bool Stack::isGiven(const GroupedDesc& groups) {
  return groups.tokenOffsets != nullptr || groups.tokenCounts != nullptr || groups.tokenIndices != nullptr;
}

Stack::Stack(const GroupedDesc& groups, const MatmulDesc& desc, std::array<MatrixLayout, 4> layouts)
    : ends_(groups.tokenOffsets != nullptr ? groups.tokenOffsets : groups.tokenCounts),
      typicalTokens_(groups.typicalTokens) {
  const Stacking form = formOf(groups);
  auto& [a, b, c, d] = layouts;
  for (const MatrixLayout& layout : layouts) {
    if (layout.batchCount != 1) {
      fail(kInvalid,
           "the batch count of {:c} is {}, but must be 1, as a layout describes one group's matrix or all "
           "tokens",
           'A' + (&layout - layouts.data()), layout.batchCount);
    }
  }
  const bool rowOrder = d.order == GEMMLT_ORDER_ROW;
  if (groups.tokenIndices != nullptr) gather_ = {groups.tokenIndices, gatherFrom(rowOrder ? a : b, desc, d)};

  Problem& p = problem_ = gather_.indices != nullptr ? gatheringProblemOf(desc, layouts, gather_.columns)
                                                     : problemOf(&desc, &a, &b, &c, &d);
  p.stacking = form;
  const uint32_t tokens = checkedTokens(p.n, "D");
  checkTokens(p);
  // These lie as for all the tokens, however few a group has.
  if (p.scaleB == Scale::vector128 && !p.scaleStridesB)
    p.scaleStridesB = {1, greater(static_cast<int32_t>(p.gathers ? gather_.columns : tokens), 1)};

  const int32_t count = greater(groups.count, 1);
  batch_ = p;
  batch_.batch = count;
  batch_.scaleDPerGroup = groups.scaleStrideD != 0;
  batch_.a.batch = strideOf(rowOrder ? b : a, rowOrder ? "B" : "A", count);
  if (form == Stacking::offsets) return;
  if (!p.gathers) batch_.b.batch = strideOf(rowOrder ? a : b, rowOrder ? "A" : "B", count);
  batch_.c.batch = strideOf(c, "C", count);
  batch_.d.batch = strideOf(d, "D", count);
}

int64_t Stack::typicalTokens() const {
  if (problem_.n == 0) return 0;
  if (typicalTokens_ != 0) return typicalTokens_;
  return ceilDiv(problem_.n, problem_.stacking == Stacking::offsets ? batch_.batch : 2);
}

uint64_t Stack::bytesBetweenGroups() const {
  return bytesIn(batch_.a.batch, batch_.types.a) | bytesIn(batch_.b.batch, batch_.types.b);
}

GroupStack Stack::steps() const {
  const Problem& p = batch_;
  const bool slots = p.stacking == Stacking::counts;
  const int64_t tokens = slots ? p.n : 1;
  const int64_t toNextToken = p.gathers ? 0 : p.layout.b == Transpose::no ? p.b.ld : 1;
  const int64_t scalesOfTokens = p.scaleStridesB && !slots
                                     ? int64_t{p.scaleStridesB.line} * bytesOf(DataType::f32)
                                     : ScaleBytes::of(p.scaleB, p.scaleStridesB, tokens, p.k).stride;
  return {.form = p.stacking,
          .biasOfTokens = p.transposed,
          .ends = ends_,
          .a = bytesIn(p.a.batch, p.types.a),
          .b = bytesIn(slots ? p.b.batch : toNextToken, p.types.b),
          .c = bytesIn(slots ? p.c.batch : p.c.ld, p.typeOfC()),
          .d = bytesIn(slots ? p.d.batch : p.d.ld, p.types.output),
          .bias = bytesIn(p.transposed ? tokens : p.m, p.biasType),
          .scaleA = ScaleBytes::of(p.scaleA, p.scaleStridesA, p.m, p.k).stride,
          .scaleB = p.gathers || p.scaleB == Scale::scalar ? 0 : scalesOfTokens};
}

GroupStack Stack::stepsOver(const Operands& whole) const {
  GroupStack stack = steps();
  if (whole.a == nullptr) stack.a = stack.b = stack.scaleA = stack.scaleB = 0;
  if (whole.c == nullptr) stack.c = 0;
  if (whole.bias == nullptr) stack.bias = 0;
  return stack;
}

Operands Stack::checkedOperands(const MatmulDesc& desc, const MatmulPointers& pointers,
                                int32_t* status) const {
  const Problem& p = batch_;
  const Operands whole = operandsOf(p, desc, pointers);
  input(ends_, attributeOf(p.stacking), DataType::i32);
  if (p.gathers) input(gather_.indices, "TOKEN_INDICES", DataType::i32);

  Operands batched = whole;
  Operands gathered;
  if (p.gathers) {
    std::swap(gathered.b, batched.b);
    std::swap(gathered.extras.scaleB, batched.extras.scaleB);
    std::swap(gathered.blockScalesB, batched.blockScalesB);
  }
  MatmulRegions regions(p, batched);
  regions.addWritten(Region::ofVector("the status", status, DataType::i32));
  regions.addWritten(Region::ofWorkspace(whole.workspace));
  refuseOverlaps(regions.written(), regions.read());
  if (p.gathers) {
    Problem ofInput = problem_;
    ofInput.n = gather_.columns;
    const MatmulRegions ofTokens(ofInput, gathered);
    refuseOverlaps(regions.written(), ofTokens.read());
  }

  // Unlike a batch, each group has vectors of its own.
  const GroupStack each = steps();
  const int64_t places = p.stacking == Stacking::counts ? p.batch : p.n;
  const Extras& extras = whole.extras;
  refuseOverlaps(
      regions.written(),
      std::array{
          Region::ofVector(attributeOf(p.stacking), ends_, DataType::i32, p.batch),
          Region::ofVector("TOKEN_INDICES", gather_.indices, DataType::i32,
                           p.stacking == Stacking::counts ? p.batch * p.n : p.n),
          Region::of("the bias", whole.bias, each.bias * (each.biasOfTokens ? places : p.batch)),
          Region::of(p.transposed ? "the scale of B" : "the scale of A", extras.scaleA.data,
                     each.scaleA * p.batch),
          Region::of(p.transposed ? "the scale of A" : "the scale of B", extras.scaleB.data,
                     each.scaleB * places),
          Region::ofVector("the scale of D", extras.scaleD, DataType::f32, p.scaleDPerGroup ? p.batch : 1)});
  return whole;
}

}  // namespace gemmlt
