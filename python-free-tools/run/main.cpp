// gemmlt-run: runs an unchanged program on the drop-ins, and says what they took.
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstring>
#include <filesystem>

#include "library/support/version.hpp"
#include "python-free-tools/run/child.hpp"
#include "python-free-tools/run/summary.hpp"

namespace {

namespace fs = std::filesystem;
using namespace gemmlt::run;
using gemmlt::compat::Ledger;

// A drop-in does nothing until its vendor's library is called, so the program picks the right one. They go
// after what is already preloaded, since a sanitizer's runtime must be first.
void preloadDropIns() {
  const fs::path folder = fs::canonical("/proc/self/exe").parent_path().parent_path() / "lib/gemmlt/compat";
  if (folder.string().find_first_of(" :") != std::string::npos) {
    throw std::runtime_error(fmt::format(
        "LD_PRELOAD cannot name the drop-ins in '{}', as that path has a space or a colon", folder.string()));
  }
  const char* others = std::getenv("LD_PRELOAD");
  std::string list = others == nullptr ? "" : others;
  for (const char* name : {"libgemmlt_cublas.so", "libgemmlt_hipblas.so"}) {
    const fs::path dropIn = folder / name;
    // The loader would only warn, and run the program without it.
    if (access(dropIn.c_str(), R_OK) != 0)
      throw std::runtime_error(
          fmt::format("cannot read the drop-in {}: {}", dropIn.string(), std::strerror(errno)));
    list += (list.empty() ? "" : ":") + dropIn.string();
  }
  setenv("LD_PRELOAD", list.c_str(), 1);
}

// A process opens it by our descriptor's name, so it is found by one that has closed its own, and nothing is
// left behind.
const Ledger& shareLedger() {
  const int file = memfd_create("gemmlt-run", MFD_CLOEXEC);
  void* memory = file >= 0 && ftruncate(file, sizeof(Ledger)) == 0
                     ? mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                     : MAP_FAILED;
  if (memory == MAP_FAILED)
    throw std::runtime_error(fmt::format("cannot share memory for the counts: {}", std::strerror(errno)));
  auto* ledger = static_cast<Ledger*>(memory);
  ledger->mark = Ledger::kMark;
  setenv(gemmlt::compat::kLedgerVariable, (fs::canonical("/proc/self") / "fd" / std::to_string(file)).c_str(),
         1);
  return *ledger;
}

int failWith(Failure failure, const std::exception& error) {
  std::cerr << "gemmlt-run: " << error.what() << '\n';
  return static_cast<int>(failure);
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app(
      "Runs an unchanged program's cuBLAS, hipBLAS and rocBLAS GEMMs on gemmlt, and says what it took.",
      "gemmlt-run");
  app.set_version_flag("--version", "gemmlt-run " GEMMLT_VERSION_TEXT);
  int rows = 5;
  app.add_option("--rows", rows, "How many reasons and shapes the summary lists")
      ->capture_default_str()
      ->check(CLI::Range(0, 20000));
  app.footer("The options are followed by the program and its arguments.");
  app.prefix_command();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : static_cast<int>(Failure::ours);
  }

  std::vector<std::string> command = app.remaining();
  if (!command.empty() && command.front() == "--") {
    command.erase(command.begin());
  } else if (!command.empty() && command.front().starts_with('-')) {
    throw std::runtime_error(fmt::format("{} is no option; see gemmlt-run --help", command.front()));
  }
  if (command.empty()) throw std::runtime_error("name a program: gemmlt-run PROGRAM ARGS");

  preloadDropIns();
  const Ledger& ledger = shareLedger();
  const int status = runChild(command);
  std::cerr << summaryOf(ledger, rows);
  endAs(status);
} catch (const fs::filesystem_error& error) {
  return failWith(Failure::ours, error);
} catch (const std::system_error& error) {
  return failWith(
      error.code() == std::errc::no_such_file_or_directory ? Failure::notFound : Failure::notRunnable, error);
} catch (const std::exception& error) {
  return failWith(Failure::ours, error);
}
