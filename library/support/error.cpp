#include "library/support/error.hpp"

namespace gemmlt {

void throwError(gemmltStatus_t status, fmt::string_view pattern, fmt::format_args arguments) {
  throw Error(status, fmt::vformat(pattern, arguments));
}

}  // namespace gemmlt
