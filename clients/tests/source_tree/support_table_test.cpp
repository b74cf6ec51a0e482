// docs/support.md against the real validation and selection, over the shipped logic files.
#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "clients/tests/support.hpp"
#include "library/api/enum_names.hpp"
#include "library/api/validate_groups.hpp"
#include "library/problem/epilogues.hpp"
#include "library/problem/names.hpp"
#include "library/select/select.hpp"
#include "library/support/text.hpp"
#include "python-free-tools/catalog/build.hpp"

namespace gemmlt::test {
namespace {

using Words = std::set<std::string, std::less<>>;
using Row = std::map<std::string, Words, std::less<>>;  // By each word of the heading.

Words wordsOf(std::string_view cell) {
  Words words;
  std::istringstream stream{std::string(cell)};
  for (std::string word; stream >> word;) words.emplace(trimmed(word, "`"));
  return words;
}

// The table whose heading starts with these words.
std::vector<Row> tableOf(std::string_view start) {
  const std::string page = readFile(GEMMLT_SOURCE_DIR "/docs/support.md", SIZE_MAX, kInvalid);
  std::string_view text = std::string_view(page).substr(page.find(fmt::format("| {} |", start)));
  const std::string_view heading = takeLine(text);
  takeLine(text);
  std::vector<Row> rows;
  while (text.starts_with('|')) {
    Row& row = rows.emplace_back();
    std::string_view cells = takeLine(text);
    for (std::string_view titles = heading; !titles.empty();) {
      const Words cell = wordsOf(takeUntil(cells, "|"));
      for (const std::string& title : wordsOf(takeUntil(titles, "|"))) row[title] = cell;
    }
  }
  return rows;
}

struct Target {
  explicit Target(const std::string& name) : logic(catalog::readLogic(GEMMLT_SOURCE_DIR "/logic", name)) {
    built = catalog::catalogOf(logic, catalog::recipesOf(logic));
    const DeviceLogic& device = logic.devices.front();
    selector =
        std::make_unique<Selector>(built, Device::of(name, device.computeUnits, device), SelectionSettings{});
  }

  catalog::TargetLogic logic;
  Catalog built;
  std::unique_ptr<Selector> selector;
};

struct Entry {
  std::string_view call = "matmul";
  std::string_view form;  // Empty for plain column order.
  Named<DataType> a, b, d;
  gemmltComputeType_t compute;
  std::optional<gemmltMatmulMatrixScale_t> scale;
  Layout layout;  // In column order.
  gemmltEpilogue_t epilogue = GEMMLT_EPILOGUE_DEFAULT;
  bool onAOnly = false;  // B has no scale.

  bool gated() const { return epilogue >= GEMMLT_EPILOGUE_SWIGLU; }
};

std::string_view shortName(const Named<DataType>& type) { return type.name.substr(0, type.name.size() - 2); }
std::string_view scaleName(const Entry& entry) {
  return entry.scale ? nameOf(*entry.scale).substr(std::size("MATMUL_MATRIX_SCALE")) : "unset";
}

Problem validated(const Entry& entry) {
  static float scale = 1;
  const bool rowOrder = entry.form == "row";
  const auto layoutOf = [&](DataType type, uint64_t rows, uint64_t columns, bool transposed, bool operand) {
    MatrixLayout layout{gemmltDataType_t(type), transposed ? columns : rows, transposed ? rows : columns,
                        100};
    if (rowOrder) layout.order = GEMMLT_ORDER_ROW;
    if (entry.form == "pointer") layout.batchMode = GEMMLT_BATCH_MODE_POINTER_ARRAY;
    if (entry.form == "swizzled" && operand)
      layout.order = gemmltOrder_t(GEMMLT_ORDER_COL16_4R16 + std::countr_zero<unsigned>(bytesOf(type)));
    return layout;
  };
  const bool transA = (entry.layout.a == Transpose::yes) != rowOrder;
  const bool transB = (entry.layout.b == Transpose::yes) != rowOrder;
  const bool shuffled = entry.form == "shuffled";
  const uint64_t m = shuffled ? 32 : 33;  // A's rows must be whole runs, even where they are m.
  MatrixLayout a = layoutOf(entry.a.value, entry.gated() ? 2 * m : m, 96, transA, true);
  if (shuffled) a.order = GEMMLT_ORDER_COL_SHUFFLE32;
  const MatrixLayout b = layoutOf(entry.b.value, 96, 17, transB, true);
  const MatrixLayout d = layoutOf(entry.d.value, m, 17, false, false);

  MatmulDesc desc{entry.compute, GEMMLT_R_32F, transA ? GEMMLT_OP_T : GEMMLT_OP_N,
                  transB ? GEMMLT_OP_T : GEMMLT_OP_N, entry.epilogue};
  if (entry.compute == GEMMLT_COMPUTE_64F) desc.scaleType = GEMMLT_R_64F;
  if (entry.compute == GEMMLT_COMPUTE_32I && isInteger(entry.d.value)) desc.scaleType = GEMMLT_R_32I;
  if (entry.scale) {
    desc.scaleModeA = *entry.scale;
    desc.scaleA = &scale;
  }
  if (!entry.onAOnly) std::tie(desc.scaleModeB, desc.scaleB) = std::tie(desc.scaleModeA, desc.scaleA);
  if (entry.call == "matmul") return problemOf(&desc, &a, &b, &d, &d);
  const GroupedDesc groups{.count = 2, .location = GEMMLT_ARRAYS_ON_DEVICE};
  return Groups(&groups, &desc, &a, &b, &d, &d).problem();
}

// Whether it succeeds. A failure must be NOT_SUPPORTED, with a reason.
bool succeeds(const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    if (error.status() != kUnsupported || std::string_view(error.what()).size() < 30)
      ADD_FAILURE() << nameOf(error.status()) << ": " << error.what();
    return false;
  }
}

class SupportTable : public testing::Test {
 protected:
  SupportTable() {
    for (const char* name :
         {"host", "gfx90a", "gfx942", "gfx950", "gfx11", "gfx1200", "gfx1201", "sm_80", "sm_89", "sm_90a"})
      targets_.push_back(std::make_unique<Target>(name));
    for (const Row& row : tableOf("Scale set"))
      scales_[*row.at("Scale").begin()] = row.at("GEMMLT_MATMUL_MATRIX_SCALE_");
    Words epilogues;
    for (const Row& row : tableOf("Epilogue set")) {
      epilogues.merge(Words(row.at("GEMMLT_EPILOGUE_")));
      epilogues_[*row.at("Epilogue").begin()] = epilogues;
    }
  }

