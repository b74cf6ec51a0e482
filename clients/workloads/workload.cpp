#include "clients/workloads/workload.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "clients/workloads/console.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {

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

Workload::Workload(Rig& rig, const Request& request, const DataDefaults& defaults)
    : rig_(rig),
      request_(request),
      initialization_(request.initialization.value_or(defaults.initialization)),
      rotatingMib_(request.rotatingMib > 0 ? request.rotatingMib : defaults.rotatingMib) {}

Slot Workload::addInput(const Filling& filling, int64_t elements, Period period) {
  if (elements == 0) return addBuffer(0);
  // FP6 and FP4 come in fours.
  const int64_t length = static_cast<int64_t>(period) * (bitsOf(filling.type) < 8 ? 4 : 1);
  std::vector<std::byte>& pool =
      rig_.pools_[{period, filling.type, filling.kind, bitCast<uint64_t>(filling.factor)}];
  const int64_t count = std::min<int64_t>(length, std::bit_ceil<uint64_t>(elements));
  if (pool.size() < bytesFor(filling.type, count)) pool = generate(filling, length, count);
  return addBuffer(bytesFor(filling.type, elements), pool);
}

Slot Workload::addBuffer(size_t bytes, std::span<const std::byte> values) {
  constexpr size_t kAlignment = 1024;
  slots_.push_back({slots_.size(), copyBytes_, bytes, values});
  copyBytes_ = roundUp(copyBytes_ + bytes + 1, kAlignment);
  return slots_.back();
}

void Workload::allocate() {
  copies_ = std::max<size_t>(1, ceilDiv(static_cast<size_t>(rotatingMib_) << 20, copyBytes_));
  first_ = rig_.operands_.reserve(rig_.runtime, copies_ * copyBytes_);
  for (const Slot& slot : slots_) {
    if (!slot.values.empty()) reset(slot, 0);
  }
  repeat(first_, copyBytes_, copies_ * copyBytes_);
  const size_t limit = request_.workspaceLimit;
  reserveWorkspace(limit < kDefaultWorkspace ? limit : rig_.runtime.isHardware() ? kDefaultWorkspace : 0);
}

void Workload::reset(const Slot& slot, size_t copy) const {
  std::byte* device = address(slot, copy);
  if (slot.values.empty()) return rig_.queue.fill(device, std::byte{0xFF}, slot.bytes);
  rig_.queue.upload(device, slot.values.first(std::min(slot.values.size(), slot.bytes)));
  repeat(device, slot.values.size(), slot.bytes);
}

void Workload::repeat(std::byte* device, size_t filled, size_t total) const {
  for (; filled < total; filled *= 2)
    rig_.queue.copy(device + filled, device, std::min(filled, total - filled));
}

std::span<const std::byte> Workload::download(const Slot& slot, size_t copy) const {
  std::vector<std::byte>& room = rig_.downloads_[slot.number];
  if (room.size() < slot.bytes) room.assign(slot.bytes, {});
  const auto result = std::span(room).first(slot.bytes);
  rig_.queue.download(result, address(slot, copy));
  return result;
}

void Workload::reserveWorkspace(size_t bytes) {
  bytes = std::max(bytes, workspace_.size());
  const int64_t offset = request_.matmul.offsets.workspace;
  workspace_ = {rig_.workspace_.reserve(rig_.runtime, offset + bytes) + offset, bytes};
}

Contender Workload::contender(const gemmltMatmulHeuristicResult_t& result) {
  reserveWorkspace(result.workspaceSize);
  return {.name = solutionNameOf(rig_.handle, result.algo),
          .launch = [this, algo = result.algo](size_t copy) { launch(algo, copy); },
          .accuracy = accuracy(),
          .algo = result.algo,
          .grid = attributeOf(result.algo, GEMMLT_ALGO_GRID),
          .splitK = attributeOf(result.algo, GEMMLT_ALGO_SPLIT_K)};
}

Contender Workload::contender(int32_t solutionIndex, int32_t grid, int32_t splitK) {
  return contender(forced(solutionIndex, grid, splitK));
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
      const auto checked =
          solutionsTried_ < planned ? result : forced(indexOf(result), request_.grid, request_.splitK);
      if (partitioned || checked.workspaceSize <= request_.workspaceLimit)
        found.push_back(contender(checked));
    } catch (const Error& error) {
      if (error.status() != GEMMLT_STATUS_NOT_SUPPORTED) throw;
      refusal = error.what();
    }
  }
  if (found.empty()) {
    fail(GEMMLT_STATUS_NOT_SUPPORTED, "no solution takes --splitk {} --grid {}: {}", request_.splitK,
         request_.grid, refusal);
  }
  return found;
}

void requireRight(const Contender& contender, const Verdict& verdict) {
  if (!verdict.mismatch) return;
  const std::string partition =
      contender.grid == 0 ? "" : fmt::format(" (grid {}, split {})", contender.grid, contender.splitK);
  fail(GEMMLT_STATUS_EXECUTION_FAILED, "wrong result from {}{}: {}", contender.name, partition,
       *verdict.mismatch);
}

}  // namespace gemmlt::clients
