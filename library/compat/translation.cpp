#include "library/compat/translation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "library/compat/device.hpp"
#include "library/support/settings.hpp"

namespace gemmlt::compat {
namespace {

bool isNarrow(const Attributes& layout) { return layout[GEMMLT_MATRIX_LAYOUT_TYPE] >= GEMMLT_R_8F_E4M3; }

bool isZero(const void* scalar, int64_t type) {
  const size_t size = type == GEMMLT_R_64F ? 8 : type == GEMMLT_R_16F || type == GEMMLT_R_16BF ? 2 : 4;
  const auto* bytes = static_cast<const char*>(scalar);
  return std::all_of(bytes, bytes + size, [](char byte) { return byte == 0; });
}

Objection checkPrecision(const Translation& call) {
  static const bool kFullF32 = [] {
    const char* value = std::getenv(kVendor.tf32Override);
    return value != nullptr && std::string_view(value) == "0";
  }();
  if (kFullF32 && call.a[GEMMLT_MATRIX_LAYOUT_TYPE] == GEMMLT_R_32F &&
      call.desc[kComputeType] != GEMMLT_COMPUTE_32F &&
      call.desc[kComputeType] != GEMMLT_COMPUTE_32F_EMULATED_16BFX9) {
    return fmt::format("{}=0 overrides the compute type", kVendor.tf32Override);
  }
  // gemmlt would keep every bit, where the real library rounds to gain speed.
  const auto rounds = [&](int attribute, const Attributes& operand) {
    const int64_t type = call.desc.find(attribute).value_or(GEMMLT_DATATYPE_INVALID);
    const bool widens = type == GEMMLT_R_16F && isNarrow(operand);
    return type != GEMMLT_DATATYPE_INVALID && type != operand[GEMMLT_MATRIX_LAYOUT_TYPE] && !widens;
  };
  if (rounds(GEMMLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_A_EXT, call.a) ||
      rounds(GEMMLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_B_EXT, call.b)) {
    return "a compute input type rounds an operand";
  }
  return {};
}

// Where the real libraries' rules are unclear or vary with the version, what they do is what a program
// expects.
Objection checkScales(const Translation& call) {
  const Attributes& desc = call.desc;
  const bool scalesInputs = desc[GEMMLT_MATMUL_DESC_A_SCALE_POINTER] != 0 ||
                            desc[GEMMLT_MATMUL_DESC_B_SCALE_POINTER] != 0 ||
                            desc[GEMMLT_MATMUL_DESC_AMAX_D_POINTER] != 0;
  if (scalesInputs && !isNarrow(call.a) && !isNarrow(call.b))
    return "a scale or amax is set, but neither A nor B has a narrow type";
  if (desc[GEMMLT_MATMUL_DESC_D_SCALE_POINTER] != 0 && !isNarrow(call.d))
    return "D has a scale, but not a narrow type";
  if (desc[GEMMLT_MATMUL_DESC_C_SCALE_POINTER] != 0 && !call.dropsC && !isNarrow(call.c))
    return "C has a scale, but not a narrow type";

  const int64_t modeA = desc[GEMMLT_MATMUL_DESC_A_SCALE_MODE];
  const int64_t modeB = desc[GEMMLT_MATMUL_DESC_B_SCALE_MODE];
  if (modeA == GEMMLT_MATMUL_MATRIX_SCALE_SCALAR_32F && modeB == modeA) return {};
  if (call.d[GEMMLT_MATRIX_LAYOUT_BATCH_COUNT] > 1) return "a batch has vector or block scales";
  // The next rule would send some counts of tokens to one library and the rest to the other.
  if (call.isUniform() &&
      (modeA == GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F || modeB == GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F)) {
    return "a batch-invariant matmul has VEC128_32F scales";
  }
  if ((modeA == GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F && call.d[GEMMLT_MATRIX_LAYOUT_ROWS] % 4 != 0) ||
      (modeB == GEMMLT_MATMUL_MATRIX_SCALE_VEC128_32F && call.d[GEMMLT_MATRIX_LAYOUT_COLS] % 4 != 0)) {
    return "VEC128_32F scales have a count of lines that 4 does not divide";
  }
  return {};
}

Objection checkEpilogue(const Translation& call) {
  constexpr int kAuxBit = GEMMLT_EPILOGUE_GELU_AUX - GEMMLT_EPILOGUE_GELU;
  const Attributes& desc = call.desc;
  const int64_t epilogue = desc.find(GEMMLT_MATMUL_DESC_EPILOGUE).value_or(GEMMLT_EPILOGUE_DEFAULT);
  const auto hasType = [&](int attribute) {
    return desc.find(attribute).value_or(GEMMLT_DATATYPE_INVALID) != GEMMLT_DATATYPE_INVALID;
  };
  if (call.d[GEMMLT_MATRIX_LAYOUT_ORDER] == GEMMLT_ORDER_ROW &&
      (epilogue != GEMMLT_EPILOGUE_DEFAULT || isNarrow(call.a) ||
       desc[GEMMLT_MATMUL_DESC_POINTER_MODE] == GEMMLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST)) {
    return "D is in row order, with an epilogue, narrow inputs or a vector of alpha";
  }
  if (epilogue == GEMMLT_EPILOGUE_DEFAULT) return {};
  if (epilogue >= GEMMLT_EPILOGUE_SWIGLU) return "the epilogue has a number that is gemmlt's own";
  if (call.a[GEMMLT_MATRIX_LAYOUT_TYPE] == GEMMLT_R_8I) return "an integer matmul has an epilogue";
  if ((epilogue & GEMMLT_EPILOGUE_CLAMP_EXT) != 0 && (!desc.find(GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG0_EXT) ||
                                                      !desc.find(GEMMLT_MATMUL_DESC_EPILOGUE_ACT_ARG1_EXT))) {
    return "a limit of the clamp is not set";
  }
  const bool aux = (epilogue & kAuxBit) != 0;
  if (aux && call.d[GEMMLT_MATRIX_LAYOUT_BATCH_COUNT] > 1) return "a batch has an aux matrix";
  if (aux && isNarrow(call.a) && !hasType(GEMMLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE))
    return "the inputs are narrow, and the type of aux is not set";
  if (desc[GEMMLT_MATMUL_DESC_BIAS_POINTER] != 0 && !hasType(GEMMLT_MATMUL_DESC_BIAS_DATA_TYPE) &&
      call.c[GEMMLT_MATRIX_LAYOUT_TYPE] != call.d[GEMMLT_MATRIX_LAYOUT_TYPE]) {
    return "C and D differ in type, and the type of the bias is not set";
  }
  return {};
}

}  // namespace

Objection Attributes::read(Descriptor descriptor, const char* name, std::span<const Attribute> table) {
  const auto [lock, note] = findNote(descriptor);
  if (note == nullptr)
    return fmt::format("{} was made or changed without a call that the drop-in sees", name);
  for (const Setting& setting : note->settings) {
    const auto row = std::ranges::find(table, setting.attribute, &Attribute::theirs);
    if (row == table.end() || row->size != setting.size) {
      return fmt::format("{} has attribute {}, of {} bytes, which gemmlt does not know", name,
                         setting.attribute, setting.size);
    }
    const auto value = std::ranges::find(row->values, setting.value, &Value::theirs);
    if (!row->values.empty() && value == row->values.end()) {
      return fmt::format("{} has {} {}, which gemmlt lacks or reads differently", name, row->name,
                         row->size == sizeof(void*) ? "set" : std::to_string(setting.value));
    }
    if (row->ours != kDropped)
      entries_.at(count_++) = {row->ours, row->values.empty() ? setting.value : value->ours};
  }
  return {};
}

std::optional<int64_t> Attributes::find(int attribute) const {
  const auto entry = std::ranges::find(entries(), attribute, &Entry::attribute);
  return entry == entries().end() ? std::nullopt : std::optional(entry->value);
}

void Attributes::raise(int attribute, int64_t value) {
  if ((*this)[attribute] < value) set(attribute, value);
}

void Attributes::set(int attribute, int64_t value) {
  const auto index =
      static_cast<size_t>(std::ranges::find(entries(), attribute, &Entry::attribute) - entries().begin());
  entries_.at(index) = {attribute, value};
  count_ = std::max(count_, index + 1);
}

Objection Translation::read(const Descriptors& descriptors) {
  const auto layouts = kVendor.layout.attributes;
  if (auto no = desc.read(descriptors.desc, "the matmul descriptor", kVendor.desc.attributes)) return no;
  if (auto no = a.read(descriptors.a, "the layout of A", layouts)) return no;
  if (auto no = b.read(descriptors.b, "the layout of B", layouts)) return no;
  if (auto no = c.read(descriptors.c, "the layout of C", layouts)) return no;
  return d.read(descriptors.d, "the layout of D", layouts);
}

Shape Translation::shape() const {
  const auto typeOf = [](const Attributes& layout) {
    return static_cast<DataType>(layout[GEMMLT_MATRIX_LAYOUT_TYPE]);
  };
  const auto transposeOf = [&](int attribute) {
    return desc.find(attribute).value_or(GEMMLT_OP_N) == GEMMLT_OP_N ? Transpose::no : Transpose::yes;
  };
  const Layout layout{transposeOf(GEMMLT_MATMUL_DESC_TRANSA), transposeOf(GEMMLT_MATMUL_DESC_TRANSB)};
  return {typeOf(a),
          typeOf(b),
          typeOf(d),
          layout,
          d[GEMMLT_MATRIX_LAYOUT_ROWS],
          d[GEMMLT_MATRIX_LAYOUT_COLS],
          a[layout.a == Transpose::no ? GEMMLT_MATRIX_LAYOUT_COLS : GEMMLT_MATRIX_LAYOUT_ROWS],
          d.find(GEMMLT_MATRIX_LAYOUT_BATCH_COUNT).value_or(1)};
}

void Translation::dropCUnlessRead(const void* beta) {
  dropsC = desc[GEMMLT_MATMUL_DESC_POINTER_MODE] != GEMMLT_POINTER_MODE_DEVICE &&
           (beta == nullptr || isZero(beta, desc[kScaleType]));
}

Objection Translation::check() const {
  if (auto no = checkPrecision(*this)) return no;
  if (auto no = checkScales(*this)) return no;
  if (auto no = checkEpilogue(*this)) return no;
  // Speed depends on the count of tokens, and a column's bits must not.
  return isUniform() || settings().takeAll ? Objection{} : knownLoss(*this);
}

}  // namespace gemmlt::compat
