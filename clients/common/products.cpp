#include "clients/common/products.hpp"

#include <array>
#include <cmath>

#include "clients/common/parallel.hpp"
#include "clients/common/shuffled_order.hpp"
#include "clients/common/weight_scales.hpp"

namespace gemmlt::clients {
namespace {

using Indices = std::span<const int64_t>;

constexpr int64_t kBlock = 64;
constexpr int64_t kUnroll = 8;  // Terms added between a sum's load and its store.
constexpr int64_t kMxBlock = 32;

double blockScale(const Lines& lines, int64_t line, int64_t depth, int64_t matrix) {
  const Source& scales = lines.scales;
  if (scales.storage().batch == 1) matrix = 0;
  if (const ScaleStrides strides = lines.scaleStrides) {
    const int64_t own = lines.scale == Scale::block128 ? line / 128 : line;
    return scales.at(own * strides.line + depth / 128 * strides.block, 0, matrix);
  }
  if (lines.scale == Scale::vector128) return scales.at(line, depth / 128, matrix);
  if (lines.scale == Scale::block128) return scales.at(depth / 128, line / 128, matrix);
  const int64_t block = depth / kMxBlock;
  if (lines.scale == Scale::mx)
    return lines.alongK ? scales.at(block, line, matrix) : scales.at(line, block, matrix);
  const int64_t patch = line / 32 * (scales.storage().rows / 8) + block / 8;
  return scales.at(patch * 256 + block % 4 * 64 + line % 16 * 4 + block % 8 / 4 * 2 + line % 32 / 16, 0,
                   matrix);
}

// Turns the codes of a stretch into weights: (q - z) * s, which f64 holds exactly, rounded once.
void widen(const Lines& lines, DataType type, int64_t line, int64_t first, int64_t matrix,
           std::span<double> stretch) {
  const WeightScales* format = WeightScales::of(lines.scale);
  const int64_t size = format != nullptr ? format->group : kMxBlock;
  if (lines.scales.storage().batch == 1) matrix = 0;
  // Sources read i4 as two's complement.
  const auto encoded = [&](double value) { return lines.isUnsigned && value < 0 ? value + 16 : value; };
  for (int64_t start = 0; start < std::ssize(stretch); start += size) {
    const int64_t group = (first + start) / size;
    double scale = format != nullptr || lines.scale == Scale::mx ? lines.scales.at(group, line, matrix) : 1;
    if (lines.scale == Scale::ue4m3Per16) scale = std::abs(scale);
    double zero = lines.isUnsigned ? 8 : 0;
    if (lines.zeroPoints) zero = encoded(lines.zeroPoints.at(8 * group + line % 8, line / 8, matrix));
    for (double& value : stretch.subspan(start, std::min(size, std::ssize(stretch) - start)))
      value = roundTo(type, (encoded(value) - zero) * scale);
  }
}

void readWindow(const Lines& lines, int64_t pixel, int64_t first, std::span<double> stretch) {
  const auto& [images, channels, y, x] = lines.convolution;
  const int64_t image = pixel / x.output / y.output;
  const int64_t top = pixel / x.output % y.output * y.stride - y.padBefore;
  const int64_t left = pixel % x.output * x.stride - x.padBefore;
  for (int64_t l = 0; l < std::ssize(stretch);) {
    const int64_t tap = (first + l) / channels;
    const int64_t row = top + tap / x.filter * y.dilation;
    const int64_t column = left + tap % x.filter * x.dilation;
    const bool inside = row >= 0 && row < y.input && column >= 0 && column < x.input;
    for (int64_t channel = (first + l) % channels; channel < channels && l < std::ssize(stretch); ++channel)
      stretch[l++] = inside ? lines.values.at(channel, (image * y.input + row) * x.input + column) : 0;
  }
}

// A stretch of some lines, with the lines fastest, and the squared lengths of all stretches so far.
struct Panel {
  std::vector<double> values;
  std::array<double, kBlock> squares{};

