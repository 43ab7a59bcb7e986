find_package(OpenSSL 3.0 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp tls/*.cpp)
add_library(rota_client STATIC ${sources})
rota_add_schemas(rota_client)
target_link_libraries(rota_client PUBLIC rota_core CapnProto::capnp-rpc OpenSSL::SSL)

pkg_check_modules(Microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
find_package(nlohmann_json REQUIRED)
find_package(prometheus-cpp REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS server/*.cpp server/calls/*.cpp)
add_library(rota_server STATIC ${sources})
target_link_libraries(rota_server
  PUBLIC rota_client PkgConfig::Uv
  PRIVATE spdlog::spdlog prometheus-cpp::core PkgConfig::Microhttpd Threads::Threads
    nlohmann_json::nlohmann_json)
