#include <algorithm>

#include "clients/common/shuffled_order.hpp"
#include "clients/common/weight_scales.hpp"
#include "clients/tests/guarded_buffer.hpp"
#include "library/support/error.hpp"

namespace gemmlt::test {
namespace {

using clients::kParts;
using clients::Storage;

// Bytes. A larger input is read back only after a result that differs from the one before.
constexpr size_t kAlwaysReadBack = size_t{8} << 20;

// Whether the result depends on what the buffer holds beforehand.
bool counts(const Trial& trial, Part part) {
  if (part == Part::a) return trial.alpha != 0 || trial.problem.bias == Bias::gradientOfA;
  if (part == Part::b) return trial.alpha != 0 || trial.problem.bias == Bias::gradientOfB;
  if (part == Part::c || part == Part::d) return trial.beta != 0 && trial.inPlace == (part == Part::d);
  return !trial.writes(part) && part != Part::table;
}

}  // namespace

TrialMemory::TrialMemory(const Trial& trial, Lane& lane) : trial_(trial), lane_(lane) {
  const std::vector<clients::MatmulCase> matmuls = trial.matmuls();
  for (const Part part : kParts) {
    if (!trial.has(part)) continue;
    std::vector<Storage> matrices(matmuls.size());
    for (size_t i = 0; i < matmuls.size(); ++i) matrices[i] = matmuls[i].storage(part);
    if (part >= Part::status) matrices = {trial.storage(part)};
    const std::byte guard = trial.writes(part) ? kUnwritten : poisonOf(matrices.front().type);
    GuardedBuffer& buffer = *(buffers_[part] = std::make_unique<GuardedBuffer>(
                                  nameOf(part), matrices, trial.offsets[part], guard, trial.tight, lane,
                                  trial.stacked() ? trial.storage(part).bytes() : 0));
    if (counts(trial, part)) {
      buffer.draw(trial.fillingOf(part, trial.data), trial.seed + static_cast<uint64_t>(part));
      if (part == Part::scaleA) clients::drawZeroPoints(trial, trial.seed, buffer.before().data());
      for (const Storage& storage : matrices) {
        if (trial.edit) trial.edit(part, storage, buffer.before().data());
        if (storage.shuffled) clients::shuffleInPlace(buffer.before().data(), storage);
      }
    }
    const bool unread = part <= Part::b && !counts(trial, part) && trial.problem.scalars == Scalars::host;
    if (!unread) addresses_[part] = buffer.device();
    if (part == Part::d && trial.inPlace) addresses_.c = addresses_.d;
    if (part == Part::table) {  // The last, so the others have their addresses.
      const std::vector<int64_t> table = tableOf(trial, addresses_);
      std::ranges::copy(std::as_bytes(std::span(table)), buffer.before().begin());
    }
    buffer.upload();
  }
}

TrialMemory::~TrialMemory() = default;

clients::MatmulMemory TrialMemory::prepare(size_t workspaceBytes) {
  for (const Part part : kParts) {
    if (reference_ && buffers_[part] && trial_.writes(part)) buffers_[part]->upload();
  }
  workspace_ =
      std::make_unique<GuardedWorkspace>(workspaceBytes, trial_.offsets.workspace, trial_.tight, lane_);
  addresses_.workspace = {workspaceBytes == 0 ? nullptr : workspace_->device(), workspaceBytes};
  return addresses_;
}

void TrialMemory::check(bool sameBits) {
  lane_.queue.synchronize();
  clients::Inputs inputs;
  clients::Outputs outputs;
  bool repeats = reference_.has_value();
  for (const Part part : kParts) {
    if (!buffers_[part]) continue;
    inputs[part] = buffers_[part]->before();
    if (!trial_.writes(part)) continue;
    buffers_[part]->download();
    outputs[part] = buffers_[part]->after();
    std::vector<std::byte> elements = buffers_[part]->elements();
    repeats = repeats && std::string_view(reinterpret_cast<const char*>(elements.data()), elements.size()) ==
                             std::string_view(reinterpret_cast<const char*>(results_[part].data()),
                                              results_[part].size());
    results_[part] = std::move(elements);
  }
  if (trial_.inPlace) inputs.c = inputs.d;
  if (!reference_) reference_.emplace(trial_, inputs);
  if (!repeats) {
    const auto mismatch =
        reference_->check(outputs, accuracyOf(trial_, trial_.data, runtime().backend())).mismatch;
    if (mismatch) throw Error(GEMMLT_STATUS_EXECUTION_FAILED, *mismatch);
    if (sameBits) fail(GEMMLT_STATUS_EXECUTION_FAILED, "a second run gave other bits");
  }
  for (const Part part : kParts) {
    if (!buffers_[part]) continue;
    if (trial_.writes(part)) {
      buffers_[part]->requireOnlyElementsChanged();
    } else if (!repeats || inputs[part].size() <= kAlwaysReadBack) {
      buffers_[part]->download();
      buffers_[part]->requireUnchanged();
    }
  }
  workspace_->requireGuardsUnchanged();
}

}  // namespace gemmlt::test
