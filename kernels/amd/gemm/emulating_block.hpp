// The block layer of emulated f32; see kernels/common/f32_split.hpp. A step is one instruction deep, and LDS
// holds two.
//
// Splitting the next step and adding the products to the accumulators take over two vector instructions for
// each matrix one, and CDNA runs only two beside it. The compiler leaves them in clumps, so the order is
// fixed here: each matrix instruction is followed by its share of both.
//
// A phase is one row of a wave's blocks by half its columns. Each half of B is read again as soon as the last
// row is done with it, so only A needs registers for two fragments.
#pragma once

#include "kernels/amd/common/worker.hpp"
#include "kernels/amd/gemm/panel_view.hpp"
#include "kernels/amd/gemm/splitter.hpp"

namespace gemmlt::amd {

template <Shape kShape, class Operands>
class EmulatingBlock {
  using ReaderA = decltype(Operands::readerOfA({}, {}, 0, 0));
  using ReaderB = decltype(Operands::readerOfB({}, {}, 0, 0));
  using PanelA = typename ReaderA::Panel;
  using PanelB = typename ReaderB::Panel;
  using Op = Instruction<kShape.input, kShape.products>;
  static constexpr int kStageBytes = PanelA::kBytes + PanelB::kBytes;

 public:
  using Layout = AccLayoutOf<kShape>;
  static constexpr int kSharedBytes = 2 * kStageBytes;

  GEMMLT_DEVICE static void multiply(const GemmArguments& arguments, const Span& span, std::byte* shared,
                                     uint32_t thread, typename Layout::Accumulators& acc) {
    EmulatingBlock block(arguments, span, shared, thread, acc);
    block.start(span);
    GEMMLT_ROLLED
    for (uint32_t left = span.steps; left > 0; --left) block.runStep(left > 2);
    block.addLagging(kPhases - 1, 0, kPhaseValues);
    barrier();
  }

 private:
  using AccFragment = typename Layout::AccFragment;
  static constexpr int kRows = Layout::kBlocksM;
  static constexpr int kHalf = Layout::kBlocksN / 2;
  static constexpr int kPhases = 2 * kRows;
  static constexpr int kPhaseProducts = f32_split::kProducts * kHalf;
  static constexpr int kPhaseValues = Layout::kLaneValues * kHalf;

  GEMMLT_DEVICE EmulatingBlock(const GemmArguments& arguments, const Span& span, std::byte* shared,
                               uint32_t thread, typename Layout::Accumulators& acc)
      : shared_(shared),
        readerA_(Operands::readerOfA(arguments, span.tile, span.firstK, thread)),
        readerB_(Operands::readerOfB(arguments, span.tile, span.firstK, thread)),
        viewA_(viewOfA<kShape>(readerA_, shared, thread)),
        viewB_(viewOfB<kShape>(readerB_, shared + PanelA::kBytes, thread)),
        acc_(acc) {}

  // Only the last step can be short of k. It goes first, so that the loop needs no masks.
  GEMMLT_DEVICE void start(const Span& span) {
    readerA_.fetchLast(span.steps - 1, span.lastDepth);
    readerB_.fetchLast(span.steps - 1, span.lastDepth);
    GEMMLT_UNROLL
    for (auto& block : acc_) block = 0;
    barrier();  // Until here, LDS belongs to the previous tile.
    Splitter<ReaderA>(readerA_, shared_, span.steps > 1).moveAll();
    Splitter<ReaderB>(readerB_, shared_ + PanelA::kBytes, span.steps > 1).moveAll();
    barrier();
    each<kPhaseProducts>([&](int product) { read(kPhases - 1, product); });
  }

