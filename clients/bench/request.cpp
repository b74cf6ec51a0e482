#include "clients/bench/request.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "clients/bench/console.hpp"
#include "clients/bench/text.hpp"
#include "library/problem/names.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

// The words for a T: the library's, other spellings of them, and those of hipBLASLt's that gemmlt lacks.
template <class T>
struct Vocabulary {
  std::vector<Named<T>> names;
  std::vector<Named<T>> aliases = {};  // Each name is a list, like `missing`.
  std::string_view missing = {};
};

const Vocabulary<DataType> kTypes{
    {kDataTypeNames.begin(), kDataTypeNames.end()},
    {{"h,f16", DataType::f16},
     {"bf16", DataType::bf16},
     {"s,f32", DataType::f32},
     {"d,f64", DataType::f64},
     {"i8", DataType::i8},
     {"i,i32", DataType::i32}},
    "f8_r,bf8_r,f8_fnuz_r,bf8_fnuz_r,f8_ocp_r,bf8_ocp_r,f6_r,bf6_r,f4_r,f32_c,f64_c"};
const Vocabulary<Math> kMaths{{kMathNames.begin(), kMathNames.end()},
                              {{"s,c_f32_r,f16_r,c_f16_r", Math::f32},
                               {"f32_f16_r,f32_bf16_r,c_f32_fast_f16_r,c_f32_fast_bf16_r", Math::f32},
                               {"x,c_xf32_r", Math::tf32},
                               {"d,c_f64_r", Math::f64},
                               {"i,c_i32_r", Math::i32}}};
const Vocabulary<Activation> kActivations{
    {kActivationNames.begin(), kActivationNames.end()}, {}, "swish,clamp,sigmoid"};
const Vocabulary<Transpose> kTransposes{{kTransposeNames.begin(), kTransposeNames.end()},
                                        {{"C", Transpose::yes}}};
const Vocabulary<bool> kBooleans{{{"true", true}, {"false", false}},
                                 {{"1,yes,on", true}, {"0,no,off", false}}};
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

// How hipBLASLt writes a type that is not set.
constexpr std::string_view kUnsetType = "default,non-supported,non-supported type";

constexpr int64_t kMaxInt32 = std::numeric_limits<int32_t>::max();
constexpr int64_t kMaxSize = int64_t{1} << 48;

bool listed(std::string_view list, std::string_view name) {
  const auto names = split(list, ',');
  return !name.empty() &&
         std::any_of(names.begin(), names.end(), [&](auto item) { return equalIgnoringCase(item, name); });
}

std::string describe(std::string_view input, std::string_view output, const Problem& problem) {
  const auto shortName = [](std::string_view name) { return name.substr(0, name.rfind("_r")); };
  std::string label(problem.types.math == Math::tf32 ? "tf32" : shortName(input));
  if (output != input) label += fmt::format(">{}", shortName(output));
  label += fmt::format(" {} {}x{}x{}", nameOf(problem.layout), problem.m, problem.n, problem.k);
  if (problem.batch != 1) label += fmt::format(" b{}", problem.batch);
  if (problem.bias != Bias::none) label += " bias";
  if (problem.activation != Activation::none) label += fmt::format(" {}", benchName(problem.activation));
  return label;
}

class Resolver {
 public:
  explicit Resolver(const Fields& fields) : fields_(fields) {}

  Request resolve() {
    readMatmul();
    readSelection();
    readRun();
    refuseMissingFeatures();
    return std::move(request_);
  }

 private:
  [[noreturn]] void reject(std::string_view key, std::string_view rule) const {
    fail(GEMMLT_STATUS_INVALID_VALUE, "{} is '{:.60}', but must be {}", findOption(key)->flag(),
         *fields_.find(key), rule);
  }

  void lacks(std::string what) {
    if (request_.unsupported.empty()) request_.unsupported = std::move(what) + " is not supported";
  }

  std::optional<int64_t> integer(std::string_view key, int64_t least, int64_t most) const {
    const std::string* text = fields_.find(key);
    if (text == nullptr) return std::nullopt;
    const auto value = parseNumber<int64_t>(*text);
    if (!value || *value < least || *value > most) {
      reject(key, fmt::format("a whole number from {} to {}", least, most));
    }
    return value;
  }

