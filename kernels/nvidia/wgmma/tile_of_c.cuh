// Grid layer: brings a tile of C into shared memory, in buffers like those of D, and adds it to the sums.
#pragma once

#include "kernels/nvidia/wgmma/fragment_mover.cuh"
#include "kernels/nvidia/wgmma/output_boxes.cuh"

namespace gemmlt::nvidia::wgmma {

// Where it can, C follows the last step of K through the ring, block after block, and so arrives while the
// consumers still multiply. Otherwise each consumer loads its own into its staging area, a buffer at a time.
class TileOfC {
 public:
  // Under ping-pong, C would take the stages that the other consumer needs, and that one hides the slow way.
  // So there only a worker's `last` tile takes the ring.
  GEMMLT_DEVICE TileOfC(const GemmArguments& gemm, const Transfers& tma, const SharedMemory& shared,
                        bool last, bool mayBeRead)
      : gemm_(gemm),
        tma_(tma),
        shared_(shared),
        read_(mayBeRead && !kShape.gated && gemm.c.data != nullptr && tma.path == StorePath::tma),
        last_(last) {}

  GEMMLT_DEVICE bool isRead() const { return read_; }
  GEMMLT_DEVICE bool inRing() const { return kShape.loadsCInRing() && read_ && (!kShape.pingPong || last_); }

  // For every warp that fills stages. The one that loads A also loads C.
  GEMMLT_DEVICE void fill(const Assignment& tile, RingPosition& ring) const {
    if (!inRing()) [[likely]]
      return;
    const Cluster cluster = Cluster::current();
    const bool loads = uniform(threadIdx.x / 32) == 2 * turnOfLoader();
    GEMMLT_ROLLED
    for (uint32_t stage = 0; stage < stages(); ++stage, ring.advance()) {
      if (ring.stage % kLoaderTurns != turnOfLoader()) continue;
      const Barrier full = shared_.full(ring.stage);
      shared_.empty(ring.stage).wait(ring.phase ^ 1);
      GEMMLT_ROLLED
      for (uint32_t buffer = 0; loads && buffer < kPerStage; ++buffer) {
        const uint32_t index = stage * kPerStage + buffer;
        const Part part = bytesOfElement() == 2 ? partOfTile<2>(index) : partOfTile<4>(index);
        // Where a cluster splits K, each of its first workgroups finishes one team's rows.
        const uint32_t team = part.down / kConsumerRows;
        const bool needed =
            team < kTeams && part.across < tile.width && (cluster.size.k == 1 || team == cluster.place.k);
        if (needed && electLane())
          load(tile, part, bytesOfElement(), shared_.a(ring.stage) + buffer * kBufferBytes, full);
        __syncwarp();
      }
      full.arriveIf(electLane());
    }
  }

  // Into L2, for the slow way.
  GEMMLT_DEVICE void prefetch(const Assignment& tile, const Consumer& consumer) const {
    if (!read_ || inRing() || !consumer.leads()) return;
    const int bytes = bytesOfElement();
    GEMMLT_ROLLED
    for (uint32_t down = 0; down < kConsumerRows; down += boxHeight(bytes)) {
      GEMMLT_ROLLED
      for (uint32_t across = 0; across < kWidth; across += boxWidth(bytes))
        prefetchBox(tma_.c, originOf(tile, gemm_.c, consumer.team() * kConsumerRows + down, across));
    }
  }

  // It also gives the sums their alpha. Past a narrowed tile's width it reads whatever is there, as those
  // sums are not stored.
  template <class Element>
  GEMMLT_DEVICE void add(const Assignment& tile, const Consumer& consumer, RingPosition ring,
                         StagingState& staging, Values& acc) const {
    constexpr int kBuffersOfBlock = kShape.buffersOfBlock(sizeof(Element));
    constexpr int kColumns = bufferColumns(kBufferBytes, sizeof(Element));
    constexpr int kPlaces = kColumns / kFragmentColumns;
    if (!isStaged()) waitForStages(ring);
    const FragmentMover<Element> mover(consumer);
    GEMMLT_UNROLL
    for (int i = 0; i < kBlocks * kBuffersOfBlock; ++i) {
      const int block = i / kBuffersOfBlock;
      const int first = i % kBuffersOfBlock * kPlaces;
      const uint32_t index = consumer.team() * kBlocks * kBuffersOfBlock + i;
      Shared buffer =
          shared_.a((ring.stage + index / kPerStage) % kShape.stages) + index % kPerStage * kBufferBytes;
      if (isStaged()) {
        const Part part{consumer.team() * kConsumerRows + block * kInstructionRows,
                        static_cast<uint32_t>(first * kFragmentColumns)};
        buffer = loadIntoStaging(tile, part, sizeof(Element), consumer, staging);
      }
      GEMMLT_UNROLL
      for (int place = 0; place < kPlaces; ++place) {
        if (first + place >= kBlockFragments) continue;
        const ValueFragment c = mover.load(buffer, place);
        ValueFragment& sums = acc[block * kBlockFragments + first + place];
        each<4>([&](int j) {
          const Value scaled = combine(gemm_.beta.as<Value>(), c.v[j], noBias<Value>());
          sums.v[j] = combine(gemm_.alpha.as<Value>(), sums.v[j], scaled);
          pin(sums.v[j]);  // Or all of C would be read first, into registers that are not there.
        });
      }
      if (isStaged()) returnToStaging(consumer);
    }
  }

