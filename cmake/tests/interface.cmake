# Lists what a compiled program relies on, and compares that with interface.txt. A line that has gone breaks such
# programs. A new one binds every later release, so it must be added there on purpose.
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)
set(lines)

foreach(library IN ITEMS libgemmlt.so.0 gemmlt/compat/libgemmlt_hipblaslt.so gemmlt/compat/libgemmlt_cublaslt.so
                         gemmlt/compat/libgemmlt_hipblas.so gemmlt/compat/libgemmlt_cublas.so)
  cmake_path(GET library FILENAME name)
  run(nm --dynamic --defined-only --format=just-symbols ${BUILD}/lib/${library})
  string(REGEX MATCHALL "[^\n]+" symbols "${output}")
  list(TRANSFORM symbols PREPEND "${name} exports ")
  list(APPEND lines ${symbols})
endforeach()

# The header as one line, without comments. In a CMake list, a semicolon would split and a bracket would group.
set(include ${SOURCE}/library/include)
run(cc -E -P ${include}/gemmlt/gemmlt.h)
string(REGEX REPLACE "[ \n]+" " " header "${output}")
string(REPLACE ";" "@" header "${header}")
string(REGEX REPLACE " ([A-Za-z]+)\\[\\]" "* \\1" header "${header}")

# Functions, without the names of their parameters.
string(REGEX MATCHALL "[A-Za-z_* ]+ gemmlt[A-Za-z0-9]+\\([^)]*\\)" functions "${header}")
list(TRANSFORM functions REPLACE " [A-Za-z]+([,)])" "\\1")
list(TRANSFORM functions REPLACE "\\( " "(")
list(TRANSFORM functions STRIP)
list(APPEND lines ${functions})

# The compiler gives the numbers, the offsets and the sizes.
set(program "#include <gemmlt/gemmlt.h>\n#include <stdio.h>\nint main(void) {\n")
string(REGEX MATCHALL "typedef (enum|struct) {[^}]*} gemmlt[A-Za-z0-9]+_t" types "${header}")
foreach(definition IN LISTS types)
  string(REGEX MATCH "[A-Za-z0-9_]+$" type "${definition}")
  string(APPEND program "printf(\"${type} has %zu bytes\\n\", sizeof(${type}));\n")
  string(REGEX MATCHALL "GEMMLT_[A-Za-z0-9_]+" values "${definition}")
  foreach(value IN LISTS values)
    string(APPEND program "printf(\"${type} ${value} = %d\\n\", ${value});\n")
  endforeach()
  string(REGEX MATCHALL "[^{@ ][^{@]*@" fields "${definition}")
  foreach(field IN LISTS fields)
    string(REGEX MATCH "(.* ([A-Za-z0-9_]+)[^ ]*)@" field "${field}")
    string(APPEND program "printf(\"${type} has ${CMAKE_MATCH_1} at %zu\\n\", offsetof(${type}, ${CMAKE_MATCH_2}));\n")
  endforeach()
endforeach()
file(WRITE ${stage}/list.c "${program}}\n")
run(cc -I${include} ${stage}/list.c -o ${stage}/list)
run(${stage}/list)
string(REGEX MATCHALL "[^\n]+" facts "${output}")
list(APPEND lines ${facts})
file(REMOVE_RECURSE ${stage})

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/interface.txt pinned REGEX "^[^#]")
set(gone ${pinned})
list(REMOVE_ITEM gone ${lines})
list(REMOVE_ITEM lines ${pinned} "")
if(gone OR lines)
  list(JOIN gone "\n  " gone)
  list(JOIN lines "\n  " lines)
  message(FATAL_ERROR "Gone or changed, which breaks programs:\n  ${gone}\n"
                      "New, to be added to interface.txt under the next version:\n  ${lines}")
endif()
