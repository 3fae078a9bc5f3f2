find_package(nlohmann_json REQUIRED)
pvlab_test(own_lock pvlab_lab nlohmann_json::nlohmann_json)
add_dependencies(own_lock_tests pvlab)
target_compile_definitions(own_lock_tests PRIVATE
  PVLAB_PROGRAM="$<TARGET_FILE:pvlab>" ECHO_GUEST="" SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
