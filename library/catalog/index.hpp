// A catalog's index file: the msgpack array [format version, checksum of the body, body]. The body is msgpack
// too. Its records are maps of named fields, except for solutions and extents, which are arrays.
#pragma once

#include "library/catalog/catalog.hpp"

namespace gemmlt {

inline constexpr std::string_view kIndexFile = "index.msgpack";
// Also rises when the kernels' arguments change, as older code objects would misread them.
inline constexpr uint32_t kIndexVersion = 4;

uint64_t checksumOf(std::string_view bytes);

std::string indexBodyOf(const Catalog& catalog);
// The file that holds this body.
std::string sealIndex(std::string_view body);
inline std::string encodeIndex(const Catalog& catalog) { return sealIndex(indexBodyOf(catalog)); }

// `path` is where the bytes came from, for the catalog's folder and for errors. The result has no
// flaw; see ranges.hpp.
Catalog decodeIndex(std::string_view bytes, const std::filesystem::path& path);

}  // namespace gemmlt
