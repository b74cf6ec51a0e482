// What the bench and the tuner say on standard error, and how they exit.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <span>
#include <string_view>

#include "clients/workloads/request.hpp"

namespace gemmlt::clients {

enum class ExitCode : uint8_t { success = 0, failed = 1, badInput = 2, notSupported = 3 };

void noteOnce(std::string_view sentence);

// Finds out before any measurement whether replaceFile could write there. An empty path passes.
void requireWritable(const std::filesystem::path& path, std::string_view option);

// The same for a tuning file, which must not be a file of another kind. Notes the rows that it cannot read.
void requireTuningFile(const std::filesystem::path& path, std::string_view option);

// Runs `body`, and turns an exception into a message and an exit code.
int guardedMain(const std::function<ExitCode()>& body);

// Prints a line of results, keeping clear of the progress bar.
void printLine(std::string_view line);

// Calls `run` for each request, with a progress bar on a terminal. One that fails or is not supported is
// reported, and the rest go on. Requests that are not supported fail the whole only if none is supported.
ExitCode forEachRequest(std::span<const Request> requests, const std::function<void(const Request&)>& run);

class Stopwatch {
 public:
  double microseconds() const {
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace gemmlt::clients
