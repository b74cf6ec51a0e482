// The host's solutions call OpenBLAS, so there is nothing to compile.
#include "python-free-tools/catalog/family.hpp"

namespace gemmlt::catalog {
namespace {

// The host has every operation and scaling that exists for these types and this layout.
void addKinds(const Solution& plain, std::vector<Solution>& solutions) {
  const TypeSet& types = plain.types;
  const bool wholeBytes = bitsOf(types.a) >= 8 && bitsOf(types.b) >= 8;
  const bool narrow = isNarrowFloat(types.a) && isNarrowFloat(types.b);
  const bool halves = bitsOf(types.a) == 16 && bitsOf(types.b) == 16;
  const bool alongK = plain.layout == Layout{Transpose::yes, Transpose::no};
  const bool weights = widensWeights(types) && alongK;
  if (isWeightOnly(types) ? alongK : wholeBytes) solutions.push_back(plain);
  const bool groupsWeights = weights && !isNarrowFloat(types.output);
  if (halves || (narrow && wholeBytes) || groupsWeights || scalesIntegerSums(types))
    solutions.push_back(specialised(plain, Operation::grouped));
  if (halves && alongK) solutions.push_back(specialised(plain, Operation::convolution));
  if (types.math == Math::f64 && plain.layout == Layout{})
    solutions.push_back(specialised(plain, Operation::transform3d));
  for (const Operation operation : {Operation::matmul, Operation::grouped}) {
    if (narrow && wholeBytes) solutions.push_back(specialised(plain, operation, Scaling::f32Per128));
    if (alongK && isAllE4m3(types)) {
      Solution quantising = plain;
      quantising.name += "_OS";
      quantising.outScale = Scale::vector128;
      solutions.push_back(specialised(quantising, operation, Scaling::f32Per128));
    }
    if (narrow && !isFnuz(types.a) && !isNarrowFloat(types.output))
      solutions.push_back(specialised(plain, operation, Scaling::mx));
  }
}

}  // namespace

std::vector<Recipe> declareOpenBlas(const LogicValue& line, const Target& target) {
  line.allowKeys({"family", "types", "layouts"});

  Recipe recipe;
  recipe.kernel.name = fmt::format("{}_OpenBLAS", target.name);
  recipe.kernel.arguments = ArgumentLayout::none;
  recipe.kernel.walk = Walk::ascending;  // Where the order matters, the back end does without OpenBLAS.
  // OpenBLAS does its own blocking; this is only the unit in which selection counts work.
  recipe.kernel.tile = {64, 64, 64};
  recipe.kernel.threads = 1;
  recipe.kernel.limits.gateMultiple = 2;
  recipe.kernel.limits.readsShuffled = true;
  recipe.kernel.fastEpilogues =
      recipe.kernel.unalignedEpilogues = {{Feature::bias, Feature::c, Feature::activation}};
  recipe.kernel.persistent = true;
  for (const TypeSet& types : typeSetsOf(line)) {
    for (const Layout layout : layoutsOf(line)) {
      addKinds(makeSolution(target, types, layout, "OpenBLAS"), recipe.solutions);
    }
  }
  return {recipe};
}

}  // namespace gemmlt::catalog
