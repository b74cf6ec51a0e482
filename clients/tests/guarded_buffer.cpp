#include "clients/tests/guarded_buffer.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>

#include "library/support/error.hpp"

namespace gemmlt::test {
namespace {

using clients::bytesFor;
using clients::Storage;

constexpr int64_t kGuardBytes = 1024;
// Where columns are further apart than this, only they and their guards are touched, on the host or the
// device.
constexpr int64_t kMaxGapBytes = 1 << 16;
constexpr size_t kMinKeptBytes = size_t{1} << 21;
constexpr size_t kMaxKeptBytes = size_t{1} << 26;

// Operands are stretches of this, which is much quicker than drawing each afresh.
std::span<const std::byte> poolOf(const clients::Filling& filling) {
  // Primes, so that no stride repeats them.
  const int64_t count = filling.kind < clients::Initialization::ones ? 65'537 : 4'099;
  static std::mutex mutex;
  static std::map<clients::Filling, std::vector<std::byte>> pools;
  const std::scoped_lock lock(mutex);
  std::vector<std::byte>& pool = pools[filling];
  if (pool.empty()) pool = clients::generate(filling, 1, bitsOf(filling.type) < 8 ? 4 * count : count);
  return pool;
}

clients::Buffer allocate(std::string_view name, size_t size, bool tight, Lane& lane) {
  if (tight || size > kMaxKeptBytes) return runtime().allocate(size);
  auto& [buffer, capacity] = lane.buffers[name];
  if (capacity < size) {
    capacity = std::bit_ceil(std::max(size, kMinKeptBytes));
    buffer = runtime().allocate(capacity);
  }
  return buffer;
}

}  // namespace

GuardedBuffer::GuardedBuffer(std::string_view name, std::vector<Storage> matrices, int64_t offset,
                             std::byte guard, bool tight, Lane& lane, size_t leastBytes)
    : name_(name),
      matrices_(std::move(matrices)),
      queue_(lane.queue),
      bytes_(std::max(std::ranges::max(matrices_, {}, &Storage::elements).bytes(), leastBytes)),
      start_(kGuardBytes + static_cast<int64_t>(bytesFor(matrices_.front().type, offset))),
      size_(start_ + static_cast<int64_t>(bytes_) + (tight ? 0 : kGuardBytes)),
      before_(new std::byte[size_]),
      after_(new std::byte[size_]),
      device_(allocate(name, size_, tight, lane)) {
  // A batch may interleave its matrices' columns, so runs come in any order.
  std::vector<std::pair<int64_t, int64_t>> runs;
  const auto liesInRuns = [](const Storage& storage) { return !storage.swizzled && storage.tail == 0; };
  if (size_ > kMaxGapBytes && std::ranges::all_of(matrices_, liesInRuns))
    forEachRun([&](int64_t first, int64_t bytes) { runs.emplace_back(first, bytes); });
  std::ranges::sort(runs);
  pieces_.emplace_back(0, start_);
  for (const auto& [first, bytes] : runs) {
    if (first > pieces_.back().second + kMaxGapBytes) pieces_.emplace_back(first - kGuardBytes, first);
    pieces_.back().second = std::clamp(first + bytes + kGuardBytes, pieces_.back().second, size_);
  }
  pieces_.back().second = size_;
  for (const auto& [begin, end] : pieces_) std::memset(&before_[begin], static_cast<int>(guard), end - begin);
}

void GuardedBuffer::forEachRun(const std::function<void(int64_t, int64_t)>& action) const {
  for (const Storage& storage : matrices_) {
    const int64_t run = storage.swizzled ? storage.run() : storage.rows;
    for (int64_t matrix = 0; matrix < storage.batch; ++matrix) {
      if (!storage.swizzled && storage.strides.ld == storage.rows && storage.elements() != 0) {
        action(start_ + bytesFor(storage.type, storage.offset(0, 0, matrix)),
               bytesFor(storage.type, storage.rows * storage.columns));
        continue;
      }
      for (int64_t column = 0; column < storage.columns; ++column) {
        for (int64_t row = 0; row < storage.rows; row += run) {
          action(start_ + bytesFor(storage.type, storage.offset(row, column, matrix)),
                 bytesFor(storage.type, std::min(run, storage.rows - row)));
        }
      }
    }
  }
}

void GuardedBuffer::draw(const clients::Filling& filling, uint64_t seed) {
  const std::span<const std::byte> pool = poolOf(filling);
  const auto unit = static_cast<int64_t>(bytesFor(filling.type, bitsOf(filling.type) < 8 ? 4 : 1));
  int64_t cursor = clients::Random(seed).below(std::ssize(pool) / unit) * unit;
  forEachRun([&](int64_t first, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
      const int64_t run = std::min(bytes - done, std::ssize(pool) - cursor);
      std::memcpy(&before_[first + done], &pool[cursor], run);
      done += run;
      cursor = cursor + run == std::ssize(pool) ? 0 : cursor + run;
    }
  });
}

