// One wave's side of the ping-pong loop: it reads half of its rows of A or B for a whole step, and multiplies
// a quadrant of its blocks.
#pragma once

#include "kernels/amd/common/ping_pong.hpp"
#include "kernels/amd/gemm/panel_view.hpp"

namespace gemmlt::amd {

// The operand, if any, whose block scale is the same for all of a wave's rows. A block of accumulators then
// costs an FMA for each, and no multiplication besides. Under a gate, A has one for the gate rows and one for
// the up rows, which alternate.
enum class SharedScale { none, ofA, ofB };

template <Shape kShape, class PanelA, class PanelB, int kPairing, SharedScale kShared>
class QuadrantMultiplier {
  using Op = Instruction<kShape.input, kShape.products, kPairing>;
  using Layout = AccLayoutOf<kShape>;
  using AccFragment = typename Layout::AccFragment;
  static constexpr bool kScaled = kShape.products == Products::scaled;
  static constexpr int kRows = Layout::kBlocksM / 2;  // Of a quadrant, in blocks.
  static constexpr int kColumns = Layout::kBlocksN / 2;
  static constexpr int kBlocks = kRows * kColumns;
  static constexpr int kChunks = PanelA::kChunks / kLaneGroups;  // Of a lane in a step.
  static constexpr int kScalesOfA = kShared != SharedScale::ofA ? Layout::kLaneValues : kShape.gated ? 2 : 1;
  using ScalesOfA = Vector<float, kScalesOfA>;

 public:
  GEMMLT_DEVICE explicit QuadrantMultiplier(typename Layout::Accumulators& acc) : acc_(acc) {}

  GEMMLT_DEVICE void readA(const PanelView<kShape, PanelA>& view, int half) {
    each<kRows>([&](int i) {
      const int rows = (half * kRows + i) * kBlock;
      each<kChunks>([&](int c) { a_[i][c] = view.chunkAt(rows, c * kLaneGroups); });
      if constexpr (kScaled && kShared != SharedScale::ofA)
        scalesA_[i] = view.template scalesAt<ScalesOfA>(rows);
    });
    if constexpr (kShared == SharedScale::ofA) {
      if (half == 0) scalesA_[0] = view.template scalesAt<ScalesOfA>(0);
    }
  }

  GEMMLT_DEVICE void readB(const PanelView<kShape, PanelB>& view, int half) {
    each<kColumns>([&](int j) {
      const int column = half * kColumns + j;
      each<kChunks>([&](int c) { b_[column][c] = view.chunkAt(column * kBlock, c * kLaneGroups); });
      if constexpr (kScaled) scalesB_[column] = view.template scalesAt<float>(column * kBlock);
    });
  }

  template <int kTurn>
  GEMMLT_DEVICE void multiply() {
    if constexpr (kScaled) {
      unrolled<kBlocks>([&]<int kAt> { multiplyScaled<kTurn * kBlocks + kAt>(); });
    } else {
      // Parts are outermost, so that neighbouring instructions are independent.
      unrolled<kChunks / Op::kLaneChunks * Op::kParts * kBlocks>([&]<int kAt> {
        constexpr Place kPlace(kTurn * kBlocks + kAt % kBlocks);
        constexpr int kChunk = kAt / kBlocks / Op::kParts * Op::kLaneChunks;
        acc_[kPlace.acc] = Op::multiply(a_[kPlace.a] + kChunk, b_[kPlace.b] + kChunk,
                                        kAt / kBlocks % Op::kParts, acc_[kPlace.acc]);
      });
    }
  }

  // Follows the last step.
  GEMMLT_DEVICE void finish() {
    if constexpr (kScaled) unrolled<kLag>([&]<int kAt> { addLagging<kAt>(0, Layout::kLaneValues); });
  }

 private:
  // Of a step's nth block.
  struct Place {
    int a;
    int b;
    int acc;

    constexpr explicit Place(int nth)
        : a(nth % kRows),
          b(Quadrant(nth / kBlocks).column * kColumns + nth % kBlocks / kRows),
          acc(b * Layout::kBlocksM + Quadrant(nth / kBlocks).row * kRows + a) {}
  };

  // A product is scaled and added this many blocks later, when it is ready, beside other matrix instructions.
  static constexpr int kLag = 2;

  struct Lagging {
    AccFragment product;
    ScalesOfA scale;
  };

  template <int kNth>
  GEMMLT_DEVICE void multiplyScaled() {
    constexpr Place kPlace(kNth);
    Lagging next{};
    each<Op::kParts>([&](int part) {
      next.product = Op::multiply(a_[kPlace.a], b_[kPlace.b], part, next.product);
      keepOrder();
      const int first = part * Layout::kLaneValues / Op::kParts;
      const int end = (part + 1) * Layout::kLaneValues / Op::kParts;
      addLagging<kNth>(first, end);
      if constexpr (kShared == SharedScale::ofA) {
        next.scale = scalesA_[0] * scalesB_[kPlace.b];
      } else {
        const float ofB =
            scalesB_[kShared == SharedScale::ofB ? Quadrant(kNth / kBlocks).column * kColumns : kPlace.b];
        for (int value = first; value < end; ++value) next.scale[value] = scalesA_[kPlace.a][value] * ofB;
      }
      keepOrder();
    });
    lagging_[kNth % kLag] = next;
  }

  // Those values of the block that came kLag before the nth. The first two of a tile add zeros.
  template <int kNth>
  GEMMLT_DEVICE void addLagging(int first, int end) {
    const Lagging& lagging = lagging_[kNth % kLag];
    AccFragment& acc = acc_[Place((kNth + 4 * kBlocks - kLag) % (4 * kBlocks)).acc];
    // Without the asm, the FMAs would sink to the end of the step, and keep all its products alive.
    for (int value = first; value < end; ++value)
      acc[value] =
          opaque(__builtin_fmaf(lagging.product[value], lagging.scale[value % kScalesOfA], acc[value]));
  }

  typename Layout::Accumulators& acc_;
  Chunk a_[kRows][kChunks];
  Chunk b_[2 * kColumns][kChunks];
  ScalesOfA scalesA_[kRows];
  float scalesB_[2 * kColumns];
  Lagging lagging_[kLag]{};
};

}  // namespace gemmlt::amd
