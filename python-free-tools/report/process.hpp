// Runs the programs that lie beside this one.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

namespace gemmlt::report {

using Command = std::vector<std::string>;

struct Exit {
  int status;          // As a shell gives it.
  std::string cause;   // Of a failure, in words.
  std::string output;  // Of both streams.
};

// Ends the program after `limit`. While it runs, its output goes to `log`, if there is one.
Exit run(const Command& command, std::chrono::seconds limit, const std::filesystem::path& log = {});

// Unsets the variables that would make the programs write to the user's logs and tuning files, run fewer
// tests, or choose other solutions than the cost model's. Gives their names.
std::vector<std::string> dropSettings();

}  // namespace gemmlt::report
