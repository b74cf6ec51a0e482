// The reference's dot products, in f64.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "clients/common/case.hpp"

namespace gemmlt::clients {

// A host copy of a buffer. If it is shorter than the buffer, it repeats.
class Source {
 public:
  Source(std::span<const std::byte> bytes, const Storage& storage)
      : storage_(storage),
        bytes_(bytes),
        elements_(bytes.data(), storage.type),
        period_(std::ssize(bytes) * 8 / bitsOf(storage.type)),
        present_(storage.elements() != 0) {}

  explicit operator bool() const { return present_; }
  const Storage& storage() const { return storage_; }
  double operator[](int64_t index) const { return elements_[index < period_ ? index : index % period_]; }
  double at(int64_t row, int64_t column = 0, int64_t matrix = 0) const {
    return storage_.shuffled ? shuffledAt(row, column, matrix)
                             : (*this)[storage_.offset(row, column, matrix)];
  }

 private:
  double shuffledAt(int64_t row, int64_t column, int64_t matrix) const;

  Storage storage_;
  std::span<const std::byte> bytes_;
  Elements elements_;
  int64_t period_;
  bool present_;
};

// op(A) by rows or op(B) by columns: a set of lines along K, with the scales that change along it.
struct Lines {
  static constexpr int64_t kStretch = 128;

  Source values;
  bool alongK;  // K runs down the columns.
  Scale scale = Scale::none;
  Source scales{{}, {}};
  ScaleStrides scaleStrides{};
  Convolution convolution{};  // If it has images, `values` are those, and a line is what the filters see of
                              // one place.
  std::optional<TokenPicks> picks{};
  // These three are for weights of 4 bits. Those of 8 are exact in any type that they are widened to.
  std::optional<DataType> widenedTo{};
  bool isUnsigned = false;
  Source zeroPoints{{}, {}};

  // Up to kStretch values of a line, from a multiple of that.
  void read(int64_t line, int64_t first, int64_t matrix, std::span<double> stretch) const;
};

// A dot product, and the product of its two lines' lengths, which bounds the sum of its terms' magnitudes.
struct Product {
  double value = 0;
  double scale = 0;
};

// Some elements of every matrix in a range of the batch.
struct Lattice {
  int64_t firstMatrix = 0;
  int64_t matrices = 1;
  std::vector<int64_t> rows;
  std::vector<int64_t> columns;
};

// Rows fastest, then columns.
std::vector<Product> multiply(const Lines& left, const Lines& right, const Lattice& lattice, int64_t k);

}  // namespace gemmlt::clients
