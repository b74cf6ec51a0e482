// The common epilogues, on runs: a few rows of one column, which move at once where C and D are aligned for
// that. It does not use Epilogue, which would load the bias and the scales again for every run, and C by
// elements.
#pragma once

#include "kernels/common/elements.hpp"
#include "kernels/common/grid/layout.hpp"

namespace gemmlt::grid {

// Of kInput it matters only which outputs it can have. Arguments is GemmArguments or a reference to it.
template <class Layout, DataType kInput, Features kFeatures, bool kGathers, class Arguments>
class RunEpilogue {
  using Acc = typename Layout::Acc;
  using Wave = typename Layout::Wave;
  static constexpr bool kScales = std::is_same_v<Acc, float> && kFeatures.has(Feature::scalarScales);
  static constexpr bool kVectorScales = kFeatures.has(Feature::vectorScales);
  static constexpr bool kScalesBytes = bytesOf(kInput) == 1 && std::is_same_v<Acc, float>;
  static constexpr bool kMayBeHalf = kInput == DataType::f16 || kScalesBytes;
  static constexpr bool kMayBeBFloat = kInput == DataType::bf16 || kScalesBytes;

 public:
  static constexpr int kRun = Layout::kRegisterRun != 0
                                  ? Layout::kRegisterRun
                                  : kChunkBytes / (kMayBeHalf || kMayBeBFloat ? 2 : sizeof(Acc));

  template <class T>
  struct alignas(lesser<size_t>(kChunkBytes, kRun * sizeof(T))) Run {
    T at[kRun];
  };
  using Values = Run<Acc>;

  // How much of D there is, from the start of a lane's first run.
  struct Inside {
    int rows;
    int columns;
    bool vectorised;
  };
  static constexpr int kAllColumns = INT32_MAX;

  GEMMLT_DEVICE explicit RunEpilogue(const GemmArguments& gemm) : gemm_(gemm) {}

  GEMMLT_DEVICE Values biasOf(int64_t row, int inside) const {
    Values bias;
    each<kRun>([&](int i) { bias.at[i] = noBias<Acc>(); });
    if (gemm_.bias == nullptr || inside <= 0) return bias;
    loadElements<false>(gemm_.bias, gemm_.biasType, {row, Layout::kRowStep, inside}, bias.at);
    // This waits for the loads now. A wait inside the loop over columns would also wait for its stores.
    each<kRun>([&](int i) { bias.at[i] = Wave::opaque(bias.at[i]); });
    return bias;
  }

  // (alpha * scaleA) * scaleB, as Epilogue rounds it. A vector of B's is left for scalesOfColumns.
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

  template <int kCount>
  GEMMLT_DEVICE void scalesOfColumns(const auto& columnOf, Acc (&scales)[kCount]) const {
    const Factor& scale = gemm_.extras.scaleB;
    const bool varies = kVectorScales && scale.data != nullptr && scale.columnStep != 0;
    if constexpr (kGathers && kVectorScales) {
      if (varies && gemm_.extras.gatheredIndices != nullptr)
        return gemm_.extras.gather().loadScales(scale.data, columnOf, scales);
    }
    each<kCount>(
        [&](int i) { scales[i] = varies ? reinterpret_cast<const Acc*>(scale.data)[columnOf(i)] : 1; });
  }

  GEMMLT_DEVICE static Values scaled(Values alphas, Acc scale) {
    if constexpr (kVectorScales) each<kRun>([&](int i) { alphas.at[i] *= scale; });
    return alphas;
  }

  // The indices are those of the first run.
  template <int kRuns>
  GEMMLT_DEVICE void finish(Values (&runs)[kRuns], const auto& alphasOfRun, const Values& bias,
                            int64_t indexOfC, int64_t indexOfD, Inside inside) const {
    const auto eachValue = [&](const auto& visit) {
      each<kRuns * kRun>([&](int at) { visit(runs[at / kRun].at[at % kRun], at / kRun, at % kRun); });
    };
    const auto columnOf = [](int run) {
      if constexpr (Layout::kOneColumn) return run * Layout::kBlockColumns;
      return run * kRun / Layout::kLaneValues * Layout::kBlockColumns +
             Layout::columnOfValue(run * kRun % Layout::kLaneValues);
    };
    const auto exists = [&](int run) { return run == 0 || columnOf(run) < inside.columns; };
    if (gemm_.c.data == nullptr) {
      eachValue([&](Acc& t, int run, int i) { t = combine(alphasOfRun(run).at[i], t, bias.at[i]); });
    } else {
      Values c[kRuns];
      withType<Acc, kMayBeHalf, kMayBeBFloat>(gemm_.outputType, [&](auto zero) {
        eachRun<kRuns>(inside, [&](int run, bool vectorised) {
          // A run past the edge reads what the first one does, so that no load needs a branch.
          c[run] = load<decltype(zero)>(indexOfC + (exists(run) ? columnOf(run) : 0) * gemm_.c.ld,
                                        inside.rows, vectorised);
        });
      });
      eachValue([&](Acc& t, int run, int i) {
        t = combine(alphasOfRun(run).at[i], t, gemm_.beta.template as<Acc>(), c[run].at[i], bias.at[i]);
      });
    }
    activateFast<Acc>(gemm_.activation,
                      [&](const auto& update) { eachValue([&](Acc& t, int, int) { update(t); }); });
    withType<Acc, kMayBeHalf, kMayBeBFloat>(gemm_.outputType, [&](auto zero) {
      eachRun<kRuns>(inside, [&](int run, bool vectorised) {
        if (exists(run))
          store(as<decltype(zero)>(runs[run]), indexOfD + columnOf(run) * gemm_.d.ld, inside.rows,
                vectorised);
      });
    });
  }

 protected:
  Arguments gemm_;

 private:
  // One branch serves all the runs.
  template <int kRuns>
  GEMMLT_DEVICE static void eachRun(Inside inside, const auto& visit) {
    if (inside.vectorised) return each<kRuns>([&](int run) { visit(run, true); });
    each<kRuns>([&](int run) { visit(run, false); });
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
};

}  // namespace gemmlt::grid
