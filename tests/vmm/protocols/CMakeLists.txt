pvlab_test(protocols pvlab_lab)
if(PVLAB_HAS_KVM)
  pvlab_add_guest(random_calls_guest RUNTIME random_calls_guest.cpp)
  target_link_libraries(random_calls_guest PRIVATE pvlab_warnings)
  add_dependencies(protocols_tests random_calls_guest)
  target_compile_definitions(protocols_tests PRIVATE
    RANDOM_CALLS_GUEST="$<TARGET_FILE:random_calls_guest>")
endif()

add_subdirectory(sanitized)
