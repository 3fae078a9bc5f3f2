if(NOT PVLAB_HAS_KVM)
  return()
endif()

find_package(nlohmann_json REQUIRED)
pvlab_test(map pvlab_lab nlohmann_json::nlohmann_json)
add_dependencies(map_tests pvlab)
target_compile_definitions(map_tests PRIVATE PVLAB_PROGRAM="$<TARGET_FILE:pvlab>" ECHO_GUEST="")

# The tests look for these beside their own program, so that both can be copied elsewhere.
pvlab_add_guest(planted_locks_guest RUNTIME guests/planted_locks.cpp)
pvlab_add_guest(places_guest guests/places.c)
target_compile_options(places_guest PRIVATE -mgeneral-regs-only)
foreach(guest planted_locks_guest places_guest)
  target_link_libraries(${guest} PRIVATE pvlab_warnings)
  add_dependencies(map_tests ${guest})
endforeach()
