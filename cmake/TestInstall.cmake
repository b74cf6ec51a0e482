# Installs the components that a user of one target needs, moves the tree, and runs it from there.
set(stage ${BUILD}/install-test)
file(REMOVE_RECURSE ${stage})
foreach(component IN ITEMS library host bench catalog)
  execute_process(COMMAND ${CMAKE_COMMAND} --install ${BUILD} --strip --prefix ${stage}/first --component ${component}
                  COMMAND_ERROR_IS_FATAL ANY)
endforeach()
file(RENAME ${stage}/first ${stage}/moved)

set(ENV{GEMMLT_BACKEND} host)
set(bench ${stage}/moved/bin/gemmlt-bench -m 64 -n 64 -k 64 -v)
execute_process(COMMAND ${stage}/moved/bin/gemmlt-catalog verify COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${bench} COMMAND_ERROR_IS_FATAL ANY)

# This shows that it was the moved catalog that ran, and not the build tree's.
file(REMOVE ${stage}/moved/lib/gemmlt/host/index.msgpack)
execute_process(COMMAND ${bench} RESULT_VARIABLE status ERROR_VARIABLE message)
if(status EQUAL 0 OR NOT message MATCHES "moved/.*lib/gemmlt/host/index.msgpack")
  message(FATAL_ERROR "Without its catalog, the bench gave status ${status} and said: ${message}")
endif()
file(REMOVE_RECURSE ${stage})
