// Whether an entry of a pointer-array batch overlaps another operand. It compiles for the host too.
#pragma once

#include "kernels/common/read_anew.hpp"
#include "kernels/common/support/arguments.hpp"

namespace gemmlt::support {

struct alignas(16) Entry {
  static constexpr uint32_t kNone = ~0U;

  uint64_t address;
  uint32_t index;
};

// An array of pointers from the lower of its two ends, which sorts it if it ascends or descends.
struct FromLowerEnd {
  const uint64_t* pointers;
  uint32_t last;
  uint32_t descends = pointers[0] > pointers[last] ? 1 : 0;

  GEMMLT_SHARED_CODE Entry operator[](uint32_t place) const {
    const uint32_t index = place + descends * (last - 2 * place);
    return {pointers[index], index};
  }
};

struct Strided {
  const BatchOperand& operand;

  GEMMLT_SHARED_CODE Entry operator[](uint32_t index) const {
    return {operand.first + index * operand.stride, index};
  }
};

// The lowest entry from `key` up that a binary search meets. Every key up to that entry takes the same path,
// so even in an unsorted list this skips no entry that a search for its own address finds.
template <class List>
GEMMLT_SHARED_CODE Entry successorOf(uint64_t key, const List& list, uint32_t count) {
  Entry lowest{~uint64_t{0}, Entry::kNone};
  GEMMLT_ROLLED
  for (uint32_t low = 0, high = count; low < high;) {
    const uint32_t middle = (low + high) / 2;
    const Entry entry = list[middle];
    const bool below = entry.address < key;
    low = below ? middle + 1 : low;
    high = below ? high : middle;
    if (!below && entry.address < lowest.address) lowest = entry;
  }
  return lowest;
}

// What a search has found. Of several, the greatest counts. Other entries may miss a D that does not find
// itself.
enum class Found : uint32_t { nothing, itself, overlap };

// Compares `own` with `count` matrices of `operand`. If it is one of that operand's, `self` is its index, and
// it looks only upwards.
template <class List>
GEMMLT_SHARED_CODE Found search(ColumnRuns own, uint32_t self, const BatchOperand& operand, const List& list,
                                uint32_t count) {
  const uint64_t end = lesser(own.end, list[count - 1].address + 1);
  uint64_t key = own.next - (self != Entry::kNone ? 0 : lesser(own.next, operand.extent - 1));
  Found found = Found::nothing;
  GEMMLT_ROLLED
  for (key = greater(key, list[0].address); key < end;) {
    const Entry next = successorOf(key, list, count);
    if (next.address >= end) break;
    const BatchOperand& listed = readAnew(operand);
    key = next.address + 1;
    if (next.index == self) {
      found = Found::itself;
    } else if (shareAByte(listed.at(next.address), own)) {
      return Found::overlap;
    } else if (listed.run == listed.extent || own.run == own.pitch || own.pitch == listed.pitch) {
      // Interleaved matrices are passed a gap at a time, or each would be compared with all.
      const uint64_t period = listed.run == listed.extent ? own.pitch : listed.pitch;
      const uint64_t phase = (key + listed.extent - 1 - own.next) % period;
      key += phase < listed.run + own.run - 1 ? 0 : lesser(period - phase, end - key);
    }
  }
  return found;
}

// Compares the matrices of entry `index` with a list of the operand `which`.
template <class List>
GEMMLT_SHARED_CODE Found checkEntry(const Batch& batch, uint32_t index, uint32_t which, const List& list,
                                    uint32_t count) {
  Found found = Found::nothing;
  GEMMLT_ROLLED
  for (uint32_t role = 0; role < (batch.operands[which].written ? batch.pointed : 1); ++role) {
    const Batch& anew = readAnew(batch);
    ColumnRuns own = anew.operands[role].at(anew.operands[role].pointers[index]);
    if (own.next == 0 || (anew.operands[role].mayBeD && own.next == anew.operands[0].pointers[index]))
      own.end = 0;
    found = greater(
        found, search(own, (role | which) == 0 ? index : Entry::kNone, anew.operands[which], list, count));
  }
  return found;
}

// Compares them with the operands that are not behind an array.
GEMMLT_SHARED_CODE Found checkEntryWithTheRest(const Batch& batch, uint32_t index) {
  Found found = Found::nothing;
  GEMMLT_ROLLED
  for (uint32_t which = batch.pointed; which < batch.count; ++which) {
    const Batch& anew = readAnew(batch);
    found = greater(
        found, checkEntry(anew, index, which, Strided{anew.operands[which]}, anew.operands[which].count));
  }
  return found;
}

}  // namespace gemmlt::support
