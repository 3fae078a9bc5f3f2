# Each folder here mirrors one of the source's, and has a CMakeLists.txt of its own.
if(PVLAB_TESTS)
  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
  include(GoogleTest)

  # pvlab_test(NAME libraries...): the calling folder's *_test.cpp files, as the program NAME_tests.
  function(pvlab_test name)
    file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
    add_executable(${name}_tests ${sources})
    # Tests spend far longer compiling than running.
    target_compile_options(${name}_tests PRIVATE -O0)
    target_link_libraries(${name}_tests PRIVATE
      ${ARGN} pvlab_headers pvlab_warnings GTest::gmock GTest::gtest_main rapidcheck)
    gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST TEST_PREFIX "${name}."
      PROPERTIES TIMEOUT 120 ENVIRONMENT "RC_PARAMS=seed=1")
  endfunction()

  file(GLOB_RECURSE lists CONFIGURE_DEPENDS */CMakeLists.txt)
  list(FILTER lists EXCLUDE REGEX "/tests/(bench|package/outside|.*/portable|.*/sanitized)/")
  foreach(list IN LISTS lists)
    get_filename_component(folder "${list}" DIRECTORY)
    add_subdirectory("${folder}")
  endforeach()
endif()

if(PVLAB_BENCH)
  add_subdirectory(bench)
endif()