  double real(std::string_view key, double absent) const {
    const std::string* text = fields_.find(key);
    if (text == nullptr) return absent;
    const auto value = parseNumber<double>(*text);
    if (!value) reject(key, "a number");
    return *value;
  }

  template <class T>
  std::optional<T> choice(std::string_view key, const Vocabulary<T>& vocabulary) {
    const std::string* text = fields_.find(key);
    if (text == nullptr) return std::nullopt;
    std::vector<std::string_view> valid;
    for (const auto& [name, value] : vocabulary.names) {
      if (equalIgnoringCase(name, *text)) return value;
      valid.push_back(name);
    }
    for (const auto& [names, value] : vocabulary.aliases) {
      if (listed(names, *text)) return value;
    }
    if (listed("bias_type,scale_type,compute_type", key) && listed(kUnsetType, *text)) return std::nullopt;
    if (!listed(vocabulary.missing, *text)) reject(key, fmt::format("one of {}", fmt::join(valid, ", ")));
    lacks(fmt::format("{} {}", findOption(key)->flag(), *text));
    return std::nullopt;
  }

  bool toggle(std::string_view key) { return choice(key, kBooleans).value_or(false); }

  TypeSet readTypes() {
    const DataType precision = choice("precision", kTypes).value_or(DataType::f16);
    const DataType a = choice("a_type", kTypes).value_or(precision);
    const DataType b = choice("b_type", kTypes).value_or(precision);
    const auto givenD = choice("d_type", kTypes);
    const DataType c = choice("c_type", kTypes)
                           .value_or(givenD.value_or(precision == DataType::i8 ? DataType::i32 : precision));
    const Math natural = a == DataType::f64 ? Math::f64 : a == DataType::i8 ? Math::i32 : Math::f32;
    TypeSet types{a, a, c, choice("compute_type", kMaths).value_or(natural)};
    if (types.math == Math::tf32 && a != DataType::f32) types.math = Math::f32;
    if (a != b || givenD.value_or(c) != c || nameOf(types).empty()) {
      lacks(fmt::format("the combination of A {}, B {}, C {}, D {} and compute type {}", benchName(a),
                        benchName(b), benchName(c), benchName(givenD.value_or(c)), benchName(types.math)));
    }
    const auto scale = choice("scale_type", kTypes);
    if (scale && scale != accumulatorOf(types.math)) {
      lacks(fmt::format("--scale_type {} with compute type {}", benchName(*scale), benchName(types.math)));
    }
    return types;
  }

  Strides readStrides(char operand, int64_t rows, int64_t columns) {
    const bool asGiven = toggle("any_stride");
    const auto givenLd = integer(fmt::format("ld{}", operand), -1, kMaxSize);
    const auto givenStride = integer(fmt::format("stride_{}", operand), -1, kMaxSize);
    const bool broadcast = asGiven && operand == 'c' && givenLd == 0;
    const int64_t ld = broadcast ? 0 : std::max({givenLd.value_or(0), rows, int64_t{1}});
    const auto fits = [&](int64_t step, int64_t count) {
      if (count != 0 && step > kMaxSize / count) {
        fail(GEMMLT_STATUS_INVALID_VALUE, "matrix {} would span more than {} elements", operand, kMaxSize);
      }
      return step * count;
    };
    const int64_t packed = std::max(fits(ld, columns), broadcast ? rows : 0);
    int64_t stride = givenStride.value_or(-1);
    if (stride < 0 || !asGiven) stride = std::max(stride, packed);
    fits(stride, request_.matmul.problem.batch);
    return {ld, stride};
  }

  double readScalar(std::string_view key, double absent) const {
    const double value = real(key, absent);
    if (request_.matmul.problem.types.math == Math::i32 && value != roundTo(DataType::i32, value)) {
      reject(key, "a 32-bit integer when the compute type is i32_r");
    }
    return value;
  }

