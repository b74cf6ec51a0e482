#include "library/api/handle.hpp"

#include <cstdio>
#include <cstring>

#include "library/api/enum_names.hpp"
#include "library/api/guard.hpp"
#include "library/support/settings.hpp"

namespace gemmlt {

// From the build, in a file of its own so that a commit recompiles nothing else.
extern const char* const kGitRevision;

namespace {

void create(const char* function, gemmltHandle_t* result, std::optional<gemmltBackend_t> wanted) {
  notNull(result, "handle");
  const BackendChoice choice = chooseBackend(wanted);
  auto handle = std::make_unique<Handle>(choice);
  if (!wanted && handle->backendId == GEMMLT_BACKEND_HOST) {
    log::warnOnce("no GPU was found, so matmuls run on the host; GEMMLT_BACKEND=host silences this note");
  }
  if (settings().preloadKernels) handle->backend->preloadKernels();
  const Device& device = handle->backend->device();
  log::write(log::kInfo, function, "handle={} backend={} device=[{}] computeUnits={} logic={} catalog={}",
             handle.get(), choice.kind->name, device.name, device.computeUnits, device.logic.name,
             choice.catalog->folder.native());
  *result = handle.release();
}

}  // namespace

}  // namespace gemmlt

using namespace gemmlt;

gemmltStatus_t gemmltCreate(gemmltHandle_t* handle) {
  return guarded(GEMMLT_CALL(handle), [&] { create("gemmltCreate", handle, settings().backend); });
}

gemmltStatus_t gemmltCreateOn(gemmltHandle_t* handle, gemmltBackend_t backend) {
  return guarded(GEMMLT_CALL(handle, backend),
                 [&] { create("gemmltCreateOn", handle, known(backend, "backend")); });
}

gemmltStatus_t gemmltDestroy(gemmltHandle_t handle) {
  return guarded(GEMMLT_CALL(handle), [&] {
    const std::unique_ptr<Handle> owner(&checked(handle));
    if (const auto refusal = owner->backend->takeRefusal(owner->caller)) log::warnOnce(*refusal);
  });
}

gemmltStatus_t gemmltGetBackend(gemmltHandle_t handle, gemmltBackend_t* backend) {
  return guarded(GEMMLT_CALL(handle, backend),
                 [&] { *notNull(backend, "backend") = checked(handle).backendId; });
}

gemmltStatus_t gemmltSetUniformSummationOrder(gemmltHandle_t handle, int32_t uniformity) {
  return guarded(GEMMLT_CALL(handle, uniformity), [&] {
    Handle& owner = checked(handle);
    owner.uniformity = known(static_cast<gemmltUniformity_t>(uniformity), "uniformity");
  });
}

gemmltStatus_t gemmltGetUniformSummationOrder(gemmltHandle_t handle, int32_t* uniformity) {
  return guarded(GEMMLT_CALL(handle, uniformity),
                 [&] { *notNull(uniformity, "uniformity") = checked(handle).uniformity.load(); });
}

gemmltStatus_t gemmltGetVersion(gemmltHandle_t handle, int* version) {
  return guarded(GEMMLT_CALL(handle, version), [&] {
    checked(handle);
    *notNull(version, "version") =
        GEMMLT_VERSION_MAJOR * 100000 + GEMMLT_VERSION_MINOR * 100 + GEMMLT_VERSION_PATCH;
  });
}

gemmltStatus_t gemmltGetGitRevision(gemmltHandle_t handle, char* revision) {
  return guarded(GEMMLT_CALL(handle, revision), [&] {
    checked(handle);
    std::snprintf(notNull(revision, "revision"), 64, "%s", kGitRevision);
  });
}

gemmltStatus_t gemmltGetArchName(char** name) {
  return guarded(GEMMLT_CALL(name), [&] {
    notNull(name, "name");
    char* copy = strdup(chooseBackend(settings().backend).catalog->target.c_str());
    if (copy == nullptr) throw std::bad_alloc();
    *name = copy;
  });
}
