# The drop-ins in gemmlt-sim, over stand-ins for the real libraries. cuBLAS's tables run on the HIP runtime here.
set(folder ${PROJECT_BINARY_DIR}/stand-ins/drop-ins)
gemmlt_drop_in(gemmlt_cublas_on_hip stand-ins/drop-ins hip_device cublaslt cublas dlsym)
set_target_properties(gemmlt_cublas_on_hip PROPERTIES INSTALL_RPATH ${PROJECT_BINARY_DIR}/lib)

add_custom_target(gemmlt_wheels)
function(gemmlt_stand_in target kind definitions)
  add_library(${target} ${kind} ${ARGN})
  target_link_libraries(${target} PRIVATE gemmlt_options)
  target_compile_definitions(${target} PRIVATE ${definitions})
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
  add_dependencies(gemmlt_wheels ${target})
endfunction()

# A framework and its own copy of the real library, with versioned symbols, as a Python wheel has them.
function(gemmlt_wheel name framework library)
  gemmlt_stand_in(gemmlt_${name}_real SHARED "${ARGN}" ${library})
  target_link_options(gemmlt_${name}_real PRIVATE LINKER:--default-symver)
  gemmlt_stand_in(gemmlt_${name} MODULE "${ARGN}" ${framework})
  target_link_libraries(gemmlt_${name} PRIVATE gemmlt_${name}_real)
endfunction()
gemmlt_wheel(hip_wheel framework.cpp real_library.cpp GEMMLT_VENDOR_PREFIX=hipblasLt)
gemmlt_wheel(rocblas_wheel classic_framework.cpp real_classic.cpp GEMMLT_CREATE=rocblas_create_handle)
foreach(copy IN ITEMS "" other_)
  gemmlt_wheel(${copy}cuda_wheel framework.cpp real_library.cpp GEMMLT_VENDOR_PREFIX=cublasLt)
  gemmlt_wheel(${copy}cublas_wheel classic_framework.cpp real_classic.cpp GEMMLT_CREATE=cublasCreate_v2 GEMMLT_IS_CUBLAS)
endforeach()
# Only its own $ORIGIN leads to the library that it opens. A sanitizer's dlopen loses that, and so gets the path.
gemmlt_stand_in(gemmlt_jax_wheel MODULE GEMMLT_VENDOR_PREFIX=cublasLt framework.cpp lazy_stubs.cpp)
set(opened libgemmlt_other_cuda_wheel_real.so)
if(GEMMLT_SANITIZER)
  string(PREPEND opened ${folder}/)
endif()
set_property(SOURCE lazy_stubs.cpp PROPERTY COMPILE_DEFINITIONS GEMMLT_OPENED="${opened}")
set_target_properties(gemmlt_jax_wheel PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)

function(gemmlt_drop_in_test target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE gemmlt_clients GTest::gtest_main)
  target_compile_definitions(${target} PRIVATE GEMMLT_WHEELS="${folder}")
  target_compile_options(${target} PRIVATE -O0)
  add_dependencies(${target} gemmlt_wheels)
endfunction()

gemmlt_drop_in_test(gemmlt-drop-in-test classic_test.cpp drop_in_test.cpp lookup_test.cpp summation_order_test.cpp
                    workspace_test.cpp)
add_dependencies(gemmlt-drop-in-test gemmlt_hipblas gemmlt_hipblaslt gemmlt_cublas_on_hip)
gemmlt_drop_in_test(gemmlt-run-subject run_subject.cpp)
gemmlt_drop_in_test(gemmlt-run-test run_test.cpp)
target_compile_definitions(gemmlt-run-test PRIVATE GEMMLT_RUN="$<TARGET_FILE:gemmlt-run>"
                                                   GEMMLT_SUBJECT="$<TARGET_FILE:gemmlt-run-subject>")
add_dependencies(gemmlt-run-test gemmlt-run gemmlt-run-subject)
gemmlt_drop_in_test(gemmlt-hopper-drop-in-test hopper_test.cpp)
add_dependencies(gemmlt-hopper-drop-in-test gemmlt_cublas)

if(TARGET gemmlt-sim AND gfx942 IN_LIST gemmlt_targets)
  set(simulated gemmlt-sim --gpu mi300x --)
  add_test(NAME drop-ins COMMAND ${simulated} env LD_PRELOAD=$<TARGET_FILE:gemmlt_hipblas>:$<TARGET_FILE:gemmlt_cublas_on_hip>
                                 $<TARGET_FILE:gemmlt-drop-in-test> --gtest_filter=-EmulatingDropIn.*)
  add_test(NAME drop-ins-lt-only COMMAND ${simulated} env LD_PRELOAD=$<TARGET_FILE:gemmlt_hipblaslt>
                                         $<TARGET_FILE:gemmlt-drop-in-test> --gtest_filter=DropIn.Runs*/hip_wheel)
  add_test(NAME gemmlt-run COMMAND ${simulated} $<TARGET_FILE:gemmlt-run-test>)
endif()

if(TARGET gemmlt-sim AND gfx950 IN_LIST gemmlt_targets)
  add_test(NAME drop-ins-emulating COMMAND gemmlt-sim --gpu mi355x -- env LD_PRELOAD=$<TARGET_FILE:gemmlt_cublas_on_hip>
                                           $<TARGET_FILE:gemmlt-drop-in-test> --gtest_filter=EmulatingDropIn.*)
endif()

# The arguments behind the filter are more variables.
function(gemmlt_stub_drop_in_test name target card filter)
  if(target IN_LIST gemmlt_targets)
    add_test(NAME ${name} COMMAND env LD_LIBRARY_PATH=$<TARGET_FILE_DIR:gemmlt_stub_driver> GEMMLT_STUB_CARD=${card} ${ARGN}
                                  LD_PRELOAD=$<TARGET_FILE:gemmlt_cublas> $<TARGET_FILE:gemmlt-hopper-drop-in-test>
                                  --gtest_filter=${filter})
  endif()
endfunction()
gemmlt_stub_drop_in_test(drop-ins-hopper sm_90a h100 HopperDropIn.*)
gemmlt_stub_drop_in_test(drop-ins-hopper-take-all sm_90a h100 TakeAll.* GEMMLT_TAKE_ALL=1)
gemmlt_stub_drop_in_test(drop-ins-hopper-as-sm_80 sm_80 h100 UntimedDropIn.* GEMMLT_CUDA_TARGET=sm_80)
gemmlt_stub_drop_in_test(drop-ins-b200 sm_100 b200 UntimedDropIn.*)
gemmlt_stub_drop_in_test(drop-ins-b200-take-all sm_100 b200 TakeAll.* GEMMLT_TAKE_ALL=1)
