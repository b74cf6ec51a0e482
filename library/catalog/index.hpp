// A catalog's index file is the msgpack array [interface hash, checksum of the body, body]. The body is
// msgpack too, with each record an array of its fields. Only the build that wrote an index reads it.
#pragma once

#include "library/catalog/catalog.hpp"

namespace gemmlt {

inline constexpr std::string_view kIndexFile = "index.msgpack";

uint64_t checksumOf(std::string_view bytes);

std::string indexBodyOf(const Catalog& catalog);
// The file that holds this body.
std::string sealIndex(std::string_view body);
inline std::string encodeIndex(const Catalog& catalog) { return sealIndex(indexBodyOf(catalog)); }

// `path` is where the bytes came from, for the catalog's folder and for errors. The result has no
// flaw; see ranges.hpp.
Catalog decodeIndex(std::string_view bytes, const std::filesystem::path& path);

}  // namespace gemmlt
