// What the bench says of a matmul. All of it is in the caller's terms.
#include <functional>

#include "clients/workloads/matmul_request.hpp"
#include "library/problem/transposed.hpp"

namespace gemmlt::clients {
namespace {

Problem callersProblem(Problem problem) {
  if (problem.transposed) transpose(problem);
  return problem;
}

std::string_view biasSourceOf(Bias bias) {
  return bias == Bias::gradientOfA ? "a" : bias == Bias::gradientOfB ? "b" : "d";
}

double bytesOfScales(const Problem& p, Scale scale, int64_t lines) {
  const ScaleFormat& format = formatOf(scale);
  const double each = bytesOf(format.type) + (format.zeroPoints ? 0.5 : 0);
  if (format.depth == 0) return scale == Scale::vector ? each * lines : 0;
  return each * p.batch * ceilDiv(lines, scale == Scale::block128 ? 128 : 1) * ceilDiv(p.k, format.depth);
}

// Without padding and scalars, and each buffer once.
double bytesMoved(const MatmulCase& matmul) {
  const Problem& p = matmul.problem;
  if (p.m == 0 || p.n == 0) return 0;
  const auto bytes = [](DataType type, int64_t rows, int64_t columns) {
    return bitsOf(type) / 8.0 * rows * columns;
  };
  return p.batch * (bytes(p.types.a, p.m, p.k) + bytes(p.types.b, p.k, p.n) +
                    (matmul.beta == 0 ? 0 : bytes(p.typeOfC(), p.m, p.n)) +
                    bytes(p.types.output, p.rowsOfD(), p.n) + (p.aux ? bytes(p.auxType, p.m, p.n) : 0)) +
         bytesOfScales(p, p.scaleA, p.m) + bytesOfScales(p, p.scaleB, p.n);
}

void describeFurtherFeatures(const Request& request, const Problem& p, Record& record) {
  const MatmulCase& matmul = request.matmul;
  const bool transposed = matmul.problem.transposed;
  if (p.aux) record("lde", p.auxStrides.ld)("stride_e", p.auxStrides.batch);
  if (p.sumsBiasGradient()) record("bias_source", biasSourceOf(p.bias));
  if (p.activation == Activation::clamp)
    record("activation_arg1", matmul.clampLow)("activation_arg2", matmul.clampHigh);
  if (p.activation == Activation::clampedSwiglu) record("activation_arg2", matmul.clampHigh);
  if (p.gated()) record("gate_layout", nameIn(kGateLayoutNames, p.interleavedGate));
  if (p.outScale != Scale::none) record("scaleD_out", nameIn(kScaleNumbers, p.outScale));
  if (const ScaleStrides a = p.scaleStridesA)
    record("scaleA_line_stride", a.line)("scaleA_block_stride", a.block);
  if (const ScaleStrides b = p.scaleStridesB)
    record("scaleB_line_stride", b.line)("scaleB_block_stride", b.block);
  if (p.types.a == DataType::i4) record("int4_encoding", +p.unsignedA);
  if (p.groupsOnDevice) record("group_alignment", p.pointerAlignment);
  if (matmul.stacked()) record("stacked", nameIn(kStackingNames, p.stacking))("tokens", matmul.tokens());
  if (p.gathers) record("gather_from", matmul.picks.source);
  if (p.computeUnitTarget != 0) record("sm_count_target", p.computeUnitTarget);
  if (p.uniformity != Uniformity::off)
    record("uniform_summation_order", nameIn(kUniformityNames, p.uniformity));
  for (const auto& [name, isOn] : std::initializer_list<Named<bool>>{
           {"use_e", p.aux},
           {"scaleE", p.scaleAux},
           {"scaleD_per_group", p.scaleDPerGroup},
           {"gradient", p.sumsBiasGradient() || p.activation == Activation::geluGradient},
           {"scaleAlpha_vector", p.scalars == Scalars::alphaVector},
           {"device_scalar_alpha", p.scalars == Scalars::device},
           {"alpha_per_batch", p.alphaPerBatch},
           {"beta_per_batch", p.betaPerBatch},
           {"fast_accum", p.fastAccumulate},
           {"shuffleA", p.shuffledA},
           {"batch_mode", p.pointerArrays},
           {"row_order_a", transposed ? matmul.rowOrderB : matmul.rowOrderA},
           {"row_order_b", transposed ? matmul.rowOrderA : matmul.rowOrderB},
           {"row_order_d", transposed},
           {"use_user_args", p.groupsOnDevice}}) {
    if (isOn) record(name, 1);
  }
}

}  // namespace

std::string labelOf(const Problem& problem) {
  const Problem p = callersProblem(problem);
  const auto word = [](DataType type) { return benchName(type).substr(0, benchName(type).rfind("_r")); };
  std::string label(p.types.math == Math::tf32 ? "tf32" : word(p.types.a));
  if (p.types.math == Math::emulated) label += " emulated";
  if (p.types.b != p.types.a) label += fmt::format("*{}", word(p.types.b));
  if (p.types.output != p.types.a) label += fmt::format(">{}", word(p.types.output));
  label += fmt::format(" {} {}x{}x{}", nameOf(p.layout), p.m, p.n, p.k);
  if (p.operation == Operation::grouped) {
    label += fmt::format(" g{}", p.batch);
  } else if (p.batch != 1) {
    label += fmt::format(" b{}", p.batch);
  }
  if (p.bias != Bias::none)
    label += p.bias == Bias::perRow ? " bias" : fmt::format(" bgrad{}", biasSourceOf(p.bias));
  const bool slope = p.activation == Activation::geluGradient;
  if (p.activation != Activation::none)
    label += fmt::format(" {}", slope ? "dgelu" : benchName(p.activation));
  if (p.scaleA != Scale::none || p.scaleB != Scale::none)
    label += fmt::format(" s{}/{}", nameIn(kScaleNumbers, p.scaleA), nameIn(kScaleNumbers, p.scaleB));
  for (const auto& [name, isOn] :
       std::initializer_list<Named<bool>>{{" aux", p.aux && !slope},
                                          {" interleaved", p.interleavedGate},
                                          {" quantised", p.outScale != Scale::none},
                                          {" unsigned", p.unsignedA},
                                          {" amax", p.amax},
                                          {" fast", p.fastAccumulate},
                                          {" uniform", p.uniformity != Uniformity::off},
                                          {" swizzled", p.swizzledA || p.swizzledB},
                                          {" shuffled", p.shuffledA},
                                          {" pointers", p.pointerArrays},
                                          {" offsets", p.stacking == Stacking::offsets},
                                          {" counts", p.stacking == Stacking::counts},
                                          {" gathered", p.gathers},
                                          {" rows", problem.transposed}}) {
    if (isOn) label += name;
  }
  return label;
}

void setMatmul(Request& request, MatmulCase matmul) {
  request.label = labelOf(matmul.problem);
  request.flops = matmul.flops();
  request.bytes = 0;
  for (const MatmulCase& plain : matmul.matmuls()) request.bytes += bytesMoved(plain);
  request.matmul = std::move(matmul);
}

void describeMatmul(const Request& request, Record& record) {
  const MatmulCase& matmul = request.matmul;
  const Problem p = callersProblem(matmul.problem);
  std::vector<Problem> groups;
  for (const MatmulCase& plain : matmul.matmuls()) groups.push_back(callersProblem(plain.problem));
  // One value if all groups have it, or else that of each.
  const auto each = [&](const auto& valueOf) {
    std::vector<int64_t> values;
    values.reserve(groups.size());
    for (const Problem& group : groups) values.push_back(std::invoke(valueOf, group));
    if (std::ranges::count(values, values.front()) == std::ssize(values)) values.resize(1);
    return fmt::to_string(fmt::join(values, " "));
  };
  const auto ld = [&](Strides Problem::* matrix) {
    return each([&](const Problem& group) { return (group.*matrix).ld; });
  };
  const auto stride = [&](const Strides& strides) { return matmul.grouped() ? 0 : strides.batch; };
  const auto transposeOf = [&](Transpose stored, bool ofA) {
    const bool rowOrder = ofA != matmul.problem.transposed ? matmul.rowOrderA : matmul.rowOrderB;
    return nameIn(kTransposeNames, rowOrder ? flipped(stored) : stored);
  };
  const std::string_view output = benchName(p.types.output);
  // clang-format off
  record("transA", transposeOf(p.layout.a, true))("transB", transposeOf(p.layout.b, false))
        ("grouped_gemm", matmul.groups.size())("batch_count", matmul.grouped() ? 1 : p.batch)
        ("m", each(&Problem::m))("n", each(&Problem::n))("k", each(&Problem::k))
        ("alpha", matmul.alpha)("lda", ld(&Problem::a))("stride_a", stride(p.a))
        ("beta", matmul.beta)("ldb", ld(&Problem::b))("stride_b", stride(p.b))
        ("ldc", ld(&Problem::c))("stride_c", stride(p.c))("ldd", ld(&Problem::d))("stride_d", stride(p.d))
        ("a_type", benchName(p.types.a))("b_type", benchName(p.types.b))("c_type", benchName(p.typeOfC()))
        ("d_type", output)("compute_type", benchName(p.types.math))
        ("scaleA", nameIn(kScaleNumbers, p.scaleA))("scaleB", nameIn(kScaleNumbers, p.scaleB))
        ("scaleC", +p.scaleC)("scaleD", +p.scaleD)("amaxD", +p.amax)
        ("swizzle_a", +p.swizzledA)("swizzle_b", +p.swizzledB)
        ("activation_type", benchName(p.activation))("bias_vector", +(p.bias != Bias::none))
        ("bias_type", benchName(p.biasType))("aux_type", p.aux ? benchName(p.auxType) : output);
  // clang-format on
  describeFurtherFeatures(request, p, record);
}

}  // namespace gemmlt::clients
