# A libcuda.so.1 that runs no kernel, for the tests of the cuda back end. It is compiled against the toolkit's cuda.h,
# so it also checks the numbers and layouts that the library declares for itself.
file(REAL_PATH ${GEMMLT_NVCC} nvcc)
cmake_path(GET nvcc PARENT_PATH cuda_bin)
find_path(GEMMLT_CUDA_HEADERS cuda.h HINTS ${cuda_bin}/../include REQUIRED)

set(folder ${PROJECT_BINARY_DIR}/stand-ins/cuda)
add_library(gemmlt_stub_driver SHARED context.cpp driver.cpp kernels.cpp memory.cpp streams.cpp tensor_maps.cpp)
target_include_directories(gemmlt_stub_driver SYSTEM PRIVATE ${GEMMLT_CUDA_HEADERS})
target_link_libraries(gemmlt_stub_driver PRIVATE gemmlt_options)
target_compile_options(gemmlt_stub_driver PRIVATE -Og)
set_target_properties(gemmlt_stub_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder})

add_dependencies(gemmlt-test gemmlt_stub_driver)
add_test(NAME stub-driver COMMAND gemmlt-test --gtest_filter=StubDriver.*:RuntimeFailures.*)
set_tests_properties(stub-driver PROPERTIES ENVIRONMENT_MODIFICATION
                     "LD_LIBRARY_PATH=path_list_prepend:${folder};GEMMLT_BACKEND=set:cuda")
