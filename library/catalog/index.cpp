#include "library/catalog/index.hpp"

#include <xxhash.h>

#include <algorithm>
#include <msgpack.hpp>

#include "library/catalog/ranges.hpp"
#include "library/support/error.hpp"
#include "library/support/limits.hpp"
#include "library/support/text.hpp"

namespace gemmlt {
namespace {

// Each record lists its fields once, for both directions: `field(name, member)` packs or unpacks one.
template <class T, class Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

void visit(Is<Extent3> auto& extent, auto&& field) {
  field("m", extent.m);
  field("n", extent.n);
  field("k", extent.k);
}

void visit(Is<KernelLimits> auto& limits, auto&& field) {
  field("alignment", limits.alignment);
  field("row_multiple", limits.rowMultiple);
  field("min_k", limits.minK);
  field("max_size", limits.maxSize);
  field("max_ld_bytes", limits.maxLdBytes);
  field("max_stride_bytes", limits.maxStrideBytes);
  field("along_k", limits.alongK);
  field("transposes_a", limits.transposesA);
  field("one_type", limits.oneType);
  field("unswizzled", limits.unswizzled);
  field("strided_batch", limits.stridedBatch);
  field("channel_multiple", limits.channelMultiple);
  field("max_stride", limits.maxStride);
  field("max_reach", limits.maxReach);
}

void visit(Is<Kernel> auto& kernel, auto&& field) {
  field("name", kernel.name);
  field("family", kernel.family);
  field("file", kernel.file);
  field("checksum", kernel.checksum);
  field("tile", kernel.tile);
  field("instruction", kernel.instruction);
  field("fragment", kernel.fragment);
  field("threads", kernel.threads);
  field("shared_bytes", kernel.sharedBytes);
  field("occupancy", kernel.occupancy);
  field("stages", kernel.stages);
  field("teams", kernel.teams);
  field("persistent", kernel.persistent);
  field("ping_pong", kernel.pingPong);
  field("row_sum_parts", kernel.rowSumParts);
  field("group_bytes", kernel.groupBytes);
  field("staging_bytes", kernel.stagingBytes);
  field("limits", kernel.limits);
  field("exchanged", kernel.exchanged);
  field("narrowings", kernel.narrowings);
  field("width_step", kernel.widthStep);
  field("store_buffer_bytes", kernel.storeBufferBytes);
}

void visit(Is<Solution> auto& solution, auto&& field) {
  field("name", solution.name);
  field("index", solution.index);
  field("kernel", solution.kernel);
  field("a", solution.types.a);
  field("b", solution.types.b);
  field("output", solution.types.output);
  field("math", solution.types.math);
  field("trans_a", solution.layout.a);
  field("trans_b", solution.layout.b);
  field("cluster", solution.cluster);
  field("stream_k", solution.streamK);
  field("operation", solution.operation);
  field("scaling", solution.scaling);
}

void visit(Is<ModelConstants> auto& model, auto&& field) {
  for (const ModelConstant& constant : kModelConstants) field(constant.name, model.*constant.value);
}

void visit(Is<KernelTraits> auto& traits, auto&& field) {
  field("promotes_fp8", traits.promotesFp8);
  field("fast_scalar_scales", traits.fastScalarScales);
  field("stores_by_tma", traits.storesByTma);
}

void visit(Is<DeviceLogic> auto& device, auto&& field) {
  field("name", device.name);
  field("compute_units", device.computeUnits);
  field("chiplets", device.chiplets);
  field("clock_ghz", device.clockGhz);
  field("memory_gbps", device.memoryGBps);
  field("l2_bytes", device.l2Bytes);
  field("flops_per_cycle", device.flopsPerCycle);
  field("model_source", device.modelSource);
  field("model", device.model);
  field("unit_groups", device.unitGroups);
  field("traits", device.traits);
}

void visit(Is<Catalog> auto& catalog, auto&& field) {
  field("target", catalog.target);
  field("devices", catalog.devices);
  field("kernels", catalog.kernels);
  field("solutions", catalog.solutions);
}

template <class T>
concept Record = requires(T& value) { visit(value, [](std::string_view, auto&) {}); };
template <class T>
concept RecordList = Record<typename T::value_type>;
// There are thousands of these, and their fields' names would be most of the file and of the time to load it.
template <class T>
concept Positional = std::same_as<T, Solution> || std::same_as<T, Extent3>;

using Packer = msgpack::packer<msgpack::sbuffer>;

template <class T>
void pack(Packer& packer, const T& value) {
  if constexpr (Record<T>) {
    uint32_t count = 0;
    visit(value, [&](std::string_view, const auto&) { ++count; });
    Positional<T> ? packer.pack_array(count) : packer.pack_map(count);
    visit(value, [&](std::string_view name, const auto& member) {
      pack(Positional<T> ? packer : packer.pack(name), member);
    });
  } else if constexpr (RecordList<T>) {
    packer.pack_array(value.size());
    for (const auto& item : value) pack(packer, item);
  } else if constexpr (std::is_enum_v<T>) {
    packer.pack(static_cast<std::underlying_type_t<T>>(value));
  } else {
    packer.pack(value);
  }
}

// A field that the index lacks keeps its default, so adding one at the end needs no new format version.
template <class T>
void unpack(const msgpack::object& object, T& value) {
  if constexpr (Positional<T>) {
    if (object.type != msgpack::type::ARRAY) throw msgpack::type_error();
    uint32_t next = 0;
    visit(value, [&](std::string_view, auto& member) {
      if (next < object.via.array.size) unpack(object.via.array.ptr[next++], member);
    });
  } else if constexpr (Record<T>) {
    if (object.type != msgpack::type::MAP) throw msgpack::type_error();
    visit(value, [&](std::string_view name, auto& member) {
      for (const msgpack::object_kv& entry : object.via.map) {
        if (entry.key.as<std::string_view>() == name) return unpack(entry.val, member);
      }
    });
  } else if constexpr (RecordList<T>) {
    if (object.type != msgpack::type::ARRAY) throw msgpack::type_error();
    value.reserve(object.via.array.size);
    for (const msgpack::object& item : object.via.array) unpack(item, value.emplace_back());
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(object.as<std::underlying_type_t<T>>());
  } else {
    object.convert(value);
  }
}

// The result points into `bytes`. The limits keep a damaged length from becoming a huge allocation.
msgpack::object_handle parse(std::string_view bytes) {
  constexpr size_t kMaxItems = 1 << 17;
  constexpr size_t kMaxFields = 1 << 10;
  constexpr size_t kMaxDepth = 8;
  const msgpack::unpack_limit limit(kMaxItems, kMaxFields, limits::kIndexBytes, limits::kIndexBytes, 0,
                                    kMaxDepth);
  const auto neverCopy = [](msgpack::type::object_type, size_t, void*) { return true; };
  return msgpack::unpack(bytes.data(), bytes.size(), neverCopy, nullptr, limit);
}

[[noreturn]] void refuse(const std::filesystem::path& path, std::string_view cause) {
  fail(GEMMLT_STATUS_NOT_INITIALIZED, "the catalog index {} {}; build or install gemmlt again", path.string(),
       cause);
}

}  // namespace

uint64_t checksumOf(std::string_view bytes) { return XXH64(bytes.data(), bytes.size(), 0); }

std::string indexBodyOf(const Catalog& catalog) {
  msgpack::sbuffer body;
  Packer packer(body);
  pack(packer, catalog);
  return {body.data(), body.size()};
}

std::string sealIndex(std::string_view body) {
  msgpack::sbuffer file;
  Packer(file)
      .pack_array(3)
      .pack(kIndexVersion)
      .pack(checksumOf(body))
      .pack_bin(body.size())
      .pack_bin_body(body.data(), body.size());
  return {file.data(), file.size()};
}

Catalog decodeIndex(std::string_view bytes, const std::filesystem::path& path) {
  Catalog catalog;
  catalog.folder = path.parent_path();
  try {
    const msgpack::object_handle file = parse(bytes);
    const auto parts = file->as<std::vector<msgpack::object>>();
    if (parts.empty()) throw msgpack::type_error();
    if (const auto version = parts[0].as<uint32_t>(); version != kIndexVersion) {
      refuse(path,
             fmt::format("has format version {}, and this library reads version {}", version, kIndexVersion));
    }
    if (parts.size() != 3) throw msgpack::type_error();
    const auto body = parts[2].as<std::string_view>();
    if (checksumOf(body) != parts[1].as<uint64_t>()) refuse(path, "was altered: its checksum does not match");
    unpack(*parse(body), catalog);
  } catch (const msgpack::insufficient_bytes&) {
    refuse(path, fmt::format("is truncated at {} bytes", bytes.size()));
  } catch (const msgpack::unpack_error& error) {
    refuse(path, fmt::format("is not valid msgpack ({})", error.what()));
  } catch (const msgpack::type_error&) {
    refuse(path, "does not have the structure of an index");
  }
  if (const auto flaw = flawOf(catalog)) refuse(path, "contradicts itself: " + printable(*flaw));
  return catalog;
}

}  // namespace gemmlt
