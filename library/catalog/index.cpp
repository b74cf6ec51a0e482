#include "library/catalog/index.hpp"

#include <xxhash.h>

#include <algorithm>
#include <msgpack.hpp>

#include "library/catalog/interface.hpp"
#include "library/catalog/ranges.hpp"
#include "library/support/error.hpp"
#include "library/support/limits.hpp"
#include "library/support/text.hpp"

namespace gemmlt {
namespace {

// Each record lists its fields once, for both directions.
template <class T, class Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

auto fieldsOf(Is<Extent3> auto& e) { return std::tie(e.m, e.n, e.k); }
auto fieldsOf(Is<Epilogues> auto& e) { return std::tie(e.first.bits, e.second.bits, e.third.bits); }

auto fieldsOf(Is<KernelLimits> auto& l) {
  return std::tie(l.alignment, l.rowMultiple, l.depthMultiple, l.minK, l.maxSize, l.maxLdBytes,
                  l.maxStrideBytes, l.alongK, l.transposesA, l.oneType, l.unswizzled, l.stridedBatch,
                  l.gathersNear, l.readsShuffled, l.channelMultiple, l.maxStride, l.maxReach, l.window,
                  l.maxWindowBytes, l.gateMultiple, l.maxGateBytes);
}

auto fieldsOf(Is<CompactEntry> auto& e) {
  return std::tie(e.name, e.a, e.b, e.output, e.features.bits, e.shuffled, e.zeroPoints, e.shortGroups);
}

auto fieldsOf(Is<Kernel> auto& k) {
  return std::tie(k.name, k.family, k.file, k.checksum, k.compactEntries, k.arguments, k.loadPath,
                  k.promotion, k.walk, k.limits, k.fastEpilogues, k.unalignedEpilogues, k.storesWholeChunks,
                  k.rowSumParts, k.tile, k.instruction, k.waveTile, k.exchanged, k.narrowings, k.widthStep,
                  k.threads, k.sharedBytes, k.occupancy, k.stages, k.teams, k.slices, k.pingPong,
                  k.loadsInTurns, k.persistent, k.groupBytes, k.stagingBytes, k.storeBufferBytes,
                  k.gatedTwin);
}

auto fieldsOf(Is<Solution> auto& s) {
  return std::tie(s.name, s.index, s.kernel, s.types.a, s.types.b, s.types.output, s.types.math, s.layout.a,
                  s.layout.b, s.cluster, s.streamK, s.operation, s.scalesOfA.bits, s.scalesOfB.bits,
                  s.outScale);
}

auto fieldsOf(Is<ModelConstants> auto& model) {
  return std::apply([&](auto... constants) { return std::tie(model.*constants.value...); }, kModelConstants);
}

auto fieldsOf(Is<DeviceLogic> auto& d) {
  return std::tie(d.name, d.computeUnits, d.unitGroups, d.chiplets, d.clockGhz, d.memoryGBps, d.l2Bytes,
                  d.flopsPerCycle, d.modelSource, d.model, d.efficiencies);
}

auto fieldsOf(Is<Catalog> auto& c) { return std::tie(c.target, c.devices, c.kernels, c.solutions); }

template <class T>
concept Record = requires(T& value) { fieldsOf(value); };
template <class T>
concept RecordList = Record<typename T::value_type>;

using Packer = msgpack::packer<msgpack::sbuffer>;

template <class T>
void pack(Packer& packer, const T& value) {
  if constexpr (Record<T>) {
    packer.pack_array(std::tuple_size_v<decltype(fieldsOf(value))>);
    std::apply([&](const auto&... fields) { (pack(packer, fields), ...); }, fieldsOf(value));
  } else if constexpr (RecordList<T>) {
    packer.pack_array(value.size());
    for (const auto& item : value) pack(packer, item);
  } else if constexpr (std::is_enum_v<T>) {
    packer.pack(static_cast<std::underlying_type_t<T>>(value));
  } else {
    packer.pack(value);
  }
}

template <class T>
void unpack(const msgpack::object& object, T& value) {
  if constexpr (Record<T>) {
    if (object.type != msgpack::type::ARRAY ||
        object.via.array.size != std::tuple_size_v<decltype(fieldsOf(value))>)
      throw msgpack::type_error();
    const msgpack::object* next = object.via.array.ptr;
    std::apply([&](auto&... fields) { (unpack(*next++, fields), ...); }, fieldsOf(value));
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
      .pack(interfaceHash())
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
    if (parts[0].as<uint64_t>() != interfaceHash())
      refuse(path, "was built from other sources than this library");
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
