// --function matmul
#pragma once

#include "clients/workloads/function.hpp"

namespace gemmlt::clients {

extern const Function kMatmulFunction;

inline constexpr std::string_view kOneByOne =
    "the workspace is too small for one launch, so each group runs on a solution of its own";

// What gemmlt is told of a request.
Descriptors descriptorsOf(const Request& request, const MatmulMemory& memory);

// What the library makes of a request, or its refusal. It needs no device.
Problem apiProblemOf(const Request& request);

class MatmulWorkload : public Workload {
 public:
  MatmulWorkload(Rig& rig, const Request& request, const DataDefaults& defaults);

  // Only the matrices rotate, since descriptors hold the addresses of the rest.
  MatmulMemory memory(size_t copy) const;

  void describe(Record& record) const override;
  double computeReference() override;
  Verdict check(const Contender& contender) override;

 protected:
  std::vector<gemmltMatmulHeuristicResult_t> heuristic(int count) const override;

 private:
  std::vector<gemmltMatmulHeuristicResult_t> listAll() const override;
  gemmltMatmulHeuristicResult_t forced(int32_t solutionIndex, int32_t grid, int32_t splitK) const override;
  void launch(const gemmltMatmulAlgo_t& algo, size_t copy) const override;
  Accuracy accuracy() const override;

  Slot add(Part part);

  const MatmulCase& matmul_;
  Parts<Slot> slots_;
  std::optional<Descriptors> descriptors_;
  std::optional<Reference> reference_;
};

}  // namespace gemmlt::clients
