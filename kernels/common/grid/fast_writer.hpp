// Writes a wave's accumulators under the common epilogues: from registers where a lane's values lie in runs,
// and otherwise through shared memory.
#pragma once

#include "kernels/common/grid/run_epilogue.hpp"
#include "kernels/common/grid/subtiles.hpp"

namespace gemmlt::grid {

template <class Layout>
inline constexpr bool kUnrollsRuns = Layout::kRegisterRun != 0 && !Layout::kOneColumn;

// A rolled loop has a copy of the arguments, so that it finds them in registers.
template <class Layout, DataType kInput, Features kFeatures, bool kGathers,
          class Runs = RunEpilogue<
              Layout, kInput, kFeatures, kGathers,
              std::conditional_t<kUnrollsRuns<Layout>, const GemmArguments&, const GemmArguments>>>
class FastWriter : Runs {
  using Acc = typename Layout::Acc;
  using Wave = typename Layout::Wave;
  using Accumulators = typename Layout::Accumulators;
  using Staged = Subtiles<Layout>;
  using Values = typename Runs::Values;
  using Runs::gemm_;
  static constexpr int kRun = Runs::kRun;
  static constexpr int kRunsOfBlock = Layout::kLaneValues / kRun;
  static constexpr bool kFromRegisters = Layout::kRegisterRun != 0;
  static constexpr bool kUnrolled = kUnrollsRuns<Layout>;
  static constexpr bool kVectorScales = kFeatures.has(Feature::vectorScales);

  struct OfRows {
    Values alphas;
    Values bias;
  };

 public:
  static_assert(kFromRegisters || Layout::kRowStep == 1);
  static constexpr int kStagingBytes = kUnrolled ? 0
                                       : kFromRegisters
                                           ? Layout::kBlocksM * Layout::kBlockRows / kRun * sizeof(OfRows)
                                           : Staged::kBytes;

  // Where it is unrolled, it leaves edges and unaligned outputs to the full writer.
  GEMMLT_DEVICE static bool serves(const GemmArguments& gemm, TilePosition tile, uint32_t wave) {
    constexpr Features kFast = kFeatures;
    const WavePart part = Layout::partOf(gemm, tile, wave);
    return kFast.hasAll(gemm.needs()) &&
           (!kUnrolled || ((Layout::kRowStep > 1 || gemm.outputAlignment == kChunkBytes) &&
                           part.rows == Layout::kBlocksM * Layout::kBlockRows &&
                           part.columns == Layout::kBlocksN * Layout::kBlockColumns));
  }

  GEMMLT_DEVICE FastWriter(const GemmArguments& gemm, std::byte* staging, Wave wave)
      : Runs(gemm), staging_(staging), wave_(wave) {}

  GEMMLT_DEVICE void write(TilePosition tile, const Accumulators& acc) const {
    const WavePart part = Layout::partOf(gemm_, tile, wave_.wave);
    if constexpr (kUnrolled) {
      each<Layout::kBlocksM>([&](int i) { writeRowOfBlocks(part, tile.batch, i, acc); });
    } else if constexpr (kFromRegisters) {
      if (part.rows > 0 && part.columns > 0) writeRowsOfRuns(part, tile.batch, acc);
    } else {
      GEMMLT_ROLLED
      for (int top = 0; top < part.rows; top += Staged::kRows) writeStaged(part, tile.batch, top, acc);
    }
  }

 private:
  // A lane finishes its runs in a row of blocks together, so that their loads of C overlap.
  GEMMLT_DEVICE void writeRowOfBlocks(const WavePart& part, uint32_t batch, int i,
                                      const Accumulators& acc) const {
    static_assert(!kVectorScales);
    const int64_t row = part.firstRow + i * Layout::kBlockRows + Layout::rowOfValue(wave_.lane, 0);
    const int64_t column = part.firstColumn + Layout::columnOfLane(wave_.lane);
    Values runs[Layout::kBlocksN * Layout::kLaneValues / kRun];
    each<Layout::kBlocksN * Layout::kLaneValues>([&](int at) {
      runs[at / kRun].at[at % kRun] =
          Layout::valueOf(acc, i, at / Layout::kLaneValues, at % Layout::kLaneValues);
    });
    const Values alphas = this->alphasOf(row, kRun);
    this->finish(runs, [&](int) { return alphas; }, this->biasOf(row, kRun),
                 gemm_.c.indexOf(row, column, batch), gemm_.d.indexOf(row, column, batch),
                 {kRun, Runs::kAllColumns, Layout::kRowStep == 1});
  }

