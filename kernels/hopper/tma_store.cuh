// Grid layer: the unrolled epilogue. It finishes the sums in registers, lays them out in a ring of buffers as
// D lies in memory, and leaves the rest to TMA, so the stores drain during the next tile.
#pragma once

#include "kernels/hopper/workgroup.cuh"

namespace gemmlt::hopper {

// Moves quads to and from a buffer, in which each column of D is a swizzled row.
template <class Element>
class QuadMover {
 public:
  // The transposing matrix instructions take the address of one column's 8 rows from each of 16 lanes.
  GEMMLT_DEVICE explicit QuadMover(const Consumer& consumer)
      : offset_(swizzled(consumer.lane % 8, 2 * consumer.warp + consumer.lane / 8 % 2)) {}

  GEMMLT_DEVICE void store(Shared columns, const Quad& quad) const {
    asm volatile(
        "stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%0], {%1, %2};" ::"r"((columns + offset_).address),
        "r"(pack(quad.v[0], quad.v[1])), "r"(pack(quad.v[2], quad.v[3]))
        : "memory");
  }

  GEMMLT_DEVICE Quad load(Shared columns) const {
    uint32_t top;
    uint32_t bottom;
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                 : "=r"(top), "=r"(bottom)
                 : "r"((columns + offset_).address)
                 : "memory");
    return {{widen(top), widen(top >> 16), widen(bottom), widen(bottom >> 16)}};
  }

 private:
  GEMMLT_DEVICE static uint32_t pack(float low, float high) {
    uint32_t pair;
    if constexpr (std::is_same_v<Element, Half>) {
      asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    } else {
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    }
    return pair;
  }
  GEMMLT_DEVICE static float widen(uint32_t bits) {
    return static_cast<float>(bitCast<Element>(static_cast<uint16_t>(bits)));
  }

  uint32_t offset_;
};

// A row of shared memory holds only 32 floats, so each half of the buffer takes half of the block's rows.
template <>
class QuadMover<float> {
 public:
  GEMMLT_DEVICE explicit QuadMover(const Consumer& consumer) {
    GEMMLT_UNROLL
    for (int i = 0; i < 4; ++i) {
      const uint32_t row = consumer.warp * 16 + consumer.lane / 4 + i / 2 * 8;
      offsets_[i] = row / 32 * (kStoreBufferBytes / 2) +
                    swizzled(consumer.lane % 4 * 2 + i % 2, row % 32 / 4) + row % 4 * 4;
    }
  }

  GEMMLT_DEVICE void store(Shared columns, const Quad& quad) const {
    GEMMLT_UNROLL
    for (int i = 0; i < 4; ++i) storeShared(columns + offsets_[i], bitCast<uint32_t>(quad.v[i]));
  }

  GEMMLT_DEVICE Quad load(Shared columns) const {
    Quad quad;
    GEMMLT_UNROLL
    for (int i = 0; i < 4; ++i) quad.v[i] = bitCast<float>(loadShared(columns + offsets_[i]));
    return quad;
  }

 private:
  uint32_t offsets_[4];
};

// The bias of a thread's two rows in each block.
struct RowBias {
  float v[2 * kBlocks];

  GEMMLT_DEVICE static RowBias load(const GemmArguments& gemm, const Assignment& tile,
                                    const Consumer& consumer) {
    RowBias bias;
    GEMMLT_UNROLL
    for (int i = 0; i < 2 * kBlocks; ++i) {
      const Index row = tile.row + consumer.team() * kConsumerRows + i / 2 * kInstructionRows +
                        consumer.warp * 16 + consumer.lane / 4 + i % 2 * 8;
      bias.v[i] =
          gemm.bias != nullptr && row < gemm.m ? loadFloat(gemm.bias, gemm.biasType, row) : noBias<float>();
    }
    return bias;
  }
};

class TmaStore {
 public:
  GEMMLT_DEVICE TmaStore(const Arguments& arguments, const SharedMemory& shared, const Consumer& consumer,
                         const RowBias& bias, StagingState& staging)
      : arguments_(arguments),
        gemm_(arguments.gemm),
        shared_(shared),
        consumer_(consumer),
        bias_(bias),
        staging_(staging) {}

  // Brings C into L2.
  GEMMLT_DEVICE static void prefetch(const Arguments& arguments, const Assignment& tile,
                                     const Consumer& consumer) {
    const GemmArguments& gemm = arguments.gemm;
    if (gemm.c.data == nullptr || !consumer.leads()) return;
    const auto firstRow = static_cast<uint32_t>(tile.row + consumer.team() * kConsumerRows);
    GEMMLT_ROLLED
    for (uint32_t row = 0; row < kConsumerRows; row += gemm.outputType == DataType::f32 ? 32 : 64) {
      GEMMLT_ROLLED
      for (uint32_t column = 0; column < kShape.tileN; column += kBoxColumns) {
        prefetchBox(arguments.c,
                    {firstRow + row, static_cast<uint32_t>(tile.column) + column, tile.batchIn(gemm.c)});
      }
    }
  }

