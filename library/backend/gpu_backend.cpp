#include "library/backend/gpu_backend.hpp"

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "kernels/common/tiny/launch.hpp"
#include "library/log/log.hpp"
#include "library/select/slices.hpp"
#include "library/select/summation.hpp"
#include "library/support/partial_write.hpp"

namespace gemmlt {
namespace {

bool takesAnyGroup(const Kernel& kernel) {
  return kernel.limits.alignment == 1 && kernel.limits.maxLdBytes == KernelLimits{}.maxLdBytes;
}

ScalesOfOperands scalesOf(const Problem& problem, const Operands& operands) {
  if (problem.scaling() == Scaling::none) return {};
  const GemmArguments gemm = argumentsOf(problem, operands);
  return {gemm.blockScalesA, gemm.blockScalesB};
}

// Those of the slice that starts at `first` along that side. Only MX scales, which are bytes, are sliced.
ScalesOfOperands scalesFrom(const ScalesOfOperands& whole, Slicing::Side side, int64_t first) {
  const auto skip = [&](BlockScales scales, Slicing::Side lines) {
    scales.data += scales.indexOf(side == lines ? first : 0, 0, side == &Problem::batch ? first : 0);
    return scales;
  };
  return {skip(whole.a, &Problem::m), skip(whole.b, &Problem::n)};
}

// A graph may write its word after its handle is gone, so a word is used again as late as possible.
size_t wordOf(Caller caller) { return static_cast<uint32_t>(caller) % MappedWords::kCount; }

std::optional<std::string> takeRefusalFrom(int32_t& word) {
  const std::atomic_ref status(word);
  // Reading first keeps the usual call from writing to memory that all threads share.
  const int32_t taken = status.load(std::memory_order_relaxed) == 0 ? 0 : status.exchange(0);
  if (taken == 0) return std::nullopt;
  if (taken < 0) return "an earlier matmul computed nothing, as " + describeOverlap(taken);
  return fmt::format(
      "an earlier grouped matmul with no STATUS_POINTER did not compute group {}, which has a size, a "
      "leading dimension, a pointer or a range of tokens that breaks a rule",
      taken - 1);
}

// Many programs never destroy their handles, and a graph may run after its handle is gone.
void reportRefusalsAtExit(const std::shared_ptr<MappedWords::Page>& page) {
  static std::mutex mutex;
  static auto* const kPages = new std::vector<std::weak_ptr<MappedWords::Page>>;
  const auto report = [] {
    // A forked child may have inherited the lock, and must not wait for it.
    const std::unique_lock lock(mutex, std::try_to_lock);
    if (!lock) return;
    for (const auto& watched : *kPages) {
      const auto live = watched.lock();
      if (!live) continue;
      for (int32_t& word : live->words) {
        if (const auto refusal = takeRefusalFrom(word)) log::warnOnce(*refusal);
      }
    }
  };
  const std::scoped_lock lock(mutex);
  if (kPages->empty()) std::atexit(report);
  kPages->push_back(page);
}

}  // namespace

GpuBackend::GpuBackend(const Catalog& catalog, CounterPool::Memory counters, MappedWords refusals)
    : catalog_(catalog), counters_(std::move(counters)), refusals_(std::move(refusals)) {
  reportRefusalsAtExit(refusals_.page);
  for (size_t i = 0; i < supportKernels_.size(); ++i)
    supportKernels_[i] = catalog.find(static_cast<ArgumentLayout>(i));
  for (const Solution& solution : catalog.solutions) {
    if (solution.operation == Operation::grouped && takesAnyGroup(catalog.kernelOf(solution)))
      generalGrouped_.push_back(&solution);
  }
}

uint32_t GpuBackend::supportKernel(ArgumentLayout support) const {
  const std::optional<uint32_t> kernel = supportKernels_.at(static_cast<size_t>(support));
  if (!kernel) {
    fail(GEMMLT_STATUS_NOT_INITIALIZED,
         "the catalog in {} lacks a support kernel; build or install gemmlt again", catalog_.folder.string());
  }
  return *kernel;
}

void GpuBackend::preloadKernels() {
  for (uint32_t kernel = 0; kernel < catalog_.kernels.size(); ++kernel) load(kernel);
}

void GpuBackend::launch(const Problem& problem, const Plan& plan, const Operands& operands, Caller caller) {
  // A lost code object should fail the call before anything is written.
  if (plan.solution != nullptr) load(catalog_.launchedFor(problem, *plan.solution));
  if (plan.repacking) load(supportKernel(ArgumentLayout::repack));
  if (plan.keepsRowSums) load(supportKernel(ArgumentLayout::biasGradient));
  if (operands.extras.amax != nullptr) load(supportKernel(ArgumentLayout::matrixTransform));
  // Before the GEMM, which may overwrite C.
  if (operands.biasGradient != nullptr && problem.sumsBiasGradient() && !plan.keepsRowSums) {
    if (problem.bias == Bias::gradientOfD) {
      const auto arguments = recomputingArguments(problem, operands);
      enqueue(supportKernel(ArgumentLayout::recomputedGradient), arguments.sums.workgroups, arguments,
              operands.stream);
    } else {
      const auto arguments = gradientArguments(problem, operands);
      enqueue(supportKernel(ArgumentLayout::biasGradient), arguments.workgroups, arguments, operands.stream);
    }
  }
  if (plan.solution == nullptr) return;

  const Kernel& kernel = catalog_.kernelOf(*plan.solution);
  const Workspace workspace = Workspace::of(problem, plan, kernel, operands.workspace, counters_);
  if (operands.extras.amax != nullptr)
    enqueueZeros(std::as_writable_bytes(std::span(operands.extras.amax, 1)), operands.stream,
                 operands.extras.veto);
  if (!workspace.zeroFirst.empty()) enqueueZeros(workspace.zeroFirst, operands.stream);
  if (problem.operation == Operation::grouped) {
    launchGroups(problem, plan, operands, workspace, caller);
  } else if (plan.repacking) {
    launchRepacked(problem, plan, operands, workspace);
  } else {
    enqueueGemm(problem, plan, gemmOf(problem, plan, operands, workspace), operands.stream);
  }
  if (plan.keepsRowSums) {
    const auto arguments = gradientArguments(problem, operands, kernel, workspace.rowSums);
    continueWriting(true, [&] {
      enqueue(supportKernel(ArgumentLayout::biasGradient), arguments.workgroups, arguments, operands.stream);
    });
  }
}

void GpuBackend::enqueueGemm(const Problem& problem, const Plan& plan, const GemmArguments& gemm,
                             Stream stream) {
  const uint32_t workers = gemm.schedule.workers.value;
  const Kernel& kernel = catalog_.kernelOf(*plan.solution);
  if (kernel.arguments == ArgumentLayout::tiny)
    return enqueue(plan.solution->kernel, workers, tinyArguments(problem, kernel, gemm), stream);
  enqueue(catalog_.launchedFor(problem, *plan.solution), workers, gemm, stream);
}

void GpuBackend::enqueueSetUp(const Problem& /*problem*/, const Plan& /*plan*/,
                              const support::GroupArguments& arguments, Stream stream) {
  enqueue(supportKernel(ArgumentLayout::groupSetUp), arguments.workgroupsToFill(), arguments, stream);
}

void GpuBackend::enqueueZeros(std::span<std::byte> words, Stream stream, Veto veto) {
  auto arguments = transformArguments(zeroingOf(words.data(), std::ssize(words) / 4, DataType::i32));
  arguments.veto = veto;
  enqueue(supportKernel(ArgumentLayout::matrixTransform), arguments.workgroups, arguments, stream);
}

void GpuBackend::launchRepacked(const Problem& problem, const Plan& plan, const Operands& operands,
                                const Workspace& workspace) {
  // The plan knew only the lesser alignment of the two pointers.
  const Kernel& kernel = catalog_.kernelOf(*plan.solution);
  const Repacking needed =
      problem.pointerArrays
          ? plan.repacking
          : Repacking::of(problem, kernel.limits, alignmentOf(operands.a), alignmentOf(operands.b));
  const Repacking repacking{needed.a && plan.repacking.a, needed.b && plan.repacking.b};
  const ScalesOfOperands scales = scalesOf(problem, operands);
  if (!plan.slicing) return launchRound(problem, plan, operands, scales, workspace, repacking, repacking);
  if (plan.blockRows == 0) return launchSlices(problem, plan, operands, scales, workspace, repacking);

  for (int64_t matrix = 0; matrix < problem.batch; ++matrix) {
    const Operands ofMatrix = operandsFrom(problem, operands, &Problem::batch, matrix);
    const ScalesOfOperands scalesOfMatrix = scalesFrom(scales, &Problem::batch, matrix);
    for (int64_t row = 0; row < problem.m; row += plan.blockRows) {
      continueWriting(matrix != 0 || row != 0, [&] {
        launchSlices(blockOf(problem, plan.blockRows, row), plan,
                     operandsFrom(problem, ofMatrix, &Problem::m, row),
                     scalesFrom(scalesOfMatrix, &Problem::m, row), workspace, repacking);
      });
    }
  }
}

void GpuBackend::launchSlices(const Problem& problem, const Plan& plan, const Operands& operands,
                              const ScalesOfOperands& scales, const Workspace& workspace,
                              Repacking repacking) {
  const Kernel& kernel = catalog_.kernelOf(*plan.solution);
  const auto [side, size] = plan.slicing;
  const Repacking sliced = slicedCopies(problem, repacking, side);
  Plan round = plan;
  for (int64_t first = 0; first < problem.*side; first += size) {
    const Slice slice = Slice::of(problem, plan, kernel, first);
    round.partition = slice.partition;
    const Operands part = operandsFrom(problem, operands, side, first);
    continueWriting(first != 0, [&] {
      launchRound(slice.problem, round, part, scalesFrom(scales, side, first), workspace, repacking,
                  first == 0 ? repacking : sliced);
    });
  }
}

void GpuBackend::launchRound(const Problem& problem, const Plan& plan, const Operands& operands,
                             const ScalesOfOperands& scales, const Workspace& workspace, Repacking read,
                             Repacking made) {
  const Repacked repacked = Repacked::of(problem, catalog_.kernelOf(*plan.solution).limits, read);
  const auto arguments =
      repackArguments(problem, operands, scales, repacked, made.a ? workspace.copyOfA : nullptr,
                      made.b ? workspace.copyOfB : nullptr);
  if (made) enqueue(supportKernel(ArgumentLayout::repack), arguments.workgroups, arguments, operands.stream);

  Operands copies = operands;
  if (read.a) copies.a = workspace.copyOfA;
  if (read.b) copies.b = workspace.copyOfB;
  GemmArguments gemm = gemmOf(repacked.problem, plan, copies, workspace);
  const auto point = [](BlockScales& seen, const BlockScales& given, const std::byte* copy, size_t offset) {
    if (offset == 0) {
      seen = given;
    } else {
      seen.data = copy + offset;
    }
  };
  point(gemm.blockScalesA, scales.a, workspace.copyOfA, repacked.scalesOfA);
  point(gemm.blockScalesB, scales.b, workspace.copyOfB, repacked.scalesOfB);
  enqueueGemm(repacked.problem, plan, gemm, operands.stream);
}

GemmArguments GpuBackend::gemmOf(const Problem& problem, const Plan& plan, const Operands& operands,
                                 const Workspace& workspace) const {
  GemmArguments gemm = argumentsOf(problem, operands);
  gemm.schedule = scheduleOf(problem, plan, catalog_.kernelOf(*plan.solution), device());
  gemm.fixup = workspace.fixup;
  gemm.rowSums = workspace.rowSums;
  gemm.table = workspace.table;
  return gemm;
}

std::optional<Plan> GpuBackend::generalPlanBehind(const Problem& problem, const Plan& plan) const {
  if (!problem.groupsOnDevice || takesAnyGroup(catalog_.kernelOf(*plan.solution))) return std::nullopt;
  // Selection has seen every address of a stack whose tokens lie along K.
  if (problem.stacking != Stacking::none && problem.layout.b == Transpose::no) return std::nullopt;
  const Kernel& planned = catalog_.kernelOf(*plan.solution);
  const auto found = std::ranges::find_if(generalGrouped_, [&](const Solution* solution) {
    // A group that would get other bits from the general kernel is refused instead.
    if (needsOneOrder(problem) && SummationOrder::of(problem, catalog_.kernelOf(*solution), 1) !=
                                      SummationOrder::of(problem, planned, 1))
      return false;
    if (problem.gated() && catalog_.kernelOf(*solution).gatedTwin == 0) return false;
    if (problem.shuffledA && !catalog_.kernelOf(*solution).limits.readsShuffled) return false;
    return solution->types == problem.types && solution->layout == problem.layout &&
           solution->takesScales(problem) &&
           !(catalog_.kernelOf(*solution).limits.unswizzled && (problem.swizzledA || problem.swizzledB));
  });
  if (found == generalGrouped_.end()) return std::nullopt;
  const Solution& solution = **found;
  // As many units as the plan keeps busy, which respects the caller's limit on them.
  const int32_t units = lesser(ceilDiv(plan.partition.grid, planned.occupancy), device().computeUnits);
  const int32_t workgroups =
      units * (problem.computeUnitTarget > 0 ? 1 : catalog_.kernelOf(solution).occupancy);
  return Plan{.solution = &solution, .partition = {roundUp(workgroups, solution.cluster.volume()), 1}};
}

void GpuBackend::launchGroups(const Problem& problem, const Plan& plan, const Operands& operands,
                              const Workspace& workspace, Caller caller) {
  using support::GroupArguments;
  GemmArguments gemm = gemmOf(problem, plan, operands, workspace);
  const std::optional<Plan> general = generalPlanBehind(problem, plan);
  if (general) load(catalog_.launchedFor(problem, *general->solution));
  GroupArguments arguments = groupArguments(problem, operands, plan, general, catalog_, device(), gemm);
  arguments.handedOverTiles = general ? workspace.handedOverTiles : nullptr;
  arguments.unreported = refusals_.onDevice + wordOf(caller);
  for (; arguments.first < gemm.table.count; arguments.first = arguments.end) {
    if (!arguments.onDevice) {
      arguments.end = lesser(arguments.first + GroupArguments::kMaxListed, gemm.table.count);
      for (uint32_t group = arguments.first; group < arguments.end; ++group)
        arguments.listed[group - arguments.first] = operands.groups->at(group);
    }
    enqueueSetUp(problem, plan, arguments, operands.stream);
  }
  // These take a launch of their own, as they may write the status only after it has been cleared.
  if (arguments.onDevice && arguments.end > support::kThreads) {
    arguments.job = support::GroupJob::checkLaterDs;
    enqueue(supportKernel(ArgumentLayout::groupSetUp), (arguments.end - 1) / support::kThreads, arguments,
            operands.stream);
  }
  enqueueGemm(problem, plan, gemm, operands.stream);
  if (!general) return;

  gemm.schedule = scheduleOf(problem, *general, catalog_.kernelOf(*general->solution), device());
  gemm.table.firstTiles = workspace.handedOverTiles;
  continueWriting(true, [&] { enqueueGemm(problem, *general, gemm, operands.stream); });
}

Veto GpuBackend::checkBatch(const support::Batch& batch, Stream stream, Caller caller) {
  support::GroupArguments arguments{};
  arguments.job = support::GroupJob::checkBatch;
  arguments.batch = batch;
  arguments.launch.extras.veto = counters_.nextVeto();
  arguments.unreported = refusals_.onDevice + wordOf(caller);
  enqueue(supportKernel(ArgumentLayout::groupSetUp), ceilDiv(batch.operands[0].count, batch.chunk), arguments,
          stream);
  return arguments.launch.extras.veto;
}

std::optional<std::string> GpuBackend::takeRefusal(Caller caller) {
  return takeRefusalFrom(refusals_.page->words[wordOf(caller)]);
}

void GpuBackend::transform(const MatrixTransform& transform, Stream stream) {
  const auto arguments = transformArguments(transform);
  enqueue(supportKernel(ArgumentLayout::matrixTransform), arguments.workgroups, arguments, stream);
}

}  // namespace gemmlt
