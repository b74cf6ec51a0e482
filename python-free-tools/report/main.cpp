#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

#include "clients/workloads/selection.hpp"
#include "library/support/error.hpp"
#include "library/support/text.hpp"
#include "library/support/version.hpp"
#include "python-free-tools/report/card.hpp"
#include "python-free-tools/report/probe.hpp"
#include "python-free-tools/report/report.hpp"

namespace gemmlt::report {
namespace {

using clients::ExitCode;

ExitCode runProbe(const std::string& name) {
  const clients::Rig rig;
  const Catalog& catalog = clients::selectorOf(rig).catalog();
  const std::vector<Probe> probes = probesFor(catalog);
  if (probes.empty())
    fail(kUnsupported, "the probes are for AMD GPUs, and this is {}", rig.runtime.deviceName());
  const Probe* probe = findNamed(probes, name);
  if (probe == nullptr) {
    fail(kInvalid, "--probe is '{:.40}', but those of {} are: {}", printable(name), catalog.target,
         fmt::to_string(fmt::join(namesIn(probes), ", ")));
  }
  if (rig.runtime.simulated()) clients::printLine("This device is simulated.");
  return check(*probe, catalog, launcherFor(catalog), clients::printLine) ? ExitCode::success
                                                                          : ExitCode::failed;
}

ExitCode run(int argc, char** argv) {
  CLI::App app(
      "Probes, tests and times this machine's GPU, refits its cost model, and writes a report and a logic "
      "file.",
      "gemmlt-report");
  app.set_version_flag("--version", "gemmlt-report " GEMMLT_VERSION_TEXT);
  std::string folder;
  std::string probe;
  bool isQuick = false;
  bool describes = false;
  CLI::Option* output = app.add_option("-o,--output", folder, "The folder to create [gemmlt-report-DEVICE]");
  CLI::Option* quick = app.add_flag("--quick", isQuick, "Every probe, but only a part of each other step");
  CLI::Option* card = app.add_flag("--card", describes, "Only describe the card")->excludes(output, quick);
  CLI::Option* one = app.add_option("--probe", probe, "Only run this probe")->excludes(output, quick, card);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitCode::success : ExitCode::badInput;
  }
  if (*one) return runProbe(probe);
  if (!describes) return makeReport(folder, isQuick);
  clients::printLine(describeCard());
  return ExitCode::success;
}

}  // namespace
}  // namespace gemmlt::report

int main(int argc, char** argv) {
  return gemmlt::clients::guardedMain([&] { return gemmlt::report::run(argc, argv); });
}
