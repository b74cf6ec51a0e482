#include "python-free-tools/run/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>

#include "library/support/file.hpp"

namespace gemmlt::run {
namespace {

// Those of job control are left to stop us along with the program.
sigset_t awaitedSignals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&signals, signal);
  return signals;
}

// A terminal signals our whole group, and many programs take a second Ctrl-C for an order to stop at once. A
// program that has made a group of its own would, without us, have led the terminal's.
void passOn(const siginfo_t& signal, pid_t child) {
  const int number = signal.si_signo;
  if (signal.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT || number == SIGWINCH)) {
    if (const pid_t group = getpgid(child); group != getpgrp()) kill(group == child ? -child : child, number);
  } else if (number != SIGCHLD && (signal.si_code == SI_KERNEL || signal.si_pid != child)) {
    kill(child, number);
  }
}

pid_t start(std::vector<std::string>& command) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  const sigset_t awaited = awaitedSignals();
  sigset_t inheritedMask;
  sigprocmask(SIG_BLOCK, &awaited, &inheritedMask);
  // While it is ignored, a child leaves no status.
  const auto inheritedAction = std::signal(SIGCHLD, SIG_DFL);

  // It closes at the exec, or carries the cause of its failure.
  std::array<int, 2> pipe{};
  const pid_t child = pipe2(pipe.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0)
    throw std::runtime_error("cannot start a process: " + std::generic_category().message(errno));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // The one signal that we cannot pass on.
    std::signal(SIGCHLD, inheritedAction);
    sigprocmask(SIG_SETMASK, &inheritedMask, nullptr);
    execvp(words.front(), words.data());
    const int cause = errno;
    _exit(static_cast<int>(write(pipe[1], &cause, sizeof(cause)) < 0 ? Failure::ours : Failure::notRunnable));
  }
  close(pipe[1]);
  const OpenFile causes(pipe[0]);
  if (int cause = 0; read(causes.descriptor(), &cause, sizeof(cause)) > 0)
    throw std::system_error(cause, std::generic_category(), "cannot run " + command.front());
  return child;
}

}  // namespace

int runChild(std::vector<std::string> command) {
  const pid_t child = start(command);
  const sigset_t awaited = awaitedSignals();
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t signal{};
    if (sigwaitinfo(&awaited, &signal) > 0) passOn(signal, child);
  }
  return status;
}

void endAs(int status) {
  if (WIFEXITED(status)) std::exit(WEXITSTATUS(status));
  const int signal = WTERMSIG(status);
  prctl(PR_SET_DUMPABLE, 0);  // Our core would replace the program's.
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  // The first process of a container survives its own signals.
  std::exit(128 + signal);
}

}  // namespace gemmlt::run
