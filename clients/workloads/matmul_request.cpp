#include "clients/workloads/matmul_request.hpp"

#include <cmath>

#include "clients/workloads/text.hpp"
#include "library/api/validate.hpp"
#include "library/problem/transposed.hpp"
#include "library/support/error.hpp"
#include "library/support/limits.hpp"
#include "library/support/settings.hpp"

namespace gemmlt::clients {
namespace {

constexpr int64_t kDefaultSize = 128;

const Vocabulary<Math> kMaths{{kMathNames.begin(), kMathNames.end()},
                              {{"s,c_f32_r,f16_r,c_f16_r,f32_f16_r,c_f32_fast_f16_r", Math::f32},
                               {"x,c_xf32_r,f32_bf16_r,c_f32_fast_bf16_r", Math::tf32},
                               {"c_f32_emulated_r", Math::emulated},
                               {"d,c_f64_r", Math::f64},
                               {"i,c_i32_r", Math::i32}}};
const Vocabulary<Transpose> kTransposes{{kTransposeNames.begin(), kTransposeNames.end()},
                                        {{"C", Transpose::yes}}};
const Vocabulary<Scale> kScales{{kScaleNumbers.begin(), kScaleNumbers.end()},
                                {{"false", Scale::none}, {"true", Scale::scalar}},
                                "4,5,7,8"};
const Vocabulary<Scale> kOutScales{
    {{"0", Scale::none}, {nameIn(kScaleNumbers, Scale::vector128), Scale::vector128}}};
const Vocabulary<Bias> kBiasSources{
    {{"a", Bias::gradientOfA}, {"b", Bias::gradientOfB}, {"d", Bias::gradientOfD}}};
const Vocabulary<Stacking> kStackings{{kStackingNames.begin(), kStackingNames.end()}};
const Vocabulary<bool> kGateLayouts{{kGateLayoutNames.begin(), kGateLayoutNames.end()}};
const Vocabulary<bool> kInt4Encodings{{{"0", false}, {"1", true}}, {{"signed", false}, {"unsigned", true}}};
const Vocabulary<bool> kBatchModes{{{"0", false}, {"1", true}},
                                   {{"strided", false}, {"pointer_array", true}}};

// Reads the problem as its caller sees it, and at the end turns it into the one that runs.
class MatmulReader {
 public:
  MatmulReader(FieldReader& fields, Request& request) : in_(fields), request_(request) {}

  void read() {
    rowOrderD_ = in_.toggle("row_order_d");
    request_.cEqualsD = in_.toggle("c_equal_d");
    readScales();
    readTypes();
    readEpilogue();
    readLayout();
    readScalars();
    p_.computeUnitTarget = static_cast<int32_t>(in_.integer("sm_count_target", 0, kMaxInt32).value_or(0));
    const Vocabulary<Uniformity> uniformities{{kUniformityNames.begin(), kUniformityNames.end()},
                                              {{"0,-1", Uniformity::off}, {"1", Uniformity::columns}}};
    p_.uniformity = std::max(in_.choice("uniform_summation_order", uniformities).value_or(Uniformity::off),
                             settings().uniformity);
    const std::vector<Problem> groups = readGroups();
    if (groups.empty()) p_ = sized(0);
    if (rowOrderD_) {
      transpose(p_);
      std::swap(matmul_.rowOrderA, matmul_.rowOrderB);
    }
    if (!groups.empty()) setGroups(groups);
    setMatmul(request_, matmul_);
  }

 private:
  void readLayout() {
    matmul_.rowOrderA = in_.toggle("row_order_a");
    matmul_.rowOrderB = in_.toggle("row_order_b");
    const auto asStored = [&](std::string_view key, bool rowOrder) {
      const bool ofWeights =
          key == "transA" && (isWeightOnly(p_.types) || p_.gated()) && !rowOrder;  // They take no other.
      const Transpose given =
          in_.choice(key, kTransposes).value_or(ofWeights ? Transpose::yes : Transpose::no);
      return rowOrder ? flipped(given) : given;
    };
    p_.layout = {asStored("transA", matmul_.rowOrderA), asStored("transB", matmul_.rowOrderB)};
    p_.swizzledA = in_.toggle("swizzleA");
    p_.swizzledB = in_.toggle("swizzleB");
    if ((p_.swizzledA && matmul_.rowOrderA) || (p_.swizzledB && matmul_.rowOrderB))
      fail(kInvalid, "an operand cannot be both swizzled and in row order");
    p_.shuffledA = in_.toggle("shuffleA");
    if (p_.shuffledA && (p_.swizzledA || matmul_.rowOrderA))
      fail(kInvalid, "--shuffleA goes with neither --swizzleA nor --row_order_a, as A has one order");
    if (p_.shuffledA && (rowOrderD_ || bitsOf(p_.types.a) != 4))
      fail(kInvalid, "--shuffleA needs an A of 4 bits, and a D in column order");
    p_.batch = in_.integer("batch_count", 1, kMaxInt32).value_or(1);
    p_.pointerArrays = in_.choice("batch_mode", kBatchModes).value_or(false);
  }

