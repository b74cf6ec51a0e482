#include <CLI/CLI.hpp>
#include <fstream>
#include <iomanip>

#include "clients/bench/modes.hpp"
#include "clients/workloads/input.hpp"
#include "clients/workloads/replay.hpp"
#include "clients/workloads/sweeps.hpp"
#include "clients/workloads/text.hpp"
#include "library/support/error.hpp"
#include "library/support/file.hpp"
#include "library/support/settings.hpp"
#include "library/support/version.hpp"

namespace gemmlt::clients {
namespace {

struct Arguments {
  Fields fields;
  std::string input;
  std::string suite;
  std::vector<std::string> groups;
  std::optional<int> device;
  std::string compare;
  std::optional<int> rounds;
  Timing timing = Timing::backToBack;
  bool hostCosts = false;
  std::optional<std::pair<std::string, int>> firstResult;  // A library and a back end.
  bool explain = false;
  std::string gpu;
  std::string plot;
};

void declare(CLI::App& app, Arguments& arguments) {
  for (const Option& option : options()) {
    std::vector<std::string_view> flags = split(option.names, ',');
    std::erase_if(flags, [](std::string_view name) { return !name.starts_with('-'); });
    if (flags.empty()) continue;
    const auto repeat = [&](const CLI::results_t& values) {
      for (const std::string& value : values)
        arguments.fields.repeat(option.key(), value.empty() ? "true" : value);
      return true;
    };
    CLI::Option* added =
        app.add_option(fmt::to_string(fmt::join(flags, ",")), repeat, std::string(option.help));
    added->take_all()->group(option.help.empty() ? "" : "Problem and run")->option_text(" ");
    if (option.kind == Option::Kind::toggle) added->expected(0, 1);
  }
  app.set_version_flag("--version", "gemmlt-bench " GEMMLT_VERSION_TEXT);
  CLI::Option* input =
      app.add_option("--yaml,--data", arguments.input,
                     "Read problems from a log or YAML (- is standard input); flags override it");
  app.add_option("--suite", arguments.suite, "Read a shipped file, such as speed or experts")
      ->excludes(input);
  app.add_option("--group", arguments.groups, "Keep only these groups of the file")
      ->delimiter(',')
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  app.add_option("--device", arguments.device, "The GPU's number")
      ->check(CLI::NonNegativeNumber)
      ->take_last();
  std::set<std::string> rivals = peerNames();
  rivals.emplace("methods");
  CLI::Option* compare =
      app.add_option("--compare", arguments.compare,
                     "Time against another library, or the selection methods against each other; with no "
                     "size or file, on the function's suite")
          ->transform(CLI::IsMember(rivals, CLI::ignore_case));
  app.add_option("--rounds", arguments.rounds, "Rounds of a comparison [25; 11 in a model]")
      ->check(CLI::Range(1, 1000))
      ->take_last()
      ->needs(compare);
  app.add_option_function<std::string>(
         "--timing", [&](const std::string& name) { arguments.timing = timingNames().at(name); },
         "Of a comparison: launches back to back, one at a time as in a model, or both [back_to_back]")
      ->transform(CLI::IsMember(timingNames(), CLI::ignore_case))
      ->needs(compare);
  CLI::Option* plot =
      app.add_option("--plot", arguments.plot, "Write a chart of the results to this SVG file");
  CLI::Option* hostCosts =
      app.add_flag("--host_costs", arguments.hostCosts, "Time the heuristic and matmul calls on the host")
          ->excludes(plot);
  app.add_option("--first_result", arguments.firstResult)->group("");  // For the children of --host_costs.
  for (CLI::Option* untimed :
       {app.add_flag("--explain", arguments.explain, "Show how solutions are ranked, and run nothing"),
        app.add_option(
            "--gpu", arguments.gpu,
            "Explain or plot for this device, which need not be present: h100, mi325x, gfx942, ...")}) {
    untimed->excludes(compare, hostCosts);
  }
}

std::vector<Request> requestsOf(const Arguments& arguments) {
  const Fields& fields = arguments.fields;
  std::string suite = arguments.suite;
  if (suite.empty() && arguments.input.empty() && !arguments.compare.empty()) {
    const Function& function = *resolve(sweepsOf(fields).front()).function;
    const auto given = [&](const Option& option) { return fields.find(option.key()) != nullptr; };
    const bool sized = given(*findOption("m")) || given(*findOption("n")) || given(*findOption("k")) ||
                       std::ranges::any_of(function.options, given);
    if (!sized) suite = function.suite;
  }
  const std::filesystem::path path =
      suite.empty() ? std::filesystem::path(arguments.input) : suitePath(suite);
  std::vector<Request> requests;
  if (path.empty()) {
    for (const Fields& swept : sweepsOf(fields)) requests.push_back(resolve(swept));
  } else {
    requests = readRequests(path, fields);
  }
  keepGroups(requests, arguments.groups);
  return requests;
}

// A chart replaces only a chart, so a slip costs neither the input, nor what that includes, nor any other
// file.
void requireChartFile(const std::string& path) {
  requireWritable(path, "--plot");
  std::string start;
  std::ifstream(path) >> std::setw(6) >> start;
  if (!start.empty() && !start.starts_with("<svg") && !start.starts_with("<?xml"))
    fail(kInvalid, "--plot is {}, which holds something other than a chart", path);
}

void writeChart(const std::string& path, const Results& results) {
  if (path.empty() || results.rows.empty()) return;
  requireChartFile(path);  // By now it may hold this run's output or log.
  replaceFile(path, plot(results), GEMMLT_STATUS_EXECUTION_FAILED);
}

ExitCode runUntimed(const Arguments& arguments, const Selector& selector, std::span<Request> requests) {
  adaptToTarget(requests, selector.catalog().target);
  if (arguments.plot.empty()) return explain(selector, requests);
  Results results;
  const ExitCode code = predict(selector, requests, results);
  writeChart(arguments.plot, results);
  return code;
}

// Flags that follow a file may insist on its logged solutions.
bool keepsLoggedSolutions(const Arguments& arguments) {
  return !arguments.input.empty() && (arguments.fields.find("algo_method") != nullptr ||
                                      arguments.fields.find("solution_index") != nullptr);
}

ExitCode run(const Arguments& arguments) {
  if (const auto& child = arguments.firstResult) {
    printFirstResult(child->first, static_cast<gemmltBackend_t>(child->second), arguments.device);
    return ExitCode::success;
  }
  std::vector<Request> requests = requestsOf(arguments);
  requireChartFile(arguments.plot);
  if (!arguments.gpu.empty()) {
    for (const std::string& warning : settings().warnings) noteOnce(warning);
    const NamedGpu gpu = gpuNamed(arguments.gpu);
    return runUntimed(arguments, Selector(gpu.catalog, gpu.device, settings().selection), requests);
  }
  if (!arguments.explain && arguments.compare.empty())
    requireTuningFile(settings().tuningFile, "HIPBLASLT_TUNING_FILE");

  Rig rig(arguments.device);
  if (arguments.explain) return runUntimed(arguments, selectorOf(rig), requests);
  adaptToTarget(requests, currentTarget());
  if (!keepsLoggedSolutions(arguments) && std::ranges::count(requests, Source::log, &Request::source) > 0)
    forgetStaleSolutions(requests, selectorOf(rig).catalog());
  const bool hasPeer = !arguments.compare.empty() && arguments.compare != "methods";
  const Peers peers = openPeers(arguments.compare, rig, requests);
  rig.printBanner();
  if (arguments.hostCosts) {
    const auto peer = peers.find(Operation::matmul);
    const auto* rival = peer == peers.end() ? nullptr : dynamic_cast<const LtPeer*>(peer->second.get());
    const ExitCode code = measureHostCosts(rig, rival, requests);
    std::vector<std::string> libraries{"gemmlt"};
    if (rival != nullptr) libraries.push_back(arguments.compare);
    measureFirstResults(rig, libraries, arguments.device);
    return code;
  }

  Method method = Method::on(rig.runtime, arguments.timing);
  method.rounds = arguments.rounds.value_or(method.rounds);
  Results results;
  results.title = "gemmlt on " + rig.runtime.deviceName();
  if (rig.runtime.simulated()) results.title += " (simulated: not GPU times)";
  const ExitCode code = hasPeer                     ? compareWithPeer(rig, peers, requests, method, results)
                        : arguments.compare.empty() ? benchmark(rig, requests, results)
                                                    : compareMethods(rig, requests, method, results);
  if (!arguments.plot.empty()) {
    for (Results::Row& row : results.rows) row.roofline = Roofline::of(selectorOf(rig), *row.request);
  }
  writeChart(arguments.plot, results);
  return code;
}

}  // namespace
}  // namespace gemmlt::clients

int main(int argc, char** argv) {
  using namespace gemmlt::clients;
  using namespace std::literals;
  return guardedMain([&] {
    CLI::App app("Times and verifies matmuls, with the flags and output of hipblaslt-bench.", "gemmlt-bench");
    Arguments arguments;
    declare(app, arguments);
    try {
      if (argc == 1) throw CLI::CallForHelp();
      // hipBLASLt logs a type that is not set as two words, which a shell takes apart.
      std::vector<const char*> words{argv[0]};
      for (int i = 1; i < argc; ++i) {
        if (argv[i - 1] != "non-supported"sv || argv[i] != "type"sv) words.push_back(argv[i]);
      }
      app.parse(static_cast<int>(words.size()), words.data());
    } catch (const CLI::ParseError& error) {
      return app.exit(error) == 0 ? ExitCode::success : ExitCode::badInput;
    }
    return run(arguments);
  });
}
