# What the bench and the tuner share: requests and their readers, workloads, timing and peers.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gemmlt_workloads STATIC ${sources})
target_include_directories(gemmlt_workloads SYSTEM PRIVATE ${GEMMLT_FCCP_INCLUDE_DIR})
target_link_libraries(gemmlt_workloads PUBLIC gemmlt_clients PRIVATE gemmlt_backends gemmlt_yaml ${GEMMLT_POPT_ARCHIVE})
