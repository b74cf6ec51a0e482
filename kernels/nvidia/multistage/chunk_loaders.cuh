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

 public:
  GEMMLT_DEVICE ChunkLoader(const GemmArguments& gemm, const Span& span, uint32_t thread) : chunks_(thread) {
    const Lines<Panel::kSide> lines(gemm, span.tile);
    const MatrixRef<const std::byte>& matrix = matrixOf<Panel::kSide>(gemm);
    const int row = chunks_.row(0);
    const uint32_t batch = span.tile.batch;
    const int64_t first =
        kAlongK ? matrix.indexOf(span.firstK, lines.origin() + (kEvenly ? lines.at(row) : 0), batch)
                : matrix.indexOf(lines.origin(), span.firstK + row, batch);
    // Where k is 0, nothing has checked the operand's alignment.
    next_ = gemm.k > 0 ? matrix.data + bytesIn(first) + chunks_.byte() : nullptr;
    pitch_ = gemm.k > 0 ? static_cast<uint32_t>(bytesIn(matrix.ld)) : 0;
    rowsApart_ = lines.distanceOf(Chunks::kRowsAtOnce);
    inside_ = kAlongK ? lines.count() - row : static_cast<int>(chunks_.bytesWithin(lines.count()));
    if constexpr (!kEvenly)
      each<Chunks::kCopies>([&](int copy) { lines_[copy] = lines.at(chunks_.row(copy)); });
  }

  // Across K, a chunk that the edge cuts ends in the padding before the next row, and gives sums that are not
  // stored.
  GEMMLT_DEVICE void start(Shared stage, Step step) {
    eachChunk([&](int copy, const std::byte* from) {
      startChunk(chunks_.placeIn(stage, copy), from, step.beforeLast, exists(copy));
    });
    next_ = kAlongK ? next_ + Panel::kPitch : lineAt(next_, kDepth, pitch_);
  }

  GEMMLT_DEVICE void startLast(Shared stage, int depth) const {
    const uint32_t bytes = kAlongK ? chunks_.bytesWithin(depth) : inside_;
    eachChunk([&](int copy, const std::byte* from) {
      const bool inside = kAlongK ? exists(copy) : chunks_.row(copy) < depth;
      startCopy<kChunkBytes>(chunks_.placeIn(stage, copy), from, inside ? bytes : 0);
    });
  }

 private:
  GEMMLT_DEVICE static int64_t bytesIn(int64_t elements) {
    return Panel::kBits == 4 ? elements >> 1 : elements * (Panel::kBits / 8);
  }

  GEMMLT_DEVICE bool exists(int copy) const {
    return kEvenly ? inside_ > (kAlongK ? copy * Chunks::kRowsAtOnce : 0) : lines_[copy] >= 0;
  }

  // Each address comes from the one before, or the loop would keep an offset for each.
  GEMMLT_DEVICE void eachChunk(const auto& visit) const {
    const std::byte* even = next_;
    each<Chunks::kCopies>([&](int copy) {
      visit(copy, kEvenly ? even : lineAt(next_, lines_[copy], pitch_));
      even = lineAt(even, rowsApart_, pitch_);
    });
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
      : view_(gemm.convolution), chunks_(thread), k_(span.firstK + chunks_.byte() / kElementBytes) {
    each<Chunks::kCopies>([&](int copy) {
      windows_[copy] =
          view_.windowOf(lesser<uint32_t>(span.tile.column * Panel::kLines + chunks_.row(copy), gemm.n - 1));
      corners_[copy] = gemm.b.data + view_.indexOf(windows_[copy]) * kElementBytes;
    });
  }

  GEMMLT_DEVICE void start(Shared stage, Step step) {
    const ConvolutionView::Tap tap = view_.tapOf(k_);
    const int64_t offset = view_.indexOf(tap) * kElementBytes;
    const bool exists = chunks_.bytesWithin(step.depth) != 0;
    each<Chunks::kCopies>([&](int copy) {
      startChunk(chunks_.placeIn(stage, copy), corners_[copy] + offset, true,
                 exists && view_.inImage(windows_[copy], tap));
    });
    k_ += kDepth;
  }

 private:
  const ConvolutionView& view_;
  Chunks chunks_;
  uint32_t k_;
  ConvolutionView::Window windows_[Chunks::kCopies];
  const std::byte* corners_[Chunks::kCopies];
};

}  // namespace gemmlt::nvidia::multistage
