file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM sample)
  add_executable(${sample} ${source})
  # The oldest standards that the headers take.
  set_target_properties(${sample} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF CXX_STANDARD 17)
  target_compile_options(${sample} PRIVATE -Wall -Wextra -Wpedantic $<$<BOOL:${GEMMLT_WERROR}>:-Werror>)
  target_link_libraries(${sample} PRIVATE gemmlt::gemmlt m ${CMAKE_DL_LIBS})
  add_dependencies(${sample} catalog-host)
  add_test(NAME ${sample} COMMAND ${sample})
endforeach()

# The others check their own results.
set_tests_properties(first_matmul one_call PROPERTIES PASS_REGULAR_EXPRESSION "D = \\[17 7. 17 0\\]")
# Not every GPU has its matmul.
set_tests_properties(four_bit_layer PROPERTIES ENVIRONMENT GEMMLT_BACKEND=host)

foreach(gpu IN LISTS simulated_gpus)
  foreach(sample IN ITEMS several_gpus four_bit_layer)
    add_test(NAME ${gpu}-${sample} COMMAND gemmlt-sim --gpu ${gpu} -- $<TARGET_FILE:${sample}>)
    set_tests_properties(${gpu}-${sample} PROPERTIES ENVIRONMENT GEMMLT_BACKEND=hip)
  endforeach()
endforeach()