  // The same in a rolled loop, for one run of each column of blocks at a time. A wait for a load would also
  // wait for the stores before it, so the bias and the scales are loaded first.
  GEMMLT_DEVICE void writeRowsOfRuns(const WavePart& part, uint32_t batch, const Accumulators& acc) const {
    const int myColumn = Layout::columnOfLane(wave_.lane);
    const int columns = part.columns - myColumn;
    Acc columnScales[Layout::kBlocksN];
    this->scalesOfColumns(
        [&](int j) {
          return part.firstColumn + lesser(myColumn + j * Layout::kBlockColumns, part.columns - 1);
        },
        columnScales);
    auto* ofRows = reinterpret_cast<OfRows*>(staging_);
    Wave::sync();
    for (int top = wave_.lane * kRun; top < part.rows; top += Wave::kThreads * kRun) {
      const int rows = lesser(part.rows - top, kRun);
      ofRows[top / kRun] = {this->alphasOf(part.firstRow + top, rows),
                            this->biasOf(part.firstRow + top, rows)};
    }
    Wave::sync();
    if constexpr (kVectorScales)
      each<Layout::kBlocksN>([&](int j) { columnScales[j] = Wave::opaque(columnScales[j]); });

    GEMMLT_ROLLED
    for (int nth = 0; nth / kRunsOfBlock * Layout::kBlockRows < part.rows; ++nth) {
      Values runs[Layout::kBlocksN];
      takeRuns(acc, nth, runs);
      const int myRow =
          nth / kRunsOfBlock * Layout::kBlockRows + Layout::rowOfValue(wave_.lane, nth % kRunsOfBlock * kRun);
      const int rows = lesser(part.rows - myRow, kRun);
      if (rows <= 0 || columns <= 0) continue;
      const OfRows mine = ofRows[myRow / kRun];
      const auto indexIn = [&](const auto& matrix) {
        return Wave::opaque(matrix.indexOf(part.firstRow + myRow, part.firstColumn + myColumn, batch));
      };
      this->finish(runs, [&](int j) { return this->scaled(mine.alphas, columnScales[j]); }, mine.bias,
                   indexIn(gemm_.c), indexIn(gemm_.d),
                   {rows, columns, gemm_.outputAlignment == kChunkBytes && rows == kRun});
    }
  }

  // Registers cannot be indexed, so each run has moves of its own; see Subtiles::stage.
  GEMMLT_DEVICE static void takeRuns(const Accumulators& acc, int nth, Values (&runs)[Layout::kBlocksN]) {
    static_assert(Layout::kBlocksM * kRunsOfBlock <= 32);
    const uint32_t chosen = Wave::opaqueUniform(1U << nth);
    each<Layout::kBlocksM * kRunsOfBlock>([&](int run) {
      if (run != 0 && (chosen >> run & 1) == 0) return;
      each<Layout::kBlocksN * kRun>([&](int at) {
        runs[at / kRun].at[at % kRun] = Wave::opaque(
            Layout::valueOf(acc, run / kRunsOfBlock, at / kRun, run % kRunsOfBlock * kRun + at % kRun));
      });
    });
  }

  // A lane keeps to the same rows all across a row of subtiles, so it loads their bias and scales once.
  GEMMLT_DEVICE void writeStaged(const WavePart& part, uint32_t batch, int top,
                                 const Accumulators& acc) const {
    constexpr int kLanesPerColumn = Staged::kRows / kRun;
    constexpr int kColumnsAtOnce = lesser(Wave::kThreads / kLanesPerColumn, Staged::kColumns);
    const Staged subtiles(staging_, wave_.lane);
    const int myRow = wave_.lane % kLanesPerColumn * kRun;
    const int myColumn = wave_.lane / kLanesPerColumn;
    const int64_t row = part.firstRow + top + myRow;
    const int inside = myColumn < Staged::kColumns ? lesser(part.rows - top - myRow, kRun) : 0;
    const Values alphas = this->alphasOf(row, inside);
    const Values bias = this->biasOf(row, inside);
    int64_t indexOfC = gemm_.c.indexOf(row, part.firstColumn + myColumn, batch);
    int64_t indexOfD = gemm_.d.indexOf(row, part.firstColumn + myColumn, batch);
    GEMMLT_ROLLED
    for (int left = 0; left < part.columns; left += kColumnsAtOnce) {
      if (left % Staged::kColumns == 0) subtiles.stage(acc, top, left);
      if (inside > 0 && left + myColumn < part.columns) {
        Values run[]{
            *reinterpret_cast<const Values*>(subtiles.at(myRow, left % Staged::kColumns + myColumn))};
        Acc scale[1];
        this->scalesOfColumns([&](int) { return part.firstColumn + left + myColumn; }, scale);
        const Values inColumn = this->scaled(alphas, scale[0]);
        // The indices are opaque, or the loop would keep an address for every element.
        this->finish(run, [&](int) { return inColumn; }, bias, Wave::opaque(indexOfC), Wave::opaque(indexOfD),
                     {inside, Runs::kAllColumns, gemm_.outputAlignment == kChunkBytes && inside == kRun});
      }
      indexOfC += kColumnsAtOnce * gemm_.c.ld;
      indexOfD += kColumnsAtOnce * gemm_.d.ld;
    }
  }

  std::byte* staging_;
  Wave wave_;
};

}  // namespace gemmlt::grid
