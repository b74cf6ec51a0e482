# A user's project. With REPOSITORY it builds gemmlt as a subproject, and otherwise it finds an installed one.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C)

if(REPOSITORY)
  set(settings CMAKE_BUILD_TYPE CMAKE_PROJECT_VERSION CMAKE_EXPORT_COMPILE_COMMANDS CMAKE_CXX_STANDARD
      CMAKE_C_FLAGS CMAKE_INSTALL_PREFIX CMAKE_INSTALL_RPATH CMAKE_RUNTIME_OUTPUT_DIRECTORY BUILD_TESTING)
  foreach(setting IN LISTS settings)
    set(${setting}_before "${${setting}}")
  endforeach()

  include(FetchContent)
  FetchContent_Declare(gemmlt GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(gemmlt)

  foreach(setting IN LISTS settings)
    if(NOT "${${setting}}" STREQUAL "${${setting}_before}")
      message(FATAL_ERROR "gemmlt changed ${setting} to '${${setting}}'")
    endif()
  endforeach()
else()
  find_package(gemmlt ${WANTED} REQUIRED)
  message(STATUS "Found gemmlt ${gemmlt_VERSION}")
endif()

add_executable(first_matmul ${SAMPLES}/first_matmul.c)
target_link_libraries(first_matmul PRIVATE gemmlt::gemmlt)
