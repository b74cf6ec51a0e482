# Programs as users write them, built against ROCm's own headers and runtime, and run in gemmlt-sim.
find_path(GEMMLT_HIP_HEADERS hip/hip_runtime.h HINTS /opt/rocm/include)
find_library(GEMMLT_HIP_LIBRARY amdhip64 HINTS /opt/rocm/lib)
if(NOT GEMMLT_HIP_HEADERS OR NOT GEMMLT_HIP_LIBRARY)
  return()
endif()

# The rename is taken from the manual, so it is the one that users run.
function(port from to)
  add_custom_command(
    OUTPUT ${to}
    COMMAND ${CMAKE_COMMAND} -DMANUAL=${PROJECT_SOURCE_DIR}/docs/migrating.md
            -DFROM=${CMAKE_CURRENT_SOURCE_DIR}/${from} -DTO=${to} -P ${CMAKE_CURRENT_SOURCE_DIR}/port.cmake
    DEPENDS ${PROJECT_SOURCE_DIR}/docs/migrating.md ${from} port.cmake
    VERBATIM)
endfunction()
port(buffer.hip buffer.hpp)
port(extension.hip extension.hpp)
port(hipblaslt_test.hip ported_test.cpp)
port(extension_test.hip ported_extension_test.cpp)
port(grouped_extension_test.hip ported_grouped_extension_test.cpp)

add_executable(gemmlt-hip-test buffer.hpp extension.hpp ported_test.cpp ported_extension_test.cpp
                               ported_grouped_extension_test.cpp host_program_test.cpp)
target_include_directories(gemmlt-hip-test SYSTEM PRIVATE ${GEMMLT_HIP_HEADERS})
target_compile_definitions(gemmlt-hip-test PRIVATE __HIP_PLATFORM_AMD__ GEMMLT_HIP_LIBRARY="${GEMMLT_HIP_LIBRARY}")
target_compile_options(gemmlt-hip-test PRIVATE -O0)
target_link_libraries(gemmlt-hip-test PRIVATE gemmlt gemmlt_options ${GEMMLT_HIP_LIBRARY} GTest::gtest_main)
# An RPATH goes before LD_LIBRARY_PATH, so it is the hardest way for the simulator to be given ROCm.
cmake_path(GET GEMMLT_HIP_LIBRARY PARENT_PATH folder)
target_link_options(gemmlt-hip-test PRIVATE LINKER:--disable-new-dtags LINKER:-rpath=${folder})
add_test(NAME hip-programs COMMAND gemmlt-sim --gpu mi300x -- $<TARGET_FILE:gemmlt-hip-test>)
# The simulator still gives the programs their streams and memory.
add_test(NAME hip-programs-on-host COMMAND gemmlt-sim --gpu mi300x -- $<TARGET_FILE:gemmlt-hip-test> --gtest_filter=Ported*)
set_tests_properties(hip-programs-on-host PROPERTIES ENVIRONMENT GEMMLT_BACKEND=host)
