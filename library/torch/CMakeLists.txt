file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gemmlt_torch MODULE ${sources})
target_include_directories(gemmlt_torch SYSTEM PRIVATE ${GEMMLT_TORCH}/include)
# The headers of any later release then offer only what 2.10 has.
target_compile_definitions(gemmlt_torch PRIVATE TORCH_TARGET_VERSION=0x020a000000000000)
target_link_libraries(gemmlt_torch PRIVATE gemmlt gemmlt_options gemmlt_sanitized ${GEMMLT_TORCH}/lib/libtorch_cpu.so)
target_link_options(gemmlt_torch PRIVATE LINKER:-z,defs LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# The process has loaded its PyTorch already, so no path leads to the one that this was built with.
set_target_properties(gemmlt_torch PROPERTIES LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/lib/gemmlt>
                                              INSTALL_RPATH "$ORIGIN/.." BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS gemmlt_torch LIBRARY DESTINATION lib/gemmlt COMPONENT torch)

if(GEMMLT_PROGRAMS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/clients/tests/torch ${PROJECT_BINARY_DIR}/clients/tests/torch)
endif()
