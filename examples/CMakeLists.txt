# The VMM as a library, without the lab.
add_executable(steal_time steal_time.cpp)
target_link_libraries(steal_time PRIVATE pvlab_vmm pvlab_warnings)

pvlab_add_guest(spin spin.c)
target_link_libraries(spin PRIVATE pvlab_warnings)
