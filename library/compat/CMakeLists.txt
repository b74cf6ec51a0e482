add_library(gemmlt_compat STATIC classic.cpp copies.cpp engine.cpp grants.cpp notes.cpp own_workspaces.cpp recipes.cpp
                                 tally.cpp translation.cpp ../log/log.cpp)
target_link_libraries(gemmlt_compat PUBLIC gemmlt_core gemmlt_sanitized)
target_compile_definitions(gemmlt_compat PRIVATE GEMMLT_DROP_IN)

# The parts of a drop-in. They are objects, since nothing in it calls what it exports.
function(gemmlt_drop_in_part name)
  add_library(gemmlt_compat_${name} OBJECT ${ARGN})
  target_link_libraries(gemmlt_compat_${name} PRIVATE gemmlt_options gemmlt_sanitized)
endfunction()
foreach(prefix IN ITEMS hipblasLt cublasLt)
  string(TOLOWER ${prefix} name)
  gemmlt_drop_in_part(${name} intercept.cpp ${name}.cpp)
  target_compile_definitions(gemmlt_compat_${name} PRIVATE GEMMLT_VENDOR_PREFIX=${prefix})
endforeach()
foreach(name IN ITEMS cublas rocblas cuda_device hip_device)
  gemmlt_drop_in_part(${name} ${name}.cpp)
endforeach()
# In every kind of build it must end in a jump, and run before a sanitizer has started.
add_library(gemmlt_compat_dlsym OBJECT dlsym.cpp)
target_link_libraries(gemmlt_compat_dlsym PRIVATE gemmlt_options)
target_compile_options(gemmlt_compat_dlsym PRIVATE -O2 -foptimize-sibling-calls -fno-sanitize=all -fno-lto)

# A drop-in is loaded before anything of the program's, so it may need no library but libc.
function(gemmlt_drop_in target folder)
  add_library(${target} MODULE)
  list(TRANSFORM ARGN PREPEND gemmlt_compat_)
  target_link_libraries(${target} PRIVATE ${ARGN} gemmlt_compat)
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:-z,defs
                      LINKER:-Bsymbolic-functions LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
                                             INSTALL_RPATH "$ORIGIN/../.." BUILD_WITH_INSTALL_RPATH ON)
  add_dependencies(${target} gemmlt)
endfunction()

gemmlt_drop_in(gemmlt_hipblas lib/gemmlt/compat hip_device hipblaslt rocblas dlsym)
gemmlt_drop_in(gemmlt_cublas lib/gemmlt/compat cuda_device cublaslt cublas dlsym)
gemmlt_drop_in(gemmlt_hipblaslt lib/gemmlt/compat hip_device hipblaslt)
gemmlt_drop_in(gemmlt_cublaslt lib/gemmlt/compat cuda_device cublaslt)
install(TARGETS gemmlt_hipblas gemmlt_cublas gemmlt_hipblaslt gemmlt_cublaslt LIBRARY DESTINATION lib/gemmlt/compat
        COMPONENT compat)
