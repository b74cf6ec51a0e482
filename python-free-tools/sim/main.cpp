// gemmlt-sim: runs a program with the stand-in libamdhip64 ahead of any real one.
#include <dlfcn.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstring>
#include <filesystem>
#include <set>

#include "kernels/targets.hpp"
#include "library/support/cards.hpp"
#include "library/support/version.hpp"
#include "python-free-tools/sim/gpus.hpp"

namespace {

namespace fs = std::filesystem;
using namespace gemmlt::sim;

[[noreturn]] void failWithErrno(const std::string& what) {
  throw std::runtime_error(what + ": " + std::strerror(errno));
}

void putFirst(const char* variable, const std::string& item) {
  const char* others = std::getenv(variable);
  const std::string list = item + (others != nullptr && *others != '\0' ? ":" + std::string(others) : "");
  setenv(variable, list.c_str(), 1);
}

void putStandInFirst() {
  const fs::path folder = fs::canonical("/proc/self/exe").parent_path().parent_path() / "lib" / "gemmlt-sim";
  const fs::path standIn = folder / "libamdhip64.so.7";
  const fs::path redirect = folder / "libgemmlt_sim_redirect.so";
  // Without them, the program would quietly run on something else.
  for (const fs::path& library : {standIn, redirect}) {
    if (dlopen(library.c_str(), RTLD_LAZY) == nullptr) throw std::runtime_error(dlerror());
  }
  setenv(kStandInVariable, standIn.c_str(), 1);
  putFirst("LD_LIBRARY_PATH", folder);
  putFirst("LD_AUDIT", redirect);
  // With an audit library, glibc sizes thread-local storage before it has seen the program's libraries. More
  // would come out of every thread's stack.
  putFirst("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=16384");
}

// A card is simulated as its sibling, and a target as its first card.
std::string simulatedName(const std::string& typed) {
  std::string name = gemmlt::plainCardName(typed);
  if (const auto* sibling = gemmlt::findNamed(gemmlt::kSiblingCards, name))
    return std::string(sibling->logic);
  const auto* ofTarget = std::ranges::find_if(kGpus, [&](const Gpu& gpu) {
    return gpu.target == name || gemmlt::targetOfProcessor(gpu.target) == name;
  });
  return ofTarget != kGpus.end() ? std::string(ofTarget->name) : name;
}

// The program may change its folder, and each of its processes appends to the file.
std::string prepareStatistics(const std::string& path) {
  if (path.empty() || path == "-") return path;
  if (!std::ofstream(path)) failWithErrno("cannot write " + path);
  return fs::absolute(path);
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Runs a program against a simulated AMD GPU, and reports the faults of its kernels.",
               "gemmlt-sim");
  app.set_version_flag("--version", "gemmlt-sim " GEMMLT_VERSION_TEXT);
  std::set<std::string> names;
  for (const Gpu& known : kGpus) names.emplace(known.name);
  std::string gpu;
  uint64_t seed = 1;
  std::string resident = "4";
  int computeUnits = 0;
  std::string statistics;
  bool timing = false;
  app.add_option("--gpu", gpu, "The GPU")->required()->transform(simulatedName)->check(CLI::IsMember(names));
  app.add_option("--seed", seed, "Chooses the order of waves and workgroups")->capture_default_str();
  app.add_option("--resident", resident, "How many workgroups run at once, or all")
      ->capture_default_str()
      ->check(CLI::Range(1, 65536) | CLI::IsMember({"all"}));
  app.add_option("--compute-units", computeUnits, "Another number of compute units, as on a partitioned card")
      ->check(CLI::Range(1, 4096));
  app.add_option("--statistics", statistics,
                 "Writes each kernel's instruction counts to this file; - is stderr");
  app.add_flag("--timing", timing,
               "Prints how busy each kernel's main loop keeps the matrix pipe, by a model");
  app.footer("The options are followed by -- and then the program with its arguments.");
  char** const separator = std::find(argv, argv + argc, std::string_view("--"));
  CLI11_PARSE(app, static_cast<int>(separator - argv), argv);
  if (separator + 1 >= argv + argc)
    throw std::runtime_error("name a program: gemmlt-sim --gpu NAME -- PROGRAM ...");

  putStandInFirst();
  setenv(kGpuVariable, gpu.c_str(), 1);
  setenv(kSeedVariable, std::to_string(seed).c_str(), 1);
  setenv(kResidentVariable, resident.c_str(), 1);
  setenv(kComputeUnitsVariable, computeUnits == 0 ? "" : std::to_string(computeUnits).c_str(), 1);
  setenv(kStatisticsVariable, prepareStatistics(statistics).c_str(), 1);
  setenv(kTimingVariable, timing ? "1" : "", 1);

  execvp(separator[1], separator + 1);
  failWithErrno(std::string("cannot run ") + separator[1]);
} catch (const std::exception& error) {
  std::cerr << "gemmlt-sim: " << error.what() << '\n';
  return 2;
}
