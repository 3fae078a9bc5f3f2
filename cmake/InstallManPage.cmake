# Runs while installing, so that the page describes the very program that is installed with it,
# whichever targets were built.
function(pvlab_install_man_page program folder)
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/")
  file(INSTALL DESTINATION "${folder}" TYPE DIRECTORY FILES "")
  set(page "$ENV{DESTDIR}${folder}/pvlab.1.gz")
  message(STATUS "Installing: ${page}")
  execute_process(
    COMMAND bash "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../packaging/man_page.sh" "${program}"
    COMMAND gzip -9n
    OUTPUT_FILE "${page}" COMMAND_ERROR_IS_FATAL ANY)
  file(CHMOD "${page}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} "${folder}/pvlab.1.gz"
    PARENT_SCOPE)
endfunction()
