pvlab_test(calibrate pvlab_calibrate pvlab_options)
add_dependencies(calibrate_tests pvlab)
target_compile_definitions(calibrate_tests PRIVATE
  PVLAB_PROGRAM="$<TARGET_FILE:pvlab>" ECHO_GUEST="")
