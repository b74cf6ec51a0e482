# Writes interface.cpp, which defines interfaceFiles() of library/catalog/interface.hpp.
file(GLOB interface_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/kernels/common/*.hpp ${PROJECT_SOURCE_DIR}/kernels/*/*/arguments.hpp
     ${PROJECT_SOURCE_DIR}/kernels/*/*/shape.hpp ${PROJECT_SOURCE_DIR}/kernels/*/*/hardware.hpp
     ${PROJECT_SOURCE_DIR}/library/catalog/*.hpp ${PROJECT_SOURCE_DIR}/library/catalog/*.def
     ${PROJECT_SOURCE_DIR}/library/catalog/index.cpp)
set(rows)
foreach(path IN LISTS interface_files)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${path})
  file(READ ${PROJECT_SOURCE_DIR}/${path} text)
  string(APPEND rows "{\"${path}\", hashOfSource(R\"gemmlt(${text})gemmlt\")},\n")
endforeach()
file(CONFIGURE OUTPUT interface.cpp @ONLY CONTENT [[
#include "library/catalog/interface.hpp"
std::span<const gemmlt::InterfaceFile> gemmlt::interfaceFiles() {
  static constexpr InterfaceFile kFiles[]{@rows@};
  return kFiles;
}
]])
