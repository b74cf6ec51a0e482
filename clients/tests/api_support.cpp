#include "clients/tests/api_support.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <sstream>

#include "library/catalog/index.hpp"
#include "library/support/settings.hpp"

namespace gemmlt::test {
namespace {

constexpr std::byte kMarker{0x7B};

std::vector<std::byte> valuesFor(const clients::Storage& storage, uint64_t seed) {
  return clients::generate(storage.type, clients::Initialization::integers, seed, storage.elements());
}

std::map<std::string, void (*)()>& scenarios() {
  static std::map<std::string, void (*)()> byName;
  return byName;
}

// In a child, runs the scenario instead of any test.
class ScenarioRunner : public testing::Environment {
  void SetUp() override {
    const char* name = std::getenv("GEMMLT_TEST_SCENARIO");
    if (name == nullptr) return;
    try {
      scenarios().at(name)();
    } catch (const Error& error) {
      ADD_FAILURE() << gemmltGetStatusName(error.status()) << ": " << error.what();
    }
    std::exit(testing::UnitTest::GetInstance()->Failed() ? 1 : 0);
  }
};
const testing::Environment* const kRunner = testing::AddGlobalTestEnvironment(new ScenarioRunner);

bool isSetting(std::string_view variable) {
  const auto starts = [&](std::string_view prefix) { return variable.starts_with(prefix); };
  return (starts("GEMMLT_") && !starts("GEMMLT_SIM_")) || starts("HIPBLASLT_") || starts("TENSILE_") ||
         starts("GTEST_");
}

}  // namespace

clients::MatmulCase smallCase(int64_t m, int64_t n, int64_t k, int64_t batch) {
  const TypeSet types{DataType::f16, DataType::f16, DataType::f32, Math::f32};
  return {clients::packedProblem(types, {Transpose::no, Transpose::no}, m, n, k, batch), 2, -1};
}

Call::Call(const clients::MatmulCase& matmul, clients::Handle on)
    : matmul(matmul),
      handle(std::move(on)),
      runtime_(clients::backendOf(handle)),
      queue_(runtime_),
      a_(valuesFor(matmul.a(), 1)),
      b_(valuesFor(matmul.b(), 2)),
      c_(valuesFor(matmul.c(), 3)),
      bias_(valuesFor(matmul.bias(), 4)),
      buffers_{runtime_.allocate(matmul.d().bytes() + 16), runtime_.allocate(kWorkspaceBytes)},
      d_(buffers_[0].get()),
      memory{{place(a_), place(b_), place(c_), d_, place(bias_)}, {buffers_[1].get(), kWorkspaceBytes}},
      descriptors(matmul, memory, kWorkspaceBytes) {}

std::byte* Call::place(const std::vector<std::byte>& values) {
  std::byte* device = buffers_.emplace_back(runtime_.allocate(values.size() + 16)).get();
  if (!values.empty()) queue_.upload(device, values);
  return device;
}

void Call::misalignA() {
  const size_t shift = bytesOf(matmul.problem.types.a);
  std::vector<std::byte> shifted = a_;
  shifted.insert(shifted.begin(), shift, kMarker);
  memory.a = place(shifted) + shift;
}

std::vector<std::byte> Call::result() const {
  std::vector<std::byte> values(matmul.d().bytes() + 16);
  queue_.download(values, d_);
  return values;
}

gemmltStatus_t Call::run(const gemmltMatmulAlgo_t* algo) {
  queue_.fill(d_, kMarker, matmul.d().bytes() + 16);
  const gemmltStatus_t status = descriptors.matmul(handle, memory, algo, queue_.stream());
  queue_.synchronize();
  return status;
}

testing::AssertionResult Call::runsCorrectly(const gemmltMatmulAlgo_t* algo) {
  if (run(algo) != GEMMLT_STATUS_SUCCESS) return testing::AssertionFailure() << gemmltGetLastError();
  const clients::Verdict verdict = clients::Reference(matmul, {a_, b_, c_, {}, bias_})
                                       .check({.d = result().data()}, clients::Accuracy::exact);
  return verdict.mismatch ? testing::AssertionFailure() << *verdict.mismatch : testing::AssertionSuccess();
}

testing::AssertionResult Call::isRefused(gemmltStatus_t status, std::initializer_list<std::string_view> words,
                                         const gemmltMatmulAlgo_t* algo) {
  const testing::AssertionResult refusal = failed(run(algo), status, words);
  const bool untouched = std::ranges::all_of(result(), [](std::byte value) { return value == kMarker; });
  return refusal && !untouched ? testing::AssertionFailure() << "D was written" : refusal;
}

testing::AssertionResult failed(gemmltStatus_t actual, gemmltStatus_t expected,
                                std::initializer_list<std::string_view> words) {
  if (actual == expected) return mentions(gemmltGetLastError(), words);
  return testing::AssertionFailure() << gemmltGetStatusName(actual)
                                     << "; last error: " << gemmltGetLastError();
}

Scenario::Scenario(const char* name, void (*body)()) : name(name) { scenarios().emplace(name, body); }

ChildOutput runProgram(std::vector<std::string> command, const Variables& variables) {
  constexpr std::array kBackendNames{"hip", "cuda", "host"};
  // getenv takes the first of equal names.
  Variables all = variables;
  all.push_back(fmt::format("GEMMLT_BACKEND={}", kBackendNames.at(runtime().backend() - GEMMLT_BACKEND_HIP)));
  all.push_back("GEMMLT_CUDA_TARGET=" + settings().cudaTarget);
  std::vector<char*> environment;
  for (std::string& variable : all) environment.push_back(variable.data());
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    if (!isSetting(*inherited)) environment.push_back(*inherited);
  }
  environment.push_back(nullptr);

