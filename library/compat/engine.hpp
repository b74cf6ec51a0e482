// Runs translated calls through gemmlt's public API.
#pragma once

#include <memory>

#include "library/compat/translation.hpp"

namespace gemmlt::compat {

struct Pointers {
  const void *alpha, *a, *b, *beta, *c;
  void *d, *workspace;
  size_t workspaceBytes;
  void* stream;
};

struct Attempt {
  enum class End : uint8_t {
    done,
    refused,
    unsupported,  // It would be refused with any pointers.
    spoiled       // It failed after writing to D, which may be C, so the real library cannot start afresh.
  };
  End end;
  std::string_view objection = {};  // Of a refusal. It lasts until the thread's next, or as its maker does.

  // What the program is told, or nothing if the call is for the real library.
  std::optional<Status> status(Status failed) const {
    if (!objection.empty()) return std::nullopt;
    return end == End::done ? Status::success : failed;
  }
};

struct Engine;

// A call in gemmlt's descriptors, for the device that is current when it is made.
class Prepared {
 public:
  explicit Prepared(const Translation& call);

  Attempt multiply(const Pointers& pointers) const;
  // Of gemmlt's first choice within the limit, or 0 if it has none.
  size_t wantedWorkspace(uint64_t limit) const;

  template <class Object>
  using Owned = std::unique_ptr<Object, gemmltStatus_t (*)(Object*)>;

 private:
  const Engine* engine_;
  Owned<gemmltMatmulDescOpaque> desc_{nullptr, nullptr};
  Owned<gemmltMatrixLayoutOpaque> a_{nullptr, nullptr}, b_{nullptr, nullptr}, d_{nullptr, nullptr};
  Owned<gemmltMatrixLayoutOpaque> c_{nullptr, nullptr};  // Null if C is dropped.
  std::string objection_;
};

}  // namespace gemmlt::compat
