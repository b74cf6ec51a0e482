#include "clients/workloads/lt_peer.hpp"

#include <cstring>

#include "clients/workloads/console.hpp"
#include "library/support/error.hpp"
#include "library/support/shared_library.hpp"

namespace gemmlt::clients {

struct PeerTable {
  std::string_view title;
  std::string_view prefix;
  const char* newerFile;
  const char* olderFile;
  gemmltBackend_t backend;
  LtNumbers numbers;
  size_t algoBytes;  // A heuristic result is an algo, followed by what follows it in ours.

  SharedLibrary::Symbol operator[](std::string_view name) const {
    return openPeerLibrary({newerFile, olderFile})[fmt::format("{}{}", prefix, name).c_str()];
  }
};

namespace {

const PeerTable kHipblaslt{
    "hipBLASLt",        "hipblasLt",           "libhipblaslt.so.1",       "libhipblaslt.so.0",
    GEMMLT_BACKEND_HIP, LtNumbers::kHipblaslt, sizeof(gemmltMatmulAlgo_t)};
const PeerTable kCublaslt{
    "cuBLASLt",           "cublasLt", "libcublasLt.so.13", "libcublasLt.so.12", GEMMLT_BACKEND_CUDA,
    LtNumbers::kCublaslt, 64};

const PeerTable& tableOf(std::string_view name) { return name == "cublaslt" ? kCublaslt : kHipblaslt; }

// Whatever a peer refuses leaves nothing to compare, and is no fault of ours.
void checkPeer(gemmltStatus_t status) {
  if (status == GEMMLT_STATUS_SUCCESS) return;
  fail(kUnsupported, "the other library returned status {}", static_cast<int>(status));
}

LtApi apiOf(const PeerTable& table) {
  return {.numbers = table.numbers,
          .check = checkPeer,
          .createLayout = table["MatrixLayoutCreate"],
          .setLayout = table["MatrixLayoutSetAttribute"],
          .destroyLayout = table["MatrixLayoutDestroy"],
          .createDesc = table["MatmulDescCreate"],
          .setDesc = table["MatmulDescSetAttribute"],
          .destroyDesc = table["MatmulDescDestroy"],
          .createPreference = table["MatmulPreferenceCreate"],
          .setPreference = table["MatmulPreferenceSetAttribute"],
          .destroyPreference = table["MatmulPreferenceDestroy"],
          .heuristic = table["MatmulAlgoGetHeuristic"],
          .matmul = table["Matmul"]};
}

Handle handleOf(const PeerTable& table) {
  const decltype(&gemmltCreate) create = table["Create"];
  const decltype(&gemmltDestroy) destroy = table["Destroy"];
  gemmltHandle_t handle = nullptr;
  checkPeer(create(&handle));
  return {handle, destroy};
}

}  // namespace

LtLibrary LtLibrary::ofPeer(std::string_view name) { return {apiOf(tableOf(name)), handleOf(tableOf(name))}; }

LtLibrary LtLibrary::ofGemmlt(const std::string& file) {
  // gemmlt runs on any back end, so none is demanded here.
  const PeerTable table{
      "gemmlt", "gemmlt", file.c_str(), file.c_str(), GEMMLT_BACKEND_HOST, {}, sizeof(gemmltMatmulAlgo_t)};
  return {apiOf(table), handleOf(table)};
}

LtPeer::LtPeer(std::string_view name, const Rig& rig) : table_(tableOf(name)) {
  requireBackend(rig, table_.backend, table_.title);
  api_ = apiOf(table_);
  handle_ = handleOf(table_);
  int version = 0;
  if (table_.backend == GEMMLT_BACKEND_CUDA) {
    size_t (*getVersion)() = table_["GetVersion"];
    version = static_cast<int>(getVersion());
  } else {
    const decltype(&gemmltGetVersion) getVersion = table_["GetVersion"];
    checkPeer(getVersion(handle_.get(), &version));
  }
  title_ = fmt::format("{} {}", table_.title, version);
}

std::vector<Contender> LtPeer::contenders(Workload& workload, int count) const {
  const Request& request = workload.request();
  const Problem& problem = request.matmul.problem;
  if (table_.backend == GEMMLT_BACKEND_CUDA &&
      (problem.scaling() == Scaling::mx || (problem.aux && problem.activation == Activation::relu))) {
    fail(kUnsupported, "cuBLASLt has other layouts for MX scales and for ReLU's aux matrix");
  }
  return contendersFor(workload, request.matmul, count, 0,
                       [&workload](size_t copy, const Call& call) { call(workload.memory(copy)); });
}

std::vector<Contender> LtPeer::contendersFor(Workload& workload, const MatmulCase& matmul, int count,
                                             size_t ownBytes, const Launch& launch) const {
  const Request& request = workload.request();
  const auto descriptors =
      std::make_shared<const Descriptors>(matmul, workload.memory(0), request.workspaceLimit, api_);
  constexpr size_t kTail = sizeof(gemmltMatmulHeuristicResult_t) - sizeof(gemmltMatmulAlgo_t);
  const size_t resultBytes = table_.algoBytes + kTail;
  const auto results = std::make_shared<std::vector<std::byte>>(count * resultBytes);
  const int found = descriptors->askHeuristic(
      handle_, count, reinterpret_cast<gemmltMatmulHeuristicResult_t*>(results->data()));
  const Queue& queue = workload.rig().queue;
  std::vector<Contender> contenders;
  for (int rank = 0; rank < found; ++rank) {
    const std::byte* algo = &(*results)[rank * resultBytes];
    size_t workspaceBytes = 0;
    std::memcpy(&workspaceBytes, algo + table_.algoBytes, sizeof workspaceBytes);
    workload.reserveWorkspace(ownBytes + workspaceBytes);
    const Call call = [this, descriptors, results, algo, &queue](const MatmulMemory& memory) {
      checkPeer(descriptors->matmul(handle_, memory, reinterpret_cast<const gemmltMatmulAlgo_t*>(algo),
                                    queue.stream()));
    };
    Contender contender{.name = fmt::format("{} choice {}", table_.title, rank + 1),
                        .launch = [launch, call](size_t copy) { launch(copy, call); },
                        .accuracy = Accuracy::narrowSums};
    try {
      contender.launch(workload.rotate());
      contenders.push_back(std::move(contender));
    } catch (const Error& error) {
      noteOnce(fmt::format("{}: {} is left out: {}", request.label, contender.name, error.what()));
    }
  }
  if (contenders.empty()) fail(kUnsupported, "{} has no solution", table_.title);
  return contenders;
}

}  // namespace gemmlt::clients
