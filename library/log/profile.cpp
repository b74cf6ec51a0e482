#include "library/log/profile.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <bit>
#include <cstdlib>
#include <mutex>
#include <unordered_map>

#include "library/log/log.hpp"

namespace gemmlt::log {
namespace {

// In a file, blanks go before the count, so that it can grow in place.
std::string lineOf(std::string_view keys, uint64_t calls) {
  constexpr size_t kRoom = 24;
  return fmt::format("- {{ {}, {:>{}} }}\n", keys, fmt::format("call_count: {}", calls),
                     canRewrite() ? kRoom : 0);
}

// The calls with one set of keys. The counts of their records add up.
class Tally {
 public:
  // A pipe gets a record whenever the calls have doubled, which bounds both its length and what a kill loses.
  void count(std::string_view keys) {
    ++calls_;
    if (offset_ && rewrite(*offset_, lineOf(keys, inRecord_), lineOf(keys, inRecord_ + 1))) {
      ++inRecord_;
      ++written_;
    } else if (canRewrite() || std::has_single_bit(calls_)) {
      writeRest(keys);
    }
  }

  void writeRest(std::string_view keys) {
    if (written_ == calls_) return;
    inRecord_ = calls_ - written_;
    const Appended record = append(lineOf(keys, inRecord_));
    offset_ = record.offset;
    if (record.written) written_ = calls_;
  }

 private:
  uint64_t calls_ = 0;
  uint64_t written_ = 0;
  // These two are of its latest record.
  uint64_t inRecord_ = 0;
  std::optional<int64_t> offset_;
};

class Profile {
 public:
  static Profile& instance() {
    static auto* const kProfile = [] {
      std::atexit([] { instance().close(); });
      pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                     [] {
                       instance().forget();  // Those records are the parent's to keep.
                       instance().mutex_.unlock();
                     });
      return new Profile;
    }();
    return *kProfile;
  }

  void count(std::string keys) {
    const std::scoped_lock lock(mutex_);
    const auto [entry, isNew] = tallies_.try_emplace(std::move(keys));
    entry->second.count(entry->first);
    if (isNew) heldBytes_ += entry->first.size();
    if (heldBytes_ > capacity_) flush();
  }

 private:
  // Calls made later in the exit are written one by one.
  void close() {
    const std::scoped_lock lock(mutex_);
    capacity_ = 0;
    flush();
  }

  void flush() {
    for (auto& [keys, tally] : tallies_) tally.writeRest(keys);
    forget();
  }

  void forget() {
    tallies_.clear();
    heldBytes_ = 0;
  }

  std::mutex mutex_;
  size_t capacity_ = size_t{8} << 20;  // In bytes, as a record grows with its groups.
  size_t heldBytes_ = 0;
  std::unordered_map<std::string, Tally> tallies_;
};

}  // namespace

void countInProfile(std::string keys) { Profile::instance().count(std::move(keys)); }

}  // namespace gemmlt::log
