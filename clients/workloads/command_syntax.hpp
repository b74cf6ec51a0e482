// Bench commands, as they are logged and posted. Each failure is INVALID_VALUE, and names the cause.
#pragma once

#include <optional>

#include "clients/workloads/options.hpp"

namespace gemmlt::clients {

// Removes a line up to the end of its next bench command, and gives that command from the program's name on.
std::optional<std::string> takeCommand(std::string_view& line);
// The same for a line that starts with a flag, as it does where a command was wrapped.
std::optional<std::string> takeWrappedFlags(std::string_view& line);
// Each line break stands where such a line was joined.
Fields parseCommand(std::string_view command);

}  // namespace gemmlt::clients
