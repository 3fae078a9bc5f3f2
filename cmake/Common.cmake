add_library(pvlab_warnings INTERFACE)
target_compile_options(pvlab_warnings INTERFACE
  -Wall -Wextra $<IF:$<CXX_COMPILER_ID:GNU>,-Wshadow=local,-Wshadow>
  -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
  $<$<BOOL:${PVLAB_WERROR}>:-Werror>)
