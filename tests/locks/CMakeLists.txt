find_package(Threads REQUIRED)
pvlab_test(locks Threads::Threads pvlab_check pvlab_experiment pvlab_options)
add_subdirectory(portable)
