# Programs as users write them, built against ROCm's own headers and runtime, and run in gemmlt-sim.
find_path(GEMMLT_HIP_HEADERS hip/hip_runtime.h HINTS /opt/rocm/include)
find_library(GEMMLT_HIP_LIBRARY amdhip64 HINTS /opt/rocm/lib)
if(NOT GEMMLT_HIP_HEADERS OR NOT GEMMLT_HIP_LIBRARY)
  return()
endif()

# The rename is taken from the manual, so it is the one that users run.
add_custom_command(
  OUTPUT ported_test.cpp
  COMMAND ${CMAKE_COMMAND} -DMANUAL=${PROJECT_SOURCE_DIR}/docs/migrating.md
          -DFROM=${CMAKE_CURRENT_SOURCE_DIR}/hipblaslt_test.hip -DTO=ported_test.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/port.cmake
  DEPENDS ${PROJECT_SOURCE_DIR}/docs/migrating.md hipblaslt_test.hip port.cmake
  VERBATIM)

add_executable(gemmlt-hip-test ported_test.cpp host_program_test.cpp)
target_include_directories(gemmlt-hip-test SYSTEM PRIVATE ${GEMMLT_HIP_HEADERS})
target_compile_definitions(gemmlt-hip-test PRIVATE __HIP_PLATFORM_AMD__ GEMMLT_HIP_LIBRARY="${GEMMLT_HIP_LIBRARY}")
target_compile_options(gemmlt-hip-test PRIVATE -O0)
target_link_libraries(gemmlt-hip-test PRIVATE gemmlt gemmlt_options ${GEMMLT_HIP_LIBRARY} GTest::gtest_main)
# An RPATH goes before LD_LIBRARY_PATH, so it is the hardest way for the simulator to be given ROCm.
cmake_path(GET GEMMLT_HIP_LIBRARY PARENT_PATH folder)
target_link_options(gemmlt-hip-test PRIVATE LINKER:--disable-new-dtags LINKER:-rpath=${folder})
add_test(NAME hip-programs COMMAND gemmlt-sim --gpu mi300x -- $<TARGET_FILE:gemmlt-hip-test>)
