// A catalog's index file: the msgpack array [format version, checksum of the body, body]. The body is msgpack
// too. Its records are maps of named fields, except for solutions and extents, which are arrays.
#pragma once

#include "library/catalog/catalog.hpp"

namespace gemmlt {

inline constexpr std::string_view kIndexFile = "index.msgpack";
inline constexpr uint32_t kIndexVersion = 2;
// Of an index or a code object.
inline constexpr size_t kMaxCatalogFileBytes = size_t{64} << 20;

uint64_t checksumOf(std::string_view bytes);

std::string encodeIndex(const Catalog& catalog);
// `path` is where the bytes came from, for the catalog's folder and for errors.
Catalog decodeIndex(std::string_view bytes, const std::filesystem::path& path);

}  // namespace gemmlt
