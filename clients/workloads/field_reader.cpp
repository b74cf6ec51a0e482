#include "clients/workloads/field_reader.hpp"

#include "clients/workloads/text.hpp"
#include "library/problem/epilogues.hpp"
#include "library/support/error.hpp"

namespace gemmlt::clients {
namespace {

const Vocabulary<DataType> kTypes{{kDataTypeNames.begin(), kDataTypeNames.end()},
                                  {{"h,f16", DataType::f16},
                                   {"bf16", DataType::bf16},
                                   {"s,f32", DataType::f32},
                                   {"d,f64", DataType::f64},
                                   {"i4", DataType::i4},
                                   {"i8", DataType::i8},
                                   {"i,i32", DataType::i32},
                                   {"f8_ocp_r", DataType::e4m3},
                                   {"bf8_ocp_r", DataType::e5m2}},
                                  "f32_c,f64_c"};
const Vocabulary<Activation> kActivations{forwardActivations(), {}, "sigmoid"};
const Vocabulary<bool> kBooleans{{{"true", true}, {"false", false}},
                                 {{"1,yes,on", true}, {"0,no,off", false}}};

}  // namespace

bool listed(std::string_view list, std::string_view name) {
  const auto names = split(list, ',');
  return !name.empty() &&
         std::ranges::any_of(names, [&](auto item) { return equalIgnoringCase(item, name); });
}

std::optional<int64_t> FieldReader::integer(std::string_view key, int64_t least, int64_t most) const {
  const std::string* text = fields_.find(key);
  if (text == nullptr) return std::nullopt;
  const auto value = parseNumber<int64_t>(withoutPointZero(*text));
  if (!value || *value < least || *value > most) {
    reject(key, fmt::format("a whole number from {} to {}", least, most));
  }
  return value;
}

std::vector<int64_t> FieldReader::integers(std::string_view key, int64_t least, int64_t most) const {
  std::vector<int64_t> values;
  if (fields_.find(key) == nullptr) return values;
  for (const std::string_view word : split(fields_.all().at(key).all, ' ')) {
    if (word.empty()) continue;
    Fields one;
    one.set(key, word);
    values.push_back(FieldReader(one).integer(key, least, most).value_or(0));
  }
  return values;
}

double FieldReader::real(std::string_view key, double absent) const {
  const std::string* text = fields_.find(key);
  if (text == nullptr) return absent;
  const auto value = parseNumber<double>(*text);
  if (!value) reject(key, "a number");
  return *value;
}

bool FieldReader::toggle(std::string_view key) { return choice(key, kBooleans).value_or(false); }

std::optional<DataType> FieldReader::type(std::string_view key) { return choice(key, kTypes); }

Activation FieldReader::activation() {
  return choice("activation_type", kActivations).value_or(Activation::none);
}

void FieldReader::reject(std::string_view key, std::string_view rule) const {
  fail(kInvalid, "{} is '{:.60}', but must be {}", findOption(key)->flag(), *fields_.find(key), rule);
}

void FieldReader::lacks(std::string what, std::string_view advice) {
  if (unsupported_.empty()) unsupported_ = std::move(what.append(" is not supported").append(advice));
}

// As hipBLASLt writes it.
bool FieldReader::isUnsetType(std::string_view key, std::string_view text) {
  return listed("bias_type,aux_type,scale_type,compute_type,compute_input_typeA,compute_input_typeB", key) &&
         listed("default,non-supported,non-supported type", text);
}

}  // namespace gemmlt::clients
