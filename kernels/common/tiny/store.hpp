// Turns a tile's accumulators, which lie in shared memory, into D. Both ways give the same bits.
#pragma once

#include "kernels/common/full_epilogue.hpp"
#include "kernels/common/tiny/multiply.hpp"

namespace gemmlt::tiny {

// The tile's part of D is one run, which goes out in aligned vectors but for its ends.
template <class Output, bool kReadsC>
GEMMLT_DEVICE void storeRun(const Arguments& arguments, Tile tile, const Acc* acc) {
  const GemmArguments& gemm = arguments.gemm;
  const uint32_t size = arguments.a.staging.lines * arguments.b.staging.lines;
  const uint64_t start = uint64_t{tile.first} * size;
  const Output* c = kReadsC ? reinterpret_cast<const Output*>(gemm.c.data) + start : nullptr;
  Output* d = reinterpret_cast<Output*>(gemm.d.data) + start;
  const auto finish = [alpha = gemm.alpha.as<Acc>(), beta = gemm.beta.as<Acc>()](Acc product, Output old) {
    return static_cast<Output>(kReadsC ? combine(alpha, product, beta, static_cast<Acc>(old), noBias<Acc>())
                                       : combine(alpha, product, noBias<Acc>()));
  };

  const uint32_t elements = tile.products * size;
  const uint32_t head = lesser(-skewOfAcc(arguments, tile) % kBlockSide, elements);
  const uint32_t vectors = (elements - head) / kBlockSide;
  const auto* vectorsOfAcc = reinterpret_cast<const Vector4<Acc>*>(acc + head);
  auto* vectorsOfD = reinterpret_cast<Vector4<Output>*>(d + head);
  constexpr uint32_t kInFlight = kReadsC ? 4 : 1;
  GEMMLT_ROLLED
  for (uint32_t first = threadIndex(); first < vectors; first += kInFlight * kThreads) {
    Vector4<Output> values[kInFlight] = {};
    if constexpr (kReadsC) {
      GEMMLT_UNROLL
      for (uint32_t i = 0; i < kInFlight; ++i) {
        const uint32_t vector = first + i * kThreads;
        if (vector < vectors) values[i] = reinterpret_cast<const Vector4<Output>*>(c + head)[vector];
      }
    }
    GEMMLT_UNROLL
    for (uint32_t i = 0; i < kInFlight; ++i) {
      const uint32_t vector = first + i * kThreads;
      if (vector >= vectors) break;
      const Vector4<Acc> products = vectorsOfAcc[vector];
      GEMMLT_UNROLL
      for (uint32_t j = 0; j < kBlockSide; ++j) values[i].at[j] = finish(products.at[j], values[i].at[j]);
      vectorsOfD[vector] = values[i];
    }
  }
  const uint32_t element = threadIndex() < head ? threadIndex() : threadIndex() + vectors * kBlockSide;
  if (element < elements) d[element] = finish(acc[element], kReadsC ? c[element] : Output{});
}

template <class Output>
GEMMLT_DEVICE void storeRunAs(const Arguments& arguments, Tile tile, const Acc* acc) {
  if (arguments.gemm.c.data != nullptr) return storeRun<Output, true>(arguments, tile, acc);
  storeRun<Output, false>(arguments, tile, acc);
}

// Any epilogue and any D, four rows at a time. Returns Epilogue::amaxBits.
GEMMLT_DEVICE uint32_t storeStripes(const Arguments& launch, Tile tile, const Acc* acc) {
  const uint32_t stripes = tile.products * launch.columns.value * launch.rowBlocks.value;
  uint32_t amax = 0;
  GEMMLT_ROLLED
  for (uint32_t index = threadIndex(); index < stripes; index += kThreads) {
    const Arguments& arguments = readAnew(launch);
    const uint32_t m = arguments.a.staging.lines;
    const uint32_t column = arguments.rowBlocks.divide(index);  // Of the tile.
    const uint32_t product = arguments.columns.divide(column);
    const uint32_t row = (index - column * arguments.rowBlocks.value) * kBlockSide;
    const Stripe stripe{row, column - product * arguments.columns.value, 1, 0,
                        static_cast<int>(lesser(m - row, kBlockSide))};
    Acc values[kBlockSide];
    GEMMLT_UNROLL
    for (uint32_t i = 0; i < kBlockSide; ++i) values[i] = acc[column * m + lesser(row + i, m - 1)];
    Epilogue<Acc> epilogue(arguments.gemm, tile.first + product);
    epilogue.apply(stripe, values);
    epilogue.store(stripe, values);
    amax = greater(amax, epilogue.amaxBits());
  }
  return amax;
}

// Returns the thread's share of amax.
GEMMLT_DEVICE uint32_t store(const Arguments& arguments, Tile tile, const std::byte* shared) {
  const Acc* acc =
      reinterpret_cast<const Acc*>(shared + arguments.firstByteOfAcc) + skewOfAcc(arguments, tile);
  if (!arguments.storesRun) return storeStripes(arguments, tile, acc);
  withType<Acc, kElementBytes == 2>(arguments.gemm.outputType,
                                    [&](auto zero) { storeRunAs<decltype(zero)>(arguments, tile, acc); });
  return 0;
}

// One atomic for the workgroup, as all of them go to one address.
GEMMLT_DEVICE void storeAmax(uint32_t& amax, uint32_t share, std::byte* shared) {
  auto* shares = reinterpret_cast<uint32_t*>(shared);
  barrier();
  shares[threadIndex()] = share;
  barrier();
  if (threadIndex() != 0) return;
  GEMMLT_ROLLED
  for (uint32_t thread = 1; thread < kThreads; ++thread) share = greater(share, shares[thread]);
  raiseAtomically(amax, share);
}

}  // namespace gemmlt::tiny
