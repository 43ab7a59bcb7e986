add_executable(rotad main.cpp controller.cpp home.cpp)
target_link_libraries(rotad PRIVATE rota_server rota_store rota_local rota_tools_common spdlog::spdlog)
add_dependencies(rotad rota-shim)
