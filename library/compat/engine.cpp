#include "library/compat/engine.hpp"

#include <map>
#include <mutex>

#include "library/compat/device.hpp"
#include "library/log/log.hpp"
#include "library/support/error.hpp"
#include "library/support/partial_write.hpp"
#include "library/support/settings.hpp"
#include "library/support/shared_library.hpp"

namespace gemmlt::compat {

// Opened on first use. Preloaded, it would bring in the system's libstdc++ ahead of a program's newer one.
struct Api {
  SharedLibrary library;
  decltype(&gemmltGetLastError) lastError = library["gemmltGetLastError"];
  decltype(&gemmltCreateOn) createOn = library["gemmltCreateOn"];
  decltype(&gemmltMatrixLayoutCreate) layoutCreate = library["gemmltMatrixLayoutCreate"];
  decltype(&gemmltMatrixLayoutSetAttribute) layoutSet = library["gemmltMatrixLayoutSetAttribute"];
  decltype(&gemmltMatrixLayoutDestroy) layoutDestroy = library["gemmltMatrixLayoutDestroy"];
  decltype(&gemmltMatmulDescCreate) descCreate = library["gemmltMatmulDescCreate"];
  decltype(&gemmltMatmulDescSetAttribute) descSet = library["gemmltMatmulDescSetAttribute"];
  decltype(&gemmltMatmulDescDestroy) descDestroy = library["gemmltMatmulDescDestroy"];
  decltype(&gemmltMatmulPreferenceCreate) preferenceCreate = library["gemmltMatmulPreferenceCreate"];
  decltype(&gemmltMatmulPreferenceSetAttribute) preferenceSet = library["gemmltMatmulPreferenceSetAttribute"];
  decltype(&gemmltMatmulPreferenceDestroy) preferenceDestroy = library["gemmltMatmulPreferenceDestroy"];
  decltype(&gemmltMatmulAlgoGetHeuristic) heuristic = library["gemmltMatmulAlgoGetHeuristic"];
  decltype(&gemmltMatmulAlgoGetAll) allAlgos = library["gemmltMatmulAlgoGetAll"];
  decltype(&gemmltMatmul) matmul = library["gemmltMatmul"];
};

// gemmlt on one device, or why it cannot run there.
struct Engine {
  std::optional<Api> api;
  gemmltHandle_t handle = nullptr;
  std::string objection;
  bool emulatesF32 = false;
};

namespace {

// Emulated f32 has the solutions of plain f32, and any of its own.
bool hasEmulatingKernels(const Api& api, gemmltHandle_t handle) {
  const auto countFor = [&](gemmltComputeType_t compute) {
    int count = 0;
    api.allAlgos(handle, GEMMLT_GEMM, GEMMLT_OP_T, GEMMLT_OP_N, GEMMLT_R_32F, GEMMLT_R_32F, GEMMLT_R_32F,
                 GEMMLT_R_32F, compute, 0, nullptr, &count);
    return count;
  };
  return countFor(GEMMLT_COMPUTE_32F_EMULATED_16BFX9) > countFor(GEMMLT_COMPUTE_32F_PEDANTIC);
}

Engine start() try {
  const auto library = SharedLibrary::open({"libgemmlt.so.0"});
  if (!library) fail(GEMMLT_STATUS_NOT_INITIALIZED, "libgemmlt.so.0 is not two folders above the drop-in");
  const Api api{*library};
  gemmltHandle_t handle = nullptr;
  if (const gemmltStatus_t status = api.createOn(&handle, kBackend)) fail(status, "{}", api.lastError());
  return {api, handle, {}, hasEmulatingKernels(api, handle)};
} catch (const Error& error) {
  log::warnOnce(fmt::format("matmuls stay with the real library: {}", error.what()));
  return {{}, nullptr, error.what()};
}

// By device and not by the program's handle, which may be cuBLAS's. Captured graphs need them to last.
const Engine& currentEngine() {
  static const auto* const kNone = new Engine{{}, nullptr, kNoDevice};
  const std::optional<uint64_t> device = currentDevice();
  if (!device) return *kNone;
  thread_local const std::pair<const uint64_t, Engine>* latest = nullptr;
  if (latest == nullptr || latest->first != *device) {
    static std::mutex mutex;
    static auto* const kEngines = new std::map<uint64_t, Engine>;
    const std::scoped_lock lock(mutex);
    const auto found = kEngines->find(*device);
    latest = &*(found != kEngines->end() ? found : kEngines->emplace(*device, start()).first);
  }
  return latest->second;
}

template <class Object>
using Owned = Prepared::Owned<Object>;

// Null if gemmlt refuses a value.
template <class Object, class Name>
Owned<Object> filled(Owned<Object> object, gemmltStatus_t (*set)(Object*, Name, const void*, size_t),
                     const Attributes& attributes) {
  for (const auto& [name, value] : attributes.entries()) {
    if (object && name >= 0 && set(object.get(), static_cast<Name>(name), &value, sizeof(value)) != 0)
      object.reset();
  }
  return object;
}

Owned<gemmltMatrixLayoutOpaque> layoutOf(const Api& api, const Attributes& attributes) {
  gemmltMatrixLayout_t layout = nullptr;
  api.layoutCreate(&layout, GEMMLT_R_32F, 0, 0, 0);
  return filled({layout, api.layoutDestroy}, api.layoutSet, attributes);
}

Owned<gemmltMatmulDescOpaque> descOf(const Api& api, const Attributes& attributes) {
  gemmltMatmulDesc_t desc = nullptr;
  api.descCreate(&desc, static_cast<gemmltComputeType_t>(attributes[kComputeType]),
                 static_cast<gemmltDataType_t>(attributes[kScaleType]));
  return filled({desc, api.descDestroy}, api.descSet, attributes);
}

}  // namespace

Prepared::Prepared(const Translation& call) : engine_(&currentEngine()), objection_(engine_->objection) {
  if (!engine_->api) return;
  if (call.desc[kComputeType] == GEMMLT_COMPUTE_32F_EMULATED_16BFX9 && !engine_->emulatesF32 &&
      !call.isUniform() && !settings().takeAll) {
    objection_ = "gemmlt has no kernels that emulate f32 on this card";
    return;
  }
  const Api& api = *engine_->api;
  desc_ = descOf(api, call.desc);
  a_ = layoutOf(api, call.a);
  b_ = layoutOf(api, call.b);
  d_ = layoutOf(api, call.d);
  if (!call.dropsC) c_ = layoutOf(api, call.c);
  if (!desc_ || !a_ || !b_ || !d_ || !(c_ || call.dropsC)) objection_ = api.lastError();
}

Attempt Prepared::multiply(const Pointers& at) const try {
  using enum Attempt::End;
  if (!objection_.empty()) return {refused, objection_};
  const Api& api = *engine_->api;
  const gemmltStatus_t status =
      api.matmul(engine_->handle, desc_.get(), at.alpha, at.a, a_.get(), at.b, b_.get(), at.beta,
                 c_ ? at.c : nullptr, (c_ ? c_ : d_).get(), at.d, d_.get(), nullptr, at.workspace,
                 at.workspace == nullptr ? 0 : at.workspaceBytes, at.stream);
  if (status == GEMMLT_STATUS_SUCCESS) return {done};
  const std::string_view failure = api.lastError();
  if (!c_ || !failure.ends_with(kPartialWrite))
    return {status == kUnsupported ? unsupported : refused, failure};
  log::warnOnce("partial write", fmt::format("a matmul fails, too late to be handed over: {}", failure));
  return {spoiled};
} catch (const std::bad_alloc&) {
  return {Attempt::End::spoiled};  // Only the warning allocates.
}

size_t Prepared::wantedWorkspace(uint64_t limit) const {
  if (!objection_.empty()) return 0;
  const Api& api = *engine_->api;
  gemmltMatmulPreference_t preference = nullptr;
  api.preferenceCreate(&preference);
  api.preferenceSet(preference, GEMMLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &limit, sizeof(limit));
  gemmltMatmulHeuristicResult_t result{};
  int count = 0;
  api.heuristic(engine_->handle, desc_.get(), a_.get(), b_.get(), (c_ ? c_ : d_).get(), d_.get(), preference,
                1, &result, &count);
  api.preferenceDestroy(preference);
  return result.workspaceSize;
}

}  // namespace gemmlt::compat
