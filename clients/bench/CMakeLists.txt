# The modes are a library, so that the tests can link them.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(gemmlt_benchmark STATIC ${sources})
target_link_libraries(gemmlt_benchmark PUBLIC gemmlt_workloads)

add_executable(gemmlt-bench main.cpp)
target_link_libraries(gemmlt-bench PRIVATE gemmlt_benchmark CLI11::CLI11)
target_compile_options(gemmlt-bench PRIVATE -O0)  # CLI11 is slow to optimise, and runs once.
add_dependencies(gemmlt-bench catalog-host)

file(GLOB suites CONFIGURE_DEPENDS suites/*.yaml)
install(FILES ${suites} DESTINATION share/gemmlt COMPONENT bench)
foreach(suite IN LISTS suites)
  cmake_path(GET suite FILENAME name)
  configure_file(${suite} ${PROJECT_BINARY_DIR}/share/gemmlt/${name} COPYONLY)
endforeach()
