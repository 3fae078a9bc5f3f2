find_package(nlohmann_json REQUIRED)
pvlab_test(sweep pvlab_lab nlohmann_json::nlohmann_json)
add_dependencies(sweep_tests pvlab)
target_compile_definitions(sweep_tests PRIVATE PVLAB_PROGRAM="$<TARGET_FILE:pvlab>" ECHO_GUEST=""
  EXAMPLES="${PROJECT_SOURCE_DIR}/examples" SAVED="${CMAKE_CURRENT_SOURCE_DIR}/saved")
