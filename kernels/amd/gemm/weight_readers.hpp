// Readers of weights of 4 or 8 bits; see readers.hpp. They hold a step as it is stored, and widen it on its
// way to LDS, so each weight is widened once for the whole workgroup and the K loop is that of 16-bit inputs.
#pragma once

#include "kernels/amd/gemm/panel.hpp"
#include "kernels/amd/gemm/shape.hpp"
#include "kernels/amd/gemm/widener.hpp"

namespace gemmlt::amd {

template <Shape kShape, class Index>
GEMMLT_DEVICE Index rowOfA(const GemmArguments& gemm, Index place) {
  return kShape.gated ? gemm.gate().rowAt(place) : place;
}

// A thread loads runs: the weights of one row that a single load brings, with their scales and zero point. k
// is a multiple of a run. One that lies outside the matrix loads zeros, which widen to finite values.
template <Shape kShape, class Element>
class WeightReader {
  static constexpr DataType kWeights = kShape.weights;
  static constexpr int kBits = bitsOf(kWeights);
  static constexpr int kRun = kShape.weightRun();
  static constexpr int kRunsOfRow = kShape.tileK / kRun;
  static constexpr int kRowsAtOnce = kShape.threads() / kRunsOfRow;
  static constexpr int kRuns = kShape.tileM / kRowsAtOnce;
  static constexpr int kScaleBytes = kWeights == DataType::i4 ? 2 : 1;
  // NVFP4 has a scale for every 16.
  static constexpr int kScales = kBits == 8 ? 0 : kWeights == DataType::e2m1 ? ceilDiv(kRun, 16) : 1;
  static constexpr bool kZeroPoints = kWeights == DataType::i4;
  using Widen = Widener<kWeights, Element>;

 public:
  using Panel = amd::Panel<Element, kShape.tileM, kShape.tileK, true, kShape.products, kRun / 8>;
  static constexpr int kLoads = kRuns * (1 + kScales + kZeroPoints);
  static constexpr int kWrites = kRuns * kRun / 8;

  GEMMLT_DEVICE WeightReader(const GemmArguments& gemm, TilePosition tile, int64_t k, uint32_t thread)
      : firstK_(k),
        nextK_(k),
        depthShift_(gemm.blockScalesA.depthShift),
        boost_(boostOfA<kShape, Element>(gemm)),
        row_(thread / kRunsOfRow),
        depth_(thread % kRunsOfRow * kRun) {
    const BlockScales& scales = gemm.blockScalesA;
    const int64_t firstPlace = int64_t{tile.row} * kShape.tileM;
    const int64_t firstRow = rowOfA<kShape>(gemm, firstPlace);
    const auto rows = static_cast<uint32_t>(lesser<int64_t>(gemm.m - firstPlace, kShape.tileM));
    const std::byte* ofMatrix = scales.data + tile.batch * scales.batchStride * kScaleBytes;
    codes_ = gemm.a.data + gemm.a.indexOf(0, firstRow, tile.batch) / (8 / kBits);
    scales_ = ofMatrix + firstRow * scales.lineStride * kScaleBytes;
    zeroPoints_ = ofMatrix + ZeroPoints{gemm.m, scales.lineStride}.byteOf(firstRow, 0);
    hasScales_ = scales.data != nullptr;
    hasZeroPoints_ = scales.zeroPoints;
    flip_ = gemm.unsignedA ? 0 : 0x88888888;
    oddRow_ = rowOfA<kShape>(gemm, row_) % 2;

    const auto ldBytes = static_cast<uint32_t>(gemm.a.ld / (8 / kBits));
    const auto blocks = static_cast<uint32_t>(scales.lineStride);
    const uint32_t block = depth_ >> depthShift_;
    GEMMLT_UNROLL
    for (int i = 0; i < kRuns; ++i) {
      const uint32_t place = row_ + i * kRowsAtOnce;
      const uint32_t row = rowOfA<kShape>(gemm, place);
      const auto ifInside = [&](uint32_t offset) { return place < rows ? offset : kOutsideBuffer; };
      offsets_[i] = {ifInside(row * ldBytes + depth_ * kBits / 8),
                     ifInside((row * blocks + block) * kScaleBytes),
                     ifInside((row / 8 * blocks + block) * kWordBytes + row % 8 / 2)};
    }
  }