  // Those for the entry's types. 32F_FAST_TF32 is 32F for any inputs but f32.
  std::vector<const Row*> rowsFor(const Entry& entry) const {
    const bool as32F = entry.compute == GEMMLT_COMPUTE_32F_FAST_TF32 && entry.a.value != DataType::f32;
    const std::string_view compute = as32F ? "32F" : nameOf(entry.compute).substr(std::size("COMPUTE"));
    std::vector<const Row*> found;
    for (const Row& row : rows_) {
      if (row.at("A").contains(shortName(entry.a)) && row.at("B").contains(shortName(entry.b)) &&
          row.at("D").contains(shortName(entry.d)) && row.at("Compute").contains(compute)) {
        found.push_back(&row);
      }
    }
    return found;
  }

  // The sets of weights have their block scales on A only, and those of 16 bits in the type of B.
  bool hasScales(const std::string& set, const Entry& entry) const {
    const std::string_view name = scaleName(entry);
    if (!scales_.at(set).contains(name)) return false;
    if (scales_.at("outer").contains(name)) return true;
    const bool inOtherType = name.find(entry.b.value == DataType::f16 ? "_16BF_" : "_16F_") != name.npos;
    return entry.onAOnly == (set == "int4" || set == "fp4") && !inOtherType;
  }

  bool hasEpilogue(const Row& row, const Entry& entry) const {
    if (!entry.gated())
      return epilogues_.at(*row.at("Epilogues").begin())
          .contains(nameOf(entry.epilogue).substr(std::size("EPILOGUE")));
    const int bitsOfB = bitsOf(entry.b.value);
    return nameOf(entry.layout) == "TN" && bitsOfB <= 16 && bitsOf(entry.a.value) <= bitsOfB &&
           !isInteger(entry.d.value) && !row.at("Scales").contains("MX");
  }

  void check(const Entry& entry, std::vector<const Row*> rows) {
    const bool refusedForm =
        (entry.call == "grouped" && entry.form == "pointer") ||
        (entry.form == "swizzled" && lesser(bitsOf(entry.a.value), bitsOf(entry.b.value)) < 8) ||
        (entry.form == "shuffled" && (bitsOf(entry.a.value) != 4 || bitsOf(entry.b.value) != 16));
    if (entry.form == "row") {  // It runs as its transpose.
      Entry exchanged = entry;
      std::swap(exchanged.a, exchanged.b);
      rows = rowsFor(exchanged);
    }
    std::erase_if(rows, [&](const Row* row) {
      return refusedForm || !row->at("Call").contains(entry.call) ||
             !hasScales(*row->at("Scales").begin(), entry) || !hasEpilogue(*row, entry);
    });
    Problem problem;
    const bool valid = succeeds([&] { problem = validated(entry); });
    if (!valid && rows.empty()) return;

    for (const auto& target : targets_) {
      const auto lists = [&](const Row* row) {
        const Words& cell = row->at(target->built.target);
        return cell.contains("all") || cell.contains(nameOf(entry.layout));
      };
      const bool listed =
          std::ranges::any_of(rows, lists) && std::ranges::all_of(forms_, [&](const Row& form) {
            return !form.at("Form").contains(entry.form) || lists(&form);
          });
      const bool solved = valid && succeeds([&] {
                            checkTarget(target->built, problem);
                            target->selector->rank(problem, entry.call == "matmul" ? 0 : size_t{1} << 20, 1);
                          });
      solved_ += solved ? 1 : 0;
      if (solved == listed) continue;
      const std::string kind =
          fmt::format("{} {} {} {}", target->built.target, solved ? "runs" : "lacks", entry.call, entry.form);
      if (std::vector<std::string>& examples = disagreements_[kind]; examples.size() < 3) {
        examples.push_back(fmt::format("{} x {} to {}, {}, {} scales{}, {}, {}", entry.a.name, entry.b.name,
                                       entry.d.name, nameOf(entry.compute), scaleName(entry),
                                       entry.onAOnly ? " on A" : "", nameOf(entry.layout),
                                       nameOf(entry.epilogue)));
      }
    }
  }

