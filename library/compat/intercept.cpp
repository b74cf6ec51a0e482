// Compiled once for each drop-in, with GEMMLT_VENDOR_PREFIX set to the start of its names.
#include "library/compat/intercept.hpp"

#include <algorithm>
#include <cstring>

#include "library/compat/grants.hpp"
#include "library/compat/tally.hpp"

#define GEMMLT_JOINED(prefix, name, ...) GEMMLT_INTERCEPT(kLt, prefix##name, __VA_ARGS__)
#define GEMMLT_PREFIXED(prefix, ...) GEMMLT_JOINED(prefix, __VA_ARGS__)
#define GEMMLT_LT(...) GEMMLT_PREFIXED(GEMMLT_VENDOR_PREFIX, __VA_ARGS__)

namespace gemmlt::compat {
namespace {

// If memory runs out, the descriptor has no note, and so its matmuls go to the real library.
template <class Change>
void changeNote(Descriptor descriptor, const Change& change) {
  try {
    change();
  } catch (const std::bad_alloc&) {
    dropNote(descriptor);
  }
}

// A descriptor's first values are noted as if they had been set.
void begin(const RealLibrary* library, Place place, const DescriptorKind& kind,
           std::initializer_list<Attributes::Entry> values) {
  changeNote(*place.descriptor, [&] {
    Note note{library, {}, place.ownedBytes.value_or(kind.watchedBytes), place.ownedBytes.has_value()};
    note.settings.reserve(8);
    for (const auto& [ours, value] : values) {
      const Attribute& row = *std::ranges::find(kind.attributes, ours, &Attribute::ours);
      note.settings.push_back({row.theirs, row.size, value});
    }
    keepNote(*place.descriptor, std::move(note));
  });
}

// It reads no more of the buffer than the real library did, as programs overstate its size.
Setting settingOf(const DescriptorKind& kind, int attribute, const void* buffer, size_t size) {
  Setting setting{attribute, buffer == nullptr ? 0 : size, 0};
  const auto row = std::ranges::find(kind.attributes, attribute, &Attribute::theirs);
  if (row == kind.attributes.end()) return setting;
  if (row->buffer == Buffer::orLarger) setting.size = std::min(setting.size, row->size);
  if (setting.size != row->size) return setting;
  std::memcpy(&setting.value, buffer, setting.size);
  if (setting.size == sizeof(int32_t)) setting.value = static_cast<int32_t>(setting.value);
  return setting;
}

Status set(const void* caller, const DescriptorKind& kind, RealLibrary::Set* RealLibrary::* function,
           Descriptor descriptor, int attribute, const void* buffer, size_t size) {
  const RealLibrary* maker = makerOf(descriptor);
  const Status status = forward(maker != nullptr ? maker : realLibraryOf(caller), function, descriptor,
                                attribute, buffer, size);
  if (maker != nullptr && status == Status::success)
    changeNote(descriptor, [&] { noteSetting(descriptor, settingOf(kind, attribute, buffer, size)); });
  return status;
}

Status destroy(const void* caller, RealLibrary::Destroy* RealLibrary::* function, Descriptor descriptor) {
  return forward(forget(caller, descriptor), function, descriptor);
}

// A matmul uses only the workspace that its algo asked for, so the algo asks for enough for either library.
Status noteOffers(const RealLibrary* library, RealHandle handle, const Descriptors& descriptors,
                  RealPreference preference, std::byte* results, int count) try {
  Translation call;
  if (call.read(descriptors)) return Status::success;
  call.require(standingUniformity(library, handle));
  uint64_t limit = 0;
  size_t written = 0;
  forward(library, &RealLibrary::preferenceGet, preference, GEMMLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &limit,
          sizeof(limit), &written);
  const bool forbidsSplit = preferenceForbidsSplit(library, preference, limit);
  if (forbidsSplit) call.require(GEMMLT_UNIFORM_ELEMENTS);
  std::optional<size_t> wanted;
  call.dropCUnlessRead(nullptr);
  if (limit == 0 || call.check()) wanted = 0;
  for (int i = 0; i < count; ++i) {
    std::byte* result = results + i * kVendor.resultBytes;
    const auto* algo = reinterpret_cast<RealAlgo>(result);
    // An algo that was offered before can get no more than it has.
    const Grant held = grantOf(algo, call);
    const bool settled = held.offered && held.workspaceBytes <= limit;
    if (!settled && !wanted) wanted = Prepared(call).wantedWorkspace(limit);
    size_t& bytes = workspaceIn(result);
    bytes = std::max(bytes, settled ? held.workspaceBytes : wanted.value_or(0));
    noteGrant(algo, call, {bytes, true, forbidsSplit});
  }
  return Status::success;
} catch (const std::bad_alloc&) {
  return kVendor.allocFailed;
}

// Cuts the workspace down to what the algo asked for, since other streams may be passing the same buffer.
// With no algo, the real library too may use all of it.
Objection honourAlgo(RealAlgo algo, Translation& call, Pointers& pointers) {
  if (algo == nullptr) return {};
  const Grant grant = grantOf(algo, call);
  if (grant.choosesSplit) return "the program has set or read its algo's split of K";
  if (grant.forbidsSplit) call.require(GEMMLT_UNIFORM_ELEMENTS);
  // A program may keep one algo for every count of tokens, and they must all get the same library's bits.
  if (!grant.offered && !call.isUniform())
    return "its algo is not one that the heuristic gave for this problem";
  pointers.workspaceBytes = grant.offered ? std::min(pointers.workspaceBytes, grant.workspaceBytes) : 0;
  return {};
}

// Nothing if the matmul is for the real library.
std::optional<Status> runOnGemmlt(const RealLibrary* library, RealHandle handle,
                                  const Descriptors& descriptors, RealAlgo algo, Pointers pointers) try {
  Translation call;
  if (const Objection unread = call.read(descriptors)) {
    tally(std::nullopt, *unread);
    return std::nullopt;
  }
  call.require(standingUniformity(library, handle));
  // The algo may add to what is checked, but the descriptors give the more telling reason.
  const Objection toAlgo = honourAlgo(algo, call, pointers);
  call.dropCUnlessRead(pointers.beta);
  if (const Objection objection = call.check(); objection || toAlgo) {
    tally(call.shape(), objection ? *objection : *toAlgo);
    return std::nullopt;
  }
  const Prepared prepared(call);
  const Attempt attempt = prepared.multiply(pointers);
  tally(call.shape(), attempt.objection);
  return attempt.status(kVendor.executionFailed);
} catch (const std::bad_alloc&) {
  return std::nullopt;
}

}  // namespace

const RealLibrary* realLibraryOf(const void* caller, Descriptor descriptor) {
  const RealLibrary* maker = makerOf(descriptor);
  return maker != nullptr ? maker : realLibraryOf(caller);
}

Status noteWorkspace(RealAlgo algo, const Descriptors& descriptors, size_t bytes) try {
  if (Translation call; !call.read(descriptors)) noteGrant(algo, call, {.workspaceBytes = bytes});
  return Status::success;
} catch (const std::bad_alloc&) {
  return kVendor.allocFailed;
}

const RealLibrary* forget(const void* caller, Descriptor descriptor) {
  const RealLibrary* maker = dropNote(descriptor);
  return maker != nullptr ? maker : realLibraryOf(caller);
}

Status makeLayout(const void* caller, Place place, int type, uint64_t rows, uint64_t columns, int64_t ld) {
  const RealLibrary* library = realLibraryOf(caller);
  const Status status = place.ownedBytes ? forward(library, &RealLibrary::layoutInit, *place.descriptor,
                                                   *place.ownedBytes, type, rows, columns, ld)
                                         : forward(library, &RealLibrary::layoutCreate, place.descriptor,
                                                   type, rows, columns, ld);
  if (status != Status::success) return status;
  begin(library, place, kVendor.layout,
        {{GEMMLT_MATRIX_LAYOUT_TYPE, type},
         {GEMMLT_MATRIX_LAYOUT_ROWS, static_cast<int64_t>(rows)},
         {GEMMLT_MATRIX_LAYOUT_COLS, static_cast<int64_t>(columns)},
         {GEMMLT_MATRIX_LAYOUT_LD, ld}});
  return status;
}

Status makeDesc(const void* caller, Place place, int computeType, int scaleType) {
  const RealLibrary* library = realLibraryOf(caller);
  const Status status =
      place.ownedBytes ? forward(library, &RealLibrary::descInit, *place.descriptor, *place.ownedBytes,
                                 computeType, scaleType)
                       : forward(library, &RealLibrary::descCreate, place.descriptor, computeType, scaleType);
  if (status != Status::success) return status;
  begin(library, place, kVendor.desc, {{kComputeType, computeType}, {kScaleType, scaleType}});
  return status;
}

GEMMLT_LT(MatrixLayoutCreate, Descriptor* layout, int type, uint64_t rows, uint64_t columns, int64_t ld) {
  return makeLayout(GEMMLT_CALLER, {layout}, type, rows, columns, ld);
}

GEMMLT_LT(MatrixLayoutSetAttribute, Descriptor layout, int attribute, const void* buffer, size_t size) {
  return set(GEMMLT_CALLER, kVendor.layout, &RealLibrary::layoutSet, layout, attribute, buffer, size);
}

GEMMLT_LT(MatrixLayoutDestroy, Descriptor layout) {
  return destroy(GEMMLT_CALLER, &RealLibrary::layoutDestroy, layout);
}

GEMMLT_LT(MatmulDescCreate, Descriptor* desc, int computeType, int scaleType) {
  return makeDesc(GEMMLT_CALLER, {desc}, computeType, scaleType);
}

GEMMLT_LT(MatmulDescSetAttribute, Descriptor desc, int attribute, const void* buffer, size_t size) {
  return set(GEMMLT_CALLER, kVendor.desc, &RealLibrary::descSet, desc, attribute, buffer, size);
}

GEMMLT_LT(MatmulDescDestroy, Descriptor desc) {
  return destroy(GEMMLT_CALLER, &RealLibrary::descDestroy, desc);
}

// The algos are the real library's, as a program may inspect or save them, and any matmul may be handed over.
GEMMLT_LT(MatmulAlgoGetHeuristic, RealHandle handle, Descriptor desc, Descriptor a, Descriptor b,
          Descriptor c, Descriptor d, RealPreference preference, int requested, std::byte* results,
          int* count) {
  const RealLibrary* library = realLibraryOf(GEMMLT_CALLER, desc);
  const Status status = forward(library, &RealLibrary::heuristic, handle, desc, a, b, c, d, preference,
                                requested, results, count);
  return status == Status::success && !insideRealLibrary
             ? noteOffers(library, handle, {desc, a, b, c, d}, preference, results, *count)
             : status;
}

GEMMLT_LT(Matmul, RealHandle handle, Descriptor desc, const void* alpha, const void* a, Descriptor aLayout,
          const void* b, Descriptor bLayout, const void* beta, const void* c, Descriptor cLayout, void* d,
          Descriptor dLayout, RealAlgo algo, void* workspace, size_t workspaceBytes, void* stream) {
  const RealLibrary* library = realLibraryOf(GEMMLT_CALLER, desc);
  if (handle != nullptr && !insideRealLibrary) {
    const auto status = runOnGemmlt(library, handle, {desc, aLayout, bLayout, cLayout, dLayout}, algo,
                                    {alpha, a, b, beta, c, d, workspace, workspaceBytes, stream});
    if (status) return *status;
  }
  return forward(library, &RealLibrary::matmul, handle, desc, alpha, a, aLayout, b, bLayout, beta, c, cLayout,
                 d, dLayout, algo, workspace, workspaceBytes, stream);
}

}  // namespace gemmlt::compat
