file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(pvlab_html STATIC ${sources})
target_link_libraries(pvlab_html PUBLIC pvlab_report PRIVATE pvlab_warnings)
target_compile_options(pvlab_html PRIVATE -Og)

# The style sheet becomes a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.css)
file(READ page.css text)
file(CONFIGURE OUTPUT page_css.inc CONTENT "R\"css(@text@)css\"\n" @ONLY)
target_include_directories(pvlab_html PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
