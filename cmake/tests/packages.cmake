# Makes the .deb and the .tar.gz, checks what they hold and declare, and uses them unpacked.
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)
run(${CMAKE_CPACK_COMMAND} --config ${BUILD}/CPackConfig.cmake -B ${stage})
file(GLOB deb ${stage}/gemmlt_${VERSION}_*.deb)
file(GLOB archive ${stage}/gemmlt-${VERSION}-*.tar.gz)

run(dpkg-deb --field ${deb})
expect("${output}" "Package: gemmlt\n" "Version: ${VERSION}" "libamdhip64-5" "libcuda1")
run(dpkg-deb --field ${deb} Depends)
string(REGEX REPLACE " \\([^)]*\\)" "" names "${output}")
string(REPLACE ", " ";" names "${names}")
list(SORT names)
if(NOT names STREQUAL "libc6;libgcc-s1;libopenblas0;libstdc++6")
  message(FATAL_ERROR "The .deb depends on ${output}")
endif()
run(dpkg-deb --info ${deb} shlibs)
expect("${output}" "libgemmlt 0 gemmlt (>= ${VERSION})")

run(dpkg-deb --extract ${deb} ${stage}/deb)
set(usr ${stage}/deb/usr)
file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${stage}/archive)
file(GLOB tree ${stage}/archive/gemmlt-${VERSION}-*)
run(diff --recursive --no-dereference ${usr} ${tree})

file(GLOB_RECURSE files RELATIVE ${usr} ${usr}/*)
list(TRANSFORM TARGETS REPLACE .+ lib/gemmlt/\\0/index.msgpack OUTPUT_VARIABLE indices)
foreach(file IN LISTS indices ITEMS lib/libgemmlt.so.${VERSION} lib/libgemmlt.so.0 include/gemmlt/gemmlt.hpp
        lib/gemmlt/compat/libgemmlt_hipblaslt.so lib/gemmlt/compat/libgemmlt_cublaslt.so
        lib/gemmlt/compat/libgemmlt_hipblas.so lib/gemmlt/compat/libgemmlt_cublas.so bin/gemmlt-run
        bin/gemmlt-report bin/gemmlt-test bin/gemmlt-tune share/gemmlt/speed.yaml share/gemmlt/logic/host.yaml
        share/doc/gemmlt/LICENSE)
  if(NOT file IN_LIST files)
    message(FATAL_ERROR "The packages lack ${file}")
  endif()
endforeach()
if(EXISTS /usr/share/doc/libfmt-dev/copyright)
  run(cmp /usr/share/doc/libfmt-dev/copyright ${usr}/share/doc/gemmlt/notices/fmt)
endif()
if(files MATCHES "gemmlt-sim")
  message(FATAL_ERROR "The packages hold the simulator: ${files}")
endif()

expect_usable(${tree})
run(${usr}/bin/gemmlt-catalog verify)
run(${usr}/bin/gemmlt-bench -m 64 -n 64 -k 64 -v)
file(REMOVE_RECURSE ${stage})
