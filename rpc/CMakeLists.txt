add_library(rota_client STATIC client.cpp client_defaults.cpp random_name.cpp unix_socket.cpp)
rota_add_schemas(rota_client)
target_link_libraries(rota_client PUBLIC rota_core CapnProto::capnp-rpc)

find_package(civetweb REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(prometheus-cpp REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS server/*.cpp)
add_library(rota_server STATIC ${sources})
target_link_libraries(rota_server
  PUBLIC rota_client
  PRIVATE PkgConfig::Uv spdlog::spdlog prometheus-cpp::core civetweb::civetweb Threads::Threads
    nlohmann_json::nlohmann_json)
