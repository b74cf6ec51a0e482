// The AMD kernels that are instances of kernels/amd/gemm.hip.
#pragma once

#include "python-free-tools/catalog/vendor.hpp"

namespace gemmlt::catalog {

// What a compute unit has.
struct AmdArchitecture {
  int waveSize;
  int simds;
  int ldsBytes;

  // Of a target, or of a kernel's name, which starts with one.
  static AmdArchitecture of(std::string_view name) {
    if (name.starts_with("gfx12")) return {.waveSize = 32, .simds = 2, .ldsBytes = 64 << 10};
    return {.waveSize = 64, .simds = 4, .ldsBytes = (name.starts_with("gfx950") ? 160 : 64) << 10};
  }
};

// Their flags are only the definitions.
std::vector<Recipe> amdGemmRecipesOf(const LogicValue& line, std::string_view target);

}  // namespace gemmlt::catalog
