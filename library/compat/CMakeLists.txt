add_library(gemmlt_compat STATIC engine.cpp grants.cpp notes.cpp real_library.cpp tally.cpp translation.cpp ../log/log.cpp)
target_link_libraries(gemmlt_compat PUBLIC gemmlt_core gemmlt_sanitized)
target_compile_definitions(gemmlt_compat PRIVATE GEMMLT_DROP_IN)

# A drop-in is loaded before anything of the program's, so it may need no library but libc.
function(gemmlt_drop_in target prefix runtime folder)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  string(TOLOWER ${prefix} table)
  add_library(${target} MODULE ${here}/intercept.cpp ${here}/${table}.cpp ${here}/${runtime}_device.cpp)
  target_compile_definitions(${target} PRIVATE GEMMLT_VENDOR_PREFIX=${prefix})
  target_link_libraries(${target} PRIVATE gemmlt_compat)
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:-z,defs
                                        LINKER:--version-script=${here}/exports.map)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
                                             INSTALL_RPATH "$ORIGIN/../.." BUILD_WITH_INSTALL_RPATH ON)
  add_dependencies(${target} gemmlt)
endfunction()

gemmlt_drop_in(gemmlt_hipblaslt hipblasLt hip lib/gemmlt/compat)
gemmlt_drop_in(gemmlt_cublaslt cublasLt cuda lib/gemmlt/compat)
install(TARGETS gemmlt_hipblaslt gemmlt_cublaslt LIBRARY DESTINATION lib/gemmlt/compat COMPONENT compat)
