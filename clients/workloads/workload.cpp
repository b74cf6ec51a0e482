#include "clients/workloads/workload.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "clients/common/weight_scales.hpp"
#include "clients/workloads/console.hpp"
#include "library/api/validate_groups.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

// The elements after which an input repeats. They are distinct primes, so that no tile, row or matrix repeats
// another.
constexpr Parts<int64_t> kPeriods{.a = 1'048'573,
                                  .b = 1'048'571,
                                  .c = 1'048'559,
                                  .bias = 65'521,
                                  .aux = 1'048'549,
                                  .alpha = 65'519,
                                  .beta = 65'497,
                                  .scaleA = 65'479,
                                  .scaleB = 65'449,
                                  .scaleC = 65'447,
                                  .scaleD = 65'437,
                                  .scaleAux = 65'423};

bool hasEqualOutputs(const MatmulCase& matmul) {
  return !matmul.problem.wideC && matmul.offsets.c == matmul.offsets.d &&
         std::ranges::all_of(matmul.matmuls(),
                             [](const MatmulCase& plain) { return plain.problem.c == plain.problem.d; });
}

// Those of weights are up to an eighth of their bytes, and in a model no more cached than they are.
bool rotatesScales(const MatmulCase& matmul) { return matmul.problem.scaling() == Scaling::weights; }

Descriptors descriptorsOf(const Request& request, const MatmulMemory& memory) {
  Descriptors descriptors(request.matmul, memory, request.workspaceLimit);
  const auto setInput = [&](gemmltMatmulDescAttributes_t attribute, const std::optional<DataType>& type) {
    if (type) check(gemmltMatmulDescSetAttribute(descriptors.desc.get(), attribute, &*type, sizeof *type));
  };
  setInput(GEMMLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_A_EXT, request.computeInputs[0]);
  setInput(GEMMLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_B_EXT, request.computeInputs[1]);
  return descriptors;
}

}  // namespace

Problem apiProblemOf(const Request& request) {
  std::byte unread{};
  MatmulMemory memory;
  for (const Part part : kParts) memory[part] = &unread;
  const Descriptors given = descriptorsOf(request, memory);
  const auto& [a, b, c, d] = std::array{given.a.get(), given.b.get(), given.c.get(), given.d.get()};
  return given.groups ? Groups(given.groups.get(), given.desc.get(), a, b, c, d).problem()
                      : problemOf(given.desc.get(), a, b, c, d);
}

Rig::Rig(std::optional<int> device)
    : handle(createHandle()), runtime(backendOf(handle), device), queue(runtime) {
  if (device) handle = createHandle();  // The first one told which runtime has the devices.
}

void Rig::printBanner() const {
  int version = 0;
  std::array<char, 128> revision{};
  check(gemmltGetVersion(handle.get(), &version));
  check(gemmltGetGitRevision(handle.get(), revision.data()));
  printLine(fmt::format("gemmlt version: {}\ngemmlt git version: {}\nDevice: {}", version, revision.data(),
                        runtime.deviceName()));
  if (runtime.simulated()) printLine("This device is simulated: the times below are not GPU times.");
}

std::byte* Rig::Arena::reserve(const Runtime& runtime, size_t needed) {
  if (needed > bytes || !buffer) {
    *this = {};
    // Allocation on a GPU is slow, so leave room for the next problem.
    const size_t size = runtime.isHardware() ? roundUp(needed, size_t{512} << 20) : needed;
    *this = {runtime.allocate(size), size};
  }
  return buffer.get();
}

Workload::Workload(Rig& rig, const Request& request, const DataDefaults& defaults, Place place)
    : rig_(rig),
      arenas_(place == Place::first ? rig.first_ : rig.second_),
      request_(request),
      matmul_(request.matmul),
      initialization_(request.initialization.value_or(defaults.initialization)),
      rotatingMib_(request.rotatingMib > 0 ? request.rotatingMib : defaults.rotatingMib) {
  const bool hasC = request.operation() != Operation::transform3d;
  const bool oneOutput = request.cEqualsD || (hasC && matmul_.beta == 0 && hasEqualOutputs(matmul_));
  for (const Part part : kParts) slots_[part] = part == Part::d && oneOutput ? slots_.c : add(part);

  copies_ = std::max<size_t>(1, ceilDiv(static_cast<size_t>(rotatingMib_) << 20, copyBytes_));
  first_ = arenas_.operands.reserve(rig.runtime, copies_ * copyBytes_);
  for (const Part part : kParts) {
    if (part != Part::d && !slots_[part].values.empty()) reset(part, 0);  // Any values of D are those of C.
  }
  repeat(first_, copyBytes_, copies_ * copyBytes_);
  const size_t limit = request.workspaceLimit;
  reserveWorkspace(limit < kDefaultWorkspace ? limit : rig.runtime.isHardware() ? kDefaultWorkspace : 0);

  for (size_t copy = 0; slots_.table.bytes != 0 && copy < copies_; ++copy) {
    const std::vector<int64_t> table = tableOf(matmul_, memory(copy));
    rig.queue.upload(address(Part::table, copy), std::as_bytes(std::span(table)));
  }
  descriptors_.emplace(descriptorsOf(request, memory(0)));
}

