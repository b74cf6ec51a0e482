find_package(GTest REQUIRED)

# Installed, so it may need nothing but the library and its catalogs.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gemmlt-test ${sources})
target_link_libraries(gemmlt-test PRIVATE gemmlt_clients GTest::gtest_main)
add_dependencies(gemmlt-test catalog-host)
add_test(NAME gemmlt-test COMMAND gemmlt-test)
if(TARGET gemmlt-sim)
  include(Simulated.cmake)
endif()

# Tests of the tools, which may read the source tree.
file(GLOB sources CONFIGURE_DEPENDS source_tree/*.cpp)
add_executable(gemmlt-source-test ${sources})
target_link_libraries(gemmlt-source-test PRIVATE gemmlt_catalog_builder gemmlt_yaml GTest::gtest_main)
target_compile_definitions(gemmlt-source-test PRIVATE GEMMLT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                      GEMMLT_BINARY_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(gemmlt-source-test gemmlt-catalog catalog-host)
add_test(NAME gemmlt-source-test COMMAND gemmlt-source-test)

# Assertions are slow to optimise, and the tests' time is spent in what they call.
target_compile_options(gemmlt-test PRIVATE -Og)
target_compile_options(gemmlt-source-test PRIVATE -O0)
