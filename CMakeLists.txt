cmake_minimum_required(VERSION 3.25)

# The header is the one place that has the version.
file(STRINGS library/include/gemmlt/gemmlt.h version REGEX "^#define GEMMLT_VERSION_")
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . version)
project(gemmlt VERSION ${version} LANGUAGES C CXX)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS library/include/gemmlt/gemmlt.h)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# The build tree has the installed tree's shape, so the library finds its catalogs the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
enable_testing()

add_subdirectory(library)
add_subdirectory(python-free-tools/catalog)
add_subdirectory(library/compat)
add_subdirectory(clients/common)
add_subdirectory(clients/bench)
add_subdirectory(python-free-tools/tune)
add_subdirectory(python-free-tools/sim)
add_subdirectory(clients/samples)
add_subdirectory(clients/tests)

include(cmake/Catalogs.cmake)
include(cmake/Install.cmake)
