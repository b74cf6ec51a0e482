// The kernels that run beside a GEMM, or alone. A catalog lists them by their family, with no solutions.
#pragma once

#include <optional>

#include "library/catalog/catalog.hpp"

namespace gemmlt {

enum class Support : uint8_t { repack, matrixTransform, biasGradient, groupSetUp, groupMaps };

inline constexpr auto kSupportFamilies = std::to_array<std::string_view>(
    {"repack", "matrix_transform", "bias_gradient", "group_set_up", "group_maps"});

constexpr std::string_view familyOf(Support support) {
  return kSupportFamilies.at(static_cast<size_t>(support));
}

// Its position in Catalog::kernels.
inline std::optional<uint32_t> findSupportKernel(const Catalog& catalog, Support support) {
  for (uint32_t kernel = 0; kernel < catalog.kernels.size(); ++kernel) {
    if (catalog.kernels[kernel].family == familyOf(support)) return kernel;
  }
  return std::nullopt;
}

// The host needs neither support kernels nor workspace for them.
inline bool runsOnHost(const Kernel& kernel) { return kernel.family == "openblas"; }

}  // namespace gemmlt