  ScaleStrides scaleStrides(const std::string& key) const {
    const auto line = static_cast<int32_t>(in_.integer(key + "_line_stride", 0, kMaxInt32).value_or(0));
    const auto block = static_cast<int32_t>(in_.integer(key + "_block_stride", 0, kMaxInt32).value_or(0));
    return (line | block) == 0 ? ScaleStrides{} : ScaleStrides{std::max(line, 1), std::max(block, 1)};
  }

  void readScales() {
    p_.scaleA = in_.choice("scaleA", kScales).value_or(Scale::none);
    p_.scaleB = in_.choice("scaleB", kScales).value_or(Scale::none);
    p_.scaleStridesA = scaleStrides("scaleA");
    p_.scaleStridesB = scaleStrides("scaleB");
    p_.scaleC = in_.toggle("scaleC");
    p_.scaleDPerGroup = in_.toggle("scaleD_per_group");
    p_.scaleD = in_.toggle("scaleD") || p_.scaleDPerGroup;
    p_.outScale = in_.choice("scaleD_out", kOutScales).value_or(Scale::none);
    p_.amax = in_.toggle("amaxD");
  }

  // Of C and D.
  DataType usualOutput(DataType precision, DataType a, DataType b) const {
    if (isWeightOnly({a, b, b, Math::f32}) && precision != DataType::f32) return b;
    if (precision == DataType::i8) return DataType::i32;
    const bool mx = isMx(p_.scaleA) || bitsOf(precision) < 8;
    return mx && isNarrowFloat(precision) ? DataType::bf16 : precision;
  }

  void readTypes() {
    const DataType precision = in_.type("precision").value_or(DataType::f16);
    const DataType a = in_.type("a_type").value_or(precision);
    const DataType b = in_.type("b_type").value_or(precision);
    const auto d = in_.type("d_type");
    const DataType c = in_.type("c_type").value_or(d.value_or(usualOutput(precision, a, b)));
    const bool integers = a == DataType::i8 && b == DataType::i8;
    const Math natural = a == DataType::f64 ? Math::f64 : integers ? Math::i32 : Math::f32;
    p_.wideC = d && isNarrowFloat(*d) && (c == DataType::f32 || c == DataType::f16 || c == DataType::bf16);
    if (p_.wideC) p_.wideCType = c;
    if (p_.wideC && request_.cEqualsD) fail(kInvalid, "--c_equal_d needs C and D to have one type");
    TypeSet& types =
        p_.types = {a, b, p_.wideC ? *d : c, in_.choice("compute_type", kMaths).value_or(natural)};
    if (types.math == Math::tf32 && a != DataType::f32) types.math = Math::f32;
    if (nameOf(types) == "S" && settings().emulateF32) types.math = Math::emulated;
    // As in the API, integer sums that end in a float have an f32 epilogue.
    if (types.math == Math::i32 && integers && !isInteger(types.output)) types.math = Math::f32;
    p_.unsignedA = in_.choice("int4_encoding", kInt4Encodings).value_or(false) && a == DataType::i4;
    if (d.value_or(c) != types.output || nameOf(types).empty()) {
      const TypeSet near = nearestTo({a, b, d.value_or(c), types.math});
      in_.lacks(fmt::format("the combination of A {}, B {}, C {}, D {} and compute type {}", benchName(a),
                            benchName(b), benchName(c), benchName(d.value_or(c)), benchName(types.math)),
                fmt::format(
                    "; the nearest is --a_type {0} --b_type {1} --c_type {2} --d_type {2} --compute_type {3}",
                    benchName(near.a), benchName(near.b), benchName(near.output), benchName(near.math)));
    }
    const auto scale = in_.type("scale_type");
    if (scale && scale != accumulatorOf(types.math)) {
      in_.lacks(
          fmt::format("--scale_type {} with compute type {}", benchName(*scale), benchName(types.math)));
    }
    request_.computeInputs = {in_.type("compute_input_typeA"), in_.type("compute_input_typeB")};
    request_.namesEncoding = std::ranges::any_of(in_.fields().all(), [](const auto& field) {
      return listed("f8_ocp_r,bf8_ocp_r", field.second.last);
    });
    p_.fastAccumulate = in_.toggle("fast_accum") && isNarrowFloat(a) && isNarrowFloat(b);
  }

