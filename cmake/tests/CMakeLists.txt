# Each script but `layers` uses gemmlt as a user would, in a temporary folder.
set(scripts install interface layers)
if(EXISTS /etc/debian_version)
  list(APPEND scripts packages)
endif()
if(EXISTS ${PROJECT_SOURCE_DIR}/.git)
  list(APPEND scripts clone)
endif()
foreach(script IN LISTS scripts)
  add_test(NAME ${script}
           COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR}
                   -DVERSION=${PROJECT_VERSION} "-DTARGETS=${gemmlt_targets}"
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/${script}.cmake)
endforeach()
