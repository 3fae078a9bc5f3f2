# pvlab_add_guest(NAME [RUNTIME] sources...) builds a guest image. With RUNTIME the sources define
# guest_main() and get the C++ runtime; without it they define _start().
function(pvlab_add_guest name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "RUNTIME" "" "")
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  if(arg_RUNTIME)
    target_sources(${name} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../guest/runtime/entry.cpp")
  endif()
  set_target_properties(${name} PROPERTIES SUFFIX .elf POSITION_INDEPENDENT_CODE OFF)
  target_link_libraries(${name} PRIVATE pvlab_headers)
  target_compile_options(${name} PRIVATE
    -O2 -g1 -ffreestanding -fno-pie -fno-stack-protector -fcf-protection=none
    -fno-asynchronous-unwind-tables -fno-sanitize=all -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS
    "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti;-fno-threadsafe-statics>")
  target_link_options(${name} PRIVATE -static -nostdlib -no-pie -fno-sanitize=all)
endfunction()

# pvlab_embed_guest(TARGET SOURCE GUEST) lets SOURCE include GUEST's image by the macro
# PVLAB_IMAGE_PATH, and rebuilds it with the image.
function(pvlab_embed_guest target source guest)
  get_target_property(folder ${guest} BINARY_DIR)
  set(image "${folder}/${guest}.elf")
  # A compiler cache may not see what the assembler includes, and would then serve an old image.
  set(digest "${CMAKE_CURRENT_BINARY_DIR}/${guest}_digest.h")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/WriteDigest.cmake")
  add_custom_command(OUTPUT "${digest}" DEPENDS ${guest} "${script}" VERBATIM
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${image}" "-DOUTPUT=${digest}" -P "${script}")
  target_sources(${target} PRIVATE "${digest}")
  set_source_files_properties(${source} PROPERTIES
    COMPILE_DEFINITIONS "PVLAB_IMAGE_PATH=\"${image}\""
    COMPILE_OPTIONS "-include;${digest}"
    OBJECT_DEPENDS "${digest}")
  add_dependencies(${target} ${guest})
endfunction()