  void readEpilogue() {
    p_.activation = in_.activation();
    p_.bias = in_.toggle("bias_vector") ? Bias::perRow : Bias::none;
    p_.aux = in_.toggle("use_e");
    if (in_.toggle("gradient")) readGradient();
    if (p_.aux && findEpilogue(p_.activation, Bias::none, true) == nullptr)
      in_.lacks(fmt::format("--use_e with --activation_type {}", benchName(p_.activation)));
    p_.biasType =
        p_.bias == Bias::none ? p_.types.output : in_.type("bias_type").value_or(defaultBiasType(p_));
    if (p_.aux) p_.auxType = in_.type("aux_type").value_or(p_.types.output);
    p_.scaleAux = in_.toggle("scaleE") && p_.aux;
    if (p_.gated()) readGate();
    if (p_.activation != Activation::clamp) return;
    matmul_.clampLow = static_cast<float>(in_.real("activation_arg1", 0));
    matmul_.clampHigh = static_cast<float>(in_.real("activation_arg2", HUGE_VAL));
  }

  void readGate() {
    p_.interleavedGate = in_.choice("gate_layout", kGateLayouts).value_or(false);
    if (p_.activation == Activation::clampedSwiglu)
      matmul_.clampHigh = static_cast<float>(in_.real("activation_arg2", kClampedLimit));
    if (rowOrderD_) in_.lacks("--row_order_d with a gate");
  }

  void readGradient() {
    if (p_.bias != Bias::none) p_.bias = in_.choice("bias_source", kBiasSources).value_or(Bias::gradientOfD);
    const bool ofOperand = p_.bias == Bias::gradientOfA || p_.bias == Bias::gradientOfB;
    if (p_.activation == Activation::gelu && !ofOperand) {
      p_.activation = Activation::geluGradient;
      p_.aux = true;
    } else if (p_.activation != Activation::none || p_.bias == Bias::gradientOfD) {
      in_.lacks(fmt::format("--gradient with --activation_type {} and --bias_source {}",
                            benchName(p_.activation), ofOperand ? "a or b" : "d"));
    }
  }

  void readScalars() {
    p_.alphaPerBatch = in_.toggle("alpha_per_batch");
    p_.betaPerBatch = in_.toggle("beta_per_batch");
    if (in_.toggle("device_scalar_alpha") || p_.alphaPerBatch || p_.betaPerBatch)
      p_.scalars = Scalars::device;
    if (in_.toggle("scaleAlpha_vector")) p_.scalars = Scalars::alphaVector;
    const auto scalar = [&](std::string_view key, double absent) {
      const double value = in_.real(key, absent);
      if (p_.types.math == Math::i32 && value != roundTo(DataType::i32, value))
        in_.reject(key, "a 32-bit integer when the compute type is i32_r");
      return value;
    };
    matmul_.alpha = scalar("alpha", 1);
    matmul_.beta = scalar("beta", 0);
  }

  // The group's own value, or the one for all.
  std::optional<int64_t> size(const std::string& key, int64_t least, size_t group) {
    if (groupCount_ == 0) return in_.integer(key, least, kMaxSize);
    const auto [found, isNew] = lists_.try_emplace(key);
    std::vector<int64_t>& values = found->second;
    if (isNew) values = in_.integers(key, least, kMaxSize);
    if (values.size() > 1 && values.size() != groupCount_) {
      fail(kInvalid, "{} has {} values, but there are {} groups", findOption(key)->flag(), values.size(),
           groupCount_);
    }
    return values.empty() ? std::nullopt : std::optional(values[group % values.size()]);
  }

