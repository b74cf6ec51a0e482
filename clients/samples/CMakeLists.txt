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

foreach(gpu target IN ZIP_LISTS gemmlt_devices gemmlt_device_targets)
  if(TARGET gemmlt-sim AND target MATCHES ^gfx AND target IN_LIST gemmlt_targets)
    add_test(NAME ${gpu}-several_gpus COMMAND gemmlt-sim --gpu ${gpu} -- $<TARGET_FILE:several_gpus>)
    set_tests_properties(${gpu}-several_gpus PROPERTIES ENVIRONMENT GEMMLT_BACKEND=hip)
  endif()
endforeach()
