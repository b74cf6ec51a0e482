// Device memory. Unless it is shared, its addresses mean nothing on the host. Allocations lie so far apart
// that an offset which wraps at 32 bits lands outside them all.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace gemmlt::sim {

// Numbers the store instructions of all launches in the order they ran, from 1.
using StoreTag = uint32_t;

// Costs host memory only where it is read or written: a page that is all one byte is kept as that byte.
class Allocation {
 public:
  Allocation(uint64_t address, uint64_t size);

  uint64_t address() const { return address_; }
  uint64_t size() const { return size_; }
  bool holds(uint64_t address, uint64_t bytes) const {
    return address - address_ <= size_ && bytes <= size_ - (address - address_);
  }

  // From now on its bytes are those, which it does not own.
  void borrow(std::byte* host);
  // From now on the program can use its address too.
  void share();
  bool isShared() const { return pages_ != nullptr; }

  // These three take a range that it holds.
  std::byte* bytesAt(uint64_t address, uint64_t bytes) {
    const uint64_t offset = address - address_;
    for (uint64_t page = offset / kPageBytes; page * kPageBytes < offset + bytes; ++page) {
      if (fills_[page] != kPresent) makePresent(page);
    }
    return data_.get() + offset;
  }
  void fill(uint64_t address, uint64_t bytes, uint8_t value);
  // For each byte, the last store to it.
  StoreTag* tagsAt(uint64_t address) {
    return reinterpret_cast<StoreTag*>(tags_.get()) + (address - address_);
  }

  StoreTag newestTag = 0;

 private:
  static constexpr uint64_t kPageBytes = 16384;
  static constexpr uint16_t kPresent = 256;

  struct Unmap {
    size_t bytes;
    void operator()(std::byte* start) const;
  };
  using Mapping = std::unique_ptr<std::byte, Unmap>;

  static Mapping reserve(size_t bytes);
  void makePresent(uint64_t page);

  uint64_t address_;
  uint64_t size_;
  std::vector<uint16_t> fills_;
  Mapping data_;
  Mapping tags_;
  Mapping pages_{nullptr, {0}};  // At its own address, if it is shared.
};

class Memory {
 public:
  // Every byte starts as 0xFF, a NaN in each floating-point format. Throws std::bad_alloc.
  uint64_t allocate(uint64_t bytes);
  // Gives the program's own memory a device address, until that is released.
  uint64_t map(std::byte* host, uint64_t bytes);
  // False if no allocation starts there.
  bool release(uint64_t address);
  uint64_t allocatedBytes() const;

  static bool isDeviceAddress(uint64_t address) { return address >= kFirstAddress && address < kEndAddress; }

  // The allocation that holds the whole range; there being none is a fault.
  Allocation& find(uint64_t address, uint64_t bytes) {
    return recent_ != nullptr && recent_->holds(address, bytes) ? *recent_ : search(address, bytes);
  }
  std::byte* bytesAt(uint64_t address, uint64_t bytes) {
    return find(address, bytes).bytesAt(address, bytes);
  }

  StoreTag nextTag = 1;

 private:
  // Linux puts nothing of a process here.
  static constexpr uint64_t kFirstAddress = 0x1100'0000'0000;
  static constexpr uint64_t kEndAddress = 0x5000'0000'0000;

  Allocation& search(uint64_t address, uint64_t bytes);

  std::map<uint64_t, Allocation> allocations_;
  Allocation* recent_ = nullptr;
};

// An allocation that lasts as long as this object.
class ScopedAllocation {
 public:
  ScopedAllocation(Memory& memory, uint64_t bytes) : memory_(memory), address_(memory.allocate(bytes)) {}
  ScopedAllocation(const ScopedAllocation&) = delete;
  ScopedAllocation& operator=(const ScopedAllocation&) = delete;
  ~ScopedAllocation() { memory_.release(address_); }

  uint64_t address() const { return address_; }

 private:
  Memory& memory_;
  uint64_t address_;
};

}  // namespace gemmlt::sim
