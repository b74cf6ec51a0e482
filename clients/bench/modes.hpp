// What gemmlt-bench can do with its requests.
#pragma once

#include "clients/bench/plot.hpp"
#include "clients/workloads/console.hpp"
#include "clients/workloads/lt_peer.hpp"
#include "clients/workloads/selection.hpp"
#include "clients/workloads/timing.hpp"

namespace gemmlt::clients {

// Times as hipblaslt-bench does, and prints its CSV.
ExitCode benchmark(Rig& rig, std::span<const Request> requests, Results& results);

// Against the peer's first choice, and its best of eight.
ExitCode compareWithPeer(Rig& rig, const Peers& peers, std::span<const Request> requests,
                         const Method& method, Results& results);

// TENSILE_SOLUTION_SELECTION_METHOD unset, against 0 and 2.
ExitCode compareMethods(Rig& rig, std::span<const Request> requests, const Method& method, Results& results);

// Prints the ranked candidates, and why the other solutions are not among them.
ExitCode explain(const Selector& selector, std::span<const Request> requests);
// Prints the time that the cost model gives each problem's plan. For both, the device need not be present.
ExitCode predict(const Selector& selector, std::span<const Request> requests, Results& results);

// The host's time in heuristic and matmul calls. The peer may be null.
ExitCode measureHostCosts(Rig& rig, const LtPeer* peer, std::span<const Request> requests);

// Each library is "gemmlt" or a peer's name. The first starts this program anew, to call the second.
void measureFirstResults(const Rig& rig, std::span<const std::string> libraries, std::optional<int> device);
void printFirstResult(const std::string& library, gemmltBackend_t backend, std::optional<int> device);

}  // namespace gemmlt::clients
