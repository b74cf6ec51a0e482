// Instruction layer: barriers, clusters, TMA and shared memory.
#pragma once

#include "kernels/common/arguments.hpp"
#include "kernels/nvidia/ptx/hardware.hpp"

namespace gemmlt::nvidia {

// An address in shared memory: this workgroup's, or after inWorkgroup another's in the cluster.
struct Shared {
  uint32_t address;

  GEMMLT_DEVICE Shared operator+(uint32_t bytes) const { return {address + bytes}; }

  GEMMLT_DEVICE Shared inWorkgroup(uint32_t rank) const {
    Shared remote;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote.address) : "r"(address), "r"(rank));
    return remote;
  }
};

// Where the 16-byte `chunk` of a row lies under the 128-byte swizzle.
GEMMLT_DEVICE uint32_t swizzled(uint32_t row, uint32_t chunk) {
  return row * kRowBytes + (chunk ^ (row % 8)) * 16;
}

GEMMLT_DEVICE void storeShared(Shared to, uint32_t value) {
  asm volatile("st.shared.b32 [%0], %1;" ::"r"(to.address), "r"(value) : "memory");
}

GEMMLT_DEVICE uint32_t loadShared(Shared from) {
  uint32_t value;
  asm volatile("ld.shared.b32 %0, [%1];" : "=r"(value) : "r"(from.address) : "memory");
  return value;
}

// Four values of 32 bits.
template <class Vector>
GEMMLT_DEVICE void storeVector(Shared to, const Vector& vector) {
  const auto words = bitCast<uint4>(vector);
  asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to.address), "r"(words.x), "r"(words.y),
               "r"(words.z), "r"(words.w)
               : "memory");
}

template <class Vector>
GEMMLT_DEVICE Vector loadVector(Shared from) {
  uint4 words;
  asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "r"(from.address)
               : "memory");
  return bitCast<Vector>(words);
}

// Lanes 8 i to 8 i + 7 give the addresses of eight chunks. Lane l gets word l % 4 of chunk l / 4 of those in
// words[i].
GEMMLT_DEVICE void loadMatrices(Shared chunk, uint32_t (&words)[4]) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(chunk.address)
               : "memory");
}

// The reverse, with each of the four matrices transposed.
GEMMLT_DEVICE void storeTransposed(Shared chunk, const uint32_t (&words)[4]) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(chunk.address),
               "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
               : "memory");
}

GEMMLT_DEVICE float2 loadPair(Shared from) {
  float2 pair;
  asm volatile("ld.shared.v2.f32 {%0, %1}, [%2];"
               : "=f"(pair.x), "=f"(pair.y)
               : "r"(from.address)
               : "memory");
  return pair;
}

// One or two bytes, in the low end of a word.
template <int kBytes>
GEMMLT_DEVICE uint32_t loadNarrow(Shared from) {
  uint32_t value;
  if constexpr (kBytes == 1)
    asm volatile("ld.shared.u8 %0, [%1];" : "=r"(value) : "r"(from.address) : "memory");
  if constexpr (kBytes == 2)
    asm volatile("ld.shared.u16 %0, [%1];" : "=r"(value) : "r"(from.address) : "memory");
  return value;
}

GEMMLT_DEVICE void prefetchToL1(const void* address) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}
GEMMLT_DEVICE void prefetchToL2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// A copy holds its address register for some 200 cycles, so loops of them are unrolled. The compiler would
// then keep every offset in two registers, and add it with two instructions.
GEMMLT_DEVICE const std::byte* lineAt(const void* first, uint32_t line, uint32_t pitch) {
  const std::byte* address;
  asm("mad.wide.u32 %0, %1, %2, %3;" : "=l"(address) : "r"(line), "r"(pitch), "l"(first));
  return address;
}

// Starts a copy from global memory, if `wanted`. It reads only the word's first `bytes`, and zeros stand for
// the rest.
template <int kBytes = 4>
GEMMLT_DEVICE void startWordCopy(Shared to, const void* from, bool wanted, uint32_t bytes = kBytes) {
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.ca.shared.global.L2::128B [%0], [%1], %4, %3; }" ::
          "r"(to.address),
      "l"(from), "r"(wanted ? 1 : 0), "r"(bytes), "n"(kBytes)
      : "memory");
}

