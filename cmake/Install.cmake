# Each catalog is a component too, named after its target; see Catalogs.cmake.
install(TARGETS gemmlt LIBRARY DESTINATION lib COMPONENT library NAMELINK_COMPONENT development)
install(DIRECTORY library/include/ DESTINATION include COMPONENT development)
install(FILES LICENSE DESTINATION share/doc/gemmlt COMPONENT library)
foreach(program IN ITEMS bench catalog test tune)
  install(TARGETS gemmlt-${program} DESTINATION bin COMPONENT ${program})
endforeach()

add_test(NAME install COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -P ${CMAKE_CURRENT_LIST_DIR}/TestInstall.cmake)