void GuardedBuffer::upload() const {
  for (const auto& [begin, end] : pieces_)
    queue_.upload(device_.get() + begin, {&before_[begin], &before_[0] + end});
}

void GuardedBuffer::download() {
  for (const auto& [begin, end] : pieces_)
    queue_.download({&after_[begin], &after_[0] + end}, device_.get() + begin);
}

std::vector<std::byte> GuardedBuffer::elements() const {
  size_t total = 0;
  for (const Storage& storage : matrices_)
    total += bytesFor(storage.type, storage.rows * storage.columns * storage.batch);
  std::vector<std::byte> all(total);
  std::byte* next = all.data();
  forEachRun([&](int64_t first, int64_t bytes) { next = std::copy_n(&after_[first], bytes, next); });
  return all;
}

void GuardedBuffer::requireUnchanged() const {
  for (const auto& [begin, end] : pieces_) {
    if (std::memcmp(&before_[begin], &after_[begin], end - begin) == 0) continue;
    std::vector<int64_t> hit;
    for (int64_t at = begin; at < end; ++at) {
      if (before_[at] != after_[at]) hit.push_back(at - start_);
    }
    fail(GEMMLT_STATUS_EXECUTION_FAILED,
         "a stray store hit byte {} of {}, which has {}; {} in all, up to byte {}", hit.front(), name_,
         bytes_, hit.size(), hit.back());
  }
}

void GuardedBuffer::requireOnlyElementsChanged() {
  forEachRun([&](int64_t first, int64_t bytes) { std::memcpy(&after_[first], &before_[first], bytes); });
  requireUnchanged();
}

GuardedWorkspace::GuardedWorkspace(size_t bytes, int64_t offset, bool tight, Lane& lane)
    : queue_(lane.queue),
      bytes_(static_cast<int64_t>(bytes)),
      start_(kGuardBytes + offset),
      size_(start_ + bytes_ + (tight ? 0 : kGuardBytes)),
      device_(allocate("the workspace", size_, tight, lane)) {
  queue_.fill(device_.get(), poisonOf(DataType::f32), size_);
  queue_.synchronize();
}

void GuardedWorkspace::requireGuardsUnchanged() const {
  for (const auto& [begin, end] : {std::pair(-start_, int64_t{0}), {bytes_, size_ - start_}}) {
    if (begin == end) continue;
    std::vector<std::byte> guard(end - begin);
    queue_.download(guard, device() + begin);
    const auto hit = std::ranges::find_if(guard, [](std::byte b) { return b != poisonOf(DataType::f32); });
    if (hit == guard.end()) continue;
    fail(GEMMLT_STATUS_EXECUTION_FAILED, "a stray store hit byte {} of the workspace, which has {}",
         begin + (hit - guard.begin()), bytes_);
  }
}

}  // namespace gemmlt::test
