find_package(nlohmann_json REQUIRED)
pvlab_test(released pvlab_lab nlohmann_json::nlohmann_json)
add_dependencies(released_tests pvlab)
target_compile_definitions(released_tests PRIVATE
  PVLAB_PROGRAM="$<TARGET_FILE:pvlab>" ECHO_GUEST="" SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
