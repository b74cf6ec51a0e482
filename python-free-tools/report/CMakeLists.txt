file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(gemmlt_reporter STATIC ${sources})
target_link_libraries(gemmlt_reporter PUBLIC gemmlt_workloads PRIVATE gemmlt_backends)

add_executable(gemmlt-report main.cpp)
target_link_libraries(gemmlt-report PRIVATE gemmlt_reporter CLI11::CLI11)
# Its time is spent in the programs that it runs.
target_compile_options(gemmlt_reporter PRIVATE -Og)
target_compile_options(gemmlt-report PRIVATE -O0)

# A fitted model goes into a copy of its device's logic file.
set(logic_folder ${PROJECT_BINARY_DIR}/share/gemmlt/logic)
list(TRANSFORM gemmlt_logic_files REPLACE "^.*/" ${logic_folder}/ OUTPUT_VARIABLE data)
add_custom_command(
  OUTPUT ${data}
  COMMAND ${CMAKE_COMMAND} -E copy ${gemmlt_logic_files} ${logic_folder}
  DEPENDS ${gemmlt_logic_files}
  VERBATIM)
install(FILES ${gemmlt_logic_files} DESTINATION share/gemmlt/logic COMPONENT report)

# The probes of each AMD target are one code object, which is no part of its catalog.
set(amd_targets ${gemmlt_targets})
list(FILTER amd_targets INCLUDE REGEX ^gfx)
file(READ ${PROJECT_SOURCE_DIR}/kernels/targets.hpp target_rows)
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/common/*.hpp ${PROJECT_SOURCE_DIR}/kernels/amd/arch/*.hpp
     ${PROJECT_SOURCE_DIR}/kernels/amd/probes/*.hpp)
set(source ${PROJECT_SOURCE_DIR}/kernels/amd/probes/probes.hip)
foreach(target IN LISTS amd_targets)
  if(NOT target_rows MATCHES "{\"${target}\", k([A-Za-z0-9]+)(, kMembers)?")
    message(FATAL_ERROR "kernels/targets.hpp has no row for ${target}")
  endif()
  string(TOUPPER ${CMAKE_MATCH_1} architecture)
  set(code_flags --offload-arch=${target} -mcode-object-version=5)
  if(CMAKE_MATCH_2)
    set(code_flags --offload-arch=${target}-generic -mcode-object-version=6)
  endif()
  set(object ${PROJECT_BINARY_DIR}/lib/gemmlt-report/${target}.hsaco)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${GEMMLT_CLANG} -xhip --offload-device-only --no-gpu-bundle-output ${code_flags} -nogpulib
            -nogpuinc -fuse-cuid=none -std=c++20 -O3 -fno-strict-aliasing -Wall -Wextra
            $<$<BOOL:${GEMMLT_WERROR}>:-Werror> -DGEMMLT_${architecture} -I${PROJECT_SOURCE_DIR} ${source} -o ${object}
    DEPENDS ${source} ${headers}
    COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND data ${object})
  install(FILES ${object} DESTINATION lib/gemmlt-report COMPONENT report)
endforeach()
file(MAKE_DIRECTORY ${logic_folder} ${PROJECT_BINARY_DIR}/lib/gemmlt-report)
add_custom_target(report-data DEPENDS ${data})
add_dependencies(gemmlt-report report-data gemmlt-test gemmlt-bench gemmlt-tune)

if(TARGET gemmlt-sim)
  find_package(GTest REQUIRED)
  add_executable(gemmlt-report-test tests/probe_test.cpp tests/report_test.cpp)
  target_link_libraries(gemmlt-report-test PRIVATE gemmlt_reporter gemmlt_catalog_builder GTest::gtest_main)
  target_compile_definitions(gemmlt-report-test PRIVATE GEMMLT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                        GEMMLT_BINARY_DIR="${PROJECT_BINARY_DIR}")
  target_compile_options(gemmlt-report-test PRIVATE -O0)
  add_dependencies(gemmlt-report-test gemmlt-report gemmlt-sim gemmlt_stand_in_peer)
  add_test(NAME report COMMAND gemmlt-report-test --gtest_filter=Report.*)
  set(probed ${simulated_targets})
  list(REMOVE_DUPLICATES probed)
  foreach(target IN LISTS probed)
    list(FIND simulated_targets ${target} position)
    list(GET simulated_gpus ${position} gpu)
    add_test(NAME ${gpu}-probes
             COMMAND gemmlt-sim --gpu ${gpu} -- $<TARGET_FILE:gemmlt-report-test> --gtest_filter=Probes.*)
  endforeach()
endif()
