// A Hopper kernel's compile-time parameters and what follows from them. gemmlt-catalog includes this too.
#pragma once

#include "kernels/common/epilogue.hpp"
#include "kernels/nvidia/ptx/hardware.hpp"

namespace gemmlt::nvidia::wgmma {

inline constexpr int kInstructionRows = 64;
inline constexpr int kSliceBytes = 32;  // Of K, in one instruction.
inline constexpr int kChunkBytes = 16;  // The least that TMA moves.
inline constexpr int kRowParts = 2;     // Threads that share a row of a tile.

// A thread has rows this far apart, so under a gate TMA brings that many gate rows and then their up rows.
inline constexpr int kGateRun = 8;

inline constexpr int kSmSharedBytes = 228 * 1024;
inline constexpr int kBarrierBytes = 512;
inline constexpr int kHalfSmAccumulatorBytes = 32 * 1024;
inline constexpr int kMaxConsumers = 3;
inline constexpr int kMaxBufferBytes = 8192;  // Of one of the buffers through which D is stored.

// TMA's coordinates are signed 32-bit, and ours run past the edge by up to a cluster of tiles.
inline constexpr int64_t kMaxTmaSize = (int64_t{1} << 31) - 2048;
inline constexpr int64_t kMaxTmaStrideBytes = (int64_t{1} << 40) - 1;

// What a buffer holds of the width of a 64-row block.
GEMMLT_SHARED_CODE constexpr int bufferColumns(int bufferBytes, int elementBytes) {
  return bufferBytes / kInstructionRows / elementBytes;
}

GEMMLT_SHARED_CODE constexpr int storeBoxWidth(int bufferBytes, int elementBytes, int tileWidth) {
  return lesser(bufferColumns(bufferBytes, elementBytes), tileWidth);
}

// TMA takes 4-bit weights as bytes.
GEMMLT_SHARED_CODE constexpr int64_t tmaElements(DataType type, int64_t count) {
  return hasBits<4>(type) ? count / 2 : count;
}

// Of an operand that lies across K, in elements: a row of the widest swizzle that divides the tile's side.
GEMMLT_SHARED_CODE constexpr int boxWidthAcrossK(int side, int elementBytes) {
  return lesser(side & -side, kRowBytes / elementBytes);
}

// The types that one kernel chooses among at run time.
enum class Input : uint8_t { half, fp8, i8, tf32 };

constexpr int elementBytesOf(Input input) {
  if (input == Input::tf32) return 4;
  return input == Input::half ? 2 : 1;
}

constexpr DataType compactOutputOf(DataType input) { return input == DataType::f16 ? input : DataType::bf16; }

// Which scales for every 128 of K a kernel applies.
enum class BlockScaling : uint8_t {
  none,
  anyPairing,
  wideBlocks  // The operand on the tile's width has 128x128 scales, so a thread needs only a few factors.
};

// Exchanged tiles have so many widths that the loops for both layouts of B would not fit.
constexpr bool compactTakesBAcrossK(bool exchanged) { return !exchanged; }

// A tile's height is the side on wgmma's 64 rows, and its width the side on wgmma's N. They are m and n, or
// n and m where the operands are exchanged.
struct Shape {
  Input input;
  bool tma;  // Otherwise threads load the operands, from any address.
  int tileM;
  int tileN;
  int tileK;
  int consumers;  // Warpgroups that multiply.
  bool pingPong;  // Each consumer takes whole tiles in turn, instead of a slice of every tile.
  bool slicedK;   // They take the steps of every tile in turn instead, and the first adds up their sums.
  int stages;
  BlockScaling blockScaling;
  int weightBits;      // Where A is weights beside a 16-bit B, or else 0. A general kernel takes any.
  bool floatEpilogue;  // The sums of i8 inputs end as floats.
  bool grouped;
  bool convolves;
  bool exchanged;
  int narrowest;  // A launch may use any width from this one up, if the operand on that side lies along K.
  bool gated = false;  // It runs only under a gate, and so in the layout TN.
  bool outScales = false;

