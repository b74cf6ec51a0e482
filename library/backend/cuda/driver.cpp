#include "library/backend/cuda/driver.hpp"

#include "library/support/error.hpp"

namespace gemmlt::cuda {

void Driver::check(Result result, const char* action, gemmltStatus_t status) const {
  if (result == Result::success) return;
  const char* cause = nullptr;
  getErrorString(result, &cause);
  fail(result == Result::outOfMemory ? GEMMLT_STATUS_ALLOC_FAILED : status,
       "CUDA could not {}: {} (error {})", action, cause != nullptr ? cause : "unknown cause",
       static_cast<int>(result));
}

Context Driver::currentContext() const {
  Context context = nullptr;
  check(contextGetCurrent(&context), "read the current context");
  return context;
}

const Driver* loadDriver() {
  static const auto driver = []() -> std::optional<Driver> {
    const auto library = SharedLibrary::open({"libcuda.so.1"});
    if (!library) return std::nullopt;
    Driver loaded{*library};
    const Result result = loaded.init(0);
    if (result == Result::noDevice || result == Result::stubLibrary) return std::nullopt;
    loaded.check(result, "start", GEMMLT_STATUS_NOT_INITIALIZED);
    return loaded;
  }();
  return driver ? &*driver : nullptr;
}

}  // namespace gemmlt::cuda
