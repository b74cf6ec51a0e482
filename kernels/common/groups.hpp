// The problems of a grouped matmul, as the caller lists them.
#pragma once

#include "kernels/common/portable.hpp"

namespace gemmlt {

struct Group {
  int64_t m;
  int64_t n;
  int64_t k;
  int64_t lda;
  int64_t ldb;
  int64_t ldc;
  int64_t ldd;
  const std::byte* a;
  const std::byte* b;
  const std::byte* c;
  std::byte* d;
  const std::byte* bias;
  const std::byte* scaleA;
  const std::byte* scaleB;
};

// How a few whole tensors are cut into groups, as the experts of a layer are. Each group has an A of its own,
// and some columns of B, C and D, which are its tokens.
enum class Stacking : uint8_t {
  none,
  offsets,  // Its tokens follow those of the group before.
  counts    // It has a slot of its own, whose first tokens count.
};

struct GroupStack {
  Stacking form;
  bool biasOfTokens;
  const int32_t* ends;  // Where each group's tokens end, among all tokens or within its slot.
  // Bytes from one group to the next. With offsets, what goes with the tokens steps from token to token.
  int64_t a;
  int64_t b;
  int64_t c;
  int64_t d;
  int64_t bias;
  int64_t scaleA;
  int64_t scaleB;

  GEMMLT_SHARED_CODE int32_t startOf(uint32_t index) const {
    return form == Stacking::offsets && index != 0 ? ends[index - 1] : 0;
  }

  // `whole` has the tensors' addresses, and as its n all tokens or a slot's. A group that does not lie within
  // those gets an n of -1, for the rules to refuse.
  GEMMLT_SHARED_CODE Group at(uint32_t index, Group whole) const {
    const int32_t start = startOf(index);
    const int32_t end = ends[index];
    const bool fits = 0 <= start && start <= end && end <= whole.n;
    const uint32_t place = form == Stacking::counts ? index : fits ? start : 0;
    whole.n = fits ? end - start : -1;
    whole.a += index * a;
    whole.b += place * b;
    whole.c += place * c;
    whole.d += place * d;
    whole.bias += (biasOfTokens ? place : index) * bias;
    whole.scaleA += index * scaleA;
    whole.scaleB += place * scaleB;
    return whole;
  }
};

// An array for each member of Group, all in host memory or all in device memory, or else a stack.
struct GroupArrays {
  const int64_t* m;
  const int64_t* n;
  const int64_t* k;
  const int64_t* lda;
  const int64_t* ldb;
  const int64_t* ldc;
  const int64_t* ldd;
  const std::byte* const* a;
  const std::byte* const* b;
  const std::byte* const* c;
  std::byte* const* d;
  const std::byte* const* bias;
  const std::byte* const* scaleA;
  const std::byte* const* scaleB;
  Group shared;  // What every group has where an array is null.
  // With arrays in device memory, the device checks each group. It skips those that break a rule and stores
  // 0, or 1 + the first of them, here. If this is null, see GroupArguments::unreported.
  int32_t* status;
  GroupStack stack;

  GEMMLT_SHARED_CODE Group at(uint32_t group) const {
    if (stack.form != Stacking::none) return stack.at(group, shared);
    const auto pick = [&](const auto* array, auto otherwise) {
      return array != nullptr ? array[group] : otherwise;
    };
    return {pick(m, shared.m),           pick(n, shared.n),          pick(k, shared.k),
            pick(lda, shared.lda),       pick(ldb, shared.ldb),      pick(ldc, shared.ldc),
            pick(ldd, shared.ldd),       pick(a, shared.a),          pick(b, shared.b),
            pick(c, shared.c),           pick(d, shared.d),          pick(bias, shared.bias),
            pick(scaleA, shared.scaleA), pick(scaleB, shared.scaleB)};
  }
};

}  // namespace gemmlt
