// The functions of gemmlt_ext that need no Gemm: listing, naming and checking algos.
#ifndef GEMMLT_EXT_ALGOS_HPP
#define GEMMLT_EXT_ALGOS_HPP

#include <gemmlt/ext/errors.hpp>
#include <gemmlt/ext/settings.hpp>

namespace gemmlt_ext {
inline namespace v1 {
namespace detail {

using Algo = gemmltMatmulAlgo_t;
using Result = gemmltMatmulHeuristicResult_t;
using GetName = gemmltStatus_t (*)(gemmltHandle_t, const Algo*, const char**);

inline std::string nameOf(GetName getName, gemmltHandle_t handle, const Algo& algo) {
  const char* name = "";
  getName(handle, &algo, &name);
  return name;
}

}  // namespace detail

inline std::string gemmType2String(GemmType type) {
  return type == GemmType::GEMMLT_GROUPED_GEMM ? "grouped gemm" : "gemm";
}

// The plain algos follow those for groups, as a GroupedGemm can also run its groups one by one.
inline gemmltStatus_t getAllAlgos(gemmltHandle_t handle, GemmType typeGemm, gemmltOperation_t opA,
                                  gemmltOperation_t opB, gemmltDataType_t typeA, gemmltDataType_t typeB,
                                  gemmltDataType_t typeC, gemmltDataType_t typeD,
                                  gemmltComputeType_t typeCompute,
                                  std::vector<gemmltMatmulHeuristicResult_t>& results) {
  return detail::guarded("getAllAlgos", [&] {
    results.clear();
    const auto append = [&](gemmltGemmType_t kind) {
      const size_t before = results.size();
      int count = 0;
      const auto list = [&] {
        return gemmltMatmulAlgoGetAll(handle, kind, opA, opB, typeA, typeB, typeC, typeD, typeCompute, count,
                                      results.data() + before, &count);
      };
      if (const gemmltStatus_t status = list(); status != GEMMLT_STATUS_SUCCESS) return status;
      results.resize(before + static_cast<size_t>(count));
      return list();
    };
    if (typeGemm != GemmType::GEMMLT_GEMM)
      detail::isSupported(append(static_cast<gemmltGemmType_t>(typeGemm)));
    detail::check(append(GEMMLT_GEMM));
  });
}

inline int getIndexFromAlgo(const gemmltMatmulAlgo_t& algo) {
  int32_t index = -1;
  gemmltMatmulAlgoGetAttribute(&algo, GEMMLT_ALGO_SOLUTION_INDEX, &index, sizeof index, nullptr);
  return index < 0 ? -1 : index;
}

// It leaves out the indices that name no solution, and fails if that is all of them. Programs also count up
// from 0 to see every solution, so a number below the least index is a position in the catalog.
inline gemmltStatus_t getAlgosFromIndex(gemmltHandle_t handle, const std::vector<int>& indices,
                                        std::vector<gemmltMatmulHeuristicResult_t>& results) {
  return detail::guarded("getAlgosFromIndex", [&] {
    constexpr int kLeastIndex = 1 << 30;
    results.clear();
    if (indices.empty()) detail::invalid("there are no indices");
    gemmltStatus_t status = GEMMLT_STATUS_SUCCESS;
    for (int index : indices) {
      detail::Result result{};
      result.wavesCount = 1;
      status =
          index < kLeastIndex ? gemmltMatmulAlgoGetIndexAt(handle, index, &index) : GEMMLT_STATUS_SUCCESS;
      if (status == GEMMLT_STATUS_SUCCESS) status = gemmltMatmulAlgoInit(handle, index, &result.algo);
      if (status == GEMMLT_STATUS_SUCCESS) results.push_back(result);
    }
    if (results.empty()) detail::check(status);
  });
}

// These two give "" for an algo that the catalog lacks.
inline std::string getSolutionNameFromAlgo(gemmltHandle_t handle, const gemmltMatmulAlgo_t& algo) {
  return detail::nameOf(gemmltMatmulAlgoGetSolutionName, handle, algo);
}
inline std::string getKernelNameFromAlgo(gemmltHandle_t handle, const gemmltMatmulAlgo_t& algo) {
  return detail::nameOf(gemmltMatmulAlgoGetKernelName, handle, algo);
}

// No algo depends on alpha or beta.
inline gemmltStatus_t matmulIsAlgoSupported(gemmltHandle_t handle, gemmltMatmulDesc_t desc,
                                            const void* /*alpha*/, gemmltMatrixLayout_t a,
                                            gemmltMatrixLayout_t b, const void* /*beta*/,
                                            gemmltMatrixLayout_t c, gemmltMatrixLayout_t d,
                                            const gemmltMatmulAlgo_t& algo, size_t& workspaceBytes) {
  detail::Result result{};
  const gemmltStatus_t status = gemmltMatmulAlgoCheck(handle, desc, a, b, c, d, &algo, &result);
  if (status == GEMMLT_STATUS_SUCCESS) workspaceBytes = result.workspaceSize;
  return status;
}

// 1 if the tuning file has a row for the problem, 0 if not, and -1 if the call fails.
inline int matmulIsTuned(gemmltHandle_t handle, gemmltMatmulDesc_t desc, gemmltMatrixLayout_t a,
                         gemmltMatrixLayout_t b, gemmltMatrixLayout_t c, gemmltMatrixLayout_t d) {
  int tuned = -1;
  gemmltMatmulIsTuned(handle, desc, a, b, c, d, &tuned);
  return tuned;
}

inline gemmltStatus_t copyMatmul(gemmltMatmulDesc_t source, gemmltMatmulDesc_t target) {
  return gemmltMatmulDescCopy(source, target);
}

}  // namespace v1
}  // namespace gemmlt_ext

#endif
