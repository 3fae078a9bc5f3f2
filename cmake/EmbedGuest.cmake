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