  // Outside the types that they are for, the modes of weights are tried in one form only.
  void walkScales(Entry entry, const std::vector<const Row*>& rows) {
    entry.layout = {Transpose::yes, Transpose::no};
    walk(entry, rows);
    const bool ofWeights = bitsOf(entry.a.value) == 4 && bitsOf(entry.b.value) == 16;
    for (int mode = 0; mode < 2000; ++mode) {
      entry.scale = gemmltMatmulMatrixScale_t(mode);
      if (nameOf(*entry.scale).empty()) continue;
      for (const bool onAOnly : {false, true}) {
        entry.onAOnly = onAOnly;
        const bool usual = onAOnly ? ofWeights : mode <= GEMMLT_MATMUL_MATRIX_SCALE_BLK32_UE8M0_32_8_EXT;
        usual ? walk(entry, rows) : check(entry, rows);
      }
    }
  }

  void walk(Entry entry, const std::vector<const Row*>& rows) {
    for (unsigned layout = 0; layout < 4; ++layout) {
      entry.layout = {Transpose(layout / 2), Transpose(layout % 2)};
      for (const char* call : {"matmul", "grouped"}) {
        entry.call = call;
        for (const gemmltEpilogue_t epilogue : allEpilogues_) {
          Entry fused = entry;
          fused.epilogue = epilogue;
          check(fused, rows);
        }
        for (const char* form : {"row", "pointer", "swizzled", "shuffled"}) {
          Entry other = entry;
          other.form = form;
          check(other, rows);
        }
      }
    }
  }

  static std::vector<gemmltEpilogue_t> everyEpilogue() {
    std::vector<gemmltEpilogue_t> all;
    for (const ApiEpilogue& epilogue : kApiEpilogues) all.push_back(epilogue.value);
    return all;
  }

  std::map<std::string, std::vector<std::string>> disagreements_;
  size_t solved_ = 0;

 private:
  const std::vector<Row> rows_ = tableOf("Call");
  const std::vector<Row> forms_ = tableOf("Form");
  const std::vector<gemmltEpilogue_t> allEpilogues_ = everyEpilogue();
  std::map<std::string, Words> scales_;
  std::map<std::string, Words> epilogues_;
  std::vector<std::unique_ptr<Target>> targets_;
};

TEST_F(SupportTable, EachEntryHasASolutionAndEveryOtherCombinationAReason) {
  for (const auto compute : {GEMMLT_COMPUTE_32F, GEMMLT_COMPUTE_32F_FAST_TF32,
                             GEMMLT_COMPUTE_32F_EMULATED_16BFX9, GEMMLT_COMPUTE_64F, GEMMLT_COMPUTE_32I}) {
    for (const auto& a : kDataTypeNames) {
      for (const auto& b : kDataTypeNames) {
        for (const auto& d : kDataTypeNames) {
          const Entry entry{
              .form = {}, .a = a, .b = b, .d = d, .compute = compute, .scale = {}, .layout = {}};
          const std::vector<const Row*> rows = rowsFor(entry);
          if (rows.empty()) {
            // The types are checked first, so nothing else can make them legal.
            EXPECT_TRUE(
                mentions(refusalOf([&] { validated(entry); }), {"not a supported combination of types"}));
          } else if (compute != GEMMLT_COMPUTE_32F_FAST_TF32 || a.value == DataType::f32) {
            walkScales(entry, rows);
          }
        }
      }
    }
  }
  for (const auto& [kind, examples] : disagreements_)
    ADD_FAILURE() << fmt::format("{}, such as:\n  {}", kind, fmt::join(examples, "\n  "));
  EXPECT_GT(solved_, 10000U);
}

TEST(OtherFp8Encoding, IsRefusedWithTheNameOfTheRightOne) {
  const auto refusal = [](const char* target, DataType type) {
    Problem problem;
    problem.types = {DataType::f16, type, DataType::f32, Math::f32};
    return refusalOf([&] { checkTarget(Target(target).built, problem); });
  };
  EXPECT_TRUE(mentions(refusal("gfx942", DataType::e4m3), {"is R_8F_E4M3,", "gfx942", "R_8F_E4M3_FNUZ and"}));
  for (const char* target : {"gfx950", "gfx1201", "sm_90a"})
    EXPECT_TRUE(mentions(refusal(target, DataType::e4m3Fnuz), {target, "OCP encoding, R_8F_E4M3 and"}));
}

}  // namespace
}  // namespace gemmlt::test
