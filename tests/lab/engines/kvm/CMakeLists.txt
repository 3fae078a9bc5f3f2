if(NOT PVLAB_HAS_KVM)
  return()
endif()

pvlab_test(kvm pvlab_lab)

# The tests look for these beside their own program, so that both can be copied elsewhere.
foreach(guest big_bss boot calls endings faults)
  pvlab_add_guest(${guest}_guest guests/${guest}.c)
  # PVM emulates ring 0, and stops at an SSE instruction there.
  target_compile_options(${guest}_guest PRIVATE -mgeneral-regs-only)
  target_link_libraries(${guest}_guest PRIVATE pvlab_warnings)
  add_dependencies(kvm_tests ${guest}_guest)
  set_property(TARGET kvm_tests APPEND PROPERTY GUESTS ${guest}_guest)
endforeach()
