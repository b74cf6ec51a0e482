#include "clients/bench/matmul_workload.hpp"
#include "clients/bench/text.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

const Vocabulary<Math> kMaths{{kMathNames.begin(), kMathNames.end()},
                              {{"s,c_f32_r,f16_r,c_f16_r", Math::f32},
                               {"f32_f16_r,f32_bf16_r,c_f32_fast_f16_r,c_f32_fast_bf16_r", Math::f32},
                               {"x,c_xf32_r", Math::tf32},
                               {"d,c_f64_r", Math::f64},
                               {"i,c_i32_r", Math::i32}}};
const Vocabulary<Transpose> kTransposes{{kTransposeNames.begin(), kTransposeNames.end()},
                                        {{"C", Transpose::yes}}};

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

struct MatmulReader {
  TypeSet readTypes() {
    const DataType precision = in_.type("precision").value_or(DataType::f16);
    const DataType a = in_.type("a_type").value_or(precision);
    const DataType b = in_.type("b_type").value_or(precision);
    const auto givenD = in_.type("d_type");
    const DataType c =
        in_.type("c_type").value_or(givenD.value_or(precision == DataType::i8 ? DataType::i32 : precision));
    const Math natural = a == DataType::f64 ? Math::f64 : a == DataType::i8 ? Math::i32 : Math::f32;
    TypeSet types{a, a, c, in_.choice("compute_type", kMaths).value_or(natural)};
    if (types.math == Math::tf32 && a != DataType::f32) types.math = Math::f32;
    if (a != b || givenD.value_or(c) != c || nameOf(types).empty()) {
      in_.lacks(fmt::format("the combination of A {}, B {}, C {}, D {} and compute type {}", benchName(a),
                            benchName(b), benchName(c), benchName(givenD.value_or(c)),
                            benchName(types.math)));
    }
    const auto scale = in_.type("scale_type");
    if (scale && scale != accumulatorOf(types.math)) {
      in_.lacks(
          fmt::format("--scale_type {} with compute type {}", benchName(*scale), benchName(types.math)));
    }
    return types;
  }

  Strides readStrides(char operand, int64_t rows, int64_t columns) {
    const bool asGiven = in_.toggle("any_stride");
    const auto givenLd = in_.integer(fmt::format("ld{}", operand), -1, kMaxSize);
    const auto givenStride = in_.integer(fmt::format("stride_{}", operand), -1, kMaxSize);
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
    const double value = in_.real(key, absent);
    if (request_.matmul.problem.types.math == Math::i32 && value != roundTo(DataType::i32, value)) {
      in_.reject(key, "a 32-bit integer when the compute type is i32_r");
    }
    return value;
  }

  void read() {
    constexpr int64_t kDefaultSize = 128;
    Problem& problem = request_.matmul.problem;
    problem.m = in_.integer("m", 0, kMaxSize).value_or(kDefaultSize);
    problem.n = in_.integer("n", 0, kMaxSize).value_or(kDefaultSize);
    problem.k = in_.integer("k", 0, kMaxSize).value_or(kDefaultSize);
    problem.batch = in_.integer("batch_count", 1, kMaxInt32).value_or(1);
    problem.layout = {in_.choice("transA", kTransposes).value_or(Transpose::no),
                      in_.choice("transB", kTransposes).value_or(Transpose::no)};
    problem.types = readTypes();
    problem.a = readStrides('a', problem.rowsOfA(), problem.columnsOfA());
    problem.b = readStrides('b', problem.rowsOfB(), problem.columnsOfB());
    problem.c = readStrides('c', problem.m, problem.n);
    problem.d = readStrides('d', problem.m, problem.n);
    request_.cEqualsD = in_.toggle("c_equal_d");
    if (request_.cEqualsD) problem.c = problem.d;
    problem.activation = in_.activation();
    problem.biasType = problem.types.output;
    if (in_.toggle("bias_vector")) {
      problem.bias = Bias::perRow;
      problem.biasType = in_.type("bias_type").value_or(problem.types.output);
    }
    problem.computeUnitTarget =
        static_cast<int32_t>(in_.integer("sm_count_target", 0, kMaxInt32).value_or(0));
    request_.matmul.alpha = readScalar("alpha", 1);
    request_.matmul.beta = readScalar("beta", 0);
    request_.flops = request_.matmul.flops();
    request_.bytes =
        (static_cast<double>(problem.m + problem.n) * problem.k * bytesOf(problem.types.a) +
         (request_.matmul.beta == 0 ? 1.0 : 2.0) * problem.m * problem.n * bytesOf(problem.types.output)) *
        problem.batch;
    request_.label = in_.unsupported().empty() ? labelOf(problem)
                                               : describe(typeText("a_type"), typeText("d_type"), problem);
  }

  std::string typeText(std::string_view key) const {
    const std::string* text = in_.fields().find(in_.fields().find(key) != nullptr ? key : "precision");
    return text != nullptr ? printable(text->substr(0, 16)) : "f16_r";
  }

  FieldReader& in_;
  Request& request_;
};

}  // namespace

void readMatmul(FieldReader& fields, Request& request) { MatmulReader{fields, request}.read(); }

std::string labelOf(const Problem& problem) {
  return describe(benchName(problem.types.a), benchName(problem.types.output), problem);
}

}  // namespace gemmlt::clients
