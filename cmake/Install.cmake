# Each catalog is a component too, named after its target; see Catalogs.cmake.
install(TARGETS gemmlt EXPORT gemmlt LIBRARY DESTINATION lib COMPONENT library NAMELINK_COMPONENT development
        INCLUDES DESTINATION include)
install(FILES LICENSE DESTINATION share/doc/gemmlt COMPONENT library)
# These are compiled in, and their licences ask that a binary carries their notices.
foreach(name IN ITEMS cli11 eigen3 fccp fmt gtest msgpack-cxx popt spdlog utfcpp xxhash yaml-cpp zstd)
  get_filename_component(notice /usr/share/doc/lib${name}-dev/copyright REALPATH)
  install(FILES ${notice} RENAME ${name} DESTINATION share/doc/gemmlt/notices COMPONENT library OPTIONAL)
endforeach()
install(DIRECTORY library/include/ DESTINATION include COMPONENT development)
# The manual's links to the README and the samples hold in the installed tree too.
install(FILES README.md CHANGELOG.md DESTINATION share/doc/gemmlt COMPONENT development)
install(DIRECTORY docs DESTINATION share/doc/gemmlt COMPONENT development)
install(DIRECTORY clients/samples DESTINATION share/doc/gemmlt/clients COMPONENT development
        PATTERN CMakeLists.txt EXCLUDE)

# Both of these find the tree from their own place in it. A release runs the programs of all earlier ones.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(gemmltConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT gemmlt FILE gemmltTargets.cmake NAMESPACE gemmlt:: DESTINATION lib/cmake/gemmlt COMPONENT development)
install(FILES cmake/gemmltConfig.cmake ${PROJECT_BINARY_DIR}/gemmltConfigVersion.cmake DESTINATION lib/cmake/gemmlt
        COMPONENT development)
configure_file(cmake/gemmlt.pc.in gemmlt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gemmlt.pc DESTINATION lib/pkgconfig COMPONENT development)

if(GEMMLT_PROGRAMS)
  foreach(program IN ITEMS bench catalog report test tune)
    install(TARGETS gemmlt-${program} DESTINATION bin COMPONENT ${program})
  endforeach()
endif()
