find_package(GTest REQUIRED)

# Installed, so it may need nothing but the library and its catalogs.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gemmlt-test ${sources})
target_link_libraries(gemmlt-test PRIVATE gemmlt_clients gemmlt_backends GTest::gtest)
add_dependencies(gemmlt-test gemmlt-bench catalog-host)
add_test(NAME gemmlt-test COMMAND gemmlt-test)
add_subdirectory(drop_ins)
if(gemmlt_targets MATCHES sm_)
  add_subdirectory(stub_driver)
endif()
if(TARGET gemmlt-sim)
  include(Simulated.cmake)
  if(gfx942 IN_LIST gemmlt_targets)
    add_subdirectory(hip_programs)
  endif()
endif()

# Tests of the tools, which may read the source tree.
file(GLOB sources CONFIGURE_DEPENDS source_tree/*.cpp)
add_executable(gemmlt-source-test ${sources})
target_link_libraries(gemmlt-source-test PRIVATE gemmlt gemmlt_catalog_builder gemmlt_yaml GTest::gtest_main)
target_compile_definitions(gemmlt-source-test PRIVATE GEMMLT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                      GEMMLT_BINARY_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(gemmlt-source-test gemmlt-catalog catalog-host)
add_test(NAME gemmlt-source-test COMMAND gemmlt-source-test)

# Assertions are slow to optimise, and the tests' time is spent in what they call.
target_compile_options(gemmlt-test PRIVATE -Og)
target_compile_options(gemmlt-source-test PRIVATE -O0)
# TSan must see how its static handle passes from thread to thread.
set_property(SOURCE testbed.cpp PROPERTY COMPILE_OPTIONS $<TARGET_PROPERTY:gemmlt_sanitized,INTERFACE_COMPILE_OPTIONS>)

# The tests of the bench and the tuner run them over a peer and over a matmul that goes wrong.
add_library(gemmlt_stand_in_peer MODULE stand_ins/hipblaslt.cpp)
add_library(gemmlt_faulty_matmul MODULE stand_ins/faulty_matmul.cpp)
foreach(stand_in IN ITEMS gemmlt_stand_in_peer gemmlt_faulty_matmul)
  target_link_libraries(${stand_in} PRIVATE gemmlt gemmlt_options)
  set_target_properties(${stand_in} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-ins)
endforeach()
set_target_properties(gemmlt_stand_in_peer PROPERTIES OUTPUT_NAME hipblaslt SUFFIX .so.1)
target_link_libraries(gemmlt-source-test PRIVATE gemmlt_benchmark gemmlt_tuner)
add_dependencies(gemmlt-source-test gemmlt-test gemmlt-bench gemmlt-tune serve_tokens gemmlt_stand_in_peer gemmlt_faulty_matmul)
