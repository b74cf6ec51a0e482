// Runs the kernel compiler, in parallel and only where the command or a source has changed.
#pragma once

#include "python-free-tools/catalog/build.hpp"

namespace gemmlt::catalog {

inline constexpr std::string_view kCompressedExtension = ".zst";

inline constexpr gemmltStatus_t kBuildFailed = GEMMLT_STATUS_EXECUTION_FAILED;

// Completes each recipe's kernel and gives its code object, which is empty for the host.
std::vector<std::string> compileAll(std::vector<Recipe>& recipes, const BuildOptions& options);

}  // namespace gemmlt::catalog
