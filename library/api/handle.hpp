#pragma once

#include <algorithm>
#include <atomic>

#include "library/api/planner.hpp"
#include "library/api/validate.hpp"
#include "library/backend/choose.hpp"
#include "library/support/error.hpp"
#include "library/support/settings.hpp"

struct gemmltHandleOpaque {
  explicit gemmltHandleOpaque(const gemmlt::BackendChoice& choice)
      : backendId(choice.kind->id),
        backend(choice.kind->open(*choice.catalog)),
        planner(*choice.catalog, backend->device()) {}

  // Adds what the handle and the environment ask for to what the descriptor did.
  void tighten(gemmlt::Uniformity& asked) const {
    asked = std::max({asked, gemmlt::uniformityOf(uniformity.load(std::memory_order_relaxed)), ofProcess_});
  }

  gemmltBackend_t backendId;
  std::shared_ptr<gemmlt::Backend> backend;
  gemmlt::Planner planner;
  gemmlt::Caller caller{created++};
  std::atomic<gemmltUniformity_t> uniformity = GEMMLT_UNIFORM_OFF;

 private:
  gemmlt::Uniformity ofProcess_ = gemmlt::settings().uniformity;
  static inline std::atomic<uint32_t> created;
};

namespace gemmlt {

using Handle = gemmltHandleOpaque;

inline Handle& checked(gemmltHandle_t handle) {
  if (handle == nullptr) fail(GEMMLT_STATUS_NOT_INITIALIZED, "handle is null");
  return *handle;
}

}  // namespace gemmlt
