#pragma once

#include <atomic>

#include "library/api/planner.hpp"
#include "library/backend/choose.hpp"
#include "library/support/error.hpp"

struct gemmltHandleOpaque {
  explicit gemmltHandleOpaque(const gemmlt::BackendChoice& choice)
      : backendId(choice.kind->id),
        backend(choice.kind->open(*choice.catalog)),
        planner(*choice.catalog, backend->device()) {}

  gemmltBackend_t backendId;
  std::shared_ptr<gemmlt::Backend> backend;
  gemmlt::Planner planner;
  gemmlt::Caller caller{created++};

 private:
  static inline std::atomic<uint32_t> created;
};

namespace gemmlt {

using Handle = gemmltHandleOpaque;

inline Handle& checked(gemmltHandle_t handle) {
  if (handle == nullptr) fail(GEMMLT_STATUS_NOT_INITIALIZED, "handle is null");
  return *handle;
}

}  // namespace gemmlt