  Strides stridesOf(char matrix, Storage storage, size_t group) {
    const bool asGiven = in_.toggle("any_stride");
    const auto givenLd = size(fmt::format("ld{}", matrix), -1, group);
    const bool broadcast = asGiven && matrix == 'c' && givenLd == 0;
    const int64_t least = wholeBytesOf(storage.type, std::max<int64_t>(storage.rows, 1));
    const int64_t ld = broadcast ? 0 : std::max(storage.swizzled ? 0 : givenLd.value_or(0), least);
    const auto span = [&](int64_t step, int64_t count) {
      if (count != 0 && step > kMaxSize / count) {
        fail(kInvalid, "matrix {} would span more than {} elements", matrix, kMaxSize);
      }
      return step * count;
    };
    int64_t packed = std::max(span(ld, storage.columns), broadcast ? storage.rows : 0);
    if (storage.swizzled) packed = storage.elements();
    int64_t stride = in_.integer(fmt::format("stride_{}", matrix), -1, kMaxSize).value_or(-1);
    if (stride < 0 || !asGiven) stride = std::max(stride, packed);
    span(std::max(stride, p_.pointerArrays || groupCount_ > 0 ? packed : 0),
         p_.batch + static_cast<int64_t>(groupCount_));
    return {ld, p_.pointerArrays && matrix != 'e' ? 0 : stride};
  }

  Problem sized(size_t group) {
    Problem p = p_;
    p.m = size("m", 0, group).value_or(kDefaultSize);
    if (p.gated() && p.m % 2 != 0) in_.reject("m", "even under a gate, as it counts the rows of op(A)");
    p.n = uneven_.empty() ? size("n", 0, group).value_or(kDefaultSize) : uneven_[group];
    p.k = size("k", 0, group).value_or(kDefaultSize);
    if (p.shuffledA && p.k % kShuffledRun != 0) in_.reject("k", "a multiple of 32 under --shuffleA");
    p.a = stridesOf('a', {p.types.a, p.rowsOfA(), p.columnsOfA(), 1, {}, 0, p.swizzledA}, group);
    p.b = stridesOf('b', {p.types.b, p.rowsOfB(), p.columnsOfB(), 1, {}, 0, p.swizzledB}, group);
    const Storage d{p.types.output, rowOrderD_ ? p.n : p.rowsOfD(), rowOrderD_ ? p.m : p.n};
    p.c = stridesOf('c', d, group);
    p.d = stridesOf('d', d, group);
    if (request_.cEqualsD) p.c = p.d;
    if (p.aux) p.auxStrides = stridesOf('e', d, group);
    // To the API, an aux stride of 0 means packed.
    if (p.aux && p.auxStrides.batch == 0) p.auxStrides.batch = p.auxStrides.ld * d.columns;
    return p;
  }

  // None unless it is grouped.
  std::vector<Problem> readGroups() {
    groupCount_ = groupCountOf(in_.fields());
    const auto seed = in_.integer("uneven_n", 0, kMaxSize);
    if (groupCount_ == 0) {
      if (seed || in_.fields().find("group_count") != nullptr)
        fail(kInvalid, "--group_count and --uneven_n need --grouped_gemm");
      for (const char* key : {"stacked", "tokens", "gather_from"}) {
        if (in_.fields().find(key) != nullptr) fail(kInvalid, "--{} needs --grouped_gemm", key);
      }
      if (p_.scaleDPerGroup) fail(kInvalid, "--scaleD_per_group needs --grouped_gemm");
      return {};
    }
    if (p_.batch != 1 || p_.pointerArrays) in_.lacks("--grouped_gemm with a batch");
    if (seed) {
      if (in_.integers("n", 0, kMaxInt32).size() > 1)
        in_.reject("n", "given once, as the mean for --uneven_n");
      uneven_ =
          unevenCounts(static_cast<int64_t>(groupCount_), size("n", 0, 0).value_or(kDefaultSize), *seed);
    }
    std::vector<Problem> groups;
    groups.reserve(groupCount_);
    while (groups.size() < groupCount_) groups.push_back(sized(groups.size()));
    checkMeans(groups);
    return groups;
  }

  // The typical group has the mean of each size, so it can be far larger than any one of them.
  static void checkMeans(std::span<const Problem> groups) {
    const auto count = static_cast<double>(groups.size());
    const auto mean = [&](int64_t Problem::* size) {
      double sum = 0;
      for (const Problem& group : groups) sum += static_cast<double>(group.*size + kFullAlignment);
      return sum / count;
    };
    const double m = mean(&Problem::m);
    const double n = mean(&Problem::n);
    const double k = mean(&Problem::k);
    if (std::max({m * n, m * k, n * k}) * count > 0x1p58)
      fail(kInvalid, "groups of the mean size would span more than 2^58 elements");
  }

