# pvlab_ship_files(TARGET FOLDER) gives TARGET the file shipped_FOLDER.inc, with the name and the
# text of each TOML file in FOLDER.
function(pvlab_ship_files target folder)
  file(GLOB files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/lab/data/${folder}/*.toml")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(file IN LISTS files)
    get_filename_component(name "${file}" NAME_WE)
    file(READ "${file}" text)
    string(APPEND entries "ShippedFile{\"${name}\", R\"toml(${text})toml\"},\n")
  endforeach()
  set(generated "${CMAKE_CURRENT_BINARY_DIR}/${folder}")
  file(CONFIGURE OUTPUT "${generated}/shipped_${folder}.inc" CONTENT "@entries@" @ONLY)
  target_include_directories(${target} PRIVATE "${generated}")
endfunction()

# pvlab_ship_style_sheet(TARGET FILE) gives TARGET the file page_css.inc, a string literal.
function(pvlab_ship_style_sheet target file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  file(READ "${file}" text)
  set(generated "${CMAKE_CURRENT_BINARY_DIR}/style")
  file(CONFIGURE OUTPUT "${generated}/page_css.inc" CONTENT "R\"css(@text@)css\"\n" @ONLY)
  target_include_directories(${target} PRIVATE "${generated}")
endfunction()
