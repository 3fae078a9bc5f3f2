file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT PVLAB_HAS_KVM)
  list(FILTER sources EXCLUDE REGEX "/map_page.cpp$")
endif()
add_library(pvlab_html STATIC ${sources})
target_link_libraries(pvlab_html
  PUBLIC pvlab_report pvlab_reproduce $<TARGET_NAME_IF_EXISTS:pvlab_map> PRIVATE pvlab_warnings)
target_compile_options(pvlab_html PRIVATE -Og)

# The style sheet becomes a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.css)
file(READ page.css text)
file(CONFIGURE OUTPUT page_css.inc CONTENT "R\"css(@text@)css\"\n" @ONLY)
target_include_directories(pvlab_html PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
