#include "programs.hpp"

void guest_main(const pvlab_boot_info& boot) { pvlab::guest::selftest::run_named_program(boot); }
