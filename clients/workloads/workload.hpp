// A request's operands on the device, and the solutions that compete on them.
#pragma once

#include <map>
#include <tuple>

#include "clients/common/matmul.hpp"
#include "clients/common/reference.hpp"
#include "clients/common/runtime.hpp"
#include "clients/workloads/record.hpp"
#include "clients/workloads/request.hpp"

namespace gemmlt::clients {

// The elements after which an input repeats. They are distinct primes, so that no tile, row or matrix repeats
// another.
enum class Period : uint32_t {
  none = 0,  // Of an output.
  a = 1'048'573,
  b = 1'048'571,
  c = 1'048'559,
  aux = 1'048'549,
  bias = 65'521,
  alpha = 65'519,
  beta = 65'497,
  scaleA = 65'479,
  scaleB = 65'449,
  scaleC = 65'447,
  scaleD = 65'437,
  scaleAux = 65'423
};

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

  Arena operands_;
  Arena workspace_;
  std::map<size_t, std::vector<std::byte>> downloads_;  // By Slot::number.
  std::map<std::tuple<Period, DataType, Initialization, uint64_t>, std::vector<std::byte>> pools_;
};

// One way of running a workload.
struct Contender {
  std::string name;
  std::function<void(size_t copy)> launch;  // On that copy of the operands.
  Accuracy accuracy = Accuracy::accumulated;
  gemmltMatmulAlgo_t algo{};  // gemmlt's only, like the next two.
  int32_t grid = 0;
  int32_t splitK = 0;
  double microseconds = 0;  // Per call, once timed. A guess beforehand spares timeInRounds its trial run.
};

// For what a request leaves open.
struct DataDefaults {
  Initialization initialization;
  int64_t rotatingMib;
};

// A buffer's place in every copy of the operands.
struct Slot {
  size_t number = 0;
  size_t offset = 0;
  size_t bytes = 0;
  std::span<const std::byte> values;  // It starts out as their repetition. Empty for an output.
};

// A rig holds one at a time, and all contenders are made before any is timed.
class Workload {
 public:
  Workload(const Workload&) = delete;
  virtual ~Workload() = default;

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
  std::byte* address(const Slot& slot, size_t copy = 0) const {
    return first_ + copy * copyBytes_ + slot.offset;
  }
  // It may move while contenders are being made, so ask for it at each launch.
  std::span<std::byte> workspace() const { return workspace_; }
  void reserveWorkspace(size_t bytes);

  // The columns that tell the problem.
  virtual void describe(Record& record) const = 0;
  // Computes what `check` compares with, once, and gives the operations that took.
  virtual double computeReference() = 0;
  // Runs it once more, into outputs that were spoilt.
  virtual Verdict check(const Contender& contender) = 0;

 protected:
  Workload(Rig& rig, const Request& request, const DataDefaults& defaults);

  // These three throw the library's refusal.
  virtual std::vector<gemmltMatmulHeuristicResult_t> heuristic(int count) const = 0;
  virtual gemmltMatmulHeuristicResult_t forced(int32_t solutionIndex, int32_t grid, int32_t splitK) const = 0;
  virtual void launch(const gemmltMatmulAlgo_t& algo, size_t copy) const = 0;
  // Unchecked, where the API can list them.
  virtual std::vector<gemmltMatmulHeuristicResult_t> listAll() const { return {}; }
  virtual Accuracy accuracy() const { return Accuracy::accumulated; }

  // A constructor adds its buffers, and then allocates. Gigabytes are filled by copies on the device.
  Slot addInput(const Filling& filling, int64_t elements, Period period);
  Slot addInput(DataType type, int64_t elements, Period period) {
    return addInput({type, initialization_}, elements, period);
  }
  Slot addBuffer(size_t bytes, std::span<const std::byte> values = {});
  // The next buffer starts that much after an aligned address.
  void skip(size_t bytes) { copyBytes_ += bytes; }
  void allocate();

  Initialization initialization() const { return initialization_; }
  // Puts back its values, or else fills it with NaN.
  void reset(const Slot& slot, size_t copy) const;
  // Valid until the next call for that slot.
  std::span<const std::byte> download(const Slot& slot, size_t copy) const;

 private:
  Contender contender(const gemmltMatmulHeuristicResult_t& result);
  void repeat(std::byte* device, size_t filled, size_t total) const;

  Rig& rig_;
  const Request& request_;
  Initialization initialization_;
  int64_t rotatingMib_;
  std::vector<Slot> slots_;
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
