#include "clients/bench/matmul_workload.hpp"

#include <cmath>

namespace gemmlt::clients {

const Function kMatmulFunction{
    "matmul",
    "speed",
    {},
    readMatmul,
    [](Rig& rig, const Request& request, const DataDefaults& defaults) -> std::unique_ptr<Workload> {
      return std::make_unique<MatmulWorkload>(rig, request, defaults);
    }};

MatmulWorkload::MatmulWorkload(Rig& rig, const Request& request, const DataDefaults& defaults)
    : Workload(rig, request, defaults) {
  const MatmulCase& matmul = request.matmul;
  const auto input = [&](const Storage& storage, Period period) {
    return addInput(storage.type, storage.elements(), period);
  };
  a_ = input(matmul.a(), Period::a);
  b_ = input(matmul.b(), Period::b);
  c_ = matmul.beta != 0 ? input(matmul.c(), Period::c)
                        : addBuffer(std::max(matmul.c().bytes(), matmul.d().bytes()));
  const bool shared = request.cEqualsD || (matmul.beta == 0 && matmul.problem.c == matmul.problem.d);
  d_ = shared ? c_ : addBuffer(matmul.d().bytes());
  bias_ = input(matmul.bias(), Period::bias);
  allocate();
  descriptors_.emplace(matmul, memory(0), request.workspaceLimit);
}

MatmulMemory MatmulWorkload::memory(size_t copy) const {
  return {{address(a_, copy), address(b_, copy), address(c_, copy), address(d_, copy), address(bias_)},
          workspace()};
}

std::vector<gemmltMatmulHeuristicResult_t> MatmulWorkload::heuristic(int count) const {
  return descriptors_->heuristic(rig().handle, count);
}

gemmltMatmulHeuristicResult_t MatmulWorkload::forced(int32_t solutionIndex, int32_t grid,
                                                     int32_t splitK) const {
  return descriptors_->forced(rig().handle, solutionIndex, grid, splitK);
}

void MatmulWorkload::launch(const gemmltMatmulAlgo_t& algo, size_t copy) const {
  clients::check(descriptors_->matmul(rig().handle, memory(copy), &algo, rig().queue.stream()));
}

// Exact where f32 holds every sum, in any order.
Accuracy MatmulWorkload::accuracy() const {
  constexpr double kLargestInput = 3;
  const MatmulCase& matmul = request().matmul;
  const double largestSum =
      kLargestInput * (std::abs(matmul.alpha) * kLargestInput * matmul.problem.k + std::abs(matmul.beta) + 1);
  const bool exact = initialization() == Initialization::integers &&
                     matmul.alpha == std::trunc(matmul.alpha) && matmul.beta == std::trunc(matmul.beta) &&
                     largestSum < 0x1p23;
  return exact ? Accuracy::exact : Accuracy::accumulated;
}

double MatmulWorkload::computeReference() {
  if (!reference_)
    reference_.emplace(request().matmul, Inputs{a_.values, b_.values, c_.values, {}, bias_.values});
  return reference_->flops();
}

Verdict MatmulWorkload::check(const Contender& contender) {
  const size_t copy = copies() - 1;
  reset(d_, copy);
  contender.launch(copy);
  computeReference();
  return reference_->check({.d = download(d_, copy).data()}, contender.accuracy);
}

void MatmulWorkload::describe(Record& record) const {
  const MatmulCase& matmul = request().matmul;
  const Problem& p = matmul.problem;
  const std::string_view input = benchName(p.types.a);
  const std::string_view output = benchName(p.types.output);
  // clang-format off
  record("transA", nameIn(kTransposeNames, p.layout.a))("transB", nameIn(kTransposeNames, p.layout.b))
        ("grouped_gemm", 0)("batch_count", p.batch)("m", p.m)("n", p.n)("k", p.k)
        ("alpha", matmul.alpha)("lda", p.a.ld)("stride_a", p.a.batch)
        ("beta", matmul.beta)("ldb", p.b.ld)("stride_b", p.b.batch)
        ("ldc", p.c.ld)("stride_c", p.c.batch)("ldd", p.d.ld)("stride_d", p.d.batch)
        ("a_type", input)("b_type", input)("c_type", output)("d_type", output)
        ("compute_type", benchName(p.types.math))
        ("scaleA", 0)("scaleB", 0)("scaleC", 0)("scaleD", 0)("amaxD", 0)("swizzle_a", 0)("swizzle_b", 0)
        ("activation_type", benchName(p.activation))("bias_vector", p.bias != Bias::none ? 1 : 0)
        ("bias_type", benchName(p.biasType))("aux_type", output);
  // clang-format on
}

}  // namespace gemmlt::clients
