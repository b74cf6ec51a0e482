// The classes and functions of hipBLASLt's hipblaslt-ext.hpp, in C++17 over gemmlt.h. docs/migrating.md has
// the rename that leads here. Calls give a status, and gemmltGetLastError the reason.
#ifndef GEMMLT_GEMMLT_EXT_HPP
#define GEMMLT_GEMMLT_EXT_HPP

#include <gemmlt/ext/runtime.hpp>
#include <gemmlt/ext/user_arguments.hpp>
#include <gemmlt/ext/work.hpp>
#include <map>

namespace gemmlt_ext {
inline namespace v1 {
inline namespace GEMMLT_EXT_RUNTIME {

// In order: setProblem; algoGetHeuristic or isAlgoSupported; initialize; and run, any number of times.
class GemmInstance {
 public:
  virtual ~GemmInstance() = default;
  GemmInstance(GemmInstance&&) noexcept = default;
  GemmInstance& operator=(GemmInstance&&) noexcept = default;

  gemmltStatus_t algoGetHeuristic(int requestedAlgoCount, const GemmPreference& preference,
                                  std::vector<gemmltMatmulHeuristicResult_t>& results) {
    return detail::guarded("algoGetHeuristic", [&] {
      // Programs ask for INT_MAX to get all, and no catalog has this many for one problem.
      constexpr int kMostAlgos = 4096;
      results.clear();
      uniform_ = preference.getUniformSummationOrder();
      passOnUniformity();
      results = work().heuristic(std::min(requestedAlgoCount, kMostAlgos), preference.getMaxWorkspaceBytes());
      for (const detail::Result& result : results) report(result.algo, {}, result.workspaceSize);
    });
  }

  gemmltStatus_t isAlgoSupported(const gemmltMatmulAlgo_t& algo, size_t& workspaceBytes) {
    return isAlgoSupported(algo, GemmTuning(), workspaceBytes);
  }

  gemmltStatus_t isAlgoSupported(const gemmltMatmulAlgo_t& algo, const GemmTuning& tuning,
                                 size_t& workspaceBytes) {
    return detail::guarded("isAlgoSupported", [&] {
      const detail::Result result = plan(algo, tuning, maxWorkspaceBytes_.value_or(SIZE_MAX));
      report(algo, tuning, result.workspaceSize);
      workspaceBytes = result.workspaceSize;
    });
  }

  // The size of the workspace that initialize gets. Unless it is set, that is taken to be what
  // algoGetHeuristic or isAlgoSupported of this object gave for the algo or its solution, or else 0.
  void setMaxWorkspaceBytes(size_t bytes) { maxWorkspaceBytes_ = bytes; }
  size_t getMaxWorkspaceBytes() const { return maxWorkspaceBytes_.value_or(0); }

  // Nothing is enqueued and either form of run may follow, so the last two parameters make no difference.
  gemmltStatus_t initialize(const gemmltMatmulAlgo_t& algo, void* workspace, bool useUserArgs = true,
                            detail::Stream stream = nullptr) {
    return initialize(algo, GemmTuning(), workspace, useUserArgs, stream);
  }

  gemmltStatus_t initialize(const gemmltMatmulAlgo_t& algo, const GemmTuning& tuning, void* workspace,
                            bool /*useUserArgs*/ = true, detail::Stream /*stream*/ = nullptr) {
    return detail::guarded("initialize", [&] {
      launch_.reset();
      if (workspace == nullptr && getMaxWorkspaceBytes() != 0) {
        detail::invalid("workspace is null, but setMaxWorkspaceBytes gave it " +
                        std::to_string(getMaxWorkspaceBytes()) + " bytes");
      }
      const size_t limit = workspace == nullptr ? 0 : maxWorkspaceBytes_.value_or(reportedFor(algo, tuning));
      const detail::Result result = plan(algo, tuning, limit);
      // Groups that lack the room for one launch run one by one.
      if (result.workspaceSize > limit && gemmType_ == GemmType::GEMMLT_GEMM) {
        detail::invalid("the algo needs " + std::to_string(result.workspaceSize) +
                        " bytes of workspace, but only " + std::to_string(limit) +
                        " are known to be there; setMaxWorkspaceBytes gives the size");
      }
      launch_ = {result.algo, workspace, std::min(result.workspaceSize, limit), work().pins(result.algo)};
    });
  }

#if GEMMLT_EXT_HAS_HIP
  gemmltStatus_t run(hipStream_t stream, hipEvent_t start = nullptr, hipEvent_t stop = nullptr) {
    return detail::guarded("run", [&] {
      const detail::Launch& planned = launch();
      detail::mark(start, stream);
      work().run(planned, stream);
      detail::mark(stop, stream);
    });
  }
#else
  gemmltStatus_t run(void* stream) {
    return detail::guarded("run", [&] { work().run(launch(), stream); });
  }
#endif

  GemmType getGemmType() const { return gemmType_; }
  size_t getGemmCount() const { return work_ ? work_->matmuls.size() : 0; }

  // Both are "" before initialize.
  std::string getSolutionName() const { return nameOf("getSolutionName", gemmltMatmulAlgoGetSolutionName); }
  std::string getKernelName() const { return nameOf("getKernelName", gemmltMatmulAlgoGetKernelName); }

 protected:
  GemmInstance(gemmltHandle_t handle, GemmType gemmType, const GemmProblemType& type)
      : handle_(handle), gemmType_(gemmType), type_(type) {}

  // `describe` adds the matmuls to a vector. Programs seldom look at the status, so a failure leaves no
  // problem behind, and later calls repeat its reason.
  template <class Describe>
  gemmltStatus_t adopt(const Describe& describe) {
    work_.reset();
    launch_.reset();
    const gemmltStatus_t status = detail::guarded("setProblem", [&] {
      std::vector<detail::Matmul> matmuls;
      describe(matmuls);
      std::unique_ptr<detail::Work> next;
      if (gemmType_ == GemmType::GEMMLT_GEMM) {
        next = std::make_unique<detail::Single>(handle_, std::move(matmuls));
        next->heuristic(1, SIZE_MAX);
      } else {
        // One launch would check only the first group's descriptors.
        detail::OneByOne each(handle_, std::move(matmuls));
        each.heuristic(1, SIZE_MAX);
        next = detail::workOfGroups(handle_, std::move(each.matmuls));
      }
      type_ = next->matmuls[0].type();
      work_ = std::move(next);
      passOnUniformity();
    });
    if (status != GEMMLT_STATUS_SUCCESS) refusal_ = {status, gemmltGetLastError()};
    return status;
  }

  detail::Work& work() const {
    if (!work_) throw detail::Error(refusal_.first, "there is no problem to work on; " + refusal_.second);
    return *work_;
  }

  const detail::Launch& launch() const {
    work();
    if (!launch_) detail::invalid("initialize has not succeeded since the latest setProblem");
    return *launch_;
  }

  // Of the first group, or before any problem the constructor's.
  const GemmProblemType& problemType() const { return type_; }

 private:
  using Key = std::pair<int, uint16_t>;

  static Key keyOf(const detail::Algo& algo, const GemmTuning& tuning) {
    return {getIndexFromAlgo(algo), tuning.getSplitK()};
  }

  void report(const detail::Algo& algo, const GemmTuning& tuning, size_t bytes) {
    size_t& most = reported_[keyOf(algo, tuning)][algo.max_workspace_bytes];
    most = std::max(most, bytes);
  }

  // A solution needs another size under each limit. An algo that was made again from its index does not tell
  // which of those the program has allocated, so it gets the least.
  size_t reportedFor(const detail::Algo& algo, const GemmTuning& tuning) {
    const auto& byLimit = reported_[keyOf(algo, tuning)];
    if (const auto own = byLimit.find(algo.max_workspace_bytes); own != byLimit.end()) return own->second;
    size_t least = byLimit.empty() ? 0 : SIZE_MAX;
    for (const auto& [limit, bytes] : byLimit) least = std::min(least, bytes);
    return least;
  }

  void passOnUniformity() {
    for (detail::Matmul& matmul : work().matmuls) matmul.setUniform(uniform_);
  }

  // It needs more workspace than the limit only if the algo has no plan within that.
  detail::Result plan(detail::Algo algo, const GemmTuning& tuning, size_t limit) const {
    const detail::Work& problem = work();
    const int32_t splitK = tuning.getSplitK();
    if (tuning.getWgm() != 0)
      detail::unsupported("wgm is " + std::to_string(tuning.getWgm()) +
                          ", but the library chooses the order of tiles");
    if (gemmType_ != GemmType::GEMMLT_GEMM && splitK > 1)
      detail::unsupported("splitK is " + std::to_string(splitK) + ", but groups take no split of K");
    const auto planAfresh = [&] {
      const int32_t grid = 0;
      detail::check(gemmltMatmulAlgoSetAttribute(&algo, GEMMLT_ALGO_GRID, &grid, sizeof grid));
      detail::check(gemmltMatmulAlgoSetAttribute(&algo, GEMMLT_ALGO_SPLIT_K, &splitK, sizeof splitK));
      return problem.complete(algo);
    };
    const detail::Result unlimited = splitK == 0 ? problem.complete(algo) : planAfresh();
    if (unlimited.workspaceSize <= limit) return unlimited;
    algo.max_workspace_bytes = limit;
    try {
      return planAfresh();
    } catch (const detail::Error&) {
      return unlimited;  // Its kernel must repack an operand, whatever the split.
    }
  }

  std::string nameOf(const char* function, detail::GetName getName) const {
    std::string name;
    detail::guarded(function, [&] { name = work().name(getName, launch()); });
    return name;
  }

  gemmltHandle_t handle_;
  GemmType gemmType_;
  GemmProblemType type_;
  std::unique_ptr<detail::Work> work_;
  std::pair<gemmltStatus_t, std::string> refusal_{GEMMLT_STATUS_INVALID_VALUE,
                                                  "setProblem has not been called"};
  std::optional<detail::Launch> launch_;
  std::optional<size_t> maxWorkspaceBytes_;
  std::map<Key, std::map<size_t, size_t>> reported_;
  bool uniform_ = false;
};

class Gemm : public GemmInstance {
 public:
  explicit Gemm(gemmltHandle_t handle, gemmltOperation_t opA, gemmltOperation_t opB, gemmltDataType_t typeA,
                gemmltDataType_t typeB, gemmltDataType_t typeC, gemmltDataType_t typeD,
                gemmltComputeType_t typeCompute)
      : GemmInstance(handle, GemmType::GEMMLT_GEMM, {opA, opB, typeA, typeB, typeC, typeD, typeCompute}) {}

  explicit Gemm(gemmltHandle_t handle, gemmltMatmulDesc_t desc, const void* alpha, const void* a,
                gemmltMatrixLayout_t aLayout, const void* b, gemmltMatrixLayout_t bLayout, const void* beta,
                const void* c, gemmltMatrixLayout_t cLayout, void* d, gemmltMatrixLayout_t dLayout)
      : GemmInstance(handle, GemmType::GEMMLT_GEMM, {}) {
    setProblem(desc, alpha, a, aLayout, b, bLayout, beta, c, cLayout, d, dLayout);
  }

  // The matrices are packed.
  gemmltStatus_t setProblem(int64_t m, int64_t n, int64_t k, int64_t batchCount, const GemmEpilogue& epilogue,
                            const GemmInputs& inputs) {
    return set(problemType(), detail::Sizes::packed(m, n, k, batchCount, problemType()), epilogue, inputs);
  }

  gemmltStatus_t setProblem(int64_t m, int64_t n, int64_t k, int64_t batchCount, int64_t lda, int64_t ldb,
                            int64_t ldc, int64_t ldd, int64_t strideA, int64_t strideB, int64_t strideC,
                            int64_t strideD, const GemmEpilogue& epilogue, const GemmInputs& inputs,
                            const GemmProblemType& type) {
    return set(type,
               detail::Sizes{m, n, k, batchCount, {lda, ldb, ldc, ldd}, {strideA, strideB, strideC, strideD}},
               epilogue, inputs);
  }

  gemmltStatus_t setProblem(gemmltMatmulDesc_t desc, const void* alpha, const void* a,
                            gemmltMatrixLayout_t aLayout, const void* b, gemmltMatrixLayout_t bLayout,
                            const void* beta, const void* c, gemmltMatrixLayout_t cLayout, void* d,
                            gemmltMatrixLayout_t dLayout) {
    return set(desc, alpha, a, aLayout, b, bLayout, beta, c, cLayout, d, dLayout);
  }

  GemmProblemType getProblemTypes() const { return problemType(); }

 private:
  template <class... Arguments>
  gemmltStatus_t set(const Arguments&... arguments) {
    return adopt([&](std::vector<detail::Matmul>& matmuls) { matmuls.emplace_back(arguments...); });
  }
};

// Each vector has an entry for every group, but the last epilogue also stands for any groups after it.
class GroupedGemm : public GemmInstance {
  using Numbers = const std::vector<int64_t>&;
  using Pointers = const std::vector<void*>&;
  using Layouts = const std::vector<gemmltMatrixLayout_t>&;

 public:
  explicit GroupedGemm(gemmltHandle_t handle, gemmltOperation_t opA, gemmltOperation_t opB,
                       gemmltDataType_t typeA, gemmltDataType_t typeB, gemmltDataType_t typeC,
                       gemmltDataType_t typeD, gemmltComputeType_t typeCompute)
      : GemmInstance(handle, GemmType::GEMMLT_GROUPED_GEMM,
                     {opA, opB, typeA, typeB, typeC, typeD, typeCompute}) {}

  explicit GroupedGemm(gemmltHandle_t handle, const std::vector<gemmltMatmulDesc_t>& descs, Pointers alpha,
                       Pointers a, Layouts aLayouts, Pointers b, Layouts bLayouts, Pointers beta, Pointers c,
                       Layouts cLayouts, Pointers d, Layouts dLayouts)
      : GemmInstance(handle, GemmType::GEMMLT_GROUPED_GEMM, {}) {
    setProblem(descs, alpha, a, aLayouts, b, bLayouts, beta, c, cLayouts, d, dLayouts);
  }

  // The matrices are packed.
  gemmltStatus_t setProblem(Numbers m, Numbers n, Numbers k, Numbers batchCount,
                            const std::vector<GemmEpilogue>& epilogues,
                            const std::vector<GemmInputs>& inputs) {
    const GemmProblemType type = problemType();
    return set({m.size(), n.size(), k.size(), batchCount.size(), inputs.size()}, [&](size_t i) {
      return detail::Matmul(type, detail::Sizes::packed(m[i], n[i], k[i], batchCount[i], type),
                            epilogueOf(epilogues, i), inputs[i]);
    });
  }

  gemmltStatus_t setProblem(Numbers m, Numbers n, Numbers k, Numbers batchCount, Numbers lda, Numbers ldb,
                            Numbers ldc, Numbers ldd, Numbers strideA, Numbers strideB, Numbers strideC,
                            Numbers strideD, const std::vector<GemmEpilogue>& epilogues,
                            const std::vector<GemmInputs>& inputs, const GemmProblemType& type) {
    const auto matmulAt = [&](size_t i) {
      const detail::Sizes sizes{m[i],
                                n[i],
                                k[i],
                                batchCount[i],
                                {lda[i], ldb[i], ldc[i], ldd[i]},
                                {strideA[i], strideB[i], strideC[i], strideD[i]}};
      return detail::Matmul(type, sizes, epilogueOf(epilogues, i), inputs[i]);
    };
    return set({m.size(), n.size(), k.size(), batchCount.size(), lda.size(), ldb.size(), ldc.size(),
                ldd.size(), strideA.size(), strideB.size(), strideC.size(), strideD.size(), inputs.size()},
               matmulAt);
  }

  gemmltStatus_t setProblem(const std::vector<gemmltMatmulDesc_t>& descs, Pointers alpha, Pointers a,
                            Layouts aLayouts, Pointers b, Layouts bLayouts, Pointers beta, Pointers c,
                            Layouts cLayouts, Pointers d, Layouts dLayouts) {
    const auto matmulAt = [&](size_t i) {
      return detail::Matmul(descs[i], alpha[i], a[i], aLayouts[i], b[i], bLayouts[i], beta[i], c[i],
                            cLayouts[i], d[i], dLayouts[i]);
    };
    return set({descs.size(), alpha.size(), a.size(), aLayouts.size(), b.size(), bLayouts.size(), beta.size(),
                c.size(), cLayouts.size(), d.size(), dLayouts.size()},
               matmulAt);
  }

  std::vector<GemmProblemType> getProblemTypes() const { return {problemType()}; }

  // Writes a UserArguments for each group to host memory.
  gemmltStatus_t getDefaultValueForDeviceUserArguments(void* hostUserArgs) const {
    return detail::guarded("getDefaultValueForDeviceUserArguments", [&] {
      const std::vector<detail::Matmul>& matmuls = work().matmuls;
      if (hostUserArgs == nullptr) detail::invalid("hostUserArgs is null");
      std::vector<UserArguments> records(matmuls.size());
      for (size_t i = 0; i < records.size(); ++i)
        detail::inGroup(i, [&] { records[i] = detail::recordOf(matmuls[i]); });
      std::memcpy(hostUserArgs, records.data(), records.size() * sizeof(UserArguments));
    });
  }

  using GemmInstance::run;

  // Runs the groups as the records on the device describe them. It waits for the stream, to read those.
  gemmltStatus_t run(void* deviceUserArgs, detail::Stream stream) {
    return detail::guarded("run", [&] {
      const detail::Launch& planned = launch();
      const detail::Work& original = work();
      if (deviceUserArgs == nullptr) detail::invalid("deviceUserArgs is null");
      std::vector<UserArguments> records(original.matmuls.size());
      detail::download(original.handle, records.data(), deviceUserArgs,
                       records.size() * sizeof(UserArguments), stream);
      std::vector<detail::Matmul> matmuls;
      for (size_t i = 0; i < records.size(); ++i)
        detail::inGroup(i, [&] { matmuls.push_back(detail::matmulOf(records[i], original.matmuls[i])); });
      detail::workOfGroups(original.handle, std::move(matmuls))->run(planned, stream);
    });
  }

 private:
  static const GemmEpilogue& epilogueOf(const std::vector<GemmEpilogue>& epilogues, size_t group) {
    if (epilogues.empty()) detail::invalid("there is no epilogue");
    return epilogues[std::min(group, epilogues.size() - 1)];
  }

  // The first vector gives the count of groups. As in hipBLASLt, the others may be longer.
  template <class MatmulAt>
  gemmltStatus_t set(std::initializer_list<size_t> lengths, const MatmulAt& matmulAt) {
    return adopt([&](std::vector<detail::Matmul>& matmuls) {
      const size_t count = *lengths.begin();
      if (count == 0) detail::invalid("there are no groups");
      if (std::min(lengths) < count) {
        detail::invalid("there are " + std::to_string(count) +
                        " groups, but one of the vectors has a size of " + std::to_string(std::min(lengths)));
      }
      for (size_t i = 0; i < count; ++i) detail::inGroup(i, [&] { matmuls.push_back(matmulAt(i)); });
    });
  }
};

}  // namespace GEMMLT_EXT_RUNTIME
}  // namespace v1
}  // namespace gemmlt_ext

#endif
