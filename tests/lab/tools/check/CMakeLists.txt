find_package(nlohmann_json REQUIRED)
pvlab_test(check pvlab_lab nlohmann_json::nlohmann_json)
add_dependencies(check_tests pvlab)
target_compile_definitions(check_tests PRIVATE PVLAB_PROGRAM="$<TARGET_FILE:pvlab>" ECHO_GUEST="")
