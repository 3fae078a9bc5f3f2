find_package(Threads REQUIRED)
pvlab_test(locks Threads::Threads pvlab_lab)
add_subdirectory(portable)
