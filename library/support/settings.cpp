#include "library/support/settings.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <limits>

#include "kernels/targets.hpp"
#include "library/support/text.hpp"

namespace gemmlt {
namespace {

// One that is empty counts as unset.
struct Variable {
  std::string name;
  std::string_view value;

  explicit operator bool() const { return !value.empty(); }
};

Variable variable(std::string name) {
  const char* value = std::getenv(name.c_str());
  return {std::move(name), trimmed(value == nullptr ? "" : value)};
}

Variable eitherSpelling(const std::string& suffix) {
  const Variable own = variable("GEMMLT_" + suffix);
  return own ? own : variable("HIPBLASLT_" + suffix);
}

// Gives nothing for a variable that is unset or unusable, and notes a warning for the latter.
class Reader {
 public:
  explicit Reader(std::vector<std::string>& warnings) : warnings_(&warnings) {}

  void warn(const Variable& variable, std::string_view complaint) {
    warnings_->push_back(fmt::format("{}={} {}", variable.name, variable.value, complaint));
  }

  std::optional<int64_t> number(const Variable& variable, int64_t least, int64_t most) {
    if (!variable) return std::nullopt;
    const std::string_view text = variable.value;
    const auto value = equalIgnoringCase(text.substr(0, 2), "0x") ? parseNumber<int64_t>(text.substr(2), 16)
                                                                  : parseNumber<int64_t>(text);
    if (value && *value >= least && *value <= most) return value;
    warn(variable, fmt::format("is ignored: the valid values are {} to {}", least, most));
    return std::nullopt;
  }

  template <class T>
  std::optional<T> choice(const Variable& variable,
                          std::initializer_list<std::pair<std::string_view, T>> choices) {
    if (!variable) return std::nullopt;
    std::vector<std::string_view> names;
    for (const auto& [name, value] : choices) {
      if (equalIgnoringCase(name, variable.value)) return value;
      names.push_back(name);
    }
    warn(variable, fmt::format("is ignored: the valid values are {}", fmt::join(names, ", ")));
    return std::nullopt;
  }

  bool flag(const Variable& variable) {
    return choice<bool>(variable, {{"0", false}, {"1", true}}).value_or(false);
  }

  int32_t count(const Variable& variable) {
    return number(variable, 0, std::numeric_limits<int32_t>::max()).value_or(0);
  }

