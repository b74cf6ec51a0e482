// Grid layer: one warp's epilogue. Both ways give the same bits.
#pragma once

#include "kernels/common/full_epilogue.hpp"
#include "kernels/nvidia/mma_sync/multiplier.cuh"

namespace gemmlt::nvidia::mma_sync {

class Store {
 public:
  GEMMLT_DEVICE Store(const GemmArguments& gemm, const Consumer& consumer, const TilePosition& tile)
      : gemm_(gemm),
        consumer_(consumer),
        tile_(tile),
        row_(int64_t{tile.row} * kShape.tileM + consumer.firstRow()),
        column_(int64_t{tile.column} * kShape.tileN + consumer.firstColumn()) {}

  GEMMLT_DEVICE void store(const Ring& ring, Accumulators& acc) const {
    constexpr Features kFast = kFastFeatures;
    if (kFast.hasAll(gemm_.needs()) && gemm_.outputAlignment >= sizeof(Rows) && row_ + kWarpRows <= gemm_.m &&
        column_ + kWarpColumns <= gemm_.n) {
      forEach<kWarpRows / kSlabRows>([&](int slabRow) { storeFromRegisters(slabRow, acc); });
    } else {
      storeThrough(pointerTo<Element>(ring.staging(consumer_.warp)), acc);
    }
  }

 private:
  static constexpr int kRowRun = Multiplier::kRowRun;
  static constexpr int kColumnRun = Multiplier::kColumnRun;
  static constexpr int kSlabsAcross = kWarpColumns / kSlabColumns;
  static constexpr int kSlabs = kWarpRows / kSlabRows * kSlabsAcross;
  static constexpr int kStripe = 32 / sizeof(Element);
  static constexpr int kSlabSums = 4;  // Of a lane, both down and across.
  static constexpr bool kFloats = std::is_same_v<Element, float>;
  using Rows = Run<kRowRun>;

  // Where a lane's accumulators lie, from its first.
  GEMMLT_DEVICE static constexpr int rowOf(int i) { return i / kRowRun * 8 * kRowRun + i % kRowRun; }
  GEMMLT_DEVICE static constexpr int columnOf(int j) {
    return j / kColumnRun * 4 * kColumnRun + j % kColumnRun;
  }
  GEMMLT_DEVICE uint32_t laneRow() const { return Multiplier::down(consumer_.lane) * kRowRun; }
  GEMMLT_DEVICE uint32_t laneColumn() const { return Multiplier::across(consumer_.lane) * kColumnRun; }

  template <int kEnd, int kStep = 1, class Visit>
  GEMMLT_DEVICE static void forEach(const Visit& visit) {
    GEMMLT_UNROLL
    for (int i = 0; i < kEnd; i += kStep) visit(i);
  }

  // The common epilogues, unrolled, for one row of slabs that lies inside an aligned D.
  GEMMLT_DEVICE void storeFromRegisters(int slabRow, Accumulators& acc) const {
    const int64_t row = row_ + slabRow * kSlabRows + laneRow();
    const int64_t column = column_ + laneColumn();
    Element bias[kSlabSums];
    forEach<kSlabSums>([&](int i) { bias[i] = noBias<Element>(); });
    if (gemm_.bias != nullptr) forEach<kSlabSums>([&](int i) { bias[i] = biasAt(row + rowOf(i)); });

    Element values[kLaneColumns][kSlabSums];
    const auto forEachValue = [&](const auto& visit) {
      forEach<kLaneColumns>([&](int j) { forEach<kSlabSums>([&](int i) { visit(values[j][i], i, j); }); });
    };
    const auto forEachRun = [&](auto* first, int64_t ld, const auto& visit) {
      forEach<kLaneColumns>([&](int j) {
        forEach<kSlabSums, kRowRun>(
            [&](int i) { visit(&values[j][i], first + rowOf(i) + columnOf(j) * ld); });
      });
    };
    const auto sumAt = [&](int i, int j) { return Multiplier::at(acc, slabRow * kSlabSums + i, j); };

    const auto alpha = gemm_.alpha.as<Element>();
    if (gemm_.c.data == nullptr) {
      forEachValue([&](Element& t, int i, int j) { t = combine(alpha, sumAt(i, j), bias[i]); });
    } else {
      forEachRun(reinterpret_cast<const Element*>(gemm_.c.data) + gemm_.c.indexOf(row, column, tile_.batch),
                 gemm_.c.ld, [](Element* run, const Element* c) {
                   const Rows old = *reinterpret_cast<const Rows*>(c);
                   forEach<kRowRun>([&](int i) { run[i] = old.v[i]; });
                 });
      const auto beta = gemm_.beta.as<Element>();
      forEachValue([&](Element& t, int i, int j) { t = combine(alpha, sumAt(i, j), beta, t, bias[i]); });
    }
    activateFast<Element>(gemm_.activation, [&](const auto& update) {
      forEachValue([&](Element& t, int, int) { update(t); });
    });
    forEachRun(reinterpret_cast<Element*>(gemm_.d.data) + gemm_.d.indexOf(row, column, tile_.batch),
               gemm_.d.ld, [](const Element* run, Element* d) {
                 Rows stored;
                 forEach<kRowRun>([&](int i) { stored.v[i] = run[i]; });
                 *reinterpret_cast<Rows*>(d) = stored;
               });
  }

