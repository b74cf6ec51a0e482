// Grid layer: the rolled epilogue, for any alignment and any epilogue. Raw sums pass through shared memory,
// so that a warp can store 32 neighbouring rows at once. Where a cluster splits K, each quad goes to one of
// its workgroups instead, which adds the parts in K order.
#pragma once

#include "kernels/hopper/workgroup.cuh"

namespace gemmlt::hopper {

class DirectStore {
 public:
  GEMMLT_DEVICE DirectStore(const GemmArguments& gemm, const SharedMemory& shared, const Cluster& cluster,
                            const Consumer& consumer)
      : gemm_(gemm), shared_(shared), cluster_(cluster), consumer_(consumer) {}

  GEMMLT_DEVICE void store(const Assignment& tile, const Sums& sums, StagingState& staging) const {
    const uint32_t parts = cluster_.size.k;
    const Barrier full = shared_.stagingFull(consumer_.index);
    const Barrier empty = shared_.stagingEmpty(consumer_.index);
    GEMMLT_UNROLL
    for (int first = 0; first < kQuads; first += kSlots) {
      const int quads = lesser(kSlots, kQuads - first);
      const uint32_t mine = partOf(quads + parts - 1 - cluster_.place.k, parts);
      if (parts == 1) {
        GEMMLT_UNROLL
        for (int i = 0; i < quads; ++i) keep(i, sums[first + i]);
        consumer_.sync();
      } else {
        empty.wait(staging.round ^ 1);
        if (consumer_.thread() == 0) full.arriveExpecting(mine * parts * kSlotBytes);
        GEMMLT_UNROLL
        for (int i = 0; i < quads; ++i)
          send(i & (parts - 1), (i & -parts) + cluster_.place.k, sums[first + i]);
        full.wait(staging.round);
        staging.round ^= 1;
      }

      finishQuads(tile, first + cluster_.place.k, mine);

      if (parts == 1) {
        consumer_.sync();
      } else {
        __syncwarp();
        if (consumer_.lane < parts) empty.arriveIn(rankOfPart(consumer_.lane));
      }
    }
  }

 private:
  static constexpr int kQuads = kBlocks * kBlockQuads;
  static constexpr int kSlotBytes = kWarpgroupThreads * sizeof(Quad);
  static constexpr int kSlots = kStagingBytes / kSlotBytes / 8 * 8;  // Any cluster depth divides it.

  // Within a slot, by pair of columns and then by upper row. The XOR spreads writers over the banks.
  GEMMLT_DEVICE Shared placeOf(uint32_t slot, uint32_t columnPair, uint32_t warp, uint32_t row) const {
    return shared_.staging(consumer_.index) + slot * kSlotBytes +
           (columnPair * 32 + warp * 8 + (row ^ 2 * columnPair)) * sizeof(Quad);
  }
  GEMMLT_DEVICE Shared writtenPlace(uint32_t slot) const {
    return placeOf(slot, consumer_.lane % 4, consumer_.warp, consumer_.lane / 4);
  }
  GEMMLT_DEVICE uint32_t rankOfPart(uint32_t part) const {
    return cluster_.rankOf({cluster_.place.m, cluster_.place.n, part});
  }

  GEMMLT_DEVICE void keep(uint32_t slot, const Quad& quad) const {
    asm volatile("st.shared.v4.f32 [%0], {%1, %2, %3, %4};" ::"r"(writtenPlace(slot).address), "f"(quad.v[0]),
                 "f"(quad.v[1]), "f"(quad.v[2]), "f"(quad.v[3])
                 : "memory");
  }

  GEMMLT_DEVICE void send(uint32_t part, uint32_t slot, const Quad& quad) const {
    const uint32_t rank = rankOfPart(part);
    asm volatile(
        "st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%1, %2, %3, %4}, [%5];" ::"r"(
            writtenPlace(slot).inWorkgroup(rank).address),
        "f"(quad.v[0]), "f"(quad.v[1]), "f"(quad.v[2]), "f"(quad.v[3]),
        "r"(shared_.stagingFull(consumer_.index).at.inWorkgroup(rank).address)
        : "memory");
  }

