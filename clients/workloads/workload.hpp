// A request's operands on the device, and the solutions that compete on them.
#pragma once

#include <map>
#include <tuple>

#include "clients/common/matmul.hpp"
#include "clients/common/reference.hpp"
#include "clients/common/runtime.hpp"
#include "clients/workloads/request.hpp"

namespace gemmlt::clients {

inline constexpr std::string_view kOneByOne =
    "the workspace is too small for one launch, so each group runs on a solution of its own";

// What the library makes of a request, or its refusal. It needs no device.
Problem apiProblemOf(const Request& request);

// A device, with the memory and the data that one problem after another reuses.
class Rig {
 public:
  explicit Rig(std::optional<int> device = std::nullopt);

  // Prints the version and the device, and says so if that is simulated.
  void printBanner() const;

  Handle handle;
  Runtime runtime;
  Queue queue;

 private:
  friend class Workload;

  struct Arena {
    Buffer buffer;
    size_t bytes = 0;

    // Growing loses the contents.
    std::byte* reserve(const Runtime& runtime, size_t needed);
  };

  struct Arenas {
    Arena operands;
    Arena workspace;
  };

  Arenas first_;
  Arenas second_;
  Parts<std::vector<std::byte>> downloads_;
  std::map<std::tuple<Part, DataType, Initialization, uint64_t>, std::vector<std::byte>> pools_;
};

class Workload;

// One way of running a workload.
struct Contender {
  std::string name;
  std::function<void(size_t copy)> launch;  // On that copy of the operands.
  Accuracy accuracy = Accuracy::accumulated;
  gemmltMatmulAlgo_t algo{};  // gemmlt's only, like the next two.
  int32_t grid = 0;
  int32_t splitK = 0;
  double microseconds = 0;  // Per call, once timed. A guess beforehand spares timeInRounds its trial run.
  Workload* operands = nullptr;  // If it runs on others than those of the workload that it is timed on.
};

// For what a request leaves open.
struct DataDefaults {
  Initialization initialization;
  int64_t rotatingMib;
};

// A rig holds one at a time in each place, and all contenders are made before any is timed.
class Workload {
 public:
  enum class Place : uint8_t { first, second };

  // Gigabytes are filled by copies on the device.
  Workload(Rig& rig, const Request& request, const DataDefaults& defaults, Place place = Place::first);
  Workload(const Workload&) = delete;

  Rig& rig() const { return rig_; }
  const Request& request() const { return request_; }
  int64_t rotatingMib() const { return rotatingMib_; }

  // A grid or a split of 0 is as in gemmltMatmulAlgoAttribute_t.
  Contender contender(int32_t solutionIndex, int32_t grid, int32_t splitK);
  // What the request asks for, in the heuristic's order; `count` solutions if it does not say.
  std::vector<Contender> contenders(int count);
  // How many that call chose from.
  size_t solutionsTried() const { return solutionsTried_; }

  // Each call gives the next copy of the operands.
  size_t rotate() { return nextCopy_++ % copies_; }
  size_t copies() const { return copies_; }
  // Only the matrices and the block scales of weights rotate, since descriptors hold the addresses of the
  // rest.
  MatmulMemory memory(size_t copy) const;
  // It may move while contenders are being made, so ask for it at each launch.
  std::span<std::byte> workspace() const { return workspace_; }
  void reserveWorkspace(size_t bytes);

  // Computes what `check` compares with, once, and gives the operations that took.
  double computeReference();
  // Runs it once more, into outputs that were spoilt.
  Verdict check(const Contender& contender);

 private:
  // A part's place in every copy of the operands.
  struct Slot {
    size_t offset = 0;
    size_t bytes = 0;
    std::span<const std::byte> values;  // It starts out as their repetition. Empty for an output.
  };

  std::span<const std::byte> valuesOf(Part part);
  Slot add(Part part);
  std::byte* address(Part part, size_t copy) const;
  void repeat(std::byte* device, size_t filled, size_t total) const;
  // Puts back its values, or else fills it with NaN.
  void reset(Part part, size_t copy) const;
  // Valid until the next call for that part.
  const std::byte* download(Part part, size_t copy) const;

  // It throws the library's refusal.
  std::vector<gemmltMatmulHeuristicResult_t> heuristic(int count) const;
  // Unchecked, where the API can list them.
  std::vector<gemmltMatmulHeuristicResult_t> listAll() const;
  Contender contender(const gemmltMatmulHeuristicResult_t& result);

  Rig& rig_;
  Rig::Arenas& arenas_;
  const Request& request_;
  const MatmulCase& matmul_;
  Initialization initialization_;
  int64_t rotatingMib_;
  Parts<Slot> slots_;
  std::vector<std::byte> scalesWithZeroPoints_;  // They cannot repeat, as other values do.
  std::optional<Descriptors> descriptors_;
  std::optional<Reference> reference_;
  std::byte* first_ = nullptr;
  std::span<std::byte> workspace_;
  size_t copyBytes_ = 0;
  size_t copies_ = 1;
  size_t nextCopy_ = 0;
  size_t solutionsTried_ = 0;
};

// Fails, naming the contender and an element, unless the verdict is good.
void requireRight(const Contender& contender, const Verdict& verdict);

}  // namespace gemmlt::clients
