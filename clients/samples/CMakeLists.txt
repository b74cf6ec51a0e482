add_executable(first_matmul first_matmul.c)
set_target_properties(first_matmul PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(first_matmul PRIVATE -Wall -Wextra -Wpedantic $<$<BOOL:${GEMMLT_WERROR}>:-Werror>)
target_link_libraries(first_matmul PRIVATE gemmlt)
add_dependencies(first_matmul catalog-host)

add_test(NAME first_matmul COMMAND first_matmul)
set_tests_properties(first_matmul PROPERTIES PASS_REGULAR_EXPRESSION "D = \\[17 7. 17 0\\]")
