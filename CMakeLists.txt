cmake_minimum_required(VERSION 3.22)
project(pvlab VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "What does this lock do when the host takes a vCPU away?")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# -O3 gains nothing here, and takes longer to build.
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_C_FLAGS_RELEASE "-O2")

option(PVLAB_TESTS "Build the tests" OFF)
option(PVLAB_BENCH "Build the benchmarks" OFF)
option(PVLAB_WERROR "Treat warnings as errors" OFF)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(PVLAB_HAS_KVM ON)
else()
  set(PVLAB_HAS_KVM OFF)
endif()

include(cmake/Common.cmake)
include(cmake/Guest.cmake)

add_subdirectory(guest)
add_subdirectory(vmm)
if(PVLAB_TESTS OR PVLAB_BENCH)
  enable_testing()
  add_subdirectory(tests)
endif()
