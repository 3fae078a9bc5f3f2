# library.cpp for this machine, and for other architectures under qemu-user.
add_executable(locks_library library.cpp)
target_link_libraries(locks_library PRIVATE pvlab_headers pvlab_warnings Threads::Threads)
add_test(NAME locks.library.native COMMAND locks_library)
set_tests_properties(locks.library.native PROPERTIES TIMEOUT 120)

foreach(architecture riscv64 aarch64)
  set(test locks.library.${architecture})
  find_program(PVLAB_CXX_${architecture} ${architecture}-linux-gnu-g++)
  find_program(PVLAB_QEMU_${architecture} qemu-${architecture})
  if(NOT PVLAB_CXX_${architecture} OR NOT PVLAB_QEMU_${architecture})
    add_test(NAME ${test} COMMAND "${CMAKE_COMMAND}" -E echo
      "skipped: needs the packages g++-${architecture}-linux-gnu and qemu-user")
    set_tests_properties(${test} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped")
    continue()
  endif()

  # Static, so that QEMU needs no root folder. GCC 12 has RISC-V's 8- and 16-bit atomics in libatomic.
  set(program "${CMAKE_CURRENT_BINARY_DIR}/library-${architecture}")
  add_custom_command(OUTPUT "${program}"
    COMMAND "${PVLAB_CXX_${architecture}}" -std=c++20 -O2 -Wall -Wextra
      $<$<BOOL:${PVLAB_WERROR}>:-Werror> -I "${PROJECT_SOURCE_DIR}" -MD -MF "${program}.d"
      "${CMAKE_CURRENT_SOURCE_DIR}/library.cpp" -o "${program}" -static -pthread -latomic
    DEPENDS library.cpp DEPFILE "${program}.d" COMMAND_EXPAND_LISTS VERBATIM
    COMMENT "Building the locks for ${architecture}")
  add_custom_target(locks_library_${architecture} ALL DEPENDS "${program}")
  add_test(NAME ${test} COMMAND "${PVLAB_QEMU_${architecture}}" "${program}")
  set_tests_properties(${test} PROPERTIES TIMEOUT 120)
endforeach()
