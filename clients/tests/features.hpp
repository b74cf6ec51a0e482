// Everything that a matmul can have beyond its kind and its sizes, as a list of changes to a trial.
#pragma once

#include "clients/tests/cases.hpp"

namespace gemmlt::test {

struct Feature {
  std::string_view name;
  std::function<void(Trial&, clients::Random&)> apply;
};

// The epilogues come first, the common ones first of all. Each picks its bias and aux types at random.
std::span<const Feature> allFeatures();
std::span<const Feature> epilogues();
std::span<const Feature> commonEpilogues();
std::span<const Feature> gates();  // Each picks its layout at random, and sets beta to 0.

// Nothing if the trial's types, its solution or its other features rule it out. The trial is padded afresh.
std::optional<Trial> with(Trial trial, const Feature& feature, clients::Random& random);
// With those of them that it can have.
Trial with(Trial trial, std::initializer_list<std::string_view> names, clients::Random& random);
Trial withOneOf(const Trial& trial, std::span<const Feature> features, clients::Random& random);
// An epilogue and several other features.
Trial withAMix(Trial trial, clients::Random& random);

}  // namespace gemmlt::test
