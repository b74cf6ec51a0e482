#include <algorithm>
#include <array>

#include "kernels/targets.hpp"
#include "library/compat/device.hpp"
#include "library/support/settings.hpp"

namespace gemmlt::compat {
namespace {

struct Driver {
  static Symbol find(const char* name) { return findLoaded(std::array{"libcuda.so.1"}, name); }

  int (*contextGetId)(void* context, uint64_t* id) = find("cuCtxGetId");
  int (*contextGetDevice)(int* device) = find("cuCtxGetDevice");
  int (*deviceGetAttribute)(int* value, int attribute, int device) = find("cuDeviceGetAttribute");
  int (*streamGetId)(Stream, uint64_t* id) = find("cuStreamGetId");
  int (*isCapturing)(Stream, int* status) = find("cuStreamIsCapturing");
  int (*exchangeCaptureMode)(int* mode) = find("cuThreadExchangeStreamCaptureMode");
  int (*allocate)(std::byte** memory, size_t bytes) = find("cuMemAlloc_v2");
  int (*free)(std::byte* memory) = find("cuMemFree_v2");
};

template <auto kFunction, class... Args>
bool succeeds(Args... arguments) {
  static const Driver kDriver;
  return kDriver.*kFunction != nullptr && (kDriver.*kFunction)(arguments...) == 0;
}

// The one that gemmlt takes the thread's device for, or null.
const Target* currentTarget() {
  constexpr int kCapabilityMajor = 75;
  constexpr int kCapabilityMinor = 76;
  if (const Target* wanted = findTarget(settings().cudaTarget)) return wanted;
  int device = 0, major = 0, minor = 0;
  const bool known = succeeds<&Driver::contextGetDevice>(&device) &&
                     succeeds<&Driver::deviceGetAttribute>(&major, kCapabilityMajor, device) &&
                     succeeds<&Driver::deviceGetAttribute>(&minor, kCapabilityMinor, device);
  return known ? targetOfCapability(10 * major + minor) : nullptr;
}

}  // namespace

const gemmltBackend_t kBackend = GEMMLT_BACKEND_CUDA;

// Unlike its address, a context's id is never reused.
std::optional<uint64_t> currentDevice() {
  uint64_t id = 0;
  return succeeds<&Driver::contextGetId>(nullptr, &id) ? std::optional(id) : std::nullopt;
}

// A destroyed stream may still be at work when a new one has its address, and one address means each thread's
// own stream.
std::optional<uint64_t> eagerStream(Stream stream) {
  int capturing = 0;
  uint64_t id = 0;
  if (!succeeds<&Driver::isCapturing>(stream, &capturing) || capturing != 0) return std::nullopt;
  return succeeds<&Driver::streamGetId>(stream, &id) ? std::optional(id) : std::nullopt;
}

constinit const MemoryCalls kMemoryCalls{succeeds<&Driver::exchangeCaptureMode>, succeeds<&Driver::allocate>,
                                         succeeds<&Driver::free>};

// docs/drop-ins.md has the evidence for each rule.
Objection knownLoss(const Translation& call) {
  if (const Target* target = currentTarget(); target != nullptr && !target->architecture.wgmma)
    return "gemmlt is not known to be as fast on this card (GEMMLT_TAKE_ALL=1 runs it anyway)";
  const Shape shape = call.shape();
  const auto scalesEachLine = [&](int mode) {
    return call.desc[mode] == GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F;
  };
  constexpr int64_t kManyLines = 128;
  if (scalesEachLine(GEMMLT_MATMUL_DESC_A_SCALE_MODE) && scalesEachLine(GEMMLT_MATMUL_DESC_B_SCALE_MODE) &&
      std::min(shape.m, shape.n) >= kManyLines) {
    return "gemmlt is slower with 1x128 scales on both of two large operands";
  }
  constexpr int64_t kTinySide = 16;
  constexpr int64_t kManyProducts = 16384;
  if (std::max({shape.m, shape.n, shape.k}) <= kTinySide && shape.batch >= kManyProducts) return {};
  // TMA cannot follow the pointers, and checking them takes a launch.
  if (call.d[GEMMLT_MATRIX_LAYOUT_BATCH_MODE] == GEMMLT_BATCH_MODE_POINTER_ARRAY)
    return "gemmlt is slow on arrays of pointers, but for many tiny matrices";

  const bool wide = bitsOf(shape.a) >= 32;
  const bool isLayer = !wide && shape.batch == 1 && shape.m % 8 == 0 && shape.k % 8 == 0;
  if (shape.m == 1 || shape.k == 1 || (shape.n == 1 && !isLayer))
    return "gemmlt is slower on products with a vector, but for a layer's single token";
  const double flops = 2.0 * static_cast<double>(shape.m) * static_cast<double>(shape.n) *
                       static_cast<double>(shape.k) * static_cast<double>(shape.batch);
  if (wide && flops < 5e8) return "gemmlt is slower on f32 and f64 problems of under 0.5 GFLOP";
  if (shape.batch > 1 && flops < 1e7) return "gemmlt is slower on batches of under 10 MFLOP";
  return {};
}

}  // namespace gemmlt::compat