  // Each branch covers a whole pass over the sums. With C there is no activation on this path.
  GEMMLT_DEVICE void store(const Assignment& tile, Sums& sums) {
    if (gemm_.c.data != nullptr) return storeAsOutput<true>(tile, sums);
    const auto alpha = gemm_.alpha.as<float>();
    if (alpha != 1 || gemm_.bias != nullptr)
      update(sums, [&](float sum, float bias) { return combine(alpha, sum, bias); });
    if (gemm_.activation == Activation::relu) update(sums, [](float t, float) { return relu(t); });
    if (gemm_.activation == Activation::gelu) update(sums, [](float t, float) { return gelu(t); });
    storeAsOutput<false>(tile, sums);
  }

  // Shared memory must outlive the stores that read it.
  GEMMLT_DEVICE static void finish(const Consumer& consumer) {
    if (consumer.leads()) waitForStores<0>();
  }

 private:
  static constexpr int kBuffers = kStagingBytes / kStoreBufferBytes;
  static constexpr int kBoxColumns = storeBoxColumns(kShape.tileN);

  template <class Update>
  GEMMLT_DEVICE void update(Sums& sums, const Update& next) const {
    GEMMLT_UNROLL
    for (int quad = 0; quad < kQuads; ++quad) {
      GEMMLT_UNROLL
      for (int i = 0; i < 4; ++i)
        sums[quad].v[i] = next(sums[quad].v[i], bias_.v[quad / kBlockQuads * 2 + i / 2]);
    }
  }

  template <bool kAddsC>
  GEMMLT_DEVICE void storeAsOutput(const Assignment& tile, const Sums& sums) {
    if (gemm_.outputType == DataType::bf16) return storeAs<BFloat16, kAddsC>(tile, sums);
    if (gemm_.outputType == DataType::f16) return storeAs<Half, kAddsC>(tile, sums);
    storeAs<float, kAddsC>(tile, sums);
  }

  template <class Element, class Copy>
  GEMMLT_DEVICE static void forEachBox(BoxOrigin origin, int columns, Shared buffer, const Copy& copy) {
    constexpr int kBoxRows = kRowBytes / sizeof(Element);
    GEMMLT_ROLLED
    for (int row = 0; row < kInstructionRows; row += kBoxRows) {
      GEMMLT_ROLLED
      for (int column = 0; column < columns; column += kBoxColumns) {
        copy({origin.row + row, origin.column + column, origin.batch},
             buffer + row * kStoreBufferBytes / kInstructionRows + column * kRowBytes);
      }
    }
  }

  template <class Element, bool kAddsC>
  GEMMLT_DEVICE void storeAs(const Assignment& tile, const Sums& sums) {
    constexpr int kBufferColumns = kStoreBufferBytes / kInstructionRows / sizeof(Element);
    const QuadMover<Element> mover(consumer_);
    GEMMLT_UNROLL
    for (int block = 0; block < kBlocks; ++block) {
      GEMMLT_UNROLL
      for (int firstColumn = 0; firstColumn < kShape.tileN; firstColumn += kBufferColumns) {
        const int columns = lesser(kBufferColumns, kShape.tileN - firstColumn);
        const auto row =
            static_cast<uint32_t>(tile.row + consumer_.team() * kConsumerRows + block * kInstructionRows);
        const auto column = static_cast<uint32_t>(tile.column + firstColumn);
        const Shared buffer = shared_.staging(consumer_.index) + staging_.buffer * kStoreBufferBytes;
        staging_.buffer = staging_.buffer + 1 == kBuffers ? 0 : staging_.buffer + 1;

        if constexpr (kAddsC) loadC<Element>({row, column, tile.batchIn(gemm_.c)}, columns, buffer);
        GEMMLT_UNROLL
        for (int offset = 0; offset < columns; offset += kQuadColumns) {
          Quad quad = sums[block * kBlockQuads + (firstColumn + offset) / kQuadColumns];
          if constexpr (kAddsC) {
            const Quad c = mover.load(buffer + offset * kRowBytes);
            GEMMLT_UNROLL
            for (int i = 0; i < 4; ++i) {
              quad.v[i] = combine(gemm_.alpha.as<float>(), quad.v[i], gemm_.beta.as<float>(), c.v[i],
                                  bias_.v[block * 2 + i / 2]);
            }
          }
          mover.store(buffer + offset * kRowBytes, quad);
        }

        // One barrier says both that this buffer is written and that the next is free.
        fenceForAsyncReaders();
        if (consumer_.leads()) waitForStores<kBuffers - 2>();
        consumer_.sync();
        if (consumer_.leads()) {
          forEachBox<Element>({row, column, tile.batchIn(gemm_.d)}, columns, buffer,
                              [&](BoxOrigin to, Shared from) { storeBox(arguments_.d, from, to); });
          commitStores();
        }
      }
    }
  }

  template <class Element>
  GEMMLT_DEVICE void loadC(BoxOrigin origin, int columns, Shared buffer) {
    const Barrier arrived = shared_.stagingFull(consumer_.index);
    if (consumer_.leads()) {
      arrived.arriveExpecting(columns * kInstructionRows * sizeof(Element));
      forEachBox<Element>(origin, columns, buffer, [&](BoxOrigin from, Shared to) {
        loadBox(arguments_.c, from, to, arrived, CachePolicy::normal);
      });
    }
    arrived.wait(staging_.round);
    staging_.round ^= 1;
  }

  const Arguments& arguments_;
  const GemmArguments& gemm_;
  SharedMemory shared_;
  Consumer consumer_;
  RowBias bias_;
  StagingState& staging_;
};

}  // namespace gemmlt::hopper
