pvlab_test(image pvlab_image)
target_compile_definitions(image_tests PRIVATE
  SAMPLE_GUEST="${CMAKE_CURRENT_SOURCE_DIR}/guests/sample.c")
