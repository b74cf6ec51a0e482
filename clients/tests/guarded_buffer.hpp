// A buffer on the device with guard values round it and in its padding, so that a stray store shows.
#pragma once

#include "clients/tests/trial.hpp"

namespace gemmlt::test {

// NaN in the type if it has one, so that reading it spoils the result.
constexpr std::byte poisonOf(DataType type) { return isFnuz(type) ? std::byte{0x80} : std::byte{0xFF}; }
// Hardly ever a right result, and unlike the poison, which a stray store could have copied.
inline constexpr std::byte kUnwritten{0xFE};

// It remembers what it held before the call, and what it was last seen to hold.
class GuardedBuffer {
 public:
  // It holds these matrices, of one type, and starts `offset` elements past an aligned address. Unless it is
  // tight, its memory is what the lane keeps under its name. It has `leastBytes` even if they end sooner.
  GuardedBuffer(std::string_view name, std::vector<clients::Storage> matrices, int64_t offset,
                std::byte guard, bool tight, Lane& lane, size_t leastBytes = 0);

  std::byte* device() const { return device_.get() + start_; }
  std::span<std::byte> before() const { return {&before_[0] + start_, bytes_}; }
  const std::byte* after() const { return &after_[0] + start_; }

  // The values depend on the seed, and not on the strides.
  void draw(const clients::Filling& filling, uint64_t seed);
  void upload() const;
  void download();

  // These three are of the last download. The two that check throw an Error, and the last forgets the
  // elements.
  std::vector<std::byte> elements() const;
  void requireUnchanged() const;
  void requireOnlyElementsChanged();

 private:
  // With the place of the first byte and the number of bytes.
  void forEachRun(const std::function<void(int64_t, int64_t)>& action) const;

  std::string_view name_;
  std::vector<clients::Storage> matrices_;
  const clients::Queue& queue_;
  size_t bytes_;
  int64_t start_;  // Of the first element.
  int64_t size_;
  std::unique_ptr<std::byte[]> before_;
  std::unique_ptr<std::byte[]> after_;
  clients::Buffer device_;
  std::vector<std::pair<int64_t, int64_t>> pieces_;  // The ranges of bytes that are tracked.
};

// Filled with poison on the device. Only its guards are read back, since it may be large.
class GuardedWorkspace {
 public:
  GuardedWorkspace(size_t bytes, int64_t offset, bool tight, Lane& lane);

  std::byte* device() const { return device_.get() + start_; }
  // Throws an Error.
  void requireGuardsUnchanged() const;

 private:
  const clients::Queue& queue_;
  int64_t bytes_;
  int64_t start_;
  int64_t size_;
  clients::Buffer device_;
};

}  // namespace gemmlt::test
