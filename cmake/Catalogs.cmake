# A build target catalog-<target> for each of gemmlt_targets, and `catalogs` for them all.
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*)
set(catalog_root ${PROJECT_BINARY_DIR}/lib/gemmlt)
add_custom_target(catalogs ALL)

foreach(target IN LISTS gemmlt_targets)
  set(compiler_flags)
  if(NOT target STREQUAL host)
    gemmlt_compiler_of(${target})
    set(compiler_flags --compiler ${compiler} $<$<BOOL:${GEMMLT_WERROR}>:--werror>)
  endif()
  # gemmlt-catalog decides which kernels are out of date. It uses every core, so catalogs take turns.
  add_custom_command(
    OUTPUT ${catalog_root}/${target}/index.msgpack
    COMMAND gemmlt-catalog build ${target} --source ${PROJECT_SOURCE_DIR} --output ${catalog_root}
            --cache ${PROJECT_BINARY_DIR}/kernel-cache ${compiler_flags}
    DEPENDS gemmlt-catalog ${gemmlt_logic_files} ${kernel_sources}
    COMMENT "Building the ${target} catalog"
    USES_TERMINAL COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(catalog-${target} DEPENDS ${catalog_root}/${target}/index.msgpack)
  add_dependencies(catalogs catalog-${target})
  install(DIRECTORY ${catalog_root}/${target} DESTINATION lib/gemmlt COMPONENT ${target})
endforeach()
