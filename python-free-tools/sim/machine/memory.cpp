#include "python-free-tools/sim/machine/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "kernels/common/portable.hpp"
#include "python-free-tools/sim/machine/fault.hpp"

namespace gemmlt::sim {
namespace {

constexpr uint16_t kPoison = 0xFF;
constexpr uint64_t kGapBytes = uint64_t{5} << 30;
// No more than hipMalloc promises.
constexpr uint64_t kAlignment = 256;

}  // namespace

Allocation::Allocation(uint64_t address, uint64_t size)
    : address_(address),
      size_(size),
      fills_(size / kPageBytes + 1, kPoison),
      data_(reserve(fills_.size() * kPageBytes)),
      tags_(reserve(fills_.size() * kPageBytes * sizeof(StoreTag))) {}

void Allocation::borrow(std::byte* host) {
  data_ = {host, {0}};
  std::ranges::fill(fills_, kPresent);
}

void Allocation::share() {
  const uint64_t skew = address_ % kPageBytes;
  void* start = mmap(reinterpret_cast<void*>(address_ - skew), skew + size_, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  pages_ = {static_cast<std::byte*>(start), {skew + size_}};
  borrow(pages_.get() + skew);
  std::memset(data_.get(), kPoison, size_);
}

Allocation::Mapping Allocation::reserve(size_t bytes) {
  void* start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  madvise(start, bytes, MADV_NOHUGEPAGE);  // A column of a sparse matrix must not cost 2 MiB.
  return {static_cast<std::byte*>(start), {bytes}};
}

void Allocation::Unmap::operator()(std::byte* start) const {
  if (bytes != 0) munmap(start, bytes);
}

void Allocation::makePresent(uint64_t page) {
  std::memset(data_.get() + page * kPageBytes, fills_[page], kPageBytes);
  fills_[page] = kPresent;
}

void Allocation::fill(uint64_t address, uint64_t bytes, uint8_t value) {
  for (const uint64_t end = address + bytes; address < end; address += bytes) {
    const uint64_t offset = address - address_;
    bytes = std::min(end - address, kPageBytes - offset % kPageBytes);
    if (bytes == kPageBytes) {
      fills_[offset / kPageBytes] = value;
    } else {
      std::memset(bytesAt(address, bytes), value, bytes);
    }
  }
}

uint64_t Memory::allocate(uint64_t bytes) {
  uint64_t address = kFirstAddress + kGapBytes + kAlignment;
  for (const auto& [start, allocation] : allocations_) {
    if (address + bytes + kGapBytes <= start) break;
    address = roundUp(start + allocation.size() + kGapBytes, kAlignment);
  }
  if (address + bytes + kGapBytes > kEndAddress) throw std::bad_alloc();
  allocations_.try_emplace(address, address, bytes);
  return address;
}

uint64_t Memory::map(std::byte* host, uint64_t bytes) {
  const uint64_t address = allocate(bytes);
  allocations_.at(address).borrow(host);
  return address;
}

bool Memory::release(uint64_t address) {
  recent_ = nullptr;
  return allocations_.erase(address) != 0;
}

uint64_t Memory::allocatedBytes() const {
  uint64_t bytes = 0;
  for (const auto& [start, allocation] : allocations_) bytes += allocation.size();
  return bytes;
}

Allocation& Memory::search(uint64_t address, uint64_t bytes) {
  const auto after = allocations_.upper_bound(address + kGapBytes / 2);
  if (after != allocations_.begin()) {
    Allocation& nearest = std::prev(after)->second;
    if (nearest.holds(address, bytes)) return *(recent_ = &nearest);
    const auto offset = static_cast<int64_t>(address - nearest.address());
    if (offset < static_cast<int64_t>(nearest.size() + kGapBytes / 2)) {
      stop(FaultKind::outOfBounds, "{} bytes at offset {} of the allocation of {} bytes at {:#x}", bytes,
           offset, nearest.size(), nearest.address());
    }
  }
  stop(FaultKind::outOfBounds, "{} bytes at {:#x}, which is near no allocation", bytes, address);
}

}  // namespace gemmlt::sim
