// Whole files. Each failure has the given status and names the path and the cause.
#pragma once

#include <gemmlt/gemmlt.h>

#include <filesystem>
#include <string>
#include <string_view>

namespace gemmlt {

std::string readFile(const std::filesystem::path& path, size_t maxBytes, gemmltStatus_t status);

// A reader sees the old contents or the new, never a part.
void replaceFile(const std::filesystem::path& path, std::string_view contents, gemmltStatus_t status);

}  // namespace gemmlt
