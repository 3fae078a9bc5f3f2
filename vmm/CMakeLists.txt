find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
pkg_check_modules(capstone REQUIRED IMPORTED_TARGET GLOBAL capstone)
pkg_check_modules(libelf REQUIRED IMPORTED_TARGET GLOBAL libelf)

pvlab_library(support LINK fmt::fmt Threads::Threads)
target_compile_definitions(pvlab_support PUBLIC PVLAB_HAS_KVM=$<BOOL:${PVLAB_HAS_KVM}>)
pvlab_library(hypervisor LINK pvlab_support)