  void gather(const Lines& lines, Indices which, int64_t matrix, int64_t first, int64_t depth) {
    values.assign(which.size() * roundUp(depth, kUnroll), 0);
    std::array<double, Lines::kStretch> stretch;
    for (size_t i = 0; i < which.size(); ++i) {
      lines.read(which[i], first, matrix, std::span(stretch).first(depth));
      double sum = 0;
      for (int64_t l = 0; l < depth; ++l) {
        values[l * which.size() + i] = stretch[l];
        sum += stretch[l] * stretch[l];
      }
      squares[i] += sum;
    }
  }
};

void multiplyBlock(const Lines& left, Indices rows, const Lines& right, Indices columns, int64_t matrix,
                   int64_t k, Product* out, size_t outLd) {
  Panel a;
  Panel b;
  std::vector<double> sums(rows.size() * columns.size());
  for (int64_t first = 0; first < k; first += Lines::kStretch) {
    const int64_t depth = std::min(Lines::kStretch, k - first);
    a.gather(left, rows, matrix, first, depth);
    b.gather(right, columns, matrix, first, depth);
    for (size_t j = 0; j < columns.size(); ++j) {
      double* __restrict column = &sums[j * rows.size()];
      for (int64_t l = 0; l < depth; l += kUnroll) {
        std::array<double, kUnroll> factors;
        for (int64_t u = 0; u < kUnroll; ++u) factors[u] = b.values[(l + u) * columns.size() + j];
        for (size_t i = 0; i < rows.size(); ++i) {
          double sum = column[i];
          for (int64_t u = 0; u < kUnroll; ++u) sum += a.values[(l + u) * rows.size() + i] * factors[u];
          column[i] = sum;
        }
      }
    }
  }
  for (size_t j = 0; j < columns.size(); ++j) {
    for (size_t i = 0; i < rows.size(); ++i) {
      out[j * outLd + i] = {sums[j * rows.size() + i], std::sqrt(a.squares[i] * b.squares[j])};
    }
  }
}

}  // namespace

double Source::shuffledAt(int64_t row, int64_t column, int64_t matrix) const {
  const int code = std::to_integer<int>(shuffledCode(bytes_, storage_, row, column, matrix));
  if (storage_.type == DataType::i4) return (code ^ 8) - 8;
  return valuesOfCodes(storage_.type)[code];
}

void Lines::read(int64_t line, int64_t first, int64_t matrix, std::span<double> stretch) const {
  if (convolution.images != 0) return readWindow(*this, line, first, stretch);
  if (picks) {
    const std::optional<int64_t> token = picks->tokenAt(line);
    if (!token) return std::fill(stretch.begin(), stretch.end(), 0);
    line = *token;
  }
  const int64_t depth = std::ssize(stretch);
  for (int64_t l = 0; l < depth; ++l)
    stretch[l] = alongK ? values.at(first + l, line, matrix) : values.at(line, first + l, matrix);
  if (widenedTo) return widen(*this, *widenedTo, line, first, matrix, stretch);
  if (scalingOf(scale) == Scaling::none) return;
  for (int64_t start = 0; start < depth; start += kMxBlock) {
    const double factor = blockScale(*this, line, first + start, matrix);
    for (int64_t l = start; l < std::min(depth, start + kMxBlock); ++l) stretch[l] *= factor;
  }
}

std::vector<Product> multiply(const Lines& left, const Lines& right, const Lattice& lattice, int64_t k) {
  const Indices rows = lattice.rows;
  const Indices columns = lattice.columns;
  std::vector<Product> products(rows.size() * columns.size() * lattice.matrices);
  const int64_t down = ceilDiv(std::ssize(rows), kBlock);
  const int64_t across = ceilDiv(std::ssize(columns), kBlock);
  const auto block = [](Indices all, int64_t first) {
    return all.subspan(first, std::min(kBlock, std::ssize(all) - first));
  };
  parallelFor(down * across * lattice.matrices, [&](int64_t task) {
    const int64_t i = task % down * kBlock;
    const int64_t j = task / down % across * kBlock;
    const int64_t matrix = task / down / across;
    multiplyBlock(left, block(rows, i), right, block(columns, j), lattice.firstMatrix + matrix, k,
                  &products[(matrix * columns.size() + j) * rows.size() + i], rows.size());
  });
  return products;
}

}  // namespace gemmlt::clients
