// cuBLASLt or hipBLASLt, loaded at run time to be compared with.
#pragma once

#include "clients/workloads/function.hpp"

namespace gemmlt::clients {

struct PeerTable;

// A library with gemmlt's calls, just loaded, and a handle of it.
struct LtLibrary {
  LtApi api;
  Handle handle;

  static LtLibrary ofPeer(std::string_view name);
  static LtLibrary ofGemmlt(const std::string& file);
};

class LtPeer : public Peer {
 public:
  // `name` is "cublaslt" or "hipblaslt". Fails if it is not installed, or is not for the rig's device.
  LtPeer(std::string_view name, const Rig& rig);

  const LtApi& api() const { return api_; }
  const Handle& handle() const { return handle_; }

  std::string title() const override { return title_; }
  // Less any that it then refuses to run.
  std::vector<Contender> contenders(Workload& workload, int count) const override;

 protected:
  using Call = std::function<void(const MatmulMemory&)>;
  using Launch = std::function<void(size_t copy, const Call& call)>;

  // One for each choice for `matmul`, which `launch` calls. The workspace gets `ownBytes` beyond the
  // choice's.
  std::vector<Contender> contendersFor(Workload& workload, const MatmulCase& matmul, int count,
                                       size_t ownBytes, const Launch& launch) const;

 private:
  const PeerTable& table_;
  LtApi api_;
  Handle handle_;
  std::string title_;
};

// For a gate, its matmul is followed by an elementwise kernel.
std::unique_ptr<Peer> openCublaslt(Rig& rig);
inline std::unique_ptr<Peer> openHipblaslt(Rig& rig) { return std::make_unique<LtPeer>("hipblaslt", rig); }

}  // namespace gemmlt::clients
