// Grid layer: the common epilogues, rolled, for any alignment. Raw sums pass through shared memory,
// so that a warp can store 32 neighbouring rows at once.
#pragma once

#include "kernels/hopper/workgroup.cuh"

namespace gemmlt::hopper {

class DirectStore {
 public:
  GEMMLT_DEVICE DirectStore(const GemmArguments& gemm, const SharedMemory& shared, const Consumer& consumer)
      : gemm_(gemm), staging_(shared.staging(consumer.index)), consumer_(consumer) {}

  GEMMLT_DEVICE void store(const Assignment& tile, const Sums& sums) const {
    const Shared written = placeOf(consumer_.lane % 4, consumer_.warp, consumer_.lane / 4);
    GEMMLT_UNROLL
    for (int block = 0; block < kBlocks; ++block) {
      GEMMLT_UNROLL
      for (int first = 0; first < kBlockQuads; first += kSlots) {
        if (first * kQuadColumns >= tile.width) break;
        const int quads = lesser(kSlots, kBlockQuads - first);
        GEMMLT_UNROLL
        for (int slot = 0; slot < quads; ++slot)
          storeVector(written + slot * kQuadBytes, sums[block * kBlockQuads + first + slot]);
        consumer_.sync();
        finish(tile.row + consumer_.team() * kConsumerRows + block * kInstructionRows + consumer_.lane,
               tile.column + first * kQuadColumns + 2 * consumer_.warp, tile.batch, quads,
               static_cast<int>(tile.width - first * kQuadColumns - 2 * consumer_.warp));
        consumer_.sync();
      }
    }
  }

 private:
  static constexpr int kSlots = kStagingBytes / kQuadBytes;
  // Quads per turn of the loop. A scheduler has only this warp to run, so it needs independent work.
  static constexpr int kGroup = lesser(4, kBlockQuads & -kBlockQuads);
  using Group = Quad[kGroup];

  // Within a slot, by pair of columns and then by upper row. The XOR spreads writers over the banks.
  GEMMLT_DEVICE Shared placeOf(uint32_t columnPair, uint32_t warp, uint32_t row) const {
    return staging_ + (columnPair * 32 + warp * 8 + (row ^ 2 * columnPair)) * sizeof(Quad);
  }

  // Rows lane and lane + 32 of the block, in columns 2 warp and 2 warp + 1 of the slot's 8.
  GEMMLT_DEVICE Quad read(int slot) const {
    const Shared upper = placeOf(consumer_.warp, consumer_.lane / 16, consumer_.lane % 8) +
                         (consumer_.lane & 8) + slot * kQuadBytes;
    uint4 v;
    asm volatile("ld.shared.v2.b32 {%0, %1}, [%4]; ld.shared.v2.b32 {%2, %3}, [%4 + 256];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "r"(upper.address)
                 : "memory");
    return bitCast<Quad>(v);
  }

  template <class Update>
  GEMMLT_DEVICE static void forEach(Group& group, const Update& update) {
    GEMMLT_UNROLL
    for (int i = 0; i < 4 * kGroup; ++i)
      update(group[i / 4].v[i % 4], i % 4 / 2, i / 4 * kQuadColumns + i % 2);
  }

  GEMMLT_DEVICE void finish(Index row, Index firstColumn, uint32_t batch, int quads, int width) const {
    Sum bias[2];
    int columns[2];  // That are inside D, from here on, for each of the two rows.
    GEMMLT_UNROLL
    for (int half = 0; half < 2; ++half) {
      const bool inside = row + half * 32 < gemm_.m;
      bias[half] = biasOf(gemm_, row + half * 32);
      columns[half] = inside ? static_cast<int>(lesser<int64_t>(gemm_.n - firstColumn, width)) : 0;
    }
    const auto alpha = gemm_.alpha.as<Sum>();

    GEMMLT_ROLLED
    for (int slot = 0; slot < quads; slot += kGroup) {
      const Index column = firstColumn + slot * kQuadColumns;
      const int left[2]{columns[0] - slot * kQuadColumns, columns[1] - slot * kQuadColumns};
      Group group;
      GEMMLT_UNROLL
      for (int i = 0; i < kGroup; ++i) group[i] = read(slot + i);

      if (gemm_.c.data == nullptr) {
        forEach(group, [&](Sum& t, int half, int) { t = combine(alpha, t, bias[half]); });
      } else {
        withOutputType(gemm_.outputType, [&]<class Element>(Element zero) {
          const Element* c =
              reinterpret_cast<const Element*>(gemm_.c.data) + gemm_.c.indexOf(row, column, batch);
          forEach(group, [&](Sum& t, int half, int next) {
            const Element old = next < left[half] ? c[half * 32 + next * gemm_.c.ld] : zero;
            t = combine(alpha, t, gemm_.beta.as<Sum>(), static_cast<Sum>(old), bias[half]);
          });
        });
      }
      if (gemm_.activation == Activation::relu) forEach(group, [](Sum& t, int, int) { t = relu(t); });
      if (gemm_.activation == Activation::gelu)
        forEach(group, [](Sum& t, int, int) { t = activate(Activation::gelu, t); });
      withOutputType(gemm_.outputType, [&]<class Element>(Element) {
        Element* d = reinterpret_cast<Element*>(gemm_.d.data) + gemm_.d.indexOf(row, column, batch);
        forEach(group, [&](Sum t, int half, int next) {
          storeIf(next < left[half], d + half * 32 + next * gemm_.d.ld, Element(t));
        });
      });
    }
  }

  const GemmArguments& gemm_;
  Shared staging_;
  Consumer consumer_;
};

}  // namespace gemmlt::hopper
