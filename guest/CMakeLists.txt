if(PVLAB_HAS_KVM)
  pvlab_add_guest(experiment_guest RUNTIME programs/experiment.cpp)
  # Under --ring 0, a KVM that emulates that ring stops at an SSE instruction. With
  # -mgeneral-regs-only, Clang cannot parse the long doubles of the standard headers.
  target_compile_options(experiment_guest PRIVATE -mno-sse)
  target_link_libraries(experiment_guest PRIVATE pvlab_warnings)
  pvlab_add_guest(host_abi_guest host_abi/guest.cpp)
  target_compile_options(host_abi_guest PRIVATE -mgeneral-regs-only -mno-red-zone)
  target_link_libraries(host_abi_guest PRIVATE pvlab_warnings)
  pvlab_add_guest(selftest_guest RUNTIME selftest/main.cpp)
  target_link_libraries(selftest_guest PRIVATE pvlab_warnings)
  pvlab_add_guest(calibration_guest RUNTIME calibration/guest.cpp)
  target_link_libraries(calibration_guest PRIVATE pvlab_warnings)
endif()
