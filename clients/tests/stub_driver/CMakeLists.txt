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
function(gemmlt_stub_test name target card filter)
  if(target IN_LIST gemmlt_targets)
    add_test(NAME ${name} COMMAND gemmlt-test --gtest_filter=${filter})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT_MODIFICATION
                         "LD_LIBRARY_PATH=path_list_prepend:${folder};GEMMLT_BACKEND=set:cuda;GEMMLT_STUB_CARD=set:${card}")
  endif()
endfunction()
gemmlt_stub_test(stub-driver sm_90a h100 StubDriver.*:RuntimeFailures.*)
gemmlt_stub_test(stub-driver-a100 sm_80 a100 StubDriver.Accepts*)
gemmlt_stub_test(stub-driver-rtx3090 sm_86 rtx3090 StubDriver.Accepts*)
gemmlt_stub_test(stub-driver-rtx4090 sm_89 rtx4090 StubDriver.Accepts*:StubCards.*)
gemmlt_stub_test(stub-driver-b200 sm_100 b200 StubDriver.Accepts*)
gemmlt_stub_test(stub-driver-rtx5090 sm_120 rtx5090 StubDriver.Accepts*)
