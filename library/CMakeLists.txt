# The stages that need no device. The tools and tests link them too.
file(GLOB core_sources CONFIGURE_DEPENDS support/*.cpp problem/*.cpp catalog/*.cpp select/*.cpp tuning/*.cpp
     api/validate*.cpp api/overlap.cpp api/*_regions.cpp api/enum_names.cpp log/record.cpp)
include(${PROJECT_SOURCE_DIR}/cmake/Interface.cmake)
add_library(gemmlt_core STATIC ${core_sources} ${CMAKE_CURRENT_BINARY_DIR}/interface.cpp)
target_link_libraries(gemmlt_core PUBLIC gemmlt_options PRIVATE gemmlt_sanitized ${GEMMLT_ZSTD_ARCHIVE})
target_include_directories(gemmlt_core SYSTEM PRIVATE ${GEMMLT_UTFCPP_INCLUDE_DIR})
# A heuristic call is mostly these square roots.
set_source_files_properties(select/cost_model.cpp select/select.cpp PROPERTIES COMPILE_OPTIONS -fno-math-errno)

# The bench and the tuner link these too, to see a device and a tuning file as the library does.
file(GLOB_RECURSE backend_sources CONFIGURE_DEPENDS backend/*.cpp ${PROJECT_SOURCE_DIR}/kernels/launch.cpp
     api/planner.cpp api/tuning_table.cpp)
add_library(gemmlt_backends STATIC ${backend_sources} log/log.cpp)
target_link_libraries(gemmlt_backends PUBLIC gemmlt_core PRIVATE gemmlt_sanitized)

file(GLOB library_sources CONFIGURE_DEPENDS api/*.cpp)
list(REMOVE_ITEM library_sources ${core_sources} ${backend_sources})
add_library(gemmlt SHARED ${library_sources} log/launch_log.cpp log/profile.cpp)
add_library(gemmlt::gemmlt ALIAS gemmlt)
target_include_directories(gemmlt PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(gemmlt PRIVATE gemmlt_backends gemmlt_sanitized)
target_link_options(gemmlt PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,defs
                                   LINKER:--gc-sections)
# The programs use parts of these that the library does not.
foreach(target IN ITEMS gemmlt_core gemmlt_backends)
  target_compile_options(${target} PRIVATE -ffunction-sections)
endforeach()
set_target_properties(gemmlt PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

execute_process(COMMAND git --git-dir=${PROJECT_SOURCE_DIR}/.git rev-parse --short=12 HEAD
                OUTPUT_VARIABLE revision OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
file(CONFIGURE OUTPUT revision.cpp CONTENT "namespace gemmlt { extern const char* const kGitRevision = \"@revision@\"; }\n")
target_sources(gemmlt PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/revision.cpp)

if(GEMMLT_TORCH)
  # The root turns this on only after it has added this folder.
  enable_testing()
  add_subdirectory(torch)
elseif(GEMMLT_PROGRAMS)
  # The sanitizers' presets build it by name.
  add_custom_target(gemmlt-torch-test)
endif()
