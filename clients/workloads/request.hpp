// One problem to run, with how to run it.
#pragma once

#include <optional>
#include <string>

#include "clients/common/data.hpp"
#include "clients/common/matmul.hpp"
#include "clients/workloads/options.hpp"
#include "library/problem/epilogues.hpp"
#include "library/problem/operations.hpp"

namespace gemmlt::clients {

inline constexpr size_t kDefaultWorkspace = size_t{128} << 20;
inline constexpr int kAllSolutions = 4096;

struct Function;

// What wrote a problem down.
enum class Source : uint8_t { typed, log, tunedRow, tunedRange };
// Fields tell only the first two apart.
Source sourceOf(const Fields& fields);

// What is optional, or 0 where a log writes 0, takes a default that depends on the mode and the device.
struct Request {
  const Function* function = nullptr;
  MatmulCase matmul;  // For every function, its problem is the one that the library selects for.
  double flops = 0;
  double bytes = 0;  // That must be read and written.
  bool cEqualsD = false;
  std::array<std::optional<DataType>, 2> computeInputs;  // Of the caller's A and B.
  bool namesEncoding = false;                            // FP8 was given as OCP, whatever the device takes.
  std::optional<Initialization> initialization;
  bool verify = false;

  std::optional<int> solutions;
  bool listsAll = false;  // Also the solutions that the heuristic does not offer.
  std::optional<int32_t> solutionIndex;
  int32_t grid = 0;
  int32_t splitK = 0;
  size_t workspaceLimit = kDefaultWorkspace;

  int iterations = 0;
  std::optional<int> coldIterations;
  int64_t rotatingMib = 0;
  bool gpuTimer = false;
  double skipSlowRatio = 0;
  bool printKernelInfo = false;
  bool printFunction = false;

  Source source = Source::typed;
  int64_t calls = 0;  // That a profile counted.
  std::string group;
  std::string origin;       // "file:line", or empty for the command line.
  std::string label;        // "bf16 TN 4096x16x4096"
  std::string unsupported;  // Why gemmlt cannot run it, or empty. Then only the sizes of `matmul` are valid.

  Operation operation() const {
    return isConvolution(matmul.problem) ? Operation::convolution : matmul.problem.operation;
  }
  bool isMatmul() const { return operation() == Operation::matmul || operation() == Operation::grouped; }
};

// Fails with INVALID_VALUE, naming the option, on a value that means nothing.
Request resolve(const Fields& fields);

std::string labelOf(const Problem& problem);

}  // namespace gemmlt::clients
