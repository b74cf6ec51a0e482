// The grid layer: a workgroup takes its share of tiles and K ranges, joins partial sums, and writes D.
#pragma once

#include "kernels/amd/block.hpp"
#include "kernels/amd/direct_reader.hpp"
#include "kernels/amd/writer.hpp"

namespace gemmlt::amd {

// A and B as batches of strided matrices. Another addressing is another type with these four members.
template <Shape kShape>
class StridedOperands {
  using Element = typename Instruction<kShape.input, kShape.xf32>::Element;
  static constexpr int kThreads = kShape.threads();

  template <int kRows, bool kKContiguous, class P = Panel<Element, kRows, kShape.tileK, kKContiguous>>
  using RegisterReader = std::conditional_t<
      kShape.general, ElementReader<P, kThreads>,
      std::conditional_t<kKContiguous, CopyingReader<P, kThreads>, TransposingReader<P, kThreads>>>;
  template <int kRows, bool kKContiguous>
  using Reader = std::conditional_t<kShape.directToLds,
                                    DirectReader<DirectPanel<Element, kRows, kShape.tileK>, kThreads>,
                                    RegisterReader<kRows, kKContiguous>>;

  template <class Panel>
  GEMMLT_DEVICE static Strip stripOf(const MatrixRef<const std::byte>& matrix, int64_t rows, uint32_t tile,
                                     uint32_t batch, int64_t k) {
    const int64_t row = int64_t{tile} * Panel::kRows;
    const int64_t index = Panel::kKContiguous ? matrix.indexOf(k, row, batch) : matrix.indexOf(row, k, batch);
    return {matrix.data + index * Panel::kElementBytes, matrix.ld * Panel::kElementBytes,
            static_cast<uint32_t>(lesser<int64_t>(rows - row, Panel::kRows))};
  }

 public:
  using ReaderA = Reader<kShape.tileM, kShape.transposeA>;
  using ReaderB = Reader<kShape.tileN, !kShape.transposeB>;

  GEMMLT_DEVICE static ReaderA readerOfA(const GemmArguments& arguments, TilePosition tile, int64_t k,
                                         uint32_t thread) {
    return {stripOf<typename ReaderA::Panel>(arguments.a, arguments.m, tile.row, tile.batch, k), thread};
  }
  GEMMLT_DEVICE static ReaderB readerOfB(const GemmArguments& arguments, TilePosition tile, int64_t k,
                                         uint32_t thread) {
    return {stripOf<typename ReaderB::Panel>(arguments.b, arguments.n, tile.column, tile.batch, k), thread};
  }
};

template <Shape kShape, class Operands>
class Grid {
  using Multiplier = Block<kShape, typename Operands::ReaderA, typename Operands::ReaderB>;
  using Sums = typename Multiplier::Sums;
  static_assert(kShape.waveSize == kWaveSize);

 public:
  GEMMLT_DEVICE static void run() {
    constexpr int kSharedBytes = greater(Multiplier::kSharedBytes, Writer<kShape>::kSharedBytes);
    alignas(kChunkBytes) __attribute__((shared)) std::byte shared[kSharedBytes];

    const uint32_t worker = arguments().schedule.workerOf(__builtin_amdgcn_workgroup_id_x());
    Work work;
    for (WorkQueue queue(arguments().schedule, worker); queue.pop(arguments().schedule, work);) {
      Sums sums;
      multiply(arguments(), work, shared, sums);
      finish(arguments(), worker, work, shared, sums);
    }
  }

 private:
  GEMMLT_DEVICE static const GemmArguments& arguments() { return kernelArguments<GemmArguments>(); }

  GEMMLT_DEVICE static void multiply(const GemmArguments& arguments, const Work& work, std::byte* shared,
                                     Sums& sums) {
    const uint32_t thread = threadIndex(kShape.threads());
    const TilePosition tile = arguments.schedule.order.locate(work.tile);
    const int64_t firstK = int64_t{work.firstStep} * kShape.tileK;
    const int64_t lastK = firstK + int64_t{work.steps - 1} * kShape.tileK;
    auto a = Operands::readerOfA(arguments, tile, firstK, thread);
    auto b = Operands::readerOfB(arguments, tile, firstK, thread);
    Multiplier(shared, thread, a, b, sums)
        .multiply(work.steps, lesser<int64_t>(arguments.k - lastK, kShape.tileK));
  }

  GEMMLT_DEVICE static void finish(const GemmArguments& arguments, uint32_t worker, const Work& work,
                                   std::byte* shared, Sums& sums) {
    const uint32_t thread = threadIndex(kShape.threads());
    const WaveTeam<kShape.waves()> team{.lane = thread % kWaveSize, .wave = uniform(thread / kWaveSize)};
    const Schedule& schedule = arguments.schedule;
    if constexpr (kShape.streamK) {
      // A chunk to a lane, so that each store and load of a wave is contiguous.
      using Sum = typename Instruction<kShape.input, kShape.xf32>::Sum;
      auto& chunks =
          reinterpret_cast<Vector<Sum, kChunkBytes / sizeof(Sum)>(&)[sizeof(Sums) / kChunkBytes]>(sums);
      if (schedule.isPartial(work) &&
          !joinPartials(team, schedule, arguments.fixup, worker, work.tile, chunks))
        return;
    }
    Writer<kShape>(arguments, shared, team.wave, team.lane).write(schedule.order.locate(work.tile), sums);
  }
};

}  // namespace gemmlt::amd
