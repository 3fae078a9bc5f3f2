pvlab_test(reproduce pvlab_lab)
add_dependencies(reproduce_tests pvlab)
target_compile_definitions(reproduce_tests PRIVATE
  PVLAB_PROGRAM="$<TARGET_FILE:pvlab>" ECHO_GUEST="")
