#include "library/compat/classic.hpp"

#include <cstring>
#include <mutex>

#include "library/compat/own_workspaces.hpp"
#include "library/compat/recipes.hpp"
#include "library/compat/tally.hpp"
#include "library/support/settings.hpp"

namespace gemmlt::compat {
namespace {

// What the real library's getters do not tell of a handle, and what we keep for it.
struct HandleNote {
  explicit HandleNote(const ClassicLibrary* library) : library(library) {}

  const ClassicLibrary* library;
  const std::optional<uint64_t> device = currentDevice();
  std::mutex mutex;  // Held while a call is enqueued, as threads may share the handle and so its workspace.
  std::optional<std::span<std::byte>> workspace;
  Recipes recipes;
  OwnWorkspaces own{device};
};

class Handles {
 public:
  std::shared_ptr<HandleNote> find(RealHandle handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = notes_.find(handle);
    return found == notes_.end() ? nullptr : found->second;
  }

  // The note ends outside the lock, since freeing its memory waits for the device.
  std::shared_ptr<HandleNote> take(RealHandle handle) {
    const std::scoped_lock lock(mutex_);
    const auto entry = notes_.extract(handle);
    return entry ? entry.mapped() : nullptr;
  }

  void add(RealHandle handle, const ClassicLibrary* library) {
    take(handle);
    auto note = std::make_shared<HandleNote>(library);
    const std::scoped_lock lock(mutex_);
    notes_.emplace(handle, std::move(note));
  }

 private:
  std::mutex mutex_;
  std::unordered_map<RealHandle, std::shared_ptr<HandleNote>> notes_;
};

Handles& handles() {
  // Never destroyed, as a program may multiply from its own static destructors.
  static auto* const kHandles = new Handles;
  return *kHandles;
}

std::optional<Status> handOver(const std::optional<Shape>& shape, std::string_view objection) {
  tally(shape, objection);
  return std::nullopt;
}

std::optional<Status> runOn(HandleNote& note, RealHandle handle, const Gemm& gemm, const GemmPointers& at) {
  if (!note.device) return handOver({}, kNoDevice);
  if (note.device != currentDevice())
    return handOver({}, "the thread's device or context is not the handle's");
  const std::scoped_lock lock(note.mutex);
  Setup setup{note.workspace};
  if (const Objection no = note.library->read(handle, setup)) return handOver({}, *no);
  Recipe& recipe = note.recipes[{gemm, setup.modes}];
  if (recipe.objection) return handOver(recipe.shape, *recipe.objection);

  // A column's bits depend on neither the workspace nor the plan, but they do on the library.
  const bool uniform = setup.modes.uniformity != GEMMLT_UNIFORM_OFF;
  std::span<std::byte> workspace = setup.workspace.value_or(std::span<std::byte>{});
  if (!setup.workspace) {
    if (!recipe.wantsWorkspace)
      recipe.wantsWorkspace = recipe.prepared->wantedWorkspace(OwnWorkspaces::kBytes) != 0;
    if (*recipe.wantsWorkspace) workspace = note.own.of(setup.stream);
    if (*recipe.wantsWorkspace && workspace.empty() && !uniform && !settings().takeAll)
      return handOver(recipe.shape,
                      "gemmlt needs a workspace to be fast, and has none for this stream or capture");
  }
  const Attempt attempt = recipe.prepared->multiply(
      {at.alpha, at.a, at.b, at.beta, at.c, at.d, workspace.data(), workspace.size(), setup.stream});
  tally(recipe.shape, attempt.objection);
  // A refusal takes longer than many a GEMM. Under a uniform order, it can turn on the pointers.
  if (attempt.end == Attempt::End::unsupported && !uniform) recipe.objection = attempt.objection;
  return attempt.status(kClassicVendor.executionFailed);
}

}  // namespace

ClassicLibrary::ClassicLibrary(const Copy& copy) {
  for (const Entry& entry : entries())
    functions_.push_back(entry.interface == &kClassic ? copy[entry.symbol + std::strlen(kClassic.prefix)]
                                                      : Symbol{});
}

const ClassicLibrary* makerOf(const void* caller, RealHandle handle) {
  const auto note = handles().find(handle);
  return note ? note->library : kClassicVendor.libraryOf(caller);
}

Status createHandle(const void* caller, const Entry& entry, RealHandle* handle) {
  const ClassicLibrary* library = kClassicVendor.libraryOf(caller);
  const Status status = forward(library, entry, handle);
  try {
    if (status == Status::success) handles().add(*handle, library);
  } catch (const std::bad_alloc&) {
    return status;  // The handle has no note, and so its calls go to the real library.
  }
  return status;
}

// The note goes first, before the real library frees the address for another thread to get.
Status destroyHandle(const void* caller, const Entry& entry, RealHandle handle) {
  const ClassicLibrary* library = makerOf(caller, handle);
  handles().take(handle);
  return forward(library, entry, handle);
}

void noteWorkspaceOf(RealHandle handle, std::optional<std::span<std::byte>> workspace) {
  const auto note = handles().find(handle);
  if (!note) return;
  const std::scoped_lock lock(note->mutex);
  note->workspace = workspace;
}

std::optional<Status> runOnGemmlt(RealHandle handle, const Gemm& gemm, const GemmPointers& pointers) try {
  if (insideRealLibrary) return std::nullopt;
  const auto note = handles().find(handle);
  if (!note) return handOver({}, "the handle was made without a call that the drop-in sees");
  return runOn(*note, handle, gemm, pointers);
} catch (const std::bad_alloc&) {
  return std::nullopt;
}

}  // namespace gemmlt::compat
