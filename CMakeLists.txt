cmake_minimum_required(VERSION 3.25)
project(gemmlt DESCRIPTION "Matrix multiplication for AMD and NVIDIA GPUs, with a BLAS-LT API" LANGUAGES C CXX)

# The header is the one place that has the version. project(VERSION) would hand it to a parent that has none.
file(STRINGS library/include/gemmlt/gemmlt.h version REGEX "^#define GEMMLT_VERSION_")
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . PROJECT_VERSION)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS library/include/gemmlt/gemmlt.h)

option(GEMMLT_PROGRAMS "Build the programs, drop-ins, samples and tests as well as the library" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()

# The build tree has the installed tree's shape, so the library finds its catalogs the same way in both.
# $<1:> stops a generator with several configurations from adding a folder for each.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/bin>)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/lib>)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")

include(cmake/Dependencies.cmake)
include(cmake/Sanitizers.cmake)
include(cmake/Targets.cmake)

add_subdirectory(library)
add_subdirectory(python-free-tools/catalog)
include(cmake/Catalogs.cmake)

if(GEMMLT_PROGRAMS)
  enable_testing()
  add_subdirectory(library/compat)
  add_subdirectory(clients/common)
  add_subdirectory(clients/workloads)
  add_subdirectory(clients/bench)
  add_subdirectory(python-free-tools/tune)
  add_subdirectory(python-free-tools/sim)
  add_subdirectory(python-free-tools/report)
  add_subdirectory(python-free-tools/run)
  add_subdirectory(clients/samples)
  add_subdirectory(clients/tests)
  add_subdirectory(clients/fuzz)
else()
  # A parent may build just its own program, which cannot run without them.
  add_dependencies(gemmlt catalogs)
endif()

include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Packaging.cmake)
endif()
if(PROJECT_IS_TOP_LEVEL AND GEMMLT_PROGRAMS)
  add_subdirectory(cmake/tests)
endif()
