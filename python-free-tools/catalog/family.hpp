// What a kernel family gives gemmlt-catalog. Each family's folder has its declaration.cpp.
#pragma once

#include "kernels/targets.hpp"
#include "python-free-tools/catalog/logic.hpp"

namespace gemmlt::catalog {

// One kernel to build. Its file and checksum, and each solution's index and kernel, are filled in later.
struct Recipe {
  Kernel kernel;
  std::vector<Solution> solutions;
  std::string source;              // The path starts in kernels/.
  std::vector<std::string> flags;  // The toolchain adds its own, and defines GEMMLT_KERNEL_NAME.
  // The share of its main loop in which gemmlt-sim --timing finds the matrix pipe busy, if its line says.
  std::optional<double> busy{};
  std::string twinOf{};  // The kernel whose Kernel::gatedTwin this is, if any.
  bool ownCode = false;  // It needs instructions that Target::codeTarget may lack.
};

// Each checks a tile line's keys and values, and gives the kernels that it stands for.
using Declaration = std::vector<Recipe>(const LogicValue& line, const Target& target);
Declaration declareAmdGemm, declareMmaSync, declareMultistage, declareMx, declareOpenBlas, declareSkinny,
    declareTiny, declareTransform3d, declareWgmma;

// Every GPU target has these, whatever its logic files list.
std::vector<Recipe> supportRecipes(const Target& target);

const Target& targetNamed(std::string_view name);
// Hands the line to the family that it names.
std::vector<Recipe> declare(const LogicValue& line, const Target& target);

// For a tile line with `gated`. The family still has to give it its flags and its limits on gates.
Recipe gatedTwinOf(const Recipe& plain);
// For a tile line with `out_scales`, whose kernel runs only under a gate and needs no twin.
void giveOutScales(const LogicValue& line, Recipe& recipe);

// It gives text such as "128x256x64".
std::string nameOf(Extent3 extent);

// The name is <target>_<types>_<layout>_<parameters>[_CL<cluster>][_SK].
Solution makeSolution(const Target& target, TypeSet types, Layout layout, std::string_view parameters,
                      Extent3 cluster = {}, bool streamK = false);
// Adds _BS128 or _MX to the name, and then _GG, _CONV or _T3D. Both operands take either layout of such
// scales.
Solution specialised(Solution solution, Operation operation, Scaling scaling = Scaling::none);

}  // namespace gemmlt::catalog
