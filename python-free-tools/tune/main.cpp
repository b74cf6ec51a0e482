#include <CLI/CLI.hpp>

#include "clients/workloads/input.hpp"
#include "clients/workloads/matmul_request.hpp"
#include "clients/workloads/replay.hpp"
#include "library/support/error.hpp"
#include "library/support/limits.hpp"
#include "library/support/settings.hpp"
#include "library/support/version.hpp"
#include "python-free-tools/tune/fit.hpp"
#include "python-free-tools/tune/layers.hpp"
#include "python-free-tools/tune/shapes.hpp"
#include "python-free-tools/tune/tune.hpp"

namespace gemmlt::clients {
namespace {

struct Arguments {
  std::vector<std::string> inputs;
  std::string output = settings().tuningFile;
  size_t workspace = settings().tuningMaxWorkspace;
  std::optional<int> device;
  Effort effort;
  std::string suite;
  std::vector<std::string> groups;
  size_t survey = 0;
  std::string compare;

  size_t sample = 0;
  uint64_t seed = 1;
  std::string measurements;
  std::vector<std::string> types;
  std::string precision = "bf16_r";
  std::string computeType = "default";
  std::optional<double> maxGflop;
  double minGflop = 0;
  bool roundSizes = false;
  bool layers = false;
  bool decode = false;
  bool acrossK = false;
  Form form;
  bool verify = false;
  std::string fit;
  std::vector<std::string> only;
};

void declare(CLI::App& app, Arguments& arguments) {
  app.set_version_flag("--version", "gemmlt-tune " GEMMLT_VERSION_TEXT);
  CLI::Option* inputs = app.add_option(
      "logs", arguments.inputs, "Bench logs, profile logs, YAML or tuning files (- is standard input)");
  CLI::Option* output = app.add_option("-o,--output", arguments.output,
                                       "The tuning file to create or update [HIPBLASLT_TUNING_FILE]");
  app.add_option("--workspace", arguments.workspace, "Workspace limit in bytes [128 MiB]")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--device", arguments.device, "The GPU's number")->check(CLI::NonNegativeNumber);
  app.add_option("--rounds", arguments.effort.rounds, "Shuffled rounds [9; 5 with --survey, 3 with --sample]")
      ->check(CLI::Range(1, 1000));
  app.add_option_function<std::string>(
         "--timing", [&](const std::string& name) { arguments.effort.timing = timingNames().at(name); },
         "Launches back to back, one at a time as in a model, or both [back_to_back]")
      ->transform(CLI::IsMember(timingNames(), CLI::ignore_case));
  app.add_option("--within", arguments.effort.within,
                 "Leave out plans predicted to take this many times the best; 0 keeps all [3]")
      ->check(CLI::Range(1.0, 1e6) | CLI::Range(0.0, 0.0));
  CLI::Option* suite =
      app.add_option("--suite", arguments.suite, "Read a shipped file, such as speed or experts");
  app.add_option("--group", arguments.groups, "Keep only these groups of the files")->delimiter(',');
  CLI::Option* survey = app.add_option("--survey", arguments.survey,
                                       "Save nothing, but print this many of each problem's fastest plans")
                            ->check(CLI::Range(1, kAllSolutions))
                            ->excludes(output);
  app.add_option(
         "--sweep", arguments.effort.sweep,
         "Tune every n from 1 to this for each layer; 0 tunes only those in the input [the largest in use, "
         "for a layer with several]")
      ->check(CLI::Range(int64_t{0}, kLongestSweep))
      ->excludes(survey);
  app.add_option("--compare", arguments.compare, "Time another library in the survey")
      ->transform(CLI::IsMember(peerNames(), CLI::ignore_case))
      ->needs(survey);

  app.option_defaults()->group("Measuring for the cost model");
  CLI::Option* measurements =
      app.add_option("--measurements", arguments.measurements, "The CSV file that --sample appends to");
  CLI::Option* sample = app.add_option("--sample", arguments.sample, "Time this many random problems")
                            ->check(CLI::Range(size_t{1}, limits::kProblems))
                            ->needs(measurements)
                            ->excludes(inputs, output, suite, survey);
  app.add_option("--seed", arguments.seed, "Picks the problems [1]")->needs(sample);
  CLI::Option* precision =
      app.add_option("-r,--precision", arguments.precision, "The inputs' type [bf16_r]")->needs(sample);
  CLI::Option* computeType =
      app.add_option("--compute_type", arguments.computeType, "As in gemmlt-bench")->needs(sample);
  app.add_option("--types", arguments.types, "Several type sets, with weights: BBS:2,F8BS,I8II,SSX,S,D")
      ->delimiter(',')
      ->needs(sample)
      ->excludes(precision, computeType);
  app.add_option("--max_gflop", arguments.maxGflop, "The largest problem [400; 0.02 without a GPU]")
      ->check(CLI::Range(0.01, 1e6))
      ->needs(sample);
  app.add_option("--min_gflop", arguments.minGflop, "The smallest problem, up to half of the largest [0]")
      ->check(CLI::Range(0.0, 1000.0))
      ->needs(sample);
  app.add_flag("--round_sizes", arguments.roundSizes, "Sizes such as models have: 4096, 6144, 14336")
      ->needs(sample);
  app.add_flag("--layers", arguments.layers, "Only linear layers, at the token counts of a prefill")
      ->needs(sample);
  app.add_flag("--decode", arguments.decode, "Only linear layers, at 1 to 128 tokens")
      ->needs(sample)
      ->excludes("--layers");
  app.add_flag("--across_k", arguments.acrossK, "With --layers or --decode: NN, as JAX has its weights")
      ->needs(sample);
  app.add_flag("--experts", arguments.form.experts, "Only layers of experts, as groups in device memory")
      ->needs(sample)
      ->excludes("--layers", "--decode", "--round_sizes");
  app.add_flag("--block_scales", arguments.form.blockScales, "FP8 with 128x128 scales on A and 1x128 on B")
      ->needs(sample);
  app.add_flag("--shuffled", arguments.form.shuffled, "4-bit weights in the shuffled order")->needs(sample);
  app.add_flag("-v,--verify", arguments.verify, "Check every plan, not only the first choice and the fastest")
      ->needs(sample);
  CLI::Option* fit = app.add_option("--fit", arguments.fit,
                                    "Print the constants that fit this file of measurements; needs no GPU")
                         ->excludes(inputs, output, suite, survey, sample, measurements);
  std::vector<std::string> constants;
  constants.reserve(kModelConstants.size());
  for (const ModelConstant& constant : kModelConstants) constants.emplace_back(constant.name);
  app.add_option("--only", arguments.only,
                 "Fit only these constants, beside the measured kernels' efficiencies")
      ->delimiter(',')
      ->check(CLI::IsMember(constants).description("KEY"))
      ->needs(fit);
}

ExitCode runFit(const Arguments& arguments) {
  const std::vector<Measurement> measurements = readMeasurements(arguments.fit);
  if (measurements.empty()) fail(kInvalid, "{} has no measurements", arguments.fit);
  const Catalog catalog = loadCatalog(catalogRoot(), measurements.front().target);
  const ModelFit fit(catalog, measurements);
  const auto report = [&](std::string_view which, const DeviceLogic& logic) {
    const FitQuality quality = fit.quality(logic);
    printLine(fmt::format("# {}: times off by {:.1f}%; first choice at {:.1f}% of the best, {:.1f}% at worst",
                          which, 100 * quality.timeError, 100 * quality.meanChoice,
                          100 * quality.worstChoice));
  };
  printLine(fmt::format("# For logic/{}.yaml", fit.logic().name));
  report("Installed", fit.logic());
  const DeviceLogic fitted = fit.fit(arguments.only);
  report("Fitted", fitted);
  printLine(
      modelSection(fitted, fmt::format("fitted to {} plans of {} problems", fit.plans(), fit.problems())));
  return ExitCode::success;
}

ExitCode runSample(const Arguments& arguments) {
  Fields fields;
  fields.set("precision", arguments.precision);
  fields.set("compute_type", arguments.computeType);
  Request request = resolve(fields);
  if (!request.unsupported.empty()) throw Error(GEMMLT_STATUS_NOT_SUPPORTED, request.unsupported);
  request.verify = arguments.verify;
  request.workspaceLimit = arguments.workspace;
  const std::vector<TypeShare> shares = arguments.types.empty()
                                            ? std::vector{TypeShare{request.matmul.problem.types}}
                                            : parseTypeShares(arguments.types);

  Rig rig(arguments.device);
  rig.printBanner();
  const double maxGflop = arguments.maxGflop.value_or(rig.runtime.isHardware() ? 400 : 0.02);
  if (2 * arguments.minGflop > maxGflop) {
    fail(kInvalid, "--min_gflop is {}, but must be at most half of --max_gflop, {}", arguments.minGflop,
         maxGflop);
  }
  if (arguments.acrossK && !arguments.layers && !arguments.decode)
    fail(kInvalid, "--across_k needs --layers or --decode");
  const Sizes sizes{1e9 * maxGflop,   1e9 * arguments.minGflop, arguments.roundSizes, arguments.layers,
                    arguments.decode, arguments.form,           arguments.acrossK};
  std::vector<Request> requests;
  for (const Problem& problem : sampleShapes(arguments.sample, arguments.seed, shares, sizes)) {
    MatmulCase matmul{problem};
    if (arguments.form.experts) {
      std::vector<GroupShape> groups;
      for (const int64_t tokens : unevenCounts(problem.batch, problem.n, arguments.seed + requests.size()))
        groups.push_back(GroupShape::packed(problem.layout, problem.m, tokens, problem.k));
      matmul.setGroups(std::move(groups));
    }
    setMatmul(request, std::move(matmul));
    requests.push_back(request);
  }
  adaptToTarget(requests, currentTarget());
  return measure(rig, requests, arguments.effort, arguments.measurements);
}

ExitCode runTune(const Arguments& arguments) {
  std::vector<std::string> inputs = arguments.inputs;
  if (!arguments.suite.empty()) inputs.push_back(suitePath(arguments.suite));
  if (inputs.empty()) fail(kInvalid, "name a log to tune, or give --sample");
  const bool saves = arguments.survey == 0;
  if (saves && arguments.output.empty()) fail(kInvalid, "name the tuning file to write, with -o");
  if (saves) requireTuningFile(arguments.output, "-o");
  Fields overrides;
  overrides.set("workspace", std::to_string(arguments.workspace));
  overrides.set("algo_method", "all");
  std::vector<Request> requests;
  for (const std::string& path : inputs) {
    for (Request& request : readRequests(path, overrides)) requests.push_back(std::move(request));
  }
  keepGroups(requests, arguments.groups);
  Rig rig(arguments.device);
  adaptToTarget(requests, currentTarget());
  const Peers peers = openPeers(arguments.compare, rig, requests);
  rig.printBanner();
  Effort effort = arguments.effort;
  if (!effort.sweep && !arguments.suite.empty()) effort.sweep = 0;
  return saves ? tune(rig, requests, effort, arguments.output)
               : survey(rig, requests, arguments.effort, peers, arguments.survey);
}

}  // namespace
}  // namespace gemmlt::clients

int main(int argc, char** argv) {
  using namespace gemmlt::clients;
  return guardedMain([&] {
    CLI::App app("Finds the fastest solution for each logged problem, and writes a tuning file.",
                 "gemmlt-tune");
    Arguments arguments;
    declare(app, arguments);
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app.exit(error) == 0 ? ExitCode::success : ExitCode::badInput;
    }
    if (!arguments.fit.empty()) return runFit(arguments);
    return arguments.sample > 0 ? runSample(arguments) : runTune(arguments);
  });
}
