pvlab_test(image pvlab_lab)
target_compile_definitions(image_tests PRIVATE
  SAMPLE_GUEST="${CMAKE_CURRENT_SOURCE_DIR}/guests/sample.c")
