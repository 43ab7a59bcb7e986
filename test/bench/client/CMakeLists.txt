add_executable(rota-bench-client bench_client.cpp)
target_link_libraries(rota-bench-client PRIVATE rota_client Threads::Threads)

add_executable(rota-costs costs.cpp ../simulated_cluster.cpp)
target_link_libraries(rota-costs PRIVATE rota_core)

set_target_properties(rota-bench-client rota-costs PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
