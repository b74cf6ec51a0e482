// What --function and --compare choose among.
#pragma once

#include <set>

#include "clients/workloads/field_reader.hpp"
#include "clients/workloads/record.hpp"
#include "clients/workloads/timing.hpp"
#include "library/support/error.hpp"
#include "library/support/shared_library.hpp"

namespace gemmlt::clients {

struct Function {
  std::string_view name;
  std::string_view suite;           // What --compare runs when it is given no problem.
  std::span<const Option> options;  // Beyond the common ones.
  // Sets the request's matmul, label, flops and bytes.
  void (*read)(FieldReader& fields, Request& request);
  // Adds the columns that tell the problem.
  void (*describe)(const Request& request, Record& record);
};

// The first is the default.
std::span<const Function* const> functions();

// Another way to do one operation, usually a library that is loaded at run time.
class Peer {
 public:
  virtual ~Peer() = default;

  virtual std::string title() const = 0;  // With its version.
  // Its first `count` choices, in its order, on a workload of its operation. NOT_SUPPORTED if it has none.
  virtual std::vector<Contender> contenders(Workload& workload, int count) const = 0;
};

// For a peer's constructor. Each fails with a sentence.
void requireBackend(const Rig& rig, gemmltBackend_t backend, std::string_view title);
SharedLibrary openPeerLibrary(std::initializer_list<const char*> files);

// For a function that returns 0 if all is well. Its parameters must have the types of the arguments.
template <class... Arguments>
void callPeer(const SharedLibrary& library, const char* name, Arguments... arguments) {
  int (*function)(Arguments...) = library[name];
  if (const int status = function(arguments...); status != 0)
    fail(kUnsupported, "{} returned status {}", name, status);
}

std::set<std::string> peerNames();

// Those of one name that the requests need.
using Peers = std::map<Operation, std::unique_ptr<Peer>>;
Peers openPeers(std::string_view name, Rig& rig, std::span<const Request> requests);
// Its first eight choices. NOT_SUPPORTED if there is no peer for the workload.
std::vector<Contender> peerContenders(const Peers& peers, Workload& workload);

}  // namespace gemmlt::clients