std::span<const std::byte> Workload::valuesOf(Part part) {
  if (matmul_.writes(part) || part == Part::table || (part == Part::c && matmul_.beta == 0)) return {};
  const int64_t elements = matmul_.storage(part).elements();
  if (elements == 0) return {};
  const Filling filling = matmul_.fillingOf(part, initialization_);
  if (part == Part::scaleA && hasZeroPoints(matmul_.problem.scaleA)) {
    scalesWithZeroPoints_ = generate(filling, kPeriods[part], elements);
    drawZeroPoints(matmul_, kPeriods[part], scalesWithZeroPoints_.data());
    return scalesWithZeroPoints_;
  }
  // Types of fewer than 8 bits come in fours.
  const int64_t length = kPeriods[part] * (bitsOf(filling.type) < 8 ? 4 : 1);
  std::vector<std::byte>& pool =
      rig_.pools_[{part, filling.type, filling.kind, bitCast<uint64_t>(filling.factor)}];
  const int64_t count = std::min<int64_t>(length, std::bit_ceil<uint64_t>(elements));
  if (pool.size() < bytesFor(filling.type, count)) pool = generate(filling, length, count);
  return pool;
}

Workload::Slot Workload::add(Part part) {
  constexpr size_t kAlignment = 1024;
  const Storage storage = matmul_.storage(part);
  const Slot slot{copyBytes_ + bytesFor(storage.type, matmul_.offsets[part]), storage.bytes(),
                  valuesOf(part)};
  copyBytes_ = roundUp(slot.offset + slot.bytes + 1, kAlignment);
  return slot;
}

std::byte* Workload::address(Part part, size_t copy) const {
  const bool rotates =
      part <= Part::d || part == Part::table || (part == Part::scaleA && rotatesScales(matmul_));
  return first_ + (rotates ? copy * copyBytes_ : 0) + slots_[part].offset;
}

MatmulMemory Workload::memory(size_t copy) const {
  MatmulMemory memory;
  for (const Part part : kParts) memory[part] = address(part, copy);
  memory.workspace = workspace_;
  return memory;
}

void Workload::reset(Part part, size_t copy) const {
  const Slot& slot = slots_[part];
  std::byte* device = address(part, copy);
  if (slot.values.empty()) return rig_.queue.fill(device, std::byte{0xFF}, slot.bytes);
  rig_.queue.upload(device, slot.values.first(std::min(slot.values.size(), slot.bytes)));
  repeat(device, slot.values.size(), slot.bytes);
}

void Workload::repeat(std::byte* device, size_t filled, size_t total) const {
  for (; filled < total; filled *= 2)
    rig_.queue.copy(device + filled, device, std::min(filled, total - filled));
}

const std::byte* Workload::download(Part part, size_t copy) const {
  const size_t bytes = slots_[part].bytes;
  std::vector<std::byte>& room = rig_.downloads_[part];
  if (room.size() < bytes) room.assign(bytes, {});
  rig_.queue.download(std::span(room).first(bytes), address(part, copy));
  return room.data();
}

void Workload::reserveWorkspace(size_t bytes) {
  bytes = std::max(bytes, workspace_.size());
  const int64_t offset = matmul_.offsets.workspace;
  workspace_ = {arenas_.workspace.reserve(rig_.runtime, offset + bytes) + offset, bytes};
}

std::vector<gemmltMatmulHeuristicResult_t> Workload::heuristic(int count) const {
  auto results = descriptors_->heuristic(rig_.handle, count);
  if (matmul_.grouped() && rig_.runtime.backend() != GEMMLT_BACKEND_HOST && request_.flops > 0 &&
      results.front().workspaceSize == 0) {
    noteOnce(kOneByOne);
  }
  return results;
}

std::vector<gemmltMatmulHeuristicResult_t> Workload::listAll() const {
  if (!request_.isMatmul()) return heuristic(kAllSolutions);
  const Problem& p = matmul_.problem;
  const auto op = [](Transpose transpose) { return transpose == Transpose::yes ? GEMMLT_OP_T : GEMMLT_OP_N; };
  const auto type = [](DataType own) { return static_cast<gemmltDataType_t>(own); };
  std::vector<gemmltMatmulHeuristicResult_t> results(kAllSolutions);
  int count = 0;
  clients::check(gemmltMatmulAlgoGetAll(
      rig_.handle.get(), matmul_.grouped() ? GEMMLT_GROUPED_GEMM : GEMMLT_GEMM, op(p.layout.a),
      op(p.layout.b), type(p.types.a), type(p.types.b), type(p.types.output), type(p.types.output),
      computeTypeOf(p.types), kAllSolutions, results.data(), &count));
  results.resize(std::min(count, kAllSolutions));
  return results;
}

