# Somebody else's project. The tests copy it, and add two guests from examples/.
cmake_minimum_required(VERSION 3.22)
project(outside VERSION 7 LANGUAGES C CXX)

function(describe_settings result)
  get_cmake_property(names VARIABLES)
  list(FILTER names INCLUDE REGEX "^CMAKE_(BUILD_TYPE|.*_FLAGS.*|C(XX)?_(STANDARD|EXTENSIONS).*)$")
  list(REMOVE_DUPLICATES names)
  list(TRANSFORM names REPLACE ".+" "\\0=@\\0@")
  string(CONFIGURE "${names}" settings @ONLY)
  set(${result} "${settings}" PARENT_SCOPE)
endfunction()

describe_settings(before)
include(get_pvlab.cmake)
describe_settings(after)
if(NOT before STREQUAL after)
  message(FATAL_ERROR "pvlab changed this project's settings from\n${before}\nto\n${after}")
endif()

find_package(Threads REQUIRED)
add_executable(host host.cpp)
target_link_libraries(host PRIVATE pvlab::locks Threads::Threads)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # From here on the project asks for what a guest cannot have.
  add_compile_options(-march=x86-64-v3 -fsanitize=address -fstack-protector-all)
  pvlab_add_guest(hello hello.c without_avx.c)
  pvlab_add_guest(counter RUNTIME counter.cpp)
endif()

if(TARGET pvlab::pvlab)
  file(GENERATE OUTPUT program.txt CONTENT "$<TARGET_FILE:pvlab::pvlab>")
endif()