  // For every consumer of the tile, whether or not it is the one to finish it.
  GEMMLT_DEVICE void release(RingPosition& ring) const {
    if (!inRing()) [[likely]]
      return;
    waitForStages(ring);
    __syncwarp();
    const StageRelease release(shared_, Cluster::current(), Consumer::current());
    GEMMLT_ROLLED
    for (uint32_t stage = 0; stage < stages(); ++stage, ring.advance()) release(ring.stage);
  }

 private:
  static constexpr uint32_t kPerStage = kShape.buffersOfStage();

  // Where a buffer's part of the tile starts.
  struct Part {
    uint32_t down;
    uint32_t across;
  };

  GEMMLT_DEVICE bool isStaged() const { return !kShape.loadsCInRing() || (kShape.pingPong && !last_); }
  GEMMLT_DEVICE int bytesOfElement() const { return kInput == Input::tf32 ? 4 : bytesOf(gemm_.outputType); }
  GEMMLT_DEVICE uint32_t stages() const {
    return bytesOfElement() == 2 ? kShape.stagesOfC(2) : kShape.stagesOfC(4);
  }

  template <int kBytes>
  GEMMLT_DEVICE static Part partOfTile(uint32_t buffer) {
    constexpr uint32_t kOfBlock = kShape.buffersOfBlock(kBytes);
    return {buffer / kOfBlock * kInstructionRows, buffer % kOfBlock * bufferColumns(kBufferBytes, kBytes)};
  }

  GEMMLT_DEVICE void waitForStages(RingPosition ring) const {
    GEMMLT_ROLLED
    for (uint32_t stage = 0; stage < stages(); ++stage, ring.advance())
      shared_.full(ring.stage).wait(ring.phase);
  }

  // For one thread, which has yet to arrive. What a whole box brings from the next tile is not stored.
  GEMMLT_DEVICE void load(const Assignment& tile, Part part, int bytes, Shared to, Barrier arrived) const {
    arrived.expect(boxWidth(bytes) * kInstructionRows * bytes);
    const auto loadFrom = [&](uint32_t down) {
      loadBox(tma_.c, originOf(tile, gemm_.c, part.down + down, part.across), placeOfBox(to, down), arrived,
              CachePolicy::normal);
    };
    loadFrom(0);
    if (boxHeight(bytes) < kInstructionRows) loadFrom(kInstructionRows / 2);
  }

  GEMMLT_DEVICE Shared loadIntoStaging(const Assignment& tile, Part part, int bytes, const Consumer& consumer,
                                       StagingState& staging) const {
    const Shared buffer = staging.takeBuffer(shared_, consumer);
    const Barrier arrived = shared_.stagingFull(consumer.index);
    if (consumer.leads()) {
      if (part.across < kShape.narrowest || part.across < tile.width)
        load(tile, part, bytes, buffer, arrived);
      arrived.arrive();
    }
    arrived.wait(staging.round);
    staging.round ^= 1;
    return buffer;
  }

  // The staging area counts on a group of stores for each buffer, even an empty one.
  GEMMLT_DEVICE static void returnToStaging(const Consumer& consumer) {
    StagingState::publishBuffer(consumer);
    if (consumer.leads()) commitStores();
    __syncwarp();
  }

  const GemmArguments& gemm_;
  const Transfers& tma_;
  SharedMemory shared_;
  bool read_;
  bool last_;
};

}  // namespace gemmlt::nvidia::wgmma
