// Calls the library as PyTorch does: new descriptors each time, the heuristic, and one buffer for C and D.
#include "clients/tests/drop_ins/framework.hpp"

#include <algorithm>

#include "clients/tests/drop_ins/real_library.hpp"

namespace gemmlt::tests {
namespace {

int overwrite(Object* desc) {
  Object* other = nullptr;
  LT(MatmulDescCreate)(&other, 0, 0);
  if constexpr (kIsCuda) {
    *desc = *other;
  } else {
    hipblaslt_ext::copyMatmul(reinterpret_cast<hipblasLtMatmulDescOpaque_t*>(other),
                              reinterpret_cast<hipblasLtMatmulDescOpaque_t*>(desc));
  }
  return LT(MatmulDescDestroy)(other);
}

int askWorkspace(Handle* handle, Object* desc, const std::array<Object*, 4>& layouts,
                 HeuristicResult& result) {
  const auto [a, b, c, d] = layouts;
  if constexpr (kIsCuda) return LT(MatmulAlgoCheck)(handle, desc, a, b, c, d, result.algo.data(), &result);
  const auto typed = [](Object* layout) { return reinterpret_cast<hipblasLtMatrixLayoutOpaque_t*>(layout); };
  return hipblaslt_ext::matmulIsAlgoSupported(
      handle, reinterpret_cast<hipblasLtMatmulDescOpaque_t*>(desc), nullptr, typed(a), typed(b), nullptr,
      typed(c), typed(d), reinterpret_cast<_hipblasLtMatmulAlgo_t&>(result.algo), result.workspaceSize);
}

int accessSplit(HeuristicResult& result, bool sets) {
  constexpr int kSplitCount = 2;
  auto value = static_cast<int32_t>(result.algo[1]);
  size_t written = 0;
  return sets ? LT(MatmulAlgoConfigSetAttribute)(result.algo.data(), kSplitCount, &value, sizeof(value))
              : LT(MatmulAlgoConfigGetAttribute)(result.algo.data(), kSplitCount, &value, sizeof(value),
                                                 &written);
}

}  // namespace

LtOutcome frameworkMatmul(const LtCall& call) {
  LtOutcome outcome{};
  const auto check = [&](int status) {
    if (outcome.status == 0) outcome.status = status;
  };
  const bool ownsDesc = call.origin == Origin::ownStorage || call.origin == Origin::ownStorageOverwritten;
  Object storage;
  Object* desc = call.storage != nullptr ? static_cast<Object*>(call.storage) : &storage;
  check(ownsDesc ? LT(MatmulDescInit_internal)(desc, sizeof(storage), call.computeType, call.scaleType)
                 : LT(MatmulDescCreate)(&desc, call.computeType, call.scaleType));
  for (const LtSetting& setting : call.settings)
    check(LT(MatmulDescSetAttribute)(desc, setting.attribute, &setting.value, setting.size));
  if (call.origin >= Origin::overwritten) check(overwrite(desc));

  std::array<Object*, 4> layouts{};
  for (size_t i = 0; i < layouts.size(); ++i) {
    const LtLayout& layout = call.layouts[i];
    check(LT(MatrixLayoutCreate)(&layouts[i], layout.type, layout.rows, layout.columns, layout.rows));
    for (const LtSetting& setting : layout.settings)
      check(LT(MatrixLayoutSetAttribute)(layouts[i], setting.attribute, &setting.value, setting.size));
  }
  const auto [a, b, c, d] = layouts;

  Object* preference = nullptr;
  check(LT(MatmulPreferenceCreate)(&preference));
  check(LT(MatmulPreferenceSetAttribute)(preference, 1, &call.workspaceLimit, sizeof(call.workspaceLimit)));
  for (const LtSetting& setting : call.preferences)
    check(LT(MatmulPreferenceSetAttribute)(preference, setting.attribute, &setting.value, setting.size));
  std::array<HeuristicResult, 2> results{};
  int count = 0;
  Handle handle{0, call.uniformSummationOrder};
  static thread_local HeuristicResult result{};
  if (call.algoUse != AlgoUse::kept) {
    check(LT(MatmulAlgoGetHeuristic)(&handle, desc, a, b, c, d, preference, results.size(), results.data(),
                                     &count));
    result = results.at(count - 1);
  }
  if (call.algoUse == AlgoUse::replaced) ++result.algo[2];
  if (call.algoUse == AlgoUse::checked) check(askWorkspace(&handle, desc, layouts, result));
  if (call.algoUse >= AlgoUse::splitSet) check(accessSplit(result, call.algoUse == AlgoUse::splitSet));
  outcome.workspaceBytes = result.workspaceSize;
  check(LT(Matmul)(&handle, desc, call.alpha, call.a, a, call.b, b, call.beta,
                   call.c != nullptr ? call.c : call.d, c, call.d, d,
                   call.algoUse == AlgoUse::leftOut ? nullptr : result.algo.data(), call.workspace,
                   std::max(result.workspaceSize, call.workspaceBytes), call.stream));
  outcome.realMatmuls = handle.matmuls;

  check(LT(MatmulPreferenceDestroy)(preference));
  for (Object* layout : layouts) check(LT(MatrixLayoutDestroy)(layout));
  if (!ownsDesc) check(LT(MatmulDescDestroy)(desc));
  return outcome;
}

}  // namespace gemmlt::tests
