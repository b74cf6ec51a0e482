# Each catalog is a component too, named after its target; see Catalogs.cmake.
install(TARGETS gemmlt EXPORT gemmlt LIBRARY DESTINATION lib COMPONENT library NAMELINK_COMPONENT development
        INCLUDES DESTINATION include)
install(FILES LICENSE DESTINATION share/doc/gemmlt COMPONENT library)
install(DIRECTORY library/include/ DESTINATION include COMPONENT development)

# Both of these find the tree from their own place in it. A release runs the programs of all earlier ones.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(gemmltConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT gemmlt FILE gemmltTargets.cmake NAMESPACE gemmlt:: DESTINATION lib/cmake/gemmlt COMPONENT development)
install(FILES cmake/gemmltConfig.cmake ${PROJECT_BINARY_DIR}/gemmltConfigVersion.cmake DESTINATION lib/cmake/gemmlt
        COMPONENT development)
configure_file(cmake/gemmlt.pc.in gemmlt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gemmlt.pc DESTINATION lib/pkgconfig COMPONENT development)

if(GEMMLT_PROGRAMS)
  foreach(program IN ITEMS bench catalog test tune)
    install(TARGETS gemmlt-${program} DESTINATION bin COMPONENT ${program})
  endforeach()
endif()
