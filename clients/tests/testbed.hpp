// The device that the conformance suite runs on, and its catalog.
#pragma once

#include "clients/common/data.hpp"
#include "clients/common/matmul.hpp"
#include "clients/common/runtime.hpp"
#include "library/catalog/catalog.hpp"

namespace gemmlt::test {

// Each is made on first use, and throws an Error with the reason if it cannot be. Only handle() creates one.
const Catalog& catalog();
const clients::Runtime& runtime();
const clients::Handle& handle();

// What a problem and a solution must agree in.
struct Kind {
  TypeSet types;
  Layout layout;
  Scaling scaling = Scaling::none;
  Operation operation = Operation::matmul;

  static Kind of(const Solution& solution) {
    return {solution.types, solution.layout, solution.scaling(), solution.operation};
  }
  bool operator==(const Kind&) const = default;
};

// Those that the catalog has solutions for, the common types first.
std::vector<Kind> kindsOf(Operation operation);
// Those of plain matmuls without block scales, which may have any layout.
std::vector<TypeSet> typeSets();

inline constexpr std::array kLayouts{
    Layout{Transpose::no, Transpose::no}, Layout{Transpose::no, Transpose::yes},
    Layout{Transpose::yes, Transpose::no}, Layout{Transpose::yes, Transpose::yes}};

// Seeded by the running test's name and by --gtest_random_seed, so that a run can be repeated or varied.
clients::Random randomOfTest();

// An amount of work that suits the device.
template <class T>
T effort(T onGpu, T onHost, T inSimulator) {
  if (runtime().simulated()) return inSimulator;
  return runtime().isHardware() ? onGpu : onHost;
}

}  // namespace gemmlt::test