  GEMMLT_DEVICE void fetchLast(uint32_t step, uint32_t depth) {
    fetch(firstK_ + step * kShape.tileK, depth != 0, depth_ < depth ? 0 : kOutsideBuffer);
  }

  GEMMLT_DEVICE void fetchNext(bool wanted) {
    fetch(nextK_, wanted, 0);
    nextK_ += kShape.tileK;
  }

  GEMMLT_DEVICE void deposit(std::byte* panel) const {
    GEMMLT_UNROLL
    for (int i = 0; i < kRuns; ++i) {
      const int odd = i * kRowsAtOnce % 8;
      // A run's chunks have one exchange of rows, so they lie evenly.
      std::byte* first = panel + Panel::offsetOfElement(row_, depth_, odd);
      GEMMLT_UNROLL
      for (int chunk = 0; chunk < kRun / 8; ++chunk) {
        uint32_t words[Widen::kWords];
        each<Widen::kWords>([&](int word) {
          words[word] = held_[i].codes[chunk * Widen::kWords + word] ^ (kWeights == DataType::i4 ? flip_ : 0);
        });
        Panel::put(first + (chunk * Panel::kRows + i * kRowsAtOnce - odd) * kChunkBytes,
                   widenerOf(held_[i], chunk).widened(words), boost_);
      }
    }
  }

 private:
  static constexpr int kRunWords = kRun * kBits / 32;

  struct Offsets {
    uint32_t codes;
    uint32_t scales;
    uint32_t zeroPoint;
  };

  struct Held {
    Vector<uint32_t, kRunWords> codes;
    uint32_t scales[greater(kScales, 1)];
    uint32_t zeroPoint;
  };

  GEMMLT_DEVICE void fetch(uint32_t k, bool wanted, uint32_t outside) {
    const auto bufferIf = [&](const std::byte* data, bool exists) {
      return bufferOf(data, wanted && exists ? kOutsideBuffer : 0);
    };
    const auto codes = bufferIf(codes_, true);
    const auto scales = bufferIf(scales_, hasScales_);
    const auto zeroPoints = bufferIf(zeroPoints_, hasZeroPoints_);
    const uint32_t along = k / (8 / kBits);
    const uint32_t block = k >> depthShift_;
    GEMMLT_UNROLL
    for (int i = 0; i < kRuns; ++i) {
      Held& held = held_[i];
      const uint32_t ofCodes = offsets_[i].codes | outside;
      const uint32_t ofScales = offsets_[i].scales | outside;
      if constexpr (kRunWords == 4)
        held.codes = __builtin_amdgcn_raw_buffer_load_b128(codes, ofCodes, along, 0);
      if constexpr (kRunWords == 2)
        held.codes = __builtin_amdgcn_raw_buffer_load_b64(codes, ofCodes, along, 0);
      if constexpr (kRunWords == 1)
        held.codes = __builtin_amdgcn_raw_buffer_load_b32(codes, ofCodes, along, 0);
      if constexpr (kZeroPoints) {
        held.scales[0] = __builtin_amdgcn_raw_buffer_load_b16(scales, ofScales, block * kScaleBytes, 0);
        held.zeroPoint = __builtin_amdgcn_raw_buffer_load_b8(zeroPoints, offsets_[i].zeroPoint | outside,
                                                             block * kWordBytes, 0);
      } else {
        each<kScales>([&](int half) {
          held.scales[half] =
              __builtin_amdgcn_raw_buffer_load_b8(scales, ofScales, block + (16 * half >> depthShift_), 0);
        });
      }
    }
  }

