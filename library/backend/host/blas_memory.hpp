// OpenBLAS retries an allocation for ever, or exits, so room is found for it before it asks. A lack of room
// is ALLOC_FAILED.
#pragma once

#include <mutex>
#include <optional>

#include "library/backend/host/operations.hpp"
#include "library/support/shared_library.hpp"

namespace gemmlt::host {

// Nothing if it is not installed.
std::optional<SharedLibrary> loadBlas();

// Hold the result while calling OpenBLAS. Where memory is limited, callers take turns with one buffer.
std::unique_lock<std::mutex> reserveBlasBuffer(const Blas& blas);

}  // namespace gemmlt::host
