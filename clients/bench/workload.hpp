// A request's operands on the device, and the solutions that compete on them.
#pragma once

#include <map>
#include <tuple>

#include "clients/bench/request.hpp"
#include "clients/common/reference.hpp"
#include "clients/common/runtime.hpp"

namespace gemmlt::clients {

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
  std::vector<std::byte> result_;
  std::map<std::tuple<int64_t, DataType, Initialization>, std::vector<std::byte>> pools_;
};

// One way of running a workload.
struct Contender {
  std::string name;
  std::function<void(const MatmulMemory&)> launch;
  Accuracy accuracy = Accuracy::accumulated;
  gemmltMatmulAlgo_t algo{};  // gemmlt's only, like the next two.
  int32_t grid = 0;
  int32_t splitK = 0;
  double microseconds = 0;  // Per call, once timed. A guess beforehand spares timeInRounds its trial run.
};

// A rig holds one at a time, and all contenders are made before any is timed.
class Workload {
 public:
  // The arguments after the request apply where it leaves them open.
  Workload(Rig& rig, const Request& request, Initialization initialization, int64_t rotatingMib);

  Rig& rig() const { return rig_; }
  const Request& request() const { return request_; }
  int64_t rotatingMib() const { return rotatingMib_; }
  const Descriptors& descriptors() const { return *descriptors_; }
  const std::byte* bias() const { return bias_; }
  void reserveWorkspace(size_t bytes);

  Contender contender(const gemmltMatmulHeuristicResult_t& result);
  // What the request asks for, in the heuristic's order; `count` solutions if it does not say.
  std::vector<Contender> contenders(int count);

  // Each call gives the next copy of the operands.
  MatmulMemory rotate();

  const Reference& reference();
  // Runs it once more, into a D that is full of NaN.
  Verdict check(const Contender& contender);

 private:
  std::span<const std::byte> fill(std::byte* device, const Storage& storage, int64_t period);
  void repeat(std::byte* device, size_t filled, size_t total) const;
  void place(std::byte* device, std::span<const std::byte> pool, size_t bytes) const;
  MatmulMemory copyAt(size_t index) const;

  Rig& rig_;
  const Request& request_;
  Initialization initialization_;
  int64_t rotatingMib_;
  size_t copyBytes_ = 0;
  size_t copies_ = 1;
  size_t nextCopy_ = 0;
  MatmulMemory first_;
  std::byte* bias_ = nullptr;
  Inputs inputs_;
  std::optional<Descriptors> descriptors_;
  std::optional<Reference> reference_;
};

// Fails, naming the contender and an element, unless the verdict is good.
void requireRight(const Contender& contender, const Verdict& verdict);

}  // namespace gemmlt::clients
