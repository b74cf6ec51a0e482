#include "library/backend/host/blas_memory.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <vector>

#include "library/support/error.hpp"
#include "library/support/limits.hpp"
#include "library/support/text.hpp"

namespace gemmlt::host {
namespace {

using limits::kMiB;

constexpr const char* kName = "libopenblas.so.0";
// OpenBLAS keeps one buffer for each of its threads, and for each call that runs at one time.
constexpr size_t kBufferBytes = 129 * kMiB;
constexpr size_t kCodeBytes = 48 * kMiB;
// Our blocks, and the list of jobs that it allocates in each call.
constexpr size_t kCallBytes = 24 * kMiB;

bool isMemoryLimited() {
  return std::ranges::any_of(std::array{RLIMIT_AS, RLIMIT_DATA}, [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  });
}

void requireRoom(size_t bytes, std::string_view purpose) {
  void* room =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED) {
    fail(GEMMLT_STATUS_ALLOC_FAILED,
         "OpenBLAS needs {} MiB {}, which the limit on memory does not leave; raise `ulimit -v` or `-d`, or "
         "lower OPENBLAS_NUM_THREADS",
         bytes / kMiB, purpose);
  }
  munmap(room, bytes);
}

// Those that it starts when it is loaded, beside the caller's.
size_t workerCount() {
  constexpr int kMaxThreads = 128;
  cpu_set_t cpus;
  const int most =
      sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? std::min(CPU_COUNT(&cpus), kMaxThreads) : kMaxThreads;
  for (const char* variable : {"OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "OMP_NUM_THREADS"}) {
    const char* text = std::getenv(variable);
    const int threads = text == nullptr ? 0 : parseNumber<int>(text).value_or(0);
    if (threads > 0) return std::min(threads, most) - 1;
  }
  return most - 1;
}

size_t stackBytes() {
  pthread_attr_t attributes;
  size_t bytes = 0;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &bytes);
  pthread_attr_destroy(&attributes);
  return bytes;
}

}  // namespace

std::optional<SharedLibrary> loadBlas() {
  if (dlopen(kName, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD) != nullptr) return SharedLibrary::open({kName});
  constexpr int kLongEnoughForAllThreads = 1 << 14;
  std::vector<double> zeros(size_t{2} * kLongEnoughForAllThreads);
  requireRoom(kCodeBytes + workerCount() * (kBufferBytes + stackBytes()), "to start its threads");
  auto library = SharedLibrary::open({kName});
  if (!library) return std::nullopt;
  // A job for each thread ends only when all have their buffers, so the program cannot take the room first.
  void (*axpy)(int n, double alpha, const double* x, int xStep, double* y, int yStep) =
      (*library)["cblas_daxpy"];
  axpy(kLongEnoughForAllThreads, 1, zeros.data(), 1, &zeros[kLongEnoughForAllThreads], 1);
  return library;
}

std::unique_lock<std::mutex> reserveBlasBuffer(const Blas& blas) {
  // After a failure, the next call tries again.
  static const bool kIsLimited = [&] {
    constexpr int kSide = 128;  // Smaller products may go without the buffer.
    std::vector<float> zeros(size_t{2} * kSide * kSide);
    requireRoom(kBufferBytes + kCallBytes, "for its buffer");
    blas.sgemm(kCblasColumnMajor, cblasOperation(false), cblasOperation(false), kSide, kSide, kSide, 1,
               zeros.data(), kSide, zeros.data(), kSide, 0, &zeros[zeros.size() / 2], kSide);
    return isMemoryLimited();
  }();
  if (!kIsLimited) return {};
  static std::mutex mutex;
  std::unique_lock turn(mutex);
  requireRoom(kCallBytes, "for a call");
  return turn;
}

}  // namespace gemmlt::host
