# pvlab_install_notices(FOLDER) installs the licence notice of each library whose code is inside the
# program. They are read while installing from the system's own packages, so that they are those of
# the versions that were linked.
function(pvlab_install_notices folder)
  set(libraries libmd "${PVLAB_MD_LIBRARY}")
  set(names boost fmt cli11 nlohmann-json tomlplusplus)
  set(headers boost/version.hpp fmt/core.h CLI/App.hpp nlohmann/json.hpp toml++/toml.h)
  foreach(name header IN ZIP_LISTS names headers)
    unset(path)
    find_file(path "${header}" NO_CACHE)
    list(APPEND libraries "${name}" "${path}")
  endforeach()
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libstdc++.a
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND libraries libstdc++ "${path}")
  install(CODE "
    include([[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/InstallNotices.cmake]])
    pvlab_copy_notices([[${folder}]] [[${libraries}]])")
endfunction()
