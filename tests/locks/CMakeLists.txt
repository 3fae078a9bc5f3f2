find_package(Threads REQUIRED)
pvlab_test(locks Threads::Threads)