  // What does not exist was loaded as zeros.
  GEMMLT_DEVICE Widen widenerOf(const Held& held, int chunk) const {
    if constexpr (kWeights == DataType::i4) {
      const uint32_t scale = held.scales[0] | (hasScales_ ? 0 : Element(1.0F).bits);
      const uint32_t zeroPoint = (held.zeroPoint >> oddRow_ * 4 ^ (hasZeroPoints_ ? flip_ : 8)) & 15;
      return {bitCast<Element>(static_cast<uint16_t>(scale)), zeroPoint};
    } else if constexpr (kWeights == DataType::e2m1) {
      return Widen(scaleOfFp4(held.scales[chunk / 2], depthShift_));
    } else {
      return {};
    }
  }

  const std::byte* codes_;
  const std::byte* scales_;
  const std::byte* zeroPoints_;
  uint32_t firstK_;
  uint32_t nextK_;
  uint32_t depthShift_;
  float boost_;
  uint32_t flip_;
  bool hasScales_;
  bool hasZeroPoints_;
  uint32_t row_;
  uint32_t oddRow_;  // Whether all its rows of A are.
  uint32_t depth_;
  Offsets offsets_[kRuns];
  Held held_[kRuns];
};

// Reads weights of any format and alignment, an element at a time. A thread keeps to one k.
template <Shape kShape, class Element>
class AnyWeightReader {
  static constexpr int kRowsAtOnce = kShape.threads() / kShape.tileK;

 public:
  using Panel = amd::Panel<Element, kShape.tileM, kShape.tileK, true, kShape.products>;
  static constexpr int kLoads = kShape.tileM / kRowsAtOnce;
  static constexpr int kWrites = kLoads;

  GEMMLT_DEVICE AnyWeightReader(const GemmArguments& gemm, TilePosition tile, int64_t k, uint32_t thread)
      : gemm_(&gemm),
        tile_(tile),
        firstK_(k),
        nextK_(k),
        row_(thread / kShape.tileK),
        depth_(thread % kShape.tileK) {}

  GEMMLT_DEVICE void fetchLast(uint32_t step, uint32_t depth) {
    fetch(firstK_ + int64_t{step} * kShape.tileK, depth);
  }

  GEMMLT_DEVICE void fetchNext(bool wanted) {
    fetch(nextK_, wanted ? kShape.tileK : 0);
    nextK_ += kShape.tileK;
  }

  GEMMLT_DEVICE void deposit(std::byte* panel) const {
    const GemmArguments& gemm = *afresh(gemm_);
    const Weights<Element, false> weights(gemm, tile_.batch);
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i)
      Panel::put(panel + Panel::offsetOfElement(row_ + i * kRowsAtOnce, depth_),
                 weights.valueOf(held_[i]).bits, boostOfA<kShape, Element>(gemm));
  }

 private:
  GEMMLT_DEVICE void fetch(int64_t k, uint32_t depth) {
    const GemmArguments& gemm = *afresh(gemm_);
    const Weights<Element, false> weights(gemm, tile_.batch);
    // It is opaque, or the K loop would keep addresses for every load.
    const int64_t first = int64_t{tile_.row} * kShape.tileM + opaque(row_);
    GEMMLT_UNROLL
    for (auto& held : held_) held = {};
    if (depth_ >= depth) return;
    GEMMLT_UNROLL
    for (int i = 0; i < kLoads; ++i)
      held_[i] = weights.load(rowOfA<kShape>(gemm, lesser(first + i * kRowsAtOnce, gemm.m - 1)), k + depth_);
  }

  const GemmArguments* gemm_;
  TilePosition tile_;
  int64_t firstK_;
  int64_t nextK_;
  uint32_t row_;
  uint32_t depth_;
  typename Weights<Element, false>::Stored held_[kLoads];
};

}  // namespace gemmlt::amd