 private:
  std::vector<std::string>* warnings_;
};

// A level overrides a mask of the same spelling.
uint32_t readLogMask(Reader& read) {
  for (const std::string prefix : {"GEMMLT_", "HIPBLASLT_"}) {
    if (const auto level = read.number(variable(prefix + "LOG_LEVEL"), 0, 5)) return (1U << *level) - 1;
    if (const auto mask = read.number(variable(prefix + "LOG_MASK"), 0, 255)) return *mask;
  }
  return 0;
}

uint32_t readTensileDb(Reader& read) {
  constexpr uint32_t kKnownBits = 0x8000 | 0x10000 | 0x20000;
  const Variable db = variable("TENSILE_DB");
  const uint32_t bits = read.number(db, 0, std::numeric_limits<uint32_t>::max()).value_or(0);
  if ((bits & ~kKnownBits) != 0) {
    read.warn(db, "has bits that print nothing: the valid ones are 0x8000, 0x10000, 0x20000");
  }
  return bits & kKnownBits;
}

SelectionSettings readSelection(Reader& read) {
  const auto method =
      read.choice<SelectionMethod>(variable("TENSILE_SOLUTION_SELECTION_METHOD"),
                                   {{"0", SelectionMethod::dataParallel}, {"2", SelectionMethod::streamK}});
  const auto rule = read.number(variable("TENSILE_STREAMK_DYNAMIC_GRID"), 0, 6).value_or(6);
  return {.method = method.value_or(SelectionMethod::any),
          .fixedGrid = read.count(variable("TENSILE_STREAMK_FIXED_GRID")),
          .gridRule = rule == 3 || rule == 5 ? GridRule::model : static_cast<GridRule>(rule),
          .maxComputeUnits = read.count(variable("TENSILE_STREAMK_MAX_CUS")),
          .gridMultiplier = read.count(variable("TENSILE_STREAMK_GRID_MULTIPLIER"))};
}

std::string readCudaTarget(Reader& read) {
  const Variable wanted = variable("GEMMLT_CUDA_TARGET");
  if (!wanted) return {};
  std::vector<std::string_view> names;
  for (const Target& target : kTargets) {
    if (target.architecture.vendor != Vendor::nvidia) continue;
    if (equalIgnoringCase(target.name, wanted.value)) return std::string(target.name);
    names.push_back(target.name);
  }
  read.warn(wanted, fmt::format("is ignored: the valid values are {}", fmt::join(names, ", ")));
  return {};
}

// hipBLASLt acts on these, so someone who sets one expects an effect.
void reportWithoutEffect(Reader& read) {
  const auto report = [&](const char* name, std::string_view off) {
    const Variable unused = variable(name);
    if (unused && unused.value != off) read.warn(unused, "is ignored: gemmlt has no such setting");
  };
  for (const char* name : {"HIPBLASLT_ENABLE_MARKER", "HIPBLASLT_CHECK_NUMERICS", "HIPBLASLT_BENCH_EFF",
                           "HIPBLASLT_BENCH_FREQ", "HIPBLASLT_BENCH_FREQ_ALL", "TENSILE_DB2",
                           "TENSILE_STREAMK_FULL_TILES", "TENSILE_STREAMK_DATA_PARALLEL"}) {
    report(name, "0");
  }
  report("HIPBLASLT_OVERRIDE_COMPUTE_TYPE_XF32", "-1");
  report("HIPBLASLT_TUNING_MODE", "off");
}

}  // namespace

Settings Settings::fromEnvironment() {
  Settings result;
  Reader read(result.warnings);
  result.backend = read.choice<gemmltBackend_t>(
      variable("GEMMLT_BACKEND"),
      {{"hip", GEMMLT_BACKEND_HIP}, {"cuda", GEMMLT_BACKEND_CUDA}, {"host", GEMMLT_BACKEND_HOST}});
  result.cudaTarget = readCudaTarget(read);
  result.catalogRoot = variable("GEMMLT_CATALOG_PATH").value;
  result.preloadKernels = read.flag(eitherSpelling("PRELOAD_KERNELS"));
  result.noDependentLaunch = read.flag(variable("GEMMLT_NO_DEPENDENT_LAUNCH"));
  result.takeAll = read.flag(variable("GEMMLT_TAKE_ALL"));

  result.logMask = readLogMask(read);
  result.logFile = eitherSpelling("LOG_FILE").value;
  result.printBenchCommand = read.flag(eitherSpelling("BENCH_PRINT_COMMAND"));
  result.tensileDb = readTensileDb(read);

  result.tuningOverrideFile = eitherSpelling("TUNING_OVERRIDE_FILE").value;
  result.tuningFile = eitherSpelling("TUNING_FILE").value;
  result.tuningMaxWorkspace =
      read.number(eitherSpelling("TUNING_USER_MAX_WORKSPACE"), 0, std::numeric_limits<int64_t>::max())
          .value_or(result.tuningMaxWorkspace);

  result.selection = readSelection(read);
  result.solutionIndex =
      read.number(variable("TENSILE_SOLUTION_INDEX"), int64_t{1} << 30, std::numeric_limits<int32_t>::max());
  result.emulateF32 = read.flag(variable("GEMMLT_EMULATE_F32"));
  result.uniformity =
      read.choice<Uniformity>(
              eitherSpelling("UNIFORM_SUMMATION_ORDER"),
              {{"0", Uniformity::off}, {"1", Uniformity::columns}, {"elements", Uniformity::elements}})
          .value_or(Uniformity::off);
  reportWithoutEffect(read);
  return result;
}

const Settings& settings() {
  // Never destroyed, as a program may multiply from its own static destructors.
  static const auto* const kSettings = new Settings(Settings::fromEnvironment());
  return *kSettings;
}

}  // namespace gemmlt
