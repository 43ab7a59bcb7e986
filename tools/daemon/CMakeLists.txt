add_library(rota_daemon STATIC daemon.cpp)
target_link_libraries(rota_daemon PUBLIC rota_remote rota_local rota_tools_common spdlog::spdlog)
