set(amd_targets ${gemmlt_targets})
list(FILTER amd_targets INCLUDE REGEX ^gfx)
if(NOT amd_targets)
  return()
endif()

# The LLVM that belongs to the kernels' compiler can decode whatever that emits.
file(REAL_PATH ${GEMMLT_CLANG} clang)
cmake_path(GET clang PARENT_PATH llvm_bin)
find_path(GEMMLT_LLVM_HEADERS llvm-c/Disassembler.h HINTS ${llvm_bin}/../include)
find_library(GEMMLT_LLVM_LIBRARY LLVM HINTS ${llvm_bin}/../lib)
if(NOT GEMMLT_LLVM_HEADERS OR NOT GEMMLT_LLVM_LIBRARY)
  message(WARNING "Skipping gemmlt-sim, which needs LLVM's headers and shared library (llvm-22-dev)")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS machine/*.cpp opcodes/*.cpp timing/*.cpp)
add_library(gemmlt_sim STATIC ${sources})
target_include_directories(gemmlt_sim SYSTEM PRIVATE ${GEMMLT_LLVM_HEADERS})
target_link_libraries(gemmlt_sim PUBLIC gemmlt_options PRIVATE ${GEMMLT_LLVM_LIBRARY})
target_compile_options(gemmlt_sim PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(gemmlt_sim PRIVATE -march=x86-64-v3)
endif()

file(GLOB sources CONFIGURE_DEPENDS hip/*.cpp)
add_library(gemmlt_sim_hip SHARED ${sources})
target_link_libraries(gemmlt_sim_hip PRIVATE gemmlt_sim)
target_link_options(gemmlt_sim_hip PRIVATE LINKER:--exclude-libs=ALL LINKER:-z,defs LINKER:-z,nodelete
                                           LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/hip/versions.map)
set_target_properties(gemmlt_sim_hip PROPERTIES OUTPUT_NAME amdhip64 SOVERSION 7 INSTALL_RPATH_USE_LINK_PATH ON
                                                LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gemmlt-sim)

add_library(gemmlt_sim_redirect MODULE redirect.cpp)
target_link_libraries(gemmlt_sim_redirect PRIVATE gemmlt_options)
# It is loaded apart from the program, where a second sanitizer or C++ runtime has no place.
set_target_properties(gemmlt_sim_redirect PROPERTIES LINK_OPTIONS LINKER:--as-needed
                                                     LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gemmlt-sim)

add_executable(gemmlt-sim main.cpp)
target_link_libraries(gemmlt-sim PRIVATE gemmlt_options)
target_compile_options(gemmlt-sim PRIVATE -O0)
add_dependencies(gemmlt-sim gemmlt_sim_hip gemmlt_sim_redirect)

install(TARGETS gemmlt-sim DESTINATION bin COMPONENT sim)
install(TARGETS gemmlt_sim_hip gemmlt_sim_redirect LIBRARY DESTINATION lib/gemmlt-sim COMPONENT sim)

find_package(GTest REQUIRED)
set(mx_features ${PROJECT_BINARY_DIR}/mx-features)
file(GLOB sources CONFIGURE_DEPENDS tests/*.cpp)
add_executable(gemmlt-sim-test ${sources})
target_link_libraries(gemmlt-sim-test PRIVATE gemmlt_sim gemmlt_catalog_builder GTest::gtest_main)
target_compile_definitions(gemmlt-sim-test PRIVATE GEMMLT_MATRIX_LAYOUTS="${CMAKE_CURRENT_SOURCE_DIR}/tests/matrix_layouts.txt"
                                                   GEMMLT_MX_FEATURES="${mx_features}"
                                                   GEMMLT_LOGIC="${PROJECT_SOURCE_DIR}/logic"
                                                   GEMMLT_STAND_IN="$<TARGET_SONAME_FILE:gemmlt_sim_hip>")
target_compile_options(gemmlt-sim-test PRIVATE -O0)
add_dependencies(gemmlt-sim-test gemmlt_sim_hip)
add_test(NAME gemmlt-sim-test COMMAND gemmlt-sim-test)

# A catalog that does not ship: one MX tile with and without each feature.
if(gfx950 IN_LIST amd_targets)
  set(logic ${CMAKE_CURRENT_SOURCE_DIR}/tests/mx_features)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*)
  add_custom_command(
    OUTPUT ${mx_features}/gfx950/index.msgpack
    COMMAND gemmlt-catalog build gfx950 --source ${PROJECT_SOURCE_DIR} --logic ${logic} --output ${mx_features}
            --cache ${mx_features}-cache --compiler ${GEMMLT_CLANG}
    DEPENDS gemmlt-catalog ${logic}/mi355x.yaml ${sources}
    USES_TERMINAL VERBATIM)
  add_custom_target(catalog-mx-features DEPENDS ${mx_features}/gfx950/index.msgpack)
  add_dependencies(gemmlt-sim-test catalog-mx-features)
  # The layouts' tests need a general kernel.
  add_test(NAME mx-features
           COMMAND gemmlt-sim --gpu mi355x -- $<TARGET_FILE:gemmlt-test> --gtest_filter=*Kernels.*-MxLayoutKernels.*)
  set_tests_properties(mx-features PROPERTIES ENVIRONMENT GEMMLT_CATALOG_PATH=${mx_features})
endif()

# The other folders' tests run on these devices too. A user's own logic file may have no row in the simulator.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS gpus.hpp)
file(READ gpus.hpp rows)
set(level WARNING)
if(GEMMLT_WERROR)
  set(level FATAL_ERROR)
endif()
foreach(gpu target IN ZIP_LISTS gemmlt_devices gemmlt_device_targets)
  if(target IN_LIST amd_targets AND rows MATCHES "{\"${gpu}\",")
    list(APPEND simulated_gpus ${gpu})
    list(APPEND simulated_targets ${target})
    add_test(NAME ${gpu}-bench
             COMMAND gemmlt-sim --gpu ${gpu} -- $<TARGET_FILE:gemmlt-bench> -r bf16_r -m 300 -n 200 -k 500 -v)
    set_tests_properties(${gpu}-bench PROPERTIES ENVIRONMENT GEMMLT_BACKEND=hip)
  elseif(target IN_LIST amd_targets)
    message(${level} "No test simulates ${gpu}, which has no row in python-free-tools/sim/gpus.hpp")
  endif()
endforeach()
return(PROPAGATE simulated_gpus simulated_targets)