  GEMMLT_DEVICE Element biasAt(int64_t row) const {
    if constexpr (kFloats) return loadFloat(gemm_.bias, gemm_.biasType, row);
    return reinterpret_cast<const Element*>(gemm_.bias)[row];
  }

  // The skew spreads the writers of a slab over the banks.
  GEMMLT_DEVICE static constexpr uint32_t stagedAt(uint32_t row, uint32_t column) {
    return row + column * kSlabRows + column / kColumnRun * (4 / kRowRun);
  }

  // Any epilogue, rolled. Each slab passes through shared memory, and comes back with a row to each lane.
  GEMMLT_DEVICE void storeThrough(Element* staging, Accumulators& acc) const {
    Epilogue<Element> epilogue(gemm_, tile_.batch);
    Element* written = staging + stagedAt(laneRow(), laneColumn());
    float rowSum = 0;
    GEMMLT_ROLLED
    for (int slab = 0; slab < kSlabs; ++slab) {
      __syncwarp();
      forEach<kSlabs>([&](int each) {
        if (each != slab) return;
        forEach<kSlabSums * kSlabSums>([&](int sum) {
          const int i = sum % kSlabSums;
          const int j = sum / kSlabSums;
          written[stagedAt(rowOf(i), columnOf(j))] =
              Multiplier::at(acc, each / kSlabsAcross * kSlabSums + i, each % kSlabsAcross * kSlabSums + j);
        });
      });
      __syncwarp();

      const int64_t row = row_ + slab / kSlabsAcross * kSlabRows + consumer_.lane;
      const int64_t column = column_ + slab % kSlabsAcross * kSlabColumns;
      const auto columns = static_cast<int>(lesser<int64_t>(gemm_.n - column, kSlabColumns));
      GEMMLT_ROLLED
      for (int first = 0; first < columns; first += kStripe) {
        const Stripe stripe{row, column + first, 0, 1, lesser(columns - first, kStripe)};
        const Element* staged = staging + stagedAt(consumer_.lane, first);
        Element values[kStripe];
        forEach<kStripe>([&](int j) { values[j] = staged[stagedAt(0, j)]; });
        if (row >= gemm_.m) continue;
        epilogue.apply(stripe, values);
        epilogue.store(stripe, values);
        if (kFloats && gemm_.rowSums != nullptr)
          forEach<kStripe>([&](int j) { rowSum += j < stripe.inside ? values[j] : 0; });
      }
      if (kFloats && gemm_.rowSums != nullptr && slab % kSlabsAcross == kSlabsAcross - 1) {
        if (row < gemm_.m)
          gemm_.rowSums[(int64_t{tile_.column} * kShape.warpsN + consumer_.partOfN()) * gemm_.m + row] =
              rowSum;
        rowSum = 0;
      }
    }
    if (kFloats && gemm_.extras.amax != nullptr) {
      const uint32_t amax = __reduce_max_sync(~0U, epilogue.amaxBits());
      if (electLane())
        asm volatile("red.relaxed.gpu.global.max.u32 [%0], %1;" ::"l"(gemm_.extras.amax), "r"(amax)
                     : "memory");
    }
  }

  const GemmArguments& gemm_;
  Consumer consumer_;
  TilePosition tile_;
  int64_t row_;  // Of the warp's first sum.
  int64_t column_;
};

}  // namespace gemmlt::nvidia::mma_sync
