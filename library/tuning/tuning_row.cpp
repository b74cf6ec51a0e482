#include "library/tuning/tuning_row.hpp"

#include <map>

#include "library/problem/epilogues.hpp"
#include "library/problem/operations.hpp"
#include "library/support/error.hpp"
#include "library/support/limits.hpp"
#include "library/support/text.hpp"

namespace gemmlt {
namespace {

// The key=value pairs of one row. Each is taken once, so what is left over is unknown.
class Fields {
 public:
  explicit Fields(std::string_view text) {
    for (; !text.empty(); text = trimmed(text)) {
      std::string_view pair = takeUntil(text, kBlanks);
      if (pair.find('=') == pair.npos) fail(kInvalid, "'{:.60}' is not of the form key=value", pair);
      std::string key(takeUntil(pair, "="));
      for (char& letter : key) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
      if (!values_.emplace(key, pair).second) fail(kInvalid, "{:.60} is given twice", key);
    }
  }

  bool has(const std::string& key) const { return values_.contains(key); }

  std::string_view text(const std::string& key) {
    const auto node = values_.extract(key);
    if (node.empty() || node.mapped().empty()) fail(kInvalid, "{} is missing", key);
    return node.mapped();
  }

  template <class T>
  void number(const std::string& key, T& field) {
    const std::string_view value = text(key);
    const std::optional<T> parsed = parseNumber<T>(value);
    if (!parsed || *parsed < 0) fail(kInvalid, "{} is '{:.60}', but must be a number from 0 up", key, value);
    field = *parsed;
  }

  // Of "least..most", this takes the least and leaves the most.
  std::optional<int64_t> startOfRange(const std::string& key) {
    const auto found = values_.find(key);
    const size_t dots = found == values_.end() ? std::string_view::npos : found->second.find("..");
    if (dots == std::string_view::npos) return std::nullopt;
    const std::string_view range = found->second;
    found->second.remove_prefix(dots + 2);
    const auto least = parseNumber<int64_t>(range.substr(0, dots));
    if (!least || *least < 0 || parseNumber<int64_t>(found->second) < least)
      fail(kInvalid, "{} is '{:.60}', which is not a rising range least..most", key, range);
    return least;
  }

  template <class T>
  void numberIfGiven(const std::string& key, T& field) {
    if (has(key)) number(key, field);
  }

  template <class Table>
  const auto& oneOf(const std::string& key, const Table& table) {
    const std::string_view value = text(key);
    if (const auto* row = findNamed(table, value)) return *row;
    fail(kInvalid, "{} is '{:.60}', but must be one of {}", key, value,
         fmt::to_string(fmt::join(namesIn(table), ", ")));
  }

  void expectNoMore() const {
    if (!values_.empty())
      fail(kInvalid, "{:.60} is not a key that this release knows", values_.begin()->first);
  }

