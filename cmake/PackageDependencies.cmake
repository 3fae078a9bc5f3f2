# Runs inside CPack. dpkg-shlibdeps cannot see what pvlab loads with dlopen, and the names of those
# packages differ between releases, so dpkg is asked who owns each library.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

foreach(library IN LISTS CPACK_PVLAB_LOADED_LIBRARIES)
  file(REAL_PATH "${library}" library)
  execute_process(COMMAND dpkg-query --search "${library}" OUTPUT_VARIABLE owner ERROR_QUIET)
  if(NOT owner MATCHES "^([a-z0-9.+-]+):")
    message(FATAL_ERROR "pvlab loads ${library}, which belongs to no Debian package. Build against "
      "the distribution's library, or use `cmake --install` instead of a .deb.")
  endif()
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", ${CMAKE_MATCH_1}")
endforeach()
