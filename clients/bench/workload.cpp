#include "clients/bench/workload.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "clients/bench/console.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

// Each operand repeats a pool of values, so that gigabytes are filled by copies on the device. The lengths
// are distinct primes, so no tile, row or matrix repeats another.
constexpr int64_t kPeriodOfA = 1'048'573;
constexpr int64_t kPeriodOfB = 1'048'571;
constexpr int64_t kPeriodOfC = 1'048'559;
constexpr int64_t kPeriodOfBias = 65'521;

constexpr size_t kAlignment = 1024;

// Whether f32 holds every sum exactly, in any order.
bool hasExactSums(const MatmulCase& matmul, Initialization initialization) {
  constexpr double kLargestInput = 3;
  const double largestSum =
      kLargestInput * (std::abs(matmul.alpha) * kLargestInput * matmul.problem.k + std::abs(matmul.beta) + 1);
  return initialization == Initialization::integers && matmul.alpha == std::trunc(matmul.alpha) &&
         matmul.beta == std::trunc(matmul.beta) && largestSum < 0x1p23;
}

}  // namespace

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

Workload::Workload(Rig& rig, const Request& request, Initialization initialization, int64_t rotatingMib)
    : rig_(rig),
      request_(request),
      initialization_(request.initialization.value_or(initialization)),
      rotatingMib_(request.rotatingMib > 0 ? request.rotatingMib : rotatingMib) {
  const MatmulCase& matmul = request.matmul;
  const auto padded = [](const Storage& storage) { return roundUp(storage.bytes() + 1, kAlignment); };
  const bool ownC = !request.cEqualsD && (matmul.beta != 0 || matmul.problem.c != matmul.problem.d);
  copyBytes_ = padded(matmul.a()) + padded(matmul.b()) + (ownC ? padded(matmul.c()) : 0) + padded(matmul.d());
  copies_ = std::max<size_t>(1, ceilDiv(static_cast<size_t>(rotatingMib_) << 20, copyBytes_));

  bias_ = rig.operands_.reserve(rig.runtime, padded(matmul.bias()) + copies_ * copyBytes_);
  descriptors_.emplace(matmul, bias_, request.workspaceLimit);
  std::byte* a = bias_ + padded(matmul.bias());
  std::byte* b = a + padded(matmul.a());
  std::byte* c = b + padded(matmul.b());
  first_ = {a, b, c, ownC ? c + padded(matmul.c()) : c, {}};
  inputs_.a = fill(a, matmul.a(), kPeriodOfA);
  inputs_.b = fill(b, matmul.b(), kPeriodOfB);
  if (matmul.beta != 0) inputs_.c = fill(c, matmul.c(), kPeriodOfC);
  inputs_.bias = fill(bias_, matmul.bias(), kPeriodOfBias);
  repeat(a, copyBytes_, copies_ * copyBytes_);
  reserveWorkspace(rig.runtime.isHardware() ? std::min(request.workspaceLimit, kDefaultWorkspace) : 0);
}

std::span<const std::byte> Workload::fill(std::byte* device, const Storage& storage, int64_t period) {
  std::vector<std::byte>& pool = rig_.pools_[{period, storage.type, initialization_}];
  const int64_t count = std::min<int64_t>(period, std::bit_ceil<uint64_t>(storage.elements()));
  if (std::ssize(pool) < count * bytesOf(storage.type)) {
    pool = generate(storage.type, initialization_, period, count);
  }
  place(device, pool, storage.bytes());
  return pool;
}

void Workload::place(std::byte* device, std::span<const std::byte> pool, size_t bytes) const {
  rig_.queue.upload(device, pool.first(std::min(pool.size(), bytes)));
  repeat(device, pool.size(), bytes);
}

void Workload::repeat(std::byte* device, size_t filled, size_t total) const {
  for (; filled < total; filled *= 2)
    rig_.queue.copy(device + filled, device, std::min(filled, total - filled));
}

void Workload::reserveWorkspace(size_t bytes) {
  bytes = std::max(bytes, first_.workspace.size());
  first_.workspace = {rig_.workspace_.reserve(rig_.runtime, bytes), bytes};
}

MatmulMemory Workload::copyAt(size_t index) const {
  const size_t offset = index * copyBytes_;
  return {first_.a + offset, first_.b + offset, first_.c + offset, first_.d + offset, first_.workspace};
}

MatmulMemory Workload::rotate() { return copyAt(nextCopy_++ % copies_); }

Contender Workload::contender(const gemmltMatmulHeuristicResult_t& result) {
  reserveWorkspace(result.workspaceSize);
  return {
      .name = solutionNameOf(rig_.handle, result.algo),
      .launch =
          [this, algo = result.algo](const MatmulMemory& memory) {
            clients::check(descriptors_->matmul(rig_.handle, memory, &algo, rig_.queue.stream()));
          },
      .accuracy = hasExactSums(request_.matmul, initialization_) ? Accuracy::exact : Accuracy::accumulated,
      .algo = result.algo,
      .grid = attributeOf(result.algo, GEMMLT_ALGO_GRID),
      .splitK = attributeOf(result.algo, GEMMLT_ALGO_SPLIT_K)};
}

std::vector<Contender> Workload::contenders(int count) {
  const auto forced = [&](int32_t index) {
    return contender(descriptors_->forced(rig_.handle, index, request_.grid, request_.splitK));
  };
  if (request_.solutionIndex) return {forced(*request_.solutionIndex)};
  const size_t wanted = request_.solutions.value_or(count);
  const bool partitioned = request_.grid != 0 || request_.splitK != 0;
  std::vector<Contender> found;
  std::string refusal;
  for (const auto& result : descriptors_->heuristic(rig_.handle, partitioned ? kAllSolutions : wanted)) {
    if (found.size() == wanted) break;
    try {
      found.push_back(partitioned ? forced(attributeOf(result.algo, GEMMLT_ALGO_SOLUTION_INDEX))
                                  : contender(result));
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

const Reference& Workload::reference() {
  if (!reference_) reference_.emplace(request_.matmul, inputs_);
  return *reference_;
}

Verdict Workload::check(const Contender& contender) {
  const size_t bytes = request_.matmul.d().bytes();
  const MatmulMemory memory = copyAt(copies_ - 1);
  if (memory.c == memory.d && request_.matmul.beta != 0) {
    place(memory.d, inputs_.c, bytes);
  } else {
    rig_.queue.fill(memory.d, std::byte{0xFF}, bytes);
  }
  contender.launch(memory);
  std::vector<std::byte>& result = rig_.result_;
  if (result.size() < bytes) result.assign(bytes, {});
  rig_.queue.download(std::span(result).first(bytes), memory.d);
  return reference().check(result.data(), contender.accuracy);
}

void requireRight(const Contender& contender, const Verdict& verdict) {
  if (!verdict.mismatch) return;
  const std::string partition =
      contender.grid == 0 ? "" : fmt::format(" (grid {}, split {})", contender.grid, contender.splitK);
  fail(GEMMLT_STATUS_EXECUTION_FAILED, "wrong result from {}{}: {}", contender.name, partition,
       *verdict.mismatch);
}

}  // namespace gemmlt::clients
