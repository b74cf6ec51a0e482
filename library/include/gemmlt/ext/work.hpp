// The three ways in which matmuls reach the C API: a single one, groups in one launch, and groups one by one.
#ifndef GEMMLT_EXT_WORK_HPP
#define GEMMLT_EXT_WORK_HPP

#include <algorithm>
#include <gemmlt/ext/matmul.hpp>
#include <utility>

namespace gemmlt_ext {
inline namespace v1 {
namespace detail {

struct Launch {
  Algo algo;
  void* workspace;
  size_t workspaceBytes;
  bool pinned;  // See Work::pins.
};

class Work {
 public:
  Work(gemmltHandle_t owner, std::vector<Matmul> given) : handle(owner), matmuls(std::move(given)) {}
  virtual ~Work() = default;

  virtual std::vector<Result> heuristic(int count, size_t workspaceLimit) const = 0;
  // Completes an algo, within its max_workspace_bytes if it can.
  virtual Result complete(const Algo& algo) const = 0;
  // Whether groups run one by one on this algo's solution.
  virtual bool pins(const Algo& /*algo*/) const { return false; }
  virtual void run(const Launch& launch, void* stream) const = 0;
  virtual std::string name(GetName getName, const Launch& launch) const {
    return nameOf(getName, handle, launch.algo);
  }

  gemmltHandle_t handle;
  std::vector<Matmul> matmuls;
};

class Single : public Work {
 public:
  using Work::Work;

  std::vector<Result> heuristic(int count, size_t workspaceLimit) const override {
    return matmuls[0].heuristic(handle, count, workspaceLimit);
  }

  Result complete(const Algo& algo) const override {
    Result result{};
    check(matmuls[0].complete(handle, algo, result));
    return result;
  }

  void run(const Launch& launch, void* stream) const override {
    matmuls[0].run(handle, &launch.algo, launch.workspace, launch.workspaceBytes, stream);
  }
};

// Each group takes the library's choice, unless the program has picked a solution that can run them all.
class OneByOne : public Work {
 public:
  using Work::Work;

  std::vector<Result> heuristic(int count, size_t workspaceLimit) const override {
    const auto busy =
        std::find_if_not(matmuls.begin(), matmuls.end(), [](const Matmul& one) { return one.isIdle(); });
    const Matmul& first = busy == matmuls.end() ? matmuls[0] : *busy;
    return {complete(first.heuristic(handle, std::min(count, 1), workspaceLimit)[0].algo)};
  }

  Result complete(const Algo& algo) const override {
    Result result{algo, 0, GEMMLT_STATUS_SUCCESS, 1, {}};
    const char* known = nullptr;
    check(gemmltMatmulAlgoGetSolutionName(handle, &algo, &known));
    const Launch launch{algo, nullptr, algo.max_workspace_bytes, pins(algo)};
    forEach([&](const Matmul& one) {
      result.workspaceSize = std::max(result.workspaceSize, choiceFor(one, launch).workspaceSize);
    });
    return result;
  }

  // An algo with a grid is the heuristic's, which chose it for one group alone.
  bool pins(const Algo& algo) const override {
    int32_t grid = 0;
    check(gemmltMatmulAlgoGetAttribute(&algo, GEMMLT_ALGO_GRID, &grid, sizeof grid, nullptr));
    return grid == 0 && std::all_of(matmuls.begin(), matmuls.end(), [&](const Matmul& one) {
             Result result{};
             return one.isIdle() || one.complete(handle, algo, result) == GEMMLT_STATUS_SUCCESS;
           });
  }

  void run(const Launch& launch, void* stream) const override {
    forEach([&](const Matmul& one) {
      const std::optional<Result> pinned = pinnedFor(one, launch);
      one.run(handle, pinned ? &pinned->algo : nullptr, launch.workspace, launch.workspaceBytes, stream);
    });
  }

  std::string name(GetName getName, const Launch& launch) const override {
    std::string names;
    forEach([&](const Matmul& one) {
      names += names.empty() ? "" : "; ";
      names += nameOf(getName, handle, choiceFor(one, launch).algo);
    });
    return names;
  }

 private:
  // Device records may describe a group that the solution cannot run, or not within the workspace.
  std::optional<Result> pinnedFor(const Matmul& one, const Launch& launch) const {
    if (!launch.pinned) return std::nullopt;
    Algo algo = launch.algo;
    algo.max_workspace_bytes = launch.workspaceBytes;
    Result result{};
    const bool fits = one.complete(handle, algo, result) == GEMMLT_STATUS_SUCCESS &&
                      result.workspaceSize <= launch.workspaceBytes;
    return fits ? std::optional(result) : std::nullopt;
  }

  Result choiceFor(const Matmul& one, const Launch& launch) const {
    const std::optional<Result> pinned = pinnedFor(one, launch);
    return pinned ? *pinned : one.heuristic(handle, 1, launch.workspaceBytes)[0];
  }

  template <class Use>
  void forEach(const Use& use) const {
    for (size_t group = 0; group < matmuls.size(); ++group) {
      if (!matmuls[group].isIdle()) inGroup(group, [&] { use(matmuls[group]); });
    }
  }
};

// Every attribute but the bias and the scales of A and B, for which a grouped matmul has arrays.
inline constexpr std::array kSharedAttributes{GEMMLT_MATMUL_DESC_TRANSA,
                                              GEMMLT_MATMUL_DESC_TRANSB,
                                              GEMMLT_MATMUL_DESC_EPILOGUE,
                                              GEMMLT_MATMUL_DESC_BIAS_DATA_TYPE,
                                              GEMMLT_MATMUL_DESC_C_SCALE_POINTER,
                                              GEMMLT_MATMUL_DESC_D_SCALE_POINTER,
                                              GEMMLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER,
                                              GEMMLT_MATMUL_DESC_EPILOGUE_AUX_POINTER,
                                              GEMMLT_MATMUL_DESC_EPILOGUE_AUX_LD,
                                              GEMMLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE,
                                              GEMMLT_MATMUL_DESC_POINTER_MODE,
                                              GEMMLT_MATMUL_DESC_AMAX_D_POINTER,
                                              GEMMLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE,
                                              GEMMLT_MATMUL_DESC_A_SCALE_MODE,
                                              GEMMLT_MATMUL_DESC_B_SCALE_MODE,
                                              GEMMLT_MATMUL_DESC_SM_COUNT_TARGET,
                                              GEMMLT_MATMUL_DESC_D_OUT_SCALE_POINTER,
                                              GEMMLT_MATMUL_DESC_D_OUT_SCALE_MODE,
                                              GEMMLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_A_EXT,
                                              GEMMLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_B_EXT,
                                              GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG0_EXT,
                                              GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG1_EXT,
                                              GEMMLT_MATMUL_DESC_UNIFORM_SUMMATION_ORDER_EXT,
                                              GEMMLT_MATMUL_DESC_A_INT4_ENCODING_EXT,
                                              GEMMLT_MATMUL_DESC_FAST_ACCUM,
                                              GEMMLT_MATMUL_DESC_ALPHA_BATCH_STRIDE,
                                              GEMMLT_MATMUL_DESC_BETA_BATCH_STRIDE,
                                              GEMMLT_MATMUL_DESC_A_SCALE_LINE_STRIDE,
                                              GEMMLT_MATMUL_DESC_A_SCALE_BLOCK_STRIDE,
                                              GEMMLT_MATMUL_DESC_B_SCALE_LINE_STRIDE,
                                              GEMMLT_MATMUL_DESC_B_SCALE_BLOCK_STRIDE,
                                              GEMMLT_MATMUL_DESC_GATE_LAYOUT};

// Whether the descriptors and the factors of `lead` can stand for those of `other` in a grouped matmul.
inline bool canLead(const Matmul& lead, const Matmul& other) {
  bool same = lead.computeType == other.computeType && lead.scaleType == other.scaleType &&
              lead.alpha == other.alpha && lead.beta == other.beta;
  for (const auto attribute : kSharedAttributes)
    same = same && bitsOf(lead.desc, attribute) == bitsOf(other.desc, attribute);
  for (const auto scale : {GEMMLT_MATMUL_DESC_A_SCALE_POINTER, GEMMLT_MATMUL_DESC_B_SCALE_POINTER})
    same = same && (lead.pointer(scale) == nullptr) == (other.pointer(scale) == nullptr);
  // These would step from group to group.
  for (const auto stride : {GEMMLT_MATMUL_DESC_ALPHA_BATCH_STRIDE, GEMMLT_MATMUL_DESC_BETA_BATCH_STRIDE})
    same = same && bitsOf(lead.desc, stride) == 0;
  for (const Operand operand : {kA, kB, kC, kD}) {
    for (const auto attribute : {GEMMLT_MATRIX_LAYOUT_TYPE, GEMMLT_MATRIX_LAYOUT_ORDER,
                                 GEMMLT_MATRIX_LAYOUT_BATCH_COUNT, GEMMLT_MATRIX_LAYOUT_BATCH_MODE})
      same = same &&
             lead.layouts[operand].get<int32_t>(attribute) == other.layouts[operand].get<int32_t>(attribute);
  }
  return same;
}

// A plain solution cannot run groups in one launch, so with one they go one by one after all.
class Together : public OneByOne {
 public:
  Together(gemmltHandle_t owner, std::vector<Matmul> given, size_t lead)
      : OneByOne(owner, std::move(given)),
        lead_(matmuls[lead]),
        groups_(static_cast<int32_t>(matmuls.size())) {
    constexpr std::array kSizes{GEMMLT_GROUPED_DESC_M_ARRAY,   GEMMLT_GROUPED_DESC_N_ARRAY,
                                GEMMLT_GROUPED_DESC_K_ARRAY,   GEMMLT_GROUPED_DESC_LDA_ARRAY,
                                GEMMLT_GROUPED_DESC_LDB_ARRAY, GEMMLT_GROUPED_DESC_LDC_ARRAY,
                                GEMMLT_GROUPED_DESC_LDD_ARRAY};
    constexpr std::array kVectors{
        std::pair{GEMMLT_MATMUL_DESC_BIAS_POINTER, GEMMLT_GROUPED_DESC_BIAS_ARRAY},
        std::pair{GEMMLT_MATMUL_DESC_A_SCALE_POINTER, GEMMLT_GROUPED_DESC_A_SCALE_ARRAY},
        std::pair{GEMMLT_MATMUL_DESC_B_SCALE_POINTER, GEMMLT_GROUPED_DESC_B_SCALE_ARRAY}};
    for (const Matmul& one : matmuls) {
      const Sizes own = one.isIdle() ? Sizes{} : one.sizes();
      const std::array values{own.m, own.n, own.k, own.ld[kA], own.ld[kB], own.ld[kC], own.ld[kD]};
      for (size_t i = 0; i < sizes_.size(); ++i) sizes_[i].push_back(values[i]);
      for (size_t i = 0; i < vectors_.size(); ++i) vectors_[i].push_back(one.pointer(kVectors[i].first));
      for (const Operand operand : {kA, kB, kC}) inputs_[operand].push_back(one.data[operand]);
      outputs_.push_back(one.output());
    }
    for (size_t i = 0; i < sizes_.size(); ++i) groups_.set(kSizes[i], sizes_[i].data());
    for (size_t i = 0; i < vectors_.size(); ++i) {
      if (vectors_[i][lead] != nullptr) groups_.set(kVectors[i].second, vectors_[i].data());
    }
  }

  bool hasKernel() const {
    std::vector<Result> results;
    return isSupported(offer(1, SIZE_MAX, results));
  }

  std::vector<Result> heuristic(int count, size_t workspaceLimit) const override {
    std::vector<Result> results;
    check(offer(count, workspaceLimit, results));
    return results;
  }

  // The table of groups has one size, and with less room the C API runs them one by one.
  Result complete(const Algo& given) const override {
    if (pins(given)) return OneByOne::complete(given);
    const auto& [a, b, c, d] = lead_.layouts;
    Algo algo = given;
    algo.max_workspace_bytes = SIZE_MAX;
    Result result{};
    check(gemmltGroupedMatmulAlgoCheck(handle, groups_, lead_.desc, a, b, c, d, &algo, &result));
    return result;
  }

  // Device records may describe other groups than those that the algo was chosen for.
  void run(const Launch& launch, void* stream) const override {
    if (launch.pinned) return OneByOne::run(launch, stream);
    const auto multiply = [&](const Algo* algo) {
      const auto& [a, b, c, d] = lead_.layouts;
      return gemmltGroupedMatmul(handle, groups_, lead_.desc, lead_.alpha.pointer(), inputs_[kA].data(), a,
                                 inputs_[kB].data(), b, lead_.beta.pointer(), inputs_[kC].data(), c,
                                 outputs_.data(), d, algo, launch.workspace, launch.workspaceBytes, stream);
    };
    if (!isSupported(multiply(&launch.algo))) check(multiply(nullptr));
  }

  std::string name(GetName getName, const Launch& launch) const override {
    return launch.pinned ? OneByOne::name(getName, launch) : nameOf(getName, handle, launch.algo);
  }

 private:
  gemmltStatus_t offer(int count, size_t workspaceLimit, std::vector<Result>& results) const {
    const auto& [a, b, c, d] = lead_.layouts;
    results.resize(static_cast<size_t>(std::max(count, 1)));
    int found = 0;
    const gemmltStatus_t status = gemmltGroupedMatmulAlgoGetHeuristic(
        handle, groups_, lead_.desc, a, b, c, d, gemmlt::MatmulPreference(workspaceLimit), count,
        results.data(), &found);
    results.resize(static_cast<size_t>(found));
    return status;
  }

  const Matmul& lead_;
  gemmlt::GroupedDesc groups_;
  std::array<std::vector<int64_t>, 7> sizes_;
  std::array<std::vector<const void*>, 3> vectors_, inputs_;
  std::vector<void*> outputs_;
};

// hipBLASLt lets groups differ in ways that one launch here does not.
inline std::unique_ptr<Work> workOfGroups(gemmltHandle_t handle, std::vector<Matmul> matmuls) {
  std::optional<size_t> lead;
  bool alike = true;
  for (size_t group = 0; group < matmuls.size() && alike; ++group) {
    if (matmuls[group].isIdle()) continue;
    lead = lead.value_or(group);
    alike = canLead(matmuls[*lead], matmuls[group]);
  }
  if (lead && alike) {
    auto together = std::make_unique<Together>(handle, std::move(matmuls), *lead);
    if (together->hasKernel()) return together;
    matmuls = std::move(together->matmuls);
  }
  return std::make_unique<OneByOne>(handle, std::move(matmuls));
}

}  // namespace detail
}  // namespace v1
}  // namespace gemmlt_ext

#endif