  void readMatmul() {
    constexpr int64_t kDefaultSize = 128;
    Problem& problem = request_.matmul.problem;
    problem.m = integer("m", 0, kMaxSize).value_or(kDefaultSize);
    problem.n = integer("n", 0, kMaxSize).value_or(kDefaultSize);
    problem.k = integer("k", 0, kMaxSize).value_or(kDefaultSize);
    problem.batch = integer("batch_count", 1, kMaxInt32).value_or(1);
    problem.layout = {choice("transA", kTransposes).value_or(Transpose::no),
                      choice("transB", kTransposes).value_or(Transpose::no)};
    problem.types = readTypes();
    problem.a = readStrides('a', problem.rowsOfA(), problem.columnsOfA());
    problem.b = readStrides('b', problem.rowsOfB(), problem.columnsOfB());
    problem.c = readStrides('c', problem.m, problem.n);
    problem.d = readStrides('d', problem.m, problem.n);
    request_.cEqualsD = toggle("c_equal_d");
    if (request_.cEqualsD) problem.c = problem.d;
    problem.activation = choice("activation_type", kActivations).value_or(Activation::none);
    problem.biasType = problem.types.output;
    if (toggle("bias_vector")) {
      problem.bias = Bias::perRow;
      problem.biasType = choice("bias_type", kTypes).value_or(problem.types.output);
    }
    problem.computeUnitTarget = static_cast<int32_t>(integer("sm_count_target", 0, kMaxInt32).value_or(0));
    request_.matmul.alpha = readScalar("alpha", 1);
    request_.matmul.beta = readScalar("beta", 0);
    request_.label = request_.unsupported.empty() ? labelOf(problem)
                                                  : describe(typeText("a_type"), typeText("d_type"), problem);
  }

  std::string typeText(std::string_view key) const {
    const std::string* text = fields_.find(fields_.find(key) != nullptr ? key : "precision");
    return text != nullptr ? printable(text->substr(0, 16)) : "f16_r";
  }

  void readSelection() {
    const auto index = integer("solution_index", -kMaxInt32 - 1, kMaxInt32);
    const AlgoMethod method =
        choice("algo_method", kAlgoMethods).value_or(index > 0 ? AlgoMethod::index : AlgoMethod::heuristic);
    if (const auto count = integer("requested_solution", -1, kMaxInt32)) {
      if (count == 0) reject("requested_solution", "positive, or -1 for all");
      request_.solutions = *count < 0 ? kAllSolutions : std::min<int64_t>(*count, kAllSolutions);
    }
    if (method == AlgoMethod::all) request_.solutions = kAllSolutions;
    request_.workspaceLimit = integer("workspace", 0, kMaxSize).value_or(kDefaultWorkspace);
    const auto grid = static_cast<int32_t>(integer("grid", 0, kMaxInt32).value_or(0));
    const auto splitK = static_cast<int32_t>(integer("splitk", 0, kMaxInt32).value_or(0));
    if (method == AlgoMethod::index) {
      if (!index) fail(GEMMLT_STATUS_INVALID_VALUE, "--algo_method index needs --solution_index");
      constexpr int64_t kFirstIndex = 1 << 30;
      if (*index < kFirstIndex) {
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
    request_.printFunction = toggle("log_function_name");
    for (const std::string_view key : {"name", "group"}) {
      if (const std::string* group = fields_.find(key)) request_.group = printable(*group);
    }
    if (toggle("flush")) noteOnce("--flush has no effect: the instruction cache is left as it is");
    if (integer("wgm", -kMaxInt32, kMaxInt32).value_or(0) != 0) {
      noteOnce("--wgm has no effect: the library chooses the order of tiles");
    }
  }

  void refuseMissingFeatures() {
    for (const auto& [key, value] : fields_.all()) {
      const Option& option = *findOption(key);
      if (option.offValues.empty() || listed(option.offValues, value)) continue;
      if (parseNumber<double>(value) == 0.0) continue;
      lacks(value == "true" ? std::string(option.flag())
                            : fmt::format("{} {:.60}", option.flag(), printable(value)));
    }
  }

  const Fields& fields_;
  Request request_;
};

}  // namespace

Request resolve(const Fields& fields) { return Resolver(fields).resolve(); }

std::string labelOf(const Problem& problem) {
  return describe(benchName(problem.types.a), benchName(problem.types.output), problem);
}

std::string_view benchName(DataType type) { return nameIn(kDataTypeNames, type); }
std::string_view benchName(Math math) { return nameIn(kMathNames, math); }
std::string_view benchName(Activation activation) { return nameIn(kActivationNames, activation); }

}  // namespace gemmlt::clients
