# The stages that need no device. The tools and tests link them too.
file(GLOB core_sources CONFIGURE_DEPENDS support/*.cpp problem/*.cpp catalog/*.cpp select/*.cpp
     api/validate*.cpp api/overlap.cpp api/*_regions.cpp api/enum_names.cpp log/record.cpp)
include(${PROJECT_SOURCE_DIR}/cmake/Interface.cmake)
add_library(gemmlt_core STATIC ${core_sources} ${CMAKE_CURRENT_BINARY_DIR}/interface.cpp)
target_link_libraries(gemmlt_core PUBLIC gemmlt_options PRIVATE gemmlt_sanitized)
target_include_directories(gemmlt_core SYSTEM PRIVATE ${GEMMLT_UTFCPP_INCLUDE_DIR})
# A heuristic call is mostly these square roots.
set_source_files_properties(select/cost_model.cpp select/select.cpp PROPERTIES COMPILE_OPTIONS -fno-math-errno)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS api/*.cpp backend/*.cpp log/*.cpp
     ${PROJECT_SOURCE_DIR}/kernels/launch.cpp)
list(REMOVE_ITEM library_sources ${core_sources})
add_library(gemmlt SHARED ${library_sources})
add_library(gemmlt::gemmlt ALIAS gemmlt)
target_include_directories(gemmlt PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(gemmlt PRIVATE gemmlt_core gemmlt_sanitized)
target_link_options(gemmlt PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,defs)
set_target_properties(gemmlt PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

execute_process(COMMAND git --git-dir=${PROJECT_SOURCE_DIR}/.git rev-parse --short=12 HEAD
                OUTPUT_VARIABLE revision OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
file(CONFIGURE OUTPUT revision.cpp CONTENT "namespace gemmlt { extern const char* const kGitRevision = \"@revision@\"; }\n")
target_sources(gemmlt PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/revision.cpp)
