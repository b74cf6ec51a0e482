// Which back end a handle gets, and with which catalog.
#pragma once

#include "library/backend/backend.hpp"

namespace gemmlt {

struct BackendKind {
  gemmltBackend_t id;
  std::string_view name;
  std::string_view needs;
  std::optional<FoundDevice> (*find)();
  std::shared_ptr<Backend> (*open)(const Catalog&);
};

struct BackendChoice {
  const BackendKind* kind;
  const Catalog* catalog;  // Lives as long as the process.
};

// The wanted back end, else the first GPU that has a catalog, else, with no GPU at all, the host.
BackendChoice chooseBackend(std::optional<gemmltBackend_t> wanted);

}  // namespace gemmlt
