// Every environment variable that gemmlt reads; see docs/environment.md.
#pragma once

#include <gemmlt/gemmlt.h>

#include <optional>
#include <string>
#include <vector>

#include "library/support/selection_settings.hpp"

namespace gemmlt {

struct Settings {
  std::optional<gemmltBackend_t> backend;
  std::string cudaTarget;   // What an NVIDIA GPU is treated as. Empty: its own target.
  std::string catalogRoot;  // Empty: beside the library.
  bool preloadKernels = false;
  bool noDependentLaunch = false;
  bool takeAll = false;  // The drop-ins hand nothing over for speed.

  uint32_t logMask = 0;
  std::string logFile;  // Empty: standard error.
  bool printBenchCommand = false;
  uint32_t tensileDb = 0;

  std::string tuningOverrideFile;
  std::string tuningFile;                         // For the bench and the tuner.
  size_t tuningMaxWorkspace = size_t{128} << 20;  // Likewise.

  SelectionSettings selection;
  std::optional<int32_t> solutionIndex;
  Uniformity uniformity = Uniformity::off;
  bool emulateF32 = false;  // Wherever plain f32 is asked for, but not pedantically.

  // One for each value that cannot be used. The library prints them, so a tool that loads it need not.
  std::vector<std::string> warnings;

  static Settings fromEnvironment();
};

// Read on the first call.
const Settings& settings();

}  // namespace gemmlt
