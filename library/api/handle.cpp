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
  log::write(log::kApi, __func__, "handle={}", handle);
  return guarded(__func__, [&] { create("gemmltCreate", handle, settings().backend); });
}

gemmltStatus_t gemmltCreateOn(gemmltHandle_t* handle, gemmltBackend_t backend) {
  log::write(log::kApi, __func__, "handle={} backend={}", handle, backend);
  return guarded(__func__, [&] { create("gemmltCreateOn", handle, known(backend, "backend")); });
}

gemmltStatus_t gemmltDestroy(gemmltHandle_t handle) {
  log::write(log::kApi, __func__, "handle={}", handle);
  return guarded(__func__, [&] {
    const std::unique_ptr<Handle> owner(&checked(handle));
    if (const auto refusal = owner->backend->takeRefusal(owner->caller)) log::warnOnce(*refusal);
  });
}

gemmltStatus_t gemmltGetBackend(gemmltHandle_t handle, gemmltBackend_t* backend) {
  log::write(log::kApi, __func__, "handle={} backend={}", handle, backend);
  return guarded(__func__, [&] { *notNull(backend, "backend") = checked(handle).backendId; });
}

gemmltStatus_t gemmltGetVersion(gemmltHandle_t handle, int* version) {
  log::write(log::kApi, __func__, "handle={} version={}", handle, version);
  return guarded(__func__, [&] {
    checked(handle);
    *notNull(version, "version") =
        GEMMLT_VERSION_MAJOR * 100000 + GEMMLT_VERSION_MINOR * 100 + GEMMLT_VERSION_PATCH;
  });
}

gemmltStatus_t gemmltGetGitRevision(gemmltHandle_t handle, char* revision) {
  log::write(log::kApi, __func__, "handle={} revision={}", handle, revision);
  return guarded(__func__, [&] {
    checked(handle);
    std::snprintf(notNull(revision, "revision"), 64, "%s", kGitRevision);
  });
}

gemmltStatus_t gemmltGetArchName(char** name) {
  log::write(log::kApi, __func__, "name={}", name);
  return guarded(__func__, [&] {
    notNull(name, "name");
    char* copy = strdup(chooseBackend(settings().backend).catalog->target.c_str());
    if (copy == nullptr) throw std::bad_alloc();
    *name = copy;
  });
}
