# A project that never enables C++.
cmake_minimum_required(VERSION 3.22)
project(c_only LANGUAGES C)

include(../get_pvlab.cmake)
pvlab_add_guest(hello ../hello.c)