// The same for 16 bytes. If they are not `present`, zeros arrive instead.
GEMMLT_DEVICE void startChunkCopy(Shared to, const void* from, bool present) {
  asm volatile(
      "{ .reg .pred p; setp.eq.u32 p, %2, 0; cp.async.cg.shared.global.L2::128B [%0], [%1], 16, p; }" ::"r"(
          to.address),
      "l"(from), "r"(present ? 1 : 0)
      : "memory");
}

// To global memory. Predicated by hand, or the compiler branches round each store.
template <class Value>
GEMMLT_DEVICE void storeIf(bool wanted, Value* to, const Value& value) {
  const uint32_t condition = wanted ? 1 : 0;
  if constexpr (sizeof(Value) == 2) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.b16 [%1], %2; }"
                 :
                 : "r"(condition), "l"(to), "h"(bitCast<uint16_t>(value))
                 : "memory");
  } else if constexpr (sizeof(Value) == 4) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.b32 [%1], %2; }"
                 :
                 : "r"(condition), "l"(to), "r"(bitCast<uint32_t>(value))
                 : "memory");
  } else {
    const auto words = bitCast<uint4>(value);
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.v4.b32 [%1], {%2, %3, %4, %5}; }"
                 :
                 : "r"(condition), "l"(to), "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)
                 : "memory");
  }
}

// These two read a counter in global memory, if `wanted`. The second also adds one to it.
GEMMLT_DEVICE uint32_t acquireIf(bool wanted, const uint32_t* counter) {
  uint32_t value = 0;
  if (wanted) asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(counter) : "memory");
  return value;
}
GEMMLT_DEVICE uint32_t countIf(bool wanted, uint32_t* counter) {
  uint32_t old = 0;
  if (wanted)
    asm volatile("atom.acq_rel.gpu.global.add.u32 %0, [%1], 1;" : "=r"(old) : "l"(counter) : "memory");
  return old;
}

// Tells the compiler that the warp agrees.
GEMMLT_DEVICE uint32_t uniform(uint32_t value) { return __shfl_sync(~0U, value, 0); }

// Ordinary stores to shared memory need this before wgmma or TMA reads them.
GEMMLT_DEVICE void fenceForAsyncReaders() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// True for one lane of a converged warp. Unlike a test of the lane, it tells the compiler so.
GEMMLT_DEVICE bool electLane() {
  uint32_t elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}

struct Barrier {
  Shared at;

  GEMMLT_DEVICE void init(uint32_t arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(at.address), "r"(arrivals));
  }
  GEMMLT_DEVICE void arrive() const {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(at.address) : "memory");
  }
  // Predicated by hand, as a branch can make ptxas take the loop around it for divergent.
  GEMMLT_DEVICE void arriveIf(bool wanted) const {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p mbarrier.arrive.shared::cta.b64 _, [%0]; }" ::"r"(
                     at.address),
                 "r"(wanted ? 1 : 0)
                 : "memory");
  }
  // The phase also waits for that many more bytes.
  GEMMLT_DEVICE void expect(uint32_t bytes) const {
    asm volatile("mbarrier.expect_tx.shared::cta.b64 [%0], %1;" ::"r"(at.address), "r"(bytes) : "memory");
  }
  GEMMLT_DEVICE void arriveExpecting(uint32_t bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(at.address), "r"(bytes)
                 : "memory");
  }
  // The whole warp arrives as one, and the phase also waits for the copies that its lanes have started.
  GEMMLT_DEVICE void arriveAfterCopies() const {
    asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(at.address) : "memory");
    __syncwarp();
    arriveIf(electLane());
  }
  // Says only that reads are over, so it needs no release at cluster scope.
  GEMMLT_DEVICE void arriveIn(uint32_t rank) const {
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(at.inWorkgroup(rank).address)
                 : "memory");
  }
  // Returns once the phase with this parity is over. At first, parity 1 passes at once.
  GEMMLT_DEVICE void wait(uint32_t parity) const {
    asm volatile(
        "{ .reg .pred over;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 over, [%0], %1;\n"
        "@!over bra.uni again; }"
        :
        : "r"(at.address), "r"(parity)
        : "memory");
  }
};

