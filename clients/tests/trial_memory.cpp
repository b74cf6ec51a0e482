#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>

#include "clients/tests/trial.hpp"
#include "library/support/error.hpp"

namespace gemmlt::test {
namespace {

using clients::Initialization;
using clients::Storage;

constexpr int64_t kGuardBytes = 1024;
// NaN in every floating-point type, so that reading it spoils the result.
constexpr std::byte kPoison{0xFF};
// Never a right result, and unlike the poison, which a stray store could have copied.
constexpr std::byte kUnwritten{0xFE};
// Where columns are further apart than this, only they and their guards are touched, on the host or the
// device.
constexpr int64_t kMaxGapBytes = 1 << 16;
constexpr size_t kMinKeptBytes = size_t{1} << 21;
constexpr size_t kMaxKeptBytes = size_t{1} << 26;

// Operands are stretches of this, which is much quicker than drawing each afresh.
std::span<const std::byte> poolOf(DataType type, Initialization kind) {
  constexpr int64_t kPrime = 262'147;  // So that no stride repeats it.
  static std::mutex mutex;
  static std::map<std::pair<DataType, Initialization>, std::vector<std::byte>> pools;
  const std::scoped_lock lock(mutex);
  std::vector<std::byte>& pool = pools[{type, kind}];
  if (pool.empty()) pool = clients::generate(type, kind, 1, kPrime);
  return pool;
}

template <class... Args>
void require(bool condition, fmt::format_string<const Args&...> pattern, const Args&... arguments) {
  if (!condition) fail(GEMMLT_STATUS_EXECUTION_FAILED, pattern, arguments...);
}

}  // namespace

// A buffer on the device, what it held before the matmul, and what it was last seen to hold.
class TrialMemory::Operand {
 public:
  Operand(std::string_view name, const Storage& storage, int64_t offset, std::byte guard, bool tight,
          Lane& lane)
      : name_(name),
        storage_(storage),
        queue_(lane.queue),
        start_(kGuardBytes + offset * bytesOf(storage.type)),
        size_(start_ + static_cast<int64_t>(storage.bytes()) + (tight ? 0 : kGuardBytes)),
        before_(new std::byte[size_]),
        after_(new std::byte[size_]),
        device_(allocate(tight, lane)) {
    pieces_.emplace_back(0, start_);
    forEachColumn([&](int64_t first, int64_t bytes) {
      if (first > pieces_.back().second + kMaxGapBytes) pieces_.emplace_back(first - kGuardBytes, first);
      pieces_.back().second = std::clamp(first + bytes + kGuardBytes, pieces_.back().second, size_);
    });
    pieces_.back().second = size_;
    for (const auto& [begin, end] : pieces_)
      std::memset(&before_[begin], static_cast<int>(guard), end - begin);
  }

  std::byte* device() const { return device_.get() + start_; }
  std::span<const std::byte> values() const { return {&before_[0] + start_, storage_.bytes()}; }
  const std::byte* result() const { return &after_[0] + start_; }

  void draw(Initialization kind, clients::Random& random) {
    const std::span<const std::byte> pool = poolOf(storage_.type, kind);
    const int64_t elementBytes = bytesOf(storage_.type);
    int64_t cursor = random.below(std::ssize(pool) / elementBytes) * elementBytes;
    forEachColumn([&](int64_t first, int64_t bytes) {
      for (int64_t done = 0; done < bytes;) {
        const int64_t run = std::min(bytes - done, std::ssize(pool) - cursor);
        std::memcpy(&before_[first + done], &pool[cursor], run);
        done += run;
        cursor = cursor + run == std::ssize(pool) ? 0 : cursor + run;
      }
    });
  }

  void upload() const {
    for (const auto& [begin, end] : pieces_)
      queue_.upload(device_.get() + begin, {&before_[begin], &before_[0] + end});
  }

  // Whether the last download is the same as `previous`, which it replaces.
  bool repeats(std::vector<std::byte>& previous) const {
    bool same = true;
    size_t position = 0;
    for (const auto& [begin, end] : pieces_) {
      const size_t bytes = end - begin;
      if (previous.size() < position + bytes ||
          std::memcmp(&previous[position], &after_[begin], bytes) != 0) {
        same = false;
        previous.resize(std::max(previous.size(), position + bytes));
        std::memcpy(&previous[position], &after_[begin], bytes);
      }
      position += bytes;
    }
    return same;
  }

  void download() {
    for (const auto& [begin, end] : pieces_)
      queue_.download({&after_[begin], &after_[0] + end}, device_.get() + begin);
  }

  void requireUnchanged() {
    download();
    compare();
  }

