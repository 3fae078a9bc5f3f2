if(PVLAB_HAS_KVM)
  pvlab_test(host_abi pvlab_host_abi pvlab_experiment)
endif()
