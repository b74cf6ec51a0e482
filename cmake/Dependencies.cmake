find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
# Its CMake package has another name in each release.
find_path(GEMMLT_MSGPACK_INCLUDE_DIR msgpack.hpp REQUIRED)
find_path(GEMMLT_UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(CLI11 REQUIRED)

option(GEMMLT_WERROR "Treat compiler warnings as errors" OFF)

# fmt, spdlog and xxHash are compiled in and hidden, so that they cannot clash with an application's copies.
add_library(gemmlt_options INTERFACE)
target_include_directories(gemmlt_options INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/library/include)
target_include_directories(gemmlt_options SYSTEM INTERFACE ${GEMMLT_MSGPACK_INCLUDE_DIR})
target_compile_definitions(gemmlt_options INTERFACE SPDLOG_FMT_EXTERNAL XXH_INLINE_ALL MSGPACK_NO_BOOST)
target_compile_options(gemmlt_options INTERFACE -Wall -Wextra $<$<BOOL:${GEMMLT_WERROR}>:-Werror>)
target_link_libraries(gemmlt_options INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
if(fmt_VERSION MATCHES "^(9|10)\\.")  # The releases whose templates fmt.cpp lists.
  add_library(gemmlt_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt.cpp)
  target_include_directories(gemmlt_fmt SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(gemmlt_options INTERFACE gemmlt_fmt)
else()
  target_link_libraries(gemmlt_options INTERFACE fmt::fmt-header-only)
endif()

# Static, so that the installed programs run on a machine that has none of the build's packages.
find_library(GEMMLT_YAML_ARCHIVE libyaml-cpp.a REQUIRED)
find_library(GEMMLT_ZSTD_ARCHIVE libzstd.a REQUIRED)
if(GEMMLT_PROGRAMS)
  find_package(Eigen3 REQUIRED NO_MODULE)
  find_path(GEMMLT_FCCP_INCLUDE_DIR libfccp/csv.h REQUIRED)
  find_library(GEMMLT_POPT_ARCHIVE libpopt.a REQUIRED)
endif()
add_library(gemmlt_yaml STATIC ${PROJECT_SOURCE_DIR}/library/support/yaml/tree.cpp)
target_include_directories(gemmlt_yaml SYSTEM PRIVATE ${YAML_CPP_INCLUDE_DIR})
target_link_libraries(gemmlt_yaml PRIVATE gemmlt_core ${GEMMLT_YAML_ARCHIVE})

set(GEMMLT_TORCH "" CACHE PATH "A folder with include/ and lib/ of PyTorch 2.10 or later, to build its operators")
if(GEMMLT_TORCH AND NOT (EXISTS ${GEMMLT_TORCH}/include/torch/csrc/stable/c/shim.h AND
                         EXISTS ${GEMMLT_TORCH}/lib/libtorch_cpu.so))
  message(FATAL_ERROR "GEMMLT_TORCH is ${GEMMLT_TORCH}, but that lacks include/torch/csrc/stable/c/shim.h or "
                      "lib/libtorch_cpu.so of PyTorch 2.10 or later")
endif()
