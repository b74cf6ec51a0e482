#include "library/compat/tally.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <mutex>

#include "library/compat/real_library.hpp"
#include "library/log/log.hpp"
#include "library/support/file.hpp"

namespace gemmlt::compat {
namespace {

// A reason can hold sizes, so there is no end to them.
constexpr size_t kMaxReasons = 256;

struct Totals {
  std::mutex mutex;
  uint64_t ours = 0;
  uint64_t theirs = 0;
  std::map<std::string, uint64_t> reasons;
};

Totals& totals();
void writeTotals();

// A child counts its own calls. Under the lock, no other thread is changing what it inherits.
void restartInChild() {
  Totals& all = totals();
  all.ours = all.theirs = 0;
  all.reasons.clear();
  all.mutex.unlock();
}

Totals& totals() {
  static Totals* const kTotals = [] {
    auto* made = new Totals;
    std::atexit(writeTotals);
    pthread_atfork([] { totals().mutex.lock(); }, [] { totals().mutex.unlock(); }, restartInChild);
    return made;
  }();
  return *kTotals;
}

void writeTotals() {
  Totals& all = totals();
  const std::scoped_lock lock(all.mutex);
  if (all.ours + all.theirs == 0) return;
  log::write(log::kHints, kLt.prefix, "totals: {} on gemmlt, {} on the real library", all.ours, all.theirs);
  for (const auto& [reason, count] : all.reasons)
    log::write(log::kHints, kLt.prefix, "  {} because {}", count, reason);
}

void tellLog(std::string_view objection) {
  Totals& all = totals();
  const std::scoped_lock lock(all.mutex);
  ++(objection.empty() ? all.ours : all.theirs);
  if (objection.empty()) return;
  const std::string reason(objection);
  const bool listed = all.reasons.size() < kMaxReasons || all.reasons.contains(reason);
  const bool first = ++all.reasons[listed ? reason : "of other reasons"] == 1;
  log::write(first && !log::enabled(log::kTrace) ? log::kHints : log::kTrace, kLt.prefix,
             "a matmul goes to the real library, because {}", reason);
}

// A process that outlives gemmlt-run may find any file under that name, so it writes only to a marked one.
Ledger* openLedger() {
  const char* path = std::getenv(kLedgerVariable);
  if (path == nullptr || *path == 0) return nullptr;
  const OpenFile file(open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
  uint64_t mark = 0;
  void* memory = MAP_FAILED;
  if (pread(file.descriptor(), &mark, sizeof(mark), 0) == sizeof(mark) && mark == Ledger::kMark &&
      lseek(file.descriptor(), 0, SEEK_END) == sizeof(Ledger)) {
    memory = mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
  }
  if (memory != MAP_FAILED) return static_cast<Ledger*>(memory);
  log::warnOnce(fmt::format("gemmlt-run will not count the calls of process {}, which finds no ledger at {}",
                            getpid(), path));
  return nullptr;
}

void enter(Ledger& ledger, const std::optional<Shape>& shape, std::string_view objection) {
  ledger.total.add(objection.empty());
  if (shape) ledger.shapes.add(*shape, objection.empty());
  if (objection.empty()) return;
  Ledger::Reason reason{};
  objection.copy(reason.data(), reason.size() - 1);
  ledger.reasons.add(reason, false);
}

}  // namespace

void tally(const std::optional<Shape>& shape, std::string_view objection) try {
  static Ledger* const kLedger = openLedger();
  if (kLedger != nullptr) enter(*kLedger, shape, objection);
  if (log::enabled(log::kHints | log::kTrace)) tellLog(objection);
} catch (const std::bad_alloc&) {
  // The matmul may have run, so its caller must hear of nothing else.
  std::fputs("gemmlt: a matmul is not counted, for lack of memory\n", stderr);
}

}  // namespace gemmlt::compat
