// Runs a program so that whoever started us sees it as if we were not there.
#pragma once

#include <string>
#include <vector>

namespace gemmlt::run {

// As env and timeout have them.
enum class Failure : int { ours = 125, notRunnable = 126, notFound = 127 };

// Passes signals on until the program ends, and gives its status, as waitpid has it. A program that cannot be
// started is a std::system_error.
int runChild(std::vector<std::string> command);

// Exits with that status, or dies of that signal.
[[noreturn]] void endAs(int status);

}  // namespace gemmlt::run
