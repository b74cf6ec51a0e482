// Writes a wave's accumulators under the common epilogues, 16 bytes at a time where C and D are aligned for
// that.
#pragma once

#include <type_traits>

#include "kernels/amd/grid/features.hpp"
#include "kernels/amd/grid/pieces.hpp"

namespace gemmlt::amd {

// Consecutive rows of one column, which one lane handles.
template <class T, int kLength>
struct alignas(kChunkBytes) Run {
  T at[kLength];

  // Of its rows, the first `inside` exist. It moves as whole chunks if `wide`.
  GEMMLT_DEVICE static Run load(const std::byte* base, int64_t index, uint32_t inside, bool wide) {
    const T* from = reinterpret_cast<const T*>(base) + index;
    Run run;
    if (wide) {
      run = *reinterpret_cast<const Run*>(from);
      keepApart();
      return run;
    }
    GEMMLT_UNROLL
    for (uint32_t i = 0; i < kLength; ++i) run.at[i] = from[lesser(i, inside - 1)];
    return run;
  }

  GEMMLT_DEVICE void store(std::byte* base, int64_t index, uint32_t inside, bool wide) const {
    T* to = reinterpret_cast<T*>(base) + index;
    if (wide) {
      *reinterpret_cast<Run*>(to) = *this;
      keepApart();
      return;
    }
    GEMMLT_UNROLL
    for (uint32_t i = 0; i < kLength && i < inside; ++i) to[i] = at[i];
  }

  template <class To>
  GEMMLT_DEVICE Run<To, kLength> as() const {
    Run<To, kLength> run;
    GEMMLT_UNROLL
    for (int i = 0; i < kLength; ++i) run.at[i] = static_cast<To>(static_cast<Via>(at[i]));
    return run;
  }

 private:
  // The 16-bit types convert only to and from float.
  using Via = std::conditional_t<sizeof(T) == 2, float, T>;

  // Or the compiler splits a wide access into elements, to share code with the other path.
  GEMMLT_DEVICE static void keepApart() { asm volatile("" ::: "memory"); }
};

// Of kInput it matters only which outputs it can have.
template <class Layout, DataType kInput>
class Writer {
  using Acc = typename Layout::Acc;
  using Staged = Pieces<Layout>;
  static constexpr bool kFloats = std::is_same_v<Acc, float>;
  static constexpr bool kNarrowInput = isNarrowFloat(kInput);
  static constexpr bool kMayBeHalf = kInput == DataType::f16 || kNarrowInput;
  static constexpr bool kMayBeBFloat = kInput == DataType::bf16 || kNarrowInput;
  static constexpr int kRunLength = kChunkBytes / (kMayBeHalf || kMayBeBFloat ? 2 : sizeof(Acc));
  static constexpr int kLanesPerColumn = Staged::kRows / kRunLength;
  static constexpr int kColumnsAtOnce = lesser(kWaveSize / kLanesPerColumn, Layout::kSide);
  using Values = Run<Acc, kRunLength>;

 public:
  static constexpr int kSharedBytes = Staged::kSharedBytes;

  GEMMLT_DEVICE static bool serves(const GemmArguments& gemm) {
    constexpr Features kFast = fastFeaturesOf(kInput);
    return kFast.hasAll(gemm.needs());
  }

  GEMMLT_DEVICE Writer(const GemmArguments& arguments, std::byte* shared, uint32_t wave, uint32_t lane)
      : arguments_(arguments), pieces_(shared, wave, lane), wave_(wave), lane_(lane) {}

  GEMMLT_DEVICE void write(TilePosition tile, const typename Layout::Accumulators& acc) const {
    const auto [firstRow, firstColumn, rows, columns] = WavePart::of<Layout>(arguments_, tile, wave_);
    const int myRow = lane_ % kLanesPerColumn * kRunLength;
    const int myColumn = lane_ / kLanesPerColumn;

    GEMMLT_ROLLED
    for (int top = 0; top < rows; top += Staged::kRows) {
      const int64_t row = firstRow + top + myRow;
      const int inside = myColumn < Layout::kSide ? lesser(rows - top - myRow, kRunLength) : 0;
      const Values alphas = alphasOf(row, inside);
      const Values bias = biasOf(row, inside);
      int64_t indexOfC = arguments_.c.indexOf(row, firstColumn + myColumn, tile.batch);
      int64_t indexOfD = arguments_.d.indexOf(row, firstColumn + myColumn, tile.batch);
      GEMMLT_ROLLED
      for (int left = 0; left < columns; left += kColumnsAtOnce) {
        if (left % Layout::kSide == 0) pieces_.stage(acc, top, left);
        if (inside > 0 && left + myColumn < columns) {
          const Acc* staged = pieces_.at(myRow, left % Layout::kSide + myColumn);
          // Opaque, or the loop keeps an address for every element.
          finish(*reinterpret_cast<const Values*>(staged), inColumn(alphas, firstColumn + left + myColumn),
                 bias, opaque(indexOfC), opaque(indexOfD), inside);
        }
        indexOfC += kColumnsAtOnce * arguments_.c.ld;
        indexOfD += kColumnsAtOnce * arguments_.d.ld;
      }
    }
  }

