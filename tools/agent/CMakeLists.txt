add_executable(rota-agent main.cpp agent_home.cpp)
target_link_libraries(rota-agent PRIVATE rota_daemon)
add_dependencies(rota-agent rota-shim)
