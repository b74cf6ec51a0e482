// --function matmul
#pragma once

#include "clients/bench/function.hpp"

namespace gemmlt::clients {

extern const Function kMatmulFunction;

void readMatmul(FieldReader& fields, Request& request);

class MatmulWorkload : public Workload {
 public:
  MatmulWorkload(Rig& rig, const Request& request, const DataDefaults& defaults);

  const std::byte* bias() const { return address(bias_); }
  MatmulMemory memory(size_t copy) const;

  void describe(Record& record) const override;
  double computeReference() override;
  Verdict check(const Contender& contender) override;

 private:
  std::vector<gemmltMatmulHeuristicResult_t> heuristic(int count) const override;
  gemmltMatmulHeuristicResult_t forced(int32_t solutionIndex, int32_t grid, int32_t splitK) const override;
  void launch(const gemmltMatmulAlgo_t& algo, size_t copy) const override;
  Accuracy accuracy() const override;

  Slot a_, b_, c_, d_, bias_;
  std::optional<Descriptors> descriptors_;
  std::optional<Reference> reference_;
};

}  // namespace gemmlt::clients
