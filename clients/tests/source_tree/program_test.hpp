#pragma once

#include "clients/tests/support.hpp"

namespace gemmlt::test {

// Runs the built programs from a shell, as a user does, in a folder of the test's own.
class ProgramTest : public testing::Test {
 protected:
  static constexpr std::string_view kFaultyMatmul =
      "LD_PRELOAD='" GEMMLT_BINARY_DIR "/stand-ins/libgemmlt_faulty_matmul.so'";

  // Gives the exit code. `output` has both streams.
  int run(std::string_view command) {
    const std::string line = fmt::format("cd '{}' && export PATH='{}/bin':\"$PATH\" {} && ({}) > output 2>&1",
                                         folder.path().string(), GEMMLT_BINARY_DIR, environment, command);
    const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
    output = folder.read("output");
    return WEXITSTATUS(status);
  }

  static size_t countIn(std::string_view text, std::string_view part) {
    size_t count = 0;
    for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
    return count;
  }

  const TemporaryFolder folder;
  std::string environment = "GEMMLT_BACKEND=host";
  std::string output;
};

// For what needs a choice of solutions.
class SimulatedProgramTest : public ProgramTest {
 protected:
  void SetUp() override {
    for (const char* part : {"/bin/gemmlt-sim", "/lib/gemmlt/gfx942"}) {
      if (!std::filesystem::exists(GEMMLT_BINARY_DIR + std::string(part)))
        GTEST_SKIP() << part << " was not built";
    }
    environment = "GEMMLT_BACKEND=hip LD_LIBRARY_PATH='" GEMMLT_BINARY_DIR "/stand-ins'";
  }

  int simulate(std::string_view command, std::string_view variables = "") {
    return run(fmt::format("{} gemmlt-sim --gpu mi300x -- {}", variables, command));
  }
};

}  // namespace gemmlt::test