  // Rows lane and lane + 32 of the block, in columns 2 warp and 2 warp + 1 of the slot's 8.
  GEMMLT_DEVICE Quad read(uint32_t slot) const {
    const Shared upper =
        placeOf(slot, consumer_.warp, consumer_.lane / 16, consumer_.lane % 8) + (consumer_.lane & 8);
    Quad quad;
    asm volatile("ld.shared.v2.f32 {%0, %1}, [%4]; ld.shared.v2.f32 {%2, %3}, [%4 + 256];"
                 : "=f"(quad.v[0]), "=f"(quad.v[1]), "=f"(quad.v[2]), "=f"(quad.v[3])
                 : "r"(upper.address)
                 : "memory");
    return quad;
  }

  GEMMLT_DEVICE void finishQuads(const Assignment& tile, uint32_t firstQuad, uint32_t count) const {
    const uint32_t parts = cluster_.size.k;
    GEMMLT_ROLLED
    for (uint32_t i = 0; i < count; ++i) {
      Quad sum = read(i * parts);
      GEMMLT_ROLLED
      for (uint32_t part = 1; part < parts; ++part) sum += read(i * parts + part);
      const uint32_t quad = firstQuad + i * parts;
      finishQuad(tile.row + consumer_.team() * kConsumerRows + quad / kBlockQuads * kInstructionRows +
                     consumer_.lane,
                 tile.column + quad % kBlockQuads * kQuadColumns + 2 * consumer_.warp, tile.batch, sum);
    }
  }

  GEMMLT_DEVICE void finishQuad(Index row, Index column, uint32_t batch, Quad quad) const {
    const bool rowInside[2]{row < static_cast<Index>(gemm_.m), row + 32 < static_cast<Index>(gemm_.m)};
    const bool columnInside[2]{column < static_cast<Index>(gemm_.n),
                               column + 1 < static_cast<Index>(gemm_.n)};
    const auto forEachInside = [&](const auto& visit) {
      GEMMLT_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (rowInside[i / 2] && columnInside[i % 2]) visit(quad.v[i], i / 2, i % 2);
      }
    };

    float bias[2]{noBias<float>(), noBias<float>()};
    if (gemm_.bias != nullptr) {
      GEMMLT_UNROLL
      for (int half = 0; half < 2; ++half) {
        if (rowInside[half]) bias[half] = loadFloat(gemm_.bias, gemm_.biasType, row + half * 32);
      }
    }
    const auto alpha = gemm_.alpha.as<float>();
    if (gemm_.c.data == nullptr) {
      GEMMLT_UNROLL
      for (int i = 0; i < 4; ++i) quad.v[i] = combine(alpha, quad.v[i], bias[i / 2]);
    } else {
      const int64_t first = gemm_.c.indexOf(row, column, batch);
      forEachInside([&](float& t, int half, int next) {
        t = combine(alpha, t, gemm_.beta.as<float>(),
                    loadFloat(gemm_.c.data, gemm_.outputType, first + half * 32 + next * gemm_.c.ld),
                    bias[half]);
      });
    }
    if (gemm_.activation != Activation::none) {
      GEMMLT_UNROLL
      for (float& t : quad.v) t = activate(gemm_.activation, t);
    }

    const auto storeAs = [&]<class Element>(Element* d) {
      d += gemm_.d.indexOf(row, column, batch);
      forEachInside([&](float t, int half, int next) { d[half * 32 + next * gemm_.d.ld] = Element(t); });
    };
    if (gemm_.outputType == DataType::bf16) return storeAs(reinterpret_cast<BFloat16*>(gemm_.d.data));
    if (gemm_.outputType == DataType::f16) return storeAs(reinterpret_cast<Half*>(gemm_.d.data));
    storeAs(reinterpret_cast<float*>(gemm_.d.data));
  }

  const GemmArguments& gemm_;
  SharedMemory shared_;
  Cluster cluster_;
  Consumer consumer_;
};

}  // namespace gemmlt::hopper
