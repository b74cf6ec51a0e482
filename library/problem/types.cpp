#include "library/problem/types.hpp"

#include <algorithm>
#include <deque>
#include <string>
#include <vector>

namespace gemmlt {
namespace {

using enum DataType;

class TypeSetList {
 public:
  TypeSetList() {
    add(f16, f16, {f16, f32});
    add(bf16, bf16, {bf16, f32});
    sets.push_back({"S", "S", {f32, f32, f32, Math::f32}});
    sets.push_back({"SSX", "S", {f32, f32, f32, Math::tf32}});
    sets.push_back({"D", "D", {f64, f64, f64, Math::f64}});
    sets.push_back({"I8II", "I8", {i8, i8, i32, Math::i32}});
    sets.push_back({"I8I8I", "I8", {i8, i8, i8, Math::i32}});
    addFp8(e4m3, e5m2);
    addFp8(e4m3Fnuz, e5m2Fnuz);
    for (const DataType a : {e4m3, e5m2, e2m3, e3m2, e2m1}) {
      for (const DataType b : {e4m3, e5m2, e2m3, e3m2, e2m1}) {
        if (bitsOf(a) < 8 || bitsOf(b) < 8) add(a, b, {bf16, f16, f32});
      }
    }
    for (const DataType weights : {i4, e2m1, i8}) add(weights, f16, {f16, f32});
    for (const DataType weights : {i4, e2m1, i8, e4m3, e4m3Fnuz}) add(weights, bf16, {bf16, f32});
    // Their inputs have a word of their own, since I8* in a stored logic file means the integer outputs.
    sets.push_back({"I8BS", "W8A8", {i8, i8, bf16, Math::f32}});
    sets.push_back({"I8HS", "W8A8", {i8, i8, f16, Math::f32}});
    sets.push_back({"I8SS", "W8A8", {i8, i8, f32, Math::f32}});
    // Likewise, S* in a stored logic file does not mean this one.
    sets.push_back({"SSE", "SSE", {f32, f32, f32, Math::emulated}});
  }

  std::vector<NamedTypeSet> sets;

 private:
  void addFp8(DataType fp8, DataType bf8) {
    for (const DataType a : {fp8, bf8}) {
      for (const DataType b : {fp8, bf8}) add(a, b, {bf16, f16, f32, fp8, bf8});
    }
    add(f16, fp8, {f16, f32, fp8});
    add(fp8, f16, {f16, f32, fp8});
  }

  void add(DataType a, DataType b, std::initializer_list<DataType> outputs) {
    const std::string inputs = std::string(letterOf(a)).append(a == b ? "" : letterOf(b));
    for (const DataType output : outputs) {
      const std::string_view name = names_.emplace_back(inputs).append(letterOf(output)).append("S");
      sets.push_back({name, name.substr(0, inputs.size()), {a, b, output, Math::f32}});
    }
  }

  std::deque<std::string> names_;
};

}  // namespace

std::span<const NamedTypeSet> allTypeSets() {
  // Never destroyed, as the profile log is written at exit.
  static const auto* const kList = new TypeSetList;
  return kList->sets;
}

std::string_view nameOf(const TypeSet& types) {
  for (const NamedTypeSet& named : allTypeSets()) {
    if (named.types == types) return named.name;
  }
  return {};
}

TypeSet nearestTo(const TypeSet& wanted, std::span<const NamedTypeSet> offered) {
  const auto distance = [](DataType from, DataType to) {
    if (from == to) return 0;
    // A wider type loses nothing, so it goes before a narrower one.
    const int gained = bitsOf(to) - bitsOf(from);
    return 64 + (gained < 0 ? -3 * gained : gained) + (isInteger(from) != isInteger(to) ? 64 : 0);
  };
  return std::ranges::min(offered, {},
                          [&](const NamedTypeSet& named) {
                            const TypeSet& types = named.types;
                            return 4 * (distance(wanted.a, types.a) + distance(wanted.b, types.b)) +
                                   distance(wanted.output, types.output) +
                                   (wanted.math != types.math ? 64 : 0);
                          })
      .types;
}

std::string_view letterOf(DataType type) {
  return std::ranges::find(kNumberFormats, type, &NumberFormat::type)->letter;
}

}  // namespace gemmlt
