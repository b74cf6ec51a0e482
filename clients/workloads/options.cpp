#include "clients/workloads/options.hpp"

#include <unordered_map>

#include "clients/workloads/function.hpp"
#include "clients/workloads/text.hpp"
#include "library/problem/epilogues.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

constexpr auto kValue = Option::Kind::value;
constexpr auto kList = Option::Kind::list;
constexpr auto kToggle = Option::Kind::toggle;
constexpr std::string_view kOff = "0,false";

const std::string kActivationHelp = [] {
  std::string help;
  for (const auto& [name, activation] : forwardActivations())
    help.append(help.empty() ? "" : ", ").append(name);
  return help + " [none]";
}();

const Option kOptions[] = {
    {"--function,-f", kValue, "The operation [matmul]"},
    {"-m,--sizem,M", kList, "Rows of D, or twice those under a gate [128]"},
    {"-n,--sizen,N", kList,
     "Columns of D [128]. 1,16,64 and 1..4096 sweep it, as they do -m, -k and --batch_count"},
    {"-k,--sizek,K", kList, "Length of each sum [128]"},
    {"--batch_count,--batch", kValue, "Matrices in the batch [1]"},
    {"--transA", kValue, "N or T [N; T for weights and gates]"},
    {"--transB", kValue, "N or T [N]"},
    {"--alpha", kValue, "Factor of the product [1]"},
    {"--beta", kValue, "Factor of C [0]"},
    {"--lda", kList, "Leading dimension of A [packed]"},
    {"--ldb", kList, "Leading dimension of B [packed]"},
    {"--ldc", kList, "Leading dimension of C [packed]"},
    {"--ldd", kList, "Leading dimension of D [packed]"},
    {"--stride_a", kValue, "Elements between the matrices of A [packed]"},
    {"--stride_b", kValue, "Elements between the matrices of B [packed]"},
    {"--stride_c", kValue, "Elements between the matrices of C [packed]"},
    {"--stride_d", kValue, "Elements between the matrices of D [packed]"},
    {"--any_stride", kToggle, "Keep strides below the packed size, and an ldc of 0"},
    {"--precision,-r", kValue,
     "f16_r, bf16_r, f32_r, f64_r, i8_r, f8_r, bf8_r, f8_fnuz_r, bf8_fnuz_r, f6_r, bf6_r or f4_r [f16_r]"},
    {"--a_type", kValue, "Type of A; weights beside a 16-bit B may be i4_r, f4_r, i8_r or f8_r [precision]"},
    {"--b_type", kValue, "Type of B [precision]"},
    {"--c_type", kValue, "Type of C [precision; i32_r for i8_r, bf16_r for MX, that of B for weights]"},
    {"--d_type", kValue, "Type of D [that of C]"},
    {"--compute_type", kValue, "f32_r, f32_emulated_r, xf32_r, f64_r or i32_r [what the inputs need]"},
    {"--scale_type", kValue, "Type of alpha and beta [the compute type]"},
    {"--bias_vector", kToggle, "Add a bias to each row, or with --gradient write its gradient"},
    {"--bias_type", kValue, "Type of the bias [the API's default]"},
    {"--activation_type", kValue, kActivationHelp},
    {"--activation_arg1", kValue, "The clamp's lower limit [0]"},
    {"--activation_arg2", kValue, "The clamp's upper limit [inf], or clamped_swiglu's [7]"},
    {"--gate_layout", kValue, "How a gate's rows lie in A: halves or interleaved [halves]"},
    {"--gradient", kToggle, "With gelu, multiply by its slope at the aux matrix; with a bias, write sums"},
    {"--bias_source", kValue, "The matrix that a bias gradient sums: a, b or d [d]"},
    {"--use_e", kToggle, "Write the aux matrix: D before its activation"},
    {"--aux_type", kValue, "Type of the aux matrix [that of D]"},
    {"--lde", kValue, "Leading dimension of the aux matrix [packed]"},
    {"--stride_e", kValue, "Elements between the aux matrices [packed]"},
    {"--scaleA", kToggle,
     "0 none, 1 scalar, 2 vector, 3 MX, 1001 MX pre-swizzled, 2004 1x128, 2005 128x128. Weights of f4_r take "
     "3, or 6 for NVFP4. Those of i4_r take a scale per 32, 64 or 128: 1006 to 1008 in bf16, 1012 to 1014 in "
     "f16, and 3 more with zero points [0]"},
    {"--scaleB", kToggle, "Likewise for B [0]"},
    {"--int4_encoding", kValue, "Of i4_r weights and their zero points: 0 two's complement, 1 unsigned [0]"},
    {"--scaleA_line_stride", kValue,
     "Of 2004 and 2005: scales from a line, or 128 lines, to the next [cuBLASLt's]"},
    {"--scaleA_block_stride", kValue, "Or from 128 of K to the next"},
    {"--scaleB_line_stride", kValue, "Likewise for B"},
    {"--scaleB_block_stride", kValue, "Likewise for B"},
    {"--scaleC", kToggle, "Scale C"},
    {"--scaleD", kToggle, "Scale D"},
    {"--scaleD_per_group", kToggle, "Give each group a scale of D of its own"},
    {"--scaleD_out", kValue, "2004: a gate chooses and writes 1x128 scales for an FP8 D [0]"},
    {"--scaleE", kToggle, "Scale the aux matrix"},
    {"--amaxD", kToggle, "Write the largest magnitude in D"},
    {"--scaleAlpha_vector", kToggle, "Give each row an alpha of its own, on the device"},
    {"--device_scalar_alpha", kToggle, "Keep alpha and beta on the device"},
    {"--alpha_per_batch", kToggle, "Give each matrix or group an alpha of its own, on the device"},
    {"--beta_per_batch", kToggle, "Likewise for beta"},
    {"--fast_accum", kToggle, "Let FP8 sums keep fewer bits"},
    {"--compute_input_typeA", kValue, "A type that A may be rounded to [its own]"},
    {"--compute_input_typeB", kValue, "Likewise for B"},
    {"--swizzleA,swizzle_a", kToggle, "A is pre-swizzled"},
    {"--swizzleB,swizzle_b", kToggle, "B is pre-swizzled"},
    {"--shuffleA", kToggle, "The 4-bit weights in A are in the shuffled order"},
    {"--row_order_a", kToggle, "A is in row order"},
    {"--row_order_b", kToggle, "B is in row order"},
    {"--row_order_d", kToggle, "C, D and the aux matrix are in row order"},
    {"--batch_mode", kValue, "0 strided, 1 arrays of pointers [0]"},
    {"--grouped_gemm", kToggle, "One launch for several problems; repeat the sizes and ld flags that differ"},
    {"--group_count", kValue, "Groups [as many as there are sizes]"},
    {"--uneven_n", kValue, "Spread the columns unevenly over the groups, by this seed; -n is their mean"},
    {"--use_user_args", kToggle, "Keep the groups' sizes and pointers on the device"},
    {"--group_alignment", kValue, "Bytes that the groups' A and B are aligned to [16]"},
    {"--stacked", kValue, "Cut the groups out of whole tensors, by their token offsets or counts"},
    {"--tokens", kValue, "Tokens of a stack, or of one of its slots [what the groups have]"},
    {"--gather_from", kValue, "Gather a stack's tokens by index, out of this many"},
    {"--c_equal_d", kToggle, "Use one buffer for C and D"},
    {"--offset_a", kValue, "Elements that A starts after an aligned address [0]"},
    {"--offset_b", kValue, "Likewise for B [0]"},
    {"--offset_c", kValue, "Likewise for C [0]"},
    {"--offset_d", kValue, "Likewise for D [0]"},
    {"--offset_e", kValue, "Likewise for the aux matrix [0]"},
    {"--offset_bias", kValue, "Likewise for the bias [0]"},
    {"--offset_scales", kValue, "Likewise for the scales, amax, and scalars and arrays on the device [0]"},
    {"--offset_workspace", kValue, "Likewise for the workspace, in bytes [0]"},
    {"--initialization", kValue, "rand_int, trig_float, hpl, norm_dist or zero [hpl]"},
    {"--verify,-v,norm_check,unit_check,allclose_check", kToggle, "Check the result against f64"},
    {"--algo_method", kValue, "heuristic, all or index [heuristic]"},
    {"--requested_solution,requested_solution_num", kValue, "Solutions to time; -1 is all [1]"},
    {"--solution_index", kValue, "The solution for --algo_method index"},
    {"--splitk,splitK", kValue, "Equal parts of K per tile; 0 is stream-K over --grid, or else any [0]"},
    {"--grid", kValue, "Workgroups; 0 lets the library choose [0]"},
    {"--sm_count_target", kValue, "Compute units to use; 0 is all [0]"},
    {"--uniform_summation_order", kValue,
     "off, on (a column's bits ignore the batch) or elements (and m) [off]"},
    {"--workspace,user_allocated_workspace", kValue, "Workspace limit in bytes [128 MiB]"},
    {"--iters,-i", kValue, "Timed calls [10]"},
    {"--cold_iters,-j", kValue, "Calls before the timed ones [2]"},
    {"--rotating,rotating_buffer", kValue, "MiB that the operands rotate through [0; 256 when comparing]"},
    {"--use_gpu_timer", kToggle, "Time with events on the device"},
    {"--skip_slow_solution_ratio", kValue,
     "Skip a solution whose cold speed is below this share of the best [0]"},
    {"--print_kernel_info,print_solution_found", kToggle, "Print each solution's index and names"},
    {"--log_function_name", kToggle, "Add a function column"},

    // These change no result here.
    {"group", kValue, {}},
    {"name", kValue, {}},
    {"--flush", kToggle, {}},
    {"--wgm", kValue, {}},
    {"--api_method", kValue, {}},
    {"call_count", kValue, {}},
    {"solution_Name,kernel_name,category,timing,gpu_arch,gpu_arch_exclude,os_flags", kValue, {}},

    {"--function_filter", kValue, {}, "matmul,*"},
    {"--amaxScaleA", kToggle, {}, kOff},
    {"--amaxScaleB", kToggle, {}, kOff},
    {"--HMM", kToggle, {}, kOff},
    {"--ulp", kToggle, {}, kOff},
    {"--dump_matrix", kToggle, {}, kOff},
    {"--adaptive", kToggle, {}, kOff},
    {"--alphai", kValue, {}, "0"},
    {"--betai", kValue, {}, "0"},
    {"--bias_stride", kValue, {}, "0"},
    {"--streamk_tile_scheduling", kValue, {}, "0,off,auto"},
};

