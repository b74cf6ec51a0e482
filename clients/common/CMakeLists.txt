# What the bench, the tuner and the tests share.
add_library(gemmlt_clients STATIC case.cpp data.cpp expected.cpp matmul.cpp mistakes.cpp numbers.cpp operations.cpp
                                  plain_reference.cpp products.cpp reference.cpp runtime.cpp transform_reference.cpp
                                  shuffled_order.cpp weight_scales.cpp)
target_link_libraries(gemmlt_clients PUBLIC gemmlt gemmlt_core)
set_source_files_properties(plain_reference.cpp products.cpp shuffled_order.cpp transform_reference.cpp
                            PROPERTIES COMPILE_OPTIONS -O3)