  const TemporaryFolder folder;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, folder.write("out", "").c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, folder.write("err", "").c_str(), O_WRONLY, 0);
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  pid_t child = 0;
  int status = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  if (status == 0) waitpid(child, &status, 0);
  return {status, folder.read("out"), folder.read("err")};
}

ChildOutput runTestsInChild(const std::string& filter, const Variables& variables) {
  return runProgram({std::filesystem::read_symlink("/proc/self/exe"), "--gtest_filter=" + filter,
                     fmt::format("--gtest_random_seed={}", GTEST_FLAG_GET(random_seed))},
                    variables);
}

ChildOutput runChild(const Scenario& scenario, const Variables& variables) {
  Variables all = variables;
  all.push_back(fmt::format("GEMMLT_TEST_SCENARIO={}", scenario.name));
  const testing::TestInfo* test = testing::UnitTest::GetInstance()->current_test_info();
  const ChildOutput child = runTestsInChild(fmt::format("{}.{}", test->test_suite_name(), test->name()), all);
  EXPECT_EQ(child.status, 0) << child.out << child.err;
  return child;
}

std::vector<std::string> linesWith(std::string_view text, std::string_view part) {
  std::vector<std::string> lines;
  std::istringstream stream{std::string(text)};
  for (std::string line; std::getline(stream, line);) {
    if (line.find(part) != std::string::npos) lines.push_back(line);
  }
  return lines;
}

Variables variedCatalog(const TemporaryFolder& folder) {
  if (catalog().target != "host") return {};
  Catalog varied = catalog();
  varied.devices.front().computeUnits = 16;
  Kernel general = varied.kernels.front();
  general.tile = {32, 32, 32};
  general.waveTile = {16, 16, 16};
  Kernel aligned = general;
  aligned.name = "aligned";
  aligned.limits = {.alignment = 16, .minK = 1};
  varied.kernels = {general, aligned};
  for (const Solution& plain : catalog().solutions) {
    for (const bool streamK : {false, true}) {
      Solution& added = varied.solutions.emplace_back(plain);
      added.name += streamK ? "_aligned_SK" : "_aligned";
      added.index = indexOfName(added.name);
      added.kernel = 1;
      added.streamK = streamK;
    }
  }
  std::ranges::sort(varied.solutions, {}, &Solution::index);
  folder.write(std::filesystem::path("catalogs/host") / kIndexFile, encodeIndex(varied));
  return {"GEMMLT_CATALOG_PATH=" + (folder.path() / "catalogs").string()};
}

const Scenario kListOffers("list offers", [] {
  Call call;
  for (const gemmltMatmulHeuristicResult_t& offer : call.offers()) {
    fmt::print("offer {} {} {} {}\n", call.nameOf(offer.algo),
               clients::attributeOf(offer.algo, GEMMLT_ALGO_SOLUTION_INDEX),
               clients::attributeOf(offer.algo, GEMMLT_ALGO_GRID),
               clients::attributeOf(offer.algo, GEMMLT_ALGO_SPLIT_K));
  }
  EXPECT_TRUE(call.runsCorrectly());
});

std::vector<Offer> offersIn(const ChildOutput& child) {
  std::vector<Offer> offers;
  for (const std::string& line : linesWith(child.out, "offer ")) {
    Offer& offer = offers.emplace_back();
    std::istringstream(line.substr(6)) >> offer.name >> offer.index >> offer.grid >> offer.splitK;
  }
  if (offers.empty()) fail(GEMMLT_STATUS_INTERNAL_ERROR, "the child listed no offer: {}", child.out);
  return offers;
}

}  // namespace gemmlt::test
