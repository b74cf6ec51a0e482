// The block layer of MX tiles of eight waves; see ping_pong.hpp. A step's four turns at memory do this:
//
//   Reads                    Values                          Scales
//   the top of A             loads half of the next A        loads the rest of the next A's
//   the right of B           loads the other half            takes the next B's, and loads half of those
//   after the bottom of A          loads half of the B after next  loads the other half the left of the next
//   B   loads the other half            takes the next A's, and loads half of those after
#pragma once

#include "kernels/amd/common/ping_pong.hpp"
#include "kernels/amd/mx/operand.hpp"

namespace gemmlt::amd::mx {

template <Shape kShape>
class PingPongBlock {
  using Layout = AccLayoutOf<kShape>;
  using A = OperandA<kShape>;
  using B = OperandB<kShape>;
  static constexpr int kRows = Layout::kBlocksM / 2;  // Of a quadrant, in blocks.
  static constexpr int kColumns = Layout::kBlocksN / 2;
  static constexpr int kSlices = kShape.tileK / kShape.sliceK();
  static constexpr int kStageBytes = kShape.stageBytes();

 public:
  GEMMLT_DEVICE PingPongBlock(const Source& a, const Source& b, std::byte* shared, uint32_t thread,
                              typename Layout::Accumulators& acc)
      : a_(a, thread, Layout::firstRowOf(thread / kLanes)),
        b_(b, thread, Layout::firstColumnOf(thread / kLanes)),
        shared_(shared),
        thread_(thread),
        acc_(acc),
        left_(static_cast<int>(a.span.steps)) {}

  GEMMLT_DEVICE void run() {
    start();
    playPingPong(thread_, [&] {
      readB(0, 0);
      GEMMLT_ROLLED
      for (; left_ > 0; --left_) {
        Words next;
        unrolled<4>([&]<int kTurn> {
          takeTurns<kTurn % 2 == 1>([&] { atMemory<kTurn>(next); }, [&] { multiply<kTurn>(); });
        });
        words_ = next;
        stage_ ^= kStageBytes;
      }
    });
    awaitLoadsOnly();  // Those past the end write zeros.
    barrier();
  }

 private:
  struct Words {
    typename A::Scales::Words a;
    typename B::Scales::Words b;
  };

  // Only the last step can be short of k. It goes first, so that the loop needs no masks.
  GEMMLT_DEVICE void start() {
    barrier();  // Until here, LDS belongs to the previous tile.
    const auto lastOfA = a_.scales.fetchLast();
    const auto lastOfB = b_.scales.fetchLast();
    a_.reader.fetchLast(shared_);
    b_.reader.fetchLast(shared_ + A::kEnd);
    keepMemoryOrder();
    b_.reader.fetchNext(shared_ + kStageBytes + A::kEnd, left_ > 1);
    keepMemoryOrder();
    b_.scales.fetchNext(heldB_, left_ > 2);
    a_.scales.template fetchNext<0, A::Scales::kLoads / 2>(heldA_, true);
    keepMemoryOrder();
    clear<Layout>(acc_);
    words_ = {a_.scales.take(lastOfA, nullptr), b_.scales.take(lastOfB, nullptr)};
    awaitLoadsOnly<B::Reader::kLoads + B::Scales::kLoads + A::Scales::kLoads / 2>();
    barrierOnly();
  }

  template <int kTurn>
  GEMMLT_DEVICE void atMemory(Words& next) {
    constexpr HalfOf kValues(kTurn < 2 ? A::Reader::kLoads : B::Reader::kLoads, kTurn % 2);
    if constexpr (kTurn < 2) {
      a_.reader.template fetchNext<kValues.first, kValues.end>(shared_ + (stage_ ^ kStageBytes), left_ > 1);
    } else {
      b_.reader.template fetchNext<kValues.first, kValues.end>(shared_ + stage_ + A::kEnd, left_ > 2);
    }
    keepMemoryOrder();
    if constexpr (kTurn % 2 == 0) readA(kTurn / 2);
    if constexpr (kTurn == 1) readB(1, stage_);
    if constexpr (kTurn == 3) readB(0, stage_ ^ kStageBytes);
    keepMemoryOrder();

    if constexpr (kTurn == 1) next.b = b_.scales.take(heldB_, nullptr);
    if constexpr (kTurn == 3) next.a = a_.scales.take(heldA_, nullptr);
    if constexpr (kTurn == 1 || kTurn == 2) {
      constexpr HalfOf kScales(B::Scales::kLoads, kTurn - 1);
      b_.scales.template fetchNext<kScales.first, kScales.end>(heldB_, left_ > 3);
    } else {
      constexpr HalfOf kScales(A::Scales::kLoads, kTurn == 0);
      a_.scales.template fetchNext<kScales.first, kScales.end>(heldA_, left_ > 2);
    }
    keepMemoryOrder();

    // These wait for the panel that the next turn is the first to read.
    if constexpr (kTurn == 2)
      awaitLoadsOnly<A::Reader::kLoads + A::Scales::kLoads + B::Scales::kLoads + B::Reader::kLoads / 2>();
    if constexpr (kTurn == 3) awaitLoadsOnly<B::Scales::kLoads + B::Reader::kLoads + A::Scales::kLoads / 2>();
  }

  GEMMLT_DEVICE void readA(int half) {
    each<kSlices * kRows>([&](int at) {
      fragmentsA_[at / kRows][at % kRows] = a_.read(shared_ + stage_, half * kRows + at % kRows, at / kRows);
    });
  }

  GEMMLT_DEVICE void readB(int half, uint32_t stage) {
    each<kSlices * kColumns>([&](int at) {
      const int j = half * kColumns + at % kColumns;
      fragmentsB_[at / kColumns][j] = b_.read(shared_ + stage, j, at / kColumns);
    });
  }

  template <int kTurn>
  GEMMLT_DEVICE void multiply() {
    unrolled<kSlices * kColumns * kRows>([&]<int kAt> {
      constexpr int kSlice = kAt / (kColumns * kRows);
      constexpr int kI = Quadrant(kTurn).row * kRows + kAt % kRows;
      constexpr int kJ = Quadrant(kTurn).column * kColumns + kAt / kRows % kColumns;
      auto& acc = acc_[kJ * Layout::kBlocksM + kI];
      acc = multiplyScaled<formatOf(kShape.a), formatOf(kShape.b), A::Scales::byteOf(kI, kSlice),
                           B::Scales::byteOf(kJ, kSlice)>(
          padded(fragmentsA_[kSlice][kAt % kRows]), words_.a.at[A::Scales::wordOf(kI, kSlice)],
          padded(fragmentsB_[kSlice][kJ]), words_.b.at[B::Scales::wordOf(kJ, kSlice)], acc);
    });
  }

  A a_;
  B b_;
  std::byte* shared_;
  uint32_t thread_;
  typename Layout::Accumulators& acc_;
  int left_;            // Steps, with the one in `stage_`.
  uint32_t stage_ = 0;  // In bytes.
  Fragment<bitsOf(kShape.a)> fragmentsA_[kSlices][kRows];
  Fragment<bitsOf(kShape.b)> fragmentsB_[kSlices][2 * kColumns];
  typename A::Scales::Held heldA_;
  typename B::Scales::Held heldB_;
  Words words_;
};

}  // namespace gemmlt::amd::mx
