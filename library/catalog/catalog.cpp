#include "library/catalog/catalog.hpp"

#include <zstd.h>

#include <algorithm>
#include <tuple>

#include "library/catalog/index.hpp"
#include "library/support/error.hpp"
#include "library/support/file.hpp"
#include "library/support/limits.hpp"

namespace gemmlt {
namespace {

constexpr gemmltStatus_t kLost = GEMMLT_STATUS_NOT_INITIALIZED;

}  // namespace

SolutionIndex indexOfName(std::string_view solutionName) {
  constexpr uint64_t kFirst = uint64_t{1} << 30;
  return static_cast<SolutionIndex>(kFirst + checksumOf(solutionName) % kFirst);
}

const Solution* Catalog::find(SolutionIndex index) const {
  const auto found = std::ranges::lower_bound(solutions, index, {}, &Solution::index);
  return found != solutions.end() && found->index == index ? &*found : nullptr;
}

std::optional<uint32_t> Catalog::find(ArgumentLayout support) const {
  const auto found = std::ranges::find(kernels, support, &Kernel::arguments);
  return found != kernels.end() ? std::optional<uint32_t>(found - kernels.begin()) : std::nullopt;
}

const DeviceLogic& Catalog::logicFor(int32_t computeUnits) const {
  return *std::ranges::min_element(devices, {}, [&](const DeviceLogic& device) {
    // Partitions of two cards may look alike. That of the larger has the smaller share of bandwidth.
    const int32_t partitions = device.partitionsOf(computeUnits);
    return std::tuple(partitions != 1, -partitions, std::abs(device.computeUnits - computeUnits));
  });
}

std::filesystem::path catalogRootOfProgram() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/gemmlt";
}

std::vector<std::string> installedTargets(const std::filesystem::path& root) {
  std::vector<std::string> targets;
  std::error_code error;
  // A folder without its index counts, so that loading it reports the missing file. compat has the drop-ins.
  for (const auto& entry : std::filesystem::directory_iterator(root, error)) {
    if (entry.is_directory() && entry.path().filename() != "compat")
      targets.push_back(entry.path().filename());
  }
  if (error) fail(kLost, "cannot list the catalogs in {}: {}", root.string(), error.message());
  std::ranges::sort(targets);
  return targets;
}

Catalog loadCatalog(const std::filesystem::path& root, std::string_view target) {
  const std::filesystem::path path = root / target / kIndexFile;
  Catalog catalog = decodeIndex(readFile(path, limits::kIndexBytes, kLost), path);
  if (catalog.target != target) {
    fail(kLost, "the catalog index {} was built for {}, not {}", path.string(), catalog.target, target);
  }
  return catalog;
}

std::vector<std::byte> readCodeObject(const Catalog& catalog, const Kernel& kernel) {
  const std::filesystem::path path = catalog.folder / kernel.file;
  const std::string contents = readFile(path, limits::kCodeObjectBytes, kLost);
  if (checksumOf(contents) != kernel.checksum) {
    fail(kLost, "the code object {} was truncated or altered: its checksum is not the one in the index",
         path.string());
  }
  const uint64_t size = ZSTD_getFrameContentSize(contents.data(), contents.size());
  std::vector<std::byte> object(size <= limits::kCodeObjectBytes ? size : 0);
  if (ZSTD_decompress(object.data(), object.size(), contents.data(), contents.size()) != size ||
      ZSTD_isError(size) != 0) {
    fail(kLost, "the code object {} is not up to {} bytes compressed by zstd", path.string(),
         limits::kCodeObjectBytes);
  }
  return object;
}

std::string compressCodeObject(std::string_view object) {
  constexpr int kLevel = 9;  // Higher ones take seconds for a catalog, and save little.
  std::string packed(ZSTD_compressBound(object.size()), '\0');
  const size_t size = ZSTD_compress(packed.data(), packed.size(), object.data(), object.size(), kLevel);
  if (ZSTD_isError(size) != 0)
    fail(GEMMLT_STATUS_ALLOC_FAILED, "cannot compress a code object: {}", ZSTD_getErrorName(size));
  packed.resize(size);
  return packed;
}

}  // namespace gemmlt