  constexpr int height() const { return exchanged ? tileN : tileM; }
  constexpr int width() const { return exchanged ? tileM : tileN; }
  // Each width has loops of its own, of which narrow inputs have the most, and groups need the widest range.
  // A tile whose width has gates narrows by whole pairs of runs.
  constexpr int widthStep() const {
    if (gated && exchanged && !grouped) return 2 * kGateRun;
    return (elementBytesOf(input) == 1 ? 16 : 8) * (grouped ? 2 : 1);
  }
  constexpr int threads() const { return (consumers + producers()) * kWarpgroupThreads; }
  constexpr int teams() const { return pingPong || slicedK ? 1 : consumers; }
  constexpr int slices() const { return slicedK ? consumers : 1; }
  constexpr int consumerRows() const { return height() / teams(); }
  constexpr bool blockScaled() const { return blockScaling != BlockScaling::none; }
  // It takes a producer warp that has nothing to load.
  constexpr bool dealsTiles() const { return tma && grouped && !permutesTokens(); }
  // The gatherer does not round to TF32 as TMA does.
  constexpr bool gathersTokens() const { return tma && grouped && input != Input::tf32; }

  // Then a stage holds the weights as they are stored. A general loader widens them itself.
  constexpr bool widensInRegisters() const { return tma && weightBits != 0; }
  constexpr int rowBytesOfA() const { return widensInRegisters() ? tileK * weightBits / 8 : kRowBytes; }
  // B comes in panels, each a swizzled row deep.
  constexpr int panelDepth() const { return kRowBytes / elementBytesOf(input); }
  constexpr int panels() const { return tileK / panelDepth(); }
  constexpr int stageBytes() const { return tileM * rowBytesOfA() + tileN * kRowBytes * panels(); }

  // The columns of the tile's width that share a block scale, wherever the tile starts.
  constexpr int scaleRun() const {
    return blockScaling == BlockScaling::wideBlocks ? lesser(width() & -width(), 128) : 1;
  }
  // Of one instruction, in a tile that is this wide. The registers cannot hold the widest product of block
  // scales beside its sums.
  constexpr int instructionColumns(int columns) const {
    return blockScaled() && columns == 256 ? 128 : columns;
  }
  // Under a gate, a run has one for its gate rows and one for its up rows.
  constexpr int scalesOfRun() const { return gated && exchanged && scaleRun() > 1 ? 2 : 1; }
  constexpr int scalesOfWidth() const { return width() / scaleRun() * scalesOfRun(); }
  constexpr bool hasWeightScales() const { return tma && weightBits == 4; }
  // Putting a few tokens into the order of K in which weights widen fastest costs less than it saves.
  constexpr bool permutesTokens() const { return hasWeightScales() && tileN <= 16 && tileK == 256; }
  // They may be gathered, so threads copy them.
  constexpr bool copiesTokens() const { return permutesTokens() && grouped; }
  // Sliced K takes a step in less time than one warp needs to permute 16 tokens. So a second warpgroup of
  // producers follows the consumers.
  constexpr int producers() const { return permutesTokens() && slicedK && tileN > 8 ? 2 : 1; }
  // A row's scales for a step, and the zero points of eight rows, start anywhere within their first word.
  // Deep steps take longer words, as one warp starts a copy only every 100 cycles or so.
  constexpr int scaleWordBytes() const { return tileK == 256 ? 8 : 4; }
  constexpr int weightScaleBytes() const { return tileK / 16 + scaleWordBytes(); }
  constexpr int zeroPointBytes() const { return tileK / 8 + 4; }
  // Of a stage.
  constexpr int scaleBytes() const {
    if (hasWeightScales()) return tileM * weightScaleBytes() + tileM / 8 * zeroPointBytes();
    return blockScaled() ? roundUp(height() + scalesOfWidth(), 2) * 4 : 0;
  }
  constexpr int tableBytes() const { return hasWeightScales() ? 5 * 256 : 0; }
  constexpr int ringBytes() const { return stages * (stageBytes() + scaleBytes()) + tableBytes(); }

  // Such an operand needs a swizzle, of which the narrowest is 32 bytes. Groups get only the widest.
  constexpr bool takesWidthAcrossK() const { return width() % (grouped ? tileK : 16) == 0; }

  // Groups and convolutions seldom have an aux output or an unaligned D, and have no registers to spare.
  constexpr bool plain() const { return !grouped && !convolves; }
  constexpr bool storesAux() const { return input == Input::half && plain() && weightBits == 0; }
  // Selection gives an unaligned D to a tile that is not exchanged.
  constexpr bool storesUnaligned() const { return plain() && !exchanged; }

