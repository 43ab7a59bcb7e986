# rota_suite(NAME LABEL label [FIXTURE name] LIBRARIES targets... [PROGRAMS targets...])
#
# Makes a GoogleTest program of the folder's *.cpp files. PROGRAMS are built with it, and are found
# at run time under binDir(). Tests whose suite name begins with Slow get the label `slow`
# instead, and run only under `test/run --full`.
function(rota_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LABEL;FIXTURE" "LIBRARIES;PROGRAMS")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
  # Test bodies take long to optimise and gain nothing by it.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gtest_main)
  if(arg_PROGRAMS)
    add_dependencies(${name} ${arg_PROGRAMS})
  endif()
  if(arg_FIXTURE)
    set(fixture FIXTURES_REQUIRED ${arg_FIXTURE})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_FILTER "-Slow*"
    PROPERTIES LABELS ${arg_LABEL} TIMEOUT 300 ${fixture})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_FILTER "Slow*"
    PROPERTIES LABELS slow TIMEOUT 1800 ${fixture})
  if(NOT TARGET ${arg_LABEL}-tests)
    add_custom_target(${arg_LABEL}-tests)
  endif()
  add_dependencies(${arg_LABEL}-tests ${name})
endfunction()
