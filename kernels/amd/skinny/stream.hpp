// The K loop: a wave loads its part of each step straight into the operands of matrix instructions.
//
// An instruction wants 16 different lines from 16 neighbouring lanes, but memory is fast only where
// neighbouring lanes load neighbouring chunks. So a load covers just four lines, with whole cache lines of
// each, and the instruction takes each lane of a quad for a line of its own. Where a lane of A's quads meets
// the same lane of B's, the result is a quarter of an element of D. The other results mean nothing, and are
// dropped. The matrix unit has the time to spare, and nothing moves between lanes.
#pragma once

#include "kernels/amd/arch/instruction.hpp"
#include "kernels/amd/skinny/shape.hpp"
#include "kernels/common/arguments.hpp"

namespace gemmlt::amd::skinny {

// One tile's lines of A or B. The buffer ends with the last of them, so a load past that touches no memory.
class Window {
 public:
  enum class Use : uint8_t { again, once };

  GEMMLT_DEVICE Window(const MatrixRef<const std::byte>& matrix, int elementBytes, int64_t firstLine,
                       uint32_t lines, uint32_t batch, uint32_t lineBytes, uint32_t lane)
      : ldBytes_(matrix.ld * elementBytes),
        buffer_(bufferOf(matrix.data + matrix.indexOf(0, firstLine, batch) * elementBytes,
                         (lines - 1) * ldBytes_ + lineBytes)),
        myLine_(lane % kBlock / kQuad * ldBytes_) {}

  // Of A under a gate. Gate rows past the tile's lie inside the buffer, so `load` leaves them out itself.
  GEMMLT_DEVICE Window(const GemmArguments& gemm, int elementBytes, uint32_t firstPlace, int places,
                       uint32_t batch, uint32_t lineBytes, uint32_t lane)
      : Window(gemm.a, elementBytes, gemm.gate().rowAt(firstPlace),
               gemm.gate().rowAt(greater(places, 1) - 1) + 1, batch, lineBytes, lane) {
    const int myPlace = lane % kBlock / kQuad;
    myLine_ = gemm.gate().rowAt(myPlace) * ldBytes_;
    setLines_ = gemm.gate().rowAt(kLoadLines);
    placesLeft_ = places - myPlace;
  }

  // The chunk at that byte of the lane's line, in the nth set of kLoadLines lines.
  template <Use kUse>
  GEMMLT_DEVICE Chunk load(int nth, uint32_t byte) const {
#ifdef GEMMLT_RDNA4
    constexpr int kNonTemporal = 1;
#else
    constexpr int kNonTemporal = 2;
#endif
    const uint32_t outside = nth * kLoadLines < placesLeft_ ? 0 : kOutsideBuffer;
    return __builtin_amdgcn_raw_buffer_load_b128(buffer_,
                                                 (myLine_ + byte + nth * setLines_ * ldBytes_) | outside, 0,
                                                 kUse == Use::once ? kNonTemporal : 0);
  }

 private:
  uint32_t ldBytes_;
  __amdgpu_buffer_rsrc_t buffer_;
  uint32_t myLine_;
  uint32_t setLines_ = kLoadLines;
  int placesLeft_ = INT32_MAX;
};

// What a lane needs to know of a tile's operands.
struct Operands {
  Window a;
  Window b;
  uint32_t lineBytes;  // In whole chunks. A line that ends inside one has been repacked, with zeros after it.
  uint32_t steps;
};

// Multiplies a tile's first kColumns columns. B is the instruction's first operand.
template <Shape kShape, int kColumns, int kPairing>
class Stream {
  using Matrix = Instruction<kShape.input, Products::plain, kPairing>;
  static_assert(Matrix::kLaneChunks == kShape.laneChunks);

 public:
  static constexpr int kBlocksM = kShape.tileM / kLoadLines;
  static constexpr int kBlocksN = kColumns / kLoadLines;
  using Accumulators = typename Matrix::Accumulators[kBlocksM][kBlocksN];

  // The stages are registers, which cannot be indexed. So an iteration goes through them all.
  GEMMLT_DEVICE static void multiply(const Operands& operands, uint32_t wave, uint32_t lane,
                                     Accumulators& acc) {
    Stage stages[kShape.stages];
    uint32_t byte = wave * kShape.waveBytes() + (lane / kBlock * kQuad + lane % kQuad) * kChunkBytes;
    GEMMLT_UNROLL
    for (Stage& stage : stages) fetchNext(operands, byte, stage);
    each<kBlocksM * kBlocksN>([&](int at) { acc[at / kBlocksN][at % kBlocksN] = 0; });

    uint32_t left = operands.steps;
    GEMMLT_ROLLED
    for (; left > kShape.stages; left -= kShape.stages) {
      GEMMLT_UNROLL
      for (Stage& stage : stages) {
        accumulate(stage, acc);
        fetchNext(operands, byte, stage);
      }
    }
    GEMMLT_UNROLL
    for (uint32_t stage = 0; stage < kShape.stages; ++stage) {
      if (stage < left) accumulate(stages[stage], acc);
    }
  }

 private:
  struct Stage {
    Chunk a[kBlocksM][kShape.laneChunks];
    Chunk b[kBlocksN][kShape.laneChunks];
  };

  // Chunks past the end of K are zeros.
  GEMMLT_DEVICE static void fetchNext(const Operands& operands, uint32_t& byte, Stage& stage) {
    each<kShape.laneChunks>([&](int chunk) {
      const uint32_t wanted = byte + chunk * kShape.loadBytes();
      const uint32_t at = wanted < operands.lineBytes ? wanted : kOutsideBuffer;
      each<kBlocksM>([&](int i) { stage.a[i][chunk] = operands.a.load<Window::Use::once>(i, at); });
      each<kBlocksN>([&](int j) { stage.b[j][chunk] = operands.b.load<Window::Use::again>(j, at); });
    });
    byte += kShape.stepBytes();
    keepOrder();
  }

  GEMMLT_DEVICE static void accumulate(const Stage& stage, Accumulators& acc) {
    each<Matrix::kParts>([&](int part) {
      each<kBlocksM * kBlocksN>([&](int at) {
        const int i = at / kBlocksN;
        const int j = at % kBlocksN;
        acc[i][j] = Matrix::multiply(stage.b[j], stage.a[i], part, acc[i][j]);
      });
    });
    keepOrder();
  }
};

}  // namespace gemmlt::amd::skinny
