if(PVLAB_HAS_KVM)
  pvlab_add_guest(experiment_guest RUNTIME programs/experiment.cpp)
  target_link_libraries(experiment_guest PRIVATE pvlab_warnings)
endif()