std::string_view withoutDashes(std::string_view name) {
  return name.substr(std::min(name.size(), name.find_first_not_of('-')));
}

}  // namespace

std::string_view Option::flag() const { return names.substr(0, names.find(',')); }

std::string_view Option::key() const { return withoutDashes(flag()); }

std::span<const Option> options() {
  static const auto all = [] {
    std::vector<Option> list(std::begin(kOptions), std::end(kOptions));
    for (const Function* function : functions())
      list.insert(list.end(), function->options.begin(), function->options.end());
    return list;
  }();
  return all;
}

const Option* findOption(std::string_view name) {
  static const auto byName = [] {
    std::unordered_map<std::string, const Option*> map;
    for (const Option& option : options()) {
      for (const std::string_view alias : split(option.names, ','))
        map[folded(withoutDashes(alias))] = &option;
    }
    return map;
  }();
  const auto found = byName.find(folded(withoutDashes(name)));
  return found == byName.end() ? nullptr : found->second;
}

void Fields::set(std::string_view name, std::string_view value) {
  const Option* option = findOption(name);
  if (option == nullptr) fail(kInvalid, "'{:.60}' is not a known option", name);
  // Of hipBLASLt's three kinds of check, any one asks for ours.
  if (name.ends_with("_check") && (value == "0" || value == "false")) return;
  values_[option->key()] = {std::string(value), std::string(value)};
}

void Fields::repeat(std::string_view name, std::string_view value) {
  const Option* option = findOption(name);
  const auto found = option == nullptr ? values_.end() : values_.find(option->key());
  if (found == values_.end()) return set(name, value);
  found->second.differs |= !equalIgnoringCase(found->second.last, value);
  found->second.last = value;
  found->second.all.append(" ").append(value);
}

void Fields::overrideWith(const Fields& other) {
  for (const auto& [key, value] : other.values_) values_[key] = value;
}

const std::string* Fields::find(std::string_view key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? nullptr : &found->second.last;
}

}  // namespace gemmlt::clients
