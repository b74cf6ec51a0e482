#include "python-free-tools/catalog/family.hpp"

namespace gemmlt::catalog {

namespace {

// `name` is what a tile line calls it. One folder may serve two names, such as a tuned loader and a general
// one.
struct Family {
  std::string_view name;
  EnumSet<Vendor> vendors;
  Declaration* declare;
  bool takesWeightTypes = false;  // Those of weight-only matmuls, and of W8A8.
};

constexpr Family kFamilies[]{{"tma", {Vendor::nvidia}, declareWgmma, true},
                             {"general", {Vendor::nvidia}, declareWgmma, true},
                             {"fma", {Vendor::nvidia}, declareMmaSync},
                             {"mma", {Vendor::nvidia}, declareMmaSync},
                             {"multistage", {Vendor::nvidia}, declareMultistage, true},
                             {"multistage_general", {Vendor::nvidia}, declareMultistage, true},
                             {"tuned", {Vendor::amd}, declareAmdGemm, true},
                             {"general", {Vendor::amd}, declareAmdGemm, true},
                             {"weights", {Vendor::amd}, declareAmdGemm, true},
                             {"weights_general", {Vendor::amd}, declareAmdGemm, true},
                             {"skinny", {Vendor::amd}, declareSkinny, true},
                             {"mx", {Vendor::amd}, declareMx},
                             {"mx_general", {Vendor::amd}, declareMx},
                             {"transform3d", {Vendor::nvidia, Vendor::amd}, declareTransform3d},
                             {"tiny", {Vendor::nvidia, Vendor::amd}, declareTiny},
                             {"openblas", {Vendor::host}, declareOpenBlas, true}};

}  // namespace

const Target& targetNamed(std::string_view name) {
  if (const Target* target = findTarget(name)) return *target;
  fail(kInvalid, "kernels/targets.hpp has no row for the target {}", printable(name));
}

std::vector<Recipe> declare(const LogicValue& line, const Target& target) {
  std::vector<std::string_view> names;
  std::vector<const Family*> families;
  for (const Family& family : kFamilies) {
    if (!family.vendors.has(target.architecture.vendor)) continue;
    names.push_back(family.name);
    families.push_back(&family);
  }
  const size_t chosen = line.at("family").oneOf(names);
  for (const TypeSet& types : typeSetsOf(line)) {
    if (!families[chosen]->takesWeightTypes && (isWeightOnly(types) || scalesIntegerSums(types)))
      line.at("types").refuse("types has {}, for which the family {} has no kernels", nameOf(types),
                              names[chosen]);
  }
  std::vector<Recipe> recipes = families[chosen]->declare(line, target);
  for (Recipe& recipe : recipes) {
    if (recipe.kernel.family.empty()) recipe.kernel.family = names[chosen];
  }
  return recipes;
}

Recipe gatedTwinOf(const Recipe& plain) {
  Recipe twin{.kernel = plain.kernel,
              .solutions = {},
              .source = plain.source,
              .flags = plain.flags,
              .twinOf = plain.kernel.name,
              .ownCode = plain.ownCode};
  twin.kernel.name += "_GATE";
  twin.kernel.limits.gateMultiple = 2;
  return twin;
}

void giveOutScales(const LogicValue& line, Recipe& recipe) {
  const auto suits = [](const Solution& solution) {
    return solution.scaling() == Scaling::f32Per128 && isAllE4m3(solution.types) &&
           solution.layout == Layout{Transpose::yes, Transpose::no};
  };
  if (recipe.kernel.tile.m != OutScales::kRowsOfA || line.flag("gated") ||
      !std::ranges::all_of(recipe.solutions, suits)) {
    line.refuse(
        "out_scales needs block_scales, E4M3 throughout, the layout TN and an M of {}, and does not go with "
        "gated",
        OutScales::kRowsOfA);
  }
  recipe.kernel.limits.gateMultiple = 2;
  for (Solution& solution : recipe.solutions) solution.outScale = Scale::vector128;
}

std::string nameOf(Extent3 extent) { return fmt::format("{}x{}x{}", extent.m, extent.n, extent.k); }

Solution makeSolution(const Target& target, TypeSet types, Layout layout, std::string_view parameters,
                      Extent3 cluster, bool streamK) {
  std::string name = fmt::format("{}_{}_{}_{}", target.name, nameOf(types), nameOf(layout), parameters);
  if (cluster != Extent3{}) name += "_CL" + nameOf(cluster);
  if (streamK) name += "_SK";
  return {.name = std::move(name),
          .types = types,
          .layout = layout,
          .cluster = cluster,
          .streamK = streamK,
          .scalesOfA = widensWeights(types) ? scalesOfWeights(types) : kOuterScales};
}

Solution specialised(Solution solution, Operation operation, Scaling scaling) {
  constexpr std::array<std::string_view, 3> kScalings{"", "_BS128", "_MX"};
  constexpr std::array<std::string_view, 4> kOperations{"", "_GG", "_CONV", "_T3D"};
  solution.name.append(kScalings.at(static_cast<size_t>(scaling)))
      .append(kOperations.at(static_cast<size_t>(operation)));
  solution.operation = operation;
  if (scaling == Scaling::f32Per128)
    solution.scalesOfA = solution.scalesOfB = {Scale::vector128, Scale::block128};
  if (scaling == Scaling::mx) solution.scalesOfA = solution.scalesOfB = {Scale::mx, Scale::mxSwizzled};
  return solution;
}

}  // namespace gemmlt::catalog
