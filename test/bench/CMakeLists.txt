file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(rota-bench ${sources})
set_target_properties(rota-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
target_compile_definitions(rota-bench PRIVATE ROTA_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
target_link_libraries(rota-bench PRIVATE rota_client rota_kubernetes PkgConfig::Uv Threads::Threads)
add_dependencies(rota-bench rotad rota-agent)

add_test(NAME bench COMMAND rota-bench --small ${CMAKE_CURRENT_BINARY_DIR})
set_tests_properties(bench PROPERTIES LABELS e2e TIMEOUT 300)
add_test(NAME bench-on-labs COMMAND
  ${CMAKE_CURRENT_SOURCE_DIR}/on-labs $<TARGET_FILE:rota-bench> --small ${CMAKE_CURRENT_BINARY_DIR})
set_tests_properties(bench-on-labs PROPERTIES LABELS slow TIMEOUT 600 SKIP_RETURN_CODE 77)
add_dependencies(e2e-tests rota-bench)
