// Block layer: the tuned kernels' loaders, which copy 16 bytes at a time with cp.async; see operand.cuh.
#pragma once

#include "kernels/nvidia/multistage/operand.cuh"

namespace gemmlt::nvidia::multistage {

// Neighbouring threads take neighbouring chunks, so a thread keeps to one chunk of its rows.
template <class Panel>
class ThreadChunks {
  static constexpr int kChunksOfRow = Panel::kPitch / kChunkBytes;

 public:
  static constexpr int kRowsAtOnce = kThreads / kChunksOfRow;
  static constexpr int kCopies = Panel::kRows / kRowsAtOnce;
  static_assert(kCopies * kRowsAtOnce == Panel::kRows);

  GEMMLT_DEVICE explicit ThreadChunks(uint32_t thread)
      : row_(static_cast<int>(thread / kChunksOfRow)),
        byte_(static_cast<int>(thread % kChunksOfRow * kChunkBytes)) {}

  GEMMLT_DEVICE int row(int copy) const { return row_ + copy * kRowsAtOnce; }
  GEMMLT_DEVICE int byte() const { return byte_; }

  // Of its chunk, in a row that has this many elements.
  GEMMLT_DEVICE uint32_t bytesWithin(int elements) const {
    return greater(0, lesser(elements * Panel::kBits / 8 - byte_, int{kChunkBytes}));
  }

  GEMMLT_DEVICE Shared placeIn(Shared stage, int copy) const {
    const int rows = copy * kRowsAtOnce;
    return Panel::at(stage, Panel::placeOf(row_ + rows % 8, byte_), rows / 8 * 8);
  }

 private:
  int row_;
  int byte_;
};

// For a matrix whose pitch is below 2^31 bytes.
template <class Panel>
class ChunkLoader {
  using Chunks = ThreadChunks<Panel>;
  static constexpr bool kAlongK = Panel::kAlongK;
  // Then a thread's chunks lie evenly, and need no registers of their own.
  static constexpr bool kEvenly = !kAlongK || !Lines<Panel::kSide>::kMayGather;
  // With 4-bit weights and in a convolution, k fills whole chunks of both operands.
  static constexpr bool kMayBeCut = kShape.weightBits != 4 && !kShape.convolution;

 public:
  GEMMLT_DEVICE ChunkLoader(const GemmArguments& gemm, const Span& span, uint32_t thread) : chunks_(thread) {
    const Lines<Panel::kSide> lines(gemm, span.tile);
    const MatrixRef<const std::byte>& matrix = matrixOf<Panel::kSide>(gemm);
    const int row = chunks_.row(0);
    const uint32_t batch = span.tile.batch;
    const int64_t first =
        kAlongK ? matrix.indexOf(span.firstK, lines.origin() + (kEvenly ? lines.at(row) : 0), batch)
                : matrix.indexOf(lines.origin(), span.firstK + row, batch);
    next_ = matrix.data + bytesIn(first) + chunks_.byte();
    pitch_ = static_cast<uint32_t>(bytesIn(matrix.ld));
    rowsApart_ = lines.distanceOf(Chunks::kRowsAtOnce);
    inside_ = kAlongK ? lines.count() - row : static_cast<int>(chunks_.bytesWithin(lines.count()));
    if constexpr (!kEvenly)
      each<Chunks::kCopies>([&](int copy) { lines_[copy] = lines.at(chunks_.row(copy)); });
  }

  GEMMLT_DEVICE void prepare(Shared stage) const {
    each<Chunks::kCopies>([&](int copy) { clearChunkIf(!exists(copy), chunks_.placeIn(stage, copy)); });
  }

  // Across K, a chunk that the edge cuts ends in the padding before the next row, and gives sums that are not
  // stored.
  GEMMLT_DEVICE void start(Shared stage, Step step) {
    // Each address comes from the one before, or the loop would keep an offset for each.
    const std::byte* even = next_;
    each<Chunks::kCopies>([&](int copy) {
      startCopyIf<kChunkBytes>(step.inSpan && exists(copy), chunks_.placeIn(stage, copy),
                               kEvenly ? even : lineAt(next_, lines_[copy], pitch_));
      even = lineAt(even, rowsApart_, pitch_);
    });
    next_ = kAlongK ? next_ + Panel::kPitch : lineAt(next_, kDepth, pitch_);
  }

