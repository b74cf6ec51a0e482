# Builds the last commit from a fresh clone, as a subproject without GoogleTest. Then installs it, deletes the
# clone and its build, moves the tree, and uses it from there.
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)
run(git -C ${SOURCE} rev-parse HEAD)
set(parent ${stage}/parent)
run(${configure_consumer} -B ${parent} -DREPOSITORY=file://${SOURCE} -DCOMMIT=${output} -DGEMMLT_TARGETS=host
    -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON)
run(${CMAKE_COMMAND} --build ${parent} --parallel 2 --target first_matmul)
expect_sample_runs(${parent}/first_matmul ${parent}/_deps/gemmlt-build)

run(${CMAKE_COMMAND} --build ${parent})
file(GLOB strays ${parent}/compile_commands.json ${parent}/CPackConfig.cmake ${parent}/_deps/gemmlt-build/clients)
if(strays)
  message(FATAL_ERROR "As a subproject, gemmlt made ${strays}")
endif()

run(${CMAKE_COMMAND} --install ${parent} --prefix ${stage}/first)
file(REMOVE_RECURSE ${parent})
file(RENAME ${stage}/first ${stage}/moved)
expect_usable(${stage}/moved)
file(REMOVE_RECURSE ${stage})