Contender Workload::contender(const gemmltMatmulHeuristicResult_t& result) {
  reserveWorkspace(result.workspaceSize);
  const auto launch = [this, algo = result.algo](size_t copy) {
    if (copies_ > 1 && rotatesScales(matmul_)) {
      const std::byte* scales = address(Part::scaleA, copy);
      clients::check(gemmltMatmulDescSetAttribute(descriptors_->desc.get(),
                                                  GEMMLT_MATMUL_DESC_A_SCALE_POINTER,
                                                  static_cast<const void*>(&scales), sizeof scales));
    }
    clients::check(descriptors_->matmul(rig_.handle, memory(copy), &algo, rig_.queue.stream()));
  };
  return {.name = solutionNameOf(rig_.handle, result.algo),
          .launch = launch,
          .accuracy = accuracyOf(matmul_, initialization_, rig_.runtime.backend()),
          .algo = result.algo,
          .grid = attributeOf(result.algo, GEMMLT_ALGO_GRID),
          .splitK = attributeOf(result.algo, GEMMLT_ALGO_SPLIT_K)};
}

Contender Workload::contender(int32_t solutionIndex, int32_t grid, int32_t splitK) {
  return contender(descriptors_->forced(rig_.handle, solutionIndex, grid, splitK));
}

std::vector<Contender> Workload::contenders(int count) {
  solutionsTried_ = 1;
  if (request_.solutionIndex) return {contender(*request_.solutionIndex, request_.grid, request_.splitK)};
  const size_t wanted = request_.solutions.value_or(count);
  const bool partitioned = request_.grid != 0 || request_.splitK != 0;
  const auto indexOf = [](const gemmltMatmulHeuristicResult_t& result) {
    return attributeOf(result.algo, GEMMLT_ALGO_SOLUTION_INDEX);
  };
  auto results = heuristic(partitioned ? kAllSolutions : static_cast<int>(wanted));
  const size_t planned = partitioned ? 0 : results.size();
  for (const auto& listed : request_.listsAll ? listAll() : decltype(results){}) {
    if (std::ranges::count(results, indexOf(listed), indexOf) == 0) results.push_back(listed);
  }
  std::vector<Contender> found;
  std::string refusal;
  for (solutionsTried_ = 0; solutionsTried_ < results.size() && found.size() < wanted; ++solutionsTried_) {
    const auto& result = results[solutionsTried_];
    try {
      const auto checked = solutionsTried_ < planned ? result
                                                     : descriptors_->forced(rig_.handle, indexOf(result),
                                                                            request_.grid, request_.splitK);
      if (partitioned || checked.workspaceSize <= request_.workspaceLimit)
        found.push_back(contender(checked));
    } catch (const Error& error) {
      if (error.status() != GEMMLT_STATUS_NOT_SUPPORTED) throw;
      refusal = error.what();
    }
  }
  if (found.empty()) {
    fail(kUnsupported, "no solution takes --splitk {} --grid {}: {}", request_.splitK, request_.grid,
         refusal);
  }
  return found;
}

double Workload::computeReference() {
  if (!reference_) {
    Inputs inputs;
    for (const Part part : kParts) inputs[part] = slots_[part].values;
    reference_.emplace(matmul_, inputs);
  }
  return reference_->flops();
}

Verdict Workload::check(const Contender& contender) {
  const size_t copy = copies_ - 1;
  std::vector<Part> written(kParts.begin(), kParts.end());
  std::erase_if(written, [&](Part part) { return !matmul_.writes(part); });
  for (const Part part : written) reset(part, copy);
  // A peer reports no status.
  if (contender.grid == 0) rig_.queue.fill(address(Part::status, copy), std::byte{}, slots_.status.bytes);
  contender.launch(copy);
  Outputs outputs;
  for (const Part part : written) outputs[part] = download(part, copy);
  computeReference();
  return reference_->check(outputs, contender.accuracy);
}

void requireRight(const Contender& contender, const Verdict& verdict) {
  if (!verdict.mismatch) return;
  const std::string partition =
      contender.grid == 0 ? "" : fmt::format(" (grid {}, split {})", contender.grid, contender.splitK);
  fail(GEMMLT_STATUS_EXECUTION_FAILED, "wrong result from {}{}: {}", contender.name, partition,
       *verdict.mismatch);
}

}  // namespace gemmlt::clients
