file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM sample)
  add_executable(${sample} ${source})
  set_target_properties(${sample} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_compile_options(${sample} PRIVATE -Wall -Wextra -Wpedantic $<$<BOOL:${GEMMLT_WERROR}>:-Werror>)
  target_link_libraries(${sample} PRIVATE gemmlt m)
  add_dependencies(${sample} catalog-host)
  add_test(NAME ${sample} COMMAND ${sample})
endforeach()

# The others check their own results.
set_tests_properties(first_matmul PROPERTIES PASS_REGULAR_EXPRESSION "D = \\[17 7. 17 0\\]")
