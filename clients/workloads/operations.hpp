// --function conv and --function transform3d, and the peers of all operations but the plain matmul.
#pragma once

#include "clients/workloads/function.hpp"

namespace gemmlt::clients {

extern const Function kConvolutionFunction;
extern const Function kTransformFunction;

std::unique_ptr<Peer> openGroupedCublas(Rig& rig);
std::unique_ptr<Peer> openCudnn(Rig& rig);
// The 3D transform as three batched matmuls.
std::unique_ptr<Peer> openCublasltTransform(Rig& rig);
std::unique_ptr<Peer> openHipblasltTransform(Rig& rig);

// Ways to copy a transform's input to its output, which moves the same bytes. They have no result to check.
std::vector<Contender> plainCopies(Workload& workload);

}  // namespace gemmlt::clients
