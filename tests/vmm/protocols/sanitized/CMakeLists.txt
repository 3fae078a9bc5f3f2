# The hypervisor is compiled again here, so that every build runs it under the sanitizers.
pvlab_test(sanitized pvlab_lab)
file(GLOB hypervisor_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/vmm/hypervisor/*.cpp")
target_sources(sanitized_tests PRIVATE ${hypervisor_sources})
target_compile_definitions(sanitized_tests PRIVATE _GLIBCXX_ASSERTIONS)
target_compile_options(sanitized_tests PRIVATE -fsanitize=address,undefined -fno-sanitize-recover=all)
target_link_options(sanitized_tests PRIVATE -fsanitize=address,undefined)
