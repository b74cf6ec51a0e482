#include "clients/common/shuffled_order.hpp"

#include <algorithm>

namespace gemmlt::clients {
namespace {

// A run is eight little-endian halves of 16 bits. Half h holds rows h, h + 8, h + 16 and h + 24, and these
// are the places in it of bits 0 to 3 of each.
using Places = std::array<std::array<int, 4>, 4>;
constexpr Places kOfInt4{{{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}, {12, 13, 14, 15}}};
constexpr Places kOfFp4{{{6, 7, 8, 15}, {3, 4, 5, 12}, {0, 1, 2, 9}, {13, 14, 10, 11}}};

// Counts from the start of the run.
int64_t placeOf(DataType type, int64_t rowInRun, int bit) {
  return 16 * (rowInRun % 8) + (type == DataType::i4 ? kOfInt4 : kOfFp4)[rowInRun / 8][bit];
}

void shuffleRun(std::byte* run, DataType type) {
  std::array<std::byte, kShuffledRun / 2> shuffled{};
  for (int64_t row = 0; row < kShuffledRun; ++row) {
    for (int bit = 0; bit < 4; ++bit) {
      const int64_t place = placeOf(type, row, bit);
      shuffled[place / 8] |= (run[row / 2] >> (row % 2 * 4 + bit) & std::byte{1}) << place % 8;
    }
  }
  std::ranges::copy(shuffled, run);
}

}  // namespace

std::byte shuffledCode(std::span<const std::byte> bytes, const Storage& storage, int64_t row, int64_t column,
                       int64_t matrix) {
  const int64_t run = storage.offset(row - row % kShuffledRun, column, matrix) / 2;
  const int64_t size = std::ssize(bytes);
  std::byte code{};
  for (int bit = 0; bit < 4; ++bit) {
    const int64_t place = placeOf(storage.type, row % kShuffledRun, bit);
    const int64_t at = run + place / 8;
    code |= (bytes[at < size ? at : at % size] >> place % 8 & std::byte{1}) << bit;
  }
  return code;
}

void shuffleInPlace(std::byte* bytes, const Storage& storage) {
  const int64_t matrices = storage.strides.batch == 0 ? std::min<int64_t>(storage.batch, 1) : storage.batch;
  for (int64_t matrix = 0; matrix < matrices; ++matrix) {
    for (int64_t column = 0; column < storage.columns; ++column) {
      for (int64_t row = 0; row + kShuffledRun <= storage.rows; row += kShuffledRun)
        shuffleRun(bytes + storage.offset(row, column, matrix) / 2, storage.type);
    }
  }
}

}  // namespace gemmlt::clients
