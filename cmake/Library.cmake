# What other projects link to. None of it is compiled, and it needs nothing but a compiler.
add_library(pvlab_headers INTERFACE)
target_include_directories(pvlab_headers INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
target_compile_features(pvlab_headers INTERFACE cxx_std_20)
set_target_properties(pvlab_headers PROPERTIES EXPORT_NAME locks)
add_library(pvlab::locks ALIAS pvlab_headers)

# For pvlab_add_guest. The runtime is compiled into each guest, with that guest's flags.
add_library(pvlab_guest_runtime INTERFACE)
target_sources(pvlab_guest_runtime INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/guest/runtime/entry.cpp>")
set_target_properties(pvlab_guest_runtime PROPERTIES EXPORT_NAME guest_runtime)
add_library(pvlab::guest_runtime ALIAS pvlab_guest_runtime)
