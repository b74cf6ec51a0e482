// The values of the C API's enums, named as in messages and logs. A value that does not exist has no name.
#pragma once

#include <string_view>

#include "library/api/descriptors.hpp"
#include "library/support/error.hpp"

namespace gemmlt {

std::string_view nameOf(gemmltStatus_t value);
std::string_view nameOf(gemmltBackend_t value);
std::string_view nameOf(gemmltOperation_t value);
std::string_view nameOf(gemmltComputeType_t value);
std::string_view nameOf(gemmltDataType_t value);
std::string_view nameOf(gemmltEpilogue_t value);
std::string_view nameOf(gemmltPointerMode_t value);
std::string_view nameOf(gemmltMatmulMatrixScale_t value);
std::string_view nameOf(gemmltInt4Encoding_t value);
std::string_view nameOf(gemmltUniformity_t value);
std::string_view nameOf(gemmltGateLayout_t value);
std::string_view nameOf(gemmltOrder_t value);
std::string_view nameOf(gemmltBatchMode_t value);
std::string_view nameOf(gemmltGemmType_t value);
std::string_view nameOf(gemmltArrayLocation_t value);

// As the trace log prints them.
std::string describe(const MatrixLayout& layout);
std::string describe(const MatmulDesc& desc);

template <class Enum>
[[noreturn]] void failUnknown(Enum value, const char* name) {
  fail(kInvalid, "{} is {}, which is not a value of its enum", name, static_cast<int>(value));
}

template <class Enum>
Enum known(Enum value, const char* name) {
  if (nameOf(value).empty()) failUnknown(value, name);
  return value;
}

}  // namespace gemmlt