  // Of the last download.
  void requireOnlyElementsChanged() {
    forEachColumn([&](int64_t first, int64_t bytes) { std::memcpy(&after_[first], &before_[first], bytes); });
    compare();
  }

 private:
  clients::Buffer allocate(bool tight, Lane& lane) const {
    const auto size = static_cast<size_t>(size_);
    if (tight || size > kMaxKeptBytes) return runtime().allocate(size);
    auto& [buffer, capacity] = lane.buffers[name_];
    if (capacity < size) {
      capacity = std::bit_ceil(std::max(size, kMinKeptBytes));
      buffer = runtime().allocate(capacity);
    }
    return buffer;
  }

  void forEachColumn(const auto& action) const {
    if (storage_.rows == 0) return;
    const int64_t elementBytes = bytesOf(storage_.type);
    for (int64_t matrix = 0; matrix < storage_.batch; ++matrix) {
      for (int64_t column = 0; column < storage_.columns; ++column) {
        action(start_ + storage_.offset(0, column, matrix) * elementBytes, storage_.rows * elementBytes);
      }
    }
  }

  void compare() const {
    for (const auto& [begin, end] : pieces_) {
      if (std::memcmp(&before_[begin], &after_[begin], end - begin) == 0) continue;
      const int64_t at =
          std::mismatch(&before_[begin], &before_[0] + end, &after_[begin]).first - &before_[0];
      require(false, "a stray store hit byte {} of {}, which has {}", at - start_, name_, storage_.bytes());
    }
  }

  std::string_view name_;
  Storage storage_;
  const clients::Queue& queue_;
  int64_t start_;  // Of the first element.
  int64_t size_;
  std::unique_ptr<std::byte[]> before_;
  std::unique_ptr<std::byte[]> after_;
  clients::Buffer device_;
  std::vector<std::pair<int64_t, int64_t>> pieces_;  // The ranges of bytes that are tracked.
};

TrialMemory::TrialMemory(const Trial& trial, Lane& lane) : trial_(trial), lane_(lane) {
  clients::Random random(trial.seed);
  const auto place = [&](std::string_view name, const Storage& storage, int64_t offset, std::byte guard,
                         bool filled) {
    auto operand = std::make_unique<Operand>(name, storage, offset, guard, trial.tight, lane);
    if (filled) operand->draw(trial.data, random);
    operand->upload();
    return operand;
  };
  a_ = place("A", trial.a(), trial.offsets.a, kPoison, true);
  b_ = place("B", trial.b(), trial.offsets.b, kPoison, true);
  c_ = place("C", trial.c(), trial.offsets.c, kPoison, trial.beta != 0);
  d_ = place("D", trial.d(), trial.offsets.d, kUnwritten, trial.inPlace);
  bias_ = place("the bias", trial.bias(), trial.offsets.bias, kPoison, true);
}

TrialMemory::~TrialMemory() = default;

const std::byte* TrialMemory::bias() const { return bias_->device(); }

clients::MatmulMemory TrialMemory::prepare(size_t workspaceBytes) {
  if (reference_) d_->upload();
  const auto bytes = static_cast<int64_t>(workspaceBytes);
  workspace_ = std::make_unique<Operand>("the workspace", Storage{DataType::i8, bytes, 1, 1, {}},
                                         trial_.offsets.workspace, kPoison, trial_.tight, lane_);
  workspace_->upload();
  const bool multiplies = trial_.alpha != 0;
  return {multiplies ? a_->device() : nullptr,
          multiplies ? b_->device() : nullptr,
          (trial_.inPlace ? d_ : c_)->device(),
          d_->device(),
          {bytes == 0 ? nullptr : workspace_->device(), workspaceBytes}};
}

void TrialMemory::check(bool sameBits) {
  lane_.queue.synchronize();
  if (!reference_) {
    reference_.emplace(trial_, clients::Inputs{a_->values(), b_->values(),
                                               (trial_.inPlace ? d_ : c_)->values(), bias_->values()});
  }
  d_->download();
  if (!d_->repeats(lastResult_)) {
    require(!sameBits, "a second run gave other bits");
    const bool exact = trial_.data == Initialization::integers;
    const auto mismatch =
        reference_->check(d_->result(), exact ? clients::Accuracy::exact : clients::Accuracy::accumulated)
            .mismatch;
    require(!mismatch, "{}", mismatch.value_or(""));
    d_->requireOnlyElementsChanged();
    for (Operand* input : {a_.get(), b_.get(), c_.get(), bias_.get()}) input->requireUnchanged();
  }
  workspace_->download();
  workspace_->requireOnlyElementsChanged();
}

}  // namespace gemmlt::test
