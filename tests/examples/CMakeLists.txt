if(NOT PVLAB_HAS_KVM)
  return()
endif()

set(examples "${PROJECT_SOURCE_DIR}/examples")
pvlab_add_guest(example_hello "${examples}/hello.c")
pvlab_add_guest(example_ping "${examples}/ping.c")
pvlab_add_guest(example_counter RUNTIME "${examples}/counter.cpp")
foreach(guest example_hello example_ping example_counter)
  target_link_libraries(${guest} PRIVATE pvlab_warnings)
endforeach()

find_package(nlohmann_json REQUIRED)
pvlab_test(examples pvlab_lab nlohmann_json::nlohmann_json)
add_dependencies(examples_tests pvlab example_hello example_ping example_counter)
target_compile_definitions(examples_tests PRIVATE
  PVLAB_PROGRAM="$<TARGET_FILE:pvlab>" ECHO_GUEST=""
  SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" IMAGE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
