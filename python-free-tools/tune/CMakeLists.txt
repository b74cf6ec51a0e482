file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(gemmlt_tuner STATIC ${sources})
target_link_libraries(gemmlt_tuner PUBLIC gemmlt_workloads Eigen3::Eigen)

add_executable(gemmlt-tune main.cpp)
target_link_libraries(gemmlt-tune PRIVATE gemmlt_tuner CLI11::CLI11)
target_compile_options(gemmlt-tune PRIVATE -O0)  # CLI11 is slow to optimise, and runs once.
add_dependencies(gemmlt-tune catalog-host)
