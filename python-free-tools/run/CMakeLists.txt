add_executable(gemmlt-run child.cpp main.cpp summary.cpp)
target_link_libraries(gemmlt-run PRIVATE gemmlt_core CLI11::CLI11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)  # CLI11 is slow to optimise, and runs once.
add_dependencies(gemmlt-run gemmlt_cublas gemmlt_hipblas)
install(TARGETS gemmlt-run DESTINATION bin COMPONENT compat)
