// What a program waits for once: from loading the library to the end of its first matmul.
#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>

#include "clients/bench/modes.hpp"
#include "library/support/error.hpp"
#include "library/support/file.hpp"

namespace gemmlt::clients {
namespace {

constexpr gemmltStatus_t kFailed = GEMMLT_STATUS_EXECUTION_FAILED;

// This program is linked to the library, so only a copy of its file can be loaded afresh.
std::string copyOfLibrary() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&gemmltCreate), &library);
  const std::filesystem::path path = std::filesystem::canonical(library.dli_fname);
  setenv("GEMMLT_CATALOG_PATH", (path.parent_path() / "gemmlt").c_str(), 0);
  const std::string contents = readFile(path, SIZE_MAX, kFailed);
  const int copy = memfd_create("libgemmlt", 0);
  if (write(copy, contents.data(), contents.size()) != std::ssize(contents))
    fail(kFailed, "cannot copy {} into memory", path.string());
  return fmt::format("/proc/self/fd/{}", copy);
}

double millisecondsInChild(const std::string& library, gemmltBackend_t backend, std::optional<int> device) {
  const std::string command = fmt::format("/proc/{}/exe --first_result {} {} --device {}", getpid(), library,
                                          static_cast<int>(backend), device.value_or(0));
  // NOLINTNEXTLINE(bugprone-command-processor): the command is our own.
  FILE* child = popen(command.c_str(), "r");
  std::array<char, 64> line{};
  const bool answered = child != nullptr && std::fgets(line.data(), line.size(), child) != nullptr;
  if (child == nullptr || pclose(child) != 0 || !answered)
    fail(kFailed, "the process that times the first result of {} failed", library);
  return std::strtod(line.data(), nullptr);
}

}  // namespace

void printFirstResult(const std::string& library, gemmltBackend_t backend, std::optional<int> device) {
  const Runtime runtime(backend, device);
  const Queue queue(runtime);
  const int64_t side = runtime.isHardware() ? 1024 : 16;
  MatmulCase matmul;
  matmul.problem = packedProblem({DataType::bf16, DataType::bf16, DataType::bf16, Math::f32},
                                 {Transpose::yes, Transpose::no}, side, side, side);
  const size_t bytes = matmul.storage(Part::d).bytes();
  const size_t workspaceBytes = runtime.isHardware() ? kDefaultWorkspace : 0;
  const Buffer buffer = runtime.allocate(2 * bytes + workspaceBytes);
  MatmulMemory memory{};
  memory.a = memory.b = buffer.get();
  memory.c = memory.d = buffer.get() + bytes;
  memory.workspace = {buffer.get() + 2 * bytes, workspaceBytes};
  queue.fill(buffer.get(), {}, 2 * bytes);
  queue.synchronize();
  const std::string copy = library == "gemmlt" ? copyOfLibrary() : "";

  const Stopwatch stopwatch;
  const auto [api, handle] = copy.empty() ? LtLibrary::ofPeer(library) : LtLibrary::ofGemmlt(copy);
  const Descriptors descriptors(matmul, memory, workspaceBytes, api);
  std::array<gemmltMatmulHeuristicResult_t, 2> room{};  // For one result of any library.
  descriptors.askHeuristic(handle, 1, room.data());
  api.check(descriptors.matmul(handle, memory, &room.front().algo, queue.stream()));
  queue.synchronize();
  printLine(fmt::to_string(stopwatch.microseconds() / 1000));
}

void measureFirstResults(const Rig& rig, std::span<const std::string> libraries, std::optional<int> device) {
  const int processes = rig.runtime.isHardware() ? 3 : 1;
  printLine(fmt::format("\nFrom loading the library to a first result, in ms; median of {} new {}.",
                        processes, processes == 1 ? "process" : "processes"));
  for (const std::string& library : libraries) {
    std::vector<double> times(processes);
    for (double& time : times) time = millisecondsInChild(library, rig.runtime.backend(), device);
    printLine(fmt::format("{:<18} {:>15.2f}", library, median(times)));
  }
}

}  // namespace gemmlt::clients
