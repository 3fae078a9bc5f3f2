pvlab_test(calibrate pvlab_lab)
add_dependencies(calibrate_tests pvlab)
target_compile_definitions(calibrate_tests PRIVATE
  PVLAB_PROGRAM="$<TARGET_FILE:pvlab>" ECHO_GUEST="")
