include("${CMAKE_CURRENT_LIST_DIR}/gemmltTargets.cmake")