  // Narrow inputs come with scales as a rule.
  constexpr bool scalesSums() const {
    return (input == Input::fp8 && !blockScaled()) || weightBits != 0 || floatEpilogue;
  }
  constexpr Features withScales(Features features) const {
    return features.add(Feature::scalarScales, scalesSums()).add(Feature::vectorScales, scalesSums());
  }
  // These go through TmaStore.
  constexpr Epilogues unrolledEpilogues() const {
    using enum Feature;
    return {withScales({bias, activation}),
            {bias, c, activation},
            Features{bias, activation}.add(aux, storesAux())};
  }
  // These go through RolledStore's fast loop. It hides the latency of C only with registers to spare.
  constexpr Epilogues rolledEpilogues() const {
    if (!storesUnaligned()) return {};
    return {withScales({Feature::bias, Feature::activation}).add(Feature::c, spareRegisters() >= 64)};
  }

  // A compact entry point serves one type, and of the epilogues only these.
  constexpr bool hasCompactEntries() const {
    return tma && plain() && !outScales && (weightBits == 0 || tileN <= 64);
  }
  constexpr Features compactEpilogue() const {
    return withScales(Features{Feature::bias}.add(Feature::activation, gated));
  }

  // One more adds a residual. f16 has none, as each lengthens the build.
  constexpr bool hasCompactEntryWithC(DataType type) const {
    return loadsCInRing() && type == DataType::bf16;
  }

  constexpr int spareRegisters() const {
    return (consumers < 3 ? 240 : 160) - consumerRows() * width() / kWarpgroupThreads;
  }
  constexpr int accumulatorBytes() const { return consumerRows() * width() * 4; }  // Of one consumer.

  // Each consumer's way out to D: what the stages leave, from 2 to 4 buffers, or else two of half the size.
  constexpr int stagingBytes() const {
    return greater(1, lesser(4, buffersLeft(occupancy()))) * kMaxBufferBytes;
  }
  constexpr int bufferBytes() const { return lesser(kMaxBufferBytes, stagingBytes() / 2); }

  // Of a tile of C; see TileOfC.
  constexpr int buffersOfBlock(int elementBytes) const {
    return ceilDiv(width(), bufferColumns(bufferBytes(), elementBytes));
  }
  // Only a stage of weights can be smaller than a buffer, and C does not pass through those.
  constexpr int buffersOfStage() const { return greater(1, stageBytes() / bufferBytes()); }
  constexpr int stagesOfC(int elementBytes) const {
    return ceilDiv(height() / kInstructionRows * buffersOfBlock(elementBytes), buffersOfStage());
  }
  constexpr bool loadsCInRing() const {
    return tma && !grouped && !gated && weightBits == 0 && !(pingPong && blockScaled()) &&
           stagesOfC(4) <= stages;
  }

  // Where K is split within a cluster, accumulators that the staging area cannot hold arrive in the stages.
  constexpr bool gathersInStages() const { return accumulatorBytes() > stagingBytes(); }
  constexpr int gatherBytes() const { return gathersInStages() ? stages * stageBytes() : stagingBytes(); }
  // Each consumer's accumulators go to another workgroup of the first two.
  constexpr bool canSplitKInCluster() const {
    return teams() <= 2 && accumulatorBytes() <= gatherBytes() &&
           (!gathersInStages() || (tma && !pingPong && !grouped));
  }

  // One warp takes longer to start a load than the smallest tiles take to multiply it, so there two warps
  // serve each operand's stages in turn. Larger tiles would lose by it, as the slow loader keeps workgroups
  // in step, which lets L2 merge their reads.
  constexpr int loaderTurns() const {
    const bool small = consumers == 1 && tileM * tileN <= kInstructionRows * kInstructionRows;
    return tma && plain() && small && weightBits == 0 && !blockScaled() && stages % 2 == 0 &&
                   !gathersInStages()
               ? 2
               : 1;
  }

  constexpr int sharedBytes() const { return ringBytes() + consumers * stagingBytes() + kBarrierBytes; }

  // Two consumers take all the registers, as does one with a large tile.
  constexpr int occupancy() const {
    return consumers == 1 && accumulatorBytes() <= kHalfSmAccumulatorBytes && buffersLeft(2) >= 2 ? 2 : 1;
  }

  constexpr int buffersLeft(int workgroups) const {
    return (kSmSharedBytes / workgroups - kReservedSharedBytes - kBarrierBytes - ringBytes()) / consumers /
           kMaxBufferBytes;
  }
};

}  // namespace gemmlt::nvidia::wgmma
