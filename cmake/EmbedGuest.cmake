# pvlab_embed_guest(TARGET GUEST) defines GUEST_image() of lab/system/guest_images.hpp in TARGET.
function(pvlab_embed_guest target guest)
  if(TARGET ${guest})
    set(image "$<TARGET_FILE:${guest}>")
  endif()
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${guest}_image.cpp")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/WriteGuestImage.cmake")
  add_custom_command(OUTPUT "${source}" DEPENDS ${image} "${script}" VERBATIM
    COMMAND "${CMAKE_COMMAND}" "-DNAME=${guest}_image" "-DIMAGE=${image}" "-DOUTPUT=${source}"
            -P "${script}")
  target_sources(${target} PRIVATE "${source}")
endfunction()
