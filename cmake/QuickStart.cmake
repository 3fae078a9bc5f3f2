# A trivial guest's whole run takes about 5 ms, and each shared library adds 0.1 to 1 ms to that.
# So a new dependency is linked statically, or loaded on first use (vmm/support/shared_library.hpp).
# A shared C++ library would also bring the shared libstdc++ back.
option(PVLAB_STATIC_RUNTIME "Link libstdc++ and fmt into pvlab, which then starts sooner" ON)

if(PVLAB_STATIC_RUNTIME AND fmt_VERSION MATCHES "^9\\.")
  include(CheckLinkerFlag)
  check_linker_flag(CXX -static-libstdc++ PVLAB_HAS_STATIC_LIBSTDCXX)
  add_library(pvlab_fmt OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_LIST_DIR}/fmt_compiled.cpp")
  target_link_libraries(pvlab_fmt PRIVATE fmt::fmt)
endif()

# pvlab_start_quickly(TARGET). libgcc_s stays shared, so that plugins use the same unwinder.
function(pvlab_start_quickly target)
  target_link_options(${target} PRIVATE LINKER:--as-needed LINKER:--gc-sections)
  if(TARGET pvlab_fmt AND PVLAB_HAS_STATIC_LIBSTDCXX)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:pvlab_fmt>)
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,libstdc++.a)
  endif()
endfunction()
