file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rota_remote STATIC ${sources})
rota_add_schemas(rota_remote)
target_link_libraries(rota_remote PUBLIC rota_server PRIVATE spdlog::spdlog)
