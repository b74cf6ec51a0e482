# What the bench, the tuner and the tests share.
add_library(gemmlt_clients STATIC data.cpp matmul.cpp reference.cpp runtime.cpp)
target_link_libraries(gemmlt_clients PUBLIC gemmlt gemmlt_core)
set_source_files_properties(reference.cpp PROPERTIES COMPILE_OPTIONS -O3)
