// Writes a wave's accumulators under the common epilogues, 16 bytes at a time where C and D are aligned for
// that. A lane works on runs, which are a few rows of one column. It does not use Epilogue, which would load
// the bias and the scales again for every run, and C by elements.
#pragma once

#include "kernels/common/elements.hpp"
#include "kernels/common/grid/subtiles.hpp"

namespace gemmlt::grid {

// Of kInput it matters only which outputs it can have.
template <class Layout, DataType kInput, Features kFeatures>
class FastWriter {
  using Acc = typename Layout::Acc;
  using Wave = typename Layout::Wave;
  using Accumulators = typename Layout::Accumulators;
  using Staged = Subtiles<Layout>;
  static constexpr bool kFromRegisters = Layout::kRegisterRun != 0;
  static constexpr bool kScales = std::is_same_v<Acc, float> && kFeatures.has(Feature::scalarScales);
  static constexpr bool kVectorScales = kFeatures.has(Feature::vectorScales);
  static constexpr bool kMayBeHalf = kInput == DataType::f16 || isNarrowFloat(kInput);
  static constexpr bool kMayBeBFloat = kInput == DataType::bf16 || isNarrowFloat(kInput);
  static constexpr int kRun =
      kFromRegisters ? Layout::kRegisterRun : kChunkBytes / (kMayBeHalf || kMayBeBFloat ? 2 : sizeof(Acc));

 public:
  static_assert(kFromRegisters || Layout::kRowStep == 1);
  static constexpr int kStagingBytes = kFromRegisters ? 0 : Staged::kBytes;

  // From registers it is unrolled, so it leaves edges and unaligned outputs to the full writer.
  GEMMLT_DEVICE static bool serves(const GemmArguments& gemm, TilePosition tile, uint32_t wave) {
    constexpr Features kFast = kFeatures;
    const WavePart part = Layout::partOf(gemm, tile, wave);
    return kFast.hasAll(gemm.needs()) &&
           (!kFromRegisters || ((Layout::kRowStep > 1 || gemm.outputAlignment == kChunkBytes) &&
                                part.rows == Layout::kBlocksM * Layout::kBlockRows &&
                                part.columns == Layout::kBlocksN * Layout::kBlockColumns));
  }

  GEMMLT_DEVICE FastWriter(const GemmArguments& gemm, std::byte* staging, Wave wave)
      : gemm_(gemm), subtiles_(staging, wave.lane), wave_(wave) {}

  GEMMLT_DEVICE void write(TilePosition tile, const Accumulators& acc) const {
    const WavePart part = Layout::partOf(gemm_, tile, wave_.wave);
    if constexpr (kFromRegisters) {
      each<Layout::kBlocksM>([&](int i) { writeFromRegisters(part, tile.batch, i, acc); });
    } else {
      GEMMLT_ROLLED
      for (int top = 0; top < part.rows; top += Staged::kRows) writeStaged(part, tile.batch, top, acc);
    }
  }

 private:
  template <class T>
  struct alignas(kChunkBytes) Run {
    T at[kRun];
  };
  using Values = Run<Acc>;

  // A lane finishes its runs in a row of blocks together, so that their loads of C overlap.
  GEMMLT_DEVICE void writeFromRegisters(const WavePart& part, uint32_t batch, int i,
                                        const Accumulators& acc) const {
    static_assert(!kVectorScales);
    const int64_t row = part.firstRow + i * Layout::kBlockRows + Layout::rowOfValue(wave_.lane, 0);
    const int64_t column = part.firstColumn + Layout::columnOfLane(wave_.lane);
    Values runs[Layout::kBlocksN * Layout::kLaneValues / kRun];
    each<Layout::kBlocksN * Layout::kLaneValues>([&](int at) {
      runs[at / kRun].at[at % kRun] =
          Layout::valueOf(acc, i, at / Layout::kLaneValues, at % Layout::kLaneValues);
    });
    finish(runs, alphasOf(row, kRun), biasOf(row, kRun), gemm_.c.indexOf(row, column, batch),
           gemm_.d.indexOf(row, column, batch), kRun, Layout::kRowStep == 1);
  }

  // A lane keeps to the same rows all across a row of subtiles, so it loads their bias and scales once.
  GEMMLT_DEVICE void writeStaged(const WavePart& part, uint32_t batch, int top,
                                 const Accumulators& acc) const {
    constexpr int kLanesPerColumn = Staged::kRows / kRun;
    constexpr int kColumnsAtOnce = lesser(Wave::kThreads / kLanesPerColumn, Staged::kColumns);
    const int myRow = wave_.lane % kLanesPerColumn * kRun;
    const int myColumn = wave_.lane / kLanesPerColumn;
    const int64_t row = part.firstRow + top + myRow;
    const int inside = myColumn < Staged::kColumns ? lesser(part.rows - top - myRow, kRun) : 0;
    const Values alphas = alphasOf(row, inside);
    const Values bias = biasOf(row, inside);
    int64_t indexOfC = gemm_.c.indexOf(row, part.firstColumn + myColumn, batch);
    int64_t indexOfD = gemm_.d.indexOf(row, part.firstColumn + myColumn, batch);
    GEMMLT_ROLLED
    for (int left = 0; left < part.columns; left += kColumnsAtOnce) {
      if (left % Staged::kColumns == 0) subtiles_.stage(acc, top, left);
      if (inside > 0 && left + myColumn < part.columns) {
        Values run[]{
            *reinterpret_cast<const Values*>(subtiles_.at(myRow, left % Staged::kColumns + myColumn))};
        // The indices are opaque, or the loop would keep an address for every element.
        finish(run, inColumn(alphas, part.firstColumn + left + myColumn), bias, Wave::opaque(indexOfC),
               Wave::opaque(indexOfD), inside, gemm_.outputAlignment == kChunkBytes && inside == kRun);
      }
      indexOfC += kColumnsAtOnce * gemm_.c.ld;
      indexOfD += kColumnsAtOnce * gemm_.d.ld;
    }
  }