 private:
  template <class T>
  using RunOf = Run<T, kRunLength>;

  template <bool kHalf, bool kBFloat>
  GEMMLT_DEVICE static Values load(const std::byte* base, DataType type, int64_t index, uint32_t inside,
                                   bool wide) {
    if (kHalf && type == DataType::f16)
      return RunOf<Half>::load(base, index, inside, wide).template as<Acc>();
    if (kBFloat && type == DataType::bf16)
      return RunOf<BFloat16>::load(base, index, inside, wide).template as<Acc>();
    return Values::load(base, index, inside, wide);
  }

  GEMMLT_DEVICE static Values allOf(Acc value) {
    Values values;
    GEMMLT_UNROLL
    for (Acc& each : values.at) each = value;
    return values;
  }

  // Waits for their loads now. A wait inside the loop over columns would also wait for its stores.
  GEMMLT_DEVICE static Values awaited(Values values) {
    GEMMLT_UNROLL
    for (Acc& value : values.at) value = opaque(value);
    return values;
  }

  GEMMLT_DEVICE static Values times(Values values, const Values& factors) {
    GEMMLT_UNROLL
    for (int i = 0; i < kRunLength; ++i) values.at[i] *= factors.at[i];
    return values;
  }

  GEMMLT_DEVICE Values biasOf(int64_t row, int inside) const {
    if (arguments_.bias == nullptr || inside <= 0) return allOf(noBias<Acc>());
    return awaited(load<kFloats, kFloats>(arguments_.bias, arguments_.biasType, row, inside, false));
  }

  // (alpha * scaleA) * scaleB, as Epilogue rounds it. A vector of B's is left for inColumn.
  GEMMLT_DEVICE Values alphasOf(int64_t row, int inside) const {
    Values alphas = allOf(arguments_.alpha.as<Acc>());
    if constexpr (kFloats) {
      const auto scaleBy = [&](const Factor& scale) {
        if (scale.data == nullptr || (kNarrowInput && scale.columnStep != 0)) return;
        if (!kNarrowInput || scale.rowStep == 0) {
          alphas = times(alphas, allOf(*afresh(reinterpret_cast<const float*>(scale.data))));
        } else if (inside > 0) {
          alphas = times(alphas, Values::load(scale.data, row, inside, false));
        }
      };
      scaleBy(arguments_.extras.scaleA);
      scaleBy(arguments_.extras.scaleB);
    }
    return alphas;
  }

  GEMMLT_DEVICE Values inColumn(const Values& alphas, int64_t column) const {
    const Factor& scale = arguments_.extras.scaleB;
    if (!kNarrowInput || scale.data == nullptr || scale.columnStep == 0) return alphas;
    return times(alphas, allOf(reinterpret_cast<const Acc*>(scale.data)[column]));
  }

  GEMMLT_DEVICE void finish(Values values, const Values& alphas, const Values& bias, int64_t indexOfC,
                            int64_t indexOfD, uint32_t inside) const {
    const bool wide = arguments_.outputAlignment == kChunkBytes && inside == kRunLength;
    const DataType type = arguments_.outputType;
    if (arguments_.c.data == nullptr) {
      GEMMLT_UNROLL
      for (int i = 0; i < kRunLength; ++i) values.at[i] = combine(alphas.at[i], values.at[i], bias.at[i]);
    } else {
      const Values c = load<kMayBeHalf, kMayBeBFloat>(arguments_.c.data, type, indexOfC, inside, wide);
      GEMMLT_UNROLL
      for (int i = 0; i < kRunLength; ++i) {
        values.at[i] = combine(alphas.at[i], values.at[i], arguments_.beta.as<Acc>(), c.at[i], bias.at[i]);
      }
    }

    activateFast<Acc>(arguments_.activation, [&](const auto& update) {
      GEMMLT_UNROLL
      for (Acc& value : values.at) update(value);
    });

    if (kMayBeHalf && type == DataType::f16) {
      values.template as<Half>().store(arguments_.d.data, indexOfD, inside, wide);
    } else if (kMayBeBFloat && type == DataType::bf16) {
      values.template as<BFloat16>().store(arguments_.d.data, indexOfD, inside, wide);
    } else {
      values.store(arguments_.d.data, indexOfD, inside, wide);
    }
  }

  const GemmArguments arguments_;  // A copy, so that the loop finds them in registers.
  Staged pieces_;
  uint32_t wave_;
  uint32_t lane_;
};

}  // namespace gemmlt::amd
