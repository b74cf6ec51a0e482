// What the fused 3D transform is held against: three batched matmuls, and a copy of the same bytes.
#include "clients/workloads/lt_peer.hpp"
#include "clients/workloads/operations.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

class ThreeMatmuls final : public LtPeer {
 public:
  using LtPeer::LtPeer;

  std::string title() const override { return "three batched calls of " + LtPeer::title(); }

  // Each call sums over the first index and makes the new one the last. The second writes to the workspace.
  std::vector<Contender> contenders(Workload& workload, int count) const override {
    const Problem& p = workload.request().matmul.problem;
    if (p.a != p.d) fail(kUnsupported, "the three calls need one stride for input and output");
    MatmulCase pass{packedProblem(p.types, {Transpose::no, Transpose::yes}, p.k, p.k * p.k, p.k, p.batch)};
    pass.problem.a.batch = 0;
    pass.problem.b.batch = pass.problem.c.batch = pass.problem.d.batch = p.d.batch;
    const size_t between = roundUp(pass.d().bytes(), 1024);

    return contendersFor(workload, pass, count, between, [&workload, between](size_t copy, const Call& call) {
      const MatmulMemory given = workload.memory(copy);
      const std::array path{given.a, given.d, given.workspace.data(), given.d};
      for (size_t step = 1; step < path.size(); ++step)
        call({{given.b, path.at(step - 1), path.at(step), path.at(step)}, given.workspace.subspan(between)});
    });
  }
};

}  // namespace

std::unique_ptr<Peer> openCublasltTransform(Rig& rig) {
  return std::make_unique<ThreeMatmuls>("cublaslt", rig);
}
std::unique_ptr<Peer> openHipblasltTransform(Rig& rig) {
  return std::make_unique<ThreeMatmuls>("hipblaslt", rig);
}

// The runtime's copy is a fifth slower at some sizes and distances. Pieces that trade places change both.
std::vector<Contender> plainCopies(Workload& workload) {
  const auto inPieces = [&workload](size_t pieces) -> Contender {
    return {.name = "plain copy", .launch = [&workload, pieces](size_t copy) {
              const MatmulMemory memory = workload.memory(copy);
              const auto bytes = static_cast<size_t>(workload.request().bytes / 2);
              const size_t step = roundUp(ceilDiv(bytes, pieces), 1024);
              for (size_t done = 0; done < bytes; done += step) {
                const size_t size = std::min(step, bytes - done);
                workload.rig().queue.copy(memory.d + done, memory.a + (bytes - done - size), size);
              }
            }};
  };
  return {inPieces(1), inPieces(2), inPieces(3)};
}

}  // namespace gemmlt::clients
