if(PVLAB_HAS_KVM)
  pvlab_test(host_abi pvlab_lab)
endif()
