// The block layer of MX tiles of eight waves; see ping_pong.hpp. A step has one stage or two, and a stage's
// four turns at memory do this:
//
//   Reads                    Loads
//   the top of A             half of the next A
//   the right of B           the other half
//   the bottom of A          half of the B after next
//   the left of the next B   the other half
//
// A step's last turn takes the next step's scales of A from the registers that they were loaded into, and the
// turn two before takes B's. From then on, each turn loads a few of those that follow.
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
  static constexpr int kSlices = kShape.stageK() / kShape.sliceK();
  static constexpr int kStages = kShape.tileK / kShape.stageK();  // Of a step.
  static constexpr int kTurns = 4 * kStages;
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
        unrolled<kTurns>([&]<int kTurn> {
          takeTurns<kTurn % 2 == 1>([&] { atMemory<kTurn>(next); }, [&] { multiply<kTurn>(); });
          // It is opaque, or the loop would keep the addresses of both stages.
          if constexpr (kTurn % 4 == 3) stage_ = Layout::Wave::opaqueUniform(stage_ ^ kStageBytes);
        });
        words_ = next;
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

  // The loads of one turn. Turns before the first are those of the step before.
  struct Loads {
    int turn;

    constexpr explicit Loads(int any) : turn((any + kTurns) % kTurns) {}
    constexpr Share values() const {
      return {turn % 4 < 2 ? A::Reader::kLoads : B::Reader::kLoads, turn % 2, 2};
    }
    constexpr Share scalesOfA() const { return {A::Scales::kLoads, (turn + 1) % kTurns, kTurns / 2}; }
    constexpr Share scalesOfB() const { return {B::Scales::kLoads, (turn + 3) % kTurns, kTurns / 2}; }
    constexpr int scales() const { return scalesOfA().count() + scalesOfB().count(); }
  };

  // Those that are issued behind the values of one turn, until a later one ends.
  static constexpr int loadsBetween(int first, int last) {
    int count = Loads(first).scales();
    for (int turn = first + 1; turn <= last; ++turn)
      count += Loads(turn).values().count() + Loads(turn).scales();
    return count;
  }

  // Only the last step can be short of k. It goes first, so that the loop needs few masks.
  GEMMLT_DEVICE void start() {
    constexpr int kOfA = Loads(-1).scalesOfA().end;
    constexpr int kOfB = Loads(-1).scalesOfB().end;
    barrier();  // Until here, LDS belongs to the previous tile.
    const auto lastOfA = a_.scales.fetchLast();
    const auto lastOfB = b_.scales.fetchLast();
    a_.reader.fetchLast(shared_);
    b_.reader.fetchLast(shared_ + A::kEnd);
    keepMemoryOrder();
    b_.reader.template fetchNext<0, B::Reader::kLoads, kStages == 2>(shared_ + kStageBytes + A::kEnd,
                                                                     kStages * left_ > 1);
    keepMemoryOrder();
    b_.scales.template fetchNext<0, kOfB>(heldB_, left_ > 2);
    a_.scales.template fetchNext<0, kOfA>(heldA_, left_ > 2);
    keepMemoryOrder();
    words_ = {a_.scales.take(lastOfA, nullptr), b_.scales.take(lastOfB, nullptr)};
    clear<Layout>(acc_);
    awaitLoadsOnly<B::Reader::kLoads + kOfB + kOfA>();
    barrierOnly();
  }

  template <int kTurn>
  GEMMLT_DEVICE void atMemory(Words& next) {
    constexpr Share kValues = Loads(kTurn).values();
    const int stagesLeft = kStages * left_ - kTurn / 4;
    if constexpr (kTurn % 4 < 2) {
      a_.reader.template fetchNext < kValues.first, kValues.end,
          kStages == 2 && kTurn<2>(shared_ + (stage_ ^ kStageBytes), stagesLeft > 1);
    } else {
      b_.reader.template fetchNext<kValues.first, kValues.end>(shared_ + stage_ + A::kEnd, stagesLeft > 2);
    }
    keepMemoryOrder();
    if constexpr (kTurn % 2 == 0) readA(kTurn % 4 / 2);
    if constexpr (kTurn % 4 == 1) readB(1, stage_);
    if constexpr (kTurn % 4 == 3) readB(0, stage_ ^ kStageBytes);
    keepMemoryOrder();

    if constexpr (kTurn == kTurns - 3) next.b = b_.scales.take(heldB_, nullptr);
    if constexpr (kTurn == kTurns - 1) next.a = a_.scales.take(heldA_, nullptr);
    constexpr Share kOfA = Loads(kTurn).scalesOfA();
    constexpr Share kOfB = Loads(kTurn).scalesOfB();
    if constexpr (kOfB.count() > 0)
      b_.scales.template fetchNext<kOfB.first, kOfB.end>(heldB_, left_ > (kTurn < kTurns - 3 ? 2 : 3));
    if constexpr (kOfA.count() > 0)
      a_.scales.template fetchNext<kOfA.first, kOfA.end>(heldA_, left_ > (kTurn < kTurns - 1 ? 2 : 3));
    keepMemoryOrder();

    // These wait for the panel that the next turn is the first to read.
    if constexpr (kTurn % 4 == 2) awaitLoadsOnly<loadsBetween(kTurn - 3, kTurn)>();
    if constexpr (kTurn % 4 == 3) awaitLoadsOnly<loadsBetween(kTurn - 2, kTurn)>();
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
      constexpr int kOfStep = kTurn / 4 * kSlices + kSlice;
      constexpr int kI = Quadrant(kTurn % 4).row * kRows + kAt % kRows;
      constexpr int kJ = Quadrant(kTurn % 4).column * kColumns + kAt / kRows % kColumns;
      auto& acc = acc_[kJ * Layout::kBlocksM + kI];
      acc = multiplyScaled<formatOf(kShape.a), formatOf(kShape.b), A::Scales::byteOf(kI, kOfStep),
                           B::Scales::byteOf(kJ, kOfStep)>(
          padded(fragmentsA_[kSlice][kAt % kRows]), words_.a.at[A::Scales::wordOf(kI, kOfStep)],
          padded(fragmentsB_[kSlice][kJ]), words_.b.at[B::Scales::wordOf(kJ, kOfStep)], acc);
    });
  }

  A a_;
  B b_;
  std::byte* shared_;
  uint32_t thread_;
  typename Layout::Accumulators& acc_;
  int left_;            // Steps, with this one.
  uint32_t stage_ = 0;  // In bytes.
  Fragment<bitsOf(kShape.a)> fragmentsA_[kSlices][kRows];
  Fragment<bitsOf(kShape.b)> fragmentsB_[kSlices][2 * kColumns];
  typename A::Scales::Held heldA_;
  typename B::Scales::Held heldB_;
  Words words_;
};

}  // namespace gemmlt::amd::mx
