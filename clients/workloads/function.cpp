#include "clients/workloads/function.hpp"

#include "clients/workloads/lt_peer.hpp"
#include "clients/workloads/matmul_request.hpp"
#include "clients/workloads/operations.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

constexpr Function kMatmulFunction{"matmul", "speed", {}, readMatmul, describeMatmul};

constexpr const Function* kFunctions[] = {
    &kMatmulFunction,
    &kConvolutionFunction,
    &kTransformFunction,
};

struct PeerKind {
  std::string_view name;  // For --compare.
  Operation operation;
  // Fails if it is not installed, or is not for the rig's device.
  std::unique_ptr<Peer> (*open)(Rig& rig);
};

constexpr PeerKind kPeerKinds[] = {
    {"cublaslt", Operation::matmul, openCublaslt},
    {"cublaslt", Operation::grouped, openGroupedCublas},
    {"cublaslt", Operation::transform3d, openCublasltTransform},
    {"cudnn", Operation::convolution, openCudnn},
    {"hipblaslt", Operation::matmul, openHipblaslt},
    {"hipblaslt", Operation::transform3d, openHipblasltTransform},
};

}  // namespace

std::span<const Function* const> functions() { return kFunctions; }

std::set<std::string> peerNames() {
  std::set<std::string> names;
  for (const PeerKind& kind : kPeerKinds) names.emplace(kind.name);
  return names;
}

Peers openPeers(std::string_view name, Rig& rig, std::span<const Request> requests) {
  Peers peers;
  for (const PeerKind& kind : kPeerKinds) {
    const bool needed = std::ranges::any_of(
        requests, [&](const Request& request) { return request.operation() == kind.operation; });
    if (needed && kind.name == name) peers[kind.operation] = kind.open(rig);
  }
  return peers;
}

std::vector<Contender> peerContenders(const Peers& peers, Workload& workload) {
  constexpr int kChoices = 8;
  const auto found = peers.find(workload.request().operation());
  if (found == peers.end()) fail(kUnsupported, "the peer has no such operation");
  return found->second->contenders(workload, kChoices);
}

void requireBackend(const Rig& rig, gemmltBackend_t backend, std::string_view title) {
  if (rig.runtime.backend() == backend) return;
  fail(kInvalid, "{} cannot run on this device, which is '{}'", title, rig.runtime.deviceName());
}

SharedLibrary openPeerLibrary(std::initializer_list<const char*> files) {
  if (auto library = SharedLibrary::open(files)) return *library;
  fail(GEMMLT_STATUS_NOT_INITIALIZED, "{} was not found; add its folder to LD_LIBRARY_PATH",
       fmt::to_string(fmt::join(files, " or ")));
}

}  // namespace gemmlt::clients
