find_package(GTest REQUIRED)

# Unlike the operators, these use the whole of libtorch: its dispatcher calls them, and its arithmetic checks them.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gemmlt-torch-test ${sources})
target_include_directories(gemmlt-torch-test SYSTEM PRIVATE ${GEMMLT_TORCH}/include)
target_compile_definitions(gemmlt-torch-test PRIVATE GEMMLT_OPERATORS="$<TARGET_FILE:gemmlt_torch>")
target_compile_options(gemmlt-torch-test PRIVATE -O0)
target_link_libraries(gemmlt-torch-test PRIVATE gemmlt_options GTest::gtest ${GEMMLT_TORCH}/lib/libtorch_cpu.so
                                                ${GEMMLT_TORCH}/lib/libc10.so)
# libtorch may need a newer libstdc++ than the linker's, and then has it beside itself.
target_link_options(gemmlt-torch-test PRIVATE LINKER:--allow-shlib-undefined)
add_dependencies(gemmlt-torch-test gemmlt_torch catalog-host)
add_test(NAME torch COMMAND gemmlt-torch-test)
