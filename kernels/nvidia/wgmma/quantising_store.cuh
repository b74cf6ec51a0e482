// Grid layer: writes what a gate has left as FP8 with out scales. A consumer has a whole block of rows for
// each of its tokens, and their codes pass through shared memory as one swizzled row a token.
#pragma once

#include "kernels/nvidia/wgmma/gated_values.cuh"

namespace gemmlt::nvidia::wgmma {

class QuantisingStore {
 public:
  GEMMLT_DEVICE QuantisingStore(const GemmArguments& gemm, const SharedMemory& shared,
                                const Consumer& consumer, const Assignment& tile)
      : gemm_(gemm), staging_(shared.staging(consumer.index)), consumer_(consumer), tile_(tile) {}

  GEMMLT_DEVICE void store(Values& acc) const {
    if (tile_.row >= gemm_.m) return;  // A cluster may reach past the last block.
    uint32_t amax[kOwnTokens]{};
    each<2 * kPieces>([&](int i) {
      uint32_t& largest = amax[ownerOf(i / 2, i % 2)];
      largest = greater(largest, magnitudeBits(gateOf(acc, i / 2, i % 2)));
    });
    share(amax);
    float factors[kOwnTokens];
    each<kOwnTokens>([&](int own) {
      const OutScale scale = OutScale::of(amax[own], DataType::e4m3);
      const int64_t column = firstColumn() + tokenOf(own);
      if ((kExchanged ? consumer_.lane % 4 == 0 : consumer_.thread() < 4) && column < gemm_.n)
        *gemm_.extras.outScales.at(gemm_.m, tile_.row, column, tile_.batch) = scale.value;
      factors[own] = scale.inverse();
    });
    stage(factors, acc);
    consumer_.sync();
    copyOut();
    consumer_.sync();
  }

 private:
  static constexpr int kTokens = kExchanged ? kConsumerRows : kWidth;
  static constexpr int kOwnTokens = kExchanged ? 2 : 2 * kBlockFragments;  // Of a thread.
  static constexpr int kChunks = kRowBytes / kChunkBytes;

  GEMMLT_DEVICE static int ownerOf(int piece, int i) {
    return kExchanged ? piece % 2 : piece % kBlockFragments * 2 + i;
  }
  GEMMLT_DEVICE uint32_t tokenOf(int own) const {
    if (kExchanged) return consumer_.warp * 16 + consumer_.lane / 4 + own * 8;
    return own / 2 * kFragmentColumns + consumer_.lane % 4 * 2 + own % 2;
  }
  GEMMLT_DEVICE int64_t firstColumn() const {
    return tile_.column + (kExchanged ? consumer_.team() * kConsumerRows : 0);
  }

  // A token's rows lie in a quad of lanes if the operands are exchanged, and otherwise in a lane of every
  // quad.
  GEMMLT_DEVICE void share(uint32_t (&amax)[kOwnTokens]) const {
    each<kOwnTokens>([&](int own) {
      each<kExchanged ? 2 : 3>([&](int bit) {
        amax[own] = greater(amax[own], __shfl_xor_sync(~0U, amax[own], (kExchanged ? 1 : 4) << bit));
      });
    });
    if constexpr (kExchanged) return;
    const auto ofWarps = [&](int own) { return staging_ + tokenOf(own) * sizeof(uint4); };
    if (consumer_.lane < 4)
      each<kOwnTokens>([&](int own) { storeShared(ofWarps(own) + consumer_.warp * 4, amax[own]); });
    consumer_.sync();
    each<kOwnTokens>([&](int own) {
      const auto all = loadVector<uint4>(ofWarps(own));
      amax[own] = greater(greater(all.x, all.y), greater(all.z, all.w));
    });
    consumer_.sync();
  }

  GEMMLT_DEVICE void stage(const float (&factors)[kOwnTokens], Values& acc) const {
    each<kPieces>([&](int piece) {
      const auto scaled = [&](int i) -> float { return gateOf(acc, piece, i) * factors[ownerOf(piece, i)]; };
      uint16_t codes;
      asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(codes) : "f"(scaled(1)), "f"(scaled(0)));
      const uint32_t row =
          kExchanged ? piece / 2 * kFragmentColumns + consumer_.lane % 4 * 2
                     : piece / kBlockFragments * kGatedRows + consumer_.warp * kGateRun + consumer_.lane / 4;
      const auto to = [&](int i) {
        return (staging_ + swizzled(tokenOf(ownerOf(piece, i)), row / kChunkBytes) + row % kChunkBytes)
            .address;
      };
      if constexpr (kExchanged) {
        asm volatile("st.shared.b16 [%0], %1;" ::"r"(to(0)), "h"(codes) : "memory");
      } else {
        each<2>([&](int i) {
          asm volatile("st.shared.b8 [%0], %1;" ::"r"(to(i)), "r"(codes >> 8 * i) : "memory");
        });
      }
    });
  }

  GEMMLT_DEVICE void copyOut() const {
    const uint32_t chunk = consumer_.thread() % kChunks;
    GEMMLT_UNROLL
    for (int first = 0; first < kTokens; first += kWarpgroupThreads / kChunks) {
      const uint32_t token = first + consumer_.thread() / kChunks;
      if (token >= kTokens || firstColumn() + token >= gemm_.n) continue;
      const Shared from = staging_ + swizzled(token, chunk);
      std::byte* to = gemm_.d.data + gemm_.d.indexOf(tile_.row / 2 + chunk * kChunkBytes,
                                                     firstColumn() + token, tile_.batch);
      if (gemm_.outputAlignment == kChunkBytes) [[likely]] {
        *reinterpret_cast<uint4*>(to) = loadVector<uint4>(from);
      } else {
        GEMMLT_ROLLED
        for (uint32_t byte = 0; byte < kChunkBytes; ++byte)
          to[byte] = static_cast<std::byte>(loadShared(from + byte / 4 * 4) >> byte % 4 * 8);
      }
    }
    __syncwarp();
  }

  const GemmArguments& gemm_;
  Shared staging_;
  Consumer consumer_;
  Assignment tile_;
};

}  // namespace gemmlt::nvidia::wgmma
