#include "clients/workloads/request.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "clients/workloads/console.hpp"
#include "clients/workloads/function.hpp"
#include "clients/workloads/matmul_request.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

const Vocabulary<Initialization> kInitializations{{{"rand_int", Initialization::integers},
                                                   {"trig_float", Initialization::sines},
                                                   {"hpl", Initialization::uniform},
                                                   {"norm_dist", Initialization::normal},
                                                   {"zero", Initialization::zero}},
                                                  {},
                                                  "special"};
enum class AlgoMethod : uint8_t { heuristic, all, index };
const Vocabulary<AlgoMethod> kAlgoMethods{
    {{"heuristic", AlgoMethod::heuristic}, {"all", AlgoMethod::all}, {"index", AlgoMethod::index}},
    {{"0", AlgoMethod::heuristic}, {"1", AlgoMethod::all}, {"2", AlgoMethod::index}}};

class Resolver : FieldReader {
 public:
  using FieldReader::FieldReader;

  Request resolve() {
    refuseTwoValues();
    Vocabulary<const Function*> names;
    for (const Function* function : functions()) names.names.push_back({function->name, function});
    request_.function = choice("function", names).value_or(functions().front());
    request_.function->read(*this, request_);
    readOffsets();
    readSelection();
    readRun();
    refuseMissingFeatures();
    request_.unsupported = unsupported();
    return std::move(request_);
  }

 private:
  // Each group may have its own sizes and strides. A flag for how to run may follow a logged line, and wins.
  void refuseTwoValues() const {
    constexpr std::string_view kOfTheRun =
        "initialization,verify,algo_method,requested_solution,solution_index,splitk,grid,workspace,iters,"
        "cold_iters,rotating,use_gpu_timer,skip_slow_solution_ratio,print_kernel_info,log_function_name";
    for (const auto& [key, value] : fields().all()) {
      if (!value.differs) continue;
      const Option& option = *findOption(key);
      const bool isSize = option.kind == Option::Kind::list;
      const bool isOfGroup = isSize || listed("lde,stride_a,stride_b,stride_c,stride_d,stride_e", key);
      if (option.help.empty() || listed(kOfTheRun, key) || (isOfGroup && groupCountOf(fields()) > 0))
        continue;
      fail(kInvalid, "{} is given twice, as '{:.60}'; give one value{}", option.flag(), value.all,
           isSize ? ", or add --grouped_gemm for a group of each" : "");
    }
  }

  void readOffsets() {
    constexpr int64_t kMaxOffset = 1 << 20;
    MatmulCase& matmul = request_.matmul;
    for (const Part part : kParts) {
      const std::string_view key = offsetOptionOf(matmul.problem, part);
      matmul.offsets[part] = integer(key, 0, kMaxOffset).value_or(0);
      if (part <= Part::b && matmul.offsets[part] * bitsOf(matmul.storage(part).type) % 8 != 0)
        reject(key, "as many elements as fill whole bytes");
    }
    matmul.offsets.workspace = integer("offset_workspace", 0, kMaxOffset).value_or(0);
    if (request_.cEqualsD && matmul.offsets.c != matmul.offsets.d)
      fail(kInvalid, "with --c_equal_d, --offset_c and --offset_d must be equal");
  }

  void readSelection() {
    const auto index = integer("solution_index", -kMaxInt32 - 1, kMaxInt32);
    const AlgoMethod method =
        choice("algo_method", kAlgoMethods).value_or(index > 0 ? AlgoMethod::index : AlgoMethod::heuristic);
    if (const auto count = integer("requested_solution", -1, kMaxInt32)) {
      if (count == 0) reject("requested_solution", "positive, or -1 for all");
      request_.solutions = *count < 0 ? kAllSolutions : std::min<int64_t>(*count, kAllSolutions);
    }
    request_.listsAll = method == AlgoMethod::all;
    if (request_.listsAll) request_.solutions = kAllSolutions;
    request_.workspaceLimit = integer("workspace", 0, kMaxSize).value_or(kDefaultWorkspace);
    const auto grid = static_cast<int32_t>(integer("grid", 0, kMaxInt32).value_or(0));
    const auto splitK = static_cast<int32_t>(integer("splitk", 0, kMaxInt32).value_or(0));
    if (method == AlgoMethod::index) {
      // hipBLASLt's YAML gives the method by its number, and may leave the index out.
      if (!index && *fields().find("algo_method") != "2")
        fail(kInvalid, "--algo_method index needs --solution_index");
      constexpr int64_t kFirstIndex = 1 << 30;
      if (index < kFirstIndex) {
        return noteOnce(
            "solution indices below 2^30 are hipBLASLt's and mean nothing here; the heuristic chooses");
      }
      request_.solutionIndex = static_cast<int32_t>(*index);
    } else if (index > 0) {
      return;  // A logged grid and split belong to the logged solution.
    }
    request_.grid = grid;
    request_.splitK = splitK;
  }

  void readRun() {
    request_.initialization = choice("initialization", kInitializations);
    request_.verify = toggle("verify");
    request_.iterations = static_cast<int>(integer("iters", 0, kMaxInt32).value_or(0));
    request_.coldIterations = integer("cold_iters", 0, kMaxInt32);
    // A log writes 0 for both, and timing without a warm-up would count the loading of the kernel.
    if (integer("iters", 0, kMaxInt32) == 0 && request_.coldIterations == 0) request_.coldIterations.reset();
    request_.rotatingMib = integer("rotating", 0, 1 << 20).value_or(0);
    request_.gpuTimer = toggle("use_gpu_timer");
    request_.skipSlowRatio = real("skip_slow_solution_ratio", 0);
    if (std::isnan(request_.skipSlowRatio) || request_.skipSlowRatio < 0 || request_.skipSlowRatio > 1) {
      reject("skip_slow_solution_ratio", "from 0 to 1");
    }
    request_.printKernelInfo = toggle("print_kernel_info");
    request_.calls = integer("call_count", 0, std::numeric_limits<int64_t>::max()).value_or(0);
    request_.source = sourceOf(fields());
    request_.printFunction = toggle("log_function_name");
    for (const std::string_view key : {"name", "group"}) {
      if (const std::string* group = fields().find(key)) request_.group = printable(*group);
    }
    if (toggle("flush")) noteOnce("--flush has no effect: the instruction cache is left as it is");
    if (integer("wgm", -kMaxInt32, kMaxInt32).value_or(0) != 0) {
      noteOnce("--wgm has no effect: the library chooses the order of tiles");
    }
  }

  void refuseMissingFeatures() {
    for (const auto& [key, given] : fields().all()) {
      const std::string& value = given.last;
      const Option& option = *findOption(key);
      if (option.offValues.empty() || listed(option.offValues, value)) continue;
      if (parseNumber<double>(value) == 0.0) continue;
      lacks(value == "true" ? std::string(option.flag())
                            : fmt::format("{} {:.60}", option.flag(), printable(value)));
    }
  }

  Request request_;
};

}  // namespace

// Every logged line has the first, and every record of a profile the second.
Source sourceOf(const Fields& fields) {
  return fields.find("api_method") != nullptr || fields.find("call_count") != nullptr ? Source::log
                                                                                      : Source::typed;
}

Request resolve(const Fields& fields) { return Resolver(fields).resolve(); }

}  // namespace gemmlt::clients
