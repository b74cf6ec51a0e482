// Splits the f32 values that a reader has loaded and writes their parts to its panel, a move at a time.
#pragma once

#include "kernels/amd/gemm/readers.hpp"

namespace gemmlt::amd {

// Every thread has all its pieces, which the declaration checks.
template <class Reader>
class Splitter {
  using Panel = typename Reader::Panel;
  using Pair = f32_split::Pair;
  static constexpr int kPieces = Reader::kWrites / f32_split::kParts;
  static constexpr int kPairs = Reader::kLoads * Panel::kChunkElements / 2;
  static constexpr int kPiecePairs = kPairs / kPieces;

 public:
  static constexpr int kMoves = kPairs * Pair::kMoves;

  GEMMLT_DEVICE Splitter(Reader& reader, std::byte* panel, bool fetches)
      : reader_(reader), fetches_(fetches) {
    int piece = 0;
    reader.visitPieces(panel, [&](std::byte* to, auto bits) {
      const auto values = __builtin_bit_cast(Vector<float, 2 * kPiecePairs>, bits);
      each<kPiecePairs>([&](int i) { pairs_[piece][i] = {values[2 * i], values[2 * i + 1], {}}; });
      places_[piece++] = to;
    });
  }

  // The pairs of a piece take turns, so that neighbouring moves are independent.
  template <int kNth>
  GEMMLT_DEVICE void move() {
    constexpr int kPiece = kNth / (kPiecePairs * Pair::kMoves);
    constexpr int kMove = kNth / kPiecePairs % Pair::kMoves;
    pairs_[kPiece][kNth % kPiecePairs].move(kMove);
    if constexpr (kNth % kPiecePairs == kPiecePairs - 1) {
      // The first move of the last piece frees the reader's registers.
      if constexpr (kPiece == kPieces - 1 && kMove == 0) reader_.fetchNext(fetches_);
      each<f32_split::kParts>([&](int part) {
        if (kMove == Pair::moveOf(part)) write(kPiece, part);
      });
    }
  }

  GEMMLT_DEVICE void moveAll() {
    unrolled<kMoves>([&]<int kNth> { move<kNth>(); });
  }

 private:
  GEMMLT_DEVICE void write(int piece, int part) const {
    Vector<uint32_t, kPiecePairs> words;
    each<kPiecePairs>([&](int i) { words[i] = pairs_[piece][i].parts[part]; });
    *reinterpret_cast<decltype(words)*>(places_[piece] + part * Panel::kPartBytes) = words;
  }

  Reader& reader_;
  bool fetches_;
  Pair pairs_[kPieces][kPiecePairs];
  std::byte* places_[kPieces];
};

}  // namespace gemmlt::amd