  void setGroups(std::span<const Problem> groups) {
    const int64_t alignment = in_.integer("group_alignment", 1, kMaxInt32).value_or(kFullAlignment);
    if (!std::has_single_bit<uint64_t>(alignment) || alignment < bytesOf(p_.types.a))
      in_.reject("group_alignment", "a power of two, and at least the bytes of an element");
    std::vector<GroupShape> shapes;
    for (Problem p : groups) {
      if (rowOrderD_) transpose(p);
      shapes.push_back(
          {p.m, p.n, p.k, p.a.ld, p.b.ld, p.c.ld, p.d.ld, alignment % kFullAlignment / bytesOf(p.types.a)});
    }
    p_.groupsOnDevice = in_.toggle("use_user_args");
    matmul_.setGroups(shapes);
    stackGroups();
  }

  void stackGroups() {
    const auto tokens = in_.integer("tokens", 0, kMaxInt32);
    const auto source = in_.integer("gather_from", 0, kMaxInt32);
    const auto form = in_.choice("stacked", kStackings);
    if (!form && (tokens || source)) fail(kInvalid, "--tokens and --gather_from need --stacked");
    if (!form) return;
    const Problem typical = p_;
    std::vector<GroupShape> shapes = matmul_.groups;
    // A log knows only the typical group, of which fewer may fit than there are groups.
    int64_t room = tokens.value_or(kMaxSize);
    for (GroupShape& shape : shapes) {
      if (shape.m != shapes.front().m || shape.k != shapes.front().k)
        fail(kInvalid, "--stacked groups may differ only in their tokens");
      shape.n = std::min(shape.n, room);
      if (form == Stacking::offsets) room -= shape.n;
    }
    const bool clipped = shapes != matmul_.groups;
    p_.stacking = *form;
    p_.groupsOnDevice = true;
    p_.gathers = source.has_value();
    matmul_.picks.source = source.value_or(0);
    matmul_.groups = shapes;
    const int64_t used = matmul_.tokens();
    if (used > kMaxInt32) fail(kInvalid, "--stacked groups must have fewer than 2^31 tokens");
    matmul_.spareTokens = tokens.value_or(used) - used;
    // No tensor's line is longer than a leading dimension, a stride of scales or the tokens.
    const GroupShape& first = shapes.front();
    const auto longest =
        static_cast<double>(std::max({first.lda, first.ldb, first.ldc, first.ldd, matmul_.tokens(),
                                      int64_t{p_.scaleStridesA.line}, int64_t{p_.scaleStridesB.line}}));
    const auto lines = static_cast<double>(std::max({first.k, matmul_.tokens(), matmul_.picks.source}));
    if (longest * lines * static_cast<double>(shapes.size()) > 0x1p58)
      fail(kInvalid, "a stacked tensor would span more than 2^58 elements");
    matmul_.setGroups(shapes);
    if (clipped) std::tie(p_.n, p_.pointerAlignment) = std::tie(typical.n, typical.pointerAlignment);
  }

  FieldReader& in_;
  Request& request_;
  MatmulCase matmul_;
  Problem& p_ = matmul_.problem;
  bool rowOrderD_ = false;
  size_t groupCount_ = 0;
  std::map<std::string, std::vector<int64_t>> lists_;
  std::vector<int64_t> uneven_;
};

}  // namespace

size_t groupCountOf(const Fields& fields) {
  const std::string* text = fields.find("grouped_gemm");
  if (text == nullptr) return 0;
  FieldReader in(fields);
  // In hipBLASLt's YAML, grouped_gemm is their number.
  size_t count = parseNumber<int64_t>(*text) ? *in.integer("grouped_gemm", 0, limits::kGroupsOfAProblem)
                                             : +in.toggle("grouped_gemm");
  if (count == 1) {
    for (const char* key : {"m", "n", "k"}) count = std::max(count, in.integers(key, 0, kMaxSize).size());
  }
  if (count > limits::kGroupsOfAProblem)
    fail(kInvalid, "a problem is limited to {} groups", limits::kGroupsOfAProblem);
  return count == 0 ? 0 : in.integer("group_count", 1, limits::kGroupsOfAProblem).value_or(count);
}

void readMatmul(FieldReader& fields, Request& request) { MatmulReader(fields, request).read(); }

std::vector<int64_t> unevenCounts(int64_t groups, int64_t mean, uint64_t seed) {
  constexpr double kEmptyShare = 0.1;
  Random random(seed);
  std::vector<double> ends(groups);
  double total = 0;
  for (double& end : ends) end = total += std::max(0.0, -std::log(1 - random.uniform()) - kEmptyShare);
  std::vector<int64_t> counts;
  int64_t given = 0;
  for (const double end : ends) {
    counts.push_back(total == 0 ? mean
                                : std::llround(end / total * static_cast<double>(groups * mean)) - given);
    given += counts.back();
  }
  return counts;
}

}  // namespace gemmlt::clients
