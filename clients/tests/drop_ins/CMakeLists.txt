# The drop-ins in gemmlt-sim, over stand-ins for the real libraries. cuBLASLt's table runs on the HIP runtime here.
set(folder ${PROJECT_BINARY_DIR}/stand-ins/drop-ins)
gemmlt_drop_in(gemmlt_cublaslt_on_hip cublasLt hip stand-ins/drop-ins)
set_target_properties(gemmlt_cublaslt_on_hip PROPERTIES INSTALL_RPATH ${PROJECT_BINARY_DIR}/lib)

add_executable(gemmlt-drop-in-test drop_in_test.cpp summation_order_test.cpp)
target_link_libraries(gemmlt-drop-in-test PRIVATE gemmlt_clients GTest::gtest_main)
target_compile_definitions(gemmlt-drop-in-test PRIVATE GEMMLT_WHEELS="${folder}")
target_compile_options(gemmlt-drop-in-test PRIVATE -O0)
add_dependencies(gemmlt-drop-in-test gemmlt_hipblaslt gemmlt_cublaslt_on_hip)

# A framework and its own copy of the real library, with versioned symbols, as a Python wheel has them.
function(gemmlt_wheel name prefix)
  add_library(gemmlt_${name}_real SHARED real_library.cpp)
  target_link_options(gemmlt_${name}_real PRIVATE LINKER:--default-symver)
  add_library(gemmlt_${name} MODULE framework.cpp)
  target_link_libraries(gemmlt_${name} PRIVATE gemmlt_${name}_real)
  foreach(target IN ITEMS gemmlt_${name} gemmlt_${name}_real)
    target_link_libraries(${target} PRIVATE gemmlt_options)
    target_compile_definitions(${target} PRIVATE GEMMLT_VENDOR_PREFIX=${prefix})
    set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
  endforeach()
  add_dependencies(gemmlt-drop-in-test gemmlt_${name})
endfunction()
gemmlt_wheel(hip_wheel hipblasLt)
gemmlt_wheel(cuda_wheel cublasLt)
gemmlt_wheel(other_cuda_wheel cublasLt)

if(TARGET gemmlt-sim AND gfx942 IN_LIST gemmlt_targets)
  add_test(NAME drop-ins COMMAND gemmlt-sim --gpu mi300x -- env
           LD_PRELOAD=$<TARGET_FILE:gemmlt_hipblaslt>:$<TARGET_FILE:gemmlt_cublaslt_on_hip> $<TARGET_FILE:gemmlt-drop-in-test>)
endif()
