if(NOT PVLAB_HAS_KVM)
  return()
endif()

pvlab_test(selftest pvlab_lab)
pvlab_add_guest(faulty_guest RUNTIME faulty_guest.cpp)
target_link_libraries(faulty_guest PRIVATE pvlab_warnings)
add_dependencies(selftest_tests faulty_guest pvlab)
target_compile_definitions(selftest_tests PRIVATE FAULTY_GUEST="$<TARGET_FILE:faulty_guest>"
  PVLAB_PROGRAM="$<TARGET_FILE:pvlab>" ECHO_GUEST=""
  STOCK_KVM_SCRIPT="${PROJECT_SOURCE_DIR}/tests/stock_kvm/run.sh")

add_test(NAME selftest.all COMMAND pvlab selftest)
add_test(NAME selftest.long_stress
  COMMAND pvlab selftest stress/ --rounds 1500 --seed 2 --timeout 200s)
set_tests_properties(selftest.all selftest.long_stress PROPERTIES SKIP_RETURN_CODE 3 TIMEOUT 900)
