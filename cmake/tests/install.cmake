# Installs the components that a user of one target needs, moves the tree, and uses it from there.
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)
foreach(component IN ITEMS library development host bench catalog compat)
  run(${CMAKE_COMMAND} --install ${BUILD} --strip --prefix ${stage}/first --component ${component})
endforeach()
set(tree ${stage}/moved)
file(RENAME ${stage}/first ${tree})

# Other tests are using the build folder, so it cannot be hidden here, as clone.cmake does with its own.
execute_process(COMMAND grep --recursive --files-with-matches --fixed-strings -e ${BUILD}/ -e ${stage}/first ${tree}
                RESULT_VARIABLE status OUTPUT_VARIABLE files)
if(NOT status EQUAL 1)
  message(FATAL_ERROR "These name the build folder or the first prefix:\n${files}")
endif()

expect_usable(${tree})
set(installed ${tree}/share/doc/gemmlt)
run(grep -q first_matmul.c ${installed}/docs/getting-started.md)
run(c++ -std=c++17 -fsyntax-only -I${tree}/include ${installed}/clients/samples/one_call.cpp)
run(cc -fsyntax-only -I${tree}/include ${installed}/clients/samples/fused_layer.c)
file(COPY ${installed}/clients/samples/first_matmul.c DESTINATION ${stage})
run(cc -fsyntax-only -I${tree}/include ${stage}/first_matmul.c)
foreach(language IN ITEMS "c;-std=c99" "c++;-std=c++14")
  run(cc -fsyntax-only -Wall -Wextra -Wpedantic -Werror -I${tree}/include -x ${language} ${tree}/include/gemmlt/porting.h)
endforeach()
run(readelf --dynamic ${stage}/by-pkg-config)
expect("${output}" "[libgemmlt.so.0]")

# As /lib leads to /usr/lib.
file(CREATE_LINK moved/lib ${stage}/lib SYMBOLIC)
run(${configure_consumer} -B ${stage}/linked -DCMAKE_PREFIX_PATH=${stage})

execute_process(COMMAND ${configure_consumer} -B ${stage}/later -DCMAKE_PREFIX_PATH=${tree} -DWANTED=0.999
                OUTPUT_QUIET ERROR_VARIABLE refusal)
expect("${refusal}" "not accepted" "version: ${VERSION}")

set(bench ${tree}/bin/gemmlt-bench -m 64 -n 64 -k 64 -v)
run(${tree}/bin/gemmlt-catalog verify)
run(${bench})

# It preloads the moved drop-ins, and refuses to run a program without them.
set(compat ${tree}/lib/gemmlt/compat)
run(${tree}/bin/gemmlt-run cat /proc/self/maps)
expect("${output}" ${compat}/libgemmlt_cublas.so ${compat}/libgemmlt_hipblas.so "gemmlt-run: no GEMM call")
file(REMOVE ${compat}/libgemmlt_hipblas.so)
execute_process(COMMAND ${tree}/bin/gemmlt-run true ERROR_VARIABLE refusal)
expect("${refusal}" "cannot read the drop-in ${compat}/libgemmlt_hipblas.so")
file(COPY ${tree}/bin/gemmlt-run DESTINATION "${stage}/a b/bin")
execute_process(COMMAND "${stage}/a b/bin/gemmlt-run" true ERROR_VARIABLE refusal)
expect("${refusal}" "has a space or a colon")

# This shows that it was the moved catalog that ran, and not the build tree's.
file(REMOVE ${tree}/lib/gemmlt/host/index.msgpack)
execute_process(COMMAND ${bench} RESULT_VARIABLE status ERROR_VARIABLE message)
if(status EQUAL 0 OR NOT message MATCHES "moved/.*lib/gemmlt/host/index.msgpack")
  message(FATAL_ERROR "Without its catalog, the bench gave status ${status} and said: ${message}")
endif()
file(REMOVE_RECURSE ${stage})
