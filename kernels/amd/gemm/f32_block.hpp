// A block layer that multiplies f16, bf16 or f32 inputs by CDNA's f32 instruction or RDNA's FMAs, which lose
// no value. They are slow enough to hide a plain loop, which needs few registers and little code.
#pragma once

#include "kernels/amd/arch/instruction.hpp"
#include "kernels/amd/common/worker.hpp"

namespace gemmlt::amd {

template <class Layout, class Operands>
class F32Block {
  using PanelA = typename decltype(Operands::readerOfA({}, {}, 0, 0))::Panel;
  using PanelB = typename decltype(Operands::readerOfB({}, {}, 0, 0))::Panel;

 public:
  GEMMLT_DEVICE static void multiply(const GemmArguments& arguments, const Span& span, std::byte* shared,
                                     uint32_t thread, typename Layout::Accumulators& acc) {
    auto a = Operands::readerOfA(arguments, span.tile, span.firstK, thread);
    auto b = Operands::readerOfB(arguments, span.tile, span.firstK, thread);
    a.fetchLast(span.steps - 1, span.lastDepth);
    b.fetchLast(span.steps - 1, span.lastDepth);
    GEMMLT_UNROLL
    for (auto& block : acc) block = 0;
    barrier();
    GEMMLT_ROLLED
    for (uint32_t left = span.steps; left > 0; --left) {
      a.deposit(shared);
      b.deposit(shared + PanelA::kBytes);
      a.fetchNext(left > 1);
      b.fetchNext(left > 1);
      barrier();
      addStep(shared, acc);
      barrier();
    }
  }

 private:
#ifdef GEMMLT_RDNA
  // WMMA has no f32 inputs, so a lane reads the rows of A that its own accumulators need.
  GEMMLT_DEVICE static void addStep(const std::byte* shared, typename Layout::Accumulators& acc) {
    const uint32_t thread = threadIndex(Layout::kThreads);
    const uint32_t rowOfA =
        Layout::firstRowOf(thread / kWaveSize) + Layout::rowOfValue(thread % kWaveSize, 0);
    const uint32_t rowOfB = Layout::firstColumnOf(thread / kWaveSize) + thread % kBlock;
    GEMMLT_ROLLED
    for (uint32_t k = 0; k < PanelA::kDepth; ++k) {
      float b[Layout::kBlocksN];
      each<Layout::kBlocksN>(
          [&](int j) { b[j] = elementOf<PanelB>(shared + PanelA::kBytes, rowOfB, j * kBlock, k); });
      each<Layout::kBlocksM * Layout::kLaneValues>([&](int row) {
        const int i = row / Layout::kLaneValues;
        const int value = row % Layout::kLaneValues;
        const float a = elementOf<PanelA>(shared, rowOfA, i * kBlock + value, k);
        each<Layout::kBlocksN>([&](int j) {
          auto& block = acc[j * Layout::kBlocksM + i];
          block[value] = multiplyAdd(a, b[j], block[value]);
        });
      });
    }
  }
#else
  GEMMLT_DEVICE static void addStep(const std::byte* shared, typename Layout::Accumulators& acc) {
    const uint32_t thread = threadIndex(Layout::kThreads);
    const uint32_t rowOfA = Layout::firstRowOf(thread / kWaveSize) + thread % kBlock;
    const uint32_t rowOfB = Layout::firstColumnOf(thread / kWaveSize) + thread % kBlock;
    GEMMLT_ROLLED
    for (uint32_t first = 0; first < PanelA::kDepth; first += kLaneGroups) {
      const uint32_t k = first + thread % kWaveSize / kBlock;
      float b[Layout::kBlocksN];
      GEMMLT_UNROLL
      for (int j = 0; j < Layout::kBlocksN; ++j)
        b[j] = elementOf<PanelB>(shared + PanelA::kBytes, rowOfB, j * kBlock, k);
      GEMMLT_UNROLL
      for (int i = 0; i < Layout::kBlocksM; ++i) {
        const float a = elementOf<PanelA>(shared, rowOfA, i * kBlock, k);
        GEMMLT_UNROLL
        for (int j = 0; j < Layout::kBlocksN; ++j) {
          auto& block = acc[j * Layout::kBlocksM + i];
          block = __builtin_amdgcn_mfma_f32_16x16x4f32(a, b[j], block, 0, 0, 0);
        }
      }
    }
  }
#endif

  template <class Panel>
  GEMMLT_DEVICE static float elementOf(const std::byte* panel, uint32_t row, int rows, uint32_t k) {
    const std::byte* place = panel + Panel::offsetOfElement(row, k, rows);
    return static_cast<float>(*reinterpret_cast<const typename Panel::Element*>(place));
  }
};

}  // namespace gemmlt::amd