  GEMMLT_DEVICE void runStep(bool fetches) {
    stage_ ^= kStageBytes;
    Splitter<ReaderA> ofA(readerA_, shared_ + stage_, fetches);
    Splitter<ReaderB> ofB(readerB_, shared_ + stage_ + PanelA::kBytes, fetches);
    constexpr int kMovesOfA = Splitter<ReaderA>::kMoves;
    constexpr int kMoves = kMovesOfA + Splitter<ReaderB>::kMoves;
    constexpr int kGaps = (kPhases - 1) * kPhaseProducts;
    unrolled<kGaps>([&]<int kGap> {
      accumulate(kGap / kPhaseProducts, kGap % kPhaseProducts);
      constexpr int kFirst = kGap * kMoves / kGaps;
      unrolled<(kGap + 1) * kMoves / kGaps - kFirst>([&]<int kAt> {
        if constexpr (kFirst + kAt < kMovesOfA) {
          ofA.template move<kFirst + kAt>();
        } else {
          ofB.template move<kFirst + kAt - kMovesOfA>();
        }
      });
    });
    // Behind this barrier, one stage is full and the other has been read.
    keepOrder();
    barrier();
    viewA_.aimAt(stage_);
    viewB_.aimAt(stage_);
    each<kPhaseProducts>([&](int product) { accumulate(kPhases - 1, product); });
  }

  // One matrix instruction, and its share of the reads and of the sums of the phase before.
  GEMMLT_DEVICE void accumulate(int phase, int product) {
    keepOrder();
    read(phase, product);
    const int column = phase % 2 * kHalf + product % kHalf;
    AccFragment& sums = sums_[column];
    sums = Op::multiply(a_[phase / 2], b_[column], product / kHalf, product < kHalf ? AccFragment{} : sums);
    keepOrder();
    // Those sums are not ready at once.
    const auto addedBy = [](int nth) { return greater(nth - 2, 0) * kPhaseValues / (kPhaseProducts - 2); };
    addLagging((phase + kPhases - 1) % kPhases, addedBy(product), addedBy(product + 1));
  }

  // The first phase reads the right of B, and the last the left of the next step's. The second of each row
  // reads the next row of A. They take the parts in the order of their use.
  GEMMLT_DEVICE void read(int phase, int product) {
    const int nth = product / kHalf;
    if (nth >= f32_split::kParts) return;
    const auto [partOfA, partOfB] = f32_split::factorsOf(nth);
    if (phase % 2 == 1 && product % kHalf == 0) {
      const int row = (phase / 2 + 1) % kRows;
      a_[row][partOfA] = viewA_.chunkAt(row * kBlock, partOfA * PanelA::kPartChunks);
    }
    if (phase == 0 || phase == kPhases - 1) {
      const int column = (phase == 0 ? kHalf : 0) + product % kHalf;
      b_[column][partOfB] = viewB_.chunkAt(column * kBlock, partOfB * PanelB::kPartChunks);
    }
  }

  // Values [first, end) of that phase. A tile's first phase adds zeros.
  GEMMLT_DEVICE void addLagging(int phase, int first, int end) {
    each<kPhaseValues>([&](int nth) {
      if (nth < first || nth >= end) return;
      const int column = phase % 2 * kHalf + nth / Layout::kLaneValues;
      const int value = nth % Layout::kLaneValues;
      AccFragment& acc = acc_[column * kRows + phase / 2];
      // Without the asm, the additions would sink to the end of the step, and keep all its sums alive.
      acc[value] = opaque(acc[value] + sums_[column][value]);
    });
  }

  std::byte* shared_;
  ReaderA readerA_;
  ReaderB readerB_;
  PanelView<kShape, PanelA> viewA_;
  PanelView<kShape, PanelB> viewB_;
  typename Layout::Accumulators& acc_;
  uint32_t stage_ = 0;                 // In bytes.
  Chunk a_[kRows][f32_split::kParts];  // Only those that a phase has yet to use take registers.
  Chunk b_[2 * kHalf][f32_split::kParts];
  AccFragment sums_[2 * kHalf]{};  // Of one row over one step.
};

}  // namespace gemmlt::amd
