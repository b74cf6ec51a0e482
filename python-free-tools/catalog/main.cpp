// gemmlt-catalog: makes, lists and checks catalogs.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <thread>

#include "library/support/file.hpp"
#include "library/support/version.hpp"
#include "python-free-tools/catalog/build.hpp"

namespace gemmlt::catalog {
namespace {

void printSummary(const Catalog& catalog) {
  std::vector<std::string> devices(catalog.devices.size());
  std::ranges::transform(catalog.devices, devices.begin(), &DeviceLogic::name);
  fmt::print("{}: {} kernels, {} solutions, for {}\n", catalog.target, catalog.kernels.size(),
             catalog.solutions.size(), joined(devices));
}

void list(const Catalog& catalog, bool withKernels, bool withSolutions) {
  printSummary(catalog);
  if (withKernels) {
    for (const Kernel& kernel : catalog.kernels) {
      fmt::print("  {}  family {}, {} threads, {} shared bytes, occupancy {}, efficiency {:.3g}\n",
                 kernel.name, kernel.family, kernel.threads, kernel.sharedBytes, kernel.occupancy,
                 catalog.devices.front().efficiencyOf(kernel.name));
    }
  }
  if (withSolutions) {
    std::vector<Solution> solutions = catalog.solutions;
    std::ranges::sort(solutions, {}, &Solution::name);
    for (const Solution& solution : solutions) {
      fmt::print("  {}  {}\n", static_cast<int32_t>(solution.index), solution.name);
    }
  }
}

// Whether it finished. Otherwise it has printed why not.
bool attempt(const auto& action) {
  try {
    action();
    return true;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gemmlt-catalog: %s\n", error.what());
    return false;
  }
}

bool verify(const Catalog& catalog) {
  bool intact = true;
  for (const Kernel& kernel : catalog.kernels) {
    if (!kernel.file.empty()) intact &= attempt([&] { readCodeObject(catalog, kernel); });
  }
  if (intact) fmt::print("{}: intact\n", catalog.target);
  return intact;
}

int run(int argc, char** argv) {
  CLI::App app("Makes, lists and checks gemmlt's kernel catalogs.", "gemmlt-catalog");
  app.set_version_flag("--version", "gemmlt-catalog " GEMMLT_VERSION_TEXT);
  app.require_subcommand(1);

  BuildOptions options;
  options.jobs = std::max(1U, std::thread::hardware_concurrency());
  CLI::App* build = app.add_subcommand("build", "Compile a target's kernels and write its index");
  build->add_option("target", options.target, "Such as gfx942, sm_90a or host")->required();
  build->add_option("--source", options.source, "The source tree")->required()->check(CLI::ExistingDirectory);
  build->add_option("--logic", options.logic, "The folder of logic files (default: SOURCE/logic)");
  build->add_option("--output", options.output, "The catalog goes into OUTPUT/TARGET")->required();
  build->add_option("--cache", options.cache, "Keeps compiled kernels for the next build")->required();
  build->add_option("--compiler", options.compiler, "The kernel compiler, if not the usual one on PATH");
  build->add_option("-j,--jobs", options.jobs, "Compilers to run at once")->check(CLI::Range(1, 1024));
  build->add_flag("--werror", options.warningsAreErrors, "Fail on a compiler warning");

  std::filesystem::path root = catalogRootOfProgram();
  std::vector<std::string> targets;
  bool withKernels = false;
  bool withSolutions = false;
  CLI::App* listing = app.add_subcommand("list", "Show what catalogs hold");
  listing->add_flag("--kernels", withKernels, "Each kernel and its resources");
  listing->add_flag("--solutions", withSolutions, "Each solution's index and name");
  for (CLI::App* command : {listing, app.add_subcommand("verify", "Check every file against its checksum")}) {
    command->add_option("targets", targets, "Default: all that are installed");
    command->add_option("--root", root, "The folder of catalogs (default: those of this installation)");
  }
  CLI11_PARSE(app, argc, argv);

  if (build->parsed()) {
    if (options.logic.empty()) options.logic = options.source / "logic";
    printSummary(buildCatalog(options));
    return 0;
  }
  if (targets.empty()) targets = installedTargets(root);
  if (targets.empty()) fail(GEMMLT_STATUS_NOT_INITIALIZED, "{} holds no catalog", root.string());
  bool intact = true;
  for (const std::string& target : targets) {
    const bool loaded = attempt([&] {
      const Catalog catalog = loadCatalog(root, target);
      if (listing->parsed()) {
        list(catalog, withKernels, withSolutions);
      } else {
        intact &= verify(catalog);
      }
    });
    intact &= loaded;
  }
  return intact ? 0 : 1;
}

}  // namespace
}  // namespace gemmlt::catalog

int main(int argc, char** argv) {
  int status = 1;
  gemmlt::catalog::attempt([&] {
    const int result = gemmlt::catalog::run(argc, argv);
    gemmlt::flushStandardOutput();
    status = result;
  });
  return status;
}
