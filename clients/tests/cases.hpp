// The shapes and layouts that trials are made of.
#pragma once

#include <algorithm>

#include "clients/tests/trial.hpp"

namespace gemmlt::test {

// Of 4-bit weights. With `either`, the sizes pick one that the device or the solution reads.
enum class WeightOrder : uint8_t { plain, shuffled, either };

// Packed, on small integers, with alpha not 1 and beta not 0. The sizes pick the kinds of any block scales,
// the encoding of i4 and the order of 4-bit weights. k grows to the multiple that those need. A grouped kind
// gets `batch` groups of these sizes.
Trial packedTrial(const Kind& kind, int64_t m, int64_t n, int64_t k, int64_t batch = 1,
                  WeightOrder order = WeightOrder::either);
inline Trial packedTrial(TypeSet types, Layout layout, int64_t m, int64_t n, int64_t k, int64_t batch = 1) {
  return packedTrial(Kind{types, layout}, m, n, k, batch);
}

// The kinds among these that change along K.
std::vector<Scale> blockScalesAmong(Scales scales);

// Gives four-bit weights an encoding and one of these kinds of block scales. A quarter of those that need
// none get none.
void drawFormatOfWeights(Problem& problem, Scales scales, clients::Random& random);

// Whether A is 4-bit weights, and the device reads those in the shuffled order too.
bool mayShuffle(const TypeSet& types);

// The fewest elements that fill a multiple of this many bytes.
int64_t elementsIn(int64_t bytes, DataType type);

// Makes every leading dimension and batch stride afresh, and moves the pointers. Under a gate, m grows to
// what the solution takes. k grows to what A's scales and order need.
Trial padded(Trial trial, Alignment alignment);

// Makes the strides that scalesAlongK asks for afresh, to span every group.
void fitScaleStrides(Trial& trial);

// Gives FP8 with block scales a gate and out scales, and stacks its groups.
Trial withOutScales(Trial trial);

// Only the groups' sizes count. The rows of A and B grow to what the trial's solution or alignment needs.
Trial withGroups(Trial trial, std::vector<clients::GroupShape> groups);

// Padded, and this large as far as the solution's kernel allows: sizes grow or shrink to what it can take.
// For a grouped solution, `batch` groups of these sizes lie among a smaller one, an empty one and one with k
// = 0.
Trial trialFor(const Solution& solution, int64_t m, int64_t n, int64_t k, int64_t batch, Alignment alignment,
               WeightOrder order = WeightOrder::either);

// Trials in which the columns of A, B, C or D reach past 4 GiB, as far as the solution allows, and others in
// which the batch does.
std::vector<Trial> spreadPast4GiB(const Trial& trial);

template <class Items>
auto pick(const Items& items, clients::Random& random) {
  return std::data(items)[random.below(std::ssize(items))];
}

// A random few of the items, which between them have every value of every trait.
template <class Item, class... Traits>
std::vector<Item> cover(std::vector<Item> items, clients::Random& random, const Traits&... traits) {
  for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[random.below(i)]);
  std::vector<Item> chosen;
  const auto addFor = [&](const auto& trait) {
    for (const Item& item : items) {
      if (std::ranges::count(chosen, trait(item), trait) == 0) chosen.push_back(item);
    }
  };
  (addFor(traits), ...);
  return chosen;
}

}  // namespace gemmlt::test
