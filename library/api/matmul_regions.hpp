// The memory that one matmul touches, under the names that its caller knows.
#pragma once

#include "library/api/overlap.hpp"

namespace gemmlt {

namespace support {
struct Batch;
}

// The workspace is left out, as the groups of a grouped matmul share it. Of a pointer-array batch, only the
// arrays are known.
class MatmulRegions {
 public:
  MatmulRegions(const Problem& problem, const Operands& operands);

  void addWritten(const Region& region) {
    if (region.extent != 0) written_[writtenCount_++] = region;
  }
  std::span<const Region> written() const { return std::span(written_).first(writtenCount_); }
  std::span<const Region> read() const { return std::span(read_).first(readCount_); }

 private:
  void addRead(const Region& region) {
    if (region.extent != 0) read_[readCount_++] = region;
  }
  void addMatrices(const Problem& problem, const Operands& operands);
  void addFactors(const Problem& problem, const Operands& operands);

  // Left uninitialised, as every call makes one.
  std::array<Region, 5> written_;
  std::array<Region, 12> read_;
  size_t writtenCount_ = 0;
  size_t readCount_ = 0;
};

// Refuses a matmul that writes to another of its operands. C may be D.
void checkOverlap(const Problem& problem, const Operands& operands);

// What the back end needs to do the same behind the arrays of a pointer-array batch.
support::Batch batchOf(const Problem& problem, const Operands& operands);

}  // namespace gemmlt
