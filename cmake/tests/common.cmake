cmake_minimum_required(VERSION 3.25)
set(ENV{GEMMLT_BACKEND} host)
set(ENV{CMAKE_GENERATOR} Ninja)
foreach(variable IN ITEMS LD_LIBRARY_PATH GEMMLT_CATALOG_PATH CMAKE_BUILD_TYPE)
  unset(ENV{${variable}})
endforeach()

# Runs a command that must succeed, and sets `output` to all that it printed.
function(run)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "'${ARGN}' gave ${status}:\n${output}")
  endif()
  return(PROPAGATE output)
endfunction()

function(expect text)
  foreach(part IN LISTS ARGN)
    string(FIND "${text}" "${part}" position)
    if(position EQUAL -1)
      message(FATAL_ERROR "'${part}' is not in:\n${text}")
    endif()
  endforeach()
endfunction()

# A test that fails leaves this folder to be looked at.
run(mktemp --directory --tmpdir gemmlt-XXXXXX)
file(REAL_PATH ${output} stage)
set(samples ${SOURCE}/clients/samples)
set(configure_consumer ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -DSAMPLES=${samples})

# The catalog is found beside the library, so the log shows that both came from this tree.
function(expect_sample_runs program tree)
  run(${CMAKE_COMMAND} -E env GEMMLT_LOG_MASK=8 ${program})
  expect("${output}" "D = [17 7" " 17 0]" "catalog=${tree}/lib/gemmlt/host")
endfunction()

# Builds and runs a C program by find_package and by pkg-config.
function(expect_usable tree)
  run(${configure_consumer} -B ${stage}/found -DCMAKE_PREFIX_PATH=${tree} -DWANTED=0.1)
  expect("${output}" "Found gemmlt ${VERSION}")
  run(${CMAKE_COMMAND} --build ${stage}/found)
  expect_sample_runs(${stage}/found/first_matmul ${tree})

  set(ENV{PKG_CONFIG_PATH} ${tree}/lib/pkgconfig)
  run(pkg-config --exact-version=${VERSION} gemmlt)
  run(pkg-config --cflags --libs gemmlt)
  separate_arguments(flags UNIX_COMMAND "${output}")
  run(pkg-config --variable=libdir gemmlt)
  run(cc ${samples}/first_matmul.c -o ${stage}/by-pkg-config ${flags} -Wl,-rpath,${output})
  expect_sample_runs(${stage}/by-pkg-config ${tree})
endfunction()
