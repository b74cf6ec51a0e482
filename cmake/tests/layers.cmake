# No include points to a higher layer, and host code tells kernels apart by what they declare, not by name.
cmake_minimum_required(VERSION 3.25)

# Lowest first. The programs stand side by side above these, and none includes another.
set(layers kernels library/support library/problem library/catalog library/select library/tuning library/log
           library/backend library/api library/compat clients/common clients/workloads)
list(LENGTH layers top)

# Sets `layer` and `rank`. A family's host code belongs to what it is compiled into.
function(place path)
  if(path MATCHES "^kernels/.*/declaration\\.[ch]pp$")
    set(layer python-free-tools/catalog)
  elseif(path MATCHES "^kernels/.*/launch\\.[ch]pp$")
    set(layer library/backend)
  else()
    string(REGEX MATCH "^kernels|^[^/]+/[^/]+" layer ${path})
  endif()
  list(FIND layers ${layer} rank)
  if(rank EQUAL -1)
    set(rank ${top})
  endif()
  return(PROPAGATE layer rank)
endfunction()

file(GLOB_RECURSE files RELATIVE ${SOURCE} ${SOURCE}/kernels/* ${SOURCE}/library/* ${SOURCE}/clients/*
     ${SOURCE}/python-free-tools/*)
list(FILTER files INCLUDE REGEX "\\.(cpp|hpp|cu|cuh|hip)$")
# Tests and fuzzers include and name whatever they test.
list(FILTER files EXCLUDE REGEX "/(tests|fuzz)/")
if(NOT files)
  message(FATAL_ERROR "There are no sources in '${SOURCE}'")
endif()

foreach(file IN LISTS files)
  place(${file})
  set(own_layer ${layer})
  set(own_rank ${rank})
  file(READ ${SOURCE}/${file} code)
  string(REGEX REPLACE "//[^\n]*" "" code "${code}")

  string(REGEX MATCHALL "#include [\"<](\\.\\.|kernels|library|clients|python-free-tools)/[^\">]+" includes "${code}")
  list(TRANSFORM includes REPLACE "^#include ." "")
  foreach(header IN LISTS includes)
    place(${header})
    if(NOT layer STREQUAL own_layer AND rank GREATER_EQUAL own_rank)
      message(SEND_ERROR "${file} includes ${header}, but ${layer} is not below ${own_layer}")
    endif()
  endforeach()

  # A logic file names families, so matching one to a key of that file names none in the code.
  string(REPLACE "family == entry.key()" "" code "${code}")
  if(NOT file MATCHES "^(kernels|python-free-tools/sim)/" AND
     code MATCHES "[^\n]*((\\.|->)family *[=!]=|[=!]= *[a-zA-Z_.]*\\.family|\"gfx|\"sm_[0-9\"])[^\n]*")
    message(SEND_ERROR "${file} tests the name of a family or a target:\n${CMAKE_MATCH_0}")
  endif()
endforeach()
