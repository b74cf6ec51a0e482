file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ${PROJECT_SOURCE_DIR}/kernels/declaration.cpp)
list(FILTER sources EXCLUDE REGEX /main.cpp$)
add_library(gemmlt_catalog_builder STATIC ${sources})
target_link_libraries(gemmlt_catalog_builder PUBLIC gemmlt_core PRIVATE gemmlt_yaml)

add_executable(gemmlt-catalog main.cpp)
target_link_libraries(gemmlt-catalog PRIVATE gemmlt_catalog_builder CLI11::CLI11)
# Its speed does not matter, and optimising CLI11 takes longer than compiling all the rest.
target_compile_options(gemmlt-catalog PRIVATE -O0)
