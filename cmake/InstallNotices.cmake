# Runs while installing. `libraries` lists a name and then a file of each; dpkg knows the file's
# package, and Debian keeps that package's notice in /usr/share/doc.
function(pvlab_copy_notices folder libraries)
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/")
  while(libraries)
    list(POP_FRONT libraries name path)
    file(REAL_PATH "${path}" path)
    execute_process(COMMAND dpkg-query --search "${path}" OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX MATCH "^[a-z0-9.+-]+" package "${owner}")
    file(REAL_PATH "/usr/share/doc/${package}/copyright" notice)
    if(package AND EXISTS "${notice}")
      file(INSTALL "${notice}" DESTINATION "${folder}" RENAME "${name}.copyright")
    else()
      message(WARNING "pvlab holds code from ${path}, and this system has no Debian copyright file "
        "for it. Add its licence notice to ${folder} before you pass the program on.")
    endif()
  endwhile()
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} PARENT_SCOPE)
endfunction()
