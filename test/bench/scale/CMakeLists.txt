file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(rota-scale ${sources} ../daemon.cpp)
set_target_properties(rota-scale PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
target_link_libraries(rota-scale PRIVATE rota_remote spdlog::spdlog Threads::Threads)
add_dependencies(rota-scale rotad)

add_test(NAME bench-scale COMMAND rota-scale --small ${CMAKE_CURRENT_BINARY_DIR})
set_tests_properties(bench-scale PROPERTIES LABELS e2e TIMEOUT 300)
add_dependencies(e2e-tests rota-scale)