 private:
  std::map<std::string, std::string_view> values_;
};

constexpr std::array<std::pair<char, Strides Problem::*>, 4> kMatrices{
    {{'a', &Problem::a}, {'b', &Problem::b}, {'c', &Problem::c}, {'d', &Problem::d}}};

// In each of these tables the default comes first.
constexpr auto kOperations = std::to_array<Named<Operation>>({{"matmul", Operation::matmul},
                                                              {"grouped", Operation::grouped},
                                                              {"convolution", Operation::convolution},
                                                              {"transform3d", Operation::transform3d}});
constexpr auto kScalars = std::to_array<Named<Scalars>>(
    {{"host", Scalars::host}, {"device", Scalars::device}, {"alpha_vector", Scalars::alphaVector}});
constexpr auto kScales = scalesNamedBy(&ScaleFormat::word);
constexpr auto kSwitch = std::to_array<Named<bool>>({{"0", false}, {"1", true}});

// The keys that are words, and are left out at their default, so that a new one changes no old row.
template <class SomeProblem, class Visit>
void forEachWord(SomeProblem& p, const Visit& visit) {
  visit("operation", p.operation, kOperations);
  visit("activation", p.activation, kActivationNames);
  visit("gate_layout", p.interleavedGate, kGateLayoutNames);
  visit("scalars", p.scalars, kScalars);
  visit("scale_a", p.scaleA, kScales);
  visit("scale_b", p.scaleB, kScales);
  visit("scale_c", p.scaleC, kSwitch);
  visit("scale_d", p.scaleD, kSwitch);
  visit("scale_aux", p.scaleAux, kSwitch);
  visit("out_scale", p.outScale, kScales);
  visit("amax", p.amax, kSwitch);
  visit("swizzled_a", p.swizzledA, kSwitch);
  visit("swizzled_b", p.swizzledB, kSwitch);
  visit("shuffled_a", p.shuffledA, kSwitch);
  visit("pointer_arrays", p.pointerArrays, kSwitch);
  visit("fast_accum", p.fastAccumulate, kSwitch);
  visit("transposed", p.transposed, kSwitch);
  visit("groups_on_device", p.groupsOnDevice, kSwitch);
  visit("gathers", p.gathers, kSwitch);
  visit("uniform_summation_order", p.uniformity, kUniformityNames);
}

// Each of these keys holds the type of its vector.
constexpr auto kBiasKeys = std::to_array<Named<Bias>>({{"bias", Bias::perRow},
                                                       {"bias_gradient_a", Bias::gradientOfA},
                                                       {"bias_gradient_b", Bias::gradientOfB},
                                                       {"bias_gradient_d", Bias::gradientOfD}});

void parseMatrices(Fields& fields, Problem& p) {
  p.layout.a = fields.oneOf("trans_a", kTransposeNames).value;
  p.layout.b = fields.oneOf("trans_b", kTransposeNames).value;
  fields.number("m", p.m);
  fields.number("n", p.n);
  fields.number("k", p.k);
  fields.numberIfGiven("batch", p.batch);
  for (const auto& [letter, strides] : kMatrices) {
    fields.number(std::string("ld") + letter, (p.*strides).ld);
    const std::string stride = std::string("stride_") + letter;
    if (p.batch > 1 || fields.has(stride)) fields.number(stride, (p.*strides).batch);
  }
}

std::string formatMatrices(const Problem& p, std::optional<int64_t> leastN) {
  std::string text = fmt::format(" trans_a={} trans_b={} m={} n={}{} k={}",
                                 nameIn(kTransposeNames, p.layout.a), nameIn(kTransposeNames, p.layout.b),
                                 p.m, leastN ? fmt::format("{}..", *leastN) : "", p.n, p.k);
  if (p.batch != 1) text += fmt::format(" batch={}", p.batch);
  for (const auto& [letter, strides] : kMatrices) {
    text += fmt::format(" ld{}={}", letter, (p.*strides).ld);
    if (p.batch != 1) text += fmt::format(" stride_{}={}", letter, (p.*strides).batch);
  }
  return text;
}

void parseConvolution(Fields& fields, Problem& p) {
  ConvolutionGeometry geometry;
  for (const GeometryField& field : kGeometryFields) fields.numberIfGiven(field.key, geometry.*field.value);
  geometry.applyTo(p);
}

std::string formatConvolution(const Problem& p) {
  const ConvolutionGeometry geometry = ConvolutionGeometry::of(p);
  std::string text;
  for (const GeometryField& field : kGeometryFields)
    text += fmt::format(" {}={}", field.key, geometry.*field.value);
  return text;
}

void parseFeatures(Fields& fields, Problem& p) {
  forEachWord(p, [&](const char* key, auto& field, const auto& words) {
    if (fields.has(key)) field = fields.oneOf(key, words).value;
  });
  for (const auto& [key, bias] : kBiasKeys) {
    if (!fields.has(std::string(key))) continue;
    if (p.bias != Bias::none) fail(kInvalid, "{} and {} are both given", nameIn(kBiasKeys, p.bias), key);
    p.bias = bias;
    p.biasType = fields.oneOf(std::string(key), kDataTypeNames).value;
  }
  p.aux = fields.has("aux");
  if (p.aux) {
    p.auxType = fields.oneOf("aux", kDataTypeNames).value;
    fields.number("ld_aux", p.auxStrides.ld);
    if (p.batch > 1 || fields.has("stride_aux")) fields.number("stride_aux", p.auxStrides.batch);
  }
  fields.numberIfGiven("sm_count_target", p.computeUnitTarget);
}

std::string formatFeatures(const Problem& p) {
  std::string text;
  forEachWord(p, [&](const char* key, auto value, const auto& words) {
    if (value != words.front().value) text += fmt::format(" {}={}", key, nameIn(words, value));
  });
  if (p.bias != Bias::none)
    text += fmt::format(" {}={}", nameIn(kBiasKeys, p.bias), nameIn(kDataTypeNames, p.biasType));
  if (p.aux) text += fmt::format(" aux={} ld_aux={}", nameIn(kDataTypeNames, p.auxType), p.auxStrides.ld);
  if (p.aux && p.batch != 1) text += fmt::format(" stride_aux={}", p.auxStrides.batch);
  if (p.computeUnitTarget != 0) text += fmt::format(" sm_count_target={}", p.computeUnitTarget);
  return text;
}

}  // namespace

TuningRow parseTuningRow(std::string_view text) {
  if (text.size() > limits::kTuningRowBytes)
    fail(kInvalid, "the row is longer than the limit of {} bytes", limits::kTuningRowBytes);
  Fields fields(text);
  TuningRow row;
  Problem& p = row.problem;
  row.target = fields.text("target");
  fields.number("compute_units", row.computeUnits);
  p.types = fields.oneOf("types", allTypeSets()).types;
  row.leastN = fields.startOfRange("n");
  (fields.has("images") ? parseConvolution : parseMatrices)(fields, p);
  parseFeatures(fields, p);
  row.solution = fields.text("solution");
  fields.number("grid", row.partition.grid);
  fields.number("splitk", row.partition.splitK);
  fields.numberIfGiven("us", row.microseconds);
  fields.expectNoMore();
  p = tuningKeyOf(p);
  return row;
}

std::string formatTuningRow(const TuningRow& row) {
  const Problem& p = row.problem;
  return fmt::format("target={} compute_units={} types={}{}{} solution={} grid={} splitk={} us={:.3f}",
                     row.target, row.computeUnits, nameOf(p.types),
                     isConvolution(p) ? formatConvolution(p) : formatMatrices(p, row.leastN),
                     formatFeatures(p), row.solution, row.partition.grid, row.partition.splitK,
                     row.microseconds);
}

}  // namespace gemmlt
