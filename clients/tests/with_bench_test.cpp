// What takes gemmlt-bench too, on this back end. The bench is looked for beside this program.
#include <fmt/format.h>

#include <sstream>

#include "clients/tests/api_support.hpp"
#include "clients/tests/cases.hpp"
#include "clients/tests/random_trial.hpp"

namespace gemmlt::test {
namespace {

using Lines = std::vector<std::string>;

Lines wordsOf(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

// Of an address in a log, only an operand's offset from 256 bytes is the same in two processes.
std::string comparable(const std::string& line) {
  static const Lines kOperands =
      wordsOf("a b c d input filters matrix residual output workspace biasPointer");
  const bool arraysOnHost = line.find(" groups=0x") != line.npos;
  const bool noWorkspace = line.find("SizeInBytes=0 ") != line.npos;
  std::string kept;
  for (const std::string& word : wordsOf(line.substr(line.starts_with('[') ? line.find("] ") + 1 : 0))) {
    const size_t address = word.find("=0x");
    const std::string key = word.substr(0, address);
    if (address == word.npos) {
      kept += word + ' ';
    } else if (key == "workspace" ? !noWorkspace : !arraysOnHost && std::ranges::count(kOperands, key) != 0) {
      kept += fmt::format("{}+{} ", key, std::stoull(word.substr(address + 1), nullptr, 16) % 256);
    }
  }
  return kept + '\n';
}

// Each one's arguments, descriptors and replay line. A call that is repeated counts once.
Lines callsIn(const std::string& log) {
  Lines calls;
  for (const std::string& line : linesWith(log, "")) {
    if (line.find(" workspaceSizeInBytes=") != line.npos) {
      calls.push_back(comparable(line));
    } else if (line.find("[Trace]") != line.npos || line.starts_with("gemmlt-bench ")) {
      calls.back() += comparable(line);
    }
  }
  calls.erase(std::ranges::unique(calls).begin(), calls.end());
  return calls;
}

Lines sortedReplayLinesIn(const std::string& log) {
  Lines lines = linesWith(log, "gemmlt-bench ");
  std::ranges::sort(lines);
  return lines;
}

void expectEqual(const Lines& original, const Lines& rerun) {
  ASSERT_GT(original.size(), 10U);
  for (size_t i = 0; i < std::min(original.size(), rerun.size()); ++i) ASSERT_EQ(original[i], rerun[i]);
  EXPECT_EQ(original.size(), rerun.size());
}

// Random problems, then one of each kind of block scales: one after another, each on one of its offers.
const Scenario kRandomCases("random cases", [] {
  clients::Random random = randomOfTest();
  std::vector<Trial> trials;
  while (trials.size() < effort(60U, 300U, 20U)) {
    const Trial trial = randomTrial(random.next());
    // The bench never makes A and B null, and fills all that a matrix spans.
    if (trial.alpha != 0 && !trial.isHuge()) trials.push_back(trial);
  }
  for (const Kind& kind : cover(kindsOf(Operation::matmul), random, [](const Kind& k) { return k.scaling; }))
    trials.emplace_back(packedTrial(kind, 40, 24, 256)).offers = kAllOffers;
  if (const auto quantising = std::ranges::find(catalog().solutions, Scale::vector128, &Solution::outScale);
      quantising != catalog().solutions.end())
    trials.push_back(trialFor(*quantising, 256, 24, 256, 1, Alignment::full));
  Tally tally;
  for (Trial& trial : trials) {
    trial.printsCases = true;
    trial.revise = [&, first = trial.revise](Offers& offers, const clients::Descriptors& descriptors) {
      if (first) first(offers, descriptors);
      offers = {pick(offers, random)};
    };
    expectAllCorrect({&trial, 1}, tally);
  }
});

class WithTheBench : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(program_)) GTEST_SKIP() << program_ << " is not installed";
  }

  ChildOutput bench(const std::string& flags, const Variables& variables) const {
    Lines command = wordsOf(flags);
    command.insert(command.begin(), program_);
    return runProgram(command, variables);
  }

  Variables logging(int mask, std::string_view file) const {
    return {fmt::format("HIPBLASLT_LOG_MASK={}", mask),
            fmt::format("HIPBLASLT_LOG_FILE={}", (folder.path() / file).string())};
  }

  // Gives the bench's log.
  std::string rerun(const Lines& lines, int mask) const {
    const std::string file = folder.write("lines", fmt::format("{}\n", fmt::join(lines, "\n")));
    const std::string log = fmt::format("rerun{}", mask);
    const ChildOutput child = bench("-i 1 -j 0 --yaml " + file, logging(mask, log));
    EXPECT_EQ(child.status, 0) << child.err;
    return folder.read(log);
  }

  const TemporaryFolder folder;

 private:
  const std::string program_ =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("gemmlt-bench");
};

TEST_F(WithTheBench, ACasesLineMakesTheSameCallAndItsLogReplays) {
  constexpr int kReplayLines = 32;
  constexpr int kProfiles = 64 | 128;
  constexpr int kWholeCalls = 2 | 16 | kReplayLines;
  const ChildOutput child = runChild(kRandomCases, logging(kWholeCalls | kProfiles, "log"));
  const std::string log = folder.read("log");
  expectEqual(callsIn(log), callsIn(rerun(linesWith(child.out, "gemmlt-bench "), kWholeCalls)));

  // A call's line and its two records must each log that line again.
  Lines logged = sortedReplayLinesIn(log);
  logged.erase(std::ranges::unique(logged).begin(), logged.end());
  Lines thrice;
  for (const std::string& line : logged) thrice.insert(thrice.end(), 3, line);
  std::ranges::move(linesWith(log, "- { "), std::back_inserter(logged));
  expectEqual(thrice, sortedReplayLinesIn(rerun(logged, kReplayLines)));
}

TEST_F(WithTheBench, AGpuWithoutACatalogGetsNoSpeed) {
  if (catalog().target == "host") GTEST_SKIP() << "this needs a GPU";
  for (const char* target : {"gfx000", "host"}) std::filesystem::create_directory(folder.path() / target);
  const ChildOutput child =
      bench("-m 8 -n 8 -k 8", {"GEMMLT_BACKEND=", "GEMMLT_CATALOG_PATH=" + folder.path().string()});
  EXPECT_EQ(WEXITSTATUS(child.status), 1);
  EXPECT_TRUE(mentions(child.err, {runtime().deviceName(), catalog().target, "gfx000, host"}));
  EXPECT_EQ(child.out, "");
}

// The bench fills buffers on the device, which is much quicker for gigabytes. D starts as NaN.
TEST_F(WithTheBench, AnOutputPast2GiBIsWrittenWhole) {
  if (!runtime().isHardware()) GTEST_SKIP() << "this needs the speed of a GPU";
  const ChildOutput child = bench("-r bf16_r -m 5326464 -n 256 -k 48 -i 1 -j 0 -v", {});
  EXPECT_EQ(child.status, 0) << child.err;
  EXPECT_TRUE(mentions(child.out, {"f64: passed"}));
}

}  // namespace
}  // namespace gemmlt::test
