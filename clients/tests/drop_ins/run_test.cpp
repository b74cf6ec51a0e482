// gemmlt-run, in the simulator.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <pty.h>
#include <regex.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace gemmlt::tests {
namespace {

testing::AssertionResult matches(const std::string& text, const char* pattern) {
  regex_t regex;
  const bool found =
      regcomp(&regex, pattern, REG_EXTENDED) == 0 && regexec(&regex, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&regex);
  return testing::AssertionResult(found) << text;
}

struct Outcome {
  int status;  // As waitpid has it.
  std::string output;
};

// $RUN is gemmlt-run, and $GEMMS is run_subject.cpp.
Outcome shell(const std::string& script) {
  const std::string command =
      fmt::format("RUN='{}'; export GEMMS='{}'; exec 2>&1; {}", GEMMLT_RUN, GEMMLT_SUBJECT, script);
  FILE* pipe = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  std::string output;
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
  return {pclose(pipe), output};
}

TEST(Run, SumsUpTheCallsOfEveryProcess) {
  const auto [status, output] =
      shell("exec $RUN sh -ec 'for i in 1 2; do $GEMMS --gtest_filter=*Multiplies >/dev/null; done'");
  EXPECT_EQ(status, 0);
  EXPECT_EQ(
      output,
      "gemmlt-run: 6 of 12 GEMM calls ran on gemmlt (50.0%), and 6 went to the real library\n"
      "           4 because the matmul descriptor has attribute 77, of 4 bytes, which gemmlt does not know\n"
      "           2 because the flags are 4, which gemmlt lacks\n"
      "   on gemmlt handed over   FLOPs  hottest shapes, m x n x k\n"
      "           4           2   81.8%  bf16>f32 TN 24x12x32 b3\n"
      "           2           0   18.2%  f16 TN 24x12x64\n");
}

TEST(Run, ListsNoMoreRowsThanItIsAskedFor) {
  const std::string output = shell("exec $RUN --rows 1 $GEMMS --gtest_filter=*Multiplies").output;
  EXPECT_TRUE(matches(output, "does not know\n +1 for other reasons\n[^\n]*\n[^\n]* b3\n$"));
}

TEST(Run, CountsEachCallOnceHoweverProcessesForkAndEnd) {
  const auto [status, output] = shell("exec $RUN $GEMMS --gtest_filter=*IsKilled");
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
  EXPECT_TRUE(matches(output, "0 of 3 GEMM calls"));
}

TEST(Run, PassesOnArgumentsInputAndTheExitStatus) {
  const auto [status, output] = shell(
      R"(echo in | $RUN sh -c 'cat; printf "<%s>" "$@"; exit 42' sh --help --rows -- '' 'a b' '[c,d]')");
  EXPECT_EQ(WEXITSTATUS(status), 42);
  EXPECT_TRUE(output.starts_with("in\n<--help><--rows><--><><a b><[c,d]>gemmlt-run: no GEMM call reached"))
      << output;
}

TEST(Run, KeepsWhatIsPreloadedAndWhatSignalsAreIgnored) {
  EXPECT_TRUE(matches(shell("LD_PRELOAD=libm.so.6 $RUN -- printenv -- LD_PRELOAD").output,
                      "^libm.so.6:/[^:]*cublas.so:/[^:]*hipblas.so\n"));
  const char* show = "grep -E '^Sig(Blk|Ign)' /proc/self/status";
  const std::string alone = shell(fmt::format("env --ignore-signal=HUP,CHLD {}", show)).output;
  ASSERT_TRUE(matches(alone, "^SigBlk.*SigIgn"));
  EXPECT_EQ(shell(fmt::format("env --ignore-signal=HUP,CHLD $RUN {} 2>/dev/null", show)).output, alone);
}

// The signal comes from a grandchild, as one from the program itself is not sent back to it.
TEST(Run, PassesOnASignalAndDiesOfTheProgramsOwn) {
  const auto signalled = [](const char* trap) {
    return shell(fmt::format(
        "exec $RUN sh -c '{} (kill -TERM $PPID); for i in $(seq 600); do sleep 0.1; done'", trap));
  };
  EXPECT_EQ(WEXITSTATUS(signalled(R"(trap "exit 9" TERM;)").status), 9);
  const auto [status, output] = signalled("");
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
  EXPECT_TRUE(matches(output, "^gemmlt-run: no GEMM call"));
}

// timeout leaves the terminal's group, unless it leads that, as it would without gemmlt-run.
TEST(Run, CtrlCReachesAProgramInAnyProcessGroup) {
  for (const char* starter : {"env", "timeout 60"}) {
    const std::string script =
        fmt::format("exec '{}' {} env --default-signal=INT sh -c 'echo; exec sleep 20'", GEMMLT_RUN, starter);
    int terminal = -1;
    const pid_t child = forkpty(&terminal, nullptr, nullptr, nullptr);
    ASSERT_GE(child, 0);
    if (child == 0) _exit(execl("/bin/sh", "sh", "-c", script.c_str(), nullptr));
    char ready = 0;
    EXPECT_EQ(read(terminal, &ready, 1), 1);
    EXPECT_EQ(write(terminal, "\3", 1), 1);
    int status = 0;
    waitpid(child, &status, 0);
    close(terminal);
    // timeout exits as a shell does if the signal comes before its fork has returned.
    EXPECT_EQ(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), 128 + SIGINT) << starter;
  }
}

TEST(Run, SaysWhyItCannotStartAProgram) {
  for (const auto& [arguments, code, cause] :
       {std::tuple{"no-such-program", 127, "cannot run no-such-program: No such file"},
        {"/dev/null", 126, "cannot run /dev/null: Permission denied"},
        {"", 125, "name a program"},
        {"--rows many true", 125, "many"},
        {"--colour true", 125, "--colour"}}) {
    const auto [status, output] = shell(fmt::format("exec $RUN {}", arguments));
    EXPECT_EQ(WEXITSTATUS(status), code) << arguments;
    EXPECT_TRUE(matches(output, cause));
  }
}

TEST(Run, AProcessWritesToNoFileButALedger) {
  const auto [status, output] = shell(
      "file=$(mktemp); truncate -s 9M $file; $RUN env GEMMLT_RUN_LEDGER=$file $GEMMS "
      "--gtest_filter=*Multiplies "
      "&& cmp -n 9M $file /dev/zero; status=$?; rm $file; exit $status");
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(matches(output, "finds no ledger"));
}

}  // namespace
}  // namespace gemmlt::tests
