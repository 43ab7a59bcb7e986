add_executable(rotad main.cpp controller.cpp home.cpp job_keys.cpp job_reading.cpp pruning.cpp)
target_link_libraries(rotad PRIVATE rota_daemon rota_frameworks rota_kubernetes rota_store)
add_dependencies(rotad rota-shim)
