#include "python-free-tools/report/report.hpp"

#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <cstring>
#include <list>

#include "clients/workloads/selection.hpp"
#include "library/support/error.hpp"
#include "library/support/file.hpp"
#include "python-free-tools/report/logic_file.hpp"
#include "python-free-tools/report/probe.hpp"
#include "python-free-tools/report/process.hpp"

namespace gemmlt::report {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using clients::printLine;
using std::chrono::seconds;

constexpr gemmltStatus_t kFailed = GEMMLT_STATUS_EXECUTION_FAILED;

// A step that takes far longer than its estimate has hung.
constexpr seconds limitOf(seconds estimate) { return 2min + 10 * estimate; }

struct Step {
  std::string title;
  Command command;
  seconds estimate;
  std::string outcome = "not run";
  bool failed = false;
  std::string output{};
};

Command operator+(Command command, const Command& more) {
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

// Weighted by how much each is used. MX is missing, since sampled problems have no scales.
std::string typesToSample(const Catalog& catalog) {
  std::vector<std::string_view> shares{"BBS:8", "HHS:2", "F8BS:3", "F8NBS:3", "I8II:1",
                                       "SSX:1", "SSE:1", "S:1",    "D:1"};
  std::erase_if(shares, [&](std::string_view share) {
    return std::ranges::none_of(catalog.solutions, [&](const Solution& solution) {
      return nameOf(solution.types) == share.substr(0, share.find(':'));
    });
  });
  return fmt::to_string(fmt::join(shares, ","));
}

fs::path createFolder(const fs::path& given, const std::string& stem) {
  for (int number = 1;; ++number) {
    const fs::path path =
        !given.empty() ? given : fs::path(number == 1 ? stem : fmt::format("{}-{}", stem, number));
    if (mkdir(path.c_str(), 0777) == 0) return path;
    if (errno != EEXIST)
      fail(kInvalid, "cannot create the folder {}: {}", path.string(), std::strerror(errno));
    if (!given.empty()) fail(kInvalid, "-o is {}, which exists; name a folder to be created", path.string());
  }
}

class Report {
 public:
  Report(Card card, const fs::path& folder, bool quick, std::span<const std::string> dropped)
      : card_(std::move(card)),
        catalog_(loadCatalog(clients::catalogRoot(), card_.target)),
        logic_(catalog_.logicFor(card_.computeUnits)),
        quick_(quick),
        folder_(createFolder(folder, "gemmlt-report-" + logic_.name + (card_.simulated ? "-simulated" : ""))),
        measurements_(folder_ / (card_.simulated ? "simulated-measurements.csv" : "measurements.csv")) {
    if (card_.simulated) head_ = "SIMULATED: this ran in gemmlt-sim. No result or time in it is a GPU's.\n\n";
    head_ += fmt::format("{}Started: {:%F %R} UTC\nRun: {}\n", card_.description,
                         fmt::gmtime(std::time(nullptr)), quick ? "quick" : "full");
    if (!dropped.empty()) head_ += fmt::format("Variables ignored: {}\n", fmt::join(dropped, ", "));
  }

  bool run() {
    for (const Probe& probe : probesFor(catalog_)) {
      steps_.push_back(
          {fmt::format("Probe {}", probe.name), {"gemmlt-report", "--probe", std::string(probe.name)}, 1s});
    }
    steps_.push_back(conformance());
    const bool amd = findTarget(card_.target)->architecture.vendor == Vendor::amd;
    const std::string peer = amd ? "hipBLASLt" : "cuBLASLt";
    const Step* beside = &steps_.emplace_back(speed("beside " + peer, amd ? "hipblaslt" : "cublaslt"));
    steps_.push_back(sample());
    steps_.push_back({"Fit of the cost model", {"gemmlt-tune", "--fit", measurements_}, 30s});
    announce();

    for (auto step = steps_.begin(); step != steps_.end(); ++step) {
      perform(*step);
      if (&*step == beside && step->failed) {
        // The peer may be missing, or may have ended the process. Our own times must not depend on it.
        steps_.insert(std::next(step), speed("alone", "methods"));
        if (step->output.find(" was not found; ") != std::string::npos) {
          step->failed = false;
          step->outcome = fmt::format("skipped: {} is not installed", peer);
        }
      }
      if (&*step == &steps_.back() && !step->failed) writeLogicFile(*step);
      save();
      printLine(lineOf(*step));
    }
    printLine(fmt::format("\n{} To send in: {}/", verdict(), folder_.string()));
    return failures() == 0;
  }

 private:
  Step conformance() const {
    const Command all{"gemmlt-test", "--gtest_brief=1"};
    if (!quick_) return {"Conformance suite", all, 10min};
    return {"Conformance, one test a kernel", all + Command{"--gtest_filter=Kernels.ScaleAndAddExactly/*"},
            1min};
  }

  Step speed(std::string_view rival, const std::string& compare) const {
    const Command bench{"gemmlt-bench", "--compare", compare};
    // The suite would take the simulator days.
    if (card_.simulated) {
      return {fmt::format("One small matmul {}", rival),
              bench + Command{"-r", "bf16_r", "-m", "128", "-n", "128", "-k", "256"}, 5s};
    }
    const Command suite = bench + Command{"--suite", "speed"};
    if (!quick_) return {fmt::format("Speed suite {}", rival), suite, 4min};
    return {fmt::format("Part of the speed suite {}", rival),
            suite + Command{"--group", "large,decode", "--rounds", "5"}, 1min};
  }

  Step sample() const {
    const int problems = (quick_ ? 100 : 1000) / (card_.simulated ? 25 : 1);
    return {fmt::format("Sample of {} problems", problems),
            {"gemmlt-tune", "--sample", std::to_string(problems), "--types", typesToSample(catalog_),
             "--measurements", measurements_},
            problems * (card_.simulated ? 4s : 1s) / 2};
  }

  void announce() const {
    seconds total{};
    for (const Step& step : steps_) total += step.estimate;
    printLine(
        fmt::format("{}\nThis will take roughly {} minutes{}. Keep other work off the card.\n"
                    "{}/report.txt is brought up to date after each step.\n",
                    head_, std::chrono::ceil<std::chrono::minutes>(total).count(),
                    quick_ ? "" : "; --quick takes a few", folder_.string()));
  }

  void perform(Step& step) {
    step.outcome = "did not finish; its output is in step.log";
    save();
    if (step.estimate >= 2min)
      printLine(fmt::format("({}: roughly {} minutes)", step.title, step.estimate / 1min));
    const clients::Stopwatch stopwatch;
    Exit exit = report::run(step.command, limitOf(step.estimate), folder_ / "step.log");
    step.failed = exit.status != 0;
    step.outcome =
        fmt::format("{} in {:.0f} s", step.failed ? "FAILED" : "passed", stopwatch.microseconds() / 1e6);
    if (step.failed) step.outcome += ": " + exit.cause;
    step.output = std::move(exit.output);
  }

  void writeLogicFile(Step& fit) const try {
    const std::string caveats =
        fmt::format("{}{}", quick_ ? "; quick run" : "", failures() > 0 ? "; other steps FAILED" : "");
    replaceFile(folder_ / (logic_.name + ".yaml"), fittedLogicFile(logic_, card_, fit.output, caveats),
                kFailed);
    fit.outcome += fmt::format(", and gave {}.yaml", logic_.name);
  } catch (const Error& error) {
    fit.failed = true;
    fit.outcome = fmt::format("FAILED: {}", error.what());
  }

  ptrdiff_t failures() const { return std::ranges::count(steps_, true, &Step::failed); }

  std::string verdict() const {
    return failures() == 0
               ? "No step failed."
               : fmt::format("{} of {} steps FAILED; the report says how.", failures(), steps_.size());
  }

  static std::string lineOf(const Step& step) { return fmt::format("{:<42} {}", step.title, step.outcome); }

  void save() const {
    std::string text = head_ + "\n";
    for (const Step& step : steps_) text += lineOf(step) + "\n";
    for (const Step& step : steps_) {
      text += fmt::format("\n==== {}: {}\n$ {}\n{}", step.title, step.outcome, fmt::join(step.command, " "),
                          step.output);
    }
    replaceFile(folder_ / "report.txt", text, kFailed);
  }

  Card card_;
  Catalog catalog_;
  const DeviceLogic& logic_;
  bool quick_;
  fs::path folder_;
  fs::path measurements_;
  std::string head_;
  std::list<Step> steps_;
};

}  // namespace

clients::ExitCode makeReport(const fs::path& folder, bool quick) {
  const std::vector<std::string> dropped = dropSettings();
  Exit card = run({"gemmlt-report", "--card"}, limitOf(1s));
  if (card.status != 0) {
    fmt::print(stderr, "{}", card.output);
    fail(card.status == static_cast<int>(clients::ExitCode::notSupported) ? kUnsupported : kFailed,
         "no report was made, as the card could not be opened ({})", card.cause);
  }
  Report report(Card(std::move(card.output)), folder, quick, dropped);
  return report.run() ? clients::ExitCode::success : clients::ExitCode::failed;
}

}  // namespace gemmlt::report
