#include "clients/bench/function.hpp"

#include "clients/bench/lt_peer.hpp"
#include "clients/bench/matmul_workload.hpp"

namespace gemmlt::clients {
namespace {

constexpr const Function* kFunctions[] = {
    &kMatmulFunction,
};

constexpr PeerKind kPeerKinds[] = {
    {"cublaslt", Operation::matmul, openCublaslt},
    {"hipblaslt", Operation::matmul, openHipblaslt},
};

}  // namespace

std::span<const Function* const> functions() { return kFunctions; }

std::span<const PeerKind> peerKinds() { return kPeerKinds; }

Peers openPeers(std::string_view name, Rig& rig, std::span<const Request> requests) {
  Peers peers;
  for (const PeerKind& kind : kPeerKinds) {
    const bool needed = std::ranges::any_of(
        requests, [&](const Request& request) { return request.operation() == kind.operation; });
    if (needed && kind.name == name) peers[kind.operation] = kind.open(rig);
  }
  return peers;
}

}  // namespace gemmlt::clients
