add_library(pvlab_warnings INTERFACE)
target_compile_options(pvlab_warnings INTERFACE
  -Wall -Wextra $<IF:$<CXX_COMPILER_ID:GNU>,-Wshadow=local,-Wshadow>
  -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
  $<$<BOOL:${PVLAB_WERROR}>:-Werror>)

# pvlab_compile_as_one(TARGET) makes a unity build of it, since most of the compiler's time goes to
# the libraries' headers. So two of its files cannot use one name, even in anonymous namespaces.
function(pvlab_compile_as_one target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${PVLAB_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()
