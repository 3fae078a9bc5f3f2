include("${CMAKE_CURRENT_LIST_DIR}/pvlabTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Guest.cmake")
