# An ordinary build only compiles the harnesses, which keeps them current. See docs/input-files.md.
add_library(gemmlt_fuzz_support STATIC harness.cpp)
target_link_libraries(gemmlt_fuzz_support PUBLIC gemmlt_catalog_builder)
target_compile_definitions(gemmlt_fuzz_support PRIVATE GEMMLT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

option(GEMMLT_FUZZ "Link the fuzzers; the preset 'fuzz' has the compiler and flags for it" OFF)
set(GEMMLT_FUZZ_SECONDS 600 CACHE STRING "How long a fuzz-* target runs")

function(add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" "" "LIBRARIES;SEEDS")
  add_library(gemmlt_fuzz_${name} OBJECT ${name}.cpp)
  target_link_libraries(gemmlt_fuzz_${name} PUBLIC gemmlt_fuzz_support ${fuzzer_LIBRARIES})
  if(GEMMLT_FUZZ)
    add_executable(gemmlt-fuzz-${name})
    target_link_libraries(gemmlt-fuzz-${name} PRIVATE gemmlt_fuzz_${name} -fsanitize=fuzzer)
    set(folder ${PROJECT_BINARY_DIR}/findings/${name})
    file(MAKE_DIRECTORY ${folder}/corpus)
    list(TRANSFORM fuzzer_SEEDS PREPEND ${PROJECT_SOURCE_DIR}/)
    add_custom_target(fuzz-${name} USES_TERMINAL WORKING_DIRECTORY ${folder}
                      COMMAND gemmlt-fuzz-${name} -max_total_time=${GEMMLT_FUZZ_SECONDS} -timeout=10 -close_fd_mask=2
                              corpus ${fuzzer_SEEDS})
  endif()
endfunction()

add_fuzzer(index)
add_fuzzer(logic SEEDS logic clients/fuzz/seeds/logic)
add_fuzzer(tuning SEEDS clients/fuzz/seeds/tuning)
add_fuzzer(bench LIBRARIES gemmlt_workloads SEEDS clients/fuzz/seeds/bench)
if(GEMMLT_FUZZ)
  target_link_options(gemmlt PRIVATE LINKER:-z,undefs)  # Clang leaves the sanitizers' runtime to the program.
endif()
