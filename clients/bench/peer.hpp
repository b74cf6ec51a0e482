// cuBLASLt or hipBLASLt, loaded at run time to be compared with.
#pragma once

#include "clients/bench/workload.hpp"

namespace gemmlt::clients {

struct PeerTable;

class Peer {
 public:
  // `name` is "cublaslt" or "hipblaslt". Fails if it is not installed, or is not for the rig's device.
  Peer(std::string_view name, const Rig& rig);

  // Its calls, which need no device until a handle is made.
  static LtApi load(std::string_view name);

  const std::string& title() const { return title_; }  // With its version.
  const LtApi& api() const { return api_; }
  const Handle& handle() const { return handle_; }

  // Its first `count` heuristic choices, in its order, less any that it then refuses to run.
  std::vector<Contender> contenders(Workload& workload, int count) const;

 private:
  const PeerTable& table_;
  LtApi api_;
  Handle handle_;
  std::string title_;
};

}  // namespace gemmlt::clients