// To another workgroup of the cluster. The word counts towards the bytes of the barrier there.
GEMMLT_DEVICE void sendWord(uint32_t rank, Shared to, uint32_t word, Barrier arrived) {
  asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(
                   to.inWorkgroup(rank).address),
               "r"(word), "r"(arrived.at.inWorkgroup(rank).address)
               : "memory");
}

// Named barrier 0 is __syncthreads.
GEMMLT_DEVICE void syncWarpgroup(uint32_t warpgroup) {
  asm volatile("bar.sync %0, %1;" ::"r"(warpgroup + 1), "n"(kWarpgroupThreads) : "memory");
}

template <int kRegisters>
GEMMLT_DEVICE void shrinkRegisters() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kRegisters));
}

template <int kRegisters>
GEMMLT_DEVICE void growRegisters() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kRegisters));
}

// Dependent launch: until this returns, the stream's previous kernel may still be running.
GEMMLT_DEVICE void waitForPreviousKernel() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
GEMMLT_DEVICE void admitNextKernel() { asm volatile("griddepcontrol.launch_dependents;"); }

struct Place {
  uint32_t m;
  uint32_t n;
  uint32_t k;
};

// Each side of a cluster is a power of two.
GEMMLT_DEVICE uint32_t partOf(uint32_t whole, uint32_t parts) {
  return whole >> (31 - __clz(static_cast<int>(parts)));
}

// A cluster's shape, and this workgroup's place in it. The launch sets them.
struct Cluster {
  Place size;
  Place place;
  uint32_t index;

  // The grid is one cluster high and deep. Volatile, as reading again is cheaper than holding a register.
  GEMMLT_DEVICE static Cluster current() {
    uint32_t width;
    Place block;
    asm volatile(
        "mov.u32 %0, %%cluster_nctaid.x; mov.u32 %1, %%ctaid.x; mov.u32 %2, %%ctaid.y; mov.u32 %3, %%ctaid.z;"
        : "=r"(width), "=r"(block.m), "=r"(block.n), "=r"(block.k));
    // The grid's own sides are the same, but lie in another line of constants.
    Place size{width, 0, 0};
    asm("mov.u32 %0, %%cluster_nctaid.y; mov.u32 %1, %%cluster_nctaid.z;" : "=r"(size.n), "=r"(size.k));
    return {size, {block.m & (width - 1), block.n, block.k}, partOf(block.m, width)};
  }

  // The workgroups on one part of K, which share loads.
  GEMMLT_DEVICE uint32_t plane() const { return size.m * size.n; }
  GEMMLT_DEVICE uint32_t rankOf(Place other) const { return other.m + size.m * (other.n + size.n * other.k); }

  GEMMLT_DEVICE static void publishBarriers() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  }
  // Every warp calls these two once. The second returns when all have called the first.
  GEMMLT_DEVICE static void arrive() { asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory"); }
  GEMMLT_DEVICE static void wait() { asm volatile("barrier.cluster.wait.aligned;" ::: "memory"); }
};

struct BoxOrigin {
  uint32_t row;
  uint32_t column;
  uint32_t batch;
};

GEMMLT_DEVICE void prefetchMap(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

// A map that a kernel wrote needs this first, as TMA may have cached an older one from that address.
GEMMLT_DEVICE void acquireMap(const TensorMap& map) {
  asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(&map) : "memory");
}

GEMMLT_DEVICE void prefetchBox(const TensorMap& map, BoxOrigin from,
                               CachePolicy policy = CachePolicy::normal) {
  asm volatile(
      "cp.async.bulk.prefetch.tensor.3d.L2.global.L2::cache_hint [%0, {%1, %2, %3}], %4;" ::"l"(&map),
      "r"(from.row), "r"(from.column), "r"(from.batch), "l"(static_cast<uint64_t>(policy)));
}

