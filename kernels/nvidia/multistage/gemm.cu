// The persistent GEMM of NVIDIA's cards without wgmma. It picks the main loop for a launch's types and
// layout, and runs it under the common tile loop, whose writers borrow the stages.
#include "kernels/common/grid/tile_loop.hpp"
#include "kernels/nvidia/multistage/main_loop.cuh"

namespace gemmlt::nvidia::multistage {

// Calls `use` with whichever of the two values `condition` chooses, as a constant.
template <auto kIfSo, auto kOtherwise, class Use>
GEMMLT_DEVICE void either(bool condition, const Use& use) {
  if (kIfSo == kOtherwise || condition) return use(std::integral_constant<decltype(kIfSo), kIfSo>{});
  use(std::integral_constant<decltype(kIfSo), kOtherwise>{});
}

template <Input kInput>
GEMMLT_DEVICE void runMainLoop(const GemmArguments& gemm, const Span& span, Shared memory,
                               Accumulators& acc) {
  using enum DataType;
  if constexpr (kInput == Input::halves) {
    either<bf16, f16>(gemm.typeB == bf16, [&]<class B>(B) {
      constexpr bool kWidens = kShape.weightBits != 0 && !kShape.general;
      constexpr DataType kIntegers = !kWidens ? B::value : kShape.weightBits == 4 ? i4 : i8;
      constexpr DataType kFloats = !kWidens ? B::value : kShape.weightBits == 4 ? e2m1 : e4m3;
      constexpr Order kOtherOfB = kShape.anyLayout ? Order::acrossK : Order::alongK;
      constexpr Order kOtherOfA = kShape.weightBits == 4 ? Order::shuffled : kOtherOfB;
      either<kIntegers, kFloats>(gemm.typeA == kIntegers, [&]<class A>(A) {
        either<Order::alongK, kOtherOfA>(gemm.transposeA && !gemm.shuffledA, [&]<class OrderOfA>(OrderOfA) {
          either<Order::alongK, kOtherOfB>(!gemm.transposeB, [&]<class OrderOfB>(OrderOfB) {
            MainLoop<A::value, B::value, OrderOfA::value, OrderOfB::value>::run(gemm, span, memory, acc);
          });
        });
      });
    });
  } else if constexpr (kInput == Input::fp8) {
    either<e4m3, e5m2>(gemm.typeA == e4m3, [&]<class A>(A) {
      either<e4m3, e5m2>(gemm.typeB == e4m3,
                         [&]<class B>(B) { MainLoop<A::value, B::value>::run(gemm, span, memory, acc); });
    });
  } else {
    constexpr DataType kType = kInput == Input::i8 ? i8 : kInput == Input::f64 ? f64 : f32;
    MainLoop<kType, kType>::run(gemm, span, memory, acc);
  }
}

struct Block {
  using Layout = multistage::Layout;
  // The writers ask only what D can be. Inputs of one byte allow f16, bf16 and FP8.
  static constexpr DataType kInput = kShape.bitsOfB() <= 16   ? DataType::e4m3
                                     : kShape.bitsOfB() == 32 ? DataType::f32
                                                              : DataType::f64;
  static constexpr Features kFastFeatures = kShape.fastFeatures();
  static constexpr bool kStreamK = kShape.streamK;
  static constexpr bool kGrouped = kShape.grouped;
  std::byte* memory;

  GEMMLT_DEVICE void multiply(const GemmArguments& gemm, const Work& work, Accumulators& acc) const {
    const int64_t firstK = int64_t{work.firstStep} * kDepth;
    const int64_t lastK = firstK + int64_t{work.steps - 1} * kDepth;
    const Span span{gemm.schedule.order.locate(work.tile), firstK, static_cast<int32_t>(work.steps),
                    static_cast<int32_t>(lesser<int64_t>(gemm.k - lastK, kDepth))};
    GEMMLT_UNROLL
    for (auto& chunk : acc) chunk = {};
    __syncthreads();          // Until here, shared memory belongs to the writers of the tile before.
    if (gemm.k == 0) return;  // Then A and B may be null.
    runMainLoop<kShape.input>(gemm, span, {static_cast<uint32_t>(__cvta_generic_to_shared(memory))}, acc);
    waitForCopies<0>();  // Some loaders write zeros past the end.
    __syncthreads();
  }

  GEMMLT_DEVICE static Layout::Wave currentWave() {
    const uint32_t thread = currentThread();
    return {{uniform(thread / 32), thread % 32}};
  }

  GEMMLT_DEVICE std::byte* staging(uint32_t warp) const;
};

using Loop = grid::TileLoop<Block, std::conditional_t<kShape.floatEpilogue, AccLayout<float>, Layout>,
                            kShape.gating, kShape.grouped && !kShape.blockScales>;
static_assert(Loop::kStagingBytes <= kWarpStagingBytes);

GEMMLT_DEVICE std::byte* Block::staging(uint32_t warp) const { return memory + warp * Loop::kStagingBytes; }

inline constexpr int kOccupancy = kShape.occupancy;

extern "C" __global__ __launch_bounds__(kThreads, kOccupancy) void GEMMLT_KERNEL_NAME(
    const __grid_constant__ GemmArguments gemm) {
  extern __shared__ __align__(128) std::byte memory[];
  Loop::run(gemm, blockIdx.x, {memory});
}

}  // namespace gemmlt::nvidia::multistage
