# pvlab_add_guest(NAME [RUNTIME] sources...) builds a guest image. With RUNTIME the sources define
# guest_main() and get the C++ runtime; without it they define _start(). Other projects use it too.
function(pvlab_add_guest name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "RUNTIME" "" "")
  if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    message(FATAL_ERROR "The guest ${name} must be built for x86-64, not for "
      "${CMAKE_SYSTEM_PROCESSOR}. Use a toolchain file, or leave it out on this host.")
  endif()
  # CMake would silently leave out such sources, and link an image with no code.
  if(NOT CMAKE_CXX_COMPILER_LOADED AND (arg_RUNTIME OR ARGN MATCHES "\\.(cc|cpp|cxx)(;|$)"))
    message(FATAL_ERROR "The guest ${name} needs C++. Add CXX to the languages in project().")
  elseif(NOT CMAKE_C_COMPILER_LOADED AND ARGN MATCHES "\\.c(;|$)")
    message(FATAL_ERROR "The guest ${name} needs C. Add C to the languages in project().")
  endif()

  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  if(arg_RUNTIME)
    target_link_libraries(${name} PRIVATE pvlab::guest_runtime)
  endif()
  set_target_properties(${name} PROPERTIES
    SUFFIX .elf POSITION_INDEPENDENT_CODE OFF INTERPROCEDURAL_OPTIMIZATION OFF)
  target_link_libraries(${name} PRIVATE pvlab::locks)
  # These also undo what the project's own flags may ask for, and a guest does not have.
  target_compile_options(${name} PRIVATE
    -O2 -g1 -ffreestanding -fno-pie -fno-stack-protector -fcf-protection=none -mno-avx
    -fno-asynchronous-unwind-tables -fno-sanitize=all -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS
    "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti;-fno-threadsafe-statics>")
  target_link_options(${name} PRIVATE -static -nostdlib -no-pie -fno-sanitize=all)
endfunction()