// What lies outside the tensor arrives as zeros, and counts towards the barrier's bytes.
GEMMLT_DEVICE void loadBox(const TensorMap& map, BoxOrigin from, Shared to, Barrier arrived,
                           CachePolicy policy) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint "
      "[%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to.address),
      "l"(&map), "r"(from.row), "r"(from.column), "r"(from.batch), "r"(arrived.at.address),
      "l"(static_cast<uint64_t>(policy))
      : "memory");
}

// To the same place, and the same barrier, in each workgroup of the mask.
GEMMLT_DEVICE void multicastBox(const TensorMap& map, BoxOrigin from, Shared to, Barrier arrived,
                                CachePolicy policy, uint32_t ranks) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      ".L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %7, %6;" ::"r"(to.address),
      "l"(&map), "r"(from.row), "r"(from.column), "r"(from.batch), "r"(arrived.at.address),
      "l"(static_cast<uint64_t>(policy)), "h"(static_cast<uint16_t>(ranks))
      : "memory");
}

// These two are for a map with two more dimensions inside its columns, of which a box takes all.
GEMMLT_DEVICE void prefetchNestedBox(const TensorMap& map, BoxOrigin from, CachePolicy policy) {
  asm volatile(
      "cp.async.bulk.prefetch.tensor.5d.L2.global.L2::cache_hint [%0, {%1, 0, 0, %2, %3}], %4;" ::"l"(&map),
      "r"(from.row), "r"(from.column), "r"(from.batch), "l"(static_cast<uint64_t>(policy)));
}

GEMMLT_DEVICE void loadNestedBox(const TensorMap& map, BoxOrigin from, Shared to, Barrier arrived,
                                 CachePolicy policy, uint32_t ranks) {
  if (ranks == 0) {
    asm volatile(
        "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint "
        "[%0], [%1, {%2, 0, 0, %3, %4}], [%5], %6;" ::"r"(to.address),
        "l"(&map), "r"(from.row), "r"(from.column), "r"(from.batch), "r"(arrived.at.address),
        "l"(static_cast<uint64_t>(policy))
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
        ".L2::cache_hint [%0], [%1, {%2, 0, 0, %3, %4}], [%5], %7, %6;" ::"r"(to.address),
        "l"(&map), "r"(from.row), "r"(from.column), "r"(from.batch), "r"(arrived.at.address),
        "l"(static_cast<uint64_t>(policy)), "h"(static_cast<uint16_t>(ranks))
        : "memory");
  }
}

// Of an im2col map: a box of output pixels from `window` on, each with one tap's run of channels.
GEMMLT_DEVICE void loadPixels(const TensorMap& map, const ConvolutionView::Window& window,
                              const ConvolutionView::Tap& tap, Shared to, Barrier arrived, uint32_t ranks) {
  const auto x = static_cast<uint16_t>(tap.x);
  const auto y = static_cast<uint16_t>(tap.y);
  if (ranks == 0) {
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes "
        "[%0], [%1, {%2, %3, %4, %5}], [%6], {%7, %8};" ::"r"(to.address),
        "l"(&map), "r"(tap.channel), "r"(window.x), "r"(window.y), "r"(window.image), "r"(arrived.at.address),
        "h"(x), "h"(y)
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes.multicast::"
        "cluster "
        "[%0], [%1, {%2, %3, %4, %5}], [%6], {%7, %8}, %9;" ::"r"(to.address),
        "l"(&map), "r"(tap.channel), "r"(window.x), "r"(window.y), "r"(window.image), "r"(arrived.at.address),
        "h"(x), "h"(y), "h"(static_cast<uint16_t>(ranks))
        : "memory");
  }
}

GEMMLT_DEVICE void storeBox(const TensorMap& map, Shared from, BoxOrigin to, CachePolicy policy) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint [%0, {%1, %2, %3}], [%4], %5;" ::
          "l"(&map),
      "r"(to.row), "r"(to.column), "r"(to.batch), "r"(from.address), "l"(static_cast<uint64_t>(policy))
      : "memory");
}

GEMMLT_DEVICE void commitStores() { asm volatile("cp.async.bulk.commit_group;"); }

// Returns once all but the latest kPending commits of this thread have read their source.
template <int kPending>
GEMMLT_DEVICE void waitForStores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(kPending) : "memory");
}

}  // namespace gemmlt::nvidia
