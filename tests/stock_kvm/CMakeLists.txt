# One boot runs them all. To add a program, add `--file` for what it needs and `--run` for each
# command; the files land in one folder, which is on the PATH.
set(contents)
if(PVLAB_HAS_KVM)
  get_target_property(guests kvm_tests GUESTS)
  foreach(target kvm_tests ${guests})
    list(APPEND contents --file "$<TARGET_FILE:${target}>")
  endforeach()
  list(APPEND contents --library "${PVLAB_CAPSTONE_PATH}" --run kvm_tests)
  list(APPEND contents --file "$<TARGET_FILE:host_abi_tests>" --run host_abi_tests)
  list(APPEND contents --file "$<TARGET_FILE:pvlab>" --run "pvlab selftest --rounds 50"
    --run "pvlab selftest --host")
  foreach(target map_tests places_guest)
    list(APPEND contents --file "$<TARGET_FILE:${target}>")
  endforeach()
  list(APPEND contents --run "map_tests --gtest_filter=*.WorksWithALongWindow:PreemptAt.Catches*")
endif()

add_test(NAME stock_kvm COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" ${contents})
set_tests_properties(stock_kvm PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
