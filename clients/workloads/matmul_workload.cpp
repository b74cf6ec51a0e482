#include "clients/workloads/matmul_workload.hpp"

#include "clients/workloads/console.hpp"
#include "clients/workloads/matmul_request.hpp"
#include "library/api/validate_groups.hpp"

namespace gemmlt::clients {
namespace {

constexpr Parts<Period> kPeriods{Period::a,       Period::b,      Period::c,      {},
                                 Period::bias,    Period::aux,    Period::alpha,  Period::beta,
                                 Period::scaleA,  Period::scaleB, Period::scaleC, Period::scaleD,
                                 Period::scaleAux};

size_t copyOf(Part part, size_t copy) { return part <= Part::d || part == Part::table ? copy : 0; }

bool hasEqualOutputs(const MatmulCase& matmul) {
  return matmul.offsets.c == matmul.offsets.d &&
         std::ranges::all_of(matmul.matmuls(),
                             [](const MatmulCase& plain) { return plain.problem.c == plain.problem.d; });
}

}  // namespace

const Function kMatmulFunction{
    .name = "matmul",
    .suite = "speed",
    .options = {},
    .read = readMatmul,
    .load = [](Rig& rig, const Request& request, const DataDefaults& defaults) -> std::unique_ptr<Workload> {
      return std::make_unique<MatmulWorkload>(rig, request, defaults);
    }};

Descriptors descriptorsOf(const Request& request, const MatmulMemory& memory) {
  Descriptors descriptors(request.matmul, memory, request.workspaceLimit);
  const auto setInput = [&](gemmltMatmulDescAttributes_t attribute, const std::optional<DataType>& type) {
    if (type) check(gemmltMatmulDescSetAttribute(descriptors.desc.get(), attribute, &*type, sizeof *type));
  };
  setInput(GEMMLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_A_EXT, request.computeInputs[0]);
  setInput(GEMMLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_B_EXT, request.computeInputs[1]);
  return descriptors;
}

Problem apiProblemOf(const Request& request) {
  std::byte unread{};
  MatmulMemory memory;
  for (const Part part : kParts) memory[part] = &unread;
  const Descriptors given = descriptorsOf(request, memory);
  const auto& [a, b, c, d] = std::array{given.a.get(), given.b.get(), given.c.get(), given.d.get()};
  return given.groups ? Groups(given.groups.get(), given.desc.get(), a, b, c, d).problem()
                      : problemOf(given.desc.get(), a, b, c, d);
}

MatmulWorkload::MatmulWorkload(Rig& rig, const Request& request, const DataDefaults& defaults)
    : Workload(rig, request, defaults), matmul_(request.matmul) {
  const bool hasC = request.operation() != Operation::transform3d;
  const bool oneOutput = request.cEqualsD || (hasC && matmul_.beta == 0 && hasEqualOutputs(matmul_));
  for (const Part part : kParts) slots_[part] = part == Part::d && oneOutput ? slots_.c : add(part);
  allocate();
  for (size_t copy = 0; slots_.table.bytes != 0 && copy < copies(); ++copy) {
    const std::vector<int64_t> table = tableOf(matmul_, memory(copy));
    rig.queue.upload(address(slots_.table, copy), std::as_bytes(std::span(table)));
  }
  descriptors_.emplace(descriptorsOf(request, memory(0)));
}

Slot MatmulWorkload::add(Part part) {
  const Storage storage = matmul_.storage(part);
  skip(bytesFor(storage.type, matmul_.offsets[part]));
  if (matmul_.writes(part) || part == Part::table || (part == Part::c && matmul_.beta == 0))
    return addBuffer(storage.bytes());
  return addInput(matmul_.fillingOf(part, initialization()), storage.elements(), kPeriods[part]);
}

MatmulMemory MatmulWorkload::memory(size_t copy) const {
  MatmulMemory memory;
  for (const Part part : kParts) memory[part] = address(slots_[part], copyOf(part, copy));
  memory.workspace = workspace();
  return memory;
}

std::vector<gemmltMatmulHeuristicResult_t> MatmulWorkload::heuristic(int count) const {
  auto results = descriptors_->heuristic(rig().handle, count);
  if (matmul_.grouped() && rig().runtime.backend() != GEMMLT_BACKEND_HOST && request().flops > 0 &&
      results.front().workspaceSize == 0) {
    noteOnce(kOneByOne);
  }
  return results;
}

std::vector<gemmltMatmulHeuristicResult_t> MatmulWorkload::listAll() const {
  const Problem& p = matmul_.problem;
  const auto op = [](Transpose transpose) { return transpose == Transpose::yes ? GEMMLT_OP_T : GEMMLT_OP_N; };
  const auto type = [](DataType own) { return static_cast<gemmltDataType_t>(own); };
  std::vector<gemmltMatmulHeuristicResult_t> results(kAllSolutions);
  int count = 0;
  clients::check(gemmltMatmulAlgoGetAll(
      rig().handle.get(), matmul_.grouped() ? GEMMLT_GROUPED_GEMM : GEMMLT_GEMM, op(p.layout.a),
      op(p.layout.b), type(p.types.a), type(p.types.b), type(p.types.output), type(p.types.output),
      computeTypeOf(p.types), kAllSolutions, results.data(), &count));
  results.resize(std::min(count, kAllSolutions));
  return results;
}

gemmltMatmulHeuristicResult_t MatmulWorkload::forced(int32_t solutionIndex, int32_t grid,
                                                     int32_t splitK) const {
  return descriptors_->forced(rig().handle, solutionIndex, grid, splitK);
}

void MatmulWorkload::launch(const gemmltMatmulAlgo_t& algo, size_t copy) const {
  clients::check(descriptors_->matmul(rig().handle, memory(copy), &algo, rig().queue.stream()));
}

Accuracy MatmulWorkload::accuracy() const {
  return accuracyOf(matmul_, initialization(), rig().runtime.backend());
}

void MatmulWorkload::describe(Record& record) const { describeMatmul(request(), record); }

double MatmulWorkload::computeReference() {
  if (!reference_) {
    Inputs inputs;
    for (const Part part : kParts) inputs[part] = slots_[part].values;
    reference_.emplace(matmul_, inputs);
  }
  return reference_->flops();
}

Verdict MatmulWorkload::check(const Contender& contender) {
  const size_t copy = copies() - 1;
  std::vector<Part> written(kParts.begin(), kParts.end());
  std::erase_if(written, [&](Part part) { return !matmul_.writes(part); });
  for (const Part part : written) reset(slots_[part], copyOf(part, copy));
  // A peer reports no status.
  if (contender.grid == 0) rig().queue.fill(address(slots_.status), std::byte{}, slots_.status.bytes);
  contender.launch(copy);
  Outputs outputs;
  for (const Part part : written) outputs[part] = download(slots_[part], copyOf(part, copy)).data();
  computeReference();
  return reference_->check(outputs, contender.accuracy);
}

}  // namespace gemmlt::clients
