#include "python-free-tools/catalog/compile.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>

#include "library/catalog/index.hpp"
#include "library/catalog/interface.hpp"
#include "library/support/file.hpp"
#include "library/support/limits.hpp"
#include "python-free-tools/catalog/toolchain.hpp"

namespace gemmlt::catalog {
namespace {

namespace fs = std::filesystem;

std::string contentsOf(const fs::path& path) {
  return readFile(path, limits::kCodeObjectBytes, kBuildFailed);
}

// Whether the command succeeded. All that it prints goes to `log`.
bool run(std::vector<std::string> command, const fs::path& log) {
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail(kBuildFailed, "cannot run {}: {}", command[0], std::strerror(error));
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

// Adds a source and, once each, the headers that it includes by their path from the root.
void addSources(const fs::path& path, const fs::path& root, std::map<fs::path, std::string>& sources) {
  constexpr std::string_view kInclude = "#include \"";
  if (sources.contains(path) || !fs::is_regular_file(path)) return;
  const std::string& text = sources[path] = contentsOf(path);
  for (size_t at = text.find(kInclude); at != std::string::npos; at = text.find(kInclude, at)) {
    at += kInclude.size();
    addSources(root / text.substr(at, text.find('"', at) - at), root, sources);
  }
}

class Compiler {
 public:
  Compiler(const BuildOptions& options, const Target& target, const Toolchain& toolchain)
      : options_(options),
        target_(target),
        toolchain_(toolchain),
        program_(options.compiler.empty() ? toolchain_.compiler : options.compiler),
        sources_(options.source / "kernels") {
    for (const std::string_view name : {target.name, target.codeTarget()})
      fs::create_directories(options.cache / name);
    const fs::path versionFile = options.cache / target.name / "version";
    run({program_, "--version"}, versionFile);
    version_ = contentsOf(versionFile);
  }

  std::string compile(Recipe& recipe) const {
    Kernel& kernel = recipe.kernel;
    // Targets that run the same code find it in the same folder, so it is compiled once.
    const Target& target = recipe.ownCode ? target_ : targetNamed(target_.codeTarget());
    const fs::path cache = options_.cache / target.name;
    const fs::path objectFile = cache / (kernel.name + std::string(toolchain_.extension));
    kernel.file = objectFile.filename().string() + std::string(kCompressedExtension);
    const fs::path logFile = cache / (kernel.name + ".log");
    const fs::path stampFile = cache / (kernel.name + ".stamp");

    std::vector<std::string> command = toolchain_.flags(target);
    command.insert(command.begin(), program_);
    command.insert(command.end(), {fmt::format("-DGEMMLT_{}", target.architecture.name),
                                   "-DGEMMLT_KERNEL_NAME=" + kernel.name});
    command.insert(command.end(), recipe.flags.begin(), recipe.flags.end());
    command.insert(command.end(),
                   {"-I" + options_.source.string(), sources_ / recipe.source, "-o", objectFile});
    const std::string stamp = fmt::format("{}\n{:x}\n", fmt::join(command, "\n"), checksumOfInputs(recipe));
    const auto refuse = [&](std::string_view cause) {
      fail(kBuildFailed, "{}: {}\n{}\n{}", kernel.name, cause, joined(command, " "), contentsOf(logFile));
    };

    const bool cached = fs::exists(objectFile) && fs::exists(logFile) && fs::exists(stampFile) &&
                        contentsOf(stampFile) == stamp;
    if (!cached) {
      fmt::print("Compiling {}\n", kernel.name);
      std::fflush(stdout);
      fs::remove(stampFile);
      if (!run(command, logFile)) refuse("it does not compile");
      replaceFile(stampFile, stamp, kBuildFailed);
    }

    std::string object = compressCodeObject(contentsOf(objectFile));
    const std::string messages = contentsOf(logFile);
    if (const auto cause = toolchain_.inspect(kernel, target_.architecture, messages)) refuse(*cause);
    if (messages.find("warning") != std::string::npos) {
      if (options_.warningsAreErrors) refuse("the compiler gave a warning");
      if (!cached) fmt::print(stderr, "{}", messages);
    }
    kernel.checksum = checksumOf(object);
    return object;
  }

 private:
  uint64_t checksumOfInputs(const Recipe& recipe) const {
    std::map<fs::path, std::string> sources;
    addSources(sources_ / recipe.source, options_.source, sources);
    for (const InterfaceFile& file : interfaceFiles()) {
      const auto found = sources.find(options_.source / file.path);
      if (found != sources.end() && hashOfSource(found->second) != file.hash)
        fail(kBuildFailed, "{} is not the one that gemmlt-catalog was built with; build gemmlt again",
             found->first.string());
    }
    std::string inputs = version_;
    for (const auto& [path, text] : sources) inputs += text;
    return checksumOf(inputs);
  }

  const BuildOptions& options_;
  const Target& target_;
  const Toolchain& toolchain_;
  std::string program_;
  fs::path sources_;
  std::string version_;
};

}  // namespace

std::vector<std::string> compileAll(std::vector<Recipe>& recipes, const BuildOptions& options) {
  std::vector<std::string> objects(recipes.size());
  const Target& target = targetNamed(options.target);
  if (toolchainOf(target) == nullptr) return objects;

  const Compiler compiler(options, target, *toolchainOf(target));
  // A parallel build may make two catalogs at once that share their code.
  const OpenFile cache(
      open((options.cache / target.codeTarget()).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  flock(cache.descriptor(), LOCK_EX);
  std::atomic<size_t> next = 0;
  std::once_flag failed;
  std::exception_ptr firstFailure;
  const auto work = [&] {
    try {
      for (size_t i = next++; i < recipes.size(); i = next++) objects[i] = compiler.compile(recipes[i]);
    } catch (const std::exception&) {
      next = recipes.size();
      std::call_once(failed, [&] { firstFailure = std::current_exception(); });
    }
  };
  std::vector<std::thread> workers(std::min<size_t>(options.jobs, recipes.size()));
  for (std::thread& worker : workers) worker = std::thread(work);
  for (std::thread& worker : workers) worker.join();
  if (firstFailure) std::rethrow_exception(firstFailure);
  return objects;
}

}  // namespace gemmlt::catalog
