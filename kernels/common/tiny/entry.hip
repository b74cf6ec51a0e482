// A GEMM for large batches of tiny matrices, which memory bounds. A workgroup takes many whole products at a
// time, and passes A, B and D through shared memory so that global memory sees long runs.
#include "kernels/common/tiny/store.hpp"

namespace gemmlt::tiny {

GEMMLT_DEVICE Tile tileFrom(const Arguments& arguments, uint64_t first) {
  if (first >= arguments.products) return {};
  const auto start = static_cast<uint32_t>(first);
  return {start, lesser(arguments.tileProducts, arguments.products - start)};
}

GEMMLT_DEVICE void startLoading(const Arguments& arguments, Tile tile, std::byte* shared) {
  StagedOperand(arguments.a, arguments.gemm.a, tile, shared).startLoading(arguments.gemm.pointerArrays);
  StagedOperand(arguments.b, arguments.gemm.b, tile, shared).startLoading(arguments.gemm.pointerArrays);
}

GEMMLT_DEVICE void run(const Arguments& arguments) {
  GEMMLT_WORKGROUP_MEMORY Chunk chunks[kStagingBytes / kChunkBytes];
  auto* shared = reinterpret_cast<std::byte*>(chunks);
  const uint64_t stride = uint64_t{arguments.gemm.schedule.workers.value} * arguments.tileProducts;

  uint32_t amax = 0;
  Tile next = tileFrom(arguments, uint64_t{workgroupIndex()} * arguments.tileProducts);
  Tile multiplied{};
  // One tile is stored while the next one's loads are in flight.
  for (;;) {
    if (next.products != 0) startLoading(readAnew(arguments), next, shared);
    if (multiplied.products != 0) amax = greater(amax, store(readAnew(arguments), multiplied, shared));
    if (next.products == 0) break;
    finishCopies();
    multiply(readAnew(arguments), next, shared);
    barrier();
    multiplied = next;
    next = tileFrom(arguments, next.first + stride);
  }
  if (uint32_t* total = readAnew(arguments).gemm.extras.amax) storeAmax(*total, amax, shared);
}

GEMMLT_ENTRY(Arguments, kThreads, GEMMLT_OCCUPANCY)

}  // namespace gemmlt::tiny