  // Unless the step is like the others, this uses up the thread's chunks, so that start finds none.
  GEMMLT_DEVICE void startLast(Shared stage, int depth) {
    if (depth == kDepth && (kAlongK || inside_ % kChunkBytes == 0)) return;
    const int bytes = kAlongK ? static_cast<int>(chunks_.bytesWithin(depth)) : inside_;
    GEMMLT_ROLLED
    for (int copy = 0; copy < Chunks::kCopies; ++copy) {
      const int row = chunks_.row(copy);
      const Shared to = Panel::at(stage, Panel::placeOf(row, chunks_.byte()), 0);
      const std::byte* from = kEvenly ? next_ : lineAt(next_, lines_[0], pitch_);
      if (bytes == 0 || !(kAlongK ? exists(0) : row < depth)) {
        clearChunkIf(true, to);
      } else if (kMayBeCut && bytes < kChunkBytes && (kAlongK ? inside_ == 1 : row == depth - 1)) {
        // Only the last row may have no padding behind it. Gathered lines are never cut, as groups have
        // aligned rows.
        copyCutChunk(to, from, bytes);
      } else {
        startPartOfChunk(to, from, bytes);
      }
      dropFirstChunk();
    }
    inside_ = 0;
  }

 private:
  GEMMLT_DEVICE static int64_t bytesIn(int64_t elements) {
    return Panel::kBits == 4 ? elements >> 1 : elements * (Panel::kBits / 8);
  }

  // Only the elements of a word that is cut too have to be waited for.
  GEMMLT_DEVICE static void copyCutChunk(Shared to, const std::byte* from, int bytes) {
    using Element = std::conditional_t<Panel::kBits == 16, uint16_t, uint8_t>;
    constexpr int kWordBytes = 4;
    GEMMLT_ROLLED
    for (int at = 0; at < kChunkBytes; at += kWordBytes) {
      const bool whole = at + kWordBytes <= bytes;
      startCopyIf<kWordBytes>(whole, to + at, from + at);
      if (whole) continue;
      uint32_t word = 0;
      each<32 / Panel::kBits - 1>([&](int i) {
        if (at + i * Panel::kBits / 8 < bytes)
          word |= uint32_t{__ldg(reinterpret_cast<const Element*>(from + at) + i)} << i * Panel::kBits;
      });
      storeShared(to + at, word);
    }
  }

  GEMMLT_DEVICE bool exists(int copy) const {
    return kEvenly ? inside_ > (kAlongK ? copy * Chunks::kRowsAtOnce : 0) : lines_[copy] >= 0;
  }

  // Registers cannot be indexed, so a rolled loop takes the first chunk each time.
  GEMMLT_DEVICE void dropFirstChunk() {
    if constexpr (kEvenly) next_ = lineAt(next_, rowsApart_, pitch_);
    inside_ -= Chunks::kRowsAtOnce;
    each<Chunks::kCopies>(
        [&](int copy) { lines_[copy] = copy + 1 < Chunks::kCopies ? lines_[copy + 1] : -1; });
  }

  Chunks chunks_;
  const std::byte* next_;
  uint32_t pitch_;
  uint32_t rowsApart_;
  int inside_;  // Along K, the lines from this thread's first. Across it, the bytes of its chunks.
  int32_t lines_[Chunks::kCopies] = {};
};

// For a convolution's input, whose channels fill whole chunks. All of a thread's are at one tap of the
// filter.
template <class Panel>
class Im2colLoader {
  using Chunks = ThreadChunks<Panel>;
  static constexpr int kElementBytes = Panel::kBits / 8;

 public:
  GEMMLT_DEVICE Im2colLoader(const GemmArguments& gemm, const Span& span, uint32_t thread)
      : view_(gemm.convolution),
        image_(gemm.b.data),
        chunks_(thread),
        k_(span.firstK + chunks_.byte() / kElementBytes) {
    each<Chunks::kCopies>([&](int copy) {
      windows_[copy] =
          view_.windowOf(lesser<uint32_t>(span.tile.column * Panel::kLines + chunks_.row(copy), gemm.n - 1));
      corners_[copy] = image_ + view_.indexOf(windows_[copy]) * kElementBytes;
    });
  }

  GEMMLT_DEVICE void start(Shared stage, Step step) {
    const ConvolutionView::Tap tap = view_.tapOf(k_);
    const int64_t offset = view_.indexOf(tap) * kElementBytes;
    const bool exists = chunks_.bytesWithin(step.depth) != 0;
    each<Chunks::kCopies>([&](int copy) {
      // Worked out whether or not it is needed, it stays a predicate.
      const bool inImage = view_.inImage(windows_[copy], tap);
      startCopyOrZeros<kChunkBytes>(exists && inImage, chunks_.placeIn(stage, copy), corners_[copy] + offset,
                                    image_);
    });
    k_ += kDepth;
  }

 private:
  const ConvolutionView& view_;
  const std::byte* image_;
  Chunks chunks_;
  uint32_t k_;
  ConvolutionView::Window windows_[Chunks::kCopies];
  const std::byte* corners_[Chunks::kCopies];
};

}  // namespace gemmlt::nvidia::multistage
