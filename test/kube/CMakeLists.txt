find_package(CURL REQUIRED)
set(labs ${PROJECT_BINARY_DIR}/test/labs)

file(GLOB sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(kube_harness STATIC ${sources})
target_compile_options(kube_harness PRIVATE -O0)
target_link_libraries(kube_harness PUBLIC e2e_harness GTest::gtest PRIVATE CURL::libcurl)

rota_suite(kube-test LABEL kube FIXTURE labs LIBRARIES kube_harness rota_kubernetes
  PROGRAMS rota rotad rota-agent rota-replay rota-pod)

foreach(tier api node)
  foreach(action up down)
    add_test(NAME lab-${tier}-${action}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/shared-lab ${action} ${tier} ${labs}/${tier})
    set_tests_properties(lab-${tier}-${action} PROPERTIES LABELS kube TIMEOUT 300)
  endforeach()
  set_tests_properties(lab-${tier}-up PROPERTIES FIXTURES_SETUP labs)
  set_tests_properties(lab-${tier}-down PROPERTIES FIXTURES_CLEANUP labs)
endforeach()
