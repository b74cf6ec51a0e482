// cuBLAS's cublasGemmGroupedBatchedEx, loaded at run time to be compared with.
#pragma once

#include "clients/workloads/function.hpp"

namespace gemmlt::clients {

std::unique_ptr<Peer> openGroupedCublas(Rig& rig);

}  // namespace gemmlt::clients