  GEMMLT_DEVICE Values biasOf(int64_t row, int inside) const {
    Values bias;
    each<kRun>([&](int i) { bias.at[i] = noBias<Acc>(); });
    if (gemm_.bias == nullptr || inside <= 0) return bias;
    loadElements<false>(gemm_.bias, gemm_.biasType, {row, Layout::kRowStep, inside}, bias.at);
    // This waits for the loads now. A wait inside the loop over columns would also wait for its stores.
    each<kRun>([&](int i) { bias.at[i] = Wave::opaque(bias.at[i]); });
    return bias;
  }

  // (alpha * scaleA) * scaleB, as Epilogue rounds it. A vector of B's is left for inColumn.
  GEMMLT_DEVICE Values alphasOf(int64_t row, int inside) const {
    Values alphas;
    each<kRun>([&](int i) { alphas.at[i] = gemm_.alpha.template as<Acc>(); });
    const auto scaleBy = [&](const Factor& scale) {
      if (!kScales || scale.data == nullptr || (kVectorScales && scale.columnStep != 0)) return;
      if (!kVectorScales || scale.rowStep == 0) {
        const Acc factor = *Wave::afresh(reinterpret_cast<const Acc*>(scale.data));
        each<kRun>([&](int i) { alphas.at[i] *= factor; });
      } else if (inside > 0) {
        Values factors;
        loadAs<Acc>(scale.data, {row, 1, inside}, factors.at);
        each<kRun>([&](int i) { alphas.at[i] *= factors.at[i]; });
      }
    };
    scaleBy(gemm_.extras.scaleA);
    scaleBy(gemm_.extras.scaleB);
    return alphas;
  }

  GEMMLT_DEVICE Values inColumn(Values alphas, int64_t column) const {
    const Factor& scale = gemm_.extras.scaleB;
    if (kVectorScales && scale.data != nullptr && scale.columnStep != 0)
      each<kRun>([&](int i) { alphas.at[i] *= reinterpret_cast<const Acc*>(scale.data)[column]; });
    return alphas;
  }

  // The indices are those of the first run. Of each run's rows, the first `inside` exist.
  template <int kRuns>
  GEMMLT_DEVICE void finish(Values (&runs)[kRuns], const Values& alphas, const Values& bias, int64_t indexOfC,
                            int64_t indexOfD, int inside, bool vectorised) const {
    const auto eachValue = [&](const auto& visit) {
      each<kRuns * kRun>([&](int at) { visit(runs[at / kRun].at[at % kRun], at / kRun, at % kRun); });
    };
    const auto columnOf = [](int run) {
      return run * kRun / Layout::kLaneValues * Layout::kBlockColumns +
             Layout::columnOfValue(run * kRun % Layout::kLaneValues);
    };
    if (gemm_.c.data == nullptr) {
      eachValue([&](Acc& t, int, int i) { t = combine(alphas.at[i], t, bias.at[i]); });
    } else {
      Values c[kRuns];
      withType<Acc, kMayBeHalf, kMayBeBFloat>(gemm_.outputType, [&](auto zero) {
        each<kRuns>([&](int run) {
          c[run] = load<decltype(zero)>(indexOfC + columnOf(run) * gemm_.c.ld, inside, vectorised);
        });
      });
      eachValue([&](Acc& t, int run, int i) {
        t = combine(alphas.at[i], t, gemm_.beta.template as<Acc>(), c[run].at[i], bias.at[i]);
      });
    }
    activateFast<Acc>(gemm_.activation,
                      [&](const auto& update) { eachValue([&](Acc& t, int, int) { update(t); }); });
    withType<Acc, kMayBeHalf, kMayBeBFloat>(gemm_.outputType, [&](auto zero) {
      each<kRuns>([&](int run) {
        store(as<decltype(zero)>(runs[run]), indexOfD + columnOf(run) * gemm_.d.ld, inside, vectorised);
      });
    });
  }

  template <class Stored>
  GEMMLT_DEVICE Values load(int64_t index, uint32_t inside, bool vectorised) const {
    const Stored* from = reinterpret_cast<const Stored*>(gemm_.c.data) + index;
    if (vectorised) return as<Acc>(Wave::template loadVector<Run<Stored>>(from));
    Run<Stored> run;
    each<kRun>([&](uint32_t i) { run.at[i] = from[lesser(i, inside - 1) * Layout::kRowStep]; });
    return as<Acc>(run);
  }

  template <class Stored>
  GEMMLT_DEVICE void store(const Run<Stored>& run, int64_t index, uint32_t inside, bool vectorised) const {
    Stored* to = reinterpret_cast<Stored*>(gemm_.d.data) + index;
    if (vectorised) return Wave::storeVector(to, run);
    GEMMLT_UNROLL
    for (uint32_t i = 0; i < kRun && i < inside; ++i) to[i * Layout::kRowStep] = run.at[i];
  }

  template <class To, class From>
  GEMMLT_DEVICE static Run<To> as(const Run<From>& from) {
    Run<To> run;
    each<kRun>([&](int i) { run.at[i] = static_cast<To>(from.at[i]); });
    return run;
  }

  // The rolled loop has a copy, so that it finds them in registers.
  std::conditional_t<kFromRegisters, const GemmArguments&, const GemmArguments> gemm_;
  Staged subtiles_;
  Wave wave_;
};

}  // namespace gemmlt::grid
