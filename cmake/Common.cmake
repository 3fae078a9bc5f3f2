add_library(pvlab_warnings INTERFACE)
target_compile_options(pvlab_warnings INTERFACE
  -Wall -Wextra $<IF:$<CXX_COMPILER_ID:GNU>,-Wshadow=local,-Wshadow>
  -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
  $<$<BOOL:${PVLAB_WERROR}>:-Werror>)

# pvlab_library(NAME [LINK libraries...]): the .cpp files of the folder NAME, as pvlab_NAME.
function(pvlab_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LINK")
  file(GLOB sources CONFIGURE_DEPENDS "${name}/*.cpp")
  add_library(pvlab_${name} STATIC ${sources})
  target_link_libraries(pvlab_${name} PUBLIC pvlab_headers ${arg_LINK} PRIVATE pvlab_warnings)
endfunction()
